"""Receipts: what the key holder measured, so that the relay can cut its copy exactly."""

from collections.abc import Iterable, Iterator
from typing import BinaryIO

from blindpress.container.manifest import Manifest
from blindpress.container.records import RecordReader, record
from blindpress.errors import FormatError, OfferError

RECEIPT_PREAMBLE = b"\x89BLR\x01"


def write_receipt(file: BinaryIO, manifest: Manifest, measurements: Iterable[bytes]) -> None:
    """Write the receipt of a file, from what the scheme measured of each page."""
    file.write(RECEIPT_PREAMBLE + record(manifest.digest()))
    for measurement in measurements:
        file.write(record(measurement))


def read_receipt(file: BinaryIO, manifest: Manifest) -> Iterator[bytes]:
    """Yield each page's measurement, if the receipt is whole and was issued for the file of this `manifest`."""
    records = RecordReader(file)
    if records.peek(len(RECEIPT_PREAMBLE)) != RECEIPT_PREAMBLE:
        raise FormatError("the receipt is not a blindpress receipt", "give a file that blindpress receipt wrote")
    records.position = len(RECEIPT_PREAMBLE)
    if records.record("the receipt") != manifest.digest():
        raise OfferError("the receipt was issued for another file", "ask the key holder for this file's receipt")
    for index in manifest.held:
        yield records.record(f"the receipt for page {index + 1}")
    records.finish()
