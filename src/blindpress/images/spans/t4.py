"""The encoder of ITU-T T.4 and T.6, on rows in which 0 is white.

The standards leave an encoder no choice of codes, only of what lies between the rows.
"""

import numpy as np
from numpy.typing import NDArray

from blindpress.native.jit import inline, kernel

# Tables 2 and 3 of T.4: the codes of runs of 0 to 63, then of 64 to 1,728 in steps of 64, and from 1,792 to 2,560.
_WHITE = """
    00110101 000111 0111 1000 1011 1100 1110 1111 10011 10100 00111 01000 001000 000011 110100 110101 101010 101011
    0100111 0001100 0001000 0010111 0000011 0000100 0101000 0101011 0010011 0100100 0011000 00000010 00000011
    00011010 00011011 00010010 00010011 00010100 00010101 00010110 00010111 00101000 00101001 00101010 00101011
    00101100 00101101 00000100 00000101 00001010 00001011 01010010 01010011 01010100 01010101 00100100 00100101
    01011000 01011001 01011010 01011011 01001010 01001011 00110010 00110011 00110100 11011 10010 010111 0110111
    00110110 00110111 01100100 01100101 01101000 01100111 011001100 011001101 011010010 011010011 011010100
    011010101 011010110 011010111 011011000 011011001 011011010 011011011 010011000 010011001 010011010 011000
    010011011
"""
_BLACK = """
    0000110111 010 11 10 011 0011 0010 00011 000101 000100 0000100 0000101 0000111 00000100 00000111 000011000
    0000010111 0000011000 0000001000 00001100111 00001101000 00001101100 00000110111 00000101000 00000010111
    00000011000 000011001010 000011001011 000011001100 000011001101 000001101000 000001101001 000001101010
    000001101011 000011010010 000011010011 000011010100 000011010101 000011010110 000011010111 000001101100
    000001101101 000011011010 000011011011 000001010100 000001010101 000001010110 000001010111 000001100100
    000001100101 000001010010 000001010011 000000100100 000000110111 000000111000 000000100111 000000101000
    000001011000 000001011001 000000101011 000000101100 000001011010 000001100110 000001100111 0000001111
    000011001000 000011001001 000001011011 000000110011 000000110100 000000110101 0000001101100 0000001101101
    0000001001010 0000001001011 0000001001100 0000001001101 0000001110010 0000001110011 0000001110100 0000001110101
    0000001110110 0000001110111 0000001010010 0000001010011 0000001010100 0000001010101 0000001011010 0000001011011
    0000001100100 0000001100101
"""
_LONG = """
    00000001000 00000001100 00000001101 000000010010 000000010011 000000010100 000000010101 000000010110
    000000010111 000000011100 000000011101 000000011110 000000011111
"""


def _codes(spelled: str) -> list[int]:
    """Make a number of each code, with a one in front that marks its length."""
    return [int(f"1{code}", 2) for code in spelled.split()]


_RUNS = np.array([_codes(_WHITE + _LONG), _codes(_BLACK + _LONG)])
_VERTICAL = np.array(_codes("0000010 000010 010 1 011 000011 0000011"))  # a1 from 3 left of b1 to 3 right of it
_PASS, _HORIZONTAL, _END_OF_LINE = _codes("0001 001 000000000001")
_LONGEST_RUN = 2560

END_OF_LINE_BITS = 12
MOST_BITS_PER_PIXEL, MOST_BITS_PER_ROW = 12, 128


@kernel
def encode(
    bits: NDArray[np.uint8],
    alone: NDArray[np.bool_],
    fills: NDArray[np.int64],
    end_of_line: bool,
    tagged: bool,
    aligned: bool,
    out: NDArray[np.uint8],
) -> NDArray[np.int64]:
    """Add the code of each row to zeroed `out`, and return the bit at which each ends.

    Parameters
    ----------
    bits : shape (rows, columns)
    alone : shape (rows,)
        Whether a row is coded by its runs, and not against the row above.
    fills : shape (rows,)
        The zeros before each row. A negative number steps back.
    end_of_line, tagged
        Whether each row begins with that code, and then with a bit for `alone`.
    aligned
        Whether further zeros bring the end of that code, or without one the start of the row, to a whole byte.
    """
    rows, columns = bits.shape
    above, changes = np.full(columns + 4, columns, np.int32), np.empty(columns + 4, np.int32)
    ends, at = np.empty(rows, np.int64), 0
    for row in range(rows):
        at = max(at + fills[row], 0)
        if aligned:
            at += -(at + END_OF_LINE_BITS * end_of_line) % 8
        if end_of_line:
            at = _put(out, at, _END_OF_LINE)
        if tagged:
            at = _put(out, at, 2 + alone[row])
        count = _find_changes(bits[row], changes)
        at = _put_runs(out, at, changes, count) if alone[row] else _put_modes(out, at, changes, above, columns)
        above, changes, ends[row] = changes, above, at
    return ends


@inline
def _find_changes(row: NDArray[np.uint8], changes: NDArray[np.int32]) -> int:
    """List where the colour changes, then the row's end four times. The run that ends at an even entry is white."""
    count, colour = 0, np.uint8(0)
    for column in range(len(row)):
        changes[count] = column
        count += row[column] != colour
        colour = row[column]
    for spare in range(4):
        changes[count + spare] = len(row)
    return count


@inline
def _put_runs(out: NDArray[np.uint8], at: int, changes: NDArray[np.int32], count: int) -> int:
    start = 0
    for index in range(count + 1):
        at = _put_run(out, at, index & 1, changes[index] - start)
        start = changes[index]
    return at


@inline
def _put_modes(
    out: NDArray[np.uint8], at: int, changes: NDArray[np.int32], above: NDArray[np.int32], columns: int
) -> int:
    """Code a row against the one above, in the standard's names: a1 is ``changes[a]``, and b1 ``above[b]``."""
    a0, a, first_after = -1, 0, 0
    while a0 < columns:
        while above[first_after] <= a0:
            first_after += 1
        b = first_after + ((first_after ^ a) & 1)
        a1, b1, b2 = changes[a], above[b], above[b + 1]
        if b2 < a1:
            at, a0 = _put(out, at, _PASS), b2
        elif abs(a1 - b1) <= 3:
            at, a0, a = _put(out, at, _VERTICAL[3 + a1 - b1]), a1, a + 1
        else:
            at = _put_run(out, _put(out, at, _HORIZONTAL), a & 1, a1 - max(a0, 0))
            at, a0, a = _put_run(out, at, ~a & 1, changes[a + 1] - a1), changes[a + 1], a + 2
    return at


@inline
def _put_run(out: NDArray[np.uint8], at: int, colour: int, run: int) -> int:
    while run >= 64:
        step = min(run // 64 * 64, _LONGEST_RUN)
        at, run = _put(out, at, _RUNS[colour, 63 + step // 64]), run - step
    return _put(out, at, _RUNS[colour, run])


@inline
def _put(out: NDArray[np.uint8], at: int, code: int) -> int:
    length = 1
    while code >> (length + 1):
        length += 1
    window = (code ^ (1 << length)) << (24 - length - at % 8)
    for byte in range(3):
        out[at // 8 + byte] |= (window >> (16 - 8 * byte)) & 0xFF
    return at + length
