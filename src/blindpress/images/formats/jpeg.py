"""JPEG, with the further pictures of a stereo or multi-angle MPO file."""

import logging
from collections.abc import Iterator
from typing import Any, BinaryIO

from PIL.JpegImagePlugin import jpeg_factory

from blindpress.images.formats import exif, pillow
from blindpress.images.formats.contract import Capacity, Contents, Target, check_size
from blindpress.images.info import FileInfo
from blindpress.images.page import Page
from blindpress.images.resolution import Resolution

logger = logging.getLogger("blindpress")

PHOTOSHOP = b"Photoshop 3.0\0"
# The application segments that are kept, or that only say how this file is coded.
KNOWN_SEGMENTS = (b"JFIF", b"Exif", b"ICC_PROFILE", b"Adobe", b"MPF", b"http://ns.adobe.com/xap/", PHOTOSHOP)

CAPACITY = Capacity(lambda page: (255,), "grey rgb cmyk resolution icc exif xmp comment", max_side=65_500)


def read(file: BinaryIO, images_only: bool) -> Contents:
    image: Any = jpeg_factory(file)
    check_size(image.height, image.width)
    kinds = [entry["Attribute"]["MPType"] for entry in image.mpinfo[0xB002]] if image.format == "MPO" else []
    frames = [0, *(index for index, kind in enumerate(kinds) if index and kind.startswith("Multi-Frame"))]
    if len(frames) == 1 and not images_only:
        _note_attachments(file, image)
    info = FileInfo(format="jpeg", restore_as="tiff" if len(frames) > 1 or image.mode == "CMYK" else None)
    return Contents(info, len(frames), lambda index: _read_page(image, frames[index]), lossy=True)


def _note_attachments(file: BinaryIO, image: Any) -> None:
    file.seek(0)
    data = file.read()
    # Thumbnails inside the segments have markers of their own, so the end is sought from the last segment on.
    start = max((data.find(content) + len(content) for _, content in image.applist), default=0)
    trailer = data[start:].partition(b"\xff\xd9")[2].strip(b"\0\xff \r\n")
    others = [content for name, content in image.applist if name != "COM" and not content.startswith(KNOWN_SEGMENTS)]
    if size := len(trailer) + sum(map(len, others)):
        logger.info(
            "the JPEG file has %s bytes besides its picture and metadata, such as a preview, a gain map or a video; "
            "they are not kept",
            f"{size:,}",
        )


def _read_page(image: Any, index: int) -> Page:
    page = pillow.frame(image, index)
    # Pillow makes up 72 dpi for a file that states none.
    unit, density = image.info.get("jfif_unit", 0), image.info.get("jfif_density", (1, 1))
    stated = Resolution.of(density[0], density[1], unit + 1) if unit or density[0] != density[1] else None
    resolution = stated or exif.resolution(exif.parse(page.info.metadata.exif))
    photoshop = b"".join(data.removeprefix(PHOTOSHOP) for _, data in image.applist if data.startswith(PHOTOSHOP))
    return Page(page.samples, page.info.replace(resolution=resolution).with_metadata(photoshop=photoshop))


def write(file: BinaryIO, pages: Iterator[Page], target: Target) -> None:
    image = next(pages).to_pil()
    settings = {str(name): value for name, value in image.info.items()}
    image.save(file, "JPEG", quality=95, subsampling=0, **settings)
