"""Applies a local operation to a large picture in bounded memory, with no seams."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from blindpress.restore import pixels
from blindpress.restore.bicubic import Floats


def in_tiles(
    operation: Callable[[Floats], Floats],
    picture: NDArray[Any],
    *,
    scale: int,
    channels: int,
    dtype: DTypeLike,
    side: int,
    margin: int,
    stride: int,
) -> NDArray[Any]:
    """Return ``operation(picture)``, clipped, computing it a tile at a time.

    Parameters
    ----------
    operation
        Maps a tile with values from 0 to 1 to one that is `scale` times as large, with `channels` channels.
    picture : ndarray, shape (height, width, inputs)
    dtype
        The type of the result.
    side
        About the most rows and columns that a tile contributes.
    margin
        How far from an input pixel the operation looks. Tiles overlap by this much, and the overlap is thrown away.
    stride
        Tiles start at multiples of this, so that a network which subsamples sees the same grid in each.
    """
    height, width = picture.shape[:2]
    result = np.empty((height * scale, width * scale, channels), dtype)
    spans = [_spans(length, side, margin, stride, scale) for length in (height, width)]
    for rows, columns in itertools.product(*spans):
        read, kept, written = zip(rows, columns, strict=True)
        pixels.store(operation(pixels.to_unit(picture[read]))[kept], result[written])
    return result


def _spans(length: int, side: int, margin: int, stride: int, scale: int) -> list[tuple[slice, slice, slice]]:
    """Cut an axis into near-equal parts: what to read, what to keep of the output, and where it belongs."""
    step = -(-length // (-(-length // side) * stride)) * stride
    spans = []
    for start in range(0, length, step):
        stop, first = min(start + step, length), max(start - margin, 0) // stride * stride
        kept = slice((start - first) * scale, (stop - first) * scale)
        spans.append((slice(first, stop + margin), kept, slice(start * scale, stop * scale)))
    return spans
