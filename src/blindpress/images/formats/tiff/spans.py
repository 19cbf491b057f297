"""Which recipe gives back the strips or tiles of a TIFF picture."""

import dataclasses
from collections.abc import Callable
from typing import Any, BinaryIO

import numpy as np
from PIL.ExifTags import Base

from blindpress.images.formats import dct, fax
from blindpress.images.formats.tiff.pictures import (
    check_size_of,
    colour_of,
    describe,
    is_inverted,
    page_count,
    places_of,
    strips_of,
)
from blindpress.images.formats.tiff.tags import JPEG, OLD_JPEG, UNCOMPRESSED, YCBCR
from blindpress.images.page import Page
from blindpress.images.spans.fax import Fax
from blindpress.images.spans.raw import Raw
from blindpress.images.spans.span import Span
from blindpress.images.spans.tiling import Tiling

_RUNS, _GROUP3, _GROUP4 = fax.COMPRESSIONS
_TWO_DIMENSIONAL = 1  # of T4Options


def span_of(file: BinaryIO, stored: Any, plane: int, decode: Callable[[], list[Page]]) -> Span | None:
    if stored.compression in JPEG:
        return _jpeg_span(file, stored)
    if stored.compression not in (UNCOMPRESSED, *fax.COMPRESSIONS) or stored.predictor != 1:
        return None
    pages, places, inverted, backwards = decode(), places_of(stored), is_inverted(stored), stored.fillorder == 2
    tiling = Tiling(stored.tilelength, stored.tilewidth) if stored.is_tiled else Tiling(stored.rowsperstrip)
    if stored.compression != UNCOMPRESSED:
        k = -1 if stored.compression == _GROUP4 else stored.tags.valueof(Base.T4Options, 0) & _TWO_DIMENSIONAL
        recipe = Fax(k, inverted, aligned=stored.compression == _RUNS, tiling=tiling, low_bit_first=backwards)
        if stored.compression == _GROUP3:
            recipe = recipe.fitted(pages[0], strips_of(file, stored))
        return Span(pages, recipe, places)
    planes = stored.shaped[0]
    if stored.is_final:  # Its strips follow one another, and so do its planes.
        size = stored.nbytes // stored.imagedepth // planes
        tiling, places = Tiling(), [(places[0][0] + (plane * planes + each) * size, size) for each in range(planes)]
    big_endian = stored.parent.byteorder == ">"
    raw = Raw(stored.bitspersample, big_endian, int(inverted), (), planes > 1, tiling, low_bit_first=backwards)
    return Span(pages, raw, places, shown=colour_of(stored) is not None)


def _jpeg_span(file: BinaryIO, stored: Any) -> Span | None:
    """Find JPEG data, unless each channel is coded apart. Old-style data will do if it is one whole stream."""
    check_size_of(stored)
    if stored.shaped[0] * stored.imagedepth > 1 or page_count(stored) > 1:
        return None
    streams, info = [[place] for place in places_of(stored)], describe(file, stored)
    if stored.compression == OLD_JPEG:
        start = int(np.ravel(stored.tags.valueof(Base.JpegIFOffset, 0))[0]) or stored.dataoffsets[0]
        streams = [[(start, max(map(sum, places_of(stored))) - start)]]
    transformed = None if stored.is_jfif else stored.photometric == YCBCR
    told = {"shared": stored.jpegtables or b"", "transformed": transformed, "inverted": is_inverted(stored)}
    span = dct.span_of(file, streams, info, size=(stored.imagelength, stored.imagewidth), **told)
    is_shown = stored.compression == OLD_JPEG or colour_of(stored) == span.pages[0].info.colour
    return dataclasses.replace(span, shown=is_shown)
