"""From what a pull has fetched to the compressed, encrypted file that is worth keeping."""

import contextlib
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, BinaryIO

import blindpress as bp
from blindpress.container.reader import Container
from blindpress.files import scratch_file
from blindpress.schemes import registry

if TYPE_CHECKING:
    from blindpress.receiver.verdict import Verdict


@dataclass(frozen=True)
class SealedCopy:
    """A file and, if there was a key to check it with, what it decrypts to."""

    file: BinaryIO
    verdict: "Verdict | None"

    def write(self, output: BinaryIO) -> None:
        self.file.seek(0)
        shutil.copyfileobj(self.file, output)

    @property
    def stands_in(self) -> bool:
        """Whether the relay's copy is no longer needed."""
        return bool(self.verdict and self.verdict.verified)


@contextlib.contextmanager
def sealed_copy(file: BinaryIO, key: "bp.Key | None", threads: int | None, **options: Any) -> Iterator[SealedCopy]:
    """Cut a file without offers as its receipt would, and decode the result. `options` are those of `decrypt`."""
    with scratch_file() as cut:
        Container(file).check()
        if key and not _needs_no_receipt(file):
            with contextlib.suppress(bp.TooFewBitsError):  # A blind cut that falls short stays as it is.
                receipt = bp.receipt(_rewound(file), key, threads=threads)
                bp.compress_to(cut, _rewound(file), receipt=receipt, threads=threads)
                file = cut
        decryption = bp.Decryption(_rewound(file), key, threads=threads, **options) if key else None
        if decryption:
            decryption.check()
        yield SealedCopy(file, decryption.verdict if decryption else None)


def _needs_no_receipt(file: BinaryIO) -> bool:
    info = bp.info(_rewound(file))
    return bool(info.offers) or not registry.stored(info.scheme).receipts


def _rewound(file: BinaryIO) -> BinaryIO:
    file.seek(0)
    return file
