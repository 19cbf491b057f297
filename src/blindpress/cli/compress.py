"""``blindpress compress``."""

import argparse
from pathlib import Path

from blindpress.cli import console, streams
from blindpress.cli.scheme_flags import add_scheme_flags, scheme_options

EXAMPLES = """\
  blindpress compress page.blind -o small.blind                  # loses nothing
  blindpress compress page.blind --offer half -o preview.blind
  blindpress compress photo.blind --bpp 0.5 -o light.blind
  blindpress compress scan.blind --receipt scan.receipt -o small.blind
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="FILE", help="an encrypted file, or - for standard input")
    streams.add_output_flags(parser, "NAME.small.blind")
    cut = parser.add_mutually_exclusive_group()
    cut.add_argument("--offer", metavar="NAME", help="one of the offers that info lists (default: exact)")
    cut.add_argument("--receipt", help="cut exactly, as the key holder's receipt says")
    cut.add_argument("--bpp", type=float, metavar="RATE", help="the best that fits in this many bits for each pixel")
    cut.add_argument("--max-bytes", type=int, metavar="N", help="the best that fits in a file of this size")
    streams.add_threads_flag(parser)
    add_scheme_flags(parser, "Compress")


def run(arguments: argparse.Namespace) -> None:
    from blindpress.relay import compress_to

    options = {name: getattr(arguments, name) for name in ("offer", "receipt", "bpp", "max_bytes")}
    options |= scheme_options(arguments)
    with (
        streams.open_input(arguments.input) as file,
        streams.open_output(arguments, f"{Path(arguments.input).name.removesuffix('.blind')}.small.blind") as output,
        console.progress_bar("compressing") as progress,
    ):
        compress_to(output, file, threads=arguments.threads, progress=progress, **options)
