"""Whether every byte of a TIFF file is a page's, and would be written again."""

import functools
import re
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

import numpy as np

from blindpress.images.formats import ifd
from blindpress.images.formats.contract import LOSSY, Account, is_needed_to_its_end, stray_bytes
from blindpress.images.formats.tiff import pictures
from blindpress.images.formats.tiff.tags import (
    JPEG,
    LAYOUT,
    LOSSLESS,
    OLD_JPEG,
    OWN_FIELDS,
    POSITION_FREE,
    UNCOMPRESSED,
)
from blindpress.images.formats.tiff.writing import CAPACITY, description
from blindpress.images.page import Page

_PRIVATE_TAGS = 32768
# Writers align things with zeros, and Pillow leaves a header of its own before each further page.
_FILLER = re.compile(rb"\0*+((II\*\0|MM\0\*)....\0*+)?", re.DOTALL)
_PADDING, _END_PADDING = 1 << 20, 16


def account(file: BinaryIO, directories: Iterable[tuple[Any, int]]) -> Account:
    """Go through each directory of the chain, given with the number of planes behind it."""
    extras, obstacle, covered = list[str](), "", list[tuple[int, int]]()
    for stored, planes in directories:
        reader = ifd.Reader(file)
        tags = reader.directory(stored.offset)
        covered += [*reader.covered, *pictures.places_of(stored)]
        covered += [(stored.dataoffsets[0], planes * stored.nbytes // stored.imagedepth)] * (planes > 1)
        if stored.compression == OLD_JPEG:  # Its tables lie anywhere, with no stated length.
            covered.append((0, reader.size))
        extras += ["further images, such as a pyramid or a camera's raw data"] * bool(stored.subifds)
        extras += [f"the tag {code}, which is malformed or repeated" for code in reader.left_out if code != 330]
        if stored.compression in LOSSLESS and not all(_tight_strips(file, stored)):
            extras.append("bytes after the end of a strip")
        obstacle = obstacle or _obstacle(file, stored, tags)
    extras += stray_bytes(_uncovered(file, covered), "that belong to no page or tag")
    return Account(list(dict.fromkeys(extras)), obstacle)


def _obstacle(file: BinaryIO, stored: Any, tags: ifd.Directory) -> str:
    if stored.compression in JPEG:
        return LOSSY
    if stored.compression not in LOSSLESS:
        return "its pictures would not shrink" if stored.compression == UNCOMPRESSED else "it has an unusual coding"
    if pictures.colour_of(stored) is None:
        return "it has an unusual colour space"
    page = Page(np.empty((0, 0, stored.samplesperpixel)), pictures.describe(file, stored))
    holds_depth = stored.dtype.kind not in "bu" or page.info.maxval in CAPACITY.maxvals(page)
    if pictures.page_count(stored) > 1 or not holds_depth or stored.bitspersample not in (1, 2, 4, 8, 12, 16, 32, 64):
        return "its samples would be written back in another form"
    written = description(page)
    for code, tag in tags.items():
        if code not in LAYOUT and not _same(code, tag, written.get(code)):
            return f"its tag {code} would be written back changed"
    return next((f"its tag {code} may point into the file" for code in _pointers(tags)), "")


def _same(code: int, tag: Any, written: Any) -> bool:
    if not (isinstance(tag, ifd.Tag) and code in OWN_FIELDS):
        return tag.data == written.data if isinstance(tag, ifd.Tag) and written else tag == written
    return tag.number == written.number if written else tag.number == 1  # Upright, or of no unit.


def _pointers(tags: ifd.Directory, parent: int = 0) -> Iterator[int]:
    """Yield the tags that could hold an offset, which a new layout would spoil: a maker's note, or a private number."""
    for code, tag in tags.items():
        if isinstance(tag, dict):
            yield from _pointers(tag, code)
        elif code == ifd.MAKER_NOTE or not (
            parent or code < _PRIVATE_TAGS or code in POSITION_FREE or tag.type in (ifd.ASCII, ifd.RATIONAL, ifd.DOUBLE)
        ):
            yield code


def _tight_strips(file: BinaryIO, stored: Any) -> Iterator[bool]:
    """Tell of each strip or tile whether it ends with its samples."""
    import tifffile

    if stored.fillorder != 1 or not isinstance(stored.bitspersample, int):
        yield False
        return
    rows, columns = (
        (stored.tilelength, stored.tilewidth) if stored.is_tiled else (stored.rowsperstrip, stored.imagewidth)
    )
    row_bytes = -(-columns * stored.shaped[-1] * stored.bitspersample // 8)
    decompress = functools.partial(tifffile.TIFF.DECOMPRESSORS[stored.compression], out=rows * row_bytes + 1)
    for strip in filter(None, pictures.strips_of(file, stored)):
        size = len(decompress(strip))
        yield size <= rows * row_bytes and is_needed_to_its_end(lambda data: len(decompress(data)) == size, strip)  # noqa: B023


def _uncovered(file: BinaryIO, covered: list[tuple[int, int]]) -> int:
    """Count the bytes outside all these places, leaving out mere filler."""
    count, position, size = 0, 0, file.seek(0, 2)
    for start, length in [*sorted(covered), (size, 0)]:
        if (gap := min(start, size) - position) > 0:
            file.seek(position)
            count += gap * (
                gap > (_END_PADDING if start >= size else _PADDING) or not _FILLER.fullmatch(file.read(gap))
            )
        position = max(position, start + length)
    return count
