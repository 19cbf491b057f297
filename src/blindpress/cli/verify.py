"""``blindpress verify``."""

import argparse
import contextlib

import blindpress as bp
from blindpress.cli import batches, console, streams
from blindpress.cli.keys import add_key_flag, load_key
from blindpress.files import quoted
from blindpress.service import jobs
from blindpress.service.stores import open_store

EXAMPLES = """\
  blindpress verify small.blind -k my.key --require exact
  blindpress verify small.blind -k my.key --against page.tif
  blindpress verify archive -k my.key --against scans
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    streams.add_encrypted_input(parser)
    add_key_flag(parser)
    parser.add_argument(
        "--against",
        type=streams.location,
        metavar="IMAGE",
        help="fail unless the file holds this image; or a folder of them",
    )
    parser.add_argument("--images-only", action="store_true", help="compare with the images of a PDF that holds more")
    parser.add_argument("--require", choices=["exact"], help="fail if the file holds a lossy offer")
    streams.add_threads_flag(parser)
    batches.add_batch_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    key = load_key(arguments)
    options = {name: getattr(arguments, name) for name in ("require", "images_only")}
    if batches.wanted(arguments):
        return batches.run(arguments, jobs.Verify(key, options, arguments.against and open_store(arguments.against)))
    with (
        streams.open_input(arguments.against) if arguments.against else contextlib.nullcontext() as image,
        streams.open_input(arguments.input) as file,
        console.progress_bar("verifying") as progress,
    ):
        verdict = bp.verify(file, key, against=image, threads=arguments.threads, progress=progress, **options)
    match = f", and equals {quoted(arguments.against)}" if arguments.against else ""
    print(f"{quoted(arguments.input)} is {verdict.describe()}{match}")
    return 0
