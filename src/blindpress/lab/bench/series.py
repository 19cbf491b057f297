"""Rows, gathered over the pictures of one kind."""

import statistics
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from blindpress.lab.bench.measure import Row

Item = TypeVar("Item")
Label = TypeVar("Label", bound=Hashable)


def grouped(items: Iterable[Item], key: Callable[[Item], Label]) -> dict[Label, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


@dataclass(frozen=True)
class Series:
    """The rows of one method, cut and thread count, by picture."""

    rows: dict[str, Row]

    @property
    def first(self) -> Row:
        return next(iter(self.rows.values()))

    @property
    def exact(self) -> bool:
        return all(row.exact for row in self.rows.values())

    @property
    def bpp(self) -> float:
        """All bits over all pixels."""
        return 8 * self.total("bytes") / self.total("pixels")

    def total(self, field: str) -> float:
        return sum(getattr(row, field) or 0 for row in self.rows.values())

    def mean(self, field: str) -> float | None:
        """Return the mean over the pictures, if they all have this field."""
        values = [getattr(row, field) for row in self.rows.values()]
        return None if None in values else statistics.fmean(values)

    def shared_with(self, other: "Series") -> "Series":
        """Keep the pictures that `other` has too, so that the two can be compared."""
        return Series({image: row for image, row in self.rows.items() if image in other.rows})


def series_of(rows: Iterable[Row]) -> list[Series]:
    groups = grouped(rows, lambda row: (row.method, row.cut, row.threads))
    return [Series({row.image: row for row in group}) for group in groups.values()]


def curves_of(series: Sequence[Series]) -> dict[str, list[Series]]:
    """Return each method's cuts from small to large, on the first thread count, since quality is the same on all."""
    methods = grouped(series, lambda each: each.first.method)
    return {
        method: sorted((each for each in cuts if each.first.threads == cuts[0].first.threads), key=lambda s: s.bpp)
        for method, cuts in methods.items()
    }
