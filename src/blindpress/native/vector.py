"""A Numba type for a vector of integers held in registers, and its operators.

Numba vectorises simple loops by itself, but cannot express a value whose lanes are the paths of a list decoder, or
the accumulators of a matrix product. A `Vector` is an LLVM vector: arithmetic wraps at the width of its lanes, a
scalar operand is converted and repeated in every lane, and a comparison gives a vector of booleans. LLVM picks the
instructions, so results are the same on every processor.
"""

import operator
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import lower_builtin, models, register_model, type_callable


class Vector(types.Type):
    """`lanes` integers or booleans of type `dtype`."""

    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype}, {lanes})")

    @property
    def llvm(self) -> Any:
        return ir.VectorType(ir.IntType(getattr(self.dtype, "bitwidth", 1)), self.lanes)

    @property
    def sign(self) -> str:
        """The letter that marks signed and unsigned operations in LLVM's names."""
        return "s" if getattr(self.dtype, "signed", False) else "u"


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


def shuffle(builder: Any, value: Any, lanes: Any, more: Any = None) -> Any:
    """Emit the vector of the listed lanes of `value`, whose numbering goes on through `more`."""
    lanes = list(lanes)
    return builder.shuffle_vector(value, more or value, ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), lanes))


def split(builder: Any, value: Any, lanes: int) -> list[Any]:
    """Emit the consecutive pieces of a vector, of `lanes` each."""
    return [shuffle(builder, value, range(first, first + lanes)) for first in range(0, value.type.count, lanes)]


def join(builder: Any, pieces: list[Any]) -> Any:
    """Emit the concatenation of a power-of-two number of like vectors."""
    if len(pieces) == 1:
        return pieces[0]
    low, high = join(builder, pieces[: len(pieces) // 2]), join(builder, pieces[len(pieces) // 2 :])
    return shuffle(builder, low, range(2 * low.type.count), high)


def as_vector(context: Any, builder: Any, value: Any, kind: Any, vector: Vector) -> Any:
    """Emit `value`, of Numba type `kind`, as a `vector`: a scalar is converted and repeated."""
    if isinstance(kind, Vector):
        return value
    scalar = context.cast(builder, value, kind, vector.dtype)
    first = builder.insert_element(ir.Constant(vector.llvm, None), scalar, ir.IntType(32)(0))
    return shuffle(builder, first, [0] * vector.lanes)


def call(builder: Any, name: str, returns: Any, *arguments: Any) -> Any:
    """Emit a call of an LLVM intrinsic. ``{}`` in its name stands for the type of the first argument."""
    first = arguments[0].type
    suffix = f"v{first.count}{first.element}" if isinstance(first, ir.VectorType) else ""
    signature = ir.FunctionType(returns, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name.format(suffix)), arguments)


def common_vector(*kinds: Any) -> Vector | None:
    """Return the one vector type among operands that are otherwise integers."""
    vectors = {kind for kind in kinds if not isinstance(kind, types.Integer)}
    return vectors.pop() if len(vectors) == 1 and isinstance(next(iter(vectors)), Vector) else None


def _define_binary(function: Any, emit: Any, *, compares: bool = False) -> None:
    """Make ``function(a, b)`` work lane by lane, as ``emit(builder, vector type, a, b)``."""

    def typer(a: Any, b: Any) -> Vector | None:
        vector = common_vector(a, b)
        return Vector(types.boolean, vector.lanes) if vector and compares else vector

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = next(kind for kind in signature.args if isinstance(kind, Vector))
        operands = (as_vector(context, builder, *pair, vector) for pair in zip(values, signature.args, strict=True))
        return emit(builder, vector, *operands)

    type_callable(function)(lambda _: typer)
    for operands in (Vector, Vector), (Vector, types.Integer), (types.Integer, Vector):
        lower_builtin(function, *operands)(lower)


def _define_unary(function: Any, emit: Any) -> None:
    type_callable(function)(lambda _: lambda a: a if isinstance(a, Vector) else None)
    lower_builtin(function, Vector)(lambda _, builder, __, values: emit(builder, *values))


def _instruction(signed: str, unsigned: str = "") -> Any:
    return lambda builder, vector, a, b: getattr(builder, signed if vector.sign == "s" else unsigned or signed)(a, b)


def _comparison(symbol: str) -> Any:
    return lambda builder, vector, a, b: (builder.icmp_signed if vector.sign == "s" else builder.icmp_unsigned)(
        symbol, a, b
    )


def _divide(builder: Any, vector: Vector, a: Any, b: Any) -> Any:
    """Processors have no integer division for vectors. That of doubles is exact for lanes of up to 32 bits.

    The quotient is rounded towards zero, so it is Python's only where it is not negative.
    """
    doubles = ir.VectorType(ir.DoubleType(), vector.lanes)
    return builder.fptosi(builder.fdiv(builder.sitofp(a, doubles), builder.sitofp(b, doubles)), vector.llvm)


_INSTRUCTIONS = {
    "add": ["add"],
    "sub": ["sub"],
    "mul": ["mul"],
    "and": ["and_"],
    "or": ["or_"],
    "xor": ["xor"],
    "lshift": ["shl"],
    "rshift": ["ashr", "lshr"],
}
for _name, _instructions in _INSTRUCTIONS.items():
    _define_binary(getattr(operator, f"__{_name}__"), _instruction(*_instructions))
    _define_binary(getattr(operator, f"__i{_name}__"), _instruction(*_instructions))
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
    _define_binary(getattr(operator, _name), _comparison(_symbol), compares=True)
_define_binary(operator.floordiv, _divide)
_define_unary(operator.neg, lambda builder, a: builder.neg(a))
_define_unary(operator.invert, lambda builder, a: builder.not_(a))
_define_unary(abs, lambda builder, a: call(builder, "llvm.abs.{}", a.type, a, cgutils.false_bit))
