import dataclasses
import hashlib
import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy.sparse import csc_array

import blindpress as bp
from blindpress.container.page import Geometry, StoredPage
from blindpress.crypto.secrets import PageSecrets
from blindpress.images.page import Raster
from blindpress.images.quality import psnr_db
from blindpress.lab.samples import photograph
from blindpress.native.workers import Workers
from blindpress.schemes.contract import Cut
from blindpress.schemes.secure_omp import dictionary, entropy, keyed, options, owner, receiver, relay
from blindpress.sparse import overcomplete_dct

KEY = bp.Key.generate()
GREY, COLOUR = photograph(200, 260), photograph(150, 210, colour=True)
SMALL = GREY[100:133, :45]


def seal(picture, **settings):
    return bp.encrypt(picture, KEY, scheme="sparse", allow_leakage=True, **settings)


def quality(picture, file, **settings):
    return psnr_db(picture, np.asarray(bp.decrypt(file, KEY, **settings)), 255)


@pytest.mark.parametrize(("variant", "learns"), [("shuffled", "every patch"), ("paper", "whole picture")])
def test_it_refuses_to_leak_unasked(variant, learns):
    with pytest.raises(bp.LeakageError, match=learns):
        bp.encrypt(SMALL, KEY, scheme="sparse", variant=variant)


@pytest.mark.parametrize("picture", [GREY, COLOUR], ids=["grey", "colour"])
@pytest.mark.parametrize("variant", ["shuffled", "paper"])
def test_a_rate_is_met_within_two_percent_and_more_is_better(picture, variant):
    sealed, scores = seal(picture, variant=variant), []
    for bpp in 0.4, 1, 3:
        small = bp.compress(sealed, bpp=bpp)
        assert 0.98 * bpp <= bp.info(small).bpp <= bpp
        scores.append(quality(picture, small))
    scores.append(quality(picture, sealed))
    assert scores == sorted(scores)
    assert scores[0] > 25
    assert scores[-1] > 45


def test_a_rate_is_met_when_all_patches_are_alike():
    tiles = np.tile(np.random.default_rng(0).integers(256, size=(8, 8), dtype=np.uint8), (32, 32))
    sealed = seal(tiles)
    for bpp in 0.4, 1:
        assert 0.98 * bpp <= bp.info(bp.compress(sealed, bpp=bpp)).bpp <= bpp


def test_it_beats_jpeg_of_the_same_size_and_deblocking_helps():
    jpeg = io.BytesIO()
    Image.fromarray(GREY).save(jpeg, "JPEG", quality=60, optimize=True)
    small = bp.compress(seal(GREY), max_bytes=jpeg.tell())
    assert quality(GREY, small) > max(quality(GREY, small, deblock=False), psnr_db(GREY, Image.open(jpeg), 255))
    result = bp.decrypt(small, KEY)
    assert (result.exact, result.verified) == (False, False)


@pytest.mark.parametrize("tolerance", [16, 60])
def test_a_tolerance_bounds_the_error(tolerance):
    assert quality(GREY, bp.compress(seal(GREY), tolerance=tolerance)) > 20 * np.log10(255 * 8 / tolerance)


@pytest.mark.parametrize("shape", [(1, 1), (1, 30, 3), (17, 2), (9, 9, 3)])
@pytest.mark.parametrize("content", ["noise", 0, 77, 255])
def test_any_size_and_content_comes_back(shape, content):
    noise = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    picture = noise if content == "noise" else np.full(shape, content, np.uint8)
    assert quality(picture, bp.compress(seal(picture), sparsity=100)) > (44 if content == "noise" else 99)


def test_a_rotation_for_each_patch_gives_the_same_picture_from_a_larger_upload():
    one, each = (seal(SMALL, dictionary="dct", rotation=rotation) for rotation in ("image", "patch"))
    assert len(each) > 25 * len(one)
    assert quality(SMALL, each) > 50
    expected = quality(SMALL, bp.compress(one, sparsity=6))
    assert quality(SMALL, bp.compress(each, sparsity=6)) == pytest.approx(expected, abs=0.3)


def test_compressing_twice_equals_once_and_cannot_go_further():
    sealed = seal(GREY)
    with pytest.raises(bp.OfferError, match="--sparsity"):
        bp.compress(sealed)
    with pytest.raises(bp.OfferError, match="smallest cut"):
        bp.compress(sealed, max_bytes=len(sealed) - bp.info(sealed).pages[0].bytes + 20)
    for request in {"bpp": 0.7}, {"sparsity": 3}, {"tolerance": 30}, {"sparsity": 3, "bpp": 0.3}:
        small = bp.compress(sealed, **request)
        assert bp.compress(small, **request) == bp.compress(small) == small
        for further in {"bpp": 0.2}, {"sparsity": 2}:
            with pytest.raises(bp.OfferError, match="already compressed"):
                bp.compress(small, **further)


def test_an_own_dictionary_stays_in_the_file_until_it_is_dropped(tmp_path):
    own, other = tmp_path / "own.npy", tmp_path / "other.npy"
    atoms = overcomplete_dct(6, 11)[:, 1:] * np.arange(120)
    np.save(own, atoms)
    np.save(other, atoms[::-1] + 1)
    sealed = seal(GREY, dictionary=own)
    kept = bp.compress(sealed, sparsity=4)
    dropped = bp.compress(kept, drop_dictionary=True)
    assert len(kept) - len(dropped) >= 4 * atoms.size
    assert quality(GREY, kept) == pytest.approx(quality(GREY, dropped, dictionary=str(own)), abs=0.01)
    assert quality(GREY, kept) > 35
    with pytest.raises(bp.UsageError, match="dropped the dictionary"):
        bp.decrypt(dropped, KEY)
    with pytest.raises(bp.UsageError, match="not the owner's"):
        bp.decrypt(dropped, KEY, dictionary=other)
    with pytest.raises(bp.OfferError, match="--drop-dictionary"):
        bp.compress(sealed, bpp=1)


@pytest.mark.parametrize(
    "content",
    [
        None,
        b"",
        b"text",
        np.ones((63, 4)),
        np.ones(64),
        np.zeros((4, 4)),
        np.full((4, 4), np.nan),
        np.ones((4, 5000)),
        np.array([None]),
    ],
)
def test_a_bad_dictionary_is_named(tmp_path, content):
    path = tmp_path / "atoms.npy"
    if isinstance(content, bytes):
        path.write_bytes(content)
    elif content is not None:
        np.save(path, content)
    with pytest.raises(bp.Error, match=r"atoms\.npy"):
        seal(SMALL, dictionary=path)


def test_too_many_rotated_dictionaries_are_refused():
    with pytest.raises(bp.LimitError, match="one rotation"):
        seal(np.zeros((1000, 1000), np.uint8), rotation="patch")


@settings(max_examples=40)
@given(atoms=st.integers(1, 256), density=st.floats(0, 1), bits=st.integers(1, 22), seed=st.integers(0, 99))
def test_the_entropy_code_loses_nothing(atoms, density, bits, seed):
    random = np.random.default_rng(seed)
    levels = random.integers(1 - 2**bits, 2**bits, (atoms, 12), np.int32) * (random.random((atoms, 12)) < density)
    decoded = entropy.decode(entropy.encode(csc_array(levels), 3, 256), levels.shape, 3, 256)
    np.testing.assert_array_equal(decoded.toarray(), levels)


def test_the_format_is_frozen():
    """Files name these dictionaries, and hold what this entropy code, shuffle and rotation wrote."""
    assert [dictionary.digest(atoms).hex() for atoms in dictionary.built_in()] == [
        "08bb863597fb12a3",
        "7d6d7d3d59fdc859",
    ]
    mixed = np.arange(100 * 300).reshape(100, 300) ** 2 % 1009
    data = entropy.encode(csc_array(np.where(mixed < 60, mixed - 30, 0)), 1, 64)
    assert hashlib.sha256(data).hexdigest()[:16] == "74d5b7ea1e56fe05"
    secrets = PageSecrets(bytes(32))
    assert keyed.shuffle(secrets, 0, 6).tolist() == [3, 0, 2, 5, 4, 1]
    np.testing.assert_allclose(keyed.rotation(secrets, 4)[0], [-0.71602, 0.13085, 0.20763, 0.65351], atol=1e-5)


@pytest.mark.parametrize("compressed", [False, True])
def test_rewritten_sections_give_an_error_or_some_picture(compressed):
    secrets, workers, random = PageSecrets(bytes(32)), Workers(1), np.random.default_rng(0)
    sealed = owner.encrypt(Raster(SMALL[..., None], 8), secrets, "none", options.Encrypt(), workers)
    page = StoredPage(Geometry(*SMALL.shape, 1, 8), sealed.model, sealed.parameters, sealed.sections)
    request = (Cut(), options.Compress(sparsity=5), workers)
    whole = relay.cut(page, *request) if compressed else page.sections
    refused = 0
    for trial in range(80):
        sections, victim = list(whole), trial % 4
        start = random.integers(len(sections[victim]) + 1)
        sections[victim] = sections[victim][:start] + random.bytes(4) + sections[victim][start + trial % 5 :]
        try:
            cut = relay.cut(dataclasses.replace(page, sections=sections), *request)
            restored = receiver.restore(
                dataclasses.replace(page, sections=cut), sealed.private, secrets, options.Decrypt(), workers
            )
            assert restored.samples.shape == (*SMALL.shape, 1)
        except bp.Error:
            refused += 1
    assert 40 < refused < 80
