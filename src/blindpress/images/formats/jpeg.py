"""JPEG, with the further pictures of a stereo or multi-angle MPO file."""

import io
import re
from collections.abc import Iterator
from typing import Any, BinaryIO

from PIL.JpegImagePlugin import jpeg_factory

from blindpress.images.formats import exif, pillow
from blindpress.images.formats.contract import LOSSY, Account, Capacity, Contents, Target, check_size, stray_bytes
from blindpress.images.info import FileInfo
from blindpress.images.page import Page
from blindpress.images.resolution import Resolution

END, NUMBER_OF_LINES, FRAME_HEADERS = b"\xff\xd9", b"\xff\xdc", (b"\xff\xc0", b"\xff\xc1", b"\xff\xc2")
MARKER = re.compile(rb"\xff[\xc0-\xcf\xd9-\xfe]")
PHOTOSHOP = b"Photoshop 3.0\0"
# The application segments that are kept, or that only say how this file is coded.
KNOWN_SEGMENTS = (b"JFIF", b"Exif", b"ICC_PROFILE", b"Adobe", b"MPF", b"http://ns.adobe.com/xap/", PHOTOSHOP)

CAPACITY = Capacity(lambda page: (255,), "grey rgb cmyk resolution icc exif xmp comment", max_side=65_500)


def read(file: BinaryIO) -> Contents:
    data = file.read()
    markers = list(_markers(data))
    end = markers[-1].end() if markers and markers[-1][0] == END else len(data)
    data = _with_height(data, markers)
    image = _open(data if end < len(data) or data.endswith(END) else _ended(data))
    kinds = [entry["Attribute"]["MPType"] for entry in image.mpinfo[0xB002]] if image.format == "MPO" else []
    frames = [0, *(index for index, kind in enumerate(kinds) if index and kind.startswith("Multi-Frame"))]
    info = FileInfo(format="jpeg", restore_as="tiff" if len(frames) > 1 or image.mode == "CMYK" else None)
    others = sum(len(content) for _, content in image.applist if not content.startswith(KNOWN_SEGMENTS))
    others -= len(image.info.get("comment", b""))
    after = len(data[end:].strip(b"\0\xff \r\n")) - sum(image.mpinfo[0xB002][index]["Size"] for index in frames[1:])
    extras = stray_bytes(after, "after its picture, such as a preview, a gain map or a video")
    account = Account(extras + stray_bytes(others, "in segments of other programs"), LOSSY)
    return Contents(info, len(frames), lambda index: _read_page(image, frames[index]), lambda: account)


def _open(data: bytes) -> Any:
    image = jpeg_factory(io.BytesIO(data))
    check_size(image.height, image.width)
    return image


def _markers(data: bytes) -> Iterator[re.Match[bytes]]:
    """Yield the markers of the first picture, and none that only stands inside a segment, as a thumbnail's do."""
    position = 2
    while marker := MARKER.search(data, position):
        yield marker
        if marker[0] == END:
            return
        position = marker.end() + int.from_bytes(data[marker.end() : marker.end() + 2])


def _with_height(data: bytes, markers: list[re.Match[bytes]]) -> bytes:
    """Copy the height into the frame's header from where a sheet feeder puts it, once the page has passed."""
    frame = next((marker.end() for marker in markers if marker[0] in FRAME_HEADERS), 0)
    lines = next((marker.end() for marker in markers if marker[0] == NUMBER_OF_LINES), 0)
    return data[: frame + 3] + data[lines + 2 : lines + 4] + data[frame + 5 :] if frame and lines else data


def _ended(data: bytes) -> bytes:
    """Add the end marker that some phones leave out. If bytes put before it change the picture, rows are missing."""
    with pillow.OUR_PIXEL_LIMIT:
        if _open(data + END).tobytes() != _open(data + b"\x5a\xa5" * 64 + END).tobytes():
            raise ValueError("it is cut short")
    return data + END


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
