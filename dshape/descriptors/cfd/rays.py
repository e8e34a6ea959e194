"""Kernels that trace sample lines from the points of a normalised contour."""

import math

import numpy as np

from dshape.arrays import Array
from dshape.jit import inline, kernel

GRID = 512
"""Cells across the square from -1 to 1 in which the object is drawn."""
SIDE = GRID + 2
"""With a border of empty cells."""
STRETCH = 32
"""Edges that a line is tested against at once, if it passes the circle round them."""
NEVER = np.float32(4)
"""Farther than any two points lie apart."""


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
    nearest, passing = np.full(points, NEVER), np.empty(points + 1, np.uint32)
    for first in range(0, points, STRETCH):
        last = min(first + STRETCH, points)
        mx, my, radius = x[(first + last) // 2], y[(first + last) // 2], np.float32(0)
        for corner in range(first, last + 1):
            radius = max(radius, (x[corner] - mx) ** 2 + (y[corner] - my) ** 2)
        radius, count = np.float32(np.sqrt(radius) + 1e-5), 0
        for point in range(points):
            passing[np.uint64(count)] = point
            count += abs(dx[point] * (my - y[point]) - dy[point] * (mx - x[point])) <= radius
        for point in passing[:count]:
            leaving = _leaving(x, y, first, last, x[point], y[point], dx[point], dy[point])
            nearest[point] = min(nearest[point], leaving)
    for point in range(points):
        nearest[point] = nearest[point] if nearest[point] < NEVER else 0
    return nearest


@inline
def _leaving(
    x: Array, y: Array, first: int, last: int, px: float, py: float, dx: float, dy: float
) -> np.float32:
    """How far the line from (px, py) runs until it leaves by one of some edges."""
    # Positive floats are in the order of their bits, and only the least of those vectorises.
    least = np.float32(NEVER).view(np.int32)
    for step in range(last - first):
        start, end = np.uint64(first + step), np.uint64(first + step + 1)
        ux, uy, vx, vy = x[start] - px, y[start] - py, x[end] - px, y[end] - py
        before, after = dx * uy - dy * ux, dx * vy - dy * vx
        distance = (ux * vy - uy * vx) / (after - before)
        leaves = (before <= 0) & (after > 0) & (distance > 0)
        least = min(least, np.float32(distance if leaves else NEVER).view(np.int32))
    return np.int32(least).view(np.float32)
