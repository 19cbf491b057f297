"""Recipients change, and nothing else does."""

import io
import json
import os
from pathlib import Path

import numpy as np
import pytest
from images.pictures import saved
from originals.sources import fax, photo
from support import ending, flipped, take_apart

import blindpress as bp


@pytest.fixture(scope="module")
def colleague():
    return bp.Key.generate()


def test_recipients_are_set_or_added_under_the_same_id_and_receipt(key, colleague):
    sealed = bp.encrypt(fax(), key, offers="none")
    receipt = bp.receipt(sealed, key)
    shared, handed = bp.rekey(sealed, key, add=colleague.recipient), bp.rekey(sealed, key, recipients=[colleague])
    for rekeyed, holder in (shared, key), (shared, colleague), (handed, colleague):
        assert bp.info(rekeyed).id == bp.info(sealed).id
        assert (take_apart(rekeyed)[1], ending(rekeyed)) == (take_apart(sealed)[1], ending(sealed))
        assert bytes(bp.decrypt(bp.compress(rekeyed, receipt=receipt), holder)) == fax()
    with pytest.raises(bp.WrongKeyError):
        bp.decrypt(handed, key)


def test_a_damaged_file_is_not_rekeyed(small, key, colleague):
    for options in {}, {"fresh": True}:
        with pytest.raises(bp.DamagedError):
            bp.rekey(flipped(small, len(small) - 30), key, recipients=colleague, **options)


@pytest.mark.parametrize(
    ("source", "options", "cut"),
    [
        (fax(pages=2), {}, {}),
        (fax(pages=2), {}, {"pages": 2}),
        (saved(photo(colour=True), "PNG", compress_level=0), {"effort": "fast"}, {}),
        (saved(photo(), "PNG") + b"a video", {"images_only": True}, {}),
        (fax(), {}, {"offer": "half"}),
        (b"words", {}, {}),
    ],
    ids=["spans", "extract", "recoded", "pictures", "preview", "stored"],
)
def test_a_fresh_file_gives_what_the_old_one_did_and_no_more(source, options, cut, key, colleague, tmp_path):
    (path := tmp_path / "café.x").write_bytes(source)
    os.utime(path, (0, 10**9))
    old = bp.compress(bp.encrypt(path, key, **options), **cut)
    new = bp.rekey(old, key, recipients=colleague, fresh=True)
    before, after = bp.decrypt(old, key), bp.decrypt(new, colleague)
    assert (after.fidelity, after.exact, after.info) == (before.fidelity, before.exact, before.info)
    assert bytes(after) == bytes(before)
    assert bp.Decryption(io.BytesIO(new), colleague).description.modified_ns == 10**18
    assert key.unwrap(take_apart(old)[0].envelopes) != colleague.unwrap(take_apart(new)[0].envelopes)


def test_a_fresh_file_keeps_its_offers_and_its_effort(key):
    old = bp.encrypt(photo(), key, offers="all", effort="fast")
    before, after = bp.info(old), bp.info(bp.rekey(old, key, recipients=key, fresh=True))
    assert after.pages[0].model == before.pages[0].model
    assert after.offers[-1].bytes < after.bytes


def test_a_signature_is_never_lost_unasked(key, signers, scan):
    signed = bp.encrypt(scan, key, sign=signers / "scanner")
    with pytest.raises(bp.UsageError, match="--drop-signature"):
        bp.rekey(signed, key, recipients=key, fresh=True)
    anew = bp.rekey(signed, key, recipients=key, fresh=True, sign=signers / "other")
    np.testing.assert_array_equal(bp.decrypt(anew, key, signer=signers / "other.pub"), scan)
    assert bp.verify(bp.rekey(signed, key, recipients=key, fresh=True, drop_signature=True), key).signer is None


def test_a_store_is_rekeyed_and_a_rerun_knows_its_recipients(desk, command, colleague, key):
    Path("sealed").mkdir()
    for name in "ab":
        Path(f"sealed/{name}.blind").write_bytes(bp.encrypt(name.encode(), key))

    def rekey(recipient):
        finished = command("rekey sealed -k my.key -o new --json --threads 1 -r", recipient)
        assert "cannot take a file from someone who has had it" in finished.err
        return {json.loads(line)["status"] for line in finished.out.splitlines()}

    assert [rekey(each.recipient) for each in (colleague, colleague, key)] == [{"done"}, {"skipped"}, {"failed"}]
    assert bytes(bp.decrypt("new/b.blind", colleague)) == b"b"
