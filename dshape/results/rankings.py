"""Rankings of any depth: an item's stored list, and then the rest by the matrix's distance."""

import functools
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeAlias, TypeVar

import numpy as np
from dask.system import CPU_COUNT

from dshape.arrays import Array, Arrays, concatenate, slices, take
from dshape.candidates import NOTHING, pack, unpack
from dshape.results.matrices import past, refined_band, reranked_band, strips
from dshape.results.snapshot import Snapshot

Value = TypeVar("Value")

Batch: TypeAlias = tuple[Array, list[Arrays]]
"""Some rows, and what was found for them for every value of `raw` that was asked for."""
StripWork: TypeAlias = Callable[[Array, Arrays, Array], Arrays]
"""Takes a few rows, their lists, and their whole rows of the matrix."""

LISTED_CELLS = 2**22
"""Places of lists that are read at once."""
TASK_CELLS, TASK_ROWS = 2**22, (8, 256)
"""A thread's part of the matrix. Where it is computed, fewer rows would cost nearly as much."""
COMPUTED_BAND = 4096
"""There, the lists of so many rows are read at once."""


def whole_rankings(lists: Arrays, tile: Array, numbers: Array, positions: Array) -> Array:
    """The lists, and then all the other items of `tile`, rows of the matrix, from the nearest."""
    rest = _unlisted(lists, tile, numbers, tile.shape[1]).astype(np.uint32)
    return np.hstack([lists["neighbors"], positions.take(rest)])


def _unlisted(lists: Arrays, tile: Array, numbers: Array, depth: int) -> Array:
    """The sorted candidates that bring the lists to that depth."""
    candidates = pack(tile, numbers)
    np.put_along_axis(candidates, lists["neighbors"], NOTHING, axis=1)
    candidates.sort(axis=1)
    return candidates[:, : depth - lists["neighbors"].shape[1]]


def lengthened(lists: Arrays, candidates: Array, positions: Array) -> Arrays:
    """The lists, and then the sorted candidates."""
    distances, rest = unpack(candidates)
    lifted = past(distances, lists["distances"][:, -1:], distances[:, :1])
    return {
        "neighbors": np.hstack([lists["neighbors"], positions[rest]]),
        "distances": np.hstack([lists["distances"], lifted]),
    }


def matrix_bands(snapshot: Snapshot, raw: bool) -> Iterator[Array]:
    """The refined matrix, or the re-ranked one, some rows at a time."""
    is_reranked = snapshot.has("reranked") and not raw
    is_refined = snapshot.has("refined") and not is_reranked
    refined = snapshot.lists(slice(None), raw) if is_refined else None

    def strip(_: Array, lists: Arrays, tile: Array) -> Arrays:
        return {"matrix": reranked_band(tile, lists) if is_reranked else tile}

    for rows, (found,) in through_matrix(snapshot, np.arange(len(snapshot)), [raw], strip):
        band = found["matrix"]
        yield refined_band(band, slice(rows[0], rows[-1] + 1), refined) if refined else band


def ranked(snapshot: Snapshot, rows: Array, depth: int, kinds: Sequence[bool]) -> Iterator[Batch]:
    """The lists of those rows, to that depth."""
    depth, length = min(depth, len(snapshot)), snapshot.generation.list_length
    if depth <= length:
        for part in slices(len(rows), LISTED_CELLS // length):
            lists = (snapshot.lists(rows[part], raw) for raw in kinds)
            yield rows[part], [{name: a[:, :depth] for name, a in found.items()} for found in lists]
        return
    numbering = snapshot.numbering

    def strip(_: Array, lists: Arrays, tile: Array) -> Arrays:
        candidates = _unlisted(lists, tile, numbering.numbers, depth)
        return lengthened(lists, candidates, numbering.positions)

    yield from through_matrix(snapshot, rows, kinds, strip)


def through_matrix(
    snapshot: Snapshot, rows: Array, kinds: Sequence[bool], work: StripWork
) -> Iterator[Batch]:
    """Do the work on those rows of the matrix, as it is for every value of `raw` in `kinds`."""
    numbers, reranker = snapshot.numbering.numbers, snapshot.job.reranker
    model = snapshot.model if reranker and not all(kinds) else {}
    is_stored = snapshot.has("matrix")

    def strip(some: Array, lists: Arrays, tile: Array, raw: bool) -> Arrays:
        if reranker and not raw:
            tile = reranker.rescale(model, numbers[some], numbers, tile)
        return work(some, lists, tile)

    def task(some: Array, lists: list[Arrays], stored: Array | None) -> Batch:
        tile = snapshot.dense_rows(some) if stored is None else stored
        return some, [
            concatenate([strip(some[s], take(heads, s), tile[s], raw) for s in strips(tile)])
            for heads, raw in zip(lists, kinds, strict=True)
        ]

    def tasks(band: Array) -> Iterator[Callable[[], Batch]]:
        stored = snapshot.dense_rows(band) if is_stored else None
        lists = [snapshot.lists(band, raw) for raw in kinds]
        for part in slices(len(band), int(np.clip(TASK_CELLS // len(snapshot), *TASK_ROWS))):
            # A copy, so that the band is let go before the next is read.
            tile = None if stored is None else stored[part].copy()
            yield functools.partial(task, band[part], [take(a, part) for a in lists], tile)

    # Stored tiles can only be read whole.
    layout = snapshot.store.attributes(snapshot.generation.groups["matrix"]) if is_stored else None
    height = layout["chunk"] if layout else COMPUTED_BAND
    return in_threads(call for band in slices(len(rows), height) for call in tasks(rows[band]))


def in_threads(calls: Iterator[Callable[[], Value]]) -> Iterator[Value]:
    """In order, and never far ahead of the consumer, so that memory stays bounded."""
    with ThreadPoolExecutor(CPU_COUNT) as pool:
        running: deque[Future[Value]] = deque()
        for call in calls:
            running.append(pool.submit(call))
            if len(running) > CPU_COUNT:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
