"""Pages for arrays that are not plain pictures: of signed, wide or floating-point numbers, or of many channels."""

import numpy as np

from blindpress.errors import ImageError
from blindpress.images.bands import Samples, by_bands, everywhere, sample_type
from blindpress.images.info import Colour, PageInfo
from blindpress.images.page import Page

_LARGEST_OFFSET = 2**53


def page_of(values: Samples, info: PageInfo) -> Page:
    """Return a page whose `Page.numbers` are `values`, of shape (height, width, channels).

    Unsigned samples of up to 16 bits keep the `info`'s maxval. Any others are counted from their least.

    Examples
    --------
    >>> page = page_of(np.array([[[-1000], [24]]], np.int16), PageInfo())
    >>> page.samples.ravel().tolist(), page.info.offset, np.asarray(page)
    ([0, 1024], -1000, array([[-1000,    24]], dtype=int16))
    """
    kind = f"{values.dtype.kind}{values.itemsize}"
    if kind == "b1":  # The arrays that Pillow makes hold 255 for True.
        return Page(np.not_equal(values.view(np.uint8), 0, order="C").view(np.uint8), info.replace(maxval=1))
    if kind in ("u1", "u2"):
        info = info.replace(
            maxval=min(info.maxval, 255) if kind == "u1" else info.maxval if info.maxval > 255 else 65535
        )
        return Page(np.ascontiguousarray(values, kind), info)
    low, high = (values.min().item(), values.max().item()) if values.dtype.kind in "iuf" else (np.nan, np.nan)
    whole = values.dtype.kind != "f" or everywhere(lambda band: band == np.rint(band), values)
    if not (whole and high - low < 2**16 and abs(low) < _LARGEST_OFFSET and values.itemsize <= 8):
        raise ImageError(
            f"its samples of type {values.dtype} are not whole numbers within a range of 65,536",
            "scale them to 16 bits to have a picture; by default they are stored as they are",
        )
    maxval = 255 if high - low < 256 else 65535
    samples = by_bands(lambda band: (band.astype(np.int64) - int(low)).astype(sample_type(maxval)), values)
    return Page(samples, info.replace(maxval=maxval, number_type=kind, offset=int(low)))


def pages_of(values: Samples, info: PageInfo, *, apart: bool) -> list[Page]:
    """Return one page, or with `apart` a grey one for each channel."""
    if not apart:
        return [page_of(values, info)]
    grey = info.replace(colour=Colour.PLAIN, planar=False)
    return [page_of(values[..., channel, None], grey) for channel in range(values.shape[2])]
