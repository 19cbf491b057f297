"""The relay's side of an interactive pull: it answers with linear functions of the ciphertext, and keeps no state."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Annotated

import msgspec
import numpy as np

from blindpress.codes.polar import rateless
from blindpress.container.limits import check_limit
from blindpress.container.records import checksum
from blindpress.errors import UsageError
from blindpress.schemes.contract import Exchange
from blindpress.schemes.layered.sections import Section

MAX_ASKS = 1 << 15
MAX_ASKED_BITS = 1 << 28

_Count = Annotated[int, msgspec.Meta(ge=0)]


class Ask(msgspec.Struct, frozen=True, array_like=True):
    """Bytes `first` up to `last` of the stream of a block, which is `size` bits of a stage from bit `start` on.

    With `last` at zero, it is the block itself that is wanted.
    """

    start: _Count
    size: Annotated[int, msgspec.Meta(ge=1, le=rateless.LONGEST_BLOCK)]
    first: _Count = 0
    last: _Count = 0

    @property
    def answer_bytes(self) -> int:
        return self.last - self.first if self.last else -(-self.size // 8)


def summary(section: Section) -> bytes:
    """Return a stage's tag, and a checksum by which the receiver tells a slip of its own decoder from a false tag."""
    return section.tag + checksum(section.ciphertext)


def send(exchange: Exchange, stage: int, asks: Sequence[Ask]) -> list[bytes]:
    """Return the answer to each ask, from as few questions as the relay's limits allow."""
    answers = []
    for batch in _within_limits(asks):
        edges = list(itertools.accumulate((ask.answer_bytes for ask in batch), initial=0))
        joined = exchange(stage, msgspec.msgpack.encode(batch), edges[-1])
        answers += [joined[start:stop] for start, stop in itertools.pairwise(edges)]
    return answers


def answer(read: Callable[[int, int], bytes], stage_bytes: int, asks: Sequence[Ask]) -> bytes:
    r"""Join the answers to `asks`. ``read(offset, size)`` returns bytes of the stage's ciphertext.

    Examples
    --------
    >>> answer(lambda offset, size: b"\x21\x43"[offset:][:size], 2, [Ask(start=4, size=8)]).hex()
    '32'
    """
    check_limit("asks in one request", len(asks), MAX_ASKS, "send several requests")
    check_limit("bits asked about in one request", sum(ask.size for ask in asks), MAX_ASKED_BITS, "send several")
    answers = []
    for ask in asks:
        if ask.start + ask.size > 8 * stage_bytes or not ask.first <= ask.last <= rateless.stream_bytes(ask.size):
            raise UsageError(f"{ask} reaches past the stage or past the block's stream")
        offset, skipped = divmod(ask.start, 8)
        covering = np.frombuffer(read(offset, -(-(skipped + ask.size) // 8)), np.uint8)
        block = np.unpackbits(covering, bitorder="little")[skipped : skipped + ask.size]
        answers.append(
            rateless.stream(block)[ask.first : ask.last]
            if ask.last
            else np.packbits(block, bitorder="little").tobytes()
        )
    return b"".join(answers)


def _within_limits(asks: Sequence[Ask]) -> Iterator[list[Ask]]:
    batch: list[Ask] = []
    bits = 0
    for ask in asks:
        if len(batch) == MAX_ASKS or bits + ask.size > MAX_ASKED_BITS:
            yield batch
            batch, bits = [], 0
        batch.append(ask)
        bits += ask.size
    yield batch
