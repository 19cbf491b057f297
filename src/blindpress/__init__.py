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
    SignerError,
    TamperedError,
    TooFewBitsError,
    UsageError,
    WrongKeyError,
)

if TYPE_CHECKING:
    from blindpress import restore, sparse
    from blindpress.crypto.keys import Key
    from blindpress.owner.recipes import encrypt, encrypt_to
    from blindpress.receiver.decryption import Decryption
    from blindpress.receiver.recipes import decrypt, qualities, receipt
    from blindpress.receiver.result import Result
    from blindpress.receiver.verdict import Verdict
    from blindpress.receiver.verifying import verify
    from blindpress.rekeying.recipes import rekey, rekey_to
    from blindpress.relay import compress, compress_to, info
    from blindpress.schemes.survey import Info
    from blindpress.service.http.client.client import Client
    from blindpress.service.http.server.process import serve
    from blindpress.service.listing import list_files

_HOMES = {
    "crypto.keys": ["Key"],
    "owner.recipes": ["encrypt", "encrypt_to"],
    "relay": ["compress", "compress_to", "info"],
    "receiver.decryption": ["Decryption"],
    "receiver.recipes": ["decrypt", "qualities", "receipt"],
    "receiver.result": ["Result"],
    "receiver.verdict": ["Verdict"],
    "receiver.verifying": ["verify"],
    "rekeying.recipes": ["rekey", "rekey_to"],
    "schemes.survey": ["Info"],
    "service.listing": ["list_files"],
    "service.http.client.client": ["Client"],
    "service.http.server.process": ["serve"],
}
_SUBPACKAGES = ["restore", "sparse"]

__all__ = [
    "BadKeyError", "Client", "DamagedError", "Decryption", "Error", "FileAccessError", "FormatError", "ImageError",
    "Info", "Key", "LeakageError", "LimitError", "MismatchError", "MissingExtraError", "OfferError", "RelayError",
    "Result", "SignerError", "TamperedError", "TooFewBitsError", "UsageError", "Verdict", "WrongKeyError", "compress",
    "compress_to", "decrypt", "encrypt", "encrypt_to", "info", "list_files", "qualities", "receipt", "rekey",
    "rekey_to", "restore", "serve", "sparse", "verify",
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
