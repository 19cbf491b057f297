r"""The reversible transforms: across colours, and one level of the 13/7 wavelet.

Along one side, lifting first adds :math:`P = (1, -9, -9, 1) / 16` of the even samples to each odd one, and then
:math:`U = (-1, 5, 5, -1) / 16` of the odd ones to each even one. Here both sides are lifted at once, so that each
coefficient is rounded once and not twice: rounding is noise that a lossy offer cannot undo.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress.native.jit import inline, kernel
from blindpress.schemes.layered.layouts.wavelet.bands import DETAILS, LOWPASS

Planes = NDArray[np.int32]


def separate_colours(planes: Planes) -> None:
    """Turn red, green and blue in place into their mean, green less the mean of the others, and red less blue.

    Unlike the axes of YCoCg, these are at right angles, so that their errors add up to the least error in RGB.
    """
    red, green, blue = planes[:3]
    warmth = red - blue
    magenta = blue + (warmth >> 1)
    green -= magenta
    planes[0], planes[2] = magenta + (green + 1) // 3, warmth


def join_colours(planes: Planes) -> None:
    """Undo `separate_colours`."""
    brightness, greenness, warmth = planes[:3]
    magenta = brightness - (greenness + 1) // 3
    blue = magenta - (warmth >> 1)
    greenness += magenta
    planes[0], planes[2] = blue + warmth, blue


def analyse(picture: Planes) -> None:
    """Transform a C-contiguous two-dimensional array in place. The four bands end up interleaved."""
    for row, column in reversed([LOWPASS, *DETAILS]):
        _lift(picture, row, column, 1)


def synthesise(picture: Planes) -> None:
    """Undo `analyse`."""
    for row, column in LOWPASS, *DETAILS:
        _lift(picture, row, column, -1)


@inline
def _mirrored(index: int, length: int) -> int:
    period = max(2 * length - 2, 1)
    return min(index % period, -index % period)


@inline
def _taps(parity: int, length: int) -> Any:
    """Return the near and far tap, in sixteenths, of the step that changes the samples of this parity."""
    return (0, 0) if length == 1 else (-9, 1) if parity else (5, -1)


@kernel
def _lift(picture: Planes, row_phase: int, column_phase: int, direction: int) -> None:
    """Add or subtract ``V + H + s V H`` of the other bands of (height, width): the steps down, across, and both."""
    height, width = picture.shape
    (near_down, far_down), (near, far) = _taps(row_phase, height), _taps(column_phase, width)
    both = row_phase + column_phase - 1
    vertical, line = np.empty(width, np.int64), np.empty(width + 6, np.int64)
    inside = line[3:]
    for row in range(row_phase, height, 2):
        own = picture[row]
        above, below = picture[_mirrored(row - 1, height)], picture[_mirrored(row + 1, height)]
        higher, lower = picture[_mirrored(row - 3, height)], picture[_mirrored(row + 3, height)]
        for column in range(width):
            vertical[column] = near_down * (above[column] + below[column]) + far_down * (higher[column] + lower[column])
        for column in range(width):
            inside[column] = 16 * own[column] + both * vertical[column]
        for step in range(1, 4):
            line[3 - step] = inside[_mirrored(-step, width)]
            line[2 + width + step] = inside[_mirrored(width - 1 + step, width)]
        own, down, across = own[column_phase:], vertical[column_phase:], line[column_phase:]
        for pair in range((width + 1 - column_phase) // 2):
            at = 2 * pair
            horizontal = near * (across[at + 2] + across[at + 4]) + far * (across[at] + across[at + 6])
            own[at] += direction * ((16 * down[at] + horizontal + 128) >> 8)
