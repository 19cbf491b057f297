"""The owner's recipe: `encrypt`."""

import functools
import io
import logging
from typing import Any, BinaryIO

import msgspec

from blindpress.container import limits
from blindpress.container.manifest import PageHeader
from blindpress.container.page import Geometry, StoredPage
from blindpress.container.records import body_size
from blindpress.container.writer import write_page
from blindpress.crypto.file_key import FileKey
from blindpress.crypto.keys import Recipients, public_keys
from blindpress.images.narrowing import continuous, narrow
from blindpress.images.page import Page
from blindpress.images.reading import open_image
from blindpress.images.threshold import black_and_white
from blindpress.native.workers import Workers
from blindpress.progress import Meter, Progress
from blindpress.schemes import registry
from blindpress.schemes.contract import Offers, Options

log = logging.getLogger("blindpress")

# An attempt takes 0.1 ms. On average one gives 310 bytes, the best of 4 gives 269, and the best of 16 gives 248.
_WRAP_ATTEMPTS = {"none": 4, "exact": 16, "all": 16}


def encrypt(image: Any, key: Recipients, **options: Any) -> bytes:
    """Encrypt an image so that a relay can still compress it, and return the file. See `encrypt_to` for the options."""
    output = io.BytesIO()
    encrypt_to(output, image, key, **options)
    return output.getvalue()


def encrypt_to(
    output: BinaryIO,
    image: Any,
    key: Recipients,
    *,
    scheme: str = registry.DEFAULT_SCHEME,
    offers: Offers = "exact",
    allow_leakage: bool = False,
    images_only: bool = False,
    name: str | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> None:
    """Encrypt an image page by page, under a fresh file key.

    Parameters
    ----------
    output
        A binary file. After an error, what it holds is to be thrown away.
    image
        A path, the bytes of an image file, a binary file, a PIL image, an array (bool, uint8 or uint16), or a list
        of these as pages.
    key
        A `Key`, a public key such as ``age1...``, or a list of either. Only public keys are used.
    scheme
        ``layered``, ``mrf``, ``sparse`` or ``deepnc``.
    offers
        The cuts to measure for the relay: ``exact`` and its free lower resolutions, ``all`` with a ladder of lossy
        ones, or ``none``, which only encrypts.
    allow_leakage
        Accept a scheme that shows the relay something of the picture.
    images_only
        Take the images of a PDF that holds more than images.
    name
        The file name to keep, encrypted, in place of the source's.
    threads
        Defaults to every usable core.
    progress
        Called with the fraction that is finished.
    **options
        Settings of the scheme.
    """
    chosen, settings = registry.for_encryption(scheme, offers, allow_leakage, options)
    recipients = public_keys(key)
    with open_image(image, images_only=images_only) as source:
        limits.check_limit("pages", source.page_count, limits.MAX_PAGES, "split the document")
        file_info = source.info
        if name is not None:
            file_info = msgspec.structs.replace(file_info, name=name.encode(errors="replace").decode())
        attempts = max(_WRAP_ATTEMPTS[offers] // len(recipients), 1)
        file_key = FileKey.create(recipients, scheme, source.page_count, _encode(file_info), attempts)
        smallest_exact = output.write(file_key.manifest.encode())
        meter = Meter(progress, source.page_count)
        with Workers(threads, meter.advance) as workers:
            seal = functools.partial(_seal, file_key, chosen, offers, settings, workers)
            pages = zip(range(source.page_count), source, strict=True)
            groups = chosen.page_groups(pages, lambda numbered: numbered[1].samples.size, workers.count)
            for group in meter.over_groups(groups):
                for header, stored in workers.run([functools.partial(seal, *numbered) for numbered in group]):
                    write_page(output, header, stored.sections)
                    if source.lossy_bytes:
                        smallest_exact += len(header.encode()) + _exact_size(chosen, stored)
        if chosen.exact and offers != "none" and source.lossy_bytes and source.lossy_bytes < smallest_exact:
            log.info(
                f"the source is already lossy, and smaller ({source.lossy_bytes:,} bytes) than its exact pixels "
                f"compress to ({smallest_exact:,}); plain age would serve it better"
            )


def _seal(
    file_key: FileKey,
    scheme: registry.Scheme,
    offers: Offers,
    options: Options,
    workers: Workers,
    index: int,
    page: Page,
) -> tuple[PageHeader, StoredPage]:
    if (level := options.white_from()) is not None:
        page = black_and_white(page, level)
    raster, page_info = narrow(page, keep_scale=offers == "all") if scheme.exact else continuous(page)
    height, width, channels = raster.samples.shape
    geometry = Geometry(height, width, channels, int(raster.depth))
    limits.check_geometry(geometry)
    secrets = file_key.page_secrets(index)
    sealed = scheme.owner().encrypt(raster, secrets, offers, options, workers)
    header = PageHeader(geometry, index, sealed.model, sealed.parameters)
    header = file_key.seal_header(header, _encode((page_info, sealed.private)))
    return header, StoredPage(geometry, sealed.model, sealed.parameters, sealed.sections)


def _encode(metadata: object) -> bytes:
    encoded = msgspec.msgpack.encode(metadata)
    limits.check_limit("bytes of metadata", len(encoded), limits.MAX_METADATA_BYTES, "strip the metadata")
    return encoded


def _exact_size(scheme: registry.Scheme, page: StoredPage) -> int:
    exact = [offer.section_sizes for offer in scheme.relay().offers(page) if offer.name == "exact"]
    return body_size(exact[0] if exact else [len(section) for section in page.sections])
