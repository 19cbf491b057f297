"""Netpbm's PBM, PGM and PPM, plain or raw. Pillow stretches samples to a maxval of its own, so they are read here."""

import re
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import numpy as np

from blindpress.images.bands import Samples, sample_type
from blindpress.images.formats.contract import (
    Account,
    Capacity,
    Contents,
    Target,
    check_page_count,
    check_size,
    stray_bytes,
)
from blindpress.images.info import FileInfo, Format, PageInfo
from blindpress.images.page import Page
from blindpress.images.rows import pack_rows, unpack_rows
from blindpress.images.spans.raw import Raw
from blindpress.images.spans.span import Span

FIELD = rb"(?:\s|#[^\r\n]*+)++(\d{1,10})"
HEADER = re.compile(rb"\s*+P(?:([14])%b%b|([2356])%b%b%b)(?:#[^\r\n]*+)?\s" % ((FIELD,) * 5))
COMMENT = re.compile(rb"# ?([^\r\n]*)")
WHITESPACE = b" \t\r\n\v\f"
NAMES: tuple[Format, ...] = ("pbm", "pgm", "ppm")

CAPACITIES = {
    "pbm": Capacity(lambda page: (1,), "sequence grey comment"),
    "pgm": Capacity(lambda page: range(1, 65536), "sequence grey comment"),
    "ppm": Capacity(lambda page: range(1, 65536), "sequence rgb comment"),
    "pnm": Capacity(lambda page: range(1, 65536), "sequence grey rgb comment"),
}


class Header(NamedTuple):
    """One image of a file. `kind` is the digit of its magic number, and its samples begin at `start`."""

    kind: int
    width: int
    height: int
    maxval: int
    comment: bytes
    start: int

    @property
    def row_samples(self) -> int:
        return self.width * (3 if self.kind in (3, 6) else 1)

    @property
    def stored_depth(self) -> int:
        return 1 if self.kind == 4 else 8 if self.maxval < 256 else 16

    @property
    def end(self) -> int:
        return self.start + self.height * -(-self.row_samples * self.stored_depth // 8)


def read(file: BinaryIO) -> Contents:
    size = file.seek(0, 2)
    headers: list[Header] = []
    while header := _header(file, headers[-1].end if headers else 0, size):
        headers.append(header)
        check_page_count(len(headers))
        if header.kind <= 3:  # A plain file holds one image.
            break
    names = {NAMES[(header.kind - 1) % 3] for header in headers}
    info = FileInfo(format=names.pop() if len(names) == 1 else "pnm")

    def account() -> Account:
        file.seek(headers[-1].start if headers[-1].kind <= 3 else headers[-1].end)
        if headers[-1].kind > 3:
            return Account(stray_bytes(size - file.tell()) * bool(file.read(1 << 16).strip()), "it would not shrink")
        rest = file.read()
        digits = len(rest.translate(None, WHITESPACE)) if headers[-1].kind == 1 else 0
        more = b"#" in rest or digits > headers[-1].height * headers[-1].width
        return Account(["comments or text among its samples"] * more, "its samples are written as text")

    def span(index: int) -> Span | None:
        header = headers[index]
        if header.kind <= 3:
            return None
        recipe = Raw(header.stored_depth, big_endian=True, inverted=int(header.kind == 4))
        return Span([_read_page(file, header)], recipe, [(header.start, header.end - header.start)])

    return Contents(info, len(headers), lambda index: _read_page(file, headers[index]), account, span)


def _header(file: BinaryIO, position: int, size: int) -> Header | None:
    file.seek(position)
    text = file.read(1 << 16)
    if not text.strip():
        return None
    if not (match := HEADER.match(text)):
        if position:
            return None
        raise ValueError("its header is not valid")
    kind, width, height, maxval = [*(int(group) for group in match.groups() if group), 1][:4]
    check_size(height, width)
    if not 1 <= maxval <= 65535:
        raise ValueError(f"its maxval of {maxval} is not between 1 and 65,535")
    header = Header(kind, width, height, maxval, b"\n".join(COMMENT.findall(match[0])), position + match.end())
    if text.startswith(b"\r\n", match.end() - 1) and header.end + 1 == size:  # The header was written on Windows.
        return header._replace(start=header.start + 1)
    if kind > 3 and header.end > size:
        raise ValueError("it is cut short")
    return header


def _read_page(file: BinaryIO, header: Header) -> Page:
    file.seek(header.start)
    if header.kind > 3:
        data = file.read(header.end - header.start)
        samples = unpack_rows(data, header.height, header.row_samples, header.stored_depth)
    else:
        samples = _plain_samples(COMMENT.sub(b"", file.read()), header)
    if samples.max() > header.maxval:
        raise ValueError(f"a sample is outside 0 to {header.maxval}")
    if header.kind in (1, 4):  # In PBM, 1 is black.
        samples ^= 1
    samples = samples.astype(sample_type(header.maxval), copy=False).reshape(header.height, header.width, -1)
    return Page(samples, PageInfo(header.maxval).with_metadata(comment=header.comment))


def _plain_samples(text: bytes, header: Header) -> Samples:
    count = header.height * header.row_samples
    if header.kind == 1:  # Bits need nothing between them, and may be followed by anything.
        samples: Samples = np.frombuffer(text.translate(None, WHITESPACE), np.uint8)[:count] - ord("0")
    else:
        samples = np.fromstring(text.strip(), np.int64, sep=" ").view(np.uint64)
    if len(samples) != count:
        raise ValueError(f"it has {len(samples):,} samples where its header describes {count:,}")
    return samples


def write(file: BinaryIO, pages: Iterator[Page], target: Target) -> None:
    for page in pages:
        kind = 4 if page.bilevel and target.format != "pgm" else 5 if page.channels == 1 else 6
        comments = b"".join(b"# %b\n" % line for line in page.info.metadata.comment.splitlines())
        height, width = page.height, page.width
        file.write(b"P%d\n%b%d %d\n" % (kind, comments, width, height))
        if kind == 4:
            file.write(pack_rows(page.samples ^ 1, 1).data)
        else:
            file.write(b"%d\n" % page.info.maxval)
            file.write(pack_rows(page.samples, 8 if page.depth <= 8 else 16).data)
