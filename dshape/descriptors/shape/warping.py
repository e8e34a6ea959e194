"""Elastic matching of two closed series, with every starting point in a lane of its own.

A series is uint8 (channels, POINTS). Its channels are ordered so that the mirror image of a shape
has both axes reversed, the first point staying first.
"""

import numpy as np

from dshape.arrays import Array
from dshape.jit import inline, kernel
from dshape.simd import (
    LANES,
    capped_sum,
    excess,
    full,
    lane_numbers,
    largest,
    load,
    minimum,
    roll,
    store,
    widen,
)

POINTS = LANES
WORST_COST = 255
"""Two points never differ by more, so a part that has no counterpart costs a bounded amount."""
UNREACHED = 2**15
"""Above any path's cost, and low enough that adding one does not overflow 16 bits."""


@inline
def _precedes(a: Array, b: Array) -> bool:
    for channel in range(len(a)):
        for point in range(POINTS):
            if a[channel, point] != b[channel, point]:
                return bool(a[channel, point] < b[channel, point])
    return True


@inline
def _add_difference(cost: Array, value: int, values: Array) -> Array:
    one = full(value, np.uint8)
    return capped_sum(cost, excess(one, values) + excess(values, one))  # type: ignore[no-any-return]


@inline
def _costs(a: Array, point: int, b: Array) -> tuple[Array, Array]:
    """From one point of `a`, and of its mirror image, to each point of `b`."""
    straight = mirrored = full(0, np.uint8)
    opposite, last = -point % POINTS, len(a) - 1
    for channel in range(len(a)):
        values = load(b, channel * POINTS)
        straight = _add_difference(straight, a[channel, point], values)
        mirrored = _add_difference(mirrored, a[np.uint64(last - channel), opposite], values)
    return straight, mirrored


@inline
def _advance(totals: Array, costs: Array, penalty: Array) -> Array:
    """The next point of `a` moves on by one point of `b`, or at a penalty by none or two."""
    even, wide = roll(totals), widen(costs, np.uint16)
    uneven = minimum(totals, roll(even))
    return minimum(even + wide, uneven + (wide + penalty))  # type: ignore[no-any-return]


@inline
def _cheapest(totals: Array) -> int:
    """The first lane with the lowest total."""
    keys = widen(totals, np.uint32) * full(POINTS, np.uint32) + lane_numbers(np.uint32)
    return int(~largest(full(2**32 - 1, np.uint32) - keys) % POINTS)


@inline
def _starting_at(point: int) -> Array:
    elsewhere = minimum(lane_numbers(np.uint16) - full(point, np.uint16), full(1, np.uint16))
    return elsewhere * full(UNREACHED, np.uint16)  # type: ignore[no-any-return]


@kernel
def warp(a: Array, rows: Array, b: Array, penalty: int) -> Array:
    """The cost of a closed warping path between `a[rows[p]]` and `b[p]`, from 0 to about 1.

    A first round, free to start anywhere, finds where the cheapest path ends. A second must
    start and end there. The cheaper of the shape and its mirror image counts.
    """
    distances = np.empty(len(b), np.float32)
    costs = np.empty((POINTS, 2, POINTS), np.uint8)
    totals = np.empty((2, POINTS), np.uint16)
    penalties = full(penalty, np.uint16)
    for pair in range(len(b)):
        first, second = a[rows[pair]], b[pair]
        if not _precedes(first, second):  # The steps treat the two differently.
            first, second = second, first

        straight = mirrored = full(0, np.uint16)
        for point in range(POINTS):
            straight_costs, mirrored_costs = _costs(first, point, second)
            store(costs, 2 * point * POINTS, straight_costs)
            store(costs, (2 * point + 1) * POINTS, mirrored_costs)
            straight = _advance(straight, straight_costs, penalties)
            mirrored = _advance(mirrored, mirrored_costs, penalties)
        straight_end, mirrored_end = _cheapest(straight), _cheapest(mirrored)

        straight, mirrored = _starting_at(straight_end), _starting_at(mirrored_end)
        for point in range(POINTS):
            straight = _advance(straight, load(costs, 2 * point * POINTS), penalties)
            mirrored = _advance(mirrored, load(costs, (2 * point + 1) * POINTS), penalties)
        store(totals, 0, straight)
        store(totals, POINTS, mirrored)
        cheaper = min(totals[0, straight_end], totals[1, mirrored_end])
        distances[pair] = cheaper / (POINTS * WORST_COST)
    return distances
