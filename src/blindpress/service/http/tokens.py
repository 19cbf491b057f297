"""The bearer tokens of a relay, and what each may do."""

import hmac
import logging
import os
import re
import secrets
from pathlib import Path
from typing import Literal

from blindpress import files
from blindpress.arguments import check_types
from blindpress.errors import FileAccessError, UsageError
from blindpress.service import state
from blindpress.service.http.wire import RightsError, TokenError

Right = Literal["read", "add", "change"]
RIGHTS: dict[str, tuple[Right, ...]] = {"read": ("read",), "write": ("read", "add", "change"), "camera": ("add",)}

log = logging.getLogger("blindpress")


def parse(text: str, origin: str) -> str:
    """Return a token without the white space around it. An age or SSH key given by mistake is not one."""
    check_types(token=(text, str))
    token = text.strip()
    if files.holds_a_key(os.fsencode(token)) or not re.fullmatch(r"[A-Za-z0-9._~+/=-]{16,512}", token):
        raise UsageError(f"{origin} does not hold a token", "use one from the folder that serve names")
    return token


def load(path: files.PathLike) -> str:
    with files.accessing("read", path), Path(path).open(encoding="utf-8-sig", errors="replace") as file:
        return parse(file.read(files.MAX_KEY_FILE_BYTES), files.quoted(path))


def require(role: str | None, right: Right) -> None:
    """Refuse a token, given by its role, that is unknown or lacks a right."""
    if role is None:
        raise TokenError("the relay does not know this token")
    if right not in RIGHTS[role]:
        raise RightsError(f"this token may only {'read' if role == 'read' else 'add new objects'}")


class Tokens:
    """Reads the token of each role from a folder, making any that is missing."""

    def __init__(self, folder: files.PathLike) -> None:
        self._tokens = {role: _load_or_make(Path(folder, f"{role}.token")) for role in ("read", "write")}
        try:
            self._tokens["camera"] = _load_or_make(Path(folder, "camera.token"))
        except FileAccessError as error:  # The folder may be read-only on purpose.
            log.warning(f"there is no token for cameras: {error.cause}")
        if len(set(self._tokens.values())) < len(self._tokens):
            raise UsageError(f"two tokens in {files.quoted(folder)} are the same", "remove one to get a new one")

    def role(self, authorization: str) -> str | None:
        """Name the token in an ``Authorization`` header."""
        scheme, _, presented = authorization.partition(" ")
        matches = [role for role, its in self._tokens.items() if hmac.compare_digest(presented.strip().encode(), its)]
        return matches[0] if matches and scheme.lower() == "bearer" else None

    def redacted(self, text: str) -> str:
        """Hide any token that a client has put where it does not belong."""
        for token in self._tokens.values():
            text = text.replace(token.decode(), "<token>")
        return text


def _load_or_make(path: Path) -> bytes:
    if state.create_once(path, f"bp_{secrets.token_urlsafe(32)}\n".encode(), "name another folder with --tokens"):
        log.info(f"made the token {files.quoted(path)}")
    return load(path).encode()
