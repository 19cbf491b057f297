"""Users' images as plain arrays, which every scheme and codec can be given alike."""

from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from blindpress.images import convert
from blindpress.images.bands import everywhere
from blindpress.images.page import Page
from blindpress.images.reading import ImageLike, open_image

Picture = NDArray[Any]
"""bool with True for white, uint8 or uint16, of shape (height, width) or (height, width, channels)."""

Kind = Literal["document", "grey", "colour"]


def read_pictures(image: ImageLike) -> Iterator[Picture]:
    """Yield each page, upright and with no palette, opaque alpha or repeated channel. Black and white gives bool."""
    with open_image(image, images_only=True) as source:
        yield from map(_plain, source)


def kind_of(picture: Picture) -> Kind:
    if picture.dtype == np.bool_:
        return "document"
    return "grey" if np.atleast_3d(picture).shape[2] < 3 else "colour"


def white_of(picture: Picture) -> int:
    """Return the largest value that the picture's type holds."""
    return 1 if picture.dtype == np.bool_ else int(np.iinfo(picture.dtype).max)


def as_8_bit(picture: Picture) -> NDArray[np.uint8]:
    """Return grey or RGB of shape (height, width, channels), laid on white. Deep samples are stretched to fill it."""
    if picture.dtype == np.bool_:
        return np.atleast_3d(picture * np.uint8(255))
    with open_image(picture) as source:
        samples = convert.without_alpha(next(iter(source))).samples
    return samples if samples.dtype == np.uint8 else (samples * np.float32(255 / max(samples.max(), 1))).astype("u1")


def _plain(page: Page) -> Picture:
    page = convert.without_palette(convert.with_alpha(convert.without_ink(convert.upright(page))))
    if page.has_alpha and convert.is_opaque(page):
        page = convert.without_alpha(page)
    # Stretching sensor data to 16 bits would make it harder for the other codecs than it is.
    samples = page.samples if page.depth > 8 or page.bilevel else np.atleast_3d(page)
    if page.channels == 3 and convert.is_grey(samples):
        samples = samples[..., :1]
    if samples.shape[2] > 1:
        return samples
    white = 1 if page.bilevel else max(page.info.maxval, 255)
    if everywhere(lambda band: (band == 0) | (band == white), samples):
        return samples[..., 0] > 0
    return np.ascontiguousarray(samples[..., 0])
