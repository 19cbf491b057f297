r"""From every `r`-th pixel to a smooth reduction.

A reduced pixel stands for a cell of `r` by `r`, and the pixel that was kept is that cell's corner. So estimate the
cell's centre from the four corners around it:

.. math:: y_n = \frac{(r + 1) x_n + (r - 1) x_{n+1}}{2 r}

along each axis. That mends the shift and averages the aliasing. On the training photographs, the best linear filter
of 6 by 6 taps gains under 0.1 dB more at a quarter or an eighth, and 0.6 dB at a half.
"""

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
    if page.info.colour != Colour.PREMULTIPLIED:
        page = convert.without_palette(convert.with_alpha(page))
    page = convert.with_maxval(page, max(page.info.maxval, 255))
    weighs_by_alpha = page.info.colour == Colour.PLAIN and page.channels in (2, 4)
    result = np.empty_like(page.samples)
    for rows in bands(result):
        band = page.samples[rows.start : rows.stop + 1]
        centres = _centres(band, reduction)
        if weighs_by_alpha:  # The colour under a transparent pixel must not bleed.
            colours = _centres(band[..., :-1] * band[..., -1:].astype(np.int64), reduction) * (2 * reduction) ** 2
            centres[..., :-1] = colours // np.maximum(centres[..., -1:], 1)
        result[rows] = (centres[: len(result[rows])] + 2 * reduction**2) // (2 * reduction) ** 2
    return Page(result, page.info)


def _centres(corners: Samples, reduction: int) -> NDArray[np.int64]:
    """Return the estimates times (2 r) squared. The last row and column stand in for those beyond them."""
    padded = np.pad(corners.astype(np.int64), ((0, 1), (0, 1), (0, 0)), "edge")
    rows = (reduction + 1) * padded[:-1] + (reduction - 1) * padded[1:]
    return (reduction + 1) * rows[:, :-1] + (reduction - 1) * rows[:, 1:]
