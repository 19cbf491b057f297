"""``blindpress push``."""

import argparse
import collections
import functools
import posixpath
from collections.abc import Iterator
from pathlib import Path

from blindpress.cli import console, relays, streams
from blindpress.errors import Error, RelayError, UsageError
from blindpress.files import naming, quoted
from blindpress.service import names
from blindpress.service.stores import open_store

EXAMPLES = """\
  blindpress push page.blind http://127.0.0.1:8484 -t tokens/write.token
  blindpress push sealed https://relay.example --name 2024/scans           # a whole folder
  blindpress push page.receipt http://127.0.0.1:8484 --name page.blind     # has the relay cut its copy
"""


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


def run(arguments: argparse.Namespace) -> int:
    totals: collections.Counter[str] = collections.Counter()
    sources: dict[tuple[str, bool], str] = {}
    with relays.connect(arguments) as client:
        for source, name in _uploads(arguments.inputs, arguments.name):
            is_receipt = source.endswith(names.RECEIPT_SUFFIX)
            try:
                if (other := sources.setdefault((name, is_receipt), source)) != source:
                    raise UsageError(f"{quoted(source)} and {quoted(other)} would both be {quoted(name)}")
                with naming(source), streams.open_input(source) as file:
                    send = client.send_receipt if is_receipt else functools.partial(client.push, force=arguments.force)
                    stored = send(file, name)
            except RelayError:  # The next file would fare no better.
                raise
            except Error as error:
                console.complain(error)
                totals["failed"] += 1
            else:
                outcome = "stored" if stored.changed else "already there"
                console.say(f"{quoted(stored.name)} is {outcome}, in {stored.bytes:,} bytes")
                totals[outcome] += 1
    if totals.total() != 1:
        summary = ", ".join(f"{count:,} {outcome}" for outcome, count in totals.items())
        console.say(summary or f"error: no file ends in {names.SUFFIX} or {names.RECEIPT_SUFFIX}")
    return console.EXIT_FAILED if totals["failed"] or not totals else 0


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
