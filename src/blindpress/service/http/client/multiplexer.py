"""Channels on one connection. A thread sends their parcels together, and hands each channel its replies."""

import queue
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from blindpress.errors import DamagedError, RelayError
from blindpress.service.http import wire
from blindpress.service.http.client.connection import Connection
from blindpress.service.http.wire import Down, Up

_LINGER_SECONDS = 0.1  # How long a question waits for those of the pages that are being decoded, to share a message.
_BACKLOG_BYTES = wire.MAX_MESSAGE_BYTES // 4
_FAREWELL_SECONDS = 1
_LONGEST_WORK_SECONDS = 600  # The relay answers pings while it cuts a large upload, but not for ever.
_LONGEST_PROBLEM = 1 << 14


class DroppedError(ConnectionError):
    """The connection failed. It was last known to work at `since`, by `time.monotonic`."""

    def __init__(self, reason: str, since: float) -> None:
        super().__init__(reason)
        self.since = since


@dataclass
class Reply:
    """The parcels of a reply as they come. Iterating raises if the connection fails before the last."""

    bytes_left: int
    is_to_question: bool
    arrivals: queue.SimpleQueue[tuple[int, bytes] | Exception] = field(default_factory=queue.SimpleQueue)
    is_over: bool = False

    def __iter__(self) -> Iterator[tuple[int, bytes]]:
        kind: int = Down.MORE
        while kind == Down.MORE:
            if isinstance(arrival := self.arrivals.get(), Exception):
                raise arrival
            kind = arrival[0]
            yield arrival


class Multiplexer:
    """Lives as long as its connection. A relay that owes a reply and is silent for `silence_s`, even to pings, is gone.

    Attributes
    ----------
    failure
        What ended it, if anything has.
    """

    def __init__(self, connection: Connection, silence_s: float) -> None:
        self._connection, self._silence_s = connection, silence_s
        self._lock, self._outbox, self._due = threading.Condition(), bytearray(), float("inf")
        self._replies: dict[int, Reply] = {}
        self._decoding: set[int] = set()
        self._owed_since = self._pinged_at = self._served_at = 0.0
        self.failure: Exception | None = None
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def request(self, channel: int, kind: Up, body: bytes, limit: int) -> Reply:
        """Send a command or a question, whose reply may have up to `limit` bytes."""
        with self._lock:
            self.post(channel, kind, body)
            self._owed_since = self._owed_since if self._replies else time.monotonic()
            reply = self._replies[channel] = Reply(limit, kind == Up.QUESTION)
        return reply

    def post(self, channel: int, kind: Up, body: bytes) -> None:
        with self._lock:
            while kind == Up.DATA and not self.failure and len(self._outbox) > _BACKLOG_BYTES:
                self._lock.wait()
            if self.failure:
                raise self.failure
            self._outbox += wire.parcel(channel, kind, body)
            self._decoding.discard(channel)
            lingers = kind == Up.SUBJECT or (kind == Up.QUESTION and self._decoding)
            self._due = min(self._due, time.monotonic() + _LINGER_SECONDS * bool(lingers))
        self._connection.wake()

    def close(self, failure: Exception) -> None:
        self._fail(failure)
        self._connection.wake()
        self._thread.join()

    def _run(self) -> None:
        try:
            while not self.failure:
                for message in self._connection.poll(min(self._flush(), self._check_pulse())):
                    self._deliver(message)
            self._connection.close(_FAREWELL_SECONDS * (not self._replies))
        except Exception as error:
            since = max(self._connection.heard_at, self._owed_since)
            self._fail(DroppedError(str(error) or type(error).__name__, since) if isinstance(error, OSError) else error)
            self._connection.close()

    def _flush(self) -> float:
        """Send what is due, and return how soon more may be."""
        with self._lock:
            if (wait := self._due - time.monotonic()) > 0 or self._connection.backlog > _BACKLOG_BYTES:
                return wait if wait > 0 else self._silence_s
            message, self._outbox, self._due = bytes(self._outbox), bytearray(), float("inf")
            self._lock.notify_all()
        for piece in wire.in_messages(message):
            self._connection.send(piece)
        return self._silence_s

    def _check_pulse(self) -> float:
        """Ping a silent relay, or give it up. Return how soon to look again."""
        now, heard_at = time.monotonic(), max(self._connection.heard_at, self._owed_since)
        if self._replies and now - max(self._served_at, self._owed_since) >= _LONGEST_WORK_SECONDS:
            raise TimeoutError("the relay does not reply")
        if self._replies and now - max(heard_at, self._pinged_at) >= self._silence_s / 3:
            if now - heard_at >= self._silence_s and self._pinged_at > heard_at:
                raise TimeoutError("the relay fell silent")
            self._pinged_at = now
            self._connection.ping()
        return self._silence_s / 12

    def _deliver(self, message: bytes) -> None:
        try:
            arrivals = list(wire.parcels(message))
        except DamagedError:
            raise RelayError("the relay sent a malformed message") from None
        with self._lock:
            self._served_at = time.monotonic()
            for channel, kind, body in arrivals:
                reply = self._replies.get(channel)
                if not reply or len(body) > (_LONGEST_PROBLEM if kind == Down.PROBLEM else reply.bytes_left):
                    raise RelayError("the relay sent more than was asked for")
                if kind != Down.MORE:
                    self._replies.pop(channel).is_over = True
                if kind == Down.LAST and reply.is_to_question:
                    self._decoding.add(channel)
                if body or kind != Down.MORE:
                    reply.bytes_left -= len(body)
                    reply.arrivals.put((kind, body))

    def _fail(self, failure: Exception) -> None:
        with self._lock:
            self.failure = self.failure or failure
            for reply in self._replies.values():
                reply.arrivals.put(self.failure)
            self._lock.notify_all()
