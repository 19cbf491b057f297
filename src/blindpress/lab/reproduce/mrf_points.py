"""Sizes and error rates of black-and-white pictures, each from a file that was decoded and compared."""

import functools
import io
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.ExifTags import Base

import blindpress as bp
from blindpress.crypto.keys import Key
from blindpress.images.formats import exif
from blindpress.lab.audit import mrf_leaks
from blindpress.lab.audit.stored import first_page
from blindpress.lab.bench.codecs import G4, Codec, Jbig
from blindpress.lab.pictures import saved

Picture = NDArray[np.bool_]

AS_IN_THE_PAPER: dict[str, Any] = {"scheme": "mrf", "lengths": "shortest", "allow_leakage": True}


@dataclass(frozen=True)
class Point:
    """One file. `payload_bpp` counts what the paper counts, and `file_bpp` every byte."""

    setting: str
    payload_bpp: float
    file_bpp: float
    ber: float
    restored: Picture


def measure(picture: Picture, small: bytes, key: Key, setting: str) -> Point:
    """Decrypt a compressed file. A result at a lower resolution is enlarged again."""
    summary = bp.info(small)
    payload_bits = (
        len(mrf_leaks.stored_bits(first_page(small))) if summary.scheme == "mrf" else 8 * summary.pages[0].bytes
    )
    options: dict[str, Any] = {"smooth": False} if summary.scheme == "layered" else {}
    (page,) = bp.Decryption(io.BytesIO(small), key, threads=1, **options)  # `decrypt` would announce each loss.
    result = Image.fromarray(np.asarray(page))
    restored = np.asarray(result.resize(picture.shape[::-1], Image.Resampling.NEAREST)) != 0
    return Point(setting, payload_bits / picture.size, summary.bpp, float(np.mean(restored != picture)), restored)


def offered(picture: Picture, key: Key, **options: Any) -> list[Point]:
    """Measure every offer of a scheme."""
    sealed = bp.encrypt(picture, key, offers="all", threads=1, **options)
    names = [offer.name for offer in bp.info(sealed).offers]
    return [measure(picture, bp.compress(sealed, offer=name, threads=1), key, name) for name in names]


@functools.cache
def peer() -> Codec:
    """Return what stands in for the paper's JBIG2: JBIG-KIT where it is installed, and otherwise G4."""
    jbig = Jbig(threads=1)
    return jbig if jbig.accepts(np.ones((1, 1), bool)) else G4(threads=1)


def baseline(picture: Picture, quality: int | None = None) -> Point:
    """Code a picture with the `peer`, after the paper's round trip through JPEG if a `quality` is given."""
    source, codec = picture, peer()
    if quality is not None:
        with Image.open(io.BytesIO(saved(Image.fromarray(picture * np.uint8(255)), "JPEG", quality=quality))) as lossy:
            source = np.asarray(lossy) >= 128
    coded = codec.compress(codec.encrypt(source))
    restored = np.asarray(codec.decrypt(coded))
    payload = exif.number(exif.parse(coded), Base.StripByteCounts) if isinstance(codec, G4) else len(coded)
    setting, bpp_of_a_byte = "lossless" if quality is None else f"quality {quality}", 8 / picture.size
    return Point(
        setting, payload * bpp_of_a_byte, len(coded) * bpp_of_a_byte, float(np.mean(restored != picture)), restored
    )


def front(points: Iterable[Point]) -> tuple[list[float], list[float]]:
    """Return the payload bpp and the BER of the points that no other beats on both, by rising size."""
    sizes: list[float] = []
    errors: list[float] = []
    for size, error in sorted((point.payload_bpp, point.ber) for point in points):
        if not errors or error < errors[-1]:
            sizes.append(size)
            errors.append(error)
    return sizes, errors
