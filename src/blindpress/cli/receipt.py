"""``blindpress receipt``."""

import argparse

import blindpress as bp
from blindpress.cli import batches, console, streams
from blindpress.cli.keys import add_key_flag, load_key
from blindpress.service import jobs, names

EXAMPLES = """\
  blindpress receipt scan.blind -k my.key -o scan.receipt                # the key holder
  blindpress compress scan.blind --receipt scan.receipt -o small.blind   # the relay
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    streams.add_encrypted_input(parser)
    add_key_flag(parser)
    streams.add_output_flags(parser, "NAME.receipt")
    streams.add_threads_flag(parser)
    batches.add_batch_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    key = load_key(arguments)
    if batches.wanted(arguments):
        return batches.run(arguments, jobs.Receipt(key))
    with (
        streams.open_input(arguments.input) as file,
        streams.open_output(arguments, names.stem(arguments.input) + names.RECEIPT_SUFFIX) as output,
        console.progress_bar("measuring") as progress,
    ):
        output.write(bp.receipt(file, key, threads=arguments.threads, progress=progress))
    return 0
