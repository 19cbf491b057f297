"""The two ways in which a file comes from a relay: downloaded as it is cut there, or rebuilt from syndromes."""

import collections
import functools
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import BinaryIO

from blindpress.container.limits import MAX_RECORD_BYTES
from blindpress.container.manifest import Manifest, PageHeader
from blindpress.container.page import StoredPage
from blindpress.container.reader import Container
from blindpress.container.records import varint
from blindpress.container.writer import rewrite
from blindpress.crypto.keys import Key
from blindpress.errors import DamagedError, RelayError, TamperedError
from blindpress.files import sha256_of
from blindpress.native.workers import Workers
from blindpress.progress import Meter, Progress
from blindpress.receiver.unlocked import Unlocked
from blindpress.schemes.contract import Question
from blindpress.service.http import wire
from blindpress.service.http.client.flight import MOST_PAGES, Flight
from blindpress.service.http.client.journal import Journal
from blindpress.service.http.client.link import Channel, Link
from blindpress.service.http.client.multiplexer import Multiplexer

_MAX_DOWNLOAD_BYTES = 1 << 38
_WINDOW_BYTES = 8 << 20
_LIE = b"lie"
_LIE_HINT = "fetch the file from another source; each pull with --restart lets this relay watch one more reaction"


class Download:
    """Fetches a channel's subject into `file`, less whatever this run or an earlier one received of the same bytes."""

    def __init__(self, link: Link, channel: Channel, journal: Journal, file: BinaryIO) -> None:
        self._link, self._channel, self._journal, self.file, self._done = link, channel, journal, file, 0
        self.head: wire.Head = channel.call(wire.Open(), wire.Head)
        if self.head.size > _MAX_DOWNLOAD_BYTES or self.head.manifest_size > min(self.head.size, MAX_RECORD_BYTES):
            raise RelayError("the relay announced a file that is too large")
        while chunk := journal.get(self._place):
            self._done += file.write(chunk)

    def manifest(self) -> Manifest:
        """Fetch no more than the start of the file."""
        self._read_until(self.head.manifest_size)
        self.file.seek(0)
        return Container(self.file).manifest

    def finish(self) -> BinaryIO:
        self._read_until(self.head.size)
        if sha256_of(self.file)[: wire.VERSION_BYTES] != self.head.version:
            self._journal.clear()
            raise DamagedError("the relay did not send the file that it announced", "pull it again")
        self.file.seek(0)
        return self.file

    @property
    def _place(self) -> bytes:
        return self.head.version + varint(self._done)

    def _read_until(self, end: int) -> None:
        def attempt(over: Multiplexer) -> None:
            while self._done < end:
                stop = min(self._done + _WINDOW_BYTES, end)
                for chunk in self._channel.command(
                    over, wire.Read(self.head.version, self._done, stop), stop - self._done
                ):
                    self._journal.put(self._place, chunk)
                    self._done += self.file.write(chunk)
                if self._done < stop:
                    raise RelayError("the relay sent less than was asked for")

        self.file.seek(self._done)
        self._link.persist(attempt)


class Rebuilding:
    """Rebuilds a file without offers from its outline, as the owner wrote it and with every tag verified.

    Its pages are pulled side by side. Each has keys of its own, and the first to fail stops them all.
    """

    def __init__(self, link: Link, name: str, outline: BinaryIO, key: Key, signers: Sequence[str]) -> None:
        self._link, self._name, self._container = link, name, Container(outline)
        self._container.check()
        self._unlocked = Unlocked(self._container, key, signers)
        if not self._unlocked.scheme.feedback:
            raise DamagedError("the relay sent an outline of a file that cannot have one")
        self._pages = list(self._container.pages())
        self._opened = [self._unlocked.open(*page)[1:] for page in self._pages]
        self.pixels = sum(header.geometry.pixels for header, _ in self._pages)
        self.id, self._failures = self._container.manifest.digest(), list[BaseException]()

    def write(
        self, output: BinaryIO, offer: str | None, journal: Journal, flight: Flight, progress: Progress | None
    ) -> None:
        """Write the stages up to `offer`, by default all that the relay holds."""
        if (lie := journal.get(_LIE)) is not None:
            raise TamperedError(lie.decode(), _LIE_HINT)
        meter, lock = Meter(progress, len(self._pages)), threading.Lock()
        meter.begin(len(self._pages))

        def advance(fraction: float) -> None:
            with lock:
                meter.advance(fraction)

        def pull(number: int) -> tuple[PageHeader, StoredPage]:
            (header, outline), scheme = self._pages[number], self._unlocked.scheme
            threads = 1 if flight.is_shared or len(self._pages) > 1 else flight.threads
            try:
                with (
                    self._link.channel(wire.Subject(self._name, self.id, header.index)) as channel,
                    Workers(threads, advance) as workers,
                    flight.computing(),
                ):
                    exchange = functools.partial(self._exchange, channel, journal, flight, header.index)
                    sections = scheme.receiver().pull(outline, *self._opened[number], offer, exchange, workers)
                return header, scheme.reduced(outline, sections)
            except BaseException as error:
                self._failures.append(error)
                if isinstance(error, TamperedError):
                    journal.put(_LIE, error.cause.encode())
                    raise TamperedError(error.cause, _LIE_HINT) from None
                raise

        with ThreadPoolExecutor(MOST_PAGES) as pool:
            try:
                pages = self._in_order(lambda number: pool.submit(pull, number), flight)
                rewrite(output, self._container, self._container.manifest, pages)
            except BaseException as error:
                self._failures.append(error)
                raise
        meter.finish()

    def _in_order(
        self, start: Callable[[int], Future[tuple[PageHeader, StoredPage]]], flight: Flight
    ) -> Iterator[tuple[PageHeader, StoredPage]]:
        """Start each page once there is room, and yield them in turn. Few finished ones wait for their turn."""
        started: collections.deque[Future[tuple[PageHeader, StoredPage]]] = collections.deque()
        for number, (header, _) in enumerate(self._pages):
            while len(started) >= 2 * MOST_PAGES or not flight.admit(header.geometry, wait=not started):
                yield started.popleft().result()
            started.append(start(number))
            started[-1].add_done_callback(lambda _, shape=header.geometry: flight.dismiss(shape))  # type: ignore[misc]
        while started:
            yield started.popleft().result()

    def _exchange(
        self, channel: Channel, journal: Journal, flight: Flight, page: int, section: int, question: Question, size: int
    ) -> bytes:
        if self._failures:
            raise self._failures[0]
        key = varint(page) + varint(section) + question({})
        if (answer := journal.get(key)) is None:
            with flight.waiting():
                journal.put(key, answer := channel.ask(section, question, size))
        return answer
