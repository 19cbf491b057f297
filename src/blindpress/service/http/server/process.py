"""Running the relay as a process."""

import ipaddress
import logging
import math
import numbers
import socket
import ssl

from blindpress import files
from blindpress.arguments import check_types
from blindpress.errors import Error, FileAccessError, MissingExtraError, UsageError
from blindpress.service import state
from blindpress.service.http import wire
from blindpress.service.http.tokens import Tokens
from blindpress.service.stores import Folder, Store, open_store

DEFAULT_PORT = 8484
DEFAULT_MAX_BYTES = 8 << 30  # The largest page, in 16 bits with alpha, takes 5.6 GB before it is compressed.
DEFAULT_MAX_CONNECTIONS = 256
DEFAULT_IDLE_SECONDS = 75

_SHUTDOWN_SECONDS = 10

log = logging.getLogger("blindpress")


def serve(
    store: files.PathLike,
    *,
    host: str = "127.0.0.1",
    port: int = DEFAULT_PORT,
    tokens: files.PathLike | None = None,
    max_bytes: int = DEFAULT_MAX_BYTES,
    quota: int | None = None,
    max_connections: int = DEFAULT_MAX_CONNECTIONS,
    idle_s: float = DEFAULT_IDLE_SECONDS,
    tls_cert: files.PathLike | None = None,
    tls_key: files.PathLike | None = None,
) -> None:
    """Run a keyless relay until the process is interrupted.

    Parameters
    ----------
    store
        A folder or an fsspec URL.
    port
        0 takes any free port. The address is logged.
    tokens
        The folder of ``read.token``, ``write.token`` and ``camera.token``, which are made if they are missing. By
        default it is ``$XDG_STATE_HOME/blindpress/tokens``.
    max_bytes
        The largest upload.
    quota
        The most bytes that the store may hold.
    max_connections, idle_s
        How many clients may be connected at once, and how long one may do nothing.
    tls_cert, tls_key
        PEM files, to serve HTTPS. The key may be in the certificate's file.
    """
    try:
        import uvicorn

        from blindpress.service.http.server.app import create_app
        from blindpress.service.http.server.gateway import Gateway
        from blindpress.service.http.server.limits import limited_protocol
    except ImportError:
        raise MissingExtraError.of("the server", "server") from None
    from blindpress.service.http.server.archive import Archive

    check_types(host=(host, str), port=(port, int), max_bytes=(max_bytes, numbers.Real))
    check_types(quota=(quota, int | None), max_connections=(max_connections, int), idle_s=(idle_s, numbers.Real))
    limits = {"max_bytes": max_bytes, "quota": quota, "max_connections": max_connections, "idle_s": idle_s}
    for name, value in limits.items():
        if value is not None and not value > 0:
            raise UsageError(f"{name} is {value}", "give a number above 0")
    if tls_key and not tls_cert:
        raise UsageError("the TLS key has no certificate", "pass --tls-cert too")
    token_folder = tokens or state.folder() / "tokens"
    gateway = Gateway(Archive(_made_store(store), quota), Tokens(token_folder), max_bytes, idle_s)
    gateway.archive.probe()  # Wrong credentials are to show now, and not at the first upload.
    config = uvicorn.Config(
        create_app(gateway),
        http=limited_protocol(gateway, max_connections),
        ws="websockets-sansio",
        ws_max_size=wire.MAX_MESSAGE_BYTES,
        ws_ping_interval=None,  # The client pings, and only while it waits.
        ws_per_message_deflate=False,
        lifespan="off",
        log_level="warning",
        timeout_keep_alive=math.ceil(idle_s),
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
        server_header=False,
        date_header=False,
        ssl_certfile=tls_cert,
        ssl_keyfile=tls_key,
    )
    try:
        config.load()
    except (ssl.SSLError, OSError) as error:
        raise FileAccessError(f"cannot load the TLS certificate and key: {error}", "give PEM files") from None
    with _listen(host, port) as listener:
        address, port = listener.getsockname()[:2]
        if not tls_cert and not ipaddress.ip_address(address).is_loopback:
            log.warning("tokens will cross the network in the clear; pass --tls-cert, or put a TLS proxy in front")
        log.info(f"the tokens are in {files.quoted(token_folder)}")
        protocol, bracketed = "https" if tls_cert else "http", f"[{address}]" if ":" in address else address
        log.info(f"listening on {protocol}://{bracketed}:{port}")
        server = uvicorn.Server(config)
        gateway.connections.set_function(lambda: len(server.server_state.connections))
        server.run([listener])


def _made_store(location: files.PathLike) -> Store:
    store = open_store(location)
    if isinstance(store, Folder):
        with files.accessing("use the store", location):
            files.make_folder(store.path)
    return store


def _listen(host: str, port: int) -> socket.socket:
    if not host or port not in range(1 << 16):
        raise UsageError(f"{host}:{port} is not an address to listen on")
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise Error(f"cannot listen on {host}:{port}: {error.strerror}", "choose another --host or --port") from None
    # Connections inherit this. Without it, a body waits 40 ms for the acknowledgement of its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
