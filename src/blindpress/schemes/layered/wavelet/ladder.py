"""The order in which the planes of the bands are sent, and the places in it at which the relay may cut."""

import enum
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Self

from blindpress.container.page import Geometry
from blindpress.errors import DamagedError
from blindpress.schemes.layered.layout import Pass, Stage
from blindpress.schemes.layered.sections import MOST_STOPS
from blindpress.schemes.layered.wavelet.bands import RUNGS_PER_OCTAVE, Band, bands, level_count

# Bayer's matrix: each run of turns is spread evenly over a band.
TURNS = ((0, 8, 2, 10), (12, 4, 14, 6), (3, 11, 1, 9), (15, 7, 13, 5))
TURN_COUNT = 16

_MOST_BYTES = 1024
_HEADROOM = 5  # No coefficient takes more bits than a sample and these.
_SHORTEST_CODEWORD, _LONGEST_CODEWORD = 1 << 15, 1 << 16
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
        shares = [
            Share.of(band, plane, turns) for band, plane in sorted(work, key=lambda due: (due[0].kind, due[0].number))
        ]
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
        How many rungs come before any offer. They share a pass for each octave, where later ones have their own.
    splits
        For each later rung, the base-2 logarithm of its number of passes, from 0 to 3.
    marks
        One for each pass, as far as the last lossy offer. The rest complete ``exact``.
    """

    geometry: Geometry
    plane_counts: tuple[int, ...]
    opening: int = 0
    splits: tuple[int, ...] = ()
    marks: tuple[int, ...] = ()

    @classmethod
    def parse(cls, geometry: Geometry, data: bytes) -> Self:
        groups = geometry.channels * (level_count(geometry) + 1)
        if groups < len(data) <= _MOST_BYTES and max(data[:groups]) <= geometry.depth + _HEADROOM:
            ladder = cls(geometry, tuple(data[:groups]), data[groups])
            digits = bytes(byte >> shift & 3 for byte in data[groups + 1 :] for shift in (0, 2, 4, 6))
            later = len(ladder.rungs) - ladder.opening
            if 0 <= later <= len(digits):
                ladder = replace(ladder, splits=tuple(digits[:later]), marks=tuple(digits[later:].rstrip(b"\0")))
                if ladder.encode() == data and ladder._is_sound:
                    return ladder
        raise DamagedError("the page's ladder of offers is malformed")

    def encode(self) -> bytes:
        digits = bytes(self.splits) + bytes(self.marks).rstrip(b"\0")
        packed = sum(digit << 2 * index for index, digit in enumerate(digits)).to_bytes(-(-len(digits) // 4), "little")
        return bytes([*self.plane_counts, self.opening]) + packed

    @property
    def _is_sound(self) -> bool:
        is_known = len(self.marks) < len(self.passes) and max(self.marks, default=0) <= Mark.END
        return is_known and all(len(stage.stops) <= MOST_STOPS for stage in self.stages)

    def planes_of(self, band: Band) -> int:
        return self.plane_counts[band.channel * (level_count(self.geometry) + 1) + band.level]

    @cached_property
    def rungs(self) -> dict[int, Work]:
        """For each rung from the top down, the bands that are due and the plane of each."""
        rungs: dict[int, Work] = {}
        for band in bands(self.geometry):
            for plane in range(self.planes_of(band)):
                rungs.setdefault(band.rung + RUNGS_PER_OCTAVE * plane, []).append((band, plane))
        return dict(sorted(rungs.items(), reverse=True))

    @property
    def passes(self) -> list[Refinement]:
        return _passes(replace(self, marks=()))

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


@lru_cache(4)
def _passes(ladder: Ladder) -> list[Refinement]:
    rungs, passes = list(ladder.rungs), []
    opening, rest = rungs[: ladder.opening], rungs[ladder.opening :]
    for _, group in itertools.groupby(opening, lambda rung: (rung - opening[-1]) // RUNGS_PER_OCTAVE):
        octave = list(group)
        passes.append(
            Refinement.of(octave[-1], [due for rung in octave for due in ladder.rungs[rung]], range(TURN_COUNT))
        )
    for rung, split in zip(rest, ladder.splits, strict=True):
        turns = TURN_COUNT >> split
        spans = (range(first, first + turns) for first in range(0, TURN_COUNT, turns))
        passes += [Refinement.of(rung, ladder.rungs[rung], span) for span in spans]
    return [current for current in passes if current.size]
