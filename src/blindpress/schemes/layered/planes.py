"""Between shuffled samples and the bit planes that carry them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress.codes.polar.bits import Words, add_word, bit_at, word_at
from blindpress.native import simd
from blindpress.native.jit import brief, kernel
from blindpress.schemes.layered.arrays import Bits, Values


@kernel
def pack(values: NDArray[Any], planes: int, words: Words, at: int) -> None:
    """Write one plane of the flat `values` after another, from the lowest, into zeroed `words` from bit `at` on."""
    whole = len(values) // 64 * 64
    for plane in range(planes):
        for i in range(0, whole, 64):
            add_word(words, at + i, simd.bitmask((simd.load(values, i, 64) & (1 << plane)) != 0))
        for i in range(whole, len(values)):
            add_word(words, at + i, (values[i] >> plane) & 1)
        at += len(values)


@brief
def unpack(words: Words, at: int, count: int) -> Bits:
    """Return `count` bits from bit `at` on, one to a byte."""
    plane = np.empty(count, np.uint8)
    whole = count // 32 * 32
    for i in range(0, whole, 32):
        word = simd.splat(np.uint32(word_at(words, at + i)), 32)
        simd.store(plane, i, simd.convert((word >> simd.lane_numbers(word)) & 1, np.uint8))
    for i in range(whole, count):
        plane[i] = bit_at(words, at + i)
    return plane


@brief
def add_plane(values: Values, plane: int, bits: Bits) -> None:
    """Set bit `plane` of each value from `bits`."""
    for i in range(len(values)):
        values[i] |= bits[i] << plane


def join_planes(words: Words, at: int, planes: int, stride: int, values: Values) -> Values:
    """Undo `pack` into zeroed `values`, for planes that begin `stride` bits apart."""
    for plane in range(planes):
        add_plane(values, plane, unpack(words, at + plane * stride, len(values)))
    return values
