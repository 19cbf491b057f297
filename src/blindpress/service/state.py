"""What is kept between runs for one user: secrets that are made on first use, and unfinished work."""

import logging
import os
import secrets
from pathlib import Path

from blindpress import files
from blindpress.errors import FileAccessError

MOVE_HINT = "set XDG_STATE_HOME to a folder that you can write"

_SECRET_BYTES = 32


def folder() -> Path:
    """Return this user's folder, which need not exist yet."""
    return Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"), "blindpress")  # noqa: PTH111


def create_once(path: Path, secret: bytes, hint: str) -> bool:
    """Write a private file unless it exists, and tell whether this call did. Of two at once, the first wins."""
    with files.accessing("keep a secret in", path, hint):
        if path.exists():
            return False
        files.make_folder(path.parent, 0o700)
    try:
        with files.create(path, private=True) as file:
            file.write(secret)
    except FileAccessError as error:
        if path.exists():
            return False
        raise FileAccessError(error.cause, hint) from None
    return True


def name_secret() -> bytes:
    """Return this user's secret for opaque names.

    It cannot come from a recipient, which the relay may know. Decrypting does not need it.
    """
    return _secret("names", "remove it; files will then get new opaque names")


def stamp_secret() -> bytes:
    """Return this user's secret for the stamps by which a batch knows its outputs, or else one for this run alone."""
    try:
        return _secret("stamps", "remove it")
    except FileAccessError as error:
        logging.getLogger("blindpress").info(f"a rerun will not know these outputs: {error}")
        return secrets.token_bytes(_SECRET_BYTES)


def _secret(name: str, if_damaged: str) -> bytes:
    path = folder() / name
    create_once(path, secrets.token_bytes(_SECRET_BYTES), MOVE_HINT)
    with files.accessing("read", path):
        secret = path.read_bytes()
    if len(secret) != _SECRET_BYTES:
        raise FileAccessError(f"{files.quoted(path)} is damaged", if_damaged)
    return secret
