"""``blindpress receipt``."""

import argparse
from pathlib import Path

from blindpress.cli import console, streams
from blindpress.cli.keys import add_key_flag, load_key

EXAMPLES = """\
  blindpress receipt scan.blind -k my.key -o scan.receipt                # the key holder
  blindpress compress scan.blind --receipt scan.receipt -o small.blind   # the relay
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="FILE", help="an encrypted file, or - for standard input")
    add_key_flag(parser)
    streams.add_output_flags(parser, "NAME.receipt")
    streams.add_threads_flag(parser)


def run(arguments: argparse.Namespace) -> None:
    from blindpress.receiver import receipt

    key = load_key(arguments)
    with (
        streams.open_input(arguments.input) as file,
        streams.open_output(arguments, f"{Path(arguments.input).name.removesuffix('.blind')}.receipt") as output,
        console.progress_bar("measuring") as progress,
    ):
        output.write(receipt(file, key, threads=arguments.threads, progress=progress))
