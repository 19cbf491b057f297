"""``blindpress encrypt``."""

import argparse
from pathlib import Path
from typing import get_args

import blindpress as bp
from blindpress.cli import batches, console, streams
from blindpress.cli.keys import add_key_flag, load_key
from blindpress.cli.scheme_flags import add_scheme_flags, scheme_options
from blindpress.schemes.contract import Offers
from blindpress.schemes.registry import DEFAULT_SCHEME, SCHEMES, for_encryption
from blindpress.service import jobs, names, state

EXAMPLES = """\
  blindpress encrypt page.tif -k my.key -o page.blind
  blindpress encrypt photo.png -r age1... --offers all      # the relay may cut it to any size
  scanimage | blindpress encrypt - -r age1... --offers none -o scan.blind
  blindpress encrypt scans -R team.txt -o s3://archive/sealed --opaque-names
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "input",
        type=streams.location,
        metavar="IMAGE",
        help="an image, a folder or store of them, or - for standard input",
    )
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
    batches.add_batch_flags(parser).add_argument(
        "--opaque-names", action="store_true", help="hide the names of files and folders; decrypt restores them"
    )
    add_scheme_flags(parser, "Encrypt")


def run(arguments: argparse.Namespace) -> int:
    settings = scheme_options(arguments)
    # A batch would otherwise report a wrong setting once for every file.
    for_encryption(arguments.scheme, arguments.offers, arguments.allow_leakage, settings)
    options = {name: getattr(arguments, name) for name in ("scheme", "offers", "allow_leakage", "images_only")}
    options |= settings
    recipients = _recipients(arguments)
    if batches.wanted(arguments):
        secret = state.name_secret() if arguments.opaque_names else None
        return batches.run(arguments, jobs.Encrypt(recipients, options, secret))
    name = Path(arguments.input).name
    with (
        streams.open_input(arguments.input) as file,
        streams.open_output(arguments, name + names.SUFFIX) as output,
        console.progress_bar("encrypting") as progress,
    ):
        options["name"] = "" if arguments.input == streams.PIPE else name
        bp.encrypt_to(output, file, recipients, threads=arguments.threads, progress=progress, **options)
    return 0


def _recipients(arguments: argparse.Namespace) -> list[str]:
    from blindpress.crypto.keys import load_recipients, public_keys

    recipients = arguments.recipient + [each for path in arguments.recipients_file for each in load_recipients(path)]
    if arguments.key or not recipients:
        recipients += load_key(arguments).recipients
    return public_keys(recipients)
