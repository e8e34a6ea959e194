"""The one loop that drives every re-ranker, in memory or on a cluster."""

from collections.abc import Callable

import numpy as np

from dshape.arrays import Array, Arrays
from dshape.reranking.reranker import PairDistance, Reranker

MOST_ITERATIONS = 100


def climb(cohesion_at: Callable[[int], float], least_gain: float) -> list[float]:
    """Iterate while cohesion improves, and return its values up to the best iteration.

    `cohesion_at(t)` makes iteration t from the one before it. The paper's Algorithm 2 returns the
    step that failed to improve; the caller keeps the one before, the last in this list.
    """
    history = [cohesion_at(0)]
    while len(history) <= MOST_ITERATIONS:
        cohesion = cohesion_at(len(history))
        if not improves(cohesion, history[-1], least_gain):
            break
        history.append(cohesion)
    return history


def improves(cohesion: float, last: float, least_gain: float) -> bool:
    return cohesion > last + least_gain * abs(last)


def mean_cohesion(by_row: Array) -> float:
    return float(np.mean(by_row, dtype=np.float64))


def rerank_in_memory(
    reranker: Reranker, lists: Arrays, distance: PairDistance
) -> tuple[Arrays, list[float], list[Array]]:
    """Run the loop on one chunk. Returns the best state, and each cohesion and clustering."""
    rows = slice(0, len(lists["neighbors"]))
    states = {0: reranker.begin(lists)}
    clusters = []

    def cohesion_at(iteration: int) -> float:
        if iteration:
            last = states[iteration - 1]
            stepped = reranker.step(lists, last, rows, distance)
            states[iteration] = reranker.combine(lists, last, stepped)
            states.pop(iteration - 2, None)
        clusters.append(states[iteration]["clusters"])
        return mean_cohesion(reranker.cohesion(states[iteration], rows))

    history = climb(cohesion_at, reranker.tolerance)
    return states[len(history) - 1], history, clusters[: len(history)]
