"""`describe`, `pairwise` and `rerank`: the same kernels, on the calling thread, with no store."""

import functools
import itertools
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dshape.arrays import Array, Arrays, concatenate, slices, stack, take
from dshape.candidates import in_order
from dshape.descriptors.refinement import Refinement
from dshape.descriptors.view import check_comparable
from dshape.errors import InputError
from dshape.fingerprint import row_hashes
from dshape.inputs.tables import checked_matrix
from dshape.job.job import Job, resolve
from dshape.job.options import DEFAULT_DESCRIPTOR, DEFAULT_RERANKER
from dshape.reranking.loop import rerank_in_memory
from dshape.results.matrices import refined_band, reranked_band
from dshape.results.rankings import continued
from dshape.stages.corpus import Numbering, numbers_by_content
from dshape.stages.fit import sample_positions
from dshape.stages.loose import Input, as_list, describe_loose
from dshape.stages.nearest import as_lists
from dshape.stages.plan import list_length
from dshape.stages.rank import search_rows
from dshape.stages.ranking import LISTS

TILE = 1024


@dataclass(frozen=True, eq=False)
class Features:
    """What `describe` found. Index it like a list; a part keeps the ruler of the whole."""

    names: list[str]
    arrays: Arrays = field(repr=False)
    job: Job = field(repr=False)
    whole: "Features | None" = field(default=None, repr=False)

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, chosen: int | slice | ArrayLike) -> "Features":
        rows = np.atleast_1d(np.arange(len(self))[chosen])  # type: ignore[index]
        names = [self.names[row] for row in rows]
        return Features(names, take(self.arrays, rows), self.job, self.whole or self)

    @functools.cached_property
    def keys(self) -> Array:
        return row_hashes(self.arrays)

    @functools.cached_property
    def statistics(self) -> Arrays:
        if self.whole is not None:
            return self.whole.statistics
        return self.job.recipe.fit(take(self.arrays, sample_positions(self.keys)))

    @functools.cached_property
    def numbering(self) -> Numbering:
        return Numbering(numbers_by_content(self.keys))


def describe(
    images: Input | Iterable[Input], descriptor: object = DEFAULT_DESCRIPTOR, **settings: Any
) -> Features:
    """Features of paths or arrays; or of a folder, glob or zip; or of vectors, an item a row."""
    job, _ = resolve({"descriptor": descriptor, "rerank": "none"} | settings)
    labelled = ((str(place), image) for place, image in enumerate(as_list(images, job)))
    return Features(*describe_loose(job, labelled), job)


def pairwise(a: Features, b: Features | None = None) -> Array:
    """The float32 distances within `a`, or from each of `a` to each of `b`.

    Features that were described apart are measured with the statistics of both together. A recipe
    that refines, as `shape` does, treats `b` as the collection and each of `a` as a query.
    """
    if not all(isinstance(features, Features) for features in (a, a if b is None else b)):
        raise InputError("pairwise takes what dshape.describe returns")
    recipe = a.job.recipe
    if b is None:
        dense = _square(a, a.statistics)
        if recipe.refinement is None:
            return dense
        state = _refined(a, dense, a.statistics, recipe.refinement)
        lists = a.numbering.by_position({name: state[name] for name in LISTS})
        return refined_band(dense, slice(0, len(a)), lists)
    if a.job.ruler != b.job.ruler:
        raise InputError("the two sets of features come from different descriptors or settings")
    check_comparable(a.arrays, b.arrays)
    ruler = a
    if (a.whole or a) is not (b.whole or b):
        ruler = Features(a.names + b.names, concatenate([a.arrays, b.arrays]), a.job)
    statistics = ruler.statistics
    dense = recipe.block(a.arrays, b.arrays, statistics)
    if recipe.refinement is None:
        return dense
    state = _refined(b, _square(b, statistics), statistics, recipe.refinement)
    placed = []
    for row, distances in enumerate(dense):
        query = take(a.arrays, slice(row, row + 1))
        measure = functools.partial(_measure_query, query, b, statistics)
        head = in_order(b.numbering.numbers, distances, state["neighbors"].shape[1])
        numbers, refined = recipe.refinement.place(state, *head, measure)
        placed.append({"neighbors": b.numbering.positions[numbers], "distances": refined})
    return reranked_band(dense, stack(placed))


def _measure_query(query: Arrays, collection: Features, statistics: Arrays, j: Array) -> Array:
    columns = collection.numbering.positions[j].astype(np.int64)
    rows = np.zeros_like(columns)
    return collection.job.recipe.measure(query, collection.arrays, rows, columns, statistics)


def _refined(
    features: Features, dense: Array, statistics: Arrays, refinement: Refinement
) -> Arrays:
    """The last state, by number."""
    numbering, arrays = features.numbering, features.arrays
    positions = numbering.positions.astype(np.int64)

    def measure(i: Array, j: Array) -> Array:
        return features.job.recipe.measure(arrays, arrays, positions[i], positions[j], statistics)

    state = numbering.by_number(_lists(features.job, dense, numbering))
    for number in range(refinement.sweeps):
        state = refinement.sweep(number, state, slice(0, len(features)), measure)
    return state


def _lists(job: Job, matrix: Array, numbering: Numbering) -> Arrays:
    items = np.arange(len(matrix))
    kept = list_length(job, len(items)) - 1
    found = search_rows(items, [slice(0, len(items))], lambda _: matrix, numbering.numbers, kept)
    return as_lists(found, items, numbering.positions)


def _square(features: Features, statistics: Arrays) -> Array:
    block = functools.partial(features.job.recipe.block, statistics=statistics)
    matrix = np.empty((len(features), len(features)), np.float32)
    chunks = [(rows, take(features.arrays, rows)) for rows in slices(len(features), TILE)]
    for (rows, a), (columns, b) in itertools.combinations_with_replacement(chunks, 2):
        matrix[rows, columns] = block(a, b)
        if a is not b:
            matrix[columns, rows] = matrix[rows, columns].T
    return matrix


@dataclass(frozen=True, eq=False)
class Reranked:
    """What `rerank` made of a matrix."""

    ranks: Array
    """(n, n): each row is the item itself, and then all the others from the nearest."""
    distances: Array
    """(n, n): the re-ranked matrix, its rows and columns in the order of the given one."""
    clusters: Array
    """A label for each item."""
    cohesion: list[float]
    """By iteration; the first value is from before re-ranking."""


def rerank(matrix: ArrayLike, method: object = DEFAULT_RERANKER, **settings: Any) -> Reranked:
    """Re-rank a square matrix of distances. Ties go to the earlier row."""
    job, _ = resolve({"descriptor": "precomputed", "rerank": method} | settings)
    given = tile = checked_matrix(matrix)
    items = np.arange(len(given), dtype=np.int32)
    lists = _lists(job, given, Numbering(items))
    state = lists | {"clusters": items}
    cohesion: list[float] = []
    if job.reranker:
        state, cohesion, _ = rerank_in_memory(job.reranker, lists, lambda i, j: given[i, j])
        tile = job.reranker.rescale(state, items, items, given)
    ranks = continued(state, tile, items, items, len(items))["neighbors"]
    return Reranked(ranks, reranked_band(tile, state), state["clusters"], cohesion)
