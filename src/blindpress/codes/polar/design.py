"""The shape of the code: how a block is padded and cut into segments, and how a segment's outputs are ranked.

All of it treats the source as an erasure channel, whose erasure rate ``z`` a step of the transform turns into
``2z - z**2`` for the first half of the outputs and ``z**2`` for the second.
"""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress.codes.polar.code import Code
from blindpress.native.jit import inline, kernel

SHORTEST_SEGMENT, LONGEST_SEGMENT = 64, 8192
UNCODED = 256
"""A block's grade, from 0 up, says how hard it is to predict. At `UNCODED` it is kept as it is."""

RATE_BITS = 26
_CERTAIN = 1 << RATE_BITS
_RISK = _CERTAIN // 100


@functools.cache
def ranking(longest: int = LONGEST_SEGMENT, risk: int = _RISK, tilt: int = 0) -> NDArray[np.uint16]:
    """Rank the outputs of a segment by the erasure rate at which each runs this `risk` of erasure, by default 1 %.

    A `tilt`, in 256ths, moves up the outputs that would give a code words of low weight, as a Reed-Muller code's
    ranking does. That suits a list decoder that has a check to choose by.

    Returns
    -------
    ndarray of uint16, shape (2, 2 * longest)
        For a segment of ``n`` outputs, ``[0, n + r]`` is the output of rank ``r``, from the least predictable, and
        ``[1, n + i]`` is the rank of output ``i``.

    Examples
    --------
    >>> ranking()[0, 8:16]
    array([0, 1, 2, 4, 3, 5, 6, 7], dtype=uint16)
    """

    def root(rates: Any) -> Any:
        return np.sqrt(rates << RATE_BITS).astype(np.int64)  # IEEE square roots are exact up to 2**52.

    table, thresholds = np.zeros((2, 2 * longest), np.uint16), np.array([risk], np.int64)
    while (size := 2 * len(thresholds)) <= longest:
        thresholds = np.concatenate([_CERTAIN - root(_CERTAIN - thresholds), root(thresholds)])
        surplus = 2 * np.bitwise_count(np.arange(size)).astype(np.int64) - size.bit_length() + 1
        keys = thresholds + ((tilt * surplus * ((thresholds * (_CERTAIN - thresholds)) >> RATE_BITS)) >> 8)
        table[0, size : 2 * size] = order = np.argsort(keys, kind="stable")
        table[1, size + order] = np.arange(size)
    return table


@inline
def padded_size(size: int) -> int:
    padded = SHORTEST_SEGMENT
    while padded < size:
        padded *= 2
    return padded


@kernel
def places(size: int) -> NDArray[np.uint32]:
    """Scatter a block's bits over a codeword of `padded_size`, whose other places hold zeros."""
    mask, half_width = padded_size(size) - 1, 0
    while (1 << (2 * half_width)) <= mask:
        half_width += 1
    scattered = np.empty(size, np.uint32)
    for i in range(size):
        place = i
        for multiplier in 0x1E3779B1, 0x05EBCA6B, 0x42B2AE35:
            place = (place * multiplier + 1) & mask
            place ^= place >> half_width
        scattered[i] = place
    return scattered


@inline
def erasure_rate(grade: int) -> int:
    """Return the Q26 rate of a grade. Steps are finest near 0 and 1, where a block's rate varies least."""
    return 4 * grade * grade * (3 * UNCODED - 2 * grade)


@inline
def grade_step(size: int, code: Code) -> int:
    """Return what a block's grade is a multiple of. A finer grade would cost more than it tells of the lengths."""
    return 1 if code.nested else 8 if size <= (1 << 12) else 4 if size <= (1 << 14) else 2


@inline
def segment_at(start: int, padded: int, grade: int, variance: int) -> tuple[int, int]:
    """Return the size and the erasure rate of the segment that begins with output `start`.

    Outputs are halved until the number of erasures in each piece has at most this `variance`.
    """
    size, rate = padded, erasure_rate(grade)
    while size > SHORTEST_SEGMENT and (
        size > LONGEST_SEGMENT or size * ((rate * (_CERTAIN - rate)) >> RATE_BITS) > (variance << RATE_BITS)
    ):
        size //= 2
        squared = (rate * rate) >> RATE_BITS
        rate = squared if start & size else 2 * rate - squared
    return size, rate


@inline
def twist(length: int, word: int, code: Code) -> int:
    """Return by how many bits one word of a segment is rotated towards its low end, before the transform."""
    mixed = (((0 if code.nested else length) * 256 + word) * 0x1E3779B1) & 0xFFFFFFF
    return (((mixed ^ (mixed >> 14)) * 0x05EBCA6B) & 0xFFFFFFF) >> 22


@kernel
def guess_lengths(sizes: NDArray[np.int64], grades: NDArray[np.int64], code: Code) -> NDArray[np.int64]:
    """Return lengths for the segments of blocks that will very likely do, if the blocks are no harder than graded."""
    lengths = []
    for block in range(len(sizes)):
        start, padded = 0, padded_size(sizes[block])
        while start < padded and grades[block] < UNCODED:
            size, rate = segment_at(start, padded, grades[block], code.variance)
            erased = size * rate / _CERTAIN
            length = erased + 6 * np.sqrt(erased * (1 - erased / size)) + 2 * code.step
            lengths.append(min(int(length) // code.step * code.step, size))
            start += size
        if grades[block] == UNCODED:
            lengths.append(sizes[block])
    return np.array(lengths)
