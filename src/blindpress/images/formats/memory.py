"""Pictures that are already in memory: arrays, Pillow's images and pages."""

import io
import math
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from blindpress.errors import ImageError, UsageError
from blindpress.images.bands import Samples
from blindpress.images.formats.contract import Account, Contents, check_size
from blindpress.images.info import Colour, FileInfo, PageInfo
from blindpress.images.numbers import page_of
from blindpress.images.page import Page


def read(picture: object) -> Contents:
    """Return the pages of one picture."""
    if isinstance(picture, np.ndarray | Page):
        page = _from_page(picture) if isinstance(picture, Page) else from_array(picture)
        tiff_only = page.info.colour.needs_tiff or page.info.number_type
        return Contents(FileInfo(restore_as="tiff" if tiff_only else None), 1, lambda _: page)
    # Whoever has one of Pillow's images has imported it.
    if (module := sys.modules.get("PIL.Image")) and isinstance(picture, module.Image):
        return _read_pil(picture)
    raise UsageError(
        f"cannot take an object of type {type(picture).__name__} for an image",
        "give a path, bytes, a binary file, a Pillow image, a NumPy array or a list of these",
    )


def _read_pil(image: Any) -> Contents:
    from blindpress.images.formats import pillow

    def page(index: int) -> Page:
        position = image.tell()
        try:
            return pillow.frame(image, index)
        finally:
            if image.tell() != position:
                image.seek(position)

    count = getattr(image, "n_frames", 1)
    animated = pillow.is_animation(image)
    tiff_only = (count > 1 and not animated) or pillow.COLOURS.get(image.mode, Colour.PLAIN).needs_tiff
    plays = pillow.plays(image) if animated else 0
    return Contents(FileInfo(restore_as="tiff" if tiff_only else None, plays=plays), count, page)


def _from_page(page: Page) -> Page:
    samples = from_array(page.samples).samples
    if samples.max() > page.info.maxval:
        raise ImageError(f"a sample is above the page's maxval of {page.info.maxval}", "give the page a higher maxval")
    return Page(samples, page.info.replace(narrowing=None))


def as_npy(picture: object) -> io.BytesIO | None:
    """Return the ``.npy`` file of an array that pages alone might not give back: of other numbers, or more channels."""
    if not isinstance(picture, np.ndarray) or picture.ndim not in (2, 3) or picture.dtype.kind not in "biuf":
        return None
    if picture.shape[2:] <= (4,) and (picture.dtype.kind, picture.itemsize) in (("b", 1), ("u", 1), ("u", 2)):
        return None
    check_size(*picture.shape[:2], pages=math.prod(picture.shape[2:]))
    np.save(file := io.BytesIO(), np.ascontiguousarray(picture))
    file.seek(0)
    return file


def from_array(array: Samples) -> Page:
    """Take an array for grey, grey and alpha, RGB or RGBA, by its last axis."""
    if array.ndim not in (2, 3) or array.shape[2:] > (4,):
        raise ImageError(
            f"an array of shape {array.shape} is not an image",
            "give (height, width) or (height, width, 1 to 4 channels), and several pages as a list",
        )
    samples = np.asarray(array) if array.ndim == 3 else np.asarray(array)[..., None]
    check_size(*samples.shape)
    return page_of(samples, PageInfo(65535))


def joined(parts: Sequence[Contents]) -> Contents:
    """Return the pages of several pictures as one document, which is no animation."""
    places = [(part, index) for part in parts for index in range(part.page_count)]

    def page(number: int) -> Page:
        part, index = places[number]
        found = part.page(index)
        return Page(found.samples, found.info.replace(duration_ms=None))

    def account() -> Account:
        return Account(list(dict.fromkeys(extra for part in parts for extra in part.account().extras)))

    return Contents(FileInfo(restore_as="tiff"), len(places), page, account)
