"""Vectors of 64 integers for numba kernels, where its own vectoriser gives up.

They are generic LLVM vectors, which LLVM maps to the registers that the processor has: one for
64 bytes with AVX-512, two with AVX2, four with SSE2 or NEON. Unlike numba's scalars they never
widen by themselves: `+`, `-`, `*` and `&` wrap around, and take two vectors of one type. Nothing
here checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

LANES = 64

intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Vector({dtype})")

    @property
    def llvm(self) -> Any:
        return ir.VectorType(ir.IntType(self.dtype.bitwidth), LANES)


@extending.register_model(Vector)
class _VectorModel(extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


def _call(builder: Any, name: str, returns: Any, *arguments: Any) -> Any:
    """Call the LLVM intrinsic `name` for the type of the first argument."""
    signature = ir.FunctionType(returns, [argument.type for argument in arguments])
    name = f"llvm.{name}.v{LANES}{arguments[0].type.element}"
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _address(context: Any, builder: Any, array: Any, arguments: Any) -> Any:
    data = context.make_array(array)(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), Vector(array.dtype).llvm.as_pointer())


@intrinsic
def borrow(typing: Any, array: Any) -> Any:
    """A kernel's argument, which its caller keeps alive, without atomic counting of references."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        view = context.make_array(array)(context, builder, arguments[0])
        view.meminfo = view.meminfo.type(None)
        return view._getvalue()

    return array(array), build


@intrinsic
def load(typing: Any, array: Any, start: Any) -> Any:
    """`array.flat[start : start + LANES]`, of a C-contiguous array."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, array, arguments), align=1)

    return (Vector(array.dtype)(array, types.intp), build) if array.layout == "C" else None


@intrinsic
def store(typing: Any, array: Any, start: Any, vector: Any) -> Any:
    """The inverse of `load`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, array, arguments), align=1)

    fits = array.layout == "C" and array.dtype == vector.dtype
    return (types.void(array, types.intp, vector), build) if fits else None


@intrinsic
def full(typing: Any, value: Any, dtype: Any) -> Any:
    """`value` in every lane."""
    vector = Vector(dtype.dtype)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(vector.llvm(None), arguments[0], cgutils.int32_t(0))
        return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, LANES)(None))

    return vector(vector.dtype, dtype), build


@intrinsic
def lane_numbers(typing: Any, dtype: Any) -> Any:
    """0, 1, 2 and so on."""
    vector = Vector(dtype.dtype)
    return vector(dtype), lambda *_: vector.llvm(list(range(LANES)))


@intrinsic
def reverse(typing: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        order = ir.VectorType(cgutils.int32_t, LANES)(list(reversed(range(LANES))))
        return builder.shuffle_vector(arguments[0], arguments[0], order)

    return vector(vector), build


@intrinsic
def widen(typing: Any, vector: Any, dtype: Any) -> Any:
    """The same unsigned numbers in a wider type."""
    wide = Vector(dtype.dtype)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.zext(arguments[0], wide.llvm)

    return None if vector.dtype.signed else (wide(vector, dtype), build)


@intrinsic
def minimum(typing: Any, left: Any, right: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call(builder, "smin" if left.dtype.signed else "umin", left.llvm, *arguments)

    return left(left, left), build


@intrinsic
def absolute(typing: Any, vector: Any) -> Any:
    """Of the lanes read as signed. For a difference of bytes, that is the way round a circle."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call(builder, "abs", vector.llvm, arguments[0], cgutils.false_bit)

    return vector(vector), build


def _reduction(signed: str, unsigned: str) -> Callable[..., Any]:
    @intrinsic
    def reduce(typing: Any, vector: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            name = f"vector.reduce.{signed if vector.dtype.signed else unsigned}"
            return _call(builder, name, vector.llvm.element, *arguments)

        return vector.dtype(vector), build

    return reduce


total = _reduction("add", "add")
"""The sum of the lanes. Of `absolute(widen(a, int32) - widen(b, int32))` for bytes, added up in
a loop or not, LLVM makes the processor's instruction for a sum of absolute differences."""
largest = _reduction("smax", "umax")


def _define(operation: Callable[..., Any], instruction: str) -> None:
    @intrinsic
    def apply(typing: Any, left: Any, right: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return getattr(builder, instruction)(*arguments)

        return left(left, left), build

    def choose(left, right):  # type: ignore[no-untyped-def]  # numba compares annotations too
        if isinstance(left, Vector) and left == right:
            return lambda left, right: apply(left, right)
        return None

    extending.overload(operation)(choose)


_define(operator.add, "add")
_define(operator.sub, "sub")
_define(operator.mul, "mul")
_define(operator.and_, "and_")


def _saturating(operation: str) -> Callable[..., Any]:
    @intrinsic
    def apply(typing: Any, left: Any, right: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return _call(builder, f"{operation}.sat", left.llvm, *arguments)

        return left(left, left), build

    return apply


capped_sum = _saturating("uadd")
"""Of unsigned lanes. It stops at the type's largest number."""
excess = _saturating("usub")
"""How far the left lanes exceed the right ones, or zero."""


@intrinsic
def roll(typing: Any, vector: Any) -> Any:
    """Each lane moves up by one, and the last becomes the first."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        order = ir.VectorType(cgutils.int32_t, LANES)([LANES - 1, *range(LANES - 1)])
        return builder.shuffle_vector(arguments[0], arguments[0], order)

    return vector(vector), build


@intrinsic
def prefetch(typing: Any, array: Any, start: Any) -> Any:
    """Begin to bring `array.flat[start]` into the cache."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = builder.bitcast(_address(context, builder, array, arguments), cgutils.voidptr_t)
        to_read_into_second_cache = [cgutils.int32_t(option) for option in (0, 2, 1)]
        declared = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, declared, "llvm.prefetch.p0")
        builder.call(function, [address, *to_read_into_second_cache])

    return types.void(array, types.intp), build
