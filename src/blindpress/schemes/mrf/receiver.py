"""The receiver: solve for the kept pixels, verify them, and infer the rest."""

import math

import msgspec
import numpy as np
from numpy.typing import NDArray

from blindpress.container.page import StoredPage
from blindpress.container.records import unpack
from blindpress.crypto.secrets import PageSecrets
from blindpress.errors import TamperedError, TooFewBitsError
from blindpress.native.workers import Workers
from blindpress.schemes.contract import Options, Restored
from blindpress.schemes.mrf.cipher import Private, keystream, tagged_entries, tagged_pixels
from blindpress.schemes.mrf.decoder import decode, fill
from blindpress.schemes.mrf.layout import encode, kept_pixels, levels_of
from blindpress.schemes.mrf.model import model_of
from blindpress.schemes.mrf.search import find_lengths
from blindpress.schemes.mrf.sections import WHOLE, Held, Menu, Plan, read_bits, read_page


def restore(page: StoredPage, private: bytes, secrets: PageSecrets, options: Options, workers: Workers) -> Restored:
    """Decrypt a page, whole or cut."""
    opened = _Opened(page, secrets)
    thresholded = _read_private(private).thresholded
    samples = fill(opened.model["fill"], opened.pixels, opened.kept)[..., None]
    name = f"{opened.plan.name}, after a threshold" if thresholded else opened.plan.name
    return Restored(samples, name, exact=bool(opened.kept.all()) and not thresholded, verified=True)


def measure(page: StoredPage, private: bytes, secrets: PageSecrets, workers: Workers) -> bytes:
    """Return the plan that the page holds or offers as exact, or else search for one."""
    opened = _Opened(page, secrets)
    lengths = opened.plan.lengths or find_lengths(
        levels_of(opened.parameters, opened.kept), opened.model, opened.pixels, secrets, workers
    )
    return msgspec.msgpack.encode(Plan(opened.plan.share, lengths))


def qualities(page: StoredPage, private: bytes) -> dict[str, float]:
    """Return the PSNR of each lossy offer, which for black and white is the bit error rate in decibels."""
    error_rates = _read_private(private).error_rates
    return {name: -10 * math.log10(rate) if rate > 0 else math.inf for name, rate in error_rates.items()}


def _read_private(private: bytes) -> Private:
    return unpack(private, Private, "the private data of an mrf page")


class _Opened:
    """The `pixels` of a page that its `plan` has `kept`, verified against the owner's tag."""

    def __init__(self, page: StoredPage, secrets: PageSecrets) -> None:
        self.parameters, header = read_page(page)
        self.model = model_of(self.parameters, page.model)
        if isinstance(header, Menu) and not (
            secrets.verifies(header.list_tag, *tagged_entries(header.entries))
            and header.entries[-1].plan.share == WHOLE
        ):
            raise TamperedError("the list of offers does not match its tag")
        self.plan, tag = header.entries[-1] if isinstance(header, Menu) else header.entry
        mask = keystream(secrets, page.geometry.height, page.geometry.width)
        self.kept = kept_pixels(self.parameters, mask.shape, self.plan.share)
        bits = read_bits(page, header)
        pixels = bits.reshape(mask.shape) ^ mask if isinstance(header, Menu) else self._decode(bits, mask)
        if pixels is None or not secrets.verifies(tag, *tagged_pixels(self.plan.share, pixels, self.kept)):
            if isinstance(header, Held) and header.blind:
                raise TooFewBitsError(
                    f"the relay kept too few bits to decode the page ({len(bits) / mask.size:.3g} bpp)"
                )
            raise TamperedError("the page does not decode to pixels that match its tag")
        self.pixels = pixels

    def _decode(self, bits: NDArray[np.uint8], mask: NDArray[np.uint8]) -> NDArray[np.uint8] | None:
        levels = levels_of(self.parameters, self.kept)
        return decode(levels, self.model, self.plan.lengths, bits ^ encode(levels, self.plan.lengths, mask))
