"""The owner's side of the wavelet layout: measuring every pass once, and grouping the passes into offers."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from blindpress.codes.polar import bits
from blindpress.container.records import section_cost
from blindpress.crypto.secrets import PageSecrets
from blindpress.images.page import Raster
from blindpress.images.quality import psnr_db
from blindpress.native.workers import Workers
from blindpress.schemes.contract import EncryptedPage, Offers
from blindpress.schemes.layered.blocks import Blocks, Lengths
from blindpress.schemes.layered.cipher import Cipher
from blindpress.schemes.layered.decoder import PageDecoder
from blindpress.schemes.layered.layout import Stage
from blindpress.schemes.layered.layouts.wavelet.bands import colour_count
from blindpress.schemes.layered.layouts.wavelet.coefficients import Coefficients
from blindpress.schemes.layered.layouts.wavelet.layout import Mark, Refinement, WaveletLayout
from blindpress.schemes.layered.layouts.wavelet.model import WaveletModel
from blindpress.schemes.layered.layouts.wavelet.qualities import Qualities
from blindpress.schemes.layered.layouts.wavelet.restoration import Restorer
from blindpress.schemes.layered.nn import weights
from blindpress.schemes.layered.plan import Plan
from blindpress.schemes.layered.sections import MOST_POINTS, Section
from blindpress.schemes.layered.settings import AnyGeneration

_LOWEST_BPP, _DENSE_BPP = 0.06, 3
_DENSE_STRIDE, _SPARSE_STRIDE = 1 / 28, 1 / 8
_STAGE_RATIO, _LEAST_STAGE_BYTES = 1.5, 1500
_ROUNDING_ERROR = 0.3  # What the integer transforms add to the mean squared error of a lossy picture.
_NEARLY_EXACT = 0.01  # The last lossy offer leaves this mean squared error in the coefficients.


@dataclass
class _Step:
    """One pass as a stage of its own, and about how much squared error it removes."""

    stage: Stage[Refinement]
    plaintext: bits.Words
    removed: float


def encrypt(
    raster: Raster, generation: AnyGeneration, secrets: PageSecrets, offers: Offers, workers: Workers
) -> EncryptedPage | None:
    """Encrypt a page with lossy offers. Return None if it yields none, or would not shrink."""
    layout, cipher, steps = _lay_out(raster, secrets)
    measured, marks, qualities = _measure(raster, Plan(generation, layout), cipher, steps, workers)
    plan, sections, exact_bytes = Plan(generation, replace(layout, marks=marks, has_previews=True)), [], 0
    for stage in plan.layout.stages:
        section = _join(stage, [(steps.pop(0), measured.pop(0)) for _ in stage.passes], cipher)
        exact_bytes += section_cost(section.offered_size)
        sections.append(section.encode())
    if any(marks) and 8 * exact_bytes < raster.samples.size * raster.depth:
        return EncryptedPage(sections, plan.parameters, generation.digest, qualities.encode())
    notice = "a page is too small, plain or noisy for lossy offers, so it offers only lower resolutions"
    logging.getLogger("blindpress").info(notice)
    return None


def _lay_out(raster: Raster, secrets: PageSecrets) -> tuple[WaveletLayout, Cipher, list[_Step]]:
    coefficients = Coefficients(raster)
    cipher, steps = Cipher((layout := coefficients.layout(secrets)).stages, secrets), []
    for current in layout.passes:
        stage, (values, removed) = Stage("", 1, [current]), coefficients.values(current)
        steps.append(_Step(stage, cipher.plaintext(stage, [values]), removed))
    return layout, cipher, steps


def _measure(
    raster: Raster, plan: Plan[WaveletLayout], cipher: Cipher, steps: Sequence[_Step], workers: Workers
) -> tuple[list[Lengths], tuple[Mark, ...], Qualities]:
    """Return the lengths of each step and the mark that follows it, and the offers' qualities."""
    decoder, qualities = PageDecoder(plan, cipher.shuffle, workers), Qualities()
    assert isinstance(decoder.model, WaveletModel)
    restorer = Restorer(weights.load(plan.generation.weights), workers)
    errors = np.cumsum([0, *(step.removed for step in steps[:0:-1])])[::-1] / raster.samples.size
    errors *= colour_count(plan.layout.geometry)  # An error in one transformed channel reaches every colour.
    peak, spacing, measured, marks = 2**raster.depth - 1, _Spacing(plan.layout.geometry.pixels), [], []
    last = np.count_nonzero(errors > _NEARLY_EXACT) - 1
    for number, (step, error) in enumerate(zip(steps, errors, strict=True)):
        measured.append(decoder.measure(step.stage, step.plaintext))
        marks.append(spacing.mark(measured[-1], is_last=number == last) if number <= last else Mark.NOTHING)
        if marks[-1] and qualities.add(10 * math.log10(peak**2 / (error + _ROUNDING_ERROR)), is_last=number == last):
            picture = restorer.picture(decoder.model.context, step.stage.passes[0].quantiser)
            qualities.check(psnr_db(picture, raster.samples, peak))
    return measured, tuple(marks), qualities


class _Spacing:
    """Decides where the offers lie, from the lengths alone.

    A budget that ends between two offers wastes half their distance, and each costs the exact file 20 bytes. The end
    of a stage costs every file 30, but stays on offer in a lossy file.
    Few ask for over 3 bpp, so there they are further apart.
    """

    def __init__(self, pixels: int) -> None:
        self._bytes_per_bpp = pixels / 8
        self._size = self._offered = self._ended = self._points = 0

    def mark(self, lengths: Lengths, *, is_last: bool) -> Mark:
        self._size += lengths.cut_bytes
        share = _DENSE_STRIDE if self._offered < _DENSE_BPP * self._bytes_per_bpp else _SPARSE_STRIDE
        stride = max(4 * math.sqrt(self._offered), share * self._offered, 100)
        due = max(self._offered + stride, _LOWEST_BPP * self._bytes_per_bpp)
        if self._size + lengths.cut_bytes / 2 < due and not (is_last and self._offered):
            return Mark.NOTHING
        self._offered = self._size
        next_end = max(_STAGE_RATIO * self._ended, self._ended + _LEAST_STAGE_BYTES)
        if self._ended and self._size < next_end and self._points < MOST_POINTS:
            self._points += 1
            return Mark.POINT
        self._ended, self._points = self._size, 0
        return Mark.END


def _join(stage: Stage[Refinement], steps: Sequence[tuple[_Step, Lengths]], cipher: Cipher) -> Section:
    """Encrypt the steps of a stage under one tag, and write their lengths as one list."""
    plaintext, measured = bits.new_words(stage.bits), [lengths for _, lengths in steps]
    for (step, _), (current, start) in zip(steps, stage.starts(), strict=True):
        bits.copy(step.plaintext, 0, current.size * current.planes, plaintext, start)
    grades, segments = np.concatenate([each.grades for each in measured]), [each.segments for each in measured]
    return cipher.encrypt(stage, plaintext, Blocks(stage, measured[0].blocks.code).write_lengths(grades, segments))
