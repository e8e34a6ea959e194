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


@dataclass(frozen=True)
class Recipe:
    dense: tuple[Term, ...]
    costly: tuple[Term, ...] = ()
    refinement: Refinement | None = None

    @property
    def terms(self) -> tuple[Term, ...]:
        return self.dense + self.costly

    def describe(self, image: Image) -> Arrays:
        return self._gather(lambda term: term.view.describe(image))

    def finish(self, batch: Arrays) -> Arrays:
        return self._gather(lambda term: term.view.finish(term.own(batch)))

    def fit(self, sample: Arrays) -> Arrays:
        """Each view's statistics, and the factors that put the dense views on one scale."""
        statistics = self._gather(lambda term: term.view.fit(term.own(sample)))
        factors = [1.0]
        if len(self.dense) > 1:
            few = take(sample, slice(256))
            means = [float(term.block(few, few, statistics).mean()) for term in self.dense]
            factors = [t.weight / m if m else 0.0 for t, m in zip(self.dense, means, strict=True)]
        return statistics | {"factors": np.array(factors, np.float32)}

    def block(self, a: Arrays, b: Arrays, statistics: Arrays) -> Array:
        return self._fuse(lambda term: term.block(a, b, statistics), statistics)

    def pairs(self, a: Arrays, b: Arrays, i: Array, j: Array, statistics: Arrays) -> Array:
        return self._fuse(lambda term: term.pairs(a, b, i, j, statistics), statistics)

    def measure(self, a: Arrays, b: Arrays, i: Array, j: Array, statistics: Arrays) -> Array:
        """What a refinement sees of chosen pairs: the dense distance, then each costly view's."""
        costly = [term.pairs(a, b, i, j, statistics) for term in self.costly]
        return np.column_stack([self.pairs(a, b, i, j, statistics), *costly])

    def _gather(self, arrays_of: Callable[[Term], Arrays]) -> Arrays:
        return {key: a for term in self.terms for key, a in term.tag(arrays_of(term)).items()}

    def _fuse(self, distances_of: Callable[[Term], Array], statistics: Arrays) -> Array:
        if len(self.dense) == 1:
            return distances_of(self.dense[0])
        weighted = zip(self.dense, statistics["factors"], strict=True)
        return np.asarray(sum(factor * distances_of(term) for term, factor in weighted))
