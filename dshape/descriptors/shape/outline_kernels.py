"""Geometry of closed polygons whose points are given as float32 `x` and `y`."""

import numpy as np

from dshape.arrays import Array
from dshape.jit import kernel
from dshape.simd import LANES as POINTS

RINGS = 3
SECTORS = 4
SECTOR_SINES = np.sin((np.arange(SECTORS) + 0.5) * 2 * np.pi / SECTORS).astype(np.float32)
SECTOR_COSINES = np.cos((np.arange(SECTORS) + 0.5) * 2 * np.pi / SECTORS).astype(np.float32)
SECTOR_EDGE = np.float32(np.cos(1.25 * 2 * np.pi / SECTORS))
"""A sector's share fades to nothing a little past the middle of the next."""


@kernel
def bridge_slits(x: Array, y: Array, depth: float) -> Array:
    """Which points remain when chords bridge the pockets of an area above `depth` * mouth².

    They make the polygon with the largest area less `depth` times its squared edges. The first
    point always remains, and should lie on the convex hull.
    """
    points = len(x)
    worth = np.zeros(points + 1, np.float64)
    previous = np.zeros(points + 1, np.int64)
    for end in range(1, points + 1):
        end_x, end_y = x[end % points], y[end % points]
        best = -np.inf
        for start in range(end):
            chord = (end_x - x[start]) ** 2 + (end_y - y[start]) ** 2
            value = worth[start] + (x[start] * end_y - y[start] * end_x) / 2 - depth * chord
            if value > best and end - start < points * 7 // 8:
                best, previous[end] = value, start
        worth[end] = best
    remains = np.zeros(points, np.bool_)
    while points:
        points = previous[points]
        remains[points] = True
    return remains


@kernel
def crowding(x: Array, y: Array, reach: float) -> Array:
    """For each point, a smooth count of the points within `reach`, itself included."""
    counts = np.zeros(len(x), np.float32)
    falloff = np.float32(1 / reach**2)
    for other in range(len(x)):
        other_x, other_y = x[other], y[other]
        for point in range(len(x)):
            across, up = x[point] - other_x, y[point] - other_y
            near = max(np.float32(1) - (across * across + up * up) * falloff, np.float32(0))
            counts[point] += near * near
    return counts


@kernel
def inner_paths(x: Array, y: Array) -> tuple[Array, Array]:
    """The shortest paths inside a polygon of POINTS corners and a positive area.

    Returns their lengths, and for `[i, j]` the last corner before `j` on the way from `i`.
    """
    left_of_edge = np.empty((POINTS, POINTS), np.float32)
    for edge in range(POINTS):
        across, up = x[(edge + 1) % POINTS] - x[edge], y[(edge + 1) % POINTS] - y[edge]
        for j in range(POINTS):
            left_of_edge[edge, j] = across * (y[j] - y[edge]) - up * (x[j] - x[edge])

    lengths = np.empty((POINTS, POINTS), np.float32)
    last = np.empty((POINTS, POINTS), np.int32)
    crossings = np.empty(POINTS, np.int32)
    for i in range(POINTS):
        crossings[:] = 0
        for step in range(1, POINTS - 1):
            edge, after = (i + step) % POINTS, (i + step + 1) % POINTS
            x0, y0, x1, y1 = x[edge] - x[i], y[edge] - y[i], x[after] - x[i], y[after] - y[i]
            own_x, own_y, own_side, sides = x[i], y[i], left_of_edge[edge, i], left_of_edge[edge]
            for j in range(POINTS):
                across, up = x[j] - own_x, y[j] - own_y
                straddled = (across * y0 - up * x0) * (across * y1 - up * x1) < 0
                crossings[j] += straddled & (own_side * sides[j] < 0)
        before, after = (i - 1) % POINTS, (i + 1) % POINTS
        sides_needed = 2 if left_of_edge[before, after] > 0 else 1
        for j in range(POINTS):
            inward = int(left_of_edge[before, j] >= 0) + int(left_of_edge[i, j] >= 0)
            seen = (inward >= sides_needed and not crossings[j]) or j in (before, i, after)
            lengths[i, j] = np.sqrt((x[j] - x[i]) ** 2 + (y[j] - y[i]) ** 2) if seen else np.inf
            last[i, j] = i

    onward, onward_last = np.empty(POINTS, np.float32), np.empty(POINTS, np.int32)
    for via in range(POINTS):
        for j in range(POINTS):
            onward[j], onward_last[j] = lengths[via, j], last[via, j]
        for i in range(POINTS):
            so_far = lengths[i, via]
            for j in range(POINTS):
                known, known_last, other_last = lengths[i, j], last[i, j], onward_last[j]
                detour = so_far + onward[j]
                lengths[i, j] = detour if detour < known else known
                last[i, j] = other_last if detour < known else known_last
    return lengths, last


@kernel
def contexts(along: Array, inward: Array, weights: Array, nearest: float, farthest: float) -> Array:
    """Soft polar histograms, (SECTORS, RINGS, POINTS), of what lies around each point.

    `along[s, p]` and `inward[s, p]` place sample s in the frame of point p. The rings are evenly
    spaced in the root of the distance. Sectors start from the inward normal, and go round.
    """
    histograms = np.zeros((SECTORS, RINGS, POINTS), np.float32)
    near, middle = np.empty(POINTS, np.float32), np.empty(POINTS, np.float32)
    far, sines = np.empty(POINTS, np.float32), np.empty(POINTS, np.float32)
    cosines = np.empty(POINTS, np.float32)
    zero, one = np.float32(0), np.float32(1)
    start = np.float32(np.sqrt(nearest))
    pace = np.float32(2 / (np.sqrt(farthest) - start))
    for sample in range(len(weights)):
        weight = weights[sample]
        for p in range(POINTS):
            x, y = along[sample, p], inward[sample, p]
            distance = np.sqrt(x * x + y * y)
            ring = (np.sqrt(distance) - start) * pace - one
            near[p] = weight * min(max(-ring, zero), one)
            middle[p] = weight * max(one - abs(ring), zero)
            far[p] = weight * min(max(ring, zero), one)
            inverse = one / (distance + np.float32(1e-4))
            sines[p], cosines[p] = x * inverse, y * inverse
        for sector in range(SECTORS):
            sine, cosine = SECTOR_SINES[sector], SECTOR_COSINES[sector]
            for p in range(POINTS):
                share = max(sines[p] * sine + cosines[p] * cosine - SECTOR_EDGE, zero)
                histograms[sector, 0, p] += share * share * near[p]
                histograms[sector, 1, p] += share * share * middle[p]
                histograms[sector, 2, p] += share * share * far[p]
    return histograms


@kernel
def mask_cells(mask: Array, side: int) -> Array:
    """Count, sum of x and sum of y of the object's pixels in each square of `side` pixels."""
    height, width = mask.shape
    cells = np.zeros((-(-height // side), -(-width // side), 3), np.float64)
    counts, moments = np.empty(width, np.int32), np.empty(width, np.int32)
    for top in range(0, height, side):
        counts[:] = 0
        moments[:] = 0
        for row in range(min(side, height - top)):
            for column in range(width):
                counts[column] += mask[top + row, column]
                moments[column] += mask[top + row, column] * row
        for column in range(width):
            cell = cells[top // side, column // side]
            cell[0] += counts[column]
            cell[1] += counts[column] * column
            cell[2] += counts[column] * top + moments[column]
    return cells
