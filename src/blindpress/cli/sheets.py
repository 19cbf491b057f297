"""The picture that ``demo`` and ``audit`` save."""

import argparse
import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from blindpress import files
from blindpress.cli import console
from blindpress.errors import UsageError

if TYPE_CHECKING:
    from blindpress.lab.sheet import Strip


def add_sheet_flags(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument(
        "-o", "--output", type=Path, default=default, metavar="PNG", help="the picture to save (default: %(default)s)"
    )
    parser.add_argument("-f", "--force", action="store_true", help="replace that picture, but never the image")


@contextlib.contextmanager
def sheet(arguments: argparse.Namespace) -> Iterator[list["Strip"]]:
    """Claim the output before the work starts, give a list to fill with rows of panels, and save them."""
    from blindpress.lab.sheet import draw_sheet

    output, inputs = arguments.output, [arguments.input] if arguments.input else []
    if output.suffix.lower() != ".png":
        raise UsageError(f"the picture is a PNG, and would be named {files.quoted(output)}", "end its name in .png")
    rows: list[Strip] = []
    # It shows the user's image, so it is as private as a decrypted one.
    with files.create(output, force=arguments.force, private=bool(inputs), inputs=inputs) as file:
        yield rows
        draw_sheet(rows).save(file, "PNG")
    console.say(f"wrote {files.quoted(output)}")
