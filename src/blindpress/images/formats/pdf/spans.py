"""Where the data of a PDF picture lies in the file, and which recipe gives it back."""

import io
import re
import zlib
from typing import Any, BinaryIO

import pikepdf

from blindpress.container.limits import MAX_METADATA_BYTES
from blindpress.images.formats import dct
from blindpress.images.formats.contract import check_size
from blindpress.images.formats.pdf import pictures, streams
from blindpress.images.formats.pdf.content import has_plain_alpha
from blindpress.images.spans.deflated import Deflated
from blindpress.images.spans.fax import Fax
from blindpress.images.spans.jpeg import Jpeg
from blindpress.images.spans.raw import Raw
from blindpress.images.spans.span import Place, Span

_STREAM = re.compile(rb">>\s*stream(?:\r\n|\n|\r)")
_JPEG, _DEFLATED_JPEG, _ZLIB_HEADER_BYTES = ["/DCTDecode"], ["/FlateDecode", "/DCTDecode"], 2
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
        if names not in ([], ["/CCITTFaxDecode"], _JPEG, _DEFLATED_JPEG) or image.objgen not in self._table:
            return None
        if names in (_JPEG, _DEFLATED_JPEG):
            return self._jpeg_span(image, spaces, is_deflated=names == _DEFLATED_JPEG)
        place, (page, plain) = self._place(image), pictures.decode_stored(image, spaces)
        inverted, shown = pictures.is_inverted(image), plain and not has_plain_alpha(image)
        if not names:
            return Span([page], Raw(page.depth, big_endian=True, inverted=inverted * page.channels), [place], shown)
        settings = pictures.settings_of(image)
        white_is_1 = inverted == bool(settings.get("/BlackIs1"))
        recipe = Fax(int(settings.get("/K", 0)), white_is_1, aligned=bool(settings.get("/EncodedByteAlign")))
        return Span([page], recipe.fitted(page, [image.read_raw_bytes()]), [place], shown)

    def _jpeg_span(self, image: Any, spaces: Any, *, is_deflated: bool) -> Span:
        (info, plain), (offset, length) = pictures.describe_jpeg(image, spaces), self._place(image)
        data = stored = image.read_raw_bytes()
        if is_deflated:
            check_size(height := int(image.Height), width := int(image.Width))
            data = _inflated(stored, 8 * height * width + MAX_METADATA_BYTES)
        transformed = False if pictures.is_untransformed(image, data) else None
        told = {"transformed": transformed, "inverted": pictures.is_inverted(image)}
        span = dct.span_of(io.BytesIO(data), [[(0, len(data))]], info, **told)
        ((start, size),), recipe = span.places, span.recipe
        if is_deflated:
            assert isinstance(recipe, Jpeg)
            recipe = Deflated.fitted(recipe, data, range(start, start + size), stored[_ZLIB_HEADER_BYTES:])
            start, size = _ZLIB_HEADER_BYTES, length - _ZLIB_HEADER_BYTES
        return Span(span.pages, recipe, [(offset + start, size)], plain and not has_plain_alpha(image))

    def _place(self, image: Any) -> Place:
        start = self._file.seek(self._origin + (self._table[image.objgen].offset or 0))
        if not (keyword := _STREAM.search(self._file.read(_LONGEST_DICTIONARY))):
            raise ValueError("the data of a picture is not where its table says")
        return start + keyword.end(), int(image.Length)


def _inflated(stream: bytes, most: int) -> bytes:
    """Inflate a stream that is whole and valid. qpdf would make the best of one that is not."""
    inflater = zlib.decompressobj()
    data = inflater.decompress(stream, most)
    if not inflater.eof:
        raise ValueError("the data of a picture is cut short, or too long")
    return data
