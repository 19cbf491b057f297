"""``blindpress encrypt``."""

import argparse
import os
from pathlib import Path
from typing import get_args

import blindpress as bp
from blindpress.cli import batches, console, keys, streams
from blindpress.cli.scheme_flags import add_scheme_flags, scheme_options
from blindpress.schemes.contract import Offers
from blindpress.schemes.registry import DEFAULT_SCHEME, SCHEMES, for_encryption
from blindpress.service import names, state

EXAMPLES = """\
  blindpress encrypt page.tif -k my.key -o page.blind
  blindpress encrypt papers -k my.key -o sealed --keep-bytes --compress
  blindpress encrypt photo.png -r age1... --offers all      # the relay may cut it to any size
  scanimage | blindpress encrypt - -r age1... --offers none -o scan.blind
  blindpress encrypt scans -R team.txt -o s3://archive/sealed --opaque-names
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "input",
        type=streams.location,
        metavar="FILE",
        help="any file, a folder or store of them, or - for standard input",
    )
    keys.add_key_flag(parser, "encrypt to the holder of this key file (default: $BLINDPRESS_KEY)")
    keys.add_recipient_flags(parser)
    streams.add_output_flags(parser, "FILE.blind")
    parser.add_argument("--scheme", choices=SCHEMES, default=DEFAULT_SCHEME, help="(default: %(default)s)")
    parser.add_argument(
        "--offers",
        choices=get_args(Offers),
        default="exact",
        help="the cuts to measure for the relay: exact (default), all with lossy ones, or none, which only encrypts",
    )
    parser.add_argument("--allow-leakage", action="store_true", help="accept a scheme that shows the relay the picture")
    keeping = parser.add_mutually_exclusive_group()
    keeping.add_argument("--keep-bytes", action="store_true", help="give every file back identical, and recode none")
    keeping.add_argument("--images-only", action="store_true", help="keep a file's decoded pictures, and drop all else")
    parser.add_argument(
        "--compress", action="store_true", help="cut the file to its exact offer at once, with no relay"
    )
    parser.add_argument("--sign", metavar="SSH_KEY", help="sign the file with this OpenSSH Ed25519 private key")
    streams.add_threads_flag(parser)
    batches.add_batch_flags(parser).add_argument(
        "--opaque-names", action="store_true", help="hide the names of files and folders; decrypt restores them"
    )
    add_scheme_flags(parser, "Encrypt")


def run(arguments: argparse.Namespace) -> int:
    if arguments.scheme == DEFAULT_SCHEME and arguments.offers == "none":
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Or NumPy spends a tenth of a sender's time starting them.
    from blindpress.owner.recipes import check_choices

    settings = scheme_options(arguments)
    choices = {name: getattr(arguments, name) for name in ("keep_bytes", "images_only", "compress")}
    # A batch would otherwise report a wrong setting once for every file.
    scheme = for_encryption(arguments.scheme, arguments.offers, arguments.allow_leakage, settings)[0]
    check_choices(scheme, arguments.offers, signs=bool(arguments.sign), **choices)
    options = {name: getattr(arguments, name) for name in ("scheme", "offers", "allow_leakage")} | choices | settings
    recipients, options["sign"] = _recipients(arguments), keys.load_signing_key(arguments)
    if batches.wanted(arguments):
        from blindpress.service import jobs

        secret = state.name_secret() if arguments.opaque_names else None
        return batches.run(arguments, jobs.Encrypt(recipients, options, secret))
    name = Path(arguments.input).name
    with (
        streams.open_input(arguments.input) as file,
        streams.open_output(arguments, names.sealed_name(name)) as output,
        console.progress_bar("encrypting") as progress,
    ):
        options["name"] = "" if arguments.input == streams.PIPE else name
        bp.encrypt_to(output, file, recipients, threads=arguments.threads, progress=progress, **options)
    return 0


def _recipients(arguments: argparse.Namespace) -> list[str]:
    from blindpress.crypto.recipients import public_keys

    recipients = keys.named_recipients(arguments)
    if arguments.key or not recipients:
        recipients += keys.load_key(arguments).recipients
    return public_keys(recipients)
