"""Floating-point arithmetic on the vectors of `native.simd`, whose lanes hold the bits of the numbers.

The first operand is a vector, and the others are vectors or scalars. Unlike the integer functions, these may round
differently on different processors.
"""

from typing import Any

from llvmlite import ir
from numba.core import types
from numba.extending import intrinsic

from blindpress.native.vector import Vector, shuffle

_FUSED = ("contract",)
_function: Any = intrinsic  # Callers leave out the first parameter, which Numba's own annotations do not allow for.


def _emitter(operation: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = signature.return_type
        real = types.float32 if vector.dtype.bitwidth == 32 else types.float64
        reals = ir.VectorType(context.get_value_type(real), vector.lanes)

        def as_reals(value: Any, kind: Any) -> Any:
            if isinstance(kind, Vector):
                return builder.bitcast(value, reals)
            scalar = context.cast(builder, value, kind, real)
            first = builder.insert_element(ir.Constant(reals, None), scalar, ir.IntType(32)(0))
            return shuffle(builder, first, [0] * vector.lanes)

        return builder.bitcast(operation(builder, *map(as_reals, values, signature.args)), vector.llvm)

    return emit


@_function
def add(_: Any, a: Any, b: Any) -> Any:
    return a(a, b), _emitter(ir.IRBuilder.fadd)


@_function
def multiply(_: Any, a: Any, b: Any) -> Any:
    return a(a, b), _emitter(ir.IRBuilder.fmul)


@_function
def divide(_: Any, a: Any, b: Any) -> Any:
    return a(a, b), _emitter(ir.IRBuilder.fdiv)


@_function
def subtract_product(_: Any, a: Any, b: Any, c: Any) -> Any:
    """Return ``a - b * c``, in one instruction where the processor has it."""
    return a(a, b, c), _emitter(
        lambda builder, a, b, c: builder.fsub(a, builder.fmul(b, c, flags=_FUSED), flags=_FUSED)
    )


@_function
def magnitude(_: Any, a: Any) -> Any:
    """Clear the signs. The lanes become integers, which are ordered as the numbers are."""
    width = a.dtype.bitwidth
    mask = ir.Constant(a.llvm, [2 ** (width - 1) - 1] * a.lanes)
    integers = Vector(types.Integer.from_bitwidth(width), a.lanes)
    return integers(a), lambda _, builder, __, values: builder.and_(values[0], mask)
