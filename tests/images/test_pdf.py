import io

import imagecodecs
import numpy as np
import pikepdf
import pytest
from images.pictures import extras, noise, paletted, plain, read, saved, shown, trip, written
from pikepdf import Array, Dictionary, Name
from PIL import Image

from blindpress.errors import ImageError
from blindpress.images.resolution import Resolution

DRAW = b"q 21 0 0 13 0 0 cm /Picture Do Q "


def edited(change, page=None, **settings):
    file = io.BytesIO()
    with pikepdf.open(io.BytesIO(written([page or plain()], "pdf"))) as document:
        change(document, document.pages[0])
        document.save(file, **settings)
    return file.getvalue()


def drawing(content, **entries):
    def change(document, page):
        page.Contents = document.make_stream(content)
        for key, value in entries.items():
            page[f"/{key}"] = value

    return edited(change)


def picture(page, **entries):
    def change(document, first):
        for key, value in entries.items():
            first.Resources.XObject.Picture[f"/{key}"] = value

    return edited(change, page)


def coded(data, codec):
    return edited(lambda _, page: page.Resources.XObject.Picture.write(data, filter=codec))


def in_a_form(document, page):
    form = document.make_stream(DRAW, Subtype=Name.Form, BBox=[0, 0, 21, 13], Resources=page.Resources)
    page.Resources, page.Contents = Dictionary(XObject=Dictionary(F=form)), document.make_stream(b"/F Do")


SCANS = {
    **{mode: lambda mode=mode: saved(Image.fromarray(noise(3)).convert(mode), "PDF") for mode in ("1", "L", "P")},
    "JPEG 2000": lambda: coded(imagecodecs.jpeg2k_encode(noise()[..., 0]), Name.JPXDecode),
    "JPEG in Flate": lambda: coded(
        imagecodecs.zlib_encode(saved(noise(), "JPEG")), Array([Name.FlateDecode, Name.DCTDecode])
    ),
    "CMYK JPEG": lambda: saved(Image.fromarray(noise(3)).convert("CMYK"), "PDF"),
    "inverted": lambda: picture(plain(1, 1), Decode=[1, 0]),
    "inverted palette": lambda: picture(paletted(), Decode=[15, 0]),
    "stencil": lambda: picture(plain(1, 1), ImageMask=True),
    "soft mask": lambda: written([plain(4)], "pdf"),
    "rotated": lambda: drawing(DRAW, Rotate=-90),
    "cropped": lambda: drawing(DRAW, CropBox=[2, 2, 9, 9]),
    "with margins": lambda: drawing(b"1 0 0 1 5 7 cm " + DRAW, MediaBox=[0, 0, 40, 30]),
    "clipped to the page": lambda: drawing(b"0 0 21 13 re W n BT ET " + DRAW),
    "in a form": lambda: edited(in_a_form),
}


@pytest.mark.parametrize("kind", SCANS)
def test_a_scan_renders_the_same_after_two_trips(kind):
    source = SCANS[kind]()
    result = trip(trip(source))
    assert not extras(source)
    np.testing.assert_array_equal(shown(result), shown(source))
    with pikepdf.open(io.BytesIO(result), attempt_recovery=False) as document:
        assert document.check_pdf_syntax() == []


@pytest.mark.parametrize("rotation", [90, 180, 270])
def test_a_rotated_page_is_upright_in_other_formats(rotation):
    source = drawing(DRAW, Rotate=rotation)
    np.testing.assert_array_equal(shown(trip(source, "tiff")), shown(source))


def test_resolution_and_properties_are_kept():
    source = saved(noise(1, 1)[..., 0] > 0, "PDF", dpi=(200, 100), title="Ünïcode (and) \\ more", author="A")
    assert read(source)[0].info.resolution == Resolution(200, 100)
    with pikepdf.open(io.BytesIO(trip(source))) as document:
        assert (str(document.docinfo.Title), str(document.docinfo.Author)) == ("Ünïcode (and) \\ more", "A")


def with_signature(document, page):
    document.Root.AcroForm = Dictionary(Fields=[Dictionary(FT=Name.Sig)])


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: drawing(DRAW + b"BT 3 Tr (read by OCR) Tj ET"), "text"),
        (lambda: drawing(DRAW + b"0 0 9 9 re f"), "drawings"),
        (lambda: drawing(b"0 0 9 9 re W n " + DRAW), "clipped"),
        (lambda: drawing(DRAW + DRAW), "several pictures"),
        (lambda: drawing(DRAW, Annots=[Dictionary(Subtype=Name.Text)]), "annotations"),
        (lambda: edited(with_signature), "signature"),
        (lambda: edited(lambda document, _: document.add_blank_page()), "without a picture"),
        (lambda: picture(plain(), Mask=[0, 9]), "masked"),
    ],
)
def test_anything_more_than_pictures_is_named(make, words):
    source = make()
    assert words in extras(source)
    np.testing.assert_array_equal(read(source)[0].samples, noise())


def test_a_password_or_a_lack_of_pictures_is_named():
    with pytest.raises(ImageError, match="password"):
        read(edited(lambda *_: None, encryption=pikepdf.Encryption(user="secret", owner="secret")))
    with pytest.raises(ImageError, match="no pictures"):
        read(drawing(b"0 0 9 9 re f"))
