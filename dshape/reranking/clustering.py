"""Algorithm 3 of Pedronette and Torres: clusters of items whose ranked lists agree."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dshape.arrays import Array, read_only
from dshape.reranking import distopt_kernels as kernels


@dataclass(frozen=True)
class Clustering:
    """DistOpt's settings with every default worked out; `DistOpt` describes them."""

    top_n: int
    top_n_to_add: int
    th_cohesion: float
    c: float
    s1: Sequence[tuple[int, int]]
    s2: Sequence[tuple[int, int]]
    merge_beats_parts: bool
    merge_passes: int
    small_cluster: int
    largest_cluster: int

    def create_clusters(self, neighbors: Array) -> Array:
        """A label for each item."""
        heads = read_only(neighbors, np.int32)
        alone = np.arange(len(heads), dtype=np.int32)
        may_join = self.list_cohesion(heads, slice(0, len(heads)), self.top_n_to_add)
        may_join = may_join > self.th_cohesion

        labels = alone.copy()
        kernels.evaluate_similarity(heads, _reach(self.s1), np.ones(len(heads), bool), labels)
        weight = self._merge(heads, labels, may_join)[labels]
        cohesion = weight * (self.top_n / self.c) / np.bincount(labels)[labels] ** 2
        divided = cohesion < self.th_cohesion
        labels = np.where(divided, alone, labels)
        kernels.evaluate_similarity(heads, _reach(self.s2), divided, labels)
        self._merge(heads, labels, may_join)
        return np.where(np.bincount(labels)[labels] > self.largest_cluster, alone, labels)

    def list_cohesion(self, neighbors: Array, rows: slice, size: int) -> Array:
        """For each row, the cohesion of the first `size` items of its list."""
        heads = read_only(neighbors, np.int32)
        start, stop, _ = rows.indices(len(heads))
        size = min(size, heads.shape[1])
        weight = kernels.weight_in_lists(heads, start, stop, size, self.top_n)
        return weight * (self.top_n / self.c) / size**2

    def _merge(self, heads: Array, labels: Array, may_join: Array) -> Array:
        """Updates `labels`, and returns the weight inside each cluster."""
        weight = kernels.weight_inside(heads, labels, self.top_n)
        for _ in range(self.merge_passes):
            sizes = np.bincount(labels)
            present = np.flatnonzero(sizes)
            merges = kernels.merge_clusters(
                heads,
                labels,
                present[np.argsort(sizes[present], kind="stable")].astype(np.int32),
                weight,
                may_join,
                self.top_n,
                self.top_n_to_add,
                self.small_cluster,
                self.largest_cluster,
                self.th_cohesion * self.c / self.top_n,
                self.merge_beats_parts,
            )
            if not merges:
                break
        return weight


def _reach(pairs: Sequence[tuple[int, int]]) -> Array:
    """For each rank k, the largest l at which two items are still (k, l)-similar."""
    reach = np.zeros(max(k for k, _ in pairs) + 1, np.int64)
    for k, back in pairs:
        reach[: k + 1] = np.maximum(reach[: k + 1], back)
    return reach
