"""Photographs that reach only some colours."""

import numpy as np
import pytest
from PIL import Image
from schemes.layered import roles

from blindpress.lab import samples
from blindpress.schemes.layered import generations

GRAIN = np.random.default_rng(0).normal(0, 2, (200, 260, 3))
PHOTO = np.clip(samples.photograph(200, 260, colour=True) + GRAIN, 0, 255).astype(np.uint8)


def saving(picture, monkeypatch):
    """Return the share of an exact cut that the gamut saves."""
    page = roles.cut(roles.encrypt(picture)[0], offer="exact")
    np.testing.assert_array_equal(roles.restore(page).samples, np.atleast_3d(picture))
    monkeypatch.setattr(
        generations, "GENERATIONS", [row for row in generations.GENERATIONS if "Gamut" not in row.model]
    )
    return 1 - roles.size(page) / roles.size(roles.cut(roles.encrypt(picture)[0], offer="exact"))


@pytest.mark.parametrize(
    ("picture", "least"),
    [
        (np.asarray(Image.fromarray(PHOTO).convert("YCbCr").convert("RGB")), 0.08),
        (np.rint(PHOTO[..., 1] // 1.4 * 1.4).astype(np.uint8), 0.04),
        (PHOTO, -0.003),
    ],
    ids=["once YCbCr", "gaps in the histogram", "neither"],
)
def test_a_lattice_of_colours_is_found_and_its_absence_costs_nothing(picture, least, monkeypatch):
    assert saving(picture, monkeypatch) > least
