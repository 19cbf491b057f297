"""Listing files, and extracting pages with no key."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from originals.sources import fax, page

import blindpress as bp


@pytest.fixture(scope="module")
def five_pages(key):
    return bp.encrypt(fax(pages=5), key, effort="fast", compress=True)


def test_an_extract_verifies_says_which_pages_it_holds_and_is_never_exact(five_pages, key):
    extract = bp.compress(five_pages, pages="2-3,5")
    found, result = bp.info(extract), bp.decrypt(extract, key)
    assert ([each.number for each in found.pages], found.page_count, found.stored_bytes) == ([2, 3, 5], 5, 0)
    assert (found.id, found.offers[-1].bytes) == (bp.info(five_pages).id, len(extract))
    assert (result.verified, result.exact, result.fidelity, result.part) == (True, False, "less", "pages 2-3,5 of 5")
    np.testing.assert_array_equal([np.asarray(each) for each in result.pages], [page(1), page(2), page(4)])
    np.testing.assert_array_equal(bp.decrypt(bp.compress(extract, pages=5), key), page(4))
    np.testing.assert_array_equal(bp.decrypt(extract, key, page=3), page(2))
    assert bp.compress(five_pages, pages="1-") == five_pages
    for refused in (
        lambda: bp.decrypt(extract, key, require="exact"),
        lambda: bp.decrypt(extract, key, page="1-2"),
        lambda: bp.compress(extract, pages=1),
    ):
        with pytest.raises(bp.OfferError, match="pages 2-3,5 of 5"):
            refused()
    with pytest.raises(bp.MismatchError):
        bp.verify(extract, key, against=fax(pages=5))


@pytest.mark.parametrize("pages", ["0", "6", "3-2", "", "two", "1,,2", [1.5], "1-99999999999"])
def test_pages_that_do_not_exist_are_refused(pages, five_pages, key):
    for attempt in (lambda: bp.compress(five_pages, pages=pages), lambda: bp.decrypt(five_pages, key, page=pages)):
        with pytest.raises(bp.UsageError, match="page"):
            attempt()


def test_the_commands_extract_and_take_ranges(desk, command, five_pages):
    Path("book.blind").write_bytes(five_pages)
    assert command("compress book.blind --pages 2-3,5 -o part.blind").status == 0
    assert "pages 2-3 of 5" in command("info part.blind").out
    assert "pages 2-3,5 of 5" in command("verify part.blind -k my.key").out
    assert command("decrypt part.blind -k my.key -o a.tif").status == 0
    assert command("decrypt book.blind -k my.key --page 2-3,5 -o b.tif").status == 0
    assert Path("a.tif").read_bytes() == Path("b.tif").read_bytes()


def test_list_shows_names_dates_and_signers_only_to_a_key_holder(desk, command, signers, small):
    Path("papers").mkdir()
    for name, data in {"fax\x1b[2J.tif": fax(pages=2), "notes": b"words"}.items():
        Path("papers", name).write_bytes(data)
        os.utime(Path("papers", name), (0, 1_000_040_000))
    command("encrypt papers -k my.key -o sealed --opaque-names --threads 1 --sign", signers / "scanner")
    blind, keyed = (command(f"list sealed --json {flags}") for flags in ("", "-k my.key"))
    assert "notes" not in blind.out
    for line in map(json.loads, blind.out.splitlines()):
        assert line["offers"][-1]["bytes"] == len(bp.compress(Path("sealed", line["file"])))
    originals = {line["original"]["name"]: line for line in map(json.loads, keyed.out.splitlines())}
    assert {name: len(line["pages"]) for name, line in originals.items()} == {"fax\x1b[2J.tif": 2, "notes": 0}
    assert originals["notes"]["original"]["modified"] == 1_000_040_000
    assert originals["notes"]["original"]["signer"] in (signers / "scanner.pub").read_text()
    for shown in command("list sealed -k my.key"), command("info -k my.key", f"sealed/{originals['notes']['file']}"):
        assert all(word in shown.out for word in ("notes", "2001-09-09", "ssh-ed25519"))
        assert "\x1b" not in shown.out

    Path("sealed/torn.blind").write_bytes(small[:-1])
    Path("sealed/theirs.blind").write_bytes(bp.encrypt(b"words", bp.Key.generate()))
    listed = command("list sealed -k my.key")
    assert (listed.status, "torn.blind" in listed.err, "theirs.blind" in listed.out) == (1, True, True)
