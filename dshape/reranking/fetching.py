"""In a large collection, lists lie all over the memory. Kernels ask for them before they read."""

from dshape.arrays import Array
from dshape.jit import inline
from dshape.simd import prefetch

AHEAD = 4
CACHE_LINE = 16
"""In values of four bytes."""


@inline
def ahead(turn: int, turns: int) -> int:
    return min(turn + AHEAD, turns - 1)


@inline
def fetch_row(array: Array, row: int, depth: int) -> None:
    """Begin to bring `array[row, :depth]` into the cache."""
    for column in range(0, depth + CACHE_LINE - 1, CACHE_LINE):
        prefetch(array, row * array.shape[1] + min(column, depth - 1))
