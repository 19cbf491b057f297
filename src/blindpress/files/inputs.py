"""Inputs that can be sought."""

import contextlib
import hashlib
import io
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, BinaryIO, cast

from blindpress.errors import UsageError
from blindpress.files.messages import PathLike, accessing, checked_path, naming

Readable = bytes | bytearray | memoryview | PathLike | BinaryIO

_SPOOLED_BYTES = 16 << 20


def is_file(source: object) -> bool:
    """Tell what `open_input` takes from anything else."""
    return isinstance(source, bytes | bytearray | memoryview | str | os.PathLike) or hasattr(source, "read")


def path_behind(source: object) -> str:
    """Return a path, or that of an open file or a Pillow image. A pipe has a number, or a name like "<stdin>"."""
    if isinstance(source, str | os.PathLike):
        return checked_path(source)
    name = getattr(source, "name", None) or getattr(source, "filename", None)
    return name if isinstance(name, str) and not name.startswith("<") else ""


def checked_seekable(file: Any) -> BinaryIO:
    """Return a file, or raise a `UsageError` unless it is open, binary and seekable."""
    if (
        isinstance(file, io.TextIOBase)
        or not hasattr(file, "seekable")
        or getattr(file, "closed", False)
        or not file.seekable()
    ):
        raise UsageError(f"cannot seek in a {type(file).__name__}", 'give a file that is open with mode "rb"')
    return cast(BinaryIO, file)


def sha256_of(file: Any) -> bytes:
    file.seek(0)
    return hashlib.file_digest(file, "sha256").digest()


def spool() -> BinaryIO:
    """Return an empty file that stays in memory while it is small, and then becomes a `scratch_file`."""
    return cast(BinaryIO, tempfile.SpooledTemporaryFile(_SPOOLED_BYTES))


def scratch_file() -> BinaryIO:
    """Return an empty file on disk that has no path, and so cannot be left behind."""
    with tempfile.TemporaryFile(buffering=0) as named:  # On Windows it is a wrapper, with a path that cannot be opened.
        file: Any = os.fdopen(os.dup(named.fileno()), "r+b")
    file.raw.name = "<scratch>"  # Image libraries take the name for a path, and this one's would be a number.
    return file


@contextlib.contextmanager
def _copied(file: BinaryIO) -> Iterator[BinaryIO]:
    with spool() as copy:
        shutil.copyfileobj(file, copy)
        copy.seek(0)
        yield copy


def _seekable(file: BinaryIO) -> AbstractContextManager[BinaryIO]:
    return contextlib.nullcontext(file) if hasattr(file, "seekable") and file.seekable() else _copied(file)


@contextlib.contextmanager
def open_from_start(source: Readable) -> Iterator[BinaryIO]:
    """Do as `open_input`, and give a file whose offsets count from where it stood."""
    with open_input(source) as file, _copied(file) if file.tell() else contextlib.nullcontext(file) as whole:
        yield whole


@contextlib.contextmanager
def open_input(source: Readable) -> Iterator[BinaryIO]:
    """Open bytes, a path or a binary file for reading. Errors raised meanwhile name the path."""
    with contextlib.ExitStack() as stack:
        if isinstance(source, bytes | bytearray | memoryview):
            file: BinaryIO = io.BytesIO(source)
        elif isinstance(source, str | os.PathLike):
            stack.enter_context(naming(checked_path(source)))
            with accessing("read", source):
                file = stack.enter_context(_seekable(stack.enter_context(Path(source).open("rb"))))
        elif isinstance(source, io.TextIOBase):
            raise UsageError("the file is open as text", 'open it with mode "rb"')
        elif hasattr(source, "read"):
            if getattr(source, "closed", False) or not getattr(source, "readable", lambda: True)():
                raise UsageError("the file is not open for reading", 'open it with mode "rb"')
            file = stack.enter_context(_seekable(source))
        else:
            raise UsageError(f"cannot read from a {type(source).__name__}", "give bytes, a path or a binary file")
        yield file
