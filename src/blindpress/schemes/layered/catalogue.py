"""Where the shipped models lie. Each is a file ``NAME-HASH.npz``, and a page names its model by that hash."""

import functools
import hashlib
from pathlib import Path

FOLDER = Path(__file__).with_name("trained")
_HASH_BYTES = 8


def digest(contents: bytes) -> bytes:
    return hashlib.sha256(contents).digest()[:_HASH_BYTES]


def path(name: str, model: bytes) -> Path:
    return FOLDER / f"{name}-{model[: _HASH_BYTES + 1].hex()}.npz"


@functools.cache
def current(name: str) -> bytes:
    """Return the hash of the model that new pages use, without loading it."""
    (file,) = FOLDER.glob(f"{name}-*.npz")
    return bytes.fromhex(file.stem.rpartition("-")[2])
