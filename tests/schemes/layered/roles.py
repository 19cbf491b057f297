"""The three roles at the level of the scheme, under a fixed key and with no container."""

from dataclasses import replace

import numpy as np

from blindpress.container.page import StoredPage
from blindpress.crypto.secrets import PageSecrets
from blindpress.images.page import Raster
from blindpress.native.workers import Workers
from blindpress.schemes.contract import Cut, Options
from blindpress.schemes.layered import owner, receiver, relay
from blindpress.schemes.layered.layout import geometry_of
from blindpress.schemes.layered.options import Decrypt, Encrypt

SECRETS, WORKERS = PageSecrets(bytes(32)), Workers(1)


def encrypt(picture, offers="exact", effort="default"):
    """Return a page and its private data."""
    raster = Raster(np.atleast_3d(picture).astype(np.uint8), 1 if picture.dtype == bool else 8)
    page = owner.encrypt(raster, SECRETS, offers, Encrypt(effort=effort), WORKERS)
    return StoredPage(geometry_of(raster), page.model, page.parameters, page.sections), page.private


def encrypt_coefficients(picture, offers="exact", effort="default"):
    page = owner.encrypt(picture, SECRETS, offers, Encrypt(effort=effort), WORKERS)
    return StoredPage(picture.frame.geometry, page.model, page.parameters, page.sections), page.private


def cut(page, **request):
    return replace(page, sections=relay.cut(page, Cut(**request), Options(), WORKERS))


def restore(page, private=b""):
    return receiver.restore(page, private, SECRETS, Decrypt(), WORKERS)


def size(page):
    return sum(map(len, page.sections))


def pull(page, private=b"", offer=None):
    """Return the page as a pull rebuilds it, and the bytes of each answer."""
    answers = []

    def exchange(index, question, size):
        section = page.sections[index]
        answers.append(size)
        return relay.answer(lambda offset, count: section[offset : offset + count], len(section), question({}), {})

    outline = replace(page, sections=relay.outline(page))
    return replace(page, sections=receiver.pull(outline, private, SECRETS, offer, exchange, WORKERS)), answers
