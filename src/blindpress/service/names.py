"""The names of outputs. A name from inside a file is untrusted, and never leads out of the output folder."""

import hashlib
import hmac
import os
import re
from pathlib import Path

SUFFIX = ".blind"
RECEIPT_SUFFIX = ".receipt"

_MAX_NAME_BYTES = 240  # File systems allow 255, and a suffix may follow.
_ALIAS_BYTES = 200
_SEPARATORS = r"[/\\:]" if os.name == "nt" else "/"


def stem(location: str) -> str:
    """Return the last part of a path or URL, without ``.blind``."""
    return Path(location).name.removesuffix(SUFFIX)


def sealed_name(path: str, *, taken: bool = False) -> str:
    """Add ``.blind`` to a path. Where that would be too long, or is `taken`, the name gives way to its alias.

    Examples
    --------
    >>> sealed_name("a/b.tif"), sealed_name("a/b.tif", taken=True)
    ('a/b.tif.blind', 'a/b.tif~5b52751f061c2656.blind')
    """
    folder, slash, name = path.rpartition("/")
    return folder + slash + (_alias(name) if taken or len(os.fsencode(name)) > _MAX_NAME_BYTES else name) + SUFFIX


def original_path(sealed: str, stored: str) -> str:
    """Undo `sealed_name` or `opaque_name`, given the name that the file has inside."""
    folder, slash, name = sealed.removesuffix(SUFFIX).rpartition("/")
    if is_opaque(sealed):
        return safe_path(stored) or folder + slash + name
    return (
        folder
        + slash
        + (stored if stored == safe_path(stored) and "/" not in stored and name == _alias(stored) else name)
    )


def own_name(sealed: str, stored: str) -> str:
    """Return the name for one decrypted file. It is hidden, or odd, only if the encrypted file's name is too."""
    shown = original_path(Path(sealed).name, stored)
    return (
        shown if shown == stored and not is_opaque(sealed) else safe_name(stored) or safe_name(stem(sealed)) or "image"
    )


def safe_name(name: str) -> str:
    r"""Reduce a stored name to that of a visible file in the current folder, or to nothing.

    Examples
    --------
    >>> safe_name("../../.profile"), safe_name("C:\\scans\\café 1.tif"), safe_name("..")
    ('profile', 'café 1.tif', '')
    """
    last = safe_path(name.replace("\\", "/")).rpartition("/")[2].lstrip(".")
    return _shortened(last, _MAX_NAME_BYTES) if len(os.fsencode(last)) > 255 else last


def safe_path(path: str) -> str:
    """Reduce a stored path to one below the current folder, or to nothing. A path that a listing gave stays as it is.

    Examples
    --------
    >>> safe_path("/../2024/./.config/scan.tif")
    '2024/.config/scan.tif'
    """
    return "/".join(part for part in re.split(_SEPARATORS, path.replace("\0", "")) if part not in ("", ".", ".."))


def opaque_name(path: str, secret: bytes) -> str:
    """Return a name that is the same in every run, and tells nothing of `path` to anyone without the secret."""
    return f"opaque-{hmac.new(secret, os.fsencode(path), 'sha256').hexdigest()[:32]}{SUFFIX}"


def is_opaque(name: str) -> bool:
    return re.fullmatch(rf"opaque-[0-9a-f]{{32}}{re.escape(SUFFIX)}", name.rpartition("/")[2]) is not None


def _alias(name: str) -> str:
    return f"{_shortened(name, _ALIAS_BYTES)}~{hashlib.sha256(os.fsencode(name)).hexdigest()[:16]}"


def _shortened(name: str, size: int) -> str:
    """Keep as many whole characters as fit."""
    name = name[:size]
    while len(os.fsencode(name)) > size:
        name = name[:-1]
    return name
