"""The threads of one call, and its progress."""

import collections
import contextlib
import itertools
import numbers
import operator
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, Self, TypeVar

from blindpress.errors import UsageError

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
_BACKLOG_PER_THREAD = 2


def usable_cores() -> int:
    """Count the cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def thread_count(threads: int | None) -> int:
    """Check the number of threads that a caller asked for. None stands for every usable core."""
    if threads is None:
        return usable_cores()
    if not isinstance(threads, numbers.Integral) or threads < 1:
        raise UsageError(f"threads is {threads!r}", "give 1 or more, or leave it out to use every core")
    return int(threads)


def _finish(helpers: Sequence[Future[None]]) -> None:
    """Wait for the helpers that have started, and raise what they did. The rest may be queued behind the caller."""
    started = [helper for helper in helpers if not helper.cancel()]
    wait(started)
    for helper in started:
        helper.result()


class Workers:
    """A pool of threads for kernels that release the GIL.

    A pool lives for one call, so none is left to break in a forked child. The calling thread works too.

    Parameters
    ----------
    threads : int, optional
        Defaults to every usable core.
    progress : callable, optional
        Called with each further fraction of a page that is finished.

    Examples
    --------
    >>> with Workers(2) as workers:
    ...     workers.map(abs, [-1, 2, -3])
    [1, 2, 3]
    """

    def __init__(self, threads: int | None = None, progress: Callable[[float], object] | None = None) -> None:
        self.count = thread_count(threads)
        self._named, self._progress = threads is not None, progress
        self._interrupted = threading.Event()
        self._pool = ThreadPoolExecutor(self.count - 1) if self.count > 1 else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        if kind is KeyboardInterrupt:
            self._interrupted.set()
        if self._pool:
            self._pool.shutdown(cancel_futures=True)

    def for_short_steps(self) -> "Workers":
        """Return workers for steps that take less than waking a thread: one, unless the caller named a number."""
        if self._named:
            return self
        alone = Workers(1, self._progress)
        alone._interrupted = self._interrupted
        return alone

    def advance(self, fraction: float) -> None:
        """Report that a further `fraction` of the page is finished."""
        if self._progress:
            self._progress(fraction)

    def map(self, function: Callable[[Item], Outcome], items: Sequence[Item]) -> list[Outcome]:
        """Apply `function` to every item, and return the outcomes in order. Calls may nest."""
        if self._interrupted.is_set():  # Only the calling thread hears Ctrl-C, and it waits for the others.
            raise KeyboardInterrupt
        if not self._pool or len(items) < 2:
            return [function(item) for item in items]
        outcomes: list[Any] = [None] * len(items)
        waiting = list(enumerate(items))[::-1]

        def drain() -> None:
            try:
                while True:
                    try:
                        index, item = waiting.pop()
                    except IndexError:
                        return
                    outcomes[index] = function(item)
            finally:
                waiting.clear()

        helpers = [self._pool.submit(drain) for _ in range(min(self.count, len(items)) - 1)]
        try:
            drain()
        except KeyboardInterrupt:
            self._interrupted.set()
            raise
        finally:
            _finish(helpers)
        return outcomes

    def run(self, jobs: Sequence[Callable[[], Any]]) -> list[Any]:
        """Call each of the `jobs`, and return their outcomes in order."""
        return self.map(operator.call, jobs)

    @contextlib.contextmanager
    def backlog(self) -> Iterator[Callable[[Callable[[], object]], None]]:
        """Give a function that takes jobs which need not be done until the block ends.

        Other threads do them when they can. Once a few are waiting, whoever brings the next does the oldest.
        """
        jobs: collections.deque[Callable[[], object]] = collections.deque()
        helpers: list[Future[None]] = []

        def do_one() -> None:
            try:
                job = jobs.popleft()
            except IndexError:
                return
            job()

        def defer(job: Callable[[], object]) -> None:
            jobs.append(job)
            if self._pool and len(jobs) <= _BACKLOG_PER_THREAD * self.count:
                helpers.append(self._pool.submit(do_one))
            else:
                do_one()

        try:
            yield defer
            while jobs:
                do_one()
        finally:
            _finish(helpers)

    def split(self, function: Callable[[int, int], Outcome], total: int, grain: int = 1) -> list[Outcome]:
        """Apply ``function(start, stop)`` to ranges of about `grain` or more that cover ``range(total)``."""
        pieces = 1 if self.count == 1 else max(1, min(4 * self.count, total // grain))
        edges = [total * piece // pieces for piece in range(pieces + 1)]
        return self.map(lambda span: function(*span), list(itertools.pairwise(edges)))
