"""GIF. The pages of an animation are its frames as they are shown, each drawn over those before it.

Pillow codes each frame. Its writer for whole files reorders palettes, merges equal frames and quantises the rest.
"""

import itertools
import re
import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import numpy as np
from PIL import GifImagePlugin, Image

from blindpress.container.limits import MAX_METADATA_BYTES
from blindpress.images import convert
from blindpress.images.bands import Samples
from blindpress.images.colours import index_colours
from blindpress.images.formats import pillow
from blindpress.images.formats.contract import Capacity, Contents, Target, check_size
from blindpress.images.info import Colour, FileInfo, Metadata, Resolution, Unit
from blindpress.images.losses import Losses
from blindpress.images.page import Page

LOOP, XMP, ICC = b"!\xff\x0bNETSCAPE2.0", b"!\xff\x0bXMP DataXMP", b"!\xff\x0bICCRGBG1012"
XMP_END = bytes([1, *range(255, -1, -1), 0])  # Brings a reader that takes the text for blocks back into step.
KEEP, CLEAR = 1, 2

CAPACITY = Capacity(lambda page: (255,), "animation palette grey rgb alpha key icc xmp comment", max_side=65_535)


class Frame(NamedTuple):
    """Indices into RGBA `colours`, to be drawn with their top left corner at `offset` (x, y)."""

    indices: Samples
    colours: Samples
    offset: tuple[int, int] = (0, 0)


def read(file: BinaryIO, images_only: bool) -> Contents:
    width, height, aspect = struct.unpack("<6xHH2xB", file.read(13))
    check_size(max(height, 1), max(width, 1))
    file.seek(0)
    with pillow.OUR_PIXEL_LIMIT:
        image = GifImagePlugin.GifImageFile(file)
        file.seek(0)
        extensions = _extensions(file.read(min(image.tile[0].offset, MAX_METADATA_BYTES)))
        count = image.n_frames
    resolution = Resolution.of(64, aspect + 15, Unit.NONE) if aspect else None

    def page(index: int) -> Page:
        page = pillow.frame(image, index)
        duration = page.info.duration_ms if count > 1 else float(image.info.get("duration", 0)) or None
        info = page.info.replace(duration_ms=duration, resolution=resolution)
        return Page(page.samples, info if index else info.with_metadata(**extensions))

    return Contents(FileInfo(format="gif", plays=pillow.plays(image)), count, page)


def _extensions(head: bytes) -> dict[str, bytes]:
    """Find the metadata that Pillow skips, in what comes before the first frame."""
    xmp = re.search(re.escape(XMP) + b"(.*?)" + re.escape(XMP_END[:4]), head, re.DOTALL)
    blocks, pieces, position = head.partition(ICC)[2], [], 0
    while position < len(blocks) and (size := blocks[position]):
        pieces.append(blocks[position + 1 : position + 1 + size])
        position += 1 + size
    return {"xmp": xmp[1] if xmp else b"", "icc": b"".join(pieces)}


def write(file: BinaryIO, pages: Iterator[Page], target: Target) -> None:
    shown, comment = None, b""
    drawn = ((page, _rgba(page, target.losses)) for page in pages)
    for index, (current, following) in enumerate(itertools.pairwise(itertools.chain(drawn, [None]))):
        assert current
        page, rgba = current
        # Drawing cannot make a pixel transparent again; only clearing the frame before can.
        clear = following is not None and bool((following[1][..., 3] < rgba[..., 3]).any())
        frame = _as_stored(page) or _exact_frame(rgba, shown, whole=clear) or _quantised(rgba, target.losses)
        if clear and frame.colours[:, 3].all() and len(frame.colours) < 256:
            # Some readers clear a frame that has no transparent entry to the background colour.
            frame = frame._replace(colours=np.vstack([frame.colours, np.zeros((1, 4), np.uint8)]))
        if index == 0:
            _write_heading(file, page, frame, target)
        if page.info.metadata.comment not in (comment, b""):
            comment = page.info.metadata.comment
            file.write(b"!\xfe" + _blocks(comment))
        disposal = 0 if target.page_count == 1 else CLEAR if clear else KEEP
        _write_frame(file, frame, page.info.duration_ms or 0, disposal, local_colours=index > 0)
        shown = None if clear else rgba
    file.write(b";")


def _rgba(page: Page, losses: Losses) -> Samples:
    rgba = convert.with_full_rgba(page).samples.copy()
    alpha = rgba[..., 3]
    if ((alpha > 0) & (alpha < 255)).any():
        losses.lose("the partial transparency", ".png or .webp")
        alpha[...] = (alpha > 127) * np.uint8(255)
    if not alpha.all():  # A frame has one transparent entry, so all that is hidden takes the same colour.
        rgba[alpha == 0] = rgba.reshape(-1, 4)[alpha.argmin()]
    return rgba


def _as_stored(page: Page) -> Frame | None:
    """Keep the palette and indices of a page, if GIF allows for them."""
    if page.info.colour == Colour.PALETTE:
        colours = page.info.metadata.palette
    elif page.channels == 1:
        colours = np.column_stack([*[np.arange(256)] * 3, np.full(256, 255)]).astype(np.uint8)
        colours[[key for key in page.info.metadata.transparent if key < 256], 3] = 0
    else:
        return None
    fits = colours[colours[:, 3] < 255, 3].tolist() in ([], [0])
    return Frame(np.minimum(page.samples, len(colours) - 1), colours) if fits else None


def _exact_frame(rgba: Samples, shown: Samples | None, *, whole: bool) -> Frame | None:
    """Find 256 colours that turn what is shown into `rgba`. What has changed may fit where the whole does not."""
    candidates = [(rgba, (0, 0))]
    if shown is not None:
        changed = (rgba != shown).any(axis=2) & (rgba[..., 3] > 0)
        rows, columns = np.flatnonzero(changed.any(axis=1)), np.flatnonzero(changed.any(axis=0))
        if len(rows) and not whole:
            box = rgba[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
            candidates.insert(0, (box, (int(columns[0]), int(rows[0]))))
        candidates.append((rgba * changed[..., None], (0, 0)))
    return next((Frame(*found, offset) for part, offset in candidates if (found := index_colours(part, 256))), None)


def _quantised(rgba: Samples, losses: Losses) -> Frame:
    losses.lose("all but 256 colours", ".png or .webp")
    image = Image.fromarray(rgba[..., :3]).quantize(255)
    colours = np.zeros((256, 4), np.uint8)
    colours[:255] = pillow.padded_palette(np.array(image.getpalette("RGBA"), np.uint8).reshape(-1, 4), 255)[:255]
    return Frame(np.where(rgba[..., 3:], np.asarray(image)[..., None], 255).astype(np.uint8), colours)


def _write_heading(file: BinaryIO, page: Page, frame: Frame, target: Target) -> None:
    bits = max((len(frame.colours) - 1).bit_length(), 1)
    resolution, plays = page.info.resolution, target.file_info.plays
    aspect = round(64 * resolution.y / resolution.x) - 15 if resolution and resolution.unit == Unit.NONE else 0
    file.write(struct.pack("<6sHHBxB", b"GIF89a", *page.samples.shape[1::-1], 0xF0 | bits - 1, np.clip(aspect, 0, 255)))
    file.write(frame.colours[:, :3].tobytes().ljust(3 << bits, b"\0"))
    if plays != 1 and (target.page_count > 1 or target.file_info.format == "gif"):
        file.write(LOOP + _blocks(struct.pack("<BH", 1, min(max(plays - 1, 0), 65535))))
    _write_extensions(file, page.info.metadata)


def _write_extensions(file: BinaryIO, metadata: Metadata) -> None:
    if metadata.icc:
        file.write(ICC + _blocks(metadata.icc))
    if metadata.xmp:
        file.write(XMP + metadata.xmp.replace(b"\0", b"") + XMP_END)


def _write_frame(file: BinaryIO, frame: Frame, duration_ms: float, disposal: int, *, local_colours: bool) -> None:
    image = Image.frombytes("P", frame.indices.shape[1::-1], frame.indices.tobytes())
    colours = frame.colours
    image.putpalette(colours[:, :3].tobytes())
    settings = {"duration": round(duration_ms, -1), "disposal": disposal, "include_color_table": local_colours}
    if not colours[:, 3].all():
        settings["transparency"] = int(colours[:, 3].argmin())
    file.write(b"".join(GifImagePlugin.getdata(image, frame.offset, **settings)))


def _blocks(data: bytes) -> bytes:
    pieces = (data[start : start + 255] for start in range(0, len(data), 255))
    return b"".join(bytes([len(piece)]) + piece for piece in pieces) + b"\0"
