"""What a page of the sparse scheme holds. docs/spec/sparse.md specifies it."""

from dataclasses import dataclass
from typing import Annotated, NamedTuple, Self

import msgspec
from msgspec import Meta

from blindpress.container.limits import check_limit
from blindpress.container.page import Geometry, StoredPage
from blindpress.container.records import section_cost, unpack
from blindpress.errors import DamagedError

MAX_PATCH_SIDE = 16
MAX_ATOMS = 4096
MAX_SAMPLES = 400_000_000
MAX_DICTIONARY_BYTES = 512 << 20
MEAN_BITS = 8
STEP_UNITS = 4096  # A stored step counts these fractions of a grey level.
ERROR_UNITS, MAX_ERROR = 16, 1 << 16  # Likewise a stored error.


class Parameters(msgspec.Struct, frozen=True, array_like=True):
    """The owner's public choices. `mean_spans` has the range of each channel's means, if they are encrypted."""

    side: Annotated[int, Meta(ge=2, le=MAX_PATCH_SIDE)]
    atoms: Annotated[int, Meta(ge=1, le=MAX_ATOMS)]
    built_in: bool
    rotation_per_patch: bool
    mean_spans: tuple[Annotated[int, Meta(ge=1, le=512)], ...]


class Coding(msgspec.Struct, frozen=True, array_like=True):
    """The relay's choices. `errors` has the root mean square error of each channel, in sixteenths of a grey level."""

    step: Annotated[int, Meta(ge=1, le=1 << 32)]
    mean_bits: tuple[Annotated[int, Meta(ge=0, le=MEAN_BITS)], ...]
    errors: tuple[Annotated[int, Meta(ge=0, le=MAX_ERROR)], ...]
    sparsity: int | None
    tolerance: float | None


class Sections(NamedTuple):
    """Until the relay has run, `coding` is empty and `patches` holds rotated samples; afterwards, their codes."""

    coding: bytes
    means: bytes
    dictionary: bytes
    patches: bytes

    def cost(self) -> int:
        """Count the bytes that they add to a file."""
        return sum(section_cost(len(section)) for section in self)


@dataclass(frozen=True)
class Layout:
    """The sizes that follow from a page's geometry and parameters."""

    geometry: Geometry
    parameters: Parameters

    def __post_init__(self) -> None:
        samples = self.geometry.channels * self.patches * self.patch_size
        check_limit("samples on a page of the sparse scheme", samples, MAX_SAMPLES, "cut the image into tiles")
        uploaded = self.rotations * self.dictionary_bytes
        check_limit("bytes of rotated dictionaries", uploaded, MAX_DICTIONARY_BYTES, "use one rotation for the image")

    @classmethod
    def read(cls, page: StoredPage) -> tuple[Self, Coding | None, Sections]:
        """Check that every section has the size that the headers imply."""
        layout = cls(page.geometry, unpack(page.parameters, Parameters, "the sparse scheme's header"))
        channels, spans = page.geometry.channels, len(layout.parameters.mean_spans)
        if channels not in (1, 3) or spans not in (0, channels) or len(page.sections) != len(Sections._fields):
            raise DamagedError("the page does not have the channels and sections of the sparse scheme")
        sections = Sections(*page.sections)
        coding = unpack(sections.coding, Coding, "the relay's header") if sections.coding else None
        if coding:
            fits = (len(coding.mean_bits), len(coding.errors)) == (spans, channels)
            fits &= len(sections.dictionary) in (0, layout.dictionary_bytes) and len(sections.patches) % 4 == 0
        else:
            fits = len(sections.dictionary) == layout.rotations * layout.dictionary_bytes
            fits &= len(sections.patches) == channels * layout.patches * (layout.patch_size + 2)
        if not fits or len(sections.means) != sum(layout.mean_bits(coding)) * layout.plane_bytes:
            raise DamagedError("a section does not have the size that the page's header implies")
        return layout, coding, sections

    @property
    def patch_size(self) -> int:
        return self.parameters.side**2

    @property
    def patches(self) -> int:
        """The number of patches in one channel."""
        side = self.parameters.side
        return -(-self.geometry.height // side) * -(-self.geometry.width // side)

    @property
    def rotations(self) -> int:
        return self.geometry.channels * self.patches if self.parameters.rotation_per_patch else 1

    @property
    def dictionary_bytes(self) -> int:
        return 4 * self.patch_size * self.parameters.atoms

    @property
    def plane_bytes(self) -> int:
        """The size of one bit of every mean of a channel."""
        return -(-self.patches // 8)

    def mean_bits(self, coding: Coding | None) -> tuple[int, ...]:
        """Tell how many bits of each channel's means the page holds."""
        return coding.mean_bits if coding else (MEAN_BITS,) * len(self.parameters.mean_spans)
