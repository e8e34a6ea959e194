"""Geometry of closed polygons whose points are given as float32 `x` and `y`."""

import numpy as np

from dshape.arrays import Array
from dshape.descriptors.contour import squared
from dshape.jit import kernel
from dshape.simd import LANES as POINTS

RINGS = 3
SECTORS = 4
SECTOR_SINES = np.sin((np.arange(SECTORS) + 0.5) * 2 * np.pi / SECTORS).astype(np.float32)
SECTOR_COSINES = np.cos((np.arange(SECTORS) + 0.5) * 2 * np.pi / SECTORS).astype(np.float32)
SECTOR_EDGE = np.float32(np.cos(1.25 * 2 * np.pi / SECTORS))
"""A sector's share fades to nothing a little past the middle of the next."""


@kernel
def extent(outline: Array) -> tuple[complex, float]:
    """The mean of complex points, and their root mean square distance from it; 1 for a spot."""
    mean, squares = 0j, 0.0
    for position in outline:
        mean += position * (1 / len(outline))
    for position in outline:
        squares += squared(position - mean)
    return mean, np.sqrt(squares / len(outline)) if squares else 1.0


def standardise(outline: Array) -> tuple[Array, Array]:
    """x and y around the mean, in radii."""
    mean, radius = extent(outline)
    standard = (outline - mean) * (1 / radius)
    return standard.real.astype(np.float32), standard.imag.astype(np.float32)


@kernel
def bridge_slits(x: Array, y: Array, depth: float) -> Array:
    """Which points remain when chords bridge the pockets of an area above `depth` * mouth².

    They make the polygon with the largest area less `depth` times its squared edges. The first
    point always remains, and should lie on the convex hull.
    """
    points = len(x)
    worth, previous = np.empty(points + 1), np.zeros(points + 1, np.int64)
    end_x, end_y = np.empty(points + 1, np.float32), np.empty(points + 1, np.float32)
    for point in range(points + 1):
        end_x[point], end_y[point] = x[point % points], y[point % points]
        worth[point] = -np.inf if point else 0
    for start in range(points):
        start_x, start_y, so_far = x[start], y[start], worth[start]
        for span in range(min(points - start, points * 7 // 8 - 1)):
            end = np.uint64(start + 1 + span)
            across, up = end_x[end] - start_x, end_y[end] - start_y
            triangle = (start_x * end_y[end] - start_y * end_x[end]) / 2
            value = so_far + triangle - depth * (across * across + up * up)
            best, best_start = worth[end], previous[end]
            worth[end] = value if value > best else best
            previous[end] = start if value > best else best_start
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
    dx, dy = np.empty(POINTS, np.float32), np.empty(POINTS, np.float32)
    for i in range(POINTS):
        for j in range(POINTS):
            crossings[j], dx[j], dy[j] = 0, x[j] - x[i], y[j] - y[i]
        for step in range(1, POINTS - 1):
            edge, after = (i + step) % POINTS, (i + step + 1) % POINTS
            x0, y0, x1, y1, side = dx[edge], dy[edge], dx[after], dy[after], left_of_edge[edge, i]
            for j in range(POINTS):
                straddled = (dx[j] * y0 - dy[j] * x0) * (dx[j] * y1 - dy[j] * x1) < 0
                crossings[j] += straddled & (side * left_of_edge[edge, j] < 0)
        before, after = (i - 1) % POINTS, (i + 1) % POINTS
        sides_needed = 2 if left_of_edge[before, after] > 0 else 1
        for j in range(POINTS):
            inward = int(left_of_edge[before, j] >= 0) + int(left_of_edge[i, j] >= 0)
            seen = (inward >= sides_needed) & (crossings[j] == 0) | ((j - before) % POINTS < 3)
            lengths[i, j] = np.sqrt(dx[j] * dx[j] + dy[j] * dy[j]) if seen else np.inf
            last[i, j] = i

    onward, onward_last = np.empty(POINTS, np.float32), np.empty(POINTS, np.int32)
    for via in range(POINTS):
        for j in range(POINTS):
            onward[j], onward_last[j] = lengths[via, j], last[via, j]
        for i in range(POINTS):
            so_far = lengths[i, via]
            for j in range(POINTS):
                detour = so_far + onward[j]
                # As a conditional store, this would not be vectorised.
                last[i, j] += (detour < lengths[i, j]) * (onward_last[j] - last[i, j])
                lengths[i, j] = min(lengths[i, j], detour)
    return lengths, last


@kernel
def contexts(
    offsets: Array, frames: Array, weights: Array, nearest: float, farthest: float
) -> Array:
    """Soft polar histograms, (SECTORS, RINGS, POINTS), of what lies around each point.

    The complex `offsets[s, p] * frames[p]` places sample s along and inward from point p. Rings are
    evenly spaced in the root of the distance. Sectors start from the inward normal, and go round.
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
            local = offsets[sample, p] * frames[p]
            x, y = local.real, local.imag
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
def mask_cells(mask: Array, side: int) -> tuple[Array, Array]:
    """For each square of `side` pixels that holds any of the object: their centre, and count."""
    height, width = mask.shape
    most = -(-height // side) * -(-width // side)
    centres, pixels, cell = np.empty(most, np.complex128), np.empty(most), 0
    counts, moments = np.zeros(width, np.int32), np.zeros(width, np.int32)
    for top in range(0, height, side):
        for row in range(top, min(top + side, height)):
            for column in range(width):
                counts[column] += mask[np.uint64(row), column]
                moments[column] += mask[np.uint64(row), column] * row
        for left in range(0, width, side):
            count = x = y = 0
            for column in range(left, min(left + side, width)):
                count, x, y = (
                    count + counts[column],
                    x + counts[column] * column,
                    y + moments[column],
                )
                counts[column] = moments[column] = 0
            centres[cell], pixels[cell] = complex(x / count, y / count), count
            cell += count > 0
    return centres[:cell], pixels[:cell]


@kernel
def ring_harmonics(cells: Array, shares: Array, rings: int, step: float, harmonics: int) -> Array:
    """Complex (rings, harmonics) of the mass at complex `cells`, round its centre.

    The rings lie `step` radii of gyration apart, and a cell counts for the two nearest.
    """
    centre, squares = 0j, 0.0
    for cell in range(len(cells)):
        centre += shares[cell] * cells[cell]
    for cell in range(len(cells)):
        squares += shares[cell] * squared(cells[cell] - centre)
    pace = 1 / (step * np.sqrt(squares)) if squares else 0.0
    sums = np.zeros((rings, harmonics), np.complex128)
    for cell in range(len(cells)):
        radius = np.sqrt(squared(cells[cell] - centre))
        direction = (cells[cell] - centre) * (1 / max(radius, 1e-9))
        inner = min(int(radius * pace), rings - 2)
        outward, wave = min(radius * pace - inner, 1.0), complex(shares[cell])
        for harmonic in range(harmonics):
            sums[inner, harmonic] += (1 - outward) * wave
            sums[inner + 1, harmonic] += outward * wave
            wave *= direction
    return sums
