"""Strings of bits, packed into 64-bit words from the lowest bit up, with a word to spare at the end."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress.native.jit import inline, kernel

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


@inline
def bit_at(words: Words, position: Any) -> Any:
    return (words[np.uint64(position) >> np.uint64(6)] >> (np.uint64(position) & np.uint64(63))) & np.uint64(1)


@inline
def word_at(words: Words, position: Any) -> Any:
    """Return the 64 bits from `position` on."""
    index, shift = np.uint64(position) >> np.uint64(6), np.uint64(position) & np.uint64(63)
    return (words[index] >> shift) | ((words[index + np.uint64(1)] << np.uint64(1)) << (np.uint64(63) - shift))


@inline
def add_word(words: Words, position: Any, word: Any) -> None:
    """Set the bits of `word` from `position` on."""
    index, shift = np.uint64(position) >> np.uint64(6), np.uint64(position) & np.uint64(63)
    words[index] |= np.uint64(word) << shift
    words[index + np.uint64(1)] |= (np.uint64(word) >> np.uint64(1)) >> (np.uint64(63) - shift)


@inline
def lowest(word: Any, count: Any) -> Any:
    """Keep the lowest `count` bits of a word: all of them from 64 up."""
    return word if count >= 64 else word & ((np.uint64(1) << np.uint64(count)) - np.uint64(1))


@kernel
def copy(source: Words, start: int, count: int, target: Words, at: int) -> None:
    """Copy `count` bits from bit `start` on into a zeroed `target`, from bit `at` on."""
    for done in range(0, count, 64):
        add_word(target, at + done, lowest(word_at(source, start + done), count - done))
