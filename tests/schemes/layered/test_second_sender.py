"""docs/spec/sender.md is enough: blindpress opens what a sender written from that page writes."""

import os
import zlib

import numpy as np
import pyrage
import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from msgspec import msgpack
from schemes.layered.second.container import Page, pack
from schemes.layered.second.pyramid import channel_order, is_document, list_stages, shuffle

import blindpress as bp
from blindpress.lab import samples


def varint(number):
    return bytes([number]) if number < 128 else bytes([128 + number % 128]) + varint(number // 128)


def checked(data):
    return data + zlib.crc32(data).to_bytes(4, "little")


def record(data):
    return checked(varint(len(data)) + data)


def section(page, picture, name, passes):
    planes = [np.zeros(0, np.uint8)]
    for step in passes:
        values = picture[step.rows << step.level, step.columns << step.level, channel_order(page)[step.channel]]
        planes += [(values[np.argsort(shuffle(page, step.n))] >> plane) & 1 for plane in range(page.depth)]
    plaintext = pack(np.concatenate(planes))
    ciphertext = bytes(a ^ b for a, b in zip(plaintext, page.keystream(name, len(plaintext)), strict=True))
    return page.tag(name, plaintext) + b"\0" + ciphertext


def send(picture, depth, name, recipient):
    file_key, start = os.urandom(16), b"\x89BLP\2"

    def key(purpose):
        return HKDF(SHA256(), 32, None, b"blindpress 2 " + purpose).derive(file_key)

    def seal(purpose, value, associated):
        return AESGCM(key(purpose)).encrypt(bytes(12), msgpack.encode(value) + b"\x80", associated)

    page = Page(*picture.shape, depth, b"", b"", [], key(b"page" + bytes(8)), 2)
    sections = [section(page, picture, *stage) for stage in list_stages(page).items()]
    public = ["layered", 1, 0, False, False, key(b"commitment")]
    about = seal(b"manifest", [name], start + msgpack.encode(public))
    envelope = pyrage.encrypt(file_key, [pyrage.x25519.Recipient.from_str(recipient)])
    model = bytes.fromhex("ca5c679267a0d34b" if is_document(page) else "cfb8a50a0928d8d4")
    header = [[*picture.shape, depth], 0, model, b"\1"]
    described = seal(b"header" + bytes(8), [{"m": 2**depth - 1}, b""], msgpack.encode(header))
    records = [msgpack.encode([*public, about, [envelope], None]), msgpack.encode([*header, described])]
    records.append(b"".join(varint(len(each)) for each in sections))
    return start + b"".join(map(record, records)) + b"".join(map(checked, sections))


@pytest.mark.parametrize(
    ("picture", "depth"),
    [
        (samples.document(201, 255).astype(np.uint8), 1),
        (samples.photograph(61, 75, colour=True), 8),
        (samples.photograph(40, 50).astype(np.uint16) * 16, 12),
        (np.array([[1]], np.uint8), 1),
    ],
)
def test_its_files_decrypt_and_can_be_cut(key, picture, depth):
    sealed = send(np.atleast_3d(picture), depth, b"frame 7", key.recipient)
    for file in sealed, bp.compress(sealed, receipt=bp.receipt(sealed, key)):
        (page,) = bp.decrypt(file, key, require="exact").pages
        np.testing.assert_array_equal(page.samples, np.atleast_3d(picture))
