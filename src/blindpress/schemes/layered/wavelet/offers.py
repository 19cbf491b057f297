"""The owner's side of the wavelet layout: measuring every pass once, and grouping the passes into offers."""

import itertools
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
from blindpress.schemes.contract import Sealed
from blindpress.schemes.layered import catalogue
from blindpress.schemes.layered.blocks import Blocks, Lengths
from blindpress.schemes.layered.cipher import Cipher, shuffled_values
from blindpress.schemes.layered.decoder import PageDecoder
from blindpress.schemes.layered.efforts import Effort
from blindpress.schemes.layered.layout import Stage
from blindpress.schemes.layered.models import weights
from blindpress.schemes.layered.plan import Plan
from blindpress.schemes.layered.planes import pack
from blindpress.schemes.layered.sections import Section
from blindpress.schemes.layered.wavelet.coefficients import Coefficients
from blindpress.schemes.layered.wavelet.ladder import Refinement
from blindpress.schemes.layered.wavelet.qualities import Qualities
from blindpress.schemes.layered.wavelet.restoration import Restorer

_LOWEST_BPP, _HIGHEST_BPP = 0.06, 3
_NEARLY_EXACT = 0.1  # No lossy offer is worth listing with a smaller mean squared error.


@dataclass
class _Step:
    """One pass as a stage of its own, with about how much squared error it removes, and what it was measured to need."""

    current: Refinement
    plaintext: bits.Words
    removed: float
    lengths: Lengths | None = None

    @property
    def stage(self) -> Stage:
        return Stage("", 1, [self.current])


def seal(raster: Raster, effort: Effort, secrets: PageSecrets, workers: Workers) -> Sealed | None:
    """Encrypt a page with a ladder of lossy offers. Return None if it yields none, or the page would not shrink."""
    plan, cipher, steps = _lay_out(raster, effort, secrets)
    assert plan.ladder
    model = catalogue.current(plan.model_name)
    ends, qualities = _measure(raster, plan, model, cipher, steps, workers)
    cuts = tuple(stop - start for start, stop in itertools.pairwise([0, *ends]))
    plan, sections, exact_bytes = replace(plan, ladder=replace(plan.ladder, cuts=cuts)), [], 0
    for stage in plan.stages:
        section = _join(stage, [steps.pop(0) for _ in stage.passes], cipher, effort)
        exact_bytes += section_cost(section.offered_size)
        sections.append(section.encode())
    if not cuts or 8 * exact_bytes >= raster.samples.size * raster.depth:
        return None
    return Sealed(sections, plan.parameters, model, qualities.encode())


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
) -> tuple[list[int], Qualities]:
    """Measure each step. Return the number of steps in each lossy offer, and the offers' qualities."""
    decoder, qualities = PageDecoder(plan, model, cipher.shuffle, workers), Qualities()
    restorer = Restorer(weights.load(plan.model_name, model), workers)
    errors = np.cumsum([0, *(step.removed for step in steps[:0:-1])])[::-1] / raster.samples.size
    peak, bytes_per_bpp = 2**raster.depth - 1, plan.geometry.pixels / 8
    ends, size, offered = list[int](), 0, 0
    for count, (step, error) in enumerate(zip(steps, errors, strict=True), 1):
        step.lengths = decoder.measure(step.stage, step.plaintext)
        size += step.lengths.cut_bytes
        is_due = size + step.lengths.cut_bytes / 2 >= max(offered + _stride(offered), _LOWEST_BPP * bytes_per_bpp)
        if is_due and offered < _HIGHEST_BPP * bytes_per_bpp and error > _NEARLY_EXACT:
            ends, offered = [*ends, count], size
            if qualities.add(10 * math.log10(peak**2 / error), is_last=offered >= _HIGHEST_BPP * bytes_per_bpp):
                picture = restorer.picture(decoder.model.context, step.current.rung)
                qualities.check(psnr_db(picture, raster.samples, peak))
    return ends, qualities


def _stride(size: int) -> float:
    """Return the bytes from one offer to the next.

    Each offer adds about 25 bytes to every file that holds it, and a budget that ends between two wastes half a
    stride. Strides that grow as the square root of the size make the sum least.
    """
    return max(9 * math.sqrt(size), size / 24, 100)


def _join(stage: Stage, steps: Sequence[_Step], cipher: Cipher, effort: Effort) -> Section:
    """Encrypt the steps of a stage under one tag, and write their lengths as one list."""
    plaintext, grades, segments = bits.new_words(stage.bits), [], []
    for step, (current, start) in zip(steps, stage.starts(), strict=True):
        assert step.lengths
        pack(next(shuffled_values(step.stage, step.plaintext))[1], current.planes, plaintext, start)
        grades += step.lengths.grades.tolist()
        segments.append(step.lengths.segments)
    lengths = Blocks(stage, effort.code).write_lengths(grades, segments)
    return cipher.encrypt(stage, plaintext).measured(lengths.encoded, lengths.cut_bytes)
