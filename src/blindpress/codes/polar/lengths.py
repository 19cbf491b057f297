"""The side information: each block's grade and each segment's length, written as their departures from a forecast."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress.codes.polar.bits import Words, add_word, lowest, word_at
from blindpress.codes.polar.code import Code
from blindpress.codes.polar.design import RATE_BITS, UNCODED, grade_step, padded_size, segment_at
from blindpress.native import simd
from blindpress.native.jit import inline, kernel

MALFORMED = -1
MOST_BITS_PER_NUMBER = 64

_UNARY_LIMIT = 6
Numbers = NDArray[np.int64]


@inline
def _number(words: Words, at: int, value: int, low_bits: int, writing: bool) -> tuple[int, int]:
    """Write or read a signed number in a Rice code that turns Exp-Golomb for outliers. Return it, and the next place.

    The number is folded to 0, 1, -1, 2 and so on. Each zero bit skips a bucket; the buckets hold ``2**low_bits``
    numbers each, and double from the `_UNARY_LIMIT`-th on. A one bit follows, then the place within the bucket.
    """
    folded, ahead = 2 * value - 1 if value > 0 else -2 * value, word_at(words, at)
    skipped = first = 0
    while (
        folded >= first + (1 << low_bits)
        if writing
        else skipped < 28 and not (ahead >> np.uint64(skipped)) & np.uint64(1)
    ):
        first, skipped = first + (1 << low_bits), skipped + 1
        low_bits += skipped >= _UNARY_LIMIT
    if writing:
        add_word(words, at + skipped, 1 | ((folded - first) << 1))
    else:
        folded = first + np.int64(lowest(ahead >> np.uint64(skipped + 1), low_bits)).item()
    return (folded + 1) >> 1 if folded & 1 else -(folded >> 1), at + skipped + 1 + low_bits


@inline
def _bit_length(number: int) -> int:
    return 64 - simd.leading_zeros(np.int64(number))


@kernel
def transcribe(
    words: Words,
    writing: bool,
    sizes: Numbers,
    like: Numbers,
    grades: Numbers,
    lengths: Numbers,
    firsts: Numbers,
    code: Code,
) -> int:
    """Write `grades` and `lengths` into zeroed `words`, or read them out. Return the bits used, or `MALFORMED`.

    Parameters
    ----------
    sizes, like
        For each block, its size, and the earlier block whose grade is the best guess at its own, or -1.
    lengths
        Of all the segments in order, an uncoded block counting as one. A reader gives room for as many as there may be.
    firsts
        Filled with the place in `lengths` at which each block begins, and then their number.
    """
    limit = 64 * (len(words) - 2)
    # For each kind of segment: how far above the forecast, and how far from it, lengths have lately been. Q4 steps.
    drift, spread = np.zeros((16, 16), np.int64), np.full((16, 16), -1)
    at = count = 0
    for block in range(len(sizes)):
        reference, firsts[block] = grades[like[block]] if like[block] >= 0 else UNCODED, count
        stride, is_distant = grade_step(sizes[block], code), 0 < reference < UNCODED and like[block] != block - 1
        guess = (reference + stride // 2) // stride
        change, at = _number(words, at, grades[block] // stride - guess, int(is_distant), writing)
        grades[block] = grade = (guess + change) * stride
        if not 0 <= grade <= UNCODED or at > limit or count == len(lengths):
            return MALFORMED
        if grade == UNCODED:
            lengths[count], count = sizes[block], count + 1
            continue
        start, padded = 0, padded_size(sizes[block])
        while start < padded:
            if count == len(lengths):
                return MALFORMED
            size, rate = segment_at(start, padded, grade, code.variance)
            expected, kind = ((16 * size * rate) >> RATE_BITS) // code.step, _kind(size, rate)
            if spread[kind] < 0:
                spread[kind] = min(expected // 4 + 4, 128 // code.step)
            guess = min(max((expected + drift[kind] + 8) >> 4, 0), -(-size // code.step))
            low_bits = _bit_length((spread[kind] * 5) >> 6)
            change, at = _number(words, at, -(-lengths[count] // code.step) - guess, low_bits, writing)
            steps = guess + change
            if not 0 <= steps * code.step < size + code.step or at > limit:
                return MALFORMED
            lengths[count] = min(steps * code.step, size)
            drift[kind] += (16 * steps - expected - drift[kind] + 4) >> 3
            spread[kind] += (16 * abs(change) - spread[kind]) >> 3
            start, count = start + size, count + 1
    firsts[len(sizes)] = count
    return at


@inline
def _kind(size: int, rate: int) -> Any:
    """Class a segment by its size, and by how many of its outputs should be erased, or else known."""
    rarer = min(rate, (1 << RATE_BITS) - rate)
    scarcity = min(_bit_length((size * rarer) >> (RATE_BITS + 1)), 7)
    return _bit_length(size), scarcity + 8 * (rarer < rate)
