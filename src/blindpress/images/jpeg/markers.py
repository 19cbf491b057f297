"""The marker segments of a JPEG stream. They read the same whether or not the scans' coded data is between them."""

import contextlib
import enum
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Self

import msgspec

from blindpress.errors import ImageError
from blindpress.images.jpeg.coefficients import Frame
from blindpress.images.jpeg.huffman import EMPTY, TYPICAL, split

MOST_SCANS = 100  # Each is a pass over the picture.


class Marker(enum.IntEnum):
    BASELINE = 0xC0
    EXTENDED = 0xC1
    PROGRESSIVE = 0xC2
    DHT = 0xC4
    SOI = 0xD8
    EOI = 0xD9
    SOS = 0xDA
    DQT = 0xDB
    DNL = 0xDC
    DRI = 0xDD
    JFIF = 0xE0
    ADOBE = 0xEE


_FRAMES = Marker.BASELINE, Marker.EXTENDED, Marker.PROGRESSIVE
_CODING = *_FRAMES, Marker.DHT, Marker.DRI, Marker.SOS
_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")  # Neither a stuffed byte, a restart nor fill.
_UNSENT = 16  # In place of the lowest bit of a coefficient that the scans have sent.


@dataclass(frozen=True)
class Scan:
    """Coefficients `first` to `last` of some components, from bit `low` up; if it is `refining`, that bit alone.

    Attributes
    ----------
    tables
        The DC and then the AC table of each component in turn.
    interval
        The number of MCUs between restarts, or 0.
    data
        Where the stream has the coded data, and whatever else precedes the next segment.
    """

    components: tuple[int, ...]
    tables: tuple[bytes, ...]
    first: int
    last: int
    low: int
    refining: bool
    interval: int
    data: range


@dataclass(frozen=True)
class Tables:
    """What the segments so far have defined. Huffman tables have the keys of `huffman.split`."""

    huffman: dict[int, bytes] = field(default_factory=TYPICAL.copy)
    quantisation: dict[int, tuple[int, ...]] = field(default_factory=dict)

    @classmethod
    def of(cls, abbreviated: bytes) -> Self:
        """Read a stream that holds only tables, as a TIFF file's JPEGTables does."""
        tables = cls()
        with _malformed():
            for marker, content, _ in _segments(abbreviated):
                tables.take(marker, content)
        return tables

    def take(self, marker: int, content: bytes) -> None:
        if marker == Marker.DHT:
            self.huffman.update(split(content))
        at = 0
        while marker == Marker.DQT and at < len(content):
            layout = struct.Struct(">64H" if content[at] >> 4 else "64B")
            self.quantisation[content[at] & 15] = layout.unpack_from(content, at + 1)
            at += 1 + layout.size


class Stream:
    """What the segments of a stream say, as far as the scan that completes the picture.

    Parameters
    ----------
    data
        Any buffer. It need not begin with SOI, nor end with EOI.
    shared
        The tables to start from.

    Attributes
    ----------
    steps
        For each component that has been scanned, the quantisation table that it had then, if any.
    start, stop
        Where the first segment that bears on the coded data begins, and where the last ends.

    Raises
    ------
    ImageError
        If the stream is not Huffman-coded DCT, or breaks the standard in a way that leaves its coding in doubt.
    """

    frame: Frame

    def __init__(self, data: Any, shared: Tables) -> None:
        self.scans: list[Scan] = []
        self.steps: dict[int, tuple[int, ...] | None] = {}
        self.start = self.stop = len(data)
        self._tables = Tables(shared.huffman.copy(), shared.quantisation.copy())
        self._identifiers, self._interval, self._has_jfif = b"", 0, False
        self._adobe_transform: int | None = None
        with _malformed():
            self._walk(data)
        if not 0 < len(self.scans) <= MOST_SCANS:
            raise ImageError(f"the JPEG data has no scan, or more than {MOST_SCANS}")

    @property
    def transformed(self) -> bool:
        """Whether the colours are YCbCr, by the conventions that libjpeg follows."""
        count = len(self.frame.sampling)
        if count == 3 and (self._has_jfif or self._adobe_transform is None):
            return self._has_jfif or self._identifiers != b"RGB"
        return count >= 3 and bool(self._adobe_transform)

    def _walk(self, data: Any) -> None:
        for marker, content, place in _segments(data):
            if marker in _CODING:
                self.start = min(self.start, place.start)
            if marker == Marker.SOS:
                self._begin_scan(content, data, place.stop)
                if not any(map(any, self._lowest_sent)):
                    return
            elif marker in (Marker.DHT, Marker.DQT):
                self._tables.take(marker, content)
            elif marker in _FRAMES and not self._identifiers:
                self._begin_frame(content, marker == Marker.PROGRESSIVE)
            elif marker >> 4 == Marker.BASELINE >> 4:
                raise ImageError("the JPEG data is lossless, hierarchical or arithmetic-coded")
            elif marker == Marker.DRI:
                (self._interval,) = struct.unpack(">H", content)
            elif marker == Marker.JFIF:
                self._has_jfif |= content.startswith(b"JFIF\0")
            elif marker == Marker.ADOBE and content.startswith(b"Adobe") and len(content) >= 12:
                self._adobe_transform = content[11]

    def _begin_frame(self, content: bytes, progressive: bool) -> None:
        precision, height, width, count = struct.unpack_from(">BHHB", content)
        self._identifiers, factors, self._selectors = content[6::3], content[7::3], content[8::3]
        sampling = [(both & 15, both >> 4) for both in factors] if count > 1 else [(1, 1)]
        if len(content) != 6 + 3 * count or not count:
            raise ValueError
        self.frame = msgspec.convert([height, width, precision, sampling], Frame)
        self._progressive, self._lowest_sent = progressive, [[_UNSENT] * 64 for _ in factors]

    def _begin_scan(self, content: bytes, data: Any, start: int) -> None:
        components: list[int] = []
        tables: list[bytes] = []
        for identifier, choice in struct.iter_unpack("2B", content[1:-3]):
            # Some cameras give every component the same identifier. They are then told apart by their order.
            components.append(self._identifiers.index(identifier, components[-1] + 1 if components else 0))
            tables += [self._tables.huffman.get(key, EMPTY) for key in (choice >> 4, 16 + (choice & 15))]
        if not components or len(components) != content[0]:
            raise ValueError
        first, last, bits = content[-3:] if self._progressive else (0, 63, 0)
        high, low = divmod(bits, 16)
        is_band = 0 < first <= last < 64 and len(components) == 1
        if self._progressive and not ((is_band or first == last == 0) and low < 14 and high in (0, low + 1)):
            raise ValueError
        for component in components:
            if set(self._lowest_sent[component][first : last + 1]) != {high or _UNSENT}:
                raise ImageError("the scans of the JPEG data overlap, or skip a bit")
            self._lowest_sent[component][first : last + 1] = [low] * (last + 1 - first)
            self.steps.setdefault(component, self._tables.quantisation.get(self._selectors[component]))

        following = _MARKER.search(data, start)
        self.stop = stop = following.start() if following else len(data)
        if not self.scans and data[stop : stop + 4] == bytes([0xFF, Marker.DNL, 0, 4]):
            (height,), self.stop = struct.unpack_from(">H", data, stop + 4), stop + 6
            self.frame = msgspec.structs.replace(self.frame, height=height or self.frame.height)
        coding = first, last, low, bool(high), self._interval
        self.scans.append(Scan(tuple(components), tuple(tables), *coding, range(start, stop)))


@contextlib.contextmanager
def _malformed() -> Iterator[None]:
    try:
        yield
    except (IndexError, ValueError, struct.error):
        raise ImageError("a segment of the JPEG data is malformed") from None


def _segments(data: Any) -> Iterator[tuple[int, bytes, range]]:
    """Yield the marker, the content and the place of each segment, as far as EOI or one that is cut short."""
    at = 0
    while (found := _MARKER.search(data, at)) and (marker := found[0][1]) != Marker.EOI:
        at = found.end()
        if marker != Marker.SOI:
            at += max(int.from_bytes(data[at : at + 2]), 2)
            if at > len(data):
                return
            yield marker, bytes(data[found.end() + 2 : at]), range(found.start(), at)


def segment(marker: int, content: bytes) -> bytes:
    """Frame the content of a segment."""
    return struct.pack(">BBH", 0xFF, marker, len(content) + 2) + content
