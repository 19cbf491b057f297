"""Huffman coding of a scan (T.81, annexes F and G), into 32-bit words whose first bit is the highest.

A **mask** has bit ``k`` set for some of the coefficients ``k`` of a block.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress.images.jpeg.order import END_OF_BLOCK, SIXTEEN_ZEROS, Order, block_at
from blindpress.native import simd
from blindpress.native.jit import inline, kernel

# A symbol and its number take at most a word. Besides those of its AC coefficients, a block has at most a DC
# difference, four runs of 16 zeros, an end-of-band run and the padding of an interval.
_SPARE_WORDS_PER_BLOCK = 5

Words = NDArray[np.uint32]
Blocks = NDArray[np.int16]


@inline
def _put(words: Words, at: int, bits: Any, count: Any) -> int:
    """Write up to 32 bits after the first `at`, and return the place after them."""
    index, window = np.uint64(at >> 5), (np.uint64(bits) << np.uint64(32 - count)) << np.uint64(32 - (at & 31))
    words[index] |= window >> np.uint64(32)
    words[index + np.uint64(1)] = window
    return at + count


@inline
def _bit_length(number: Any) -> Any:
    return 64 - np.int64(simd.leading_zeros(np.uint64(number)))


@inline
def _put_symbol(words: Words, at: int, codes: Any, symbol: int, bits: int, count: int) -> int:
    """Write a symbol, and the lowest `count` of some bits."""
    entry = np.int64(codes[np.uint64(symbol & 255)])
    return _put(words, at, ((entry >> 8) << count) | (bits & ((1 << count) - 1)), (entry & 255) + count)


@inline
def _put_number(words: Words, at: int, codes: Any, zeros: int, number: Any) -> int:
    size = _bit_length(abs(number))
    return _put_symbol(words, at, codes, (zeros << 4) | size, number - (number < 0), size)


@inline
def _masks(block: Blocks, order: Order) -> tuple[Any, Any]:
    """Return the AC coefficients of the band that this scan finds not to be zero, and those that earlier ones did."""
    band = (np.uint64(2) << np.uint64(order.last)) - (np.uint64(1) << np.uint64(max(order.first, 1)))
    sizes = simd.reinterpret(abs(simd.load(block, 0, 64)), np.uint16) >> order.low
    old = simd.bitmask(sizes > 1) & band if order.refining else np.uint64(0)
    return simd.bitmask(sizes != 0) & band & ~old, old


@inline
def _put_corrections(words: Words, at: int, block: Blocks, mask: Any, low: int) -> int:
    while mask:
        lowest = mask & (~mask + np.uint64(1))
        at = _put(words, at, (abs(np.int64(block[_bit_length(lowest) - 1])) >> low) & 1, 1)
        mask ^= lowest
    return at


@inline
def _put_band(words: Words, at: int, codes: Any, block: Blocks, new: Any, old: Any, order: Order) -> int:
    """Write the AC coefficients as far as the last that is `new`."""
    k, zeros, passed = max(order.first, 1), 0, np.uint64(0)
    while new:
        lowest = (new | old) & (~(new | old) + np.uint64(1))
        zeros, k = zeros + _bit_length(lowest) - 1 - k, _bit_length(lowest)
        while zeros > 15:
            at = _put_corrections(words, _put_symbol(words, at, codes, SIXTEEN_ZEROS, 0, 0), block, passed, order.low)
            zeros, passed = zeros - 16, np.uint64(0)
        if old & lowest:
            old, passed = old ^ lowest, passed | lowest
        else:
            value = np.int64(block[np.uint64(k - 1)])
            at = _put_number(words, at, codes, zeros, -(-value >> order.low) if value < 0 else value >> order.low)
            at = _put_corrections(words, at, block, passed, order.low)
            zeros, new, passed = 0, new ^ lowest, np.uint64(0)
    return at


@inline
def _put_run(words: Words, at: int, codes: Any, blocks: Blocks, stop: int, run: int, order: Order) -> int:
    """Write the end-of-band run, if any, of the blocks before MCU `stop`, and the correction bits that it covers."""
    if run:
        size = _bit_length(run) - 1
        at = _put_symbol(words, at, codes, size << 4, run, size)
    for mcu in range(stop - run, stop if order.refining else 0):
        block = blocks[block_at(order, mcu, 0)]
        new, old = _masks(block, order)
        covered = np.uint64(_bit_length(new))
        at = _put_corrections(words, at, block, (old >> covered) << covered, order.low)
    return at


@kernel
def _room(blocks: Blocks, order: Order) -> int:
    """Return a number of words that the scan cannot fill."""
    words = 2 + _SPARE_WORDS_PER_BLOCK * order.mcus * len(order.units)
    for mcu in range(order.mcus if order.last else 0):
        for unit in range(len(order.units)):
            values = simd.load(blocks, 64 * block_at(order, mcu, unit), 64)
            words += simd.total(simd.convert(values != 0, np.uint8))
    return words


@kernel
def encode(
    blocks: Blocks, order: Order, codes: NDArray[np.int32], padding: Any, longest_run: int, exceptions: Any
) -> tuple[Words, NDArray[np.int64]]:
    """Return the restart intervals of a scan without stuffing, and the byte at which each begins and the last ends.

    Parameters
    ----------
    blocks : ndarray of int16, shape (n, 64)
    codes
        From `huffman.for_encoding`.
    padding, longest_run, exceptions
        As in `scans.Choices`, but the exceptions are summed up, and end with -1.
    """
    words, limits = np.empty(_room(blocks, order), np.uint32), np.zeros(-(-order.mcus // order.interval) + 1, np.int64)
    words[0] = at = exception = 0
    for interval in range(len(limits) - 1):
        predictions, run, stop = np.zeros(4, np.int64), 0, min((interval + 1) * order.interval, order.mcus)
        for mcu in range(interval * order.interval, stop):
            for unit in range(len(order.units)):
                block, slot = blocks[block_at(order, mcu, unit)], order.units[unit, 3]
                repeats, dc = 0, np.int64(block[0]) >> order.low
                while exceptions[exception] == mcu * len(order.units) + unit:
                    repeats, exception = repeats + 1, exception + 1
                if not order.first and order.refining:
                    at = _put(words, at, dc & 1, 1)
                elif not order.first:
                    at, predictions[slot] = _put_number(words, at, codes[2 * slot], 0, dc - predictions[slot]), dc
                if not order.last:
                    continue
                (new, old), ac_codes = _masks(block, order), codes[2 * slot + 1]
                if new or repeats or run == longest_run:
                    at, run = _put_run(words, at, ac_codes, blocks, mcu, run, order), 0
                at, k = _put_band(words, at, ac_codes, block, new, old, order), max(_bit_length(new), 1)
                if order.first:
                    run += k <= order.last
                    continue
                for _ in range(min(repeats, (64 - k) // 16)):
                    at, k = _put_symbol(words, at, ac_codes, SIXTEEN_ZEROS, 0, 0), k + 16
                if k < 64:
                    at = _put_symbol(words, at, ac_codes, END_OF_BLOCK, 0, 0)
        at = _put_run(words, at, codes[1], blocks, stop, run, order)
        at = _put(words, at, padding[interval % len(padding)] & ((1 << (-at % 8)) - 1), -at % 8)
        limits[interval + 1] = at // 8
    return words[: (at + 31) // 32], limits
