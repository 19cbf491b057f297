"""Two operations whose x86 instructions LLVM does not find by itself. Each emits nothing where there is none."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils

from blindpress.native.vector import call, join, shuffle


def permute(context: Any, builder: Any, value: Any, numbers: Any) -> Any:
    """Emit `simd.permute` for 16-bit lanes. LLVM loses the pattern when it hoists the lane numbers out of a loop."""
    if value.type.element.width != 16 or value.type.count not in (16, 32):
        return None
    if _has_feature(context, "avx512vl") and _has_feature(context, "avx512bw"):
        return call(builder, f"llvm.x86.avx512.permvar.hi.{16 * value.type.count}", value.type, value, numbers)
    return _permute_by_bytes(builder, value, numbers) if _has_feature(context, "avx2") else None


def dot_pairs(context: Any, builder: Any, a: Any, b: Any) -> Any:
    """Emit `simd.dot_pairs`. LLVM loses the pattern when an operand is one pair, repeated."""
    for feature, lanes, name in ("avx512bw", 32, "avx512.pmaddw.d.512"), ("avx2", 16, "avx2.pmadd.wd"):
        if _has_feature(context, feature) and a.type.count % lanes == 0:
            sums, starts = ir.VectorType(cgutils.int32_t, lanes // 2), range(0, a.type.count, lanes)
            pieces = ([shuffle(builder, value, range(start, start + lanes)) for value in (a, b)] for start in starts)
            return join(builder, [call(builder, f"llvm.x86.{name}", sums, *piece) for piece in pieces])
    return None


def _has_feature(context: Any, feature: str) -> bool:
    return f"+{feature}" in context.codegen().magic_tuple()[2].split(",")


def _permute_by_bytes(builder: Any, value: Any, numbers: Any) -> Any:
    """Emit a permutation of 16-bit lanes for AVX2, which can only look bytes up among eight lanes at a time."""
    words, octets = ir.VectorType(ir.IntType(16), 16), ir.VectorType(ir.IntType(8), 32)
    pieces = []
    for start in range(0, value.type.count, 16):
        wanted, piece = shuffle(builder, numbers, range(start, start + 16)), ir.Constant(words, None)
        byte_pairs = builder.add(builder.mul(wanted, words([0x0202] * 16)), words([0x0100] * 16))
        for first in range(0, value.type.count, 8):
            table = builder.bitcast(shuffle(builder, value, [*range(first, first + 8)] * 2), octets)
            found = call(builder, "llvm.x86.avx2.pshuf.b", octets, table, builder.bitcast(byte_pairs, octets))
            is_here = builder.icmp_signed(">=", wanted, words([first] * 16))
            piece = builder.select(is_here, builder.bitcast(found, words), piece)
        pieces.append(piece)
    return join(builder, pieces)
