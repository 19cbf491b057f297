"""How much a relay's store holds, and may hold."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterable, Iterator

from blindpress.errors import LimitError
from blindpress.service.http.wire import FullError

_FRESH_SECONDS = 10


class Quota:
    """Counts the objects whose `sizes` a store lists. Others may change it too, so the count is renewed when stale."""

    def __init__(self, sizes: Callable[[], Iterable[int]], limit: int | None) -> None:
        self._sizes, self.limit, self._lock = sizes, limit, threading.RLock()
        self._objects = self._bytes = self._reserved = self._changing = 0
        self._due = 0.0

    def usage(self) -> tuple[int, int]:
        """Return the number of objects, and their bytes."""
        with self._lock:
            if time.monotonic() >= self._due and not (self._due and self._changing):
                sizes = list(self._sizes())
                self._objects, self._bytes, self._due = len(sizes), sum(sizes), time.monotonic() + _FRESH_SECONDS
            return self._objects, self._bytes

    def check(self, old: int | None, new: int | None) -> int:
        """Refuse to let an object grow from `old` to `new` bytes past the limit, or return by how much it does."""
        growth = max((new or 0) - (old or 0), 0)
        if self.limit is not None and growth:
            if growth > self.limit:
                raise LimitError(f"the file is larger than the relay's quota of {self.limit:,} bytes")
            with self._lock:
                room = self.limit - self._reserved - growth
                if (not self._due or self._bytes > room) and self.usage()[1] > room:
                    raise FullError(f"the relay has reached its quota of {self.limit:,} bytes")
        return growth

    @contextlib.contextmanager
    def change(self, old: int | None, new: int | None) -> Iterator[None]:
        """Hold the room for a change while the block makes it. None is the size of no object."""
        with self._lock:
            growth = self.check(old, new)
            self._reserved, self._changing = self._reserved + growth, self._changing + 1
        done = False
        try:
            yield
            done = True
        finally:
            with self._lock:
                self._reserved, self._changing = self._reserved - growth, self._changing - 1
                self._objects += done * ((new is not None) - (old is not None))
                self._bytes += done * ((new or 0) - (old or 0))
