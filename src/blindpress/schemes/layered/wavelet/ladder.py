"""The order in which the planes of the bands are sent, and the places in it at which the relay may cut."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

from blindpress.container.page import Geometry
from blindpress.container.records import parse_table, varint
from blindpress.errors import DamagedError
from blindpress.schemes.layered.layout import Pass, Stage
from blindpress.schemes.layered.wavelet.bands import RUNGS_PER_OCTAVE, Band, bands, level_count

# Bayer's matrix: each run of turns is spread evenly over a band.
TURNS = ((0, 8, 2, 10), (12, 4, 14, 6), (3, 11, 1, 9), (15, 7, 13, 5))
TURN_COUNT = 16

_HEADROOM = 5  # No coefficient takes more bits than a sample and these.
_SMALLEST_PASS = 1 << 12
_SHORTEST_CODEWORD, _LONGEST_CODEWORD = 1 << 14, 1 << 16
_PLACES = {turn: (row, column) for row, turns in enumerate(TURNS) for column, turn in enumerate(turns)}

Work = list[tuple[Band, int]]
"""Bands, each with the plane that is due."""


@dataclass(frozen=True)
class Share:
    """The `count` coefficients of a band whose turns are set in the mask `turns`, and the plane that is due."""

    band: Band
    plane: int
    turns: int
    count: int

    @classmethod
    def of(cls, band: Band, plane: int, turns: range) -> Self:
        """Bands start at different turns, so that each has something to tell the others."""
        first = 8 * band.phase[0] + 4 * band.channel
        due = [(first + turn) % TURN_COUNT for turn in turns]
        places = (_PLACES[turn] for turn in due)
        count = sum((band.rows + 3 - row) // 4 * ((band.columns + 3 - column) // 4) for row, column in places)
        return cls(band, plane, sum(1 << turn for turn in due), count)


@dataclass(frozen=True)
class Refinement(Pass):
    """A pass that halves the intervals of its shares' coefficients, which it holds in one row, band after band.

    The value sent for a coefficient has two bits: that of its magnitude in the plane that is due, and above it, if
    that is its first set bit, whether it is negative.
    """

    rung: int
    turns: range
    shares: Sequence[Share] = field(compare=False)

    @classmethod
    def of(cls, rung: int, work: Work, turns: range) -> Self:
        shares = [Share.of(band, plane, turns) for band, plane in work]
        return cls(0, 0, 0, 0, 1, sum(share.count for share in shares), 2, rung, turns, shares)

    @cached_property
    def codewords(self) -> list[range]:
        """The slots of each codeword of a plane. Most bits are all but certain, so codewords are long."""
        length = min(max(1 << (2 * self.size // 3).bit_length(), _SHORTEST_CODEWORD), _LONGEST_CODEWORD)
        return [range(start, min(start + length, self.size)) for start in range(0, self.size, length)]

    def parts(self, count: int) -> list[range]:
        """Group the codewords into at most `count` parts, of at least two where there are two."""
        total = len(self.codewords)
        together = max(-(-total // count), 2)
        return [range(first, min(first + together, total)) for first in range(0, total, together)]


@dataclass(frozen=True)
class Ladder:
    """The public lengths that, with the geometry, fix a page's passes and stages.

    Attributes
    ----------
    plane_counts
        How many planes are sent of each level of each channel, the lowpass counting as the last level.
    opening
        How many rungs are sent in one pass each, before rungs are cut into several.
    cuts
        How many passes each lossy offer adds. The rest make ``exact``.
    """

    geometry: Geometry
    plane_counts: tuple[int, ...]
    opening: int = 0
    cuts: tuple[int, ...] = ()

    @classmethod
    def parse(cls, geometry: Geometry, data: bytes) -> Self:
        numbers, groups = parse_table(data), geometry.channels * (level_count(geometry) + 1)
        if len(numbers) > groups and max(numbers[:groups]) <= geometry.depth + _HEADROOM:
            ladder = cls(geometry, tuple(numbers[:groups]), numbers[groups], tuple(numbers[groups + 1 :]))
            if all(ladder.cuts) and sum(ladder.cuts) < len(ladder.passes):
                return ladder
        raise DamagedError("the page's ladder of offers is malformed")

    def encode(self) -> bytes:
        return b"".join(map(varint, [*self.plane_counts, self.opening, *self.cuts]))

    def planes_of(self, band: Band) -> int:
        return self.plane_counts[band.channel * (level_count(self.geometry) + 1) + band.level]

    @cached_property
    def rungs(self) -> dict[int, Work]:
        """For each rung from the top down, the bands that are due and the plane of each."""
        rungs: dict[int, Work] = {}
        for band in sorted(bands(self.geometry), key=lambda band: band.kind):
            for plane in range(self.planes_of(band)):
                rungs.setdefault(band.rung + RUNGS_PER_OCTAVE * plane, []).append((band, plane))
        return dict(sorted(rungs.items(), reverse=True))

    @cached_property
    def passes(self) -> list[Refinement]:
        passes = []
        for index, (rung, work) in enumerate(self.rungs.items()):
            size = sum(band.rows * band.columns for band, _ in work) if index >= self.opening else 0
            turns = max(TURN_COUNT >> (size // (2 * _SMALLEST_PASS)).bit_length(), 2)
            passes += [Refinement.of(rung, work, range(first, first + turns)) for first in range(0, TURN_COUNT, turns)]
        return [current for current in passes if current.size]

    @property
    def stages(self) -> list[Stage]:
        names = [*(f"q{number + 1}" for number in range(len(self.cuts))), "exact"]
        edges = itertools.pairwise([0, *itertools.accumulate(self.cuts), len(self.passes)])
        return [Stage(name, 1, [*self.passes[start:stop]]) for name, (start, stop) in zip(names, edges, strict=True)]
