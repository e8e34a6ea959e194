"""A descriptor: weighted views that make the matrix, and costly ones that refine shortlists."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dshape.arrays import Array, Arrays, take
from dshape.descriptors.image import Image
from dshape.descriptors.refinement import Refinement
from dshape.descriptors.view import View

SAMPLE_SIZE = 2048
"""How many items the statistics of a collection come from."""
SCALE_SIZE = 256
"""How many of those the scales of the views come from."""
SILENT = "silent"
"""The statistic by which a view's `fit` declares that it says nothing about this collection."""


@dataclass(frozen=True)
class Term:
    """A view's place in a recipe. Its arrays are stored as `NAME.ARRAY`."""

    name: str
    view: View
    weight: float = 1.0

    def own(self, arrays: Arrays) -> Arrays:
        prefix = f"{self.name}."
        return {key.removeprefix(prefix): a for key, a in arrays.items() if key.startswith(prefix)}

    def tag(self, arrays: Arrays) -> Arrays:
        return {f"{self.name}.{key}": np.asarray(array) for key, array in arrays.items()}

    def block(self, a: Arrays, b: Arrays, statistics: Arrays) -> Array:
        rows = self.own(a)
        return self.view.block(rows, rows if a is b else self.own(b), self.own(statistics))

    def pairs(self, a: Arrays, b: Arrays, i: Array, j: Array, statistics: Arrays) -> Array:
        return self.view.pairs(self.own(a), self.own(b), i, j, self.own(statistics))

    def signature(self, features: Arrays, statistics: Arrays) -> Array | None:
        return self.view.signature(self.own(features), self.own(statistics))

    def scale(self, sample: Arrays, statistics: Arrays) -> float:
        """The median distance between items that differ, which outliers and copies leave alone."""
        if self.own(statistics).get(SILENT, False):
            return 0.0
        distances = self.block(sample, sample, statistics)
        return float(np.median(distances[distances > 0])) if distances.any() else 0.0

    def radius(self, sample: Arrays, statistics: Arrays) -> float:
        """How far a typical signature lies from the middle; 1 where that cannot be told."""
        points = self.signature(sample, statistics)
        if points is None:
            return 1.0
        radii = np.linalg.norm(points - np.median(points, axis=0), axis=1)
        return float(np.median(radii[radii > 0])) if radii.any() else 1.0


@dataclass(frozen=True)
class Recipe:
    dense: tuple[Term, ...]
    costly: tuple[Term, ...] = ()
    refinement: Refinement | None = None

    @property
    def terms(self) -> tuple[Term, ...]:
        return self.dense + self.costly

    @property
    def pair_seconds(self) -> float:
        return sum(term.view.pair_seconds for term in self.dense)

    @property
    def image_seconds(self) -> float:
        return sum(term.view.image_seconds for term in self.terms)

    def describe(self, image: Image) -> Arrays:
        return self._gather(lambda term: term.view.describe(image))

    def finish(self, batch: Arrays) -> Arrays:
        return self._gather(lambda term: term.view.finish(term.own(batch)))

    def fit(self, sample: Arrays) -> Arrays:
        """Each view's statistics, and the factors that put the dense views on one scale.

        A view that is silent, or finds all items alike, gets the factor 0 and is never compared.
        """
        statistics = self._gather(lambda term: term.view.fit(term.own(sample)))
        if len(self.dense) == 1:
            return statistics | {"factors": np.ones(1, np.float32)}
        few = take(sample, slice(SCALE_SIZE))
        weights = np.array([term.weight for term in self.dense], float)
        scales = np.array([term.scale(few, statistics) for term in self.dense])
        # Should no view be left, keep them all: queries and later items still have to be ranked.
        weights = weights * (scales > 0) if scales.any() else weights
        radii = [term.radius(few, statistics) for term in self.dense]
        return statistics | {
            "factors": (weights / np.where(scales > 0, scales, 1)).astype(np.float32),
            "signature_factors": (np.sqrt(weights) / radii).astype(np.float32),
        }

    def block(self, a: Arrays, b: Arrays, statistics: Arrays) -> Array:
        return self._fuse(lambda term: term.block(a, b, statistics), statistics)

    def pairs(self, a: Arrays, b: Arrays, i: Array, j: Array, statistics: Arrays) -> Array:
        return self._fuse(lambda term: term.pairs(a, b, i, j, statistics), statistics)

    def measure(self, a: Arrays, b: Arrays, i: Array, j: Array, statistics: Arrays) -> Array:
        """What a refinement sees of chosen pairs: the dense distance, then each costly view's."""
        costly = [term.pairs(a, b, i, j, statistics) for term in self.costly]
        return np.column_stack([self.pairs(a, b, i, j, statistics), *costly])

    def signature(self, features: Arrays, statistics: Arrays) -> Array | None:
        """The dense views' signatures, weighted and joined; None if no view has one."""
        if len(self.dense) == 1:
            return self.dense[0].signature(features, statistics)
        parts = [
            factor * part
            for term, factor in zip(self.dense, statistics["signature_factors"], strict=True)
            if factor and (part := term.signature(features, statistics)) is not None
        ]
        return np.hstack(parts, dtype=np.float32) if parts else None

    def _gather(self, arrays_of: Callable[[Term], Arrays]) -> Arrays:
        return {key: a for term in self.terms for key, a in term.tag(arrays_of(term)).items()}

    def _fuse(self, distances_of: Callable[[Term], Array], statistics: Arrays) -> Array:
        if len(self.dense) == 1:
            return distances_of(self.dense[0])
        # The same float32 operations in the same order, for a tile and for a pair.
        weighted = zip(self.dense, statistics["factors"].astype(np.float32), strict=True)
        parts = (factor * distances_of(term) for term, factor in weighted if factor)
        total: Array = next(parts)
        for part in parts:
            total += part
        return total
