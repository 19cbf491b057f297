"""Strings of bits, packed into 64-bit words from the lowest bit up, with a word to spare at the end.

This is the part of `bits` that needs only NumPy, for a sender that has no compiler.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Words = NDArray[np.uint64]


def new_words(bits: int) -> Words:
    return np.zeros(bits // 64 + 2, "<u8")


def from_bytes(data: Any) -> Words:
    words = np.empty(len(data) // 8 + 2, "<u8")
    words[-2:] = 0
    words.view(np.uint8)[: len(data)] = np.frombuffer(data, np.uint8)
    return words


def as_bytes(words: Words, bits: int) -> NDArray[np.uint8]:
    """View the bytes that hold the first `bits` bits."""
    return words.view(np.uint8)[: -(-bits // 8)]


def prefix(data: Any, bits: int) -> bytes:
    """Copy the first `bits` bits of a buffer, with zeros to fill the last byte."""
    kept = np.frombuffer(data, np.uint8, -(-bits // 8)).copy()
    kept[-1:] &= 0xFF >> (-bits % 8)
    return kept.tobytes()


def append(target: Words, at: int, rows: Words, bits: int) -> int:
    """Write `rows` of `bits` each into `target` from bit `at` on, where it holds only zeros. Return where they end."""
    for row in rows if bits % 64 else [rows.reshape(-1)]:
        index, shift = divmod(at, 64)
        target[index : index + len(row)] |= row << np.uint64(shift) if shift else row
        if shift:
            target[index + 1 : index + 1 + len(row)] |= row >> np.uint64(64 - shift)
        at += bits if bits % 64 else 64 * len(row)
    return at
