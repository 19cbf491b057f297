"""The simulation behind ``reproduce deepnc``: Alice, the channel, and everyone who listens."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from blindpress.images.quality import psnr_db
from blindpress.lab.audit import deepnc_leaks
from blindpress.restore import Network, bicubic, denoise, upscale
from blindpress.restore.bicubic import Floats
from blindpress.restore.pixels import from_unit
from blindpress.schemes.deepnc import mix, pad, phases
from blindpress.schemes.deepnc.channel import noisy
from blindpress.schemes.deepnc.layout import Layout
from blindpress.schemes.deepnc.owner import shrink

Picture = NDArray[np.uint8]

# Epsilon in equation (6), to which the paper's text gives no value.
ALPHA_ERROR = 0.1
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


class Listener(StrEnum):
    BOB = "Bob"
    EVE = "Eve, wrong alpha"
    EVE_FIRST = "Eve, wrong alpha and reference A"
    EVE_SECOND = "Eve, wrong alpha and reference B"
    EVE_SEARCHING = "Eve, searching"
    BOB_PAD = "Bob, pad"
    EVE_PAD = "Eve, pad"


@dataclass(frozen=True)
class Trial:
    listener: Listener
    variance: float = 0.0
    upscaler: str = "network"
    alpha: float = 0.5
    scale: int = 4
    alpha_error: float = ALPHA_ERROR


class Link:
    """Sends each picture of a `store` of four or more but the last, which is the reference, as in the paper.

    The mix is restored by the shipped networks that are named, of which a grey one enlarges only the luma.
    """

    def __init__(
        self, store: Sequence[Picture], threads: int | None, denoiser: str = "denoise", upscaler: str = "upscale"
    ) -> None:
        self.store, self.pictures = store, store[:-1]
        names = {"denoise": denoiser, "upscale": upscaler, "pad": "pad"}
        self._networks = {role: Network.shipped(name, threads) for role, name in names.items()}
        self._small = functools.cache(lambda index, scale: shrink(store[index], scale))
        self._received = functools.cache(self._send_mix)
        self._scores: dict[Trial, float] = {}

    def score(self, trial: Trial) -> float:
        """Return the listener's mean PSNR in dB, by equations (10) to (12)."""
        if trial not in self._scores:
            scores = [psnr_db(picture, self.view(index, trial), 255) for index, picture in enumerate(self.pictures)]
            self._scores[trial] = float(np.mean(scores))
        return self._scores[trial]

    def blind_score(self) -> float:
        """Return the mean PSNR of answering the pictures' mean colour, without listening at all."""
        colour = np.mean([picture.mean(axis=(0, 1)) for picture in self.pictures], axis=0)
        return float(np.mean([psnr_db(each, np.broadcast_to(colour, each.shape), 255) for each in self.pictures]))

    def search(self, index: int, trial: Trial) -> tuple[Picture, float]:
        """Return the reference and the alpha that Eve finds. The secret picture is not in her store."""
        candidates = [picture for place, picture in enumerate(self.store) if place != index]
        found = deepnc_leaks.search_references(self.signal(index, trial), candidates)
        return candidates[found.reference], found.alpha

    def signal(self, index: int, trial: Trial) -> Floats:
        """Return the mix as it comes off the channel."""
        return self._received(index, trial.variance, trial.alpha, trial.scale)[0]

    def view(self, index: int, trial: Trial) -> Picture:
        """Return what the listener makes of a picture."""
        height, width = self.store[index].shape[:2]
        if trial.listener in (Listener.BOB_PAD, Listener.EVE_PAD):
            return self._through_pad(index, trial)[:height, :width]
        _, denoised = self._received(index, trial.variance, trial.alpha, trial.scale)
        reference, alpha = self._beliefs(index, trial)
        small = mix.unmix(denoised, mix.fit_reference(reference, denoised.shape), alpha)
        if trial.upscaler == "bicubic":
            return from_unit(bicubic.enlarge(small, trial.scale))[:height, :width]
        return self._enlarge(from_unit(small), trial.scale)[:height, :width]

    def _enlarge(self, small: Picture, scale: int) -> Picture:
        if (network := self._networks["upscale"]).inputs == 3:
            return upscale(small, scale, model=network)
        smooth = bicubic.enlarge(small, scale) / 255
        luma = upscale(small @ _LUMA / 255, scale, model=network)
        return from_unit(smooth + (luma - smooth @ _LUMA)[..., None])

    def _beliefs(self, index: int, trial: Trial) -> tuple[Picture, float]:
        if trial.listener == Listener.EVE_SEARCHING:
            return self.search(index, trial)
        if trial.listener == Listener.BOB:
            return self.store[-1], trial.alpha
        others = [picture for place, picture in enumerate(self.pictures) if place != index]
        wrong = {Listener.EVE_FIRST: others[-1], Listener.EVE_SECOND: others[-2]}
        return wrong.get(trial.listener, self.store[-1]), trial.alpha + trial.alpha_error

    def _send_mix(self, index: int, variance: float, alpha: float, scale: int) -> tuple[Floats, Floats]:
        small = self._small(index, scale)
        mixed = mix.mix(small, mix.fit_reference(self.store[-1], small.shape), alpha)
        received = noisy(mixed, variance, np.random.default_rng(index))
        return received, denoise(received, model=self._networks["denoise"]) if variance else received

    def _through_pad(self, index: int, trial: Trial) -> Picture:
        small, random = self._small(index, trial.scale), np.random.default_rng(index)
        angles = phases.to_angles(small)
        secret, guess = random.integers(0, 256, (2, pad.BYTES_PER_ANGLE * len(angles)), np.uint8)
        received = noisy(pad.modulate(angles, secret), trial.variance, random)
        phasors = pad.demodulate(received, secret if trial.listener == Listener.BOB_PAD else guess)
        layout = Layout("pad", trial.scale, *small.shape)
        return pad.restore(phasors, pad.estimate_sigma(received), layout, self._networks["pad"])
