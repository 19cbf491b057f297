"""Requests to a relay, repeated when the link drops. No answer is trusted, not even in its size."""

import contextlib
import ipaddress
import logging
import time
import urllib.parse
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import msgspec

from blindpress.errors import MissingExtraError, RelayError, UsageError
from blindpress.files import quoted
from blindpress.service.http import wire

try:
    import httpx
except ImportError:
    raise MissingExtraError.of("talking to a relay", "server") from None

Answer = TypeVar("Answer")

MAX_JSON_BYTES = 16 << 20
_TIMEOUT = httpx.Timeout(300, connect=10)  # The relay compresses a whole upload before it answers.
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.1, 5.0
_PASSING_STATUSES = (408, 429, 502, 503, 504)
_HINTS = {401: "give a token from the folder that serve names", 403: "use the relay's write.token"}


@dataclass
class Traffic:
    """What has crossed the link, HTTP's own headers aside."""

    requests: int = 0
    sent_bytes: int = 0
    received_bytes: int = 0


class _PassingError(RelayError):
    """A failure that waiting may cure."""


class Link:
    """A connection to one relay. See `client.Client` for the parameters."""

    def __init__(self, url: str, token: str, patience_s: float) -> None:
        try:
            address = httpx.URL(url)
        except httpx.InvalidURL:
            address = httpx.URL()
        if address.scheme not in ("http", "https") or not address.host or address.userinfo or address.query:
            raise UsageError("the relay's URL is malformed", "give one such as http://127.0.0.1:8484, with no password")
        self.url, self.traffic = url.rstrip("/"), Traffic()
        self._patience_s, self._reached = patience_s, False
        self._http = httpx.Client(
            headers={"Authorization": f"Bearer {token}", "Accept-Encoding": "identity"},
            timeout=_TIMEOUT,
            # A transport of our own ignores the environment's proxies, which must not see a local relay's token.
            # Plain HTTP has no certificate to verify, and is spared loading the authorities.
            transport=httpx.HTTPTransport(verify=address.scheme == "https") if _is_loopback(address.host) else None,
        )
        for needless in "Accept", "Connection", "User-Agent":  # A pull makes many small requests over a thin link.
            del self._http.headers[needless]

    def close(self) -> None:
        self._http.close()

    def persist(self, attempt: Callable[[], Answer], headway: Callable[[], int] = lambda: 0) -> Answer:
        """Repeat an attempt until it ends well, or the link has been down for too long with no `headway`."""
        pause, waited, done = _FIRST_PAUSE_SECONDS, 0.0, headway()
        while True:
            try:
                return attempt()
            except (httpx.TransportError, _PassingError) as error:
                if headway() > done:
                    pause, waited, done = _FIRST_PAUSE_SECONDS, 0.0, headway()
                reason = error.cause if isinstance(error, _PassingError) else str(error) or type(error).__name__
                if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout) and not self._reached:
                    raise RelayError(
                        f"cannot reach {quoted(self.url)}: {reason}", "check the URL, and that the relay runs"
                    ) from None
                if waited >= self._patience_s:
                    raise RelayError(f"gave up on {quoted(self.url)}: {reason}", "run again to resume") from None
                if not waited:
                    logging.getLogger("blindpress").info(f"the link failed ({reason}); trying again")
            time.sleep(pause)
            pause, waited = min(2 * pause, _LONGEST_PAUSE_SECONDS), waited + pause

    @contextlib.contextmanager
    def request(self, method: str, route: str, name: str = "", **options: Any) -> Iterator[httpx.Response]:
        """Make one attempt, and give the response unless it is a failure."""
        path = f"{route}/{urllib.parse.quote(wire.check_name(name))}" if name else route
        self.traffic.requests += 1
        with self._http.stream(method, f"{self.url}{wire.PREFIX}/{path}", **options) as response:
            self._reached = True
            self.traffic.sent_bytes += int(response.request.headers.get("content-length", 0))
            if not response.is_success:
                raise self._failure(response)
            yield response

    def chunks(self, response: httpx.Response, limit: int) -> Iterator[bytes]:
        """Yield a body as it comes, never inflated and never past `limit` bytes."""
        for chunk in response.iter_raw():
            self.traffic.received_bytes += len(chunk)
            if (limit := limit - len(chunk)) < 0:
                raise RelayError(f"{quoted(self.url)} sent more than was asked for")
            yield chunk

    def call(
        self, method: str, route: str, name: str, limit: int, body: Callable[[], Any] = lambda: b"", **rest: Any
    ) -> bytes:
        """Return the whole answer to a request, whose body is made afresh for each attempt."""

        def attempt() -> bytes:
            with self.request(method, route, name, content=body(), **rest) as response:
                return b"".join(self.chunks(response, limit))

        return self.persist(attempt)

    def parse(self, answer: bytes, kind: type[Answer]) -> Answer:
        try:
            return msgspec.json.decode(answer, type=kind)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            raise RelayError(f"{quoted(self.url)} does not answer as a blindpress relay", "check the URL") from None

    def _failure(self, response: httpx.Response) -> Exception:
        status, body = response.status_code, b"".join(self.chunks(response, MAX_JSON_BYTES))
        try:
            problem = self.parse(body, wire.Problem)
        except RelayError as error:
            problem = wire.Problem("RelayError", f"{quoted(self.url)} answered with status {status}", error.hint)
        if status in _PASSING_STATUSES:
            return _PassingError(problem.cause)
        return RelayError(problem.cause, _HINTS[status]) if status in _HINTS else problem.exception()


def _is_loopback(host: str) -> bool:
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"
