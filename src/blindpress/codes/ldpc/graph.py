"""Building a code of any length and rate, and taking syndromes."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from blindpress.codes.ldpc.draws import draw
from blindpress.native.jit import inline, kernel

LIFT = 32
"""Each entry of the base graph stands for a rotated identity matrix of this size: one word, or one vector."""

MAX_COLUMN_DEGREE = 16
_ATTEMPTS = 16


@dataclass(frozen=True)
class Profile:
    """The degrees of a family of codes. Shares are in thousandths.

    Attributes
    ----------
    columns
        Pairs of a share of the columns and their degree, from the first column on. The last pair takes the rest.
    light_share, light_weight
        This share of the rows has `light_weight` thousandths of the degree of the others. Light rows are the
        first to say anything while most bits are uncertain.
    """

    columns: tuple[tuple[int, int], ...]
    light_share: int = 0
    light_weight: int = 1000


class Graph(NamedTuple):
    """A base graph, by rows: row ``r`` has the edges from ``starts[r]`` up to ``starts[r + 1]``.

    Through edge ``e``, check ``32 r + i`` covers bit ``32 columns[e] + (i + shifts[e]) % 32``.
    """

    starts: NDArray[np.int64]
    columns: NDArray[np.int32]
    shifts: NDArray[np.uint8]


def words_for(bits: int) -> int:
    """Count the columns or rows that hold this many bits."""
    return -(-bits // LIFT)


def build_graph(column_count: int, row_count: int, profile: Profile, seed: int) -> Graph:
    """Build a code of ``32 row_count`` checks on ``32 column_count`` bits, in time linear in its size.

    Examples
    --------
    >>> graph = build_graph(8, 4, Profile(((1000, 3),)), seed=0)
    >>> np.diff(graph.starts).tolist(), np.bincount(graph.columns).tolist()
    ([6, 6, 6, 6], [3, 3, 3, 3, 3, 3, 3, 3])
    """
    shares, degrees = np.array(profile.columns).T
    ends = np.cumsum(shares) * column_count // 1000
    ends[-1] = column_count
    column_degrees = np.repeat(np.minimum(degrees, row_count), np.diff(ends, prepend=0))
    weights = np.full(row_count, 1000)
    weights[: row_count * profile.light_share // 1000] = profile.light_weight
    starts = np.concatenate([[0], np.cumsum(weights) * column_degrees.sum() // weights.sum()])
    sockets = np.repeat(np.arange(row_count), np.diff(starts))
    graph = Graph(starts, np.empty(len(sockets), np.int32), np.empty(len(sockets), np.uint8))
    pair_count = int((column_degrees * (column_degrees - 1)).sum()) // 2
    _connect(column_degrees, sockets, seed, np.zeros(pair_count + 1, np.uint32), starts.copy(), *graph[1:])
    return graph


@inline
def _pair(row: int, shift: int, other_row: int, other_shift: int, slots: int) -> tuple[int, int]:
    """Locate two edges of a column in a table of bits. Two columns with the same bit close a cycle of four."""
    difference = shift - other_shift if row < other_row else other_shift - shift
    return draw(min(row, other_row), max(row, other_row), slots), 1 << (difference % LIFT)


@kernel
def _connect(
    degrees: NDArray[np.int64],
    sockets: NDArray[np.int64],
    seed: int,
    pairs: NDArray[np.uint32],
    filled: NDArray[np.int64],
    columns: NDArray[np.int32],
    shifts: NDArray[np.uint8],
) -> None:
    """Deal the rows' sockets to the columns, drawing again where a row repeats or a cycle of four would close."""
    chosen = np.empty(MAX_COLUMN_DEGREE, np.int64)
    first = 0
    for column in range(len(degrees)):
        for edge in range(first, first + degrees[column]):
            for attempt in range(_ATTEMPTS):
                counter = 2 * (edge * _ATTEMPTS + attempt)
                socket = edge + draw(seed, counter, len(sockets) - edge)
                row, shift = sockets[socket], draw(seed, counter + 1, LIFT)
                clash = False
                for other in range(first, edge):
                    slot, bit = _pair(row, shift, sockets[other], chosen[other - first], len(pairs))
                    clash |= row == sockets[other] or (pairs[slot] & bit) != 0
                if not clash:
                    break
            for other in range(first, edge):
                slot, bit = _pair(row, shift, sockets[other], chosen[other - first], len(pairs))
                pairs[slot] |= bit
            sockets[socket] = sockets[edge]
            sockets[edge], chosen[edge - first] = row, shift
            columns[filled[row]], shifts[filled[row]] = column, shift
            filled[row] += 1
        first += degrees[column]


def syndrome(graph: Graph, bits: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Return :math:`s = H x \\bmod 2`, for bits :math:`x` that are followed by zeros up to the code's length.

    The map is linear, so the key holder can cancel the keystream's syndrome before decoding.
    """
    padded = np.zeros(LIFT * words_for(len(bits)), np.uint8)
    padded[: len(bits)] = bits
    checks = np.empty(len(graph.starts) - 1, "<u4")
    _multiply(*graph, np.packbits(padded, bitorder="little").view("<u4"), checks)
    return np.unpackbits(checks.view(np.uint8), bitorder="little")


@inline
def row_parity(
    starts: NDArray[np.int64],
    columns: NDArray[np.int32],
    shifts: NDArray[np.uint8],
    words: NDArray[np.uint32],
    row: int,
) -> int:
    """Return the 32 checks of a row as a word, given each column's bits as a word."""
    parity = 0
    for edge in range(starts[row], starts[row + 1]):
        word = np.int64(words[columns[edge]])
        parity ^= (word | (word << LIFT)) >> shifts[edge]
    return parity & 0xFFFFFFFF


@kernel
def _multiply(
    starts: NDArray[np.int64],
    columns: NDArray[np.int32],
    shifts: NDArray[np.uint8],
    words: NDArray[np.uint32],
    checks: NDArray[np.uint32],
) -> None:
    for row in range(len(checks)):
        checks[row] = row_parity(starts, columns, shifts, words, row)
