"""The fuzzer's harness on seeded mutations, so that it keeps working and what it has covered stays covered."""

import random
import runpy
from pathlib import Path

import pytest

HARNESS = runpy.run_path(str(Path(__file__).parents[2] / "fuzz" / "harness.py"))
JPEG = runpy.run_path(str(Path(__file__).parents[2] / "fuzz" / "jpeg.py"))


@pytest.fixture(scope="module")
def seeds(key):
    return list(HARNESS["seeds"](key, ["layered"]))


def test_the_harness_rebuilds_the_very_file(small, key):
    body = HARNESS["unframed"](small, key).partition(HARNESS["RECEIPT"])[0]
    assert HARNESS["framed"](body, b"", key)[0] == small


def test_mutations_behind_good_checksums_give_only_our_errors(seeds, key):
    chance = random.Random(0)
    accepted = []
    for seed in seeds * 2:
        position = chance.randrange(max(seed.find(HARNESS["PAGE"]), 0) or seed.index(HARNESS["ENDING"]), len(seed))
        mutated = seed[:position] + chance.randbytes(chance.randrange(3)) + seed[position + chance.randrange(3) :]
        accepted.append(HARNESS["exercise"](mutated, key))
    assert set(accepted) == {True, False}


def test_mutations_of_jpeg_streams_and_recipes_give_only_our_errors():
    chance, seeds = random.Random(0), list(JPEG["seeds"](None, None))
    assert all(JPEG["exercise"](seed, None) for seed in seeds)
    places = [(seed, chance.randrange(1, len(seed))) for seed in seeds * 20]
    assert {JPEG["exercise"](seed[:at] + chance.randbytes(1) + seed[at + 1 :], None) for seed, at in places} == {0, 1}
