import itertools
import os
import statistics
import sys
import types

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from blindpress.container.page import Geometry, StoredPage
from blindpress.crypto.secrets import PageSecrets
from blindpress.images.page import Raster
from blindpress.lab import samples
from blindpress.lab.audit import layered_leaks, relays
from blindpress.lab.audit.findings import audit, examine
from blindpress.lab.audit.guessing import NEAR, OTHER
from blindpress.lab.audit.scoring import score
from blindpress.native.workers import Workers
from blindpress.schemes.layered.layouts.wavelet.coefficients import Coefficients
from blindpress.schemes.registry import SCHEMES

PHOTOGRAPH = samples.photograph(120, 136, colour=True)
BY_LENGTHS = ["total size", "lengths"]


class PublicShuffle(PageSecrets):
    def keystream(self, label, *span):
        return (PageSecrets(bytes(32)) if label == "shuffle" else super()).keystream(label, *span)


class NoCipher(PageSecrets):
    def keystream(self, label, *span):
        stream = super().keystream(label, *span)
        return stream if label == "shuffle" else np.zeros_like(stream)


def seal(page, secrets, scheme="layered", offers="exact", **options):
    """Encrypt a document as the owner does, under secrets of our choosing."""
    raster, owner = Raster(page[..., None].astype(np.uint8), 1), SCHEMES[scheme].owner()
    with Workers(1) as workers:
        sealed = owner.encrypt(raster, secrets, offers, SCHEMES[scheme].options("Encrypt", options), workers)
    return StoredPage(Geometry(*page.shape, 1, 1), sealed.model, sealed.parameters, sealed.sections)


def seeded(kind):
    return (kind(bytes([seed]) * 32) for seed in itertools.count(1))


def weakened(relay, kind, **settings):
    secrets = seeded(kind)
    relay.encrypt = lambda page: seal(page, next(secrets), **settings)
    return relay


def form(amount, height):
    page = Image.fromarray(samples.document(height, 800))
    ImageDraw.Draw(page).text((600, 30), amount, 0, ImageFont.load_default(16))
    return np.asarray(page).view(np.uint8) > 0


def likeness(first, second):
    """The share of segments, in either page, whose length is the same at the same place in the other."""
    places = [
        {
            (stage, block, *segment)
            for stage, lengths in enumerate(layered_leaks.lengths(page))
            for block, span in enumerate(itertools.pairwise(lengths.firsts if lengths else []))
            for segment in enumerate(lengths.segments[slice(*span)].tolist())
            if segment[1]
        }
        for page in (first, second)
    ]
    assert min(map(len, places)) > 200
    return len(places[0] & places[1]) / len(places[0] | places[1])


@pytest.mark.parametrize(
    ("kind", "height", "is_safe"),
    [(PageSecrets, 600, True), (PageSecrets, 1100, True), (PublicShuffle, 600, False)],
    ids=["secret", "striped", "public"],
)
def test_lengths_of_one_page_are_no_more_alike_than_with_one_character_changed(kind, height, is_safe):
    secrets = seeded(kind)
    pages, changed = ([seal(form(amount, height), next(secrets)) for _ in range(5)] for amount in ("1,350", "1,850"))
    same = [likeness(*pair) for group in (pages, changed) for pair in itertools.combinations(group, 2)]
    different = [likeness(*pair) for pair in itertools.product(pages, changed)]
    advantage = statistics.fmean(same) - statistics.fmean(different)
    assert advantage < 0.02 if is_safe else advantage > 0.1


def test_only_the_two_paper_variants_show_the_picture():
    found = {finding.label: finding for finding in audit(PHOTOGRAPH, list(SCHEMES), 1)}
    shown = {label: {m for m, s in each.scores.items() if s.shows_picture} for label, each in found.items()}
    assert shown.pop("sparse --variant paper") == {relays.CIPHERTEXT, relays.NORMS, relays.DICTIONARY}
    assert relays.REFERENCE in shown.pop("deepnc --variant paper")
    assert len(shown) == 7
    assert not any(shown.values())
    assert found["sparse"].clues[OTHER] == ["norms"]
    assert found["sparse"].verdict.startswith("NOT CONFIDENTIAL")
    alarming = {label for label, each in found.items() if each.strip.alarming}
    assert alarming == {"mrf --lengths shortest", "sparse", "sparse --variant paper", "deepnc --variant paper"}
    for label in ("layered --offers none", "deepnc"):
        assert found[label].verdict == "no picture found, and no guess confirmed"


def test_the_audit_notices_a_missing_cipher_and_a_public_shuffle(scan):
    assert examine(weakened(relays.Mrf("", 1), NoCipher, scheme="mrf", offers="none"), scan).shows_picture
    assert examine(weakened(relays.Layered("", 1), NoCipher, offers="none"), ~scan).clues[OTHER] == ["ciphertext"]
    assert examine(weakened(relays.Layered("", 1), PublicShuffle), scan).clues[NEAR] == BY_LENGTHS


@pytest.mark.parametrize(("lengths", "clues"), [("padded", []), ("shortest", BY_LENGTHS)])
def test_only_the_shortest_lengths_of_mrf_show_one_mark(scan, lengths, clues):
    relay = weakened(relays.Mrf("", 1), PageSecrets, scheme="mrf", preset="tuned", lengths=lengths)
    assert examine(relay, scan).clues[NEAR] == clues


def test_wavelet_layouts_of_one_page_are_no_more_alike_than_with_one_mark_added():
    page = samples.photograph(256, 256)
    marked = page.copy()
    marked[200:216, 100:116] = page[200, 100]
    secrets, choices = seeded(PageSecrets), []
    for picture in page, marked:
        truth = Coefficients(Raster(picture[..., None], 8))
        layouts = [truth.layout(next(secrets)) for _ in range(120)]
        assert len({each.encode() for each in layouts}) > 30
        choices.append(np.mean([(*each.plane_counts, each.opening, *each.splits[-16:]) for each in layouts], axis=0))
    np.testing.assert_allclose(*choices, atol=0.3)


def test_lengths_confirm_a_guess_at_a_whole_page(scan):
    page = scan.copy()
    page[100:] = True
    finding = examine(weakened(relays.Layered("", 1), PageSecrets), page)
    assert not finding.shows_picture
    assert "total size" in finding.clues[OTHER]


def test_a_faint_picture_counts_and_blocky_noise_does_not():
    random, original = np.random.default_rng(0), samples.photograph(256, 256)
    noises = [np.kron(random.standard_normal((32, 32)), np.ones((8, 8))) for _ in range(100)]
    assert not any(score(noise, original).shows_picture for noise in noises)
    assert score(noises[0] - original / (3 * original.std()), original).shows_picture


def test_the_command_prints_verdicts_and_saves_one_picture(desk, command):
    finished = command("audit page.tif --scheme sparse --side 128")
    assert finished.status == 0
    assert "sparse --variant paper: SHOWS THE PICTURE" in finished.out
    assert "the middle" in finished.err
    assert (desk / "audit.png").stat().st_mode & 0o077 == 0
    assert "already exists" in command("audit page.tif").err


@pytest.mark.parametrize(("size", "cause"), [((63, 500), "chance"), ((64, 64), "flat")])
def test_a_picture_with_nothing_to_find_gets_no_verdict(desk, command, size, cause):
    Image.new("L", size, 90).save("plain.png")
    finished = command("audit plain.png")
    assert (finished.status, finished.out) == (1, "")
    assert "plain.png" in finished.err
    assert cause in finished.err
    assert not (desk / "audit.png").exists()


class Padded:
    """A one-time pad, whose file has one size."""

    def encrypt(self, picture):
        return (
            b"header" + (picture ^ np.frombuffer(os.urandom(picture.size), np.uint8).reshape(picture.shape)).tobytes()
        )

    def compress(self, sealed):
        return sealed[:1000]

    decrypt = None


class Inverted(Padded):
    def encrypt(self, picture):
        return b"header" + (~picture).tobytes()


class Scrambled(Padded):
    """It hides the picture, and not its histogram."""

    def encrypt(self, picture):
        return np.random.default_rng().permutation(picture.ravel()).reshape(picture.shape)

    def compress(self, sealed):
        return sealed.tobytes()


def test_an_outsiders_method_is_audited(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "mine", types.SimpleNamespace(**globals()))
    Image.fromarray(samples.photograph(128, 128)).save("photo.png")
    verdicts = command("audit photo.png --method mine:Padded mine:Inverted mine:Scrambled").out.splitlines()
    assert verdicts[0].startswith("Padded: no picture found")
    assert verdicts[1].startswith("Inverted: SHOWS THE PICTURE")
    assert verdicts[2].endswith("by the ciphertext a relay can confirm a guess down to one mark")
    assert verdicts[3] == ""


def test_a_jpeg_file_is_audited_as_one(desk, command):
    Image.fromarray(PHOTOGRAPH).save("photo.jpg", quality=90)
    finished = command("audit photo.jpg")
    assert (finished.status, finished.out.count("no picture found")) == (0, 3)
    assert "The plane counts give" in finished.out
    assert "18 x 16 blocks" in finished.out
