"""`denoise` and `upscale`."""

from collections.abc import Callable
from functools import partial
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from blindpress.container.limits import MAX_PIXELS, check_limit
from blindpress.errors import UsageError
from blindpress.files import PathLike
from blindpress.restore import bicubic, pixels
from blindpress.restore.bicubic import Floats
from blindpress.restore.network import Network
from blindpress.restore.noise import estimate_sigma
from blindpress.restore.tiles import in_tiles

MIN_SCALE, MAX_SCALE = 2, 10
# The shipped denoiser has seen no stronger noise than this, as a fraction of white.
MAX_SIGMA = 0.6
# The side of a tile, in pixels of a network's output.
TILE = 768
_MOST_GAIN = 64
_GREY = np.float32(0.5)
# The rows are orthogonal, so white noise stays white (Dabov et al., colour BM3D, 2007).
_OPPONENTS = np.array([[1 / 3, 1 / 3, 1 / 3], [0.5, 0, -0.5], [0.25, -0.5, 0.25]], np.float32)

Model = Network | PathLike | None


def denoise(
    picture: ArrayLike, sigma: float | None = None, *, model: Model = None, threads: int | None = None
) -> NDArray[Any]:
    """Remove white Gaussian noise.

    Parameters
    ----------
    picture : array, shape (height, width) or (height, width, 3)
        uint8, uint16, or floats from 0 to 1, which noise may have pushed outside that range.
    sigma
        The noise's standard deviation in the picture's own units: 25 for uint8 is 0.098 for floats. Estimated if
        left out.
    model
        A `Network` or an ONNX file, in place of the shipped one. It returns the clean picture. If it takes one
        channel more than it returns, that channel is filled with sigma, as a fraction of white.
    threads
        Defaults to every usable core.

    Returns
    -------
    ndarray
        Of the picture's shape and type, between black and white.
    """
    array = pixels.checked(picture)
    channels, white = array.shape[2], pixels.white(array.dtype)
    if sigma is not None and not (isinstance(sigma, Real) and 0 <= sigma <= 16 * white):
        raise UsageError(f"sigma is {sigma!r}", f"give it in the picture's own units, in which white is {white}")
    network = _load(model, "denoise", threads)
    if network.scale != 1 or network.inputs - network.outputs not in (0, 1):
        raise UsageError(f"{network.name} is not a denoiser", "give a network that keeps the size and the channels")
    operation = partial(_in_channels, network, network.outputs)
    if network.inputs > network.outputs or network.sigma:
        level = float(estimate_sigma(array) if sigma is None else sigma) / white
        operation = partial(_in_channels, partial(_told, network, level), network.outputs)
        if network.outputs < channels:
            operation = partial(_in_opponent_colours, network, level)
    clean = in_tiles(
        operation,
        array,
        scale=1,
        channels=channels,
        dtype=array.dtype,
        side=TILE,
        margin=network.margin,
        stride=network.stride,
    )
    return clean[..., 0] if np.ndim(picture) == 2 else clean


def upscale(picture: ArrayLike, scale: int = 4, *, model: Model = None, threads: int | None = None) -> NDArray[Any]:
    """Enlarge a picture, restoring detail that a bicubic reduction took away.

    Parameters
    ----------
    picture : array, shape (height, width) or (height, width, 3)
        uint8, uint16, or floats from 0 to 1.
    scale
        From 2 to 10. The shipped network enlarges four times, and its output is resampled for any other scale.
    model
        A `Network` or an ONNX file, in place of the shipped one. If it keeps the size, as VDSR does, it is given
        the bicubic enlargement.
    threads
        Defaults to every usable core.

    Returns
    -------
    ndarray
        Of the picture's type, with each side `scale` times as long.

    Examples
    --------
    >>> upscale(np.zeros((5, 7, 3), np.uint8), 3).shape
    (15, 21, 3)
    """
    array = pixels.checked(picture)
    if not (isinstance(scale, Integral) and MIN_SCALE <= scale <= MAX_SCALE):
        raise UsageError(f"scale is {scale!r}", f"give a whole number from {MIN_SCALE} to {MAX_SCALE}")
    pixel_count = array.shape[0] * array.shape[1] * int(scale) ** 2
    check_limit("pixels in the result", pixel_count, MAX_PIXELS, "lower the scale, or cut the picture into tiles")
    network = _load(model, "upscale", threads)
    if network.inputs != network.outputs:
        raise UsageError(f"{network.name} is not an upscaler", "give a network that keeps the number of channels")
    large = enlarge_by(network, array, int(scale), array.shape[2], array.dtype)
    return large[..., 0] if np.ndim(picture) == 2 else large


def enlarge_by(network: Network, planes: NDArray[Any], scale: int, channels: int, dtype: DTypeLike) -> NDArray[Any]:
    """Turn a picture, or a network's own input, into a picture with `channels` that is `scale` times as large."""

    def enlarge(tile: Floats) -> Floats:
        source = bicubic.enlarge(tile, scale) if network.scale == 1 else tile
        large = _in_channels(network, network.inputs, source) if tile.shape[2] == channels else network(source)
        large = _with_channels(large, channels)
        size = (tile.shape[0] * scale, tile.shape[1] * scale)
        return large if large.shape[:2] == size else bicubic.resize(large, *size)

    reach = -(-network.margin // scale) if network.scale == 1 else network.margin
    return in_tiles(
        enlarge,
        planes,
        scale=scale,
        channels=channels,
        dtype=dtype,
        side=TILE // scale if network.scale == 1 else 2 * TILE // max(scale, network.scale),
        margin=reach if network.scale == scale else reach + 2,  # Bicubic resampling looks two pixels further.
        stride=network.stride,
    )


def _load(model: Model, default: str, threads: int | None) -> Network:
    if isinstance(model, Network):
        return model
    return Network.shipped(default, threads) if model is None else Network(model, threads)


def _told(network: Network, sigma: float, tile: Floats) -> Floats:
    """Give a network the noise level, if it takes one. The contrast is changed, and back, to suit what it knows."""
    known = network.sigma or min(sigma, MAX_SIGMA)
    if known != sigma:
        gain = np.float32(known / max(sigma, known / _MOST_GAIN))
        return (_told(network, known, (tile - _GREY) * gain + _GREY) - _GREY) / gain + _GREY
    planes = np.full((network.inputs, *tile.shape[:2]), sigma, np.float32).transpose(1, 2, 0)
    planes[..., : network.outputs] = tile
    return network(planes)


def _in_opponent_colours(network: Network, sigma: float, tile: Floats) -> Floats:
    """Denoise RGB with a grey network. Nearly all the detail lies in the mean, which has the least of the noise."""
    planes = np.dsplit((tile - _GREY) @ _OPPONENTS.T + _GREY, 3)
    levels = sigma * np.linalg.norm(_OPPONENTS, axis=1)
    clean = np.dstack([_told(network, level, plane) for level, plane in zip(levels, planes, strict=True)])
    return (clean - _GREY) @ np.linalg.inv(_OPPONENTS).T + _GREY


def _in_channels(run: Callable[[Floats], Floats], expected: int, tile: Floats) -> Floats:
    """Apply a grey network to each colour in turn, or a colour network to grey."""
    if expected == 1 and tile.shape[2] == 3:
        return np.dstack([run(channel) for channel in np.dsplit(tile, 3)])
    return _with_channels(run(_with_channels(tile, expected)), tile.shape[2])


def _with_channels(tile: Floats, channels: int) -> Floats:
    if tile.shape[2] == channels:
        return tile
    return tile.mean(axis=2, keepdims=True) if channels == 1 else tile.repeat(channels, axis=2)
