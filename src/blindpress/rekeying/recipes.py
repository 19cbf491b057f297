"""The key holder's `rekey`."""

import io
from collections.abc import Callable
from typing import Any, BinaryIO

from blindpress import files
from blindpress.arguments import check_types
from blindpress.container.reader import Container
from blindpress.crypto.keys import Key
from blindpress.crypto.recipients import Recipients, public_keys
from blindpress.errors import UsageError
from blindpress.progress import Progress
from blindpress.receiver.unlocked import Unlocked
from blindpress.rekeying.wrapping import wrap_again


def rekey(sealed: files.Readable, key: Key, **options: Any) -> bytes:
    """Return a file for other recipients. See `rekey_to` for the options."""
    output = io.BytesIO()
    rekey_to(output, sealed, key, **options)
    return output.getvalue()


def rekey_to(
    output: BinaryIO,
    sealed: files.Readable,
    key: Key,
    *,
    recipients: Recipients | None = None,
    add: Recipients | None = None,
    fresh: bool = False,
    sign: files.PathLike | Key | None = None,
    drop_signature: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
) -> None:
    """Wrap a file's key again. Its id, its receipts and its signature stay valid.

    Parameters
    ----------
    recipients, add
        Those who are to open it from now on, or those who are to open it as well. Give one of the two.
    fresh
        Decode it, encrypt it under a new file key in the newest format, and check the result. Whoever kept the old
        file key then learns nothing from the new file. Its id changes, and its signature cannot follow.
    sign, drop_signature
        With `fresh`: sign the new file with this OpenSSH Ed25519 key, or let a signed file become unsigned.
    threads, progress
        As for `encrypt`.
    """
    check_types(fresh=(fresh, bool), drop_signature=(drop_signature, bool), progress=(progress, Callable | None))
    check_choices(bool(recipients), bool(add), fresh, signing=sign is not None or drop_signature)
    sink, public = files.Sink(output), public_keys(recipients or add or [])
    with files.open_from_start(sealed) as file:
        container = Container(file)
        if not fresh:
            wrap_again(sink, Unlocked(container, key), public, adding=bool(add))
            return
        from blindpress.rekeying.fresh import refresh  # Only this needs the models.

        if container.manifest.signed and sign is None and not drop_signature:
            raise UsageError(
                "the file is signed, and a signature covers its file key", "pass --sign KEY, or --drop-signature"
            )
        refresh(sink, file, key, public, sign, threads, progress)


def check_choices(recipients: bool, add: bool, fresh: bool, *, signing: bool) -> None:
    """Refuse what cannot be had together."""
    if recipients == add:
        raise UsageError("rekey needs either the new recipients, or those to add", "pass -r, -R or --add")
    if fresh and add:
        raise UsageError(
            "a file does not name its recipients, so a fresh key cannot go to them", "name them all with -r"
        )
    if signing and not fresh:
        raise UsageError("only a fresh file can be signed anew or lose its signature", "add --fresh")
