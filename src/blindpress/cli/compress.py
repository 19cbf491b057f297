"""``blindpress compress``."""

import argparse
import contextlib

import blindpress as bp
from blindpress.cli import batches, console, streams
from blindpress.cli.scheme_flags import add_scheme_flags, scheme_options
from blindpress.service import jobs, names
from blindpress.service.stores import open_store

EXAMPLES = """\
  blindpress compress page.blind -o small.blind                  # loses nothing
  blindpress compress page.blind --offer half -o preview.blind
  blindpress compress photo.blind --bpp 0.5 -o light.blind
  blindpress compress book.blind --pages 2-4,7 -o extract.blind
  blindpress compress scan.blind --receipt scan.receipt -o small.blind
  blindpress compress s3://archive/sealed -o s3://archive/small
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    streams.add_encrypted_input(parser)
    streams.add_output_flags(parser, "NAME.small.blind")
    cut = parser.add_mutually_exclusive_group()
    cut.add_argument("--offer", metavar="NAME", help="one of the offers that info lists (default: exact)")
    cut.add_argument(
        "--receipt", type=streams.location, help="cut exactly, as the key holder's receipt, or folder of them, says"
    )
    cut.add_argument("--bpp", type=float, metavar="RATE", help="the best that fits in this many bits for each pixel")
    cut.add_argument("--max-bytes", type=int, metavar="N", help="the best that fits in a file of this size")
    parser.add_argument("--pages", metavar="N", help="extract these pages, such as 2-4,7, as info numbers them")
    streams.add_threads_flag(parser)
    batches.add_batch_flags(parser)
    add_scheme_flags(parser, "Compress")


def run(arguments: argparse.Namespace) -> int:
    options = {name: getattr(arguments, name) for name in ("offer", "bpp", "max_bytes", "pages")} | scheme_options(
        arguments
    )
    if batches.wanted(arguments):
        return batches.run(arguments, jobs.Compress(options, arguments.receipt and open_store(arguments.receipt)))
    with (
        streams.open_input(arguments.receipt) if arguments.receipt else contextlib.nullcontext() as receipt,
        streams.open_input(arguments.input) as file,
        streams.open_output(arguments, f"{names.stem(arguments.input)}.small{names.SUFFIX}") as output,
        console.progress_bar("compressing") as progress,
    ):
        bp.compress_to(output, file, receipt=receipt, threads=arguments.threads, progress=progress, **options)
    return 0
