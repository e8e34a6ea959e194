"""The ranked lists before re-ranking, as a task sees them."""

from dataclasses import dataclass

import numpy as np

from dshape.arrays import Array, Arrays
from dshape.stages.corpus import Corpus
from dshape.store.group import Group

LISTS = ("neighbors", "distances")


@dataclass(frozen=True)
class Ranking:
    """The lists before re-ranking, and the distance that orders them. All is by number."""

    corpus: Corpus
    nearest: Group
    length: int
    refined: Group | None = None
    """The last sweep's state."""

    @property
    def name(self) -> str:
        return f"{(self.refined or self.nearest).name}-{self.length}"

    @property
    def state(self) -> Arrays:
        read = self.refined.read if self.refined else self._dense_lists
        return self.corpus.store.keep("ranking", read, self.name)

    @property
    def lists(self) -> Arrays:
        return {name: self.state[name] for name in LISTS}

    def distance(self, i: Array, j: Array) -> Array:
        if self.refined and (refinement := self.corpus.recipe.refinement):
            return refinement.distance(self.state, i, j, self.corpus.measure)
        return self.corpus.pairs(i, j)

    def _dense_lists(self) -> Arrays:
        lists = self.corpus.numbering.by_number(self.nearest.read(slice(None), slice(self.length)))
        return {name: np.ascontiguousarray(array) for name, array in lists.items()}
