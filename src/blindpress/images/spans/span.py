"""A picture's place in its file, and the proof that its recipe gives those bytes."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, BinaryIO

import msgspec
import numpy as np
from numpy.typing import NDArray

from blindpress.errors import FormatError
from blindpress.images.page import Page
from blindpress.images.spans.deflated import Deflated
from blindpress.images.spans.fax import Fax
from blindpress.images.spans.jpeg import Jpeg
from blindpress.images.spans.raw import Raw

Recipe = Raw | Fax | Jpeg | Deflated
Place = tuple[int, int]
"""An offset in the file, and a length."""


@dataclass(frozen=True)
class Span:
    """What a reader believes: that ``recipe.build(pages)`` gives the pieces that lie at `places`.

    Attributes
    ----------
    pages
        One, unless a picture has so many channels that each is a page.
    shown
        Whether they are what the reader shows as the picture, and not merely its stored samples.
    """

    pages: Sequence[Page]
    recipe: Recipe
    places: Sequence[Place]
    shown: bool = True

    def prove(self, file: BinaryIO) -> "Proven":
        """Run the recipe and compare. Whatever differs goes into a patch, so a wrong belief costs only bytes."""
        places, patches = list[Place](), dict[int, bytes]()
        for (offset, length), piece in zip(self.places, self.recipe.build(self.pages), strict=False):
            file.seek(offset)
            stored = file.read(min(length, len(piece)))
            if not piece.startswith(stored):
                patches[len(places)] = zlib.compress(_xor(stored, piece), wbits=-zlib.MAX_WBITS)
            places.append((offset, len(stored)))
        offsets, lengths = np.array(places, np.int64).reshape(-1, 2).T
        gaps = offsets - np.append(0, offsets + lengths)[:-1]
        return Proven(self.recipe, np.array([gaps, lengths], "<i8").tobytes(), patches)


class Proven(msgspec.Struct, frozen=True, array_like=True):
    """A span as it is stored, which is certain to give back its bytes.

    Attributes
    ----------
    steps
        Little-endian int64: for each piece its distance from the end of the one before, then for each its length.
    patches
        By the number of a piece, the raw Deflate of what must be added to it, modulo 2.
    pages
        The indices of its pages, from the first up to the second.
    """

    recipe: Recipe
    steps: bytes
    patches: dict[int, bytes]
    pages: tuple[Annotated[int, msgspec.Meta(ge=0)], int] = (0, 0)

    @property
    def places(self) -> NDArray[np.int64]:
        """The offset and the length of each piece, in shape (pieces, 2)."""
        gaps, lengths = np.frombuffer(self.steps, "<i8", len(self.steps) // 16 * 2).reshape(2, -1)
        return np.column_stack([np.cumsum(gaps + lengths) - lengths, lengths])

    def pieces(self, pages: Sequence[Page]) -> Iterator[tuple[int, bytes]]:
        """Yield each offset with the bytes that belong there."""
        built = self.recipe.build(pages)
        for number, (offset, length) in enumerate(self.places.tolist()):
            piece = next(built, b"")[:length]
            if len(piece) < length:
                raise FormatError("a recipe gives fewer bytes than its place holds", "ask for the file again")
            if length and number in self.patches:
                piece = _xor(piece, _inflate(self.patches[number], length))
            yield offset, piece


def _xor(first: bytes, second: bytes) -> bytes:
    return (np.frombuffer(first, np.uint8) ^ np.frombuffer(second, np.uint8, len(first))).tobytes()


def _inflate(patch: bytes, length: int) -> bytes:
    try:
        return zlib.decompressobj(-zlib.MAX_WBITS).decompress(patch, length).ljust(length, b"\0")
    except zlib.error:
        raise FormatError("the patch of a picture is malformed", "ask for the file again") from None
