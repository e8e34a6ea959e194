"""The graph of reciprocal neighbours, and how alike two items' walks on it are."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from dshape.arrays import Array, Arrays
from dshape.reranking import auto_kernels as kernels
from dshape.reranking.lists import read_only

P = dict(k0=47, p=.5, ks=3, kr=1.5, g=.76, gk=-.14, eps=.016, lam=.8, al=.17, q=1.5, self=.65, de=1.6, prune=.03, cut=.02, tp=.5, deg=24, ck=.7, pin=3, G=4, reach=2, clip=.5, extra=.25, pk=0, te=.016)

NOBODY = -1


@dataclass(frozen=True)
class Graph:
    """Symmetric, with a loop at each item. An item's profile is its row of the squared graph."""

    offsets: Array
    links: Array
    weights: Array
    lengths: Array

    @classmethod
    def of(cls, state: Arrays) -> Self:
        return cls(
            read_only(state["offsets"], np.int64),
            read_only(state["links"], np.uint32),
            read_only(state["weights"], np.float32),
            read_only(state["lengths"], np.float32),
        )

    @classmethod
    def reciprocal(cls, neighbors: Array, affinity: Array, stride: int) -> Self:
        """`affinity` is how strongly each item is drawn to the first items of its list."""
        links, weights = np.empty(affinity.size, np.uint32), np.empty(affinity.size, np.float32)
        offsets = kernels.reciprocal_links(
            read_only(neighbors, np.int32), read_only(affinity, np.float32), stride, P["cut"], links, weights
        )
        links, weights = links[: offsets[-1]], weights[: offsets[-1]]
        damping = np.add.reduceat(weights, offsets[:-1]) ** np.float32(-P["al"])
        weights *= np.repeat(damping, np.diff(offsets)) * damping[links]
        arrays = {"offsets": offsets, "links": links, "weights": weights, "lengths": damping}
        nobody = np.empty((len(neighbors), 0), np.int32)
        _, lengths = cls.of(arrays)._walk(offsets[:-1], offsets[1:], links, weights, nobody, 0)
        return cls.of(arrays | {"lengths": lengths})

    def cosines(self, items: Array, candidates: Array, known: int) -> Array:
        """Between the profiles of the items and of their candidates.

        Columns from `known` on hold NOBODY, and receive other items that are alike.
        """
        starts, stops = self.offsets[items], self.offsets[items + 1]
        return self._walk(starts, stops, self.links, self.weights, candidates, known)[0]

    def cosines_from(self, links: Array, weights: Array, candidates: Array, known: int) -> Array:
        """The same for one outside item that has these links."""
        ends = np.array([0, len(links)])
        return self._walk(ends[:1], ends[1:], links, weights, candidates, known)[0]

    def _walk(
        self, starts: Array, stops: Array, links: Array, weights: Array, candidates: Array, known: int
    ) -> tuple[Array, Array]:
        cosines = np.zeros(candidates.shape, np.float32)
        lengths = kernels.walk(
            self.offsets,
            self.links,
            self.weights,
            self.lengths,
            read_only(starts, np.int64),
            read_only(stops, np.int64),
            read_only(links, np.uint32),
            read_only(weights, np.float32),
            P["prune"],
            candidates,
            known,
            cosines,
        )
        return cosines, lengths
