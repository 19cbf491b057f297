"""The pictures of an original that has been rebuilt, which are read as those of any file are."""

import contextlib
from collections.abc import Iterator
from typing import BinaryIO

from blindpress.container import ranges
from blindpress.container.limits import check_pixel_cap
from blindpress.images.formats.contract import pixel_cap
from blindpress.images.page import Page
from blindpress.images.reading import open_image


class RebuiltPictures:
    """The chosen pages of a rebuilt file, of no more than `max_pixels` in all."""

    def __init__(self, file: BinaryIO, chosen: ranges.Selection | None, max_pixels: int | None) -> None:
        self._max_pixels = max_pixels
        file.seek(0)
        with self._capped():
            self.source = open_image(file)
        count = self.source.page_count
        self.numbers = range(count) if chosen is None else ranges.select(chosen, count)
        self.part = ranges.spelled(self.numbers, count) if len(self.numbers) < count else ""

    def __iter__(self) -> Iterator[Page]:
        pixels = 0
        for number in self.numbers:
            with self._capped():
                page = self.source.page(number)
            check_pixel_cap(pixels := pixels + page.height * page.width, self._max_pixels)
            yield page

    @contextlib.contextmanager
    def _capped(self) -> Iterator[None]:
        previous = pixel_cap.set(self._max_pixels)
        try:
            yield
        finally:
            pixel_cap.reset(previous)
