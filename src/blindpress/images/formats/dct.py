"""The span of JPEG data, whichever file holds it."""

import itertools
from collections.abc import Sequence
from typing import Any, BinaryIO

from blindpress.images.info import Colour, PageInfo
from blindpress.images.jpeg.page import JpegPage
from blindpress.images.spans.jpeg import Jpeg
from blindpress.images.spans.span import Place, Span


def span_of(file: BinaryIO, streams: Sequence[Sequence[Place]], info: PageInfo, **told: Any) -> Span:
    """Take a picture apart.

    Parameters
    ----------
    streams
        The place of each strip or tile, or the places of the fragments of one stream.
    info
        The page's, except for its depth and colours.
    **told
        What the file says of the streams, as `take_apart` takes it.
    """
    from blindpress.images.jpeg.recipe import take_apart  # It needs the compiler.

    parts = take_apart([b"".join(_read(file, *place) for place in stream) for stream in streams], **told)
    places = [place for stream, piece in zip(streams, parts.pieces, strict=True) for place in _within(stream, piece)]
    cuts = itertools.accumulate(length for _, length in places[:-1]) if len(streams) == 1 else ()
    geometry = parts.coefficients.frame.geometry
    info = info.replace(maxval=2**geometry.depth - 1, colour=Colour.CMYK if geometry.channels == 4 else Colour.PLAIN)
    return Span([JpegPage(parts.coefficients, info)], Jpeg(parts.recipe, tuple(cuts)), places)


def _read(file: BinaryIO, offset: int, length: int) -> bytes:
    length = min(length, file.seek(0, 2) - offset)
    file.seek(offset)
    return file.read(max(length, 0))


def _within(fragments: Sequence[Place], piece: range) -> list[Place]:
    """Return where in the file a piece of the joined fragments lies."""
    places, at = [], 0
    for offset, length in fragments:
        start, stop = max(piece.start - at, 0), min(piece.stop - at, length)
        places += [(offset + start, stop - start)] if start < stop else []
        at += length
    return places
