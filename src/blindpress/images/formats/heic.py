"""HEIC, which is read and never written."""

from typing import Any, BinaryIO

import numpy as np

from blindpress.errors import MissingExtraError
from blindpress.images.formats import exif
from blindpress.images.formats.contract import LOSSY, Account, Contents, check_size, stray_bytes
from blindpress.images.info import Colour, FileInfo, PageInfo
from blindpress.images.page import Page

try:
    import pillow_heif
except ImportError:
    raise MissingExtraError.of("reading HEIC", "heic") from None

UNSPECIFIED, BT709_PRIMARIES, SRGB_TRANSFER = 2, 1, 13


def read(file: BinaryIO) -> Contents:
    data = file.read()
    images = list(_open(data))
    for image in images:
        check_size(image.size[1], image.size[0])
    attached = any(image.info.get(name) for image in images for name in ("depth_images", "aux"))
    account = Account(["a depth map, a gain map or a matte"] * attached + _other_boxes(data), LOSSY)
    tiff_only = len(images) > 1 or any(image.premultiplied_alpha for image in images)
    info = FileInfo(format="heic", restore_as="tiff" if tiff_only else None)
    # An open file holds on to every picture that it has decoded.
    return Contents(info, len(images), lambda index: _read_page(_open(data)[index]), lambda: account)


def _other_boxes(data: bytes) -> list[str]:
    """Name what stands beside the boxes of the pictures. A motion photo's video does."""
    position, other = 0, 0
    while position < len(data):
        size, kind = int.from_bytes(data[position : position + 4]), data[position + 4 : position + 8]
        size = int.from_bytes(data[position + 8 : position + 16]) if size == 1 else size
        size = size if 8 <= size <= len(data) - position else len(data) - position
        position, other = position + size, other + size * (kind not in (b"ftyp", b"meta", b"mdat", b"free"))
    return stray_bytes(other, "beside its pictures, such as a video")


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
