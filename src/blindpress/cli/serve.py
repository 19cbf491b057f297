"""``blindpress serve``."""

import argparse
import contextlib

from blindpress.cli import streams
from blindpress.service.http.server.process import (
    DEFAULT_IDLE_SECONDS,
    DEFAULT_MAX_BYTES,
    DEFAULT_MAX_CONNECTIONS,
    DEFAULT_PORT,
    serve,
)

EXAMPLES = """\
  blindpress serve --store archive --tokens tokens
  blindpress serve --store s3://archive/scans --host 0.0.0.0 --tls-cert relay.pem --tls-key relay.key
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--store", required=True, type=streams.location, metavar="URL", help="a folder, or a store such as s3://bucket"
    )
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
    parser.add_argument("--port", type=int, default=DEFAULT_PORT, help="0 takes a free one (default: %(default)s)")
    parser.add_argument(
        "--tokens",
        metavar="FOLDER",
        help="holds the three tokens, made on first start (default: $XDG_STATE_HOME/blindpress/tokens)",
    )
    parser.add_argument(
        "--max-bytes", type=int, default=DEFAULT_MAX_BYTES, metavar="N", help="the largest upload (default: 8 GiB)"
    )
    parser.add_argument("--quota", type=int, metavar="BYTES", help="the most that the store may hold")
    parser.add_argument(
        "--max-connections", type=int, default=DEFAULT_MAX_CONNECTIONS, metavar="N", help="(default: %(default)s)"
    )
    parser.add_argument(
        "--idle",
        dest="idle_s",
        type=float,
        default=DEFAULT_IDLE_SECONDS,
        metavar="SECONDS",
        help="drop a connection that does nothing for this long (default: %(default)s)",
    )
    parser.add_argument("--tls-cert", metavar="PEM", help="serve HTTPS with this certificate")
    parser.add_argument("--tls-key", metavar="PEM", help="the certificate's key, unless it is in the same file")


def run(arguments: argparse.Namespace) -> None:
    options = ("host", "port", "tokens", "max_bytes", "quota", "max_connections", "idle_s", "tls_cert", "tls_key")
    with contextlib.suppress(KeyboardInterrupt):  # This is how a server is meant to end.
        serve(arguments.store, **{name: getattr(arguments, name) for name in options})
