"""Named arrays whose first axis is the item: what stages, views and re-rankers exchange."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array: TypeAlias = NDArray[Any]
Arrays: TypeAlias = dict[str, Array]


def count(arrays: Arrays) -> int:
    """The number of items."""
    return len(next(iter(arrays.values())))


def take(arrays: Arrays, rows: slice | Array) -> Arrays:
    return {name: array[rows] for name, array in arrays.items()}


def read_only(array: Array, dtype: DTypeLike | None = None) -> Array:
    """Contiguous too. numba compiles anew for read-only arrays, so kernels get only such."""
    view = np.ascontiguousarray(array, dtype).view()
    view.setflags(write=False)
    return view


def stack(items: Sequence[Arrays]) -> Arrays:
    """Give the arrays of single items an item axis."""
    return {name: np.stack([item[name] for item in items]) for name in items[0]}


def concatenate(chunks: Sequence[Arrays]) -> Arrays:
    return {name: np.concatenate([chunk[name] for chunk in chunks]) for name in chunks[0]}


def slices(total: int, size: int) -> list[slice]:
    """Cut `total` rows into chunks of `size`; the last may be shorter."""
    return [slice(start, min(start + size, total)) for start in range(0, total, size)]
