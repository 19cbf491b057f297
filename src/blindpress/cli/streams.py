"""The input and the output of a command: a file each, or ``-`` for a pipe."""

import argparse
import contextlib
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import BinaryIO

from blindpress import files
from blindpress.cli import console
from blindpress.cli.scheme_flags import scheme_options
from blindpress.errors import FileAccessError, UsageError

PIPE = "-"
_STDIN, _STDOUT = 0, 1
# The arguments, of any command, that name something to read.
_INPUTS = ("input", "key", "recipients_file", "receipt")


def add_output_flags(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument("-o", "--output", help=f"where to write, or - for standard output (default: {default})")
    parser.add_argument("-f", "--force", action="store_true", help="replace an output, but never an input or a key")


def add_threads_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--threads", type=int, metavar="N", help="cores to use (default: all)")


def open_input(name: str) -> AbstractContextManager[BinaryIO]:
    """Open a file or standard input, seekable."""
    if name == PIPE and sys.stdin.isatty():
        raise UsageError("standard input is a terminal", "name a file, or pipe one in")
    return files.open_input(sys.stdin.buffer if name == PIPE else name)


@contextlib.contextmanager
def open_output(arguments: argparse.Namespace, default_name: str, *, private: bool = False) -> Iterator[BinaryIO]:
    """Open ``-o``, or else `default_name` beside the input. Nothing appears there unless the block ends well."""
    inputs = _inputs(arguments)
    if arguments.output == PIPE or (arguments.output is None and arguments.input == PIPE):
        if arguments.output is None and sys.stdout.isatty():
            raise UsageError("the output is binary, and standard output is a terminal", "pass -o FILE, or -o -")
        status = os.fstat(_STDOUT)
        if stat.S_ISREG(status.st_mode) and files.is_among(status, inputs):
            raise FileAccessError("standard output is an input of this command", "send it to another file")
        with files.spooled(sys.stdout.buffer) as file:
            yield file
        return
    path = Path(arguments.input).with_name(default_name) if arguments.output is None else arguments.output
    with files.create(path, force=arguments.force, private=private, inputs=inputs) as file:
        yield file
    if arguments.output is None:
        console.say(f"wrote {files.quoted(path)}")


def _inputs(arguments: argparse.Namespace) -> list[files.PathLike | int]:
    given = [getattr(arguments, name, None) for name in _INPUTS] + list(scheme_options(arguments).values())
    names = [name for each in given for name in (each if isinstance(each, list) else [each]) if isinstance(name, str)]
    return [_STDIN if name == PIPE else name for name in names]
