"""``blindpress warm``."""

import argparse
import logging

from blindpress.cli import console
from blindpress.errors import FileAccessError, MissingExtraError
from blindpress.files import quoted

EXAMPLES = """\
  blindpress warm                               # when building an image, or before making an install read-only
  NUMBA_CACHE_DIR=/var/cache/kernels blindpress warm
"""

_HINT = "set NUMBA_CACHE_DIR to a folder that can be written and has room"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It takes none."""


def run(arguments: argparse.Namespace) -> None:
    from blindpress.lab.warming import STEPS
    from blindpress.native import cache

    logging.getLogger("blindpress").setLevel(logging.ERROR)  # The notices would be about the stand-in pictures.
    if not (folder := cache.writable_folder()):
        raise FileAccessError(f"cannot keep compiled code in {quoted(cache.folders()[0])}", _HINT)
    for number, (name, step) in enumerate(STEPS.items(), 1):
        console.say(f"compiling {number} of {len(STEPS)}: {name}")
        try:
            step()
        except MissingExtraError as error:
            console.say(f"left out, since {error.cause}")
        if cache.unsaved:
            raise FileAccessError(f"cannot keep all the compiled code in {quoted(folder)}", _HINT)
    console.say(f"everything is compiled for this processor, and kept in {quoted(folder)}")
