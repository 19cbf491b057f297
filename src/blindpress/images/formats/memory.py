"""Pictures that are already in memory: arrays, Pillow's images and pages."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from blindpress.errors import ImageError, UsageError
from blindpress.images.bands import Samples
from blindpress.images.formats.contract import Contents, check_size
from blindpress.images.info import Colour, FileInfo, PageInfo
from blindpress.images.page import Page

MAXVALS = {("b", 1): 1, ("u", 1): 255, ("u", 2): 65535}


def read(picture: object) -> Contents:
    """Return the pages of one picture."""
    if isinstance(picture, np.ndarray | Page):
        page = _from_page(picture) if isinstance(picture, Page) else from_array(picture)
        return Contents(FileInfo(restore_as="tiff" if page.info.colour.needs_tiff else None), 1, lambda _: page)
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


def from_array(array: Samples) -> Page:
    """Take an array for grey, grey and alpha, RGB or RGBA, by its last axis."""
    maxval = MAXVALS.get((array.dtype.kind, array.itemsize))
    if maxval is None:
        raise ImageError(f"an array of {array.dtype} is not an image", "convert it to bool, uint8 or uint16")
    if array.ndim not in (2, 3) or array.shape[2:] > (4,):
        raise ImageError(
            f"an array of shape {array.shape} is not an image",
            "give (height, width) or (height, width, 1 to 4 channels), and several pages as a list",
        )
    samples = np.asarray(array) if array.ndim == 3 else np.asarray(array)[..., None]
    check_size(*samples.shape)
    if maxval == 1:  # The arrays that Pillow makes hold 255 for True.
        samples = np.not_equal(samples.view(np.uint8), 0, order="C").view(np.uint8)
    return Page(np.ascontiguousarray(samples, samples.dtype.newbyteorder("=")), PageInfo(maxval))


def joined(parts: Sequence[Contents]) -> Contents:
    """Return the pages of several pictures as one document, which is no animation."""
    places = [(part, index) for part in parts for index in range(part.page_count)]

    def page(number: int) -> Page:
        part, index = places[number]
        found = part.page(index)
        return Page(found.samples, found.info.replace(duration_ms=None))

    return Contents(FileInfo(restore_as="tiff"), len(places), page)
