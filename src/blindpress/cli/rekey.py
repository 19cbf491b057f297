"""``blindpress rekey``."""

import argparse
from typing import Any

import blindpress as bp
from blindpress.cli import batches, console, keys, streams
from blindpress.service import jobs, names

EXAMPLES = """\
  blindpress rekey page.blind -k my.key --add age1... -o shared.blind      # a colleague too
  blindpress rekey sealed -k old.key -R team.txt -o rekeyed                # only these from now on
  blindpress rekey sealed -k old.key -R team.txt --fresh -o rekeyed        # under new file keys

No rekeying takes a file from someone who has had it: they may have kept a copy. Without --fresh, the file key stays
the same, so whoever could open the old file, and kept it, can open the new one too.
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    streams.add_encrypted_input(parser)
    keys.add_key_flag(parser, "a key file that opens it now (default: $BLINDPRESS_KEY)")
    keys.add_recipient_flags(parser)
    parser.add_argument(
        "--add", action="append", default=[], metavar="RECIPIENT", help="keep its recipients, and add this public key"
    )
    parser.add_argument(
        "--fresh", action="store_true", help="decode it and encrypt it under a new file key, in the newest format"
    )
    parser.add_argument("--sign", metavar="SSH_KEY", help="with --fresh, sign the new file with this Ed25519 key")
    parser.add_argument("--drop-signature", action="store_true", help="with --fresh, let a signed file become unsigned")
    streams.add_output_flags(parser, "NAME.rekeyed.blind")
    streams.add_threads_flag(parser)
    batches.add_batch_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    from blindpress.crypto.recipients import public_keys
    from blindpress.rekeying.recipes import check_choices

    recipients, signing = keys.named_recipients(arguments), bool(arguments.sign or arguments.drop_signature)
    check_choices(bool(recipients), bool(arguments.add), arguments.fresh, signing=signing)
    key, public = keys.load_key(arguments), sorted(public_keys(recipients or arguments.add))
    options: dict[str, Any] = {"recipients" if recipients else "add": public, "sign": keys.load_signing_key(arguments)}
    options |= {name: getattr(arguments, name) for name in ("fresh", "drop_signature")}
    if recipients:
        console.say("rekeying cannot take a file from someone who has had it")
    if batches.wanted(arguments):
        return batches.run(arguments, jobs.Rekey(key, options))
    with (
        streams.open_input(arguments.input) as file,
        streams.open_output(arguments, f"{names.stem(arguments.input)}.rekeyed{names.SUFFIX}") as output,
        console.progress_bar("rekeying") as progress,
    ):
        bp.rekey_to(output, file, key, threads=arguments.threads, progress=progress, **options)
    return 0
