"""Getting the blocks of one pass from the relay.

The codewords of a part go up their planes side by side, each until a block fails. One request then serves them all.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from blindpress.codes.polar import bits, rateless
from blindpress.errors import TamperedError
from blindpress.native.workers import Workers
from blindpress.schemes.layered.layout import Pass
from blindpress.schemes.layered.planes import add_plane, unpack
from blindpress.schemes.layered.pull.asks import Ask
from blindpress.schemes.layered.pull.bidding import RAW, Bidder, Block
from blindpress.schemes.layered.pull.parts import Recut
from blindpress.schemes.layered.pull.surprise import Surprise, expectations, surprise
from blindpress.schemes.layered.traversal import Llrs, Odds, Values

Asker = Callable[[Sequence[Ask]], Sequence[bytes]]
"""One round trip about one stage: an answer of the right size for each ask."""
OddsOf = Callable[[slice], Odds]
"""The odds of a stretch of a part."""

CONTRADICTION = "the relay's answers contradict one another"


class Places:
    """Where the blocks of a pass lie in their stage, whose keystream is `masks`."""

    def __init__(self, current: Recut, start: int, masks: bits.Words) -> None:
        self.current, self.start, self._masks = current, start, masks
        self._codewords = list(itertools.chain.from_iterable(current.cut))

    def ask(self, block: Block, first: int = 0, last: int = RAW) -> Ask:
        slots = self._codewords[block[0]]
        return Ask(self.start + block[1] * self.current.size + slots.start, len(slots), first, last)

    def as_they_are(self) -> Iterator[Ask]:
        return map(self.ask, itertools.product(range(len(self._codewords)), range(self.current.planes)))

    def stretches(self, part: int) -> Iterator[tuple[int, slice]]:
        """Yield the number of each codeword of a part, and where it lies in the part."""
        codewords = self.current.cut[part]
        for number, slots in enumerate(codewords, self._codewords.index(codewords[0])):
            yield number, slice(slots.start - codewords[0].start, slots.stop - codewords[0].start)

    def mask(self, block: Block) -> rateless.Bits:
        whole = self.ask(block)
        return unpack(self._masks, whole.start, whole.size)

    def unmask(self, block: Block, raw: bytes) -> rateless.Bits:
        mask = self.mask(block)
        return np.unpackbits(np.frombuffer(raw, np.uint8), count=len(mask), bitorder="little") ^ mask

    def read(self, sent: dict[Ask, bytes], current: Pass, part: int, _: OddsOf) -> Values:
        """Return the values of a part whose blocks were `sent` as they are."""
        values = np.zeros(len(current.codewords[part]), np.uint16)
        for (codeword, stretch), plane in itertools.product(self.stretches(part), range(current.planes)):
            add_plane(values[stretch], plane, self.unmask((codeword, plane), sent[self.ask((codeword, plane))]))
        return values


@dataclass
class _Climber:
    """A codeword, whose `values` are known below `plane`. `llrs` are that plane's, once it has been tried."""

    codeword: int
    odds: Odds
    values: Values
    plane: int = 0
    llrs: Llrs | None = None

    @property
    def block(self) -> Block:
        return self.codeword, self.plane


class Haggle:
    """Decodes the parts of one pass in turn. The same answers lead to the same requests, whatever the threads."""

    def __init__(self, places: Places, bidder: Bidder, ask: Asker, workers: Workers) -> None:
        self._places, self._bidder, self._ask, self._workers = places, bidder, ask, workers
        self._held: dict[Block, bytes] = {}

    def solve(self, current: Pass, part: int, odds_of: OddsOf) -> Values:
        values = np.zeros(len(current.codewords[part]), np.uint16)
        waiting = [_Climber(number, odds_of(where), values[where]) for number, where in self._places.stretches(part)]
        self._bidder.begin(current.channel, expectations(waiting[0].odds, len(waiting[0].values), current.planes))
        while waiting:
            for block, found in itertools.chain.from_iterable(self._workers.map(self._climb, waiting)):
                self._bidder.settle(block, found)
                del self._held[block]
            if waiting := [climber for climber in waiting if climber.plane < current.planes]:
                self._fetch(self._bidder.bid([climber.block for climber in waiting]))
        return values

    def _climb(self, climber: _Climber) -> list[tuple[Block, Surprise]]:
        """Decode planes until one is missing or fails, and return what each cost."""
        costs = []
        while climber.block in self._held:
            if climber.llrs is None:
                climber.llrs = climber.odds(climber.plane, climber.values)
            if (found := self._decode(climber.block, climber.llrs)) is None:
                break
            costs.append((climber.block, surprise(climber.llrs, found)))
            add_plane(climber.values, climber.plane, found)
            climber.plane, climber.llrs = climber.plane + 1, None
        return costs

    def _decode(self, block: Block, llrs: Llrs) -> rateless.Bits | None:
        held = self._held[block]
        if self._bidder.lengths[block] == RAW:
            return self._places.unmask(block, held)
        mask = self._places.mask(block)
        ciphertext = rateless.decode(llrs * (1 - 2 * mask.view(np.int8)), held)
        if ciphertext is None and len(held) == rateless.stream_bytes(len(mask)):
            raise TamperedError(CONTRADICTION)
        return None if ciphertext is None else ciphertext ^ mask

    def _fetch(self, before: dict[Block, int]) -> None:
        asks = [self._places.ask(block, first, self._bidder.lengths[block]) for block, first in before.items()]
        for block, more in zip(before, self._ask(asks), strict=True):
            self._held[block] = self._held.get(block, b"") + more
