"""Sets of pages, as people write them and as a manifest stores them."""

import numbers
import re
from collections.abc import Iterable

from blindpress.errors import UsageError

Selection = int | str | Iterable[int]


def select(selection: Selection, count: int) -> list[int]:
    """Return, in rising order, the indices from 0 of pages that are given by their numbers from 1.

    Examples
    --------
    >>> select("7, 2-4", count=8), select("6-", count=8), select(3, count=8), select(range(1, 3), count=8)
    ([1, 2, 3, 6], [5, 6, 7], [2], [0, 1])
    """
    chosen: set[int] = set()
    parts = selection.split(",") if isinstance(selection, str) else selection
    for part in parts if isinstance(parts, Iterable) else [parts]:
        written = re.fullmatch(r"\s*([0-9]{1,9})\s*(?:(-)\s*([0-9]{0,9})\s*)?", str(part))
        if not written or not isinstance(part, str | numbers.Integral):
            raise UsageError(f"there is no page {part!r}", "give numbers and ranges, such as 2-4,7")
        first = int(written[1])
        last = int(written[3] or count) if written[2] else first
        if not 1 <= first <= last <= count:
            hint = f"give numbers from 1 to {count}, and ranges that rise" if count else "the file has no pages"
            raise UsageError(f"there is no page {str(part).strip()}", hint)
        chosen.update(range(first - 1, last))
    if not chosen:
        raise UsageError("no page was chosen", "give numbers and ranges, such as 2-4,7")
    return sorted(chosen)


def runs_of(indices: Iterable[int]) -> tuple[tuple[int, int], ...]:
    """Join rising indices into runs from `start` up to `stop`."""
    runs: list[tuple[int, int]] = []
    for index in indices:
        runs.append((runs.pop()[0] if runs and runs[-1][1] == index else index, index + 1))
    return tuple(runs)


def spelled(indices: Iterable[int], count: int) -> str:
    """Say which pages of how many these are.

    Examples
    --------
    >>> spelled([1, 2, 3, 6], count=12), spelled([0], count=2)
    ('pages 2-4,7 of 12', 'page 1 of 2')
    """
    text = ",".join(f"{start + 1}-{stop}" if stop > start + 1 else str(stop) for start, stop in runs_of(indices))
    return f"page{'s' * (not text.isdigit())} {text} of {count}"
