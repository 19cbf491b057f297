"""The receiver's side of the layered scheme."""

import dataclasses
from typing import Any

import msgspec

from blindpress.container.page import StoredPage
from blindpress.crypto.secrets import PageSecrets
from blindpress.errors import TooFewBitsError
from blindpress.native.workers import Workers
from blindpress.schemes.contract import Restored
from blindpress.schemes.layered.decoder import PageDecoder
from blindpress.schemes.layered.feedback.page import pull as pull
from blindpress.schemes.layered.options import Decrypt
from blindpress.schemes.layered.plan import Plan
from blindpress.schemes.layered.reader import Reader


def restore(page: StoredPage, private: bytes, secrets: PageSecrets, options: Decrypt, workers: Workers) -> Restored:
    reader = Reader[Any](page, private, secrets, workers)
    if not reader.stages:
        raise TooFewBitsError("the relay kept too few bits for even the smallest picture")
    restored = reader.plan.generation.module("receiver").restore(reader)
    return restored if options.smooth else dataclasses.replace(restored, needs_filter=False)


def measure(page: StoredPage, private: bytes, secrets: PageSecrets, workers: Workers) -> bytes:
    reader = Reader[Any](page, private, secrets, workers)
    if len(reader.stages) < len(page.sections):
        raise TooFewBitsError("the page was cut blindly and does not wholly decode, so it gets no receipt")
    measured = map(PageDecoder(reader.plan, reader.cipher.shuffle, workers).measure, reader.stages, reader.plaintexts)
    return msgspec.msgpack.encode([(lengths.encoded, lengths.cut_bytes) for lengths in measured])


def qualities(page: StoredPage, private: bytes) -> dict[str, float]:
    return Plan.of(page).layout.qualities(private)
