"""The keystreams and tags of one page."""

import hmac

import numpy as np
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.kdf.hkdf import HKDFExpand
from numpy.typing import NDArray

from blindpress.container.manifest import VERSION
from blindpress.container.page import TAG_BYTES

_BLOCK_BYTES = 16
_ZEROS = memoryview(bytes(1 << 16))


class PageSecrets:
    """Everything secret that a scheme needs, derived from a key that serves one page of one file.

    Each label names an independent key. A scheme must mask only one message with each label. `version` is the
    container's, for a scheme whose use of its secrets has changed.
    """

    def __init__(self, page_key: bytes, version: int = VERSION) -> None:
        self._page_key, self.version = page_key, version

    def keystream(self, label: str, size: int, offset: int = 0) -> NDArray[np.uint8]:
        """Return `size` bytes of the AES-256-CTR keystream of `label`, from byte `offset` on."""
        block, skipped = divmod(offset, _BLOCK_BYTES)
        counter = modes.CTR(block.to_bytes(_BLOCK_BYTES, "big"))
        cipher = Cipher(algorithms.AES(self._derive(f"stream {label}")), counter).encryptor()
        cipher.update(bytes(skipped))
        stream = np.empty(size + _BLOCK_BYTES, np.uint8)  # update_into asks for a block to spare
        for start in range(0, size, len(_ZEROS)):
            cipher.update_into(_ZEROS[: size - start], stream[start:].data)
        return stream[:size]

    def uniform(self, label: str, count: int) -> NDArray[np.float64]:
        """Return secret numbers from 0 up to 1, with which to dither what a file makes public."""
        return self.keystream(label, 4 * count).view("<u4") / 2**32

    def tag(self, label: str, *messages: bytes | NDArray[np.uint8]) -> bytes:
        """Return the truncated HMAC-SHA-256 of the `messages` joined, which binds them to this page and `label`."""
        mac = hmac.new(self._derive(f"tag {label}"), digestmod="sha256")
        for message in messages:
            mac.update(message if isinstance(message, bytes) else np.ascontiguousarray(message).data)
        return mac.digest()[:TAG_BYTES]

    def verifies(self, tag: bytes, label: str, *messages: bytes | NDArray[np.uint8]) -> bool:
        """Tell, in constant time, whether `tag` is that of the `messages`."""
        return hmac.compare_digest(tag, self.tag(label, *messages))

    def _derive(self, purpose: str) -> bytes:
        return HKDFExpand(hashes.SHA256(), 32, purpose.encode()).derive(self._page_key)
