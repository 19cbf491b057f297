"""Cutting a picture into square patches, and joining them again."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from blindpress.errors import UsageError
from blindpress.sparse.arrays import numeric, require_count


def to_patches(planes: ArrayLike, side: int = 8) -> NDArray[Any]:
    """Cut a plane (height, width) into a new array of rows (patches, side ** 2), in reading order.

    Several planes may be stacked along a first axis. Where a side is not a multiple of `side`, the last row or
    column of pixels is repeated.

    Examples
    --------
    >>> to_patches([[1, 2, 3], [4, 5, 6]], 2).tolist()
    [[1, 2, 4, 5], [3, 3, 6, 6]]
    """
    planes = numeric(planes, "the planes", 2, 3)
    require_count(side, "the side of a patch", 1)
    if not planes.size:
        raise UsageError(f"the shape of the planes is {planes.shape}", "give at least one pixel")
    *leading, height, width = planes.shape
    padded = np.pad(planes, [(0, 0)] * len(leading) + [(0, -height % side), (0, -width % side)], "edge")
    grid = padded.reshape(*leading, -(-height // side), side, -1, side)
    return grid.swapaxes(-3, -2).reshape(*leading, -1, side * side)


def from_patches(patches: ArrayLike, height: int, width: int) -> NDArray[Any]:
    """Undo `to_patches`, giving planes of this `height` and `width`."""
    patches = numeric(patches, "the patches", 2, 3)
    require_count(height, "the height", 1)
    require_count(width, "the width", 1)
    *leading, count, size = patches.shape
    side = max(math.isqrt(size), 1)
    rows, columns = -(-height // side), -(-width // side)
    if (count, size) != (rows * columns, side * side):
        raise UsageError(
            f"patches of shape {patches.shape} do not cover {height} x {width} pixels",
            "give one square patch in each row, and the height and width that they were cut from",
        )
    grid = patches.reshape(*leading, rows, columns, side, side).swapaxes(-3, -2)
    return grid.reshape(*leading, rows * side, columns * side)[..., :height, :width]
