"""DistOpt (Pedronette and Torres 2010): shrink the distances inside clusters of ranked lists.

The optimised matrix is never written out. It is `W0 * c_mult ** (times a pair shared a cluster)`,
so the state keeps `past_clusters`, a column of labels for each update so far. `clusters` are those
of the state's own lists, which the next update uses.
"""

from typing import Annotated, ClassVar, Literal

import numpy as np
from msgspec import Meta

from dshape.arrays import Array, Arrays, read_only
from dshape.candidates import in_order
from dshape.reranking import distopt_kernels as kernels
from dshape.reranking.clustering import Clustering
from dshape.reranking.reranker import PairDistance, Reranker

Rank = Annotated[int, Meta(ge=1, le=10_000)]
RankPairs = Annotated[tuple[tuple[Rank, Rank], ...], Meta(min_length=1)]

# On MPEG-7 the paper asks for a cohesion of 70, where a perfect class has 122.
SHARE_OF_PERFECT_COHESION = 70 / 122
# Its top_n is 15 for classes of 11, and 40 for classes of 20.
PAPER_PLACES_PER_ITEM = (11, 20), (15 / 11, 40 / 20)


class DistOpt(Reranker):
    """The defaults are the paper's for MPEG-7. Those left at None follow from `class_size`."""

    class_size: Annotated[int, Meta(ge=2, le=5_000, description="Items in a typical class.")] = 20
    top_n: Annotated[
        Rank | None, Meta(description="Places that cohesion reads; 1.4 to 2 x class_size.")
    ] = None
    top_n_to_add: Annotated[
        Rank | None, Meta(description="Places that say where an item belongs; class_size / 2.")
    ] = None
    th_cohesion: Annotated[
        Annotated[float, Meta(ge=0)] | None,
        Meta(description="The cohesion that a cluster needs; 57% of a perfect class's."),
    ] = None
    c: Annotated[float, Meta(gt=0, description="Cohesion weighs a place by top_n / c.")] = 10.0
    c_mult: Annotated[
        float, Meta(gt=0, lt=1, description="Each update multiplies mates' distances by this.")
    ] = 0.95
    s1: Annotated[RankPairs, Meta(description="The (k, l) pairs that link two items.")] = (
        (1, 8),
        (2, 6),
        (3, 5),
        (4, 4),
    )
    s2: Annotated[RankPairs, Meta(description="The pairs for items of a divided cluster.")] = (
        (1, 6),
        (2, 4),
        (3, 3),
    )
    merge_rule: Annotated[
        Literal["threshold", "printed"],
        Meta(description="With 'printed', a merge must also beat the mean cohesion of its parts."),
    ] = "threshold"
    merge_passes: Annotated[
        int, Meta(ge=1, le=100, description="How often small clusters are offered for merging.")
    ] = 3
    small_cluster: Annotated[
        Rank | None, Meta(description="The largest cluster that is merged; 3/4 of class_size.")
    ] = None
    largest_cluster: Annotated[
        Annotated[int, Meta(ge=2)] | None,
        Meta(description="Larger clusters are dissolved; 5 x class_size."),
    ] = None
    least_gain: Annotated[
        float, Meta(ge=0, lt=1, description="The share by which cohesion must rise to go on.")
    ] = 1e-4

    item_seconds: ClassVar[float] = 2e-4

    @property
    def tolerance(self) -> float:
        return self.least_gain

    @property
    def clustering(self) -> Clustering:
        places_per_item = float(np.interp(self.class_size, *PAPER_PLACES_PER_ITEM))
        top_n = self.top_n or round(places_per_item * self.class_size)
        ranks = np.arange(min(self.class_size, top_n))
        perfect = int((top_n - ranks).sum()) * (top_n / self.c) / self.class_size
        return Clustering(
            top_n=top_n,
            top_n_to_add=self.top_n_to_add or max(2, self.class_size // 2),
            th_cohesion=(
                SHARE_OF_PERFECT_COHESION * perfect
                if self.th_cohesion is None
                else self.th_cohesion
            ),
            c=self.c,
            s1=self.s1,
            s2=self.s2,
            merge_beats_parts=self.merge_rule == "printed",
            merge_passes=self.merge_passes,
            small_cluster=self.small_cluster or 3 * self.class_size // 4,
            largest_cluster=self.largest_cluster or 5 * self.class_size,
        )

    @property
    def list_length(self) -> int:
        clustering = self.clustering
        deepest_link = max(map(max, self.s1 + self.s2))
        return max(clustering.top_n, clustering.top_n_to_add, deepest_link + 1)

    def begin(self, lists: Arrays) -> Arrays:
        return self._state(lists, np.empty((len(lists["neighbors"]), 0), np.int32))

    def step(self, lists: Arrays, state: Arrays, rows: slice, distance: PairDistance) -> Arrays:
        """A row's candidates are its list and its cluster mates: no other item can come nearer."""
        labels = read_only(state["clusters"], np.int32)
        neighbors = np.array(state["neighbors"][rows], np.int32, order="C")
        distances = np.array(state["distances"][rows], np.float32, order="C")

        row, mate = np.empty((2, state["sizes"][rows].sum()), np.int32)
        found = kernels.unlisted_mates(neighbors, read_only(state["rings"], np.int32), row, mate)
        row, mate = row[:found], mate[:found]
        item = neighbors[row, 0]
        before = distance(item, mate) if found else np.empty(0, np.float32)
        c_mult = np.float32(self.c_mult)
        after = self._shrunk(state, item, mate, before) * c_mult
        kernels.update_distances(neighbors, distances, labels, c_mult, row, mate, after)
        return {"neighbors": neighbors, "distances": distances}

    def combine(self, lists: Arrays, state: Arrays, stepped: Arrays) -> Arrays:
        return self._state(stepped, np.column_stack([state["past_clusters"], state["clusters"]]))

    def cohesion(self, state: Arrays, rows: slice) -> Array:
        clustering = self.clustering
        return clustering.list_cohesion(state["neighbors"], rows, clustering.top_n)

    def place(
        self, lists: Arrays, state: Arrays, neighbors: Array, distances: Array
    ) -> tuple[Array, Array]:
        """Replay the updates; in each, the query joins the cluster that its list favours."""
        voters = min(self.clustering.top_n_to_add, len(neighbors))
        shrunk = np.array(distances, np.float32)
        for labels in state["past_clusters"][neighbors].T:
            head = labels[np.lexsort((neighbors, shrunk))[:voters]]
            votes = (head[:, None] == head) @ np.arange(voters, 0, -1)
            shrunk[labels == head[votes.argmax()]] *= np.float32(self.c_mult)
        return in_order(neighbors, shrunk, len(neighbors))

    def rescale(self, state: Arrays, i: Array, j: Array, tile: Array) -> Array:
        """Only the few columns that have had a label of the rows can change."""
        past = state["past_clusters"]
        is_used = np.zeros(len(past), bool)
        is_used[past[i]] = True
        near = np.flatnonzero(is_used[past].any(axis=1).take(j))
        rescaled = np.array(tile, np.float32)
        rescaled[:, near] = self._shrunk(state, i[:, None], j[None, near], tile[:, near])
        return rescaled

    def _state(self, lists: Arrays, past_clusters: Array) -> Arrays:
        clusters = self.clustering.create_clusters(lists["neighbors"])
        return {
            "neighbors": lists["neighbors"],
            "distances": lists["distances"],
            "clusters": clusters,
            "sizes": np.bincount(clusters)[clusters].astype(np.int32),
            "rings": _rings(clusters),
            "past_clusters": past_clusters,
        }

    def _shrunk(self, state: Arrays, i: Array, j: Array, original: Array) -> Array:
        """Replay the updates one by one, so that every route to a distance rounds alike."""
        shrunk = np.array(original, np.float32)
        past_i, past_j = state["past_clusters"][i], state["past_clusters"][j]
        for update in range(past_i.shape[-1]):
            shrunk[past_i[..., update] == past_j[..., update]] *= np.float32(self.c_mult)
        return shrunk


def _rings(labels: Array) -> Array:
    """Each item's successor in its cluster; the last leads back to the first."""
    order = np.argsort(labels, kind="stable")
    last = np.flatnonzero(np.diff(labels[order], append=-1))
    successor = np.roll(order, -1)
    successor[last] = order[np.append(0, last[:-1] + 1)]
    ring = np.empty(len(labels), np.int32)
    ring[order] = successor
    return ring
