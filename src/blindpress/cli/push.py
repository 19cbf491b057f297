"""``blindpress push``."""

import argparse
import collections
import contextlib
import posixpath
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from blindpress.cli import console, relays, streams
from blindpress.errors import Error, RelayError, UsageError
from blindpress.files import naming, quoted
from blindpress.service import names
from blindpress.service.stores import open_store, split_if_one

if TYPE_CHECKING:
    from blindpress.service.http.client.client import Client

EXAMPLES = """\
  blindpress push page.blind http://127.0.0.1:8484 -t tokens/write.token
  blindpress push sealed https://relay.example --name 2024/scans           # a whole folder
  blindpress push page.receipt http://127.0.0.1:8484 --name page.blind     # has the relay cut its copy
  blindpress push outbox http://127.0.0.1:8484 --follow --remove -t tokens/camera.token
"""

_POLL_SECONDS, _RETRY_SECONDS = 0.25, 60


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs",
        nargs="+",
        type=streams.location,
        metavar="FILE",
        help="an encrypted file or a .receipt, a folder or store of them, or - for standard input",
    )
    relays.add_relay_arguments(parser)
    parser.add_argument("--name", help="of the object, or of the folder for several (default: the file's own)")
    parser.add_argument("-f", "--force", action="store_true", help="replace another file of the same name")
    parser.add_argument("--follow", action="store_true", help="watch a folder, and push each file once it is complete")
    parser.add_argument("--remove", action="store_true", help="remove each file once the relay holds it durably")


def run(arguments: argparse.Namespace) -> int:
    if arguments.follow and (arguments.force or len(arguments.inputs) > 1 or not streams.is_tree(arguments.inputs[0])):
        raise UsageError("--follow watches one folder, and replaces nothing", "name a folder, and leave out --force")
    if arguments.remove and streams.PIPE in arguments.inputs:
        raise UsageError("standard input cannot be removed", "leave out --remove")
    with relays.connect(arguments) as client:
        if not arguments.follow:
            return _push_all(client, arguments)
        with contextlib.suppress(KeyboardInterrupt):  # This is how following is meant to end.
            _follow(client, arguments)
    return 0


def _push_all(client: "Client", arguments: argparse.Namespace) -> int:
    totals: collections.Counter[str] = collections.Counter()
    sources: dict[tuple[str, bool], str] = {}
    for source, name in _uploads(arguments.inputs, arguments.name):
        try:
            if (other := sources.setdefault((name, source.endswith(names.RECEIPT_SUFFIX)), source)) != source:
                raise UsageError(f"{quoted(source)} and {quoted(other)} would both be {quoted(name)}")
            totals[_push(client, arguments, source, name)] += 1
        except RelayError:  # The next file would fare no better.
            raise
        except Error as error:
            console.complain(error)
            totals["failed"] += 1
    if totals.total() != 1:
        summary = ", ".join(f"{count:,} {outcome}" for outcome, count in totals.items())
        console.say(summary or f"error: no file ends in {names.SUFFIX} or {names.RECEIPT_SUFFIX}")
    return console.EXIT_FAILED if totals["failed"] or not totals else 0


def _follow(client: "Client", arguments: argparse.Namespace) -> NoReturn:
    """Wait out a relay that is down or full, and come back later to a file that it refuses."""
    from blindpress.service.http.client.following import RETRY_SECONDS, Outage
    from blindpress.service.http.client.link import DownError
    from blindpress.service.http.wire import FullError, TokenError
    from blindpress.service.outbox import Outbox

    outbox, outage = Outbox(open_store(arguments.inputs[0])), Outage()
    while True:
        for item in outbox.ready():
            try:
                _push(client, arguments, outbox.store.locate(item.name), _object(arguments.name, item.name))
            except (DownError, FullError, TokenError) as error:
                outage.note(error)
                time.sleep(RETRY_SECONDS)
                break
            except Error as error:
                console.complain(error)
                outbox.settle(item, _RETRY_SECONDS)
            else:
                outage.cause = ""
                outbox.settle(item)
        time.sleep(_POLL_SECONDS)


def _push(client: "Client", arguments: argparse.Namespace, source: str, name: str) -> str:
    """Send one file, and say what became of it. One that has changed meanwhile is not removed."""
    store, inner = split_if_one(source) if arguments.remove else (None, "")
    before = store and inner and store.find(inner)
    with naming(source), streams.open_input(source) as file:
        is_receipt = source.endswith(names.RECEIPT_SUFFIX)
        stored = client.send_receipt(file, name) if is_receipt else client.push(file, name, force=arguments.force)
    outcome = "stored" if stored.changed else "delivered and deleted" if stored.deleted else "already there"
    console.say(f"{quoted(stored.name)} is {outcome}" + f", in {stored.bytes:,} bytes" * (not stored.deleted))
    if store and before and store.find(inner) == before:
        store.delete(inner)
    return outcome


def _uploads(inputs: list[str], chosen: str | None) -> Iterator[tuple[str, str]]:
    """Yield the location of each file, and the name of its object."""
    if streams.PIPE in inputs and (len(inputs) > 1 or not chosen):
        raise UsageError("standard input has no name", "push it by itself, with --name")
    for source in inputs:
        if streams.is_tree(source):
            store = open_store(source)
            for item in store.walk():
                if item.name.endswith((names.SUFFIX, names.RECEIPT_SUFFIX)) or item.problem:
                    yield store.locate(item.name), _object(chosen, item.name)
        elif chosen and len(inputs) == 1 and not chosen.endswith("/"):
            yield source, chosen
        else:
            yield source, _object(chosen, Path(source).name)


def _object(folder: str | None, name: str) -> str:
    """Return the object that an encrypted file, or its receipt, belongs to."""
    stem = name.removesuffix(names.RECEIPT_SUFFIX).removesuffix(names.SUFFIX)
    return posixpath.join(folder or "", stem + names.SUFFIX)
