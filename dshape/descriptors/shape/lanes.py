"""What the warping kernel needs of `dshape.simd`'s vectors beyond their usual arithmetic."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from dshape.simd import LANES, intrinsic


def _saturating(operation: str) -> Callable[..., Any]:
    @intrinsic
    def apply(typing: Any, left: Any, right: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            name = f"llvm.{operation}.sat.v{LANES}{left.llvm.element}"
            declared = ir.FunctionType(left.llvm, [left.llvm, left.llvm])
            function = cgutils.get_or_insert_function(builder.module, declared, name)
            return builder.call(function, arguments)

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
