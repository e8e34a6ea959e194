"""How costly views correct the first pass's shortlists."""

from collections.abc import Callable
from typing import TypeAlias

from dshape.arrays import Array, Arrays
from dshape.settings import Settings

Measure: TypeAlias = Callable[[Array, Array], Array]
"""For items `i` and `j`, float32 (pairs, 1 + costly views): the dense distance, then the others."""


class Refinement(Settings):
    """A fixed number of sweeps over chunks of rows.

    The state starts as the dense `neighbors` (int32) and `distances` (float32), both (items,
    length), each row beginning with the item itself. What a sweep returns for its rows is joined,
    and is the whole state of the next. The last state holds the refined `neighbors` and
    `distances`, as long as they were, and any rows that `distance` and `place` need. Items are
    numbered by content, so a tie goes to the lower number.
    """

    @property
    def sweeps(self) -> int:
        raise NotImplementedError

    def pairs_per_item(self, length: int) -> float:
        """Roughly how many pairs all sweeps measure, with lists of this length."""
        return 2.0 * length

    def sweep(self, number: int, state: Arrays, rows: slice | Array, measure: Measure) -> Arrays:
        raise NotImplementedError

    def distance(self, state: Arrays, i: Array, j: Array, measure: Measure) -> Array:
        """The refined distance of any pairs, given the last state."""
        raise NotImplementedError

    def place(
        self, state: Arrays, neighbors: Array, distances: Array, measure: Callable[[Array], Array]
    ) -> tuple[Array, Array]:
        """Refine the dense list of an outside query. `measure(j)` compares the query with `j`."""
        raise NotImplementedError
