"""What a scheme provides.

A scheme is a folder with ``options.py`` and one module for each role. The recipes deal with files, keys, pages and
metadata; a scheme sees one page at a time, as an array of samples on one side and sections of bytes on the other.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Protocol

import msgspec

from blindpress.container.page import StoredPage

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from blindpress.crypto.secrets import PageSecrets
    from blindpress.images.jpeg.coefficients import Coefficients
    from blindpress.images.page import Raster
    from blindpress.native.workers import Workers

Offers = Literal["exact", "all", "none"]
Memory = dict[int, int]
"""What both ends of a link remember of the questions about one section. It is empty at first, and after a drop."""
Question = Callable[[Memory], bytes]
"""Spells a question, which only the scheme reads, as briefly as the memory allows, and updates that."""
Exchange = Callable[[int, Question, int], bytes]
"""One round trip of a pull: from a section's index, a question about it and the size of the answer, to that answer."""


class Options(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The settings of one role of one scheme.

    A scheme's ``options.py`` imports nothing heavy, and defines the subclasses ``Encrypt``, ``Compress`` and
    ``Decrypt`` where it has settings. Each field is a keyword argument and a flag; write it as
    ``Annotated[type, msgspec.Meta(description=..., ge=...)]`` with a default.
    """

    def leakage(self) -> str | None:
        """Say, as the clause of a message, what the relay learns of the picture under these settings, if anything."""
        return None

    def white_from(self) -> int | None:
        """Name the 8-bit level at which the page is to be made black and white before the scheme sees it, if any."""
        return None


@dataclass(frozen=True)
class EncryptedPage:
    """One encrypted page. `private` is encrypted with the page's metadata; the rest is as in `StoredPage`."""

    sections: Sequence[bytes]
    parameters: bytes = b""
    model: bytes = b""
    private: bytes = b""


@dataclass(frozen=True)
class Offer:
    """A cut that is certain to decode, with the size of each section that it leaves, and which of the `tags`."""

    name: str
    section_sizes: Sequence[int]
    tags: Sequence[int] = ()
    reduction: int = 1


@dataclass(frozen=True)
class Cut:
    """What the relay is asked to keep of a page. At most one field is set.

    Attributes
    ----------
    offer
        The name of one of the page's offers.
    receipt
        What the receiver's ``measure`` returned for this page, unauthenticated.
    max_bytes
        The most that the sections may take, framing included, when no offer fits.

    With none set, the page has no ``exact`` offer or the user gave options of the scheme. The scheme then follows
    its options, or raises an `OfferError` that says what to do.
    """

    offer: str | None = None
    receipt: bytes | None = None
    max_bytes: int | None = None


@dataclass(frozen=True)
class Restored:
    """One decrypted page.

    Attributes
    ----------
    samples : ndarray of uint8 or uint16, shape (height, width, channels)
        At the page's depth, with each side divided by `reduction` and rounded up. A JPEG picture at full size
        comes as its `Coefficients` instead.
    offer
        The name of what the file held, for the user.
    exact
        Whether these are the samples that the owner encrypted.
    verified
        Whether a tag vouches for all that they were computed from.
    needs_filter
        Whether they are every `reduction`-th pixel, and are to be smoothed.
    needs_reducing
        Whether they are still at full size, and are to be averaged.
    """

    samples: NDArray[Any] | Coefficients
    offer: str
    exact: bool
    verified: bool
    reduction: int = 1
    needs_filter: bool = False
    needs_reducing: bool = False


class Owner(Protocol):
    def encrypt(
        self, picture: Raster | Coefficients, secrets: PageSecrets, offers: Offers, options: Any, workers: Workers
    ) -> EncryptedPage:
        """Encrypt a page, and measure the offers that were asked for. Only one that keeps files gets coefficients."""


class Relay(Protocol):
    def offers(self, page: StoredPage) -> list[Offer]:
        """List what the page can still be cut to, from the worst to the best. This compiles nothing."""

    def cut(self, page: StoredPage, request: Cut, options: Any, workers: Workers) -> Sequence[bytes]:
        """Return the page's new sections."""

    def tags(self, page: StoredPage) -> list[bytes | None]:
        """List every tag that the page or its outline could hold, with None for each that it does not.

        A signature covers these, so the receiver must compute a page from nothing that one of them does not vouch for.
        Those that cuts most often keep come first. This and `settings` are only for exact schemes.
        """

    def settings(self, page: StoredPage) -> dict[str, Any]:
        """Return the options of ``encrypt`` that would make such a page. ``offers`` is "none" only if it is uncut."""

    def outline(self, page: StoredPage) -> Sequence[bytes]:
        """Return a stand-in for each section, from which a pull begins, or none if the page is to be downloaded.

        This and `answer` are only for schemes with feedback.
        """

    def answer(self, read: Callable[[int, int], bytes], size: int, question: bytes, memory: Memory) -> bytes:
        """Answer a question about a section of `size` bytes, some of which ``read(offset, count)`` returns."""


class Receiver(Protocol):
    def restore(
        self, page: StoredPage, private: bytes, secrets: PageSecrets, options: Any, workers: Workers
    ) -> Restored:
        """Decode and decrypt a page."""

    def measure(self, page: StoredPage, private: bytes, secrets: PageSecrets, workers: Workers) -> bytes:
        """Verify a page, and return what lets the relay cut it exactly. Only for schemes that take receipts."""

    def pull(
        self,
        outline: StoredPage,
        private: bytes,
        secrets: PageSecrets,
        offer: str | None,
        exchange: Exchange,
        workers: Workers,
    ) -> Sequence[bytes]:
        """Rebuild and verify the owner's sections, all or as far as an `offer`. Only for schemes with feedback."""

    def qualities(self, page: StoredPage, private: bytes) -> dict[str, float]:
        """Return the PSNR in dB of each lossy offer. Only for schemes that record it."""
