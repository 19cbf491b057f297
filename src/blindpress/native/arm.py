"""The operations whose NEON instructions LLVM does not find by itself. Each emits nothing where there is none."""

from typing import Any

from llvmlite import ir

from blindpress.native.vector import call, join, split

_BYTES, _SUMS = ir.VectorType(ir.IntType(8), 16), ir.VectorType(ir.IntType(32), 4)


def permute(builder: Any, value: Any, numbers: Any) -> Any:
    """Emit `simd.permute` for 16-bit lanes, as lookups of bytes in a table of two or four registers."""
    if value.type.element.width != 16 or value.type.count not in (16, 32):
        return None
    table = [builder.bitcast(piece, _BYTES) for piece in split(builder, value, 8)]
    byte_pairs = builder.add(builder.mul(numbers, numbers.type(0x0202)), numbers.type(0x0100))
    found = [
        call(builder, f"llvm.aarch64.neon.tbl{len(table)}.{{}}", _BYTES, *table, builder.bitcast(wanted, _BYTES))
        for wanted in split(builder, byte_pairs, 8)
    ]
    return builder.bitcast(join(builder, found), value.type)


def dot_pairs(builder: Any, a: Any, b: Any) -> Any:
    """Emit `simd.dot_pairs` as widening products and pairwise sums."""
    if a.type.count % 8:
        return None
    pieces = zip(split(builder, a, 4), split(builder, b, 4), strict=True)
    products = [call(builder, "llvm.aarch64.neon.smull.v4i32", _SUMS, *piece) for piece in pieces]
    pairs = zip(products[::2], products[1::2], strict=True)
    return join(builder, [call(builder, "llvm.aarch64.neon.addp.{}", _SUMS, *pair) for pair in pairs])
