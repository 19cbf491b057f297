"""What each network learns from."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from numpy.random import Generator
from torch import nn

from blindpress.restore import Network, bicubic
from blindpress.restore.bicubic import Floats
from blindpress.restore.operations import MAX_SIGMA
from blindpress.schemes.deepnc import pad, phases
from training.restore.networks import Denoiser, Upscaler
from training.restore.published import VDSR, DnCNN


@dataclass(frozen=True)
class Task:
    """A network, and the way from a clean patch of `side` pixels to its input.

    A `teacher` restores the patch too, given it and that input. Its picture lacks what no network could know, so as a
    target it makes for far steadier gradients than the truth.
    """

    network: Callable[[], nn.Module]
    degrade: Callable[[Floats, Generator], Floats]
    mode: str
    side: int
    batch: int
    grey_share: float
    teacher: Callable[[Floats, Floats], Floats] | None = None


def reduced(patch: Floats, _: Generator | None = None) -> Floats:
    return (bicubic.reduce(patch, 4).clip(0, 1) * 255).round() / 255


def noisy(patch: Floats, random: Generator) -> Floats:
    """Add noise, mostly at the levels of photographs, and append its sigma as a channel."""
    sigma = random.uniform(0.03, 0.2) if random.random() < 0.7 else MAX_SIGMA * random.random() ** 1.5
    noise = sigma * random.standard_normal(patch.shape, np.float32)
    return np.dstack([patch + noise, np.full_like(patch[..., 0], sigma)])


def through_pad(patch: Floats, random: Generator) -> Floats:
    """Send a patch over the channel, a quarter of the time without noise. The pad itself cancels, so it is left out."""
    small = bicubic.reduce(patch, 4).clip(0, 1)
    is_grey = np.array_equal(patch[..., 0], patch[..., 1])
    angles = phases.to_angles(small[..., :1] if is_grey else small)
    spread = 0.0 if random.random() < 0.25 else MAX_SIGMA / pad.AMPLITUDE * random.random() ** 2
    noise = random.standard_normal(2 * len(angles), np.float32).view(np.complex64)
    return phases.features(np.exp(1j * angles) + spread * noise, *small.shape[:2], spread)


def blurred(patch: Floats, random: Generator) -> Floats:
    return bicubic.enlarge(reduced(patch, random), 4)


def noisy_at_25(patch: Floats, random: Generator) -> Floats:
    return patch + np.float32(DnCNN.sigma) * random.standard_normal(patch.shape, np.float32)


_shipped = cache(partial(Network.shipped, threads=1))


def upscaled(patch: Floats, _: Floats) -> Floats:
    return _shipped("upscale")(reduced(patch).repeat(3, axis=2)).mean(axis=2, keepdims=True)


def denoised(_: Floats, planes: Floats) -> Floats:
    return _shipped("denoise")(np.dstack([planes, np.full_like(planes, DnCNN.sigma)]))


TASKS = {
    "upscale": Task(partial(Upscaler, 3), reduced, "RGB", side=160, batch=7, grey_share=0.15),
    "pad": Task(partial(Upscaler, phases.FEATURES), through_pad, "RGB", side=160, batch=7, grey_share=0.12),
    "denoise": Task(Denoiser, noisy, "L", side=96, batch=4, grey_share=0.4),
    "vdsr": Task(VDSR, blurred, "L", side=48, batch=2, grey_share=0.3, teacher=upscaled),
    "dncnn": Task(DnCNN, noisy_at_25, "L", side=36, batch=4, grey_share=0.5, teacher=denoised),
}
