"""The questions of an interactive pull, and the relay's answers, which are linear functions of the ciphertext."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from blindpress.codes.polar import rateless
from blindpress.container.limits import check_limit
from blindpress.container.records import checksum, parse_varint, varint
from blindpress.errors import UsageError
from blindpress.schemes.contract import Memory
from blindpress.schemes.layered.layout import SHORTEST_CODEWORD
from blindpress.schemes.layered.sections import Section

WHOLE = 0
"""In place of a length of stream: the block is wanted as it is."""
MAX_ASKS = 1 << 12
MAX_ASKED_BITS = 1 << 25

# A question is runs of blocks that lie end to end. A run begins with a byte of these fields, from the lowest bit up:
# its size (3 bits), its gap (2), whether it says where the streams stand (1), and its count (2).
_SAME_SIZE, _SPELLED_SIZE = 0, 7  # The others are powers of two, from `SHORTEST_CODEWORD` up.
_NO_GAP, _SAME_GAP, _ROUND_GAP, _SPELLED_GAP = range(4)
_SPELLED_COUNT = 3
_SIZES = {SHORTEST_CODEWORD << code - 1: code for code in range(1, _SPELLED_SIZE)}
_ORIGIN, _MOST_REMEMBERED = -1, 1 << 12


class Ask(NamedTuple):
    """Bytes `first` up to `last` of the stream of a block, which is `size` bits of a stage from bit `start` on."""

    start: int
    size: int
    first: int = 0
    last: int = WHOLE

    @property
    def answer_bytes(self) -> int:
        return self.last - self.first if self.last else -(-self.size // 8)


def summary(section: Section) -> bytes:
    """Return a stage's tag, and a checksum by which the receiver tells a slip of its own decoder from a false tag."""
    return section.tag + checksum(section.ciphertext)


def encode(asks: Sequence[Ask], memory: Memory) -> bytes:
    """Spell a question about distinct blocks in rising order. `memory` holds where each block's stream stands.

    Examples
    --------
    >>> ours, theirs = {}, {}
    >>> for asks in [Ask(8192, 4096, 0, 90), Ask(12288, 4096, 0, 90)], [Ask(12288, 4096, 90, 99)]:
    ...     question = encode(asks, ours)
    ...     print(question.hex(), decode(question, theirs) == asks)
    52085a True
    120409 True
    """
    runs: list[tuple[Ask, int]] = []
    for ask in asks:
        head, count = runs[-1] if runs else (None, 0)
        joins = head and ask.start == head.start + count * head.size and _shape(ask, memory) == _shape(head, memory)
        runs.append((runs.pop()[0], count + 1) if joins else (ask, 1))
    question, end, last_size, last_gap = bytearray(), memory.get(_ORIGIN, 0), 0, 0
    for ask, count in runs:
        (size, first, more), gap = _shape(ask, memory), ask.start - end
        size_code = _SAME_SIZE if size == last_size else _SIZES.get(size, _SPELLED_SIZE)
        gap_code = _SPELLED_GAP if gap % SHORTEST_CODEWORD else _ROUND_GAP
        gap_code = _NO_GAP if not gap else _SAME_GAP if gap == last_gap else gap_code
        count_code = min(count - 1, _SPELLED_COUNT)
        numbers = [size] * (size_code == _SPELLED_SIZE)
        numbers += [_folded(gap // SHORTEST_CODEWORD if gap_code == _ROUND_GAP else gap)] * (gap_code >= _ROUND_GAP)
        numbers += [first] if first is not None else []
        numbers += [count] * (count_code == _SPELLED_COUNT)
        question.append(size_code | (gap_code << 3) | ((first is not None) << 5) | (count_code << 6))
        question += b"".join(map(varint, [*numbers, more]))
        end, last_size, last_gap = ask.start + count * size, size, gap or last_gap
    _remember(asks, memory)
    return bytes(question)


def decode(question: bytes, memory: Memory) -> list[Ask]:
    """Undo `encode`."""
    asks = list(itertools.islice(_spelled_out(question, memory), MAX_ASKS + 1))
    check_limit("asks in one question", len(asks), MAX_ASKS, "send several")
    _remember(asks, memory)
    return asks


def answer(read: Callable[[int, int], bytes], stage_bytes: int, asks: Sequence[Ask]) -> bytes:
    r"""Join the answers to `asks`. ``read(offset, size)`` returns bytes of the stage's ciphertext.

    Examples
    --------
    >>> answer(lambda offset, size: b"\x21\x43"[offset:][:size], 2, [Ask(start=4, size=8)]).hex()
    '32'
    """
    check_limit("bits asked about in one question", sum(ask.size for ask in asks), MAX_ASKED_BITS, "send several")
    answers: list[Any] = []
    for ask in asks:
        is_inside = 0 < ask.size <= rateless.LONGEST_BLOCK and 0 <= ask.start <= 8 * stage_bytes - ask.size
        if not is_inside or ask.last > rateless.stream_bytes(ask.size):
            raise UsageError(f"{ask} reaches past the stage or past the block's stream")
        offset, skipped = divmod(ask.start, 8)
        covering = np.frombuffer(read(offset, -(-(skipped + ask.size) // 8)), np.uint8)
        block = np.unpackbits(covering, bitorder="little")[skipped : skipped + ask.size]
        whole = ask.last == WHOLE
        answers.append(np.packbits(block, bitorder="little") if whole else rateless.stream(block)[ask.first : ask.last])
    return b"".join(answers)


def _shape(ask: Ask, memory: Memory) -> tuple[int, int | None, int]:
    """Return what the blocks of a run share: their size, their `first` unless it is remembered, and how much more."""
    is_known = ask.last == WHOLE or ask.first == memory.get(ask.start, 0)
    return ask.size, None if is_known else ask.first, ask.last and ask.last - ask.first


def _spelled_out(question: bytes, memory: Memory) -> Iterator[Ask]:
    position, start, size, last_gap = 0, memory.get(_ORIGIN, 0), 0, 0

    def number() -> int:
        nonlocal position
        found, position = parse_varint(question, position)
        return found

    while position < len(question):
        fields, position = question[position], position + 1
        size_code, gap_code, count_code = fields & 7, (fields >> 3) & 3, fields >> 6
        if size_code != _SAME_SIZE:
            size = number() if size_code == _SPELLED_SIZE else SHORTEST_CODEWORD << size_code - 1
        if gap_code >= _ROUND_GAP:
            last_gap = _unfolded(number()) * (SHORTEST_CODEWORD if gap_code == _ROUND_GAP else 1)
        start += 0 if gap_code == _NO_GAP else last_gap
        told = number() if fields & (1 << 5) else None
        count, more = number() if count_code == _SPELLED_COUNT else count_code + 1, number()
        for _ in range(count):
            first = memory.get(start, 0) if told is None else told
            yield Ask(start, size, first, first + more) if more else Ask(start, size)
            start += size


def _remember(asks: Sequence[Ask], memory: Memory) -> None:
    if len(memory) > _MOST_REMEMBERED:
        memory.clear()
    memory.update({ask.start: ask.last for ask in asks})
    memory[_ORIGIN] = asks[0].start if asks else 0


def _folded(number: int) -> int:
    return 2 * number if number >= 0 else -2 * number - 1


def _unfolded(number: int) -> int:
    return (number >> 1) ^ -(number & 1)
