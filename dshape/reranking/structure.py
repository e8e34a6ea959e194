"""What `auto` reads from the original lists before it changes them."""

import numpy as np

from dshape.arrays import Array, Arrays, read_only
from dshape.reranking import auto_kernels as kernels

SMALLEST_SCALE = 3.0
GROWTH = 1.5
LARGEST_SHARE_OF_LIST = 0.55
LEAST_STRUCTURE = 0.02
FEWEST_CLASSES = 3

# Contrast compares the distances at these two ranks.
NEAR_RANK, FAR_RANK = 5, 40
CONTRAST_BOUNDS = (1e-3, 3.0)

# An item's radius is its mean distance to a few classes' worth of neighbours.
RADIUS_SCALES = 4
SHORTEST_RADIUS = 47
SCALING_POWER = 0.5

# Of points scattered at random, at most 2/3 are their nearest's nearest (on a line; fewer beyond).
PAIRED_BY_CHANCE = 2 / 3
PLAIN_EXCESS_OF_PAIRS = 0.04
COPY_CONTRASTS = 4
# There, too, k * log(distance k + 1 / distance k) is alike at all ranks k. Pairs widen the first
# of these gaps; so do near-copies, but the larger classes that hold them show more structure.
GAP_RANKS = 4
PAIR_GAPS = (1.7, 2.2)
PAIR_STRUCTURES = (0.55, 0.65)


def scale_of(update: int) -> float:
    """The neighbourhood size of an update, counted from 0."""
    return SMALLEST_SCALE * GROWTH**update


def closure(neighbors: Array, size: int, lists: Arrays, depth: int, members: int) -> Array:
    """For each row, how much of its first `size` items' `depth` original nearest those items hold.

    A few `members`, spread evenly over the ranks, stand for them all.
    """
    heads = read_only(lists["neighbors"], np.int32)
    last = heads.shape[1] - 1
    size = min(size, last)
    sampled = np.unique(np.linspace(min(1, size), size, members).astype(np.int64))
    return kernels.closure(read_only(neighbors, np.int32), size, sampled, heads, min(depth, last))


def structure_by_scale(lists: Arrays) -> Array:
    """How far neighbours' neighbours are neighbours: 0 as by chance, 1 in classes of that size.

    It is empty if no scale shows more than symmetry alone brings: an item in its neighbours' lists.
    """
    items, length = lists["neighbors"].shape
    found: list[float] = []
    while (scale := scale_of(len(found))) <= LARGEST_SHARE_OF_LIST * length:
        size = round(scale)
        share = closure(lists["neighbors"], size, lists, size, members=4).mean(dtype=np.float64)
        chance = size / items
        found.append(max(0.0, (share - chance) / (1 - chance)))
    shown = any(share - 1 / scale_of(n) > LEAST_STRUCTURE for n, share in enumerate(found))
    return np.array(found if shown else [])


def class_update(by_scale: Array, items: int) -> int:
    """The update whose scale is most like that of classes."""
    fitting = [n for n in range(len(by_scale)) if FEWEST_CLASSES * scale_of(n) <= items]
    return max(fitting, key=lambda n: by_scale[n], default=0)


def contrast(distances: Array) -> float:
    """The typical log ratio of a far neighbour's distance to a near one's.

    It is the unit of all changes, so that distances and their squares are re-ranked alike.
    """
    far = min(FAR_RANK, distances.shape[1] - 1)
    near = -(-far * NEAR_RANK // FAR_RANK)
    apart = distances[:, near] > 0
    ratios = np.log(distances[apart, far]) - np.log(distances[apart, near])
    return float(np.clip(np.median(ratios) if apart.any() else 0, *CONTRAST_BOUNDS))


def pairing(lists: Arrays, unit: float, by_scale: Array) -> float:
    """From 0 to 1, how plainly the classes are pairs, about which neighbourhoods know nothing.

    Copies don't count: they occur in classes of any size, and no update can part them.
    """
    neighbors, distances = lists["neighbors"], lists["distances"]
    if neighbors.shape[1] < 3:
        return 0.0
    mutual = neighbors[neighbors[:, 1], 1] == neighbors[:, 0]
    no_copy = distances[:, 1] > distances[:, 2] * np.exp(-COPY_CONTRASTS * unit)
    excess = np.mean((mutual - PAIRED_BY_CHANCE) * no_copy)
    by_gap = np.interp(_first_gap(distances[no_copy, : GAP_RANKS + 2]), PAIR_GAPS, (0, 1))
    by_gap *= np.interp(by_scale.max(initial=0), PAIR_STRUCTURES, (1, 0))
    return float(np.clip(excess / PLAIN_EXCESS_OF_PAIRS, by_gap, 1))


def _first_gap(heads: Array) -> float:
    """How many times as wide the typical gap after the nearest is as the widest of the next."""
    if not len(heads) or heads.shape[1] < GAP_RANKS + 2:
        return 0.0
    gaps = np.median(np.diff(np.log(heads[:, 1:])), axis=0) * np.arange(1, GAP_RANKS + 1)
    return float(gaps[0] / gaps[1:].max()) if gaps[1:].any() else 0.0


def local_scaling(distances: Array, class_scale: float, weight: float) -> Array:
    """For each item, a factor of its distances that evens out dense and sparse regions."""
    window = max(SHORTEST_RADIUS, round(RADIUS_SCALES * class_scale))
    radii = distances[:, : window + 1].mean(axis=1, dtype=np.float64)
    factors = np.ones(len(radii), np.float32)
    if (apart := radii > 0).any():
        factors[apart] = (np.median(radii[apart]) / radii[apart]) ** (weight * SCALING_POWER)
    return factors
