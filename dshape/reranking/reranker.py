"""A re-ranker: an update of the ranked lists, repeated while their cohesion improves."""

from collections.abc import Callable
from typing import ClassVar, TypeAlias

from dshape.arrays import Array, Arrays
from dshape.settings import Settings

PairDistance: TypeAlias = Callable[[Array, Array], Array]
"""The distances, before re-ranking, between items `i[p]` and `j[p]`; equal `i` come in runs."""


class Reranker(Settings):
    """Subclass it; its fields are its settings.

    A state is a set of named numeric arrays, which is stored after each iteration. It holds at
    least `neighbors` (int32) and `distances` (float32, ascending), both (items, length) with the
    item itself first in its row, and `clusters` (int32, a label for each item). Items are numbered
    by content, so a tie goes to the lower number. No method may change the arrays it is given.
    """

    item_seconds: ClassVar[float] = 1.5e-4
    """Roughly what all iterations cost for an item, on one core. It enters the projection."""

    @property
    def list_length(self) -> int:
        """The shortest lists that it can work with, where the collection is as large."""
        return 2

    @property
    def tolerance(self) -> float:
        """The share by which cohesion must rise for the loop to go on."""
        return 0.0

    def begin(self, lists: Arrays) -> Arrays:
        """The state of iteration 0, whose `neighbors` and `distances` are those of `lists`."""
        raise NotImplementedError

    def step(self, lists: Arrays, state: Arrays, rows: slice, distance: PairDistance) -> Arrays:
        """Update a chunk of rows. `lists` are the original ones, `state` is the whole last one."""
        raise NotImplementedError

    def combine(self, lists: Arrays, state: Arrays, stepped: Arrays) -> Arrays:
        """The next state, from all chunks' steps joined. This runs in one place: keep it light."""
        raise NotImplementedError

    def cohesion(self, state: Arrays, rows: slice) -> Array:
        """A number for each of the rows. The loop goes on while the mean over all rows rises."""
        raise NotImplementedError

    def place(
        self, lists: Arrays, state: Arrays, neighbors: Array, distances: Array
    ) -> tuple[Array, Array]:
        """Re-rank the list of an outside query against the final state."""
        return neighbors, distances

    def rescale(self, state: Arrays, i: Array, j: Array, tile: Array) -> Array:
        """The re-ranked distances of a whole tile, rows `i` by columns `j`, from the original ones.

        They order the items past the end of a list. No column occurs twice.
        """
        return tile
