"""BMP. Pillow reads it, but would write it without its alpha, its profile and its depth."""

import re
import struct
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np

from blindpress.images import convert
from blindpress.images.bands import Samples
from blindpress.images.formats.contract import Account, Capacity, Contents, Target, check_size, stray_bytes
from blindpress.images.info import Colour, FileInfo
from blindpress.images.packing import check_metadata, to_steps
from blindpress.images.page import Page
from blindpress.images.resolution import Resolution, Unit
from blindpress.images.rows import pack_rows
from blindpress.images.spans.raw import Raw
from blindpress.images.spans.span import Span

FILE_HEADER = struct.Struct("<2sI4xI")
INFO_HEADER = struct.Struct("<IiiHHIIiiI4x")
V5_FIELDS = struct.Struct("<4I4s48x3I4x")  # masks, colour space, intent, and the offset and size of a profile
BGRA_MASKS = (0xFF0000, 0xFF00, 0xFF, 0xFF000000)
EMBEDDED, SRGB = b"DEBM", b"BGRs"
BIT_FIELDS, PERCEPTUAL = 3, 4  # a compression, and a rendering intent


def _maxvals(page: Page) -> tuple[int, ...]:
    return (1, 15, 255) if page.info.colour == Colour.PALETTE else (1, 255) if page.channels == 1 else (255,)


CAPACITY = Capacity(_maxvals, "palette grey rgb alpha resolution icc")


def read(file: BinaryIO) -> Contents:
    from PIL.BmpImagePlugin import BmpImageFile

    from blindpress.images.formats import pillow

    image: Any = BmpImageFile(file)
    check_size(image.height, image.width)
    file.seek(FILE_HEADER.size)
    header = file.read(INFO_HEADER.size + V5_FIELDS.size).ljust(INFO_HEADER.size + V5_FIELDS.size, b"\0")
    size, _, _, _, bits, _, data_size, x, y, _ = INFO_HEADER.unpack_from(header)
    *_, space, _, profile_offset, profile_size = V5_FIELDS.unpack_from(header, INFO_HEADER.size)
    profile, (codec, _, start, layout) = b"", image.tile[0]
    if size == len(header) and space == EMBEDDED:
        check_metadata(profile_size)
        file.seek(FILE_HEADER.size + profile_offset)
        profile = file.read(profile_size)

    def page(_: int) -> Page:
        page = pillow.frame(image, 0)
        info = page.info.with_metadata(icc=profile)
        if size >= INFO_HEADER.size:
            info = info.replace(resolution=Resolution.from_per_metre(x, y))
            if info.colour == Colour.PALETTE and bits < 8:
                palette = to_steps(info.metadata.palette[: 2**bits])
                info = info.replace(maxval=2**bits - 1).with_metadata(palette_steps=palette)
        return Page(page.samples, info)

    def span(_: int) -> Span | None:
        if codec != "raw" or not re.fullmatch(r"[1LP]|P;[14]|[RGBAX]{3,4}", layout[0]):
            return None
        packed = {"1": 1, "P;1": 1, "P;4": 4}
        order = tuple("RGBAX".index(letter) for letter in layout[0]) if "G" in layout[0] else ()
        recipe = Raw(packed.get(layout[0], 8), order=order, row_unit=4, bottom_up=layout[2] < 0)
        return Span([page(0)], recipe, [(start, layout[1] * image.height)])

    end = start + (layout[1] * image.height if codec == "raw" else data_size)
    account = Account(stray_bytes(file.seek(0, 2) - end - len(profile) - -end % 4), "it has a coding with no recipe")
    return Contents(FileInfo(format="bmp"), 1, page, lambda: account, span)


def write(file: BinaryIO, pages: Iterator[Page], target: Target) -> None:
    page = next(pages)
    page = convert.as_rgb(page) if page.has_alpha else page
    height, width = page.height, page.width
    profile, resolution = page.info.metadata.icc, page.info.resolution
    rows, palette = _rows(page), _palette(page)
    size = INFO_HEADER.size + (V5_FIELDS.size if page.has_alpha or profile else 0)
    start = FILE_HEADER.size + size + len(palette)
    square = not resolution or (resolution.unit == Unit.NONE and resolution.x == resolution.y)
    density = resolution.per_metre if resolution and not square else (0, 0)
    bits, compression = page.depth * page.channels, BIT_FIELDS if page.has_alpha else 0
    file.write(FILE_HEADER.pack(b"BM", start + rows.size + len(profile), start))
    file.write(INFO_HEADER.pack(size, width, height, 1, bits, compression, rows.size, *density, len(palette) // 4))
    if size > INFO_HEADER.size:
        offset = start + rows.size - FILE_HEADER.size if profile else 0
        file.write(V5_FIELDS.pack(*BGRA_MASKS, EMBEDDED if profile else SRGB, PERCEPTUAL, offset, len(profile)))
    file.write(palette)
    file.write(rows.data)
    file.write(profile)


def _rows(page: Page) -> Samples:
    """Return the rows from the bottom up, with blue first, each padded to a multiple of four bytes."""
    samples = page.samples[::-1].copy()
    if page.channels > 1:
        samples[..., 0], samples[..., 2] = page.samples[::-1, :, 2], page.samples[::-1, :, 0]
    rows = pack_rows(samples, page.depth)
    return np.pad(rows, ((0, 0), (0, -rows.shape[1] % 4)))


def _palette(page: Page) -> bytes:
    if page.channels > 1:
        return b""
    if page.info.colour == Colour.PALETTE:
        colours = page.info.metadata.palette[:, 2::-1]
    else:
        colours = np.linspace([0] * 3, [255] * 3, page.info.maxval + 1).round().astype(np.uint8)
    return np.pad(colours, ((0, 0), (0, 1))).tobytes()
