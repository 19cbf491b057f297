"""Getting the blocks of one stage from the relay.

The codewords of a part go up their planes side by side, each until a block fails. One request then serves them all.
"""

import bisect
import functools
import itertools
from collections.abc import Callable, Sequence

import numpy as np

from blindpress.codes.polar import bits, rateless
from blindpress.errors import TamperedError
from blindpress.native.workers import Workers
from blindpress.schemes.contract import Question
from blindpress.schemes.layered.arrays import Bits, Llrs
from blindpress.schemes.layered.feedback import asks, entropy
from blindpress.schemes.layered.feedback.asks import WHOLE, Ask
from blindpress.schemes.layered.feedback.rates import Block, RateEstimator
from blindpress.schemes.layered.layout import Parts, Pass
from blindpress.schemes.layered.planes import unpack
from blindpress.schemes.layered.traversal import Codeword, Job

_CONTRADICTION = "the relay's answers contradict one another"


class StageDecoder:
    """Decodes a stage whose keystream is `masks`. The same answers lead to the same requests, whatever the threads."""

    def __init__(
        self, masks: bits.Words, estimator: RateEstimator, exchange: Callable[[Question, int], bytes], workers: Workers
    ) -> None:
        self._masks, self._estimator, self._exchange, self._workers = masks, estimator, exchange, workers
        self._said, self._uncoded = list[tuple[Ask, bytes]](), set[int]()
        self._held: dict[int, tuple[int, bytes]] = {}  # By a block's first bit: how much was asked for, and what came.

    def fetch_uncoded(self, passes: Sequence[tuple[Pass, int, Parts]]) -> None:
        """Get in one request the blocks of the passes, each with its first bit, that the estimator does not expect."""
        wanted = []
        for current, start, parts in passes:
            self._uncoded.add(start)
            blocks = itertools.product(itertools.chain(*parts), range(current.planes))
            wanted += [_ask(current, start, block) for block in blocks]
        self._fetch(wanted)

    def coder(self, part: list[Codeword]) -> list[Job]:
        if part[0].start in self._uncoded:
            return [functools.partial(self._try, each) for each in part]
        return [functools.partial(self._solve, part)]

    def fetch_all(self, stage_bytes: int) -> bytes:
        """Return the whole ciphertext, which must bear out every earlier answer."""
        starts = range(0, 8 * stage_bytes, rateless.LONGEST_BLOCK)
        whole = b"".join(self._send([Ask(start, min(starts.step, starts.stop - start)) for start in starts]))
        for ask, said in self._said:
            if asks.answer(lambda at, size: whole[at : at + size], len(whole), [ask]) != said:
                raise TamperedError(_CONTRADICTION)
        return whole

    def _solve(self, waiting: list[Codeword]) -> None:
        current, start, estimator = waiting[0].current, waiting[0].start, self._estimator
        estimator.begin(current.channel, entropy.expected(waiting[0]))
        while waiting:
            for block, found in itertools.chain.from_iterable(self._workers.map(self._try, waiting)):
                estimator.update(block, found)
            if waiting := [each for each in waiting if each.known_planes < current.planes]:
                longer = estimator.lengthen([(each.slots, each.known_planes) for each in waiting]).items()
                self._fetch([_ask(current, start, block, held, estimator.lengths[block]) for block, held in longer])

    def _try(self, codeword: Codeword) -> list[tuple[Block, entropy.Entropy]]:
        """Decode planes until one is missing or fails, and return what each cost."""
        costs = []

        def decode(plane: int, llrs_of: Callable[[], Llrs]) -> Bits | None:
            if codeword.bit(plane) not in self._held:
                return None
            (length, held), llrs = self._held[codeword.bit(plane)], llrs_of()
            mask = unpack(self._masks, codeword.bit(plane), len(llrs))
            if length == WHOLE:
                found = unpack(bits.from_bytes(held), 0, len(mask)) ^ mask
            elif (ciphertext := rateless.decode(llrs * (1 - 2 * mask.view(np.int8)), held)) is not None:
                found = ciphertext ^ mask
            elif length < rateless.stream_bytes(len(mask)):
                return None
            else:
                raise TamperedError(_CONTRADICTION)
            costs.append(((codeword.slots, plane), entropy.observed(llrs, found)))
            return found

        codeword.fill(decode)
        return costs

    def _fetch(self, wanted: Sequence[Ask]) -> None:
        wanted = sorted(wanted)
        for ask, more in zip(wanted, self._send(wanted), strict=True):
            self._said.append((ask, more))
            self._held[ask.start] = ask.last, self._held.get(ask.start, (0, b""))[1] + more

    def _send(self, wanted: Sequence[Ask]) -> list[bytes]:
        """Return the answer to each ask, from as few questions as the relay's limits allow."""
        answers: list[bytes] = []
        while batch := wanted[len(answers) : len(answers) + asks.MAX_ASKS]:
            batch = batch[: bisect.bisect(list(itertools.accumulate(ask.size for ask in batch)), asks.MAX_ASKED_BITS)]
            edges = list(itertools.accumulate((ask.answer_bytes for ask in batch), initial=0))
            joined = self._exchange(functools.partial(asks.encode, batch), edges[-1])
            answers += [joined[start:stop] for start, stop in itertools.pairwise(edges)]
        return answers


def _ask(current: Pass, start: int, block: Block, first: int = 0, last: int = WHOLE) -> Ask:
    """Ask about a block of a pass that begins at bit `start`."""
    slots, plane = block
    return Ask(start + plane * current.size + slots.start, len(slots), first, last)
