"""One round of the search, as a task sees it: every item walks the graph of the round before."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dshape.arrays import Array, Arrays, slices
from dshape.candidates import NOTHING, best, unpack
from dshape.stages.corpus import Corpus
from dshape.stages.earlier import Earlier
from dshape.stages.pruned import graph_kernels, recall
from dshape.stages.pruned.cells import Cells
from dshape.stages.pruned.index import load_cells
from dshape.stages.pruned.recall import Truth
from dshape.stages.pruned.walk import Walker, ample_patience, joined, link
from dshape.store.group import Group

BAND_CELLS = 2**22
"""Candidates that are read from the store at once."""


class Graph(NamedTuple):
    """By number."""

    lists: Array
    links: Array


class Effort(NamedTuple):
    patience: int
    seeds: int = 0
    """Candidates by signature, which each item compares before it walks."""
    pairs: int = 0
    """What an item is expected to compare."""


class Rehearsal(NamedTuple):
    effort: Effort
    recalls: Array


class Tally:
    """The dense distance by number, which counts its pairs."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self.pairs = 0

    def __call__(self, i: Array, j: Array) -> Array:
        self.pairs += len(i)
        return self._corpus.pairs(i, j)


@dataclass(frozen=True)
class Search:
    """What all rounds share. A round's group holds each item's candidates, by slot."""

    corpus: Corpus
    cells_group: Group
    length: int
    kept: int
    earlier: Earlier | None

    @property
    def cells(self) -> Cells:
        return load_cells(self.cells_group)

    def graph(self, last: Group) -> Graph:
        return self.corpus.store.keep("graph", lambda: self._read_graph(last), last.name)

    def begin(self, slots: slice) -> tuple[Arrays, int]:
        """The first round: what the last generation knew and, if that is little, the seeds."""
        owners, distance = self.cells.numbers[slots], Tally(self.corpus)
        lists = np.full((len(owners), self.kept), NOTHING)
        fresh = np.ones(len(owners), bool)
        if self.earlier:
            lists, fresh = self._inherited(self.earlier)[owners], self._fresh(self.earlier)[owners]
        if fresh.any():
            proposed = self.cells.propose_to_members(slots.start + np.flatnonzero(fresh), self.kept)
            lists[fresh] = joined(owners[fresh], lists[fresh], proposed, distance)[:, : self.kept]
        return {"candidates": lists}, distance.pairs

    def deepen(self, last: Group, effort: Effort, slots: slice) -> tuple[Arrays, int]:
        distance = Tally(self.corpus)
        lists = self._walked(last, np.arange(slots.start, slots.stop), effort, distance)
        return {"candidates": lists}, distance.pairs

    def settle(self, earlier: Earlier, last: Group, slots: slice) -> tuple[Arrays, int]:
        """After a small change, only the fresh items walk."""
        owners, distance = self.cells.numbers[slots], Tally(self.corpus)
        lists, effort = self.graph(last).lists[owners], Effort(ample_patience(self.corpus.count))
        if len(fresh := np.flatnonzero(self._fresh(earlier)[owners])):
            lists[fresh] = self._walked(last, slots.start + fresh, effort, distance)
        return {"candidates": lists}, distance.pairs

    def welcome(self, earlier: Earlier, last: Group, slots: slice) -> tuple[Arrays, int]:
        """And then all look for the fresh items among their neighbours' neighbours."""
        owners, distance = self.cells.numbers[slots], Tally(self.corpus)
        graph, fresh = self.graph(last), self._fresh(earlier)
        lists = Walker(graph.links, distance).glance(owners, graph.lists[owners], fresh)
        return {"candidates": lists}, distance.pairs

    def recalls(self, last: Group, truth: Truth) -> Array:
        return truth.recalls(self.graph(last).lists[truth.owners])

    def rehearse(self, last: Group, truth: Truth, target: float, effort: Effort) -> Rehearsal:
        """Try the next round on the sample. Nothing that it finds is kept."""
        slot_of, distance = self.cells.slots(), Tally(self.corpus)
        lists = self._walked(last, slot_of[truth.owners], effort, distance)
        effort = effort._replace(pairs=distance.pairs // len(lists))
        # A missed neighbour still joins the list if its own walk finds the owner. That mends at
        # most half of the misses, so it is not tried while they are many.
        missed = ~truth.found_in(lists) & (truth.recalls(lists) < 1)[:, None]
        if missed.any() and 1 - truth.recalls(lists).mean() < 2 * (1 - target):
            others = unpack(truth.candidates[missed])[1]
            theirs = unpack(self._walked(last, slot_of[others], effort, distance))[1]
            owners = np.repeat(truth.owners, missed.sum(axis=1))
            mended = missed.copy()
            mended[missed] = (theirs == owners[:, None]).any(axis=1)
            lists = best([lists, np.where(mended, truth.candidates, NOTHING)], recall.DEPTH)
        return Rehearsal(effort, truth.recalls(lists))

    def _walked(self, last: Group, slots: Array, effort: Effort, distance: Tally) -> Array:
        graph = self.graph(last)
        walker, found = Walker(graph.links, distance), []
        for part in slices(len(slots), max(1, BAND_CELLS // (8 * (self.kept + effort.seeds)))):
            owners = self.cells.numbers[slots[part]]
            known = graph.lists[owners]
            if effort.seeds:
                proposed = self.cells.propose_to_members(slots[part], effort.seeds)
                known = joined(owners, known, proposed, distance)
            found.append(walker.walk(owners, known, effort.patience, self.kept))
        return np.vstack(found)

    def _read_graph(self, last: Group) -> Graph:
        """A distance that either item has found serves both."""
        numbers = self.cells.numbers
        bands = slices(last.rows, last.chunk * max(1, BAND_CELLS // (last.chunk * self.kept)))
        lists = np.empty((last.rows, self.kept), np.uint64)
        for band in bands:
            lists[numbers[band]] = last.read(band)["candidates"]
        bounds = lists[:, -1].copy()
        for band in bands:  # Reading twice spares a second copy of the lists.
            found = np.require(last.read(band)["candidates"], requirements=["C", "W"])
            graph_kernels.offer_back(numbers[band].copy(), found, lists, bounds)
        return Graph(lists, link(lists))

    def _inherited(self, earlier: Earlier) -> Array:
        """The last generation's lists by today's numbers, less the items that have gone."""

        def read() -> Array:
            numbers = self.corpus.numbering.numbers
            moved = earlier.moved
            lists = np.full((self.corpus.count, self.kept), NOTHING)
            for band in slices(earlier.group.rows, max(1, BAND_CELLS // (4 * self.kept))):
                old, stays = earlier.group.read(band, slice(1, None)), moved[band] >= 0
                found = earlier.candidates(old["neighbors"], old["distances"], numbers)
                lists[numbers[moved[band][stays]]] = best([found[stays]], self.kept)
            return lists

        return self.corpus.store.keep("graph", read, (earlier.group.name, self.cells_group.name))

    def _fresh(self, earlier: Earlier) -> Array:
        """Which items are new, or have lost so many neighbours that they must search anew."""

        def find() -> Array:
            fresh: Array = self._inherited(earlier)[:, max(self.length - 1, recall.DEPTH) - 1]
            return np.equal(fresh, NOTHING)

        return self.corpus.store.keep("fresh", find, (earlier.group.name, self.cells_group.name))
