"""One WebSocket to a relay, which counts every byte that its socket carries, TLS and handshakes included."""

import base64
import contextlib
import ipaddress
import selectors
import socket
import ssl
import time
import urllib.parse
from dataclasses import dataclass

from websockets.client import ClientProtocol
from websockets.frames import Frame, Opcode
from websockets.http11 import Response
from websockets.protocol import State
from websockets.uri import WebSocketURI

from blindpress.errors import UsageError
from blindpress.service.http import wire

_READ_BYTES = 1 << 16
_LARGEST_MESSAGE = 4 * wire.MAX_CHANNELS * wire.PARCEL_BYTES


@dataclass
class Traffic:
    """Commands and questions, and the bytes of the TCP streams that carried them."""

    requests: int = 0
    sent_bytes: int = 0
    received_bytes: int = 0


@dataclass(frozen=True)
class Address:
    host: str
    port: int
    is_secure: bool
    path: str

    @classmethod
    def parse(cls, url: str) -> "Address":
        with contextlib.suppress(ValueError):
            parts = urllib.parse.urlsplit(url)
            if parts.scheme in ("http", "https") and parts.hostname and "@" not in parts.netloc and not parts.query:
                is_secure, path = parts.scheme == "https", urllib.parse.quote(parts.path.rstrip("/"), "/%")
                host = parts.hostname.encode("idna").decode()
                return cls(host, parts.port or (443 if is_secure else 80), is_secure, path + wire.LINK_PATH)
        raise UsageError("the relay's URL is malformed", "give one such as http://127.0.0.1:8484, with no password")

    def proxy(self) -> urllib.parse.SplitResult | None:
        """Return the environment's HTTP proxy. None may see the token of a relay on this machine."""
        with contextlib.suppress(ValueError):
            if self.host == "localhost" or ipaddress.ip_address(self.host).is_loopback:
                return None
        from urllib.request import getproxies, proxy_bypass

        url = getproxies().get("https" if self.is_secure else "http") or getproxies().get("all")
        if not url or proxy_bypass(self.host):
            return None
        proxy = urllib.parse.urlsplit(url if "://" in url else f"http://{url}")
        if proxy.scheme != "http" or not proxy.hostname:
            raise UsageError("the environment's proxy is not an http:// one", "change it, or add the relay to no_proxy")
        return proxy


class RefusedError(ConnectionError):
    """The other end answered in HTTP, and did not open a WebSocket."""

    def __init__(self, status: int, body: bytes) -> None:
        super().__init__(f"it answered with status {status}")
        self.status, self.body = status, body


class Connection:
    """For one thread, which another may `wake`. Every failure is an `OSError`.

    Attributes
    ----------
    heard_at
        When the last byte came, by `time.monotonic`.
    """

    def __init__(self, address: Address, token: str, traffic: Traffic, timeout_s: float) -> None:
        self._traffic, self._unsent, self._fragments = traffic, bytearray(), bytearray()
        self._tls: ssl.SSLObject | None = None
        self._deadline, proxy = time.monotonic() + timeout_s, address.proxy()
        with contextlib.ExitStack() as stack:
            peer = (proxy.hostname, proxy.port or 80) if proxy else (address.host, address.port)
            self._socket = stack.enter_context(socket.create_connection(peer, timeout_s))
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._bell, self._ear = map(stack.enter_context, socket.socketpair())
            self._selector = stack.enter_context(selectors.DefaultSelector())
            for each in self._socket, self._ear, self._bell:
                each.setblocking(False)
            for each in self._socket, self._ear:
                self._selector.register(each, selectors.EVENT_READ)
            if proxy:
                self._open_tunnel(proxy, address)
            if address.is_secure:
                self._start_tls(address.host)
            self._upgrade(address, token)
            self._closing = stack.pop_all()

    @property
    def backlog(self) -> int:
        """The bytes that the socket has yet to take."""
        return len(self._unsent)

    def send(self, message: bytes) -> None:
        self._protocol.send_binary(message)
        self._queue_output()

    def ping(self) -> None:
        self._protocol.send_ping(b"")
        self._queue_output()

    def wake(self) -> None:
        with contextlib.suppress(OSError):
            self._bell.send(b"\0")

    def poll(self, timeout_s: float) -> list[bytes]:
        """Send and receive what can be, waiting no longer than this. Return the messages that have come whole."""
        if self._protocol.state is not State.OPEN:
            raise ConnectionError(str(self._protocol.parser_exc or "the relay closed the connection"))
        messages = []
        for frame in self._events(self._exchange(timeout_s)):
            if isinstance(frame, Frame) and frame.opcode in (Opcode.BINARY, Opcode.CONT):
                self._fragments += frame.data
                if frame.fin:
                    messages.append(bytes(self._fragments))
                    self._fragments.clear()
        return messages

    def close(self, farewell_s: float = 0) -> None:
        """Give the relay this long to close its end too."""
        self._deadline = time.monotonic() + farewell_s
        with self._closing, contextlib.suppress(OSError):
            if farewell_s and self._protocol.state is State.OPEN:
                self._protocol.send_close()
                self._queue_output()
                while True:  # Until the relay hangs up.
                    self._await_bytes()

    def _open_tunnel(self, proxy: urllib.parse.SplitResult, address: Address) -> None:
        target = f"[{address.host}]:{address.port}" if ":" in address.host else f"{address.host}:{address.port}"
        lines, reply = [f"CONNECT {target} HTTP/1.1", f"Host: {target}"], b""
        if proxy.username:
            login = urllib.parse.unquote_to_bytes(f"{proxy.username}:{proxy.password or ''}")
            lines.append(f"Proxy-Authorization: Basic {base64.b64encode(login).decode()}")
        self._unsent += "\r\n".join([*lines, "", ""]).encode()
        while b"\r\n\r\n" not in reply and len(reply) < _READ_BYTES:
            reply += self._await_bytes()
        if reply.split()[1:2] != [b"200"]:
            raise ConnectionError(f"the proxy answered {reply.splitlines()[0][:80].decode('latin-1')!r}")

    def _start_tls(self, host: str) -> None:
        """TLS runs in memory, where its bytes can be counted."""
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._tls = ssl.create_default_context().wrap_bio(self._incoming, self._outgoing, server_hostname=host)
        while True:
            with contextlib.suppress(ssl.SSLWantReadError):
                return self._tls.do_handshake()
            self._unsent += self._outgoing.read()
            self._incoming.write(self._await_bytes())

    def _upgrade(self, address: Address, token: str) -> None:
        uri = WebSocketURI(address.is_secure, address.host, address.port, address.path, "")
        self._protocol = protocol = ClientProtocol(uri, max_size=_LARGEST_MESSAGE)
        request = protocol.connect()
        request.headers["Authorization"] = f"Bearer {token}"
        protocol.send_request(request)
        self._queue_output()
        events: list[object] = []
        while not events and not protocol.handshake_exc:
            events = self._events(self._await_bytes())
        if protocol.handshake_exc:
            response = events[0] if events else None
            raise RefusedError(
                *(response.status_code, bytes(response.body)) if isinstance(response, Response) else (0, b"")
            )

    def _events(self, data: bytes) -> list[object]:
        if self._tls:
            self._incoming.write(data)
            data = b""
            with contextlib.suppress(ssl.SSLWantReadError):
                while plain := self._tls.read(_READ_BYTES):
                    data += plain
        self._protocol.receive_data(data)
        self._queue_output()
        return list(self._protocol.events_received())

    def _queue_output(self) -> None:
        data = b"".join(self._protocol.data_to_send())
        if self._tls and data:
            self._tls.write(data)
        self._unsent += self._outgoing.read() if self._tls else data

    def _await_bytes(self) -> bytes:
        while (left := self._deadline - time.monotonic()) > 0:
            if data := self._exchange(left):
                return data
        raise TimeoutError("timed out")

    def _exchange(self, timeout_s: float) -> bytes:
        self._selector.modify(self._socket, selectors.EVENT_READ | selectors.EVENT_WRITE * bool(self._unsent))
        data = b""
        for key, events in self._selector.select(max(timeout_s, 0)):
            with contextlib.suppress(BlockingIOError):
                if key.fileobj is self._ear:
                    self._ear.recv(_READ_BYTES)
                    continue
                if events & selectors.EVENT_READ:
                    if not (data := self._socket.recv(_READ_BYTES)):
                        raise ConnectionError("the relay closed the connection")
                    self._traffic.received_bytes += len(data)
                    self.heard_at = time.monotonic()
                elif events & selectors.EVENT_WRITE:
                    self._traffic.sent_bytes += (taken := self._socket.send(self._unsent))
                    del self._unsent[:taken]
        return data
