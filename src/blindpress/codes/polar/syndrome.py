"""The relay's side of the code: a linear map, with no knowledge of the source."""

import numpy as np
from numpy.typing import NDArray

from blindpress.codes.polar.bits import Words, add_word, bit_at, copy, word_at
from blindpress.codes.polar.code import Code
from blindpress.codes.polar.design import UNCODED, padded_size, places, segment_at, twist
from blindpress.native.jit import kernel

_FIRST_HALVES = tuple(np.uint64((2**64 - 1) // (2 ** (1 << step) + 1)) for step in range(6))


@kernel
def transform(words: Words) -> None:
    """Apply the polar transform, which is its own inverse, to a power-of-two number of words in place.

    Examples
    --------
    >>> words = np.array([0b1101], np.uint64)
    >>> transform(words)
    >>> f"{words[0]:04b}"
    '1011'
    """
    for i in range(len(words)):
        word = words[i]
        for step in range(6):
            word ^= (word >> np.uint64(1 << step)) & _FIRST_HALVES[step]
        words[i] = word
    half = 1
    while half < len(words):
        for start in range(0, len(words), 2 * half):
            for i in range(start, start + half):
                words[np.uint64(i)] ^= words[np.uint64(i + half)]
        half *= 2


@kernel
def shrink(
    source: Words,
    sizes: NDArray[np.int64],
    grades: NDArray[np.int64],
    lengths: NDArray[np.int64],
    code: Code,
    order: NDArray[np.uint16],
    target: Words,
) -> None:
    """Turn consecutive blocks of `source` into consecutive syndromes in `target`, which starts as zeros.

    Parameters
    ----------
    sizes, grades
        Of each block.
    lengths
        How many outputs to keep of each segment of each block. An uncoded block counts as one segment.
    order
        The first row of `design.ranking`.
    """
    read = written = segment = 0
    for block in range(len(sizes)):
        size, grade = sizes[block], grades[block]
        if grade == UNCODED:
            copy(source, read, size, target, written)
            written, segment = written + size, segment + 1
        else:
            outputs, start = padded_block(source, read, size), 0
            transform(outputs)
            while start < 64 * len(outputs):
                span, length = segment_at(start, 64 * len(outputs), grade, code.variance)[0], lengths[segment]
                if length:
                    _keep(outputs[start // 64 : (start + span) // 64], length, code, order[span:], target, written)
                start, written, segment = start + span, written + length, segment + 1
        read += size


@kernel
def _keep(segment: Words, length: int, code: Code, order: NDArray[np.uint16], target: Words, at: int) -> None:
    """Twist the transformed `segment`, of n / 64 words, and write the first `length` outputs in `order` at bit `at`."""
    transform(segment)
    for i in range(len(segment)):
        turn = np.uint64(twist(length, i, code))
        segment[i] = (segment[i] >> turn) | (segment[i] << ((np.uint64(64) - turn) & np.uint64(63)))
    transform(segment)
    for first in range(0, length, 64):
        word = np.uint64(0)
        for rank in range(first, min(first + 64, length)):
            word |= bit_at(segment, order[np.uint64(rank)]) << np.uint64(rank - first)
        add_word(target, at + first, word)


@kernel
def padded_block(source: Words, start: int, size: int) -> Words:
    """Return `size` bits from bit `start` on, scattered over a word of `padded_size` if they do not fill one."""
    words = np.zeros(padded_size(size) // 64, np.uint64)
    if size == 64 * len(words):
        for i in range(len(words)):
            words[i] = word_at(source, start + 64 * i)
    else:
        scattered = places(size)
        for i in range(size):
            words[scattered[i] >> 6] |= bit_at(source, start + i) << np.uint64(scattered[i] & 63)
    return words
