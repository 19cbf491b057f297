"""Encryption proper: a secret shuffle, a stream cipher and a tag for each stage. It needs no model and no compiler."""

import functools
import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from blindpress.codes.polar import words
from blindpress.codes.polar.words import Words
from blindpress.crypto.secrets import PageSecrets
from blindpress.schemes.layered.layout import Stage
from blindpress.schemes.layered.sections import Form, Section, TruncationPoint
from blindpress.schemes.layered.swaps import SwapNetwork, draws_needed

if TYPE_CHECKING:
    from blindpress.schemes.layered.blocks import Lengths
    from blindpress.schemes.layered.shuffle import Shuffle


class Cipher:
    """The secret order, keystreams and tags of the stages of one page."""

    def __init__(self, stages: Sequence[Stage[Any]], secrets: PageSecrets) -> None:
        self._secrets, self._random_bytes = secrets, functools.partial(secrets.keystream, "shuffle")
        self._largest = max((current.size for stage in stages for current in stage.passes), default=0)

    @functools.cached_property
    def shuffle(self) -> "Shuffle":
        from blindpress.schemes.layered.shuffle import FisherYates, SwapShuffle

        is_old = self._secrets.version == 1
        return FisherYates(self._random_bytes, self._largest) if is_old else SwapShuffle(self._network_of)

    def plaintext(self, stage: Stage[Any], passes: Iterable[NDArray[Any]]) -> Words:
        """Shuffle the values of each pass, which come in rows and columns of any number, and lay out their planes."""
        assert self._secrets.version > 1
        plaintext, at = words.new_words(stage.bits), 0
        for size, alike in itertools.groupby(zip(stage.passes, passes, strict=True), lambda each: each[0].size):
            for planes in self._network_of(size).planes((values, current.planes) for current, values in alike):
                at = words.append(plaintext, at, planes, size)
        return plaintext

    @functools.cached_property
    def _network_of(self) -> Callable[[int], SwapNetwork]:
        draws = self._random_bytes(8 * draws_needed(self._largest), 0).view("<u8")
        return functools.lru_cache(3)(functools.partial(SwapNetwork, draws))

    def keystream(self, stage: Stage[Any]) -> NDArray[np.uint8]:
        return self._secrets.keystream(stage.truncated[0] if stage.truncated else stage.offer, stage.bytes)

    def encrypt(self, stage: Stage[Any], plaintext: Words, lengths: "Lengths | None" = None) -> Section:
        """Encrypt and tag a stage. With `lengths`, it offers itself and its truncation points."""
        message = words.as_bytes(plaintext, stage.bits)
        tag, ciphertext = self._secrets.tag(stage.offer, message), message ^ self.keystream(stage)
        section, points = Section(stage, tag, Form.UNMEASURED, ciphertext.data), []
        if lengths is None:
            return section
        for leading in map(lengths.until, range(1, len(stage.points) + 1)):
            tag = self._secrets.tag(leading.blocks.stage.offer, words.prefix(message, leading.blocks.stage.bits))
            points.append(TruncationPoint(tag, leading.cut_bytes))
        return section.measured(lengths.encoded, lengths.cut_bytes, tuple(points))

    def decrypt(self, section: Section) -> Words:
        """Return the plaintext, not yet verified, of a section that is not cut."""
        return words.from_bytes(np.frombuffer(section.ciphertext, np.uint8) ^ self.keystream(section.stage))

    def verifies(self, section: Section, plaintext: Words) -> bool:
        return self._secrets.verifies(section.tag, section.stage.offer, words.as_bytes(plaintext, section.stage.bits))
