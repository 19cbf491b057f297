"""The owner's side of the wavelet layout: measuring every pass once, and grouping the passes into offers."""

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
from blindpress.schemes.contract import EncryptedPage
from blindpress.schemes.layered import catalogue
from blindpress.schemes.layered.blocks import Blocks, Lengths
from blindpress.schemes.layered.cipher import Cipher, shuffled_values
from blindpress.schemes.layered.decoder import PageDecoder
from blindpress.schemes.layered.efforts import Effort
from blindpress.schemes.layered.layout import Stage
from blindpress.schemes.layered.models import weights
from blindpress.schemes.layered.plan import Plan
from blindpress.schemes.layered.planes import pack
from blindpress.schemes.layered.sections import MOST_STOPS, Section, Stop
from blindpress.schemes.layered.wavelet.coefficients import Coefficients
from blindpress.schemes.layered.wavelet.ladder import Mark, Refinement
from blindpress.schemes.layered.wavelet.qualities import Qualities
from blindpress.schemes.layered.wavelet.restoration import Restorer
from blindpress.schemes.layered.wavelet.stops import leading_lengths

_LOWEST_BPP, _HIGHEST_BPP = 0.06, 3
_STAGE_RATIO, _LEAST_STAGE_BYTES = 1.5, 1500
_ROUNDING_ERROR = 0.35  # What the integer transforms add to the mean squared error of a lossy picture.
_NEARLY_EXACT = 0.1  # No lossy offer is worth listing with a smaller mean squared error.


@dataclass
class _Step:
    """One pass as a stage of its own, about how much squared error it removes, and what it was measured to need."""

    current: Refinement
    plaintext: bits.Words
    removed: float
    lengths: Lengths | None = None

    @property
    def stage(self) -> Stage:
        return Stage("", 1, [self.current])


def encrypt(raster: Raster, effort: Effort, secrets: PageSecrets, workers: Workers) -> EncryptedPage | None:
    """Encrypt a page with a ladder of lossy offers. Return None if it yields none, or the page would not shrink."""
    plan, cipher, steps = _lay_out(raster, effort, secrets)
    assert plan.ladder
    model = catalogue.current(plan.model_name)
    marks, qualities = _measure(raster, plan, model, cipher, steps, workers)
    plan, sections, exact_bytes = replace(plan, ladder=replace(plan.ladder, marks=marks)), [], 0
    for stage in plan.stages:
        section = _join(stage, [steps.pop(0) for _ in stage.passes], cipher, effort)
        exact_bytes += section_cost(section.offered_size)
        sections.append(section.encode())
    if not any(marks) or 8 * exact_bytes >= raster.samples.size * raster.depth:
        return None
    return EncryptedPage(sections, plan.parameters, model, qualities.encode())


def _lay_out(raster: Raster, effort: Effort, secrets: PageSecrets) -> tuple[Plan, Cipher, list[_Step]]:
    coefficients = Coefficients(raster)
    ladder = coefficients.ladder()
    plan, steps = Plan(ladder.geometry, effort, ladder), []
    cipher = Cipher(plan.stages, secrets)
    for current in ladder.passes:
        values, removed = coefficients.values(current)
        plaintext = bits.new_words(current.size * current.planes)
        cipher.shuffle_into(plaintext, 0, current, values[None])
        steps.append(_Step(current, plaintext, removed))
    return plan, cipher, steps


def _measure(
    raster: Raster, plan: Plan, model: bytes, cipher: Cipher, steps: Sequence[_Step], workers: Workers
) -> tuple[tuple[Mark, ...], Qualities]:
    """Measure each step. Return the mark that follows each, and the offers' qualities."""
    decoder, qualities = PageDecoder(plan, model, cipher.shuffle, workers), Qualities()
    restorer = Restorer(weights.load(plan.model_name, model), workers)
    errors = np.cumsum([0, *(step.removed for step in steps[:0:-1])])[::-1] / raster.samples.size
    peak, spacing, marks = 2**raster.depth - 1, _Spacing(plan.geometry.pixels), []
    for step, error in zip(steps, errors, strict=True):
        step.lengths = decoder.measure(step.stage, step.plaintext)
        marks.append(spacing.mark(step.lengths) if error > _NEARLY_EXACT else Mark.NOTHING)
        squared_error = error + min(error, _ROUNDING_ERROR)
        if marks[-1] and qualities.add(10 * math.log10(peak**2 / squared_error), is_last=spacing.is_finished):
            picture = restorer.picture(decoder.model.context, step.current.rung)
            qualities.check(psnr_db(picture, raster.samples, peak))
    return tuple(marks), qualities


class _Spacing:
    """Decides where the offers lie, from the lengths alone.

    A budget that ends between two offers wastes half their distance, and each costs the exact file 20 bytes. The end
    of a stage costs every file 30, but stays on offer in a lossy file.
    """

    def __init__(self, pixels: int) -> None:
        self._bytes_per_bpp = pixels / 8
        self._size = self._offered = self._ended = self._stops = 0

    @property
    def is_finished(self) -> bool:
        return self._offered >= _HIGHEST_BPP * self._bytes_per_bpp

    def mark(self, lengths: Lengths) -> Mark:
        self._size += lengths.cut_bytes
        stride = max(4 * math.sqrt(self._offered), self._offered / 28, 100)
        due = max(self._offered + stride, _LOWEST_BPP * self._bytes_per_bpp)
        if self.is_finished or self._size + lengths.cut_bytes / 2 < due:
            return Mark.NOTHING
        self._offered = self._size
        next_end = max(_STAGE_RATIO * self._ended, self._ended + _LEAST_STAGE_BYTES)
        if self._ended and self._size < next_end and self._stops < MOST_STOPS:
            self._stops += 1
            return Mark.STOP
        self._ended, self._stops = self._size, 0
        return Mark.END


def _join(stage: Stage, steps: Sequence[_Step], cipher: Cipher, effort: Effort) -> Section:
    """Encrypt the steps of a stage under one tag, and write their lengths as one list."""
    plaintext, grades, segments = bits.new_words(stage.bits), [], []
    for step, (current, start) in zip(steps, stage.starts(), strict=True):
        assert step.lengths
        pack(next(shuffled_values(step.stage, step.plaintext))[1], current.planes, plaintext, start)
        grades += step.lengths.grades.tolist()
        segments.append(step.lengths.segments)
    lengths = Blocks(stage, effort.wavelets.code).write_lengths(grades, segments)
    stops = tuple(
        Stop(cipher.tag_stop(short, plaintext), leading_lengths(Blocks(short, effort.wavelets.code), lengths).cut_bytes)
        for short in map(stage.until, range(1, len(stage.stops) + 1))
    )
    return cipher.encrypt(stage, plaintext).measured(lengths.encoded, lengths.cut_bytes, stops)
