"""The owner's side of the JPEG layout."""

from dataclasses import replace
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from blindpress.crypto.secrets import PageSecrets
from blindpress.images.jpeg.coefficients import Coefficients
from blindpress.native.workers import Workers
from blindpress.schemes.contract import EncryptedPage, Offers
from blindpress.schemes.layered.encoder import encrypt_passes
from blindpress.schemes.layered.layouts.jpeg import blocks
from blindpress.schemes.layered.layouts.jpeg.layout import BANDS, MOST_LAYERS, Component, JpegLayout, Scan, Steps
from blindpress.schemes.layered.plan import Plan
from blindpress.schemes.layered.settings import AnyGeneration

_USUAL_FIRST_STEP = 32  # For 8-bit samples. That leaves a quarter to a half of a bit for each pixel.


def encrypt(
    picture: Coefficients, generation: AnyGeneration, secrets: PageSecrets, offers: Offers, workers: Workers
) -> EncryptedPage:
    layout = lay_out(picture, layered=offers == "all")

    def values_of(current: Steps | Scan) -> NDArray[Any]:
        if isinstance(current, Steps):
            return steps_of(picture).astype(np.uint16)
        coefficients = blocks.read(picture.component(current.channel), current)
        return blocks.values_of(coefficients, current, layout.shift_after(current))

    page = encrypt_passes(Plan(generation, layout), values_of, secrets, offers, workers)
    return replace(page, private=msgspec.msgpack.encode((picture.frame, picture.rendering.with_steps([]))))


def lay_out(picture: Coefficients, *, layered: bool) -> JpegLayout:
    components, wanted = [], _shifts(picture) * layered
    for index, (rows, columns) in enumerate(picture.frame.grids):
        component, planes, shifts = picture.component(index), [], []
        least, most = component.min(0).min(0), component.max(0).max(0)
        for band, shift in zip(BANDS, wanted[index].tolist(), strict=True):
            low, high = max(-int(least[band].min()), 0), max(int(most[band].max()), 0)
            shifts.append(shift if low or high else 0)
            low, high = low >> shift, high >> shift
            planes.append(max(low - 1, high, 0).bit_length() + bool(low or high))
        components.append(Component(rows, columns, bytes(planes), bytes(shifts)))
    return JpegLayout(picture.frame.geometry, 8 if steps_of(picture).max() < 256 else 16, tuple(components))


def _shifts(picture: Coefficients) -> NDArray[np.int64]:
    """Choose the bits to hold back of each band, so that a step of the first layer is about the same error in all."""
    frame, counts = picture.frame, np.prod(picture.frame.grids, 1)
    steps = steps_of(picture).clip(1) * np.sqrt(counts.max() / counts)[:, None] / 2 ** (frame.precision - 8)
    levels = np.array([np.log2(steps[:, band]).mean(1) for band in BANDS]).T
    finest = levels[0, 1:4].mean()
    first = np.clip(np.log2(_USUAL_FIRST_STEP), finest + 2, finest + MOST_LAYERS)
    levels[:, 0] = first
    return np.rint(first - levels).clip(0, MOST_LAYERS).astype(np.int64)


def steps_of(picture: Coefficients) -> NDArray[np.int32]:
    return np.array([picture.rendering.steps(index) for index in range(len(picture.frame.sampling))])
