"""Take the pictures of a scanned PDF file, having made sure that it holds nothing else."""

import logging
from typing import Any, BinaryIO

import pikepdf

from blindpress.errors import ImageError
from blindpress.images.formats.contract import Contents, check_page_count, check_size
from blindpress.images.formats.pdf import pictures
from blindpress.images.formats.pdf.content import Drawn, State, box
from blindpress.images.formats.pdf.placing import placed
from blindpress.images.info import FileInfo, Placement
from blindpress.images.page import Page

logger = logging.getLogger("blindpress")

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


def read_document(file: BinaryIO, images_only: bool) -> Contents:
    document = _open(file)
    check_page_count(len(document.pages))
    extras = {what for path, what in DOCUMENT_EXTRAS.items() if _holds(document.Root, path)}
    found: list[tuple[Any, Placement]] = []
    for page in document.pages:
        drawn = _survey(page)
        extras |= drawn.extras
        found += [(image, _placement(page, image, matrix)) for image, matrix in drawn.pictures]
    if not found:
        raise ImageError("it is not a scan: its pages hold no pictures", pictures.REMEDY)
    if extras and not images_only:
        raise ImageError(
            f"the PDF holds more than one picture a page ({', '.join(sorted(extras))})",
            "pass --images-only to keep the pictures alone, or encrypt the whole file with age",
        )
    if extras:
        logger.info("only the pictures of the PDF are kept; it also had %s", ", ".join(sorted(extras)))

    def read_page(index: int) -> Page:
        image, placement = found[index]
        page = pictures.decode(image)
        info = placed(page.info, placement, page.height, page.width).with_metadata(xmp=_xmp(image))
        return Page(page.samples, info if index else info.with_metadata(**_describe(document)))

    lossy = any({"/DCTDecode", "/JPXDecode"} & set(pictures.filters(image)) for image, _ in found)
    return Contents(FileInfo(format="pdf"), len(found), read_page, lossy)


def _open(file: BinaryIO) -> pikepdf.Pdf:
    # qpdf repairs what it can, which suits a scanner's wrong offsets but would hide the loss of the last pages.
    file.seek(max(file.seek(0, 2) - 65536, 0))
    if b"%%EOF" not in file.read().rstrip(b"\0")[-2048:]:
        raise ValueError("it is cut short")
    try:
        return pikepdf.open(file)
    except pikepdf.PasswordError as error:
        raise ImageError("the PDF needs a password", "remove it first, for example with qpdf --decrypt") from error


def _holds(item: Any, path: tuple[str, ...]) -> bool:
    for key in path:
        item = item.get(key) if isinstance(item, pikepdf.Dictionary) else None
    return item is not None and not (isinstance(item, pikepdf.Array) and len(item) == 0)


def _survey(page: pikepdf.Page) -> Drawn:
    drawn = Drawn(box(page.cropbox))
    drawn.follow(page, page.obj.get("/Resources"), State())
    if _holds(page.obj, ("/Annots",)):
        drawn.extras.add("annotations")
    if len(drawn.pictures) != 1:
        drawn.extras.add("several pictures on a page" if drawn.pictures else "a page without a picture")
    for image, _ in drawn.pictures:
        check_size(int(image.Height), int(image.Width))
    return drawn


def _placement(page: pikepdf.Page, image: Any, matrix: pikepdf.Matrix) -> Placement:
    unit = float(page.obj.get("/UserUnit", 1))
    media, crop, drawing = (
        tuple(float(value) * unit for value in values) for values in (page.mediabox, page.cropbox, matrix.shorthand)
    )
    fields: Any = media, crop, int(page.obj.get("/Rotate", 0)) // 90 % 4 * 90, drawing
    return Placement(*fields)._replace(interpolate=bool(image.get("/Interpolate", False)))


def _xmp(item: Any) -> bytes:
    return item.Metadata.read_bytes() if isinstance(item.get("/Metadata"), pikepdf.Stream) else b""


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
            fields["output_intent"] = str(intent.S)[1:], condition, intent.DestOutputProfile.read_bytes()
    return fields
