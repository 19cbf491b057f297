"""The order in which the planes of the bands are sent, and the places in it at which the relay may cut."""

import enum
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any, Self

from blindpress.container.page import Geometry
from blindpress.errors import DamagedError
from blindpress.schemes.layered.layout import PREVIEWS, Layout, Parts, Pass, Stage
from blindpress.schemes.layered.layouts.wavelet.bands import STEPS_PER_OCTAVE, Band, bands, level_count
from blindpress.schemes.layered.sections import MOST_POINTS

# Bayer's matrix numbers the cosets of a grid of 4 by 4 coefficients. Each run of cosets is spread evenly over a band.
COSETS = ((0, 8, 2, 10), (12, 4, 14, 6), (3, 11, 1, 9), (15, 7, 13, 5))
COSET_COUNT = 16

_MOST_BYTES = 1024
_PREVIEW_BITS = 5  # A preview waits until the steps, over its reduction, are this many bits below white.
HEADROOM = 5  # No coefficient takes more bits than a sample and these.
_SHORTEST_CODEWORD, _LONGEST_CODEWORD = 1 << 15, 1 << 16
_PLACES = {coset: (row, column) for row, cosets in enumerate(COSETS) for column, coset in enumerate(cosets)}

Due = list[tuple[Band, int]]
"""Bands, each with the plane that is due."""


@dataclass(frozen=True, kw_only=True)
class WaveletSettings:
    quiet_classes: int  # This many of the lowest degrees of activity around a coefficient bypass the networks.


@dataclass(frozen=True, slots=True)
class BandPlane:
    """The `count` coefficients of a band whose cosets are set in the mask `cosets`, and the plane that is due."""

    band: Band
    plane: int
    cosets: int
    count: int

    @classmethod
    def of(cls, band: Band, plane: int, cosets: range) -> Self:
        """Bands start at different cosets, so that each has something to tell the others."""
        first = 8 * band.phase[0] + 4 * band.channel
        due = [(first + coset) % COSET_COUNT for coset in cosets]
        places = (_PLACES[coset] for coset in due)
        count = sum((band.rows + 3 - row) // 4 * ((band.columns + 3 - column) // 4) for row, column in places)
        return cls(band, plane, sum(1 << coset for coset in due), count)


@dataclass(frozen=True)
class Refinement(Pass):
    """A pass that halves the intervals of the coefficients of its `band_planes`, band after band.

    The value sent for a coefficient has two bits: that of its magnitude in the plane that is due, and above it, if
    that is its first set bit, whether it is negative.
    """

    quantiser: int
    cosets: range
    band_planes: Sequence[BandPlane] = field(compare=False)

    @classmethod
    def of(cls, quantiser: int, due: Due, cosets: range) -> Self:
        members = [BandPlane.of(*each, cosets) for each in sorted(due, key=lambda each: (each[0].kind, each[0].number))]
        return cls(sum(each.count for each in members), 2, 0, quantiser, cosets, members)

    @cached_property
    def codewords(self) -> list[range]:
        """The slots of each codeword of a plane. Most bits are all but certain, so codewords are long."""
        length = min(max(1 << (2 * self.size // 3).bit_length(), _SHORTEST_CODEWORD), _LONGEST_CODEWORD)
        return [range(start, min(start + length, self.size)) for start in range(0, self.size, length)]

    def parts(self, count: int) -> Parts:
        """Group the codewords into at most `count` parts, of at least two where there are two."""
        together = max(-(-len(self.codewords) // count), 2)
        return [self.codewords[first : first + together] for first in range(0, len(self.codewords), together)]


class Mark(enum.IntEnum):
    """What follows a pass: no offer, a truncation point within a stage, or one that ends the stage."""

    NOTHING = 0
    POINT = 1
    END = 2


def offer_name(number: int) -> str:
    """Name a lossy offer, counting from 1 for the worst."""
    return f"q{number}"


@dataclass(frozen=True)
class WaveletLayout(Layout):
    """The public lengths that, with the geometry, fix a page's passes and stages.

    Attributes
    ----------
    plane_counts
        How many planes are sent of each level of each channel, the lowpass counting as the last level.
    opening
        How many quantisers come before any offer. They share a pass for each octave, and later ones have their own.
    splits
        For each later quantiser, the base-2 logarithm of its number of passes, from 0 to 3.
    marks
        One for each pass, as far as the last lossy offer. The rest complete ``exact``.
    has_previews
        Whether it offers lower resolutions too.
    """

    plane_counts: tuple[int, ...]
    opening: int = 0
    splits: tuple[int, ...] = ()
    marks: tuple[int, ...] = ()
    has_previews: bool = False

    @classmethod
    def takes(cls, picture: object, offers: str) -> bool:
        from blindpress.images.page import Raster  # The relay loads nothing of images.

        is_tonal = isinstance(picture, Raster) and not picture.indexed and picture.depth * picture.samples.shape[2] > 1
        return is_tonal and offers == "all"

    @classmethod
    def parse(cls, geometry: Geometry, data: bytes) -> Self:
        groups = geometry.channels * (level_count(geometry) + 1)
        if groups < len(data) <= _MOST_BYTES and max(data[:groups]) <= geometry.depth + HEADROOM:
            layout = cls(geometry, tuple(data[:groups]), data[groups] & 127, has_previews=data[groups] > 127)
            digits = bytes((byte >> shift) & 3 for byte in data[groups + 1 :] for shift in (0, 2, 4, 6))
            later = len(layout.quantisers) - layout.opening
            if 0 <= later <= len(digits):
                layout = replace(layout, splits=tuple(digits[:later]), marks=tuple(digits[later:].rstrip(b"\0")))
                if layout.encode() == data and layout._is_sound:
                    return layout
        raise DamagedError("the page's wavelet parameters are malformed")

    def encode(self) -> bytes:
        digits = bytes(self.splits) + bytes(self.marks).rstrip(b"\0")
        packed = sum(digit << (2 * index) for index, digit in enumerate(digits))  # Four to a byte, lowest first.
        opening = self.opening | (self.has_previews << 7)
        return bytes([*self.plane_counts, opening]) + packed.to_bytes(-(-len(digits) // 4), "little")

    def qualities(self, private: bytes) -> dict[str, float]:
        """Read hexadecimal digits. At each but ``f``, the sum so far is the next offer's PSNR in tenths of a dB."""
        digits = [int(digit, 16) for digit in private[:_MOST_BYTES].hex()]
        totals = [total for digit, total in zip(digits, itertools.accumulate(digits), strict=True) if digit < 15]
        return {offer_name(number): total / 10 for number, total in enumerate(totals, 1)}

    @property
    def _is_sound(self) -> bool:
        is_known = len(self.marks) < len(self.passes) and max(self.marks, default=0) <= Mark.END
        return is_known and all(len(stage.points) <= MOST_POINTS for stage in self.stages)

    def planes_of(self, band: Band) -> int:
        return self.plane_counts[band.channel * (level_count(self.geometry) + 1) + band.level]

    @cached_property
    def quantisers(self) -> dict[int, Due]:
        """For each quantiser from the top down, the bands that are due and the plane of each."""
        quantisers: dict[int, Due] = {}
        for band in bands(self.geometry):
            for plane in range(self.planes_of(band)):
                quantisers.setdefault(band.quantiser + STEPS_PER_OCTAVE * plane, []).append((band, plane))
        return dict(sorted(quantisers.items(), reverse=True))

    @property
    def passes(self) -> list[Refinement]:
        return _passes(replace(self, marks=(), has_previews=False))

    @cached_property
    def stages(self) -> list[Stage[Any]]:
        stages, points, start = [], [], 0
        offers = [(count, mark) for count, mark in enumerate(self.marks, 1) if mark]
        for number, (count, mark) in enumerate(offers, 1):
            if mark == Mark.POINT:
                points.append((offer_name(number), count - start))
            else:
                stages.append(Stage(offer_name(number), 1, self.passes[start:count], tuple(points)))
                points, start = [], count
        for name, reduction in PREVIEWS.items() if stages and self.has_previews else ():
            enough = STEPS_PER_OCTAVE * (self.geometry.depth - _PREVIEW_BITS + reduction.bit_length() - 1)
            at = next((at for at, stage in enumerate(stages) if stage.passes[-1].quantiser <= enough), -1)
            stages[at] = replace(stages[at], previews=(*stages[at].previews, name))
        return [*stages, Stage("exact", 1, self.passes[start:], tuple(points))]


@lru_cache(4)
def _passes(layout: WaveletLayout) -> list[Refinement]:
    quantisers, passes = list(layout.quantisers), []
    opening, rest = quantisers[: layout.opening], quantisers[layout.opening :]
    for _, group in itertools.groupby(opening, lambda quantiser: (quantiser - opening[-1]) // STEPS_PER_OCTAVE):
        octave = list(group)
        due = [each for quantiser in octave for each in layout.quantisers[quantiser]]
        passes.append(Refinement.of(octave[-1], due, range(COSET_COUNT)))
    for quantiser, split in zip(rest, layout.splits, strict=True):
        cosets = COSET_COUNT >> split
        spans = (range(first, first + cosets) for first in range(0, COSET_COUNT, cosets))
        passes += [Refinement.of(quantiser, layout.quantisers[quantiser], span) for span in spans]
    return [current for current in passes if current.size]
