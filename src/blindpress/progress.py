"""How far a job has come."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")
Progress = Callable[[float], object]


def rising(progress: Progress | None) -> Progress | None:
    """Hide the steps back of a job that may start again."""
    highest = 0.0

    def report(fraction: float) -> None:
        nonlocal highest
        if progress and fraction >= highest:
            progress(highest := fraction)

    return progress and report


class Meter:
    """Turns the fractions of a page that a scheme reports into the fraction of a file that is finished.

    Examples
    --------
    >>> meter = Meter(print, page_count=2)
    >>> for page in meter.over("ab"):
    ...     meter.advance(0.5)
    0.25
    0.5
    0.75
    1.0
    """

    def __init__(self, progress: Progress | None, page_count: int) -> None:
        self._progress = progress
        self._page_count = max(page_count, 1)
        self._begun = 0
        self._finished = 0.0

    def advance(self, fraction: float) -> None:
        self._finished = min(self._finished + fraction, self._begun)
        if self._progress:
            self._progress(self._finished / self._page_count)

    def begin(self, count: int) -> None:
        """Let the fraction rise by as many more pages."""
        self._begun += count

    def finish(self) -> None:
        """Count as done the pages that needed no work."""
        self._begun = self._page_count
        self.advance(self._page_count)

    def over(self, pages: Iterable[Item]) -> Iterator[Item]:
        for (page,) in self.over_groups([page] for page in pages):
            yield page

    def over_groups(self, groups: Iterable[list[Item]]) -> Iterator[list[Item]]:
        """Follow pages that are worked on several at once."""
        for group in groups:
            self.begin(len(group))
            yield group
            self.advance(len(group))
