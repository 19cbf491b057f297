"""The order in which the coefficients are sent: the DC of every block, and then one band of frequencies at a time.

For lossy offers, the lowest bits of the magnitudes are held back, and further layers bring them one at a time.
"""

import itertools
import struct
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, Self

from blindpress.container.page import Geometry
from blindpress.errors import DamagedError
from blindpress.schemes.layered.layout import PREVIEWS, Layout, Pass, Stage

BANDS = [range(*span) for span in pairwise((0, 1, 3, 6, 10, 15, 21, 28, 36, 43, 49, 56, 64))]
"""Runs of the zigzag order: the first ten antidiagonals of a block, and the rest in two."""
WIDEST_BAND = 8
MOST_LAYERS = 4
"""After the first."""

# The bands at which the four rounds of a layer begin. In the first layer, each of the first three completes a preview.
# A component with half the rows and columns has four pixels of the smallest in a block, and needs more than DC for it.
_ROUNDS, _HALVED_ROUNDS = (0, 1, 3, 5, len(BANDS)), (0, 2, 3, 5, len(BANDS))

# Cosets of a grid of 4 by 4 blocks, in the order of Bayer's matrix. Each run of them is spread evenly over the picture.
_QUARTERS = ((0, 0), (1, 1), (0, 1), (1, 0))
COSETS = [(row + 2 * down, column + 2 * across) for row, column in _QUARTERS for down, across in _QUARTERS]
# For a component of at least so many blocks, the cosets at which the passes of a band begin.
_SPLITS = {1 << 14: (0, 1, 4, 8, 12), 1 << 12: (0, 4, 8, 12), 0: (0, 8)}
_MOST_BLOCKS_AT_TOP = 128
_LONGEST_CODEWORD, _LONGEST_REST = 1 << 17, 1 << 13
_LEAST_BLOCKS_FOR_POINTS = 1 << 12  # In a smaller picture, a truncation point after each band is not worth its tag.
_COMPONENT = struct.Struct(f"<II{len(BANDS)}s")
_SHIFT_UNIT = 32  # A band's byte is its planes plus this times its shift.


@dataclass(frozen=True, kw_only=True)
class JpegSettings:
    """The settings of the model.

    Attributes
    ----------
    quiet_bands
        A block bypasses the networks if it and its neighbours have only zeros so far, from so many bands back.
    calibrated_blocks
        The most blocks of a scan by which the LLRs are calibrated.
    """

    quiet_bands: int
    calibrated_blocks: int


class Component(NamedTuple):
    """The `rows` and `columns` of blocks.

    For each band, the first layer holds back `shifts` bits, and takes `planes` bits for the rest in two's complement.
    """

    rows: int
    columns: int
    planes: bytes
    shifts: bytes = bytes(len(BANDS))


class Lattice(NamedTuple):
    """The blocks whose row and column, in units of `stride`, are congruent modulo 4 to one of the `cosets`."""

    rows: int
    columns: int
    stride: int = 1
    cosets: range = range(16)

    @property
    def size(self) -> int:
        rows, columns = -(-self.rows // self.stride), -(-self.columns // self.stride)
        corners = (COSETS[coset] for coset in self.cosets)
        return sum((rows + 3 - row) // 4 * ((columns + 3 - column) // 4) for row, column in corners)

    @property
    def phase(self) -> int:
        """Which neighbours come earlier: 0 for none, 1 for the diagonal ones, 2 for the other four, and 3 for all."""
        return self.cosets.start // 4


@dataclass(frozen=True)
class Steps(Pass):
    """The quantisation table of each component. The model needs them, and the relay must not see them."""


@dataclass(frozen=True)
class Scan(Pass):
    """One `band` of the blocks of a `lattice` of the component `channel`, block after block.

    In a later `layer` a value has two bits: the next of the magnitude, and if that is its first one, the sign.
    """

    band: int
    lattice: Lattice
    layer: int
    round: int
    is_one_part = True

    @cached_property
    def codewords(self) -> list[range]:
        """The longest powers of two that fit, since padding takes time, and then a small rest."""
        edges = [0]
        while (rest := self.size - edges[-1]) > _LONGEST_REST:
            edges.append(edges[-1] + min(1 << rest.bit_length() >> 1, _LONGEST_CODEWORD))
        return [range(*span) for span in pairwise([*edges, self.size]) if span[0] < span[1]]


@dataclass(frozen=True)
class JpegLayout(Layout):
    """The public lengths that fix a page's passes: the bits of a quantiser step, and the shape of each component."""

    step_planes: int
    components: tuple[Component, ...]

    @classmethod
    def takes(cls, picture: object, offers: str) -> bool:
        from blindpress.images.jpeg.coefficients import Coefficients  # The relay loads nothing of images.

        return isinstance(picture, Coefficients)

    @classmethod
    def parse(cls, geometry: Geometry, data: bytes) -> Self:
        if len(data) == 1 + geometry.channels * _COMPONENT.size and data[0] in (8, 16) and geometry.depth in (8, 12):
            components = tuple(_component(*fields) for fields in _COMPONENT.iter_unpack(data[1:]))
            # A picture's margin is bounded so, and is then rounded up to whole MCUs of at most 32 pixels each way.
            most = (4 * geometry.pixels + (1 << 20)) // 64 + 4 * (geometry.height + geometry.width)
            if all(
                0 < rows * columns <= most and max(planes) <= 16 and max(shifts) <= MOST_LAYERS and not shifts[0]
                for rows, columns, planes, shifts in components
            ):
                return cls(geometry, data[0], components)
        raise DamagedError("the page's JPEG parameters are malformed")

    def encode(self) -> bytes:
        return bytes([self.step_planes]) + b"".join(
            _COMPONENT.pack(rows, columns, bytes(a + _SHIFT_UNIT * b for a, b in zip(planes, shifts, strict=True)))
            for rows, columns, planes, shifts in self.components
        )

    @cached_property
    def order(self) -> list[tuple[int, int, int]]:
        """The round, component and band of each turn of a layer."""
        rows, columns = max(each.rows for each in self.components), max(each.columns for each in self.components)
        rounds = [_HALVED_ROUNDS if 2 * r <= rows and 2 * c <= columns else _ROUNDS for r, c, *_ in self.components]
        return [
            (number, channel, band)
            for number in range(len(_ROUNDS) - 1)
            for channel, starts in enumerate(rounds)
            for band in range(*starts[number : number + 2])
        ]

    @cached_property
    def stages(self) -> list[Stage[Any]]:
        first, count = self._scans(0), len(self.components)
        passes: list[list[Any]] = [[scan for scan in first if scan.round == number] for number in range(4)]
        passes[0].insert(0, Steps(64 * count, self.step_planes, count))
        passes += map(self._scans, range(1, 1 + max(max(component.shifts) for component in self.components)))
        stages = [Stage(*preview, scans) for preview, scans in zip(PREVIEWS.items(), passes, strict=False)]
        names = (f"q{number}" for number in itertools.count(1))
        for scans in passes[len(PREVIEWS) :]:
            points = tuple((next(names), end) for end, pair in enumerate(pairwise(scans), 1) if self._has_point(*pair))
            stages.append(Stage("exact" if scans is passes[-1] else next(names), 1, scans, points))
        return stages

    def shift_after(self, scan: Scan) -> int:
        """Return how many low bits of a scan's coefficients are still to come."""
        return self.components[scan.channel].shifts[scan.band] - scan.layer

    def _scans(self, layer: int) -> list[Scan]:
        scans = []
        for number, channel, band in self.order:
            rows, columns, planes, shifts = self.components[channel]
            if depth := 2 * (layer <= shifts[band]) if layer else planes[band]:
                lattices = [each for each in (_interleaved if band else _pyramid)(rows, columns) if each.size]
                scans += [
                    Scan(each.size * len(BANDS[band]), depth, channel, band, each, layer, number) for each in lattices
                ]
        return scans

    def _has_point(self, last: Scan, following: Scan) -> bool:
        """Whether a lossy offer ends between two scans: at the end of a round, or of a band of the first component."""
        is_large = last.lattice.rows * last.lattice.columns >= _LEAST_BLOCKS_FOR_POINTS
        ends_band = not last.channel and (following.channel, following.band) != (0, last.band)
        return last.layer > 0 and (last.round < following.round or (is_large and ends_band))


def _component(rows: int, columns: int, bands: bytes) -> Component:
    shifts, planes = zip(*(divmod(byte, _SHIFT_UNIT) for byte in bands), strict=True)
    return Component(rows, columns, bytes(planes), bytes(shifts))


def _interleaved(rows: int, columns: int) -> list[Lattice]:
    starts = next(starts for least, starts in _SPLITS.items() if rows * columns >= least)
    return [Lattice(rows, columns, 1, range(*span)) for span in pairwise((*starts, 16))]


def _pyramid(rows: int, columns: int) -> list[Lattice]:
    """List a few blocks far apart, and then lattices that each lie midway between all blocks so far."""
    tops = (Lattice(rows, columns, 1 << level, range(16)) for level in itertools.count())
    top = next(top for top in tops if top.size <= _MOST_BLOCKS_AT_TOP)
    strides = [top.stride >> level for level in range(1, top.stride.bit_length())]
    return [top, *(Lattice(rows, columns, stride, span) for stride in strides for span in (range(4, 8), range(8, 16)))]
