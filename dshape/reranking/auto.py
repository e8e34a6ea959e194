"""`auto`: DistOpt's loop with a diffusion for its update, on a neighbourhood that grows.

Each update shrinks the distance of two items by how alike their walks on the graph of reciprocal
neighbours are. Items that a small scale has drawn together stay alike at all larger ones, which is
why no class size is needed.

Beside the lists, a state holds the graph for the next update, and what `begin` measured:
`strengths` (one for each update), `scaling` (one for each item), `contrast` and `class_update`.
"""

from typing import Annotated

import numpy as np
from msgspec import Meta

from dshape.arrays import Array, Arrays, slices
from dshape.candidates import in_order, sorted_rows
from dshape.reranking import structure
from dshape.reranking.graph import NOBODY, Graph, nearby_order, reach
from dshape.reranking.lists import look_up
from dshape.reranking.reranker import PairDistance, Reranker
from dshape.reranking.structure import closure, scale_of

# An update multiplies a distance by (1 + cosine / FAINT_COSINE) ** -strength.
FAINT_COSINE = 0.05
STRENGTH = 4.3  # times the contrast, and the structure at the update's scale to this power:
STRUCTURE_POWER = 3
CLEAR_STRUCTURE = 0.55  # with less at every scale, local scaling is weakened too
TRUST_AMONG_PAIRS = 0.05  # what is left of both where the classes are plainly pairs
STRONGEST = 1.6  # so that all updates together cannot underflow
TAIL_UPDATES = 4  # past the lists, the last graph stands for this many

NEWCOMERS = 0.15  # unlisted items that an update tries, as a share of the list
FIRST_KEEPS_TO = 10  # the original nearest stays first unless it falls below this rank
MATE_COSINE = 0.4  # the least at which one item follows another into its cluster

# Cohesion: how much of its members' COHESION_DEPTH original nearest a neighbourhood holds.
COHESION_DEPTH = 10
COHESION_SCALE = 0.7

# An outside query follows its nearest items, weighted by distance ** -(SPONSOR_POWER / contrast).
SPONSORS = 8
SPONSOR_POWER = 5.0

CELLS_AT_ONCE = 1 << 16
MEASURES = ("strengths", "scaling", "contrast", "class_update")


class Auto(Reranker):
    """It needs no setting: scales and their weights come from the lists."""

    strength: Annotated[
        float, Meta(gt=0, le=10, description="Below 1, results stay closer to the original order.")
    ] = 1.0

    @property
    def list_length(self) -> int:
        return structure.SHORTEST_RADIUS + 1

    def begin(self, lists: Arrays) -> Arrays:
        neighbors, distances = lists["neighbors"], lists["distances"]
        by_scale = structure.structure_by_scale(lists)
        class_update = structure.class_update(by_scale, len(neighbors))
        contrast = structure.contrast(distances)
        trust = 1 - (1 - TRUST_AMONG_PAIRS) * structure.pairing(lists, contrast, by_scale)
        trust *= self.strength
        strengths = trust * STRENGTH * contrast * by_scale**STRUCTURE_POWER
        weight = min(trust * by_scale.max(initial=0) / CLEAR_STRUCTURE, trust, 1)
        scaling = structure.local_scaling(distances, scale_of(class_update), weight)
        scaled = sorted_rows(
            neighbors, distances * scaling[neighbors] * scaling[:, None], reach(scale_of(0))
        )
        return {
            "neighbors": neighbors,
            "distances": distances,
            "clusters": np.arange(len(neighbors), dtype=np.int32),
            "cohesion": closure(neighbors, 1, lists, COHESION_DEPTH, members=1),
            "updates": np.array([0]),
            "strengths": np.minimum(strengths, STRONGEST).astype(np.float32),
            "scaling": scaling,
            "contrast": np.array([contrast]),
            "class_update": np.array([class_update]),
            **vars(Graph.reciprocal(*scaled, scale_of(0), contrast, nearby_order(neighbors))),
        }

    def step(self, lists: Arrays, state: Arrays, rows: slice, distance: PairDistance) -> Arrays:
        """No distance is computed: an unlisted item starts from the list's last."""
        if _is_finished(state):
            return {"cohesion": state["cohesion"][rows]}
        total, length = lists["neighbors"].shape
        items = np.arange(*rows.indices(total))
        by_node = np.argsort(state["node_of"][rows])
        stepped: Arrays = {}
        # Each block clears scratch space for all items, so blocks grow with the collection.
        for block in slices(len(items), max(1, max(CELLS_AT_ONCE, total // 4) // length)):
            for name, part in _updated(lists, state, items[by_node[block]]).items():
                if name not in stepped:
                    stepped[name] = np.empty((len(items), *part.shape[1:]), part.dtype)
                stepped[name][by_node[block]] = part
        return stepped

    def combine(self, lists: Arrays, state: Arrays, stepped: Arrays) -> Arrays:
        if _is_finished(state):
            return state
        done = int(state["updates"][0])
        heads = stepped["neighbors"], stepped["originals"]
        graph = Graph.reciprocal(*heads, scale_of(done + 1), state["contrast"][0], state["item_at"])
        past_classes = done > state["class_update"][0]
        return {
            **{name: state[name] for name in MEASURES},
            **{name: stepped[name] for name in ("neighbors", "distances", "cohesion")},
            **vars(graph),
            "clusters": state["clusters"] if past_classes else _roots(stepped["parents"]),
            "updates": np.array([done + 1]),
        }

    def cohesion(self, state: Arrays, rows: slice) -> Array:
        """Measured against the original lists, since any update makes new ones agree."""
        return state["cohesion"][rows]

    def place(
        self, lists: Arrays, state: Arrays, neighbors: Array, distances: Array
    ) -> tuple[Array, Array]:
        """The query's distances shrink as those of its sponsors, its nearest items, did."""
        if not (done := int(state["updates"][0])):
            return neighbors, distances
        scaling, contrast = state["scaling"], state["contrast"][0]
        sponsors = neighbors[:SPONSORS]
        tiny = np.finfo(np.float32).tiny
        remoteness = np.log(np.maximum(distances[:SPONSORS], tiny), dtype=np.float64)
        shares = np.exp(-SPONSOR_POWER * (remoteness - remoteness[0]) / contrast)
        shares /= shares.sum()

        known_to_sponsors = np.setdiff1d(state["neighbors"][sponsors], neighbors)
        candidates = np.concatenate([neighbors, known_to_sponsors])
        own = np.append(distances, np.full(len(known_to_sponsors), distances[-1]))
        wanted = np.tile(candidates, (len(sponsors), 1))
        before, after = look_up(lists, sponsors, wanted), look_up(state, sponsors, wanted)
        # A sponsor's distance to itself is zero, and tells no factor: a copy would get the fullest.
        fullest = _shrinkage(np.ones(wanted.shape), state["strengths"][:done].sum())
        fullest *= scaling[sponsors, None] ** 2
        factors = np.divide(after, before, out=fullest, where=(before > 0) & (after > 0))
        placed = in_order(candidates, own * np.exp(shares @ np.log(factors)), len(neighbors))
        _keep_first(placed[0][None], neighbors[:1], 0)
        return placed

    def rescale(self, state: Arrays, i: Array, j: Array, tile: Array) -> Array:
        """Listed pairs have their lists' distances. The others follow, as the last graph has it."""
        if not (done := int(state["updates"][0])):
            return tile
        graph, scaling = Graph.of(state), state["scaling"]
        strength = TAIL_UPDATES * min(state["strengths"][done - 1], STRONGEST / 2)
        column_of = np.full(len(scaling), NOBODY, np.int32)
        column_of[j] = np.arange(len(j))
        rescaled = _shrinkage(graph.tile(i, column_of, len(j)), strength)
        rescaled *= tile * scaling[j] * scaling[i, None]
        rescaled += state["distances"][i, -1:]
        columns = column_of[state["neighbors"][i]]
        listed = columns != NOBODY
        rescaled[listed.nonzero()[0], columns[listed]] = state["distances"][i][listed]
        return rescaled


def _is_finished(state: Arrays) -> bool:
    """Whether the next scale would outgrow the lists."""
    return bool(state["updates"][0] == len(state["strengths"]))


def _shrinkage(cosines: Array, strength: float) -> Array:
    factors: Array = np.exp(np.float32(-strength) * np.log(1 + cosines * (1 / FAINT_COSINE)))
    return factors


def _updated(lists: Arrays, state: Arrays, items: Array) -> Arrays:
    done, length = int(state["updates"][0]), lists["neighbors"].shape[1]
    graph, scaling = Graph.of(state), state["scaling"]

    def originals(wanted: Array) -> Array:
        scaled: Array = look_up(lists, items, wanted) * scaling[wanted] * scaling[items, None]
        return scaled

    candidates = np.full((len(items), length + int(NEWCOMERS * length)), NOBODY, np.int32)
    candidates[:, :length] = state["neighbors"][items]
    cosines = graph.cosines(items, candidates, length)
    if done:
        current = np.hstack([state["distances"][items], originals(candidates[:, length:])])
    else:
        current = originals(candidates)
    current *= _shrinkage(cosines, state["strengths"][done])
    current[candidates == NOBODY] = np.inf
    neighbors, distances = sorted_rows(candidates, current, length)
    _keep_first(neighbors, lists["neighbors"][items, 1], 1)

    # Each item's parent is the most central of those that are much like it, itself included.
    head = candidates[:, : min(length, reach(scale_of(done)))]
    alike = (cosines[:, : head.shape[1]] > MATE_COSINE) | (current[:, : head.shape[1]] == 0)
    heights = graph.lengths[head] * alike
    highest = heights == heights.max(axis=1, keepdims=True)
    size = round(COHESION_SCALE * scale_of(done))
    return {
        "neighbors": neighbors,
        "distances": distances,
        "originals": originals(neighbors[:, : reach(scale_of(done + 1))]),
        "parents": head.min(axis=1, where=highest, initial=len(scaling)),
        "cohesion": closure(neighbors, size, lists, COHESION_DEPTH, members=8),
    }


def _keep_first(neighbors: Array, firsts: Array, place: int) -> None:
    """Give each row's original nearest its place back, unless it has fallen far.

    Neighbourhoods say little about the order among the very nearest, where distances say most.
    """
    for rank in reversed(range(place + 1, min(place + FIRST_KEEPS_TO, neighbors.shape[1]))):
        fallen = neighbors[:, rank] == firsts
        neighbors[fallen, rank] = neighbors[fallen, rank - 1]
        neighbors[fallen, rank - 1] = firsts[fallen]


def _roots(parents: Array) -> Array:
    while not np.array_equal(grandparents := parents[parents], parents):
        parents = grandparents
    return parents
