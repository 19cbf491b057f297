"""The relay is blind: given the lengths, what it writes is a linear function of the ciphertext."""

import numpy as np
import pytest
from support import ending, put_together, take_apart

import blindpress as bp
from blindpress.container.page import StoredPage
from blindpress.lab import samples
from blindpress.schemes.layered.plan import Plan

PAGE, PHOTO = samples.document(200, 256), samples.photograph(96, 112, colour=True)


def sections_of(file):
    ((header, sections),) = take_apart(file)[1]
    page = StoredPage(header.geometry, header.model, header.parameters, sections)
    return Plan.of(page).sections(page)


def with_ciphertexts(file, ciphertexts):
    manifest, ((header, sections),) = take_apart(file)
    changed = [
        bytes(old[: len(old) - len(new)]) + new.tobytes() for old, new in zip(sections, ciphertexts, strict=True)
    ]
    return put_together(manifest, [(header, changed)], ending(file))


@pytest.mark.parametrize(
    ("picture", "owner", "relay"),
    [
        (PAGE, {}, {}),
        (PAGE, {"offers": "none"}, {"bpp": 0.6}),
        (PHOTO, {}, {"offer": "half"}),
        (PHOTO, {"offers": "all"}, {"bpp": 2}),
        (PAGE, {"scheme": "mrf", "preset": "tuned"}, {}),
    ],
    ids=["document", "blind cut", "photograph", "wavelet", "mrf"],
)
def test_the_cut_of_a_sum_of_ciphertexts_is_the_sum_of_their_cuts(picture, owner, relay, key):
    sealed, random = bp.encrypt(picture, key, **owner), np.random.default_rng(0)
    sizes = [0, PAGE.size // 8] if "scheme" in owner else [len(each.ciphertext) for each in sections_of(sealed)]
    a, b = ([random.integers(0, 256, size, np.uint8) for size in sizes] for _ in range(2))

    def cut(ciphertexts):
        for each in ciphertexts:
            each[-1:] = 0  # It may end in padding.
        small = bp.compress(with_ciphertexts(sealed, ciphertexts), **relay)
        return np.frombuffer(b"".join(take_apart(small)[1][0][1]), np.uint8)

    framing = cut([each ^ each for each in a])
    np.testing.assert_array_equal(cut(list(map(np.bitwise_xor, a, b))), cut(a) ^ cut(b) ^ framing)
    assert np.mean(framing != 0) < 0.25
    assert np.mean(cut(a) != cut(b)) > 0.75
