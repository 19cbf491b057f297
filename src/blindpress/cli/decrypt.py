"""``blindpress decrypt``."""

import argparse
import posixpath
from pathlib import Path

import blindpress as bp
from blindpress.cli import batches, console, keys, streams
from blindpress.cli.scheme_flags import add_scheme_flags, scheme_options
from blindpress.errors import UsageError
from blindpress.service import jobs, names
from blindpress.service.stores import open_store
from blindpress.service.tasks import Outcome

EXAMPLES = """\
  blindpress decrypt small.blind -k my.key -o back.tif
  blindpress decrypt small.blind -k my.key --require exact      # under the name that it had
  blindpress decrypt book.blind -k my.key --page 7 -o page7.png
  blindpress decrypt damaged.blind -k my.key --salvage -o rest.tif
  blindpress decrypt s3://archive/small -k my.key -o restored --match '2024/*.tif'
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    streams.add_encrypted_input(parser)
    keys.add_key_flag(parser)
    streams.add_output_flags(parser, "the original's own name, beside FILE")
    add_picture_flags(parser)
    parser.add_argument(
        "--salvage",
        action="store_true",
        help=f"write what verifies of a damaged file, and exit with {console.EXIT_SALVAGED} if anything was lost",
    )
    streams.add_threads_flag(parser)
    batches.add_batch_flags(parser).add_argument(
        "--match", action="append", metavar="PATTERN", help="take only the files whose stored names are like this"
    )
    add_scheme_flags(parser, "Decrypt")


def add_picture_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--format",
        type=names.safe_name,
        metavar="EXT",
        help="convert to png, tif, pdf and so on (default: the original itself, or as the output's extension says)",
    )
    parser.add_argument("--page", metavar="N", help="decode only these pages, counting from 1, such as 2-4,7")
    keys.add_guard_flags(parser)
    parser.add_argument("--allow-loss", action="store_true", help="accept a format that cannot hold everything")


def run(arguments: argparse.Namespace) -> int:
    key = keys.load_key(arguments)
    options = (
        {"page": arguments.page, "salvage": arguments.salvage} | keys.guards(arguments) | scheme_options(arguments)
    )
    if batches.wanted(arguments, json_for_one=True):
        job = jobs.Decrypt(key, options, arguments.format, arguments.allow_loss, arguments.match or ())
        return batches.run(arguments, job)
    if arguments.json and streams.output_name(arguments, "") == streams.PIPE:
        raise UsageError("the result and the JSON cannot both go to standard output", "pass -o FILE")
    with streams.open_input(arguments.input) as file, console.progress_bar("decrypting") as progress:
        result = bp.Decryption(file, key, threads=arguments.threads, progress=progress, **options)
        destination = write_result(arguments, result)
    if arguments.json:
        batches.print_json(Outcome(arguments.input, "done", destination).judged(result.verdict))
    return console.EXIT_SALVAGED if result.verdict.lost else 0


def write_result(arguments: argparse.Namespace, result: "bp.Decryption") -> str:
    """Decrypt to ``-o``, or under the name that the original had. Say what it is, and return where it went."""
    name = result.name_for(names.own_name(arguments.input, result.info.name), arguments.format)
    destination = streams.output_name(arguments, name)

    def remark() -> str:
        verdict = result.verdict
        said = [f"the result is {verdict.describe()}"] * (verdict.fidelity != "less")  # The library says that one.
        return "; ".join(said + [f"it was signed by {verdict.signer}"] * bool(verdict.signer))

    if result.is_folder and destination != streams.PIPE:
        open_store(posixpath.dirname(destination) or ".").create_folder(posixpath.basename(destination))
        return destination
    format_like = destination if Path(destination).suffix and not arguments.format else name
    modified_ns = result.modified_ns(format_like)
    with streams.open_output(arguments, name, private=True, modified_ns=modified_ns, remark=remark) as output:
        result.write(output, format_like, allow_loss=arguments.allow_loss)
    return destination
