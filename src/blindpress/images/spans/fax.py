"""The recipe for G3 and G4 data."""

from collections.abc import Iterable, Iterator, Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray

from blindpress.errors import FormatError
from blindpress.images.bands import Samples
from blindpress.images.page import Page
from blindpress.images.rows import reverse_bits
from blindpress.images.spans.tiling import Tiling

_LONGEST_FILL = 2047  # Two thirds of this fill the 40 ms that the slowest fax machine takes over a line.
_END_OF_BLOCK = 0x001001


class Fax(msgspec.Struct, frozen=True, array_like=True, tag=1):
    """Codes each piece of a 1-bit page.

    Attributes
    ----------
    k
        As in PDF: below 0 for G4, 0 for rows of runs alone, and above 0 where a bit before each row says which it is.
    inverted
        Whether a sample of 1 is coded as white.
    end_of_line, aligned
        Whether each row begins with that code, and whether it (or else the row) is brought to a whole byte.
    lines
        For each row of each piece, a little-endian int16: twice its fill bits, plus 1 if it is coded by its runs
        alone. Without them there is no fill, and every `k`-th row is coded so.
    """

    k: int
    inverted: bool = False
    end_of_line: bool = False
    aligned: bool = False
    tiling: Tiling = Tiling()
    low_bit_first: bool = False
    lines: bytes = b""

    def build(self, pages: Sequence[Page]) -> Iterator[bytes]:
        lines, first = np.frombuffer(self.lines, "<i2", len(self.lines) // 2), 0
        for bits in self._pieces(pages[0]):
            own, first = lines[first : first + len(bits)].astype(np.int64), first + len(bits)
            if len(own) < len(bits):
                own = (np.arange(len(bits)) % min(max(self.k, 1), len(bits)) == 0) * np.int64(self.k >= 0)
            data = self._encode(bits, own)[0]
            yield reverse_bits(data) if self.low_bit_first else data

    def fitted(self, page: Page, pieces: Iterable[bytes]) -> "Fax":
        """Return the recipe with the fill and the kind of each row that these pieces have, if they mark their rows."""
        found = [_line_starts(reverse_bits(data) if self.low_bit_first else data) for data in pieces]
        if self.k < 0 or not all(len(starts) for starts, _ in found):
            return self
        aligned = all((starts[: page.height] % 8 == 0).mean() > 0.9 for starts, _ in found)
        bare = msgspec.structs.replace(self, end_of_line=True, aligned=False)
        lines = [bare._lines(bits, *each, aligned) for bits, each in zip(self._pieces(page), found, strict=False)]
        return msgspec.structs.replace(bare, aligned=aligned, lines=np.concatenate(lines).astype("<i2").tobytes())

    def _lines(self, bits: Samples, starts: Samples, tags: Samples, aligned: bool) -> NDArray[np.int64]:
        """Find each fill, as the gap between where a row's code begins and where it would without one."""
        from blindpress.images.spans.t4 import END_OF_LINE_BITS

        alone = np.resize(tags, len(bits)).astype(np.int64) if self.k else np.ones(len(bits), np.int64)
        bare_starts = np.append(0, self._encode(bits, alone)[1][:-1]) + END_OF_LINE_BITS
        fills = np.diff(np.resize(starts, len(bits)) - bare_starts, prepend=0)
        return 2 * np.clip(fills // 8 * 8 if aligned else fills, -_LONGEST_FILL, _LONGEST_FILL) + alone

    def _pieces(self, page: Page) -> Iterator[Samples]:
        if page.channels > 1 or page.info.maxval > 1:
            raise FormatError("a recipe does not fit its page", "ask for the file again")
        return self.tiling.cut(page.samples[..., 0] ^ np.uint8(self.inverted))

    def _encode(self, bits: Samples, lines: NDArray[np.int64]) -> tuple[bytes, NDArray[np.int64]]:
        """Return the code of a piece, and the bit at which each of its rows ends."""
        from blindpress.images.spans import t4  # Only fax files need the compiler here.

        fills = np.clip(lines >> 1, -_LONGEST_FILL, _LONGEST_FILL)
        most = t4.MOST_BITS_PER_PIXEL * bits.size + t4.MOST_BITS_PER_ROW * (len(bits) + 1) + fills.clip(0).sum()
        out = np.zeros(most // 8, np.uint8)
        ends = t4.encode(
            np.ascontiguousarray(bits), lines & 1 > 0, fills, self.end_of_line, self.k > 0, self.aligned, out
        )
        end = int(ends[-1])
        if self.k < 0:
            end += -end % 8 * self.aligned
            out[end // 8 : end // 8 + 4] |= np.frombuffer((_END_OF_BLOCK << (8 - end % 8)).to_bytes(4), np.uint8)
            end += 24
        return out[: -(-end // 8)].tobytes(), ends


def _line_starts(data: bytes) -> tuple[NDArray[np.intp], NDArray[np.uint8]]:
    """Return the bit after each end-of-line code, and its value. No other code has eleven zeros in a row."""
    bits = np.unpackbits(np.frombuffer(data + b"\0", np.uint8))
    ones = np.flatnonzero(bits)
    starts = ones[np.diff(ones, prepend=-1) > 11] + 1
    return starts, bits[starts]
