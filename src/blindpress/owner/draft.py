"""A file in the making. Its manifest comes first, but can be written only once its pages are known."""

import dataclasses
import shutil
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import msgspec

from blindpress import files
from blindpress.container import limits
from blindpress.container.manifest import Manifest, PageHeader, Trailer
from blindpress.container.page import TAG_BYTES, Geometry, StoredPage
from blindpress.container.proofs import Tree, held
from blindpress.container.records import body_size
from blindpress.container.writer import write_checked, write_page
from blindpress.crypto.file_key import FileKey
from blindpress.crypto.signing import Signature
from blindpress.images.jpeg.coefficients import Coefficients
from blindpress.images.jpeg.page import JpegPage
from blindpress.images.narrowing import continuous, narrow
from blindpress.images.page import Page, PageInfo, Raster
from blindpress.images.threshold import black_and_white
from blindpress.native.workers import Workers
from blindpress.originals import plain
from blindpress.originals.description import Closing, Description, encode_page
from blindpress.schemes.contract import Cut, Offers, Options
from blindpress.schemes.registry import Scheme

# An attempt takes 0.1 ms. On average one gives 310 bytes, the best of 4 gives 269, and the best of 16 gives 248.
_WRAP_ATTEMPTS = {"none": 4, "exact": 16, "all": 16}


@dataclass(frozen=True)
class Settings:
    """What an owner has asked for. `signing_key` is an Ed25519 private key."""

    recipients: Sequence[str]
    scheme: Scheme
    offers: Offers
    options: Options
    compress: bool = False
    signing_key: Any = None


@dataclass(frozen=True)
class Coded:
    """An encrypted page that has no place yet. `exact_size` is what it would add to a file that is cut exactly."""

    metadata: bytes
    page: StoredPage
    tree: Tree | None
    exact_size: int

    def header(self, index: int) -> PageHeader:
        return PageHeader(self.page.geometry, index, self.page.model, self.page.parameters)


class Draft:
    """Pages under a fresh file key, which wait as ciphertext in a temporary file. A draft may be abandoned."""

    def __init__(self, settings: Settings, workers: Workers) -> None:
        self.settings, self.workers = settings, workers
        self._key, self._body = FileKey.generate(), files.spool()
        self._digests = bytearray()
        self.page_count = self.exact_size = self.plain_size = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._body.close()

    def code(self, number: int, page: Page) -> Coded:
        """Encrypt the original's picture of this number, which no other call may have. Threads may share a draft."""
        scheme, offers, options = self.settings.scheme, self.settings.offers, self.settings.options
        picture, geometry, info = self._prepared(page)
        limits.check_geometry(geometry)
        encrypted = scheme.owner().encrypt(picture, self._key.page_secrets(number), offers, options, self.workers)
        stored = StoredPage(geometry, encrypted.model, encrypted.parameters, encrypted.sections)
        return self._finished(stored, encode_page(info, encrypted.private, geometry.depth))

    def _prepared(self, page: Page) -> tuple[Raster | Coefficients, Geometry, PageInfo]:
        """Return what the scheme is to code of a page, and what gives the page back from that."""
        scheme = self.settings.scheme
        if isinstance(page, JpegPage) and scheme.keeps_files:
            return page.coefficients, page.coefficients.frame.geometry, page.info
        if (level := self.settings.options.white_from()) is not None:
            page = black_and_white(page, level)
        raster, info = narrow(page, keep_scale=self.settings.offers == "all") if scheme.exact else continuous(page)
        return raster, Geometry(*raster.samples.shape, int(raster.depth)), info  # type: ignore[call-arg]

    def _finished(self, page: StoredPage, metadata: bytes) -> Coded:
        scheme, tree = self.settings.scheme, None
        if self.settings.signing_key:
            tree = Tree(tags := scheme.relay().tags(page))
            page = dataclasses.replace(page, proof=tree.proof(held(tags)))
        offers = [] if self.settings.offers == "none" else scheme.relay().offers(page)
        exact = next((offer for offer in offers if offer.name == "exact"), None)
        if self.settings.compress:
            page = scheme.cut(page, Cut(offer="exact" if exact else None), scheme.options("Compress", {}), self.workers)
        header = PageHeader(page.geometry, 0, page.model, page.parameters, metadata + bytes(TAG_BYTES))
        sizes = exact.section_sizes if exact else [len(section) for section in page.sections]
        return Coded(metadata, page, tree, len(header.encode()) + body_size(sizes) + 2 * TAG_BYTES * bool(tree))

    def add(self, coded: Coded) -> None:
        """Make it the next page."""
        header = self._key.seal_header(coded.header(self.page_count), coded.metadata)
        write_page(self._body, header, coded.page.sections, coded.page.proof)
        self._digests += coded.tree.digest(header) if coded.tree else b""
        self.page_count, self.exact_size = self.page_count + 1, self.exact_size + coded.exact_size

    def add_plain(self, pieces: Iterable[bytes]) -> None:
        """Put the stream of plain bytes after the last page."""
        self.plain_size = self._write_plain(self._body, pieces)

    def write(
        self,
        output: files.Sink,
        description: Description,
        sha256: Callable[[], bytes] | None,
        late_plain: tuple[int, Iterable[bytes]] | None = None,
    ) -> None:
        """Write the whole file.

        Parameters
        ----------
        sha256
            Gives the original's, if that is a file. It is called last.
        late_plain
            In place of `add_plain`: the size of the stream and its pieces, which are then spared the temporary file.
        """
        settings = self.settings
        signed, plain_size = settings.signing_key is not None, late_plain[0] if late_plain else self.plain_size
        envelope = self._key.envelope(
            settings.recipients, max(_WRAP_ATTEMPTS[settings.offers] // len(settings.recipients), 1)
        )
        manifest = Manifest(settings.scheme.name, self.page_count, plain_size, bool(sha256 or signed), signed)
        manifest = self._key.seal_manifest(
            msgspec.structs.replace(manifest, envelopes=(envelope,)), description.encode()
        )
        output.write(manifest.encode())
        self._body.seek(0)
        shutil.copyfileobj(self._body, output, 1 << 20)
        if late_plain:
            self._write_plain(output, late_plain[1])
        if manifest.has_trailer:
            output.write(self._trailer(manifest, sha256() if sha256 else b"").encode())

    def _write_plain(self, file: files.Writable, pieces: Iterable[bytes]) -> int:
        size = 0
        for number, chunk in enumerate(plain.in_chunks(pieces)):
            write_checked(file, [self._key.seal_chunk(number, chunk)])
            size += len(chunk)
        return size

    def _trailer(self, manifest: Manifest, sha256: bytes) -> Trailer:
        key = self.settings.signing_key
        closing = Closing(sha256, key and Signature.make(key, manifest.digest(), sha256, bytes(self._digests)))
        return Trailer(self._key.seal_trailer(closing.encode()))
