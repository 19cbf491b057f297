"""Inputs that can be sought."""

import contextlib
import io
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from blindpress.errors import UsageError
from blindpress.files.messages import PathLike, accessing, naming

Readable = bytes | bytearray | memoryview | PathLike | BinaryIO


def scratch_file() -> BinaryIO:
    """Return an empty file on disk that has no path, and so cannot be left behind."""
    file: Any = tempfile.TemporaryFile()  # noqa: SIM115
    file.raw.name = "<scratch>"  # Image libraries take the name for a path, and this one's would be a number.
    return file


@contextlib.contextmanager
def seekable(file: BinaryIO) -> Iterator[BinaryIO]:
    """Give the file itself, or a nameless copy of a pipe."""
    if file.seekable():
        yield file
        return
    with scratch_file() as copy:
        shutil.copyfileobj(file, copy)
        copy.seek(0)
        yield copy


@contextlib.contextmanager
def open_input(source: Readable) -> Iterator[BinaryIO]:
    """Open bytes, a path or a binary file for reading. Errors raised meanwhile name the path."""
    with contextlib.ExitStack() as stack:
        if isinstance(source, bytes | bytearray | memoryview):
            file: BinaryIO = io.BytesIO(source)
        elif isinstance(source, str | os.PathLike):
            stack.enter_context(naming(source))
            with accessing("read", source):
                file = stack.enter_context(seekable(stack.enter_context(Path(source).open("rb"))))
        elif hasattr(source, "seekable") and not isinstance(source, io.TextIOBase):
            file = stack.enter_context(seekable(source))
        else:
            raise UsageError(f"cannot read from a {type(source).__name__}", "give bytes, a path or a binary file")
        yield file
