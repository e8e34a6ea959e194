"""Kernels that pass along the series of one contour."""

import math

import numpy as np

from dshape.arrays import Array
from dshape.descriptors.cfd.matching import COARSE_LEVELS, LINEAR, MATCHED, SERIES
from dshape.jit import kernel
from dshape.simd import LANES

LEAST_KEPT = 0.25
"""Where less of the contour would remain than this, no segment counts as irrelevant."""
HEADROOM = 1.08
"""The soft maximum, in power means. It keeps an even width off the edges of 11 bins."""


@kernel
def relevant_points(opening: Array, reach: int, limit: float) -> Array:
    """Where the mean opening, over `reach` points to either side, keeps within `limit`."""
    points = len(opening)
    relevant = np.empty(points, np.bool_)
    blocked = kept = 0
    for point in range(-reach - 1, reach):
        blocked += opening[point]
    for point in range(points):
        blocked += np.int64(opening[point + reach - points]) - opening[point - reach - 1]
        relevant[point] = blocked / (2 * reach + 1) <= limit
        kept += relevant[point]
    for point in range(points):
        relevant[point] |= kept < LEAST_KEPT * points
    return relevant


@kernel
def rescale(values: Array, contour: Array) -> None:
    """Divide the opposite distances by their soft maximum, and take the angles from bearings.

    The true maximum is one line's, which may run the length of a limb or just miss it. A point's
    bearing is where it would lie on the evenly sampled circle that fits the contour. Angles from
    there turn with the shape, so comparing them at an offset takes out the rotation that the
    offset implies, at no cost to the pair.
    """
    points = len(contour)
    step = complex(math.cos(2 * math.pi / points), -math.sin(2 * math.pi / points))
    powers, circle, wave = 0.0, 0j, 1 + 0j
    for point in range(points):
        powers += np.float64(values[1, point]) ** 8
        circle += contour[point] * wave
        wave *= step
    soft_maximum = HEADROOM * (powers / points) ** (1 / 8) if powers else 1.0
    phase = math.atan2(circle.imag, circle.real) / (2 * math.pi)
    for point in range(points):
        values[1, point] = min(values[1, point] / soft_maximum, 1)
        for angle in range(LINEAR, SERIES):
            turns = values[angle, point] - (phase + point / points)
            values[angle, point] = turns - np.floor(turns)


@kernel
def in_bytes(values: Array, bins: int) -> tuple[Array, Array, Array]:
    """The series; the first ones' means around 64 evenly spaced positions; and the histograms.

    The first position is point 0. The histograms hold shares of the points, out of 255, in a row
    that is at least one vector long.
    """
    points = values.shape[1]
    series = np.empty((SERIES, points), np.uint8)
    for row in range(SERIES):
        full = np.float32(255 if row < LINEAR else 256)
        for point in range(points):
            series[row, point] = np.int32(np.rint(values[row, point] * full)) & 255
    sums, counts = np.zeros((MATCHED, LANES)), np.zeros(max(LINEAR * bins, LANES))
    width = LANES / points
    for point in range(points):
        start = max((point - 0.5) * width + 0.5, 0)
        position = int(start)
        share = min(position + 1 - start, width)
        for row in range(MATCHED):
            sums[row, position % LANES] += share * values[row, point]
            sums[row, (position + 1) % LANES] += (width - share) * values[row, point]
        for row in range(LINEAR):
            counts[row * bins + min(int(values[row, point] * np.float32(bins)), bins - 1)] += 1
    coarse, histograms = np.empty((MATCHED, LANES), np.uint8), np.empty(len(counts), np.uint8)
    for row in range(MATCHED):
        for position in range(LANES):
            coarse[row, position] = np.rint(sums[row, position] * COARSE_LEVELS)
    for index in range(len(counts)):
        histograms[index] = np.rint(counts[index] * (255 / points))
    return series, coarse, histograms
