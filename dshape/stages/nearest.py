"""The nearest items of each row, by distance and then by number. Arrays in, arrays out."""

import numpy as np

from dshape.arrays import Array, Arrays, read_only
from dshape.candidates import NOTHING, best, unpack
from dshape.errors import InputError
from dshape.stages import nearest_kernels


def as_lists(candidates: Array, own: Array, positions: Array) -> Arrays:
    """Ranked lists by position, each led by the item itself."""
    distances, numbers = unpack(candidates)
    if not np.isfinite(distances).all():
        raise InputError("the descriptor gave a distance that is NaN or infinite; mend its `block`")
    return {
        "neighbors": np.column_stack([own.astype(np.int32), positions[numbers]]),
        "distances": np.column_stack([np.zeros(len(own), np.float32), distances]),
    }


def without_self(tile: Array, rows: Array, first_column: int) -> Array:
    """A copy of the tile in which no item is its own candidate."""
    inside = np.flatnonzero((rows >= first_column) & (rows < first_column + tile.shape[1]))
    if len(inside):
        tile = tile.astype(np.float32)
        tile[inside, rows[inside] - first_column] = np.nan
    return tile


class Nearest:
    """Collects, for some rows, the best `kept` of all the distances that it is offered."""

    def __init__(self, rows: int, kept: int, bounds: Array | None = None) -> None:
        """Nothing farther than a row's bound is wanted."""
        self._kept = max(kept, 1)
        self._wanted = kept
        # Twice the room: the cost of selecting is then spread over many candidates.
        self._candidates = np.empty((rows, 2 * self._kept), np.uint64)
        self._filled = np.zeros(rows, np.int64)
        self._bounds = np.full(rows, np.inf, np.float32)
        if bounds is not None:
            np.fmin(self._bounds, bounds, out=self._bounds)

    def offer(self, rows: slice, tile: Array, numbers: Array, *, by_column: bool = False) -> None:
        """With `by_column`, the tile's columns are these rows. `numbers` are the other side's."""
        nearest_kernels.collect(
            read_only(tile, np.float32),
            read_only(numbers, np.int32),
            by_column,
            self._kept,
            self._candidates[rows],
            self._filled[rows],
            self._bounds[rows],
        )

    def candidates(self) -> Array:
        """In no order, padded with `NOTHING`, and no wider than the fullest row."""
        used = self._candidates[:, : self._filled.max(initial=0)]
        return np.where(np.arange(used.shape[1]) < self._filled[:, None], used, NOTHING)

    def best(self) -> Array:
        return best([self.candidates()], self._wanted)
