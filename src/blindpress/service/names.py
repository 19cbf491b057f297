"""The names of outputs. A name from inside a file is untrusted, and never leads out of the output folder."""

import hmac
import os
import re
from pathlib import Path

SUFFIX = ".blind"
RECEIPT_SUFFIX = ".receipt"

_MAX_NAME_BYTES = 240  # File systems allow 255, and a suffix may follow.


def stem(location: str) -> str:
    """Return the last part of a path or URL, without ``.blind``."""
    return Path(location).name.removesuffix(SUFFIX)


def safe_name(name: str) -> str:
    r"""Reduce a stored name to that of a visible file in the current folder, or to nothing.

    Examples
    --------
    >>> safe_name("../../.profile"), safe_name("C:\\scans\\café 1.tif"), safe_name("..")
    ('profile', 'café 1.tif', '')
    """
    last = name.replace("\\", "/").replace("\0", "").rpartition("/")[2].lstrip(".")
    return os.fsdecode(os.fsencode(last)[:_MAX_NAME_BYTES])


def safe_path(path: str) -> str:
    """Reduce a stored path to one of visible names below the current folder, or to nothing.

    Examples
    --------
    >>> safe_path("/../2024/./.ssh/scan.tif")
    '2024/ssh/scan.tif'
    """
    return "/".join(filter(None, map(safe_name, path.split("/"))))


def with_suffix(name: str, suffix: str) -> str:
    """Add an extension to a name, unless it has that one.

    Examples
    --------
    >>> with_suffix("scan.TIF", ".tif"), with_suffix("photo.jpg", ".png")
    ('scan.TIF', 'photo.jpg.png')
    """
    return name if name.lower().endswith(suffix.lower()) else name + suffix


def opaque_name(path: str, secret: bytes) -> str:
    """Return a name that is the same in every run, and tells nothing of `path` to anyone without the secret."""
    return f"opaque-{hmac.new(secret, os.fsencode(path), 'sha256').hexdigest()[:32]}{SUFFIX}"


def is_opaque(name: str) -> bool:
    return re.fullmatch(rf"opaque-[0-9a-f]{{32}}{re.escape(SUFFIX)}", name.rpartition("/")[2]) is not None
