"""The ``blindpress`` command. Only the module of the command that runs is imported."""

import argparse
import importlib
import logging
import os
import signal
import sys
from collections.abc import Sequence

from blindpress.cli import console
from blindpress.errors import Error, UsageError

COMMANDS = {
    "keygen": "make a key",
    "encrypt": "encrypt an image so that it can still be compressed",
    "compress": "shrink an encrypted file, without the key",
    "decrypt": "restore the image",
    "receipt": "measure how far the relay can cut a file that has no offers",
    "verify": "check that a file decrypts, and write nothing",
    "info": "describe a file and list its offers, without the key",
    "serve": "run a keyless relay over HTTP",
    "push": "upload encrypted files to a relay",
    "pull": "fetch an image from a relay, compressed",
    "channel": "send a file over a simulated noisy channel",
    "demo": "run the three roles on one image",
    "bench": "measure sizes and times beside other codecs",
    "audit": "show what each scheme reveals to the relay",
    "reproduce": "repeat the experiments of the papers",
}

EXAMPLES = """\
  blindpress keygen -o my.key
  blindpress encrypt page.tif -k my.key -o page.blind
  blindpress compress page.blind -o small.blind         # no key
  blindpress decrypt small.blind -k my.key -o back.tif
"""


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version  # Slower to import than the rest of --help.

        print(f"blindpress {version('blindpress')}")
        parser.exit()


def build_parser(command: str | None) -> argparse.ArgumentParser:
    """Return the parser, with the arguments of `command` alone. Its module's ``EXAMPLES`` end its help."""
    style = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(
        prog="blindpress",
        description="Compress images after they are encrypted, without the key.",
        epilog=f"examples:\n{EXAMPLES}",
        formatter_class=style,
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        subparser = commands.add_parser(
            name, help=summary, description=f"{summary.capitalize()}.", formatter_class=style, allow_abbrev=False
        )
        if name == command:
            module = importlib.import_module(f"blindpress.cli.{name}")
            module.add_arguments(subparser)
            subparser.set_defaults(run=module.run)
            if hasattr(module, "EXAMPLES"):
                subparser.epilog = f"examples:\n{module.EXAMPLES}"
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    words = list(sys.argv[1:] if argv is None else argv)
    log, notices = logging.getLogger("blindpress"), console.Notices()
    log.setLevel(logging.INFO)
    log.addHandler(notices)
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        arguments = build_parser(words[0] if words else None).parse_args(words or ["--help"])
        status = arguments.run(arguments) or 0
        sys.stdout.flush()
        return status
    except Error as error:
        console.complain(error)
        return console.EXIT_USAGE if isinstance(error, UsageError) else console.EXIT_FAILED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or Python fails again as it exits.
        return console.EXIT_FAILED
    except (OSError, MemoryError) as error:
        console.complain(Error(str(error) or "there is not enough memory"))
        return console.EXIT_FAILED
    except KeyboardInterrupt:
        console.say("interrupted")
        return console.EXIT_INTERRUPTED
    finally:
        signal.signal(signal.SIGTERM, previous)
        log.removeHandler(notices)
