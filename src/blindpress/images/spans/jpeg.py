"""The recipe for JPEG data."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Annotated

import msgspec

from blindpress.errors import FormatError
from blindpress.images.jpeg.page import JpegPage
from blindpress.images.jpeg.skeletons import Recipe
from blindpress.images.page import Page


class Jpeg(msgspec.Struct, frozen=True, array_like=True, tag=2):
    """Codes a page of coefficients: a piece for each of its streams.

    Attributes
    ----------
    cuts
        Where a stream is cut into several pieces, as DICOM's fragments cut it.
    """

    streams: Recipe
    cuts: tuple[Annotated[int, msgspec.Meta(ge=0)], ...] = ()

    def build(self, pages: Sequence[Page]) -> Iterator[bytes]:
        from blindpress.images.jpeg.recipe import rebuild  # Only JPEG data needs the compiler here.

        if not isinstance(pages[0], JpegPage):
            raise FormatError("a recipe does not fit its page", "ask for the file again")
        for stream in rebuild(pages[0].coefficients, self.streams):
            yield from (stream[start:stop] for start, stop in itertools.pairwise([0, *self.cuts, len(stream)]))
