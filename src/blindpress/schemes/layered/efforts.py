"""The three trades of size against time. A file names its effort, and never supplies a count of its own."""

from dataclasses import dataclass
from typing import Literal

from blindpress.codes.polar.code import Code

EffortName = Literal["fast", "default", "max"]


@dataclass(frozen=True)
class Tuning:
    """How a model learns from the page.

    Attributes
    ----------
    parts
        The model learns after each part of a pass. Parts grow until they are about one in `parts` of it.
    lesson_share, lesson_limit
        A network is tuned on one in `lesson_share` of the samples that it predicted, and on at most `lesson_limit` of
        a part's.
    rate
        The size of a step of tuning.
    prompt
        How many halves of a part's steps are taken at once. The rest come a part late, so as to overlap decoding.
    """

    parts: int
    lesson_share: int = 1
    lesson_limit: int = 0
    rate: int = 0
    prompt: int = 2


@dataclass(frozen=True)
class DocumentEffort:
    """The settings for black-and-white pages.

    Attributes
    ----------
    calm_size
        A pixel is calm if this many of its nearest neighbours are paper.
    sure_llr
        A pixel bypasses the network if the counts for its nearest neighbours give at least this LLR.
    table_bits
        An ordinary page counts patterns in up to ``2**table_bits`` entries. A larger table misses the cache.
    sweeps
        How often each pass searches the page for lookalikes.
    """

    code: Code
    tuning: Tuning
    calm_size: int
    sure_llr: int
    table_bits: int
    sweeps: int = 0


@dataclass(frozen=True)
class PhotoEffort:
    """The settings for other pages.

    Attributes
    ----------
    neighbours
        How many the first channel is predicted from. The later ones have 32 more.
    fitted
        Least squares takes in at least this many samples of a part.
    logistics
        How many there are in a sample's distribution.
    """

    code: Code
    tuning: Tuning
    neighbours: int
    fitted: int
    logistics: int


@dataclass(frozen=True)
class WaveletEffort:
    """The settings for the wavelet layout, in which this many degrees of calm, `calm_classes`, bypass the networks."""

    code: Code
    tuning: Tuning
    calm_classes: int


@dataclass(frozen=True)
class Effort:
    """All the settings. A page of fewer than `shared_from_bits` has steps too short to hand to another thread."""

    name: EffortName
    documents: DocumentEffort
    photographs: PhotoEffort
    wavelets: WaveletEffort
    shared_from_bits: int


_EFFORTS = (
    Effort(
        "fast",
        DocumentEffort(Code(80, 4, 272, -3), Tuning(8), calm_size=24, sure_llr=192, table_bits=19),
        PhotoEffort(Code(32, 8, 224, -8), Tuning(2), neighbours=32, fitted=1024, logistics=2),
        WaveletEffort(Code(128, 4, 300, 0), Tuning(2), calm_classes=9),
        shared_from_bits=1 << 24,
    ),
    Effort(
        "default",
        DocumentEffort(Code(128, 2, 288, 4), Tuning(16, 4, 3072, 4500, 1), calm_size=32, sure_llr=240, table_bits=20),
        PhotoEffort(Code(64, 3, 320, 2), Tuning(6, 3, 16384, 3500, 0), neighbours=64, fitted=4096, logistics=4),
        WaveletEffort(Code(192, 1, 320, 10), Tuning(2, 4, 8192, 2000), calm_classes=5),
        shared_from_bits=1 << 21,
    ),
    Effort(
        "max",
        DocumentEffort(
            Code(192, 1, 512, 20), Tuning(32, 2, 65536, 4000), calm_size=64, sure_llr=368, table_bits=24, sweeps=4
        ),
        PhotoEffort(Code(160, 1, 512, 20), Tuning(32, 1, 65536, 1400), neighbours=96, fitted=4096, logistics=4),
        WaveletEffort(Code(192, 1, 512, 20), Tuning(8, 1, 65536, 1500), calm_classes=3),
        shared_from_bits=1 << 18,
    ),
)
EFFORTS = {effort.name: effort for effort in _EFFORTS}
