"""Comparing the surroundings of a tile with a place in the dictionary, a row to a lane and a pixel to a bit.

A tile's window is the 32 rows by 24 columns that have it in the middle. The dictionary is an int32 array of shape
(groups, rows): a word has 31 pixels of a row, of which the next group's word repeats all but the first 8, and is
negative once that row is finished. The window at ``place`` is thus the words from ``place >> 3`` on, shifted right by
``place & 7``.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress.native import simd
from blindpress.native.jit import inline
from blindpress.schemes.layered.layouts.pyramid.canvas import MARGIN

Words = NDArray[np.int32]
ROWS, COLUMNS = 32, 24
ABOVE, LEFT = 12, 8
MATCHES = 8
INK, KNOWN = 0, ROWS  # Where a tile's own window has its two sets of rows.

_WHOLE_ROW = (1 << COLUMNS) - 1


def mask(pixels: NDArray[np.bool_]) -> Words:
    """Pack an array whose last axes are a window's rows and columns."""
    return (pixels << np.arange(COLUMNS)).sum(-1).astype(np.int32)


@inline
def read_own(canvas: NDArray[np.int8], top: Any, left: Any, own: Words) -> None:
    """Write which pixels are ink, and which are known, in the window of the tile at a row and column of the page."""
    for row in range(ROWS):
        line = min(max(MARGIN + top - ABOVE + row, 0), len(canvas) - 1)
        pixels = simd.load(canvas, line * canvas.shape[1] + MARGIN + left - LEFT, 32)
        own[INK + row], own[KNOWN + row] = simd.bitmask(pixels > 0), simd.bitmask(pixels != 0) & _WHOLE_ROW


@inline
def compare(words: Words, place: Any, own: Words, first: Any, last: Any) -> Any:
    """Return the known pixels that differ at a place, and those of them that lie in a glyph there.

    The glyph is the columns from `first` to `last`, widened to the nearest that have no ink. Glyphs beside it may
    differ, and say nothing of it. Where a row is not finished, half of the own ink counts as different.
    """
    there, ink = simd.load(words, place >> 3, ROWS) >> (place & 7), simd.load(own, INK, ROWS)
    different = simd.where(there < 0, there ^ ink, ink & 0x0F0F0F) & simd.load(own, KNOWN, ROWS)
    inked = (np.int64(simd.union(there)) & _WHOLE_ROW) | ((2 << last) - (1 << first))
    rightwards = (inked + (1 << last)) ^ inked
    gap = 63 - simd.leading_zeros((~inked & ((1 << first) - 1)) | 1)
    return different, different & ((rightwards | ((1 << last) - 1)) & (-1 << gap))


@inline
def count(rows: Any) -> Any:
    """Count the bits of a window."""
    return np.int32(simd.total(simd.popcount(simd.reinterpret(rows, np.uint64))))
