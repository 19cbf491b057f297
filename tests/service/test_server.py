"""The server as a process: its rights, its names, its limits, and what survives it."""

import datetime
import io
import ipaddress
import json
import socket
import stat
import sys
from concurrent.futures import ThreadPoolExecutor

import msgspec
import numpy as np
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from relays import Relay
from support import flipped, take_apart

import blindpress as bp
from blindpress.container.receipts import read_receipt, write_receipt


@pytest.fixture(scope="module")
def relay(tmp_path_factory):
    with Relay(tmp_path_factory.mktemp("relay"), "--max-bytes", 100_000) as running:
        yield running
        assert "Traceback" not in running.log.read_text()


@pytest.fixture(scope="module")
def plain(scan, key):
    return bp.encrypt(scan, key, offers="none")


def test_every_route_but_the_documentation_needs_a_token(relay, sealed):
    relay.request("PUT", "/v1/objects/guarded.blind", sealed)
    status, body, _ = relay.request("GET", "/openapi.json", right=None)
    routes = [(method.upper(), path) for path, methods in json.loads(body)["paths"].items() for method in methods]
    assert (status, len(routes), relay.request("GET", "/docs", right=None)[0]) == (200, 7, 200)
    assert "Stored" in json.loads(body)["components"]["schemas"]
    for method, path in routes:
        path = path.replace("{name}", "guarded.blind")
        assert relay.request(method, path, right=None)[0] == 401
        assert relay.request(method, path, right=None, Authorization="Bearer é" + "x" * 40)[0] == 401
        writes = method == "PUT" or "receipts" in path
        assert (relay.request(method, path, right="read")[0] == 403) == writes


def test_tokens_are_private_and_never_printed(relay):
    for right in "read", "write":
        assert stat.S_IMODE(relay.token_file(right).stat().st_mode) == 0o600
        assert relay.token_file(right).read_text().strip() not in relay.log.read_text()
    assert relay.url.startswith("http://127.0.0.1:")


def test_an_upload_with_offers_is_compressed_and_serves_each_of_them(relay, sealed, small):
    with relay.client() as client:
        stored = client.push(sealed, "box/café #1?%2F")
        assert (stored.name, stored.bytes, stored.changed) == ("box/café #1?%2F.blind", len(small), True)
        assert (relay.store / stored.name).read_bytes() == small
        assert [(each.name, each.bytes) for each in client.objects("box/")] == [(stored.name, len(small))]
        assert client.info(stored.name) == bp.info(small)
        for offer in stored.offers:
            with client.fetch(stored.name, None, offer=offer) as file:
                assert file.read() == bp.compress(sealed, offer=offer)


def test_a_repeated_upload_is_acknowledged_and_another_file_needs_force(relay, sealed, plain):
    with relay.client() as client:
        assert [client.push(sealed, "twice").changed for _ in range(2)] == [True, False]
        with pytest.raises(bp.FileAccessError, match="another file"):
            client.push(plain, "twice")
        client.push(bp.compress(sealed, offer="half"), "preview")
        with pytest.raises(bp.FileAccessError, match="another cut"):  # The preview does not stand in for it.
            client.push(sealed, "preview")
        client.push(plain, "twice", force=True)
    assert (relay.store / "twice.blind").read_bytes() == plain


@pytest.mark.parametrize(
    "name",
    ["../out.blind", "%2e%2e/out.blind", "a/..%2f..%2fout.blind", "/out.blind", "..%5cout.blind", "a%00.blind",
     "a%0a.blind", ".hidden.blind", "a//b.blind", "notes.txt", "a.blind/b.blind", "x" * 300 + ".blind"],
)  # fmt: skip
def test_a_bad_name_is_refused(relay, small, name):
    before = sorted(relay.folder.rglob("*"))
    assert relay.request("PUT", f"/v1/objects/{name}", small)[0] in (400, 404)
    assert relay.request("GET", f"/v1/objects/{name}")[0] in (400, 404)
    assert sorted(relay.folder.rglob("*")) == before


def test_a_link_does_not_lead_out_of_the_store(relay, small, tmp_path):
    (tmp_path / "secret.blind").write_bytes(small)
    (relay.store / "link").symlink_to(tmp_path)
    assert relay.request("GET", "/v1/objects/link/secret.blind")[0] == 404
    assert relay.request("PUT", "/v1/objects/link/new.blind", small)[0] == 400
    assert b"link/" not in relay.request("GET", "/v1/objects")[1]
    assert [path.name for path in tmp_path.iterdir()] == ["secret.blind"]


def test_only_whole_files_within_the_cap_are_stored(relay, small):
    path = "/v1/objects/refused.blind"
    for body in b"", b"GIF89a", small[:-1], flipped(small, len(small) - 9):
        assert relay.request("PUT", path, body)[0] == 422
    assert relay.request("PUT", path, Content_Length=str(1 << 40))[0] == 413
    assert relay.request("PUT", path, iter([bytes(60_000)] * 2))[0] == 413
    assert relay.request("GET", path)[0] == 404


def test_questions_are_checked(relay, plain):
    relay.request("PUT", "/v1/objects/asked.blind", plain)
    right = bytes.fromhex(bp.info(plain).id)

    def status(*asks, id_=right, page=0, stage=2):
        return relay.request("POST", "/v1/syndromes/asked.blind", msgspec.msgpack.encode([id_, page, stage, asks]))[0]

    assert status([0, 1000, 0, 20], [3, 77, 0, 0]) == 200
    assert {status([1 << 60, 8, 0, 0]), status([0, 64, 0, 99]), status([0, 64, 5, 4])} == {400}
    assert {status([-1, 8, 0, 0]), status([0, 0, 0, 0]), status([0, 1 << 17, 0, 9]), status("ask")} == {422}
    assert {status(id_=bytes(32)), status(page=1), status(stage=6)} == {409}
    assert status(*[[0, 8, 0, 0]] * 40_000) == status(*[[0, 1 << 16, 0, 0]] * 5000) == 413
    assert relay.request("GET", "/v1/objects/asked.blind?bpp=much")[0] == 400


def test_only_the_right_receipt_and_token_cut_a_copy(relay, plain, scan, key):
    receipt, other = bp.receipt(plain, key), bp.encrypt(scan, key, offers="none")
    with relay.client() as writer, relay.client("read") as reader:
        writer.push(plain, "cut")
        with pytest.raises(bp.RelayError, match="may only read"):
            reader.send_receipt(receipt, "cut")
        with pytest.raises(bp.OfferError, match="another file"):
            writer.send_receipt(bp.receipt(other, key), "cut")
        assert (relay.store / "cut.blind").read_bytes() == plain
        assert [writer.send_receipt(receipt, "cut").changed for _ in range(2)] == [True, False]
    assert (relay.store / "cut.blind").read_bytes() == bp.compress(plain, receipt=receipt)


def test_pushing_the_intact_file_mends_a_ruined_copy(relay, plain, scan, key):
    blank = bp.encrypt(np.ones_like(scan) ^ np.eye(*scan.shape, dtype=bool), key, offers="none")
    too_short = read_receipt(io.BytesIO(bp.receipt(blank, key)), take_apart(blank)[0])
    write_receipt(wrong := io.BytesIO(), take_apart(plain)[0], too_short)
    held = relay.store / "ruined.blind"
    with relay.client() as client:
        for ruin in (
            lambda: client.send_receipt(wrong.getvalue(), "ruined"),
            lambda: held.write_bytes(flipped(plain, len(plain) // 2)),
        ):
            client.push(plain, "ruined")
            ruin()
            with pytest.raises(bp.Error):
                bp.verify(held, key, require="exact")
            assert client.push(plain, "ruined").changed
            assert held.read_bytes() == plain
        with pytest.raises(bp.FileAccessError, match="another file"):  # Its id is the same, but not its readers.
            client.push(bp.rekey(plain, key, recipients=bp.Key.generate()), "ruined")


def test_of_many_clients_that_race_for_a_name_one_wins(relay, scan, key):
    files = [bp.encrypt(scan, key, offers="none") for _ in range(32)]
    with ThreadPoolExecutor(32) as pool:
        statuses = list(pool.map(lambda file: relay.request("PUT", "/v1/objects/race.blind", file)[0], files))
    assert sorted(statuses) == [200] + 31 * [409]
    assert (relay.store / "race.blind").read_bytes() == files[statuses.index(200)]


def test_a_kill_during_an_upload_loses_nothing_and_leaves_nothing(tmp_path, plain):
    with Relay(tmp_path) as first, socket.create_connection(("127.0.0.1", first.port)) as upload:
        token = first.token_file().read_text().strip()
        head = f"PUT /v1/objects/half.blind HTTP/1.1\r\nHost: relay\r\nAuthorization: Bearer {token}\r\n"
        upload.sendall(f"{head}Content-Length: {len(plain)}\r\n\r\n".encode() + plain[:-1])
        assert first.request("PUT", "/v1/objects/whole.blind", plain)[0] == 200
        first.process.kill()
    with Relay(tmp_path) as second, bp.Client(second.url, token) as client:
        assert [each.name for each in client.objects()] == ["whole.blind"]
    assert [(path.name, path.read_bytes()) for path in second.store.iterdir()] == [("whole.blind", plain)]


def test_the_server_loads_no_key_handling_and_no_model(tmp_path, sealed, plain, scan, key):
    script = "import sys; from blindpress.cli.main import main; status = main(); print(status, *sys.modules)"
    with Relay(tmp_path, command=[sys.executable, "-c", script]) as relay:
        with relay.client() as client:
            client.push(sealed, "offers")
            client.push(plain, "none")
            assert not client.pull("offers", key, offer="half").exact
            client.pull("none", key, bpp=0.9)
            assert np.array_equal(client.pull("none", key, cut=True), scan)
        relay.process.terminate()
        relay.process.wait()
    status, *modules = relay.log.read_text().splitlines()[-1].split()
    assert status == "0"
    assert {"blindpress.codes.polar.rateless", "blindpress.schemes.layered.blind"} <= set(modules)
    forbidden = ("crypto", "pyrage", "blindpress.receiver", "layered.nn", "layered.decoder", "onnx", "PIL")
    assert [module for module in modules if any(word in module for word in forbidden)] == []


def test_a_store_on_s3(tmp_path, s3_url, plain, scan, key):
    with Relay(tmp_path, store=s3_url) as relay, relay.client() as client:
        assert client.objects() == []
        assert client.push(plain, "a/page").bytes == len(plain)
        for _ in range(2):
            assert np.array_equal(client.pull("a/page", key, cut=True), scan)
        assert [(each.name, each.bytes < len(plain) / 2) for each in client.objects()] == [("a/page.blind", True)]


def test_https_is_served_and_its_certificate_checked(tmp_path, monkeypatch):
    secret, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string("CN=relay"), datetime.timedelta(1)
    builder = x509.CertificateBuilder(name, name, secret.public_key(), 1, now - day, now + day)
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    pem, plainly = serialization.Encoding.PEM, serialization.NoEncryption()
    (tmp_path / "cert").write_bytes(
        builder.add_extension(address, False).sign(secret, hashes.SHA256()).public_bytes(pem)
    )
    (tmp_path / "key").write_bytes(secret.private_bytes(pem, serialization.PrivateFormat.PKCS8, plainly))
    with Relay(tmp_path, "--tls-cert", tmp_path / "cert", "--tls-key", tmp_path / "key") as relay:
        with relay.client() as client, pytest.raises(bp.RelayError, match="CERTIFICATE_VERIFY_FAILED"):
            client.objects()
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert"))
        with relay.client() as client:
            assert client.objects() == []


def test_a_server_that_cannot_start_says_why(relay, desk, command):
    assert "cannot listen on" in command("serve --store store --port", relay.port).err
    assert "cannot use the store" in command("serve --port 0 --store page.tif").err
    assert "TLS certificate" in command("serve --port 0 --store store --tls-cert page.tif").err
