"""Encrypting what a file holds again, under a new file key and in the newest format."""

import hashlib
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

import msgspec

from blindpress import files
from blindpress.crypto.keys import Key
from blindpress.crypto.signing import signing_key
from blindpress.errors import MismatchError, OfferError
from blindpress.images.page import Page
from blindpress.originals.description import Description, Kept
from blindpress.originals.original import Original
from blindpress.owner.draft import Settings
from blindpress.owner.keeping import Keeper
from blindpress.progress import Progress
from blindpress.receiver.decryption import Decryption
from blindpress.rekeying.wrapping import wrap_again
from blindpress.schemes.survey import Survey


def refresh(
    output: files.Sink,
    file: BinaryIO,
    key: Key,
    recipients: list[str],
    sign: files.PathLike | Key | None,
    threads: int | None,
    progress: Progress | None,
) -> None:
    """See `rekey_to`. The new file is made for a key of the moment, checked with that, and only then handed over."""
    file.seek(0)
    old = Decryption(file, key, threads=threads)
    if not old.unlocked.scheme.exact:
        raise OfferError(
            f"no tag covers the pixels of the {old.unlocked.scheme.name} scheme, and coding them again would lose more",
            "decrypt it, and encrypt the result",
        )
    checker = Key.generate()
    with files.spool() as draft:
        keeper = Keeper(files.Sink(draft), _settings(old, checker, sign), threads, progress)
        expected = _keep_bytes(keeper, old) or _keep_pictures(keeper, old)
        draft.seek(0)
        new = Decryption(draft, checker, threads=threads)
        if new.gives_bytes:
            new.check()
        if expected != (new.unlocked.sha256 if new.gives_bytes else _digest(new)):
            raise MismatchError(
                "the new file does not decode to what the old one holds", "keep the old one, and report this"
            )
        wrap_again(output, new.unlocked, recipients, adding=False)


def _settings(old: Decryption, recipient: Key, sign: files.PathLike | Key | None) -> Settings:
    """Ask for what the old file's first page shows that its owner did, and for a cut if it has had one."""
    container, scheme = old.unlocked.container, old.unlocked.scheme
    first = next(container.entries(), None)
    options = scheme.relay().settings(container.load(first)) if first else {}
    offers, found = options.pop("offers", "exact"), Survey(container).info()
    is_cut = offers != "none" and all(offer.bytes >= found.bytes for offer in found.offers[-1:])
    settings = scheme.options("Encrypt", options)
    return Settings(recipient.recipients, scheme, offers, settings, is_cut, sign and signing_key(sign))


def _keep_bytes(keeper: Keeper, old: Decryption) -> bytes:
    """Keep the original if it can be rebuilt, and return its SHA-256. Otherwise return nothing."""
    with files.spool() as scratch:
        if not (old.gives_bytes and old.rebuild(scratch)):
            return b""
        described = old.description
        keeper.file(
            Original(scratch, old.info.name, described.modified_ns, described.kept == Kept.FOLDER), keep_bytes=True
        )
    return old.unlocked.sha256


def _keep_pictures(keeper: Keeper, old: Decryption) -> bytes:
    """Keep the pages, with a record of all that they already lack, and return their digest."""

    def description() -> Description:
        verdict, described = old.verdict, old.description
        if verdict.exact:
            return described
        kept = Description.of(old.info).replace(size=described.size, modified_ns=described.modified_ns)
        dropped = (*described.dropped, *([f"all but {verdict.part}"] if verdict.part else []))
        return kept.replace(dropped=dropped, offer=verdict.offer)

    digest, sha256 = hashlib.sha256(), old.unlocked.sha256
    count = len(old.unlocked.container.manifest.held)
    keeper.pictures(_noted(old, digest), count, description, lambda: sha256)
    return digest.digest()


def _digest(pages: Iterable[Page]) -> bytes:
    digest = hashlib.sha256()
    for _ in _noted(pages, digest):
        pass
    return digest.digest()


def _noted(pages: Iterable[Page], digest: Any) -> Iterator[Page]:
    for page in pages:
        digest.update(msgspec.msgpack.encode((page.samples.shape, page.info)) + page.samples.tobytes())
        yield page
