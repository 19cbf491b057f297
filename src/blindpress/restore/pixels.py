"""The arrays that `restore` accepts, and the way between their values and the networks' range of 0 to 1."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from blindpress.errors import UsageError
from blindpress.restore.bicubic import Floats

# Noise takes a float picture past 0 and 1, but never this far; one that runs to 255 would be restored to nonsense.
MAX_FLOAT = 16


def checked(picture: ArrayLike) -> NDArray[Any]:
    """Return a grey or RGB picture with the shape (height, width, channels), or raise a `UsageError`."""
    if getattr(picture, "mode", None) in ("P", "YCbCr", "HSV", "LAB"):
        raise UsageError("the samples of this image are not grey levels or RGB", 'call convert("RGB") on it first')
    array = np.asarray(picture)
    if array.ndim not in (2, 3) or array.shape[2:] not in ((), (1,), (3,)) or not array.size:
        raise UsageError(f"a picture cannot have the shape {array.shape}", "give (height, width) or (height, width, 3)")
    if array.dtype.kind == "f":
        if not -MAX_FLOAT <= array.min() <= array.max() <= MAX_FLOAT:
            raise UsageError("the picture's values are not numbers near 0 to 1", "scale a float picture to that range")
    elif array.dtype.kind != "u" or array.dtype.itemsize > 2:
        raise UsageError(f"a picture cannot be of type {array.dtype}", "give uint8, uint16, or floats from 0 to 1")
    return np.atleast_3d(array)


def white(dtype: DTypeLike) -> int:
    """Return the value of white: the largest integer of the type, or 1 for floats."""
    kind = np.dtype(dtype)
    return 1 if kind.kind == "f" else 256**kind.itemsize - 1


def to_unit(picture: NDArray[Any]) -> Floats:
    return np.divide(picture, white(picture.dtype), dtype=np.float32)


def from_unit(unit: Floats) -> NDArray[np.uint8]:
    return np.rint(unit.clip(0, 1) * 255).astype(np.uint8)


def store(unit: Floats, destination: NDArray[Any]) -> None:
    """Clip values to the range of 0 to 1, and write them in the destination's own range. `unit` is overwritten."""
    unit.clip(0, 1, out=unit)
    if destination.dtype.kind != "f":
        unit *= white(destination.dtype)
        np.rint(unit, out=unit)
    # A network's channels lie apart in memory, and NumPy interleaves them far faster one at a time.
    for channel in range(destination.shape[2]):
        destination[..., channel] = unit[..., channel]
