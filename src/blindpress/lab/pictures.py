"""Users' images as plain arrays, which every scheme and codec can be given alike."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from blindpress.images import convert
from blindpress.images.bands import everywhere
from blindpress.images.formats.memory import from_array
from blindpress.images.page import Page
from blindpress.images.reading import ImageLike, open_image

Picture = NDArray[Any]
"""bool with True for white, uint8 or uint16, of shape (height, width) or (height, width, channels)."""

Kind = Literal["document", "grey", "colour", "jpeg"]


def read_pictures(image: ImageLike) -> Iterator[Picture]:
    """Yield each page, upright and with no palette, opaque alpha or repeated channel. Black and white gives bool."""
    with open_image(image) as source:
        yield from map(_plain, source)


def kind_of(picture: Picture) -> Kind:
    if picture.dtype == np.bool_:
        return "document"
    return "grey" if np.atleast_3d(picture).shape[2] < 3 else "colour"


def white_of(picture: Picture) -> int:
    """Return the largest value that the picture's type holds."""
    return 1 if picture.dtype == np.bool_ else int(np.iinfo(picture.dtype).max)


def as_8_bit(picture: Picture) -> NDArray[np.uint8]:
    """Return grey or RGB of shape (height, width, channels), laid on white. Deep samples are stretched to fill it.

    Floats are taken to run from 0 to 255.
    """
    if picture.dtype.kind == "f":
        return np.atleast_3d(picture.clip(0, 255).round().astype(np.uint8))
    if picture.dtype == np.bool_:
        return np.atleast_3d(picture * np.uint8(255))
    samples = convert.without_alpha(from_array(picture)).samples
    return samples if samples.dtype == np.uint8 else (samples * np.float32(255 / max(samples.max(), 1))).astype("u1")


def as_image(picture: Picture) -> Image.Image:
    """Return `as_8_bit` as a Pillow image."""
    samples = as_8_bit(picture)
    return Image.fromarray(samples[..., 0] if samples.shape[2] == 1 else samples)


def read_grey_square(path: Path, side: int) -> NDArray[np.uint8]:
    """Return the first page in grey, stretched to `side` pixels each way, as the papers have their test pictures."""
    return np.asarray(as_image(next(read_pictures(path))).convert("L").resize((side, side), Image.Resampling.BICUBIC))


def middle(picture: Picture, side: int) -> Picture:
    """Return a copy of the middle, at most `side` pixels each way."""
    top, left = (max(length - side, 0) // 2 for length in picture.shape[:2])
    return picture[top : top + side, left : left + side].copy()


def saved(image: Image.Image, format: str, **settings: Any) -> bytes:
    """Return the file that Pillow makes of an image."""
    file = io.BytesIO()
    image.save(file, format, **settings)
    return file.getvalue()


def _plain(page: Page) -> Picture:
    page = convert.plain(convert.upright(page))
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
