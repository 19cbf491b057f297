"""The share of the machine that pages get while they are pulled side by side."""

import contextlib
import ctypes
import threading
from collections.abc import Iterator

from blindpress.container.page import Geometry
from blindpress.native.workers import thread_count

MOST_PAGES = 32
_M_ARENA_MAX = -8
_MOST_BYTES = 1500 << 20
_BYTES_PER_PAGE, _BYTES_PER_SAMPLE, _BYTES_PER_DEEP_SAMPLE = 8 << 20, 9, 32  # As measured at the default effort.


class Flight:
    """Many pages wait for the link, as far as memory allows, and `threads` of them compute.

    Parameters
    ----------
    is_shared
        Whether several files are pulled at once. If not, a file of one page has all the threads.
    """

    def __init__(self, threads: int | None, *, is_shared: bool = False) -> None:
        self.threads, self.is_shared = threads, is_shared
        self._cores, self._room = threading.Semaphore(thread_count(threads)), threading.Condition()
        self._pages = self._bytes = 0

    def admit(self, page: Geometry, *, wait: bool) -> bool:
        """Take room for a page, or tell that there is none. One that is too large has the room to itself."""
        size = _memory_for(page)

        def fits() -> bool:
            return not self._pages or (self._pages < MOST_PAGES and self._bytes + size <= _MOST_BYTES)

        with self._room:
            if admitted := self._room.wait_for(fits, None if wait else 0):
                self._pages, self._bytes = self._pages + 1, self._bytes + size
        return admitted

    def dismiss(self, page: Geometry) -> None:
        with self._room:
            self._pages, self._bytes = self._pages - 1, self._bytes - _memory_for(page)
            self._room.notify_all()

    @contextlib.contextmanager
    def computing(self) -> Iterator[None]:
        with self._cores:
            yield

    @contextlib.contextmanager
    def waiting(self) -> Iterator[None]:
        """Lend the core of a `computing` block to another page."""
        self._cores.release()
        try:
            yield
        finally:
            self._cores.acquire()


def share_one_heap() -> None:
    """Stop glibc from giving each thread of this process a heap, in which what a page has freed serves no other."""
    with contextlib.suppress(AttributeError, OSError, TypeError):  # Other C libraries have no such setting.
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def _memory_for(page: Geometry) -> int:
    return _BYTES_PER_PAGE + page.samples * (_BYTES_PER_SAMPLE if page.depth == 1 else _BYTES_PER_DEEP_SAMPLE)
