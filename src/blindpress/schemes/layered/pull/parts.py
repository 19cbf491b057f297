"""How an interactive pull cuts a pass. The receiver alone decides this, and no file depends on it."""

import dataclasses
import functools
import itertools

from blindpress.codes.polar.rateless import LONGEST_BLOCK
from blindpress.container.page import Geometry
from blindpress.schemes.layered.layout import SHORTEST_CODEWORD, Pass

Parts = list[list[range]]
"""The slots of each codeword of each part of a pass. The model learns after each part."""

_CODEWORDS_PER_PAGE, _SHORTEST = 100, 4096
_GROWTH, _PARTS = 3, 3  # A part is up to three times all before it, and a third of the pass; the last takes the rest.


@dataclasses.dataclass(frozen=True, kw_only=True)
class Recut(Pass):
    """A pass that a `Traversal` walks in the parts of `cut`, taking each for a single codeword."""

    cut: Parts = dataclasses.field(compare=False)

    @classmethod
    def of(cls, current: Pass, geometry: Geometry) -> "Recut":
        return cls(**dataclasses.asdict(current), cut=cut_into_parts(geometry, current.size))

    @functools.cached_property
    def codewords(self) -> list[range]:
        return [range(part[0].start, part[-1].stop) for part in self.cut]

    def parts(self, count: int) -> list[range]:
        return [range(number, number + 1) for number in range(len(self.cut))]


def cut_into_parts(geometry: Geometry, size: int) -> Parts:
    """Cut a pass into parts that grow, and those into codewords of a power of two, which need no padding.

    Short codewords need relatively wide margins, so their length follows the size of the page. The first part is
    small, since both the model and the forecast of lengths learn most from it.

    Examples
    --------
    >>> [[len(codeword) for codeword in part] for part in cut_into_parts(Geometry(512, 768, 3, 8), 24_576)]
    [[2048], [4096], [8192], [8192, 2048]]
    """
    usual = _power_of_two(geometry.pixels * geometry.channels // _CODEWORDS_PER_PAGE)
    usual = min(max(usual, _SHORTEST, SHORTEST_CODEWORD), LONGEST_BLOCK)
    edges = [0]
    while (start := edges[-1]) < size:
        length = max(min(_GROWTH * start or size // 16, size // _PARTS), SHORTEST_CODEWORD)
        length -= length % min(usual, _power_of_two(length))
        edges.append(start + length if size - start > 2 * length else size)
    return [
        [range(at, min(at + usual, stop)) for at in range(start, stop, usual)]
        for start, stop in itertools.pairwise(edges)
    ]


def _power_of_two(number: int) -> int:
    return 1 << number.bit_length() >> 1
