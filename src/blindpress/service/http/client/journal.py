"""What a relay has already sent for an unfinished pull. It is ciphertext, and holds no secret."""

import contextlib
import hashlib
import os
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from blindpress import files
from blindpress.container.records import RecordReader, record
from blindpress.errors import DamagedError
from blindpress.service import state

_KEY_BYTES = 32


class Journal:
    """A map from bytes to bytes in a file that only grows. A record that a crash cut short is dropped."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._places, self._lock = file, dict[bytes, int](), threading.Lock()
        file.seek(0)
        records = RecordReader(file)
        with contextlib.suppress(DamagedError):
            while (place := records.position) < records.size:
                self._places[records.record("the journal")[:_KEY_BYTES]] = place
        if place < records.size:
            file.truncate(place)

    def get(self, key: bytes) -> bytes | None:
        digest = hashlib.sha256(key).digest()
        if digest not in self._places:
            return None
        with self._lock, contextlib.suppress(DamagedError):  # Another pull of the same object may be writing here too.
            self._file.seek(self._places[digest])
            if (found := RecordReader(self._file).record("the journal")).startswith(digest):
                return found[_KEY_BYTES:]
        return None

    def put(self, key: bytes, value: bytes) -> None:
        digest = hashlib.sha256(key).digest()
        with self._lock, files.accessing("write the journal", self._file.name):
            self._places[digest] = self._file.seek(0, os.SEEK_END)
            self._file.write(record(digest + value))
            self._file.flush()

    def clear(self) -> None:
        with self._lock, files.accessing("write the journal", self._file.name):
            self._places.clear()
            self._file.truncate(0)


@contextlib.contextmanager
def open_journal(folder: Path, subject: str, restart: bool) -> Iterator[Journal]:
    """Give the journal of a `subject`. It is removed once the block has ended well, and otherwise kept."""
    path = folder / hashlib.sha256(subject.encode()).hexdigest()[:32]
    with files.accessing("keep the journal of a pull in", folder, state.MOVE_HINT):
        files.make_folder(folder, 0o700)
        if restart:
            path.unlink(missing_ok=True)
        file = path.open("a+b")
    keep = True
    try:
        with file:
            try:
                yield Journal(file)
                keep = False
            finally:
                keep = keep and bool(file.seek(0, os.SEEK_END))
    finally:
        if not keep:  # Only once it is closed, for Windows.
            path.unlink(missing_ok=True)
