"""What the rounds need first: the cells of signatures, and the sample's exact neighbours."""

import functools
from collections.abc import Callable, Sequence

import numpy as np

from dshape.arrays import Array, Arrays, count, slices
from dshape.errors import DamagedStore
from dshape.fingerprint import fingerprint
from dshape.stages.compare import Earlier
from dshape.stages.corpus import Corpus
from dshape.stages.nearest import NOTHING, best, pack, unpack
from dshape.stages.pruned.cells import sort_into_cells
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


def signatures_of(corpus: Corpus, features: Arrays) -> Array:
    """A signature only proposes, so one that is absent or not finite costs time and no more."""
    found = corpus.recipe.signature(features, corpus.statistics)
    if found is None:
        found = np.zeros((count(features), 1))
    return np.nan_to_num(np.asarray(found, np.float32), posinf=0, neginf=0)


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
        edges = sorted({*range(0, corpus.count, SAMPLE_COLUMNS * tile), known, corpus.count})
        parts = [
            (unknown | (columns.start >= known), columns)
            for columns in map(slice, edges, edges[1:])
        ]
        name = f"exact-{fingerprint(target.name, edges, unknown)}"
        found = Group.resume(runner.store, name, len(parts), 1)
        pairs = [int(wanted.sum()) * length(columns) for wanted, columns in parts]
        search = functools.partial(_search_part, corpus, sample, parts)
        fill(runner, found, search, lambda part: pairs[part.start])
        distances, numbers = unpack(best([candidates, *found.read()["candidates"]], DEPTH))
        neighbors = numbering.positions[numbers]
        target.save({"sample": sample, "neighbors": neighbors, "distances": distances})
        found.delete()
    stored = target.read()
    candidates = pack(stored["distances"], numbering.numbers[stored["neighbors"]])
    return Truth(numbering.numbers[sample], candidates)


def _search_part(
    corpus: Corpus, sample: Array, parts: Sequence[tuple[Array, slice]], part: slice
) -> tuple[Arrays, int]:
    wanted, columns = parts[part.start]
    candidates = search_exactly(corpus, sample, wanted, columns)
    return {"candidates": candidates[None]}, int(wanted.sum()) * length(columns)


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
        moved = np.full(earlier.group.rows, -1)
        moved[earlier.positions] = np.arange(earlier.known)
        _, rows, old_rows = np.intersect1d(sample, moved[old["sample"]], return_indices=True)
        neighbors = moved[old["neighbors"][old_rows]]
        packed = pack(old["distances"][old_rows], corpus.numbering.numbers[neighbors])
        candidates[rows] = np.where(neighbors < 0, NOTHING, packed)
    return candidates
