"""A signature outlives every cut, and binds the pixels even against another recipient."""

import io
import os
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace
from originals.sources import fax, photo
from support import ending, put_together

import blindpress as bp
from blindpress.container.reader import Container
from blindpress.crypto.file_key import FileKey
from blindpress.originals.description import Closing


@pytest.fixture(scope="module")
def sign(key, signers):
    return lambda source, **options: bp.encrypt(source, key, sign=signers / "scanner", **options)


@pytest.fixture(scope="module")
def check(key, signers):
    return lambda sealed, **options: bp.decrypt(sealed, key, signer=signers / "scanner.pub", **options)


def pages_of(sealed):
    container = Container(io.BytesIO(sealed))
    return container.manifest, [(header, page.sections, page.proof) for header, page in container.pages()]


def under_the_key_of(sealed, key, make):
    """Return what a recipient, who knows the file key, gets by calling `make` as though it were the owner."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(FileKey, "generate", lambda: FileKey.unlock(pages_of(sealed)[0], key)[0])
        return make()


def test_a_signature_survives_every_cut(sign, check, signers, key, scan, book_pages):
    signer = (signers / "scanner.pub").read_text().rpartition(" ")[0]
    files = [sign(fax(pages=2)), sign(photo(), offers="all"), sign(scan, scheme="mrf"), sign(b"words")]
    cuts = [bp.compress(each, offer=offer.name) for each in files for offer in bp.info(each).offers]
    unmeasured = sign(book_pages, offers="none")
    cuts += [unmeasured, bp.compress(unmeasured, receipt=bp.receipt(unmeasured, key)), bp.compress(unmeasured, bpp=1)]
    cuts += [bp.compress(bp.compress(files[0], offer="half"), offer="eighth", pages=2)]
    cuts += [bp.rekey(files[0], key, add=bp.Key.generate())]
    assert len(cuts) > 15
    assert {check(cut).signer for cut in cuts} == {signer}


def test_only_the_named_signers_pass(sign, signers, key, scan, small):
    signed, other = sign(scan), signers / "other.pub"
    with pytest.raises(bp.SignerError, match="signed by ssh-ed25519"):
        bp.decrypt(signed, key, signer=other)
    with pytest.raises(bp.SignerError, match="not signed"):
        bp.verify(small, key, signer=other, against=scan)
    assert bp.verify(signed, key, signer=[other, signers / "scanner.pub"]).signer


def test_the_relay_cannot_see_who_signed(sign, signers, scan):
    public = bp.Key.load(signers / "scanner").ssh_keys()[0].public_key().public_bytes_raw()
    assert public not in sign(scan)
    assert bp.info(sign(scan)).original is None


@pytest.mark.parametrize("count", [1, 9])
def test_a_signature_is_small(count, sign, key, scan):
    def overhead(sealed):
        """Leave out what varies by chance: the sections, and the wrapped key."""
        found, manifest = bp.info(sealed), pages_of(sealed)[0]
        return found.bytes - sum(page.bytes for page in found.pages) - len(manifest.envelopes[0])

    signed, unsigned = sign([scan] * count), bp.encrypt([scan] * count, key)
    for offer in ("exact", "half", "eighth"):
        added = overhead(bp.compress(signed, offer=offer)) - overhead(bp.compress(unsigned, offer=offer))
        assert added <= 250 + 40 * count


def test_swapped_dropped_and_replayed_pages_are_refused(sign, check, book_pages):
    signed = sign(book_pages)
    manifest, (first, second, third) = pages_of(signed)
    earlier = pages_of(sign(book_pages))[1][1]

    def moved(page, index):
        return replace(page[0], index=index), *page[1:]

    assert check(put_together(manifest, [first, second, third], ending(signed))).exact
    for changed, pages in [
        (manifest, [moved(second, 0), moved(first, 1), third]),
        (manifest, [first, second]),
        (replace(manifest, page_count=2), [first, second]),
        (manifest, [first, moved(first, 1), third]),
        (manifest, [first, earlier, third]),
    ]:
        with pytest.raises((bp.TamperedError, bp.DamagedError)):
            check(put_together(changed, pages, ending(signed)))


def test_another_recipient_cannot_change_the_pixels_or_the_bytes(sign, check, key, signers, scan):
    marked = scan.copy()
    marked[9, 9] ^= True
    for source, forged in [(scan, marked), (os.urandom(5000), os.urandom(5000))]:
        signed = sign(source)
        forgery = under_the_key_of(signed, key, lambda forged=forged: bp.encrypt(forged, key, sign=signers / "other"))
        assert bp.info(forgery).id == bp.info(signed).id
        trailers = (Container(io.BytesIO(each)).trailer.encode() for each in (forgery, signed))
        with pytest.raises(bp.TamperedError, match=r"was signed|SHA-256"):
            check(forgery.replace(*trailers))


def test_a_signature_cannot_be_moved_to_another_file(sign, check, key, signers, scan):
    signed, other = Container(io.BytesIO(sign(scan))), bp.encrypt(scan, key, sign=signers / "other")
    closing = FileKey.unlock(signed.manifest, key)[0].open_trailer(signed.trailer.metadata)
    container = Container(io.BytesIO(other))
    file_key = FileKey.unlock(container.manifest, key)[0]
    for moved, cause in (closing, "not this file's"), (Closing(b"").encode(), "missing"):
        trailer = replace(container.trailer, metadata=file_key.seal_trailer(moved))
        with pytest.raises(bp.TamperedError, match=cause):
            check(other.replace(container.trailer.encode(), trailer.encode()))


def test_the_commands_sign_and_demand_a_signer(desk, command, signers, scan):
    keys = [(signers / f"{name}.pub").read_text() for name in ("other", "scanner")]
    Path("trusted").write_text("\ufeff# ours\r\n" + " \r\n".join(keys), encoding="utf-8")
    assert command("encrypt page.tif -k my.key -o page.blind --sign", signers / "scanner").status == 0
    assert "signed by ssh-ed25519" in command("decrypt page.blind -k my.key --signer trusted -o back.tif").err
    np.testing.assert_equal(Path("back.tif").read_bytes(), Path("page.tif").read_bytes())
    refused = command("decrypt small.blind -k my.key --signer trusted -o no.png")
    assert (refused.status, "not signed" in refused.err, Path("no.png").exists()) == (1, True, False)
    assert "Ed25519" in command("encrypt page.tif -k my.key --sign my.key").err
