"""How a batch that is run again knows an output for its own.

A plain hash of the original would let the relay confirm a guess, so the stamp is keyed, with a secret of the owner's.
It covers the manifest and the file's size, so any cut or rekeying spoils it.
"""

import hmac
from typing import BinaryIO

import msgspec

from blindpress.container.page import TAG_BYTES
from blindpress.container.reader import Container


def stamp(file: BinaryIO, key: bytes, source: bytes) -> None:
    """Mark a finished file, if it has a trailer, as made from the `source` that has this hash."""
    file.seek(0)
    container = Container(file)
    if trailer := container.trailer:
        file.truncate(file.seek(container.records.size - len(trailer.encode())))
        file.write(msgspec.structs.replace(trailer, stamp=_stamp(container, key, source)).encode())


def is_stamped(container: Container, key: bytes, source: bytes) -> bool:
    return container.trailer is not None and hmac.compare_digest(
        container.trailer.stamp, _stamp(container, key, source)
    )


def _stamp(container: Container, key: bytes, source: bytes) -> bytes:
    assert container.trailer
    size = container.records.size - len(container.trailer.encode())
    message = source, container.manifest.encode(), size, container.trailer.metadata
    return hmac.digest(key, msgspec.msgpack.encode(message), "sha256")[:TAG_BYTES]
