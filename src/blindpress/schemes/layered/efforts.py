"""The three trades of size against time. A file names its effort, and never supplies a count of its own."""

from dataclasses import dataclass
from typing import Literal

from blindpress.codes.polar.code import Code

EffortName = Literal["fast", "default", "max"]


@dataclass(frozen=True)
class Tuning:
    """How hard one model works.

    Attributes
    ----------
    parts
        The model learns after each part of a pass. Parts grow until they are about one in `parts` of it.
    lesson_share, lesson_limit
        The network is tuned on at most one in `lesson_share` of a part's samples, and on `lesson_limit` in all.
    rate
        The size of a step of tuning.
    """

    parts: int
    lesson_share: int
    lesson_limit: int
    rate: int


@dataclass(frozen=True)
class Effort:
    """The settings for both kinds of page.

    Attributes
    ----------
    flat_size
        This many of its nearest neighbours must agree for a pixel of a document to bypass the network.
    document_code
        Documents and wavelet planes have few bits to code, and so can afford a finer search for each length.
    """

    name: EffortName
    documents: Tuning
    flat_size: int
    document_code: Code
    photographs: Tuning
    photograph_code: Code


_EFFORTS = (
    Effort("fast", Tuning(8, 1, 0, 0), 8, Code(128, 4, 300, 0), Tuning(2, 1, 0, 0), Code(48, 8, 256, -8)),
    Effort(
        "default", Tuning(8, 3, 9216, 7000), 14, Code(128, 2, 320, 5), Tuning(6, 4, 16384, 3500), Code(64, 3, 320, 2)
    ),
    Effort(
        "max", Tuning(32, 1, 65536, 4000), 40, Code(192, 1, 512, 20), Tuning(32, 1, 65536, 1400), Code(160, 1, 512, 20)
    ),
)
EFFORTS = {effort.name: effort for effort in _EFFORTS}
