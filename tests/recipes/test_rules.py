"""The rules of the design, on the default scheme."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from support import flipped, put_together, run_python, take_apart

import blindpress as bp
from blindpress.container import limits, records
from blindpress.container.page import Geometry
from blindpress.crypto.file_key import FileKey

RANDOM = np.random.default_rng(0)
AWKWARD = {
    "noise": RANDOM.random((150, 201)) < 0.5,
    "blank": np.ones((150, 201), bool),
    "black": np.zeros((150, 201), bool),
    "dithered": RANDOM.random((150, 201)) < np.linspace(0, 1, 201),
    "one pixel": np.ones((1, 1), bool),
    "one row": RANDOM.random((1, 10_000)) < 0.1,
    "one column": RANDOM.random((10_000, 1)) < 0.1,
}
HEADER_AND_TAGS = 1000


@pytest.mark.parametrize("scheme", ["layered", "mrf"])
def test_rule_1_the_relay_loads_no_key_handling_and_no_model(scheme, scan, key, tmp_path):
    (tmp_path / "page.blind").write_bytes(bp.encrypt(scan, key, scheme=scheme))
    script = """
import sys
opened = []
sys.addaudithook(lambda event, arguments: event == "open" and opened.append(str(arguments[0])))
from blindpress.cli.main import main
assert main(["compress", "page.blind", "-o", "small.blind"]) == 0
print(*sys.modules, *opened, sep="\\n")
"""
    loaded = run_python(script, cwd=tmp_path).splitlines()
    assert f"blindpress.schemes.{scheme}.relay" in loaded
    forbidden = (
        "blindpress.crypto",
        "blindpress.restore",
        "blindpress.images",
        "pyrage",
        "cryptography",
        "onnxruntime",
    )
    assert not [name for name in loaded if name.startswith(forbidden) or name.endswith((".npz", ".npy", ".onnx"))]
    assert not [
        name for name in loaded if name.startswith("blindpress.") and {"owner", "receiver"} & {*name.split(".")}
    ]


@pytest.mark.parametrize("name", AWKWARD)
def test_rule_2_any_image_comes_back_exactly_and_hardly_grows(name, key):
    image = AWKWARD[name]
    small = bp.compress(bp.encrypt(image, key))
    result = bp.decrypt(small, key, require="exact")
    assert (result.exact, result.verified, np.asarray(result).dtype) == (True, True, bool)
    np.testing.assert_array_equal(result, image)
    assert len(small) <= image.size / 8 + HEADER_AND_TAGS


def test_rule_2_twice_equals_once(sealed, small):
    assert len(small) < len(sealed)
    assert bp.compress(small) == small == bp.compress(sealed, offer="exact")


def test_rule_2_bits_that_are_gone_cannot_be_asked_for(sealed, scan, key):
    half = bp.compress(sealed, offer="half")
    for data, options in [(half, {}), (half, {"offer": "exact"}), (bp.encrypt(scan, key, offers="none"), {})]:
        with pytest.raises(bp.OfferError) as caught:
            bp.compress(data, **options)
        assert caught.value.hint


def test_rule_2_leakage_must_be_asked_for_by_name(scan, key):
    with pytest.raises(bp.LeakageError, match="allow-leakage"):
        bp.encrypt(scan, key, scheme="sparse")


def test_rule_2_the_name_and_the_metadata_are_hidden(desk, key):
    sealed = bp.encrypt("page.tif", key)
    assert b"page.tif" not in sealed
    assert bp.decrypt(sealed, key).info.name == "page.tif"


@given(st.data())
def test_rule_4_damage_is_told_from_a_wrong_key(book, key, data):
    position = data.draw(st.integers(0, len(book) - 1))
    damaged = data.draw(st.sampled_from([flipped(book, position, position % 8), book[:position], book + b"\0"]))
    for holder in (key, bp.Key.generate()):
        with pytest.raises(bp.FormatError):
            bp.decrypt(damaged, holder)


@settings(max_examples=60)
@given(st.data())
def test_rule_4_a_relay_that_repairs_the_checksums_cannot_change_the_picture(small, scan, key, data):
    manifest, [(header, sections)] = take_apart(small)
    index = data.draw(st.sampled_from([index for index, section in enumerate(sections) if section]))
    position = data.draw(st.integers(0, len(sections[index]) - 1))
    sections[index] = flipped(sections[index], position, data.draw(st.integers(0, 7)))
    try:
        result = bp.decrypt(put_together(manifest, [(header, sections)]), key)
    except bp.Error:
        return
    np.testing.assert_array_equal(result, scan)  # A bit of padding


def test_rule_4_the_manifest_and_the_pages_cannot_be_rearranged(book, book_pages, key):
    manifest, pages = take_apart(book)
    (first, first_sections), (second, second_sections), third = pages
    foreign = take_apart(bp.compress(bp.encrypt(book_pages, key)))[1]
    forgeries = [
        (replace(manifest, page_count=2), pages[:2]),
        (replace(manifest, scheme="mrf"), pages),
        (replace(manifest, metadata=flipped(manifest.metadata, 0)), pages),
        (manifest, [(replace(second, index=0), second_sections), (replace(first, index=1), first_sections), third]),
        (manifest, [*pages[:2], foreign[2]]),
        (manifest, [(replace(first, geometry=replace(first.geometry, width=199)), first_sections), *pages[1:]]),
        (manifest, [(replace(first, model=b"other"), first_sections), *pages[1:]]),
        (manifest, [(replace(first, parameters=first.parameters + b"\0"), first_sections), *pages[1:]]),
    ]
    for forgery in forgeries:
        with pytest.raises(bp.TamperedError):
            bp.decrypt(put_together(*forgery), key)
    for missing in (pages[:2], pages[1:], pages[::-1]):
        with pytest.raises(bp.DamagedError):
            bp.decrypt(put_together(manifest, missing), key)


def test_rule_4_a_lower_offer_announces_itself(sealed, scan, key, caplog):
    half = bp.compress(sealed, offer="half")
    with caplog.at_level("INFO", "blindpress"):
        result = bp.decrypt(half, key)
    assert (result.exact, result.verified, result.offer) == (False, True, "half")
    assert np.asarray(result).shape == (scan.shape[0] // 2, scan.shape[1] // 2)
    assert "lossy (half)" in caplog.text
    with pytest.raises(bp.OfferError, match="lossy"):
        bp.decrypt(half, key, require="exact")


def test_rule_5_no_keystream_is_used_twice(key):
    blank = np.ones((128, 128), bool)
    streams, ciphertexts = set(), []
    for _ in range(2):
        manifest, pages = take_apart(bp.encrypt([blank, blank], key, offers="none"))
        secrets = [FileKey.unlock(manifest, key)[0].page_secrets(index) for index in range(2)]
        streams |= {each.keystream(label, 16).tobytes() for each in secrets for label in "ab"}
        ciphertexts += [np.unpackbits(np.frombuffer(max(sections, key=len), np.uint8)) for _, sections in pages]
    assert len(streams) == 8
    for other in ciphertexts[1:]:
        assert 0.45 < np.mean(ciphertexts[0] ^ other) < 0.55


def test_rule_6_threads_change_nothing(sealed, small, scan, key):
    for threads in (1, 3):
        assert bp.compress(sealed, threads=threads) == small
        np.testing.assert_array_equal(bp.decrypt(small, key, threads=threads), scan)


def test_rule_7_a_file_cannot_order_unbounded_work(small, key):
    manifest, [(header, sections)] = take_apart(small)
    start = manifest.encode() + header.encode()
    shapes = [(2**20, 2**20, 1, 1), (1, 2**40, 1, 1), (0, 5, 1, 1), (-5, -5, 1, 1), (5, 5, 5, 8), (5, 5, 1, 17)]
    greedy = [
        *(put_together(manifest, [(replace(header, geometry=Geometry(*shape)), sections)]) for shape in shapes),
        replace(manifest, page_count=limits.MAX_PAGES + 1).encode(),
        replace(manifest, envelopes=(b"age" + b"\n-> X25519" * 100,)).encode(),
        replace(manifest, envelopes=(bytes(limits.MAX_ENVELOPE_BYTES + 1),)).encode(),
        start + records.record(bytes(limits.MAX_SECTIONS + 1)),
        start + records.table([2**40]),
        manifest.encode() + records.varint(2**40),
        manifest.encode() + records.varint(limits.MAX_RECORD_BYTES),
    ]
    recipes = [bp.info, bp.compress, lambda data, decrypt=bp.decrypt: decrypt(data, key)]
    tracemalloc.start()
    try:
        for data in greedy:
            for recipe in recipes:
                with pytest.raises((bp.LimitError, bp.DamagedError)):
                    recipe(data)
        assert tracemalloc.get_traced_memory()[1] < 5_000_000
    finally:
        tracemalloc.stop()


def test_rule_7_the_owner_is_held_to_the_same_limits(scan, key):
    with pytest.raises(bp.LimitError):
        bp.encrypt(np.broadcast_to(np.True_, (40_000, 40_000)), key)
    with pytest.raises(bp.LimitError, match="recipients"):
        bp.encrypt(scan, [bp.Key.generate() for _ in range(limits.MAX_RECIPIENTS + 1)])
    crowd = [bp.Key.generate() for _ in range(limits.MAX_RECIPIENTS)]
    assert bp.verify(bp.encrypt(scan, crowd), crowd[-1]).exact
