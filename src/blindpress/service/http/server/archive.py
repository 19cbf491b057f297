"""What the server does to its store, apart from the network. It holds no key."""

import contextlib
import os
import shutil
import threading
import weakref
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import PurePosixPath
from typing import BinaryIO

import msgspec

from blindpress import relay
from blindpress.container.reader import Container
from blindpress.errors import DamagedError, FileAccessError, FormatError, LimitError, UsageError
from blindpress.files import quoted, scratch_file, sha256_of
from blindpress.schemes import registry
from blindpress.schemes.survey import Info
from blindpress.service.http import wire
from blindpress.service.http.server.quota import Quota
from blindpress.service.http.server.sources import Prepared, Unmeasured
from blindpress.service.http.wire import ConflictError, Listed, MissingError, Stored, check_name
from blindpress.service.ledger import Ledger
from blindpress.service.names import SUFFIX
from blindpress.service.stores import Folder, Store, same_bytes

_FORCE_HINT = "choose another name, or pass --force with the relay's write.token"


class Archive:
    """A store of encrypted files. Every method may be called from many threads at once.

    Attributes
    ----------
    changes
        Rises whenever an object is written.
    """

    def __init__(self, store: Store, quota: int | None = None) -> None:
        self._store, self._deleted, self.changes = store, Ledger("deleted", store.root), 0
        self.quota = Quota(lambda: (each.bytes for each in self.listing()), quota)
        self._locks, self._folders = [threading.Lock() for _ in range(256)], threading.Lock()
        self._being_written: set[str] = set()
        # The pages of a file are pulled side by side, and a remote store would send it whole for each.
        self._unmeasured = weakref.WeakValueDictionary[tuple[str, bytes], Unmeasured]()

    def probe(self) -> None:
        """Raise unless the store answers."""
        if isinstance(self._store, Folder) and not os.access(self._store.path, os.R_OK | os.X_OK):
            raise FileAccessError(f"cannot read {quoted(self._store.path)}")
        self._store.find(f"any{SUFFIX}")

    def listing(self, prefix: str = "") -> Iterator[Listed]:
        try:
            for item in self._store.walk():
                with contextlib.suppress(UsageError):
                    if not item.problem and item.name.startswith(prefix) and self._is_inside(item.name):
                        yield Listed(item.name, item.size, item.modified)
        except FileAccessError as error:
            if not isinstance(error.__context__, FileNotFoundError):  # On S3, an empty folder does not exist.
                raise
            self.probe()  # But its bucket must.

    def announced(self, name: str, upload: wire.Announce, *, may_change: bool) -> Stored | None:
        """Answer as `put` would, if that takes none of the file's bytes."""
        with self._lock(self._writable(name)):
            if not upload.replace and (gone := self._gone(name, upload.identity, upload.sha256)):
                return gone
            if found := self._store.find(name):
                with self._read(name) as held, contextlib.suppress(FormatError, LimitError):
                    identity = wire.identity(Container(held).manifest)
                    if identity != upload.identity and not upload.replace:
                        raise _taken("file", name)
                    earlier = _describe(held)
                    settled = _is_exact(earlier) and (found.size == upload.kept_size < upload.size or not may_change)
                    if sha256_of(held) == upload.sha256 or (settled and not upload.replace and _is_whole(held)):
                        return _stored(name, earlier, changed=False)
            self.quota.check(found.size if found else None, upload.kept_size)
        return None

    def put(self, name: str, upload: BinaryIO, *, replace: bool, may_change: bool) -> Stored:
        """Keep a whole file, cut to its exact offer if it has one. Repeating a call at most mends the copy."""
        self._writable(name)
        with scratch_file() as cut:
            kept, info = upload, _describe(upload)
            if _is_exact(info):
                upload.seek(0)
                relay.compress_to(cut, upload, threads=1)
                kept, info = cut, _describe(cut)
            with self._lock(name):
                if not replace and (gone := self._gone(name, _identity(kept), sha256_of(kept))):
                    return gone
                if (found := self._store.find(name)) and not replace:
                    with self._read(name) as held:
                        if earlier := _as_good(held, kept, name, may_change):
                            return _stored(name, earlier, changed=False)
                    if not may_change:
                        raise ConflictError(
                            f"the relay's copy of {quoted(name)} is damaged", "mend it with write.token"
                        )
                self._write(name, kept, found.size if found else None)
        return _stored(name, info, changed=True)

    def cut(self, name: str, receipt: BinaryIO) -> Stored:
        """Replace an object with the cut that a receipt lists."""
        with self._lock(name), self._read(name) as held, scratch_file() as cut:
            receipt.seek(0)
            relay.compress_to(cut, held, receipt=receipt, threads=1)
            changed = not same_bytes(held, cut)
            info = _describe(cut)
            if changed:
                self._write(name, cut, held.seek(0, os.SEEK_END))
        return _stored(name, info, changed)

    def delete(self, name: str, id_: bytes | None = None, size: int | None = None) -> None:
        """Remove an object, and first note it, so that a camera that missed the answer does not bring it back."""
        with self._lock(name):
            with self._read(name) as held:
                found, info = held.seek(0, os.SEEK_END), None
                with contextlib.suppress(FormatError, LimitError):  # A damaged copy is not noted: it may be mended.
                    info = _describe(held)
                if size not in (None, found) or (id_ is not None and (not info or info.id != id_.hex())):
                    raise ConflictError(
                        f"{quoted(name)} has changed at the relay, and was not deleted", "pull it again"
                    )
                if info:
                    note = msgspec.msgpack.encode(Stored(name, info.id, 0, [], changed=False, deleted=True))
                    self._deleted.put(name.encode() + (_identity(held) if _is_whole(held) else sha256_of(held)), note)
            with self.quota.change(found, None):
                self._store.delete(name)
        self._remove_empty_folders(name)

    def info(self, name: str) -> Info:
        with self._read(name) as file:
            return relay.info(file)

    def prepare(self, subject: wire.Subject, *, may_outline: bool) -> Prepared:
        return Prepared(self._read(subject.name), subject, may_outline=may_outline)

    def unmeasured(self, name: str, id_: bytes) -> Unmeasured:
        with self._lock(name):
            return self._unmeasured.get((name, id_)) or self._unmeasured.setdefault(
                (name, id_), Unmeasured(self._read(name), id_)
            )

    def _gone(self, name: str, *marks: bytes) -> Stored | None:
        notes = filter(None, (self._deleted.get(name.encode() + mark) for mark in marks))
        return next((msgspec.msgpack.decode(note, type=Stored) for note in notes), None)

    def _is_inside(self, name: str) -> bool:
        return self._store.holds(self._store.locate(check_name(name)))

    def _writable(self, name: str) -> str:
        if not self._is_inside(name):
            raise UsageError(f"{quoted(name)} leads out of the store")
        return name

    def _read(self, name: str) -> AbstractContextManager[BinaryIO]:
        if not self._is_inside(name) or not self._store.find(name):
            raise MissingError(f"the relay holds no {quoted(name)}")
        return self._store.read(name)

    def _write(self, name: str, file: BinaryIO, old_size: int | None) -> None:
        with self._folders:
            self._being_written.add(name)
        try:
            with (
                self.quota.change(old_size, file.seek(0, os.SEEK_END)),
                self._store.create(name, force=old_size is not None) as output,
            ):
                file.seek(0)
                shutil.copyfileobj(file, output)
        finally:
            with self._folders:
                self._being_written.remove(name)
        self.changes += 1
        for key in [key for key in list(self._unmeasured) if key[0] == name]:
            self._unmeasured.pop(key, None)

    def _remove_empty_folders(self, name: str) -> None:
        with self._folders, contextlib.suppress(OSError):
            for folder in PurePosixPath(name).parents[:-1]:
                if isinstance(self._store, Folder) and not any(
                    other.startswith(f"{folder}/") for other in self._being_written
                ):
                    (self._store.path / folder).rmdir()

    def _lock(self, name: str) -> threading.Lock:
        return self._locks[hash(name) % len(self._locks)]


def _as_good(held: BinaryIO, upload: BinaryIO, name: str, may_change: bool) -> Info | None:
    """Describe the held copy, unless the upload is the same file and should take its place.

    A copy that was cut by a receipt may have been ruined by it, which no relay can tell, so a whole upload wins.
    """
    try:
        identity = _identity(held)
    except DamagedError:
        return None
    except (FormatError, LimitError):
        identity = None
    if identity != _identity(upload):
        raise _taken("file", name)
    try:
        earlier = _describe(held)
    except (FormatError, LimitError):
        return None
    if same_bytes(held, upload):
        return earlier
    if _is_exact(earlier) and _is_whole(held):
        return None if may_change and _is_whole(upload) else earlier
    raise _taken("cut of the file", name)


def _taken(other: str, name: str) -> ConflictError:
    return ConflictError(f"the relay holds another {other} as {quoted(name)}", _FORCE_HINT)


def _is_whole(file: BinaryIO) -> bool:
    """Tell whether a file has all its pages and bytes, either exact or as its owner wrote them."""
    file.seek(0)
    container = Container(file)
    return container.manifest.runs is None and (_is_exact(_describe(file)) or _has_every_stage(container))


def _has_every_stage(container: Container) -> bool:
    scheme = registry.stored(container.manifest.scheme)
    return scheme.exact and all(scheme.relay().settings(page)["offers"] == "none" for _, page in container.pages())


def _identity(file: BinaryIO) -> bytes:
    file.seek(0)
    return wire.identity(Container(file).manifest)


def _describe(file: BinaryIO) -> Info:
    file.seek(0)
    return relay.info(file)


def _is_exact(info: Info) -> bool:
    return any(offer.name == "exact" for offer in info.offers)


def _stored(name: str, info: Info, changed: bool) -> Stored:
    return Stored(name, info.id, info.bytes, [offer.name for offer in info.offers], changed)
