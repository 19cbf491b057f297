"""A curious relay for each variant of each scheme. It is handed a page as `encrypt` wrote it, and never a key."""

import abc
import functools
import itertools
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, JpegImagePlugin

import blindpress as bp
from blindpress.container.page import Geometry, StoredPage
from blindpress.crypto.secrets import PageSecrets
from blindpress.errors import ImageError, UsageError
from blindpress.images.jpeg.recipe import take_apart
from blindpress.lab.audit import deepnc_leaks, layered_leaks, mrf_leaks, sparse_leaks
from blindpress.lab.audit.scoring import correlation, grey
from blindpress.lab.audit.stored import first_page
from blindpress.lab.bench.methods import Outsider
from blindpress.lab.pictures import Picture, as_8_bit, as_image, kind_of, saved
from blindpress.native.workers import Workers, thread_count
from blindpress.restore import bicubic
from blindpress.schemes import registry
from blindpress.schemes.contract import Offers
from blindpress.schemes.deepnc import references
from blindpress.schemes.secure_omp import dictionary
from blindpress.sparse import from_patches, to_patches

CIPHERTEXT, NORMS, DICTIONARY, REFERENCE = "ciphertext alone", "patch norms", "known dictionary", "reference search"

Views = dict[str, NDArray[Any]]
"""A picture of the page's size from each method that applies, at any brightness and contrast."""
Lengths = Sequence[int] | NDArray[np.int64]


class Curious(abc.ABC):
    """`label` is the variant as the command line gives it, and `options` go to `encrypt`."""

    def __init__(
        self, label: str, threads: int | None, scheme: str = "layered", offers: str = "exact", **options: Any
    ) -> None:
        self.label, self._options = label, options | {"threads": threads, "scheme": scheme, "offers": offers}
        self.admitted_leak = registry.for_encryption(scheme, offers, True, options)[1].leakage()

    def suits(self, picture: Picture) -> bool:
        return True

    def encrypt(self, picture: Picture) -> StoredPage:
        """Play an owner whose fresh key is thrown away."""
        return first_page(bp.encrypt(picture, bp.Key.generate(), allow_leakage=True, **self._options))

    def remark(self, page: StoredPage) -> str:
        """Say what else the page shows in the clear, if that needs saying."""
        return ""

    @abc.abstractmethod
    def views(self, page: StoredPage) -> Views:
        """Try to see the picture."""

    @abc.abstractmethod
    def distances(self, page: StoredPage, guess: Picture) -> dict[str, float]:
        """Say how unlike the page a guess is, by each clue."""


class _StreamCipher(Curious):
    """The relay encrypts its guess under a key of its own, and compares the two files."""

    @abc.abstractmethod
    def _as_sent(self, page: StoredPage) -> NDArray[np.uint8]: ...

    @abc.abstractmethod
    def _lengths(self, page: StoredPage) -> Lengths: ...

    def _layout(self, page: StoredPage) -> Sequence[int]:
        return page.parameters

    def views(self, page: StoredPage) -> Views:
        return _with_norms(self._as_sent(page))

    def distances(self, page: StoredPage, guess: Picture) -> dict[str, float]:
        pages = (page, self.encrypt(guess))
        ours, theirs = map(_byte_shares, pages)
        first, second = map(self._lengths, pages)
        return {
            "total size": abs(float(np.sum(first) - np.sum(second))),
            "lengths": _drift(first, second),
            "layout": float(np.count_nonzero([a != b for a, b in itertools.zip_longest(*map(self._layout, pages))])),
            "ciphertext": float(np.abs(ours - theirs).sum()),
        }


class Layered(_StreamCipher):
    def _as_sent(self, page: StoredPage) -> NDArray[np.uint8]:
        return layered_leaks.as_sent(page)

    def _lengths(self, page: StoredPage) -> NDArray[np.int64]:
        return layered_leaks.block_bits(page)


class Wavelet(Layered):
    def suits(self, picture: Picture) -> bool:
        return kind_of(picture) != "document"

    def _as_sent(self, page: StoredPage) -> NDArray[np.uint8]:
        return layered_leaks.as_stored(page)

    def _lengths(self, page: StoredPage) -> NDArray[np.int64]:
        return layered_leaks.octave_bits(page)

    def _layout(self, page: StoredPage) -> Sequence[int]:
        return layered_leaks.wavelet_choices(page)


class Jpeg(Layered):
    """The owner saves the picture with the tables and the subsampling of the JPEG file at `path`."""

    def __init__(self, label: str, threads: int | None, path: Path, offers: Offers) -> None:
        super().__init__(label, threads, offers=offers)
        self._threads, self._offers = threads, offers
        with Image.open(path) as image:
            assert isinstance(image, JpegImagePlugin.JpegImageFile)
            self._settings = {"qtables": image.quantization, "subsampling": JpegImagePlugin.get_sampling(image)}

    def encrypt(self, picture: Picture) -> StoredPage:
        """Go round the file's owner, who would store a picture that does not shrink."""
        coefficients = take_apart([saved(as_image(picture), "JPEG", **self._settings)]).coefficients
        scheme, secrets = registry.SCHEMES["layered"], PageSecrets(os.urandom(32))
        with Workers(self._threads) as workers:
            page = scheme.owner().encrypt(coefficients, secrets, self._offers, scheme.options("Encrypt", {}), workers)
        return StoredPage(coefficients.frame.geometry, page.model, page.parameters, page.sections)

    def remark(self, page: StoredPage) -> str:
        return (
            "the quantisation tables are encrypted. The plane counts give each band's largest coefficient within a "
            f"factor of two, which hints at the quality and the contrast: {layered_leaks.plane_counts(page)}"
        )

    def _as_sent(self, page: StoredPage) -> NDArray[np.uint8]:
        return layered_leaks.as_stored(page)

    def _lengths(self, page: StoredPage) -> NDArray[np.int64]:
        return layered_leaks.band_bits(page)


class Mrf(_StreamCipher):
    def _as_sent(self, page: StoredPage) -> NDArray[np.uint8]:
        return as_8_bit(mrf_leaks.as_sent(page))

    def _lengths(self, page: StoredPage) -> list[int]:
        return mrf_leaks.offered_bits(page)


class Sparse(Curious):
    def views(self, page: StoredPage) -> Views:
        return {
            CIPHERTEXT: sparse_leaks.from_ciphertext(page),
            NORMS: sparse_leaks.from_patch_norms(page),
            DICTIONARY: sparse_leaks.from_known_dictionary(page, dictionary.load(None)),
        }

    def distances(self, page: StoredPage, guess: Picture) -> dict[str, float]:
        shape = (*guess.shape[:2], page.geometry.channels)
        return {"norms": sparse_leaks.guess_distance(page, np.broadcast_to(as_8_bit(guess), shape))}


class Pad(Curious):
    def views(self, page: StoredPage) -> Views:
        return _with_norms(_enlarged(page, deepnc_leaks.without_the_pad(*deepnc_leaks.intercept(page))))

    def distances(self, page: StoredPage, guess: Picture) -> dict[str, float]:
        """Compare the relay's best view with the guess, reduced as an owner would."""
        scale = deepnc_leaks.intercept(page)[1].scale
        sent = _enlarged(page, bicubic.reduce(as_8_bit(guess), scale).clip(0, 255) / 255)
        return {"signal": 1 - max(abs(correlation(view, sent)) for view in self.views(page).values())}


class Mix(Pad):
    """The relay has the folder of references, and does not know which was drawn, nor alpha."""

    def __init__(self, label: str, threads: int | None, folder: Path) -> None:
        super().__init__(label, threads, scheme="deepnc", variant="paper", references=folder)
        self._candidates = [references.read(path) for path in sorted(folder.iterdir())]

    def views(self, page: StoredPage) -> Views:
        signal = deepnc_leaks.intercept(page)[0]
        found = deepnc_leaks.search_references(signal, self._candidates)
        return _with_norms(_enlarged(page, signal)) | {REFERENCE: _enlarged(page, found.picture)}


class Outside(_StreamCipher):
    """Someone else's method, made anew for each encryption so that it draws a fresh key.

    Its page holds what `encrypt` gave, as 8-bit samples, and then each file that `compress` makes of that.
    """

    def __init__(self, address: str, threads: int | None) -> None:
        self._method = functools.partial(Outsider, address, thread_count(threads))
        self.label, self.admitted_leak = self._method().name, None

    def encrypt(self, picture: Picture) -> StoredPage:
        method = self._method()
        if not method.accepts(picture):
            raise ImageError(f"{self.label} does not accept this picture", "audit it with another")
        sealed = method.encrypt(picture)
        seen, cuts = _as_samples(sealed, picture), method.cuts(sealed).values()
        sections = [seen.tobytes(), *(method.compress(sealed, **cut) for cut in cuts)]
        height, width, channels = seen.shape
        return StoredPage(Geometry(height, width, channels, depth=8), b"", b"", sections)

    def _as_sent(self, page: StoredPage) -> NDArray[np.uint8]:
        return np.frombuffer(page.sections[0], np.uint8).reshape(page.geometry.height, page.geometry.width, -1)

    def _lengths(self, page: StoredPage) -> list[int]:
        return [len(section) for section in page.sections[1:]]


def relays_of(scheme: str, threads: int | None, folder: Path, jpeg: Path | None = None) -> list[Curious]:
    """Return the scheme's default, then its variants. `folder` holds nothing but references for the paper's mix.

    If the picture came from a `jpeg` file, layered gets it as such a file.
    """
    if scheme == "layered" and jpeg:
        variants: dict[str, Offers] = {"": "exact", " --offers all": "all", " --offers none": "none"}
        return [Jpeg(scheme + flags, threads, jpeg, offers) for flags, offers in variants.items()]
    if scheme == "layered":
        return [
            Layered(scheme, threads),
            Wavelet(f"{scheme} --offers all", threads, offers="all"),
            Layered(f"{scheme} --offers none", threads, offers="none"),
        ]
    if scheme == "mrf":
        tuned = functools.partial(Mrf, threads=threads, scheme=scheme, preset="tuned", threshold=128)
        return [tuned(f"{scheme} --preset tuned"), tuned(f"{scheme} --lengths shortest", lengths="shortest")]
    paper = f"{scheme} --variant paper"
    if scheme == "sparse":
        return [Sparse(scheme, threads, scheme=scheme), Sparse(paper, threads, scheme=scheme, variant="paper")]
    return [Pad(scheme, threads, scheme=scheme), Mix(paper, threads, folder)]


def _as_samples(sealed: object, picture: Picture) -> NDArray[np.uint8]:
    """Stretch an array of the picture's size to 8 bits. Read anything else from its end, since a header comes first."""
    shape = np.atleast_3d(picture).shape
    if isinstance(sealed, np.ndarray) and sealed.shape[:2] == shape[:2]:
        values = sealed.real.reshape(*shape[:2], -1).astype(float)
        return np.rint(255 * (values - values.min()) / (np.ptp(values) or 1)).astype(np.uint8)
    if not isinstance(sealed, bytes | bytearray | np.ndarray):
        raise UsageError(f"encrypt gave a {type(sealed).__name__}", "for an audit, return bytes or an array")
    data = np.frombuffer(sealed.tobytes() if isinstance(sealed, np.ndarray) else sealed, np.uint8)
    if picture.dtype == bool and len(data) < picture.size:
        data = np.unpackbits(data) * np.uint8(255)
    return np.resize(data[-picture.size :], shape)


def _drift(first: Lengths, second: Lengths) -> float:
    """Compare running shares of the total, which notice both a small shift of every length and a large one of a few."""
    shares = (np.divide(lengths, max(np.sum(lengths), 1)) for lengths in (first, second))
    return float(np.abs(np.cumsum([one - other for one, other in itertools.zip_longest(*shares, fillvalue=0)])).sum())


def _byte_shares(page: StoredPage) -> NDArray[np.float64]:
    ciphertext = np.frombuffer(max(page.sections, key=len), np.uint8)
    return np.bincount(ciphertext, minlength=256) / len(ciphertext)


def _with_norms(seen: NDArray[Any]) -> Views:
    patches = to_patches(grey(seen), 8)
    patches[:] = np.linalg.norm(patches, axis=-1, keepdims=True) / 8
    return {CIPHERTEXT: seen, NORMS: from_patches(patches, *seen.shape[:2])[..., None]}


def _enlarged(page: StoredPage, small: bicubic.Floats) -> bicubic.Floats:
    scale = deepnc_leaks.intercept(page)[1].scale
    return 255 * bicubic.enlarge(small, scale)[: page.geometry.height, : page.geometry.width]
