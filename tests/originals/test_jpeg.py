"""JPEG data, alone and inside other files, comes back identical, smaller, and with previews."""

import io
import struct
import zlib

import imagecodecs
import numpy as np
import pikepdf
import pydicom
import pytest
import tifffile
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from images.pictures import saved
from images.reference_jpeg import Habits, encode, random_blocks
from originals.sources import Name, assert_identical, dicom, pdf, tiff
from PIL import Image
from pydicom.encaps import encapsulate
from schemes.layered import roles
from support import flipped, ssh_pair

import blindpress as bp
from blindpress.images.jpeg.recipe import take_apart
from blindpress.images.quality import psnr_db
from blindpress.lab import samples

COLOUR = samples.photograph(203, 277, seed=3, colour=True)
LARGE = samples.photograph(520, 536, seed=4, colour=True)


def jpeg(values=COLOUR, mode="RGB", **settings):
    return saved(Image.fromarray(values).convert(mode), "JPEG", **({"quality": 92} | settings))


def decoded(data, reduction=1):
    image = Image.open(io.BytesIO(data))
    image.draft(None, (image.width // reduction, image.height // reduction))
    return np.asarray(image)


def assert_shrunk(source, key, pages=1):
    small, _ = assert_identical(source, key)
    assert (len(bp.info(small).pages), len(small) < len(source)) == (pages, True)
    return small


def preview(small, key, offer="eighth", **options):
    return bp.decrypt(bp.compress(small, offer=offer), key, **options)


def assert_shows(result, expected, tolerance=8):
    """Compare a result with the means over squares of eight pixels."""
    means = np.asarray(Image.fromarray(expected).reduce(8), float)
    assert abs(np.asarray(result) - means).mean() < tolerance


@pytest.mark.parametrize(
    "settings",
    [
        {"mode": "L"},
        {"subsampling": "4:2:0", "progressive": True, "quality": 98},
        {"subsampling": "4:2:2", "restart_marker_blocks": 3},
        {"subsampling": "4:4:4", "optimize": True},
        {"keep_rgb": True},
        {"mode": "CMYK"},
        {"qtables": [[2] * 60 + [300] * 4], "quality": -1},
    ],
    ids=str,
)
def test_a_file_shrinks_and_its_thumbnail_is_libjpegs(settings, key):
    source = jpeg(**settings)
    result = preview(assert_shrunk(source, key), key)
    assert (result.exact, result.offer) == (False, "eighth")
    assert abs(np.asarray(result) - decoded(source, 8).astype(int)).mean() < 0.6


@pytest.mark.parametrize("sampling", [((1, 4), (1, 1), (1, 1)), ((2, 1), (1, 1), (1, 1)), ((1, 1), (2, 2), (1, 2))])
def test_odd_subsampling_and_padding(sampling, key):
    habits = Habits(interval=5, pad=lambda number: 37 * number % 256)
    source = encode(100, 130, sampling, random_blocks(100, 130, sampling, seed=1), habits=habits)
    small = bp.encrypt(source, key, offers="all", effort="fast", compress=True)  # Noise is a page only when asked.
    assert (len(bp.info(small).pages), bytes(bp.decrypt(small, key))) == (1, source)


@pytest.mark.parametrize("size", [(1, 1), (1, 3000), (3000, 9)])
def test_any_size_can_be_a_page(size, key):
    source = jpeg(np.resize(COLOUR, (*size, 3)), comment=np.random.default_rng(0).bytes(10))
    assert bytes(bp.decrypt(bp.compress(bp.encrypt(source, key, offers="all", effort="fast")), key)) == source


def test_more_effort_gives_a_smaller_file(key):
    source, sizes = jpeg(LARGE, optimize=True), []
    for effort in "fast", "default", "max":
        sizes.append(len(small := bp.encrypt(source, key, effort=effort, compress=True)))
        assert bytes(bp.decrypt(small, key)) == source
    assert 0.9 * len(source) > sizes[0] > sizes[1] > sizes[2]


def test_previews_grow_and_are_written_upright(key, tmp_path):
    (tags := Image.Exif()).update({274: 6, 271: "a camera"})
    small = assert_shrunk(source := jpeg(exif=tags, subsampling=0), key)
    assert [offer.name for offer in bp.info(small).offers] == ["eighth", "quarter", "half", "exact"]
    for offer, reduction in ("quarter", 4), ("half", 2):
        preview(small, key, offer).save(path := tmp_path / f"{offer}.png")
        shown, expected = np.asarray(Image.open(path)), np.rot90(decoded(source, reduction), -1)
        assert abs(shown - expected.astype(int)).mean() < 2


def test_what_follows_the_picture_comes_back_and_a_second_picture_shrinks_too(key):
    video = np.random.default_rng(0).bytes(3000) + b"\xff\xd8\xff\xe0"
    small = assert_shrunk(jpeg() + video + jpeg(LARGE, "L") + video, key, pages=2)
    assert_shows(preview(small, key), COLOUR)


def test_each_picture_of_a_stereo_file_is_a_page(key):
    left, right = Image.fromarray(COLOUR), Image.fromarray(COLOUR[::-1])
    source = bytearray(saved(left, "MPO", save_all=True, append_images=[right], quality=92))
    second = source.index(b"MPF\0") + 4 + 50 + 16
    source[second : second + 4] = struct.pack("<I", 0x020002)  # Pillow leaves its type undefined.
    assert_shows(preview(assert_shrunk(bytes(source), key, pages=2), key, page=2), COLOUR[::-1])


@pytest.mark.parametrize("damage", [lambda data: data[:-900], lambda data: data[:-2], lambda data: flipped(data, 5000)])
def test_a_damaged_file_comes_back(damage, key):
    assert_identical(damage(jpeg()), key)


@pytest.mark.parametrize("offer", [None, "quarter"])
def test_a_pull_takes_fewer_bytes_than_the_source_has(offer):
    page, private = roles.encrypt_coefficients(take_apart([source := jpeg(LARGE)]).coefficients, "none")
    pulled, answers = roles.pull(page, private, offer)
    assert pulled.sections == page.sections[: 2 if offer else 4]
    assert sum(answers) < (0.5 if offer else 0.9) * len(source)


def test_a_receipt_cuts_what_was_only_encrypted(key):
    sealed = bp.encrypt(source := jpeg(), key, offers="none", effort="fast")
    small = bp.compress(sealed, receipt=bp.receipt(sealed, key))
    assert len(small) < len(source)
    assert bytes(bp.decrypt(small, key)) == bytes(bp.decrypt(sealed, key)) == source


def test_conversion_gives_libjpegs_pixels(key, tmp_path):
    bp.decrypt(assert_shrunk(source := jpeg(), key), key).save(tmp_path / "out.png")
    np.testing.assert_array_equal(Image.open(tmp_path / "out.png"), decoded(source))


def test_coarser_qualities_rise_to_the_file_itself(key):
    source, errors = jpeg(LARGE[:400], subsampling=2), []
    sealed = bp.encrypt(source, key, offers="all", effort="fast")
    *lossy, exact = bp.info(sealed).offers[3:]
    for offer in lossy:
        cut = bp.compress(sealed, offer=offer.name)
        assert len(cut) == offer.bytes
        errors.append(psnr_db(bp.decrypt(cut, key), decoded(source), 255))
    assert len(errors) > 8
    assert errors == sorted(errors)
    assert exact.bytes < len(source)
    assert bytes(bp.decrypt(bp.compress(sealed), key)) == source


def test_a_lossy_cut_is_written_as_a_jpeg_that_beats_saving_again(desk, key, command):
    (tags := Image.Exif()).update({274: 6})
    source, again = jpeg(LARGE, exif=tags, dpi=(300, 300)), jpeg(LARGE, quality=70, optimize=True)
    cut = bp.compress(bp.encrypt(source, key, offers="all", effort="fast", name="cat.jpg"), max_bytes=len(again))
    (desk / "cat.jpg.blind").write_bytes(cut)
    finished = command("decrypt cat.jpg.blind -k my.key")
    assert (finished.status, "lossy" in finished.err) == (0, True)
    written, result = Image.open("cat.jpg"), bp.decrypt(cut, key)
    assert (written.format, written.getexif()[274], written.info["dpi"]) == ("JPEG", 6, (300, 300))
    assert bytes(result) == (desk / "cat.jpg").read_bytes()
    np.testing.assert_array_equal(written, result)
    assert psnr_db(written, decoded(source), 255) > psnr_db(decoded(again), decoded(source), 255)


def test_a_signed_lossy_cut_survives_a_fresh_key(key):
    secret, public = ssh_pair(Ed25519PrivateKey.generate())
    sealed = bp.encrypt(jpeg(), key, offers="all", effort="fast", sign=bp.Key.parse(secret.decode()))
    before = bp.decrypt(cut := bp.compress(sealed, offer="q2"), key, signer=public)
    after = bp.decrypt(bp.rekey(cut, key, recipients=key, fresh=True, drop_signature=True), key)
    assert (bytes(after), after.exact, after.offer) == (bytes(before), False, "q2")


def in_pdf(data, space=Name.DeviceRGB, **fields):
    size = {"Width": COLOUR.shape[1], "Height": COLOUR.shape[0], "BitsPerComponent": 8}
    return data, {"Filter": Name.DCTDecode, "ColorSpace": space, **size, **fields}


def in_dicom(frames, fragments):
    record = pydicom.dcmread(io.BytesIO(dicom(np.stack([COLOUR] * len(frames)), "RGB")))
    record.file_meta.TransferSyntaxUID, record.PhotometricInterpretation = pydicom.uid.JPEGBaseline8Bit, "YBR_FULL_422"
    record.PixelData = encapsulate(frames, fragments)
    record["PixelData"].VR = "OB"
    record.save_as(file := io.BytesIO())
    return file.getvalue()


JPEG_TIFF = {"compression": "jpeg", "compressionargs": {"level": 92}}


@pytest.mark.parametrize(
    "make",
    [
        lambda: tiff(COLOUR, **JPEG_TIFF, rowsperstrip=32),
        lambda: tiff(COLOUR, **JPEG_TIFF, tile=(64, 96)),
        lambda: saved(Image.fromarray(COLOUR), "TIFF", compression="jpeg", quality=92, strip_size=1 << 15),
        lambda: pdf(in_pdf(jpeg())),
        lambda: pdf(in_pdf(jpeg(255 - COLOUR), Decode=pikepdf.Array([1, 0] * 3))),
        lambda: pdf(in_pdf(zlib.compress(jpeg()), Filter=pikepdf.Array([Name.FlateDecode, Name.DCTDecode]))),
        lambda: in_dicom([jpeg()], fragments=1),
        lambda: in_dicom([jpeg()], fragments=3),
    ],
    ids=["strips", "tiles", "shared tables", "PDF", "inverted in PDF", "deflated in PDF", "DICOM", "DICOM fragments"],
)
def test_inside_another_file_it_is_one_page(make, key):
    assert_shows(preview(assert_shrunk(make(), key), key), COLOUR)


def test_frames_are_pages_and_a_repeat_is_coded_once(key):
    small = assert_shrunk(in_dicom([jpeg(), jpeg(COLOUR[::-1]), jpeg()], fragments=2), key, pages=2)
    assert_shows(preview(small, key, page=2), COLOUR[::-1])


def test_twelve_bits_in_tiff(key):
    source = tiff(COLOUR[..., 0] * np.uint16(16), compression="jpeg", bitspersample=12)
    page = bp.decrypt(assert_shrunk(source, key), key, page=1)
    np.testing.assert_array_equal(page.pages[0].samples[..., 0], tifffile.imread(io.BytesIO(source)))


def test_lossless_jpeg_is_stored(key):
    small, _ = assert_identical(bytes(imagecodecs.ljpeg_encode(COLOUR[..., 0].copy())), key)
    assert not bp.info(small).pages
