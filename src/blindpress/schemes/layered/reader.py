"""Opening the stages that a page holds, for the receiver of any layout."""

import functools
from collections.abc import Iterator
from typing import Any, Generic

import numpy as np

from blindpress.codes.polar.bits import Words
from blindpress.container.page import StoredPage
from blindpress.crypto.secrets import PageSecrets
from blindpress.errors import TamperedError
from blindpress.native.workers import Workers
from blindpress.schemes.layered.arrays import Indices, Values
from blindpress.schemes.layered.cipher import Cipher
from blindpress.schemes.layered.decoder import PageDecoder
from blindpress.schemes.layered.layout import AnyLayout, Stage
from blindpress.schemes.layered.plan import Plan
from blindpress.schemes.layered.planes import join_planes
from blindpress.schemes.layered.sections import Form


class Reader(Generic[AnyLayout]):
    """Decodes and verifies `stages`, as far as the first for which the relay guessed too few bits.

    `decoder` is None unless one has been through just those stages: stages that are not cut need no model.
    """

    def __init__(self, page: StoredPage, private: bytes, secrets: PageSecrets, workers: Workers) -> None:
        self.plan: Plan[AnyLayout] = Plan.of(page)
        sections, self.private, self.workers = self.plan.sections(page), private, workers
        self.cipher = cipher = Cipher([section.stage for section in sections], secrets)
        self.stages, self.plaintexts = list[Stage[Any]](), list[Words]()
        self.decoder: PageDecoder | None = None
        for section in sections:
            if section.is_cut:
                plaintext = self.caught_up().decode(section, cipher.keystream(section.stage))
            else:
                plaintext = cipher.decrypt(section)
            if not cipher.verifies(section, plaintext):
                if section.form == Form.GUESSED:
                    break
                raise TamperedError(f"the tag of the stage {section.stage.offer!r} does not match its pixels")
            self.stages.append(section.stage)
            self.plaintexts.append(plaintext)
        if self.decoder and self.decoder.stages_run != len(self.stages):
            self.decoder = None

    def passes(self) -> Iterator[tuple[Any, Values, Indices]]:
        """Yield each verified pass with its shuffled values, and the slot of each of them in raster order."""
        slots_of = functools.lru_cache(1)(self.cipher.shuffle.slots)
        for stage, plaintext in zip(self.stages, self.plaintexts, strict=True):
            for current, start in stage.starts():
                values = join_planes(plaintext, start, current.planes, current.size, np.zeros(current.size, np.uint16))
                yield current, values, slots_of(current.size)

    def caught_up(self) -> PageDecoder:
        """Return a decoder whose model has learned every verified stage."""
        self.decoder = self.decoder or PageDecoder(self.plan, self.cipher.shuffle, self.workers)
        for index in range(self.decoder.stages_run, len(self.stages)):
            self.decoder.follow(self.stages[index], self.plaintexts[index])
        return self.decoder
