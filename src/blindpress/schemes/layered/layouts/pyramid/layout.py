"""The passes of the pyramid, and the settings of its two models."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from blindpress.container.page import Geometry
from blindpress.errors import DamagedError
from blindpress.schemes.layered.layout import Layout, Pass, Stage, geometry_of, reduced

# The row and column, modulo 2, of the pixels that each pass of a level adds to those of the level above.
PHASES = ((1, 1), (0, 1), (1, 0))
RATE_CLASSES = 6, 2, 3, 8
"""A blind cut classes planes by level, by whether they are colour differences, by phase, and by place from the top."""

_TOP_PIXELS = 256


@dataclass(frozen=True, kw_only=True)
class DocumentSettings:
    blank_neighbours: int  # A pixel is blank if this many of its nearest neighbours are paper.
    sure_llr: int  # A pixel bypasses the network if the counts for its nearest neighbours give at least this LLR.
    table_bits: int  # An ordinary page counts patterns in up to 2**table_bits entries. More would miss the cache.
    sweeps: int  # How often each pass searches the page for template matches.


@dataclass(frozen=True, kw_only=True)
class PhotoSettings:
    neighbours: int  # How many a sample is predicted from in its own channel.
    fitted: int  # Least squares takes in at least this many samples of a part.
    logistics: int  # How many there are in a sample's distribution.


@dataclass(frozen=True)
class Lattice(Pass):
    """`rows` by `columns` samples of one channel, which counts in the order of sending. `source` is it in the page's.

    Level ``l`` holds every ``2**l``-th pixel of every ``2**l``-th row. `phase` indexes `PHASES`, but the top level is
    sent whole.
    """

    source: int
    level: int
    phase: int
    rows: int
    columns: int
    is_top: bool = False

    def within(self, reduction: int = 1) -> tuple[slice, slice, int]:
        """Where the samples lie in an array of shape (height, width, channels), with sides divided by `reduction`."""
        (row, column), step = ((0, 0), 1) if self.is_top else (PHASES[self.phase], 2)
        unit = (1 << self.level) // reduction
        return slice(row * unit, None, step * unit), slice(column * unit, None, step * unit), self.source


class Pyramid(Layout):
    """The layout of every page that is not black and white."""

    cuts_blindly = True

    @classmethod
    def takes(cls, picture: object, offers: str) -> bool:
        from blindpress.images.page import Raster  # The relay loads nothing of images.

        return isinstance(picture, Raster) and cls._fits(geometry_of(picture))

    @classmethod
    def parse(cls, geometry: Geometry, data: bytes) -> Self:
        if data or not cls._fits(geometry):
            raise DamagedError("the page's parameters do not suit its model")
        return cls(geometry)

    @classmethod
    def _fits(cls, geometry: Geometry) -> bool:
        return (geometry.depth == geometry.channels == 1) == (cls is DocumentPyramid)

    @cached_property
    def stages(self) -> list[Stage[Any]]:
        top = 3
        while reduced(self.geometry.height, top) * reduced(self.geometry.width, top) > _TOP_PIXELS:
            top += 1
        coarse = [one for level in range(top, 2, -1) for one in self._passes(level, level == top)]
        smaller = [Stage("eighth", 8, coarse), Stage("quarter", 4, self._passes(2)), Stage("half", 2, self._passes(1))]
        return smaller + self._at_full_size(self._passes(0))

    def rate_class(self, current: Lattice, plane: int) -> tuple[int, ...] | None:
        place = current.planes - 1 - plane
        if current.is_top or current.level >= RATE_CLASSES[0] or place >= RATE_CLASSES[3]:
            return None
        return current.level, int(self.is_difference(current.channel)), current.phase, place

    def is_difference(self, channel: int) -> bool:
        """Tell whether a channel is predicted as its difference from the first."""
        return self.geometry.channels >= 3 and channel in (1, 2)

    def _passes(self, level: int, is_top: bool = False) -> list[Lattice]:
        height, width = reduced(self.geometry.height, level), reduced(self.geometry.width, level)
        shapes = [(height, width)] if is_top else [((height - y + 1) // 2, (width - x + 1) // 2) for y, x in PHASES]
        sources = [1, 0, 2, 3] if self.geometry.channels >= 3 else [0, 1]  # Green tells most about the other colours.
        return [
            Lattice(rows * columns, self.geometry.depth, channel, source, level, phase, rows, columns, is_top)
            for channel, source in enumerate(sources[: self.geometry.channels])
            for phase, (rows, columns) in enumerate(shapes)
            if rows and columns
        ]

    def _at_full_size(self, passes: list[Lattice]) -> list[Stage[Lattice]]:
        return [Stage("exact", 1, passes)]


class DocumentPyramid(Pyramid):
    """The layout of black-and-white pages, which offers each pass of the finest level.

    Examples
    --------
    >>> [(stage.offer, stage.bits) for stage in DocumentPyramid(Geometry(64, 64, 1, 1)).stages]
    [('eighth', 64), ('quarter', 192), ('half', 768), ('rough', 1024), ('draft', 1024), ('exact', 1024)]
    """

    statistics = "documents"

    def _at_full_size(self, passes: list[Lattice]) -> list[Stage[Lattice]]:
        offers = enumerate(("rough", "draft", "exact"))
        return [Stage(offer, 1, [one for one in passes if one.phase == phase]) for phase, offer in offers]
