"""The lists of queries from outside the collection. The stored lists stay as they are."""

import functools
import queue
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from dask.system import CPU_COUNT

from dshape.arrays import Array, Arrays, concatenate, count, slices, take
from dshape.candidates import best, unpack
from dshape.descriptors.view import check_comparable
from dshape.results.rankings import lengthened
from dshape.results.snapshot import Snapshot
from dshape.stages.corpus import Corpus
from dshape.stages.pruned.query import Finder
from dshape.stages.pruned.walk import OUTSIDER
from dshape.stages.rank import search_rows

QUERIES_AT_ONCE = 256
BLOCK_CELLS = 2**18
"""Distances that stay in the processor's cache until the nearest are picked from them."""
BLOCK_BYTES, LEAST_BLOCK = 2**22, 256
"""Of a block's features, which a view may copy."""
READING_PAIRS = 12
"""Reading a vector from memory costs as much as comparing it so many times."""
THREAD_SECONDS = 5e-4
"""Less work than this is not worth a thread."""

FeaturesAt = Callable[[Array], Arrays]


def place(snapshot: Snapshot, queries: Arrays, k: int, raw: bool) -> Iterator[tuple[slice, Arrays]]:
    """Batches of the queries, with their `k` nearest by position."""
    corpus, length = snapshot.corpus, snapshot.generation.list_length
    reorders = corpus.recipe.refinement or (snapshot.job.reranker and not raw)
    # A reordered list may bring in new items, and the others follow it in their first order.
    depth = min(len(snapshot), max(k, length) if reorders or snapshot.has("graph") else k)
    features_at: FeaturesAt
    nearest: Callable[[Arrays], Array]
    if snapshot.has("graph"):  # A pruned collection is too large to scan.
        cells, graph = snapshot.group("cells"), snapshot.group("graph")
        finder = Finder(corpus, cells, graph, snapshot.items["key"], count(queries), depth)
        features_at, nearest = finder.features, finder.nearest
    else:
        features_at, nearest = corpus.features.__getitem__, functools.partial(_scan, corpus, depth)
    check_comparable(queries, features_at(np.arange(1)))

    for part in slices(count(queries), QUERIES_AT_ONCE):
        some = take(queries, part)
        candidates = nearest(some)
        if reorders:
            lists = concatenate(
                [
                    _reordered(snapshot, take(some, one), candidates[one.start], features_at, raw)
                    for one in slices(len(candidates), 1)
                ]
            )
        else:
            distances, numbers = unpack(candidates)
            lists = {"neighbors": snapshot.numbering.positions[numbers], "distances": distances}
        yield part, {name: array[:, :k] for name, array in lists.items()}


def _scan(corpus: Corpus, depth: int, queries: Arrays) -> Array:
    """Each query's best candidates among all items."""
    numbers, features, statistics = corpus.numbering.numbers, corpus.features, corpus.statistics
    item_bytes = sum(array[:1].nbytes for array in queries.values())
    size = min(BLOCK_CELLS // count(queries), max(LEAST_BLOCK, BLOCK_BYTES // item_bytes))
    blocks = slices(corpus.count, size)
    seconds = (READING_PAIRS + count(queries)) * corpus.count * corpus.recipe.pair_seconds
    threads = max(1, min(CPU_COUNT, len(blocks), int(seconds / THREAD_SECONDS)))
    waiting: queue.SimpleQueue[slice | None] = queue.SimpleQueue()
    for block in [*blocks, *[None] * threads]:  # Each thread ends at a None.
        waiting.put(block)

    def tile_at(block: slice) -> Array:
        return corpus.recipe.block(queries, features[block], statistics)

    def search() -> Array:
        outsiders = np.full(count(queries), OUTSIDER)
        return search_rows(outsiders, iter(waiting.get, None), tile_at, numbers, depth)

    if threads == 1:
        return search()
    with ThreadPoolExecutor(threads - 1) as pool:
        others = [pool.submit(search) for _ in range(threads - 1)]
        return best([search(), *(other.result() for other in others)], depth)


def _reordered(
    snapshot: Snapshot, query: Arrays, candidates: Array, features_at: FeaturesAt, raw: bool
) -> Arrays:
    """One query's list, refined and re-ranked, and as long as its `candidates`."""
    corpus, positions = snapshot.corpus, snapshot.numbering.positions
    distances, neighbors = unpack(candidates[: snapshot.generation.list_length])

    def measure(numbers: Array) -> Array:
        found, j = features_at(positions[numbers]), np.arange(len(numbers))
        return corpus.recipe.measure(query, found, np.zeros_like(j), j, corpus.statistics)

    if refinement := corpus.recipe.refinement:
        state = snapshot.ranking.state
        neighbors, distances = refinement.place(state, neighbors, distances, measure)
    if (reranker := snapshot.job.reranker) and not raw:
        ranked = snapshot.ranking.lists
        neighbors, distances = reranker.place(ranked, snapshot.model, neighbors, distances)
    lists = {"neighbors": positions[neighbors][None], "distances": distances[None]}
    if not (wanted := len(candidates) - len(neighbors)):
        return lists
    unlisted = candidates[~np.isin(unpack(candidates)[1], neighbors)]
    return lengthened(lists, unlisted[None, :wanted], positions)
