"""``blindpress list``."""

import argparse
import datetime

import msgspec

import blindpress as bp
from blindpress.cli import console, streams
from blindpress.cli.keys import add_key_flag, load_key
from blindpress.files import quoted

EXAMPLES = """\
  blindpress list sealed
  blindpress list s3://archive/small -k my.key        # with the originals' names, dates and signers
  blindpress list sealed -k my.key --json
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", type=streams.location, metavar="FOLDER", help="a folder or a store")
    add_key_flag(parser, "with this key file, also show the originals' names, dates and signers")
    parser.add_argument("--json", action="store_true", help="print a line of JSON for each file")


def run(arguments: argparse.Namespace) -> int:
    key, status = load_key(arguments) if arguments.key else None, 0
    rows = [("file", "offers", *(("original", "modified", "signer") if key else ()), "pages", "bytes")]
    for listed in bp.list_files(arguments.input, key):
        if listed.error:
            console.say(f"{'' if listed.info else 'error: '}{quoted(listed.name)}: {listed.error}")
            status = status if listed.info else console.EXIT_FAILED
        if arguments.json:
            problem = {"error": type(listed.error).__name__, "cause": listed.error.cause} if listed.error else {}
            console.print_json({"file": listed.name, **msgspec.to_builtins(listed.info or {}), **problem})
        elif listed.info:
            rows.append(_row(listed.name, listed.info, with_original=bool(key)))
    if not arguments.json:
        console.print_table(rows, text_columns=len(rows[0]) - 2)
    return status


def _row(name: str, info: "bp.Info", *, with_original: bool) -> tuple[str, ...]:
    offers = [offer.name for offer in info.offers]
    pages = str(len(info.pages)) + f" of {info.page_count}" * (len(info.pages) < info.page_count)
    private: tuple[str, ...] = ("-",) * 3 * with_original
    if original := info.original:
        private = original.name or "-", date(original.modified), original.signer or "-"
    return (
        name,
        ",".join(offers if len(offers) < 8 else [offers[0], "...", offers[-1]]) or "-",
        *private,
        pages,
        f"{info.bytes:,}",
    )


def date(seconds: float | None) -> str:
    """Spell a time that may be anything, in the local zone."""
    try:
        return "-" if seconds is None else datetime.datetime.fromtimestamp(seconds).isoformat(" ", "seconds")
    except (OverflowError, OSError, ValueError):
        return "?"
