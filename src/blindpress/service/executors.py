"""Running many calls in this process, on every core, or on a Dask cluster, with a few in flight at a time."""

import concurrent.futures as futures
import contextlib
import itertools
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures.process import BrokenProcessPool
from multiprocessing.connection import Connection
from typing import TypeVar

from blindpress.errors import Error, MissingExtraError
from blindpress.files import quoted

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")

_CONNECT_SECONDS = 10


def on_processes(
    function: Callable[[Task], Outcome], tasks: Iterable[Task], count: int, window: int
) -> Iterator[tuple[Task, Outcome | BaseException]]:
    """Yield each task with its outcome, with `window` in flight. If a process dies, those get the error."""
    waiting = iter(tasks)
    for first in waiting:
        with _process_pool(count) as pool:
            yield from _feed(pool, function, itertools.chain([first], waiting), lambda: window)


def on_cluster(
    function: Callable[[Task], Outcome], tasks: Iterable[Task], address: str
) -> Iterator[tuple[Task, Outcome | BaseException]]:
    """Yield each task with its outcome, from the workers of a Dask scheduler, which reruns those of a dead worker."""
    try:
        from distributed import Client
    except ImportError:
        raise MissingExtraError.of("running on a Dask cluster", "cluster") from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise Error(f"cannot reach the Dask scheduler {quoted(address)}: {error}", "check its address") from None
    with client:
        # pure=False names tasks at random; otherwise their names would be hashes of the key among other things.
        executor = client.get_executor(pure=False)
        yield from _feed(executor, function, iter(tasks), lambda: 2 * max(sum(client.nthreads().values()), 1))


def _feed(
    executor: futures.Executor, function: Callable[[Task], Outcome], tasks: Iterator[Task], window: Callable[[], int]
) -> Iterator[tuple[Task, Outcome | BaseException]]:
    """Keep `window()` tasks in flight until they run out or the pool breaks."""
    running: dict[futures.Future[Outcome], Task] = {}
    broken = False
    while True:
        for task in itertools.islice(tasks, 0 if broken else max(window() - len(running), 0)):
            try:
                with _interrupts_held():
                    running[executor.submit(function, task)] = task
            except BrokenProcessPool as error:
                broken = True
                yield task, error
                break
        if not running:
            return
        for future in futures.wait(running, return_when=futures.FIRST_COMPLETED).done:
            failure = futures.CancelledError() if future.cancelled() else future.exception()
            broken |= isinstance(failure, BrokenProcessPool)
            yield running.pop(future), failure or future.result()


@contextlib.contextmanager
def _interrupts_held() -> Iterator[None]:
    """Hold Ctrl-C back. A worker that starts meanwhile inherits that, and so prints no traceback of its own."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


@contextlib.contextmanager
def _process_pool(count: int) -> Iterator[futures.Executor]:
    """Give a pool whose processes end at once when this one leaves the block early, or is killed."""
    context = multiprocessing.get_context("spawn")
    lifeline, anchor = context.Pipe(duplex=False)
    with lifeline, anchor, futures.ProcessPoolExecutor(count, context, _follow, (lifeline,)) as pool:
        try:
            yield pool
        except BaseException:
            anchor.close()
            raise


def _follow(lifeline: Connection) -> None:
    def watch() -> None:
        with contextlib.suppress(BrokenPipeError):  # That is how Windows reports the end.
            lifeline.poll(None)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
