"""The graph of reciprocal neighbours, and how alike two items' walks on it are."""

from dataclasses import dataclass
from math import ceil
from typing import Self

import numpy as np

from dshape.arrays import Array, Arrays, read_only
from dshape.reranking import auto_kernels as kernels

NOBODY = -1

# At scale k, affinity falls as exp(-(rank / k) ** FALLOFF), and ends at rank REACH * k.
FALLOFF = 1.3
REACH = 2
LOOP_WEIGHT = 0.6
# A pair that is nearer than the typical linked pair weighs more, up to a bound that copies reach.
NEARNESS_POWER = 0.35
NEAREST = -0.5
# These three bound the work: of weak links, of links at large scales, and of walks.
FAINTEST_LINK = 0.02
LARGEST_WHOLE_SCALE = 24
NEGLIGIBLE_MASS = 0.03

# `nearby_order` takes so many steps, each to an item among so many nearest.
ORDER_STEPS, ORDER_DEPTH = 8, 8

_NO_CANDIDATES, _NO_COLUMNS = np.empty((0, 0), np.int32), np.empty(0, np.int32)


def reach(scale: float) -> int:
    """How much of each list the graph at this scale reads."""
    return int(REACH * scale) + 2


def nearby_order(neighbors: Array) -> Array:
    """The items, sorted by the lowest number that lies within many steps, and then within fewer."""
    heads = np.ascontiguousarray(neighbors[:, :ORDER_DEPTH].T)
    lowest = [heads[0]]
    for _ in range(ORDER_STEPS):
        lowest.append(lowest[-1][heads].min(axis=0))
    return np.lexsort(lowest[2::2])


@dataclass(frozen=True)
class Graph:
    """Symmetric, with a loop at each item. An item's profile is its row of the squared graph.

    Its nodes are the items in `nearby_order`. That changes no result, but walks that are taken in
    this order stay in the processor's cache.
    """

    offsets: Array
    links: Array
    weights: Array
    lengths: Array
    """Of the items' profiles."""
    item_at: Array
    node_of: Array

    @classmethod
    def of(cls, state: Arrays) -> Self:
        return cls(
            read_only(state["offsets"], np.int64),
            read_only(state["links"], np.uint32),
            read_only(state["weights"], np.float32),
            read_only(state["lengths"], np.float32),
            read_only(state["item_at"], np.uint32),
            read_only(state["node_of"], np.uint32),
        )

    @classmethod
    def reciprocal(
        cls, neighbors: Array, originals: Array, scale: float, contrast: float, item_at: Array
    ) -> Self:
        """`originals` are the distances, before any update, to the heads of the lists."""
        node_of = np.empty(len(item_at), np.uint32)
        node_of[item_at] = np.arange(len(item_at))
        links, weights = np.empty(originals.size, np.uint32), np.empty(originals.size, np.float32)
        offsets = kernels.reciprocal_links(
            read_only(neighbors, np.int32),
            read_only(_affinity(originals, scale, contrast), np.float32),
            read_only(item_at, np.uint32),
            read_only(node_of),
            ceil(scale / LARGEST_WHOLE_SCALE),
            FAINTEST_LINK,
            links,
            weights,
        )
        for array in (links, weights):
            array.resize(offsets[-1], refcheck=False)
        arrays = {"offsets": offsets, "links": links, "weights": weights}
        arrays |= {"item_at": item_at, "node_of": node_of}
        unmeasured = cls.of(arrays | {"lengths": np.empty(0)})
        return cls.of(arrays | {"lengths": unmeasured._walk(item_at, 0)[1][node_of]})

    def cosines(self, items: Array, candidates: Array, known: int) -> Array:
        """Between the profiles of the items and of their candidates.

        Columns from `known` on hold NOBODY, and receive other items that are alike.
        """
        return self._walk(items, candidates.shape[1], candidates, known)[0]

    def tile(self, items: Array, column_of: Array, columns: int) -> Array:
        """The cosines with all items that have a column; the others have NOBODY."""
        return self._walk(items, columns, column_of=column_of)[0]

    def _walk(
        self,
        items: Array,
        columns: int,
        candidates: Array = _NO_CANDIDATES,
        known: int = 0,
        column_of: Array = _NO_COLUMNS,
    ) -> tuple[Array, Array]:
        cosines = np.zeros((len(items), columns), np.float32)
        graph = self.offsets, self.links, self.weights, self.lengths, self.item_at, self.node_of
        items = read_only(items, np.int64)
        lengths = kernels.walk(
            *graph, items, NEGLIGIBLE_MASS, candidates, known, column_of, cosines
        )
        return cosines, lengths


def _affinity(originals: Array, scale: float, contrast: float) -> Array:
    """How strongly each item is drawn to the first items of its list."""
    exponent = np.log(np.maximum(originals, np.finfo(np.float32).tiny))
    apart = originals[:, 1:] > 0
    if apart.any():
        exponent -= np.float32(exponent[:, 1:].mean(dtype=np.float64, where=apart))
    exponent /= np.float32(contrast)
    np.maximum(exponent, NEAREST, out=exponent)
    exponent *= -NEARNESS_POWER
    exponent -= (np.arange(originals.shape[1], dtype=np.float32) / scale) ** FALLOFF
    affinity: Array = np.exp(exponent, out=exponent)
    affinity[:, 0] = LOOP_WEIGHT**0.5
    return affinity
