"""Kernels that trace sample lines from the points of a normalised contour."""

import math

import numpy as np

from dshape.arrays import Array
from dshape.jit import inline, kernel

GRID = 512
"""Cells across the square from -1 to 1 in which the object is drawn."""
SIDE = GRID + 2
"""With a border of empty cells."""


@inline
def _cell(coordinate: float) -> np.uint32:
    position = coordinate * np.float32(GRID / 2) + np.float32(SIDE / 2)
    return np.uint32(np.int32(min(max(position, np.float32(0)), np.float32(SIDE - 1))))


@inline
def _draw(x: Array, y: Array) -> Array:
    """Fill the contour: mark where it crosses each column, then sum down the columns."""
    winding = np.zeros(SIDE * SIDE, np.int8)
    for point in range(len(x) - 1):
        start, end = (
            x[point] * (GRID / 2) + (SIDE - 1) / 2,
            x[point + 1] * (GRID / 2) + (SIDE - 1) / 2,
        )
        for column in range(math.ceil(min(start, end)), math.ceil(max(start, end))):
            height = y[point] + (y[point + 1] - y[point]) * (column - start) / (end - start)
            winding[_cell(height + 1 / GRID) * SIDE + column] += 1 if end > start else -1
    for cell in range(SIDE, SIDE * SIDE):
        winding[cell] += winding[cell - SIDE]
    return winding


@kernel
def count_lines(x: Array, y: Array, normals: Array, radius: float, lines: int) -> Array:
    """Algorithm 1: each point's concavity, opening and opposite opening, as counts of lines.

    `x` and `y` repeat their first point. All points share `lines` directions, of which `normals`
    names each point's own. So a direction needs no tracing: a line meets the object beyond the
    radius of analysis if the object reaches further than that along the line's track.
    """
    points = len(normals)
    inside = _draw(x, y)
    in_object = np.empty((lines, points), np.uint8)
    cells = np.empty(points + 1, np.uint32)
    tracks = np.empty(points + 1, np.uint32)
    along = np.empty(points + 1, np.float32)
    reach = np.empty(SIDE, np.float32)
    for line in range(lines):
        cos = np.float32(math.cos(2 * math.pi * line / lines))
        sin = np.float32(math.sin(2 * math.pi * line / lines))
        dx, dy = np.float32(radius * cos), np.float32(radius * sin)
        for point in range(points + 1):
            cells[point] = _cell(y[point] + dy) * np.uint32(SIDE) + _cell(x[point] + dx)
            tracks[point] = _cell(y[point] * cos - x[point] * sin)
            along[point] = x[point] * cos + y[point] * sin
        for track in range(SIDE):
            reach[track] = -2
        for point in range(points):
            low, high = min(tracks[point], tracks[point + 1]), max(tracks[point], tracks[point + 1])
            for track in range(low, high):
                reach[track] = max(reach[track], (along[point] + along[point + 1]) / 2)
        for point in range(points):
            beyond = reach[tracks[point]] > along[point] + radius
            in_object[line, point] = max(2 * (inside[cells[point]] != 0), beyond)

    counts = np.zeros((3, points), np.uint8)
    for point in range(points):
        concavity = opening = opposite_opening = 0
        for side in (1, -1):
            flag = False
            for step in range(1, lines // 2 + 1):
                line = normals[point] + side * step
                found = in_object[line - lines if line >= lines else line, point]
                flag |= found == 2
                concavity += flag
                opening += flag | (found == 1)
                opposite_opening += flag & (found != 2)
        counts[0, point], counts[1, point], counts[2, point] = concavity, opening, opposite_opening
    return counts


@kernel
def opposite_distances(x: Array, y: Array, dx: Array, dy: Array) -> Array:
    """How far from each point, along the unit vector (dx, dy), the line first leaves the object.

    `x` and `y` repeat their first point. A line that never leaves, as it never entered, gives 0.
    """
    points = len(dx)
    never = np.float32(4)
    nearest = np.empty(points, np.float32)
    for point in range(points):
        nearest[point] = never
    for edge in range(points):
        x0, y0, x1, y1 = x[edge], y[edge], x[edge + 1], y[edge + 1]
        for point in range(points):
            ux, uy, vx, vy = x0 - x[point], y0 - y[point], x1 - x[point], y1 - y[point]
            before, after = dx[point] * uy - dy[point] * ux, dx[point] * vy - dy[point] * vx
            distance = (ux * vy - uy * vx) / (after - before)
            leaves = (before <= 0) & (after > 0) & (distance > 0)
            nearest[point] = min(nearest[point], distance if leaves else never)
    for point in range(points):
        nearest[point] = nearest[point] if nearest[point] < never else 0
    return nearest
