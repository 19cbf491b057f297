"""Encryption proper: a secret shuffle, a stream cipher and a tag for each stage. It needs no model."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress.codes.polar import bits
from blindpress.crypto.secrets import PageSecrets
from blindpress.schemes.layered.layout import Pass, Stage
from blindpress.schemes.layered.planes import add_plane, pack, unpack
from blindpress.schemes.layered.sections import Form, Section
from blindpress.schemes.layered.shuffle import Shuffle, scatter


class Cipher:
    """The secret order, keystreams and tags of the stages of one page."""

    def __init__(self, stages: list[Stage], secrets: PageSecrets) -> None:
        self._secrets = secrets
        largest = max(current.size for stage in stages for current in stage.passes)
        self.shuffle = Shuffle(functools.partial(secrets.keystream, "shuffle"), largest)

    def plaintext(self, stage: Stage, samples: NDArray[Any]) -> bits.Words:
        """Shuffle a stage's share of the page's samples, and lay out their planes."""
        words = bits.new_words(stage.bits)
        for current, start in stage.starts():
            self.shuffle_into(words, start, current, samples[current.lattice()])
        return words

    def shuffle_into(self, words: bits.Words, start: int, current: Pass, values: NDArray[Any]) -> None:
        """Shuffle the rows and columns of `values` of one pass, and write their planes from bit `start` on."""
        shuffled = np.empty(current.size, values.dtype)
        scatter(values, self.shuffle.slots(current.size), shuffled)
        pack(shuffled, current.planes, words, start)

    def keystream(self, stage: Stage) -> NDArray[np.uint8]:
        return self._secrets.keystream(stage.cut_from[0] if stage.cut_from else stage.offer, stage.bytes)

    def encrypt(self, stage: Stage, plaintext: bits.Words) -> Section:
        message = bits.as_bytes(plaintext, stage.bits)
        return Section(self._secrets.tag(stage.offer, message), Form.UNMEASURED, (message ^ self.keystream(stage)).data)

    def tag_stop(self, stage: Stage, plaintext: bits.Words) -> bytes:
        """Return the tag of a stage that is cut short, given the plaintext of the whole."""
        message = bits.as_bytes(plaintext, stage.bits).copy()
        message[-1] &= 0xFF >> -stage.bits % 8
        return self._secrets.tag(stage.offer, message)

    def decrypt(self, stage: Stage, section: Section) -> bits.Words:
        """Return the plaintext, not yet verified, of a section that is not cut."""
        return bits.from_bytes(np.frombuffer(section.ciphertext, np.uint8) ^ self.keystream(stage))

    def verifies(self, stage: Stage, section: Section, plaintext: bits.Words) -> bool:
        return self._secrets.verifies(section.tag, stage.offer, bits.as_bytes(plaintext, stage.bits))


def shuffled_values(stage: Stage, plaintext: bits.Words) -> Iterator[tuple[Pass, NDArray[np.uint16]]]:
    """Yield each pass of a stage with its values, in the order of their slots."""
    for current, start in stage.starts():
        values = np.zeros(current.size, np.uint16)
        for plane in range(current.planes):
            add_plane(values, plane, unpack(plaintext, start + plane * current.size, current.size))
        yield current, values
