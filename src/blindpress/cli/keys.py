"""Where the command finds keys and passphrases."""

import argparse
import functools
import getpass
import os
import warnings
from typing import TYPE_CHECKING, Any

from blindpress.errors import BadKeyError, UsageError
from blindpress.files import holds_a_key, naming, quoted

if TYPE_CHECKING:
    from blindpress.crypto.keys import Key


def add_key_flag(parser: argparse.ArgumentParser, purpose: str = "key file (default: $BLINDPRESS_KEY)") -> None:
    parser.add_argument("-k", "--key", action="append", default=[], help=f"{purpose}; may be repeated")


def add_recipient_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-r", "--recipient", action="append", default=[], help="an age or SSH public key; may be repeated"
    )
    parser.add_argument(
        "-R", "--recipients-file", action="append", default=[], metavar="FILE", help="public keys, one on each line"
    )


def add_guard_flags(parser: argparse.ArgumentParser) -> None:
    """Add what a receiver may demand of a file."""
    parser.add_argument("--require", choices=["exact"], help="fail if the result is lossy, partial or unverified")
    parser.add_argument(
        "--signer", action="append", metavar="FILE", help="fail unless one of these SSH public keys signed the file"
    )
    parser.add_argument("--max-pixels", type=int, metavar="N", help="fail rather than decode more pixels than this")


def guards(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the keyword arguments for the flags of `add_guard_flags`."""
    from blindpress.crypto.signing import trusted_signers

    signers = arguments.signer and trusted_signers(arguments.signer)
    return {"require": arguments.require, "signer": signers, "max_pixels": arguments.max_pixels}


def named_recipients(arguments: argparse.Namespace) -> list[str]:
    """Return the public keys of ``-r`` and ``-R``."""
    from blindpress.crypto.recipients import load_recipients

    return arguments.recipient + [each for path in arguments.recipients_file for each in load_recipients(path)]


def load_signing_key(arguments: argparse.Namespace) -> "Key | None":
    from blindpress.crypto.signing import signing_key

    if arguments.sign is None:
        return None
    key = _load(arguments.sign)
    with naming(arguments.sign):
        signing_key(key)
    return key


def _load(path: str) -> "Key":
    from blindpress.crypto.keys import Key

    return Key.load(path, functools.partial(ask_passphrase, f"passphrase for {quoted(path)}"))


def load_key(arguments: argparse.Namespace) -> "Key":
    """Read the keys of ``-k``, or else ``BLINDPRESS_KEY``, which holds a key or the name of its file."""
    from blindpress.crypto.keys import Key

    setting = os.environ.get("BLINDPRESS_KEY", "")
    if not arguments.key and holds_a_key(os.fsencode(setting)):
        return Key.parse(setting, functools.partial(ask_passphrase, "passphrase for BLINDPRESS_KEY"))
    if not arguments.key and not setting:
        raise UsageError("no key was given", "pass -k KEY or set BLINDPRESS_KEY; blindpress keygen makes a key")
    return Key.join(map(_load, arguments.key or [setting]))


def ask_passphrase(prompt: str) -> str:
    """Return ``BLINDPRESS_PASSPHRASE``, or ask on the terminal. Standard input may hold an image, so it is not read."""
    if "BLINDPRESS_PASSPHRASE" in os.environ:
        return os.environ["BLINDPRESS_PASSPHRASE"]
    try:
        with warnings.catch_warnings(action="error", category=getpass.GetPassWarning):
            return getpass.getpass(f"{prompt}: ")
    except (getpass.GetPassWarning, EOFError):
        raise BadKeyError("a passphrase is needed", "run in a terminal, or set BLINDPRESS_PASSPHRASE") from None
