"""Read the pictures of a TIFF file: those of each directory in its chain, then those that are attached to them."""

import functools
import logging
from typing import Any, BinaryIO, NamedTuple

from blindpress.images.formats import ifd
from blindpress.images.formats.contract import Contents, check_page_count
from blindpress.images.formats.tiff import pictures
from blindpress.images.formats.tiff.accounting import account
from blindpress.images.formats.tiff.spans import span_of
from blindpress.images.info import FileInfo
from blindpress.images.page import Page
from blindpress.images.spans.span import Span

logging.getLogger("tifffile").addHandler(logging.NullHandler())  # What it gets round is no news to our users.


class _Picture(NamedTuple):
    """Where a picture is: its directory's offset, and which of the planes and channels that lie behind that."""

    directory: int
    plane: int
    channel: int


def read(file: BinaryIO) -> Contents:
    import tifffile  # Slow to import, and writing does without it.

    # Without the flags, tifffile would rearrange the pages of some microscopes' files.
    tiff = tifffile.TiffFile(file, name="image", is_lsm=False, is_ndpi=False, is_scanimage=False)
    chain = _follow_chain(file)

    @functools.lru_cache(1)
    def directory(offset: int) -> Any:
        file.seek(offset)
        return tifffile.TiffPage(tiff, index=0)

    @functools.lru_cache(1)
    def pages(offset: int, plane: int) -> list[Page]:
        return pictures.decode(file, directory(offset), plane)

    found, attached = list[_Picture](), list[_Picture]()
    for offset in chain:
        stored = directory(offset)
        pictures.check_size_of(stored)
        planes, channels = _planes(tiff, stored, len(chain)), pictures.page_count(stored)
        check_page_count(len(found) + len(attached) + planes * channels + len(stored.subifds or ()))
        found += [_Picture(offset, plane, channel) for plane in range(planes) for channel in range(channels)]
        attached += [_Picture(each, 0, 0) for each in stored.subifds or ()]
    every = found + attached

    def page(index: int) -> Page:
        picture = found[index]
        return pictures.shown(directory(picture.directory), pages(picture.directory, picture.plane)[picture.channel])

    def span(index: int) -> Span | None:
        offset, plane, channel = every[index]
        stored = directory(offset)
        if channel or (index >= len(found) and pictures.page_count(stored) > 1):
            return None
        return span_of(file, stored, plane, lambda: pages(offset, plane))

    planes_of = {picture.directory: picture.plane + 1 for picture in found}
    return Contents(
        FileInfo(format="tiff"),
        len(found),
        page,
        lambda: account(file, ((directory(offset), planes) for offset, planes in planes_of.items())),
        span,
        len(attached),
    )


def _planes(tiff: Any, stored: Any, directories: int) -> int:
    """Count the planes behind a directory. ImageJ, MetaMorph and tifffile may list only the first of a stack."""
    if not stored.is_final:
        return 1
    if directories == 1 and (tiff.is_imagej or tiff.is_stk or tiff.is_shaped) and tiff.series[0].is_truncated:
        stated = tiff.series[0].size // stored.size
        return max(min(stated, (tiff.filehandle.size - stored.dataoffsets[0]) // stored.nbytes), 1)
    return int(stored.imagedepth) if stored.shaped[0] == 1 else 1


def _follow_chain(file: BinaryIO) -> list[int]:
    """Return the offset of each directory. Where the chain is broken, tifffile would carry on with fewer."""
    reader = ifd.Reader(file)
    offsets: dict[int, None] = {}
    offset = reader.first
    while offset and offset not in offsets:
        offsets[offset] = None
        check_page_count(len(offsets))
        offset = reader.following(offset)
    return list(offsets)
