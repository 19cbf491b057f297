"""A JPEG picture once its Huffman coding is undone."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Annotated, Any, Literal, Self

import msgspec
import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from blindpress.container.limits import MAX_SIDE, check_geometry, check_limit
from blindpress.container.page import Geometry

ZIGZAG = sorted(((u, v) for u in range(8) for v in range(8)), key=lambda at: (sum(at), at[sum(at) % 2 == 0]))
"""The vertical and horizontal frequency of each coefficient of a block."""

_FREE_MARGIN = 1 << 20  # Pixels: a tile of 1,024 by 1,024 around a small picture.

_Side = Annotated[int, Meta(ge=0, le=MAX_SIDE)]
_Factor = Annotated[int, Meta(ge=1, le=4)]


class Frame(msgspec.Struct, frozen=True, array_like=True, omit_defaults=True):
    """What fixes the number of blocks.

    Attributes
    ----------
    sampling
        The vertical and horizontal factor of each component.
    margin
        How many rows and columns of pixels are coded beyond the picture's, as in the last tiles of a TIFF page.
    """

    height: _Side
    width: _Side
    precision: Literal[8, 12]
    sampling: Annotated[tuple[tuple[_Factor, _Factor], ...], Meta(min_length=1, max_length=4)]
    margin: tuple[_Side, _Side] = (0, 0)

    @property
    def geometry(self) -> Geometry:
        return Geometry(self.height, self.width, len(self.sampling), self.precision)

    @property
    def extent(self) -> tuple[int, int]:
        """The height and width that are coded."""
        return self.height + self.margin[0], self.width + self.margin[1]

    @property
    def mcu(self) -> tuple[int, int]:
        """The height and width in pixels of a minimum coded unit."""
        return 8 * max(down for down, _ in self.sampling), 8 * max(across for _, across in self.sampling)

    @property
    def grids(self) -> list[tuple[int, int]]:
        """The rows and columns of blocks of each component, in whole MCUs.

        Examples
        --------
        >>> Frame(20, 40, 8, ((2, 2), (1, 1), (1, 1))).grids
        [(4, 6), (2, 3), (2, 3)]
        """
        rows, columns = (-(-side // unit) for side, unit in zip(self.extent, self.mcu, strict=True))
        return [(rows * down, columns * across) for down, across in self.sampling]

    @property
    def starts(self) -> list[int]:
        """The number of each component's first block, and then the number of blocks."""
        return list(accumulate((rows * columns for rows, columns in self.grids), initial=0))

    def check(self) -> None:
        """Raise a `LimitError` unless the picture may be stored, and its margin is in proportion."""
        check_geometry(self.geometry)
        check_geometry(Geometry(*self.extent, len(self.sampling), self.precision))
        check_limit("coded pixels", self.extent[0] * self.extent[1], 4 * self.geometry.pixels + _FREE_MARGIN)


class Rendering(msgspec.Struct, frozen=True, array_like=True, omit_defaults=True):
    """What turns coefficients into pixels.

    Attributes
    ----------
    tables
        The distinct quantisation tables in zigzag order.
    choices
        The table of each component.
    transformed
        Whether the first three components are YCbCr.
    inverted
        Whether the samples count down from their largest value, as the inks of a CMYK file do.
    tile
        The height and width of the strips or tiles that were coded apart, if there were several.
    """

    tables: tuple[Annotated[tuple[Annotated[int, Meta(ge=0, le=65535)], ...], Meta(min_length=64, max_length=64)], ...]
    choices: tuple[Annotated[int, Meta(ge=0)], ...]
    transformed: bool = False
    inverted: bool = False
    tile: tuple[_Side, _Side] | None = None

    def fits(self, frame: Frame) -> bool:
        """Say whether this may belong to a `frame`."""
        sides = zip(self.tile or frame.extent, frame.extent, frame.mcu, strict=True)
        return (
            len(self.choices) == len(frame.sampling) >= (3 if self.transformed else 1)
            and max(self.choices) < len(self.tables) <= len(self.choices)
            and all(side == whole or (0 < side < whole and side % unit == 0) for side, whole, unit in sides)
        )

    def with_steps(self, steps: Sequence[Sequence[int]]) -> Self:
        """Return a copy with these quantiser steps for each component."""
        tables = tuple(dict.fromkeys(map(tuple, steps)))
        return msgspec.structs.replace(self, tables=tables, choices=tuple(tables.index(tuple(each)) for each in steps))

    def steps(self, component: int) -> NDArray[np.int32]:
        """Return the quantiser steps of a component in zigzag order."""
        return np.array(self.tables[self.choices[component]], np.int32)


@dataclass(frozen=True, eq=False)
class Coefficients:
    """All that is needed to show a JPEG picture.

    Attributes
    ----------
    blocks : ndarray of int16, shape (blocks, n)
        C-contiguous. The first ``n`` quantised coefficients of each block in zigzag order, which is all 64 except in a
        preview. The blocks are in raster order, one component after another.
    """

    frame: Frame
    rendering: Rendering
    blocks: NDArray[np.int16]

    @classmethod
    def zeros(cls, frame: Frame, rendering: Rendering, count: int = 64) -> Self:
        return cls(frame, rendering, np.zeros((frame.starts[-1], count), np.int16))

    def component(self, index: int) -> NDArray[Any]:
        """View the blocks of a component in shape (rows, columns, n)."""
        start, stop = self.frame.starts[index : index + 2]
        return self.blocks[start:stop].reshape(*self.frame.grids[index], -1)
