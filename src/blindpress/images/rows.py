"""Rows of samples packed into whole bytes, most significant bit first, as PNG, TIFF, BMP, Netpbm and PDF store them."""

import numpy as np
from numpy.typing import NDArray

from blindpress.images.bands import Samples, by_bands, sample_type

_REVERSED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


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
    if depth == 1:
        return np.packbits(rows, axis=1)
    shifts = np.arange(depth, dtype=rows.dtype)[::-1]
    return by_bands(lambda band: np.packbits((band[..., None] >> shifts & 1).reshape(len(band), -1), axis=1), rows)


def unpack_rows(data: bytes, height: int, count: int, depth: int) -> Samples:
    """Undo `pack_rows`, for `height` rows of `count` samples. Too few bytes raise a `ValueError`."""
    if len(data) < (size := height * -(-count * depth // 8)):
        raise ValueError(f"its rows need {size:,} bytes, and it has {len(data):,}")
    packed = np.frombuffer(data, np.uint8, size).reshape(height, -1)
    dtype = sample_type(2**depth - 1)
    if depth % 8 == 0:
        return packed.view(f">u{depth // 8}").astype(dtype)
    if depth == 1:
        return np.unpackbits(packed, axis=1, count=count)
    weights: Samples = (1 << np.arange(depth)[::-1]).astype(dtype)
    return by_bands(lambda band: np.unpackbits(band, 1, count * depth).reshape(-1, count, depth) @ weights, packed)


def reverse_bits(data: bytes) -> bytes:
    """Turn each byte round, as fax modems send it."""
    return data.translate(_REVERSED)
