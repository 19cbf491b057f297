"""Codecs that see the picture, as methods. All work in memory but JBIG and DjVu, which start a process."""

import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from blindpress.images.quality import psnr_db
from blindpress.lab.bench.methods import Cuts, Method, cuts_at
from blindpress.lab.pictures import Picture, kind_of, read_pictures, saved


class Codec(Method):
    blind = False


class Png(Codec):
    """Pillow with ``optimize``, or libpng at level 9 for 16 bits, which Pillow cannot hold in colour."""

    name = "PNG"

    def compress(self, picture: Picture) -> bytes:
        if picture.dtype == np.uint16:
            return bytes(imagecodecs.png_encode(picture, level=9))
        return saved(Image.fromarray(picture), "PNG", optimize=True)

    def decrypt(self, small: bytes) -> ArrayLike:
        return imagecodecs.png_decode(small)


class G4(Codec):
    """Pillow's TIFF in one strip. The page is inverted, since the fax codes expect paper to be 0."""

    name = "G4"

    def accepts(self, picture: Picture) -> bool:
        return kind_of(picture) == "document"

    def encrypt(self, picture: Picture) -> Image.Image:
        return Image.fromarray(~picture)

    def compress(self, inverted: Image.Image) -> bytes:
        return saved(inverted, "TIFF", compression="group4", strip_size=1 << 30)

    def decrypt(self, small: bytes) -> ArrayLike:
        return ~next(read_pictures(small))


class Jbig(Codec):
    """JBIG-KIT in one layer, where it is installed."""

    name = "JBIG"

    def accepts(self, picture: Picture) -> bool:
        return kind_of(picture) == "document" and all(map(shutil.which, ("pbmtojbg", "jbgtopbm")))

    def encrypt(self, picture: Picture) -> bytes:
        return saved(Image.fromarray(picture), "PPM")

    def compress(self, pbm: bytes) -> bytes:
        return subprocess.run(["pbmtojbg", "-q"], input=pbm, capture_output=True, check=True).stdout

    def decrypt(self, small: bytes) -> ArrayLike:
        return next(read_pictures(subprocess.run(["jbgtopbm"], input=small, capture_output=True, check=True).stdout))


class DjVu(Jbig):
    """DjVuLibre's lossless ``cjb2``, where it is installed. It codes each glyph against a like one."""

    name = "DjVu"

    def accepts(self, picture: Picture) -> bool:
        return kind_of(picture) == "document" and all(map(shutil.which, ("cjb2", "ddjvu")))

    def compress(self, pbm: bytes) -> bytes:
        return _through_files(["cjb2", "-lossless"], pbm)

    def decrypt(self, small: bytes) -> ArrayLike:
        return next(read_pictures(_through_files(["ddjvu", "-format=pbm"], small)))


def _through_files(command: list[str], data: bytes) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        source, result = Path(folder, "source"), Path(folder, "result")
        source.write_bytes(data)
        subprocess.run([*command, source, result], capture_output=True, check=True)
        return result.read_bytes()


class JpegLs(Codec):
    """CharLS, with no colour transform."""

    name = "JPEG-LS"

    def accepts(self, picture: Picture) -> bool:
        return kind_of(picture) != "document" and np.atleast_3d(picture).shape[2] != 2

    def compress(self, picture: Picture) -> bytes:
        return bytes(imagecodecs.jpegls_encode(picture, out=2 * picture.nbytes + 1024))  # Noise grows.

    def decrypt(self, small: bytes) -> ArrayLike:
        return imagecodecs.jpegls_decode(small)


class Jpeg2000(Codec):
    """OpenJPEG's bare codestream, with the reversible wavelet and colour transform."""

    name = "JPEG 2000"

    def accepts(self, picture: Picture) -> bool:
        return kind_of(picture) != "document"

    def compress(self, picture: Picture) -> bytes:
        return bytes(imagecodecs.jpeg2k_encode(picture, codecformat="j2k", reversible=True, numthreads=self.threads))

    def decrypt(self, small: bytes) -> ArrayLike:
        return imagecodecs.jpeg2k_decode(small, numthreads=self.threads)


class LossyJpeg2000(Jpeg2000):
    """The 9/7 wavelet at given rates, through Pillow, which has the rate control."""

    name = "JPEG 2000 lossy"

    def __init__(self, threads: int, rates_bpp: Sequence[float] = ()) -> None:
        super().__init__(threads)
        self._rates_bpp = rates_bpp

    def accepts(self, picture: Picture) -> bool:
        return _is_8_bit_and_opaque(picture)

    def cuts(self, sealed: Picture) -> Cuts:
        return cuts_at(self._rates_bpp)

    def compress(self, picture: Picture, bpp: float = 1.0) -> bytes:
        colour = picture.ndim == 3
        settings = {"irreversible": True, "no_jp2": True, "mct": int(colour), "quality_mode": "rates"}
        return saved(Image.fromarray(picture), "JPEG2000", quality_layers=[(24 if colour else 8) / bpp], **settings)

    def psnr_db_at(self, picture: Picture, bpp: float) -> float:
        """Interpolate between two files, since OpenJPEG stops up to a few per cent short of a rate."""
        smalls = [self.compress(picture, bpp * factor) for factor in (1, 1.08)]
        rates = [8 * len(small) / (picture.shape[0] * picture.shape[1]) for small in smalls]
        return float(np.interp(bpp, rates, [psnr_db(picture, self.decrypt(small), 255) for small in smalls]))


class JpegXl(Codec):
    """libjxl, lossless at effort 7. A document goes in at one bit, which is smaller and faster than at eight."""

    name = "JPEG XL"

    def compress(self, picture: Picture) -> bytes:
        settings: dict[str, Any] = {"lossless": True, "effort": 7, "planar": False, "numthreads": self.threads}
        if kind_of(picture) == "document":
            return bytes(imagecodecs.jpegxl_encode(picture.view(np.uint8), bitspersample=1, **settings))
        return bytes(imagecodecs.jpegxl_encode(picture, **settings))

    def decrypt(self, small: bytes) -> ArrayLike:
        return imagecodecs.jpegxl_decode(small, numthreads=self.threads)


class Avif(Codec):
    """libavif with libaom at speed 6, lossy, and with no subsampling of colour. It has no rate control."""

    name = "AVIF"

    def accepts(self, picture: Picture) -> bool:
        return _is_8_bit_and_opaque(picture)

    def cuts(self, sealed: Picture) -> Cuts:
        return {f"quality {quality}": {"quality": quality} for quality in range(15, 100, 15)}

    def compress(self, picture: Picture, quality: int = 60) -> bytes:
        form = "4:4:4" if picture.ndim == 3 else "4:0:0"  # imagecodecs would ignore the quality of a grey picture.
        settings = {"quality": quality, "speed": 6, "subsampling": form, "max_threads": self.threads}
        return saved(Image.fromarray(picture), "AVIF", **settings)

    def decrypt(self, small: bytes) -> ArrayLike:
        return imagecodecs.avif_decode(small, numthreads=self.threads)


def _is_8_bit_and_opaque(picture: Picture) -> bool:
    return picture.dtype == np.uint8 and picture.shape[2:] in ((), (3,))


LOSSLESS = (Png, G4, Jbig, DjVu, JpegLs, Jpeg2000, JpegXl)
