"""Change how a page is stored, keeping how it looks as far as that can be done.

Each function returns a page that it has nothing to do to as it is.
"""

import re

import numpy as np

from blindpress.images import profiles
from blindpress.images.bands import Samples, by_bands, everywhere, look_up, rescale
from blindpress.images.colours import luminance
from blindpress.images.info import Colour
from blindpress.images.page import Page
from blindpress.images.resolution import Resolution


def is_grey(samples: Samples) -> bool:
    """Whether the first three channels are equal."""
    return everywhere(lambda band: (band[..., 0] == band[..., 1]) & (band[..., 0] == band[..., 2]), samples)


def is_opaque(page: Page) -> bool:
    """Whether the last channel is full everywhere."""
    return everywhere(lambda band: band[..., -1] == page.info.maxval, page.samples)


def _recoloured(page: Page, samples: Samples, maxval: int | None = None) -> Page:
    """Return plain `samples` in place of the page's, without the PNG chunks that spoke of the old ones."""
    chunks = tuple(chunk for chunk in page.info.metadata.chunks if chunk[0] not in ("bKGD", "sBIT", "hIST", "pLTE"))
    info = page.info.replace(colour=Colour.PLAIN, maxval=maxval or page.info.maxval, other_polarity=False)
    return Page(samples, info.with_metadata(palette_steps=b"", palette_low=b"", transparent=(), chunks=chunks))


def without_palette(page: Page) -> Page:
    """Replace indices by their colours: RGB, or RGBA if any entry is transparent."""
    if page.info.colour != Colour.PALETTE:
        return page
    palette = page.info.metadata.palette
    return _recoloured(page, look_up(palette[:, : 3 if palette[:, 3].min() == 255 else 4], page.samples[..., 0]), 255)


def with_alpha(page: Page) -> Page:
    """Express any transparency as a plain alpha channel."""
    metadata, samples, maxval = page.info.metadata, page.samples, page.info.maxval
    if page.info.colour == Colour.PALETTE:
        return without_palette(page) if metadata.palette[:, 3].min() < 255 else page
    if page.info.colour == Colour.PREMULTIPLIED:

        def divide(band: Samples) -> Samples:
            colours = np.rint(band[..., :-1] / np.maximum(band[..., -1:], 1) * maxval)
            return np.dstack([np.minimum(colours, maxval).astype(band.dtype), band[..., -1:]])

        return _recoloured(page, by_bands(divide, samples))
    if metadata.transparent:
        opaque = (samples != np.array(metadata.transparent)).any(axis=2)
        return _recoloured(page, np.dstack([samples, opaque * samples.dtype.type(maxval)]))
    return page


def without_alpha(page: Page) -> Page:
    """Lay a page that has a plain alpha channel on white, or drop a channel of other data."""
    maxval = page.info.maxval
    if page.info.colour == Colour.EXTRA:
        return _recoloured(page, np.ascontiguousarray(page.samples[..., :-1]))

    def flatten(band: Samples) -> Samples:
        return (maxval - np.rint((maxval - band[..., :-1]) * (band[..., -1:] / maxval))).astype(band.dtype)

    return _recoloured(page, by_bands(flatten, page.samples)) if page.has_alpha else page


def without_ink(page: Page) -> Page:
    """Convert CMYK to 8-bit RGB, through its colour profile if it has one."""
    if page.info.colour != Colour.CMYK:
        return page
    rgb = _recoloured(page, profiles.ink_to_rgb(with_maxval(page, 255).samples, page.info.metadata.icc), 255)
    return Page(rgb.samples, rgb.info.with_metadata(icc=b""))


def plain(page: Page) -> Page:
    """Return grey or RGB, perhaps with one more channel: no inks, palette, transparent key or premultiplication."""
    return without_palette(with_alpha(without_ink(page)))


def flattened(page: Page) -> Page:
    """Return 8-bit grey or RGB, laid on white."""
    return with_maxval(without_alpha(plain(page)), 255)


def as_grey(page: Page) -> Page:
    """Replace RGB by its luma."""
    if page.channels != 3:
        return page
    luma = by_bands(lambda band: ((luminance(band) + 500) // 1000).astype(band.dtype), page.samples)
    return _recoloured(page, luma[..., None])


def as_rgb(page: Page) -> Page:
    """Repeat the channel of a grey page three times."""
    if page.channels > 2:
        return page
    return _recoloured(page, np.dstack([page.samples[..., :1], page.samples[..., :1], page.samples]))


def with_maxval(page: Page, maxval: int) -> Page:
    """Stretch the samples of a page that has no palette to another white level."""
    if maxval == page.info.maxval:
        return page
    page = with_alpha(page)
    stretched = _recoloured(page, rescale(page.samples, page.info.maxval, maxval), maxval)
    return Page(stretched.samples, stretched.info.replace(colour=page.info.colour))


def upright(page: Page) -> Page:
    """Turn the samples as a viewer would, so that the page needs no orientation."""
    samples, resolution, orientation = page.samples, page.info.resolution, page.info.orientation
    if orientation == 1:
        return page
    if orientation > 4:
        samples = samples.transpose(1, 0, 2)
        resolution = Resolution(resolution.y, resolution.x, resolution.unit) if resolution else None
    samples = samples[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]
    xmp = re.sub(rb'(tiff:Orientation(?:="|>))[2-8]', rb"\g<1>1", page.info.metadata.xmp)
    info = page.info.replace(orientation=1, resolution=resolution).with_metadata(xmp=xmp)
    return Page(np.ascontiguousarray(samples), info)


def with_full_rgba(page: Page) -> Page:
    """Return a page that is not CMYK as RGBA of 8 bits, or of 16 if it has more than 8."""
    page = as_rgb(without_palette(with_alpha(page)))
    page = with_maxval(page, 255 if page.depth <= 8 else 65535)
    if page.channels == 4:
        return page
    return _recoloured(page, np.dstack([page.samples, np.full_like(page.samples[..., :1], page.info.maxval)]))
