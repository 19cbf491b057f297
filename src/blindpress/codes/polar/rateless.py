"""A syndrome that grows on request, for a decoder that can ask for more.

A block's stream is a check, followed by all the outputs of one polar transform from the least predictable on. Both are
linear in the block. The decoder takes any prefix, lists the likeliest blocks that have it, and keeps the one whose
check matches.
"""

import functools
import hashlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress.codes.polar import bits
from blindpress.codes.polar.coset import new_tree, new_workspace, search_coset, unpad
from blindpress.codes.polar.design import RATE_BITS, padded_size, ranking
from blindpress.codes.polar.list_decoder import PATHS, Buffer
from blindpress.codes.polar.syndrome import padded_block, transform
from blindpress.native import simd
from blindpress.native.jit import kernel

Bits = NDArray[np.uint8]

LONGEST_BLOCK = 1 << 16
CHECK_BYTES = 3
"""With 32 candidates, a prefix that is too short gives a wrong block once in ``2**19`` tries."""

_REACH = 640
_ranking = functools.partial(ranking, LONGEST_BLOCK, (1 << RATE_BITS) // 20, 8)  # 1 % shorter than with no tilt.


def stream_bytes(size: int) -> int:
    """Return the length of the whole stream of a block of `size` bits, which determines it whatever the LLRs."""
    return CHECK_BYTES + padded_size.py_func(size) // 8  # type: ignore[attr-defined]


def stream(block: Bits) -> bytes:
    """Return the check and the ranked outputs of a block of bits, packed from the lowest bit up.

    Examples
    --------
    >>> stream(np.array([1] + 63 * [0], np.uint8))[CHECK_BYTES:].hex()
    '0100000000000000'
    """
    words = padded_block(bits.from_bytes(np.packbits(block, bitorder="little")), 0, len(block))
    check = _check(np.unpackbits(words.view(np.uint8), bitorder="little"))
    transform(words)
    outputs = np.unpackbits(words.view(np.uint8), bitorder="little")
    ranked = outputs.take(_ranking()[0, len(outputs) : 2 * len(outputs)])
    return check.to_bytes(CHECK_BYTES, "little") + np.packbits(ranked, bitorder="little").tobytes()


def decode(llrs: Buffer, prefix: bytes) -> Bits | None:
    """Return the block whose stream begins with `prefix`, or None if that takes a longer one.

    Parameters
    ----------
    llrs : ndarray of int16, shape (n,)
        ``32 log2(P(0) / P(1))`` for each bit, with ``n`` up to `LONGEST_BLOCK`.
    prefix
        No longer than the whole stream.
    """
    if len(prefix) <= CHECK_BYTES:
        return None
    check, syndrome = int.from_bytes(prefix[:CHECK_BYTES], "little"), prefix[CHECK_BYTES:]
    trunk = new_tree(llrs, zeros := np.zeros(len(llrs), np.uint8))
    word, workspace = np.empty(len(trunk) // 2, np.int16), new_workspace(len(trunk) // 2)
    search_coset(trunk, 8 * len(syndrome), bits.from_bytes(syndrome), 0, _ranking(), _REACH, workspace, word)
    (lanes,) = np.nonzero(_checks_of_lanes(workspace[1], _weights()) == (check ^ _check(word != 0)))
    if not len(lanes):
        return None
    word ^= workspace[1][lanes[0] :: PATHS]
    block = unpad(word, zeros)
    return block if np.count_nonzero(block) == np.count_nonzero(word) else None  # Padding is zeros.


@functools.cache
def _weights() -> NDArray[np.int32]:
    """Return what each bit of a word adds to its check."""
    words = np.frombuffer(hashlib.shake_128(b"blindpress check").digest(4 * LONGEST_BLOCK), "<i4")
    return words & ((1 << (8 * CHECK_BYTES)) - 1)


def _check(word: NDArray[Any]) -> int:
    return int(np.bitwise_xor.reduce(_weights()[: len(word)] * word))


@kernel
def _checks_of_lanes(candidates: Buffer, weights: NDArray[np.int32]) -> NDArray[np.int32]:
    """Return the check of each of the list decoder's words. `candidates` has shape (n * `PATHS`,)."""
    checks = simd.splat(np.int32(0), PATHS)
    for i in range(len(candidates) // PATHS):
        checks ^= simd.convert(simd.load(candidates, i * PATHS, PATHS), np.int32) & weights[i]
    found = np.empty(PATHS, np.int32)
    simd.store(found, 0, checks)
    return found
