"""A small picture as angles, and what the network is shown of them after the channel.

Luma and 4:2:0 chroma are pre-emphasised, as in FM radio: detail is sent louder than it is, so that turning it down
again turns the noise down too. A curve then fits each value into one turn, with a gap where the two ends meet.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from blindpress.restore import bicubic
from blindpress.restore.bicubic import Floats

Phasors = NDArray[np.complex64]

EMPHASIS = 2.0
FEATURES = 10
# JPEG's YCbCr, applied to colours from -0.5 to 0.5.
_TO_YCC = np.array([[0.299, 0.587, 0.114], [-0.168736, -0.331264, 0.5], [0.5, -0.418688, -0.081312]], np.float32)
_TO_RGB = np.linalg.inv(_TO_YCC)
_TABLE_ANGLES = np.linspace(-np.pi, np.pi, 2048, endpoint=False)


@dataclass(frozen=True)
class Curve:
    """An odd, piecewise linear map from values to angles, given by its knots above zero."""

    values: tuple[float, ...]
    angles: tuple[float, ...]

    def apply(self, values: Floats) -> Floats:
        return _odd_interpolation(values, self.values, self.angles)

    def invert(self, angles: Floats, spread: float) -> Floats:
        """Estimate the values from angles with an error of about `spread` radians.

        The estimate is a posterior mean under a prior that favours the steep middle of the curve. The plain inverse
        would magnify the noise wherever it lands on a flat end.
        """
        table = _odd_interpolation(_TABLE_ANGLES, self.angles, self.values)
        steps = spread / (_TABLE_ANGLES[1] - _TABLE_ANGLES[0])
        if steps > 1:
            slopes = np.diff(self.angles, prepend=0) / np.diff(self.values, prepend=0)
            prior = slopes[np.searchsorted(self.angles[:-1], np.abs(_TABLE_ANGLES))]
            spectra = ndimage.fourier_gaussian(fft.rfft([prior * table, prior]), (0, steps), len(table))
            total, weight = fft.irfft(spectra)
            table = total / weight
        return np.interp(angles, _TABLE_ANGLES, table).astype(np.float32)


LUMA = Curve((0.5, 0.8, 2.0), (2.3, 2.7, 2.9))
CHROMA = Curve((0.1, 0.3, 0.6, 2.0), (1.1, 2.1, 2.6, 2.9))


def to_angles(small: Floats) -> Floats:
    """Return the angles, in radians, of a grey or RGB picture from 0 to 1: Y, then Cb and Cr, each row by row."""
    if small.shape[2] == 1:
        return LUMA.apply(_emphasise(small[..., 0] - 0.5, 1)).ravel()
    planes = (small - 0.5) @ _TO_YCC.T
    chroma = bicubic.reduce(planes[..., 1:], 2).transpose(2, 0, 1)
    return np.concatenate([LUMA.apply(_emphasise(planes[..., 0], 1)), CHROMA.apply(_emphasise(chroma, 1))], axis=None)


def features(phasors: Phasors, height: int, width: int, spread: float) -> Floats:
    """Return the input of the network.

    Parameters
    ----------
    phasors : ndarray of complex64, shape (angles,)
        ``exp(1j * angle)`` for each angle, plus noise.
    height, width
        The size of the small picture.
    spread
        The standard deviation of the noise in each real part.

    Returns
    -------
    planes : ndarray of float32, shape (height, width, 10)
        A direct estimate of R, G and B; the noise level; and the real and imaginary parts of Y, Cb and Cr, which
        still tell how far each angle can be trusted. A grey picture has 0.5 in the last four.
    """
    planes = np.full((height, width, FEATURES), 0.5, np.float32)
    planes[..., 3] += np.sqrt(spread) / 2
    luma = phasors[: height * width].reshape(height, width)
    planes[..., :3] += _emphasise(LUMA.invert(np.angle(luma), spread), -1)[..., None]
    shrink = np.float32(0.25 / np.hypot(1, spread))
    planes[..., 4:6] += shrink * _parts(luma)
    for index, chroma in enumerate(phasors[height * width :].reshape(-1, *bicubic.reduced_size(height, width, 2))):
        estimate = _emphasise(CHROMA.invert(np.angle(chroma), spread), -1)
        enlarged = bicubic.enlarge(np.dstack([estimate, shrink * _parts(chroma)]), 2)[:height, :width]
        planes[..., :3] += enlarged[..., :1] * _TO_RGB[:, 1 + index]
        planes[..., 6 + 2 * index : 8 + 2 * index] += enlarged[..., 1:]
    return planes


def _emphasise(planes: Floats, power: int) -> Floats:
    """Add `EMPHASIS` times what a 3x3 binomial blur removes, or undo that with a `power` of -1.

    With mirrored edges, the cosine transform turns the blur into a product, so the inverse is exact.
    """
    rows, columns = (np.cos(np.arange(side, dtype=np.float32) * (np.pi / 2 / side)) ** 2 for side in planes.shape[-2:])
    gain = 1 + EMPHASIS * (1 - np.outer(rows, columns))
    return fft.idctn(fft.dctn(planes, axes=(-2, -1)) * gain**power, axes=(-2, -1))


def _odd_interpolation(points: NDArray[np.floating], knots: tuple[float, ...], heights: tuple[float, ...]) -> Floats:
    return np.copysign(np.interp(np.abs(points), (0, *knots), (0, *heights)), points).astype(np.float32)


def _parts(phasors: Phasors) -> Floats:
    return phasors[..., None].view(np.float32)
