"""The receiver's side of the layered scheme."""

import functools
import itertools
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from blindpress.codes.polar.bits import Words
from blindpress.container.page import StoredPage
from blindpress.crypto.secrets import PageSecrets
from blindpress.errors import DamagedError, OfferError, TamperedError, TooFewBitsError
from blindpress.native.workers import Workers
from blindpress.schemes.contract import Exchange, Options, Restored
from blindpress.schemes.layered.blocks import Blocks
from blindpress.schemes.layered.cipher import Cipher, shuffled_values
from blindpress.schemes.layered.decoder import PageDecoder
from blindpress.schemes.layered.layout import Stage
from blindpress.schemes.layered.models import weights
from blindpress.schemes.layered.plan import Plan
from blindpress.schemes.layered.pull.asks import send
from blindpress.schemes.layered.pull.inquiry import Inquiry
from blindpress.schemes.layered.sections import Form
from blindpress.schemes.layered.shuffle import gather, take
from blindpress.schemes.layered.wavelet.intervals import Intervals
from blindpress.schemes.layered.wavelet.ladder import Ladder, offer_name
from blindpress.schemes.layered.wavelet.qualities import decode as decode_qualities
from blindpress.schemes.layered.wavelet.restoration import Restorer


def restore(page: StoredPage, private: bytes, secrets: PageSecrets, options: Options, workers: Workers) -> Restored:
    reader = Reader(page, secrets, workers)
    return reader.restore(reader.plaintexts())


def measure(page: StoredPage, private: bytes, secrets: PageSecrets, workers: Workers) -> bytes:
    reader = Reader(page, secrets, workers)
    plaintexts = reader.plaintexts()
    if len(plaintexts) < len(reader.stages):
        raise TooFewBitsError("the page was cut blindly and does not wholly decode, so it gets no receipt")
    return reader.receipt(plaintexts)


def pull(
    outline: StoredPage, private: bytes, secrets: PageSecrets, offer: str | None, exchange: Exchange, workers: Workers
) -> list[bytes]:
    if (plan := Plan.of(outline)).ladder:
        raise DamagedError("the relay sent an outline of a file that cannot have one")
    held = [stage.offer for stage in plan.stages[: len(outline.sections)]]
    if offer is not None and offer not in held:
        raise OfferError(f"a page does not hold the offer {offer!r}", f"choose from {', '.join(held)}")
    inquiry = Inquiry(plan, len(held) if offer is None else held.index(offer) + 1, outline.model, secrets, workers)
    return list(inquiry.sections(outline.sections, functools.partial(send, exchange)))


def qualities(page: StoredPage, private: bytes) -> dict[str, float]:
    return {offer_name(number): psnr_db for number, psnr_db in enumerate(decode_qualities(private), 1)}


class Reader:
    """Opens the stages that a page holds."""

    def __init__(self, page: StoredPage, secrets: PageSecrets, workers: Workers) -> None:
        self._model, self._workers = page.model, workers
        self.plan = Plan.of(page)
        self._sections = self.plan.sections(page)
        self.stages: list[Stage] = self.plan.stages[: len(self._sections)]
        self.cipher = Cipher(self.stages, secrets)
        self._decoder: PageDecoder | None = None

    def plaintexts(self) -> list[Words]:
        """Return each stage's verified plaintext, as far as the first for which the relay guessed too few bits."""
        plaintexts: list[Words] = []
        for stage, section in zip(self.stages, self._sections, strict=True):
            if section.is_cut:
                plaintext = self._taught(plaintexts).decode(stage, section, self.cipher.keystream(stage))
            else:
                plaintext = self.cipher.decrypt(stage, section)
            if not self.cipher.verifies(stage, section, plaintext):
                if section.form == Form.GUESSED:
                    break
                raise TamperedError(f"the tag of the stage {stage.offer!r} does not match its pixels")
            plaintexts.append(plaintext)
        return plaintexts

    def restore(self, plaintexts: list[Words]) -> Restored:
        """Make a picture of the verified plaintexts of the first stages, and infer what their last level lacks."""
        if not plaintexts:
            raise TooFewBitsError("the relay kept too few bits for even the smallest picture")
        last = self.stages[len(plaintexts) - 1]
        if self.plan.ladder:
            samples = self._synthesise(self.plan.ladder, plaintexts)
            return Restored(samples, last.offer, exact=last.offer == "exact", verified=True)
        samples = self._samples(plaintexts)
        for stage in self.plan.stages[len(plaintexts) :]:
            for current in stage.passes if stage.reduction == last.reduction else ():
                guesses = self._taught(plaintexts).model.infer(current)
                samples[current.lattice()] = guesses.reshape(current.rows, current.columns)
        return Restored(samples, last.offer, exact=last.offer == "exact", verified=True, reduction=last.reduction)

    def receipt(self, plaintexts: list[Words]) -> bytes:
        """Measure the verified plaintexts of every stage, as the owner would have."""
        measured = map(self._new_decoder().measure, self.stages, plaintexts)
        return msgspec.msgpack.encode([(lengths.encoded, lengths.cut_bytes) for lengths in measured])

    def _new_decoder(self) -> PageDecoder:
        return PageDecoder(self.plan, self._model, self.cipher.shuffle, self._workers)

    def _taught(self, plaintexts: list[Words]) -> PageDecoder:
        """Return a decoder that has been through just these stages. Stages that are not cut need none until now."""
        if self._decoder is None or self._decoder.stages_run > len(plaintexts):
            self._decoder = self._new_decoder()
        for index in range(self._decoder.stages_run, len(plaintexts)):
            self._decoder.follow(Blocks(self.stages[index], self.plan.code), plaintexts[index])
        return self._decoder

    def _synthesise(self, ladder: Ladder, plaintexts: list[Words]) -> NDArray[Any]:
        """Make a picture of the first stages of the wavelet layout."""
        passes = ladder.passes[: sum(len(stage.passes) for stage in self.stages[: len(plaintexts)])]
        if self._decoder and self._decoder.stages_run == len(plaintexts):
            intervals = self._decoder.model.context
        else:
            self._decoder, intervals = None, Intervals(ladder)
            sent = itertools.chain.from_iterable(map(shuffled_values, self.stages, plaintexts))
            for current, (_, values) in zip(passes, sent, strict=True):
                intervals.take(current, take(values, self.cipher.shuffle.slots(current.size)))
        restorer = Restorer(weights.load(self.plan.model_name, self._model), self._workers)
        return restorer.picture(intervals, passes[-1].rung)

    def _samples(self, plaintexts: list[Words]) -> NDArray[Any]:
        """Put the samples of the first stages in their places, at the resolution of the last of them."""
        geometry, reduction = self.plan.geometry, self.stages[len(plaintexts) - 1].reduction
        shape = -(-geometry.height // reduction), -(-geometry.width // reduction), geometry.channels
        samples = np.zeros(shape, np.uint8 if geometry.depth <= 8 else np.uint16)
        for stage, plaintext in zip(self.stages, plaintexts, strict=False):
            for current, values in shuffled_values(stage, plaintext):
                gather(values, self.cipher.shuffle.slots(current.size), samples[current.lattice(reduction)])
        return samples
