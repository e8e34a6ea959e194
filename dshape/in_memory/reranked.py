"""`rerank`, and what it returns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dshape.arrays import Array
from dshape.in_memory.lists import lists_of
from dshape.inputs.tables import checked_matrix
from dshape.job.job import resolve
from dshape.job.options import DEFAULT_RERANKER
from dshape.reranking.loop import rerank_in_memory
from dshape.results.matrices import reranked_band, strips
from dshape.results.rankings import whole_rankings
from dshape.stages.corpus import Numbering
from dshape.stages.ranking import LISTS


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
    distances = checked_matrix(matrix)
    items = np.arange(len(distances), dtype=np.int32)
    state = lists_of(job, distances, Numbering(items))
    cohesion: list[float] = []
    if job.reranker:
        state, cohesion, _ = rerank_in_memory(job.reranker, state, lambda i, j: distances[i, j])
    ranks = np.empty(distances.shape, np.int32)
    for rows in strips(distances):
        lists, tile = {name: state[name][rows] for name in LISTS}, distances[rows]
        if job.reranker:
            tile = job.reranker.rescale(state, items[rows], items, tile)
        ranks[rows] = whole_rankings(lists, tile, items, items)
        distances[rows] = reranked_band(tile, lists)
    return Reranked(ranks, distances, state.get("clusters", items), cohesion)
