"""Keeps the best candidates of each row while tiles of distances pass by.

They are packed as in `dshape.candidates`, and no two in a row are equal.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.cpython.unsafe.numbers import trailing_zeros

from dshape.arrays import Array
from dshape.jit import inline, kernel
from dshape.simd import LANES, intrinsic

_FLOATS = ir.VectorType(ir.FloatType(), LANES)


def _load(context: Any, builder: Any, array_type: Any, array: Any, start: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.load(builder.bitcast(builder.gep(data, [start]), _FLOATS.as_pointer()), align=4)


@intrinsic
def _not_above(_: Any, values: Any, start: Any, bounds: Any, bounds_start: Any) -> Any:
    """A bit for each of 64 values, set where it is at most its bound."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left = _load(context, builder, signature.args[0], *arguments[:2])
        right = _load(context, builder, signature.args[2], *arguments[2:])
        return builder.bitcast(builder.fcmp_ordered("<=", left, right), ir.IntType(64))

    return types.uint64(values, types.intp, bounds, types.intp), generate


@inline
def _pack(distance: Any, number: Any) -> Any:
    bits = np.float32(abs(distance)).view(np.uint32)
    return np.uint64(bits) << np.uint64(32) | np.uint64(number)


@kernel
def _keep_best(candidates: Array, row: Any, kept: int) -> Any:
    """Move a full row's `kept` best to its front, and return a distance that bounds them."""
    width = candidates.shape[1]
    low = high = candidates[row, 0]
    for place in range(width):
        low, high = min(low, candidates[row, place]), max(high, candidates[row, place])
    # Counting is vectorised, so bisecting the values beats moving them about.
    while low < high:
        middle, within = low + (high - low >> np.uint64(1)), 0
        for place in range(width):
            within += candidates[row, place] <= middle
        if within >= kept:
            high = middle
        if within <= kept:
            low = middle + np.uint64(1)
    filled = np.uint64(0)
    for place in range(width):  # without a branch, which would be a coin toss
        candidate = candidates[row, filled] = candidates[row, place]
        filled += np.uint64(candidate <= high)
    return np.uint32(high >> np.uint64(32)).view(np.float32)


@kernel
def collect(
    tile: Array,
    numbers: Array,
    by_column: bool,
    kept: int,
    candidates: Array,
    filled: Array,
    bounds: Array,
) -> None:
    """Offer each distance to its row's list, or to its column's. `numbers` are the other side's."""
    rows, columns = tile.shape
    row_bound = np.empty(LANES, np.float32)
    for row in range(rows):
        if not by_column:
            row_bound[:] = bounds[row]
        for start in range(0, columns, LANES):
            if start + LANES > columns:
                hits = (np.uint64(1) << np.uint64(columns - start)) - np.uint64(1)
            elif by_column:
                hits = _not_above(tile, row * columns + start, bounds, start)
            else:
                hits = _not_above(tile, row * columns + start, row_bound, 0)
            while hits:
                column = start + np.int64(trailing_zeros(hits))
                hits &= hits - np.uint64(1)
                owner, other = (column, row) if by_column else (row, column)
                if tile[row, column] <= bounds[owner]:
                    candidates[owner, filled[owner]] = _pack(tile[row, column], numbers[other])
                    filled[owner] += 1
                    if filled[owner] == candidates.shape[1]:
                        bounds[owner] = _keep_best(candidates, owner, kept)
                        filled[owner] = kept
                        row_bound[:] = bounds[owner]
