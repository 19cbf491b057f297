"""The receiver's side of an interactive pull: it asks for bits of a page that nobody has measured until it has all."""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from blindpress.codes.polar import bits, rateless
from blindpress.container.page import TAG_BYTES
from blindpress.crypto.secrets import PageSecrets
from blindpress.errors import TamperedError
from blindpress.native.workers import Workers
from blindpress.schemes.layered import bidding
from blindpress.schemes.layered.asks import Ask, answer, seal
from blindpress.schemes.layered.bidding import RAW, Bidder, Block
from blindpress.schemes.layered.cipher import Cipher
from blindpress.schemes.layered.decoder import PageDecoder
from blindpress.schemes.layered.layout import Pass, Stage, is_document
from blindpress.schemes.layered.parts import Recut
from blindpress.schemes.layered.plan import Plan
from blindpress.schemes.layered.planes import add_plane, pack, unpack
from blindpress.schemes.layered.sections import Form, Section
from blindpress.schemes.layered.surprise import expectations, surprise
from blindpress.schemes.layered.traversal import Llrs, Odds, Traversal, Values

Asker = Callable[[Sequence[Ask]], Sequence[bytes]]
"""One round trip about one stage: an answer of the right size for each ask."""

# A pass with less than this share of the page's bits, or with fewer samples, is not worth a request of its own.
_NEGLIGIBLE_SHARE, _FEWEST_CODED = 1 / 1500, 200
_CONTRADICTION = "the relay's answers contradict one another"


class Inquiry:
    """Recovers the first `count` stages of a page from a relay that holds their ciphertext."""

    def __init__(self, plan: Plan, count: int, model: bytes, secrets: PageSecrets, workers: Workers) -> None:
        self._stages, self._geometry, self._workers = plan.stages[:count], plan.geometry, workers
        self._cipher = Cipher(self._stages, secrets)
        predictor = PageDecoder(plan, model, self._cipher.shuffle, workers).model
        # Codewords go one by one, so that the same answers lead to the same requests and a pull can be resumed.
        self._traversal = Traversal(predictor, self._cipher.shuffle, Workers(1))
        self._bits = sum(stage.bits for stage in self._stages)
        coded = [
            Recut.of(one, plan.geometry).cut for stage in self._stages for one in stage.passes if self._is_coded(one)
        ]
        habits = bidding.DOCUMENTS if is_document(plan.geometry) else bidding.PHOTOGRAPHS
        self._bidder = Bidder(habits, coded)

    def sections(self, seals: Sequence[bytes], ask: Callable[[int, Sequence[Ask]], Sequence[bytes]]) -> Iterator[bytes]:
        """Yield each stage as the owner wrote it. Nothing is asked of a stage until the tag of the last has held.

        Every block agrees with all that the relay said of it, so the tag also proves that each answer was true.

        Parameters
        ----------
        seals
            From the relay's `asks.seals`.
        ask
            An `Asker`, after the number of the stage.
        """
        for index, (stage, claimed) in enumerate(zip(self._stages, seals, strict=False)):
            keystream, dialogue = self._cipher.keystream(stage), _Dialogue(functools.partial(ask, index))
            plaintext = self._recover(stage, bits.from_bytes(keystream), dialogue.ask)
            ciphertext = (bits.as_bytes(plaintext, stage.bits) ^ keystream).tobytes()
            section = Section(claimed[:TAG_BYTES], Form.UNMEASURED, ciphertext)
            if seal(section) != claimed:  # A short check has let a wrong block through, as one page in thousands does.
                section = Section(section.tag, Form.UNMEASURED, dialogue.ask_for_all(stage))
                plaintext = self._cipher.decrypt(stage, section)
            if not self._cipher.verifies(stage, section, plaintext):
                raise TamperedError(f"the tag of the stage {stage.offer!r} does not match what the relay sent")
            yield section.encode()

    def _is_coded(self, current: Pass) -> bool:
        fewest = max(_FEWEST_CODED, self._bits * _NEGLIGIBLE_SHARE / current.planes)
        return current.phase is not None and current.size >= fewest

    def _recover(self, stage: Stage, masks: bits.Words, ask: Asker) -> bits.Words:
        passes = [_Blocks(Recut.of(current, self._geometry), start, masks) for current, start in stage.starts()]
        small = [each for blocks in passes if not self._is_coded(blocks.current) for each in blocks.as_they_are()]
        sent = dict(zip(small, ask(small), strict=True)) if small else {}
        plaintext = bits.new_words(stage.bits)
        for blocks in passes:
            current = blocks.current
            coder = (
                _Haggle(blocks, self._bidder, ask).solve
                if self._is_coded(current)
                else functools.partial(blocks.read, sent)
            )
            pack(self._traversal.run(current, coder), current.planes, plaintext, blocks.start)
            self._workers.advance(current.size * current.planes / self._bits)
        return plaintext


class _Dialogue:
    """Remembers what the relay said of a stage."""

    def __init__(self, ask: Asker) -> None:
        self._ask, self._said = ask, list[tuple[Ask, bytes]]()

    def ask(self, asks: Sequence[Ask]) -> Sequence[bytes]:
        answers = self._ask(asks)
        self._said += zip(asks, answers, strict=True)
        return answers

    def ask_for_all(self, stage: Stage) -> bytes:
        """Return the whole ciphertext, which must bear out every earlier answer."""
        starts = range(0, 8 * stage.bytes, rateless.LONGEST_BLOCK)
        whole = b"".join(self._ask([Ask(start, min(starts.step, starts.stop - start)) for start in starts]))
        if any(answer(lambda at, size: whole[at : at + size], len(whole), [ask]) != said for ask, said in self._said):
            raise TamperedError(_CONTRADICTION)
        return whole


class _Blocks:
    """Where the blocks of a pass lie in their stage, whose keystream is `masks`."""

    def __init__(self, current: Recut, start: int, masks: bits.Words) -> None:
        self.current, self.codewords, self.start, self._masks = current, current.codewords, start, masks

    def ask(self, codeword: int, plane: int, first: int = 0, last: int = RAW) -> Ask:
        slots = self.codewords[codeword]
        return Ask(self.start + plane * self.current.size + slots.start, len(slots), first, last)

    def as_they_are(self) -> Iterator[Ask]:
        return itertools.starmap(self.ask, itertools.product(range(len(self.codewords)), range(self.current.planes)))

    def mask(self, codeword: int, plane: int) -> rateless.Bits:
        block = self.ask(codeword, plane)
        return unpack(self._masks, block.start, block.size)

    def unmask(self, codeword: int, plane: int, raw: bytes) -> rateless.Bits:
        mask = self.mask(codeword, plane)
        return np.unpackbits(np.frombuffer(raw, np.uint8), count=len(mask), bitorder="little") ^ mask

    def read(self, sent: dict[Ask, bytes], _: Pass, codeword: int, __: Odds) -> Values:
        values = np.zeros(len(self.codewords[codeword]), np.uint16)
        for plane in range(self.current.planes):
            add_plane(values, plane, self.unmask(codeword, plane, sent[self.ask(codeword, plane)]))
        return values


class _Haggle:
    """Gets the blocks of one pass, asking for more whenever the one in hand does not decode."""

    def __init__(self, blocks: _Blocks, bidder: Bidder, ask: Asker) -> None:
        self._blocks, self._bidder, self._ask = blocks, bidder, ask
        self._held: dict[Block, bytes] = {}

    def solve(self, current: Pass, codeword: int, odds: Odds) -> Values:
        values = np.zeros(len(current.codewords[codeword]), np.uint16)
        if not codeword:
            self._bidder.begin(current.channel, expectations(odds, len(values), current.planes))
        for plane in range(current.planes):
            llrs = odds(plane, values)
            while (found := self._try(codeword, plane, llrs)) is None:
                self._fetch(self._bidder.bid(codeword, plane))
            del self._held[codeword, plane]
            self._bidder.settle(codeword, plane, surprise(llrs, found))
            add_plane(values, plane, found)
        return values

    def _try(self, codeword: int, plane: int, llrs: Llrs) -> rateless.Bits | None:
        held = self._held.get((codeword, plane))
        if held is None:
            return None
        if self._bidder.lengths[codeword, plane] == RAW:
            return self._blocks.unmask(codeword, plane, held)
        mask = self._blocks.mask(codeword, plane)
        ciphertext = rateless.decode(llrs * (1 - 2 * mask.view(np.int8)), held)
        if ciphertext is None and len(held) == rateless.stream_bytes(len(mask)):
            raise TamperedError(_CONTRADICTION)
        return None if ciphertext is None else ciphertext ^ mask

    def _fetch(self, before: dict[Block, int]) -> None:
        asks = [self._blocks.ask(*block, first, self._bidder.lengths[block]) for block, first in before.items()]
        for block, more in zip(before, self._ask(asks), strict=True):
            self._held[block] = self._held.get(block, b"") + more
