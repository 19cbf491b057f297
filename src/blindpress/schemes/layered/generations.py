"""Every way in which a page has ever been coded.

Stored files depend on all of a released row but its `speed`, and on all that its layout and its model compute. To
change any of that, add a row at the end, with a `number` that no other row has with the same weights.
"""

from functools import partial

from blindpress.codes.polar.code import Code
from blindpress.errors import FormatError
from blindpress.schemes.layered.layout import Layout
from blindpress.schemes.layered.layouts.jpeg.layout import JpegLayout, JpegSettings
from blindpress.schemes.layered.layouts.pyramid.layout import DocumentPyramid, DocumentSettings, PhotoSettings, Pyramid
from blindpress.schemes.layered.layouts.striped.layout import StripedPyramid
from blindpress.schemes.layered.layouts.wavelet.layout import WaveletLayout, WaveletSettings
from blindpress.schemes.layered.settings import Adaptation, AnyGeneration, Generation, Speed

_documents = partial(Generation, layout=DocumentPyramid, model="documents.model.DocumentModel")
_photographs = partial(Generation, layout=Pyramid, model="photographs.model.PhotoModel")
_wavelet = partial(Generation, layout=WaveletLayout, model="model.WaveletModel", weights="wavelet-a0bbfabb1faddc7c")
_gamut = partial(Generation, layout=Pyramid, model="photographs.colours.GamutModel")
_stripes = partial(Generation, layout=StripedPyramid, model="model.StripedModel")
_jpeg = partial(Generation, layout=JpegLayout, model="model.JpegModel", parts=1)

GENERATIONS: list[AnyGeneration] = [
    _documents(
        number=0,
        effort="fast",
        weights="documents-fast-2cf37bfeaaf65f7b",
        settings=DocumentSettings(blank_neighbours=24, sure_llr=192, table_bits=19, sweeps=0),
        code=Code(variance=80, step=4, reach=272),
        parts=8,
        speed=Speed(head_start=-3, threads_from_bits=1 << 24),
    ),
    _documents(
        number=1,
        effort="default",
        weights="documents-default-ca5c679267a0d34b",
        settings=DocumentSettings(blank_neighbours=32, sure_llr=240, table_bits=20, sweeps=0),
        code=Code(variance=128, step=2, reach=288),
        parts=16,
        adaptation=Adaptation(subsampling=4, most_samples=3072, learning_rate=4500, prompt_halves=1),
        speed=Speed(head_start=4, threads_from_bits=1 << 21),
    ),
    _documents(
        number=2,
        effort="max",
        weights="documents-max-513af8217e1d6478",
        settings=DocumentSettings(blank_neighbours=64, sure_llr=368, table_bits=24, sweeps=4),
        code=Code(variance=192, step=1, reach=512),
        parts=32,
        adaptation=Adaptation(subsampling=2, most_samples=65536, learning_rate=4000),
        speed=Speed(head_start=20, threads_from_bits=1 << 18),
    ),
    _photographs(
        number=0,
        effort="fast",
        weights="photographs-fast-aea9ca30c9351ad5",
        settings=PhotoSettings(neighbours=32, fitted=1024, logistics=2),
        code=Code(variance=32, step=8, reach=224),
        parts=2,
        speed=Speed(head_start=-8, threads_from_bits=1 << 24),
    ),
    _photographs(
        number=1,
        effort="default",
        weights="photographs-default-cfb8a50a0928d8d4",
        settings=PhotoSettings(neighbours=64, fitted=4096, logistics=4),
        code=Code(variance=64, step=3, reach=320),
        parts=6,
        adaptation=Adaptation(subsampling=3, most_samples=16384, learning_rate=3500, prompt_halves=0),
        speed=Speed(head_start=2, threads_from_bits=1 << 21),
    ),
    _photographs(
        number=2,
        effort="max",
        weights="photographs-max-e87d34f745fd2434",
        settings=PhotoSettings(neighbours=96, fitted=4096, logistics=4),
        code=Code(variance=160, step=1, reach=512),
        parts=32,
        adaptation=Adaptation(subsampling=1, most_samples=65536, learning_rate=1400),
        speed=Speed(head_start=20, threads_from_bits=1 << 18),
    ),
    _wavelet(
        number=0,
        effort="fast",
        settings=WaveletSettings(quiet_classes=9),
        code=Code(variance=128, step=4, reach=300),
        parts=2,
        speed=Speed(head_start=0, threads_from_bits=1 << 24),
    ),
    _wavelet(
        number=1,
        effort="default",
        settings=WaveletSettings(quiet_classes=5),
        code=Code(variance=192, step=1, reach=320),
        parts=2,
        adaptation=Adaptation(subsampling=4, most_samples=8192, learning_rate=2000),
        speed=Speed(head_start=10, threads_from_bits=1 << 21),
    ),
    _wavelet(
        number=2,
        effort="max",
        settings=WaveletSettings(quiet_classes=3),
        code=Code(variance=192, step=1, reach=512),
        parts=8,
        adaptation=Adaptation(subsampling=1, most_samples=65536, learning_rate=1500),
        speed=Speed(head_start=20, threads_from_bits=1 << 18),
    ),
    _jpeg(
        number=0,
        effort="fast",
        weights="jpeg-fast-bc662ecf6b60735d",
        settings=JpegSettings(quiet_bands=1, calibrated_blocks=1024),
        code=Code(variance=8, step=12, reach=128),
        speed=Speed(head_start=-12, threads_from_bits=1 << 24),
    ),
    _jpeg(
        number=1,
        effort="default",
        weights="jpeg-default-aeb67d791a86ed13",
        settings=JpegSettings(quiet_bands=2, calibrated_blocks=4096),
        code=Code(variance=32, step=5, reach=256),
        adaptation=Adaptation(subsampling=8, most_samples=4096, learning_rate=2000),
        speed=Speed(head_start=-4, threads_from_bits=1 << 21),
    ),
    _jpeg(
        number=2,
        effort="max",
        weights="jpeg-max-0ff313556e6e8a0a",
        settings=JpegSettings(quiet_bands=3, calibrated_blocks=65536),
        code=Code(variance=128, step=1, reach=512),
        adaptation=Adaptation(subsampling=1, most_samples=65536, learning_rate=1000),
        speed=Speed(head_start=20, threads_from_bits=1 << 18),
    ),
    _gamut(
        number=3,
        effort="default",
        weights="photographs-default-cfb8a50a0928d8d4",
        settings=PhotoSettings(neighbours=64, fitted=4096, logistics=4),
        code=Code(variance=64, step=3, reach=320),
        parts=6,
        adaptation=Adaptation(subsampling=3, most_samples=16384, learning_rate=3500, prompt_halves=0),
        speed=Speed(head_start=2, threads_from_bits=1 << 21),
    ),
    _gamut(
        number=4,
        effort="max",
        weights="photographs-max-e87d34f745fd2434",
        settings=PhotoSettings(neighbours=96, fitted=4096, logistics=4),
        code=Code(variance=160, step=1, reach=512),
        parts=32,
        adaptation=Adaptation(subsampling=1, most_samples=65536, learning_rate=1400),
        speed=Speed(head_start=20, threads_from_bits=1 << 18),
    ),
    _stripes(
        number=1,
        effort="default",
        weights="stripes-default-1b542de6ecb4f127",
        settings=DocumentSettings(blank_neighbours=32, sure_llr=240, table_bits=19, sweeps=0),
        code=Code(variance=256, step=2, reach=288),
        parts=16,
        adaptation=Adaptation(subsampling=12, most_samples=3072, learning_rate=4500, prompt_halves=1),
        speed=Speed(head_start=2, threads_from_bits=1 << 21),
    ),
    _documents(
        number=3,
        effort="max",
        weights="documents-max-513af8217e1d6478",
        settings=DocumentSettings(blank_neighbours=64, sure_llr=368, table_bits=24, sweeps=4),
        code=Code(variance=256, step=1, reach=512),
        parts=32,
        adaptation=Adaptation(subsampling=2, most_samples=65536, learning_rate=4000),
        speed=Speed(head_start=20, threads_from_bits=1 << 18),
    ),
]


def current(effort: str) -> dict[type[Layout], AnyGeneration]:
    """Return the latest generation of each layout, in the order in which the layouts first appear."""
    return {row.layout: row for row in GENERATIONS if row.effort == effort}


def stored(digest: bytes, number: int | None) -> AnyGeneration:
    """Return the generation that a page names."""
    for row in GENERATIONS:
        if row.number == number and row.digest == digest:
            return row
    cause = f"the file needs generation {number} of the model {digest[:16].hex()}, which this blindpress lacks"
    raise FormatError(cause, "upgrade blindpress")
