"""Decoding a syndrome: take any word that has it, the coset leader, and add the likeliest whose syndrome is zero."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress.codes.polar import list_decoder
from blindpress.codes.polar.bits import Words, bit_at
from blindpress.codes.polar.design import padded_size, places
from blindpress.codes.polar.list_decoder import PATHS, SUREST, Buffer
from blindpress.codes.polar.syndrome import transform
from blindpress.native import simd
from blindpress.native.jit import kernel


@kernel
def new_tree(llrs: Buffer, flips: NDArray[np.uint8]) -> Buffer:
    """Return a tree of LLRs whose root is those of the padded block, once `flips` are added to its bits.

    `llrs` and `flips` have shape (n,). The tree is twice `padded_size` long, and its second half is the root.
    """
    size, padded = len(llrs), padded_size(len(llrs))
    tree = np.empty(2 * padded, np.int16)
    root = tree[padded:] if size == padded else tree[:size]
    for i in range(size):
        llr = llrs[i] if llrs[i] else np.int16(1)
        root[i] = -llr if flips[i] else llr
    if size < padded:
        tree[padded:] = SUREST
        scattered = places(size)
        for i in range(size):
            tree[padded + scattered[i]] = root[i]
    return tree


@kernel
def unpad(word: Buffer, flips: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Undo `new_tree` for a decoded `word` of masks: return the block's bits, of the shape of `flips`."""
    if len(flips) < len(word):
        word = word[places(len(flips))]
    bits = np.empty_like(flips)
    for i in range(len(flips)):
        bits[i] = (word[i] & 1) ^ flips[i]
    return bits


@kernel
def new_workspace(size: int) -> tuple[Buffer, Buffer, Buffer]:
    """Return the `llrs`, `bits` and `notes` that the list decoder needs for words of up to `size` bits."""
    vectors = size * PATHS
    room = np.empty(5 * vectors + PATHS, np.int16)
    room = room[-room.ctypes.data % 64 // 2 :]  # A vector that straddles cache lines takes twice as long to load.
    return room[: 2 * vectors], room[2 * vectors : 3 * vectors], room[3 * vectors :]


@kernel
def search_coset(
    trunk: Buffer, length: int, syndrome: Words, at: int, ranking: Any, reach: int, workspace: Any, leader: Buffer
) -> int:
    """List the likeliest words whose syndrome is the `length` bits from bit `at` on, and return the lane of the best.

    Parameters
    ----------
    trunk : ndarray of int16, shape (2 n,)
        The LLRs, after as much room. It is used up.
    workspace
        From `new_workspace`. Bit ``i`` of each word, less the leader's, is left in vector ``i`` of its `bits`.
    leader : ndarray of int16, shape (n,) or longer
        Filled with the coset leader, as masks.
    """
    size = len(trunk) // 2
    llrs, words = trunk[size:], np.zeros(size // 64, np.uint64)
    for rank in range(length):
        output = ranking[0, size + rank]
        words[output >> 6] |= bit_at(syndrome, at + rank) << np.uint64(output & 63)
    transform(words)
    for i in range(0, size, PATHS):
        word = simd.splat(np.int32(words[i >> 6] >> np.uint64(i & 63)), PATHS)
        flip = -simd.convert((word >> simd.lane_numbers(word)) & 1, np.int16)
        simd.store(leader, i, flip)
        simd.store(llrs, i, (simd.load(llrs, i, PATHS) ^ flip) - flip)
    return list_decoder.decode(trunk, ranking[1, size : 2 * size], length, reach, np.bool_(False), *workspace)
