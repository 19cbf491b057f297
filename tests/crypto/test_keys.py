import os
import pickle
import shutil
import stat
import subprocess

import numpy as np
import pytest
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives import serialization as ssh
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from support import ssh_pair, take_apart

import blindpress as bp
from blindpress.crypto.file_key import FileKey
from blindpress.crypto.recipients import load_recipients, public_keys, wrap
from blindpress.crypto.secrets import PageSecrets

needs_age = pytest.mark.skipif(not shutil.which("age") and not os.environ.get("CI"), reason="age is not installed")


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: b"\xef\xbb\xbf" + text,
        lambda text: b"\n# caf\xe9\n\n  " + text.rstrip(),
    ],
    ids=["CRLF", "byte order mark", "comments and spaces"],
)
def test_a_key_file_is_read_however_it_was_saved(key, saved):
    assert bp.Key.parse(saved(key.export())).recipient == key.recipient


def test_any_identity_in_a_file_opens_a_message(key):
    both = bp.Key.parse(bp.Key.generate().export() + key.export())
    assert both.unwrap([wrap(b"secret", [key.recipient])]) == b"secret"


def test_every_recipient_can_decrypt_and_no_one_else(key, scan):
    other = bp.Key.generate()
    sealed = bp.encrypt(scan, [key, other.recipient])
    for holder in (key, pickle.loads(pickle.dumps(other))):
        np.testing.assert_array_equal(bp.decrypt(sealed, holder), scan)
    with pytest.raises(bp.WrongKeyError):
        bp.decrypt(sealed, bp.Key.generate())


@pytest.mark.parametrize(
    "generate", [ed25519.Ed25519PrivateKey.generate, lambda: rsa.generate_private_key(65537, 2048)]
)
def test_ssh_keys_work_from_either_half(generate):
    secret, public = ssh_pair(generate())
    key = bp.Key.parse(secret.replace(b"\n", b"\r\n"))
    for recipients in (public, key):
        assert key.unwrap([wrap(b"secret", public_keys(recipients))]) == b"secret"


def test_an_ssh_key_may_have_a_passphrase():
    protection = ssh.PrivateFormat.OpenSSH.encryption_builder().kdf_rounds(1).build(b"open sesame")
    secret, public = ssh_pair(ed25519.Ed25519PrivateKey.generate(), protection)
    assert bp.Key.parse(secret, lambda: "open sesame").unwrap([wrap(b"secret", [public])]) == b"secret"
    for wrong in (None, "", "open barley"):
        with pytest.raises(bp.BadKeyError, match="passphrase"):
            bp.Key.parse(secret, wrong)


def test_a_passphrase_protects_the_key_file(desk, command, monkeypatch):
    monkeypatch.setenv("BLINDPRESS_PASSPHRASE", "sésame")
    public = command("keygen -p -o locked.key").out.strip()
    assert b"AGE-SECRET" not in (desk / "locked.key").read_bytes()
    assert bp.Key.load("locked.key", "sésame").recipient == public
    with pytest.raises(bp.BadKeyError, match="protected by a passphrase"):
        bp.Key.load("locked.key")
    assert "holds a key" in command("compress small.blind -f -o locked.key").err


def test_what_is_no_key_is_refused_without_showing_it(key):
    secret = key.export().split()[-1].decode()
    mistakes = [
        lambda: bp.Key.parse(secret[:-1]),
        lambda: bp.Key.parse(""),
        lambda: bp.Key.parse(key.recipient),
        lambda: bp.Key.parse(b"\x89PNG\xff"),
        lambda: bp.Key.parse(ssh_pair(ec.generate_private_key(ec.SECP256R1()))[0]),
        lambda: bp.Key.load(secret),
        lambda: public_keys(secret),
        lambda: public_keys(key.recipient[:-1]),
    ]
    for mistake in mistakes:
        with pytest.raises(bp.BadKeyError) as caught:
            mistake()
        assert secret[20:40] not in str(caught.value)
    assert secret[20:40] not in repr(key)


def test_a_recipients_file_has_comments_and_mixed_kinds(key, tmp_path):
    _, public = ssh_pair(ed25519.Ed25519PrivateKey.generate())
    (tmp_path / "team").write_bytes(f"# team\r\n{key.recipient}\r\n\r\n{public}\r\n{key.recipient}\r\n".encode())
    assert load_recipients(tmp_path / "team") == [key.recipient, public.removesuffix(" someone@somewhere")]


def test_a_key_file_is_private_and_never_replaced(key, tmp_path):
    key.save(tmp_path / "my.key")
    assert stat.S_IMODE((tmp_path / "my.key").stat().st_mode) == 0o600
    with pytest.raises(bp.Error, match="already exists"):
        bp.Key.generate().save(tmp_path / "my.key")
    assert bp.Key.load(tmp_path / "my.key").recipient == key.recipient


def test_keys_are_derived_as_specified(key, book):
    manifest, pages = take_apart(book)
    secret, header = key.unwrap(manifest.envelopes), pages[2][0]

    def derive(purpose):
        return HKDF(hashes.SHA256(), 32, None, b"blindpress 2 " + purpose).derive(secret)

    file_key, metadata = FileKey.unlock(manifest, key)
    assert manifest.commitment == derive(b"commitment")
    index = bytes(7) + b"\x02"
    assert AESGCM(derive(b"manifest")).decrypt(bytes(12), manifest.metadata, manifest.associated_data()) == metadata
    cipher = AESGCM(derive(b"header" + index))
    assert cipher.decrypt(bytes(12), header.metadata, header.associated_data()) == file_key.open_header(header)
    assert PageSecrets(derive(b"page" + index)).tag("x") == file_key.page_secrets(2).tag("x")


def test_a_keystream_can_be_entered_anywhere():
    secrets = PageSecrets(bytes(32))
    np.testing.assert_array_equal(secrets.keystream("a", 70_000, offset=21), secrets.keystream("a", 70_021)[21:])


@needs_age
@pytest.mark.parametrize("maker", ["age", "blindpress", "ssh"])
def test_age_and_blindpress_open_each_others_messages(maker, tmp_path, scan):
    path = tmp_path / "key"
    if maker == "age":
        subprocess.run(["age-keygen", "-o", path], check=True, capture_output=True)
    else:
        path.write_bytes(
            ssh_pair(ed25519.Ed25519PrivateKey.generate())[0] if maker == "ssh" else bp.Key.generate().export()
        )
    key = bp.Key.load(path)
    wrapped = take_apart(bp.encrypt(scan, key, offers="none"))[0].envelopes[0]
    assert subprocess.check_output(["age", "-d", "-i", path], input=wrapped) == key.unwrap([wrapped])
    assert key.unwrap([subprocess.check_output(["age", "-r", key.recipient], input=b"secret")]) == b"secret"


@pytest.fixture
def post_quantum(tmp_path):
    made = shutil.which("age-keygen") and subprocess.run(["age-keygen", "-pq"], capture_output=True, check=False).stdout
    if not made and not os.environ.get("CI"):
        pytest.skip("age 1.3 or later is not installed")
    (tmp_path / "pq.key").write_bytes(made)
    return tmp_path / "pq.key"


def test_a_post_quantum_key_goes_through_the_age_program(post_quantum, key, monkeypatch):
    holder = bp.Key.load(post_quantum)
    sealed = bp.encrypt(b"words", holder.recipient)
    assert holder.recipient.startswith("age1pq1")
    assert bytes(bp.decrypt(sealed, bp.Key.join([key, holder]))) == b"words"
    [envelope] = take_apart(sealed)[0].envelopes
    assert subprocess.check_output(["age", "-d", "-i", post_quantum], input=envelope) == holder.unwrap([envelope])
    with pytest.raises(bp.WrongKeyError):
        bp.decrypt(bp.encrypt(b"words", key), holder)
    with pytest.raises(bp.UsageError, match="post-quantum"):
        bp.rekey(sealed, holder, add=key)
    monkeypatch.setenv("PATH", "")
    with pytest.raises(bp.BadKeyError, match="needs the age program"):
        bp.decrypt(sealed, bp.Key.load(post_quantum))


@needs_age
def test_a_missing_plugin_is_named():
    with pytest.raises(bp.BadKeyError, match="yubikey"):
        bp.encrypt(b"words", "age1yubikey1qwt50d05nh5vutpdzmlg5wn80xq5negm4uj9ghv0snvdd3yysf5yw3rhl3t")
