"""The operations whose x86 instructions LLVM does not find by itself. Each emits nothing where there is none."""

from typing import Any

from llvmlite import ir

from blindpress.native import target
from blindpress.native.vector import call, join, shuffle, split


def permute(builder: Any, value: Any, numbers: Any) -> Any:
    """Emit `simd.permute` for 16-bit lanes. LLVM loses the pattern when it hoists the lane numbers out of a loop."""
    if value.type.element.width != 16 or value.type.count not in (16, 32):
        return None
    if target.AVX512:
        return call(builder, f"llvm.x86.avx512.permvar.hi.{16 * value.type.count}", value.type, value, numbers)
    return _permute_by_bytes(builder, value, numbers) if target.AVX2 else None


def dot_pairs(builder: Any, a: Any, b: Any) -> Any:
    """Emit `simd.dot_pairs`. LLVM loses the pattern when an operand is one pair, repeated."""
    for present, lanes, name in (target.AVX512, 32, "avx512.pmaddw.d.512"), (target.AVX2, 16, "avx2.pmadd.wd"):
        if present and a.type.count % lanes == 0:
            sums = ir.VectorType(ir.IntType(32), lanes // 2)
            pieces = zip(split(builder, a, lanes), split(builder, b, lanes), strict=True)
            return join(builder, [call(builder, f"llvm.x86.{name}", sums, *piece) for piece in pieces])
    return None


def leading_zeros(builder: Any, value: Any) -> Any:
    """Emit `simd.leading_zeros` for 32-bit lanes, from the exponent of a float. Only AVX-512 has an instruction."""
    words = value.type
    if target.AVX512 or words.element.width != 32:
        return None
    # With a zero below the highest one, the conversion cannot round up to the next power of two.
    thinned = builder.and_(value, builder.not_(builder.lshr(value, words(1))))
    floats = builder.sitofp(thinned, ir.VectorType(ir.FloatType(), words.count))
    zeros = builder.sub(words(158), builder.lshr(builder.bitcast(floats, words), words(23)))
    return call(builder, "llvm.smin.{}", words, call(builder, "llvm.smax.{}", words, zeros, words(0)), words(32))


def _permute_by_bytes(builder: Any, value: Any, numbers: Any) -> Any:
    """Emit a permutation of 16-bit lanes for AVX2, which can only look bytes up within each half of a register.

    So each register is consulted as it is and with its halves swapped. An index whose top bit is set finds zero.
    """
    words, octets = ir.VectorType(ir.IntType(16), 16), ir.VectorType(ir.IntType(8), 32)
    pieces = []
    for wanted in split(builder, numbers, 16):
        byte_pairs = builder.bitcast(builder.add(builder.mul(wanted, words(0x0202)), words(0x0100)), octets)
        piece = octets(0)
        for first in range(0, value.type.count, 8):
            table = builder.bitcast(shuffle(builder, value, (first ^ lane for lane in range(16))), octets)
            within = builder.xor(byte_pairs, octets([(2 * first) ^ (byte & 16) for byte in range(32)]))
            found = call(builder, "llvm.x86.avx2.pshuf.b", octets, table, builder.add(within, octets(0x70)))
            piece = builder.or_(piece, found)
        pieces.append(builder.bitcast(piece, words))
    return join(builder, pieces)
