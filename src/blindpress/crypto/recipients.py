"""Public keys, and wrapping a file key for them."""

import re
from collections.abc import Sequence
from typing import Any

import pyrage

from blindpress import files
from blindpress.container.limits import MAX_RECIPIENTS, check_limit
from blindpress.crypto import age_program, key_files
from blindpress.crypto.keys import Key
from blindpress.errors import BadKeyError, UsageError

Recipients = Key | str | Sequence[Key | str]

# Bech32 has no 1 among its digits, so a second one ends the name of a plugin, or "pq".
_FOR_THE_AGE_PROGRAM = re.compile(r"age1[a-z0-9_-]+1[02-9ac-hj-np-z]{6,}")


def public_keys(recipients: Recipients) -> list[str]:
    """List the distinct public keys of a key, a recipient, or several of either."""
    found: list[str] = []
    for each in recipients if isinstance(recipients, list | tuple) else [recipients]:
        if not isinstance(each, Key | str):
            raise UsageError(f"a {type(each).__name__} is not a key", "give a bp.Key or a public key such as age1...")
        found += each.recipients if isinstance(each, Key) else [" ".join(each.split()[:2])]
    if not found:
        raise UsageError("there is no one to encrypt to", "give a key or a recipient")
    found = list(dict.fromkeys(found))
    check_limit("recipients", len(found), MAX_RECIPIENTS)
    for public in found:
        _parse(public)
    return found


def load_recipients(path: files.PathLike) -> list[str]:
    """Read a file with one public key on each line, and comments after ``#``."""
    with files.naming(path):
        return public_keys(key_files.lines(key_files.read(path)))


def wrap(file_key: bytes, recipients: Sequence[str], attempts: int = 1) -> bytes:
    """Return an age message that holds `file_key`: the shortest of some `attempts`, since each is padded at random."""
    parsed = [_parse(public) for public in recipients]
    if None in parsed:
        return age_program.encrypt(file_key, recipients)
    return min((pyrage.encrypt(file_key, parsed) for _ in range(attempts)), key=len)


def is_post_quantum(envelope: bytes) -> bool:
    return b"\n-> mlkem768" in envelope.partition(b"\n--- ")[0]


def _parse(public: str) -> Any:
    """Return pyrage's recipient, or None for one that is the age program's to judge."""
    if _FOR_THE_AGE_PROGRAM.fullmatch(public):
        return None
    kind = pyrage.ssh.Recipient if public.startswith("ssh-") else pyrage.x25519.Recipient
    try:
        return kind.from_str(public)
    except (pyrage.RecipientError, ValueError):
        shown = files.quoted(public.split()[0][:80]) if public.startswith(("age1", "ssh-")) else "what was given"
        raise BadKeyError(
            f"{shown} is not a public key that age can use",
            "a recipient starts with age1, ssh-ed25519 or ssh-rsa; for a file, use -R or -k",
        ) from None
