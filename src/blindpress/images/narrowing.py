"""Between the pages that users have and the rasters that schemes code."""

import logging

import numpy as np
from msgspec.structs import replace

from blindpress.errors import ImageError
from blindpress.images import convert
from blindpress.images.bands import Samples, everywhere, histogram, look_up, sample_type
from blindpress.images.colours import index_colours, luminance
from blindpress.images.info import Colour, Narrowing
from blindpress.images.levels import pack_levels, spread_out
from blindpress.images.packing import deflate, from_steps, inflate, to_steps
from blindpress.images.page import Page, PageInfo, Raster
from blindpress.images.resolution import Resolution

logger = logging.getLogger("blindpress")

# Below this many pixels for each colour, a table of the colours costs about what it saves.
PIXELS_PER_COLOUR = 64


def narrow(page: Page, *, keep_scale: bool = False) -> tuple[Raster, PageInfo]:
    """Return the cheapest samples from which `widen` gives the page back exactly.

    Parameters
    ----------
    page : Page
    keep_scale : bool
        Keep the samples proportional to the page's own, so that an error in them is as large an error in the picture.
        Lossy offers want this. Palettes of colours and pages of two colours are renumbered even so.

    Examples
    --------
    >>> raster, info = narrow(Page(np.array([[[255] * 3, [0] * 3]], np.uint8)))
    >>> raster.samples.tolist(), raster.depth
    ([[[1], [0]]], 1)
    >>> widen(raster.samples, info).samples.tolist()
    [[[255, 255, 255], [0, 0, 0]]]
    """
    narrower = _narrow_palette if page.info.colour == Colour.PALETTE else _narrow_channels
    raster, narrowing = narrower(page, keep_scale)
    return raster, page.info if narrowing == Narrowing() else page.info.replace(narrowing=narrowing)


def _narrow_channels(page: Page, keep_scale: bool) -> tuple[Raster, Narrowing]:
    samples, alpha, grey = page.samples, None, False
    if page.channels in (2, 4) and everywhere(lambda band: band[..., -1] == page.samples[0, 0, -1], samples):
        samples, alpha = samples[..., :-1], int(samples[0, 0, -1])
    if samples.shape[2] >= 3 and convert.is_grey(samples):
        samples, grey = samples[..., 0:1] if samples.shape[2] == 3 else samples[..., 2:], True
    samples = np.ascontiguousarray(samples)
    most = 2 if keep_scale else min(max(samples[..., 0].size // PIXELS_PER_COLOUR, 2), 256)
    if samples.shape[2] > 1 and (found := index_colours(samples, most)):
        indices, table = found
        if page.info.colour == Colour.CMYK:  # More ink is darker.
            indices, table = len(table) - 1 - indices, table[::-1]
        raster, narrowing = _indexed(indices, table)
    else:
        raster, narrowing = pack_levels(samples, page.info.maxval, keep_scale=keep_scale)
    return raster, replace(narrowing, grey=grey, alpha=alpha)


def _narrow_palette(page: Page, keep_scale: bool) -> tuple[Raster, Narrowing]:
    palette = page.info.metadata.palette
    used = np.flatnonzero(histogram(page.samples, page.info.maxval))
    colours = palette.take(used, axis=0, mode="clip")
    if convert.is_grey(colours[None]) and np.array_equal(_grey_entries(palette)[colours[:, 0]], used):
        raster, narrowing = pack_levels(look_up(palette[:, 0], page.samples), 255, keep_scale=keep_scale)
        return raster, replace(narrowing, grey=True)
    order = used[np.argsort(luminance(colours), kind="stable")]
    ranks = np.zeros(page.info.maxval + 1, sample_type(len(order) - 1))
    ranks[order] = np.arange(len(order))
    return _indexed(look_up(ranks, page.samples), order[:, None].astype(page.samples.dtype))


def _indexed(indices: Samples, table: Samples) -> tuple[Raster, Narrowing]:
    depth = max((len(table) - 1).bit_length(), 1)
    return Raster(indices, depth, indexed=depth > 1), Narrowing(deflate(to_steps(table)), table.shape[1])


def _grey_entries(palette: Samples) -> Samples:
    """For each grey from 0 to 255, return the first of the palette's opaque greys that is nearest to it."""
    unfit = (palette[:, 0] != palette[:, 1]) | (palette[:, 0] != palette[:, 2]) | (palette[:, 3] != 255)
    distances = np.abs(np.arange(256, dtype=np.int16)[:, None] - palette[:, 0]) + unfit * np.int16(256)
    return distances.argmin(axis=1)


def continuous(page: Page) -> tuple[Raster, PageInfo]:
    """Return a page as 8-bit grey or RGB, for the schemes that always lose detail. `widen` gives it back as that.

    Raises
    ------
    ImageError
        If the page has transparency or a channel of other data, which would be lost outright.
    """
    plain = convert.without_palette(convert.with_alpha(page))
    if plain.info.colour != Colour.CMYK and plain.channels in (2, 4):
        if not convert.is_opaque(plain):
            raise ImageError(
                "this scheme codes grey or RGB, and the image has transparency or an extra channel",
                "flatten the image onto a background, or use the default scheme",
            )
        plain = convert.without_alpha(plain)
    if plain.info.colour == Colour.CMYK:
        logger.info("this scheme codes grey or RGB, so the CMYK page is converted to RGB")
        plain = convert.without_ink(plain)
    return _to_8_bits(plain)


def _to_8_bits(plain: Page) -> tuple[Raster, PageInfo]:
    samples, narrowing = plain.samples, Narrowing()
    if plain.channels == 3 and convert.is_grey(samples):
        samples, narrowing = samples[..., :1], Narrowing(grey=True)
    info = plain.info
    if plain.depth > 8:
        logger.info("this scheme codes 8 bits, so the %d-bit samples are rounded to 256 levels", plain.depth)
        # Sensor data fills only the low bits, and would be left with a few levels if the whole range were divided.
        top = max(int(samples.max()), 255)
        samples = look_up(np.rint(np.arange(top + 1) * (255 / top)).astype(np.uint8), samples)
        narrowing = replace(narrowing, table=deflate(to_steps(np.rint(np.arange(256) * (top / 255)).astype(np.uint16))))
    else:
        plain = convert.with_maxval(Page(samples, info), 255)
        samples, info = plain.samples, plain.info
    return Raster(np.ascontiguousarray(samples), 8), info.replace(narrowing=narrowing)


def widen(samples: Samples, info: PageInfo, *, reduction: int = 1) -> Page:
    """Undo `narrow` or `continuous`.

    Parameters
    ----------
    samples : ndarray of uint8 or uint16, shape (height, width, channels)
        The raster's samples, or an estimate of them.
    info : PageInfo
        What came with the raster. It is not trusted to agree with the samples.
    reduction : int
        What the sides of the raster were divided by.
    """
    narrowing = info.narrowing or Narrowing()
    grey_palette = narrowing.grey and info.colour == Colour.PALETTE
    samples = _widen_values(samples, narrowing, 255 if grey_palette else info.maxval)
    if grey_palette:
        samples = look_up(_grey_entries(info.metadata.palette).astype(sample_type(info.maxval)), samples)
    elif narrowing.grey:
        samples = np.dstack([samples[..., :1], samples[..., :1], samples])
    if narrowing.alpha is not None:
        samples = np.dstack([samples, np.full_like(samples[..., :1], min(narrowing.alpha, info.maxval))])
    if samples.max() > info.maxval:
        samples = np.minimum(samples, info.maxval)
    if reduction > 1 and (old := info.resolution):
        info = info.replace(resolution=Resolution.of(old.x / reduction, old.y / reduction, old.unit))
    page = Page(samples.astype(sample_type(info.maxval), copy=False), info.replace(narrowing=None))
    page.check()
    return page


def _widen_values(samples: Samples, narrowing: Narrowing, maxval: int) -> Samples:
    if narrowing.table:
        table = from_steps(inflate(narrowing.table), narrowing.columns, sample_type(maxval))
        return look_up(table[:, 0], samples) if narrowing.columns == 1 else look_up(table, samples[..., 0])
    if narrowing.depth < maxval.bit_length():
        values = spread_out(np.arange(2**narrowing.depth), narrowing.spread, narrowing.depth, maxval)
        return look_up(np.minimum(values, maxval).astype(sample_type(maxval)), samples)
    return samples.astype(np.uint16, copy=False) if maxval > 255 else samples
