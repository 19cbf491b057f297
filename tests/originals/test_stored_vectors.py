"""Stored files of version 2 give their originals, and are what docs/spec/container.md and originals.md say."""

import hashlib
import io
import json
import zlib
from pathlib import Path

import pyrage
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from msgspec import msgpack
from schemes.layered.second.container import read_checked, read_record, read_varint

import blindpress as bp

FOLDER = Path(__file__).with_name("vectors")
KEY_FILE = FOLDER.parents[1] / "schemes/layered/vectors/test.key"
SHA256S = json.loads((FOLDER / "sha256.json").read_text())


class BySpecification:
    """Reads a file with none of blindpress."""

    def __init__(self, name):
        file = io.BytesIO((FOLDER / name).read_bytes())
        preamble, (*public, metadata, envelopes, runs) = file.read(5), msgpack.decode(read_record(file))
        _, page_count, plain_size, _, signed, commitment = public
        identity = pyrage.x25519.Identity.from_str(KEY_FILE.read_text().split()[-1])
        self.file_key, public = pyrage.decrypt(envelopes[0], [identity]), preamble + msgpack.encode(public)
        assert self.key(b"commitment") == commitment
        self.id = hashlib.sha256(public + metadata).digest()
        self.description = self.unpadded(b"manifest", metadata, public)
        held = [index for run in runs or [[0, page_count]] for index in range(*run)]
        self.pages = {index: self.page(file, signed) for index in held}
        chunk = read_checked(file, plain_size + 16, file.tell()) if plain_size and not runs else b""
        self.plain = chunk and AESGCM(self.key(b"plain")).decrypt(bytes(12), chunk, b"")
        self.closing = self.unpadded(b"trailer", msgpack.decode(read_record(file))[0], b"")
        assert not file.read()

    def key(self, purpose):
        return HKDF(SHA256(), 32, None, b"blindpress 2 " + purpose).derive(self.file_key)

    def unpadded(self, purpose, sealed, associated):
        return msgpack.decode(AESGCM(self.key(purpose)).decrypt(bytes(12), sealed, associated).rstrip(b"\0")[:-1])

    def page(self, file, signed):
        start, _ = file.tell(), read_record(file)
        header, table = file.getvalue()[start : file.tell()], io.BytesIO(read_record(file))
        proof, sections = read_record(file) if signed else b"", []
        while table.tell() < len(table.getvalue()):
            sections.append(read_checked(file, read_varint(table), file.tell()))
        return header, proof, sections


def short_hash(message):
    return hashlib.sha256(message).digest()[:16]


@pytest.mark.parametrize("name", SHA256S)
def test_a_vector_gives_its_original(name):
    result = bp.decrypt(FOLDER / name, bp.Key.load(KEY_FILE))
    assert (hashlib.sha256(bytes(result)).hexdigest(), result.info.name) == (SHA256S[name], name.removesuffix(".blind"))
    assert BySpecification(name).closing[0].hex() == SHA256S[name]


@pytest.mark.parametrize("name", ["empty.blind", "deflated.txt.blind", "stored.bin.blind"])
def test_a_stored_file_can_be_read_from_the_specification_alone(name):
    file = BySpecification(name)
    original = zlib.decompress(file.plain, -15) if file.description[7:8] == [True] else file.plain
    assert hashlib.sha256(original).hexdigest() == SHA256S[name]


@pytest.mark.parametrize("name", ["deflated.txt.blind", "repeats.pdf.blind", "extract.blind"])
def test_a_signature_can_be_checked_from_the_specification_alone(name):
    file = BySpecification(name)
    sha256, (public_key, digests, value) = file.closing
    message = b"blindpress 2 signature\0" + msgpack.encode([file.id, sha256, digests])
    Ed25519PublicKey.from_public_bytes(public_key).verify(value, message)
    for index, (header, proof, sections) in file.pages.items():
        *tags, node = [section[:16] for section in sections] + [proof] * bool(proof)
        for tag in reversed(tags):  # A document has six leaves, which form a chain.
            node = short_hash(b"\1" + tag + node)
        assert short_hash(b"\0" + node + header) == digests[16 * index :][:16]
    assert bp.verify(FOLDER / name, bp.Key.load(KEY_FILE)).signer
