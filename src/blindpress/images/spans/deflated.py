"""The recipe for JPEG data that has been deflated as well, as OCRmyPDF does. It repeats that encoder's every choice."""

from collections.abc import Iterator, Sequence
from typing import Annotated, NamedTuple, Self

import msgspec
import numpy as np
from msgspec import Meta

from blindpress.errors import FormatError
from blindpress.images.packing import deflate, inflate
from blindpress.images.page import Page
from blindpress.images.spans.jpeg import Jpeg

_MATCH_BYTES = 12


class Block(NamedTuple):
    """A block of Deflate: its `header` as far as the first symbol or the padding, and how many bytes it holds."""

    header: Annotated[bytes, Meta(max_length=600)]
    size: Annotated[int, Meta(ge=0, le=2**31)]


class Deflated(msgspec.Struct, frozen=True, array_like=True, tag=3):
    """Deflates the piece of an `inner` recipe, with the bytes before and after it.

    Attributes
    ----------
    matches
        For each match, three little-endian int32: the bytes since the last, its length, and its distance, or 0 for the
        nearest that will do. They are transposed, so that all first bytes come first, and deflated.
    """

    inner: Jpeg
    head: bytes
    tail: bytes
    blocks: tuple[Block, ...]
    matches: bytes

    @classmethod
    def fitted(cls, inner: Jpeg, plain: bytes, piece: range, stream: bytes) -> Self:
        """Return the recipe for a raw Deflate `stream` that inflates to `plain`, of which `inner` gives a `piece`."""
        from blindpress.images.spans import rfc1951  # It needs the compiler.

        blocks, matches = rfc1951.take_apart(stream, plain)
        columns = deflate(matches.astype("<i4").view(np.uint8).T.tobytes())
        return cls(inner, plain[: piece.start], plain[piece.stop :], tuple(map(Block._make, blocks)), columns)

    def build(self, pages: Sequence[Page]) -> Iterator[bytes]:
        from blindpress.images.spans import rfc1951

        plain, columns = b"".join([self.head, *self.inner.build(pages), self.tail]), inflate(self.matches)
        try:
            matches = np.frombuffer(columns, np.uint8).reshape(_MATCH_BYTES, len(columns) // _MATCH_BYTES).T.copy()
            yield rfc1951.put_together(self.blocks, matches.view("<i4").astype(np.int64), plain)
        except ValueError:
            raise FormatError("a recipe does not fit its page", "ask for the file again") from None
