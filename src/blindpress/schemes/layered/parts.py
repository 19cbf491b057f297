"""How an interactive pull cuts a pass. The receiver alone decides this, and no file depends on it."""

import dataclasses
import functools
import itertools

from blindpress.codes.polar.rateless import LONGEST_BLOCK
from blindpress.container.page import Geometry
from blindpress.schemes.layered.layout import SHORTEST_CODEWORD, Pass

Parts = list[list[range]]
"""The slots of each codeword of each part of a pass. The model learns after each part."""

_CODEWORDS_PER_PAGE, _SHORTEST, _FIRST_SHARE, _PARTS = 100, 4096, 2, 6


@dataclasses.dataclass(frozen=True, kw_only=True)
class Recut(Pass):
    """A pass that is walked in the receiver's own codewords and parts."""

    cut: Parts = dataclasses.field(compare=False)

    @classmethod
    def of(cls, current: Pass, geometry: Geometry) -> "Recut":
        return cls(**dataclasses.asdict(current), cut=cut_into_parts(geometry, current.size))

    @functools.cached_property
    def codewords(self) -> list[range]:
        return list(itertools.chain.from_iterable(self.cut))

    def parts(self, count: int) -> list[range]:
        return [range(*span) for span in itertools.pairwise(itertools.accumulate(map(len, self.cut), initial=0))]


def cut_into_parts(geometry: Geometry, size: int) -> Parts:
    """Cut a pass into codewords of powers of two, which need no padding, and those into parts that grow.

    Short codewords need relatively wide margins and fail too often for the requests that a page may make, so their
    length follows the size of the page. The first is shorter, as the forecast for it is the least sure.

    Examples
    --------
    >>> [[len(codeword) for codeword in part] for part in cut_into_parts(Geometry(512, 768, 3, 8), 24_576)]
    """
    usual = min(
        max(_power_of_two(geometry.pixels * geometry.channels // _CODEWORDS_PER_PAGE), _SHORTEST), LONGEST_BLOCK
    )
    first = max(min(_power_of_two(size // 4), usual // _FIRST_SHARE), SHORTEST_CODEWORD)
    parts: Parts = []
    start = 0
    while start < size:
        length = min(max(first, _power_of_two(start)), usual)
        stop = min(start + length, size)
        if not parts or start - parts[-1][0].start >= min(max(parts[-1][0].start, 1), size / _PARTS):
            parts.append([])
        parts[-1].append(range(start, stop))
        start = stop
    return parts


def _power_of_two(number: int) -> int:
    return 1 << number.bit_length() >> 1
