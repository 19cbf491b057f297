"""Compression does not get worse unnoticed. The pictures are stored ones and the key is fixed, so sizes repeat.

After a change that makes files smaller, lower the figures.
"""

import functools
from pathlib import Path

import numpy as np
import pytest
from schemes.layered import roles

import blindpress as bp

VECTORS = Path(__file__).with_name("vectors")


@functools.cache
def picture(name):
    """Stand-ins that are drawn afresh would change with Pillow's fonts and filters."""
    return np.asarray(bp.decrypt(VECTORS / f"{name}-fast.blind", bp.Key.load(VECTORS / "test.key")))


@pytest.mark.parametrize(
    ("name", "offers", "effort", "size"),
    [
        ("document", "exact", "fast", 2663),
        ("document", "exact", "default", 2362),
        ("document", "exact", "max", 2074),
        ("colour", "exact", "fast", 9765),
        ("colour", "exact", "default", 8956),
        ("colour", "exact", "max", 8743),
        ("colour", "all", "fast", 12737),
        ("colour", "all", "default", 12339),
        ("colour", "all", "max", 12103),
    ],
)
def test_an_exact_cut_has_the_size_that_it_had(name, offers, effort, size):
    page = roles.encrypt(picture(name), offers, effort)[0]
    assert roles.size(roles.cut(page, offer="exact")) == pytest.approx(size, rel=0.005)
