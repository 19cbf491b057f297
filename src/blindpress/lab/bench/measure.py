"""One picture through one method: every file is decoded and compared."""

import functools
import logging
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from blindpress.errors import MismatchError, OfferError, TooFewBitsError
from blindpress.images.quality import psnr_db
from blindpress.lab.bench.codecs import LossyJpeg2000
from blindpress.lab.bench.methods import EXACT, ONLY, Method
from blindpress.lab.bench.timing import Stopwatch
from blindpress.lab.pictures import Kind, Picture, kind_of, white_of

log = logging.getLogger("blindpress")


class Row(msgspec.Struct, frozen=True, kw_only=True):
    """One whole file. A size that was measured elsewhere has no `threads` and no times.

    Attributes
    ----------
    error_rate
        The share of a document's pixels that came back wrong.
    jpeg2000_psnr_db
        What JPEG 2000 makes of a photograph in as many bytes as this lossy file has.
    """

    image: str
    kind: Kind
    pixels: int
    method: str
    blind: bool = False
    cut: str = EXACT
    threads: int | None = None
    bytes: int
    exact: bool
    error_rate: float | None = None
    psnr_db: float | None = None
    jpeg2000_psnr_db: float | None = None
    asked_bpp: float | None = None
    noise_variance: float | None = None
    encrypt_seconds: float | None = None
    compress_seconds: float | None = None
    decrypt_seconds: float | None = None

    @property
    def label(self) -> str:
        return self.method if self.cut in (EXACT, ONLY) else f"{self.method}, {self.cut}"

    @property
    def bpp(self) -> float:
        return 8 * self.bytes / self.pixels

    @property
    def seconds(self) -> float:
        """The round trip."""
        return sum(each or 0 for each in (self.encrypt_seconds, self.compress_seconds, self.decrypt_seconds))


class Trip(NamedTuple):
    """A measurement, with what `encrypt` wrote and what came back."""

    row: Row
    sealed: Any
    restored: Picture


def measure(method: Method, name: str, picture: Picture, stopwatch: Stopwatch) -> Iterator[Trip]:
    """Encrypt once, then compress, decrypt and compare each cut. A rate that is out of reach is left out.

    Raises
    ------
    MismatchError
        If a cut named ``exact`` is not. A plaintext codec that fails so is only left out.
    """
    encrypt = functools.partial(method.encrypt, picture)
    sealed, encrypt_seconds = stopwatch.time(encrypt) if method.blind else (encrypt(), None)
    for cut, settings in method.cuts(sealed).items():
        try:
            small, compress_seconds = stopwatch.time(functools.partial(method.compress, sealed, **settings))
            result, decrypt_seconds = stopwatch.time(functools.partial(method.decrypt, small))
        except (OfferError, TooFewBitsError) as error:
            log.warning(f"{name}: {method.name} at {cut} is left out: {error.cause}")
            continue
        restored = _like(picture, result, method.name)
        exact = np.array_equal(picture, restored)
        if cut == EXACT and not exact:
            fault = f"{method.name} did not give back the pixels of {name}"
            if method.blind:
                raise MismatchError(fault, "report this as a fault")
            log.warning(f"{fault}, and is left out")  # OpenJPEG fails so on some patterns of saturated colours.
            continue
        row = Row(
            image=name,
            kind=kind_of(picture),
            pixels=math.prod(picture.shape[:2]),
            method=method.name,
            blind=method.blind,
            cut=str(cut),
            threads=method.threads,
            bytes=len(small),
            exact=exact,
            asked_bpp=settings.get("bpp"),
            noise_variance=settings.get("variance"),
            encrypt_seconds=encrypt_seconds,
            compress_seconds=compress_seconds,
            decrypt_seconds=decrypt_seconds,
        )
        yield Trip(_with_quality(row, picture, restored), sealed, restored)


def _with_quality(row: Row, picture: Picture, restored: Picture) -> Row:
    if row.kind == "document":
        return msgspec.structs.replace(row, error_rate=np.count_nonzero(picture != restored) / row.pixels)
    rival, rival_db = LossyJpeg2000(1), None
    if row.blind and not row.exact and row.noise_variance is None and rival.accepts(picture):
        rival_db = rival.psnr_db_at(picture, row.bpp)
    quality = math.inf if row.exact else psnr_db(picture, restored, white_of(picture))
    return msgspec.structs.replace(row, psnr_db=quality, jpeg2000_psnr_db=rival_db)


def _like(picture: Picture, result: ArrayLike, method: str) -> Picture:
    """Bring a result to the picture's size, and a document to black and white."""
    restored = np.asarray(result)
    if restored.shape != picture.shape:
        steps = [step for step in (2, 4, 8) if picture[::step, ::step].shape == restored.shape]
        if not steps:
            raise MismatchError(
                f"{method} gave an array of shape {restored.shape} for a picture of shape {picture.shape}",
                "decrypt must return the picture in the form that encrypt was given",
            )
        restored = _enlarged(restored, picture.shape, steps[0])
    return restored > 0 if kind_of(picture) == "document" else restored


def _enlarged(preview: Picture, shape: tuple[int, ...], step: int) -> Picture:
    """Interpolate linearly between the pixels of a preview, which is every `step`-th of as many rows."""
    values: Any = preview
    for side in shape[:2]:
        before, past = np.divmod(np.arange(side), step)
        share = (past / step).reshape(-1, *[1] * (values.ndim - 1))
        values = (values[before] * (1 - share) + values.take(before + 1, axis=0, mode="clip") * share).swapaxes(0, 1)
    return values.round().astype(preview.dtype)
