"""Ranked lists as kernels take them and as callers get them back."""

import numpy as np
from numpy.typing import DTypeLike

from dshape.arrays import Array, Arrays
from dshape.reranking import auto_kernels as kernels


def read_only(array: Array, dtype: DTypeLike) -> Array:
    """numba compiles anew for read-only arrays, as stored ones are: so all are passed as such."""
    view = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view


def nearest(items: Array, distances: Array, length: int) -> tuple[Array, Array]:
    """The `length` nearest of the items in order, and their distances."""
    distances = distances.astype(np.float32)
    order = np.lexsort((items, distances))[:length]
    return items[order].astype(np.int32), distances[order]


def sorted_rows(items: Array, distances: Array, length: int) -> tuple[Array, Array]:
    """`nearest` for each row, whose first item stays first. No distance may be negative."""
    # Such floats sort as their bits do, and numpy sorts integers far faster than it argsorts.
    keys = distances.view(np.uint32).astype(np.uint64) << np.uint64(32)
    keys |= items.view(np.uint32)
    keys[:, 1:].sort(axis=1)
    keys = keys[:, :length]
    return keys.astype(np.int32), (keys >> np.uint64(32)).astype(np.uint32).view(np.float32)


def look_up(lists: Arrays, rows: Array, wanted: Array) -> Array:
    """The distances from each of the rows to its `wanted` items; for an unlisted one, the last."""
    return kernels.look_up(
        read_only(lists["neighbors"][rows], np.int32),
        read_only(lists["distances"][rows], np.float32),
        read_only(wanted, np.int32),
        np.zeros(len(lists["neighbors"]) + 1, np.int32),
    )
