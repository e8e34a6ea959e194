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
    full,
    lane_numbers,
    largest,
    load,
    minimum,
    reverse,
    store,
    total,
    widen,
)

SERIES = 8
LINEAR = 6
COARSE_LEVELS = 63
"""The highest value in a coarse series: four of them add up within a byte."""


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
    first_step: int
    area_threshold: float
    perimeter_threshold: float
    penalty: float


@inline
def _differences(left: Any, right: Any, circular: bool) -> Any:
    if circular:
        left, right = absolute(left - right), full(0, np.uint8)
    return absolute(widen(left, np.int32) - widen(right, np.int32))


@kernel
def _l1(a: Array, i: int, b: Array, j: int, length: int) -> int:
    sums = full(0, np.int32)
    k = 0
    while k < length - LANES:
        sums = sums + absolute(widen(load(a, i + k), np.int32) - widen(load(b, j + k), np.int32))
        k += LANES
    tail = load(TAILS, length - k)
    left, right = load(a, i + length - LANES) & tail, load(b, j + length - LANES) & tail
    return total(sums + absolute(widen(left, np.int32) - widen(right, np.int32)))


@kernel
def _circular_l1(a: Array, i: int, b: Array, j: int, length: int) -> int:
    sums = full(0, np.uint16)
    k = 0
    while k < length - LANES:
        sums = sums + widen(absolute(load(a, i + k) - load(b, j + k)), np.uint16)
        k += LANES
    last = absolute(load(a, i + length - LANES) - load(b, j + length - LANES))
    return total(widen(sums + widen(last & load(TAILS, length - k), np.uint16), np.int32))


TAILS = np.repeat(np.array([0, 255], np.uint8), LANES)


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
    for series in range(2):
        for lap in range(2):
            store(coarse, (2 * series + lap) * LANES, load(a.coarse, (2 * i + series) * LANES))


@kernel
def _coarse_search(coarse: Array, b: Array, j: int, centre_share: int, overlaps: Array) -> None:
    """Try all coarse offsets at once, one in each lane, forwards and mirrored.

    As |x - y| = x + y - 2 min(x, y), the offset with the largest overlap has the least distance.
    """
    forwards = mirrored = full(0, np.int32)
    for series in range(2):
        forward_sum = mirrored_sum = full(0, np.uint16)
        for group in range(0, LANES, 4):
            forward_part = mirrored_part = full(0, np.uint8)
            for member in range(4):
                k = group + member
                shifted = load(coarse, 2 * series * LANES + k)
                forward_part = forward_part + minimum(shifted, full(b[j, series, k & 63], np.uint8))
                mirrored_part = mirrored_part + minimum(
                    shifted, full(b[j, series, -k & 63], np.uint8)
                )
            forward_sum = forward_sum + widen(forward_part, np.uint16)
            mirrored_sum = mirrored_sum + widen(mirrored_part, np.uint16)
        share = full(256 - centre_share if series else centre_share, np.int32)
        forwards = forwards + widen(forward_sum, np.int32) * share
        mirrored = mirrored + widen(mirrored_sum, np.int32) * share
    store(overlaps, 0, forwards)
    store(overlaps, LANES, mirrored)


@kernel
def _peak(overlaps: Array, mirrored: int, direction: int, points: int) -> int:
    """The offset, counted in `direction`, at the top of a parabola through the best overlaps."""
    start, last = mirrored * LANES, LANES - 1
    steps = (lane_numbers(np.int32) * full(direction, np.int32)) & full(last, np.int32)
    best = -largest(load(overlaps, start) * full(LANES, np.int32) - steps) & last
    top = overlaps[start + (best * direction & last)]
    rise = top - overlaps[start + ((best - 1) * direction & last)]
    fall = top - overlaps[start + ((best + 1) * direction & last)]
    return math.floor((best + (rise - fall) / max(2 * (rise + fall), 1)) * points / LANES + 0.5)


@inline
def _ring_start(offset: int, mirrored: int, points: int) -> int:
    start = points - 1 - offset if mirrored else offset
    start += points if start < 0 else 0
    start -= points if start >= points else 0
    return 2 * SERIES * points * mirrored + start


@kernel
def _mismatch(rings: Array, start: int, b: Array, j: int, centre_share: int) -> int:
    points = b.shape[2]
    centre = _l1(rings, start, b, j * SERIES * points, points)
    opposite = _l1(rings, start + 2 * points, b, (j * SERIES + 1) * points, points)
    return centre_share * centre + (256 - centre_share) * opposite


@kernel
def compare(a: Items, b: Items, runs: Array, columns: Array, rules: Rules, out: Array) -> Any:
    """For each run (i, first, last, base) and p from first to last: `out[base + p]` is the
    distance from `a[i]` to `b[columns[p]]`. Returns the last pair's offset and mirror flag."""
    points, bins = a.series.shape[2], a.histograms.shape[1]
    rings = np.empty(4 * SERIES * points, np.uint8)
    coarse = np.empty(4 * LANES, np.uint8)
    overlaps = np.empty(2 * LANES, np.int32)
    best_offset = best_mirrored = 0
    for run in range(len(runs)):
        i, base = runs[run, 0], runs[run, 3]
        _unroll(a, i, rings, coarse)
        for p in range(runs[run, 1], runs[run, 2]):
            j = columns[p]
            if a.hash[i] == b.hash[j]:
                out[base + p] = best_offset = best_mirrored = 0
                continue
            _coarse_search(coarse, b.coarse, j, rules.centre_share, overlaps)
            least = np.inf
            for mirrored in range(1 + rules.mirror):
                direction = 1 if mirrored | (a.hash[i] < b.hash[j]) else -1
                offset = direction * _peak(overlaps, mirrored, direction, points)
                step = rules.first_step
                if step:
                    start = _ring_start(offset, mirrored, points)
                    mismatch = _mismatch(rings, start, b.series, j, rules.centre_share)
                while step:
                    middle = offset
                    for side in (direction, -direction):
                        start = _ring_start(middle + side * step, mirrored, points)
                        trial = _mismatch(rings, start, b.series, j, rules.centre_share)
                        offset = middle + side * step if trial < mismatch else offset
                        mismatch = min(mismatch, trial)
                    step //= 2
                start, distance = _ring_start(offset, mirrored, points), 0.0
                for series in range(LINEAR):
                    ring, row = start + 2 * series * points, (j * SERIES + series) * points
                    distance += rules.weights[series] * _l1(rings, ring, b.series, row, points)
                for series in range(LINEAR, SERIES):
                    ring, row = start + 2 * series * points, (j * SERIES + series) * points
                    distance += rules.weights[series] * _circular_l1(
                        rings, ring, b.series, row, points
                    )
                if distance < least:
                    least, best_offset, best_mirrored = distance, offset, mirrored
            least += rules.weights[SERIES] * _l1(
                a.histograms, i * bins, b.histograms, j * bins, bins
            )
            area = abs(a.measures[i, 0] - b.measures[j, 0])
            perimeter = abs(a.measures[i, 1] - b.measures[j, 1])
            least *= rules.penalty if area > rules.area_threshold else 1.0
            least *= rules.penalty if perimeter > rules.perimeter_threshold else 1.0
            out[base + p] = least
    return best_offset % points, best_mirrored
