"""Read a GIF file."""

import struct
from typing import BinaryIO

from PIL import GifImagePlugin

from blindpress.container.limits import MAX_METADATA_BYTES
from blindpress.images.formats import pillow
from blindpress.images.formats.contract import Account, Contents, check_size
from blindpress.images.formats.gif import blocks
from blindpress.images.formats.gif.extensions import read_metadata
from blindpress.images.info import FileInfo
from blindpress.images.page import Page
from blindpress.images.resolution import Resolution, Unit


def read(file: BinaryIO) -> Contents:
    width, height, aspect = struct.unpack("<6xHH2xB", file.read(13))
    check_size(max(height, 1), max(width, 1))
    file.seek(0)
    with pillow.OUR_PIXEL_LIMIT:
        image = GifImagePlugin.GifImageFile(file)
        file.seek(0)
        extensions = read_metadata(file.read(min(image.tile[0].offset, MAX_METADATA_BYTES)))
        count = image.n_frames
    resolution = Resolution.of(64, aspect + 15, Unit.NONE) if aspect else None

    def page(index: int) -> Page:
        page = pillow.frame(image, index)
        duration = page.info.duration_ms if count > 1 else float(image.info.get("duration", 0)) or None
        info = page.info.replace(duration_ms=duration, resolution=resolution)
        return Page(page.samples, info if index else info.with_metadata(**extensions))

    def account() -> Account:
        file.seek(0)
        return blocks.account(file.read())

    return Contents(FileInfo(format="gif", plays=pillow.plays(image)), count, page, account)
