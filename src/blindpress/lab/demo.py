"""The three roles on one picture, beside the codecs that see it."""

import zlib
from dataclasses import dataclass

from blindpress.lab import samples
from blindpress.lab.audit import layered_leaks
from blindpress.lab.audit.stored import first_page
from blindpress.lab.bench import codecs
from blindpress.lab.bench.measure import Row, measure
from blindpress.lab.bench.methods import Scheme
from blindpress.lab.bench.timing import Stopwatch
from blindpress.lab.pictures import Picture, kind_of
from blindpress.lab.sheet import Panel, Strip

_DOCUMENT_RIVALS = (codecs.Png, codecs.G4)
_PHOTOGRAPH_RIVALS = (codecs.Png, codecs.JpegLs, codecs.Jpeg2000, codecs.JpegXl)


@dataclass(frozen=True)
class Showing:
    """What the demo found. The `strip` shows the original, the ciphertext and the result."""

    ours: Row
    rivals: list[Row]
    sealed_bytes: int
    zipped_bytes: int
    strip: Strip


def stand_ins() -> dict[str, Picture]:
    return {
        "a typeset page": samples.document(1536, 2048),
        "a painted landscape": samples.photograph(384, 512, colour=True),
    }


def show(name: str, picture: Picture, threads: int, stopwatch: Stopwatch) -> Showing:
    """Encrypt, compress and decrypt with the defaults, and check that every pixel comes back."""
    ours, sealed, restored = next(measure(Scheme("blindpress", threads), name, picture, stopwatch))
    rivals = [rival(threads) for rival in (_DOCUMENT_RIVALS if kind_of(picture) == "document" else _PHOTOGRAPH_RIVALS)]
    rows = [trip.row for rival in rivals if rival.accepts(picture) for trip in measure(rival, name, picture, stopwatch)]
    seen = layered_leaks.as_sent(first_page(sealed))
    panels = [
        Panel("The owner encrypts", f"{picture.shape[1]} x {picture.shape[0]} pixels", picture),
        Panel("The relay compresses, with no key", f"{len(sealed):,} bytes in, {ours.bytes:,} out", seen, grainy=True),
        Panel("The receiver decrypts", "every pixel as it was", restored),
    ]
    return Showing(ours, rows, len(sealed), len(zlib.compress(sealed, 9)), Strip(panels))
