"""Write a PDF file page by page. A library would hold the whole document until it is saved."""

import hashlib
import zlib
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from blindpress.images import profiles
from blindpress.images.formats import fax, png
from blindpress.images.formats.contract import Capacity, Target
from blindpress.images.formats.pdf.placing import filling
from blindpress.images.info import Colour, Metadata
from blindpress.images.page import Page

CATALOG, PAGE_TREE = 1, 2
DEVICE_SPACES = {1: "/DeviceGray", 3: "/DeviceRGB", 4: "/DeviceCMYK"}

CAPACITY = Capacity(
    png.CAPACITY.maxvals,
    "pages palette grey rgb cmyk alpha resolution orientation icc xmp placement properties",
    max_side=png.CAPACITY.max_side,
)


class Objects:
    """Writes numbered objects, and remembers where."""

    def __init__(self, file: BinaryIO) -> None:
        self.file, self.digest = file, hashlib.sha256()
        self.offsets = {CATALOG: 0, PAGE_TREE: 0}

    def add(self, entries: str, stream: bytes | None = None, number: int | None = None) -> str:
        """Write a dictionary or a stream, and return a reference to it."""
        number = number or len(self.offsets) + 1
        self.offsets[number] = self.file.tell()
        head = f"{number} 0 obj\n<< {entries}".encode()
        body = b" >>" if stream is None else b" /Length %d >>\nstream\n%b\nendstream" % (len(stream), stream)
        self.digest.update(head + body)
        self.file.write(head + body + b"\nendobj\n")
        return f"{number} 0 R"

    def finish(self, trailer: str) -> None:
        start, size = self.file.tell(), len(self.offsets) + 1
        table = "".join(f"{offset:010} 00000 n \n" for offset in self.offsets.values())
        self.file.write(f"xref\n0 {size}\n0000000000 65535 f \n{table}".encode())
        self.file.write(
            f"trailer\n<< /Size {size} /Root {CATALOG} 0 R {trailer} >>\nstartxref\n{start}\n%%EOF\n".encode()
        )


def write(file: BinaryIO, pages: Iterator[Page], target: Target) -> None:
    file.write(b"%PDF-1.5\n%\xe2\xe3\xcf\xd3\n")
    objects, kids, document = Objects(file), [], None
    for page in pages:
        metadata = page.info.metadata
        kids.append(_add_page(objects, page, "" if document is None else _xmp(objects, metadata)))
        document = document or metadata
    assert document
    objects.add(f"/Type /Pages /Count {len(kids)} /Kids [{' '.join(kids)}]", number=PAGE_TREE)
    catalog = f"/Type /Catalog /Pages {PAGE_TREE} 0 R {_xmp(objects, document)} {_output_intent(objects, document)}"
    objects.add(catalog, number=CATALOG)
    properties = " ".join(f"{_name(key)} {_text(value)}" for key, value in document.properties)
    identifier = f"<{objects.digest.hexdigest()[:32]}>"  # PDF/A demands one.
    objects.finish(f"/ID [{identifier} {identifier}]" + (f" /Info {objects.add(properties)}" if properties else ""))


def _add_page(objects: Objects, page: Page, entries: str) -> str:
    height, width = page.height, page.width
    placement = page.info.metadata.placement or filling(page.info, height, width)
    if page.has_alpha:
        alpha = Page(page.samples[..., -1:].copy(), page.info.replace(packed=b""))
        entries += f" /SMask {_add_image(objects, alpha, '')}"
        page = Page(page.samples[..., :-1].copy(), page.info)
    image = _add_image(objects, page, entries + " /Interpolate true" * placement.interpolate)
    contents = objects.add("", f"q {_numbers(placement.matrix)} cm /Picture Do Q".encode())
    return objects.add(
        f"/Type /Page /Parent {PAGE_TREE} 0 R /MediaBox [{_numbers(placement.media_box)}] "
        f"/CropBox [{_numbers(placement.crop_box)}] /Rotate {placement.rotation} "
        f"/Resources << /XObject << /Picture {image} >> >> /Contents {contents}"
    )


def _add_image(objects: Objects, page: Page, entries: str) -> str:
    height, width = page.height, page.width
    if page.bilevel:
        data = fax.encode(page.samples, invert=True)
        coding = f"/CCITTFaxDecode /DecodeParms << /K -1 /Columns {width} /Rows {height} >>"
    else:
        data = b"".join(png.encode(page))
        rows = f"/Colors {page.channels} /BitsPerComponent {page.depth} /Columns {width}"
        coding = f"/FlateDecode /DecodeParms << /Predictor 15 {rows} >>"
    return objects.add(
        f"/Type /XObject /Subtype /Image /Width {width} /Height {height} /BitsPerComponent {page.depth} "
        f"/ColorSpace {_colour_space(objects, page)} /Filter {coding} {entries}",
        data,
    )


def _colour_space(objects: Objects, page: Page) -> str:
    metadata, indexed = page.info.metadata, page.info.colour == Colour.PALETTE
    channels = 3 if indexed else page.channels
    space = DEVICE_SPACES[channels]
    if profiles.channels_of(metadata.icc) == channels:
        space = f"[/ICCBased {_add_profile(objects, metadata.icc)}]"
    if indexed:
        return f"[/Indexed {space} {len(metadata.palette) - 1} <{metadata.palette[:, :3].tobytes().hex()}>]"
    return space


def _add_profile(objects: Objects, profile: bytes) -> str:
    return objects.add(f"/N {profiles.channels_of(profile) or 3} /Filter /FlateDecode", zlib.compress(profile))


def _xmp(objects: Objects, metadata: Metadata) -> str:
    return f"/Metadata {objects.add('/Type /Metadata /Subtype /XML', metadata.xmp)}" if metadata.xmp else ""


def _output_intent(objects: Objects, metadata: Metadata) -> str:
    if not metadata.output_intent:
        return ""
    standard, condition, profile = metadata.output_intent
    return (
        f"/OutputIntents [<< /Type /OutputIntent /S {_name(standard)} /OutputConditionIdentifier {_text(condition)} "
        f"/DestOutputProfile {_add_profile(objects, profile)} >>]"
    )


def _numbers(values: Iterable[float]) -> str:
    return " ".join(f"{value:.9f}".rstrip("0").rstrip(".") for value in values)


def _name(text: str) -> str:
    return "/" + "".join(chr(byte) if bytes([byte]).isalnum() else f"#{byte:02x}" for byte in text.encode())


def _text(text: str) -> str:
    return f"<{text.encode().hex()}>" if text.isascii() else f"<feff{text.encode('utf-16-be').hex()}>"
