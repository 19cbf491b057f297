"""Pushing and pulling through a real relay, over links that drop and lie."""

import itertools
import shutil

import msgspec
import numpy as np
import pytest
from PIL import Image
from relays import Relay, meddler
from support import flipped, put_together, take_apart

import blindpress as bp
from blindpress.codes.polar import rateless
from blindpress.lab import samples
from blindpress.schemes.layered.feedback import asks

RANDOM = np.random.default_rng(0)
PICTURES = {
    "document": samples.document(601, 803, seed=2),
    "colour": samples.photograph(150, 211, seed=3, colour=True),
    "deep": samples.photograph(90, 100, seed=4).astype(np.uint16) * 199,
    "noise": RANDOM.random((300, 300)) < 0.5,
    "blank": np.ones((700, 700), bool),
    "dot": np.array([[7]], np.uint8),
    "line": RANDOM.integers(0, 256, (1, 3000), np.uint8),
}
PAGE = PICTURES["document"]


@pytest.fixture(scope="module")
def plain(key):
    return bp.encrypt(PAGE, key, offers="none")


@pytest.fixture(scope="module")
def server(tmp_path_factory, plain):
    with Relay(tmp_path_factory.mktemp("relay")) as running:
        assert running.request("PUT", "/v1/objects/page.blind", plain)[0] == 200
        yield running
        assert "Traceback" not in running.log.read_text()


@pytest.fixture
def relay(server):
    shutil.rmtree(server.folder / "pulls", ignore_errors=True)
    return server


def stage_of(question):
    return msgspec.msgpack.decode(question)[2]


@pytest.mark.parametrize("name", PICTURES)
def test_a_pull_rebuilds_the_very_file_that_the_owner_wrote(relay, key, name):
    sealed = bp.encrypt(PICTURES[name], key, offers="none")
    with relay.client() as writer, relay.client("read") as reader:
        writer.push(sealed, name)
        with reader.fetch(name, key) as file:
            assert file.read() == sealed
    assert reader.traffic.requests <= 150
    assert reader.traffic.received_bytes < len(sealed) + 100
    assert not list(relay.folder.glob("pulls/*"))
    if name in ("document", "colour"):
        offer = len(bp.compress(sealed, receipt=bp.receipt(sealed, key)))
        assert reader.traffic.received_bytes < offer * (1.4 if name == "document" else 1.15)


def test_pages_levels_and_rates(relay, key, book_pages):
    sealed = bp.encrypt(book_pages, key, offers="none")
    with relay.client() as client:
        client.push(sealed, "book")
        assert all(map(np.array_equal, client.pull("book", key, require="exact").pages, book_pages))
        half = client.pull("page", key, offer="half")
        assert (half.offer, half.verified, half.exact) == ("half", True, False)
        assert np.array_equal(half, PAGE[::2, ::2])
        with client.fetch("book", key, bpp=0.6) as file:
            assert file.read() == bp.compress(sealed, bpp=0.6)
        with pytest.raises(bp.OfferError, match="choose from eighth"):
            client.pull("page", key, offer="best")
        with pytest.raises(bp.WrongKeyError):
            client.pull("page", bp.Key.generate())
        with pytest.raises(bp.FileAccessError, match="holds no"):
            client.pull("nothing", key)


def test_another_scheme_is_downloaded(relay, key, scan):
    with relay.client() as client:
        client.push(bp.encrypt(scan, key, scheme="mrf", offers="none"), "mrf")
        assert np.array_equal(client.pull("mrf", key), scan)
    assert client.traffic.requests == 3


def test_a_question_past_the_relays_limits_is_split(relay, key, plain, monkeypatch):
    monkeypatch.setattr(asks, "MAX_ASKS", 2)
    counts = []

    def count(path, question, answer):
        counts.extend([len(msgspec.msgpack.decode(question)[3])] if question else [])
        return answer

    with meddler(relay, count) as url, relay.client(url=url) as client, client.fetch("page", key) as file:
        assert (file.read(), max(counts)) == (plain, 2)


def test_a_wrong_block_that_passes_its_check_is_repaired(relay, key, plain, monkeypatch):
    decode, calls = rateless.decode, itertools.count()

    def slipping(llrs, prefix):
        block = decode(llrs, prefix)
        if block is not None and next(calls) == 9:
            block[5] ^= 1
        return block

    monkeypatch.setattr(rateless, "decode", slipping)
    with relay.client() as client, client.fetch("page", key) as file:
        assert (file.read(), next(calls) > 9) == (plain, True)


@pytest.mark.parametrize("name", ["page", "offered"])
def test_a_pull_carries_on_after_a_dropped_link_in_this_run_or_the_next(relay, key, name):
    with relay.client() as client:
        client.push(bp.encrypt(PAGE, key), "offered", force=True)
    with relay.client() as steady:
        steady.pull(name, key)
    numbers, failing = itertools.count(), range(0)

    def drop(path, question, answer):
        return answer[: min(len(answer) // 2, 500)] if next(numbers) in failing else answer

    with meddler(relay, drop) as url:
        failing = range(steady.traffic.requests - 1, steady.traffic.requests + 1)
        with relay.client(url=url) as patient:
            assert np.array_equal(patient.pull(name, key), PAGE)
        assert patient.traffic.requests == steady.traffic.requests + 2

        numbers = itertools.count()
        with relay.client(url=url, patience_s=0) as first, pytest.raises(bp.RelayError, match="run again to resume"):
            first.pull(name, key)
        (journal,) = relay.folder.glob("pulls/*")
        journal.write_bytes(journal.read_bytes() + b"\x7fa record that a crash cut short")
        failing = range(0)
        with relay.client(url=url) as second:
            assert np.array_equal(second.pull(name, key), PAGE)
    assert second.traffic.requests == 2
    assert second.traffic.received_bytes <= steady.traffic.received_bytes - 500


@pytest.mark.parametrize("stage", [0, 3])
def test_a_false_answer_stops_the_pull_for_good(relay, key, plain, stage):
    stages = []

    def lie(path, question, answer):
        if not question:
            return answer
        stages.append(stage_of(question))
        return flipped(answer, 0) if stages[-1] == stage and stages.count(stage) == 1 else answer

    with meddler(relay, lie) as url, relay.client(url=url) as client:
        with pytest.raises(bp.TamperedError):
            client.pull("page", key, cut=True)
        asked = len(stages)
        with pytest.raises(bp.TamperedError, match="--restart"):
            client.pull("page", key)
        assert (max(stages), len(stages)) == (stage, asked)
        assert (relay.store / "page.blind").read_bytes() == plain
        assert np.array_equal(client.pull("page", key, restart=True), PAGE)


def test_nothing_is_asked_after_a_tag_that_fails(relay, key, plain):
    manifest, [(header, sections)] = take_apart(plain)
    sections[2] = flipped(sections[2], 100)  # The relay now lies consistently, checks and checksums included.
    stages = set()

    def watch(path, question, answer):
        stages.update([stage_of(question)] if question else [])
        return answer

    relay.request("PUT", "/v1/objects/forged.blind", put_together(manifest, [(header, sections)]))
    with meddler(relay, watch) as url, relay.client(url=url) as client, pytest.raises(bp.TamperedError, match="half"):
        client.pull("forged", key)
    assert stages == {0, 1, 2}


def test_an_answer_that_is_too_long_is_refused(relay, key):
    with (
        meddler(relay, lambda path, question, answer: answer + bytes(len(question))) as url,
        relay.client(url=url) as client,
        pytest.raises(bp.RelayError, match="more than was asked"),
    ):
        client.pull("page", key)


def test_the_commands_from_camera_to_archive(relay, desk, command, scan, monkeypatch):
    monkeypatch.setenv("BLINDPRESS_TOKEN", relay.token_file("write").read_text())
    (desk / "out").mkdir()
    assert command("encrypt page.tif -k my.key --offers none -o out/a.blind").status == 0
    shutil.copy("page.tif", "out/plain.blind")
    shutil.copy("page.tif", "out/ignored.tif")
    pushed = command("push out small.blind", relay.url, "--name", "day")
    assert (pushed.status, pushed.err.splitlines()[-1]) == (1, "blindpress: 2 stored, 1 failed")
    assert command("pull --list", relay.url, "day/").out.split()[2::2] == ["day/a.blind", "day/small.blind"]

    pull = f"pull {relay.url} -k my.key day/a"
    assert "already exists" in command(pull).err
    assert command(f"{pull} -o back.png --receipt a.receipt -t", relay.token_file("read")).status == 0
    assert np.array_equal(Image.open("back.png"), scan)
    assert command("push a.receipt", relay.url, "--name", "day/").status == 0
    assert (relay.store / "day/a.blind").read_bytes() == bp.compress("out/a.blind", receipt="a.receipt")
    assert "needs no receipt" in command(f"{pull} -o again.png --cut").err

    assert "does not hold a token" in command(f"{pull} -o no.png -t my.key").err
    monkeypatch.setenv("BLINDPRESS_TOKEN", "x" * 40)
    assert "does not know this token" in command(f"{pull} -o no.png").err
    assert not (desk / "no.png").exists()
