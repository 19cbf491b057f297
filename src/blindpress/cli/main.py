"""The ``blindpress`` command. Only the module of the command that runs is imported."""

import argparse
import importlib
import logging
import os
import signal
import sys
from collections.abc import Sequence

from blindpress.cli import console, interrupts
from blindpress.cli.parsing import Parser
from blindpress.errors import Error, MissingExtraError, UsageError

COMMANDS = {
    "keygen": "make a key",
    "encrypt": "encrypt a file so that its pictures can still be compressed",
    "compress": "shrink an encrypted file, without the key",
    "decrypt": "restore the file",
    "receipt": "measure how far the relay can cut a file that has no offers",
    "verify": "check that a file decrypts, and write nothing",
    "info": "describe a file and list its offers, without the key",
    "list": "list what a folder or a store holds",
    "rekey": "change who can open a file",
    "serve": "run a keyless relay over HTTP",
    "push": "upload encrypted files to a relay",
    "pull": "fetch a file from a relay, compressed",
    "channel": "send a file over a simulated noisy channel",
    "warm": "compile everything now, so that no later command has to",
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


def parse(words: Sequence[str]) -> argparse.Namespace:
    """Return the arguments of a command, with its `run`. Without a command, print the help or the version and exit."""
    if not words or words[0] not in COMMANDS:
        overview = _parser("blindpress", "compress images after they are encrypted, without the key", EXAMPLES)
        overview.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
        commands = overview.add_subparsers(title="commands", metavar="COMMAND", required=True)
        for name, summary in COMMANDS.items():
            commands.add_parser(name, help=summary)
        overview.parse_args(words or ["--help"])
        overview.error("the command must come first")
    name, *rest = words
    module = importlib.import_module(f"blindpress.cli.{name}")
    parser = _parser(f"blindpress {name}", COMMANDS[name], module.EXAMPLES)
    module.add_arguments(parser)
    parser.set_defaults(run=module.run)
    # Only intermixed parsing allows flags between positionals, as in pull URL -k KEY NAME, but it mishandles "--".
    return parser.parse_args(rest) if "--" in rest else parser.parse_intermixed_args(rest)


def _parser(program: str, summary: str, examples: str) -> argparse.ArgumentParser:
    return Parser(
        prog=program,
        description=f"{summary[0].upper()}{summary[1:]}.",
        epilog=f"examples:\n{examples}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )


def _status_after(error: BaseException) -> int:
    if isinstance(error, KeyboardInterrupt) or interrupts.heard.is_set():  # Compiled code reports it as another error.
        console.say("interrupted")
        return console.EXIT_INTERRUPTED
    error = MissingExtraError.beyond_a_sender(error) or error
    if isinstance(error, BrokenPipeError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or Python fails again as it exits.
    elif isinstance(error, Error | OSError | MemoryError):
        console.complain(error if isinstance(error, Error) else Error(str(error) or "there is not enough memory"))
    else:
        raise error
    return console.EXIT_USAGE if isinstance(error, UsageError) else console.EXIT_FAILED


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    log, notices = logging.getLogger("blindpress"), console.Notices()
    log.setLevel(logging.INFO)
    log.addHandler(notices)
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        arguments = parse(sys.argv[1:] if argv is None else argv)
        status = arguments.run(arguments) or 0
        sys.stdout.flush()
        return status
    except (Exception, KeyboardInterrupt) as error:
        return _status_after(error)
    finally:
        signal.signal(signal.SIGTERM, previous)
        log.removeHandler(notices)
