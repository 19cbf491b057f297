"""``blindpress decrypt``."""

import argparse
from pathlib import Path

import blindpress as bp
from blindpress.cli import batches, console, streams
from blindpress.cli.keys import add_key_flag, load_key
from blindpress.cli.scheme_flags import add_scheme_flags, scheme_options
from blindpress.service import jobs, names

EXAMPLES = """\
  blindpress decrypt small.blind -k my.key -o back.tif
  blindpress decrypt small.blind -k my.key --require exact      # under the name that it had
  blindpress decrypt book.blind -k my.key --page 7 -o page7.png
  blindpress decrypt damaged.blind -k my.key --salvage -o rest.tif
  blindpress decrypt s3://archive/small -k my.key -o restored
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    streams.add_encrypted_input(parser)
    add_key_flag(parser)
    streams.add_output_flags(parser, "the image's own name, beside FILE")
    add_picture_flags(parser)
    parser.add_argument("--page", type=int, metavar="N", help="decode only this page, counting from 1")
    parser.add_argument(
        "--salvage",
        action="store_true",
        help=f"write what verifies of a damaged file, and exit with {console.EXIT_SALVAGED} if anything was lost",
    )
    streams.add_threads_flag(parser)
    batches.add_batch_flags(parser)
    add_scheme_flags(parser, "Decrypt")


def add_picture_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--format",
        type=names.safe_name,
        metavar="EXT",
        help="png, tif, pdf and so on (default: the output's extension)",
    )
    parser.add_argument("--require", choices=["exact"], help="fail if the result is lossy or unverified")
    parser.add_argument("--allow-loss", action="store_true", help="accept a format that cannot hold everything")


def run(arguments: argparse.Namespace) -> int:
    key = load_key(arguments)
    options = {name: getattr(arguments, name) for name in ("page", "require", "salvage")} | scheme_options(arguments)
    if batches.wanted(arguments):
        return batches.run(arguments, jobs.Decrypt(key, options, arguments.format, arguments.allow_loss))
    with streams.open_input(arguments.input) as file, console.progress_bar("decrypting") as progress:
        pages = bp.Decryption(file, key, threads=arguments.threads, progress=progress, **options)
        write_picture(arguments, pages)
    return console.EXIT_SALVAGED if pages.verdict.lost else 0


def write_picture(arguments: argparse.Namespace, pages: "bp.Decryption") -> None:
    """Decrypt to ``-o``, or under the name that the image had."""
    name = names.safe_name(pages.info.name) or names.safe_name(names.stem(arguments.input)) or "image"
    name = names.with_suffix(name, pages.suffix(arguments.format))
    destination = streams.output_name(arguments, name)
    format_like = destination if Path(destination).suffix and not arguments.format else name
    with streams.open_output(arguments, name, private=True) as output:
        pages.write(output, format_like, allow_loss=arguments.allow_loss)
