"""The owner's recipe: `encrypt`."""

import contextlib
import dataclasses
import io
import logging
from collections.abc import Callable, Sequence
from typing import Any, BinaryIO

import msgspec

from blindpress import files
from blindpress.arguments import check_types
from blindpress.crypto.keys import Key
from blindpress.crypto.recipients import Recipients, public_keys
from blindpress.crypto.signing import signing_key
from blindpress.errors import ImageError, UsageError
from blindpress.images.formats.memory import as_npy
from blindpress.images.reading import open_image
from blindpress.originals.description import Description, Kept
from blindpress.originals.original import Original
from blindpress.owner.draft import Settings
from blindpress.owner.keeping import Keeper, describe
from blindpress.progress import Progress, rising
from blindpress.schemes import registry
from blindpress.schemes.contract import Offers

log = logging.getLogger("blindpress")


def encrypt(image: Any, key: Recipients, **options: Any) -> bytes:
    """Encrypt a file or an image so that a relay can still compress it. See `encrypt_to` for the options."""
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
    keep_bytes: bool = False,
    images_only: bool = False,
    compress: bool = False,
    sign: files.PathLike | Key | None = None,
    name: str | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> None:
    """Encrypt a file or an image page by page, under a fresh file key.

    Parameters
    ----------
    output
        A binary file. After an error, what it holds is to be thrown away.
    image
        Any file, as a path, bytes or a binary file. Or a PIL image, an array, or a list of images as pages.
    key
        A `Key`, a public key such as ``age1...``, or a list of either. Only public keys are used.
    scheme
        ``layered``, ``mrf``, ``sparse`` or ``deepnc``.
    offers
        The cuts to measure for the relay: ``exact`` and its free lower resolutions, ``all`` with a ladder of lossy
        ones, or ``none``, which only encrypts.
    allow_leakage
        Accept a scheme that shows the relay something of the picture.
    keep_bytes
        Store a file that could otherwise be recoded, so that every file comes back identical.
    images_only
        Keep the decoded pictures of a file and their metadata, and drop all else.
    compress
        Cut the file to its ``exact`` offer at once.
    sign
        An OpenSSH Ed25519 private key, or its file.
    name
        The file name to keep, encrypted, in place of the source's.
    threads
        Defaults to every usable core.
    progress
        Called with the fraction that is finished.
    **options
        Settings of the scheme.
    """
    check_types(name=(name, str | None), progress=(progress, Callable | None), compress=(compress, bool))
    check_types(keep_bytes=(keep_bytes, bool), images_only=(images_only, bool))
    chosen, settings = registry.for_encryption(scheme, offers, allow_leakage, options)
    check_choices(chosen, offers, keep_bytes=keep_bytes, images_only=images_only, compress=compress, signs=bool(sign))
    asked = Settings(public_keys(key), chosen, offers, settings, compress, None if sign is None else signing_key(sign))
    keeper = Keeper(files.Sink(output), asked, threads, rising(progress))
    whole_files = chosen.keeps_files and not images_only
    image = image[0] if isinstance(image, list | tuple) and len(image) == 1 else image
    image = (whole_files and as_npy(image)) or image
    with contextlib.ExitStack() as stack:
        if files.is_file(image):
            image = Original.of(stack.enter_context(files.open_from_start(image)), files.path_behind(image))
        if not isinstance(image, Original):
            _keep_memory(keeper, image, name, keep_bytes=keep_bytes, may_drop=not whole_files)
            return
        original = image if name is None else dataclasses.replace(image, name=name)
        if whole_files:
            keeper.file(original, keep_bytes=keep_bytes)
        else:
            _keep_pictures(keeper, original)


def check_choices(
    scheme: registry.Scheme, offers: Offers, *, keep_bytes: bool, images_only: bool, compress: bool, signs: bool
) -> None:
    """Refuse what cannot be had together."""
    if keep_bytes and (images_only or not scheme.keeps_files):
        cause = "images_only keeps" if images_only else f"the {scheme.name} scheme keeps"
        raise UsageError(f"keep_bytes promises every byte, and {cause} only pictures", "leave one of them out")
    if compress and (offers == "none" or not scheme.exact):
        cause = "offers is 'none'" if offers == "none" else f"the {scheme.name} scheme has none"
        raise UsageError(f"compress takes the exact offer, and {cause}", "leave it out, and compress afterwards")
    if signs and not scheme.exact:
        raise UsageError(f"no tag covers the pixels of the {scheme.name} scheme, so they cannot be signed")


def _keep_pictures(keeper: Keeper, original: Original) -> None:
    with open_image(original.file) as source:
        description = describe(original, source.info, Kept.PICTURES).replace(dropped=_dropping(source.account().extras))
        keeper.pictures(source, source.page_count, lambda: description, original.sha256)


def _keep_memory(keeper: Keeper, image: Any, name: str | None, *, keep_bytes: bool, may_drop: bool) -> None:
    if keep_bytes:
        raise UsageError(f"keep_bytes needs a file, and not a {type(image).__name__}", "leave it out")
    with open_image(image) as source:
        if (extras := source.account().extras) and not may_drop:
            raise ImageError(
                f"a list becomes one document of pictures, and its files also hold {', '.join(extras)}",
                "encrypt each file by itself, or pass images_only",
            )
        description = Description.of(source.info if name is None else msgspec.structs.replace(source.info, name=name))
        description = description.replace(dropped=_dropping(extras))
        keeper.pictures(source, source.page_count, lambda: description)


def _dropping(extras: Sequence[str]) -> tuple[str, ...]:
    if extras:
        log.info(f"only the pictures are kept; not kept: {', '.join(extras)}")
    return tuple(extras)
