"""The recipe for uncompressed samples."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Literal

import msgspec
import numpy as np
from msgspec import Meta

from blindpress.errors import FormatError
from blindpress.images.bands import Samples
from blindpress.images.page import Page
from blindpress.images.rows import pack_rows, reverse_bits
from blindpress.images.spans.tiling import Tiling

_Channel = Annotated[int, Meta(ge=0, le=4)]


class Raw(msgspec.Struct, frozen=True, array_like=True, tag=0):
    """Lays out the channels of some pages of one size, side by side in each pixel.

    Attributes
    ----------
    bits
        Of a stored sample. Other than 8, 16, 32 and 64 are packed from the top of each byte, and rows end on a byte.
    inverted
        How many of the first channels are stored as `maxval` less their value.
    order
        The channel at each place of a pixel, if not all in turn. One past the last stands for zeros.
    planar
        Whether each channel has pieces of its own, one channel after another.
    row_unit
        Rows are filled up with zeros to a multiple of this many bytes.
    """

    bits: Annotated[int, Meta(ge=1, le=64)]
    big_endian: bool = False
    inverted: _Channel = 0
    order: Annotated[tuple[_Channel, ...], Meta(max_length=4)] = ()
    planar: bool = False
    tiling: Tiling = Tiling()
    row_unit: Literal[1, 4] = 1
    bottom_up: bool = False
    low_bit_first: bool = False

    def __post_init__(self) -> None:
        if self.bits > 16 and self.bits not in (32, 64):
            raise ValueError(f"its samples have {self.bits} bits")

    def build(self, pages: Sequence[Page]) -> Iterator[bytes]:
        values = self._values(pages)
        for plane in np.split(values, values.shape[2], axis=2) if self.planar else [values]:
            for piece in self.tiling.cut(plane[::-1] if self.bottom_up else plane):
                yield self._bytes(piece)

    def _values(self, pages: Sequence[Page]) -> Samples:
        first = pages[0]
        if any(page.samples.shape != first.samples.shape for page in pages) or len(self.order) > first.channels + 1:
            raise FormatError("a recipe does not fit its pages", "ask for the file again")
        values = np.dstack([page.numbers() for page in pages])
        if self.inverted:
            values[..., : self.inverted] = first.info.maxval - first.samples[..., : self.inverted]
        if self.order:
            values = np.dstack([values, np.zeros_like(values[..., :1])]).take(self.order, axis=2, mode="clip")
        return values

    def _bytes(self, piece: Samples) -> bytes:
        if self.bits % 8:
            rows = pack_rows(piece.astype(np.uint8 if self.bits < 8 else np.uint16, copy=False), self.bits)
        else:
            kind = "f" if piece.dtype.kind == "f" and self.bits > 8 else "u"  # A signed number wraps around.
            stored = piece.astype(f"{'>' if self.big_endian else '<'}{kind}{self.bits // 8}", order="C", copy=False)
            rows = stored.reshape(len(piece), -1).view(np.uint8)
        if padding := -rows.shape[1] % self.row_unit:
            rows = np.pad(rows, ((0, 0), (0, padding)))
        return reverse_bits(rows.tobytes()) if self.low_bit_first else rows.tobytes()
