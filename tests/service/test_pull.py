"""Pushing and pulling through a real relay, over links that drop and lie."""

import io
import itertools
import shutil
from pathlib import Path

import numpy as np
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from relays import Proxy, Relay, meddler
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


def ssh_key():
    return bp.Key.parse(
        Ed25519PrivateKey.generate().private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, NoEncryption()).decode()
    )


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


@pytest.mark.parametrize("name", PICTURES)
def test_a_pull_rebuilds_the_very_file_that_the_owner_wrote(relay, key, name):
    sealed = bp.encrypt(PICTURES[name], key, offers="none")
    with relay.client() as writer, relay.client("read") as reader:
        writer.push(sealed, name)
        with reader.fetch(name, key) as file:
            assert file.read() == sealed
    assert reader.traffic.requests <= 150
    assert reader.traffic.received_bytes < len(sealed) + 600
    assert not list(relay.folder.glob("pulls/*"))
    if name in ("document", "colour"):
        offer = len(bp.compress(sealed, receipt=bp.receipt(sealed, key)))
        assert reader.traffic.received_bytes < offer * (1.4 if name == "document" else 1.15) + 1000  # With framing.
        assert reader.traffic.sent_bytes < offer * 0.1 + 1000


def test_pages_levels_and_rates(relay, key, book_pages):
    sealed = bp.encrypt(book_pages, key, offers="none")
    with relay.client() as client:
        client.push(sealed, "book")
        assert all(map(np.array_equal, client.pull("book", key, require="exact").pages, book_pages))
        half = client.pull("page", key, offer="half", smooth=False)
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


@pytest.mark.parametrize("name", ["document-default-unmeasured", "colour-fast-unmeasured", "book-exact"])
def test_files_of_the_first_release_are_pulled(relay, name):
    folder = Path(__file__).parents[1] / "release" / "0.1.0"
    with relay.client() as client:
        client.push(folder / f"{name}.blind", name)
        with client.fetch(name, bp.Key.load(folder / "test.key"), page=1) as file:
            assert file.read() == (folder / f"{name}.blind").read_bytes()


def test_another_scheme_is_downloaded(relay, key, scan):
    with relay.client() as client:
        client.push(bp.encrypt(scan, key, scheme="mrf", offers="none"), "mrf")
        assert np.array_equal(client.pull("mrf", key), scan)
    assert client.traffic.requests == 2 + 3  # Announce and send; open, read the manifest, and read the rest.


def test_a_question_past_the_relays_limits_is_split(relay, key, plain, monkeypatch):
    monkeypatch.setattr(asks, "MAX_ASKS", 2)
    encode, counts = asks.encode, []
    monkeypatch.setattr(asks, "encode", lambda batch, memory: counts.append(len(batch)) or encode(batch, memory))
    with relay.client() as client, client.fetch("page", key) as file:
        assert (file.read(), max(counts)) == (plain, 2)


@given(st.lists(st.dictionaries(st.integers(0, 12), st.integers(0, 3), min_size=1)), st.sampled_from([77, 2048]))
def test_both_ends_read_questions_alike_with_memory_or_without(rounds, size):
    ours, theirs, held = {}, {}, dict.fromkeys(range(13), 0) | {5: 40}
    for more in rounds:
        wanted = [asks.Ask(size * i, size, *(held[i], held[i] + n) if n else ()) for i, n in sorted(more.items())]
        held |= {i: held[i] + n for i, n in more.items()}
        assert asks.decode(asks.encode(wanted, ours), theirs) == asks.decode(asks.encode(wanted, {}), {}) == wanted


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


@pytest.mark.parametrize("name", ["page", "stored"])
def test_a_pull_carries_on_after_a_dropped_link_in_this_run_or_the_next(relay, key, name):
    with relay.client() as client:
        client.push(bp.encrypt(RANDOM.bytes(300_000), key), "stored", force=True)
    with Proxy(relay.port) as proxy:

        def pulled(**options):
            with relay.client(url=proxy.url, **options) as client, client.fetch(name, key) as file:
                return file.read() == (relay.store / f"{name}.blind").read_bytes()

        assert pulled()
        steady, proxy.down = proxy.down, 0
        proxy.budget = steady * 3 // 4
        assert pulled(patience_s=60)
        assert (proxy.connections, proxy.down < 1.2 * steady) == (3, True)

        proxy.down, proxy.budget = 0, steady * 3 // 4
        with pytest.raises(bp.RelayError, match="run again to resume"):
            pulled(patience_s=0)
        for journal in relay.folder.glob("pulls/*"):
            journal.write_bytes(journal.read_bytes() + b"\x7fa record that a crash cut short")
        assert pulled()
        assert proxy.down < 1.2 * steady


def test_patience_ends_on_a_link_that_swallows_everything(relay):
    with Proxy(relay.port) as proxy, relay.client(url=proxy.url) as client:
        client.objects()
        proxy.is_mute = True
        with pytest.raises(bp.RelayError, match="fell silent"):
            client.objects()


def test_a_far_relay_is_reached_through_the_environments_proxy(relay, monkeypatch):
    with Proxy(relay.port, is_tunnel=True) as proxy:
        monkeypatch.setenv("http_proxy", f"http://me:secret@127.0.0.1:{proxy.port}")
        monkeypatch.setenv("no_proxy", "")
        with relay.client(url="http://relay.invalid:8484") as far, relay.client() as near:
            assert far.objects("page") == near.objects("page") != []
    (request,) = proxy.tunnels
    assert request.startswith(b"CONNECT relay.invalid:8484 ")
    assert b"Basic bWU6c2VjcmV0" in request


def test_what_could_not_be_written_does_not_cross_again(relay, key):
    with relay.client() as first, pytest.raises(OSError, match="disk"), first.fetch("page", key):
        raise OSError("the disk is full")
    with relay.client() as second:
        assert np.array_equal(second.pull("page", key), PAGE)
    assert second.traffic.requests == 1


def test_pages_share_one_connection_and_their_round_trips(relay, key, book_pages):
    sealed, order = bp.encrypt(book_pages, key, offers="none"), []
    with (
        meddler(relay, lambda page, stage, answer: order.append(page) or answer) as url,
        Proxy(int(url.rpartition(":")[2])) as proxy,
    ):
        with relay.client(url=proxy.url) as client:
            client.push(sealed, "together")
            with client.fetch("together", key, threads=1) as file:
                assert file.read() == sealed
        assert (client.traffic.sent_bytes, client.traffic.received_bytes) == (proxy.up, proxy.down)
    assert (proxy.connections, set(order[: len(order) // 2])) == (1, {0, 1, 2})


@pytest.mark.parametrize("offers", ["none", "exact"])
def test_only_the_chosen_pages_cross(relay, key, book_pages, offers):
    with relay.client() as whole, relay.client() as some:
        whole.push(bp.encrypt(book_pages, key, offers=offers), "chosen", force=True)
        whole.pull("chosen", key)
        (page,) = some.pull("chosen", key, page="2-2", require="exact").pages
    assert np.array_equal(page, book_pages[1])
    assert some.traffic.received_bytes < 0.75 * whole.traffic.received_bytes


@pytest.mark.parametrize("offers", ["none", "exact"])
def test_signed_files_of_plain_bytes_and_spans_come_back_identical(relay, key, offers):
    signer, picture = ssh_key(), io.BytesIO()
    Image.fromarray(PICTURES["colour"]).save(picture, "PPM")
    with relay.client() as client:
        for source in b"", b"only words", picture.getvalue() + RANDOM.bytes(20_000):
            client.push(bp.encrypt(source, key, offers=offers, sign=signer), "signed", force=True)
            with client.fetch("signed", key, signer=signer.recipient) as file:
                bp.Decryption(file, key, signer=signer.recipient).write(back := io.BytesIO(), "back")
            assert back.getvalue() == source
        assert client.pull("signed", key, offer="half", signer=signer.recipient).offer == "half"
        before = client.traffic.requests
        with pytest.raises(bp.SignerError):
            client.pull("signed", key, signer=ssh_key().recipient)
        with pytest.raises(bp.LimitError):
            client.pull("signed", key, max_pixels=1000)
        assert client.traffic.requests - before <= 4


@pytest.mark.parametrize("stage", [0, 3])
def test_a_false_answer_stops_the_pull_for_good(relay, key, plain, stage):
    stages = []

    def lie(page, asked, answer):
        stages.append(asked)
        return flipped(answer, 0) if asked == stage and stages.count(stage) == 1 else answer

    with meddler(relay, lie) as url, relay.client(url=url) as client:
        with pytest.raises(bp.TamperedError):
            client.pull("page", key, cut=True)
        asked = len(stages)
        with pytest.raises(bp.TamperedError, match="--restart"):
            client.pull("page", key)
        assert (max(stages), len(stages)) == (stage, asked)
        assert (relay.store / "page.blind").read_bytes() == plain
        assert np.array_equal(client.pull("page", key, restart=True), PAGE)


def test_a_lie_about_one_page_stops_the_others_too(relay, key, book_pages):
    asked = []

    def lie(page, stage, answer):
        asked.append((page, stage))
        return flipped(answer, 0) if page == 2 else answer

    with meddler(relay, lie) as url, relay.client(url=url) as client:
        client.push(bp.encrypt([PAGE, PAGE, book_pages[0]], key, offers="none"), "lied")
        for _ in range(2):
            with pytest.raises(bp.TamperedError, match="--restart"):
                client.pull("lied", key)
            assert {stage for page, stage in asked if page == 2} <= {0}
            assert all(stage < 5 for _, stage in asked)
            last, asked = asked, []
    assert not last


def test_nothing_is_asked_after_a_tag_that_fails(relay, key, plain):
    manifest, [(header, sections)] = take_apart(plain)
    sections[2] = flipped(sections[2], 100)  # The relay now lies consistently, checks and checksums included.
    stages = set()
    relay.request("PUT", "/v1/objects/forged.blind", put_together(manifest, [(header, sections)]))
    with (
        meddler(relay, lambda page, stage, answer: stages.add(stage) or answer) as url,
        relay.client(url=url) as client,
        pytest.raises(bp.TamperedError, match="half"),
    ):
        client.pull("forged", key)
    assert stages == {0, 1, 2}


@pytest.mark.parametrize(("change", "cause"), [(lambda it: it + b"!", "more than"), (lambda it: it[1:], "where")])
def test_an_answer_of_another_size_is_refused(relay, key, change, cause):
    with (
        meddler(relay, lambda page, stage, answer: change(answer)) as url,
        relay.client(url=url) as client,
        pytest.raises(bp.RelayError, match=cause),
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
    refused = command(pull).err
    assert "already exists" in refused
    assert "in 2 requests" in refused  # Only the manifest has crossed.
    assert command(f"{pull} -o back.png --receipt a.receipt -t", relay.token_file("read")).status == 0
    assert np.array_equal(Image.open("back.png"), scan)
    assert command("push a.receipt", relay.url, "--name", "day/").status == 0
    assert (relay.store / "day/a.blind").read_bytes() == bp.compress("out/a.blind", receipt="a.receipt")
    assert "needs no receipt" in command(f"{pull} -o again.png --cut").err

    assert "does not hold a token" in command(f"{pull} -o no.png -t my.key").err
    monkeypatch.setenv("BLINDPRESS_TOKEN", "x" * 40)
    assert "does not know this token" in command(f"{pull} -o no.png").err
    assert not (desk / "no.png").exists()
