"""``blindpress info``."""

import argparse
import itertools

import msgspec
from msgspec.structs import replace

import blindpress as bp
from blindpress.cli import console, streams
from blindpress.cli.keys import add_key_flag, load_key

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
    add_key_flag(parser, "with this key file, also show the quality of the lossy offers")


def run(arguments: argparse.Namespace) -> None:
    with streams.open_input(arguments.input) as file:
        start = file.tell()
        found = bp.info(file)
        if arguments.key:
            file.seek(start)
            psnr_db = bp.qualities(file, load_key(arguments))
            found = replace(found, offers=[replace(offer, psnr_db=psnr_db.get(offer.name)) for offer in found.offers])
    if arguments.json:
        print(msgspec.json.encode(found).decode())
    else:
        _print_summary(found)
        _print_offers(found)


def _print_summary(found: "bp.Info") -> None:
    rows = [("scheme", found.scheme), ("size", f"{found.bytes:,} bytes, {found.bpp:.3f} bpp"), ("id", found.id)]
    first = 1
    for shape, run in itertools.groupby(found.pages, lambda page: (page.width, page.height, page.channels, page.depth)):
        last = first + len(list(run)) - 1
        label = f"page {first}" if first == last else f"pages {first}-{last}"
        rows.append((label, "{} x {} pixels of {} x {} bits".format(*shape)))
        first = last + 1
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
