"""Take the pictures of a PDF file, and find out what else it holds."""

import dataclasses
from typing import Any, BinaryIO, NamedTuple

import pikepdf

from blindpress.errors import ImageError
from blindpress.images.formats.contract import Account, Contents, check_page_count, stray_bytes
from blindpress.images.formats.pdf import pictures, streams
from blindpress.images.formats.pdf.content import PLACING, Drawn, State, box
from blindpress.images.formats.pdf.placing import placed
from blindpress.images.formats.pdf.spans import Finder
from blindpress.images.info import FileInfo, Placement
from blindpress.images.page import Page
from blindpress.images.spans.span import Span

_TAIL_BYTES = 1 << 22
_MAX_TABLE_BYTES = 1 << 26  # Of the table of objects, or of one stream of them.

# What a document may hold besides its pages, by its path from the catalog.
DOCUMENT_EXTRAS = {
    ("/AcroForm", "/Fields"): "a form or a signature",
    ("/Outlines", "/First"): "bookmarks",
    ("/Names", "/EmbeddedFiles"): "attached files",
    ("/Names", "/JavaScript"): "scripts",
    ("/PageLabels",): "page labels",
    ("/OCProperties", "/OCGs"): "layers",
    ("/StructTreeRoot", "/K"): "tags for screen readers",
}


class _Picture(NamedTuple):
    image: Any
    placement: Placement | None
    spaces: Any


def read_document(file: BinaryIO) -> Contents:
    document, after_end = _open(file)
    check_page_count(len(document.pages))
    found: list[_Picture] = []
    for page in document.pages:
        if _holds(page.obj, ("/Resources", "/XObject")):
            spaces: Any = page.obj.Resources.get("/ColorSpace", {})
            found += [
                _Picture(each, _placement(page, each, at), spaces) for each, at in _survey(page, PLACING).pictures
            ]
            check_page_count(len(found))
    if not found:
        raise ImageError("its pages hold no pictures", pictures.REMEDY)
    masks = [_Picture(mask, None, {}) for each in found for mask in _masks(each.image)]
    every, finder, firsts = found + masks, Finder(file, document), dict[tuple[int, int], int]()
    for index, picture in enumerate(every):
        firsts.setdefault(picture.image.objgen, index)

    def described(page: Page, index: int) -> Page:
        image, placement, _ = every[index]
        if placement is None:
            return page
        info = placed(page.info, placement, page.height, page.width).with_metadata(xmp=_xmp(image))
        return page.with_info(info if index else info.with_metadata(**_describe(document)))

    def read_page(index: int) -> Page:
        return described(pictures.decode(found[index].image, found[index].spaces), index)

    def span(index: int) -> Span | int | None:
        image, placement, spaces = every[index]
        if (first := firsts[image.objgen]) < index:
            return first if placement == every[first].placement else None
        stored = finder.span(image, spaces)
        return stored and dataclasses.replace(stored, pages=[described(stored.pages[0], index)])

    def account() -> Account:
        extras = sorted(_extras(document)) + stray_bytes(after_end)
        return Account(extras, "its pictures have a coding with no recipe")

    return Contents(FileInfo(format="pdf"), len(found), read_page, account, span, len(masks))


def _open(file: BinaryIO) -> tuple[pikepdf.Pdf, int]:
    """Return the document, and the number of bytes that follow it."""
    # qpdf repairs what it can, which suits a scanner's wrong offsets but would hide the loss of the last pages.
    file.seek(max(file.seek(0, 2) - _TAIL_BYTES, 0))
    _, marker, after_end = file.read().rpartition(b"%%EOF")
    if not marker or b" 0 obj" in after_end:
        raise ValueError("it is cut short")
    try:
        with streams.bounded(_MAX_TABLE_BYTES):
            document = pikepdf.open(file)
            len(document.objects)  # Streams of objects are inflated when they are first needed, so have that be now.
    except pikepdf.PasswordError as error:
        raise ImageError("the PDF needs a password", "remove it first, for example with qpdf --decrypt") from error
    return document, len(after_end.strip(b"\0 \t\r\n"))


def _masks(image: Any) -> list[Any]:
    return [image[key] for key in ("/Mask", "/SMask") if isinstance(image.get(key), pikepdf.Stream)]


def _extras(document: pikepdf.Pdf) -> set[str]:
    extras = {what for path, what in DOCUMENT_EXTRAS.items() if _holds(document.Root, path)}
    if any("page" in warning.lower() and "tree" in warning.lower() for warning in document.get_warnings()):
        extras.add("pages that are damaged")
    if "/Prev" in document.trailer and not document.is_linearized:
        extras.add("earlier revisions")
    for page in document.pages:
        drawn = _survey(page)
        extras |= drawn.extras | ({"annotations"} if _holds(page.obj, ("/Annots",)) else set())
        if len(drawn.pictures) != 1:
            extras.add("the layout of several pictures on a page" if drawn.pictures else "a page without a picture")
        if any(str(name).startswith("/Cal") for image, _ in drawn.pictures for name in _space_of(image)[:1]):
            extras.add("the calibration of a picture's colours")
    return extras


def _space_of(image: Any) -> list[Any]:
    return streams.listed(image.get("/ColorSpace"))


def _holds(item: Any, path: tuple[str, ...]) -> bool:
    for key in path:
        item = item.get(key) if isinstance(item, pikepdf.Dictionary) else None
    return item is not None and not (isinstance(item, pikepdf.Array) and len(item) == 0)


def _survey(page: pikepdf.Page, operators: str = "") -> Drawn:
    drawn = Drawn(box(page.cropbox), operators)
    drawn.follow(page.obj.get("/Contents"), page.obj.get("/Resources"), State())
    return drawn


def _placement(page: pikepdf.Page, image: Any, matrix: pikepdf.Matrix) -> Placement:
    unit = float(page.obj.get("/UserUnit", 1))
    media, crop, drawing = (
        tuple(float(value) * unit for value in values) for values in (page.mediabox, page.cropbox, matrix.shorthand)
    )
    fields: Any = media, crop, int(page.obj.get("/Rotate", 0)) // 90 % 4 * 90, drawing
    return Placement(*fields)._replace(interpolate=bool(image.get("/Interpolate", False)))


def _xmp(item: Any) -> bytes:
    return streams.read(item.Metadata) if isinstance(item.get("/Metadata"), pikepdf.Stream) else b""


def _describe(document: pikepdf.Pdf) -> dict[str, Any]:
    """Return the metadata of the whole document, which its first page carries."""
    entries = document.docinfo.items()
    properties = sorted((key[1:], str(value)) for key, value in entries if isinstance(value, pikepdf.String))
    fields: dict[str, Any] = {"properties": tuple(properties)}
    if xmp := _xmp(document.Root):
        fields["xmp"] = xmp
    for intent in document.Root.get("/OutputIntents", ()):
        if "/DestOutputProfile" in intent:
            condition = str(intent.get("/OutputConditionIdentifier", ""))
            fields["output_intent"] = str(intent.S)[1:], condition, streams.read(intent.DestOutputProfile)
    return fields
