"""A memory of which value followed which exact surroundings: little use in a photograph, much in a screenshot.

It is a hash table of ``(check << 20) | (hits << 16) | value``, with 12 bits of the key as check. All come in lanes.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress.native import simd
from blindpress.native.jit import inline

Table = NDArray[np.int32]
_MOST_HITS = 15


def new_table(samples: int) -> Table:
    """Return an empty table for a page of this many samples."""
    return np.zeros(1 << min(samples.bit_length() - 1, 20), np.int32)


@inline
def _locate(table: Table, keys: Any) -> Any:
    mixed = (keys ^ (keys >> 15)) * 0x1E3779B1
    return (mixed >> 12) & (len(table) - 1), (keys * 0x05EBCA6B) & (-1 << 20)


@inline
def recall(table: Table, keys: Any) -> Any:
    """Return the value held for each key, and by how many times it has outnumbered others: zero if there is none."""
    places, checks = _locate(table, keys)
    entries = simd.gather(table, 0, places)
    return entries & 0xFFFF, simd.where((entries & (-1 << 20)) == checks, (entries >> 16) & _MOST_HITS, 0)


@inline
def remember(table: Table, keys: Any, values: Any) -> None:
    places, checks = _locate(table, keys)
    held, hits = recall(table, keys)
    hits = simd.where(held == values, simd.minimum(hits + 1, _MOST_HITS), hits >> 1)
    simd.scatter(table, 0, places, checks | (simd.maximum(hits, 1) << 16) | simd.where(hits > 0, held, values))
