"""Views whose features are one vector of fixed length, and distances that users bring."""

from typing import Annotated, ClassVar, Literal, TypeAlias

import numpy as np
from msgspec import Meta

from dshape.arrays import Array, Arrays, read_only, slices
from dshape.descriptors.image import Image
from dshape.descriptors.vector_kernels import COSINE, EUCLIDEAN, L1, measure
from dshape.descriptors.view import View, check_lengths, run_bounds
from dshape.errors import InputError

Metric: TypeAlias = Annotated[
    Literal["euclidean", "cosine", "l1"], Meta(description="How two vectors are compared.")
]
METRICS = {"euclidean": EUCLIDEAN, "cosine": COSINE, "l1": L1}

SIGNATURE_LENGTH = 128
CENTRE_SIZE = 255
GATHERED_VALUES = 1 << 18
"""`pairs` copies this much of the vectors at a time, which stays in the cache."""
SPREAD_FLOOR = 0.3
"""Added to each spread, as a share of the mean spread, so that a constant's noise stays small."""


class VectorView(View):
    """Subclass it, and write `vector`."""

    metric: Metric = "euclidean"

    pair_seconds: ClassVar[float] = 4e-9
    compare_only: ClassVar[tuple[str, ...]] = ("metric",)

    def vector(self, image: Image) -> Array:
        """Finite numbers, as many for every image."""
        raise NotImplementedError

    def describe(self, image: Image) -> Arrays:
        vector = np.asarray(self.vector(image), np.float32).ravel()
        if not (vector.size and np.isfinite(vector).all()):
            raise InputError(f"{type(self).__name__}.vector must return finite numbers")
        return {"vector": vector}

    def fit(self, sample: Arrays) -> Arrays:
        """A centre near the data: dot products taken around it keep their digits."""
        points = self._points(sample["vector"][:CENTRE_SIZE]).astype(np.float64)
        return {"centre": np.median(points, axis=0).astype(np.float32)}

    def block(self, a: Arrays, b: Arrays, statistics: Arrays) -> Array:
        return self._measure(a["vector"], b["vector"], statistics)

    def pairs(self, a: Arrays, b: Arrays, i: Array, j: Array, statistics: Arrays) -> Array:
        distances = np.empty(len(i), np.float32)
        for part in slices(len(i), max(64, GATHERED_VALUES // a["vector"].shape[1])):
            rows = i[part]
            runs = read_only(run_bounds(rows))
            distances[part] = self._measure(
                a["vector"][rows[runs[:-1]]], b["vector"][j[part]], statistics, runs
            )
        return distances

    def signature(self, features: Arrays, statistics: Arrays) -> Array:
        """The centred vector; a long one is folded with random signs, which keeps lengths."""
        points = self._points(self._adjust(features["vector"], statistics)) - statistics["centre"]
        length = points.shape[1]
        if length <= SIGNATURE_LENGTH:
            return np.asarray(points, np.float32)
        random = np.random.default_rng(0)
        signs = random.choice(np.array([-1, 1], np.float32), length)
        mixed = points[:, random.permutation(length)] * signs
        starts = np.arange(SIGNATURE_LENGTH) * length // SIGNATURE_LENGTH
        return np.asarray(np.add.reduceat(mixed, starts, axis=1), np.float32)

    def _adjust(self, vectors: Array, statistics: Arrays) -> Array:
        return vectors

    def _points(self, vectors: Array) -> Array:
        if self.metric != "cosine":
            return vectors
        lengths = np.linalg.norm(vectors.astype(np.float64), axis=1, keepdims=True)
        return np.asarray(vectors / np.where(lengths > 0, lengths, 1), np.float32)

    def _measure(self, a: Array, b: Array, statistics: Arrays, *runs: Array) -> Array:
        centre = statistics["centre"]
        check_lengths(a.shape[1], b.shape[1], len(centre))
        rows = self._adjust(a, statistics)
        columns = rows if b is a else self._adjust(b, statistics)
        return measure(rows, columns, centre, METRICS[self.metric], *runs)


class RelativeView(VectorView):
    """Compares how items differ from the collection's mean: what all share counts for nothing."""

    metric: Metric = "cosine"

    standardised: ClassVar[bool] = False
    """Whether each number is also divided by its spread, as numbers in unlike units need."""

    def fit(self, sample: Arrays) -> Arrays:
        vectors = sample["vector"].astype(np.float64)
        spread = vectors.std(axis=0)
        gain = np.ones_like(spread)
        if self.standardised and spread.any():
            gain /= spread / spread.mean() + SPREAD_FLOOR
        # As if the sample also held a zero vector: else one item would be its own mean, and two
        # would always point opposite ways.
        mean = vectors.sum(axis=0) / (len(vectors) + 1)
        statistics = {"mean": mean.astype(np.float32), "gain": gain.astype(np.float32)}
        return statistics | super().fit({"vector": self._adjust(sample["vector"], statistics)})

    def _adjust(self, vectors: Array, statistics: Arrays) -> Array:
        adjusted: Array = vectors - statistics["mean"]
        if self.standardised:
            adjusted *= statistics["gain"]
        return adjusted


class Vectors(VectorView):
    """Vectors from a file, one an item."""

    pair_seconds: ClassVar[float] = 2e-9
    image_seconds: ClassVar[float] = 1e-6

    def vector(self, image: Image) -> Array:
        raise InputError("the descriptor `vectors` takes a file of vectors, not images")


class Precomputed(View):
    """A distance matrix from a file. An item's features are its `row` and its `column` number."""

    pair_seconds: ClassVar[float] = 2e-9
    image_seconds: ClassVar[float] = 1e-5

    def describe(self, image: Image) -> Arrays:
        raise InputError("the descriptor `precomputed` takes a distance matrix, not images")

    def block(self, a: Arrays, b: Arrays, statistics: Arrays) -> Array:
        return np.take(a["row"], b["column"], axis=1)

    def pairs(self, a: Arrays, b: Arrays, i: Array, j: Array, statistics: Arrays) -> Array:
        return np.asarray(a["row"][i, b["column"][j]])
