"""Files in messages."""

import contextlib
import os
from collections.abc import Iterator

from blindpress.errors import Error, FileAccessError, UsageError

PathLike = str | os.PathLike[str]


def checked_path(path: object) -> str:
    """Return a path as text, or raise a `UsageError` if no file could have it."""
    text = os.fspath(path) if isinstance(path, str | os.PathLike) else None
    if not isinstance(text, str):
        raise UsageError(f"a {type(path).__name__} is not a path", "give a str or a pathlib.Path")
    with contextlib.suppress(UnicodeEncodeError):
        if b"\0" not in os.fsencode(text):
            return text
    raise UsageError(f"no file can be named {quoted(text)}")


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
        if (
            f'"{os.fspath(name)}"' not in error.cause
            and quoted(name) not in error.cause
            and not (error.named or isinstance(error, FileAccessError))
        ):
            error.cause = f"{quoted(name)}: {error.cause}"
            error.args = (error.cause, error.hint)
        error.named = True
        raise
