"""An object that is held open while it is pulled: as a file to be read, or as ciphertext to be asked about."""

import contextlib
import dataclasses
import itertools
import os
import threading
import weakref
from contextlib import AbstractContextManager
from typing import BinaryIO

from blindpress import relay
from blindpress.container import ranges
from blindpress.container.reader import Container
from blindpress.container.records import stored_size
from blindpress.container.writer import rewrite
from blindpress.errors import OfferError
from blindpress.files import scratch_file, sha256_of
from blindpress.schemes import registry
from blindpress.schemes.contract import Memory
from blindpress.service.http.wire import VERSION_BYTES, ConflictError, Head, Subject


class _Held:
    """A file that any thread may read, and that is closed once nothing refers to it."""

    def _hold(self, file: BinaryIO, stack: contextlib.ExitStack) -> None:
        self._file, self._lock, self.close = file, threading.Lock(), weakref.finalize(self, stack.pop_all().close)

    def read(self, offset: int, size: int) -> bytes:
        with self._lock:
            self._file.seek(offset)
            return self._file.read(size)


class Prepared(_Held):
    """What a `Subject` asks for: the object, a cut of it, or if it can be pulled interactively its outline."""

    def __init__(self, opening: AbstractContextManager[BinaryIO], subject: Subject, *, may_outline: bool) -> None:
        with contextlib.ExitStack() as stack:
            file = stack.enter_context(opening)
            stored, is_outline = Container(file).records.size, False
            if subject.pages is not None:
                _extract(file, file := stack.enter_context(scratch_file()), subject.pages)
            if may_outline and subject.bpp is None:
                outline = stack.enter_context(scratch_file())
                if is_outline := _write_outline(file, outline, plain=subject.offer in (None, "exact")):
                    file = outline
            if not is_outline and (subject.offer, subject.bpp) != (None, None):
                file.seek(0)
                whole, file = file, stack.enter_context(scratch_file())
                relay.compress_to(file, whole, offer=subject.offer, bpp=subject.bpp, threads=1)
            (container := _opened(file)).check()
            self.sha256 = sha256_of(file)
            size = file.seek(0, os.SEEK_END)
            self.head = Head(self.sha256[:VERSION_BYTES], size, container.first_page, is_outline, stored)
            self._hold(file, stack)


class Unmeasured(_Held):
    """An object with the place of each section, once its checksums have held."""

    def __init__(self, opening: AbstractContextManager[BinaryIO], id_: bytes) -> None:
        self._places = {}
        with contextlib.ExitStack() as stack:
            container = Container(file := stack.enter_context(opening))
            scheme = registry.stored(container.manifest.scheme)
            self._relay, same = scheme.relay(), container.manifest.digest() == id_ and scheme.feedback
            for entry in container.entries():
                if not same or not self._relay.outline(container.load(entry)):
                    raise ConflictError("the object was replaced or cut during the pull", "pull it again")
                offsets = itertools.accumulate(map(stored_size, entry.sizes), initial=entry.offset)
                for section, place in enumerate(zip(offsets, entry.sizes, strict=False)):
                    self._places[entry.header.index, section] = place
            self._hold(file, stack)

    def answer(self, page: int, section: int, question: bytes, memory: Memory) -> bytes:
        if (page, section) not in self._places:
            raise OfferError(f"the object has no section {section} on page {page}, counting from 0")
        start, section_bytes = self._places[page, section]
        return self._relay.answer(lambda offset, size: self.read(start + offset, size), section_bytes, question, memory)


def _opened(file: BinaryIO) -> Container:
    file.seek(0)
    return Container(file)


def _extract(file: BinaryIO, output: BinaryIO, pages: tuple[int, ...]) -> None:
    """Keep some pages as they are."""
    container = _opened(file)
    manifest, chosen = container.manifest, set(pages)
    if not chosen or not chosen <= set(manifest.held) or manifest.version == 1:
        raise OfferError(f"those pages cannot be cut from {ranges.spelled(manifest.held, manifest.page_count)}")
    kept = ((each.header, container.load(each)) for each in container.entries() if each.header.index in chosen)
    rewrite(output, container, manifest.holding(chosen, plain=False), kept)


def _write_outline(file: BinaryIO, output: BinaryIO, *, plain: bool) -> bool:
    """Write a file with a stand-in for each section, unless it cannot be pulled interactively."""
    container = _opened(file)
    scheme, manifest, pages = registry.stored(container.manifest.scheme), container.manifest, []
    for header, page in container.pages() if scheme.feedback else ():
        if not (sections := scheme.relay().outline(page)):
            return False
        pages.append((header, dataclasses.replace(page, sections=sections)))
    if pages:
        rewrite(output, container, manifest.holding(manifest.held, plain=plain), pages)
    return bool(pages)
