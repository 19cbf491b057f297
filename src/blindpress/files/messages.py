"""Files in messages."""

import contextlib
import os
from collections.abc import Iterator

from blindpress.errors import Error, FileAccessError

PathLike = str | os.PathLike[str]


def printable(text: str) -> str:
    r"""Spell out the characters that a terminal would act on.

    Examples
    --------
    >>> print(printable("café\n\x1b[2J"))
    café\n\x1b[2J
    """
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def quoted(name: PathLike) -> str:
    """Return a file's name as it stands in a message."""
    return f'"{printable(os.fspath(name))}"'


@contextlib.contextmanager
def accessing(action: str, name: PathLike, hint: str = "") -> Iterator[None]:
    """Turn the system's errors into a `FileAccessError` that names the file."""
    try:
        yield
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else str(error) or type(error).__name__
        raise FileAccessError(f"cannot {action} {quoted(name)}: {reason[:1].lower()}{reason[1:]}", hint) from error


@contextlib.contextmanager
def naming(name: PathLike) -> Iterator[None]:
    """Put a file's name in front of an error, unless that already names a file."""
    try:
        yield
    except Error as error:
        if f'"{os.fspath(name)}"' not in error.cause and not (error.named or isinstance(error, FileAccessError)):
            error.cause = f"{quoted(name)}: {error.cause}"
            error.args = (error.cause, error.hint)
        error.named = True
        raise
