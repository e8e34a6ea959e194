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


def reach(scale: float) -> int:
    """How much of each list the graph at this scale reads."""
    return int(REACH * scale) + 2


@dataclass(frozen=True)
class Graph:
    """Symmetric, with a loop at each item. An item's profile is its row of the squared graph."""

    offsets: Array
    links: Array
    weights: Array
    lengths: Array
    """Of the profiles."""

    @classmethod
    def of(cls, state: Arrays) -> Self:
        return cls(
            read_only(state["offsets"], np.int64),
            read_only(state["links"], np.uint32),
            read_only(state["weights"], np.float32),
            read_only(state["lengths"], np.float32),
        )

    @classmethod
    def reciprocal(cls, neighbors: Array, originals: Array, scale: float, contrast: float) -> Self:
        """`originals` are the distances, before any update, to the heads of the lists."""
        affinity = read_only(_affinity(originals, scale, contrast), np.float32)
        links, weights = np.empty(affinity.size, np.uint32), np.empty(affinity.size, np.float32)
        stride = ceil(scale / LARGEST_WHOLE_SCALE)
        offsets = kernels.reciprocal_links(
            read_only(neighbors, np.int32), affinity, stride, FAINTEST_LINK, links, weights
        )
        used = slice(offsets[-1])
        arrays = {"offsets": offsets, "links": links[used], "weights": weights[used]}
        unmeasured = cls.of(arrays | {"lengths": np.empty(0)})
        nobody = np.empty((len(neighbors), 0), np.int32)
        _, lengths = unmeasured._walk(np.arange(len(neighbors)), nobody, 0)
        return cls.of(arrays | {"lengths": lengths})

    def cosines(self, items: Array, candidates: Array, known: int) -> Array:
        """Between the profiles of the items and of their candidates.

        Columns from `known` on hold NOBODY, and receive other items that are alike.
        """
        return self._walk(items, candidates, known)[0]

    def _walk(self, items: Array, candidates: Array, known: int) -> tuple[Array, Array]:
        cosines = np.zeros(candidates.shape, np.float32)
        graph = self.offsets, self.links, self.weights, self.lengths
        lengths = kernels.walk(
            *graph, read_only(items, np.int64), NEGLIGIBLE_MASS, candidates, known, cosines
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
