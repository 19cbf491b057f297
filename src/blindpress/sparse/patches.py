"""Cutting a picture into square patches, and joining them again."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def to_patches(planes: NDArray[Any], side: int = 8) -> NDArray[Any]:
    """Cut `planes` (..., height, width) into a new array of rows (..., patches, side ** 2), in reading order.

    Where a side is not a multiple of `side`, the last row or column of pixels is repeated.

    Examples
    --------
    >>> to_patches(np.array([[1, 2, 3], [4, 5, 6]]), 2).tolist()
    [[1, 2, 4, 5], [3, 3, 6, 6]]
    """
    *leading, height, width = planes.shape
    padded = np.pad(planes, [(0, 0)] * len(leading) + [(0, -height % side), (0, -width % side)], "edge")
    grid = padded.reshape(*leading, -(-height // side), side, -1, side)
    return grid.swapaxes(-3, -2).reshape(*leading, -1, side * side)


def from_patches(patches: NDArray[Any], height: int, width: int) -> NDArray[Any]:
    """Undo `to_patches`, giving planes of shape (..., height, width)."""
    *leading, _, size = patches.shape
    side = round(size**0.5)
    rows = -(-height // side)
    grid = patches.reshape(*leading, rows, -1, side, side).swapaxes(-3, -2)
    return grid.reshape(*leading, rows * side, -1)[..., :height, :width]
