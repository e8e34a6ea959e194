"""The kernel that finds a pair's ideal offset and its final distance.

At offset o, point k of b meets point o + k of a; mirrored, it meets point o - k. So a pair taken
from its other side has offset -o, or mirrored the same o, and every sum below is the same integer.
Only ties could break that symmetry, and the order of the two items' hashes settles them.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from dshape.arrays import Array
from dshape.jit import inline, kernel
from dshape.simd import (
    LANES,
    absolute,
    borrow,
    full,
    lane_numbers,
    largest,
    load,
    minimum,
    prefetch,
    reverse,
    store,
    total,
    widen,
)

SERIES = 8
MATCHED = 2
LINEAR = 6
COARSE_LEVELS = 63
"""The highest value in a coarse series: four of them add up within a byte."""
MIRROR_MARGIN = round(0.02 / 2 * COARSE_LEVELS * LANES * 256)
"""A mirror image whose coarse series fit worse than the other's by 0.02 a point is not measured."""
RIVAL_MARGIN = MIRROR_MARGIN // 2
"""The same for an image's second offset: coarse series may have the two the wrong way round."""
APART = np.tile(np.abs(np.arange(LANES) - LANES // 2) < LANES // 2 - 2, 2).astype(np.uint8)
"""Loaded from `LANES - n` on, it is 0 in the lanes within two of n, and else 1."""
TAILS = np.repeat(np.array([0, 255], np.uint8), LANES)
"""Loaded from n on, it keeps the last n lanes: those that no whole vector has covered."""


class Items(NamedTuple):
    """Features, C-contiguous and read-only."""

    series: Array
    coarse: Array
    histograms: Array
    measures: Array
    hash: Array


class Rules(NamedTuple):
    """The constants, in the units of the stored bytes."""

    weights: tuple[float, ...]
    """Of each series, and last of the histograms."""
    centre_share: int
    """Out of 256: the distance to the centre's part in matching, beside the opposite distance."""
    mirror: bool
    area_threshold: float
    perimeter_threshold: float
    penalty: float


@inline
def _differences(left: Any, right: Any) -> Any:
    return absolute(widen(left, np.int32) - widen(right, np.int32))


@inline
def _l1(a: Array, i: int, b: Array, j: int, length: int) -> Any:
    """Between `length` bytes from `a.flat[i]` on and from `b.flat[j]` on; at least one vector."""
    last = length - LANES
    tail = load(TAILS, (length - 1) % LANES + 1)
    sums = _differences(load(a, i + last) & tail, load(b, j + last) & tail)
    for k in range(0, last, LANES):
        sums = sums + _differences(load(a, i + k), load(b, j + k))
    return total(sums)


@kernel
def _unroll(a: Items, i: int, rings: Array, coarse: Array) -> None:
    """Write item i's series twice in a row, forwards and mirrored: any offset is then a slice."""
    points = a.series.shape[2]
    for series in range(SERIES):
        sign = full(1 if series < LINEAR else 255, np.uint8)
        for start in range(0, points, LANES):
            k = min(start, points - LANES)
            values = load(a.series, (i * SERIES + series) * points + k)
            mirrored = reverse(values) * sign
            for lap in range(2):
                store(rings, (2 * series + lap) * points + k, values)
                store(rings, (2 * (SERIES + series) + lap + 1) * points - LANES - k, mirrored)
    for series in range(MATCHED):
        for lap in range(2):
            store(coarse, (2 * series + lap) * LANES, load(a.coarse, (2 * i + series) * LANES))


@inline
def _coarse_search(coarse: Array, b: Array, j: int, centre_share: int, overlaps: Array) -> Any:
    """Try all coarse offsets at once, one in each lane, forwards and mirrored.

    As |x - y| = x + y - 2 min(x, y), the offset with the largest overlap has the least distance.
    Returns the best overlap of each image.
    """
    forwards = mirrored = full(0, np.int32)
    for series in range(MATCHED):
        forward_sum = mirrored_sum = full(0, np.uint16)
        for group in range(0, LANES // 2, 2):
            forward_part = mirrored_part = full(0, np.uint8)
            for member in range(2):
                # Point k and its mirror partner serve both images.
                k, ring = group + member, 2 * series * LANES
                a_k, a_partner = load(coarse, ring + k), load(coarse, ring + LANES - 1 - k)
                b_k = full(b[j, series, k], np.uint8)
                b_partner = full(b[j, series, LANES - 1 - k], np.uint8)
                forward_part = forward_part + minimum(a_k, b_k) + minimum(a_partner, b_partner)
                mirrored_part = mirrored_part + minimum(a_k, b_partner) + minimum(a_partner, b_k)
            forward_sum = forward_sum + widen(forward_part, np.uint16)
            mirrored_sum = mirrored_sum + widen(mirrored_part, np.uint16)
        share = full(256 - centre_share if series else centre_share, np.int32)
        forwards = forwards + widen(forward_sum, np.int32) * share
        mirrored = mirrored + widen(mirrored_sum, np.int32) * share
    store(overlaps, 0, forwards)
    store(overlaps, LANES, mirrored)
    return largest(forwards), largest(mirrored)


@inline
def _vertex(rise: int, fall: int) -> float:
    """Where, from -1 to 1, three evenly spaced scores peak on the parabola through them."""
    return min(max((rise - fall) / max(2 * (rise + fall), 1), -1.0), 1.0)


@inline
def _peak(scores: Any, direction: int) -> int:
    """The steps in `direction` to the first lane with the highest score."""
    steps = (lane_numbers(np.int32) * full(direction, np.int32)) & full(LANES - 1, np.int32)
    return int(-largest(scores * full(LANES, np.int32) - steps) & (LANES - 1))


@inline
def _coarse_offset(overlaps: Array, best: int, mirrored: int, direction: int, points: int) -> int:
    """A peak of the overlaps, in points. Halves are settled in `direction`."""
    start, last = mirrored * LANES, LANES - 1
    top = overlaps[start + (best * direction & last)]
    rise = top - overlaps[start + ((best - 1) * direction & last)]
    fall = top - overlaps[start + ((best + 1) * direction & last)]
    best = (best - mirrored) & last  # Partners add up to -1, so mirrored offset o is in lane o + 1.
    return direction * math.floor((best + _vertex(rise, fall)) * (points / LANES) + 0.5)


@kernel
def _ring_start(offset: int, mirrored: int, points: int) -> int:
    start = points - 1 - offset if mirrored else offset
    start += points if start < 0 else 0
    start -= points if start >= points else 0
    return 2 * SERIES * points * mirrored + start


@inline
def _linear_gap(rings: Array, ring: int, b: Array, row: int, series: int, keep: Any) -> Any:
    first = series * b.shape[2]
    return _differences(load(rings, ring + 2 * first) & keep, load(b, row + first) & keep)


@inline
def _angular_gap(rings: Array, ring: int, b: Array, row: int, series: int, keep: Any) -> Any:
    """256 make a turn."""
    first = series * b.shape[2]
    return widen(absolute(load(rings, ring + 2 * first) - load(b, row + first)) & keep, np.uint16)


@inline
def _gaps(rings: Array, ring: int, b: Array, row: int, keep: Any) -> Any:
    """The differences of one vector of each series, in the lanes that `keep` has set."""
    return (
        _linear_gap(rings, ring, b, row, 0, keep),
        _linear_gap(rings, ring, b, row, 1, keep),
        _linear_gap(rings, ring, b, row, 2, keep),
        _linear_gap(rings, ring, b, row, 3, keep),
        _linear_gap(rings, ring, b, row, 4, keep),
        _linear_gap(rings, ring, b, row, 5, keep),
        _angular_gap(rings, ring, b, row, 6, keep),
        _angular_gap(rings, ring, b, row, 7, keep),
    )


@inline
def _series_distance(rings: Array, start: int, b: Array, j: int, rules: Rules) -> float:
    """All eight series in one loop, whose sums the processor can advance side by side."""
    row, last = j * SERIES * b.shape[2], b.shape[2] - LANES
    tail = load(TAILS, (last - 1) % LANES + 1)
    s0, s1, s2, s3, s4, s5, s6, s7 = _gaps(rings, start + last, b, row + last, tail)
    for k in range(0, last, LANES):
        g0, g1, g2, g3, g4, g5, g6, g7 = _gaps(rings, start + k, b, row + k, full(255, np.uint8))
        s0, s1, s2, s3 = s0 + g0, s1 + g1, s2 + g2, s3 + g3
        s4, s5, s6, s7 = s4 + g4, s5 + g5, s6 + g6, s7 + g7
    linear = total(s0), total(s1), total(s2), total(s3), total(s4), total(s5)
    totals = (*linear, total(widen(s6, np.int32)), total(widen(s7, np.int32)))
    distance = 0.0
    for series in range(SERIES):
        distance += rules.weights[series] * totals[series]
    return distance


@inline
def _expect(b: Items, series: Array, j: int) -> None:
    """Scattered items come from main memory, which can work while this pair is compared."""
    size = series.shape[1] * series.shape[2]
    for start in range(0, size, LANES):
        prefetch(series, j * size + start)
    for start in range(0, MATCHED * LANES + 1, LANES):
        prefetch(b.coarse, j * MATCHED * LANES + start)
    prefetch(b.histograms, j * b.histograms.shape[1])
    prefetch(b.measures, 2 * j)
    prefetch(b.hash, j)


@kernel
def compare(
    a: Items, b: Items, runs: Array, columns: Array, rules: Rules, rings: Array, out: Array
) -> None:
    """Set `out[base + p]` to the distance from `a[i]` to `b[columns[p]]`, for each p from first
    up to last in each run (i, first, last, base).

    `rings` is scratch space for four copies of an item's series.
    """
    rings, b_series = borrow(rings), borrow(b.series)
    points, bins = a.series.shape[2], a.histograms.shape[1]
    coarse = np.empty(2 * MATCHED * LANES, np.uint8)
    overlaps = np.empty(2 * LANES, np.int32)
    for run in range(len(runs)):
        i, base = runs[run, 0], runs[run, 3]
        _unroll(a, i, rings, coarse)
        for p in range(runs[run, 1], runs[run, 2]):
            j = columns[p]
            if p + 1 < len(columns) and columns[p + 1] != j + 1:
                _expect(b, b_series, columns[p + 1])
            tops = _coarse_search(coarse, b.coarse, j, rules.centre_share, overlaps)
            top, least = max(tops[0], tops[1]) if rules.mirror else tops[0], np.inf
            for mirrored in range(1 + rules.mirror):
                direction = 1 if mirrored | (a.hash[i] < b.hash[j]) else -1
                scores, margin = load(overlaps, mirrored * LANES), MIRROR_MARGIN
                for _ in range(2):
                    if largest(scores) < top - margin:
                        break
                    peak = _peak(scores, direction)
                    offset = _coarse_offset(overlaps, peak, mirrored, direction, points)
                    start = _ring_start(offset, mirrored, points)
                    least = min(least, _series_distance(rings, start, b_series, j, rules))
                    apart = load(APART, -peak * direction & (LANES - 1))
                    scores, margin = scores * widen(apart, np.int32), RIVAL_MARGIN
            histograms = _l1(a.histograms, i * bins, b.histograms, j * bins, bins)
            least += rules.weights[SERIES] * histograms
            area = abs(a.measures[i, 0] - b.measures[j, 0])
            perimeter = abs(a.measures[i, 1] - b.measures[j, 1])
            least *= rules.penalty if area > rules.area_threshold else 1.0
            least *= rules.penalty if perimeter > rules.perimeter_threshold else 1.0
            out[base + p] = 0.0 if a.hash[i] == b.hash[j] else least
