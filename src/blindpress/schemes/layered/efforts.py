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
    """`flat_size` nearest neighbours must agree for a pixel of a document to bypass the network."""

    name: EffortName
    documents: Tuning
    photographs: Tuning
    flat_size: int
    code: Code


_EFFORTS = (
    Effort("fast", Tuning(4, 1, 0, 0), Tuning(2, 1, 0, 0), 8, Code(64, 8, 300, -4)),
    Effort("default", Tuning(8, 3, 12288, 6000), Tuning(6, 4, 16384, 3500), 14, Code(128, 3, 400, 4)),
    Effort("max", Tuning(32, 1, 65536, 3000), Tuning(32, 1, 65536, 2000), 40, Code(192, 1, 512, 12)),
)
EFFORTS = {effort.name: effort for effort in _EFFORTS}
