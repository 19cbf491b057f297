"""A memory of which value followed which exact surroundings: little use in a photograph, much in a screenshot."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress.native import simd
from blindpress.native.jit import inline, kernel

_MOST_HITS = 15


class Matches:
    """A hash table for a page of `samples` samples. An entry is 12 bits of the key, 4 of hits and 16 of value."""

    def __init__(self, samples: int) -> None:
        self.table = np.zeros(1 << min(samples.bit_length() - 1, 20), np.uint32)

    def remember(self, facts: NDArray[np.int32], column: int, values: NDArray[np.uint16]) -> None:
        """Record each value under the two keys in its row of `facts`, from `column` on."""
        _remember(self.table, facts, column, values)


@inline
def locate(table: Any, key: Any) -> Any:
    mixed = np.uint64(np.uint32(key)) * np.uint64(0x9E3779B97F4A7C15)
    return mixed >> np.uint64(44) & np.uint64(len(table) - 1), np.int64(mixed >> np.uint64(32)) & 0xFFF


@inline
def recall(table: Any, key: Any) -> Any:
    """Return the value held for `key`, and by how many times it has outnumbered others: zero if there is none."""
    at, check = locate(table, key)
    entry = np.int64(table[at])
    return entry & 0xFFFF, entry >> 16 & _MOST_HITS if entry >> 20 == check else 0


@kernel
def _remember(table: Any, facts: Any, column: int, values: Any) -> None:
    for i in range(len(values)):
        for match in range(column, column + 2):
            simd.prefetch(table, locate(table, facts[np.uint64(min(i + 8, len(facts) - 1)), np.uint64(match)])[0])
            key = facts[i, np.uint64(match)]
            at, check = locate(table, key)
            held, hits = recall(table, key)
            hits = min(hits + 1, _MOST_HITS) if held == values[i] else hits >> 1
            table[at] = check << 20 | max(hits, 1) << 16 | (held if hits else values[i])
