"""What a page of the ``mrf`` scheme holds: its parameters, a header, and bits."""

from typing import Annotated, NamedTuple

import msgspec
import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from blindpress.codes.ldpc.graph import LIFT
from blindpress.codes.ldpc.parity import STRONGEST
from blindpress.container.limits import check_limit
from blindpress.container.page import TAG_BYTES, Geometry, StoredPage
from blindpress.container.records import unpack
from blindpress.errors import DamagedError
from blindpress.schemes.mrf.options import Sampler

MAX_PIXELS = 150_000_000  # A2 at 600 dpi has 139 million. One graph spans the page, at about 40 bytes a pixel.
WHOLE = 10_000
"""Rd is stored in these parts of 1."""

Share = Annotated[int, Meta(ge=1, le=WHOLE)]
Count = Annotated[int, Meta(ge=0, le=MAX_PIXELS)]
Llr = Annotated[int, Meta(ge=-STRONGEST, le=STRONGEST)]
Tag = Annotated[bytes, Meta(min_length=TAG_BYTES, max_length=TAG_BYTES)]


class Potential(NamedTuple):
    """The paper's field in fixed point: the coupling of neighbours, and a pixel's prior with and without doping."""

    strength: Llr
    doped_prior: Llr
    undoped_prior: Llr


class Parameters(msgspec.Struct, frozen=True, array_like=True):
    """The owner's settings. The tuned preset has no `potential`: the page's model gives its fields."""

    sampler: Sampler
    seed: Annotated[int, Meta(ge=0, lt=2**32)]
    potential: Potential | None


class Length(NamedTuple):
    """What is kept of one level: its first `doped` bits as they are, and `rows` times 32 checks."""

    doped: Count
    rows: Count

    @property
    def bits(self) -> int:
        return self.doped + LIFT * self.rows


class Plan(msgspec.Struct, frozen=True, array_like=True):
    """A share of the pixels, and a length for each level. With no lengths, nobody has measured this share."""

    share: Share
    lengths: Annotated[tuple[Length, ...], Meta(max_length=16)] = ()

    @property
    def name(self) -> str:
        return "exact" if self.share == WHOLE else f"rd{self.share / WHOLE:g}"

    @property
    def bits(self) -> int:
        return sum(length.bits for length in self.lengths)


class Entry(NamedTuple):
    """A plan, with the owner's tag over the pixels that its share keeps."""

    plan: Plan
    tag: Tag


class Menu(msgspec.Struct, frozen=True, array_like=True, tag=0):
    """The header of the whole ciphertext: the shares that the relay may keep, rising, and a tag over that list."""

    entries: Annotated[tuple[Entry, ...], Meta(min_length=1, max_length=16)]
    list_tag: Tag


class Held(msgspec.Struct, frozen=True, array_like=True, tag=1):
    """The header of a cut page. It is `blind` if the relay guessed the lengths."""

    entry: Entry
    blind: bool


def share_of(rd: float) -> int:
    return round(rd * WHOLE)


def kept_count(pixels: int, share: int) -> int:
    return -(-pixels * share // WHOLE)


def check_size(pixels: int) -> None:
    check_limit("pixels on a page of the mrf scheme", pixels, MAX_PIXELS, "use the default scheme")


def read_page(page: StoredPage) -> tuple[Parameters, Menu | Held]:
    """Return a page's parameters and header, once they agree with its geometry and the size of its bits."""
    check_size(page.geometry.pixels)
    if (page.geometry.channels, page.geometry.depth) != (1, 1) or len(page.sections) != 2:
        raise DamagedError("an mrf page must be black and white, and have two sections")
    header: Menu | Held = unpack(page.sections[0], Menu | Held, "the header of an mrf page")  # type: ignore[arg-type]
    count, data = _bit_count(page.geometry, header), page.sections[1]
    if not count or len(data) != -(-count // 8) or data[-1] & (1 << -count % 8) - 1:
        raise DamagedError("the bits of an mrf page do not match its header")
    return unpack(page.parameters, Parameters, "the parameters of an mrf page"), header


def read_bits(page: StoredPage, header: Menu | Held) -> NDArray[np.uint8]:
    return np.unpackbits(np.frombuffer(page.sections[1], np.uint8), count=_bit_count(page.geometry, header))


def write_sections(header: Menu | Held, bits: NDArray[np.uint8]) -> list[bytes]:
    return [msgspec.msgpack.encode(header), np.packbits(bits).tobytes()]


def section_sizes(entry: Entry) -> list[int]:
    """Return the sizes of a page that is cut to this entry."""
    return [len(msgspec.msgpack.encode(Held(entry, blind=False))), -(-entry.plan.bits // 8)]


def _bit_count(geometry: Geometry, header: Menu | Held) -> int:
    return geometry.pixels if isinstance(header, Menu) else header.entry.plan.bits
