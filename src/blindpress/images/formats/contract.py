"""What the module of a format provides: ``read(file) -> Contents``, and perhaps ``write`` and ``CAPACITY``."""

import contextvars
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from blindpress.container.limits import (
    MAX_CHANNELS,
    MAX_PAGES,
    MAX_PIXELS,
    check_geometry,
    check_limit,
    check_pixel_cap,
)
from blindpress.container.page import Geometry
from blindpress.images.info import FileInfo
from blindpress.images.losses import Losses
from blindpress.images.page import Page
from blindpress.images.spans.span import Span

LOSSY = "it is lossy already"

pixel_cap = contextvars.ContextVar[int | None]("pixel_cap", default=None)
"""The most pixels that a receiver will decode."""


class Account(NamedTuple):
    """How far a file's pages stand for it.

    Attributes
    ----------
    extras
        In words, each thing that the file holds and its pages do not.
    obstacle
        Why, even with no extras, the file is not to be written again from its pages. Empty if it may be.
    """

    extras: Sequence[str] = ()
    obstacle: str = ""


@dataclass(frozen=True)
class Contents:
    """A file whose header has been read.

    Attributes
    ----------
    page
        Decodes the picture of a given index.
    span
        Finds the span that begins with a picture, if a recipe is known for it. For the very picture that an earlier
        page shows, it gives that page's index.
    attached
        How many pictures follow the pages and are not pages themselves, such as masks and the levels of a pyramid.
    """

    info: FileInfo
    page_count: int
    page: Callable[[int], Page]
    account: Callable[[], Account] = Account
    span: Callable[[int], Span | int | None] = lambda _: None
    attached: int = 0

    def __iter__(self) -> Iterator[Page]:
        return map(self.page, range(self.page_count))


def stray_bytes(count: int, where: str = "after its end") -> list[str]:
    """Name bytes that belong to nothing, if there are any.

    Examples
    --------
    >>> stray_bytes(1200), stray_bytes(0)
    (['1,200 bytes after its end'], [])
    """
    return [f"{count:,} byte{'s' * (count > 1)} {where}"] if count > 0 else []


def is_needed_to_its_end(decode: Callable[[bytes], object], data: bytes) -> bool:
    """Tell whether nothing follows a compressed stream but the few bytes that end it: without them, it must fail."""
    try:
        return not decode(data[:-4])
    except (ValueError, RuntimeError, OSError, EOFError):
        return True


@dataclass(frozen=True)
class Capacity:
    """What a format can hold. Its ``write(file, pages, target)`` is given nothing else.

    Attributes
    ----------
    maxvals
        The white levels that it has for a page, in rising order.
    holds
        Words from: pages, animation, sequence (pages that few programs would find, so only a source's own), palette,
        grey, rgb, cmyk, alpha, key (one transparent colour), extra (a last channel that is not plain alpha),
        numbers (signed or floating-point samples), resolution, orientation, and the fields of `Metadata`.
    """

    maxvals: Callable[[Page], Collection[int]]
    holds: str
    max_side: int = 2**31 - 1

    def __contains__(self, word: str) -> bool:
        return word in self.holds.split()


@dataclass(frozen=True)
class Target:
    """The file that is being written."""

    format: str
    page_count: int
    file_info: FileInfo
    losses: Losses


def check_size(height: int, width: int, channels: int = 1, depth: int = 8, *, pages: int = 1) -> None:
    """Refuse a page that is past the limits, or so many `pages` that are decoded at once, before they are."""
    check_geometry(Geometry(height, width, channels, depth))
    check_limit("pixels in the channels of one picture", pages * height * width, MAX_CHANNELS * MAX_PIXELS)
    if (cap := pixel_cap.get()) is not None:
        check_pixel_cap(pages * height * width, cap)


def check_page_count(count: int) -> None:
    """Refuse a document that is past the limit."""
    check_limit("pages", count, MAX_PAGES, "split the document")
