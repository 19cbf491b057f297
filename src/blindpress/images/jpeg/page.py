"""A page that is held as a JPEG picture's coefficients."""

from functools import cached_property
from typing import Any

from numpy.typing import NDArray

from blindpress.errors import FormatError
from blindpress.images.info import Colour, PageInfo
from blindpress.images.jpeg.coefficients import Coefficients
from blindpress.images.page import Page


class JpegPage(Page):
    """Its `samples` are decoded when they are first asked for, which giving a file's bytes back never does."""

    coefficients: Coefficients

    def __init__(self, coefficients: Coefficients, info: PageInfo) -> None:
        vars(self).update(coefficients=coefficients, info=info)

    @cached_property
    def samples(self) -> NDArray[Any]:
        from blindpress.images.jpeg.pixels import pixels  # It needs the compiler.

        return pixels(self.coefficients)

    @property
    def shape(self) -> tuple[int, ...]:
        geometry = self.coefficients.frame.geometry
        return geometry.height, geometry.width, geometry.channels

    def with_info(self, info: PageInfo) -> "JpegPage":
        return JpegPage(self.coefficients, info)

    def check(self) -> None:
        is_colour_known = self.info.colour in ((Colour.PLAIN, Colour.CMYK) if self.channels == 4 else (Colour.PLAIN,))
        is_plain = not (self.info.narrowing or self.info.number_type or self.info.metadata.transparent)
        if not (is_colour_known and is_plain and self.info.maxval == 2**self.coefficients.frame.precision - 1):
            raise FormatError("the description of a page does not fit its coefficients", "ask for the file again")
