"""`pairwise`: the matrix of distances between features."""

import functools
import itertools

import numpy as np

from dshape.arrays import Array, Arrays, concatenate, slices, stack, take
from dshape.candidates import in_order
from dshape.descriptors.refinement import Refinement
from dshape.descriptors.view import check_comparable
from dshape.errors import InputError
from dshape.in_memory.features import Features
from dshape.in_memory.lists import lists_of
from dshape.results.matrices import refined_band, reranked_band
from dshape.stages.ranking import LISTS
from dshape.transposing import transpose

TILE = 1024


def pairwise(a: Features, b: Features | None = None) -> Array:
    """The float32 distances within `a`, or from each of `a` to each of `b`.

    Features that were described apart are measured with the statistics of both together. A recipe
    that refines, as `shape` does, treats `b` as the collection and each of `a` as a query.
    """
    if not (isinstance(a, Features) and (b is None or isinstance(b, Features))):
        raise InputError("pairwise takes what dshape.describe returns")
    recipe, shape = a.job.recipe, (len(a), len(a if b is None else b))
    if 0 in shape:
        return np.empty(shape, np.float32)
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

    state = numbering.by_number(lists_of(features.job, dense, numbering))
    for number in range(refinement.sweeps):
        state = refinement.sweep(number, state, slice(0, len(features)), measure)
    return state


def _square(features: Features, statistics: Arrays) -> Array:
    recipe, size = features.job.recipe, len(features)
    if size <= TILE:
        return np.asarray(recipe.block(features.arrays, features.arrays, statistics), np.float32)
    matrix = np.empty((size, size), np.float32)
    chunks = [(rows, take(features.arrays, rows)) for rows in slices(size, TILE)]
    for (rows, a), (columns, b) in itertools.combinations_with_replacement(chunks, 2):
        tile = matrix[rows, columns] = recipe.block(a, b, statistics)
        if a is not b:
            height, width = tile.shape
            top, left = rows.start, columns.start
            transpose(matrix, (top, left, height, width), matrix, (left, top))
    return matrix
