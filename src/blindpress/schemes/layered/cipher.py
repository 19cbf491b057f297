"""Encryption proper: a secret shuffle, a stream cipher and a tag for each stage. It needs no model."""

import functools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress.codes.polar import bits
from blindpress.crypto.secrets import PageSecrets
from blindpress.schemes.layered.blocks import Lengths
from blindpress.schemes.layered.layout import Stage
from blindpress.schemes.layered.planes import pack
from blindpress.schemes.layered.sections import Form, Section, TruncationPoint
from blindpress.schemes.layered.shuffle import Shuffle, scatter


class Cipher:
    """The secret order, keystreams and tags of the stages of one page."""

    def __init__(self, stages: Sequence[Stage[Any]], secrets: PageSecrets) -> None:
        self._secrets = secrets
        largest = max((current.size for stage in stages for current in stage.passes), default=0)
        self.shuffle = Shuffle(functools.partial(secrets.keystream, "shuffle"), largest)

    def plaintext(self, stage: Stage[Any], passes: Iterable[NDArray[Any]]) -> bits.Words:
        """Shuffle the values of each pass, which come in rows and columns of any number, and lay out their planes."""
        words = bits.new_words(stage.bits)
        for (current, start), values in zip(stage.starts(), passes, strict=True):
            scatter(values, self.shuffle.slots(current.size), shuffled := np.empty(current.size, values.dtype))
            pack(shuffled, current.planes, words, start)
        return words

    def keystream(self, stage: Stage[Any]) -> NDArray[np.uint8]:
        return self._secrets.keystream(stage.truncated[0] if stage.truncated else stage.offer, stage.bytes)

    def encrypt(self, stage: Stage[Any], plaintext: bits.Words, lengths: Lengths | None = None) -> Section:
        """Encrypt and tag a stage. With `lengths`, it offers itself and its truncation points."""
        message = bits.as_bytes(plaintext, stage.bits)
        tag, ciphertext = self._secrets.tag(stage.offer, message), message ^ self.keystream(stage)
        section, points = Section(stage, tag, Form.UNMEASURED, ciphertext.data), []
        if lengths is None:
            return section
        for leading in map(lengths.until, range(1, len(stage.points) + 1)):
            tag = self._secrets.tag(leading.blocks.stage.offer, bits.prefix(message, leading.blocks.stage.bits))
            points.append(TruncationPoint(tag, leading.cut_bytes))
        return section.measured(lengths.encoded, lengths.cut_bytes, tuple(points))

    def decrypt(self, section: Section) -> bits.Words:
        """Return the plaintext, not yet verified, of a section that is not cut."""
        return bits.from_bytes(np.frombuffer(section.ciphertext, np.uint8) ^ self.keystream(section.stage))

    def verifies(self, section: Section, plaintext: bits.Words) -> bool:
        return self._secrets.verifies(section.tag, section.stage.offer, bits.as_bytes(plaintext, section.stage.bits))
