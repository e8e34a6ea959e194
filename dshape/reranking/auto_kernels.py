"""The loops of `auto`. A graph is `offsets`, `links` and `weights`, as compressed sparse rows."""

import numpy as np

from dshape.arrays import Array
from dshape.jit import kernel


@kernel
def reciprocal_links(
    neighbors: Array, affinity: Array, stride: int, faintest: float, links: Array, weights: Array
) -> Array:
    """Link items that list each other, by the product of their affinities; return the offsets.

    Only pairs whose two ranks sum to a multiple of `stride` are linked: an even sample, which is
    the same from both ends and does not depend on how items are numbered.
    """
    offsets = np.zeros(len(neighbors) + 1, np.int64)
    found = 0
    for item in range(len(neighbors)):
        for rank in range(affinity.shape[1]):
            other = neighbors[item, rank]
            for back in range(-rank % stride, affinity.shape[1], stride):
                if neighbors[other, back] == item:
                    weight = affinity[item, rank] * affinity[other, back]
                    if weight > faintest or other == item:
                        links[found], weights[found] = other, weight
                        found += 1
                    break
        offsets[item + 1] = found
    return offsets


@kernel
def _hop(
    offsets: Array,
    links: Array,
    weights: Array,
    items: Array,
    masses: Array,
    faintest: float,
    spread: Array,
    reached: Array,
) -> int:
    """Spread `masses` along the links into `spread`, which was zero; list the items reached."""
    count = 0
    for place in range(len(items)):
        item, mass = items[place], masses[place]
        if mass > faintest:
            for link in range(np.uint64(offsets[item]), np.uint64(offsets[item + 1])):
                other = links[link]
                reached[count] = other
                count += spread[other] == 0
                spread[other] += mass * weights[link]
    return count


@kernel
def walk(
    offsets: Array,
    links: Array,
    weights: Array,
    lengths: Array,
    items: Array,
    negligible: float,
    candidates: Array,
    known: int,
    cosines: Array,
) -> Array:
    """The cosines between the two-hop profile of each item and those of its `candidates`.

    The product of two profiles is the mass that a walk of four hops brings from one to the other.
    The columns of `candidates` from `known` on are filled with other items that the walk favours,
    as far as there are any. `lengths` are those of all profiles; the items' own are returned.
    """
    spread = np.zeros(len(offsets), np.float32)
    masses = np.zeros(len(offsets), np.float32)
    second = np.zeros(len(offsets), np.uint32)
    third = np.zeros(len(offsets), np.uint32)
    listed_by = np.zeros(len(offsets), np.int32)
    own_lengths = np.zeros(len(items), np.float32)
    for row in range(len(items)):
        first = slice(offsets[items[row]], offsets[items[row] + 1])
        count = _hop(offsets, links, weights, links[first], weights[first], 0.0, spread, second)
        square, heaviest = 0.0, 0.0
        for place in range(count):
            masses[place], spread[second[place]] = spread[second[place]], 0
            square += masses[place] ** 2
            heaviest = max(heaviest, masses[place])
        own_lengths[row] = np.sqrt(square)
        if not candidates.shape[1]:
            continue
        count = _hop(
            offsets, links, weights, second[:count], masses, negligible * heaviest, spread, third
        )

        if known < candidates.shape[1]:
            for column in range(known):
                listed_by[candidates[row, column]] = row + 1
            unlisted = 0
            for place in range(count):
                second[unlisted] = third[place]
                unlisted += listed_by[third[place]] != row + 1
            bar = 1e-4 * square
            while unlisted > candidates.shape[1] - known:
                contenders, unlisted = unlisted, 0
                for place in range(contenders):
                    second[unlisted] = second[place]
                    unlisted += spread[second[place]] > bar
                bar *= 1.5
            for place in range(unlisted):
                candidates[row, known + place] = second[place]

        for column in range(candidates.shape[1]):
            other = candidates[row, column]
            if other >= 0 and spread[other] > 0:
                mass = np.float32(0)
                for link in range(np.uint64(offsets[other]), np.uint64(offsets[other + 1])):
                    mass += spread[links[link]] * weights[link]
                cosines[row, column] = mass / (own_lengths[row] * lengths[other])
        for place in range(count):
            spread[third[place]] = 0
    return own_lengths


@kernel
def look_up(neighbors: Array, distances: Array, wanted: Array, from_end: Array) -> Array:
    """The distances of the `wanted` items in each row's list; its last for those not in it.

    `from_end` is scratch space: a zero for each item, and one more, which -1 finds.
    """
    found = np.zeros(wanted.shape, np.float32)
    last = neighbors.shape[1] - 1
    for row in range(len(wanted)):
        for rank in range(last):
            from_end[neighbors[row, rank]] = last - rank
        for column in range(wanted.shape[1]):
            found[row, column] = distances[row, last - from_end[wanted[row, column]]]
        for rank in range(last):
            from_end[neighbors[row, rank]] = 0
    return found


@kernel
def closure(neighbors: Array, size: int, sampled: Array, heads: Array, depth: int) -> Array:
    """The share of its `sampled` members' `depth` nearest that each row's neighbourhood holds."""
    shares = np.zeros(len(neighbors), np.float32)
    held_by = np.zeros(len(heads), np.int32)
    for row in range(len(neighbors)):
        for rank in range(size + 1):
            held_by[np.uint32(neighbors[row, rank])] = row + 1
        held = 0
        for place in sampled:
            nearest = heads[neighbors[row, place]]
            for rank in range(1, depth + 1):
                held += held_by[np.uint32(nearest[rank])] == row + 1
        shares[row] = held / (len(sampled) * max(depth, 1))
    return shares
