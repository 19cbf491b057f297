"""The relay's lossy coder: the pursuit, the quantiser and the entropy code, for one page."""

import bisect
import functools
import math

import msgspec
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array, hstack

from blindpress.native.workers import Workers
from blindpress.schemes.secure_omp import entropy
from blindpress.schemes.secure_omp.layout import ERROR_UNITS, MAX_ERROR, MEAN_BITS, STEP_UNITS, Coding, Layout, Sections
from blindpress.schemes.secure_omp.options import Compress
from blindpress.schemes.secure_omp.quantise import quantise
from blindpress.schemes.secure_omp.rate import FINEST_STEP, finest_step
from blindpress.schemes.secure_omp.upload import in_one_frame
from blindpress.sparse import Coder
from blindpress.sparse.blas import one_blas_thread

# An atom costs about 11 bits, and is worth them if it lowers the residual by this many steps. Tuned on training images.
_GAIN_IN_STEPS = 1.35
# Where the user sets the atoms, the step is this many times the error that they leave, so rounding adds little.
_STEP_IN_ERRORS = 1.5
_RICH_GAIN_IN_STEPS = 0.5  # A weaker atom would round to zero.
_TYPICAL_STEP = 20
_SAMPLED_PATCHES = 8192
# The share of a budget that may stay unused: on the sample of the patches, and on all of them.
_ROUGH_SLACK, _SLACK = 0.05, 0.005
_SHARES = 4095  # So many that topping up one more share of the patches adds far less than the slack.


class Encoder:
    """Codes an uploaded page, knowing only the rotated patches and the rotated dictionary."""

    @one_blas_thread()
    def __init__(self, layout: Layout, upload: Sections, options: Compress, workers: Workers) -> None:
        self._layout, self._upload, self._options, self._workers = layout, upload, options, workers
        self._atoms, self._patches = in_one_frame(layout, upload)
        self._coder, self._gram = Coder(self._atoms), self._atoms.T @ self._atoms
        self._stride = -(-layout.patches // _SAMPLED_PATCHES)
        dropped = layout.parameters.built_in or options.drop_dictionary
        self._dictionary = b"" if dropped else upload.dictionary[: layout.dictionary_bytes]

    def by_options(self) -> Sections:
        """Stop each patch's pursuit at the options' sparsity or tolerance."""
        codes = self._pursue(1, min_gain=FINEST_STEP)
        error = math.sqrt(np.mean(self._errors(codes, 1) ** 2))
        step = max(FINEST_STEP, _STEP_IN_ERRORS * error)
        return self._sections(codes, step, self._mean_bits(step), 1)

    def by_size(self, max_bytes: int) -> Sections:
        """Use one rate-distortion slope for every patch, the finest that fits. If none does, use the coarsest."""

        @functools.lru_cache(3)
        def at(step: float, most_bits: tuple[int, ...] | None, stride: int) -> Sections:
            codes = self._pursue(stride, _GAIN_IN_STEPS * step)
            return self._sections(codes, step, self._mean_bits(step, most_bits), stride)

        def size(most_bits: tuple[int, ...] | None, stride: int, step: float) -> int:
            sections = at(step, most_bits, stride)
            return sections.cost() + (stride - 1) * len(sections.patches)

        rough = finest_step(
            functools.partial(size, None, self._stride), max_bytes, start=_TYPICAL_STEP, slack=_ROUGH_SLACK
        )
        bits = self._mean_bits(rough)
        step = finest_step(functools.partial(size, bits, 1), max_bytes, start=rough, slack=_SLACK)
        if step > FINEST_STEP and size(bits, 1, step) < (1 - 2 * _SLACK) * max_bytes:
            return self._topped_up(step, self._mean_bits(step, bits), max_bytes)
        return at(step, bits, 1)

    def _topped_up(self, step: float, mean_bits: tuple[int, ...], max_bytes: int) -> Sections:
        """Give more atoms to as many patches as fit. Where many patches are alike, size jumps with the step."""
        usual, richer = (self._pursue(1, gain * step) for gain in (_GAIN_IN_STEPS, _RICH_GAIN_IN_STEPS))

        def mixed(share: int) -> Sections:
            edge = usual.shape[1] * share // _SHARES
            return self._sections(hstack([richer[:, :edge], usual[:, edge:]]), step, mean_bits, 1)

        return mixed(bisect.bisect(range(1, _SHARES + 1), max_bytes, key=lambda share: mixed(share).cost()))

    def _pursue(self, stride: int, min_gain: float) -> csc_array:
        """Code every `stride`-th patch of each channel."""
        return self._coder.omp(
            self._patches[:, ::stride].reshape(-1, self._layout.patch_size).T,
            sparsity=self._options.sparsity,
            tolerance=self._options.tolerance,
            min_gain=min_gain,
            order_recursive=True,
            threads=self._workers.count,
        )

    def _sections(self, codes: csc_array, step: float, mean_bits: tuple[int, ...], stride: int) -> Sections:
        layout, options, stored_step = self._layout, self._options, round(step * STEP_UNITS)
        step = stored_step / STEP_UNITS
        levels = quantise(codes, self._gram, step, self._workers)
        errors = np.rint(ERROR_UNITS * self._errors(levels * np.float32(step), stride)).clip(0, MAX_ERROR)
        coding = Coding(stored_step, mean_bits, errors.astype(int).tolist(), options.sparsity, options.tolerance)
        planes = np.frombuffer(self._upload.means, np.uint8).reshape(-1, MEAN_BITS, layout.plane_bytes)
        means = b"".join(own[:bits].tobytes() for own, bits in zip(planes, mean_bits, strict=True))
        patches = entropy.encode(levels, layout.geometry.channels, layout.patch_size)
        return Sections(msgspec.msgpack.encode(coding), means, self._dictionary, patches)

    def _mean_bits(self, step: float, held: tuple[int, ...] | None = None) -> tuple[int, ...]:
        """Give the means the atoms' step; a mean's coefficient on the flat atom is `side` times the mean.

        One more bit for every mean is a jump in size, so bits that are `held` give way only to a much coarser step.
        """
        if held:
            return tuple(map(min, held, self._mean_bits(step / 1.5)))
        bits = np.log2(self._layout.parameters.side * np.array(self._layout.parameters.mean_spans) / step)
        return tuple(np.rint(bits).clip(0, MEAN_BITS).astype(int).tolist())

    def _errors(self, codes: csc_array, stride: int) -> NDArray[np.float32]:
        """Estimate each channel's root mean square error from a sample of the patches, coded at `stride`."""
        sample = self._patches[:, :: self._stride]
        columns = np.arange(codes.shape[1]).reshape(len(sample), -1)[:, :: self._stride // stride]
        residuals = sample - (codes[:, columns.ravel()].T @ self._atoms.T).reshape(sample.shape)
        return np.sqrt(np.mean(residuals**2, axis=(1, 2)))
