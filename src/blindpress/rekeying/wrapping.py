"""Wrapping a file key for other recipients, and copying all else."""

import msgspec

from blindpress import files
from blindpress.container import limits
from blindpress.container.writer import rewrite
from blindpress.crypto.recipients import is_post_quantum
from blindpress.errors import OfferError, UsageError
from blindpress.receiver.unlocked import Unlocked

_WRAP_ATTEMPTS = 4


def wrap_again(output: files.Sink, unlocked: Unlocked, recipients: list[str], *, adding: bool) -> None:
    container, manifest = unlocked.container, unlocked.container.manifest
    if manifest.version == 1:
        raise OfferError("the keys of a file of version 1 depend on its recipients", "pass --fresh, with -r for each")
    kept = manifest.envelopes if adding else ()
    envelope = unlocked.file_key.envelope(recipients, _WRAP_ATTEMPTS)
    if kept and all(map(is_post_quantum, kept)) and not is_post_quantum(envelope):
        raise UsageError(
            "the file has only post-quantum recipients, and this one would undo that", "set them all with -r"
        )
    limits.check_envelopes((*kept, envelope))
    rewrite(output, container, msgspec.structs.replace(manifest, envelopes=(*kept, envelope)), container.pages())
