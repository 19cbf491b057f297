"""``blindpress verify``."""

import argparse

from blindpress.cli import console, streams
from blindpress.cli.keys import add_key_flag, load_key
from blindpress.files import quoted

EXAMPLES = """\
  blindpress verify small.blind -k my.key --require exact
  blindpress verify small.blind -k my.key --against page.tif
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="FILE", help="an encrypted file, or - for standard input")
    add_key_flag(parser)
    parser.add_argument("--against", metavar="IMAGE", help="fail unless the pixels and metadata are this image's")
    parser.add_argument("--require", choices=["exact"], help="fail if the file holds a lossy offer")
    streams.add_threads_flag(parser)


def run(arguments: argparse.Namespace) -> None:
    from blindpress.receiver import verify

    key = load_key(arguments)
    options = {name: getattr(arguments, name) for name in ("against", "require")}
    with streams.open_input(arguments.input) as file, console.progress_bar("verifying") as progress:
        verdict = verify(file, key, threads=arguments.threads, progress=progress, **options)
    match = f", and equals {quoted(arguments.against)}" if arguments.against else ""
    print(f"{quoted(arguments.input)} is {verdict.describe()}{match}")
