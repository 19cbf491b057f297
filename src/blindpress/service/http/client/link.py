"""The client's end of a link: one connection, made again when it drops. No answer is trusted, not even in its size."""

import contextlib
import heapq
import logging
import math
import ssl
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import msgspec

from blindpress.container.records import varint
from blindpress.errors import RelayError
from blindpress.files import quoted
from blindpress.schemes.contract import Memory, Question
from blindpress.service.http import wire
from blindpress.service.http.client.connection import Address, Connection, RefusedError, Traffic
from blindpress.service.http.client.multiplexer import DroppedError, Multiplexer
from blindpress.service.http.wire import Down, Up

Answer = TypeVar("Answer")

_MAX_REPLY_BYTES = 16 << 20
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.1, 5.0
_SHORTEST_SILENCE_SECONDS, _LONGEST_SILENCE_SECONDS, _CONNECT_SECONDS = 3, 30, 10
_PASSING_STATUSES = (408, 429, 502, 503, 504)


class DownError(RelayError):
    """The relay cannot be reached at all, so no other file would fare better."""


class Link:
    """Any number of threads may share it. See `client.Client` for the parameters."""

    def __init__(self, url: str, token: str, patience_s: float) -> None:
        self._address, self._token, self._patience_s = Address.parse(url), token, patience_s
        self._silence_s = min(max(patience_s, _SHORTEST_SILENCE_SECONDS), _LONGEST_SILENCE_SECONDS)
        self.url, self.traffic = url.rstrip("/"), Traffic()
        self._connecting, self.closed = threading.Lock(), threading.Event()
        self._multiplexer: Multiplexer | None = None
        self._refusal: tuple[float, OSError] | None = None
        self._numbering, self._free = threading.Condition(), list(range(wire.MAX_CHANNELS))
        self.headway_at = self._announced_at = -math.inf

    def close(self) -> None:
        """Fail whatever is waiting, and whatever is asked from now on."""
        self.closed.set()
        if self._multiplexer:
            self._multiplexer.close(DownError("the client is closed"))

    @contextlib.contextmanager
    def channel(self, subject: wire.Subject | None = None) -> Iterator["Channel"]:
        with self._numbering:
            self._numbering.wait_for(lambda: self._free)
            channel = Channel(self, heapq.heappop(self._free), subject)  # Low numbers take fewer bytes.
        try:
            yield channel
        finally:
            channel.release()
            with self._numbering:
                heapq.heappush(self._free, channel.number)
                self._numbering.notify()

    def persist(self, attempt: Callable[[Multiplexer], Answer]) -> Answer:
        """Repeat an attempt until it ends well, or the link has made no headway for the client's patience."""
        started, down_since, pause = time.monotonic(), None, _FIRST_PAUSE_SECONDS
        while True:
            try:
                waited = 0 if down_since is None else time.monotonic() - down_since
                return attempt(self._connected(self._patience_s - waited))
            except DroppedError as error:
                if down_since is None or self.headway_at > down_since:
                    down_since, pause = max(error.since, started, self.headway_at), _FIRST_PAUSE_SECONDS
                if (left := down_since + self._patience_s - time.monotonic()) <= 0:
                    raise DownError(f"gave up on {quoted(self.url)}: {error}", "run again to resume") from None
                if self._announced_at <= self.headway_at:
                    self._announced_at = time.monotonic()
                    logging.getLogger("blindpress").info(f"the link failed ({error}); trying again")
            self.closed.wait(min(pause, left))
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)

    def parse(self, answer: bytes, kind: Any) -> Any:
        try:
            return msgspec.msgpack.decode(answer, type=kind)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            raise DownError(f"{quoted(self.url)} does not answer as a blindpress relay", "check the URL") from None

    def _connected(self, patience_s: float) -> Multiplexer:
        asked_at = time.monotonic()
        with self._connecting:
            if self.closed.is_set():
                raise DownError("the client is closed")
            if self._multiplexer and not self._multiplexer.failure:
                return self._multiplexer
            if not self._refusal or self._refusal[0] < asked_at:  # Or another thread has just tried.
                timeout_s = min(max(patience_s, _SHORTEST_SILENCE_SECONDS), _CONNECT_SECONDS)
                try:
                    connection = Connection(self._address, self._token, self.traffic, timeout_s)
                    self._multiplexer = Multiplexer(connection, self._silence_s)
                    return self._multiplexer
                except OSError as error:
                    self._refusal = time.monotonic(), error
            raise self._explained(self._refusal[1], asked_at)

    def _explained(self, error: OSError, asked_at: float) -> Exception:
        reason, url = str(error) or type(error).__name__, quoted(self.url)
        if isinstance(error, RefusedError) and error.status not in _PASSING_STATUSES:
            with contextlib.suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                if error.status == 401:
                    return msgspec.json.decode(error.body, type=wire.Problem).exception(error.status)
            hint = "check the URL, that the relay is up to date, and that any proxy passes WebSockets"
            return DownError(f"{url} does not answer as a blindpress relay: {reason}", hint)
        is_there = self._multiplexer or isinstance(error, RefusedError)
        if not is_there or isinstance(error, ssl.SSLCertVerificationError):
            return DownError(f"cannot reach {url}: {reason}", "check the URL, and that the relay runs")
        return DroppedError(reason, asked_at)


class Channel:
    """Commands and questions about one subject, for one thread at a time. A new connection is told the subject anew."""

    def __init__(self, link: Link, number: int, subject: wire.Subject | None) -> None:
        self._link, self.number, self._subject = link, number, subject
        self._multiplexer: Multiplexer | None = None
        self._memories: dict[int, Memory] = {}

    def call(self, command: wire.Command, kind: Any, limit: int = _MAX_REPLY_BYTES) -> Any:
        """Return the reply to a command, which is of this `kind`."""
        return self._link.parse(self._link.persist(lambda over: b"".join(self.command(over, command, limit))), kind)

    def upload(self, command: wire.Send, data: Callable[[], Iterable[bytes]]) -> wire.Stored:
        """Do as `call` for a command that `data` follows, which is read afresh for each attempt."""
        reply = self._link.persist(lambda over: b"".join(self.command(over, command, _MAX_REPLY_BYTES, data())))
        return self._link.parse(reply, wire.Stored)

    def ask(self, section: int, question: Question, size: int) -> bytes:
        """Return the `size` bytes that answer a question about the subject's page."""

        def attempt(over: Multiplexer) -> bytes:
            self._join(over)
            self._memories = {section: self._memories.get(section, {})}
            spelled = varint(section) + question(self._memories[section])
            return b"".join(self._request(over, Up.QUESTION, spelled, size))

        if len(answer := self._link.persist(attempt)) != size:
            raise RelayError(f"the relay sent {len(answer):,} bytes where {size:,} were asked for")
        return answer

    def command(
        self, over: Multiplexer, command: wire.Command, limit: int, data: Iterable[bytes] = ()
    ) -> Iterator[bytes]:
        """Make one attempt, and yield the reply as it comes."""
        self._join(over)
        return self._request(over, Up.COMMAND, msgspec.msgpack.encode(command), limit, data)

    def release(self) -> None:
        """Let the relay forget the subject."""
        with contextlib.suppress(OSError, RelayError):
            if self._multiplexer:
                self._multiplexer.post(self.number, Up.SUBJECT, b"")

    def _join(self, over: Multiplexer) -> None:
        if over is not self._multiplexer:
            over.post(self.number, Up.SUBJECT, msgspec.msgpack.encode(self._subject) if self._subject else b"")
            self._multiplexer, self._memories = over, {}

    def _request(
        self, over: Multiplexer, kind: Up, body: bytes, limit: int, data: Iterable[bytes] = ()
    ) -> Iterator[bytes]:
        reply = over.request(self.number, kind, body, limit)
        self._link.traffic.requests += 1
        try:
            for piece in data:
                if reply.is_over:
                    break
                over.post(self.number, Up.DATA, piece)
            for answer_kind, piece in reply:
                if answer_kind == Down.PROBLEM:
                    self._multiplexer = None  # So that both ends forget the questions so far.
                    over.post(self.number, Up.SUBJECT, b"")
                    status, problem = self._link.parse(piece, tuple[int, wire.Problem])
                    if status in _PASSING_STATUSES:
                        raise DroppedError(problem.cause, time.monotonic())
                    raise problem.exception(status)
                self._link.headway_at = time.monotonic()
                yield piece
        finally:
            if not reply.is_over and not over.failure:  # The rest of the reply would be taken for the next.
                over.close(DroppedError("a transfer was abandoned", time.monotonic()))
