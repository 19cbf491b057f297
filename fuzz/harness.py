"""What the fuzzer runs: every parser of a file or a receipt, on input whose checksums and headers have been repaired.

An input is a byte that chooses the action, then a file without its framing: pieces between separators. The harness
frames them, and encrypts what anyone with the public key could. Anything but a `bp.Error` is a bug.
"""

import contextlib
import io

import msgspec
from PIL import Image

import blindpress as bp
from blindpress.container import records
from blindpress.container.manifest import SIGNATURE, Manifest, PageHeader, Trailer
from blindpress.container.reader import Container
from blindpress.container.receipts import RECEIPT_PREAMBLE, read_receipt
from blindpress.crypto.file_key import FileKey
from blindpress.lab import samples

RECEIPT, ENDING, PAGE, SECTION = b"\xf0RECEIPT", b"\xf0END", b"\xf0PAGE", b"\xf0SECT"
MOST_PIXELS_TO_DECODE = 1 << 16  # A larger page is within the limits, and merely slow.


def offers(data, _receipt, _key):
    for offer in bp.info(data).offers:
        assert len(bp.compress(data, offer=offer.name, threads=1)) == offer.bytes


def budget(data, _receipt, _key):
    assert len(bp.compress(data, max_bytes=len(data) * 3 // 4, threads=1)) <= len(data) * 3 // 4


def extract(data, _receipt, key):
    bp.rekey(bp.compress(data, pages=1, threads=1), key, recipients=key)


def by_receipt(data, receipt, _key):
    bp.compress(data, receipt=receipt, threads=1)


def decrypt(data, _receipt, key):
    bp.qualities(data, key)
    bp.decrypt(data, key, max_pixels=MOST_PIXELS_TO_DECODE, threads=1).pages  # noqa: B018


def salvage(data, _receipt, key):
    bp.decrypt(
        data[: len(data) // 2] + data[len(data) // 2 + 1 :],
        key,
        salvage=True,
        max_pixels=MOST_PIXELS_TO_DECODE,
        threads=1,
    )


def measure(data, _receipt, key):
    bp.receipt(data, key, threads=1)


def tables(data, _receipt, _key):
    """Take every piece as a record, so that the fuzzer writes the tables itself."""
    bp.info(
        SIGNATURE
        + bytes([1 + len(data) % 2])
        + b"".join(map(records.record, data.replace(PAGE, SECTION).split(SECTION)))
    )


ACTIONS = [offers, budget, extract, by_receipt, tables, decrypt, salvage, measure]


def exercise(raw, key):
    """Run one input, and tell whether it was accepted."""
    action = ACTIONS[raw[0] % len(ACTIONS)] if raw else offers
    data, _, receipt = raw[1:].partition(RECEIPT)
    try:
        pixels = 0
        if action is not tables:
            data, receipt, pixels = framed(data, receipt, key)
        if action is measure and pixels > MOST_PIXELS_TO_DECODE:
            return False
        action(data, receipt, key)
    except bp.Error:
        return False
    return True


def framed(body, measurements, key):
    """Return the file and the receipt that an input stands for, and its number of pixels."""
    body, _, ending = body.partition(ENDING)
    (first, *pages), (plain, _, closing) = body.split(PAGE), ending.partition(SECTION)
    manifest = Manifest.parse(2, first)
    file_key = FileKey(key.unwrap(manifest.envelopes))
    manifest = file_key.seal_manifest(msgspec.structs.replace(manifest, plain_size=len(plain)), manifest.metadata)
    parts, pixels = [manifest.encode()], 0
    for page in pages:
        first, *sections = page.split(SECTION)
        header = records.unpack(first, PageHeader, "a header")
        pixels += abs(header.geometry.pixels)
        parts += [file_key.seal_header(header, header.metadata).encode(), records.table(list(map(len, sections)))]
        parts += [records.record(b"")] * manifest.signed
        parts += [section + records.checksum(section) for section in sections if section]
    chunk = file_key.seal_chunk(0, plain)
    parts += [chunk + records.checksum(chunk)] * bool(manifest.held_plain_size)
    parts += [Trailer(file_key.seal_trailer(closing)).encode()] * manifest.has_trailer
    receipt = RECEIPT_PREAMBLE + b"".join(map(records.record, [manifest.digest(), *measurements.split(SECTION)]))
    return b"".join(parts), receipt, pixels


def unframed(data, key, receipt=None):
    """Turn a file, and perhaps its receipt, into an input less its first byte."""
    container = Container(io.BytesIO(data))
    file_key, metadata = FileKey.unlock(container.manifest, key)
    pages = [
        msgspec.msgpack.encode(
            msgspec.structs.astuple(msgspec.structs.replace(container.manifest, metadata=metadata))[:-1]
        )
    ]
    for header, page in container.pages():
        plain = msgspec.structs.replace(header, metadata=file_key.open_header(header))
        pages.append(SECTION.join([msgspec.msgpack.encode(plain), *page.sections]))
    measurements = read_receipt(io.BytesIO(receipt), container.manifest) if receipt else []
    plain = b"".join(file_key.open_chunk(0, chunk) for chunk in container.chunks())
    closing = file_key.open_trailer(container.trailer.metadata) if container.trailer else b""
    return PAGE.join(pages) + ENDING + plain + SECTION + closing + RECEIPT + SECTION.join(measurements)


def _saved(picture, image_format, **settings):
    Image.fromarray(picture).save(file := io.BytesIO(), image_format, **settings)
    return file.getvalue()


def seeds(key, schemes):
    """Yield valid inputs: each action on files of each kind."""
    scan, grey = samples.document(72, 88, seed=0), samples.photograph(24, 32, seed=0)
    colour = samples.photograph(16, 24, seed=1, colour=True)
    kinds = {
        "layered": [(scan, "exact"), ([scan, scan[:9, :7]], "none"), (grey, "all"), (colour, "exact"), (grey, "none")],
        "mrf": [(scan, "exact"), (scan, "none")],
        "sparse": [(grey, "exact")],
        "deepnc": [(colour, "exact")],
    }
    originals = [(_saved(scan, "TIFF", compression=coding), "none") for coding in ("raw", "group3", "group4")]
    originals += [(_saved(colour, "JPEG"), "all")]
    kinds["layered"] += [*originals, (_saved(colour, "BMP"), "none"), (b"no picture " * 20, "exact")]
    for scheme in schemes:
        for image, offered in kinds[scheme]:
            sealed = bp.encrypt(image, key, scheme=scheme, offers=offered, allow_leakage=True)
            receipt = bp.receipt(sealed, key) if offered == "none" else None
            files = [unframed(sealed, key, receipt)]
            with contextlib.suppress(bp.OfferError):
                files.append(unframed(bp.compress(sealed, receipt=receipt), key))
            for file in files:
                yield from (bytes([number]) + file for number in range(len(ACTIONS)))
