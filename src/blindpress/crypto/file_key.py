"""The key of one file, and what it protects: the manifest, the page headers, the plain bytes and the trailer."""

import functools
import hmac
import os
from collections.abc import Sequence
from typing import Self

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from msgspec.structs import replace

from blindpress.container.manifest import VERSION, Manifest, PageHeader
from blindpress.crypto.keys import Key
from blindpress.crypto.recipients import wrap
from blindpress.crypto.secrets import PageSecrets
from blindpress.errors import TamperedError, UsageError

FILE_KEY_BYTES = 16
_NONCE_BYTES = 12


class FileKey:
    """The root of a file's keys. Each `seal_` method may be called once, or once for each page or chunk.

    Rekeying only wraps the secret again, so no key ever encrypts a second message under the same nonce.
    """

    def __init__(self, secret: bytes, version: int = VERSION, salt: bytes | None = None) -> None:
        self._secret, self._version, self._salt = secret, version, salt

    @classmethod
    def generate(cls) -> Self:
        return cls(os.urandom(FILE_KEY_BYTES))

    @classmethod
    def unlock(cls, manifest: Manifest, key: Key) -> tuple[Self, bytes]:
        """Unwrap the key and authenticate the manifest. Return the key and the file's metadata."""
        if not isinstance(key, Key):
            raise UsageError(f"a {type(key).__name__} is not a key", "give a bp.Key, such as bp.Key.load(path)")
        secret = key.unwrap(manifest.envelopes)
        file_key = cls(secret, manifest.version)
        if manifest.version > 1 and not hmac.compare_digest(file_key._derive(b"commitment"), manifest.commitment):
            raise TamperedError("the wrapped key is not this file's")
        metadata = _open(file_key._cipher(b"manifest"), manifest.metadata, manifest.associated_data(), "the manifest")
        return cls(secret, 1, salt=manifest.digest()) if manifest.version == 1 else file_key, metadata

    def envelope(self, recipients: Sequence[str], attempts: int = 1) -> bytes:
        """Wrap the key for these recipients. `attempts` is as for `wrap`."""
        return wrap(self._secret, recipients, attempts)

    def seal_manifest(self, manifest: Manifest, metadata: bytes) -> Manifest:
        manifest = replace(manifest, commitment=self._derive(b"commitment"))
        return replace(manifest, metadata=_seal(self._cipher(b"manifest"), metadata, manifest.associated_data()))

    def seal_header(self, header: PageHeader, metadata: bytes) -> PageHeader:
        cipher = self._cipher(b"header" + header.index.to_bytes(8))
        return replace(header, metadata=_seal(cipher, metadata, header.associated_data()))

    def open_header(self, header: PageHeader) -> bytes:
        cipher = self._cipher(b"header" + header.index.to_bytes(8))
        return _open(cipher, header.metadata, header.associated_data(), f"the header of page {header.index + 1}")

    def seal_chunk(self, number: int, chunk: bytes) -> bytes:
        return _seal(self._plain_cipher, chunk, b"", number)

    def open_chunk(self, number: int, sealed: bytes) -> bytes:
        return _open(self._plain_cipher, sealed, b"", f"chunk {number + 1} of the stored bytes", number)

    def seal_trailer(self, metadata: bytes) -> bytes:
        return _seal(self._cipher(b"trailer"), metadata, b"")

    def open_trailer(self, sealed: bytes) -> bytes:
        return _open(self._cipher(b"trailer"), sealed, b"", "the trailer")

    def page_secrets(self, picture: int) -> PageSecrets:
        """Return the secrets of the page that codes the source's picture of this number."""
        return PageSecrets(self._derive(b"page" + picture.to_bytes(8)), self._version)

    @functools.cached_property
    def _plain_cipher(self) -> AESGCM:
        return self._cipher(b"plain")

    def _cipher(self, purpose: bytes) -> AESGCM:
        return AESGCM(self._derive(purpose))

    def _derive(self, purpose: bytes) -> bytes:
        return HKDF(hashes.SHA256(), 32, self._salt, b"blindpress %d %b" % (self._version, purpose)).derive(
            self._secret
        )


def _seal(cipher: AESGCM, message: bytes, associated_data: bytes, nonce: int = 0) -> bytes:
    return cipher.encrypt(nonce.to_bytes(_NONCE_BYTES), message, associated_data)


def _open(cipher: AESGCM, sealed: bytes, associated_data: bytes, what: str, nonce: int = 0) -> bytes:
    try:
        return cipher.decrypt(nonce.to_bytes(_NONCE_BYTES), sealed, associated_data)
    except InvalidTag:
        raise TamperedError(f"{what} is not the one that the owner wrote") from None
