"""Bicubic resampling (Keys, 1981), with the anti-aliasing that super-resolution papers assume."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Floats = NDArray[np.float32]


def resize(picture: NDArray[Any], height: int, width: int) -> Floats:
    """Resample a picture of shape (rows, columns, channels), without rounding or clipping its values."""
    resized = np.empty((height, width, picture.shape[2]), np.float32)
    for channel in range(picture.shape[2]):
        plane = Image.fromarray(picture[..., channel].astype(np.float32))
        resized[..., channel] = np.asarray(plane.resize((width, height), Image.Resampling.BICUBIC))
    return resized


def reduced_size(height: int, width: int, scale: int) -> tuple[int, int]:
    """Return each side divided by `scale` and rounded up."""
    return -(-height // scale), -(-width // scale)


def reduce(picture: NDArray[Any], scale: int) -> Floats:
    """Shrink a picture to its `reduced_size`.

    The last row and column are first repeated up to a multiple of `scale`, so that a small pixel always stands for
    exactly ``scale x scale`` large ones: enlarging and then cropping gives the original grid.

    Examples
    --------
    >>> reduce(np.full((5, 4, 1), 7), 4).tolist()
    [[[7.0]], [[7.0]]]
    """
    height, width = picture.shape[:2]
    if height % scale or width % scale:
        picture = np.pad(picture, ((0, -height % scale), (0, -width % scale), (0, 0)), mode="edge")
    return resize(picture, *reduced_size(height, width, scale))


def enlarge(picture: NDArray[Any], scale: int) -> Floats:
    """Multiply each side of a picture by `scale`."""
    return resize(picture, picture.shape[0] * scale, picture.shape[1] * scale)
