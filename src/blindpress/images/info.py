"""All that is kept of a file besides its samples.

These structures are encoded with MessagePack and encrypted. Anyone who has the public key can make them, so every field
has a range, which decoding enforces. Defaults are left out and keys are one letter, because a page can be a few kB.
"""

import enum
from typing import Annotated, Any, Literal, NamedTuple, Self

import msgspec
import numpy as np
from msgspec import Meta, field
from numpy.typing import NDArray

from blindpress.errors import FormatError
from blindpress.images.packing import deflate, from_steps, inflate
from blindpress.images.resolution import Resolution

Format = Literal["png", "tiff", "pbm", "pgm", "ppm", "pnm", "bmp", "gif", "webp", "jpeg", "heic", "pdf", "dicom", "npy"]
NumberType = Literal["", "i1", "i2", "i4", "i8", "u4", "u8", "f2", "f4", "f8"]
Sample = Annotated[int, Meta(ge=0, le=65535)]
Points = Annotated[float, Meta(ge=-1e9, le=1e9)]
Box = tuple[Points, Points, Points, Points]


class Colour(enum.IntEnum):
    """What the channels of a page stand for."""

    PLAIN = 0  # grey, grey and alpha, RGB or RGBA, by their number
    PALETTE = 1
    CMYK = 2  # 0 is no ink
    PREMULTIPLIED = 3  # plain, with the colours already multiplied by alpha
    EXTRA = 4  # plain, but the last channel is data, such as infrared, and not alpha

    @property
    def needs_tiff(self) -> bool:
        """Whether PNG has no way to hold such a page."""
        return self not in (Colour.PLAIN, Colour.PALETTE)


class Placement(NamedTuple):
    """Where the picture lies on a PDF page: the page's boxes and rotation, and the matrix that draws the picture."""

    media_box: Box
    crop_box: Box
    rotation: Literal[0, 90, 180, 270]
    matrix: tuple[Points, Points, Points, Points, Points, Points]
    interpolate: bool = False


class Metadata(msgspec.Struct, frozen=True, omit_defaults=True):
    """The bulky part of a page's description, which is stored deflated.

    Attributes
    ----------
    palette_steps, palette_low
        RGBA entries as written by `to_steps`, and the low bytes of a TIFF colour map unless they repeat the high ones.
    transparent
        The one grey or RGB value that is transparent.
    icc, exif, xmp, photoshop, comment
        As files hold them. `exif` starts at its TIFF header, and also carries the descriptive tags of a TIFF page.
    icc_name
        What a PNG file calls its profile.
    chunks
        The type and content of the PNG chunks that no other field stands for.
    properties, output_intent
        On the first page of a PDF file: its title, author and so on, and the standard, name and profile of the device
        that it is meant for.
    """

    palette_steps: Annotated[bytes, Meta(max_length=4 << 16)] = field(default=b"", name="p")
    palette_low: bytes = field(default=b"", name="l")
    transparent: Annotated[tuple[Sample, ...], Meta(max_length=3)] = field(default=(), name="t")
    icc: bytes = field(default=b"", name="i")
    icc_name: bytes = field(default=b"", name="n")
    exif: bytes = field(default=b"", name="e")
    xmp: bytes = field(default=b"", name="x")
    photoshop: bytes = field(default=b"", name="s")
    comment: bytes = field(default=b"", name="c")
    chunks: tuple[tuple[Annotated[str, Meta(pattern=r"\A[a-z][A-Za-z]{3}\Z")], bytes], ...] = field(
        default=(), name="k"
    )
    placement: Placement | None = field(default=None, name="b")
    properties: tuple[tuple[str, str], ...] = field(default=(), name="d")
    output_intent: tuple[str, str, bytes] | None = field(default=None, name="o")

    @property
    def palette(self) -> NDArray[np.uint8]:
        """The RGBA entries, in shape (entries, 4)."""
        return from_steps(self.palette_steps, 4, np.uint8)


class Spread(enum.IntEnum):
    """How samples of a few bits were stored in more."""

    LOW = 0
    SHIFTED = 1
    REPLICATED = 2
    SCALED = 3


class Narrowing(msgspec.Struct, frozen=True, omit_defaults=True):
    """What turns a raster back into its page, in the order in which it is applied.

    Attributes
    ----------
    table, columns
        Deflated `to_steps` of the value (one column) or the whole pixel (more) that each sample stands for.
    spread, depth
        The rule that gives those values instead, for samples of `depth` bits.
    grey
        Whether the one grey channel stands for three equal ones, or for the palette entry of that grey.
    alpha
        The constant value of a last channel.
    """

    table: bytes = field(default=b"", name="t")
    columns: Annotated[int, Meta(ge=1, le=4)] = field(default=1, name="c")
    spread: Spread = field(default=Spread.LOW, name="s")
    depth: Annotated[int, Meta(ge=1, le=16)] = field(default=16, name="d")
    grey: bool = field(default=False, name="g")
    alpha: Sample | None = field(default=None, name="a")


class PageInfo(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a page's samples mean, and what came with them.

    Attributes
    ----------
    maxval
        The value of white, of full ink or of opacity; for a palette, the greatest index that its depth allows.
    orientation
        How a viewer turns the stored samples, numbered as in EXIF.
    duration_ms
        How long a frame of an animation is shown. A frame that is not part of one has None.
    other_polarity
        Whether a TIFF source stored black as zero at one bit, or white as zero at more. Samples here never vary so.
    planar
        Whether a TIFF source stored its channels apart, which shapes the array that some programs read from it.
    number_type, offset
        If the source's samples were not unsigned of up to 16 bits: their NumPy type, and the one that 0 stands for.
    narrowing
        Set only on the description of a raster.
    packed
        `metadata`, deflated.
    """

    maxval: Annotated[int, Meta(ge=1, le=65535)] = field(default=255, name="m")
    colour: Colour = field(default=Colour.PLAIN, name="c")
    resolution: Resolution | None = field(default=None, name="r")
    orientation: Annotated[int, Meta(ge=1, le=8)] = field(default=1, name="o")
    duration_ms: Annotated[float, Meta(ge=0, le=1e9)] | None = field(default=None, name="t")
    other_polarity: bool = field(default=False, name="w")
    planar: bool = field(default=False, name="p")
    number_type: NumberType = field(default="", name="y")
    offset: Annotated[int, Meta(ge=-(2**53), le=2**53)] = field(default=0, name="f")
    narrowing: Narrowing | None = field(default=None, name="n")
    packed: bytes = field(default=b"", name="z")

    @property
    def metadata(self) -> Metadata:
        try:
            return msgspec.msgpack.decode(inflate(self.packed), type=Metadata) if self.packed else Metadata()
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise FormatError(f"the metadata of a page is not valid: {error}", "ask for the file again") from error

    def replace(self, **changes: Any) -> Self:
        """Return a copy with some fields changed."""
        return msgspec.structs.replace(self, **changes)

    def with_metadata(self, **changes: Any) -> Self:
        """Return a copy with some fields of `metadata` changed."""
        metadata = msgspec.structs.replace(self.metadata, **changes)
        return self.replace(packed=b"" if metadata == Metadata() else deflate(msgspec.msgpack.encode(metadata)))


class FileInfo(msgspec.Struct, frozen=True, omit_defaults=True, array_like=True):
    """What belongs to a file as a whole.

    Attributes
    ----------
    name
        The last part of its path, as `os.fsdecode` gives it. Read back, this is anyone's text and no path.
    format
        What it was, or None for pictures from memory and for a file that is no picture.
    restore_as
        A format that holds all of it, where its own cannot be written without loss.
    plays
        How many times an animation plays; 0 is for ever.
    """

    name: str = ""
    format: Format | None = None
    restore_as: Format | None = None
    plays: Annotated[int, Meta(ge=0, le=2**31 - 1)] = 0
