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
            # The last edge on a track is one where the line leaves, and those all run one way.
            for track in range(tracks[point], tracks[point + 1]):
                reach[track] = max(reach[track], (along[point] + along[point + 1]) / np.float32(2))
        for point in range(points):
            beyond = reach[tracks[point]] > along[point] + radius
            in_object[line, point] = max(2 * (inside[cells[point]] != 0), beyond)
    return _sweep(in_object, normals)


@inline
def _sweep(in_object: Array, normals: Array) -> Array:
    """Turn one line one and a half times each way. Each point counts the half after its normal."""
    lines, points = in_object.shape
    counts = np.zeros((3, points), np.uint8)
    flags, starts = np.empty(points, np.uint8), np.empty(points, np.int16)
    for side in (1, -1):
        for point in range(points):
            flags[point], starts[point] = 0, side * normals[point] % lines
        for turned in range(1, lines + lines // 2):
            line = side * turned % lines
            for point in range(points):
                step, found = np.int16(turned - starts[point]), in_object[line, point]
                counted = (step > 0) & (step <= np.int16(lines // 2))
                flag = (flags[point] != 0) | (counted & (found == 2))
                flags[point] = flag
                counts[0, point] += counted & flag
                counts[1, point] += counted & (flag | (found == 1))
                counts[2, point] += counted & flag & (found != 2)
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
