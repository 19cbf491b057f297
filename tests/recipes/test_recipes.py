import io
import itertools
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from support import flipped, put_together, run_python, take_apart

import blindpress as bp
from blindpress.schemes.budget import best_that_fit


def test_every_public_name_exists():
    assert all(getattr(bp, name) for name in bp.__all__)
    assert not hasattr(bp, "nonsense")


def test_a_file_may_be_bytes_a_path_or_a_stream(sealed, small, tmp_path):
    (tmp_path / "page.blind").write_bytes(sealed)
    stream = io.BytesIO(b"before" + sealed)
    stream.seek(6)
    for source in (bytearray(sealed), memoryview(sealed), tmp_path / "page.blind", stream):
        assert bp.compress(source) == small


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda page, data, key: bp.encrypt(page, key, scheme="zip"), "no scheme 'zip'"),
        (lambda page, data, key: bp.encrypt(page, key, offers="some"), "offers is 'some'"),
        (lambda page, data, key: bp.encrypt(page, key, ofers="all"), "no option 'ofers'"),
        (lambda page, data, key: bp.encrypt(page, key, scheme="sparse", variant="x"), "'variant' is wrong"),
        (lambda page, data, key: bp.encrypt(page, []), "no one to encrypt to"),
        (lambda page, data, key: bp.encrypt(page, None), "not a key"),
        (lambda page, data, key: bp.compress(data, sparsity=4), "belongs to sparse"),
        (lambda page, data, key: bp.compress(data, offer="half", bpp=1), "only one"),
        (lambda page, data, key: bp.compress(data, bpp=float("nan")), "above 0"),
        (lambda page, data, key: bp.compress(data, max_bytes=0), "above 0"),
        (lambda page, data, key: bp.compress(data, threads=0), "threads"),
        (lambda page, data, key: bp.compress(page), "cannot read from"),
        (lambda page, data, key: bp.decrypt(data, key.recipient), "not a key"),
        (lambda page, data, key: bp.decrypt(data, key, page=0), "no page 0"),
        (lambda page, data, key: bp.decrypt(data, key, require="good"), "require"),
    ],
)
def test_a_mistaken_call_is_explained(call, message, scan, small, key):
    with pytest.raises(bp.UsageError, match=message):
        call(scan, small, key)


def test_info_gives_the_true_size_of_every_offer(book, book_pages):
    found = bp.info(book)
    assert [(page.height, page.width) for page in found.pages] == [page.shape for page in book_pages]
    assert {"quarter", "half", "exact"} <= {offer.name for offer in found.offers}
    for offer in found.offers:
        cut = bp.compress(book, offer=offer.name)
        assert (len(cut), bp.info(cut).id) == (offer.bytes, found.id)
        assert offer.bpp == 8 * len(cut) / sum(page.size for page in book_pages)


def test_a_budget_takes_the_best_offers_that_fit(book, key):
    sizes = [offer.bytes for offer in bp.info(book).offers]
    assert bp.compress(book, max_bytes=sizes[-1]) == bp.compress(book, bpp=50) == book
    for budget in range(sizes[0], sizes[-1], 211):
        cut = bp.compress(book, max_bytes=budget)
        assert max(size for size in sizes if size <= budget) * 0.8 < len(cut) <= budget
    assert bp.verify(cut, key).verified
    with pytest.raises(bp.OfferError):
        bp.compress(book, max_bytes=100)


@given(st.lists(st.lists(st.integers(1, 50), min_size=1, max_size=4), min_size=1, max_size=4), st.integers(0, 150))
def test_no_page_could_take_a_better_offer_within_the_budget(sizes, budget):
    choices = best_that_fit(sizes, budget)
    if choices is None:
        assert min(map(sum, itertools.product(*sizes))) > budget
        return
    spare = budget - sum(page[choice] for page, choice in zip(sizes, choices, strict=True))
    assert spare >= 0
    for page, choice in zip(sizes, choices, strict=True):
        assert all(better - page[choice] > spare for better in page[choice + 1 :])


def test_a_blind_cut_keeps_the_whole_file_within_the_rate(book_pages, key):
    cut = bp.compress(bp.encrypt(book_pages, key, offers="none"), bpp=0.8)
    assert 8 * len(cut) <= 0.8 * sum(page.size for page in book_pages)
    assert bp.decrypt(cut, key).verified


def test_a_receipt_lets_the_relay_cut_exactly(book_pages, key, sealed):
    bare = bp.encrypt(book_pages, key.recipient, offers="none")
    receipt = bp.receipt(bare, key)
    small = bp.compress(bare, receipt=receipt)
    assert len(small) < len(bare)
    assert bp.verify(small, key, against=book_pages, require="exact").exact
    with pytest.raises(bp.OfferError, match="another file"):
        bp.compress(sealed, receipt=receipt)
    with pytest.raises(bp.DamagedError):
        bp.compress(bare, receipt=receipt + b"\0")


def test_a_receipt_is_issued_only_for_a_file_that_verifies(scan, key):
    manifest, [(header, sections)] = take_apart(bp.encrypt(scan, key, offers="none"))
    sections[-1] = flipped(sections[-1], len(sections[-1]) // 2)
    with pytest.raises(bp.TamperedError):
        bp.receipt(put_together(manifest, [(header, sections)]), key)


def test_one_page_decodes_alone_even_beside_a_damaged_one(book, book_pages, key):
    np.testing.assert_array_equal(bp.decrypt(flipped(book, len(book) - 1), key, page=2), book_pages[1])
    with pytest.raises(bp.UsageError, match="3 pages"):
        np.asarray(bp.decrypt(book, key))


def test_salvage_returns_the_pages_and_levels_that_verify(book, book_pages, key):
    assert bp.decrypt(book, key, salvage=True).exact
    first_header = len(take_apart(book)[0].encode())
    damaged = flipped(flipped(book, first_header), len(book) - 1)
    result = bp.decrypt(damaged, key, salvage=True)
    assert (result.exact, result.verified, len(result.pages)) == (False, True, 2)
    np.testing.assert_array_equal(result.pages[0], book_pages[1])
    assert [loss.split()[:3] for loss in result.lost] == [["page", "1", "is"], ["page", "3", "keeps"]]
    for data, options in [(book[: first_header + 5], {}), (damaged, {"require": "exact"})]:
        with pytest.raises(bp.DamagedError, match="can be salvaged"):
            bp.decrypt(data, key, salvage=True, **options)


def test_verify_compares_pixels_pages_and_metadata(desk, small, scan, key):
    assert bp.verify(small, key, against=scan).exact
    assert bp.verify(bp.encrypt("page.tif", key), key, against=scan).exact
    changed = scan.copy()
    changed[-1, -1] ^= True
    for other, message in [(changed, "pixels"), ([scan, scan], "1 page, and the image 2"), ("page.tif", "metadata")]:
        with pytest.raises(bp.MismatchError, match=message):
            bp.verify(small, key, against=other)


def test_a_result_is_saved_privately_and_replaces_nothing(desk, small, scan, key):
    result = bp.decrypt(small, key)
    result.save("back.png")
    assert (desk / "back.png").stat().st_mode & 0o077 == 0
    np.testing.assert_array_equal(Image.open("back.png"), scan)
    with pytest.raises(bp.FileAccessError, match="already exists"):
        result.save("back.png")


def test_progress_rises_to_one(book, key):
    seen = []
    bp.decrypt(book, key, progress=seen.append, threads=1)
    assert seen == sorted(seen)
    assert seen[-1] == 1


def test_a_long_document_streams_in_flat_memory(scan, key, tmp_path):
    def peak(count):
        page = Image.fromarray(scan)
        page.save(tmp_path / "long.tif", save_all=True, append_images=[page] * (count - 1))
        with (tmp_path / "long.blind").open("wb") as file:
            tracemalloc.start()
            bp.encrypt_to(file, tmp_path / "long.tif", key, offers="none", threads=1)
        bp.verify(tmp_path / "long.blind", key, threads=1)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(1)
    assert peak(40) < peak(4) + 8 * scan.size


def test_it_works_after_a_fork_and_on_one_cpu(desk):
    script = """
import os, sys
import blindpress as bp
key = bp.Key.load("my.key")
def trip():
    return bp.verify(bp.compress(bp.encrypt("page.tif", key)), key, against="page.tif").exact
assert trip()
if not os.fork():
    assert trip()
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    os._exit(0 if trip() else 1)
print(os.wait()[1])
"""
    assert run_python(script).strip() == "0"


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_pages_that_are_coded_at_once_keep_their_order_and_finish_the_progress(book_pages, key, threads):
    pages, encrypting, decrypting = [*book_pages, *book_pages[::-1], book_pages[1]], [], []
    small = bp.compress(bp.encrypt(pages, key, threads=threads, progress=encrypting.append))
    result = bp.decrypt(small, key, threads=threads, progress=decrypting.append)
    for found, page in zip(result.pages, pages, strict=True):
        np.testing.assert_array_equal(found, page)
    assert 0 < encrypting[0] < encrypting[-1] == max(encrypting) == 1
    assert 0 < decrypting[0] < decrypting[-1] == max(decrypting) == 1


@pytest.mark.parametrize("wrong", [object(), 1.5, [None], {}], ids=lambda wrong: type(wrong).__name__)
def test_a_wrong_argument_of_any_recipe_raises_our_error(wrong, scan, small, key):
    shared = ["threads", "progress"]
    guards = [*shared, "require", "signer"]
    recipes = {
        bp.encrypt: ((scan, key), [*shared, "scheme", "offers", "effort", "keep_bytes", "compress", "sign", "name"]),
        bp.compress: ((small,), [*shared, "offer", "receipt", "pages"]),
        bp.decrypt: ((small, key), [*guards, "page", "salvage"]),
        bp.verify: ((small, key), [*guards, "against", "images_only"]),
        bp.receipt: ((small, key), shared),
        bp.rekey: ((small, key), ["recipients", "add", "fresh"]),
        bp.qualities: ((small, key), []),
        bp.info: ((small,), []),
    }
    for recipe, (usual, names) in recipes.items():
        for place in range(len(usual)):
            with pytest.raises(bp.Error):
                recipe(*usual[:place], wrong, *usual[place + 1 :])
        for name in names:
            with pytest.raises(bp.Error):
                recipe(*usual, **{name: wrong})
