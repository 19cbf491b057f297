"""The receiver's side of an interactive pull: it asks for bits of a page that nobody has measured until it has all."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from blindpress.codes.polar import bits, rateless
from blindpress.container.page import TAG_BYTES
from blindpress.crypto.secrets import PageSecrets
from blindpress.errors import TamperedError
from blindpress.native.workers import Workers
from blindpress.schemes.layered.cipher import Cipher
from blindpress.schemes.layered.decoder import PageDecoder
from blindpress.schemes.layered.layout import Pass, Stage, is_document
from blindpress.schemes.layered.plan import Plan
from blindpress.schemes.layered.planes import pack
from blindpress.schemes.layered.pull import bidding
from blindpress.schemes.layered.pull.asks import Ask, answer, summary
from blindpress.schemes.layered.pull.bidding import Bidder
from blindpress.schemes.layered.pull.haggle import CONTRADICTION, Asker, Haggle, OddsOf, Places
from blindpress.schemes.layered.pull.parts import Recut
from blindpress.schemes.layered.sections import Form, Section
from blindpress.schemes.layered.traversal import Traversal

# A pass with less than this share of the page's bits, or with fewer samples, is not worth a request of its own.
_NEGLIGIBLE_OF_DOCUMENT, _NEGLIGIBLE_OF_PHOTOGRAPH, _FEWEST_CODED = 1 / 10_000, 1 / 1500, 200
_PARTS_IN_ONE = 4  # About how many parts of a file a part of a pull stands for.


class Inquiry:
    """Recovers the first `count` stages of a page from a relay that holds their ciphertext."""

    def __init__(self, plan: Plan, count: int, model: bytes, secrets: PageSecrets, workers: Workers) -> None:
        workers = plan.workers_among(workers)
        self._stages, self._geometry, self._workers = plan.stages[:count], plan.geometry, workers
        self._cipher = Cipher(self._stages, secrets)
        predictor: Any = _Sliced(PageDecoder(_eager(plan), model, self._cipher.shuffle, workers).model)
        self._traversal = Traversal(predictor, self._cipher.shuffle, workers)
        self._bits = sum(stage.bits for stage in self._stages)
        coded = [
            Recut.of(one, plan.geometry).cut for stage in self._stages for one in stage.passes if self._is_coded(one)
        ]
        habits = bidding.DOCUMENTS if is_document(plan.geometry) else bidding.PHOTOGRAPHS
        self._bidder = Bidder(habits, coded)

    def sections(
        self, summaries: Sequence[bytes], ask: Callable[[int, Sequence[Ask]], Sequence[bytes]]
    ) -> Iterator[bytes]:
        """Yield each stage as the owner wrote it. Nothing is asked of a stage until the tag of the last has held.

        Every block agrees with all that the relay said of it, so the tag also proves that each answer was true.

        Parameters
        ----------
        summaries
            From the relay's `outline`.
        ask
            An `Asker`, after the number of the stage.
        """
        for index, (stage, claimed) in enumerate(zip(self._stages, summaries, strict=False)):
            keystream, dialogue = self._cipher.keystream(stage), _Dialogue(functools.partial(ask, index))
            plaintext = self._recover(stage, bits.from_bytes(keystream), dialogue.ask)
            ciphertext = (bits.as_bytes(plaintext, stage.bits) ^ keystream).tobytes()
            section = Section(claimed[:TAG_BYTES], Form.UNMEASURED, ciphertext)
            if (
                summary(section) != claimed
            ):  # A short check has let a wrong block through, as one page in thousands does.
                section = Section(section.tag, Form.UNMEASURED, dialogue.ask_for_all(stage))
                plaintext = self._cipher.decrypt(stage, section)
            if not self._cipher.verifies(stage, section, plaintext):
                raise TamperedError(f"the tag of the stage {stage.offer!r} does not match what the relay sent")
            yield section.encode()

    def _is_coded(self, current: Pass) -> bool:
        share = _NEGLIGIBLE_OF_DOCUMENT if is_document(self._geometry) else _NEGLIGIBLE_OF_PHOTOGRAPH
        fewest = max(_FEWEST_CODED, self._bits * share / current.planes)
        return current.phase is not None and current.size >= fewest

    def _recover(self, stage: Stage, masks: bits.Words, ask: Asker) -> bits.Words:
        passes = [Places(Recut.of(current, self._geometry), start, masks) for current, start in stage.starts()]
        small = [each for places in passes if not self._is_coded(places.current) for each in places.as_they_are()]
        sent = dict(zip(small, ask(small), strict=True)) if small else {}
        plaintext = bits.new_words(stage.bits)
        for places in passes:
            current = places.current
            coder: Any = functools.partial(places.read, sent)
            if self._is_coded(current):
                coder = Haggle(places, self._bidder, ask, self._workers).solve
            pack(self._traversal.run(current, coder), current.planes, plaintext, places.start)
            self._workers.advance(current.size * current.planes / self._bits)
        return plaintext


def _eager(plan: Plan) -> Plan:
    """A pull has few parts and waits on the link, so it tunes at once, and on every sample. No file depends on that."""

    def eager(settings: Any) -> Any:
        limit = _PARTS_IN_ONE * settings.tuning.lesson_limit
        return replace(settings, tuning=replace(settings.tuning, lesson_share=1, lesson_limit=limit, prompt=2))

    effort = plan.effort
    return replace(
        plan, effort=replace(effort, documents=eager(effort.documents), photographs=eager(effort.photographs))
    )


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
            raise TamperedError(CONTRADICTION)
        return whole


class _Sliced:
    """Wraps a model, so that a traversal hands over a whole part, with a way to get the odds of any stretch of it."""

    def __init__(self, model: Any) -> None:
        self._model = model

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)

    def odds(self, prediction: Any, _: slice) -> OddsOf:
        return functools.partial(self._model.odds, prediction)
