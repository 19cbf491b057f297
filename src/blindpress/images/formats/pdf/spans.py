"""Where the data of a PDF picture lies in the file, and which recipe gives it back."""

import dataclasses
import re
from typing import Any, BinaryIO

import pikepdf

from blindpress.images.formats import dct
from blindpress.images.formats.pdf import pictures, streams
from blindpress.images.formats.pdf.content import has_plain_alpha
from blindpress.images.spans.fax import Fax
from blindpress.images.spans.raw import Raw
from blindpress.images.spans.span import Place, Span

_STREAM = re.compile(rb">>\s*stream(?:\r\n|\n|\r)")
_LONGEST_DICTIONARY = 1 << 14


class Finder:
    """Finds the spans of one document."""

    def __init__(self, file: BinaryIO, document: pikepdf.Pdf) -> None:
        file.seek(0)
        self._origin = file.read(1024).index(b"%PDF-")  # Offsets count from the header.
        self._file, self._table = file, {} if document.is_encrypted else document.get_xref_table()

    def span(self, image: Any, spaces: Any) -> Span | None:
        """`spaces` are the default colour spaces of its page."""
        names = streams.filters(image)
        if names not in ([], ["/CCITTFaxDecode"], ["/DCTDecode"]) or image.objgen not in self._table:
            return None
        if names == ["/DCTDecode"]:
            return self._jpeg_span(image, spaces)
        place, (page, plain) = self._place(image), pictures.decode_stored(image, spaces)
        inverted, shown = pictures.is_inverted(image), plain and not has_plain_alpha(image)
        if not names:
            return Span([page], Raw(page.depth, big_endian=True, inverted=inverted * page.channels), [place], shown)
        settings = pictures.settings_of(image)
        white_is_1 = inverted == bool(settings.get("/BlackIs1"))
        recipe = Fax(int(settings.get("/K", 0)), white_is_1, aligned=bool(settings.get("/EncodedByteAlign")))
        return Span([page], recipe.fitted(page, [image.read_raw_bytes()]), [place], shown)

    def _jpeg_span(self, image: Any, spaces: Any) -> Span:
        info, plain = pictures.describe_jpeg(image, spaces)
        transformed = False if pictures.is_untransformed(image, image.read_raw_bytes()) else None
        told = {"transformed": transformed, "inverted": pictures.is_inverted(image)}
        span = dct.span_of(self._file, [[self._place(image)]], info, **told)
        return dataclasses.replace(span, shown=plain and not has_plain_alpha(image))

    def _place(self, image: Any) -> Place:
        start = self._file.seek(self._origin + (self._table[image.objgen].offset or 0))
        if not (keyword := _STREAM.search(self._file.read(_LONGEST_DICTIONARY))):
            raise ValueError("the data of a picture is not where its table says")
        return start + keyword.end(), int(image.Length)
