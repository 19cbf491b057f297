"""What the server does to its store, apart from HTTP. It holds no key."""

import contextlib
import dataclasses
import functools
import itertools
import shutil
import threading
import weakref
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any, BinaryIO

from blindpress import relay
from blindpress.container.reader import Container
from blindpress.container.records import stored_size
from blindpress.container.writer import rewrite
from blindpress.errors import DamagedError, FileAccessError, FormatError, LimitError, OfferError, UsageError
from blindpress.files import quoted, scratch_file, spool
from blindpress.schemes import registry
from blindpress.schemes.survey import Info
from blindpress.service.http.wire import Listed, Question, Stored, check_name
from blindpress.service.names import SUFFIX
from blindpress.service.stores import Store, same_bytes

_OPEN_OBJECTS = 64


class MissingError(FileAccessError):
    remedy = "list the relay's objects with pull --list"


class ConflictError(FileAccessError):
    """The object is not the one that the request takes it for."""


class Archive:
    """A store of encrypted files. Every method may be called from many threads at once."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._locks = [threading.Lock() for _ in range(256)]
        # An interactive pull reads one object a hundred times, and a remote store would send it whole each time.
        self._unmeasured = functools.lru_cache(_OPEN_OBJECTS)(lambda name, id_: _Unmeasured(self._read(name), id_))

    def listing(self, prefix: str = "") -> Iterator[Listed]:
        try:
            for item in self._store.walk():
                with contextlib.suppress(UsageError):
                    if not item.problem and item.name.startswith(prefix) and self._is_inside(item.name):
                        yield Listed(item.name, item.size, item.modified)
        except FileAccessError as error:
            if not isinstance(error.__context__, FileNotFoundError):  # On S3, an empty folder does not exist.
                raise
            self._store.find(SUFFIX)  # But its bucket must.

    def put(self, name: str, upload: BinaryIO, replace: bool) -> Stored:
        """Keep a whole file, cut to its exact offer if it has one. Repeating a call only mends the copy."""
        if not self._is_inside(name):
            raise UsageError(f"{quoted(name)} leads out of the store")
        with scratch_file() as cut:
            kept, info = upload, _describe(upload)
            if _is_exact(info):
                upload.seek(0)
                relay.compress_to(cut, upload, threads=1)
                kept, info = cut, _describe(cut)
            with self._lock(name):
                if exists := bool(self._store.find(name)):
                    with self._read(name) as held:
                        if not replace and (earlier := _as_good(held, kept, name)):
                            return _stored(name, earlier, changed=False)
                self._write(name, kept, exists)
                if exists:
                    self._unmeasured.cache_clear()
        return _stored(name, info, changed=True)

    def cut(self, name: str, receipt: BinaryIO) -> Stored:
        """Replace an object with the cut that a receipt lists."""
        with self._lock(name), self._read(name) as held, scratch_file() as cut:
            receipt.seek(0)
            relay.compress_to(cut, held, receipt=receipt, threads=1)
            changed = not same_bytes(held, cut)
            info = _describe(cut)
            if changed:
                self._write(name, cut, replace=True)
        return _stored(name, info, changed)

    def info(self, name: str) -> Info:
        with self._read(name) as file:
            return relay.info(file)

    @contextlib.contextmanager
    def open(self, name: str, **cut: Any) -> Iterator[BinaryIO]:
        """Give an object as it is stored, or as `compress` cuts it with these options."""
        with self._read(name) as held:
            if all(choice is None for choice in cut.values()):
                Container(held).check()
                yield held
                return
            with scratch_file() as file:
                relay.compress_to(file, held, threads=1, **cut)
                yield file

    @contextlib.contextmanager
    def outline(self, name: str, plain: bool) -> Iterator[BinaryIO | None]:
        """Give an object with a stand-in for each section, or None unless it can be pulled interactively."""
        with self._read(name) as file, spool() as output:
            container = Container(file)
            scheme, manifest, pages = registry.stored(container.manifest.scheme), container.manifest, []
            for header, page in container.pages() if scheme.feedback else ():
                if not (sections := scheme.relay().outline(page)):
                    break
                pages.append((header, dataclasses.replace(page, sections=sections)))
            if pages and len(pages) == len(manifest.held):
                rewrite(output, container, manifest.holding(manifest.held, plain=plain), pages)
            yield output if output.tell() else None

    def answer(self, name: str, question: Question) -> bytes:
        return self._unmeasured(name, question.id).answer(question)

    def _is_inside(self, name: str) -> bool:
        return self._store.holds(self._store.locate(check_name(name)))

    def _read(self, name: str) -> AbstractContextManager[BinaryIO]:
        if not self._is_inside(name) or not self._store.find(name):
            raise MissingError(f"the relay holds no {quoted(name)}")
        return self._store.read(name)

    def _write(self, name: str, file: BinaryIO, replace: bool) -> None:
        file.seek(0)
        with self._store.create(name, force=replace) as output:
            shutil.copyfileobj(file, output)

    def _lock(self, name: str) -> threading.Lock:
        return self._locks[hash(name) % len(self._locks)]


class _Unmeasured:
    """An object that is held open, with the place of each section, once its checksums have held."""

    def __init__(self, opening: AbstractContextManager[BinaryIO], id_: bytes) -> None:
        self._lock, self._places = threading.Lock(), {}
        with contextlib.ExitStack() as stack:
            self._file = stack.enter_context(opening)
            container = Container(self._file)
            scheme = registry.stored(container.manifest.scheme)
            self._relay, same = scheme.relay(), container.manifest.digest() == id_ and scheme.feedback
            for entry in container.entries():
                if not same or not self._relay.outline(container.load(entry)):
                    raise ConflictError("the object was replaced or cut during the pull", "pull it again")
                offsets = itertools.accumulate(map(stored_size, entry.sizes), initial=entry.offset)
                for section, place in enumerate(zip(offsets, entry.sizes, strict=False)):
                    self._places[entry.header.index, section] = place
            weakref.finalize(self, stack.pop_all().close)

    def answer(self, question: Question) -> bytes:
        if (question.page, question.section) not in self._places:
            raise OfferError(f"the object has no section {question.section} on page {question.page}, counting from 0")
        start, section_bytes = self._places[question.page, question.section]

        def read(offset: int, size: int) -> bytes:
            with self._lock:
                self._file.seek(start + offset)
                return self._file.read(size)

        return self._relay.answer(read, section_bytes, bytes(question.asks))


def _as_good(held: BinaryIO, upload: BinaryIO, name: str) -> Info | None:
    """Describe the held copy, unless the upload is the same file and should take its place.

    A copy that was cut by a receipt may have been ruined by it, which no relay can tell, so a whole upload always wins.
    """
    upload.seek(0)
    new = Container(upload)
    try:
        old = Container(held).manifest
    except DamagedError:
        return None
    except (FormatError, LimitError):
        old = None
    if old is None or (old.digest(), old.envelopes) != (new.manifest.digest(), new.manifest.envelopes):
        raise ConflictError(f"the relay holds another file as {quoted(name)}", "choose another name, or pass --force")
    try:
        earlier = _describe(held)
    except (FormatError, LimitError):
        return None
    if same_bytes(held, upload):
        return earlier
    if old.runs is None and _is_exact(earlier):
        return None if _is_whole(new, _describe(upload)) else earlier
    raise ConflictError(
        f"the relay holds another cut of the file as {quoted(name)}", "choose another name, or pass --force"
    )


def _is_whole(container: Container, info: Info) -> bool:
    """Tell whether a file has all its pages and bytes, either exact or as its owner wrote them."""
    scheme = registry.stored(container.manifest.scheme)
    settings = (scheme.relay().settings(page) for _, page in container.pages())
    uncut = scheme.exact and all(each["offers"] == "none" for each in settings)
    return container.manifest.runs is None and (uncut or _is_exact(info))


def _describe(file: BinaryIO) -> Info:
    file.seek(0)
    return relay.info(file)


def _is_exact(info: Info) -> bool:
    return any(offer.name == "exact" for offer in info.offers)


def _stored(name: str, info: Info, changed: bool) -> Stored:
    return Stored(name, info.id, info.bytes, [offer.name for offer in info.offers], changed)
