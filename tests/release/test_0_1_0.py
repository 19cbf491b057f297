"""What release 0.1.0 stored opens, whole, today. That release wrote the folder beside this file, once and for all."""

import hashlib
import io
import json
from pathlib import Path

import msgspec
import numpy as np
import pytest
from PIL import Image

import blindpress as bp
from blindpress.container.reader import Container

FOLDER = Path(__file__).with_name("0.1.0")
EXPECTED = json.loads((FOLDER / "expected.json").read_text())
WHOLE = {name: row for name, row in EXPECTED["files"].items() if "error" not in row}
BROKEN = {name: row["error"] for name, row in EXPECTED["files"].items() if "error" in row}
KEY = bp.Key.load(FOLDER / "test.key")


@pytest.fixture(autouse=True)
def _among_the_vectors(monkeypatch):
    monkeypatch.chdir(FOLDER)


def described(page):
    return {
        "shape": list(page.samples.shape),
        "samples": hashlib.sha256(page.samples.astype("<u2").tobytes()).hexdigest(),
        "info": hashlib.sha256(msgspec.msgpack.encode(page.info)).hexdigest()[:16],
    }


def test_the_vectors_are_those_that_the_release_wrote():
    digest = hashlib.sha256()
    for name in sorted(path.relative_to(FOLDER).as_posix() for path in FOLDER.rglob("*") if path.is_file()):
        digest.update(name.encode() + (FOLDER / name).read_bytes())
    assert digest.hexdigest() == "8aaba5b846d36f0b7b136b7be3dac6047d9bf5e5a5f451086c522bf362dee623"


@pytest.mark.parametrize("name", WHOLE)
def test_a_file_gives_what_it_gave(name):
    row = WHOLE[name]
    as_sampled = (
        {"smooth": False} if Container(io.BytesIO(Path(name).read_bytes())).manifest.scheme == "layered" else {}
    )
    result = bp.decrypt(name, KEY, **row.get("decrypt", {}), **as_sampled)
    assert (result.info.name, result.info.format) == (row["name"], row["format"])
    assert (result.exact, result.verified, result.offer) == (row["exact"], row["verified"], row["offer"])
    assert len(result.lost) == row["lost"]
    if "pages" in row:
        assert list(map(described, result.pages)) == row["pages"]
    else:  # These schemes compute in floating point, and their networks may improve.
        error = np.asarray(result).astype(float) - np.asarray(Image.open(Path("sources", row["source"])))
        assert 10 * np.log10(255**2 / np.mean(error**2)) > row["psnr_db"] - 0.5


@pytest.mark.parametrize("name", [name for name, row in WHOLE.items() if "id" in row])
def test_a_file_keeps_its_id_and_its_offers(name):
    found = bp.info(name)
    assert (found.id, {offer.name: offer.bytes for offer in found.offers}) == (WHOLE[name]["id"], WHOLE[name]["offers"])


@pytest.mark.parametrize("cut", EXPECTED["cuts"], ids=lambda cut: cut["gives"])
def test_the_relay_cuts_to_the_same_bytes(cut):
    assert bp.compress(cut["from"], **cut["compress"]) == Path(cut["gives"]).read_bytes()


@pytest.mark.parametrize("receipt", sorted(FOLDER.glob("*.receipt")), ids=lambda path: path.name)
def test_a_new_receipt_cuts_as_well_as_the_stored_one(receipt):
    sealed = receipt.with_suffix(".blind")
    new, stored = (bp.compress(sealed, receipt=each) for each in (bp.receipt(sealed, KEY), receipt))
    assert bp.verify(new, KEY, require="exact").exact
    # An mrf receipt now has a random margin, which hides the page.
    assert len(new) < 1.15 * len(stored) if bp.info(new).scheme == "mrf" else new == stored


@pytest.mark.parametrize("name", [name for name in WHOLE if name.endswith("-exact.blind")])
def test_an_exact_file_equals_its_source(name):
    assert bp.verify(name, KEY, against=Path("sources", WHOLE[name]["source"]), require="exact").exact


@pytest.mark.parametrize("name", [name for name, row in WHOLE.items() if "pages" in row and "decrypt" not in row][::5])
def test_a_fresh_key_brings_a_file_up_to_date(name):
    with pytest.raises(bp.OfferError, match="--fresh"):
        bp.rekey(name, KEY, recipients=KEY)
    migrated, row = bp.rekey(name, KEY, recipients=KEY, fresh=True), WHOLE[name]
    result = bp.decrypt(migrated, KEY)
    assert (bp.info(migrated).version, result.info.name, result.exact) == (2, row["name"], row["exact"])
    assert list(map(described, result.pages)) == list(map(described, bp.decrypt(name, KEY).pages))


@pytest.mark.parametrize(("name", "error"), BROKEN.items())
def test_a_broken_file_is_refused(name, error):
    with pytest.raises(getattr(bp, error)):
        bp.decrypt(name, KEY)
