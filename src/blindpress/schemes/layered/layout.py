"""The order in which a page's bits are sent: stages of passes, passes of bit planes, planes of codewords.

All of it follows from the page's public geometry.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, chain, pairwise, repeat, takewhile

from blindpress.container.page import Geometry

# The row and column, modulo 2, of the pixels that each pass of a level adds to those of the level above.
PHASES = ((1, 1), (0, 1), (1, 0))

_TOP_PIXELS = 256
SHORTEST_CODEWORD = 1 << 11
_LONGEST_CODEWORD = 1 << 17


@dataclass(frozen=True)
class Pass:
    """A lattice of `rows` by `columns` samples of one channel, sent as `planes` bit planes from the lowest up.

    Level ``l`` holds every ``2**l``-th pixel of every ``2**l``-th row. `phase` indexes `PHASES`, and is None for
    the top of the pyramid, which is sent whole. `channel` counts in the order of sending, and `source` in the page's.
    """

    level: int
    channel: int
    source: int
    phase: int | None
    rows: int
    columns: int
    planes: int

    @property
    def size(self) -> int:
        return self.rows * self.columns

    def lattice(self, reduction: int = 1) -> tuple[slice, slice, int]:
        """Where the samples lie in an array of shape (height, width, channels), with sides divided by `reduction`."""
        (row, column), step = ((0, 0), 1) if self.phase is None else (PHASES[self.phase], 2)
        unit = (1 << self.level) // reduction
        return slice(row * unit, None, step * unit), slice(column * unit, None, step * unit), self.source

    @cached_property
    def codewords(self) -> list[range]:
        """The slots of each codeword of a plane. All but the last have a power of two.

        The first are short, as a model learns most from the first samples. The rest are long, to need few lengths.
        """
        unit = 1 << (self.size // 24).bit_length() >> 1
        multiples = chain((1, 1, 2, 2, 2), repeat(4))
        lengths = (min(max(unit * multiple, SHORTEST_CODEWORD), _LONGEST_CODEWORD) for multiple in multiples)
        starts = takewhile(lambda start: start < self.size, accumulate(lengths, initial=0))
        return [range(*span) for span in pairwise([*starts, self.size])]

    def parts(self, count: int) -> list[range]:
        """Group the codewords into parts, each as large as all before it, or just over one in `count` of the pass."""
        edges = [0]
        for number, codeword in enumerate(self.codewords, 1):
            before = self.codewords[edges[-1]].start
            if codeword.stop - before >= min(before, self.size // count + 1) or codeword.stop == self.size:
                edges.append(number)
        return [range(*span) for span in pairwise(edges)]


@dataclass(frozen=True)
class Stage:
    """The passes that lead from one offer to the next, under one tag. Its sides are divided by `reduction`.

    Attributes
    ----------
    stops
        Finer offers on the way, each with its number of passes. The relay drops their tags when it takes a lossy offer.
    cut_from
        If this is another stage as far as one of its stops: that stage's offer, and which stop, counting from 1.
    """

    offer: str
    reduction: int
    passes: list[Pass]
    stops: tuple[tuple[str, int], ...] = ()
    cut_from: tuple[str, int] | None = None

    def until(self, stop: int) -> "Stage":
        offer, count = self.stops[stop - 1]
        return Stage(offer, self.reduction, self.passes[:count], cut_from=(self.offer, stop))

    @property
    def bits(self) -> int:
        return sum(one.size * one.planes for one in self.passes)

    @property
    def bytes(self) -> int:
        return -(-self.bits // 8)

    def starts(self) -> Iterator[tuple[Pass, int]]:
        """Yield each pass, and the bit of the stage at which its planes begin."""
        return zip(self.passes, accumulate((one.size * one.planes for one in self.passes), initial=0), strict=False)


def reduced(length: int, level: int) -> int:
    """Return the length of a side at a level of the pyramid."""
    return -(-length >> level)


def is_document(geometry: Geometry) -> bool:
    return geometry.depth == geometry.channels == 1


def pyramid(geometry: Geometry) -> list[Stage]:
    """Lay a page out from coarse to fine.

    Examples
    --------
    >>> [(stage.offer, stage.bits) for stage in pyramid(Geometry(64, 64, 1, 1))]
    [('eighth', 64), ('quarter', 192), ('half', 768), ('rough', 1024), ('draft', 1024), ('exact', 1024)]
    """
    height, width = geometry.height, geometry.width
    # Green goes first, since it tells most about the other colours.
    channels = list(enumerate([1, 0, 2, 3] if geometry.channels >= 3 else [0, 1]))[: geometry.channels]
    top = 3
    while reduced(height, top) * reduced(width, top) > _TOP_PIXELS:
        top += 1

    def passes(level: int) -> list[Pass]:
        rows, columns = reduced(height, level), reduced(width, level)
        if level == top:
            return [Pass(level, *channel, None, rows, columns, geometry.depth) for channel in channels]
        return [
            Pass(level, *channel, phase, (rows - row + 1) // 2, (columns - column + 1) // 2, geometry.depth)
            for channel in channels
            for phase, (row, column) in enumerate(PHASES)
        ]

    def stage(offer: str, reduction: int, members: list[Pass]) -> Stage:
        return Stage(offer, reduction, [one for one in members if one.size])

    coarse = [one for level in range(top, 2, -1) for one in passes(level)]
    stages = [stage("eighth", 8, coarse), stage("quarter", 4, passes(2)), stage("half", 2, passes(1))]
    if not is_document(geometry):
        return [*stages, stage("exact", 1, passes(0))]
    return stages + [stage(offer, 1, [one]) for offer, one in zip(("rough", "draft", "exact"), passes(0), strict=True)]
