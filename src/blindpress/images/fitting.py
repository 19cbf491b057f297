"""Fit a page into what a format can hold, and say what that loses."""

import numpy as np

from blindpress.errors import ImageError
from blindpress.images import convert, profiles
from blindpress.images.bands import everywhere, rescale
from blindpress.images.formats import exif
from blindpress.images.formats.contract import Capacity
from blindpress.images.info import Colour
from blindpress.images.losses import Losses
from blindpress.images.page import Page

# A fine fax has 204 x 196 pixels to an inch, and nobody sees that it is shown as if they were square.
SQUARE_ENOUGH = 1.05
DESCRIPTIONS = {
    "icc": "the colour profile",
    "exif": "the EXIF and TIFF tags",
    "xmp": "the XMP metadata",
    "photoshop": "the IPTC and Photoshop metadata",
    "comment": "the comment",
    "chunks": "the PNG text and other chunks",
    "placement": "the layout of the PDF page",
    "properties": "the PDF's title and other properties",
}


def fit(page: Page, capacity: Capacity, losses: Losses) -> Page:
    """Return the page in a form that the format holds."""
    if page.info.number_type and "numbers" not in capacity:
        losses.leave_out(f"the type of the samples (they are unsigned, and 0 stands for {page.info.offset})")
        page = Page(page.samples, page.info.replace(number_type="", offset=0))
    was_bilevel = page.bilevel
    page = _fit_transparency(page, capacity, losses)
    page = _fit_colours(page, capacity, losses)
    page = _fit_depth(page, capacity, losses)
    if not (was_bilevel or page.bilevel):  # Black and white look the same under any profile.
        page = _fit_profile(page, capacity, losses)
    page = _fit_geometry(page, capacity, losses)
    metadata = page.info.metadata
    for name, description in DESCRIPTIONS.items():
        value = getattr(metadata, name)
        if name == "chunks":
            value = [chunk for chunk in value if chunk[0] not in profiles.COLOUR_CHUNKS]
        if value and name not in capacity:
            losses.leave_out(description)
    return page


def _fit_transparency(page: Page, capacity: Capacity, losses: Losses) -> Page:
    colour = page.info.colour
    if colour == Colour.EXTRA and "extra" not in capacity:
        if not convert.is_opaque(page):
            losses.lose("a channel of data", ".tif")
        return convert.without_alpha(page)
    if colour == Colour.PREMULTIPLIED:
        if "extra" in capacity:
            return page
        if not convert.is_opaque(page):
            losses.lose("the exact values of premultiplied colours", ".tif")
        page = convert.with_alpha(page)
    if "key" not in capacity:
        page = convert.with_alpha(page)
    if page.has_alpha and "alpha" not in capacity:
        if not convert.is_opaque(page):
            losses.lose("the transparency", ".png or .tif")
        page = convert.without_alpha(page)
    return page


def _fit_colours(page: Page, capacity: Capacity, losses: Losses) -> Page:
    if page.info.colour == Colour.CMYK and "cmyk" not in capacity:
        losses.lose("the CMYK inks", ".tif or .pdf")
        page = convert.without_ink(page)
    if page.info.colour == Colour.PALETTE:
        if "palette" in capacity and page.info.maxval <= max(capacity.maxvals(page)):
            return page
        page = convert.without_palette(page)
    if "rgb" not in capacity and page.channels == 3:
        if not convert.is_grey(page.samples):
            losses.lose("the colours", ".ppm, .png or .tif")
        page = convert.as_grey(page)
    return page if "grey" in capacity else convert.as_rgb(convert.with_alpha(page))


def _fit_depth(page: Page, capacity: Capacity, losses: Losses) -> Page:
    maxval = page.info.maxval
    if maxval in capacity.maxvals(page):
        return page
    if page.info.colour == Colour.PALETTE:
        return Page(page.samples, page.info.replace(maxval=min(m for m in capacity.maxvals(page) if m > maxval)))
    page = convert.with_alpha(page)
    choices = capacity.maxvals(page)
    new = min((choice for choice in choices if choice >= max(maxval, 255)), default=max(choices))
    if new > maxval:
        if new % maxval:
            losses.leave_out(f"the maxval of {maxval} (the samples are stretched to {new})")
    else:
        values = np.arange(maxval + 1)
        survives = rescale(rescale(values, maxval, new), new, maxval) == values
        if not everywhere(survives.take, page.samples):
            losses.lose("the shades of grey" if new == 1 else f"the depth of {page.depth} bits", ".png or .tif")
    return convert.with_maxval(page, new)


def _fit_profile(page: Page, capacity: Capacity, losses: Losses) -> Page:
    if "chunks" in capacity:
        return page
    if profiles.needs_code_points(page):
        losses.lose("the wide gamut or high dynamic range", ".png")
    # A profile for grey is of no use in a format that has turned the grey into RGB.
    if "icc" in capacity and ("grey" in capacity or profiles.channels_of(page.info.metadata.icc) != 1):
        return profiles.with_profile(page)
    if profiles.needs_profile(page):
        losses.lose("the colour profile or gamma", ".png or .tif")
    return Page(page.samples, page.info.with_metadata(icc=b"")) if "icc" in capacity else page


def _fit_geometry(page: Page, capacity: Capacity, losses: Losses) -> Page:
    if max(page.samples.shape[:2]) > capacity.max_side:
        raise ImageError(f"{losses.format.upper()} holds at most {capacity.max_side:,} pixels a side", "write .tif")
    if (resolution := page.info.resolution) and "resolution" not in capacity:
        if max(resolution[:2]) > SQUARE_ENOUGH * min(resolution[:2]):
            losses.lose("the shape of the pixels, which are not square", ".png or .tif")
        losses.leave_out("the resolution")
    # Not every viewer follows the EXIF block of a PNG, so an orientation is left to one only if it came in one.
    in_exif = "exif" in capacity and exif.orientation(exif.parse(page.info.metadata.exif)) == page.info.orientation
    return page if in_exif or "orientation" in capacity else convert.upright(page)
