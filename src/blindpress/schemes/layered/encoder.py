"""What the owners of all layouts share."""

from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

from blindpress.crypto.secrets import PageSecrets
from blindpress.native.workers import Workers
from blindpress.schemes.contract import EncryptedPage, Offers
from blindpress.schemes.layered.cipher import Cipher
from blindpress.schemes.layered.plan import Plan


def encrypt_passes(
    plan: Plan[Any], values_of: Callable[[Any], NDArray[Any]], secrets: PageSecrets, offers: Offers, workers: Workers
) -> EncryptedPage:
    """Encrypt and measure every stage, given the values of each pass as uint8 or uint16 of two dimensions."""
    cipher, decoder, sections = Cipher(plan.layout.stages, secrets), None, []
    if offers != "none":
        from blindpress.schemes.layered.decoder import PageDecoder  # A sender that only encrypts loads no model.

        decoder = PageDecoder(plan, cipher.shuffle, workers)
    for stage in plan.layout.stages:
        plaintext = cipher.plaintext(stage, map(values_of, stage.passes))
        sections.append(cipher.encrypt(stage, plaintext, decoder.measure(stage, plaintext) if decoder else None))
    return EncryptedPage([section.encode() for section in sections], plan.parameters, plan.generation.digest)
