"""JPEG, with the further pictures of a stereo or multi-angle MPO file."""

import io
import itertools
import re
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np
from PIL.JpegImagePlugin import jpeg_factory

from blindpress.images import profiles
from blindpress.images.formats import dct, exif, ifd, pillow
from blindpress.images.formats.contract import LOSSY, Account, Capacity, Contents, Target, check_size, stray_bytes
from blindpress.images.info import FileInfo, PageInfo
from blindpress.images.jpeg.page import JpegPage
from blindpress.images.page import Page
from blindpress.images.resolution import Resolution
from blindpress.images.spans.span import Place, Span

END, NUMBER_OF_LINES, FRAME_HEADERS = b"\xff\xd9", b"\xff\xdc", (b"\xff\xc0", b"\xff\xc1", b"\xff\xc2")
MARKER = re.compile(rb"\xff[\xc0-\xcf\xd9-\xfe]")
START = re.compile(rb"\xff\xd8\xff[\xc4\xdb\xe0-\xef\xfe]")
PHOTOSHOP = b"Photoshop 3.0\0"
# The application segments that are kept, or that only say how this file is coded.
KNOWN_SEGMENTS = (b"JFIF", b"Exif", b"ICC_PROFILE", b"Adobe", b"MPF", b"http://ns.adobe.com/xap/", PHOTOSHOP)

_JFIF, _METADATA = b"\xff\xe0", (b"\xff\xe1", b"\xff\xe2", b"\xff\xfe")
_MOST_APPENDED, _MOST_MARKERS, _SMALLEST_APPENDED_BYTES = 16, 1000, 1 << 14

CAPACITY = Capacity(lambda page: (255,), "grey rgb cmyk resolution orientation icc exif xmp comment", max_side=65_500)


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
    appended = list(_appended(data, end)) if len(frames) == 1 else []

    def span(index: int) -> Span:
        if index >= len(frames):
            return dct.span_of(file, [[appended[index - len(frames)]]], PageInfo())
        _seek(image, frames[index])
        place = (image.offset, image.mpinfo[0xB002][frames[index]]["Size"]) if index else (0, end)
        return dct.span_of(file, [[place]], _shown(image))

    def page(index: int) -> Page:
        return _read_page(image, frames[index])

    return Contents(info, len(frames), page, lambda: account, span, len(appended))


def _open(data: bytes) -> Any:
    image = jpeg_factory(io.BytesIO(data))
    check_size(image.height, image.width)
    return image


def _seek(image: Any, frame: int) -> None:
    if image.format == "MPO":
        with pillow.OUR_PIXEL_LIMIT:
            image.seek(frame)


def _appended(data: bytes, position: int) -> Iterator[Place]:
    """Find the pictures after the first, such as a large preview or a gain map, that are worth a page."""
    for _ in range(_MOST_APPENDED):
        if not (start := START.search(data, position)):
            return
        markers = list(itertools.islice(_markers(data, start.start()), _MOST_MARKERS))
        is_whole = bool(markers) and markers[-1][0] == END
        position = markers[-1].end() if is_whole else start.end()
        if is_whole and position - start.start() >= _SMALLEST_APPENDED_BYTES:
            yield start.start(), position - start.start()


def _markers(data: bytes, start: int = 0) -> Iterator[re.Match[bytes]]:
    """Yield the markers of one picture, and none that only stands inside a segment, as a thumbnail's do."""
    position = start + 2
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
    resolution = _resolution(image, exif.parse(page.info.metadata.exif))
    photoshop = b"".join(data.removeprefix(PHOTOSHOP) for _, data in image.applist if data.startswith(PHOTOSHOP))
    return Page(page.samples, page.info.replace(resolution=resolution).with_metadata(photoshop=photoshop))


def _shown(image: Any) -> PageInfo:
    """Return just what decides how a picture looks. All its metadata stays among the file's plain bytes."""
    tags = exif.parse(image.info.get("exif", b"").removeprefix(exif.PREFIX))
    info = PageInfo(resolution=_resolution(image, tags), orientation=exif.orientation(tags))
    profile = image.info.get("icc_profile") or b""
    return info if profiles.is_srgb(profile) else info.with_metadata(icc=profile)


def _resolution(image: Any, tags: ifd.Directory) -> Resolution | None:
    # Pillow makes up 72 dpi for a file that states none.
    unit, density = image.info.get("jfif_unit", 0), image.info.get("jfif_density", (1, 1))
    stated = Resolution.of(density[0], density[1], unit + 1) if unit or density[0] != density[1] else None
    return stated or exif.resolution(tags)


def holds_exactly(page: Page) -> bool:
    """Whether the page has coefficients from which a plain JPEG file shows the very same pixels."""
    if not isinstance(page, JpegPage):
        return False
    frame, rendering = page.coefficients.frame, page.coefficients.rendering
    is_plain = frame.precision == 8 and frame.margin == (0, 0) and not rendering.tile and page.channels != 2
    return is_plain and rendering.inverted == (page.channels == 4)


def write(file: BinaryIO, pages: Iterator[Page], target: Target) -> None:
    if isinstance(page := next(pages), JpegPage) and holds_exactly(page):
        from blindpress.images.jpeg import writing  # It needs the compiler.

        file.write(writing.write(page.coefficients, _metadata_segments(page)))
    else:
        _save(page, file)


def _save(page: Page, file: BinaryIO) -> None:
    image = page.to_pil()
    settings = {str(name): value for name, value in image.info.items()}
    image.save(file, "JPEG", quality=95, subsampling=0, **settings)


def _metadata_segments(page: JpegPage) -> list[bytes]:
    """Take them from what Pillow makes of one pixel. JFIF would tell readers that the colours are YCbCr."""
    _save(Page(np.zeros((1, 1, page.channels), np.uint8), page.info), sample := io.BytesIO())
    data, may_be_jfif = sample.getvalue(), page.channels == 1 or page.coefficients.rendering.transformed
    kept = [marker for marker in _markers(data) if marker[0] in _METADATA or (marker[0] == _JFIF and may_be_jfif)]
    return [data[each.start() : each.end() + int.from_bytes(data[each.end() : each.end() + 2])] for each in kept]
