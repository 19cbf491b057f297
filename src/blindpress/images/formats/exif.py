"""EXIF blocks: the orientation and resolution that they state, and their tags."""

import io

from blindpress.images.formats import ifd
from blindpress.images.info import PageInfo
from blindpress.images.resolution import Resolution, Unit

PREFIX = b"Exif\0\0"
ORIENTATION, X_RESOLUTION, Y_RESOLUTION, RESOLUTION_UNIT = 274, 282, 283, 296


def parse(block: bytes) -> ifd.Directory:
    """Return the tags of the main picture."""
    if not block.startswith((b"II*\0", b"MM\0*")):
        return {}
    reader = ifd.Reader(io.BytesIO(block))
    return reader.directory(reader.first)


def build(tags: ifd.Directory) -> bytes:
    """Undo `parse`."""
    if not tags:
        return b""
    block = io.BytesIO()
    block.write(ifd.header(0))
    return ifd.header(ifd.write_directory(block, tags)) + block.getvalue()[8:]


def number(tags: ifd.Directory, code: int, default: float = 0) -> float:
    tag = tags.get(code)
    return tag.number if isinstance(tag, ifd.Tag) else default


def orientation(tags: ifd.Directory) -> int:
    """Return the orientation, taking one that is out of range for upright, as viewers do."""
    value = number(tags, ORIENTATION)
    return int(value) if value in range(1, 9) else 1


def resolution(tags: ifd.Directory) -> Resolution | None:
    x = number(tags, X_RESOLUTION)
    return Resolution.of(x, number(tags, Y_RESOLUTION, x), int(number(tags, RESOLUTION_UNIT, Unit.INCH)))


def described(info: PageInfo, block: bytes) -> PageInfo:
    """Add an EXIF block, and the orientation that it states, to the description of a page."""
    block = block.removeprefix(PREFIX)
    return info.replace(orientation=orientation(parse(block))).with_metadata(exif=block) if block else info


def block_for(info: PageInfo) -> bytes:
    """Return the block to write with a page: the very one that was read, unless it lacks the page's orientation."""
    block = info.metadata.exif
    tags = parse(block)
    if orientation(tags) == info.orientation:
        return block
    return build({**tags, ORIENTATION: ifd.Tag.of(ifd.SHORT, info.orientation)})
