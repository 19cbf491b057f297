"""Functions on vectors, for use inside kernels.

`lanes` is always a compile-time constant. An `index` counts elements from the start of a C-contiguous array of any
shape, and is not checked against its bounds.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from blindpress.native import arm, target, x86
from blindpress.native.vector import Vector, as_vector, call, common_vector, join, shuffle, split

_instructions = arm if target.NEON else x86


def _function(typer: Any) -> Any:
    """Define a function from its typer, which returns a signature and an emitter as `intrinsic` asks."""
    return intrinsic(prefer_literal=True)(typer)


def _address(context: Any, builder: Any, signature: Any, values: Any, pointee: Any) -> Any:
    array, index = signature.args[:2]
    data = context.make_array(array)(context, builder, values[0]).data
    element = builder.gep(data, [context.cast(builder, values[1], index, types.intp)])
    return builder.bitcast(element, pointee.as_pointer())


@_function
def load(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Read `lanes` consecutive elements."""
    if array.layout != "C" or not isinstance(lanes, types.IntegerLiteral):
        return None
    vector = Vector(array.dtype, lanes.literal_value)
    return vector(array, index, lanes), lambda context, builder, signature, values: builder.load(
        _address(context, builder, signature, values, vector.llvm), align=1
    )


@_function
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write a vector over consecutive elements of its type."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values, vector.llvm), align=1)

    return (types.void(array, index, vector), emit) if array.layout == "C" and array.dtype == vector.dtype else None


@_function
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start to bring an element into the cache."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature, values, cgutils.int8_t)
        for_reading, keep_close, as_data = map(cgutils.int32_t, (0, 3, 1))
        call(builder, "llvm.prefetch.p0", ir.VoidType(), address, for_reading, keep_close, as_data)

    return types.void(array, index), emit


@_function
def gather(_: Any, array: Any, index: Any, offsets: Any) -> Any:
    """Read the element at ``index + offset`` for each lane of `offsets`."""
    vector = Vector(array.dtype, offsets.lanes)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start = _address(context, builder, signature, values, vector.llvm.element)
        gathered = ir.Constant(vector.llvm, None)
        for lane in map(cgutils.int32_t, range(vector.lanes)):
            element = builder.load(builder.gep(start, [builder.extract_element(values[2], lane)]))
            gathered = builder.insert_element(gathered, element, lane)
        return gathered

    return vector(array, index, offsets), emit


@_function
def scatter(_: Any, array: Any, index: Any, offsets: Any, vector: Any) -> Any:
    """Write each lane of `vector` at ``index + offset``, from the first lane to the last."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        start = _address(context, builder, signature, values, vector.llvm.element)
        for lane in map(cgutils.int32_t, range(vector.lanes)):
            offset, element = (builder.extract_element(value, lane) for value in values[2:])
            builder.store(element, builder.gep(start, [offset]))

    return (types.void(array, index, offsets, vector), emit) if array.dtype == vector.dtype else None


@_function
def gather_runs(_: Any, array: Any, index: Any, offsets: Any, length: Any) -> Any:
    """Read `length` consecutive elements from ``index + offset`` for each lane of `offsets`, one run after another."""
    if not isinstance(length, types.IntegerLiteral):
        return None
    run, runs = Vector(array.dtype, length.literal_value), Vector(array.dtype, length.literal_value * offsets.lanes)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start = _address(context, builder, signature, values, run.llvm.element)
        lanes = (builder.extract_element(values[2], cgutils.int32_t(lane)) for lane in range(offsets.lanes))
        firsts = (builder.bitcast(builder.gep(start, [lane]), run.llvm.as_pointer()) for lane in lanes)
        return join(builder, [builder.load(first, align=1) for first in firsts])

    return runs(array, index, offsets, length), emit


@_function
def transpose(_: Any, vector: Any, width: Any) -> Any:
    """Turn a matrix that lies row by row, `width` lanes to a row, into one that lies column by column.

    The lanes have 32 bits. Both sides are powers of two, with at least 8 rows and 4 columns.
    """
    if not isinstance(width, types.IntegerLiteral) or vector.dtype.bitwidth != 32:
        return None
    # LLVM makes poor code of one wide shuffle.
    method = _transpose_by_parting if target.AVX512 else _transpose_by_squares
    return vector(vector, width), lambda _, builder, __, values: method(builder, values[0], width.literal_value)


def _transpose_by_parting(builder: Any, matrix: Any, width: int) -> Any:
    """Part even lanes from odd, again and again. With AVX-512 that takes an instruction for every 16."""
    pieces = split(builder, matrix, 16)
    for _ in range(width.bit_length() - 1):
        pairs = list(zip(pieces[::2], pieces[1::2], strict=True))
        pieces = [shuffle(builder, low, range(first, 32, 2), high) for first in (0, 1) for low, high in pairs]
    return join(builder, pieces)


def _transpose_by_squares(builder: Any, matrix: Any, width: int) -> Any:
    """Transpose squares of 4 x 4, two at a time. No lane then leaves its 128 bits, which is slow without AVX-512."""

    def interleave(a: Any, b: Any, lanes: tuple[int, ...]) -> list[Any]:
        """Draw on the low two lanes of each four of `a` and `b`, and then on the high two."""
        return [shuffle(builder, a, (lane + half + at for half in (0, 4) for lane in lanes), b) for at in (0, 2)]

    quads, columns = split(builder, matrix, 4), [list[Any]() for _ in range(width)]
    for left in range(0, width, 4):
        strip = quads[left // 4 :: width // 4]
        for top in range(0, len(strip), 8):
            rows = [join(builder, [strip[row], strip[row + 4]]) for row in range(top, top + 4)]
            upper, lower = interleave(rows[0], rows[1], (0, 8, 1, 9)), interleave(rows[2], rows[3], (0, 8, 1, 9))
            found = interleave(upper[0], lower[0], (0, 1, 8, 9)) + interleave(upper[1], lower[1], (0, 1, 8, 9))
            for column, piece in enumerate(found, left):
                columns[column].append(piece)
    return join(builder, [piece for column in columns for piece in column])


@_function
def splat(_: Any, value: Any, lanes: Any) -> Any:
    """Repeat a scalar, whose type the lanes take."""
    if not isinstance(lanes, types.IntegerLiteral):
        return None
    vector = Vector(types.unliteral(value), lanes.literal_value)
    return vector(value, lanes), lambda context, builder, _, values: as_vector(
        context, builder, values[0], value, vector
    )


@_function
def lane_numbers(_: Any, like: Any) -> Any:
    """Return 0, 1, 2 and so on, in the type of `like`."""
    return like(like), lambda *_: ir.Constant(like.llvm, list(range(like.lanes)))


@_function
def lane(_: Any, vector: Any, number: Any) -> Any:
    """Return one lane."""
    return vector.dtype(vector, number), lambda _, builder, __, values: builder.extract_element(*values)


@_function
def convert(_: Any, vector: Any, dtype: Any) -> Any:
    """Widen or truncate each lane to `dtype`."""
    converted = Vector(dtype.instance_type, vector.lanes)

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        if converted.llvm.element.width <= vector.llvm.element.width:
            return builder.trunc(values[0], converted.llvm) if converted.llvm != vector.llvm else values[0]
        return (builder.sext if vector.sign == "s" else builder.zext)(values[0], converted.llvm)

    return converted(vector, dtype), emit


@_function
def reinterpret(_: Any, vector: Any, dtype: Any) -> Any:
    """View the same bytes as lanes of `dtype`."""
    view = Vector(dtype.instance_type, vector.lanes * vector.dtype.bitwidth // dtype.instance_type.bitwidth)
    return view(vector, dtype), lambda _, builder, __, values: builder.bitcast(values[0], view.llvm)


@_function
def float_bits(_: Any, vector: Any) -> Any:
    """Return the bits of the single-precision number that is nearest to each int32 lane."""
    floats = ir.VectorType(ir.FloatType(), vector.lanes)
    return vector(vector), lambda _, builder, __, values: builder.bitcast(builder.sitofp(*values, floats), vector.llvm)


@_function
def where(_: Any, mask: Any, a: Any, b: Any) -> Any:
    """Take each lane from `a` where `mask` holds, and from `b` elsewhere."""
    vector = common_vector(a, b)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        assert vector
        return builder.select(
            values[0],
            as_vector(context, builder, values[1], a, vector),
            as_vector(context, builder, values[2], b, vector),
        )

    return (vector(mask, a, b), emit) if vector else None


@_function
def bitmask(_: Any, mask: Any) -> Any:
    """Return the uint64 whose bit ``i`` is lane ``i`` of a comparison."""
    return types.uint64(mask), lambda _, builder, __, values: builder.zext(
        builder.bitcast(values[0], ir.IntType(mask.lanes)), ir.IntType(64)
    )


def _lanewise(name: str) -> Any:
    def typer(_: Any, a: Any, b: Any) -> Any:
        vector = common_vector(a, b)

        def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
            assert vector
            operands = (as_vector(context, builder, *pair, vector) for pair in zip(values, (a, b), strict=True))
            return call(builder, f"llvm.{vector.sign}{name}.{{}}", vector.llvm, *operands)

        return (vector(a, b), emit) if vector else None

    return _function(typer)


def _reduction(name: str) -> Any:
    def typer(_: Any, vector: Any) -> Any:
        llvm_name = f"llvm.vector.reduce.{name.format(sign=vector.sign)}.{{}}"
        return vector.dtype(vector), lambda _, builder, __, values: call(
            builder, llvm_name, vector.llvm.element, *values
        )

    return _function(typer)


minimum, maximum = _lanewise("min"), _lanewise("max")
add_saturating, subtract_saturating = _lanewise("add.sat"), _lanewise("sub.sat")
least, greatest, total = _reduction("{sign}min"), _reduction("{sign}max"), _reduction("add")
union = _reduction("or")


@_function
def leading_zeros(_: Any, value: Any) -> Any:
    """Count the zero bits above the highest one, in an integer or in each lane."""
    value = types.unliteral(value)
    name = "llvm.ctlz.{}" if isinstance(value, Vector) else f"llvm.ctlz.i{value.bitwidth}"

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        if isinstance(value, Vector) and not target.NEON and (counted := x86.leading_zeros(builder, *values)):
            return counted
        return call(builder, name, values[0].type, *values, cgutils.false_bit)

    return value(value), emit


@_function
def popcount(_: Any, vector: Any) -> Any:
    """Count the set bits of each lane."""
    return vector(vector), lambda _, builder, __, values: call(builder, "llvm.ctpop.{}", vector.llvm, *values)


@_function
def permute(_: Any, vector: Any, sources: Any) -> Any:
    """Fill each lane from the lane of `vector` that `sources` names, modulo the number of lanes."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        numbers = builder.and_(values[1], ir.Constant(sources.llvm, [vector.lanes - 1] * vector.lanes))
        if permuted := _instructions.permute(builder, values[0], numbers):
            return permuted
        permuted = values[0]
        for lane in map(cgutils.int32_t, range(vector.lanes)):
            element = builder.extract_element(values[0], builder.extract_element(numbers, lane))
            permuted = builder.insert_element(permuted, element, lane)
        return permuted

    return (vector(vector, sources), emit) if sources.llvm == vector.llvm else None


@_function
def sort(_: Any, vector: Any) -> Any:
    """Put the lanes in ascending order, with Batcher's bitonic network."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        lanes, value = range(vector.lanes), values[0]
        for merge in range(1, vector.lanes.bit_length()):
            for partner in [2**merge - 1] + [2**bit for bit in reversed(range(merge - 1))]:
                other = shuffle(builder, value, (lane ^ partner for lane in lanes))
                low, high = (
                    call(builder, f"llvm.{vector.sign}{e}.{{}}", vector.llvm, value, other) for e in ("min", "max")
                )
                is_lower = [lane < (lane ^ partner) for lane in lanes]
                value = builder.select(ir.Constant(ir.VectorType(ir.IntType(1), vector.lanes), is_lower), low, high)
        return value

    return vector(vector), emit


@_function
def dot_pairs(_: Any, a: Any, b: Any) -> Any:
    """Multiply int16 lanes and add each pair of products, giving half as many int32 lanes."""
    sums = Vector(types.int32, a.lanes // 2)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        if summed := _instructions.dot_pairs(builder, *values):
            return summed
        products = builder.mul(*(builder.sext(value, Vector(types.int32, a.lanes).llvm) for value in values))
        return builder.add(*(shuffle(builder, products, range(first, a.lanes, 2)) for first in (0, 1)))

    return (sums(a, b), emit) if a == b and a.dtype == types.int16 else None
