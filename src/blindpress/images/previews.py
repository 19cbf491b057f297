r"""Smooth reductions: of a whole page, or from every `r`-th pixel.

A reduced pixel stands for a cell of `r` by `r`, and is its mean. Where only each cell's corner was kept, estimate
the cell's centre from the four corners around it:

.. math:: y_n = \frac{(r + 1) x_n + (r - 1) x_{n+1}}{2 r}

along each axis. That mends the shift and averages the aliasing. On the training photographs, the best linear filter
of 6 by 6 taps gains under 0.1 dB more at a quarter or an eighth, and 0.6 dB at a half.
"""

import functools
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from blindpress.images import convert
from blindpress.images.bands import Samples, bands
from blindpress.images.info import Colour
from blindpress.images.page import Page


def smoothed(page: Page, reduction: int) -> Page:
    """Filter a page that was sampled. A palette becomes its colours, and fewer than 8 bits become 8.

    Examples
    --------
    >>> from blindpress.images.info import PageInfo
    >>> smoothed(Page(np.array([[[0], [1], [1]]], np.uint8), PageInfo(1)), 4).samples.ravel().tolist()
    [96, 255, 255]
    """
    return _filtered(page, 1, (2 * reduction) ** 2, functools.partial(_centres, reduction=reduction))


def averaged(page: Page, reduction: int) -> Page:
    """Reduce a page, converted as by `smoothed`. The last row and column fill the cells that overhang it.

    Examples
    --------
    >>> from blindpress.images.info import PageInfo
    >>> averaged(Page(np.array([[[0], [10], [7]]], np.uint8), PageInfo(255)), 2).samples.ravel().tolist()
    [5, 7]
    """
    return _filtered(page, reduction, reduction**2, functools.partial(_sums, reduction=reduction))


def _filtered(page: Page, step: int, gain: int, weigh: Callable[[Samples], NDArray[np.int64]]) -> Page:
    """Apply a filter of some `gain` that takes `step` rows and columns to one, and may look a row further."""
    if page.info.colour != Colour.PREMULTIPLIED:
        page = convert.without_palette(convert.with_alpha(page))
    page = convert.with_maxval(page, max(page.info.maxval, 255))
    weighs_by_alpha = page.info.colour == Colour.PLAIN and page.channels in (2, 4)
    result = np.empty_like(page.samples[::step, ::step])
    for rows in bands(page.samples[::step]):
        band = page.samples[step * rows.start : step * rows.stop + 1]
        sums = weigh(band)
        if weighs_by_alpha:  # The colour under a transparent pixel must not bleed.
            colours = weigh(band[..., :-1] * band[..., -1:].astype(np.int64)) * gain
            sums[..., :-1] = colours // np.maximum(sums[..., -1:], 1)
        result[rows] = (sums[: len(result[rows])] + gain // 2) // gain
    return Page(result, page.info)


def _centres(corners: Samples, reduction: int) -> NDArray[np.int64]:
    """Return the estimates times (2 r) squared. The last row and column stand in for those beyond them."""
    padded = np.pad(corners.astype(np.int64), ((0, 1), (0, 1), (0, 0)), "edge")
    rows = (reduction + 1) * padded[:-1] + (reduction - 1) * padded[1:]
    return (reduction + 1) * rows[:, :-1] + (reduction - 1) * rows[:, 1:]


def _sums(samples: Samples, reduction: int) -> NDArray[np.int64]:
    padded = np.pad(samples, [(0, -side % reduction) for side in samples.shape[:2]] + [(0, 0)], "edge")
    rows = padded.reshape(-1, reduction, *padded.shape[1:]).sum(1, np.int64)
    return rows.reshape(len(rows), -1, reduction, rows.shape[2]).sum(2)
