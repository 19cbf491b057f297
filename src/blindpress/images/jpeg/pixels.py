"""The pixels of a JPEG picture, at its own size or smaller."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress.images.jpeg import writing
from blindpress.images.jpeg.coefficients import ZIGZAG, Coefficients
from blindpress.images.jpeg.recipe import tiles

_SAMPLES_AT_ONCE = 1 << 16
_TO_RGB = np.array([[1, 0, 1.402], [1, -0.344136, -0.714136], [1, 1.772, 0]], np.float32)
# What libjpeg calls the components and their colours, by their number and whether they are transformed.
_SPACES = {
    (1, False): ("GRAYSCALE", "GRAYSCALE"),
    (3, False): ("RGB", "RGB"),
    (3, True): ("YCbCr", "RGB"),
    (4, False): ("CMYK", "CMYK"),
    (4, True): ("YCCK", "CMYK"),
}


def pixels(source: Coefficients, reduction: int = 1) -> NDArray[Any]:
    """Return the picture in shape (height, width, components), with its sides divided by 1, 2, 4 or 8 and rounded up.

    At full size these are the pixels that libjpeg gives, wherever it gives any. Otherwise each is the mean over its
    square of the picture that the coefficients describe, which is also how libjpeg-turbo reduces a picture.
    """
    frame, rendering = source.frame, source.rendering
    shape = -(-frame.height // reduction), -(-frame.width // reduction), len(frame.sampling)
    samples = np.empty(shape, np.uint8 if frame.precision == 8 else np.uint16)
    is_usual = (shape[2], rendering.transformed) in _SPACES and not (np.array(frame.mcu) // 8 % frame.sampling).any()
    if reduction == 1 and is_usual and max(rendering.tile or frame.extent) <= writing.MAX_SIDE:
        _decode(source, samples)
    else:
        _synthesise(source, reduction, samples)
    if rendering.inverted:
        samples ^= (1 << frame.precision) - 1
    return samples


def _decode(source: Coefficients, samples: NDArray[Any]) -> None:
    from imagecodecs import jpeg8_decode  # Slow to import.

    stored, shown = _SPACES[samples.shape[2], source.rendering.transformed]
    for tile, (top, left) in tiles(source.frame, source.rendering):
        decoded = jpeg8_decode(writing.write(source, (), tile, (top, left)), colorspace=stored, outcolorspace=shown)
        target = samples[top : top + tile.height, left : left + tile.width]
        target[:] = decoded.reshape(tile.height, tile.width, -1)[: target.shape[0], : target.shape[1]]


def _synthesise(source: Coefficients, reduction: int, samples: NDArray[Any]) -> None:
    frame, middle = source.frame, 1 << (source.frame.precision - 1)
    height = frame.mcu[0] // reduction
    mcu_rows = max(_SAMPLES_AT_ONCE // (height * samples.shape[1]), 1)
    for first in range(0, -(-len(samples) // height), mcu_rows):
        target = samples[first * height : (first + mcu_rows) * height]
        planes = np.empty((samples.shape[2], *target.shape[:2]), np.float32)
        for index, (down, across) in enumerate(frame.sampling):
            blocks = source.component(index)[first * down : (first + mcu_rows) * down]
            blocks = blocks * source.rendering.steps(index)[: blocks.shape[2]].astype(np.float32)
            mcus = blocks.reshape(len(blocks) // down, down, -1, across, blocks.shape[2]).swapaxes(1, 2)
            basis = _basis(frame.mcu, (down, across), reduction, blocks.shape[2])
            shown = np.tensordot(mcus, basis, 3).swapaxes(1, 2).reshape(len(mcus) * height, -1)
            planes[index] = np.floor(shown[: target.shape[0], : target.shape[1]] + 0.5).clip(-middle, middle - 1)
        if source.rendering.transformed:
            colours = np.tensordot(_TO_RGB, planes[:3], 1)
            planes[:3] = colours if len(planes) == 3 else -1 - colours
        target[:] = np.moveaxis((planes + (middle + 0.5)).clip(0, 2 * middle - 1), 0, 2)


@functools.lru_cache(8)
def _basis(mcu: tuple[int, int], sampling: tuple[int, int], reduction: int, count: int) -> NDArray[np.float32]:
    """Return what each coefficient of each block of an MCU adds to each of its reduced pixels."""
    sides = []
    for side, blocks, frequencies in zip(mcu, sampling, np.array(ZIGZAG[:count]).T, strict=True):
        block, sample = np.divmod(np.arange(side) * blocks * 8 // side, 8)
        waves = np.cos(np.outer(frequencies, sample + 0.5) * np.pi / 8) / np.where(frequencies, 2, 8**0.5)[:, None]
        waves = waves * (block == np.arange(blocks)[:, None, None])
        sides.append(waves.reshape(blocks, count, -1, reduction).mean(3))
    return np.einsum("ikr,jkc->ijkrc", *sides).astype(np.float32)
