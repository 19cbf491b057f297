"""The frames of an animated PNG, each drawn over those before it as the standard says. Pillow would paste them."""

import struct
from collections.abc import Callable, Iterator
from typing import BinaryIO, NamedTuple

import numpy as np

from blindpress.images import convert
from blindpress.images.bands import Samples
from blindpress.images.formats.contract import check_page_count
from blindpress.images.formats.png.chunks import read_chunks
from blindpress.images.info import Colour, PageInfo
from blindpress.images.page import Page

Decoder = Callable[[int, int, list[bytes]], Samples]
"""From a width, a height and deflated rows, to samples."""

_CLEAR, _RESTORE = 1, 2


class _Control(NamedTuple):
    """An fcTL chunk, less its number."""

    width: int
    height: int
    left: int
    top: int
    delay: int
    ticks_a_second: int
    disposal: int
    blends: int


class Animation:
    """Gives the frames as they are shown: in the file's own samples where those can hold them, or else as RGBA."""

    def __init__(self, file: BinaryIO, width: int, height: int, info: PageInfo, decode: Decoder) -> None:
        self._file, self._size, self._info, self._decode = file, (width, height), info, decode
        self._controls: list[_Control | None] = []  # None for a still picture that stands in for the animation.
        for control, _ in self._frames():
            self._controls.append(control)
            check_page_count(len(self._controls))
        self.page_count = len(self._controls)
        self._shown, self._next = self._play(), 0

    def page(self, index: int) -> Page:
        if index < self._next:
            self._shown, self._next = self._play(), 0
        for _ in range(self._next, index):
            next(self._shown)
        self._next = index + 1
        return next(self._shown)

    def _frames(self) -> Iterator[tuple[_Control | None, list[bytes]]]:
        control, pieces = None, list[bytes]()
        for name, data in read_chunks(self._file):
            if name == "fcTL":
                if pieces:
                    yield control, pieces
                control, pieces = _Control(*struct.unpack(">4x4I2H2B", data)), []
                if control.left + control.width > self._size[0] or control.top + control.height > self._size[1]:
                    raise ValueError("a frame reaches past the picture")
            elif name in ("IDAT", "fdAT"):
                pieces.append(data[4 * (name == "fdAT") :])
        yield control, pieces

    def _play(self) -> Iterator[Page]:
        canvas, controls = None, [control for control in self._controls if control]
        for control, pieces in self._frames():
            frame = Page(self._decode(*(control[:2] if control else self._size), pieces), self._info)
            if self._needs_alpha(frame, controls):
                frame = convert.with_full_rgba(frame)
            if control is None:
                yield frame
                continue
            if canvas is None:
                canvas = np.zeros((self._size[1], self._size[0], frame.channels), frame.samples.dtype)
            region = canvas[control.top :, control.left :][: control.height, : control.width]
            before = region.copy()
            blends = control.blends and frame.has_alpha
            region[...] = _over(frame.samples, region, frame.info.maxval) if blends else frame.samples
            duration_ms = 1000 * control.delay / (control.ticks_a_second or 100)
            yield Page(canvas.copy(), frame.info.replace(duration_ms=duration_ms))
            if control.disposal in (_CLEAR, _RESTORE):
                region[...] = before * (control.disposal == _RESTORE)

    def _needs_alpha(self, frame: Page, controls: list[_Control]) -> bool:
        """Whether the background could show, or frames blend, in a file that has no channel for that."""
        metadata = self._info.metadata
        keyed = metadata.transparent or (self._info.colour == Colour.PALETTE and metadata.palette[:, 3].min() < 255)
        partial = any(control[:2] != self._size for control in controls)
        uncovers = any(each[:2] != self._size for each in controls[:1]) or any(each.disposal for each in controls)
        return not frame.has_alpha and bool((partial and uncovers) or (keyed and any(each.blends for each in controls)))


def _over(top: Samples, bottom: Samples, maxval: int) -> Samples:
    """Lay one picture with straight alpha over another."""
    cover = top[..., -1:] / maxval
    showing = bottom[..., -1:] / maxval * (1 - cover)
    colours = (top[..., :-1] * cover + bottom[..., :-1] * showing) / np.maximum(cover + showing, 1e-12)
    return np.rint(np.dstack([colours, (cover + showing) * maxval])).astype(top.dtype)
