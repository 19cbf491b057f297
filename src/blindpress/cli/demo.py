"""``blindpress demo``."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from blindpress import files
from blindpress.cli import console, sheets, streams
from blindpress.native.workers import thread_count

if TYPE_CHECKING:
    from blindpress.lab.demo import Showing

EXAMPLES = """\
  blindpress demo                       # on a stand-in document and photograph
  blindpress demo page.tif -o page-demo.png
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "input", nargs="?", type=Path, metavar="IMAGE", help="its first page is used (default: two stand-ins)"
    )
    sheets.add_sheet_flags(parser, "demo.png")
    streams.add_threads_flag(parser)


def run(arguments: argparse.Namespace) -> None:
    from blindpress.lab import demo
    from blindpress.lab.bench.timing import Stopwatch
    from blindpress.lab.pictures import read_pictures

    threads, stopwatch, image = thread_count(arguments.threads), Stopwatch(), arguments.input
    with sheets.sheet(arguments) as rows:
        pictures = {files.quoted(image): next(read_pictures(image))} if image else demo.stand_ins()
        for name, picture in pictures.items():
            print(f"{name}, {picture.shape[1]} x {picture.shape[0]} pixels\n", flush=True)
            showing = demo.show(name, picture, threads, stopwatch)
            _print_table(showing)
            rows.append(showing.strip)
        print(
            f"Every pixel came back. Times are warm, on {threads} thread{'s' * (threads > 1)}; compiling and loading "
            f"took {stopwatch.first_run_seconds:.1f} s more.",
            flush=True,
        )
        if not image:
            print("Drawn pictures shrink more than real ones: try blindpress demo IMAGE on your own.", flush=True)


def _print_table(showing: "Showing") -> None:
    ours = showing.ours

    def line(label: str, size: int | None, seconds: float | None) -> list[str]:
        sizes = ["", ""] if size is None else [f"{size:,}", f"{8 * size / ours.pixels:.3f}"]
        return [f"  {label}", *sizes, "" if seconds is None else f"{seconds:.3f}"]

    console.print_table(
        [
            ["", "bytes", "bpp", "seconds"],
            line("owner: encrypt", showing.sealed_bytes, ours.encrypt_seconds),
            line("relay: compress, with no key", ours.bytes, ours.compress_seconds),
            line("receiver: decrypt", None, ours.decrypt_seconds),
            line("ZIP of the ciphertext", showing.zipped_bytes, None),
            *(line(f"{row.method}, unencrypted, there and back", row.bytes, row.seconds) for row in showing.rivals),
        ]
    )
    print(flush=True)
