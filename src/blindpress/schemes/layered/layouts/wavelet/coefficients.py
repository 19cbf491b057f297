"""The true coefficients of a page, which only the owner has."""

import itertools
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress.crypto.secrets import PageSecrets
from blindpress.images.page import Raster
from blindpress.native import simd
from blindpress.native.jit import kernel
from blindpress.schemes.layered.layout import geometry_of
from blindpress.schemes.layered.layouts.wavelet import transform
from blindpress.schemes.layered.layouts.wavelet.bands import Band, bands, colour_count
from blindpress.schemes.layered.layouts.wavelet.intervals import cell_of, estimate_of
from blindpress.schemes.layered.layouts.wavelet.layout import HEADROOM, Refinement, WaveletLayout
from blindpress.schemes.layered.layouts.wavelet.subbands import Members, Subbands

_BITS_PER_SIGNIFICANT = 5.5  # What it usually costs to say where a first set bit is, and its sign.
_OPENING_BPP = 0.05
_PASS_BYTES = 200  # Each pass adds about five bytes, but tells the model more, and is a place to cut.


class Coefficients(Subbands):
    """The even places of each level keep the lowpass from which the next was made."""

    def __init__(self, raster: Raster) -> None:
        super().__init__(geometry := geometry_of(raster))
        planes = self.inside(0)
        planes[:] = np.moveaxis(raster.samples, 2, 0)
        planes -= 1 << (raster.depth - 1)
        if colour_count(geometry) == 3:
            transform.separate_colours(planes)
        for channel, lowpass in enumerate(planes):
            for level in range(self.top):
                transform.analyse(picture := lowpass.copy())
                self.inside(level)[channel], lowpass = picture, picture[::2, ::2]
            self.inside(self.top)[channel, ::2, ::2] = lowpass
        self._gains = np.exp2([band.gain / 8 for band in bands(geometry)])

    def layout(self, secrets: PageSecrets) -> WaveletLayout:
        """Return a layout with every plane that these coefficients need, and no offers yet.

        The layout is public, and would be a fingerprint of the page. So each choice in it is rounded at random, in
        secret: a change that moves a quantity by 1 % then changes the choice about once in seventy tries.
        """
        all_bands = bands(self.geometry)
        counts = [_histogram(self.of(band)) for band in all_bands]
        largest = np.zeros((self.geometry.channels, self.top + 1))
        for band in all_bands:
            np.maximum.at(largest, (band.channel, band.level), max(self.of(band).max(), -self.of(band).min()))
        largest[:, :-1] = largest[:, :-1].max(axis=1, keepdims=True)  # Planes of zeros cost next to nothing.
        largest[0, -1] += 1  # Even a blank page has a pass.
        largest *= 2 ** secrets.uniform("wavelet planes", len(largest))[:, None]
        plane_counts = np.minimum(np.frexp(largest)[1], self.geometry.depth + HEADROOM)
        layout = WaveletLayout(self.geometry, tuple(plane_counts.ravel().tolist()))

        def cost(band: Band, plane: int) -> float:
            significant, *older = counts[band.number][plane + 1 :]
            return _BITS_PER_SIGNIFICANT * significant + sum(older)

        costs = [sum(itertools.starmap(cost, due)) for due in layout.quantisers.values()]
        opening_factor, *factors = 2 ** (secrets.uniform("wavelet passes", len(costs) + 1) - 0.5)
        opening_bits = opening_factor * max(_OPENING_BPP * self.geometry.pixels, 8 * _PASS_BYTES)
        opening = np.count_nonzero(np.cumsum(costs) < opening_bits)
        splits = np.digitize(np.multiply(costs, factors)[opening:], 8 * _PASS_BYTES * np.array([1.5, 3, 7]))
        return replace(layout, opening=int(opening), splits=tuple(splits.tolist()))

    def values(self, current: Refinement) -> tuple[NDArray[np.uint8], float]:
        """Return the values of a pass, as one row, and about how much squared error the pass removes."""
        return _values(self.flat, self.members(current), self._gains)


@kernel
def _histogram(band: Any) -> NDArray[np.int64]:
    """Count the coefficients of a band, of shape (rows, columns), by the number of bits in their magnitude."""
    histogram = np.zeros(32, np.int64)
    for row in range(len(band)):
        for column in range(band.shape[1]):
            histogram[64 - simd.leading_zeros(np.int64(abs(band[row, column])))] += 1
    return histogram


@kernel
def _values(coefficients: Any, members: Members, gains: Any) -> tuple[NDArray[np.uint8], float]:
    positions, numbers, planes = members
    values, removed = np.zeros(len(positions), np.uint8), 0.0
    for i in range(len(positions)):
        coefficient, plane = np.int64(coefficients[np.uint64(positions[i])]), np.int64(planes[i])
        leading = abs(coefficient) >> plane
        if leading:
            values[i] = (leading & 1) | (2 * (leading == 1 and coefficient < 0))
            before = 16 * coefficient - estimate_of(cell_of(coefficient, plane + 1))
            after = 16 * coefficient - estimate_of(cell_of(coefficient, plane))
            removed += gains[numbers[i]] * (before * before - after * after)
    return values.reshape(1, -1), removed / 256
