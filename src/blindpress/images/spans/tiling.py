"""Strips and tiles."""

from collections.abc import Iterator
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta

from blindpress.container.limits import MAX_SIDE
from blindpress.errors import FormatError
from blindpress.images.bands import Samples

_Side = Annotated[int, Meta(ge=0, le=MAX_SIDE)]
_SPARE_PIXELS = 1 << 22


class Tiling(NamedTuple):
    """The size of a piece of a picture. With no `columns` it is a strip, and with no `rows` the whole height."""

    rows: _Side = 0
    columns: _Side = 0

    def cut(self, samples: Samples) -> Iterator[Samples]:
        """Yield the pieces in raster order. The last strip may be short, but every tile is filled up with zeros.

        Examples
        --------
        >>> [tile.tolist() for tile in Tiling(1, 2).cut(np.array([[1, 2, 3]]))]
        [[[1, 2]], [[3, 0]]]
        """
        height, width = samples.shape[:2]
        rows, columns = self.rows or height, self.columns or width
        if self.columns and (height + rows) * (width + columns) > 4 * height * width + _SPARE_PIXELS:
            raise FormatError("the tiles of a picture are far larger than it is", "ask for the file again")
        for top in range(0, height, rows):
            for left in range(0, width, columns):
                piece = samples[top : top + rows, left : left + columns]
                if self.columns and piece.shape[:2] != (rows, columns):
                    tile = np.zeros((rows, columns, *samples.shape[2:]), samples.dtype)
                    tile[: piece.shape[0], : piece.shape[1]] = piece
                    piece = tile
                yield piece
