"""What the last generation knows of this one's items."""

from dataclasses import dataclass

import numpy as np

from dshape.arrays import Array
from dshape.candidates import NOTHING, pack
from dshape.store.group import Group


@dataclass(frozen=True)
class Earlier:
    """This generation's first `known` items were in the last one too."""

    group: Group
    """Its matrix, or its lists."""
    old_positions: Group
    known: int

    @property
    def positions(self) -> Array:
        """Where each known item stood."""
        group = self.old_positions
        return group.store.keep("old positions", group.read, group.name)["old_position"]

    @property
    def moved(self) -> Array:
        """Where each of the last generation's items stands now; -1 if it has gone."""

        def inverse() -> Array:
            moved = np.full(self.group.rows, -1)
            moved[self.positions] = np.arange(self.known)
            return moved

        return self.group.store.keep("moved", inverse, (self.old_positions.name, self.group.rows))

    def candidates(self, neighbors: Array, distances: Array, numbers: Array) -> Array:
        """Old lists by today's numbers, with `NOTHING` for what has gone or only fills them up."""
        moved = self.moved[neighbors]
        gone = (moved < 0) | (np.diff(neighbors, axis=1, prepend=-1) == 0)
        return np.where(gone, NOTHING, pack(distances, numbers[moved]))
