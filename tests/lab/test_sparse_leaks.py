import functools

import numpy as np
import pytest

import blindpress as bp
from blindpress.images.quality import psnr_db
from blindpress.lab.audit import sparse_leaks
from blindpress.lab.audit.stored import first_page
from blindpress.lab.samples import photograph
from blindpress.sparse import overcomplete_dct

PICTURE = photograph(120, 150, colour=True)
METHODS = [
    (sparse_leaks.from_ciphertext, 26),
    (functools.partial(sparse_leaks.from_known_dictionary, dictionary=overcomplete_dct()), 45),
]


def upload(picture, **settings):
    sealed = bp.encrypt(picture, bp.Key.generate(), scheme="sparse", dictionary="dct", allow_leakage=True, **settings)
    return first_page(sealed)


@pytest.mark.parametrize(("method", "least_db"), METHODS)
def test_the_papers_variant_shows_the_picture_and_the_shuffle_hides_it(method, least_db):
    for rotation in "image", "patch":
        assert psnr_db(PICTURE, method(upload(PICTURE, variant="paper", rotation=rotation)), 255) > least_db
    seen = method(upload(PICTURE))
    assert abs(np.corrcoef(PICTURE[..., 1].ravel(), seen[..., 1].ravel())[0, 1]) < 0.1


def test_patch_norms_show_a_thumbnail():
    grey = PICTURE[..., 1]
    page = upload(grey, variant="paper")
    assert psnr_db(grey, sparse_leaks.from_patch_norms(page)[..., 0], 255) > 23


def test_a_known_picture_is_recognised_through_the_shuffle():
    page = upload(PICTURE)
    others = [sparse_leaks.guess_distance(page, photograph(120, 150, seed, colour=True)) for seed in (1, 2, 3)]
    assert sparse_leaks.guess_distance(page, PICTURE) < 0.002 < 0.02 < min(others)
