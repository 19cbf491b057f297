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

from blindpress.codes.polar import list_decoder
from blindpress.codes.polar.design import padded_size, places, ranking
from blindpress.codes.polar.list_decoder import PATHS, SUREST, Buffer
from blindpress.codes.polar.syndrome import transform
from blindpress.native import simd
from blindpress.native.jit import kernel

Bits = NDArray[np.uint8]

LONGEST_BLOCK = 1 << 16
CHECK_BYTES = 3
"""With 32 candidates, a prefix that is too short gives a wrong block once in ``2**19`` tries."""

_REACH = 640


def stream_bytes(size: int) -> int:
    """Return the length of the whole stream of a block of `size` bits, which determines it whatever the LLRs."""
    return CHECK_BYTES + _padded_size(size) // 8


def stream(block: Bits) -> bytes:
    """Return the check and the ranked outputs of a block of bits, packed from the lowest bit up.

    Examples
    --------
    >>> stream(np.array([1] + 63 * [0], np.uint8))[CHECK_BYTES:].hex()
    '0100000000000000'
    """
    word = _padded(block, 0)
    outputs = _transformed(word).take(_ranking(len(word))[0])
    return _check(word).to_bytes(CHECK_BYTES, "little") + np.packbits(outputs, bitorder="little").tobytes()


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
    source = _padded(llrs + (llrs == 0), SUREST)
    order, ranks = _ranking(len(source))
    known = np.unpackbits(np.frombuffer(prefix[CHECK_BYTES:], np.uint8), bitorder="little")
    outputs = np.zeros(len(source), np.uint8)
    outputs[order[: len(known)]] = known
    leader = _transformed(outputs)  # Any word with these outputs. The decoder adds one whose outputs are zeros.

    tree, candidates, notes = _workspace(len(source))
    trunk = np.tile(source * (1 - 2 * leader.view(np.int8)), 2)
    list_decoder.decode(trunk, ranks, len(known), _REACH, np.False_, tree, candidates, notes)
    missing = int.from_bytes(prefix[:CHECK_BYTES], "little") ^ _check(leader)
    (lanes,) = np.nonzero(_checks_of_lanes(candidates, _weights()) == missing)
    if not len(lanes):
        return None
    word = leader ^ (candidates[lanes[0] :: PATHS] != 0)
    if len(word) == len(llrs):
        return word
    block = word.take(_places(len(llrs)))
    return block if np.count_nonzero(block) == np.count_nonzero(word) else None


_places = functools.lru_cache(16)(places)
_padded_size = padded_size.py_func  # type: ignore[attr-defined]


def _padded(values: NDArray[Any], filler: int) -> NDArray[Any]:
    size = _padded_size(len(values))
    if len(values) == size:
        return values
    padded = np.full(size, filler, values.dtype)
    padded[_places(len(values))] = values
    return padded


def _transformed(word: Bits) -> Bits:
    packed = np.packbits(word, bitorder="little")
    transform(packed.view("<u8"))
    return np.unpackbits(packed, bitorder="little")


def _ranking(size: int) -> NDArray[np.uint16]:
    return ranking(LONGEST_BLOCK)[:, size : 2 * size]


def _workspace(size: int) -> list[Buffer]:
    room = np.empty((5 * size + 1) * PATHS, np.int16)
    aligned = room[-room.ctypes.data % 64 // 2 :]  # A vector that straddles cache lines takes twice as long to load.
    return np.split(aligned, [2 * size * PATHS, 3 * size * PATHS])


@functools.cache
def _weights() -> NDArray[np.int32]:
    """Return what each bit of a word adds to its check."""
    words = np.frombuffer(hashlib.shake_128(b"blindpress check").digest(4 * LONGEST_BLOCK), "<i4")
    return words & (1 << 8 * CHECK_BYTES) - 1


def _check(word: Bits) -> int:
    return int(np.bitwise_xor.reduce(_weights()[: len(word)] * word))


@kernel
def _checks_of_lanes(candidates: Buffer, weights: NDArray[np.int32]) -> NDArray[np.int32]:
    checks = simd.splat(np.int32(0), PATHS)
    for i in range(len(candidates) // PATHS):
        checks ^= simd.convert(simd.load(candidates, i * PATHS, PATHS), np.int32) & weights[i]
    found = np.empty(PATHS, np.int32)
    simd.store(found, 0, checks)
    return found
