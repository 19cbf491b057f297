"""A file that is to be encrypted."""

import contextlib
import hashlib
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, Self

from blindpress import files
from blindpress.container.records import CHUNK_BYTES
from blindpress.errors import FileAccessError


@dataclass
class Original:
    """A seekable `file` that begins at offset 0, and what is kept with it."""

    file: BinaryIO
    name: str = ""
    modified_ns: int | None = None
    is_folder: bool = False

    def __post_init__(self) -> None:
        self._status, self._sha256 = _status(self.file), b""
        self.size = self.file.seek(0, os.SEEK_END)
        self.file.seek(0)

    @classmethod
    def of(cls, file: BinaryIO, path: str) -> Self:
        status = _status(file)
        return cls(file, Path(path).name, status and status[1])

    def chunks(self) -> Iterator[bytes]:
        """Read all of it, and fail if it has changed since it was opened."""
        with Digest() as digest, files.accessing("read", self.name):
            self.file.seek(0)
            while chunk := self.file.read(min(CHUNK_BYTES, self.size - digest.size)):
                digest.update(chunk)
                yield chunk
            sha256, is_whole = digest.value(), digest.size == self.size and not self.file.read(1)
        if not is_whole or self._status != _status(self.file) or self._sha256 not in (b"", sha256):
            raise FileAccessError(
                f"{files.quoted(self.name)} changed while it was read", "try again once it is complete"
            )
        self._sha256 = sha256

    def sha256(self) -> bytes:
        """Return the hash of the bytes that `chunks` gave, or would give."""
        for _ in () if self._sha256 else self.chunks():
            pass
        return self._sha256


class Digest:
    """SHA-256, worked out on a second thread, since it takes as long as everything else that a stored byte meets."""

    def __init__(self) -> None:
        self._hash, self._pool, self.size = hashlib.sha256(), ThreadPoolExecutor(1), 0
        self._pending: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown()

    def update(self, data: bytes | memoryview) -> None:
        self._wait()
        self.size += len(data)
        if len(data) < CHUNK_BYTES:
            self._hash.update(data)
        else:
            self._pending = self._pool.submit(self._hash.update, data)

    def value(self) -> bytes:
        self._wait()
        return self._hash.digest()

    def _wait(self) -> None:
        if self._pending:
            self._pending.result()


def _status(file: BinaryIO) -> tuple[int, int] | None:
    """Return the size and the modification time of a file that has a path."""
    if files.path_behind(file):
        with contextlib.suppress(OSError, AttributeError):
            status = os.fstat(file.fileno())
            return status.st_size, status.st_mtime_ns
    return None
