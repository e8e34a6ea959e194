"""Outside queries on a pruned collection: the cells propose, and a walk finishes."""

from dataclasses import dataclass

import numpy as np

from dshape.arrays import Array, Arrays, count, slices, take
from dshape.stages.corpus import Corpus
from dshape.stages.pruned.cells import nearest_centres
from dshape.stages.pruned.index import load_cells, signatures_of
from dshape.stages.pruned.walk import OUTSIDER, Walker, ample_patience, compared
from dshape.store.group import Group
from dshape.store.segments import SegmentRows

LEAST_SEEDS = 128
LOADED_ITEMS = 50_000
"""Up to so many items, loading all features is quick. Past it, only the compared rows are read."""
PEEK_COST = 4
"""A row read by itself costs about as much as this many in whole chunks."""


@dataclass(frozen=True)
class Finder:
    """Serves one batch of queries. What it loads, the opened store keeps for the next."""

    corpus: Corpus
    cells: Group
    graph: Group
    keys: Array
    queries: int
    depth: int
    """How many items each query needs, at most all."""

    @property
    def patience(self) -> int:
        return ample_patience(self.corpus.count) // 2 + self.depth

    def features(self, positions: Array) -> Arrays:
        corpus = self.corpus
        if corpus.count <= max(LOADED_ITEMS, PEEK_COST * self.queries * 2 * self.patience):
            return corpus.features[positions]
        rows = corpus.store.keep(
            "feature rows",
            lambda: SegmentRows(corpus.store, corpus.segments, "features", corpus.items),
            corpus.items_name,
        )
        return rows.peek(positions, self.keys[positions])

    def nearest(self, queries: Arrays) -> Array:
        """Each query's `depth` best candidates."""
        return np.vstack([self._nearest(take(queries, one)) for one in slices(count(queries), 1)])

    def _nearest(self, query: Arrays) -> Array:
        corpus, cells = self.corpus, load_cells(self.cells)
        links = corpus.store.keep("links", self.graph.read, self.graph.name)["links"]

        def distance(_: Array, numbers: Array) -> Array:
            found, j = self.features(corpus.numbering.positions[numbers]), np.arange(len(numbers))
            return corpus.recipe.pairs(query, found, np.zeros_like(j), j, corpus.statistics)

        signature, owner = signatures_of(corpus, query), np.array([OUTSIDER])
        cell = nearest_centres(signature, cells.centres)[0]
        seeds = compared(
            owner, cells.propose(signature, cell, max(self.depth, LEAST_SEEDS)), distance
        )
        return Walker(links, distance).walk(owner, np.sort(seeds), self.patience, self.depth)
