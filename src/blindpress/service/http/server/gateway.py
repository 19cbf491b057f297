"""What the HTTP routes and the link share: the store, the tokens, the limits, the log and the metrics."""

import logging
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from blindpress import errors
from blindpress.files import printable, quoted
from blindpress.service.http import wire
from blindpress.service.http.server.archive import Archive
from blindpress.service.http.tokens import Tokens
from blindpress.service.stores import StoreError

log = logging.getLogger("blindpress")

_LONGEST_LOGGED = 1000


@dataclass
class Visit:
    """One request, or all the questions about one page. `action` is one of a few words, and `name` the client's."""

    client: str
    role: str | None
    action: str
    name: str = ""
    status: int = 200
    received: int = 0
    sent: int = 0
    started: float = field(default_factory=time.monotonic)


class Gateway:
    def __init__(self, archive: Archive, tokens: Tokens, max_bytes: int, idle_s: float) -> None:
        self.archive, self.tokens, self.max_bytes, self.idle_s = archive, tokens, max_bytes, idle_s
        self.metrics = registry = CollectorRegistry()
        self._requests = Counter("blindpress_requests", "Requests.", ["action", "status"], registry=registry)
        self._seconds = Histogram("blindpress_request_seconds", "How long they took.", ["action"], registry=registry)
        self._bytes = Counter("blindpress_body_bytes", "Bytes of their bodies.", ["direction"], registry=registry)
        self.connections = Gauge("blindpress_connections", "Open connections.", registry=registry)
        self.turned_away = Counter("blindpress_refused_connections", "Those past the limit.", registry=registry)
        registry.register(_Holdings(archive))
        ProcessCollector(registry=registry)

    def check_size(self, size: int) -> None:
        if size > self.max_bytes:
            raise errors.LimitError(f"the relay takes at most {self.max_bytes:,} bytes here", "see serve --max-bytes")

    def record(self, visit: Visit) -> None:
        seconds = time.monotonic() - visit.started
        self._requests.labels(visit.action, visit.status).inc()
        self._seconds.labels(visit.action).observe(seconds)
        self._bytes.labels("in").inc(visit.received)
        self._bytes.labels("out").inc(visit.sent)
        name = quoted(self.tokens.redacted(visit.name)[:_LONGEST_LOGGED].replace('"', "%22"))
        sizes = f"in={visit.received} out={visit.sent} {seconds:.3f}s"
        log.info(f"{printable(visit.client)} {visit.role or '-'} {visit.action} {name} {visit.status} {sizes}")

    def problem(self, error: Exception) -> tuple[int, wire.Problem]:
        """Return the status and the body that tell a client of a failure."""
        for kind, status in wire.STATUSES.items():
            if isinstance(error, kind):
                public = next(each for each in type(error).__mro__ if each.__module__ == errors.__name__)
                return status, wire.Problem(public.__name__, error.cause, error.hint)
        # The cause names paths and endpoints, which are the operator's business.
        is_known = isinstance(error, errors.Error | OSError)
        log.error(self.tokens.redacted(printable(f"error: {error if is_known else repr(error)}")))
        cause = "the relay cannot use its store" if is_known else "the relay failed"
        return 503 if isinstance(error, StoreError) else 500, wire.Problem("RelayError", cause, "see the relay's log")


class _Holdings(Collector):
    def __init__(self, archive: Archive) -> None:
        self._quota = archive.quota

    def collect(self) -> Iterator[GaugeMetricFamily]:
        objects, size = self._quota.usage()
        yield GaugeMetricFamily("blindpress_objects", "Objects in the store.", objects)
        yield GaugeMetricFamily("blindpress_stored_bytes", "Their bytes.", size)
        if self._quota.limit is not None:
            yield GaugeMetricFamily("blindpress_quota_bytes", "The most that they may take.", self._quota.limit)
