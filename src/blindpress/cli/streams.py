"""The input and the output of a command: a file each, or ``-`` for a pipe."""

import argparse
import contextlib
import os
import posixpath
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import BinaryIO

from blindpress import files
from blindpress.cli import console
from blindpress.cli.scheme_flags import scheme_options
from blindpress.errors import FileAccessError, UsageError
from blindpress.service.stores import is_url, names_one_object, open_object, plain_url, without_local_protocol

PIPE = "-"
_STDIN, _STDOUT = 0, 1
# The arguments, of any command, that name something to read.
_INPUTS = ("input", "key", "recipients_file", "receipt", "samples", "token_file", "sign", "signer")


def add_encrypted_input(parser: argparse.ArgumentParser) -> None:
    meaning = "an encrypted file, a folder or store of them, or - for standard input"
    parser.add_argument("input", type=location, metavar="FILE", help=meaning)


def add_output_flags(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument(
        "-o", "--output", type=location, help=f"where to write, or - for standard output (default: {default})"
    )
    parser.add_argument("-f", "--force", action="store_true", help="replace an output, but never an input or a key")


def add_threads_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--threads", type=int, metavar="N", help="cores to use (default: all)")


def location(text: str) -> str:
    """Read an argument that is a path, a URL or ``-``."""
    if not text:
        raise argparse.ArgumentTypeError("the name is empty")
    return without_local_protocol(text)


def is_tree(name: str) -> bool:
    """Tell a folder or a store from one file, one object or standard input."""
    if is_url(name):
        return not names_one_object(name)
    return name != PIPE and os.path.isdir(name)  # noqa: PTH112, for Path raises on a name that is too long


@contextlib.contextmanager
def open_input(name: str) -> Iterator[BinaryIO]:
    """Open a file, an object in a store, or standard input, seekable."""
    if name == PIPE and sys.stdin.isatty():
        raise UsageError("standard input is a terminal", "name a file, or pipe one in")
    if is_url(name):
        store, inner = open_object(name)
        with files.naming(name), store.read(inner) as file:
            yield file
    else:
        with files.open_input(sys.stdin.buffer if name == PIPE else name) as file:
            yield file


@contextlib.contextmanager
def open_output(
    arguments: argparse.Namespace,
    default_name: str,
    *,
    private: bool = False,
    modified_ns: int | None = None,
    remark: Callable[[], str] = str,
) -> Iterator[BinaryIO]:
    """Open `output_name`. Nothing appears there unless the block ends well, and then any `remark` is printed."""
    name = output_name(arguments, default_name)
    if name == PIPE and not arguments.output and sys.stdout.isatty():
        raise UsageError("the output is binary, and standard output is a terminal", "pass -o FILE, or -o -")
    with _create(name, _inputs(arguments), arguments.force, private, modified_ns) as file:
        yield file
    wrote = f"wrote {files.quoted(name)}" if name not in (PIPE, arguments.output) else ""
    if message := "; ".join(filter(None, [wrote, remark()])):
        console.say(message)


def output_name(arguments: argparse.Namespace, default_name: str) -> str:
    """Return ``-o``. If that is a folder, `default_name` goes into it; if it is absent, beside the input."""
    output, source = arguments.output, arguments.input
    if output is None:
        return PIPE if source == PIPE else source.removesuffix(Path(source).name) + default_name
    is_folder = output.endswith("/") or (output != PIPE and os.path.isdir(output))  # noqa: PTH112, Path may raise
    return posixpath.join(output, default_name) if is_folder else output


def _create(
    name: str, inputs: list[str | int], force: bool, private: bool, modified_ns: int | None
) -> AbstractContextManager[BinaryIO]:
    if name == PIPE:
        status = os.fstat(_STDOUT)
        if stat.S_ISREG(status.st_mode) and files.is_among(status, inputs):
            emptied = ", which is now empty: a shell empties the file after >" * (not status.st_size)
            raise FileAccessError(f"standard output is an input of this command{emptied}", "send it to another file")
        return files.spooled(sys.stdout.buffer)
    if not is_url(name):
        return files.create(name, force=force, private=private, modified_ns=modified_ns, inputs=inputs)
    if plain_url(name) in [plain_url(each) for each in inputs if isinstance(each, str)]:
        raise FileAccessError(f"{files.quoted(name)} is an input of this command", "choose another output name")
    store, inner = open_object(name)
    return store.create(inner, force=force)


def _inputs(arguments: argparse.Namespace) -> list[str | int]:
    given = [getattr(arguments, name, None) for name in _INPUTS] + list(scheme_options(arguments).values())
    names = [name for each in given for name in (each if isinstance(each, list) else [each]) if isinstance(name, str)]
    return [_STDIN if name == PIPE else name for name in names]
