"""A quick forecast of whether a page's glyphs repeat closely enough for a dictionary to help."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

_SIDE, _LEFT = 8, 3
_MOST_PIXELS = 4096  # Along each side. The middle of a larger page speaks for it.


def repeated_share(page: NDArray[Any]) -> float:
    """Return the share of the ink's upper left corners whose square of 8 x 8 is ornate, and has been seen before.

    The edges of rules repeat too, but other contexts foresee those. They lack the rows and columns that differ.

    Examples
    --------
    >>> glyph = np.pad(np.tri(6, dtype=np.uint8), 5)
    >>> repeated_share(np.tile(glyph, (2, 2))), repeated_share(np.pad(np.eye(1), 9))
    (0.75, 0.0)
    """
    middle = page[tuple(slice(max(side - _MOST_PIXELS, 0) // 2, (side + _MOST_PIXELS) // 2) for side in page.shape)]
    ink = middle != (2 * np.count_nonzero(middle) >= middle.size)
    squares = sliding_window_view(ink, (_SIDE + 1, _SIDE))  # Each has the row above it first.
    is_corner = squares[..., 1, _LEFT].copy()
    for row, column in (0, _LEFT - 1), (0, _LEFT), (0, _LEFT + 1), (1, _LEFT - 1):
        is_corner &= ~squares[..., row, column]
    found = squares[np.divmod(np.flatnonzero(is_corner), is_corner.shape[1])][:, 1:]
    changes = np.minimum(np.diff(found, axis=1).any(2).sum(1), np.diff(found, axis=2).any(1).sum(1))
    ornate = np.packbits(found[changes >= _SIDE // 2].ravel()).view(np.uint64)
    return (len(ornate) - len(np.unique(ornate))) / max(len(found), 1)
