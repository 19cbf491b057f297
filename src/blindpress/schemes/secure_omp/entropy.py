"""The entropy code of quantised sparse codes: how many atoms each patch has, which ones, and their levels."""

import functools
import math

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array

from blindpress.errors import DamagedError
from blindpress.schemes.secure_omp.adaptive import Stream, Symbols

MAX_LEVEL = 2**22 - 1
_SIZE_CLASSES = 2 * MAX_LEVEL.bit_length() - 1
_NODES_WITH_OWN_TABLES = 4
_MAX_COUNT = 256


def encode(levels: csc_array, channels: int, size: int) -> bytes:
    """Write integer codes (atoms, channels * patches) with sorted indices and at most `size` non-zeros a column."""
    stream = Stream()
    _code(stream, levels, levels.shape, channels, size)
    return stream.written()


def decode(data: bytes, shape: tuple[int, int], channels: int, size: int) -> csc_array:
    """Undo `encode`."""
    counts, atoms, values = _code(Stream(data), None, shape, channels, size)
    if len(atoms) and atoms.max() >= shape[0]:
        raise DamagedError("a patch uses an atom that the dictionary does not have")
    return csc_array((values, atoms, np.concatenate([[0], counts.cumsum()])), shape=shape)


def _code(
    stream: Stream, known: csc_array | None, shape: tuple[int, int], channels: int, size: int
) -> tuple[Symbols, Symbols, Symbols]:
    counts, atoms, values = (None,) * 3 if known is None else (np.diff(known.indptr), known.indices, known.data)
    channel = np.arange(channels, dtype=np.uint8).repeat(shape[1] // channels)
    counts = stream.learning(counts, channel, lambda _: 2 / np.arange(1, size + 2))
    atoms = _code_atoms(stream, atoms, counts, depth=(shape[0] - 1).bit_length())
    # In the paper's variant, the flat atom carries the means, which are far larger than the other levels.
    contexts = np.where(atoms == 0, 0, _bit_length(counts).repeat(counts))
    return counts, atoms, _code_levels(stream, values, contexts)


def _code_atoms(stream: Stream, known: Symbols | None, counts: Symbols, depth: int) -> Symbols:
    """Halve the range of atoms `depth` times, saying each time how many of a patch's atoms lie in the upper half.

    No bit goes to the order of a patch's atoms, and the tables learn that atoms which serve together are neighbours.
    """
    sizes = counts[counts > 0]
    nodes = np.ones(len(sizes), np.int32)  # The children of node i are 2i and 2i + 1.
    for level in range(depth):
        upper = None
        if known is not None:
            ones = np.concatenate([[0], (known >> (depth - 1 - level) & 1).cumsum(dtype=np.int32)], dtype=np.int32)
            upper = np.diff(ones[sizes.cumsum()], prepend=np.int32(0))
        table = nodes - 2**level if 2**level <= _NODES_WITH_OWN_TABLES else 0
        upper = stream.learning(upper, table * _MAX_COUNT + sizes - 1, _split_prior)
        sizes = np.stack([sizes - upper, upper], axis=1).ravel()
        children = np.flatnonzero(sizes)
        sizes, nodes = sizes[children], 2 * nodes[children >> 1] + (children & 1).astype(np.int32)
    if len(sizes) != counts.sum():
        raise DamagedError("a patch uses one atom twice")
    return nodes - 2**depth


@functools.cache
def _split_prior(context: int) -> NDArray[np.float64]:
    """Return 24 imagined splits, from the beta-binomial law with both parameters 4."""
    count = context % _MAX_COUNT + 1
    ways = [math.comb(upper + 3, 3) * math.comb(count - upper + 3, 3) for upper in range(count + 1)]
    return np.array([24 * way / sum(ways) for way in ways])


def _code_levels(stream: Stream, known: Symbols | None, contexts: Symbols) -> Symbols:
    """Code a class that gives a magnitude's length and second bit; then its other bits and its sign, as they are."""
    classes = tails = None
    if known is not None:
        magnitudes = np.abs(known)
        spare = (_bit_length(magnitudes) - 2).clip(0)
        classes = 2 * spare + (magnitudes >> spare) - 1
        tails = 2 * (magnitudes & (1 << spare) - 1) + (known < 0)
    classes = stream.learning(classes, contexts, lambda _: np.ldexp(2.0, -(np.arange(_SIZE_CLASSES) // 2)))
    spare = ((classes - 1) // 2).clip(0)
    tails = stream.uniform(tails, 2 << spare)
    return ((classes + 1 - 2 * spare << spare) + (tails >> 1)) * (1 - 2 * (tails & 1))


def _bit_length(numbers: Symbols) -> Symbols:
    return np.frexp(numbers.astype(np.float32))[1]
