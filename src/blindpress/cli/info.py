"""``blindpress info``."""

import argparse
import itertools

import msgspec
from msgspec.structs import replace

import blindpress as bp
from blindpress.cli import console, streams
from blindpress.cli.keys import add_key_flag, load_key
from blindpress.cli.list import date
from blindpress.container.ranges import spelled
from blindpress.service.listing import described

EXAMPLES = """\
  blindpress info page.blind
  blindpress info photo.blind -k my.key     # with each lossy offer's PSNR
  blindpress info page.blind --json
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "input", type=streams.location, metavar="FILE", help="an encrypted file, or - for standard input"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    add_key_flag(
        parser,
        "with this key file, also show the original's name, date and signer, and the quality of the lossy offers",
    )


def run(arguments: argparse.Namespace) -> None:
    with streams.open_input(arguments.input) as file:
        start = file.tell()
        found = bp.info(file)
        if arguments.key:
            file.seek(start)
            found = described(file, key := load_key(arguments))
            file.seek(start)
            psnr_db = bp.qualities(file, key)
            found = replace(found, offers=[replace(offer, psnr_db=psnr_db.get(offer.name)) for offer in found.offers])
    if arguments.json:
        console.print_json(msgspec.to_builtins(found))
    else:
        _print_summary(found)
        _print_offers(found)


def _print_summary(found: "bp.Info") -> None:
    size = f"{found.bytes:,} bytes" + f", {found.bpp:.3f} bpp" * bool(found.pages)
    rows = [("scheme", found.scheme), ("size", size), ("id", found.id), ("version", str(found.version))]
    # Pages of one shape and with consecutive numbers share a row.
    for (_, *shape), run in itertools.groupby(
        enumerate(found.pages), lambda each: (each[1].number - each[0], *msgspec.structs.astuple(each[1])[:4])
    ):
        numbers = [page.number - 1 for _, page in run]
        label = spelled(numbers, found.page_count)
        label = label if len(found.pages) < found.page_count else label.partition(" of ")[0]
        rows.append((label, "{} x {} pixels of {} x {} bits".format(*shape)))
    rows += [("stored", f"{found.stored_bytes:,} bytes that are no page's")] * bool(found.stored_bytes)
    if original := found.original:
        rows += [("name", original.name or "-"), ("modified", date(original.modified))]
        rows += [("original", f"{original.bytes:,} bytes, SHA-256 {original.sha256}")] if original.sha256 else []
        rows += [
            ("keeps", ", without ".join([original.fidelity, *original.dropped])),
            ("signer", original.signer or "-"),
        ]
    elif found.signed:
        rows.append(("signer", "hidden"))
    console.print_table(rows, text_columns=2)


def _print_offers(found: "bp.Info") -> None:
    print()
    if not found.offers:
        print("no offers")
        return
    rows = [("offer", "bytes", "bpp", "PSNR" if any(offer.psnr_db for offer in found.offers) else "")]
    for offer in found.offers:
        quality = "" if offer.psnr_db is None else f"{offer.psnr_db:.2f} dB"
        rows.append((offer.name, f"{offer.bytes:,}", f"{offer.bpp:.3f}", quality))
    console.print_table(rows)
