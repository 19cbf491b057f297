"""Huffman decoding of a scan (T.81, annexes F and G), from 32-bit words whose first bit is the highest."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress.images.jpeg.order import SIXTEEN_ZEROS, Order, block_at
from blindpress.native.jit import inline, kernel

MALFORMED = -1
SLACK_BYTES = 288  # The end of the data is looked for after each block, which takes at most 64 * 33 bits.

Words = NDArray[np.uint32]


@inline
def _peek(words: Words, at: int, count: int) -> Any:
    """Return up to 32 bits from bit `at` on."""
    index = np.uint64(at >> 5)
    window = (np.uint64(words[index]) << np.uint64(32)) | np.uint64(words[index + np.uint64(1)])
    return np.int64((window << np.uint64(at & 31)) >> np.uint64(32)) >> (32 - count)


@inline
def _symbol(words: Words, at: int, lookup: NDArray[np.uint16], table: int) -> tuple[Any, Any, Any]:
    """Return a symbol or `MALFORMED`, the signed number whose size its low half gives, and the place after both."""
    ahead = _peek(words, at, 32)
    entry = np.int64(lookup[np.uint64(table), np.uint64(ahead >> 16)])
    length, size = entry >> 8, entry & 15
    bits = (ahead >> (32 - length - size)) & ((1 << size) - 1)
    number = bits if 2 * bits >= 1 << size else bits - (1 << size) + 1
    return entry & 255 if length else MALFORMED, number, at + length + size


@inline
def _correct(words: Words, at: int, block: Any, k: int, zeros: int, order: Order) -> tuple[int, int]:
    """Go from coefficient `k` past some `zeros` to the next, reading a bit of each other on the way."""
    while k <= order.last and (zeros or block[k]):
        if block[k]:
            block[k] += (_peek(words, at, 1) << order.low) * (1 if block[k] > 0 else -1)
            at += 1
        else:
            zeros -= 1
        k += 1
    return k, at


@inline
def _band(words: Words, at: int, lookup: Any, table: int, block: Any, order: Order) -> tuple[int, int, int, int]:
    """Read AC coefficients as far as the end of the band or of the block.

    Return the length of the end-of-band run that begins here or `MALFORMED`, the coefficient at which it does, how many
    runs of 16 zeros led up to it, and the place after it.
    """
    k, idle = max(order.first, 1), 0
    while k <= order.last:
        symbol, number, at = _symbol(words, at, lookup, table)
        zeros = symbol >> 4
        if not symbol & 15 and symbol != SIXTEEN_ZEROS:
            return (1 << zeros) + _peek(words, at, zeros), k, idle, at + zeros
        if order.refining:
            k, at = _correct(words, at, block, k, zeros, order)
        else:
            k += zeros
        if symbol == MALFORMED or k > order.last:
            return MALFORMED, k, idle, at
        block[np.uint64(k)] = number << order.low
        k, idle = k + 1, 0 if number else idle + 1
    return 0, k, idle, at


@kernel
def decode(
    words: Words, limits: Any, lookup: NDArray[np.uint16], order: Order, blocks: NDArray[np.int16], ends: Any
) -> tuple[int, NDArray[np.int64]]:
    """Add what a scan says to `blocks`, of shape (n, 64).

    Parameters
    ----------
    words
        The restart intervals without their stuffing, and then `SLACK_BYTES`.
    limits, ends : ndarray of int64
        The bit at which each interval begins, and then the end of the last; and room for where its blocks end.

    Returns
    -------
    longest_run : int
        The most blocks in an end-of-band run, and at least 1; or `MALFORMED`.
    exceptions : ndarray of int64, shape (n, 2)
        The place in the scan of each block with a needless run of zeros, and 0; or of each block before which an
        end-of-band run ended needlessly, and the length of that run.
    """
    exceptions, longest_run = [(0, 0)], 1  # The first only gives the list its type.
    for interval in range(len(ends)):
        at, predictions, run, left = limits[interval], np.zeros(4, np.int64), 0, 0
        for mcu in range(interval * order.interval, min((interval + 1) * order.interval, order.mcus)):
            for unit in range(len(order.units)):
                block, slot, k = blocks[block_at(order, mcu, unit)], order.units[unit, 3], order.first
                if not k and order.refining:
                    block[0] |= _peek(words, at, 1) << order.low
                    at += 1
                elif not k:
                    size, difference, at = _symbol(words, at, lookup, 2 * slot)
                    predictions[slot] += difference
                    block[0] = predictions[slot] << order.low
                    left = 0 if 0 <= size < 16 else MALFORMED
                if order.last and not left:
                    left, k, idle, at = _band(words, at, lookup, 2 * slot + 1, block, order)
                    for _ in range(0 if order.first else idle):
                        exceptions.append((mcu * len(order.units) + unit, 0))
                    if run and left and k == order.first:
                        exceptions.append((mcu, run))
                    run, longest_run = left, max(longest_run, left)
                if left > 0 and order.refining:
                    at = _correct(words, at, block, k, 64, order)[1]
                if left == MALFORMED or (left > 1 and not order.first) or at > limits[interval + 1]:
                    return MALFORMED, np.empty((0, 2), np.int64)
                left = max(left - 1, 0)
        ends[interval] = at
    return longest_run, np.array(exceptions)[1:]
