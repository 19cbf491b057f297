"""The key of one file, and what it protects: the manifest, the page headers and their metadata."""

import os
from collections.abc import Sequence

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from msgspec.structs import replace

from blindpress.container.manifest import Manifest, PageHeader
from blindpress.crypto.keys import Key, wrap
from blindpress.crypto.secrets import PageSecrets
from blindpress.errors import TamperedError, UsageError

FILE_KEY_BYTES = 16
_NONCE = bytes(12)  # Each derived key encrypts one message.


class FileKey:
    """A file key, with the manifest that every page's keys depend on."""

    def __init__(self, secret: bytes, manifest: Manifest) -> None:
        self._secret = secret
        self.manifest = manifest
        self._digest = manifest.digest()

    @classmethod
    def create(
        cls, recipients: Sequence[str], scheme: str, page_count: int, metadata: bytes, attempts: int
    ) -> "FileKey":
        """Draw a fresh key, and seal the manifest of a new file. `attempts` is as for `wrap`."""
        secret = os.urandom(FILE_KEY_BYTES)
        manifest = Manifest(scheme, page_count, wrap(secret, recipients, attempts))
        sealed = _manifest_cipher(secret).encrypt(_NONCE, metadata, manifest.associated_data())
        return cls(secret, replace(manifest, metadata=sealed))

    @classmethod
    def unlock(cls, manifest: Manifest, key: Key) -> tuple["FileKey", bytes]:
        """Unwrap the key and authenticate the manifest. Return the key and the file's metadata."""
        if not isinstance(key, Key):
            raise UsageError(f"a {type(key).__name__} is not a key", "give a bp.Key, such as bp.Key.load(path)")
        secret = key.unwrap(manifest.wrapped_key)
        return cls(secret, manifest), _decrypt(_manifest_cipher(secret), manifest, "the manifest")

    def page_secrets(self, index: int) -> PageSecrets:
        return PageSecrets(self._page_key(b"page", index))

    def seal_header(self, header: PageHeader, metadata: bytes) -> PageHeader:
        """Return the header with its metadata encrypted. Call it once for each page."""
        cipher = AESGCM(self._page_key(b"header", header.index))
        return replace(header, metadata=cipher.encrypt(_NONCE, metadata, header.associated_data()))

    def open_header(self, header: PageHeader) -> bytes:
        """Authenticate a header, and return its metadata."""
        cipher = AESGCM(self._page_key(b"header", header.index))
        return _decrypt(cipher, header, f"the header of page {header.index + 1}")

    def _page_key(self, purpose: bytes, index: int) -> bytes:
        return _derive(self._secret, self._digest, purpose + index.to_bytes(8, "big"))


def _derive(secret: bytes, salt: bytes | None, purpose: bytes) -> bytes:
    return HKDF(hashes.SHA256(), 32, salt, b"blindpress 1 " + purpose).derive(secret)


def _manifest_cipher(secret: bytes) -> AESGCM:
    return AESGCM(_derive(secret, None, b"manifest"))


def _decrypt(cipher: AESGCM, fields: Manifest | PageHeader, what: str) -> bytes:
    try:
        return cipher.decrypt(_NONCE, fields.metadata, fields.associated_data())
    except InvalidTag:
        raise TamperedError(f"{what} is not the one that the owner wrote") from None
