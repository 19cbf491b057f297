"""An orthonormal colour transform, so that an error costs the same in every channel."""

import numpy as np
from numpy.typing import NDArray

_OPPONENT = (np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]]) / np.sqrt([[3], [2], [6]])).astype(np.float32)


def to_planes(samples: NDArray[np.uint8]) -> NDArray[np.float32]:
    """Turn grey or RGB samples (height, width, channels) into planes (channels, height, width)."""
    planes = np.moveaxis(samples, 2, 0).astype(np.float32, order="C")
    return planes if len(planes) == 1 else np.tensordot(_OPPONENT, planes, 1)


def from_planes(planes: NDArray[np.float32]) -> NDArray[np.uint8]:
    """Undo `to_planes`, to the nearest samples. `planes` may be overwritten."""
    planes = planes if len(planes) == 1 else np.tensordot(_OPPONENT.T, planes, 1)
    np.rint(planes.clip(0, 255, out=planes), out=planes)
    return np.moveaxis(planes, 0, 2).astype(np.uint8, order="C")
