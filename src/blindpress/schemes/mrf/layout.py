"""Which pixels each code covers, and the syndromes that the relay keeps. All of it is public."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from blindpress.codes.ldpc.graph import Graph, Profile, build_graph, syndrome, words_for
from blindpress.errors import DamagedError
from blindpress.schemes.mrf.sampling import sample
from blindpress.schemes.mrf.sections import Length, Parameters, kept_count

Kind = Literal["paper", "single", "finest", "second", "coarse"]

# Part of the format. They were fitted by training/mrf/fit.py.
PROFILES: dict[Kind, Profile] = {
    "paper": Profile(((16, 5), (436, 2), (0, 3)), light_share=316, light_weight=751),
    "single": Profile(((44, 7), (390, 2), (0, 3)), light_share=269, light_weight=543),
    "finest": Profile(((1, 13), (325, 2), (0, 3)), light_share=78, light_weight=697),
    "second": Profile(((85, 5), (468, 2), (0, 3)), light_share=0, light_weight=278),
    "coarse": Profile(((145, 8), (393, 2), (0, 3)), light_share=111, light_weight=635),
}
_SINGLE_LEVEL_PIXELS = 128 * 128
_TOP_LEVEL_PIXELS = 64 * 64
# The fractional parts of 1/p and 1/p^2 for the plastic number p, in 32 bits: the R2 low-discrepancy sequence.
_ROW_STEP, _COLUMN_STEP = 0xC13FA9A9, 0x91E10DA5


@dataclass(frozen=True)
class Level:
    """One factor graph: a lattice of the page, and a code over those of its kept pixels that no coarser level has.

    Attributes
    ----------
    step
        The lattice takes the last of every `step` rows and columns.
    given : ndarray of bool, with the lattice's shape
        The pixels that coarser levels supply.
    places : ndarray of uint32, shape (n,)
        The raster position in the lattice of each bit of the code.
    """

    kind: Kind
    step: int
    given: NDArray[np.bool_]
    places: NDArray[np.uint32]
    profile: Profile
    seed: int

    @property
    def raw(self) -> Length:
        """The length that keeps every bit as it is."""
        return Length(len(self.places), 0)

    def lattice(self, page: NDArray[Any]) -> NDArray[Any]:
        """Return a view of this level's part of a page."""
        return _lattice(page, self.step)

    def bits(self, page: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """Return the code's bits from a page."""
        return self.lattice(page).ravel()[self.places]

    def graph(self, rows: int) -> Graph:
        return build_graph(words_for(len(self.places)), rows, self.profile, self.seed)

    def encode(self, bits: NDArray[np.uint8], length: Length) -> NDArray[np.uint8]:
        """Return the doped bits and then the checks: equations (28) and (29)."""
        if not length.rows:
            return bits
        return np.concatenate([bits[: length.doped], syndrome(self.graph(length.rows), bits)])


def kept_pixels(parameters: Parameters, shape: tuple[int, ...], share: int) -> NDArray[np.bool_]:
    height, width = shape
    return sample(parameters.sampler, height, width, kept_count(height * width, share), parameters.seed)


def level_kinds(parameters: Parameters, shape: tuple[int, ...]) -> list[Kind]:
    """List the levels from the finest, whose step is 1, to the coarsest. Each doubles the step."""
    if parameters.potential is not None:
        return ["paper"]
    height, width = shape
    kinds: list[Kind] = []
    if height * width > _SINGLE_LEVEL_PIXELS:
        while height * width > _TOP_LEVEL_PIXELS and min(height, width) > 1:
            kinds.append("coarse" if len(kinds) > 1 else "second" if kinds else "finest")
            height, width = height // 2, width // 2
    return [*kinds, "single"]


def levels_of(parameters: Parameters, kept: NDArray[np.bool_]) -> list[Level]:
    """Divide the kept pixels into levels, from the coarsest to the finest."""
    kinds, levels = level_kinds(parameters, kept.shape), []
    for index, kind in enumerate(kinds):
        lattice = _lattice(kept, 2**index)
        given = np.zeros_like(lattice)
        if index + 1 < len(kinds):
            _lattice(given, 2)[:] = _lattice(lattice, 2)
        levels.append(Level(kind, 2**index, given, _scatter(lattice & ~given), PROFILES[kind], parameters.seed))
    return levels[::-1]


def encode(levels: Sequence[Level], lengths: Sequence[Length], page: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Return what the relay keeps of a page of bits: a linear function of them."""
    if len(lengths) != len(levels) or not all(
        length == level.raw or (length.rows and length.bits < level.raw.bits)
        for level, length in zip(levels, lengths, strict=True)
    ):
        raise DamagedError("the lengths of an mrf page do not fit its pixels")
    return np.concatenate([level.encode(level.bits(page), each) for level, each in zip(levels, lengths, strict=True)])


def _lattice(page: NDArray[Any], step: int) -> NDArray[Any]:
    return page[step - 1 :: step, step - 1 :: step]


def _scatter(chosen: NDArray[np.bool_]) -> NDArray[np.uint32]:
    """Order the chosen pixels so that any run of them, the doped ones above all, covers the page evenly."""
    rows, columns = (np.arange(side, dtype=np.uint32) for side in chosen.shape)
    keys = np.add.outer(rows * _ROW_STEP, columns * _COLUMN_STEP)[chosen].astype(np.uint64)
    keys <<= 32
    keys |= np.flatnonzero(chosen).view(np.uint64)
    keys.sort()
    return keys.astype(np.uint32)
