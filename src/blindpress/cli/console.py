"""What the command prints on the terminal, and its exit statuses."""

import contextlib
import json
import logging
import sys
from collections.abc import Iterator, Sequence

from blindpress.errors import Error
from blindpress.files import printable
from blindpress.progress import Progress

EXIT_FAILED = 1
EXIT_USAGE = 2
EXIT_SALVAGED = 3
EXIT_INTERRUPTED = 130


def say(message: str) -> None:
    """Print one line on stderr, in place of any progress bar."""
    erase_line = "\r\x1b[K" if sys.stderr.isatty() else ""
    print(f"{erase_line}blindpress: {printable(message)}", file=sys.stderr)


def complain(error: Error) -> None:
    say(f"error: {error.cause}")
    if error.hint:
        say(f"hint: {error.hint}")


class Notices(logging.Handler):
    """Prints the library's notices."""

    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


@contextlib.contextmanager
def progress_bar(label: str) -> Iterator[Progress | None]:
    """Give a function that shows the finished fraction of a slow job, if stderr is a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from tqdm import tqdm

    shape = "{desc} {percentage:3.0f}% |{bar}| {elapsed}<{remaining}"
    with tqdm(total=1.0, desc=label, bar_format=shape, delay=0.3, leave=False) as bar:
        yield lambda fraction: bar.update(fraction - bar.n)


def print_json(value: object) -> None:
    """Print one line. The json module escapes what is not UTF-8 in a name, which msgspec refuses."""
    print(json.dumps(value), flush=True)


def print_table(rows: Sequence[Sequence[str]], text_columns: int = 1) -> None:
    """Print rows in columns. Those after the first `text_columns` are set to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (
            cell.ljust(width) if place < text_columns else cell.rjust(width)
            for place, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        print(printable("  ".join(cells).rstrip()))
