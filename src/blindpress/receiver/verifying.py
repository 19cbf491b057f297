"""The key holder's `verify`."""

import contextlib
import dataclasses
from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from blindpress import files
from blindpress.arguments import check_types
from blindpress.crypto.keys import Key
from blindpress.errors import MismatchError, OfferError, UsageError
from blindpress.images.formats.memory import as_npy
from blindpress.images.page import Page
from blindpress.images.reading import open_image
from blindpress.originals.description import Kept
from blindpress.originals.original import Original
from blindpress.receiver.decryption import Decryption
from blindpress.receiver.verdict import Verdict

_PICTURES_HINT = "keep the original, or pass --images-only if its pictures are all that you need"
_CODING_DETAILS = ("other_polarity", "packed", "icc_name")


def verify(
    sealed: files.Readable, key: Key, *, against: Any = None, images_only: bool = False, **options: Any
) -> Verdict:
    """Decode everything, keep nothing, and raise an `Error` unless the owner's tags vouch for it all.

    Parameters
    ----------
    against
        A file or an image, as `encrypt` takes it, that the result must stand for in full. A file must also have the
        SHA-256 of the one that was encrypted.
    images_only
        Compare only the pictures and their metadata.
    **options
        `require`, `signer`, `max_pixels`, `threads`, `progress` and the scheme's settings: see `Decryption`.
    """
    check_types(images_only=(images_only, bool))
    for name in options.keys() & {"page", "salvage"}:
        raise UsageError(f"verify has no option {name!r}", "it takes a whole file")
    with files.open_input(sealed) as file:
        decryption = Decryption(file, key, **options)
        if against is None:
            decryption.check()
        verdict = decryption.verdict if against is None else _compare(decryption, against, images_only)
        if not verdict.verified:
            raise OfferError(f"the result is {verdict.describe()}", "no tag covers it; decrypt it and look")
    return verdict


def _compare(decryption: Decryption, against: Any, images_only: bool) -> Verdict:
    has_bytes, sha256 = decryption.description.kept >= Kept.BYTES, decryption.unlocked.sha256
    with _opened((has_bytes and not images_only and as_npy(against)) or against) as (image, original):
        is_the_original = bool(sha256) and original is not None and original.sha256() == sha256
        if sha256 and original and not (is_the_original or images_only):
            raise MismatchError("the file was made from another original, whose SHA-256 differs", _PICTURES_HINT)
        if is_the_original and has_bytes:
            decryption.check()
            if not decryption.verdict.exact:
                raise MismatchError(f"the file is {decryption.verdict.describe()}")
            return decryption.verdict
        if original:
            original.file.seek(0)
        extras = _compare_pictures(decryption, image)
    dropped = list(dict.fromkeys([*decryption.verdict.dropped, *extras]))
    if dropped and (original or extras) and not images_only:
        raise MismatchError(f"the pictures are the same, but the file lacks {', '.join(dropped)}", _PICTURES_HINT)
    return dataclasses.replace(decryption.verdict, fidelity="less", dropped=dropped) if dropped else decryption.verdict


@contextlib.contextmanager
def _opened(against: Any) -> Iterator[tuple[Any, Original | None]]:
    """Give what `open_image` is to read, and the original if it is a file."""
    if not files.is_file(against):
        yield against, None
        return
    with contextlib.ExitStack() as stack:  # Closed from outside, so that our errors do not take the original's name.
        file = stack.enter_context(files.open_from_start(against))
        try:
            yield file, Original.of(file, files.path_behind(against))
        finally:
            stack.close()


def _compare_pictures(decryption: Decryption, image: Any) -> list[str]:
    """Raise unless the pages are the image's, and return what the image holds besides."""
    with open_image(image) as source:
        count = 0
        for count, page in enumerate(decryption, 1):
            if count <= source.page_count and not decryption.verdict.part:
                _compare_page(page, source.page(count - 1), count, decryption.verdict)
        if count != source.page_count or decryption.verdict.part:
            held = decryption.verdict.part or f"{count} page{'s' * (count > 1)}"
            raise MismatchError(f"the file has {held}, and the image {source.page_count}")
        return list(source.account().extras)


def _compare_page(page: Page, original: Page, number: int, verdict: Verdict) -> None:
    if not np.array_equal(page.samples, original.samples):
        raise MismatchError(f"the pixels of page {number} differ from the image's; the file is {verdict.describe()}")
    for kept, wanted in (page.info, original.info), (page.info.metadata, original.info.metadata):
        for field in msgspec.structs.fields(wanted):
            value = getattr(wanted, field.name)
            matters = field.name in ("maxval", "colour", "offset") or value != field.default
            if matters and field.name not in _CODING_DETAILS and getattr(kept, field.name) != value:
                raise MismatchError(f"the metadata of page {number} differs from the image's")
