"""Colour profiles, and the PNG chunks that do their job."""

import struct

import numpy as np

from blindpress.errors import ImageError
from blindpress.images.bands import Samples, by_bands
from blindpress.images.page import Page

COLOUR_CHUNKS = ("gAMA", "cHRM", "sRGB", "cICP")
SRGB_GAMMA = 45455
SRGB_CHROMATICITIES = (31270, 32900, 64000, 33000, 30000, 60000, 15000, 6000)  # white, red, green, blue
SRGB_CODE_POINTS = ((1, 1), (1, 6), (1, 13))  # BT.709 primaries, with the curve of BT.709, BT.601 or sRGB


def channels_of(profile: bytes) -> int | None:
    """Return whether an ICC profile is for grey (1), RGB (3) or CMYK (4), by the colour space in its header."""
    return {b"GRAY": 1, b"RGB ": 3, b"CMYK": 4}.get(profile[16:20])


def ink_to_rgb(samples: Samples, profile: bytes) -> Samples:
    """Convert 8-bit CMYK to sRGB by its profile, or without one by multiplying the light that each ink lets through."""
    if channels_of(profile) != 4:
        return by_bands(lambda ink: np.rint((255 - ink[..., :3]) * (1 - ink[..., 3:] / 255)).astype(np.uint8), samples)
    import imagecodecs

    srgb = imagecodecs.cms_profile("srgb")
    try:
        return imagecodecs.cms_transform(samples, profile, srgb, colorspace="cmyk", outcolorspace="rgb")
    except imagecodecs.CmsError as error:
        raise ImageError("the CMYK colour profile is not valid", "keep the image as CMYK") from error


def _png_colours(page: Page) -> tuple[int, tuple[int, ...]] | None:
    """Return the gamma and chromaticities that a page's PNG chunks give, if a viewer would tell them from sRGB."""
    chunks = dict(page.info.metadata.chunks)
    if "sRGB" in chunks:
        return None
    gamma = int.from_bytes(chunks.get("gAMA", b"")[:4]) or SRGB_GAMMA
    points = struct.unpack(">8I", chunks["cHRM"]) if len(chunks.get("cHRM", b"")) == 32 else SRGB_CHROMATICITIES
    return None if np.allclose((gamma, *points), (SRGB_GAMMA, *SRGB_CHROMATICITIES), rtol=0.02) else (gamma, points)


def is_srgb(profile: bytes) -> bool:
    return any(name in profile for name in (b"sRGB", "sRGB".encode("utf-16-be")))


def needs_profile(page: Page) -> bool:
    """Whether the page would look different if it were taken for sRGB."""
    if profile := page.info.metadata.icc:
        return not is_srgb(profile)
    return _png_colours(page) is not None


def needs_code_points(page: Page) -> bool:
    """Whether the page names a wide gamut or a high dynamic range by number (ITU-T H.273), and has no profile."""
    code = dict(page.info.metadata.chunks).get("cICP")
    return code is not None and not page.info.metadata.icc and tuple(code[:2]) not in SRGB_CODE_POINTS


def with_profile(page: Page) -> Page:
    """Put a PNG's gamma and chromaticities into a colour profile, for formats that know only those."""
    if page.info.metadata.icc or not (colours := _png_colours(page)):
        return page
    import imagecodecs

    gamma, (white_x, white_y, *primaries) = 1e5 / colours[0], [value / 1e5 for value in colours[1]]
    if page.channels > 2 or page.info.metadata.palette_steps:
        profile = imagecodecs.cms_profile("rgb", whitepoint=[white_x, white_y], primaries=primaries, gamma=gamma)
    else:
        profile = imagecodecs.cms_profile("gray", whitepoint=[white_x, white_y], gamma=gamma)
    return Page(page.samples, page.info.with_metadata(icc=profile))
