"""What the module of a format provides: ``read(file, images_only) -> Contents``, ``write`` and ``CAPACITY``."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

from blindpress.container.limits import MAX_PAGES, check_geometry, check_limit
from blindpress.container.page import Geometry
from blindpress.images.info import FileInfo
from blindpress.images.losses import Losses
from blindpress.images.page import Page


@dataclass(frozen=True)
class Contents:
    """A file whose header has been read. `page` decodes the page of a given index; `lossy` is how it was coded."""

    info: FileInfo
    page_count: int
    page: Callable[[int], Page]
    lossy: bool = False

    def __iter__(self) -> Iterator[Page]:
        return map(self.page, range(self.page_count))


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
        resolution, orientation, and the fields of `Metadata`.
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


def check_size(height: int, width: int, channels: int = 1, depth: int = 8) -> None:
    """Refuse a page that is past the limits, before it is decoded."""
    check_geometry(Geometry(height, width, channels, depth))


def check_page_count(count: int) -> None:
    """Refuse a document that is past the limit."""
    check_limit("pages", count, MAX_PAGES, "split the document")
