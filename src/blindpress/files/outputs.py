"""Outputs that appear whole or not at all."""

import contextlib
import io
import os
import secrets
import shutil
import stat
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

from blindpress.errors import FileAccessError
from blindpress.files.inputs import scratch_file
from blindpress.files.keys import MAX_KEY_FILE_BYTES, holds_a_key
from blindpress.files.messages import PathLike, accessing, checked_path, quoted
from blindpress.files.sink import Sink

_WRITE_BEHIND_BYTES = 32 << 20

_drafts: set[Path] = set()


def remove_drafts() -> None:
    """Remove the unfinished outputs that have a name, before this process ends abruptly."""
    for hidden in list(_drafts):
        with contextlib.suppress(OSError):
            hidden.unlink()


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
    if existing:
        with path.open("rb") as file:
            refuse_to_replace_key(path, file.read(MAX_KEY_FILE_BYTES))
    if not force and os.path.lexists(path):
        raise already_exists(path)


def refuse_to_replace_key(name: PathLike, head: bytes) -> None:
    """Raise if a file that begins with `head` holds a key."""
    if holds_a_key(head):
        raise FileAccessError(f"{quoted(name)} holds a key, which is never overwritten", "choose another output name")


def is_among(status: os.stat_result, files: Iterable[PathLike | int]) -> bool:
    """Tell whether a file is one of these paths or descriptors, whatever links lead to it."""
    for file in files:
        with contextlib.suppress(OSError):
            if os.path.samestat(status, os.stat(file)):  # noqa: PTH116, for Path takes no descriptor
                return True
    return False


@contextlib.contextmanager
def create(
    path: PathLike,
    *,
    force: bool = False,
    private: bool = False,
    modified_ns: int | None = None,
    inputs: Iterable[PathLike | int] = (),
) -> Iterator[BinaryIO]:
    """Give a file to fill, which takes its name only once the block has ended well and the bytes are on disk.

    Parameters
    ----------
    force
        Replace a file of that name, unless it is a key or one of the `inputs`.
    private
        Let only this user read it.
    modified_ns
        Its modification time, if that is not to be now.
    """
    with accessing("write", checked_path(path)):
        check_destination(Path(path), force=force, inputs=inputs)
        if Path(path).exists() and not Path(path).is_file():  # A pipe or a device, which must not be replaced.
            with Path(path).open("wb") as device, spooled(device) as file:
                yield file
        else:
            with _draft(Path(path).resolve(), force, 0o600 if private else 0o666, modified_ns) as file:
                yield file


@contextlib.contextmanager
def spooled(stream: BinaryIO) -> Iterator[BinaryIO]:
    """Give a seekable file, and pass its bytes on to `stream` only if the block ends well."""
    with scratch_file() as file:
        yield file
        file.seek(0)
        shutil.copyfileobj(file, Sink(stream))
        stream.flush()


@contextlib.contextmanager
def _draft(path: Path, force: bool, mode: int, modified_ns: int | None) -> Iterator[BinaryIO]:
    hidden = path.with_name(f".{secrets.token_hex(8)}.partial")
    _drafts.add(hidden)
    try:
        with io.BufferedRandom(
            _WrittenBehind(path, "w+", opener=lambda _, flags: _open_draft(hidden, flags, mode))
        ) as file:
            yield file
            file.flush()
            if modified_ns is not None:
                with contextlib.suppress(OSError, OverflowError):  # Some file systems take no times, or not this one.
                    os.utime(hidden if hidden.exists() else file.fileno(), ns=(time.time_ns(), modified_ns))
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
        _drafts.discard(hidden)


class _WrittenBehind(io.FileIO):
    """Has the system write a long file out as it grows, so that little is left to wait for when it is synced."""

    _unsent = 0

    def write(self, data: Any) -> int:
        taken = super().write(data)
        self._unsent += taken
        if self._unsent >= _WRITE_BEHIND_BYTES and hasattr(os, "posix_fadvise"):
            with contextlib.suppress(OSError):
                os.posix_fadvise(self.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            self._unsent = 0
        return taken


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


def create_folder(path: PathLike) -> None:
    """Make a folder for this user alone, unless it exists."""
    with accessing("make the folder", checked_path(path)):
        make_folder(Path(path), 0o700)


def make_folder(folder: Path, mode: int = 0o777) -> None:
    """Create a folder and its missing parents, durably, each with `mode`."""
    if not folder.is_dir():
        if folder.parent != folder:  # A drive that is not there is its own parent.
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


def already_exists(path: PathLike) -> FileAccessError:
    return FileAccessError(f"{quoted(path)} already exists", "choose another output name, or pass --force")
