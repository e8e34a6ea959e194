"""DistOpt's loops. A cluster's label is always the number of one of its members."""

import numpy as np

from dshape.arrays import Array
from dshape.jit import inline, kernel
from dshape.reranking.fetching import ahead, fetch_row


@inline
def _root(parents: Array, item: int) -> int:
    while parents[item] != item:
        parents[item] = parents[parents[item]]
        item = parents[item]
    return item


@kernel
def evaluate_similarity(heads: Array, reach: Array, unprocessed: Array, labels: Array) -> None:
    """Algorithms 4 and 5, as the connected components of the cluster-similar links.

    An unprocessed item links to its k-th neighbour if it is among that one's first `reach[k]`.
    """
    length = heads.shape[1]
    for item in range(len(heads)):
        if unprocessed[item]:
            for k in range(1, min(len(reach), length)):
                fetch_row(heads, heads[ahead(item, len(heads)), k], 1)
                other = heads[item, k]
                for back in range(1, min(reach[k] + 1, length)):
                    if heads[other, back] == item:
                        a, b = _root(labels, item), _root(labels, other)
                        labels[max(a, b)] = min(a, b)
    for item in range(len(heads)):
        labels[item] = _root(labels, item)


@kernel
def weight_inside(heads: Array, labels: Array, top_n: int) -> Array:
    """By label, the sum of `top_n - rank` over the places that members hold in members' lists."""
    weight = np.zeros(len(heads), np.int64)
    for item in range(len(heads)):
        label, total = labels[item], 0
        for rank in range(min(top_n, heads.shape[1])):
            total += (top_n - rank) * (labels[np.uint32(heads[item, rank])] == label)
        weight[label] += total
    return weight


@kernel
def weight_in_lists(heads: Array, start: int, stop: int, size: int, top_n: int) -> Array:
    """`weight_inside` for the sets that are the first `size` items of each row's list."""
    weight = np.zeros(stop - start, np.int64)
    inside = np.zeros(len(heads), np.uint8)
    depth = min(top_n, heads.shape[1])
    for row in range(start, stop):
        for place in range(size):
            inside[heads[row, place]] = 1
        total = 0
        for place in range(size):
            fetch_row(heads, heads[ahead(row, stop), place], depth)
            member = np.uint32(heads[row, place])
            for rank in range(depth):
                total += (top_n - rank) * inside[np.uint32(heads[member, rank])]
        weight[row - start] = total
        for place in range(size):
            inside[heads[row, place]] = 0
    return weight


@kernel
def merge_clusters(
    heads: Array,
    labels: Array,
    order: Array,
    weight: Array,
    may_join: Array,
    top_n: int,
    voters: int,
    small: int,
    largest: int,
    threshold: float,
    beat_parts: bool,
) -> int:
    """Offer each small cluster in `order` to the one that its members' lists favour.

    `weight` is `weight_inside`, and `threshold` is in its units per squared size. Updates `labels`
    and `weight`, and returns the number of merges.
    """
    sizes = np.zeros(len(heads), np.int32)
    votes = np.zeros(len(heads), np.int64)
    ring = np.zeros(len(heads), np.int32)  # each item's successor in its cluster
    for item in range(len(heads)):
        ring[item] = item
    for item in range(len(heads)):
        sizes[labels[item]] += 1
        ring[item], ring[labels[item]] = ring[labels[item]], ring[item]

    merges = 0
    for turn, cluster in enumerate(order):
        fetch_row(heads, order[ahead(turn, len(order))], top_n)
        size = sizes[cluster]
        if size > small:
            continue
        target, member = cluster, cluster
        for _ in range(size):
            for rank in range(min(voters, heads.shape[1])):
                label = labels[heads[member, rank]]
                if label != cluster:
                    votes[label] += voters - rank
                    if (votes[label], -label) > (votes[target], -target):
                        target = label
            member = ring[member]
        for _ in range(size):
            for rank in range(min(voters, heads.shape[1])):
                votes[labels[heads[member, rank]]] = 0
            member = ring[member]
        joint_size = np.int64(size) + sizes[target]
        if target == cluster or joint_size > largest:
            continue

        joint = weight[cluster] + weight[target]
        for one, other in ((cluster, target), (target, cluster)):
            member = one
            for _ in range(sizes[one]):
                for rank in range(min(top_n, heads.shape[1])):
                    joint += (top_n - rank) * (labels[heads[member, rank]] == other)
                member = ring[member]
        if size == 1:
            accepted = may_join[cluster]
        else:
            parts = weight[cluster] / size + weight[target] / sizes[target]
            accepted = joint > threshold * joint_size**2 and (
                not beat_parts or joint / joint_size > parts
            )
        if accepted:
            member = cluster
            for _ in range(size):
                labels[member] = target
                member = ring[member]
            ring[cluster], ring[target] = ring[target], ring[cluster]
            sizes[target], weight[target] = joint_size, joint
            merges += 1
    return merges


@kernel
def unlisted_mates(neighbors: Array, ring: Array, rows: Array, mates: Array) -> int:
    """Fill `rows` and `mates` with the cluster mates that a row's list lacks; return how many.

    `ring` holds each item's successor in its cluster.
    """
    listed_by = np.zeros(len(ring), np.int32)
    found = 0
    for row in range(len(neighbors)):
        item = neighbors[row, 0]
        if ring[item] == item:
            continue
        for other in neighbors[row]:
            listed_by[other] = row + 1
        mate = ring[item]
        while mate != item:
            if listed_by[mate] != row + 1:
                rows[found], mates[found] = row, mate
                found += 1
            mate = ring[mate]
    return found


@inline
def _rise(neighbors: Array, distances: Array, place: int, item: int, distance: float) -> None:
    """Put an item at `place` or as far before it as its distance takes it, but never first."""
    while place > 1 and (distance, item) < (distances[place - 1], neighbors[place - 1]):
        neighbors[place], distances[place] = neighbors[place - 1], distances[place - 1]
        place -= 1
    neighbors[place], distances[place] = item, distance


@kernel
def update_distances(
    neighbors: Array,
    distances: Array,
    labels: Array,
    c_mult: np.float32,
    rows: Array,
    mates: Array,
    mate_distances: Array,
) -> None:
    """Shrink listed mates' distances in place, then let in the unlisted ones now near enough."""
    last = neighbors.shape[1] - 1
    for row in range(len(neighbors)):
        items, values = neighbors[row], distances[row]
        for place in range(1, last + 1):
            if labels[items[place]] == labels[items[0]]:
                _rise(items, values, place, items[place], values[place] * c_mult)
    for pair in range(len(rows)):
        items, values = neighbors[rows[pair]], distances[rows[pair]]
        if (mate_distances[pair], mates[pair]) < (values[last], items[last]):
            _rise(items, values, last, mates[pair], mate_distances[pair])
