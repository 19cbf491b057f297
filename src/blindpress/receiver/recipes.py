"""The key holder's recipes: `decrypt`, `receipt` and `qualities`."""

import io
import math
from collections.abc import Callable, Iterator
from typing import Any

from blindpress.arguments import check_types
from blindpress.container.reader import Container
from blindpress.container.receipts import write_receipt
from blindpress.crypto.keys import Key
from blindpress.errors import UsageError
from blindpress.files import Readable, open_input
from blindpress.native.workers import Workers
from blindpress.progress import Meter, Progress
from blindpress.receiver.decryption import Decryption
from blindpress.receiver.result import Result
from blindpress.receiver.unlocked import Unlocked


def decrypt(sealed: Readable, key: Key, **options: Any) -> Result:
    """Decode, decrypt and verify a file, compressed or not.

    Parameters
    ----------
    sealed
        Bytes, a path or a binary file.
    **options
        `page`, `require`, `salvage`, `signer`, `max_pixels`, `threads`, `progress` and the scheme's settings: see
        `Decryption`.
    """
    with open_input(sealed) as file:
        decryption = Decryption(file, key, **options)
        result = Result(decryption, options.get("max_pixels"))
    decryption.announce()
    return result


def receipt(sealed: Readable, key: Key, *, threads: int | None = None, progress: Progress | None = None) -> bytes:
    """Verify a file that was encrypted without offers, and measure how far the relay can cut it without loss.

    The receipt holds lengths and no secret. It fits this one file.
    """
    check_types(progress=(progress, Callable | None))
    output = io.BytesIO()
    with open_input(sealed) as file:
        container = Container(file)
        container.check_pages()
        unlocked = Unlocked(container, key)
        if not unlocked.scheme.receipts:
            raise UsageError(f"the {unlocked.scheme.name} scheme takes no receipts", "compress it to a rate")
        meter = Meter(progress, len(container.manifest.held))

        def measurements(workers: Workers) -> Iterator[bytes]:
            for header, page in meter.over(container.pages()):
                _, private, secrets = unlocked.open(header, page)
                yield unlocked.scheme.receiver().measure(page, private, secrets, workers)

        with Workers(threads, meter.advance) as workers:
            write_receipt(output, container.manifest, measurements(workers))
    return output.getvalue()


def qualities(sealed: Readable, key: Key) -> dict[str, float]:
    """Return the PSNR in dB, over all pages, of each lossy offer whose quality the owner recorded."""
    errors: dict[str, list[tuple[float, int]]] = {}  # For each page, the mean squared error at a peak of 1, and pixels.
    with open_input(sealed) as file:
        container = Container(file)
        container.check_pages()
        unlocked = Unlocked(container, key)
        measure: Any = getattr(unlocked.scheme.receiver(), "qualities", lambda *_: {})
        for header, page in container.pages():
            for name, psnr_db in measure(page, unlocked.open(header, page)[1]).items():
                errors.setdefault(name, []).append((10 ** (-max(psnr_db, 0) / 10), page.geometry.pixels))
    means = {
        name: sum(error * pixels for error, pixels in pages) / sum(pixels for _, pixels in pages)
        for name, pages in errors.items()
        if len(pages) == len(container.manifest.held)
    }
    return {name: -10 * math.log10(mean) for name, mean in means.items() if mean > 0}
