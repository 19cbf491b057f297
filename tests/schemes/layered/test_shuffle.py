"""The sender's packed shuffle and the receiver's slots, against the specification and against a uniform shuffle."""

import numpy as np
import pytest
from schemes.layered.second.container import Page, unpack
from schemes.layered.second.pyramid import shuffle

from blindpress.crypto.secrets import PageSecrets
from blindpress.schemes.layered.cipher import Cipher
from blindpress.schemes.layered.layout import Pass, Stage

KEY = bytes(range(32))
SIZES = [5, 70_001, 300, 301, 1, 127, 128, 256, 65_536]


def cipher_of(passes, version=2, key=KEY):
    return Cipher([stage := Stage("exact", 1, passes)], PageSecrets(key, version)), stage


def specified(size, version=2):
    return shuffle(Page(0, 0, 0, 0, b"", b"", [], KEY, version), size)


def slots_under_many_keys(size, version, count):
    for seed in range(count):
        yield cipher_of([Pass(size, 1, 0)], version, seed.to_bytes(32))[0].shuffle.slots(size).astype(np.int64)


@pytest.mark.parametrize("version", [1, 2])
def test_slots_are_as_specified_whatever_sizes_came_before(version):
    cipher, _ = cipher_of([Pass(max(SIZES), 1, 0)], version)
    for size in SIZES:
        np.testing.assert_array_equal(cipher.shuffle.slots(size), specified(size, version))


@pytest.mark.parametrize("depth", [1, 3, 8, 9, 16])
@pytest.mark.parametrize("step", [1, 2, 3])
def test_the_sender_puts_each_bit_in_its_slot(depth, step):
    random, sizes = np.random.default_rng(0), [size for size in SIZES for _ in range(3)]
    kind = np.uint8 if depth <= 8 else np.uint16
    shapes = [(2 - size % 2, size // (2 - size % 2) * step) for size in sizes]
    passes = [random.integers(0, 2**depth, shape, kind)[:, step - 1 :: step] for shape in shapes]
    untouched, expected = [values.copy() for values in passes], []
    for values in passes:
        in_slots = values.ravel()[np.argsort(specified(values.size))]
        expected += [(in_slots >> plane) & 1 for plane in range(depth)]
    cipher, stage = cipher_of([Pass(size, depth, 0) for size in sizes])
    found = unpack(cipher.plaintext(stage, passes))
    np.testing.assert_array_equal(found[: stage.bits], np.concatenate(expected))
    assert not found[stage.bits :].any()
    assert all(map(np.array_equal, passes, untouched))


@pytest.mark.parametrize("version", [1, 2])
def test_every_sample_is_as_likely_in_any_slot(version):
    size, count = 300, 3000
    seen = np.zeros((size, size))
    for slots in slots_under_many_keys(size, version, count):
        seen[np.arange(size), slots] += 1
    assert seen.var() / seen.mean() == pytest.approx(1, abs=0.06)  # As of Poisson counts.


@pytest.mark.parametrize("version", [1, 2])
def test_a_codeword_tells_no_more_of_a_region_than_a_random_sample_would(version):
    """Its share of the ink strays from the page's as a hypergeometric count does, and at worst by 15 % more."""
    size, codeword, index = 1 << 17, 1 << 12, np.arange(1 << 17)
    inks = np.array([index < size // 2, index % 512 < 256, index % 2 == 0, index % 64 < 32])
    counts = [
        [np.bincount(slots[ink] // codeword) for ink in inks] for slots in slots_under_many_keys(size, version, 60)
    ]
    ratios = np.std(counts, axis=(0, 2)) / np.sqrt(codeword / 4 * (1 - codeword / size))
    assert (ratios < 1.15).all(), ratios
