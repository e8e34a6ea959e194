"""UDLF's ranked lists, a row of ids for each item, as a distance matrix."""

import numpy as np

from dshape.arrays import Array
from dshape.errors import InputError


def are_ranked_lists(values: Array, location: str) -> bool:
    """Rows of distinct ids that include their own. A square with a zero diagonal is a matrix."""
    count, length = values.shape
    own = np.arange(count)[:, None]
    if length < 2 or count < 2 or (count == length and not values.diagonal().any()):
        return False
    if (values % 1).any() or not (values == own).any(axis=1).all():
        return False
    ordered = np.sort(values, axis=1)
    wrong = (ordered[:, 0] < 0) | (ordered[:, -1] >= count) | (np.diff(ordered) == 0).any(axis=1)
    if wrong.any() and (values[:, :1] == own).all():
        raise InputError(
            f"{location} looks like ranked lists, but the list of item {wrong.argmax()} does not "
            f"hold distinct ids from 0 to {count - 1}: check that the file is whole"
        )
    return not wrong.any()


class RankDistances:
    """The mean of two items' positions in each other's list, computed for the block asked for.

    An item's own position is 0, and one that is absent from a list comes right after its end.
    """

    def __init__(self, lists: Array) -> None:
        count = len(lists)
        self._others = lists[lists != np.arange(count)[:, None]].reshape(count, -1).astype(np.int32)
        self.shape = (count, count)
        self.dtype = np.dtype(np.float32)

    def __getitem__(self, index: tuple[slice, slice]) -> Array:
        rows, columns = (range(self.shape[0])[part] for part in index)
        block = self._positions(rows, columns)
        block += self._positions(columns, rows).T
        block /= 2
        return block

    def _positions(self, rows: range, columns: range) -> Array:
        ids = self._others[rows.start : rows.stop] - columns.start
        block = np.full((len(rows), len(columns)), ids.shape[1] + 1, np.float32)
        row, position = np.nonzero((ids >= 0) & (ids < len(columns)))
        block[row, ids[row, position]] = position + 1
        both = np.arange(max(rows.start, columns.start), min(rows.stop, columns.stop))
        block[both - rows.start, both - columns.start] = 0
        return block
