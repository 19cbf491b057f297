"""Local files: inputs that can be sought, and outputs that appear whole or not at all."""

import contextlib
import io
import os
import secrets
import shutil
import stat
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

from blindpress.errors import Error, FileAccessError, UsageError

PathLike = str | os.PathLike[str]
Readable = bytes | bytearray | memoryview | PathLike | BinaryIO

AGE_SECRET = "AGE-SECRET-KEY-"
AGE_ENCRYPTED = (b"age-encryption.org/", b"-----BEGIN AGE ENCRYPTED FILE-----")
MAX_KEY_FILE_BYTES = 1 << 16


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


def check_destination(path: Path, *, force: bool, inputs: Iterable[PathLike | int] = ()) -> None:
    """Refuse to write over an input or a key under any name, and over any other file unless forced."""
    try:
        existing = path.stat()
    except FileNotFoundError:
        existing = None
    if existing and stat.S_ISDIR(existing.st_mode):
        raise FileAccessError(f"{quoted(path)} is a folder", "name a file as the output")
    if existing and not stat.S_ISREG(existing.st_mode):
        return
    if existing and is_among(existing, inputs):
        raise FileAccessError(f"{quoted(path)} is an input of this command", "choose another output name")
    if existing and _holds_a_key(path):
        raise FileAccessError(f"{quoted(path)} holds a key, which is never overwritten", "choose another output name")
    if not force and os.path.lexists(path):
        raise already_exists(path)


def is_among(status: os.stat_result, files: Iterable[PathLike | int]) -> bool:
    """Tell whether a file is one of these paths or descriptors, whatever links lead to it."""
    for file in files:
        with contextlib.suppress(OSError):
            if os.path.samestat(status, os.stat(file)):  # noqa: PTH116, for Path takes no descriptor
                return True
    return False


@contextlib.contextmanager
def create(
    path: PathLike, *, force: bool = False, private: bool = False, inputs: Iterable[PathLike | int] = ()
) -> Iterator[BinaryIO]:
    """Give a file to fill, which takes its name only once the block has ended well and the bytes are on disk.

    Parameters
    ----------
    force
        Replace a file of that name, unless it is a key or one of the `inputs`.
    private
        Let only this user read it.
    """
    with accessing("write", path):
        check_destination(Path(path), force=force, inputs=inputs)
        if Path(path).exists() and not Path(path).is_file():  # A pipe or a device, which must not be replaced.
            with Path(path).open("wb") as device, spooled(device) as file:
                yield file
        else:
            with _draft(Path(path).resolve(), force, 0o600 if private else 0o666) as file:
                yield file


@contextlib.contextmanager
def spooled(stream: BinaryIO) -> Iterator[BinaryIO]:
    """Give a seekable file, and pass its bytes on to `stream` only if the block ends well."""
    with scratch_file() as file:
        yield file
        file.seek(0)
        shutil.copyfileobj(file, stream)
        stream.flush()


@contextlib.contextmanager
def _draft(path: Path, force: bool, mode: int) -> Iterator[BinaryIO]:
    hidden = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        with open(path, "w+b", opener=lambda _, flags: _open_draft(hidden, flags, mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
            if not hidden.exists():
                # os.link follows the link in /proc only when given a folder's descriptor, which this path ignores.
                os.link(f"/proc/self/fd/{file.fileno()}", hidden if force else path, src_dir_fd=file.fileno())
        if force:
            hidden.replace(path)
        elif hidden.exists():
            _rename_without_replacing(hidden, path)
        _sync_folder(path.parent)
    except FileExistsError:
        raise already_exists(path) from None
    finally:
        with contextlib.suppress(OSError):
            hidden.unlink()


def _open_draft(hidden: Path, flags: int, mode: int) -> int:
    """Prefer a file with no name, of which not even SIGKILL leaves a trace."""
    if hasattr(os, "O_TMPFILE") and Path("/proc/self/fd").is_dir():
        with contextlib.suppress(OSError):
            return os.open(hidden.parent, os.O_TMPFILE | os.O_RDWR, mode)
    return os.open(hidden, flags | os.O_EXCL, mode)


def _rename_without_replacing(hidden: Path, path: Path) -> None:
    try:
        os.link(hidden, path)
    except OSError:  # FAT and some network file systems have no hard links.
        if os.path.lexists(path):
            raise already_exists(path) from None
        hidden.rename(path)


def make_folder(folder: Path, mode: int = 0o777) -> None:
    """Create a folder and its missing parents, durably, each with `mode`."""
    if not folder.is_dir():
        make_folder(folder.parent, mode)
        folder.mkdir(mode, exist_ok=True)
        _sync_folder(folder.parent)


def _sync_folder(folder: Path) -> None:
    with contextlib.suppress(OSError):  # Not every system can open or sync a folder.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _holds_a_key(path: Path) -> bool:
    with path.open("rb") as file:
        head = file.read(MAX_KEY_FILE_BYTES)
    return AGE_SECRET.encode() in head or b"PRIVATE KEY-----" in head or head.startswith(AGE_ENCRYPTED)


def already_exists(path: PathLike) -> FileAccessError:
    return FileAccessError(f"{quoted(path)} already exists", "choose another output name, or pass --force")
