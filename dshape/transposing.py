"""Transposes float32 matrices in registers, several times as fast as numpy copies them."""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, codegen

from dshape.arrays import Array
from dshape.jit import kernel
from dshape.simd import intrinsic

_CHOSEN = numba.config.CPU_FEATURES
_FEATURES = codegen.get_host_cpu_features() if _CHOSEN is None else _CHOSEN
SIDE = 16 if "+avx512f" in _FEATURES else 4
"""The floats in a register of AVX-512, or else of SSE and NEON."""


@kernel
def transpose(
    source: Array, part: tuple[int, int, int, int], target: Array, corner: tuple[int, int]
) -> None:
    """`part` is top, left, height and width. Both matrices are C-contiguous."""
    top, left, height, width = part
    start = top * source.shape[1] + left
    end = corner[0] * target.shape[1] + corner[1]
    if min(height, width) < SIDE:
        for row in range(height):
            for column in range(width):
                value = source.flat[np.uint64(start + row * source.shape[1] + column)]
                target.flat[np.uint64(end + column * target.shape[1] + row)] = value
        return
    for down in range(0, height, SIDE):
        for across in range(0, width, SIDE):
            # The last squares overlap their neighbours.
            row, column = min(down, height - SIDE), min(across, width - SIDE)
            _transpose_square(
                source, start + row * source.shape[1] + column,
                target, end + column * target.shape[1] + row,
            )  # fmt: skip


@intrinsic
def _transpose_square(typing: Any, source: Any, start: Any, target: Any, end: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def rows_of(kind: Any, matrix: Any, corner: Any) -> list[Any]:
            array = context.make_array(kind)(context, builder, matrix)
            stride = builder.extract_value(array.shape, 1)
            starts = (builder.add(corner, builder.mul(stride, stride.type(n))) for n in range(SIDE))
            row = ir.VectorType(ir.FloatType(), SIDE).as_pointer()
            return [builder.bitcast(builder.gep(array.data, [index]), row) for index in starts]

        half = SIDE // 2
        riffled = [lane // 2 + SIDE * (lane % 2) for lane in range(2 * SIDE)]
        orders = [ir.VectorType(cgutils.int32_t, SIDE)(riffled[n : n + SIDE]) for n in (0, SIDE)]
        rows = [builder.load(row, align=4) for row in rows_of(source, *arguments[:2])]
        # Each riffle of the two halves moves one bit from a number's row to its column.
        for _ in range(half.bit_length()):
            pairs = zip(rows[:half], rows[half:], strict=True)
            rows = [builder.shuffle_vector(*pair, order) for pair in pairs for order in orders]
        for row, address in zip(rows, rows_of(target, *arguments[2:]), strict=True):
            builder.store(row, address, align=4)

    return types.void(source, types.intp, target, types.intp), generate
