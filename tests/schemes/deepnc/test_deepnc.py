import logging

import msgspec
import numpy as np
import pytest
from PIL import Image
from support import put_together, take_apart

import blindpress as bp
from blindpress.container.page import Geometry, StoredPage
from blindpress.crypto.secrets import PageSecrets
from blindpress.images.quality import psnr_db
from blindpress.lab import samples
from blindpress.native.workers import Workers
from blindpress.restore.network import MODELS
from blindpress.schemes.deepnc import channel, receiver
from blindpress.schemes.deepnc.layout import Parameters, Private
from blindpress.schemes.deepnc.options import Decrypt

PICTURE = samples.photograph(150, 203, colour=True)


@pytest.fixture
def shared(tmp_path):
    folder = tmp_path / "shared"
    folder.mkdir()
    Image.fromarray(samples.photograph(80, 60, seed=5, colour=True)[::-1]).save(folder / "hills.png")
    (folder / "notes.txt").write_text("not a picture")
    return folder


@pytest.fixture(scope="module")
def padded(key):
    return bp.encrypt(PICTURE, key, scheme="deepnc")


def mixed(picture, key, folder, **options):
    return bp.encrypt(picture, key, scheme="deepnc", variant="paper", references=folder, allow_leakage=True, **options)


@pytest.mark.parametrize("scale", [2, 4, 7, 10])
@pytest.mark.parametrize("picture", [PICTURE, PICTURE[..., 1], PICTURE[:1, :1], PICTURE[:3, :50]], ids=np.shape)
def test_both_variants_return_the_original_size(key, shared, picture, scale):
    for sealed in bp.encrypt(picture, key, scheme="deepnc", scale=scale), mixed(picture, key, shared, scale=scale):
        result = bp.decrypt(sealed, key, references=shared)
        assert not result.exact
        assert not result.verified
        assert psnr_db(picture, result, 255) > 26


def test_the_pad_beats_the_mix_in_noise(key, shared, padded):
    paper = mixed(PICTURE, key, shared)
    for variance, floor_db in (0.01, 29), (0.2, 21), (3, 11):
        ours, theirs = (
            psnr_db(PICTURE, bp.decrypt(channel.add_noise(sealed, variance, seed=0), key, references=shared), 255)
            for sealed in (padded, paper)
        )
        assert ours > max(theirs, floor_db)


def test_the_mean_of_the_noise_is_taken_out(key, shared, padded):
    for sealed in padded, mixed(PICTURE, key, shared):
        plain, shifted = (
            bp.decrypt(channel.add_noise(sealed, 0.01, mean=mean, seed=0), key, references=shared) for mean in (0, 0.3)
        )
        assert psnr_db(plain, shifted, 255) > 50


def test_no_pad_is_used_twice(key):
    first, second = np.split(channel.export_samples(bp.encrypt([PICTURE] * 2, key, scheme="deepnc")), 2)
    again = channel.export_samples(bp.encrypt(PICTURE, key, scheme="deepnc"))
    assert np.abs(np.triu(np.corrcoef([first, second, again]), 1)).max() < 0.12


def test_the_mix_needs_consent(key, shared):
    with pytest.raises(bp.LeakageError, match="double exposure"):
        bp.encrypt(PICTURE, key, scheme="deepnc", variant="paper", references=shared)


@pytest.mark.parametrize(
    "options",
    [{"scale": 1}, {"scale": 11}, {"alpha": 0.3}, {"references": "."}, {"variant": "paper"}, {"variant": "x"}],
)
def test_bad_options_are_refused(key, options):
    with pytest.raises(bp.UsageError):
        bp.encrypt(PICTURE, key, scheme="deepnc", allow_leakage=True, **options)


def test_the_reference_is_known_by_its_pixels(key, shared):
    sealed = mixed(PICTURE, key, shared, alpha=0.2)
    expected = bp.decrypt(sealed, key, references=shared)
    with Image.open(shared / "hills.png") as image:
        image.convert("RGBA").save(shared / "renamed.tif")
    Image.fromarray(PICTURE).save(shared / "hills.png")
    np.testing.assert_array_equal(bp.decrypt(sealed, key, references=shared), expected)
    (shared / "renamed.tif").unlink()
    for folder in shared, None:
        with pytest.raises(bp.UsageError, match=r"hills\.png"):
            bp.decrypt(sealed, key, references=folder)
    with pytest.raises(bp.FileAccessError, match="nowhere"):
        bp.decrypt(sealed, key, references=shared / "nowhere")
    (shared / "hills.png").unlink()
    with pytest.raises(bp.UsageError, match="no picture"):
        mixed(PICTURE, key, shared)


def test_the_key_chooses_among_the_references(key, shared):
    Image.new("L", (4, 4)).save(shared / "black.png")
    assert len({channel.export_samples(mixed(PICTURE[:8, :8], key, shared)).tobytes() for _ in range(60)}) == 2


def test_the_mix_takes_a_users_networks(key, shared, padded):
    received = channel.add_noise(mixed(PICTURE, key, shared), 0.01, seed=0)
    own = MODELS / "denoise.onnx"
    assert psnr_db(PICTURE, bp.decrypt(received, key, references=shared, denoiser=own), 255) > 20
    with pytest.raises(bp.UsageError, match="not a denoiser"):
        bp.decrypt(received, key, references=shared, denoiser=MODELS / "upscale.onnx")
    with pytest.raises(bp.UsageError, match="not an upscaler"):
        bp.decrypt(received, key, references=shared, upscaler=own)
    with pytest.raises(bp.UsageError, match="pad"):
        bp.decrypt(padded, key, denoiser=own)


def test_compress_explains_and_changes_nothing(padded, caplog):
    with caplog.at_level(logging.INFO, "blindpress"):
        assert bp.compress(padded) == padded
    assert "already small" in caplog.text
    with pytest.raises(bp.OfferError, match="already small"):
        bp.compress(padded, bpp=1)


def test_the_channel_changes_only_the_samples(padded):
    received = channel.add_noise(padded, 0.04, mean=0.1, seed=3)
    assert received == channel.add_noise(padded, 0.04, mean=0.1, seed=3) != channel.add_noise(padded, 0.04, mean=0.1)
    assert channel.add_noise(padded, 0) == padded
    (manifest, [(header, _)]), (same_manifest, [(same_header, _)]) = take_apart(padded), take_apart(received)
    assert (manifest, header) == (same_manifest, same_header)
    noise = channel.export_samples(received) - channel.export_samples(padded)
    assert (noise.mean(), noise.std()) == pytest.approx((0.1, 0.2), abs=0.01)


def test_samples_go_out_and_come_back(key):
    sealed = bp.encrypt([PICTURE, PICTURE[:30, :, 0]], key, scheme="deepnc")
    sent = channel.export_samples(sealed)
    for form in sent, sent.astype(">f8"), sent.reshape(-1, 2), sent.view(np.complex64):
        assert channel.import_samples(sealed, form) == sealed
    for wrong in sent[1:], sent.astype(int), sent * np.nan, sent * 1e6:
        with pytest.raises(bp.UsageError):
            channel.import_samples(sealed, wrong)


@pytest.mark.parametrize("noise", [{"variance": -1}, {"variance": np.nan}, {"mean": np.inf}, {"seed": -1}])
def test_bad_noise_is_refused(padded, noise):
    with pytest.raises(bp.UsageError):
        channel.add_noise(padded, **{"variance": 0.1, **noise})


def test_a_rewritten_page_is_an_error_or_an_unverified_picture(key, padded):
    manifest, [(header, [section])] = take_apart(padded)
    rescaled = msgspec.structs.replace(header, parameters=msgspec.msgpack.encode(("pad", 0)))
    for page in (header, []), (header, [section[2:]]), (header, [b"\xff" * len(section)]), (rescaled, [section]):
        for use in lambda file: bp.decrypt(file, key), channel.export_samples:
            with pytest.raises((bp.DamagedError, bp.TamperedError)):
                use(put_together(manifest, [page]))
    loudest = np.resize(np.array([65504, -65504], "<f2"), len(section) // 2).tobytes()
    assert not bp.decrypt(put_together(manifest, [(header, [loudest])]), key).verified


@pytest.mark.parametrize("mean", [1e300, np.nan])
def test_an_impossible_mean_is_refused(mean):
    """Anyone who has the public key can write the private record."""
    page = StoredPage(Geometry(4, 4, 1, 8), b"", msgspec.msgpack.encode(Parameters("pad", 4)), [bytes(4)])
    private = msgspec.msgpack.encode(Private(mean, b"", 0.5, b"", b""))
    with pytest.raises(bp.DamagedError, match="record of the signal"):
        receiver.restore(page, private, PageSecrets(bytes(32)), Decrypt(), Workers(1))


def test_the_commands_carry_a_picture_over_the_channel(key, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    key.save("my.key")
    Image.fromarray(PICTURE).save("in.png")
    for line in (
        "encrypt in.png -k my.key --scheme deepnc --scale 3 -o a.blind",
        "channel a.blind --variance 0.01 --mean 0.1 --seed 1 -o b.blind",
        "channel b.blind --export",
        "channel a.blind --import b.npy",
        "decrypt a.received.blind -k my.key -o out.png",
    ):
        finished = command(line)
        assert finished.status == 0, finished.err
    assert "variance of about 0.0" in finished.err
    assert (tmp_path / "b.blind").read_bytes() == (tmp_path / "a.received.blind").read_bytes()
    with Image.open("out.png") as image:
        assert psnr_db(PICTURE, image, 255) > 29

    (tmp_path / "short.npy").write_bytes((tmp_path / "b.npy").read_bytes()[:300])
    (tmp_path / "digital.blind").write_bytes(bp.encrypt(PICTURE[:8, :8, 0] > 99, key, scheme="mrf", offers="none"))
    for line, cause in (
        ("channel a.blind --import short.npy -o c", "short.npy"),
        ("channel a.blind --import in.png -o c", "in.png"),
        ("channel a.blind --import b.npy -fo b.npy", "an input"),
        ("channel a.blind --export --seed 1 -o c", "--variance"),
        ("channel digital.blind --variance 1 -o c", "--scheme deepnc"),
    ):
        finished = command(line)
        assert finished.status
        assert cause in finished.err
    assert not (tmp_path / "c").exists()
