"""The loops of `auto`.

A graph is `offsets`, `links` and `weights`, as compressed sparse rows over nodes. `node_of` gives
each item's node, and `item_at` is its inverse.
"""

from typing import Any

import numpy as np

from dshape.arrays import Array
from dshape.jit import inline, kernel
from dshape.reranking.fetching import CACHE_LINE, ahead, fetch_row
from dshape.simd import prefetch


@kernel
def reciprocal_links(
    neighbors: Array,
    affinity: Array,
    item_at: Array,
    node_of: Array,
    stride: int,
    faintest: float,
    links: Array,
    weights: Array,
) -> Array:
    """Link items that list each other, by the product of their affinities; return the offsets.

    Only pairs whose two ranks sum to a multiple of `stride` are linked: an even sample, which is
    the same from both ends and does not depend on how items are numbered.
    """
    # At first `links` and `weights` hold who lists each node, grouped by the rank's remainder.
    nodes, depth = affinity.shape
    ends = np.zeros(nodes * stride + 1, np.int64)
    for node, item in enumerate(item_at):
        fetch_row(neighbors, item_at[ahead(node, nodes)], depth)
        for phase in range(stride):
            for rank in range(phase, depth, stride):
                ends[node_of[neighbors[item, rank]] * stride + phase + 1] += 1
    for group in range(1, len(ends)):
        ends[group] += ends[group - 1]
    for node, item in enumerate(item_at):
        fetch_row(neighbors, item_at[ahead(node, nodes)], depth)
        fetch_row(affinity, item_at[ahead(node, nodes)], depth)
        for phase in range(stride):
            for rank in range(phase, depth, stride):
                group = node_of[neighbors[item, rank]] * stride + phase
                links[ends[group]], weights[ends[group]] = node, affinity[item, rank]
                ends[group] += 1

    # A node has no more links than listers, so only groups that were read are overwritten.
    offsets = np.zeros(nodes + 1, np.int64)
    drawn, back = np.zeros(nodes, np.float32), np.zeros(depth, np.float32)
    start = found = 0
    for node, item in enumerate(item_at):
        fetch_row(neighbors, item_at[ahead(node, nodes)], depth)
        fetch_row(affinity, item_at[ahead(node, nodes)], depth)
        for phase in range(stride):
            stop = ends[node * stride + phase]
            for lister in range(start, stop):
                drawn[links[lister]] = weights[lister]
            for rank in range(-phase % stride, depth, stride):
                back[rank] = drawn[node_of[neighbors[item, rank]]]
            for lister in range(start, stop):
                drawn[links[lister]] = 0
            start = stop
        for rank in range(depth):
            weight = affinity[item, rank] * back[rank]
            if weight > faintest:
                links[found], weights[found] = node_of[neighbors[item, rank]], weight
                found += 1
        offsets[node + 1] = found
    return offsets


@kernel
def _hop(
    offsets: Array,
    links: Array,
    weights: Array,
    nodes: Array,
    masses: Array,
    spread: Array,
    reached: Array,
) -> int:
    """Spread `masses` along the links into `spread`, which was zero; list the nodes reached."""
    count = np.uint64(0)
    for place in range(len(nodes)):
        node, mass, later = nodes[place], masses[place], nodes[ahead(place, len(nodes))]
        for line in range(3):  # They hold all the links of most nodes.
            prefetch(links, offsets[later] + line * CACHE_LINE)
            prefetch(weights, offsets[later] + line * CACHE_LINE)
        for link in range(np.uint64(offsets[node]), np.uint64(offsets[node + 1])):
            other = links[link]
            reached[count] = other
            count += np.uint64(spread[other] == 0)
            spread[other] += mass * weights[link]
    return int(np.int64(count))


@inline
def _arriving(offsets: Array, links: Array, weights: Array, spread: Array, node: Any) -> Any:
    """The mass that one more hop brings to the node."""
    mass = np.float32(0)
    for link in range(np.uint64(offsets[node]), np.uint64(offsets[node + 1])):
        mass += spread[links[link]] * weights[link]
    return mass


@kernel
def walk(
    offsets: Array,
    links: Array,
    weights: Array,
    lengths: Array,
    item_at: Array,
    node_of: Array,
    items: Array,
    negligible: float,
    candidates: Array,
    known: int,
    column_of: Array,
    cosines: Array,
) -> Array:
    """The cosines between the two-hop profile of each item and those of its `candidates`.

    The product of two profiles is the mass that a walk of four hops brings from one to the other.
    The columns of `candidates` from `known` on are filled with other items that the walk favours,
    as far as there are any. A tile has no `candidates`: `column_of` gives each item's column, or
    -1. `lengths` are those of all profiles; the items' own are returned.
    """
    spread = np.zeros(len(offsets), np.float32)
    masses = np.empty(len(offsets), np.float32)
    second = np.empty(len(offsets), np.uint32)
    third = np.empty(len(offsets), np.uint32)
    listed_by = np.zeros(len(offsets) if candidates.size else 0, np.int32)
    own_lengths = np.zeros(len(items), np.float32)
    for row in range(len(items)):
        first = slice(offsets[node_of[items[row]]], offsets[node_of[items[row]] + 1])
        count = _hop(offsets, links, weights, links[first], weights[first], spread, second)
        square, heaviest = 0.0, 0.0
        for place in range(count):
            masses[place], spread[second[place]] = spread[second[place]], 0
            square += masses[place] ** 2
            heaviest = max(heaviest, masses[place])
        own_lengths[row] = np.sqrt(square)
        if not cosines.shape[1]:
            continue
        heavy = 0
        for place in range(count):
            second[heavy], masses[heavy] = second[place], masses[place]
            heavy += masses[place] > negligible * heaviest
        count = _hop(offsets, links, weights, second[:heavy], masses, spread, third)

        if known < candidates.shape[1]:
            for column in range(known):
                listed_by[node_of[candidates[row, column]]] = row + 1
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
                candidates[row, known + place] = item_at[second[place]]

        for column in range(candidates.shape[1]):
            other = candidates[row, column]
            if other >= 0 and spread[node_of[other]] > 0:
                mass = _arriving(offsets, links, weights, spread, node_of[other])
                cosines[row, column] = mass / (own_lengths[row] * lengths[other])
        for place in range(count if len(column_of) else 0):
            other = item_at[third[place]]
            if column_of[other] >= 0:
                mass = _arriving(offsets, links, weights, spread, third[place])
                cosines[row, column_of[other]] = mass / (own_lengths[row] * lengths[other])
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
        for place in sampled:
            fetch_row(heads, neighbors[ahead(row, len(neighbors)), place], depth + 1)
        for rank in range(size + 1):
            held_by[np.uint32(neighbors[row, rank])] = row + 1
        held = 0
        for place in sampled:
            nearest = heads[neighbors[row, place]]
            for rank in range(1, depth + 1):
                held += held_by[np.uint32(nearest[rank])] == row + 1
        shares[row] = held / (len(sampled) * max(depth, 1))
    return shares
