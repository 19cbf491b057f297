"""The server as a process: its rights, its names, its limits, and what survives it."""

import contextlib
import datetime
import io
import ipaddress
import json
import re
import shutil
import socket
import stat
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from prometheus_client.parser import text_string_to_metric_families
from relays import Proxy, Relay, until
from support import flipped, take_apart

import blindpress as bp
from blindpress.container.receipts import read_receipt, write_receipt
from blindpress.schemes.layered.feedback.asks import Ask, encode
from blindpress.service.http import wire

ROLES = "read", "write", "camera"


@pytest.fixture(scope="module")
def relay(tmp_path_factory):
    with Relay(tmp_path_factory.mktemp("relay"), "--max-bytes", 100_000) as running:
        yield running
        assert "Traceback" not in running.log.read_text()


@pytest.fixture(scope="module")
def plain(scan, key):
    return bp.encrypt(scan, key, offers="none")


def test_each_token_opens_only_its_routes(relay, sealed):
    status, body, _ = relay.request("GET", "/openapi.json", right=None)
    routes = [(method.upper(), path) for path, methods in json.loads(body)["paths"].items() for method in methods]
    routes += [("PUT", "/v1/objects/{name}?replace=true")]
    routes.remove(("GET", "/health"))
    assert (status, len(routes), relay.request("GET", "/health", right=None)[0]) == (200, 8, 200)
    assert "Stored" in json.loads(body)["components"]["schemas"]
    for method, path in routes:
        path = path.replace("{name}", "guarded.blind")
        assert relay.request(method, path, right=None)[0] == 401
        assert relay.request(method, path, right=None, Authorization="Bearer é" + "x" * 40)[0] == 401
        allowed = {right for right in ROLES if relay.request(method, path, right=right)[0] != 403}
        adds = method == "PUT" and "replace" not in path
        assert allowed == {"write", "read" if method == "GET" else "camera" if adds else "write"}


def test_a_camera_can_only_add_over_the_link_too(relay, plain, sealed, key):
    receipt, id_ = bp.receipt(plain, key), bytes.fromhex(bp.info(plain).id)
    with relay.client("camera") as camera, relay.client("read") as reader, relay.client() as writer:
        assert camera.push(plain, "camera").changed
        for forbidden in (
            lambda: camera.push(sealed, "camera", force=True),
            lambda: camera.send_receipt(receipt, "camera"),
            lambda: camera.delete("camera"),
            lambda: camera.pull("camera", key),
            lambda: camera.info("camera"),
            lambda: ask(camera, wire.Subject("camera.blind", id_), [Ask(0, 8)]),
            lambda: next(camera.watch()),
            camera.objects,
            lambda: reader.push(sealed, "reader"),
            lambda: reader.delete("camera"),
        ):
            with pytest.raises(bp.RelayError, match="may only"):
                forbidden()
        writer.send_receipt(receipt, "camera")
        assert not camera.push(plain, "camera").changed
    assert not json.loads(relay.request("PUT", "/v1/objects/camera.blind", plain, "camera")[1])["changed"]
    assert (relay.store / "camera.blind").read_bytes() == bp.compress(plain, receipt=receipt)


def test_tokens_are_private_and_no_line_of_the_log_has_one(relay):
    for right in ROLES:
        token = relay.token_file(right).read_text().strip()
        relay.request("GET", f"/v1/info/{token}%0aforged.blind?token={token}", right=right)
        assert until(lambda right=right: f'{right} GET "/v1/info/<token>\\nforged.blind" 40' in relay.log.read_text())
        assert stat.S_IMODE(relay.token_file(right).stat().st_mode) == 0o600
        assert token not in relay.log.read_text()
    assert relay.url.startswith("http://127.0.0.1:")


def test_the_documentation_loads_nothing(relay):
    status, page, headers = relay.request("GET", "/docs", right=None)
    assert (status, b"DELETE /v1/objects/{name}" in page) == (200, True)
    assert not re.search(rb"<script|<link|src=|//", page)
    assert "default-src 'none'" in headers["Content-Security-Policy"]


def test_a_deleted_file_does_not_come_back_by_itself(relay, sealed, plain):
    with relay.client() as writer, relay.client("camera") as camera:
        camera.push(sealed, "gone/deep/a")
        with pytest.raises(bp.FileAccessError, match="not deleted"):
            writer.delete("gone/deep/a", id=bytes.fromhex(bp.info(plain).id))
        assert [relay.request("DELETE", "/v1/objects/gone/deep/a.blind")[0] for _ in range(2)] == [204, 404]
        before = camera.traffic.sent_bytes
        assert camera.push(sealed, "gone/deep/a").deleted
        assert camera.traffic.sent_bytes - before < 200
        assert json.loads(relay.request("PUT", "/v1/objects/gone/deep/a.blind", sealed)[1])["deleted"]
        assert not (relay.store / "gone").exists()
        assert camera.push(plain, "gone/deep/a").changed  # Another file may have the name.
        assert writer.push(sealed, "gone/deep/a", force=True).changed

        camera.push(bp.compress(sealed, offer="half"), "gone/preview")
        writer.delete("gone/preview")
        assert camera.push(sealed, "gone/preview").changed  # The preview did not stand in for it.


def test_a_file_that_the_relay_holds_does_not_cross_again(relay, sealed, plain):
    for name, file in ("measured", sealed), ("unmeasured", plain):
        with relay.client() as first, relay.client() as second:
            assert (first.push(file, name).changed, second.push(file, name).changed) == (True, False)
        assert second.traffic.sent_bytes < 500 < len(file) < first.traffic.sent_bytes


def test_quota_metrics_and_limits_on_connections(tmp_path, plain):
    flags = "--quota", 2 * len(plain), "--max-connections", 3, "--idle", 1
    with Relay(tmp_path, *flags) as relay, relay.client(patience_s=60) as client:
        client.push(plain, "a")
        client.push(plain, "b")
        with pytest.raises(bp.RelayError, match="quota"):
            client.push(plain, "c")
        assert client.traffic.sent_bytes < 2.5 * len(plain)
        assert relay.request("PUT", "/v1/objects/c.blind", plain)[0] == 507
        client.delete("a")
        client.push(plain, "c")
        families = text_string_to_metric_families(relay.request("GET", "/metrics", right="read")[1].decode())
        found = {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}
        assert (found["blindpress_objects",], found["blindpress_stored_bytes",]) == (2, 2 * len(plain))
        assert found["blindpress_requests_total", "announce", "507"] == 1

        with contextlib.ExitStack() as stack:
            idle = [stack.enter_context(socket.create_connection(("127.0.0.1", relay.port), 60)) for _ in range(5)]
            idle[0].sendall(b"GET /health HT")
            answers = [each.makefile("rb").read()[:12] for each in idle]  # Each ends when the relay hangs up.
        assert (answers[0], answers[-1]) == (b"", b"HTTP/1.1 503")
        assert until(lambda: 'link "/v1/link" 101' in relay.log.read_text())  # The idle link has been closed too,
        assert len(client.objects()) == 2  # and is opened again.
        shutil.rmtree(relay.store)
        assert relay.request("GET", "/health", right=None)[0] == 503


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


def ask(client, subject, asks, stage=2, spelled=None):
    with client._link.channel(subject) as channel:
        size = sum(each.answer_bytes for each in asks)
        return channel.ask(stage, lambda memory: spelled or encode(asks, memory), size)


def test_questions_are_checked(relay, plain):
    relay.request("PUT", "/v1/objects/asked.blind", plain)
    page = wire.Subject("asked.blind", bytes.fromhex(bp.info(plain).id))
    with relay.client() as client:
        for kind, subject, asks, options in [
            *(
                (bp.UsageError, page, [each], {})
                for each in [Ask(1 << 40, 8), Ask(-8, 8), Ask(0, 64, 0, 99), Ask(0, 0)]
            ),
            (bp.DamagedError, page, [], {"spelled": b"\xff\xff"}),
            (bp.FileAccessError, wire.Subject(page.name, bytes(32)), [], {}),
            (bp.OfferError, wire.Subject(page.name, page.id, 1), [], {}),
            (bp.OfferError, page, [], {"stage": 6}),
            (bp.LimitError, page, [Ask(0, 8)] * 5000, {}),
            (bp.LimitError, page, [Ask(0, 1 << 16)] * 1000, {}),
        ]:
            with pytest.raises(kind):
                ask(client, subject, asks, **options)
        assert len(ask(client, page, [Ask(0, 1000, 0, 20), Ask(1003, 77)])) == 30
    assert relay.request("GET", "/v1/objects/asked.blind?bpp=much")[0] == 400


def test_an_upload_past_the_cap_is_refused_before_it_is_sent(relay, key):
    with relay.client() as client, pytest.raises(bp.LimitError, match="--max-bytes"):
        client.push(bp.encrypt(np.random.default_rng(0).bytes(200_000), key), "large")
    assert client.traffic.sent_bytes < 500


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
        client.delete("a/page")
        assert client.objects() == []


def test_https_is_served_and_its_certificate_checked(tmp_path, monkeypatch, key):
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
        with Proxy(relay.port) as proxy:
            with relay.client(url=proxy.url.replace("http", "https")) as client:
                assert client.push(bp.encrypt(np.random.default_rng(0).bytes(3_000_000), key), "large").changed
                assert client.pull("large", key).exact
            assert (client.traffic.sent_bytes, client.traffic.received_bytes) == (proxy.up, proxy.down)


def test_a_server_that_cannot_start_says_why(relay, desk, command):
    assert "cannot listen on" in command("serve --store store --port", relay.port).err
    assert "cannot use the store" in command("serve --port 0 --store page.tif").err
    assert "TLS certificate" in command("serve --port 0 --store store --tls-cert page.tif").err
