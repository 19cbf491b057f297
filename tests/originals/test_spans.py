"""Pictures inside files are shrunk, and the files come back byte for byte."""

import io

import numpy as np
import pikepdf
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from images.pictures import saved
from originals.sources import (
    Name,
    assert_identical,
    dicom,
    fax,
    fax_picture,
    npy,
    page,
    pdf,
    photo,
    raw_picture,
    strip,
    tiff,
)
from PIL import Image

import blindpress as bp
from blindpress.images.page import Page, PageInfo
from blindpress.images.spans.fax import Fax

GREY, COLOUR = photo(), photo(colour=True)
STACK = np.stack([photo(seed) for seed in range(3)])
SIGNED = GREY.astype(np.int16) * 4 - 1024


def pyramid():
    with tifffile.TiffWriter(file := io.BytesIO()) as writer:
        writer.write(COLOUR, subifds=1, tile=(32, 32), metadata=None)
        writer.write(COLOUR[::2, ::2], subfiletype=1, tile=(32, 32), metadata=None)
    return file.getvalue()


def updated(document):
    """Append a revision, as signing does."""
    with pikepdf.open(io.BytesIO(document)) as opened:
        size, root = int(opened.trailer.Size), opened.Root.objgen[0]
    addition, earlier = b"%d 0 obj\n(signed)\nendobj\n" % size, int(document.split()[-2])
    table = b"xref\n%d 1\n%010d 00000 n \n" % (size, len(document))
    trailer = b"trailer\n<< /Size %d /Root %d 0 R /Prev %d >>\n" % (size + 1, root, earlier)
    return document + addition + table + trailer + b"startxref\n%d\n%%%%EOF\n" % len(document + addition)


def add_mask(document):
    data, fields = raw_picture(photo(1))
    image = document.pages[0].Resources.XObject.I
    image.SMask = document.make_stream(data, Type=Name.XObject, Subtype=Name.Image, **fields)


# Each is a source, and the pictures that it shows.
SOURCES = {
    "G4": lambda: (fax(), [page()]),
    "G4 in strips, low bit first, 0 for white": lambda: (fax(_278=64, _266=2, _262=0), [page()]),
    "G4 of three pages": lambda: (fax(pages=3), [page(seed) for seed in range(3)]),
    "G3": lambda: (fax("group3"), [page()]),
    "G3 in two dimensions, with fill bits": lambda: (fax("group3", _292=5), [page()]),
    "modified Huffman": lambda: (fax("tiff_ccitt"), [page()]),
    "TIFF of 1 bit": lambda: (tiff(page(), photometric="minisblack"), [page()]),
    "TIFF in tiles": lambda: (tiff(COLOUR, tile=(32, 48)), [COLOUR]),
    "TIFF in planes": lambda: (tiff(np.moveaxis(COLOUR, 2, 0), photometric="rgb", planarconfig="separate"), [COLOUR]),
    "BigTIFF, signed and big-endian": lambda: (tiff(SIGNED, bigtiff=True, byteorder=">"), [SIGNED]),
    "TIFF of whole floats": lambda: (tiff(GREY.astype(np.float32)), [GREY.astype(np.float32)]),
    "TIFF with a private block": lambda: (tiff(GREY, extratags=[(65000, 7, 4, b"\1\2\3\4")]) + b"tail", [GREY]),
    "stack behind one directory": lambda: (tiff(STACK, imagej=True, truncate=True, metadata={"axes": "ZYX"}), STACK),
    "pyramid": lambda: (pyramid(), [COLOUR]),
    "BMP": lambda: (saved(COLOUR[:, :99], "BMP"), [COLOUR[:, :99]]),
    "Netpbm": lambda: (saved(GREY, "PPM"), [GREY]),
    "searchable PDF": lambda: (pdf(fax_picture(0), fax_picture(1, k=0)), [page(0), page(1)]),
    "PDF with a revision": lambda: (updated(pdf(fax_picture(k=1))), [page()]),
    "PDF between other bytes": lambda: (b"mail\n" + pdf(raw_picture(COLOUR)) + bytes(5000) + b"x", [COLOUR]),
    "DICOM, signed": lambda: (dicom(SIGNED), [SIGNED]),
    "DICOM of frames, behind a TIFF header": lambda: (dicom(STACK, preamble=b"II*\0".ljust(128, b"\0")), STACK),
    "DICOM in colour": lambda: (dicom(COLOUR, "RGB"), [COLOUR]),
    "NumPy stack": lambda: (npy(STACK), STACK),
}


@pytest.mark.parametrize("name", SOURCES)
def test_a_file_comes_back_identical_from_its_pages(name, key):
    source, pictures = SOURCES[name]()
    small, result = assert_identical(source, key)
    found = bp.info(small)
    assert len(found.pages) >= len(pictures)
    assert found.stored_bytes < 1000  # The recipe gave the picture's bytes, and no patch did.
    for shown, picture in zip(result.pages, pictures, strict=True):
        np.testing.assert_array_equal(shown, picture, strict=True)
    last = bp.decrypt(small, key, page=len(pictures))
    np.testing.assert_array_equal(last, pictures[-1], strict=True)
    preview = bp.decrypt(bp.compress(small, offer="half"), key)
    assert (preview.fidelity, preview.exact, len(preview.pages)) == ("less", False, len(pictures))
    assert preview.pages[0].width == -(-pictures[0].shape[1] // 2)


@settings(max_examples=40)
@given(st.integers(1, 40), st.integers(1, 3000), st.floats(0, 1), st.sampled_from([-1, 0, 2]))
def test_the_fax_recipe_writes_what_libtiff_does(height, width, density, k):
    bits = np.cumsum(np.random.default_rng(width).random((height, width)) < density**6, axis=1) % 2 > 0
    data = strip(saved(bits, "TIFF", compression="group4" if k < 0 else "group3", tiffinfo={292: int(k > 0)}))
    picture = Page(bits[..., None].view(np.uint8), PageInfo(1))
    [built] = Fax(k).fitted(picture, [data]).build([picture])
    assert built == data


def test_a_mask_is_coded_and_is_no_page_of_the_document(key):
    small, result = assert_identical(pdf(raw_picture(COLOUR), change=add_mask), key)
    assert (len(bp.info(small).pages), len(result.pages)) == (2, 1)


def test_a_picture_that_is_held_twice_is_coded_once(key):
    small, result = assert_identical(pdf(fax_picture(0), fax_picture(1), fax_picture(0)), key)
    assert (len(bp.info(small).pages), len(result.pages)) == (2, 3)
    np.testing.assert_array_equal(bp.decrypt(small, key, page=3), page(0))


def test_many_small_pictures_are_stored(key):
    icons = np.random.default_rng(0).integers(0, 256, (300, 8, 8), np.uint8)
    small, result = assert_identical(tiff(icons, photometric="minisblack"), key)
    assert (bp.info(small).pages, len(result.pages)) == ([], 300)


@pytest.mark.parametrize(
    ("values", "shrinks"),
    [
        (SIGNED, True),
        (SIGNED.astype(">i4") + 10**6, True),
        (np.dstack([photo(seed) for seed in range(7)]), True),
        (GREY.astype(np.float64), True),
        (np.where(GREY > 100, GREY, -0.0), True),
        (np.where(GREY > 100, GREY / 7, np.nan).astype(np.float32), False),
        (GREY.astype(np.uint32) << 20, False),
    ],
    ids=["int16", "int32", "7 channels", "whole floats", "negative zero", "fractions and NaN", "wide uint32"],
)
def test_any_array_of_numbers_comes_back_bit_for_bit(values, shrinks, key):
    small = bp.compress(bp.encrypt(values, key, effort="fast"))
    back = np.asarray(bp.decrypt(small, key))
    assert (back.dtype, back.shape, back.tobytes()) == (values.dtype, values.shape, values.tobytes())
    assert bool(bp.info(small).pages) == shrinks
    assert bp.verify(small, key, against=values).fidelity == "identical"


def test_another_extension_converts_and_says_what_is_left_behind(desk, command):
    (desk / "slice.dcm").write_bytes(dicom(GREY))
    command("encrypt slice.dcm -k my.key --compress --effort fast -o slice.blind")
    assert "patient's record" in command("decrypt slice.blind -k my.key -o slice.png").err
    np.testing.assert_array_equal(Image.open("slice.png"), GREY)
    assert "identical" in command("decrypt slice.blind -k my.key -o copy.ima").err
    assert (desk / "copy.ima").read_bytes() == (desk / "slice.dcm").read_bytes()
