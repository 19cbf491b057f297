"""The two bearer tokens of a relay: one may read, and the other may also write."""

import hmac
import logging
import os
import re
import secrets
from pathlib import Path
from typing import Literal

from blindpress import files
from blindpress.arguments import check_types
from blindpress.errors import UsageError
from blindpress.service import state

Right = Literal["read", "write"]


def parse(text: str, origin: str) -> str:
    """Return a token without the white space around it. An age or SSH key given by mistake is not one."""
    check_types(token=(text, str))
    token = text.strip()
    if files.holds_a_key(os.fsencode(token)) or not re.fullmatch(r"[A-Za-z0-9._~+/=-]{16,512}", token):
        raise UsageError(
            f"{origin} does not hold a token", "use read.token or write.token, from the folder that serve names"
        )
    return token


def load(path: files.PathLike) -> str:
    with files.accessing("read", path), Path(path).open(encoding="utf-8-sig", errors="replace") as file:
        return parse(file.read(files.MAX_KEY_FILE_BYTES), files.quoted(path))


class Tokens:
    """Reads ``read.token`` and ``write.token`` from a folder, making any that is missing."""

    def __init__(self, folder: files.PathLike) -> None:
        self._read, self._write = (_load_or_make(Path(folder, f"{right}.token")) for right in ("read", "write"))
        if self._read == self._write:
            raise UsageError(f"the two tokens in {files.quoted(folder)} are the same", "remove one to get a new one")

    def rights(self, presented: str) -> tuple[Right, ...]:
        if hmac.compare_digest(presented.encode(), self._write):
            return "read", "write"
        return ("read",) if hmac.compare_digest(presented.encode(), self._read) else ()


def _load_or_make(path: Path) -> bytes:
    if state.create_once(path, f"bp_{secrets.token_urlsafe(32)}\n".encode(), "name another folder with --tokens"):
        logging.getLogger("blindpress").info(f"made the token {files.quoted(path)}")
    return load(path).encode()
