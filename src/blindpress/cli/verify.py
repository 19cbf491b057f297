"""``blindpress verify``."""

import argparse
import contextlib

import blindpress as bp
from blindpress.cli import batches, console, keys, streams
from blindpress.files import printable, quoted
from blindpress.service import jobs
from blindpress.service.stores import open_store
from blindpress.service.tasks import Outcome

EXAMPLES = """\
  blindpress verify small.blind -k my.key --require exact
  blindpress verify small.blind -k my.key --against page.tif
  blindpress verify archive -k my.key --against scans
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    streams.add_encrypted_input(parser)
    keys.add_key_flag(parser)
    parser.add_argument(
        "--against",
        type=streams.location,
        metavar="ORIGINAL",
        help="fail unless the file holds all of this one; for a folder, unless each original has such a copy",
    )
    parser.add_argument("--images-only", action="store_true", help="compare only the pictures and their metadata")
    keys.add_guard_flags(parser)
    streams.add_threads_flag(parser)
    batches.add_batch_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    key = keys.load_key(arguments)
    options = keys.guards(arguments) | {"images_only": arguments.images_only}
    if batches.wanted(arguments, json_for_one=True):
        return batches.run(arguments, jobs.Verify(key, options, arguments.against and open_store(arguments.against)))
    with (
        streams.open_input(arguments.against) if arguments.against else contextlib.nullcontext() as image,
        streams.open_input(arguments.input) as file,
        console.progress_bar("verifying") as progress,
    ):
        verdict = bp.verify(file, key, against=image, threads=arguments.threads, progress=progress, **options)
    if arguments.json:
        batches.print_json(Outcome(arguments.input, "done", arguments.against).judged(verdict))
        return 0
    relation = "has the pictures of" if verdict.fidelity == "less" else "equals"
    match = f", and {relation} {quoted(arguments.against)}" if arguments.against else ""
    signature = f"; it was signed by {verdict.signer}" if verdict.signer else ""
    print(printable(f"{quoted(arguments.input)} is {verdict.describe()}{match}{signature}"))
    return 0
