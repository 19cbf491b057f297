"""The analogue channel, which takes no key: add noise to a file's samples, or pass them to and from a radio."""

import io
import math
from collections.abc import Iterable, Iterator
from numbers import Integral, Real
from typing import BinaryIO

import numpy as np
from numpy.typing import ArrayLike, NDArray

from blindpress.container.manifest import PageHeader
from blindpress.container.page import StoredPage
from blindpress.container.reader import Container
from blindpress.container.writer import rewrite
from blindpress.errors import UsageError
from blindpress.files import Readable, open_input
from blindpress.schemes.deepnc.layout import SAMPLE, read_samples

Samples = NDArray[np.float32]

# The signal swings by 1, so nothing of it is left long before these.
MAX_VARIANCE = 100
MAX_MEAN = 10
MAX_SAMPLE = 1000


def add_noise(sealed: Readable, variance: float, *, mean: float = 0.0, seed: int | None = None) -> bytes:
    """Return a deepnc file with white Gaussian noise added to every real sample, and nothing else changed.

    Parameters
    ----------
    sealed
        Bytes, a path or a binary file.
    variance, mean
        Of the noise. The paper's mix runs from 0 to 1, and the pad from -0.5 to 0.5. Nothing is clipped.
    seed
        Makes the noise repeatable.
    """
    for name, value, low, high in (("variance", variance, 0, MAX_VARIANCE), ("mean", mean, -MAX_MEAN, MAX_MEAN)):
        if not (isinstance(value, Real) and low <= float(value) <= high):
            raise UsageError(f"the {name} is {value!r}", f"give a number from {low} to {high}; the signal swings by 1")
    if seed is not None and not (isinstance(seed, Integral) and seed >= 0):
        raise UsageError(f"the seed is {seed!r}", "give a whole number, 0 or more")
    random = np.random.default_rng(seed)
    with open_input(sealed) as file:
        container = _open(file)
        return _rewrite(container, (noisy(samples, variance, random) + mean for samples in _signals(container)))


def noisy(samples: Samples, variance: float, random: np.random.Generator) -> Samples:
    """Add white Gaussian noise to an array: equation (4) of the paper."""
    return samples + math.sqrt(variance) * random.standard_normal(samples.shape, np.float32)


def export_samples(sealed: Readable) -> Samples:
    """Return the real samples of every page in turn, as one flat array.

    The pad's alternate between I and Q, so ``.view(numpy.complex64)`` gives its symbols. Those of the paper's mix are
    a small picture, pixel by pixel.
    """
    with open_input(sealed) as file:
        return np.concatenate(list(_signals(_open(file))), axis=None)


def import_samples(sealed: Readable, received: ArrayLike) -> bytes:
    """Return a deepnc file with its samples replaced by received ones.

    Parameters
    ----------
    sealed
        The file that was sent. Its headers must reach the receiver without error, by some digital path.
    received
        Floats in the order of `export_samples`. A complex number counts as I, then Q. The radio must already have
        corrected gain, carrier phase and timing.
    """
    values = np.ravel(received)
    if values.dtype.kind == "c":
        values = values.view(values.real.dtype)
    with open_input(sealed) as file:
        container = _open(file)
        ends = np.cumsum([samples.size for samples in _signals(container)])
        if values.dtype.kind != "f" or values.size != ends[-1]:
            raise UsageError(
                f"the file takes {ends[-1]:,} floats, and was given {values.size:,} values of type {values.dtype}",
                "give as many samples as were exported",
            )
        return _rewrite(container, np.split(values, ends[:-1]))


def _open(file: BinaryIO) -> Container:
    container = Container(file)
    if container.manifest.scheme != "deepnc":
        raise UsageError(
            f"the file uses the {container.manifest.scheme} scheme, whose bits cannot bear noise",
            "encrypt with --scheme deepnc for an analogue channel",
        )
    return container


def _signals(container: Container) -> Iterator[Samples]:
    return (read_samples(page) for _, page in container.pages())


def _rewrite(container: Container, signals: Iterable[Samples]) -> bytes:
    def pages() -> Iterator[tuple[PageHeader, StoredPage]]:
        for entry, samples in zip(container.entries(), signals, strict=True):
            if not np.abs(samples).max() <= MAX_SAMPLE:
                raise UsageError(
                    f"page {entry.header.index + 1} would have samples that are not numbers within ±{MAX_SAMPLE}",
                    "scale them as they were exported",
                )
            yield entry.header, entry.holding([samples.astype(SAMPLE).tobytes()])

    rewrite(output := io.BytesIO(), container, container.manifest, pages())
    return output.getvalue()
