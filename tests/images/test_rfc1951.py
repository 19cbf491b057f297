"""Any encoder's Deflate stream comes back from its choices, and choices from anywhere do no harm."""

import contextlib
import zlib

import imagecodecs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from blindpress.images.spans import rfc1951

RANDOM = np.random.default_rng(0)
PLAIN = RANDOM.bytes(70_000) + bytes(40_000) + RANDOM.geometric(0.3, 60_000).astype(np.uint8).tobytes()


def by_zlib(level, strategy=zlib.Z_DEFAULT_STRATEGY):
    deflater = zlib.compressobj(level, wbits=-15, strategy=strategy)
    first = deflater.compress(PLAIN[:99_999]) + deflater.flush(zlib.Z_SYNC_FLUSH)
    return first + deflater.compress(PLAIN[99_999:]) + deflater.flush()


@pytest.mark.parametrize(
    "stream",
    [by_zlib(0), by_zlib(1), by_zlib(9), by_zlib(6, zlib.Z_FIXED), imagecodecs.deflate_encode(PLAIN, 12, raw=True)],
    ids=["stored", "hasty", "thorough", "fixed codes", "libdeflate"],
)
def test_a_stream_comes_back(stream):
    assert rfc1951.put_together(*rfc1951.take_apart(bytes(stream), PLAIN), PLAIN) == stream


def test_most_of_zlibs_distances_need_not_be_stored():
    assert (rfc1951.take_apart(by_zlib(9), PLAIN)[1][:, 2] == rfc1951.NEAREST).mean() > 0.5


@given(st.binary(max_size=80), st.lists(st.tuples(*[st.integers(-1, 300)] * 3), max_size=5))
def test_any_choices_give_a_bounded_stream_or_an_error(header, matches):
    with contextlib.suppress(ValueError):
        stream = rfc1951.put_together([(header, 500)] * 2, np.array(matches, int).reshape(-1, 3), PLAIN[-1000:])
        assert len(stream) < 4000
