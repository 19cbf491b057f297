"""Files as people's programs write them."""

import functools
import io
import struct
import zlib

import numpy as np
import pikepdf
import pydicom
import tifffile
from images.pictures import saved
from PIL import Image
from pydicom.dataset import Dataset, FileMetaDataset

import blindpress as bp
from blindpress.lab import samples

Name = pikepdf.Name


@functools.cache
def page(seed=0):
    return samples.document(400, 520, seed)


@functools.cache
def photo(seed=0, colour=False):
    return samples.photograph(72, 100, seed, colour)


def tiff(values, **settings):
    tifffile.imwrite(file := io.BytesIO(), values, **({"metadata": None} | settings))
    return file.getvalue()


def fax(compression="group4", pages=1, **tags):
    """Return what libtiff writes. `tags` are named by an underscore and their number."""
    first, *rest = (Image.fromarray(page(seed)) for seed in range(pages))
    info = {int(name[1:]): value for name, value in tags.items()}
    return saved(first, "TIFF", compression=compression, tiffinfo=info, save_all=True, append_images=rest)


def strip(data):
    with tifffile.TiffFile(io.BytesIO(data)) as file:
        [start], [size] = file.pages[0].dataoffsets, file.pages[0].databytecounts
    return data[start : start + size]


def npy(values):
    np.save(file := io.BytesIO(), values)
    return file.getvalue()


def chunk(name, data):
    return struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))


def fax_picture(seed=0, k=-1):
    data = saved(page(seed), "TIFF", compression="group3" if k >= 0 else "group4", tiffinfo={292: max(k, 0)})
    height, width = page(seed).shape
    settings = pikepdf.Dictionary(K=k, Columns=width, Rows=height, BlackIs1=True, EndOfLine=k >= 0)
    fields = {"Filter": Name.CCITTFaxDecode, "DecodeParms": settings, "BitsPerComponent": 1}
    return strip(data), {"Width": width, "Height": height, "ColorSpace": Name.DeviceGray, **fields}


def raw_picture(values):
    space = Name.DeviceRGB if values.ndim == 3 else Name.DeviceGray
    height, width = values.shape[:2]
    return values.tobytes(), {"Width": width, "Height": height, "ColorSpace": space, "BitsPerComponent": 8}


def pdf(*pictures, text=b"BT 3 Tr (a text layer) Tj ET", change=lambda document: None):
    """Return a document with one picture, given as its data and its dictionary, on each page."""
    document = pikepdf.new()
    for data, fields in pictures:
        image = document.make_stream(data, Type=Name.XObject, Subtype=Name.Image, **fields)
        size = fields["Width"], fields["Height"]
        sheet = document.add_blank_page(page_size=size)
        sheet.Resources = pikepdf.Dictionary(XObject=pikepdf.Dictionary(I=image))
        sheet.Contents = document.make_stream(b"q %d 0 0 %d 0 0 cm /I Do Q " % size + text)
    change(document)
    document.save(file := io.BytesIO(), compress_streams=False, stream_decode_level=pikepdf.StreamDecodeLevel.none)
    return file.getvalue()


def dicom(values, photometric="MONOCHROME2", preamble=bytes(128)):
    record = Dataset()
    record.file_meta, record.preamble = FileMetaDataset(), preamble
    record.file_meta.TransferSyntaxUID = pydicom.uid.ExplicitVRLittleEndian
    record.SOPClassUID, record.PatientName = pydicom.uid.CTImageStorage, "Phantom"
    record.set_pixel_data(values, photometric, 8 * values.itemsize)
    record.save_as(file := io.BytesIO(), enforce_file_format=True)
    return file.getvalue()


def keep(source, key, **options):
    """Return the compressed file and its result, having checked rule 3."""
    small = bp.compress(bp.encrypt(source, key, effort="fast", **options))
    assert len(small) <= len(source) * 1.0005 + 1000
    return small, bp.decrypt(small, key)


def assert_identical(source, key, **options):
    small, result = keep(source, key, **options)
    assert (bytes(result), result.fidelity, result.exact) == (source, "identical", True)
    return small, result
