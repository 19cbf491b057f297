"""The laws of the segmented polar code."""

import functools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from blindpress.codes.polar import bits, decoder, design, lengths
from blindpress.codes.polar.code import BLIND, Code
from blindpress.codes.polar.syndrome import shrink, transform

CODES = [Code(32, 8, 256), Code(96, 3, 400), BLIND]
seeds = st.integers(0, 2**32)


def packed(plain):
    return bits.from_bytes(np.packbits(plain, bitorder="little"))


def unpacked(words, count):
    return np.unpackbits(words.view(np.uint8), count=count, bitorder="little")


def source(random, size, spread):
    """Return LLRs, and bits that follow them."""
    llrs = random.normal(0, spread, size).clip(-20, 20)
    return np.rint(32 * llrs).astype(np.int16), (random.random(size) < 1 / (1 + 2**llrs)).astype(np.uint8)


def syndrome_of(block, grade, kept, code):
    target = bits.new_words(kept.sum())
    shrink(packed(block), np.array([len(block)]), np.array([grade]), kept, code, design.ranking()[0], target)
    return target


@given(seeds, st.integers(6, 9))
def test_the_transform_is_the_kronecker_power(seed, stages):
    plain = np.random.default_rng(seed).integers(0, 2, 2**stages, np.uint8)
    words = packed(plain)[:-2].copy()
    transform(words)
    matrix = functools.reduce(np.kron, [np.array([[1, 0], [1, 1]])] * stages)
    np.testing.assert_array_equal(unpacked(words, len(plain)), plain @ matrix % 2)


@pytest.mark.parametrize("size", 2 ** np.arange(6, 14))
def test_every_node_begins_with_its_lowest_rank_and_ends_with_its_highest(size):
    order, ranks = design.ranking()[:, size : 2 * size]
    np.testing.assert_array_equal(ranks[order], np.arange(size))
    for span in 2 ** np.arange(1, int(size).bit_length()):
        nodes = ranks.reshape(-1, span)
        np.testing.assert_array_equal(nodes[:, [0, -1]].T, [nodes.min(1), nodes.max(1)])


@given(st.integers(1, 20_000))
def test_padding_gives_each_bit_a_place_of_its_own(size):
    places = design.places(size)
    assert len(set(places)) == size
    assert places.max() < max(2 * size, 64)


@given(seeds, st.integers(200, 5000), st.sampled_from(CODES))
def test_the_keystream_cancels_out_of_the_syndrome(seed, size, code):
    random = np.random.default_rng(seed)
    llrs, plain = source(random, size, 4)
    keystream = random.integers(0, 2, size, np.uint8)
    shape = *decoder.measure(llrs, plain, design.ranking(), code, 2), code
    assert syndrome_of(keystream, *shape).any()
    np.testing.assert_array_equal(
        syndrome_of(plain ^ keystream, *shape) ^ syndrome_of(keystream, *shape), syndrome_of(plain, *shape)
    )


@settings(max_examples=300)
@given(seeds, st.integers(1, 20_000), st.sampled_from([0.02, 1, 3, 10, 100]), st.sampled_from(CODES), st.booleans())
def test_measured_lengths_decode_under_any_keystream(seed, size, spread, code, misled):
    random = np.random.default_rng(seed)
    llrs, plain = source(random, size, spread)
    if misled:  # Coarse LLRs make ties, and some of them are confidently wrong.
        llrs = llrs // 64 * 64 * np.where(random.random(size) < 0.01, -1, 1).astype(np.int16)
    grade, kept = decoder.measure(llrs, plain, design.ranking(), code, 2)
    keystream = random.integers(0, 2, size, np.uint8)
    syndrome = syndrome_of(plain ^ keystream, grade, kept, code)
    if grade == design.UNCODED:
        found = unpacked(syndrome, size) ^ keystream
    else:
        found = decoder.decode(llrs, keystream, grade, kept, syndrome, 0, design.ranking(), code)
    np.testing.assert_array_equal(found, plain)


@pytest.mark.parametrize("spread", [1, 4, 12])
def test_syndromes_come_within_a_few_percent_of_the_information(spread):
    llrs, plain = source(np.random.default_rng(0), 1 << 16, spread)
    information = np.logaddexp2(0, np.where(plain, llrs, -llrs) / 32).sum()
    _, kept = decoder.measure(llrs, plain, design.ranking(), Code(96, 4, 400), 0)
    assert 0.99 < kept.sum() / information < 1.03


def transcribe(words, writing, sizes, grades, kept, code):
    firsts = np.empty(len(sizes) + 1, np.int64)
    used = lengths.transcribe(words, writing, sizes, np.arange(len(sizes)) - 1, grades, kept, firsts, code)
    return used, firsts


@given(seeds, st.lists(st.integers(1, 9000), min_size=1, max_size=6), st.sampled_from(CODES))
def test_lengths_are_read_as_they_were_written(seed, sizes, code):
    random, sizes = np.random.default_rng(seed), np.array(sizes)
    blocks = [source(random, size, 2 ** random.uniform(-3, 7)) for size in sizes]
    grades, kept = zip(*(decoder.measure(*block, design.ranking(), code, 2) for block in blocks), strict=True)
    grades, kept = np.array(grades), np.concatenate(kept)
    words = bits.new_words(lengths.MOST_BITS_PER_NUMBER * (len(grades) + len(kept)))
    written, _ = transcribe(words, True, sizes, grades.copy(), kept.copy(), code)

    read_grades, read_kept = np.zeros_like(grades), np.zeros_like(kept)
    assert transcribe(words, False, sizes, read_grades, read_kept, code)[0] == written > 0
    assert (read_grades.tolist(), read_kept.tolist()) == (grades.tolist(), kept.tolist())


@settings(max_examples=500)
@given(st.binary(max_size=60), st.integers(1, 3000))
def test_any_bytes_are_refused_or_give_lengths_within_the_block(data, size):
    grades, kept = np.zeros(1, np.int64), np.zeros(64, np.int64)
    used, firsts = transcribe(bits.from_bytes(data + bytes(8)), False, np.array([size]), grades, kept, CODES[1])
    if used != lengths.MALFORMED:
        assert 0 <= grades[0] <= design.UNCODED
        assert kept.min() >= 0
        assert kept[: firsts[1]].sum() <= max(2 * size, 64)
