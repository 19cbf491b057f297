"""Rows of samples packed into whole bytes, most significant bit first, as PNG, TIFF, BMP, Netpbm and PDF store them."""

import imagecodecs
import numpy as np
from numpy.typing import NDArray

from blindpress.images.bands import Samples, sample_type


def pack_rows(samples: Samples, depth: int) -> NDArray[np.uint8]:
    """Return a row of bytes for each row of a page.

    Examples
    --------
    >>> pack_rows(np.array([[[1], [2], [3]]], np.uint8), 4).tobytes().hex()
    '1230'
    """
    rows = samples.reshape(len(samples), -1)
    if depth % 8 == 0:
        return np.ascontiguousarray(rows, f">u{depth // 8}").view(np.uint8)
    packed = imagecodecs.packints_encode(np.ascontiguousarray(rows), depth, runlen=rows.shape[1])
    return np.frombuffer(packed, np.uint8).reshape(len(rows), -1)


def unpack_rows(data: bytes, height: int, count: int, depth: int) -> Samples:
    """Undo `pack_rows`, for `height` rows of `count` samples. Too few bytes raise a `ValueError`."""
    packed, dtype = np.frombuffer(data, np.uint8, height * -(-count * depth // 8)), sample_type(2**depth - 1)
    if depth % 8 == 0:
        return packed.view(f">u{depth // 8}").astype(dtype).reshape(height, count)
    return imagecodecs.packints_decode(packed.tobytes(), dtype, depth, runlen=count).reshape(height, count)
