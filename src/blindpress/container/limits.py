"""The most that a file may ask for. Each limit is checked before anything is allocated."""

from collections.abc import Sequence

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
MAX_ENVELOPE_BYTES = 256 << 10  # A post-quantum recipient takes 1.6 kB.
MAX_DEFLATED_BYTES = 256 << 20


def check_limit(what: str, count: int, limit: int, hint: str = "") -> None:
    """Raise a `LimitError` if there are more than `limit` of `what`."""
    if count > limit:
        raise LimitError(f"{count:,} {what} are past the limit of {limit:,}", hint)


def check_pixel_cap(pixels: int, cap: int | None) -> None:
    """Raise a `LimitError` if a receiver would decode more pixels than it has agreed to."""
    if cap is not None:
        check_limit("pixels", pixels, cap, "choose fewer pages, or raise --max-pixels")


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


def check_envelopes(envelopes: Sequence[bytes]) -> None:
    """Raise a `LimitError` if the age headers would have a key holder try too many stanzas."""
    hint = "use fewer recipients"
    check_limit("bytes of wrapped keys", sum(map(len, envelopes)), MAX_ENVELOPE_BYTES, hint)
    check_limit("envelopes", len(envelopes), MAX_RECIPIENTS, hint)
    stanzas = sum(envelope.partition(b"\n--- ")[0].count(b"\n-> ") for envelope in envelopes)
    check_limit("key stanzas", stanzas, MAX_RECIPIENTS + len(envelopes), hint)  # age adds one of grease to each
