"""The owner's side of the layered scheme."""

from blindpress.crypto.secrets import PageSecrets
from blindpress.native.workers import Workers
from blindpress.schemes.contract import EncryptedPage, Offers
from blindpress.schemes.layered import generations
from blindpress.schemes.layered.options import Encrypt


def encrypt(picture: object, secrets: PageSecrets, offers: Offers, options: Encrypt, workers: Workers) -> EncryptedPage:
    """Try each layout that takes the picture, from the last. An owner that gives up on it returns None."""
    takers = [row for layout, row in generations.current(options.effort).items() if layout.takes(picture, offers)][::-1]
    return next(filter(None, (row.module("owner").encrypt(picture, row, secrets, offers, workers) for row in takers)))
