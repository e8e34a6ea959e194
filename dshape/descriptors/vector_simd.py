"""The innermost loops of the vector distances, written on LLVM's portable vectors.

A patch is `HEIGHT` rows by `WIDTH` columns of the distance matrix, and lives in registers. Each of
its entries sums over the dimensions in order, in a lane of its own. So a distance does not depend
on where its pair falls in a tile.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from dshape.simd import intrinsic
from dshape.transposing import SIDE

HEIGHT = 6
WIDTH = 4 * SIDE
"""The sums then fill 24 of 32 registers with AVX-512 or NEON, and 12 of 16 with AVX2."""

CANCELLATION = 1 / 16
"""A squared distance below this share of the two squared norms has lost four bits or more."""
UNDERFLOW = 1e-30
LARGEST = float(np.finfo(np.float32).max)

_LANES = ir.VectorType(ir.FloatType(), WIDTH)


class _Lanes:
    """Writes instructions on `WIDTH` lanes. Arrays are contiguous float32, indexed flat."""

    def __init__(self, context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        self.builder = builder
        self.arguments = [
            context.make_array(kind)(context, builder, value)
            if isinstance(kind, types.Array)
            else value
            for kind, value in zip(signature.args, arguments, strict=True)
        ]

    def call(self, name: str, *operands: Any) -> Any:
        kind = ir.FunctionType(_LANES, [_LANES] * len(operands))
        full_name = f"llvm.{name}.v{WIDTH}f32"
        return self.builder.call(
            cgutils.get_or_insert_function(self.builder.module, kind, full_name), operands
        )

    def address(self, array: Any, index: Any) -> Any:
        return self.builder.bitcast(self.builder.gep(array.data, [index]), _LANES.as_pointer())

    def load(self, array: Any, index: Any) -> Any:
        return self.builder.load(self.address(array, index), align=4)

    def write(self, array: Any, index: Any, lanes: Any) -> None:
        self.builder.store(lanes, self.address(array, index), align=4)

    def broadcast(self, array: Any, index: Any) -> Any:
        value = self.builder.load(self.builder.gep(array.data, [index]))
        lanes = self.builder.insert_element(_LANES(ir.Undefined), value, ir.IntType(32)(0))
        return self.builder.shuffle_vector(lanes, lanes, ir.VectorType(ir.IntType(32), WIDTH)(None))


class _Patch(_Lanes):
    def __init__(self, context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        super().__init__(context, builder, signature, arguments)
        self.rows, first, last, self.panel, self.out, start, stride = self.arguments[:7]
        # Past the last row a patch repeats it, so nothing needs padding.
        wanted = [builder.add(first, first.type(row)) for row in range(HEIGHT)]
        self.indices = [builder.select(builder.icmp_signed("<", r, last), r, last) for r in wanted]
        self.targets = [
            builder.add(start, builder.mul(builder.sub(row, first), stride)) for row in self.indices
        ]

    def sums(self, step: Callable[[Any, Any, Any], Any]) -> list[Any]:
        """Fold `step(row value, column values, sums)` over the dimensions, for each row."""
        builder = self.builder
        dimensions = builder.extract_value(self.rows.shape, 1)
        starts = [builder.mul(row, dimensions) for row in self.indices]
        sums = [cgutils.alloca_once_value(builder, _LANES(None)) for _ in starts]

        def fold(rows: slice) -> None:
            with cgutils.for_range(builder, dimensions) as loop:
                columns = self.load(self.panel, builder.mul(loop.index, dimensions.type(WIDTH)))
                for start, total in zip(starts[rows], sums[rows], strict=True):
                    value = self.broadcast(self.rows, builder.add(start, loop.index))
                    builder.store(step(value, columns, builder.load(total)), total)

        with builder.if_else(builder.icmp_signed("==", *self.indices[:2])) as (one_row, several):
            with one_row:
                fold(slice(1))
                for total in sums[1:]:
                    builder.store(builder.load(sums[0]), total)
            with several:
                fold(slice(None))
        return [builder.load(total) for total in sums]

    def store(self, distances: list[Any]) -> None:
        for lanes, target in zip(distances, self.targets, strict=True):
            self.write(self.out, target, lanes)


def _constant(value: float) -> Any:
    return _LANES([value] * WIDTH)


@intrinsic
def l1_patch(
    typing: Any, rows: Any, first: Any, last: Any, panel: Any, out: Any, start: Any, stride: Any
) -> Any:
    """Write the L1 distances from `rows[first:]` to the columns of `panel`, at `out[start]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        emit = _Patch(context, builder, signature, arguments)
        sums = emit.sums(lambda x, y, s: builder.fadd(s, emit.call("fabs", builder.fsub(x, y))))
        emit.store([emit.call("minnum", total, _constant(LARGEST)) for total in sums])

    return types.void(rows, first, last, panel, out, start, stride), generate


@intrinsic
def l2_patch(
    typing: Any,
    rows: Any,
    first: Any,
    last: Any,
    panel: Any,
    out: Any,
    start: Any,
    stride: Any,
    row_norms: Any,
    panel_norms: Any,
    cosine: Any,
) -> Any:
    """Likewise from |x|² + |y|² - 2xy: its root, or with `cosine` its half.

    Returns for each row a bit mask of the columns whose distance cannot be trusted.
    """
    masks = types.UniTuple(types.uint64, HEIGHT)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        emit = _Patch(context, builder, signature, arguments)
        row_norms, panel_norms, cosine = emit.arguments[7:]
        products = emit.sums(lambda x, y, total: emit.call("fmuladd", x, y, total))
        column_norms = emit.load(panel_norms, ir.IntType(64)(0))
        squares, doubts = [], []
        for row, product in zip(emit.indices, products, strict=True):
            norms = builder.fadd(emit.broadcast(row_norms, row), column_norms)
            squares.append(emit.call("fmuladd", product, _constant(-2), norms))
            limit = emit.call("fmuladd", norms, _constant(CANCELLATION), _constant(UNDERFLOW))
            doubt = builder.fcmp_unordered("<=", squares[-1], limit)
            doubts.append(builder.zext(builder.bitcast(doubt, ir.IntType(WIDTH)), ir.IntType(64)))
        with builder.if_else(cosine) as (then, otherwise):
            with then:
                emit.store([builder.fmul(square, _constant(0.5)) for square in squares])
            with otherwise:
                emit.store([emit.call("sqrt", square) for square in squares])
        return context.make_tuple(builder, masks, doubts)

    kinds = rows, first, last, panel, out, start, stride, row_norms, panel_norms, cosine
    return masks(*kinds), generate


@intrinsic
def centre_panel(typing: Any, panel: Any, centre: Any) -> Any:
    """Subtract `centre` from each column, and write the squared norms in the row below."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        emit = _Lanes(context, builder, signature, arguments)
        panel, centre = emit.arguments
        width = centre.nitems.type(WIDTH)
        norms = cgutils.alloca_once_value(builder, _LANES(None))
        with cgutils.for_range(builder, centre.nitems) as loop:
            start = builder.mul(loop.index, width)
            lanes = builder.fsub(emit.load(panel, start), emit.broadcast(centre, loop.index))
            emit.write(panel, start, lanes)
            builder.store(emit.call("fmuladd", lanes, lanes, builder.load(norms)), norms)
        emit.write(panel, builder.mul(centre.nitems, width), builder.load(norms))

    return types.void(panel, centre), generate


@intrinsic
def add_in_any_order(typing: Any, total: Any, term: Any) -> Any:
    """An addition that lets the compiler vectorise the sum that it is part of."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fadd(*arguments, flags=("reassoc", "nsz"))

    return total(total, total), generate
