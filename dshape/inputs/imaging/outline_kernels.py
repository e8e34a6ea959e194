"""Closed outlines: float32 rows of x and y."""

import numpy as np

from dshape.arrays import Array
from dshape.jit import inline, kernel

# The search for the longest chord starts from at most this many points.
CHORD_POINTS = 96

Coordinate = float | np.float32


@inline
def _crossing(levels: Array, threshold: int, x: int, y: int, next_x: int, next_y: int) -> float:
    """How far from one pixel to the next the levels pass the threshold; else half-way."""
    height, width = levels.shape
    if min(x, y, next_x, next_y) < 0 or max(x, next_x) >= width or max(y, next_y) >= height:
        return 0.5
    here, there = levels[y, x] - (threshold + 0.5), levels[next_y, next_x] - (threshold + 0.5)
    return here / (here - there) if here * there < 0 else 0.5


@kernel
def trace(mask: Array, levels: Array, threshold: int, left: int, top: int) -> tuple[Array, int]:
    """The outer contour of a mask with a margin of one pixel, and how many pixels it encloses.

    The mask's first pixel lies at (left, top) in `levels`, which may be empty. As in marching
    squares, each pixel edge gives one point. Smoothing over five points then takes out the
    staircase, which would make the perimeter depend on the rotation.
    """
    first_x, first_y = 1, 1
    while not mask[first_y, first_x]:
        first_x += 1
    edges = np.empty((0, 2), np.float32)
    count = enclosed = 0
    for record in range(2):
        edges = np.empty((count + 4, 2), np.float32)
        x, y, dx, dy = first_x, first_y, 1, 0
        count = enclosed = 0
        while count == 0 or x != first_x or y != first_y or dx != 1:
            if record:
                out = _crossing(levels, threshold, left + x, top + y, left + x + dy, top + y - dx)
                edges[count + 2, 0], edges[count + 2, 1] = x + out * dy, y - out * dx
            count += 1
            enclosed += dy * (x + (dy > 0))
            if mask[y + dy - dx, x + dx + dy]:
                x, y, dx, dy = x + dx + dy, y + dy - dx, dy, -dx
            elif mask[y + dy, x + dx]:
                x, y = x + dx, y + dy
            else:
                dx, dy = -dy, dx
    outline = np.empty((count, 2), np.float32)
    for axis in range(2):
        for wrapped in range(2):
            edges[wrapped, axis] = edges[count + wrapped, axis]
            edges[count + 2 + wrapped, axis] = edges[2 + wrapped, axis]
        for point in range(count):
            near = edges[point + 1, axis] + edges[point + 3, axis]
            far = edges[point, axis] + edges[point + 4, axis]
            outline[point, axis] = (6 * edges[point + 2, axis] + 4 * near + far) / 16
    return outline, enclosed


@inline
def _squared(outline: Array, point: int, x: Coordinate, y: Coordinate) -> float:
    across, down = outline[point, 0] - x, outline[point, 1] - y
    squared: float = across * across + down * down
    return squared


@kernel
def _farthest(outline: Array, x: Coordinate, y: Coordinate) -> tuple[int, float]:
    farthest, longest = 0, 0.0
    for point in range(len(outline)):
        if _squared(outline, point, x, y) > longest:
            farthest, longest = point, _squared(outline, point, x, y)
    return farthest, np.sqrt(longest)


@kernel
def longest_chord(outline: Array) -> float:
    """The largest distance between two points; for a nearly round outline, a close lower bound."""
    one, _ = _farthest(outline, outline[0, 0], outline[0, 1])
    other, length = _farthest(outline, outline[one, 0], outline[one, 1])
    x = np.float32((outline[one, 0] + outline[other, 0]) / 2)
    y = np.float32((outline[one, 1] + outline[other, 1]) / 2)
    # Both ends of a longer chord lie at least this far from the middle of the first.
    inner = max(length - _farthest(outline, x, y)[1], 0.0)
    ends = np.empty(len(outline), np.int64)
    count = 0
    for point in range(len(outline)):
        ends[count] = point
        count += _squared(outline, point, x, y) >= inner * inner
    stride, longest = count // CHORD_POINTS + 1, 0.0
    for first in range(0, count, stride):
        x, y = outline[ends[first], 0], outline[ends[first], 1]
        for second in range(first, count, stride):
            if _squared(outline, ends[second], x, y) > longest:
                one, longest = ends[first], _squared(outline, ends[second], x, y)
    other, _ = _farthest(outline, outline[one, 0], outline[one, 1])
    return max(length, _farthest(outline, outline[other, 0], outline[other, 1])[1])


@kernel
def arc_lengths(outline: Array) -> Array:
    """The way along the outline to each point, and last all the way round."""
    arcs = np.zeros(len(outline) + 1, np.float64)
    for point in range(len(outline)):
        ahead = point + 1 if point + 1 < len(outline) else 0
        step = np.sqrt(_squared(outline, point, outline[ahead, 0], outline[ahead, 1]))
        arcs[point + 1] = arcs[point] + step
    return arcs


@kernel
def sketch(outline: Array, count: int) -> Array:
    """`count` points at equal arc length, centred on their mean, the farthest at distance 1."""
    arcs = arc_lengths(outline)
    points = np.empty((count, 2), np.float32)
    behind, mean_x, mean_y = 0, 0.0, 0.0
    for point in range(count):
        arc = arcs[-1] * point / count
        while arcs[behind + 1] <= arc and behind + 1 < len(outline):
            behind += 1
        ahead = behind + 1 if behind + 1 < len(outline) else 0
        share = (arc - arcs[behind]) / (arcs[behind + 1] - arcs[behind])
        for axis in range(2):
            points[point, axis] = (1 - share) * outline[behind, axis] + share * outline[ahead, axis]
        mean_x += points[point, 0] / count
        mean_y += points[point, 1] / count
    _, radius = _farthest(points, np.float32(mean_x), np.float32(mean_y))
    for point in range(count):
        points[point, 0] = (points[point, 0] - mean_x) / radius
        points[point, 1] = (points[point, 1] - mean_y) / radius
    return points
