"""The one interface of everything that is measured, with the schemes and outsiders' methods behind it."""

import abc
import io
import pkgutil
from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import ArrayLike

import blindpress as bp
from blindpress.errors import UsageError
from blindpress.lab.pictures import Picture, kind_of

Cuts = Mapping[str, Mapping[str, Any]]
"""The keyword arguments of `Method.compress`, under the name of each cut."""

EXACT = "exact"
ONLY = "only"
"""The cut of an outsider that lists none, and so claims nothing of it."""
RATES_BPP = (0.25, 0.5, 1.0, 2.0)
NOISE_VARIANCES = (0.0, 0.001, 0.01, 0.1)


class Method(abc.ABC):
    """A way from a picture to a small file and back.

    Attributes
    ----------
    blind
        Whether it encrypts. If not, `encrypt` only puts the picture in the form that the encoder takes, untimed.
    """

    name: str
    blind = True

    def __init__(self, threads: int) -> None:
        self.threads = threads

    def accepts(self, picture: Picture) -> bool:
        return True

    def encrypt(self, picture: Picture) -> Any:
        return picture

    def cuts(self, sealed: Any) -> Cuts:
        """List the ways to compress. One that is named ``exact`` must lose nothing."""
        return {EXACT: {}}

    @abc.abstractmethod
    def compress(self, sealed: Any) -> bytes:
        """Return the whole file. The keyword arguments of a cut are passed on."""

    @abc.abstractmethod
    def decrypt(self, small: bytes) -> ArrayLike:
        """Return the picture, or every second, fourth or eighth pixel of as many rows."""


def cuts_at(rates_bpp: Sequence[float]) -> Cuts:
    return {f"{rate:g} bpp": {"bpp": rate} for rate in rates_bpp}


class Scheme(Method):
    """A scheme through the public API, under a fresh key. `options` go to `encrypt`.

    It is cut to `rates_bpp` if any are given, and otherwise to each offer that was asked for.
    """

    def __init__(self, name: str, threads: int, rates_bpp: Sequence[float] = (), **options: Any) -> None:
        super().__init__(threads)
        self.name, self._rates_bpp, self._options, self._key = name, rates_bpp, options, bp.Key.generate()

    def accepts(self, picture: Picture) -> bool:
        scheme = self._options.get("scheme", "layered")
        return scheme == "layered" or (scheme == "mrf") == (kind_of(picture) == "document")

    def encrypt(self, picture: Picture) -> bytes:
        return bp.encrypt(picture, self._key, threads=self.threads, **self._options)

    def cuts(self, sealed: bytes) -> Cuts:
        if self._rates_bpp:
            return cuts_at(self._rates_bpp)
        if self._options.get("offers") == "all":
            by_size = {offer.bytes: offer.name for offer in bp.info(sealed).offers}  # Some only show another reduced.
            return {name: {"offer": name} for name in by_size.values()}
        return {EXACT: {}}

    def compress(self, sealed: bytes, **cut: Any) -> bytes:
        return bp.compress(sealed, threads=self.threads, **cut)

    def decrypt(self, small: bytes) -> ArrayLike:
        """Give no notice of each loss, and leave a lower resolution as it was sampled."""
        options: dict[str, Any] = {"smooth": False} if self._options.get("scheme", "layered") == "layered" else {}
        (page,) = bp.Decryption(io.BytesIO(small), self._key, threads=self.threads, **options)
        return page


class Analogue(Scheme):
    """The deepnc scheme, whose relay is a noisy channel."""

    def __init__(self, name: str, threads: int, variances: Sequence[float]) -> None:
        super().__init__(name, threads, scheme="deepnc")
        self._variances = variances

    def cuts(self, sealed: bytes) -> Cuts:
        return {f"noise {variance:g}": {"variance": variance} for variance in self._variances}

    def compress(self, sealed: bytes, **cut: Any) -> bytes:
        from blindpress.schemes.deepnc.channel import add_noise

        return add_noise(sealed, seed=0, **cut)


class Outsider(Method):
    """A class named as ``module:Class``, with ``encrypt``, ``compress`` and ``decrypt``, and no base class of ours.

    It is made with no arguments. Its ``name``, ``accepts`` and ``cuts`` are used if it has them, and its attribute
    ``threads`` is set.
    """

    def __init__(self, address: str, threads: int) -> None:
        super().__init__(threads)
        hint = "name a class with encrypt, compress and decrypt as module:Class, and put its folder in PYTHONPATH"
        try:
            kind = pkgutil.resolve_name(address)
        except (ImportError, AttributeError, ValueError) as error:
            raise UsageError(f"cannot load the method {address!r}: {error}", hint) from error
        if not (isinstance(kind, type) and all(hasattr(kind, role) for role in ("encrypt", "compress", "decrypt"))):
            raise UsageError(f"{address!r} is not a method", hint)
        self._theirs = kind()
        self._theirs.threads = threads
        self.name = str(getattr(self._theirs, "name", kind.__name__))

    def accepts(self, picture: Picture) -> bool:
        return bool(getattr(self._theirs, "accepts", super().accepts)(picture))

    def encrypt(self, picture: Picture) -> Any:
        return self._theirs.encrypt(picture.copy())  # Or it could change what its result is compared with.

    def cuts(self, sealed: Any) -> Cuts:
        return self._theirs.cuts(sealed) if hasattr(self._theirs, "cuts") else {ONLY: {}}

    def compress(self, sealed: Any, **cut: Any) -> bytes:
        small = self._theirs.compress(sealed, **cut)
        if not isinstance(small, bytes | bytearray):
            raise UsageError(f"compress of {self.name} gave a {type(small).__name__}", "return the whole file as bytes")
        return bytes(small)

    def decrypt(self, small: bytes) -> ArrayLike:
        return self._theirs.decrypt(small)
