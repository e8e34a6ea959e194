"""Rankings of any depth: an item's stored list, and then the rest by the matrix's distance."""

import functools
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import numpy as np
from dask.system import CPU_COUNT

from dshape.arrays import Array, Arrays, slices, take
from dshape.candidates import NOTHING, pack, unpack
from dshape.results.matrices import past, refined_band, reranked_band
from dshape.results.snapshot import Snapshot

Value = TypeVar("Value")

BAND_CELLS = 2**25
"""Distances that are fetched at once: enough rows that stored tiles are not read many times."""
SORT_CELLS = 2**21


def continued(lists: Arrays, tile: Array, numbers: Array, positions: Array, depth: int) -> Arrays:
    """Lengthen the lists with the nearest of the other items of `tile`, rows of the matrix."""
    candidates = pack(tile, numbers)
    np.put_along_axis(candidates, lists["neighbors"], NOTHING, axis=1)
    candidates.sort(axis=1)
    return lengthened(lists, candidates[:, : depth - lists["neighbors"].shape[1]], positions)


def lengthened(lists: Arrays, candidates: Array, positions: Array) -> Arrays:
    """The lists, and then the sorted candidates."""
    distances, rest = unpack(candidates)
    lifted = past(distances, lists["distances"][:, -1:], distances[:, :1])
    return {
        "neighbors": np.hstack([lists["neighbors"], positions[rest]]),
        "distances": np.hstack([lists["distances"], lifted]),
    }


def rescaled(snapshot: Snapshot, rows: slice | Array, columns: slice, tile: Array) -> Array:
    """A tile of the matrix, as re-ranking left it."""
    if (reranker := snapshot.job.reranker) is None:
        return tile
    numbers = snapshot.numbering.numbers
    return reranker.rescale(snapshot.model, numbers[rows], numbers[columns], tile)


def matrix_bands(snapshot: Snapshot, raw: bool) -> Iterator[Array]:
    """The refined matrix, or the re-ranked one, some rows at a time."""
    everything = slice(0, len(snapshot))
    is_reranked = snapshot.has("reranked") and not raw
    refined = (
        snapshot.lists(everything, raw) if snapshot.has("refined") and not is_reranked else None
    )

    def band(rows: slice) -> Array:
        dense = snapshot.dense_block(rows, everything)
        if is_reranked:
            tile = rescaled(snapshot, rows, everything, dense)
            return reranked_band(tile, snapshot.lists(rows, raw))
        return refined_band(dense, rows, refined) if refined else dense

    bands = slices(len(snapshot), max(1, BAND_CELLS // 2 // len(snapshot)))
    return in_threads(functools.partial(band, rows) for rows in bands)


def ranked(
    snapshot: Snapshot, rows: Array, depth: int, kinds: Sequence[bool]
) -> Iterator[tuple[Array, list[Arrays]]]:
    """Batches of rows, each with its lists for every value of `raw` in `kinds`."""
    depth = min(depth, len(snapshot))
    if depth <= snapshot.generation.list_length:
        for part in slices(len(rows), BAND_CELLS // (8 * snapshot.generation.list_length)):
            lists = (snapshot.lists(rows[part], raw) for raw in kinds)
            yield rows[part], [{name: a[:, :depth] for name, a in found.items()} for found in lists]
        return
    numbering = snapshot.numbering

    def sort(some: Array, tile: Array | None, lists: list[Arrays]) -> tuple[Array, list[Arrays]]:
        tile = snapshot.dense_rows(some) if tile is None else tile
        tiles = (tile if raw else rescaled(snapshot, some, slice(None), tile) for raw in kinds)
        return some, [
            continued(head, row, numbering.numbers, numbering.positions, depth)
            for head, row in zip(lists, tiles, strict=True)
        ]

    def batches() -> Iterator[Callable[[], tuple[Array, list[Arrays]]]]:
        stored = snapshot.has("matrix")
        for band in slices(len(rows), BAND_CELLS // len(snapshot) if stored else 4096):
            some = rows[band]
            tile = snapshot.dense_rows(some) if stored else None
            lists = [snapshot.lists(some, raw) for raw in kinds]
            for part in slices(len(some), max(8, min(256, SORT_CELLS // len(snapshot)))):
                heads = [take(found, part) for found in lists]
                yield functools.partial(
                    sort, some[part], None if tile is None else tile[part], heads
                )

    yield from in_threads(batches())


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
