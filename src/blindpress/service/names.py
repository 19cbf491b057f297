"""The names of outputs. A name from inside a file is untrusted, and never leads out of the output folder."""

import hmac
import os
import re
import secrets
from pathlib import Path

from blindpress import files
from blindpress.errors import FileAccessError

SUFFIX = ".blind"
RECEIPT_SUFFIX = ".receipt"

_MAX_NAME_BYTES = 240  # File systems allow 255, and a suffix may follow.
_SECRET_BYTES = 32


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


def state_folder() -> Path:
    """Return where this user's secrets and unfinished work are kept."""
    return Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"), "blindpress")  # noqa: PTH111


def name_secret() -> bytes:
    """Return this user's secret for opaque names, made on first use.

    It cannot come from a recipient, which the relay may know. Decrypting does not need it.
    """
    path = state_folder() / "names"
    try:
        with files.accessing("keep the secret for opaque names in", path):
            if not path.exists():
                files.make_folder(path.parent, 0o700)
                with files.create(path, private=True) as file:
                    file.write(secrets.token_bytes(_SECRET_BYTES))
            secret = path.read_bytes()
    except FileAccessError as error:
        raise FileAccessError(error.cause, "set XDG_STATE_HOME to a folder that you can write") from None
    if len(secret) != _SECRET_BYTES:
        raise FileAccessError(f"{files.quoted(path)} is damaged", "remove it; files will then get new opaque names")
    return secret
