"""Compress images after they are encrypted.

Each name is imported on first use, so that a relay loads no key handling and no model.
"""

import importlib
from typing import TYPE_CHECKING

from blindpress.errors import (
    BadKeyError,
    DamagedError,
    Error,
    FileAccessError,
    FormatError,
    ImageError,
    LeakageError,
    LimitError,
    MismatchError,
    MissingExtraError,
    OfferError,
    RelayError,
    TamperedError,
    TooFewBitsError,
    UsageError,
    WrongKeyError,
)

if TYPE_CHECKING:
    from blindpress import restore, sparse
    from blindpress.crypto.keys import Key
    from blindpress.owner import encrypt, encrypt_to
    from blindpress.receiver import Decryption, decrypt, qualities, receipt, verify
    from blindpress.relay import Info, compress, compress_to, info
    from blindpress.result import Result, Verdict
    from blindpress.service.http.client import Client
    from blindpress.service.http.server import serve

_HOMES = {
    "crypto.keys": ["Key"],
    "owner": ["encrypt", "encrypt_to"],
    "relay": ["Info", "compress", "compress_to", "info"],
    "receiver": ["Decryption", "decrypt", "qualities", "receipt", "verify"],
    "result": ["Result", "Verdict"],
    "service.http.client": ["Client"],
    "service.http.server": ["serve"],
}
_SUBPACKAGES = ["restore", "sparse"]

__all__ = [
    "BadKeyError", "Client", "DamagedError", "Decryption", "Error", "FileAccessError", "FormatError", "ImageError",
    "Info", "Key", "LeakageError", "LimitError", "MismatchError", "MissingExtraError", "OfferError", "RelayError",
    "Result", "TamperedError", "TooFewBitsError", "UsageError", "Verdict", "WrongKeyError", "compress", "compress_to",
    "decrypt", "encrypt", "encrypt_to", "info", "qualities", "receipt", "restore", "serve", "sparse", "verify",
]  # fmt: skip


def __getattr__(name: str) -> object:
    if name in _SUBPACKAGES:
        return importlib.import_module(f"{__name__}.{name}")
    for module, names in _HOMES.items():
        if name in names:
            return globals().setdefault(name, getattr(importlib.import_module(f"{__name__}.{module}"), name))
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
