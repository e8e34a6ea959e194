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
from dshape.results.matrices import reranked_band
from dshape.results.rankings import continued
from dshape.stages.corpus import Numbering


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
    lists = lists_of(job, given, Numbering(items))
    state = lists | {"clusters": items}
    cohesion: list[float] = []
    if job.reranker:
        state, cohesion, _ = rerank_in_memory(job.reranker, lists, lambda i, j: given[i, j])
        tile = job.reranker.rescale(state, items, items, given)
    ranks = continued(state, tile, items, items, len(items))["neighbors"]
    return Reranked(ranks, reranked_band(tile, state), state["clusters"], cohesion)
