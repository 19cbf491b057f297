"""docs/spec/container.md: records, pages and keys."""

import hashlib
import hmac
import io
import zlib
from typing import NamedTuple

import numpy as np
import pyrage
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF, HKDFExpand
from msgspec import msgpack

SIGNATURE = b"\x89BLP"


class Page(NamedTuple):
    height: int
    width: int
    channels: int
    depth: int
    model: bytes
    parameters: bytes
    sections: list[bytes]
    key: bytes
    version: int

    def keystream(self, label, size):
        key = HKDFExpand(SHA256(), 32, f"stream {label}".encode()).derive(self.key)
        return Cipher(algorithms.AES(key), modes.CTR(bytes(16))).encryptor().update(bytes(size))

    def tag(self, label, message):
        key = HKDFExpand(SHA256(), 32, f"tag {label}".encode()).derive(self.key)
        return hmac.digest(key, message, "sha256")[:16]


def unpack(data):
    return np.unpackbits(np.frombuffer(data, np.uint8), bitorder="little")


def pack(bits):
    return np.packbits(bits, bitorder="little").tobytes()


def read_varint(file):
    (byte,) = file.read(1)
    return byte if byte < 128 else byte - 128 + 128 * read_varint(file)


def read_checked(file, size, start):
    """Read `size` bytes and the checksum of everything from `start` on."""
    data = file.read(size)
    if zlib.crc32(file.getvalue()[start : file.tell()]).to_bytes(4, "little") != file.read(4):
        raise ValueError("a checksum fails")
    return data


def read_record(file):
    start = file.tell()
    return read_checked(file, read_varint(file), start)


def read_sections(file):
    table = io.BytesIO(read_record(file))
    while table.tell() < len(table.getvalue()):
        size = read_varint(table)
        yield read_checked(file, size, file.tell()) if size else b""


def read_pages(data, identity):
    """The pages of a layered file, once the tags of its metadata are verified. `identity` is an age secret key."""
    file = io.BytesIO(data)
    preamble = file.read(5)
    if preamble not in (SIGNATURE + b"\1", SIGNATURE + b"\2"):
        raise ValueError("not a file of version 1 or 2")
    version, fields = preamble[-1], msgpack.decode(read_record(file))
    *public, metadata = fields if version == 1 else fields[:-2]
    if public[0] != "layered" or (version == 2 and (any(public[2:5]) or fields[-1])):
        raise ValueError("not a layered file of pages alone")
    envelope = public[2] if version == 1 else fields[-2][0]
    file_key = pyrage.decrypt(envelope, [pyrage.x25519.Identity.from_str(identity)])
    salt = hashlib.sha256(data[: file.tell()]).digest() if version == 1 else None

    def derive(salt, info):
        return HKDF(SHA256(), 32, salt, b"blindpress %d " % version + info).derive(file_key)

    AESGCM(derive(None, b"manifest")).decrypt(bytes(12), metadata, preamble + msgpack.encode(public))
    for number in range(public[1]):
        index = number.to_bytes(8, "big")
        *header, metadata = msgpack.decode(read_record(file))
        AESGCM(derive(salt, b"header" + index)).decrypt(bytes(12), metadata, msgpack.encode(header))
        geometry, _, model, parameters = header
        yield Page(*geometry, model, parameters, list(read_sections(file)), derive(salt, b"page" + index), version)
    if file.read(1):
        raise ValueError("bytes follow the last page")
