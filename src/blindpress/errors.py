"""Every expected failure, with one class for each distinct remedy."""

import contextlib
from collections.abc import Iterator


class Error(Exception):
    """A failure that the user can act on.

    Parameters
    ----------
    cause : str
        What went wrong, in lower case and without a full stop.
    hint : str, optional
        What to do about it. Defaults to the remedy of the class.
    """

    remedy = ""
    named = False  # Whether the cause already names its file.

    def __init__(self, cause: str, hint: str | None = None) -> None:
        super().__init__(cause, hint)
        self.cause = cause
        self.hint = self.remedy if hint is None else hint

    def __str__(self) -> str:
        return f"{self.cause}; {self.hint}" if self.hint else self.cause


class UsageError(Error, ValueError):
    """An argument or option is missing, out of range or at odds with another."""


class ImageError(Error):
    """An image cannot be read, or cannot be written without loss."""


class LimitError(Error):
    """The input is past a stated limit."""


class FileAccessError(Error):
    """A file or store cannot be read or written, or writing it would destroy something."""


class RelayError(Error):
    """A relay cannot be reached, refuses the token, or fails."""


class BadKeyError(Error):
    """A key or recipient cannot be read."""


class WrongKeyError(Error):
    """The file is whole, but was not encrypted to this key."""

    remedy = "use the key whose recipient was given to encrypt"


class FormatError(Error):
    """The input is not a blindpress file that this version understands."""


class DamagedError(FormatError):
    """A checksum, a length or the structure of the file is wrong."""

    remedy = "fetch the file again, or restore it from a copy"


class TamperedError(Error):
    """The checksums hold but a tag does not: the file was rewritten after it was encrypted."""

    remedy = "do not trust this copy; fetch the file from another source"


class SignerError(Error):
    """The file is whole, but none of the given signers signed it."""

    remedy = "do not trust it, or add its signer's public key to the signers"


class MismatchError(Error):
    """The file decrypts, but not to the original that it was compared with."""

    remedy = "keep the original: this file does not stand in for it"


class OfferError(Error):
    """The file does not hold what was asked of it."""


class TooFewBitsError(Error):
    """The relay cut the file blindly, and kept too little to decode it."""

    remedy = "compress the original encrypted file again, at a higher rate or with a receipt"


class LeakageError(Error):
    """The scheme reveals the picture to the relay, and that was not allowed."""

    remedy = "pass --allow-leakage if that is acceptable, or use the default scheme"


class MissingExtraError(Error, ImportError):
    """A feature needs an optional dependency."""

    @classmethod
    def of(cls, feature: str, extra: str) -> "MissingExtraError":
        """Name the feature and the command that installs it."""
        return cls(f"{feature} needs the '{extra}' extra", f'run pip install ".[{extra}]" in the blindpress checkout')

    @classmethod
    def beyond_a_sender(cls, error: BaseException) -> "MissingExtraError | None":
        """Explain the failure to import a package that only a sender's install leaves out."""
        package = isinstance(error, ModuleNotFoundError) and (error.name or "").partition(".")[0]
        if package not in ("fsspec", "imagecodecs", "llvmlite", "numba"):
            return None
        hint = "use encrypt --offers none and push, or run pip install . in the blindpress checkout"
        return cls(f"this needs {package}, which a sender's install lacks", hint)


@contextlib.contextmanager
def needing_extra(feature: str, extra: str) -> Iterator[None]:
    """Report a package that the block fails to import as a missing extra."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError.beyond_a_sender(error) or MissingExtraError.of(feature, extra) from error
