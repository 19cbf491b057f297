"""A folder that a camera writes into, for ``push --follow``."""

import logging
import math
import time
from collections.abc import Iterator

from blindpress.container.reader import Container
from blindpress.errors import Error
from blindpress.files import quoted
from blindpress.service import names
from blindpress.service.stores import Item, Store

_DOUBTS_BEFORE_WARNING, _MOST_DOUBLINGS = 6, 12


class Outbox:
    """Finds the encrypted files of a store that are complete, as their own lengths and checksums show."""

    def __init__(self, store: Store) -> None:
        self.store, self._due, self._doubts = store, dict[Item, float](), dict[Item, int]()

    def ready(self) -> Iterator[Item]:
        """Yield each complete file that is new or has changed, oldest first. Hidden ones are still being written."""
        items = [item for item in self.store.walk() if item.name.endswith(names.SUFFIX) and "/." not in f"/{item.name}"]
        self._due = {item: self._due.get(item, 0) for item in items}
        self._doubts = {item: count for item, count in self._doubts.items() if item in self._due}
        for item in sorted(items, key=lambda item: item.modified_ns or 0):
            if self._due[item] <= time.monotonic() and self._is_complete(item):
                yield item

    def settle(self, item: Item, retry_s: float = math.inf) -> None:
        """Leave a file out for this long, unless it changes."""
        self._due[item] = time.monotonic() + retry_s

    def _is_complete(self, item: Item) -> bool:
        try:
            with self.store.read(item.name) as file:
                Container(file).check()
        except Error as error:
            # A writer may fill a file without changing its size or its time, so it is tried again, ever more rarely.
            doubts = self._doubts[item] = self._doubts.get(item, 0) + 1
            self.settle(item, 2 ** min(doubts - 1, _MOST_DOUBLINGS))
            if doubts == _DOUBTS_BEFORE_WARNING:
                where = quoted(self.store.locate(item.name))
                logging.getLogger("blindpress").warning(f"{where} is still not complete: {error.cause}")
            return False
        return True
