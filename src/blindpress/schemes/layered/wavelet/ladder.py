"""The order in which the planes of the bands are sent, and the places in it at which the relay may cut."""

import enum
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

from blindpress.container.page import Geometry
from blindpress.errors import DamagedError
from blindpress.schemes.layered.layout import Pass, Stage
from blindpress.schemes.layered.sections import MOST_STOPS
from blindpress.schemes.layered.wavelet.bands import RUNGS_PER_OCTAVE, Band, bands, level_count

# Bayer's matrix: each run of turns is spread evenly over a band.
TURNS = ((0, 8, 2, 10), (12, 4, 14, 6), (3, 11, 1, 9), (15, 7, 13, 5))
TURN_COUNT = 16

_HEADROOM = 5  # No coefficient takes more bits than a sample and these.
_SMALLEST_PASS = 1 << 11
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


class Mark(enum.IntEnum):
    """What follows a pass: no offer, an offer within a stage, or one that ends the stage."""

    NOTHING = 0
    STOP = 1
    END = 2


def offer_name(number: int) -> str:
    """Name a lossy offer, counting from 1 for the worst."""
    return f"q{number}"


@dataclass(frozen=True)
class Ladder:
    """The public lengths that, with the geometry, fix a page's passes and stages.

    Attributes
    ----------
    plane_counts
        How many planes are sent of each level of each channel, the lowpass counting as the last level.
    opening
        How many rungs are sent in one pass each, before rungs are cut into several.
    marks
        One for each pass, as far as the last lossy offer. The rest complete ``exact``.
    """

    geometry: Geometry
    plane_counts: tuple[int, ...]
    opening: int = 0
    marks: tuple[int, ...] = ()

    @classmethod
    def parse(cls, geometry: Geometry, data: bytes) -> Self:
        groups = geometry.channels * (level_count(geometry) + 1)
        if len(data) > groups and max(data[:groups]) <= geometry.depth + _HEADROOM:
            ladder, packed = cls(geometry, tuple(data[:groups]), data[groups]), data[groups + 1 :]
            marks = bytes(byte >> shift & 3 for byte in packed[: len(ladder.passes)] for shift in (0, 2, 4, 6))
            ladder = replace(ladder, marks=tuple(marks.rstrip(b"\0")))
            is_sound = len(ladder.marks) < len(ladder.passes) and max(marks, default=0) <= Mark.END
            if is_sound and ladder.encode() == data and all(len(each.stops) <= MOST_STOPS for each in ladder.stages):
                return ladder
        raise DamagedError("the page's ladder of offers is malformed")

    def encode(self) -> bytes:
        marks = sum(mark << 2 * index for index, mark in enumerate(self.marks))
        return bytes([*self.plane_counts, self.opening]) + marks.to_bytes(-(-marks.bit_length() // 8), "little")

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

    @cached_property
    def stages(self) -> list[Stage]:
        stages, stops, start = [], [], 0
        offers = [(count, mark) for count, mark in enumerate(self.marks, 1) if mark]
        for number, (count, mark) in enumerate(offers, 1):
            if mark == Mark.STOP:
                stops.append((offer_name(number), count - start))
            else:
                stages.append(Stage(offer_name(number), 1, [*self.passes[start:count]], tuple(stops)))
                stops, start = [], count
        return [*stages, Stage("exact", 1, [*self.passes[start:]], tuple(stops))]
