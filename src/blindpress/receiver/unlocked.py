"""A file whose manifest and trailer the key has authenticated."""

from collections.abc import Sequence

from blindpress.container.manifest import PageHeader
from blindpress.container.page import StoredPage
from blindpress.container.proofs import Tree
from blindpress.container.reader import Container
from blindpress.crypto.file_key import FileKey
from blindpress.crypto.keys import Key
from blindpress.crypto.secrets import PageSecrets
from blindpress.errors import DamagedError, FormatError, SignerError, TamperedError
from blindpress.images.jpeg.coefficients import Coefficients
from blindpress.images.jpeg.page import JpegPage
from blindpress.images.narrowing import widen
from blindpress.images.page import Page, PageInfo
from blindpress.images.previews import averaged, smoothed
from blindpress.native.workers import Workers
from blindpress.originals.description import Closing, Description, Kept, decode_page
from blindpress.receiver.verdict import Fidelity
from blindpress.schemes import registry
from blindpress.schemes.contract import Options, Restored
from blindpress.schemes.survey import OriginalSummary


class Unlocked:
    """Opens the pages and chunks of one file. A signature is always checked, whoever made it.

    Parameters
    ----------
    signers
        The public keys of which one must have signed the file.
    salvage
        Do without a trailer that is lost, unless there are `signers`.
    """

    def __init__(self, container: Container, key: Key, signers: Sequence[str] = (), *, salvage: bool = False) -> None:
        self.container, manifest = container, container.manifest
        self.file_key, metadata = FileKey.unlock(manifest, key)
        self.scheme = registry.stored(manifest.scheme)
        self.description = Description.decode(metadata, manifest.version)
        self.pictures = self.description.pictures(manifest.page_count)
        try:
            trailer = container.trailer
        except DamagedError:
            if signers or not salvage:
                raise
            trailer = None
        closing = Closing.decode(self.file_key.open_trailer(trailer.metadata)) if trailer else Closing(b"")
        self.sha256, self._signature = closing.sha256, closing.signature
        if self._signature:
            self._signature.check(manifest.digest(), self.sha256)
        has_bytes = self.description.kept >= Kept.BYTES
        if (trailer and manifest.signed != bool(self._signature)) or (manifest.signed and not self.scheme.exact):
            raise TamperedError("the file's signature is missing or out of place")
        if not (has_bytes or manifest.page_count) or (has_bytes and not manifest.has_trailer):
            raise FormatError("the manifest contradicts itself", "encrypt the original again")
        self.signer = self._signature.signer if self._signature else None
        if signers and self.signer not in signers:
            raise SignerError(f"the file was signed by {self.signer}" if self.signer else "the file is not signed")

    @property
    def fidelity(self) -> Fidelity:
        """What the file gives if it is whole."""
        if self.description.dropped or self.description.offer or not self.scheme.exact:
            return "less"
        return "identical" if self.description.kept >= Kept.BYTES else "same content"

    def summary(self) -> OriginalSummary:
        described = self.description
        return OriginalSummary(
            name=described.info.name,
            format=described.format,
            bytes=described.size if self.sha256 else None,
            modified=None if described.modified_ns is None else described.modified_ns / 1e9,
            sha256=self.sha256.hex() or None,
            fidelity=self.fidelity,
            dropped=list(described.dropped),
            signer=self.signer,
        )

    def open(self, header: PageHeader, page: StoredPage) -> tuple[PageInfo, bytes, PageSecrets]:
        """Authenticate a page's header. Return its metadata, the scheme's private data, and its secrets."""
        info, private = decode_page(self.file_key.open_header(header), self.container.manifest.version)
        if self._signature:
            self._signature.check_page(header.index, Tree(self.scheme.relay().tags(page), page.proof).digest(header))
        return info, private, self.file_key.page_secrets(self.pictures.numbers[header.index])

    def restore(
        self, header: PageHeader, page: StoredPage, options: Options, workers: Workers
    ) -> tuple[Page, Restored]:
        """Authenticate and decode a page. Return it as the owner had it, and what its scheme says of it."""
        info, private, secrets = self.open(header, page)
        restored = self.scheme.receiver().restore(page, private, secrets, options, workers)
        if isinstance(restored.samples, Coefficients):
            (coded := JpegPage(restored.samples, info)).check()
            return coded, restored
        shown = widen(restored.samples, info, reduction=restored.reduction)
        if restored.needs_reducing:
            return averaged(shown, restored.reduction), restored
        has_room = self.description.format not in ("pbm", "gif")  # Those could not hold the tones in between.
        return smoothed(shown, restored.reduction) if restored.needs_filter and has_room else shown, restored

    def chunk(self, number: int) -> bytes:
        """Return a chunk of the stream of plain bytes."""
        return self.file_key.open_chunk(number, self.container.chunk(number))
