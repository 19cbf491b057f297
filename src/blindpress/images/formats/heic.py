"""HEIC, which is read and never written."""

import logging
from typing import Any, BinaryIO

import numpy as np
import pillow_heif

from blindpress.images.formats import exif
from blindpress.images.formats.contract import Contents, check_size
from blindpress.images.info import Colour, FileInfo, PageInfo
from blindpress.images.page import Page

logger = logging.getLogger("blindpress")

UNSPECIFIED, BT709_PRIMARIES, SRGB_TRANSFER = 2, 1, 13


def read(file: BinaryIO, images_only: bool) -> Contents:
    data = file.read()
    images = list(_open(data))
    for image in images:
        check_size(image.size[1], image.size[0])
    if not images_only and any(image.info.get(name) for image in images for name in ("depth_images", "aux")):
        logger.info("the HEIC file has a depth map, a gain map or a matte besides its picture; they are not kept")
    tiff_only = len(images) > 1 or any(image.premultiplied_alpha for image in images)
    info = FileInfo(format="heic", restore_as="tiff" if tiff_only else None)
    # An open file holds on to every picture that it has decoded.
    return Contents(info, len(images), lambda index: _read_page(_open(data)[index]), lossy=True)


def _open(data: bytes) -> Any:
    return pillow_heif.open_heif(data, convert_hdr_to_8bit=False, hdr_to_16bit=False)


def _read_page(image: Any) -> Page:
    samples = np.array(image)
    known = dict(image.info)
    pillow_heif.set_orientation(known)  # libheif has turned the picture already, and EXIF would have it turned again.
    chunks = []
    if code := known.get("nclx_profile"):
        primaries, transfer = code["color_primaries"], code["transfer_characteristics"]
        stated = (
            BT709_PRIMARIES if primaries == UNSPECIFIED else primaries,
            SRGB_TRANSFER if transfer == UNSPECIFIED else transfer,
        )
        if stated != (BT709_PRIMARIES, SRGB_TRANSFER):
            chunks.append(("cICP", bytes([*stated, 0, 1])))
    info = PageInfo(2 ** known["bit_depth"] - 1, Colour.PREMULTIPLIED if image.premultiplied_alpha else Colour.PLAIN)
    info = info.with_metadata(icc=known.get("icc_profile") or b"", xmp=known.get("xmp") or b"", chunks=tuple(chunks))
    info = exif.described(info, known.get("exif") or b"")
    resolution = exif.resolution(exif.parse(info.metadata.exif))
    return Page(samples.reshape(*samples.shape[:2], -1), info.replace(resolution=resolution))
