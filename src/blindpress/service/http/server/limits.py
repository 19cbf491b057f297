"""Limits on connections, which Uvicorn lacks: it counts only requests, and waits for ever for the first."""

import asyncio
from typing import Any

from uvicorn.protocols.http.h11_impl import H11Protocol

from blindpress.service.http.server.gateway import Gateway

_BUSY = b"HTTP/1.1 503 Service Unavailable\r\nRetry-After: 1\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"
_LINGER_SECONDS = 1  # Closing before the request has been read would reset the connection, and lose the answer.


def limited_protocol(gateway: Gateway, max_connections: int) -> type[asyncio.Protocol]:
    class Limited(H11Protocol):
        _is_refused = False

        def connection_made(self, transport: Any) -> None:
            super().connection_made(transport)
            if len(self.connections) > max_connections:
                self._is_refused = True
                self.connections.discard(self)
                gateway.turned_away.inc()
                transport.write(_BUSY)
                self.loop.call_later(_LINGER_SECONDS, transport.abort)
            else:
                self._watch(transport, None)

        def data_received(self, data: bytes) -> None:
            if not self._is_refused:
                super().data_received(data)

        def _watch(self, transport: Any, before: object) -> None:
            """Drop a connection that has spent a whole period without a request's head, or without taking a byte.

            This goes on after an upgrade, when the link itself sees to all but a client that does not read.
            """
            is_http = transport.get_protocol() is self
            is_waiting = is_http and (self.cycle is None or self.cycle.response_complete)
            unsent = transport.get_write_buffer_size()
            now = (self.cycle, unsent) if is_waiting or unsent else None
            if now and now == before:
                transport.abort()
            elif unsent or not transport.is_closing():
                self.loop.call_later(gateway.idle_s, self._watch, transport, now)

    return Limited
