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
    table_bits
        An ordinary page counts patterns in up to ``2**table_bits`` entries. A larger table misses the cache.
    document_code
        Documents and wavelet planes have few bits to code, and so can afford a finer search for each length.
    """

    name: EffortName
    documents: Tuning
    flat_size: int
    table_bits: int
    document_code: Code
    photographs: Tuning
    photograph_code: Code


_EFFORTS = (
    Effort(
        "fast",
        documents=Tuning(parts=8, lesson_share=1, lesson_limit=0, rate=0),
        flat_size=8,
        table_bits=19,
        document_code=Code(variance=128, step=4, reach=300, head_start=0),
        photographs=Tuning(parts=2, lesson_share=1, lesson_limit=0, rate=0),
        photograph_code=Code(variance=48, step=8, reach=256, head_start=-8),
    ),
    Effort(
        "default",
        documents=Tuning(parts=8, lesson_share=3, lesson_limit=9216, rate=7000),
        flat_size=14,
        table_bits=20,
        document_code=Code(variance=128, step=2, reach=320, head_start=8),
        photographs=Tuning(parts=6, lesson_share=4, lesson_limit=16384, rate=3500),
        photograph_code=Code(variance=64, step=3, reach=320, head_start=2),
    ),
    Effort(
        "max",
        documents=Tuning(parts=32, lesson_share=1, lesson_limit=65536, rate=4000),
        flat_size=40,
        table_bits=24,
        document_code=Code(variance=192, step=1, reach=512, head_start=20),
        photographs=Tuning(parts=32, lesson_share=1, lesson_limit=65536, rate=1400),
        photograph_code=Code(variance=160, step=1, reach=512, head_start=20),
    ),
)
EFFORTS = {effort.name: effort for effort in _EFFORTS}
