"""A candidate is one uint64: a float32 distance's bits above an item's number.

Such integers order by distance and then by number, and numpy sorts them far faster than it sorts
one array by another. No distance may be negative.
"""

import numpy as np

from dshape.arrays import Array

NOTHING = np.uint64(2**64 - 1)
"""Sorts after every candidate."""


def pack(distances: Array, numbers: Array) -> Array:
    bits = np.abs(distances, dtype=np.float32).view(np.uint32)
    packed: Array = np.left_shift(bits, 32, dtype=np.uint64)
    packed |= numbers.astype(np.uint32)
    return packed


def unpack(candidates: Array) -> tuple[Array, Array]:
    """Distances and numbers. `NOTHING` has the distance NaN."""
    distances = (candidates >> np.uint64(32)).astype(np.uint32).view(np.float32)
    return distances, candidates.astype(np.uint32).view(np.int32)


def best(parts: list[Array], kept: int) -> Array:
    """Each row's best `kept` among all the parts, sorted, and padded with `NOTHING`."""
    short = max(0, kept - sum(part.shape[1] for part in parts))
    joined = np.hstack([*parts, np.full((len(parts[0]), short), NOTHING)])
    joined.sort(axis=1)
    return np.ascontiguousarray(joined[:, :kept])


def filled_up(candidates: Array) -> Array:
    """Sorted rows in which the last candidate stands in for `NOTHING`.

    What lay past a list that removals have shortened is unknown, and this keeps farther items out.
    """
    ends = np.maximum((candidates != NOTHING).sum(axis=1, keepdims=True) - 1, 0)
    return np.take_along_axis(candidates, np.minimum(np.arange(candidates.shape[1]), ends), axis=1)


def in_order(numbers: Array, distances: Array, length: int) -> tuple[Array, Array]:
    """The numbers and distances of the `length` nearest, of one list or of each row."""
    found, nearest = unpack(np.sort(pack(distances, numbers))[..., :length])
    return nearest, found


def sorted_rows(items: Array, distances: Array, length: int) -> tuple[Array, Array]:
    """The `length` nearest of each row, whose first item stays first."""
    candidates = pack(distances, items)
    candidates[:, 1:].sort(axis=1)
    return unpack(candidates[:, :length])[::-1]
