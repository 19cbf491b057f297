"""WebP, which is always written without loss.

Pillow codes each frame. Its writer for animations holds all frames at once and merges equal ones, so the container is
laid out here.
"""

import io
import struct
from collections.abc import Iterator
from typing import BinaryIO

from PIL.WebPImagePlugin import WebPImageFile

from blindpress.images.formats import exif, pillow
from blindpress.images.formats.contract import (
    LOSSY,
    Account,
    Capacity,
    Contents,
    Target,
    check_size,
    is_needed_to_its_end,
    stray_bytes,
)
from blindpress.images.info import FileInfo
from blindpress.images.page import Page

ANIMATED, XMP, EXIF, ALPHA, ICC = 2, 4, 8, 16, 32
KNOWN_CHUNKS = (b"VP8X", b"VP8L", b"VP8 ", b"ALPH", b"ANIM", b"ANMF", b"ICCP", b"EXIF", b"XMP ")
DO_NOT_BLEND = b"\2"

CAPACITY = Capacity(lambda page: (255,), "animation rgb alpha icc exif xmp", max_side=16_383)


def read(file: BinaryIO) -> Contents:
    whole = memoryview(file.read())
    end = 8 + int.from_bytes(whole[4:8], "little")
    chunks, lossy = list(_chunks(whole[12:end])), False
    for name, data in chunks:
        if name == b"VP8X":
            check_size(int.from_bytes(data[7:10], "little") + 1, int.from_bytes(data[4:7], "little") + 1)
        lossy |= name == b"VP8 " or (name == b"ANMF" and b"VP8 " in dict(_chunks(data[16:])))
    file.seek(0)
    with pillow.OUR_PIXEL_LIMIT:
        image = WebPImageFile(file)
    plays = pillow.plays(image) if image.n_frames > 1 else 0
    info = FileInfo(format="webp", restore_as="png" if lossy else None, plays=plays)

    def account() -> Account:
        names = [name for name, _ in chunks]
        odd = {name for name in names if name not in KNOWN_CHUNKS or (name != b"ANMF" and names.count(name) > 1)}
        extras = [f"its {name.decode('latin-1')} chunk" for name in sorted(odd)]
        extras += stray_bytes(len(whole) - 12 - sum(8 + len(data) + len(data) % 2 for _, data in chunks))
        if lossy or b"ANMF" in names:
            return Account(extras, LOSSY if lossy else "its frames would be written back whole, and not as they are")
        tight = is_needed_to_its_end(_decodes, bytes(dict(chunks)[b"VP8L"]))
        return Account(extras, "" if tight else "its picture may be followed by other bytes")

    return Contents(info, image.n_frames, lambda index: pillow.frame(image, index), account)


def _decodes(coded: bytes) -> bool:
    body = b"WEBP" + _chunk(b"VP8L", coded)
    with pillow.OUR_PIXEL_LIMIT:
        return WebPImageFile(io.BytesIO(_chunk(b"RIFF", body))).load() is not None


def _chunks(data: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    while len(data) >= 8:
        name, size = struct.unpack_from("<4sI", data)
        yield name, data[8 : 8 + size]
        data = data[8 + size + size % 2 :]


def _chunk(name: bytes, data: bytes) -> bytes:
    return struct.pack("<4sI", name, len(data)) + data + bytes(len(data) % 2) if data else b""


def write(file: BinaryIO, pages: Iterator[Page], target: Target) -> None:
    page = next(pages)
    size = b"".join((side - 1).to_bytes(3, "little") for side in (page.width, page.height))
    metadata, block, animated = page.info.metadata, exif.block_for(page.info), target.page_count > 1
    flags = ICC * bool(metadata.icc) | EXIF * bool(block) | XMP * bool(metadata.xmp) | ANIMATED * animated
    file.write(bytes(30) + _chunk(b"ICCP", metadata.icc))
    if animated:
        file.write(_chunk(b"ANIM", struct.pack("<4xH", min(target.file_info.plays, 65535))))
    for index in range(target.page_count):
        page = next(pages) if index else page
        flags |= ALPHA * page.has_alpha
        duration = round(page.info.duration_ms or 0).to_bytes(3, "little")
        coded = _encode(page)
        file.write(_chunk(b"ANMF", bytes(6) + size + duration + DO_NOT_BLEND + coded) if animated else coded)
    file.write(_chunk(b"EXIF", block) + _chunk(b"XMP ", metadata.xmp))
    length = file.tell()
    file.seek(0)
    file.write(struct.pack("<4sI4s", b"RIFF", length - 8, b"WEBP") + _chunk(b"VP8X", struct.pack("<I", flags) + size))
    file.seek(length)


def _encode(page: Page) -> bytes:
    coded = io.BytesIO()
    Page(page.samples).to_pil().save(coded, "WEBP", lossless=True, exact=True, method=1, quality=25)
    return _chunk(b"VP8L", bytes(dict(_chunks(coded.getbuffer()[12:]))[b"VP8L"]))
