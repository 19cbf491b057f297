"""The passes of a striped page, and which rows each holds.

The two finest levels are sent a cohort of rows at a time. The page is divided into periods, and in each a stripe grows
downwards from a secret start, wrapping around. So every row is as likely as any other to be in a cohort.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress.container.page import Geometry
from blindpress.schemes.layered.layout import Pass, Stage, geometry_of
from blindpress.schemes.layered.layouts.pyramid.layout import PHASES, DocumentPyramid, Lattice

TILE = 8
"""Stripes are whole rows of tiles of this side."""

_PERIOD = 512
_FEWEST_PERIODS = 4  # Each adds to what a relay would have to guess, to tell which rows a length is of.
_LEAST_HEIGHT, _LEAST_WIDTH = 1024, 512  # A smaller page has too few glyphs to pay for more passes.


@dataclass(frozen=True)
class Starts(Pass):
    """A random byte for each period, from its highest bit down, which says where its stripe starts."""

    is_one_part = True


@dataclass(frozen=True)
class Stripes(Lattice):
    """The rows of a pass whose tiles have one of the `ranks`."""

    ranks: range = range(0)
    multiples = 1, 1, 2, 4, 8  # There are many passes, and each codeword has lengths of its own.

    def numbers(self, ranks: NDArray[np.int64]) -> NDArray[np.int64]:
        """Say which rows of its phase it holds, given the rank of each row of the page."""
        own = ranks[PHASES[self.phase][0] << self.level :: 2 << self.level]
        return np.flatnonzero((self.ranks.start <= own) & (own < self.ranks.stop))


class StripedPyramid(DocumentPyramid):
    """An eighth of the rows is finished after ``quarter``, then another, and a quarter more after ``half``.

    Examples
    --------
    >>> [(stage.offer, stage.bits) for stage in StripedPyramid(Geometry(256, 16, 1, 1)).stages]
    [('eighth', 64), ('quarter', 192), ('half', 1568), ('rough', 1280), ('draft', 512), ('exact', 512)]
    """

    cuts_blindly = False

    @classmethod
    def takes(cls, picture: Any, offers: str) -> bool:
        """A page that is not measured may be pulled, which takes requests for every pass."""
        if offers == "none" or not super().takes(picture, offers):
            return False
        return geometry_of(picture).height >= _LEAST_HEIGHT and geometry_of(picture).width >= _LEAST_WIDTH

    @classmethod
    def _fits(cls, geometry: Geometry) -> bool:
        has_tiles = geometry.height >= 8 * TILE * _FEWEST_PERIODS and geometry.width >= TILE
        return has_tiles and geometry.depth == geometry.channels == 1

    @property
    def periods(self) -> int:
        return max((self.geometry.height + _PERIOD // 2) // _PERIOD, _FEWEST_PERIODS)

    def ranks(self, starts: NDArray[Any]) -> NDArray[np.int64]:
        """Say for each row of the page how many tiles below its stripe's start it is, given the bits of `Starts`."""
        edges = np.arange(self.periods + 1) * (self.geometry.height // TILE) // self.periods
        draws = zip(np.diff(edges).tolist(), np.packbits(starts).tolist(), strict=True)
        ranks = [np.roll(np.arange(length), (length * byte) >> 8) for length, byte in draws]
        return np.concatenate([*ranks, [_PERIOD - 1]]).repeat(TILE)[: self.geometry.height]

    @cached_property
    def stages(self) -> list[Stage[Any]]:
        *coarse, half, rough, draft, exact = DocumentPyramid(self.geometry).stages
        eighth, fine = self.geometry.height // (8 * TILE * self.periods), self._passes(0)

        def between(first: int, stop: int, passes: Any) -> list[Pass]:
            return [self._cohort(one, range(first * eighth, stop * eighth if stop < 8 else _PERIOD)) for one in passes]

        both = [*half.passes, *fine]  # The bounds below are in eighths of a period.
        early = [Starts(8 * self.periods, 1, 1), *between(0, 1, both), *between(1, 2, both)]
        return [
            *coarse,
            replace(half, passes=early + between(2, 8, half.passes)),
            replace(rough, passes=between(2, 4, fine) + between(4, 8, rough.passes)),
            *(replace(stage, passes=between(4, 8, stage.passes)) for stage in (draft, exact)),
        ]

    def _cohort(self, whole: Lattice, ranks: range) -> Stripes:
        per_rank = self.periods * TILE >> (whole.level + 1)
        rows = min(ranks.stop * per_rank, whole.rows) - ranks.start * per_rank
        return Stripes(rows * whole.columns, 1, 0, 0, whole.level, whole.phase, rows, whole.columns, ranks=ranks)
