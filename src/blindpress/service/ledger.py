"""A durable map from keys to bytes, for what a relay has deleted and what a mirror has fetched."""

import contextlib
import hashlib
import json
import sqlite3
import threading
from pathlib import Path

from blindpress import files
from blindpress.errors import FileAccessError
from blindpress.service import state


class Ledger:
    """The entries about one `subject`, in this user's state folder. The file is made by the first change.

    Keys are kept as hashes. Threads and processes may share a ledger.
    """

    def __init__(self, kind: str, subject: object) -> None:
        name = hashlib.sha256(json.dumps(subject).encode()).hexdigest()[:32]
        self.path: Path = state.folder() / kind / f"{name}.sqlite"
        self._lock = threading.Lock()

    def get(self, key: bytes) -> bytes | None:
        return self._run("SELECT value FROM entries WHERE key = ?", key) if self._exists() else None

    def put(self, key: bytes, value: bytes) -> None:
        self._run("INSERT OR REPLACE INTO entries VALUES (?, ?)", key, value)

    def remove(self, key: bytes) -> None:
        if self._exists():
            self._run("DELETE FROM entries WHERE key = ?", key)

    def _exists(self) -> bool:
        with contextlib.suppress(OSError):
            return self.path.exists()
        return False

    def _run(self, statement: str, key: bytes, *values: bytes) -> bytes | None:
        with self._lock, files.accessing("keep a record in", self.path, state.MOVE_HINT):
            files.make_folder(self.path.parent, 0o700)
            try:
                with contextlib.closing(sqlite3.connect(self.path, timeout=60, isolation_level=None)) as database:
                    database.execute("CREATE TABLE IF NOT EXISTS entries (key PRIMARY KEY, value) WITHOUT ROWID")
                    found = database.execute(statement, (hashlib.sha256(key).digest()[:16], *values)).fetchone()
            except sqlite3.Error as error:
                raise FileAccessError(f"cannot use {files.quoted(self.path)}: {error}", state.MOVE_HINT) from None
        return found and found[0]
