"""What the rounds need first: the cells of signatures, and the sample's exact neighbours."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dshape.arrays import Array, Arrays, slices
from dshape.candidates import NOTHING, best, pack, unpack
from dshape.errors import DamagedStore
from dshape.fingerprint import fingerprint
from dshape.stages.corpus import Corpus
from dshape.stages.earlier import Earlier
from dshape.stages.pruned.cells import sort_into_cells
from dshape.stages.pruned.index import signatures_of
from dshape.stages.pruned.recall import DEPTH, Truth, search_exactly
from dshape.stages.runner import Runner, length, task
from dshape.store.group import Group

SIGNATURE_CHUNK = 4096
"""Fixed, so that no rounding in a view's signature can depend on the job's chunks."""
SAMPLE_COLUMNS = 2
"""A task compares the sample with this many tiles' worth of items."""

Counted = Callable[[slice], tuple[Arrays, int]]
"""Computes a chunk, and says how many pairs it compared."""


def fill(runner: Runner, group: Group, compute: Counted, expected: Callable[[slice], int]) -> None:
    """Like `Runner.fill`, for progress in pairs, whose number is known only afterwards."""
    missing, monitor = runner.missing(group), runner.monitor
    monitor.expect(sum(map(expected, missing)))
    tasks = ((rows, task("compare", _write, group, rows, compute)) for rows in missing)
    for rows, pairs in runner.results(tasks):
        monitor.expect(pairs - expected(rows))
        monitor.advance(pairs)


def _write(group: Group, rows: slice, compute: Counted) -> int:
    arrays, pairs = compute(rows)
    group.write(arrays, rows)
    return pairs


def store_cells(runner: Runner, corpus: Corpus, cells: Group) -> None:
    if runner.is_whole(cells):
        return
    name = f"signatures-{fingerprint(cells.name)}"
    signatures = Group.resume(runner.store, name, corpus.count, SIGNATURE_CHUNK)
    fill(runner, signatures, functools.partial(_signatures, corpus), lambda _: 0)
    runner.call("compare", _sort, signatures, cells)
    signatures.delete()


def _signatures(corpus: Corpus, numbers: slice) -> tuple[Arrays, int]:
    positions = corpus.numbering.positions[numbers]
    parts = (corpus.features[positions[part]] for part in slices(len(positions), 512))
    return {"signatures": np.vstack([signatures_of(corpus, part) for part in parts])}, 0


def _sort(signatures: Group, cells: Group) -> None:
    cells.save(sort_into_cells(signatures.read()["signatures"])._asdict())


def store_truth(
    runner: Runner,
    corpus: Corpus,
    sample: Array,
    target: Group,
    tile: int,
    earlier: Earlier | None,
    last_truth: Group | None,
) -> Truth:
    """Search all items for those at `sample`. Where that was done before, only the new ones."""
    numbering = corpus.numbering
    if not target.intact():
        known = earlier.known if earlier and last_truth else 0
        candidates = _inherited(corpus, sample, earlier, last_truth)
        unknown = (candidates == NOTHING).any(axis=1)
        candidates[unknown] = NOTHING
        scan = _Scan(corpus, sample, unknown, known, SAMPLE_COLUMNS * tile)
        name = f"exact-{fingerprint(target.name, unknown, known, tile)}"
        found = Group.resume(runner.store, name, len(scan.edges()) - 1, 1)
        fill(runner, found, scan.search, scan.pairs)
        distances, numbers = unpack(best([candidates, *found.read()["candidates"]], DEPTH))
        neighbors = numbering.positions[numbers]
        target.save({"sample": sample, "neighbors": neighbors, "distances": distances})
        found.delete()
    stored = target.read()
    candidates = pack(stored["distances"], numbering.numbers[stored["neighbors"]])
    return Truth(numbering.numbers[sample], candidates)


@dataclass(frozen=True)
class _Scan:
    """The exact search, in parts of `width` items. No part holds both known and new ones."""

    corpus: Corpus
    sample: Array
    unknown: Array
    """Which of the sample have yet to meet the first `known` items."""
    known: int
    width: int

    def edges(self) -> Array:
        count = self.corpus.count
        return np.union1d(np.arange(0, count, self.width), [self.known, count])

    def pairs(self, part: slice) -> int:
        wanted, columns = self._work(part)
        return int(wanted.sum()) * length(columns)

    def search(self, part: slice) -> tuple[Arrays, int]:
        candidates = search_exactly(self.corpus, self.sample, *self._work(part))
        return {"candidates": candidates[None]}, self.pairs(part)

    def _work(self, part: slice) -> tuple[Array, slice]:
        start, stop = self.edges()[[part.start, part.stop]].tolist()
        return self.unknown | (start >= self.known), slice(start, stop)


def _inherited(
    corpus: Corpus, sample: Array, earlier: Earlier | None, last_truth: Group | None
) -> Array:
    """What the last generation's sample tells of this one's; `NOTHING` for what has gone."""
    candidates = np.full((len(sample), DEPTH), NOTHING)
    try:
        old = last_truth.read() if last_truth else None
    except DamagedStore:
        old = None
    if earlier and old:
        moved = earlier.moved[old["sample"]]
        _, rows, old_rows = np.intersect1d(sample, moved, return_indices=True)
        candidates[rows] = earlier.candidates(
            old["neighbors"][old_rows], old["distances"][old_rows], corpus.numbering.numbers
        )
    return candidates
