"""Write a GIF file, frame by frame."""

import itertools
import struct
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
from PIL import GifImagePlugin, Image

from blindpress.images.formats.contract import Capacity, Target
from blindpress.images.formats.gif.extensions import COMMENT, LOOP, sub_blocks, write_metadata
from blindpress.images.formats.gif.frames import Frame, as_stored, frame_for, rgba_of
from blindpress.images.page import Page
from blindpress.images.resolution import Unit

KEEP, CLEAR = 1, 2  # what becomes of a frame once it has been shown

CAPACITY = Capacity(lambda page: (255,), "animation palette grey rgb alpha key icc xmp comment", max_side=65_535)


def write(file: BinaryIO, pages: Iterator[Page], target: Target) -> None:
    comment = b""
    for index, (page, frame, disposal) in enumerate(_frames(pages, target)):
        if index == 0:
            _write_heading(file, page, frame, target)
        if page.info.metadata.comment not in (comment, b""):
            comment = page.info.metadata.comment
            file.write(COMMENT + sub_blocks(comment))
        _write_frame(file, frame, page.info.duration_ms or 0, disposal, local_colours=index > 0)
    file.write(b";")


def _frames(pages: Iterator[Page], target: Target) -> Iterator[tuple[Page, Frame, int]]:
    """Yield each page with its frame and the frame's disposal."""
    losses = target.losses
    if target.page_count == 1:
        page = next(pages)
        yield page, as_stored(page) or frame_for(page, rgba_of(page, losses), None, losses, clear=False), 0
        return
    shown, drawn = None, ((page, rgba_of(page, losses)) for page in pages)
    for current, following in itertools.pairwise(itertools.chain(drawn, [None])):
        assert current
        page, rgba = current
        # Drawing cannot make a pixel transparent again; only clearing the frame before can.
        clear = following is not None and bool((following[1][..., 3] < rgba[..., 3]).any())
        yield page, frame_for(page, rgba, shown, losses, clear=clear), CLEAR if clear else KEEP
        shown = None if clear else rgba


def _write_heading(file: BinaryIO, page: Page, frame: Frame, target: Target) -> None:
    bits = max((len(frame.colours) - 1).bit_length(), 1)
    resolution, plays = page.info.resolution, target.file_info.plays
    aspect = round(64 * resolution.y / resolution.x) - 15 if resolution and resolution.unit == Unit.NONE else 0
    file.write(struct.pack("<6sHHBxB", b"GIF89a", page.width, page.height, 0xF0 | bits - 1, np.clip(aspect, 0, 255)))
    file.write(frame.colours[:, :3].tobytes().ljust(3 << bits, b"\0"))
    if plays != 1 and (target.page_count > 1 or target.file_info.format == "gif"):
        file.write(LOOP + sub_blocks(struct.pack("<BH", 1, min(max(plays - 1, 0), 65535))))
    write_metadata(file, page.info.metadata)


def _write_frame(file: BinaryIO, frame: Frame, duration_ms: float, disposal: int, *, local_colours: bool) -> None:
    image = Image.frombytes("P", frame.indices.shape[1::-1], frame.indices.tobytes())
    colours = frame.colours
    image.putpalette(colours[:, :3].tobytes())
    settings = {"duration": round(duration_ms, -1), "disposal": disposal, "include_color_table": local_colours}
    if not colours[:, 3].all():
        settings["transparency"] = int(colours[:, 3].argmin())
    file.write(b"".join(GifImagePlugin.getdata(image, frame.offset, **settings)))
