r"""The keyed phase pad.

.. math:: z = A e^{j (\phi + \theta)}

The angle :math:`\phi` carries the picture and :math:`\theta` comes from the keystream. Both are whole numbers of
65,536ths of a turn, so their sum is a one-time pad, and the signal has one distribution whatever the picture. Noise
looks the same from every angle: turning the signal back by :math:`\theta` leaves it as it was.
"""

import math

import numpy as np
from numpy.typing import NDArray

from blindpress.restore import Network
from blindpress.restore.bicubic import Floats
from blindpress.restore.operations import MAX_SIGMA, enlarge_by
from blindpress.schemes.deepnc import phases
from blindpress.schemes.deepnc.layout import Layout

# From peak to peak, the same swing as the paper's mix.
AMPLITUDE = 0.5
KEYSTREAM_LABEL = "deepnc pad"
BYTES_PER_ANGLE = 2
_TURN = 1 << 16


def modulate(angles: Floats, keystream: NDArray[np.uint8]) -> Floats:
    """Return the I/Q pairs, of shape (angles, 2), that carry `angles` under two bytes of keystream each."""
    steps = np.rint(angles * (_TURN / math.tau)).astype(np.int16).view(np.uint16)
    return (AMPLITUDE * _circle())[steps + keystream.view("<u2")].view(np.float32).reshape(-1, 2)


def demodulate(samples: Floats, keystream: NDArray[np.uint8]) -> phases.Phasors:
    """Take the pad off I/Q pairs, leaving ``exp(1j * angles)`` and the noise."""
    return samples.view(np.complex64)[:, 0] * (_circle().conj() / AMPLITUDE)[keystream.view("<u2")]


def estimate_sigma(samples: Floats) -> float:
    r"""Estimate the noise in each real sample from how far the pairs stray from their circle.

    .. math:: E[(|z|^2 - A^2)^2] = 4 A^2 \sigma^2 + 8 \sigma^4
    """
    moment = np.square(np.einsum("ij,ij->i", samples, samples) - AMPLITUDE**2).mean(dtype=np.float64)
    return math.sqrt(math.sqrt(AMPLITUDE**4 + 2 * moment) - AMPLITUDE**2) / 2


def restore(phasors: phases.Phasors, sigma: float, layout: Layout, network: Network) -> NDArray[np.uint8]:
    """Turn what `demodulate` returned into the large picture, uncropped."""
    if sigma > MAX_SIGMA:  # The network knows no stronger noise, so it is shown a weaker signal.
        phasors, sigma = phasors * (MAX_SIGMA / sigma), MAX_SIGMA
    planes = phases.features(phasors, layout.height, layout.width, sigma / AMPLITUDE)
    return enlarge_by(network, planes, layout.scale, layout.channels, np.uint8)


def _circle() -> phases.Phasors:
    return np.exp(1j * math.tau / _TURN * np.arange(_TURN)).astype(np.complex64)
