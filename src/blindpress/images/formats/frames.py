"""Uncompressed frames that lie one after another, as in NumPy and DICOM files."""

import functools
import math
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np

from blindpress.images.formats.contract import check_page_count, check_size
from blindpress.images.info import PageInfo
from blindpress.images.numbers import pages_of
from blindpress.images.page import Page
from blindpress.images.spans.raw import Raw
from blindpress.images.spans.span import Span


@dataclass
class Frames:
    """`count` frames of `shape` (height, width, channels) from byte `start` on. Over four channels are a page each."""

    file: BinaryIO
    start: int
    count: int
    shape: tuple[int, int, int]
    dtype: np.dtype[Any]
    info: PageInfo
    planar: bool = False
    inverted: bool = False

    def __post_init__(self) -> None:
        self._frame_bytes = math.prod(self.shape) * self.dtype.itemsize
        self._pages_in_frame = self.shape[2] if self.shape[2] > 4 else 1
        self.page_count, self.end = self.count * self._pages_in_frame, self.start + self.count * self._frame_bytes
        check_page_count(self.page_count)
        check_size(self.shape[0], self.shape[1], self.shape[2] // self._pages_in_frame, pages=self._pages_in_frame)
        if self.end > self.file.seek(0, 2):
            raise ValueError("it is cut short")
        self._pages = functools.lru_cache(1)(self._read)

    def page(self, index: int) -> Page:
        frame, channel = divmod(index, self._pages_in_frame)
        return self._pages(frame)[channel]

    def span(self, index: int) -> Span | None:
        frame, channel = divmod(index, self._pages_in_frame)
        if channel:
            return None
        pages, planes = self._pages(frame), self.shape[2] if self.planar else 1
        inverted = int(self.inverted and not pages[0].info.number_type)
        recipe = Raw(8 * self.dtype.itemsize, self.dtype.byteorder == ">", inverted, planar=self.planar)
        start, size = self.start + frame * self._frame_bytes, self._frame_bytes // planes
        return Span(pages, recipe, [(start + plane * size, size) for plane in range(planes)])

    def _read(self, frame: int) -> list[Page]:
        self.file.seek(self.start + frame * self._frame_bytes)
        values = np.frombuffer(self.file.read(self._frame_bytes), self.dtype)
        height, width, channels = self.shape
        values = (
            np.moveaxis(values.reshape(channels, height, width), 0, 2) if self.planar else values.reshape(self.shape)
        )
        info = self.info
        if self.dtype.kind == "u" and self.dtype.itemsize <= 2:
            if values.max() > info.maxval:  # The spare bits hold an overlay.
                info = info.replace(maxval=np.iinfo(self.dtype).max)
            if self.inverted:
                values = min(info.maxval, np.iinfo(self.dtype).max) - values
        return pages_of(values, info, apart=self._pages_in_frame > 1)
