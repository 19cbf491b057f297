"""Reading and writing strings of bits inside kernels. `words` says how they are packed."""

from typing import Any

import numpy as np

from blindpress.codes.polar.words import Words as Words
from blindpress.codes.polar.words import as_bytes as as_bytes
from blindpress.codes.polar.words import from_bytes as from_bytes
from blindpress.codes.polar.words import new_words as new_words
from blindpress.codes.polar.words import prefix as prefix
from blindpress.native.jit import inline, kernel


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
