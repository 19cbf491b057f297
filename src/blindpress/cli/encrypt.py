"""``blindpress encrypt``."""

import argparse
from pathlib import Path
from typing import get_args

from blindpress.cli import console, streams
from blindpress.cli.keys import add_key_flag, load_key
from blindpress.cli.scheme_flags import add_scheme_flags, scheme_options
from blindpress.schemes.contract import Offers
from blindpress.schemes.registry import DEFAULT_SCHEME, SCHEMES

EXAMPLES = """\
  blindpress encrypt page.tif -k my.key -o page.blind
  blindpress encrypt photo.png -r age1... --offers all      # the relay may cut it to any size
  scanimage | blindpress encrypt - -r age1... --offers none -o scan.blind
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="IMAGE", help="an image, or - for standard input")
    add_key_flag(parser, "encrypt to the holder of this key file (default: $BLINDPRESS_KEY)")
    parser.add_argument(
        "-r", "--recipient", action="append", default=[], help="an age or SSH public key; may be repeated"
    )
    parser.add_argument(
        "-R", "--recipients-file", action="append", default=[], metavar="FILE", help="public keys, one on each line"
    )
    streams.add_output_flags(parser, "IMAGE.blind")
    parser.add_argument("--scheme", choices=SCHEMES, default=DEFAULT_SCHEME, help="(default: %(default)s)")
    parser.add_argument(
        "--offers",
        choices=get_args(Offers),
        default="exact",
        help="the cuts to measure for the relay: exact (default), all with lossy ones, or none, which only encrypts",
    )
    parser.add_argument("--allow-leakage", action="store_true", help="accept a scheme that shows the relay the picture")
    parser.add_argument("--images-only", action="store_true", help="take the images of a PDF, and drop all else in it")
    streams.add_threads_flag(parser)
    add_scheme_flags(parser, "Encrypt")


def run(arguments: argparse.Namespace) -> None:
    from blindpress.crypto.keys import load_recipients
    from blindpress.owner import encrypt_to

    recipients = arguments.recipient + [each for path in arguments.recipients_file for each in load_recipients(path)]
    if arguments.key or not recipients:
        recipients += load_key(arguments).recipients
    options = {name: getattr(arguments, name) for name in ("scheme", "offers", "allow_leakage", "images_only")}
    options |= scheme_options(arguments)
    name = Path(arguments.input).name
    with (
        streams.open_input(arguments.input) as file,
        streams.open_output(arguments, f"{name}.blind") as output,
        console.progress_bar("encrypting") as progress,
    ):
        encrypt_to(output, file, recipients, threads=arguments.threads, progress=progress, **options)
