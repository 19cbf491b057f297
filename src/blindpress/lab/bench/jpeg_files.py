"""JPEG files, which must come back byte for byte: through `layered`, and through two codecs that see them."""

import functools
import importlib.util
import logging
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import imagecodecs

import blindpress as bp
from blindpress.errors import MismatchError
from blindpress.files import accessing
from blindpress.images.reading import reader_for
from blindpress.lab.bench.codecs import Codec
from blindpress.lab.bench.measure import Row
from blindpress.lab.bench.methods import Method, Scheme
from blindpress.lab.bench.timing import Stopwatch
from blindpress.lab.pictures import Picture


class _Layered(Scheme):
    def decrypt(self, small: bytes) -> Any:
        return bytes(bp.decrypt(small, self._key, threads=self.threads))


class _JpegXl(Codec):
    """libjxl's lossless transcoding."""

    name = "JPEG XL"

    def compress(self, source: bytes) -> bytes:
        return bytes(imagecodecs.jpegxl_encode_jpeg(source, numthreads=self.threads))

    def decrypt(self, small: bytes) -> Any:
        return bytes(imagecodecs.jpegxl_decode_jpeg(small, numthreads=self.threads))


class _Lepton(Codec):
    """The Rust port, with a partition for each thread."""

    name, module = "Lepton", "lepton_jpeg_python"

    def compress(self, source: bytes) -> bytes:
        return bytes(importlib.import_module(self.module).compress_bytes(source, {"max_partitions": self.threads}))

    def decrypt(self, small: bytes) -> Any:
        return bytes(importlib.import_module(self.module).decompress_bytes(small))


def methods(efforts: Sequence[str], threads: int) -> list[Method]:
    ours = [_Layered(f"layered {effort}", threads, effort=effort) for effort in efforts]
    return [*ours, *([_Lepton(threads)] if importlib.util.find_spec(_Lepton.module) else []), _JpegXl(threads)]


def contents(path: Path) -> Any:
    """Return the bytes of a JPEG file, or None for any other."""
    with accessing("read", path), path.open("rb") as file:
        return file.read() if reader_for(file) == "jpeg" else None


def measure(method: Method, name: str, source: Any, picture: Picture, stopwatch: Stopwatch) -> Iterator[Row]:
    """Take the `source` of a picture there and back. A codec that refuses it is left out."""
    encrypt = functools.partial(method.encrypt, source)
    sealed, encrypt_seconds = stopwatch.time(encrypt) if method.blind else (source, None)
    try:
        small, compress_seconds = stopwatch.time(functools.partial(method.compress, sealed))
        restored, decrypt_seconds = stopwatch.time(functools.partial(method.decrypt, small))
        if restored != source:
            raise MismatchError(f"{method.name} did not give back the bytes of {name}", "report this as a fault")
    except (RuntimeError, ValueError, MismatchError) as error:
        if method.blind:
            raise
        logging.getLogger("blindpress").warning(f"{name}: {method.name} is left out: {error}")
        return
    yield Row(
        image=name,
        kind="jpeg",
        pixels=math.prod(picture.shape[:2]),
        method=method.name,
        blind=method.blind,
        threads=method.threads,
        bytes=len(small),
        exact=True,
        encrypt_seconds=encrypt_seconds,
        compress_seconds=compress_seconds,
        decrypt_seconds=decrypt_seconds,
    )
