"""The most that a file may ask for. Each limit is checked before anything is allocated."""

from blindpress.container.page import Geometry
from blindpress.errors import LimitError

MAX_PIXELS = 700_000_000  # An A0 sheet at 600 dpi has 558 million, and a 36 x 48 inch drawing 622 million.
MAX_SIDE = 1 << 20
MAX_CHANNELS = 4
MAX_DEPTH = 16
MAX_PAGES = 65_535
MAX_METADATA_BYTES = 16 << 20
MAX_RECORD_BYTES = 64 << 20
MAX_SECTIONS = 65_535
MAX_RECIPIENTS = 64
MAX_WRAPPED_KEY_BYTES = 64 << 10


def check_limit(what: str, count: int, limit: int, hint: str = "") -> None:
    """Raise a `LimitError` if there are more than `limit` of `what`."""
    if count > limit:
        raise LimitError(f"{count:,} {what} are past the limit of {limit:,}", hint)


def check_geometry(geometry: Geometry) -> None:
    """Raise a `LimitError` unless a page of this shape may be stored.

    Examples
    --------
    >>> check_geometry(Geometry(height=28_087, width=19_866, channels=3, depth=8))
    """
    if min(geometry.height, geometry.width, geometry.channels, geometry.depth) < 1:
        raise LimitError(f"a page of {geometry.width} x {geometry.height} pixels holds no samples")
    check_limit("pixels on a page", geometry.pixels, MAX_PIXELS, "cut the image into tiles")
    check_limit("pixels along a side", max(geometry.height, geometry.width), MAX_SIDE, "cut the image into tiles")
    check_limit("channels", geometry.channels, MAX_CHANNELS, "save the channels as pages")
    check_limit("bits in a sample", geometry.depth, MAX_DEPTH, "convert the image to 16 bits")


def check_wrapped_key(wrapped_key: bytes) -> None:
    """Raise a `LimitError` if the age header would have a key holder try too many stanzas."""
    check_limit("bytes of wrapped key", len(wrapped_key), MAX_WRAPPED_KEY_BYTES, "use fewer recipients")
    header = wrapped_key.partition(b"\n--- ")[0]
    check_limit("key stanzas", header.count(b"\n-> "), MAX_RECIPIENTS + 1)  # age adds one stanza of grease
