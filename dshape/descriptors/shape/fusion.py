"""The refinement of `shape`: one distance from several views, on shortlists that grow."""

from collections.abc import Callable
from typing import Annotated

import numpy as np
from msgspec import Meta

from dshape.arrays import Array, Arrays, concatenate, slices
from dshape.candidates import in_order, sorted_rows
from dshape.descriptors.refinement import Measure, Refinement

PAIRS_AT_ONCE = 1 << 16
"""Bounds the memory of a sweep, whatever its chunk."""
SMALLEST_SCALE = 1e-6
"""For two items that both have nothing but copies around them."""


class Fusion(Refinement):
    """Each view's distance is put in units of the two items' neighbourhoods in that view.

    Shapes are alike if some view finds them so, and so the views meet in a soft minimum. The
    first sweep finds each item's scales, the second sorts its list anew, and each later one tries
    the neighbours of its neighbours.
    """

    neighborhood: Annotated[
        int,
        Meta(ge=1, le=1000, description="How many nearest items set an item's scale in a view."),
    ] = 32
    softness: Annotated[
        float,
        Meta(
            ge=0.01, le=100, description="Near 0 the best view decides; above 1, their mean does."
        ),
    ] = 0.15
    dense_share: Annotated[
        float, Meta(ge=0, le=1, description="The first pass's share of the refined distance.")
    ] = 0.1
    rounds: Annotated[
        int, Meta(ge=0, le=10, description="How often the neighbours of neighbours are tried.")
    ] = 2

    @property
    def sweeps(self) -> int:
        return 2 + self.rounds

    def pairs_per_item(self, length: int) -> float:
        return min(self._probes(length), length) + length + self.rounds * _tries(length)

    def sweep(self, number: int, state: Arrays, rows: slice | Array, measure: Measure) -> Arrays:
        total, length = state["neighbors"].shape
        items = np.arange(total)[rows]
        step = (self._survey, self._sort, self._grow)[min(number, 2)]
        parts = slices(len(items), max(1, PAIRS_AT_ONCE // length))
        return concatenate([step(state, items[part], measure) for part in parts])

    def distance(self, state: Arrays, i: Array, j: Array, measure: Measure) -> Array:
        return self._fuse(measure(i, j), state["scales"][i], state["scales"][j])

    def place(
        self, state: Arrays, neighbors: Array, distances: Array, measure: Callable[[Array], Array]
    ) -> tuple[Array, Array]:
        length = state["neighbors"].shape[1]
        measured = measure(neighbors)
        scales = self._scales(measured[None, : self._probes(length)])
        fused = self._fuse(measured, scales, state["scales"][neighbors])
        neighbors, distances = in_order(neighbors, fused, len(neighbors))
        for _ in range(self.rounds):
            _, tried = _promising(state["neighbors"], neighbors[None])
            if not len(tried):
                break
            fused = self._fuse(measure(tried), scales, state["scales"][tried])
            joined = np.append(neighbors, tried), np.append(distances, fused)
            neighbors, distances = in_order(*joined, len(neighbors))
        return neighbors, distances

    def _survey(self, state: Arrays, items: Array, measure: Measure) -> Arrays:
        neighbors = state["neighbors"][items]
        probes = neighbors[:, : 1 + self._probes(neighbors.shape[1])]
        measured = measure(items.repeat(probes.shape[1]), probes.ravel())
        scales = self._scales(measured.reshape(*probes.shape, -1))
        return {"neighbors": neighbors, "distances": state["distances"][items], "scales": scales}

    def _sort(self, state: Arrays, items: Array, measure: Measure) -> Arrays:
        neighbors = state["neighbors"][items]
        fused = self.distance(state, items.repeat(neighbors.shape[1]), neighbors.ravel(), measure)
        return _best(state, items, neighbors, fused.reshape(neighbors.shape))

    def _grow(self, state: Arrays, items: Array, measure: Measure) -> Arrays:
        neighbors, distances = state["neighbors"][items], state["distances"][items]
        rows, tried = _promising(state["neighbors"], neighbors)
        if len(tried):
            length = neighbors.shape[1]
            columns = length + _place_in_run(rows)
            room = (0, 0), (0, columns.max() + 1 - length)
            neighbors = np.pad(neighbors, room)
            distances = np.pad(distances, room, constant_values=np.inf)
            neighbors[rows, columns] = tried
            distances[rows, columns] = self.distance(state, items[rows], tried, measure)
        return _best(state, items, neighbors, distances)

    def _probes(self, length: int) -> int:
        """How much of a dense list is searched for each view's own nearest items."""
        return max(self.neighborhood, length // 8)

    def _scales(self, measured: Array) -> Array:
        """From (items, probes, views), the mean distance to the nearest that are not copies."""
        closest = np.sort(np.where(measured > 0, measured, np.inf), axis=1)[:, : self.neighborhood]
        found = np.isfinite(closest)
        sums = closest.sum(axis=1, where=found, dtype=np.float64)
        return np.asarray(sums / np.maximum(found.sum(axis=1), 1), np.float32)

    def _fuse(self, measured: Array, scales: Array, other_scales: Array) -> Array:
        units = np.maximum((scales + other_scales) / 2, SMALLEST_SCALE)
        views = np.ascontiguousarray((measured / units).T, np.float64)
        best = views.min(axis=0)
        votes = sum(np.exp((best - view) / self.softness) for view in views) / len(views)
        soft_minimum = best - self.softness * np.log(votes)
        fused = (1 - self.dense_share) * soft_minimum + self.dense_share * views[0]
        return np.asarray(fused, np.float32)


def _best(state: Arrays, items: Array, neighbors: Array, distances: Array) -> Arrays:
    """The next state of the items, each of which stays first in its row."""
    neighbors, distances = sorted_rows(neighbors, distances, state["neighbors"].shape[1])
    return {"neighbors": neighbors, "distances": distances, "scales": state["scales"][items]}


def _promising(graph: Array, lists: Array) -> tuple[Array, Array]:
    """Rows of `lists`, and items that they lack but that most of their first items have nearby."""
    total, length = graph.shape
    fan = int(2 * np.sqrt(length))
    offsets = np.arange(len(lists))[:, None] * total
    seen = graph[lists[:, :fan], :fan].reshape(len(lists), -1)
    keys, votes = np.unique(seen + offsets, return_counts=True)
    lacking = ~np.isin(keys, lists + offsets, assume_unique=True, kind="sort")
    rows, items = np.divmod(keys[lacking], total)
    order = np.lexsort((-votes[lacking], rows))
    chosen = order[_place_in_run(rows) < _tries(length)]
    return rows[chosen], items[chosen].astype(np.int32)


def _tries(length: int) -> int:
    """How many new items a round may measure for each list."""
    return max(32, length // 8)


def _place_in_run(rows: Array) -> Array:
    """0 for the first of each run of equal, ascending rows, 1 for the second, and so on."""
    return np.asarray(np.arange(len(rows)) - np.searchsorted(rows, rows))
