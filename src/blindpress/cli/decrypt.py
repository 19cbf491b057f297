"""``blindpress decrypt``."""

import argparse
from pathlib import Path

from blindpress.cli import console, streams
from blindpress.cli.keys import add_key_flag, load_key
from blindpress.cli.scheme_flags import add_scheme_flags, scheme_options

EXAMPLES = """\
  blindpress decrypt small.blind -k my.key -o back.tif
  blindpress decrypt small.blind -k my.key --require exact      # under the name that it had
  blindpress decrypt book.blind -k my.key --page 7 -o page7.png
  blindpress decrypt damaged.blind -k my.key --salvage -o rest.tif
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="FILE", help="an encrypted file, or - for standard input")
    add_key_flag(parser)
    streams.add_output_flags(parser, "the image's own name, beside FILE")
    parser.add_argument("--format", metavar="EXT", help="png, tif, pdf and so on (default: the output's extension)")
    parser.add_argument("--require", choices=["exact"], help="fail if the result is lossy or unverified")
    parser.add_argument("--page", type=int, metavar="N", help="decode only this page, counting from 1")
    parser.add_argument("--allow-loss", action="store_true", help="accept a format that cannot hold everything")
    parser.add_argument(
        "--salvage",
        action="store_true",
        help=f"write what verifies of a damaged file, and exit with {console.EXIT_SALVAGED} if anything was lost",
    )
    streams.add_threads_flag(parser)
    add_scheme_flags(parser, "Decrypt")


def run(arguments: argparse.Namespace) -> int:
    from blindpress.images.writing import format_for, write_image
    from blindpress.receiver import Decryption
    from blindpress.service.names import safe_name, with_image_suffix

    key = load_key(arguments)
    options = {name: getattr(arguments, name) for name in ("page", "require", "salvage")} | scheme_options(arguments)
    with streams.open_input(arguments.input) as file, console.progress_bar("decrypting") as progress:
        pages = Decryption(file, key, threads=arguments.threads, progress=progress, **options)
        name = safe_name(pages.info.name) or safe_name(arguments.input.removesuffix(".blind")) or "image"
        name = (
            f"{Path(name).stem}.{safe_name(arguments.format)}"
            if arguments.format
            else with_image_suffix(name, pages.info)
        )
        by_output = not arguments.format and arguments.output not in (None, streams.PIPE)
        image_format = format_for(Path(arguments.output if by_output else name))
        with streams.open_output(arguments, name, private=True) as output:
            write_image(output, pages, pages.page_count, pages.info, image_format, allow_loss=arguments.allow_loss)
    pages.announce()
    return console.EXIT_SALVAGED if pages.verdict.lost else 0
