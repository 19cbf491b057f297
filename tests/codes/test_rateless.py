"""The syndrome that grows on request."""

import hashlib

import numpy as np
import pytest

from blindpress.codes.polar import rateless

SIZES = [1, 63, 64, 1000, 4096, rateless.LONGEST_BLOCK]


def noise(size, chance, seed):
    return (np.random.default_rng(seed).random(size) < chance).astype(np.uint8)


@pytest.mark.parametrize("size", SIZES)
def test_the_stream_is_linear_and_determines_the_block_whatever_the_odds(size):
    first, second = noise(size, 0.5, 1), noise(size, 0.5, 2)
    streams = [np.frombuffer(rateless.stream(block), np.uint8) for block in (first, second, first ^ second)]
    assert np.array_equal(streams[0] ^ streams[1], streams[2])
    assert len(streams[0]) == rateless.stream_bytes(size)
    assert np.array_equal(rateless.decode(np.where(first, 640, -640).astype(np.int16), streams[0].tobytes()), first)


def test_the_check_is_as_the_documentation_says():
    block = noise(128, 0.5, 0)
    weights = np.frombuffer(hashlib.shake_128(b"blindpress check").digest(512), np.uint8).reshape(-1, 4)
    assert rateless.stream(block)[:3] == np.bitwise_xor.reduce(weights[block == 1, :3]).tobytes()


@pytest.mark.parametrize("size", SIZES[3:])
def test_a_prefix_decodes_above_the_entropy_and_is_refused_below(size):
    mask = noise(size, 0.5, 3)
    block, llrs = noise(size, 0.05, 4) ^ mask, np.where(mask, -136, 136).astype(np.int16)
    stream, entropy_bytes = rateless.stream(block), 0.286 * size / 8
    assert np.array_equal(rateless.decode(llrs, stream[: int(1.5 * entropy_bytes)]), block)
    for length in 0, rateless.CHECK_BYTES, rateless.CHECK_BYTES + 1, int(0.7 * entropy_bytes):
        assert rateless.decode(llrs, stream[:length]) is None
