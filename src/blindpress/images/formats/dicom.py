"""DICOM, which is read by pydicom and never written. Its pages are the stored values, with no rescaling or window."""

import dataclasses
import struct
import warnings
from typing import Any, BinaryIO

import numpy as np

from blindpress.errors import ImageError, MissingExtraError
from blindpress.images.formats import dct
from blindpress.images.formats.contract import Account, Contents, check_page_count, check_size
from blindpress.images.formats.frames import Frames
from blindpress.images.info import FileInfo, PageInfo
from blindpress.images.numbers import page_of
from blindpress.images.page import Page
from blindpress.images.spans.span import Place, Span

try:
    import pydicom
    from pydicom.encaps import parse_basic_offsets, parse_fragments
    from pydicom.pixels.processing import apply_color_lut
    from pydicom.pixels.utils import pixel_array
    from pydicom.uid import JPEGBaseline8Bit, JPEGExtended12Bit
except ImportError:
    raise MissingExtraError.of("reading DICOM", "dicom") from None

_PIXEL_DATA = {"PixelData": "u", "FloatPixelData": "f", "DoubleFloatPixelData": "f"}
_SHOWN_AS_STORED = ("MONOCHROME1", "MONOCHROME2", "RGB")
_DEFERRED_BYTES = 1024
_ITEM = struct.Struct("<II2s")  # The tag and length of a fragment, and its first bytes.
_ACCOUNT = Account(["the DICOM attributes, such as the patient's record"], "its pictures have a coding with no recipe")


def read(file: BinaryIO) -> Contents:
    with warnings.catch_warnings(action="ignore"):  # Of attributes that do not concern the pictures.
        if pydicom.filereader.read_partial(file, lambda *_: True).file_meta.TransferSyntaxUID.is_deflated:
            raise ImageError("its attributes are deflated, pictures and all", "convert it with dcmconv +te")
        file.seek(0)
        attributes = pydicom.dcmread(file, defer_size=_DEFERRED_BYTES)
        name = next((name for name in _PIXEL_DATA if name in attributes), None)
        if name is None:
            raise ImageError("it holds no picture", "give a DICOM file with pixel data")
        count = int(attributes.get("NumberOfFrames") or 1)
        check_page_count(count)
        check_size(attributes.Rows, attributes.Columns, attributes.SamplesPerPixel)
        frames = _native_frames(file, attributes, name, count)
        streams = _jpeg_streams(file, attributes)
    as_stored = attributes.PhotometricInterpretation in _SHOWN_AS_STORED

    def page(index: int) -> Page:
        return frames.page(index) if frames and as_stored else _decode(file, attributes, index)

    def span(index: int) -> Span | None:
        if len(streams) == count:
            return _jpeg_span(file, attributes, streams[index])
        found = frames.span(index) if frames else None
        return found and dataclasses.replace(found, shown=as_stored)

    return Contents(FileInfo(format="dicom", restore_as="tiff"), count, page, lambda: _ACCOUNT, span)


def _native_frames(file: BinaryIO, attributes: Any, name: str, count: int) -> Frames | None:
    syntax, bits = attributes.file_meta.TransferSyntaxUID, attributes.BitsAllocated
    if syntax.is_encapsulated or bits % 8 or attributes.PhotometricInterpretation.endswith("_422"):
        return None
    kind = "i" if attributes.get("PixelRepresentation") else _PIXEL_DATA[name]
    return Frames(
        file,
        attributes.get_item(name, keep_deferred=True).value_tell,
        count,
        (attributes.Rows, attributes.Columns, attributes.SamplesPerPixel),
        np.dtype(f"{'<' if syntax.is_little_endian else '>'}{kind}{bits // 8}"),
        PageInfo(2 ** min(attributes.get("BitsStored") or bits, 16) - 1),
        planar=attributes.get("PlanarConfiguration") == 1,
        inverted=attributes.PhotometricInterpretation == "MONOCHROME1",
    )


def _jpeg_streams(file: BinaryIO, attributes: Any) -> list[list[Place]]:
    """Return the places of the fragments of each frame, if the frames are lossy JPEG."""
    streams: list[list[Place]] = []
    if attributes.file_meta.TransferSyntaxUID in (JPEGBaseline8Bit, JPEGExtended12Bit):
        file.seek(attributes.get_item("PixelData", keep_deferred=True).value_tell)
        parse_basic_offsets(file)
        for offset in parse_fragments(file)[1]:
            file.seek(offset)
            _, length, start = _ITEM.unpack(file.read(_ITEM.size).ljust(_ITEM.size))
            streams += [[]] if start == b"\xff\xd8" or not streams else []
            streams[-1].append((offset + 8, length))
    return streams


def _jpeg_span(file: BinaryIO, attributes: Any, fragments: list[Place]) -> Span:
    colours = attributes.PhotometricInterpretation
    span = dct.span_of(file, [fragments], PageInfo(), inverted=colours == "MONOCHROME1")
    return dataclasses.replace(span, shown=colours != "PALETTE COLOR" and not attributes.get("PixelRepresentation"))


def _decode(file: BinaryIO, attributes: Any, index: int) -> Page:
    """Let pydicom decode a frame, and turn luma and chroma or a palette into RGB."""
    file.seek(0)
    with warnings.catch_warnings(action="ignore"):
        try:
            values = pixel_array(file, index=index)
        except (NotImplementedError, RuntimeError) as error:
            coding = attributes.file_meta.TransferSyntaxUID.name
            raise ImageError(f"pydicom cannot decode it ({coding})", "install one of pydicom's decoders") from error
        depth = min(attributes.get("BitsStored") or 16, 16)
        if attributes.PhotometricInterpretation == "PALETTE COLOR":
            values, depth = apply_color_lut(values, attributes), 16
    page = page_of(values.reshape(*values.shape[:2], -1), PageInfo(2**depth - 1))
    if attributes.PhotometricInterpretation == "MONOCHROME1" and not page.info.number_type:
        return Page(page.info.maxval - page.samples, page.info)
    return page
