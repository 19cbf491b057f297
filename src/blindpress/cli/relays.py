"""How the commands reach a relay."""

import argparse
import os
from typing import TYPE_CHECKING

from blindpress.cli import console
from blindpress.errors import UsageError
from blindpress.service.http import tokens

if TYPE_CHECKING:
    from blindpress.service.http.client.client import Client


def add_relay_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("url", metavar="URL", help="the relay, such as http://127.0.0.1:8484")
    parser.add_argument(
        "-t", "--token-file", metavar="FILE", help="holds the relay's token (default: the text of $BLINDPRESS_TOKEN)"
    )
    parser.add_argument(
        "--patience", type=float, default=60, metavar="SECONDS", help="how long to retry a dropped link (default: 60)"
    )


def report_traffic(client: "Client") -> None:
    """Say what has crossed the link of a client that is closed."""
    if (traffic := client.traffic).received_bytes:
        sizes = f"received {traffic.received_bytes:,} bytes and sent {traffic.sent_bytes:,}"
        console.say(f"{sizes}, in {traffic.requests:,} requests")


def connect(arguments: argparse.Namespace) -> "Client":
    """Return a client. A token is never an argument, which other users could read."""
    from blindpress.service.http.client.client import Client

    if arguments.token_file:
        token = tokens.load(arguments.token_file)
    elif setting := os.environ.get("BLINDPRESS_TOKEN"):
        token = tokens.parse(setting, "BLINDPRESS_TOKEN")
    else:
        raise UsageError("no token was given", "pass --token-file, or set BLINDPRESS_TOKEN; serve names their folder")
    return Client(arguments.url, token, patience_s=arguments.patience)
