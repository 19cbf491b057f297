"""The relay's side of an interactive pull: it answers with linear functions of the ciphertext, and keeps no state."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any

import msgspec
import numpy as np

from blindpress.codes.polar import rateless
from blindpress.container.limits import check_limit
from blindpress.container.records import checksum
from blindpress.errors import UsageError
from blindpress.schemes.layered.sections import Section

WHOLE = 0
"""In place of a length of stream: the block is wanted as it is."""
MAX_ASKS = 1 << 15
MAX_ASKED_BITS = 1 << 28

_Count = Annotated[int, msgspec.Meta(ge=0)]


class Ask(msgspec.Struct, frozen=True, array_like=True):
    """Bytes `first` up to `last` of the stream of a block, which is `size` bits of a stage from bit `start` on."""

    start: _Count
    size: Annotated[int, msgspec.Meta(ge=1, le=rateless.LONGEST_BLOCK)]
    first: _Count = 0
    last: _Count = WHOLE

    @property
    def answer_bytes(self) -> int:
        return self.last - self.first if self.last else -(-self.size // 8)


def summary(section: Section) -> bytes:
    """Return a stage's tag, and a checksum by which the receiver tells a slip of its own decoder from a false tag."""
    return section.tag + checksum(section.ciphertext)


def answer(read: Callable[[int, int], bytes], stage_bytes: int, asks: Sequence[Ask]) -> bytes:
    r"""Join the answers to `asks`. ``read(offset, size)`` returns bytes of the stage's ciphertext.

    Examples
    --------
    >>> answer(lambda offset, size: b"\x21\x43"[offset:][:size], 2, [Ask(start=4, size=8)]).hex()
    '32'
    """
    check_limit("asks in one request", len(asks), MAX_ASKS, "send several requests")
    check_limit("bits asked about in one request", sum(ask.size for ask in asks), MAX_ASKED_BITS, "send several")
    answers: list[Any] = []
    for ask in asks:
        if ask.start + ask.size > 8 * stage_bytes or not ask.first <= ask.last <= rateless.stream_bytes(ask.size):
            raise UsageError(f"{ask} reaches past the stage or past the block's stream")
        offset, skipped = divmod(ask.start, 8)
        covering = np.frombuffer(read(offset, -(-(skipped + ask.size) // 8)), np.uint8)
        block = np.unpackbits(covering, bitorder="little")[skipped : skipped + ask.size]
        whole = ask.last == WHOLE
        answers.append(np.packbits(block, bitorder="little") if whole else rateless.stream(block)[ask.first : ask.last])
    return b"".join(answers)
