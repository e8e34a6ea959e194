"""`auto`: DistOpt's loop with a diffusion for its update, on a neighbourhood that grows."""

import numpy as np

from dshape.arrays import Array, Arrays, concatenate, slices
from dshape.reranking import auto_kernels as kernels
from dshape.reranking.graph import NOBODY, Graph, P
from dshape.reranking.lists import nearest, read_only, sorted_rows
from dshape.reranking.reranker import PairDistance, Reranker

CELLS_AT_ONCE = 1 << 17


class Auto(Reranker, frozen=True):
    @property
    def list_length(self) -> int:
        return 48

    def begin(self, lists: Arrays) -> Arrays:
        neighbors, distances = lists["neighbors"], lists["distances"]
        last = neighbors.shape[1] - 1
        near, far = distances[:, min(5, (last + 7) // 8)], distances[:, min(40, last)]
        ratios = far[near > 0] / near[near > 0]
        contrast = min(float(np.log(np.median(ratios))), 3) if len(ratios) else 0.0
        radii = distances[:, : int(P["k0"]) + 1].mean(axis=1)
        typical = float(np.median(radii[radii > 0])) if radii.any() else 1.0
        structure = float(_closure(neighbors, 10, lists).mean())
        fixed = {
            "scales": np.where(radii > 0, radii / typical, 1).astype(np.float32) ** np.float32(-P["p"]),
            "typical": np.array([typical]),
            "contrast": np.array([contrast]),
            "structure": np.array([structure]),
        }
        parts = []
        for rows in slices(len(neighbors), CELLS_AT_ONCE // (last + 1)):
            scaled = distances[rows] * fixed["scales"][neighbors[rows]] * fixed["scales"][rows, None]
            parts.append(scaled)
        scaled = np.concatenate(parts)
        order, scaled = sorted_rows(neighbors, scaled, last + 1)
        k = _scale(1)
        width = _reach(k)
        stepped = {"neighbors": order, "distances": scaled, "original": scaled[:, :width], "cohesion": np.zeros(len(neighbors), np.float32)}
        return self._state(fixed, stepped, 0) | {"neighbors": neighbors, "distances": distances}

    def step(self, lists: Arrays, state: Arrays, rows: slice, distance: PairDistance) -> Arrays:
        items = np.arange(*rows.indices(len(lists["neighbors"])))
        length = lists["neighbors"].shape[1]
        if _scale(int(state["iteration"][0]) + 1) > 0.55 * length:
            return {"cohesion": state["cohesion"][rows]}
        size = max(CELLS_AT_ONCE, len(lists["neighbors"]) // 2) // length
        return concatenate([self._update(lists, state, items[part]) for part in slices(len(items), size)])

    def _update(self, lists: Arrays, state: Arrays, items: Array) -> Arrays:
        total, length = lists["neighbors"].shape
        iteration = int(state["iteration"][0]) + 1
        k = _scale(iteration)
        candidates = np.full((len(items), length + int(length * P["extra"])), NOBODY, np.int32)
        candidates[:, :length] = state["neighbors"][items]
        cosines = Graph.of(state).cosines(items, candidates, length)
        original = kernels.look_up(read_only(lists["neighbors"][items], np.int32), read_only(lists["distances"][items], np.float32), candidates, total)
        original *= state["scales"][candidates] * state["scales"][items, None]
        current = original.copy()
        if iteration > 1:
            current[:, :length] = state["distances"][items]
        strength = _strength(state, k)
        with np.errstate(divide="ignore"):
            new = np.exp(np.float32(P["lam"]) * np.log(current) + np.float32(1 - P["lam"]) * np.log(original) - np.float32(strength) * np.log(1 + cosines / np.float32(P["eps"])))
        new[candidates == NOBODY] = np.inf
        neighbors, distances = sorted_rows(candidates, new, length)
        if P["pin"]:
            first = lists["neighbors"][items, 1]
            for rank in range(min(int(P["pin"]), length - 1), 1, -1):
                hit = neighbors[:, rank] == first
                neighbors[hit, rank], neighbors[hit, rank - 1] = neighbors[hit, rank - 1], first[hit]
        head = np.ascontiguousarray(neighbors[:, : _reach(_scale(iteration + 1))])
        original = kernels.look_up(read_only(candidates, np.int32), read_only(original, np.float32), head, total)
        return {"neighbors": neighbors, "distances": distances, "original": original, "cohesion": _closure(neighbors, round(k * P["ck"]), lists)}

    def combine(self, lists: Arrays, state: Arrays, stepped: Arrays) -> Arrays:
        if "neighbors" not in stepped:
            return state
        return self._state(state, stepped, int(state["iteration"][0]) + 1)

    def _state(self, fixed: Arrays, stepped: Arrays, iteration: int) -> Arrays:
        k = _scale(iteration + 1)
        original = stepped["original"]
        ranks = np.arange(original.shape[1], dtype=np.float32)
        sample = original[:, 1:]
        typical = np.median(sample[sample > 0]) if sample.any() else 1
        with np.errstate(divide="ignore"):
            remoteness = np.clip(np.log(original / typical) / np.float32(max(fixed["contrast"][0], 1e-3)), -P["clip"], 10)
        affinity = np.exp(-((ranks / k) ** P["q"]) - P["de"] / 4 * remoteness).astype(np.float32)
        affinity[:, 0] = np.sqrt(P["self"])
        graph = Graph.reciprocal(stepped["neighbors"], affinity, int(np.ceil(k / P["deg"])))
        return {
            **{name: fixed[name] for name in ("scales", "typical", "contrast", "structure")},
            **{name: stepped[name] for name in ("neighbors", "distances", "cohesion")},
            **vars(graph),
            "clusters": np.arange(len(original), dtype=np.int32),
            "iteration": np.array([iteration]),
        }

    def cohesion(self, state: Arrays, rows: slice) -> Array:
        return state["cohesion"][rows]

    def rescale(self, state: Arrays, i: Array, j: Array, tile: Array) -> Array:
        candidates = np.tile(j.astype(np.int32), (len(i), 1))
        cosines = Graph.of(state).cosines(i, candidates, len(j))
        strength = P["G"] * _strength(state, _scale(int(state["iteration"][0]) + 1))
        scaled = tile * state["scales"][j] * state["scales"][i, None]
        return scaled * np.exp(-np.float32(strength) * np.log(1 + cosines / np.float32(P["te"])))


def _strength(state: Arrays, k: float) -> float:
    return float(P["g"] * (k / 10) ** P["gk"] * state["contrast"][0] * (state["structure"][0] / 0.65) ** P["tp"])


def _scale(iteration: int) -> float:
    return float(P["ks"] * P["kr"] ** (iteration - 1))


def _reach(k: float) -> int:
    return int(P["reach"] * k) + 2


def _closure(neighbors: Array, k: int, lists: Arrays) -> Array:
    last = neighbors.shape[1] - 1
    k = min(k, last)
    sampled = np.unique(np.linspace(0, k, 8).astype(np.int64))
    return kernels.closure(read_only(neighbors[:, : k + 1], np.int32), sampled, read_only(lists["neighbors"], np.int32), min(10, last))
