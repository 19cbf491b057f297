"""Where the command finds keys and passphrases."""

import argparse
import functools
import getpass
import os
import warnings
from typing import TYPE_CHECKING

from blindpress.errors import BadKeyError, UsageError
from blindpress.files import AGE_SECRET, quoted

if TYPE_CHECKING:
    from blindpress.crypto.keys import Key


def add_key_flag(parser: argparse.ArgumentParser, purpose: str = "key file (default: $BLINDPRESS_KEY)") -> None:
    parser.add_argument("-k", "--key", action="append", default=[], help=f"{purpose}; may be repeated")


def load_key(arguments: argparse.Namespace) -> "Key":
    """Read the keys of ``-k``, or else ``BLINDPRESS_KEY``, which holds a key or the name of its file."""
    from blindpress.crypto.keys import Key

    setting = os.environ.get("BLINDPRESS_KEY", "")
    if not arguments.key and (AGE_SECRET in setting or "-----BEGIN " in setting):
        return Key.parse(setting, functools.partial(ask_passphrase, "passphrase for BLINDPRESS_KEY"))
    if not arguments.key and not setting:
        raise UsageError("no key was given", "pass -k KEY or set BLINDPRESS_KEY; blindpress keygen makes a key")
    return Key.join(
        Key.load(path, functools.partial(ask_passphrase, f"passphrase for {quoted(path)}"))
        for path in arguments.key or [setting]
    )


def ask_passphrase(prompt: str) -> str:
    """Return ``BLINDPRESS_PASSPHRASE``, or ask on the terminal. Standard input may hold an image, so it is not read."""
    if "BLINDPRESS_PASSPHRASE" in os.environ:
        return os.environ["BLINDPRESS_PASSPHRASE"]
    try:
        with warnings.catch_warnings(action="error", category=getpass.GetPassWarning):
            return getpass.getpass(f"{prompt}: ")
    except (getpass.GetPassWarning, EOFError):
        raise BadKeyError("a passphrase is needed", "run in a terminal, or set BLINDPRESS_PASSPHRASE") from None
