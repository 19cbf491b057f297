"""Which files are stored, which are recoded, and that each says truly what it gives."""

import io
import logging
import tracemalloc

import imagecodecs
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from images.pictures import saved, shown
from originals.sources import assert_identical, chunk, dicom, fax, fax_picture, keep, npy, pdf, photo, tiff
from PIL import Image
from support import flipped

import blindpress as bp
from blindpress.container.records import CHUNK_BYTES

COLOUR = photo(colour=True)
PNG, NOISE = saved(COLOUR, "PNG", compress_level=1), np.random.default_rng(0).bytes(3 * CHUNK_BYTES + 5)
RECODED = {
    "PNG": PNG,
    "GIF": saved(photo(), "GIF"),
    "LZW": saved(COLOUR, "TIFF", compression="tiff_lzw"),
    "Deflate": tiff(COLOUR, compression="zlib"),
}
WITH_RECIPES = [fax(), fax("group3", _292=5), tiff(COLOUR, tile=(32, 32)), pdf(fax_picture()), dicom(photo())]
WITH_RECIPES += [npy(photo()), saved(COLOUR, "BMP"), saved(COLOUR, "PPM"), saved(COLOUR, "JPEG")]


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        (b"", "it is empty"),
        (b"Minutes of the meeting\n" * 500, "it is no picture"),
        (NOISE, "it is no picture"),
        (saved(COLOUR, "WEBP"), "it is lossy already"),
        (imagecodecs.jpeg8_encode(photo(), lossless=True), "its coding has no recipe"),
        (PNG[:-200], "its picture cannot be read"),
        (saved(np.frombuffer(NOISE, np.uint8, 4096).reshape(64, 64), "PNG"), "it would not shrink"),
        (PNG + b"a video", "7 bytes after its end"),
        (RECODED["GIF"] + b"more", "4 bytes after its end"),
        (RECODED["LZW"] + NOISE[:99], "belong to no page or tag"),
        (tiff(COLOUR, compression="zlib", extratags=[(65000, 4, 1, 8)]), "may point into the file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_stored_says_why(source, reason, key, caplog):
    with caplog.at_level(logging.INFO, "blindpress"):
        small, _ = assert_identical(source, key)
    assert reason in caplog.text
    assert bp.info(small).pages == []
    assert bp.compress(small) == small


def test_a_stored_file_still_gives_its_picture(key, tmp_path):
    _, result = keep(PNG + b"a video", key)
    np.testing.assert_array_equal(result.pages[0], COLOUR)
    result.save(tmp_path / "other.tif")
    np.testing.assert_array_equal(Image.open(tmp_path / "other.tif"), COLOUR)
    _, text = keep(b"words", key)
    assert text.pages == []
    with pytest.raises(bp.ImageError, match="not in a known image format"):
        text.save(tmp_path / "words.png")


@pytest.mark.parametrize("name", RECODED)
def test_a_file_that_is_accounted_for_is_recoded_unless_its_bytes_are_wanted(name, key):
    small, result = keep(source := RECODED[name], key)
    assert (result.fidelity, len(small) < len(source)) == ("same content", True)
    np.testing.assert_array_equal(shown(bytes(result)), shown(source))
    assert bp.verify(small, key, against=source).fidelity == "same content"
    assert_identical(source, key, keep_bytes=True)


@st.composite
def mutated(draw):
    source = bytearray(draw(st.sampled_from([*RECODED.values(), *WITH_RECIPES])))
    for _ in range(draw(st.integers(1, 3))):
        place = draw(st.integers(0, 300) | st.integers(0, len(source) - 1) | st.integers(-300, -1))
        match draw(st.sampled_from(["append", "insert", "flip"])):
            case "append":
                source += draw(st.binary(min_size=1))
            case "insert":
                source[place:place] = draw(st.binary(min_size=1))
            case "flip":
                source[place] ^= 1 << draw(st.integers(0, 7))
    return bytes(source)


@settings(max_examples=200)
@given(mutated())
def test_whatever_befell_a_source_its_bytes_come_back(key, source):
    assert_identical(source, key, keep_bytes=True)


def test_bytes_hidden_in_a_png_are_never_recoded_away(key):
    start = PNG.index(b"IDAT") + 4
    data = PNG[start : start + int.from_bytes(PNG[start - 8 : start - 4])]
    assert_identical(PNG[: start - 8] + chunk(b"IDAT", data + b"hidden after the stream") + PNG[-12:], key)
    assert b"private" in bytes(keep(PNG[:33] + chunk(b"prVt", b"private") + PNG[33:], key)[1])


@pytest.mark.parametrize("options", [{"images_only": True}, {"scheme": "sparse", "allow_leakage": True}])
def test_keeping_only_pictures_lists_what_is_dropped(options, key, caplog):
    with caplog.at_level(logging.INFO, "blindpress"):
        sealed = bp.encrypt(dicom(photo()), key, **options)
    assert "patient's record" in caplog.text
    result = bp.decrypt(sealed, key)
    assert (result.fidelity, "patient's record" in result.dropped[0]) == ("less", True)


def test_verify_never_passes_a_file_that_lacks_something(key):
    source = PNG + b"a video"
    pictures, recoded = bp.encrypt(source, key, images_only=True), bp.encrypt(PNG, key)
    with pytest.raises(bp.MismatchError, match="lacks 7 bytes after its end"):
        bp.verify(pictures, key, against=source)
    with pytest.raises(bp.MismatchError, match="SHA-256"):
        bp.verify(recoded, key, against=saved(COLOUR, "PNG", compress_level=9))
    with pytest.raises(bp.MismatchError, match="lossy"):
        bp.verify(bp.compress(bp.encrypt(fax(), key), offer="half"), key, against=fax())
    assert bp.verify(pictures, key, against=source, images_only=True).fidelity == "less"


def test_a_stored_file_takes_flat_memory(key, tmp_path):
    with (tmp_path / "large").open("wb") as file:
        file.writelines([NOISE] * 20)
    tracemalloc.start()
    try:
        with (tmp_path / "sealed").open("wb") as sealed:
            bp.encrypt_to(sealed, tmp_path / "large", key)
        with (tmp_path / "sealed").open("rb") as sealed, (tmp_path / "back").open("w+b") as back:
            bp.Decryption(sealed, key).write(back, "back")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 12 * CHUNK_BYTES
    assert (tmp_path / "back").read_bytes() == NOISE * 20


def test_chunks_keep_their_places_and_a_salvage_saves_the_sound_ones(key):
    sealed = bp.encrypt(NOISE, key)
    size = CHUNK_BYTES + 20  # With its tag and its checksum.
    first = bp.Decryption(io.BytesIO(sealed), key).unlocked.container.first_page
    one, two = sealed[first : first + size], sealed[first + size : first + 2 * size]
    with pytest.raises(bp.TamperedError, match="chunk 1"):
        bp.decrypt(sealed.replace(one + two, two + one), key)
    with pytest.raises(bp.DamagedError, match="chunk 2"):
        bp.decrypt(damaged := flipped(sealed, first + size + 9), key)
    result = bp.decrypt(damaged, key, salvage=True)
    assert (result.fidelity, len(result.lost)) == ("less", 1)
    assert bytes(result) == NOISE[:CHUNK_BYTES] + bytes(CHUNK_BYTES) + NOISE[2 * CHUNK_BYTES :]


def test_a_short_write_is_finished(key):
    class Narrow(io.BytesIO):
        def write(self, data):
            return super().write(bytes(data)[:100])

    bp.encrypt_to(sealed := Narrow(), fax(), key)
    bp.compress_to(small := Narrow(), sealed.getvalue())
    assert bytes(bp.decrypt(small.getvalue(), key)) == fax()


@pytest.mark.parametrize("source", [PNG, PNG + b"stored", tiff(COLOUR)], ids=["recoded", "stored", "span"])
def test_a_receiver_can_cap_the_pixels(source, key):
    sealed, pixels = bp.encrypt(source, key, effort="fast"), photo().size
    assert len(bp.decrypt(sealed, key, max_pixels=pixels).pages) == 1
    with pytest.raises(bp.LimitError, match="--max-pixels"):
        _ = bp.decrypt(sealed, key, max_pixels=pixels - 1).pages


def test_a_length_tells_nothing_of_a_name_or_a_palette(key):
    def metadata_sizes(source, name):
        container = bp.Decryption(io.BytesIO(bp.encrypt(source, key, name=name)), key).unlocked.container
        return len(container.manifest.metadata), *(len(entry.header.metadata) for entry in container.entries())

    def paletted(colours):
        image = Image.fromarray(photo() % colours, "P")
        image.putpalette(NOISE[: 3 * colours])
        return image

    assert len({metadata_sizes(b"words", "n" * length) for length in range(1, 129)}) == 1
    assert len({metadata_sizes(paletted(colours), "n") for colours in (129, 160, 200)}) == 1
