"""What is known of a picture so far, and the view of it that each scan is predicted from."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress.native import simd
from blindpress.native.jit import kernel
from blindpress.schemes.layered.layouts.jpeg import blocks, features
from blindpress.schemes.layered.layouts.jpeg.features import Canvas, Forecasts, Places, View
from blindpress.schemes.layered.layouts.jpeg.layout import BANDS, WIDEST_BAND, JpegLayout, Lattice, Scan
from blindpress.schemes.layered.nn.fixed import ONE, ROWS_AT_ONCE, clip, pair_rows
from blindpress.schemes.layered.nn.network import Matrix, apply, new_inputs

KINDS = ("luma", "chroma")

_LARGEST = 2047
# One of each two opposite blocks around a DC, on axes that point at the nearest known ones.
_RING = np.repeat([(1, 0), (0, 1), (2, 1), (2, -1), (1, 2), (-1, 2), (3, 0), (0, 3)], 2, 0)
_DIAGONAL_AXES = np.array([(1, 1), (1, -1)])


def network_name(scan: Scan) -> str:
    return f"{KINDS[scan.channel > 0]}{scan.band}"


def level(number: Any) -> int:
    """Return Mitchell's Q8 logarithm of a positive number.

    Examples
    --------
    >>> level(1), level(3), level(4)
    (0, 384, 512)
    """
    exponent = int(number).bit_length() - 1
    return ONE * (exponent - 1) + (ONE * int(number) >> exponent)


class Context:
    """The coefficients that have been revealed, given a model's `tables`. The steps come first.

    Attributes
    ----------
    places, view
        Those of the scan that was last begun.
    """

    places: Places
    view: View

    def __init__(self, layout: JpegLayout, tables: Mapping[str, NDArray[Any]]) -> None:
        self._grids, self._tables = [each[:2] for each in layout.components], tables
        self._layout = layout
        self.canvases = [np.zeros((rows * columns, 64), np.int16) for rows, columns in self._grids]
        self._blank = np.zeros((max(map(len, self.canvases[1:]), default=0), 64), np.int16)
        self._last_bands = [np.zeros((rows + 2, columns + 2), np.uint8) for rows, columns in self._grids]
        self._magnitudes, self._counts = np.zeros((2, len(self._grids), 64), np.int64)
        self._places = functools.lru_cache(8)(_places)
        self._luma = functools.lru_cache(1)(self._resampled_luma)

    def set_steps(self, steps: NDArray[Any]) -> None:
        """Take in the quantiser steps of each component. They are kept in Q4, on the scale of 8-bit samples."""
        self._finest_steps = steps.reshape(-1, 64).astype(np.int32) << (12 - self._layout.geometry.depth)
        self._begin_layer(0)

    def _begin_layer(self, layer: int) -> None:
        """Forget all but DC. Each layer is predicted as a picture of its own, whose steps are as coarse as it is."""
        self._steps = (self._finest_steps << blocks.held_back(self._layout, layer)).clip(1, 1 << 14)
        self._layer = layer
        self._magnitudes[:, 1:] = self._counts[:, 1:] = 0
        for canvas in self.canvases if layer else ():
            canvas[:, 1:] = 0
        for last_bands in self._last_bands:
            last_bands.fill(0)

    def begin(self, scan: Scan) -> None:
        if scan.layer != self._layer:
            self._begin_layer(scan.layer)
        band, lattice, channel = BANDS[scan.band], scan.lattice, scan.channel
        canvas, steps = self.canvases[channel], np.resize(blocks.band_of(self._steps[channel], scan.band), WIDEST_BAND)
        luma = previous = canvas
        if channel:
            luma = self._luma(self._grids[channel], scan.layer, scan.round)
            follows = channel > 1 and self._grids[channel - 1] == self._grids[channel]
            previous = self.canvases[channel - 1] if follows else self._blank[: len(canvas)]
        ring = (_RING @ _DIAGONAL_AXES if lattice.phase == 1 else _RING) * lattice.stride
        taps = self._tables["taps"][min(channel, 1), max(scan.band - 1, 0), lattice.phase]
        self._scan, self.places = scan, self._places(lattice)
        self.view = View(
            *(canvas, luma, previous, channel > 0, lattice.rows, lattice.columns, band.start, band.stop),
            *(steps, self._unit(scan.band), self._shared_inputs(steps), taps, ring.astype(np.int32)),
        )

    @property
    def finenesses(self) -> NDArray[np.int32]:
        """For each frequency of the scan, the Q8 logarithm of how many of its steps make the unit."""
        return np.array([level(self.view.unit) - level(step) for step in self.view.steps], np.int32)

    def busy(self, quiet_bands: int) -> NDArray[np.uint32]:
        """List the places of the scan near which some coefficient of this band or the `quiet_bands` before is not 0."""
        return _busy(self._last_bands[self._scan.channel], self.places, self._scan.band - quiet_bands)

    def describe(self, members: NDArray[Any]) -> tuple[Matrix, Forecasts]:
        """Return the inputs and the forecasts for some of the scan's places."""
        inputs = new_inputs(len(members), features.INPUTS)
        forecasts = np.empty((len(members), features.FORECASTS, WIDEST_BAND), np.int32)
        describe = features.describe_band if self._scan.band else features.describe_dc
        describe(self.view, self.places.take(members, 0), inputs, forecasts)
        return inputs, forecasts

    def reveal(self, values: NDArray[np.int16]) -> None:
        """Take in the scan's coefficients, of shape (places, frequencies)."""
        channel, band = self._scan.channel, self._scan.band
        flat = np.append(values, np.zeros(WIDEST_BAND, np.int16))
        _reveal(self.view, self.places, flat, band, self._last_bands[channel], self._magnitudes[channel])
        blocks.band_of(self._counts[channel], band)[:] += len(values)

    def _unit(self, band: int) -> int:
        return int(blocks.band_of(self._steps[self._scan.channel], band).sum()) // len(BANDS[band])

    def _shared_inputs(self, steps: NDArray[np.int32]) -> NDArray[np.int16]:
        """Tell how strong each frequency has been against the band before, and then of the steps and the scan."""
        scan, trends = self._scan, [0] * WIDEST_BAND
        band, before, unit = BANDS[scan.band], max(scan.band - 1, 0), self._unit(scan.band)
        magnitudes, counts = self._magnitudes[scan.channel], self._counts[scan.channel]
        if not scan.band:
            trends[0] = min(level(scan.lattice.stride), 4 * ONE) // 2
        elif counts[band.start]:
            means = (magnitudes << 8) // np.maximum(counts, 1) + unit // 4 + 1
            usual = level(blocks.band_of(means, before).sum() // len(BANDS[before]))
            trends[: len(band)] = [(level(means[at]) - usual) // 2 for at in band]
        slopes = level(unit) - 6 * ONE, level(self._unit(before)) - level(unit), level(steps[0]) - level(unit)
        flags = True, scan.lattice.phase > 0, scan.lattice.phase > 1, scan.lattice.phase > 2, scan.channel > 1
        return np.array([*trends, *(slope // 2 for slope in slopes), *(ONE * flag for flag in flags)], np.int16)

    def _resampled_luma(self, grid: tuple[int, int], *moment: int) -> Canvas:
        """Return the first component on a grid with all or half its rows and columns. The `moment` keys the cache."""
        (rows, columns), down, across = grid, self._grids[0][0] // grid[0], self._grids[0][1] // grid[1]
        if self._grids[0] == grid:
            return self.canvases[0]
        luma = np.zeros((rows * columns + ROWS_AT_ONCE, 64), np.int16)
        if self._grids[0] == (down * rows, across * columns) and max(down, across) == 2:
            weights = pair_rows(self._tables[f"halving{down}{across}"])
            groups = self.canvases[0].reshape(rows, down, columns, across * 64).swapaxes(1, 2)
            inputs = new_inputs(columns, down * across * 64)
            for row in range(rows):
                inputs[:columns].reshape(columns, down, -1)[:] = groups[row]
                luma[row * columns :][: len(inputs)] = apply(weights, inputs, np.bool_(False))
        return np.clip(luma, -_LARGEST, _LARGEST, out=luma)


def _places(lattice: Lattice) -> Places:
    return np.stack(np.divmod(blocks.numbers(lattice), lattice.columns), 1).astype(np.int32)


@kernel
def _busy(last_bands: NDArray[np.uint8], places: Places, least: int) -> NDArray[np.uint32]:
    """`last_bands` has the last band so far in which each block is not all zeros, and a margin of one block."""
    busy, count = np.empty(len(places), np.uint32), 0
    for number in range(len(places)):
        row, column, last = np.uint64(places[number, 0]), np.uint64(places[number, 1]), np.uint8(0)
        for down in range(3):
            for across in range(3):
                last = max(last, last_bands[row + np.uint64(down), column + np.uint64(across)])
        busy[count] = number
        count += int(last >= least)
    return busy[:count]


@kernel
def _reveal(view: View, places: Places, values: Any, band: int, last_bands: Any, magnitudes: Any) -> None:
    """`values` is flat, and has a vector to spare."""
    width, steps = view.stop - view.first, simd.load(view.steps, 0, WIDEST_BAND)
    for number in range(len(places)):
        band_and_more = simd.convert(simd.load(values, number * width, WIDEST_BAND), np.int32)
        quantised = simd.where(simd.lane_numbers(steps) < width, band_and_more, 0)
        if simd.bitmask(quantised != 0):
            row, column, scaled = places[number, 0], places[number, 1], clip((quantised * steps + 8) >> 4, _LARGEST)
            last_bands[row + 1, column + 1] = band
            # What follows the band is not known yet, and so stays zero.
            simd.store(view.canvas, 64 * (row * view.columns + column) + view.first, simd.convert(scaled, np.int16))
            sums = simd.load(magnitudes, view.first, WIDEST_BAND) + simd.convert(abs(scaled), np.int64)
            simd.store(magnitudes, view.first, sums)
