"""``blindpress keygen``."""

import argparse
import sys

from blindpress.cli import console
from blindpress.cli.keys import ask_passphrase, load_key
from blindpress.errors import UsageError
from blindpress.files import quoted

EXAMPLES = """\
  blindpress keygen -o my.key               # prints the public key
  blindpress keygen -o my.key --passphrase
  blindpress keygen --public my.key         # prints it again
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument(
        "-o",
        "--output",
        default="blindpress.key",
        metavar="KEY",
        help="the new key file, or - for standard output (default: %(default)s)",
    )
    choice.add_argument("--public", dest="key", action="append", metavar="KEY", help="print a key file's public key")
    parser.add_argument("-p", "--passphrase", action="store_true", help="protect the key file with a passphrase")


def run(arguments: argparse.Namespace) -> None:
    from blindpress.crypto.keys import Key

    if arguments.key:
        print(*load_key(arguments).recipients, sep="\n")
        return
    passphrase = ask_passphrase("new passphrase") if arguments.passphrase else None
    if passphrase and passphrase != ask_passphrase("the same again"):
        raise UsageError("the passphrases differ", "try again")
    key = Key.generate()
    if arguments.output == "-":
        sys.stdout.buffer.write(key.export(passphrase))
        console.say(f"the public key is {key.recipient}")
    else:
        key.save(arguments.output, passphrase)
        console.say(f"wrote {quoted(arguments.output)}; keep a copy, for nothing can be decrypted without it")
        print(key.recipient)
