"""What a relay can make of a page of the layered scheme, as `encrypt` wrote it, without the key."""

import numpy as np
from numpy.typing import NDArray

from blindpress.codes.polar import bits
from blindpress.container.page import StoredPage
from blindpress.schemes.layered.blocks import Blocks, Lengths
from blindpress.schemes.layered.plan import Plan
from blindpress.schemes.layered.planes import join_planes
from blindpress.schemes.layered.sections import Form


def as_sent(page: StoredPage) -> NDArray[np.uint8]:
    """Put the samples back in their passes as if there were no keystream and no shuffle."""
    plan, geometry = Plan.of(page), page.geometry
    picture = np.empty((geometry.height, geometry.width, geometry.channels), np.uint8)
    for section in plan.sections(page):
        words = bits.from_bytes(section.ciphertext)
        for current, start in section.stage.starts():
            values = join_planes(words, start, current.planes, current.size, np.zeros(current.size, np.uint16))
            levels = values * np.float32(255 / (2**geometry.depth - 1))
            picture[current.within()] = levels.round().reshape(current.rows, current.columns)
    return picture[..., : 1 if geometry.channels < 3 else 3]


def as_stored(page: StoredPage) -> NDArray[np.uint8]:
    """Fill a grey picture with the bytes of the ciphertext. This suits the wavelet layout too."""
    data = np.concatenate([np.frombuffer(section.ciphertext, np.uint8) for section in Plan.of(page).sections(page)])
    return np.resize(data, (page.geometry.height, page.geometry.width, 1))


def block_bits(page: StoredPage) -> NDArray[np.int64]:
    """Return how many bits the relay is told to keep of each block, in order."""
    measured = [np.diff(np.cumsum([0, *each.segments])[each.firsts]) for each in lengths(page) if each]
    return np.concatenate([np.zeros(0, np.int64), *measured])


def lengths(page: StoredPage) -> list[Lengths | None]:
    """Return what the owner measured of each stage, or None for a stage that lists no lengths."""
    plan = Plan.of(page)
    return [
        Blocks(each.stage, plan.generation.code).read_lengths(each.coded) if each.form == Form.MEASURED else None
        for each in plan.sections(page)
    ]
