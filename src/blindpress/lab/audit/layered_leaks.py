"""What a relay can make of a page of the layered scheme, as `encrypt` wrote it, without the key."""

import numpy as np
from numpy.typing import NDArray

from blindpress.codes.polar import bits
from blindpress.container.page import StoredPage
from blindpress.schemes.layered.blocks import Blocks, Lengths
from blindpress.schemes.layered.layouts.jpeg.layout import BANDS
from blindpress.schemes.layered.layouts.striped.layout import Starts, Stripes
from blindpress.schemes.layered.layouts.wavelet.bands import STEPS_PER_OCTAVE
from blindpress.schemes.layered.layouts.wavelet.layout import WaveletLayout
from blindpress.schemes.layered.plan import Plan
from blindpress.schemes.layered.planes import join_planes
from blindpress.schemes.layered.sections import Form

_OCTAVES = 40


def as_sent(page: StoredPage) -> NDArray[np.uint8]:
    """Put the samples back in their passes as if there were no keystream, no shuffle and no secret stripes."""
    plan, geometry = Plan.of(page), page.geometry
    picture = np.empty((geometry.height, geometry.width, geometry.channels), np.uint8)
    for section in plan.sections(page):
        words = bits.from_bytes(section.ciphertext)
        for current, start in section.stage.starts():
            if isinstance(current, Starts):
                ranks = plan.layout.ranks(np.zeros(current.size, np.uint8))
                continue
            values = join_planes(words, start, current.planes, current.size, np.zeros(current.size, np.uint16))
            levels = values * np.float32(255 / (2**geometry.depth - 1))
            rows = current.numbers(ranks) if isinstance(current, Stripes) else slice(None)
            picture[current.within()][rows] = levels.round().reshape(current.rows, current.columns)
    return picture[..., : 1 if geometry.channels < 3 else 3]


def as_stored(page: StoredPage) -> NDArray[np.uint8]:
    """Fill a grey picture with the bytes of the ciphertext. This suits the wavelet layout too."""
    data = np.concatenate([np.frombuffer(section.ciphertext, np.uint8) for section in Plan.of(page).sections(page)])
    return np.resize(data, (page.geometry.height, page.geometry.width, 1))


def block_bits(page: StoredPage) -> NDArray[np.int64]:
    """Return how many bits the relay is told to keep of each block, in order."""
    return np.concatenate([np.zeros(0, np.int64), *(_bits_by_block(each) for each in lengths(page) if each)])


def octave_bits(page: StoredPage) -> NDArray[np.int64]:
    """Return the bits of a wavelet page by octave of quantisers, from the finest. Any two layouts line up so."""
    layout, totals = Plan.of(page).layout, np.zeros(_OCTAVES, np.int64)
    if not isinstance(layout, WaveletLayout):
        return block_bits(page)
    for stage, measured in zip(layout.stages, lengths(page), strict=True):
        octaves = [each.quantiser // STEPS_PER_OCTAVE for each in stage.passes for _ in 2 * each.codewords]
        if measured:
            np.add.at(totals, np.clip(octaves, 0, _OCTAVES - 1), _bits_by_block(measured))
    return totals


def band_bits(page: StoredPage) -> NDArray[np.int64]:
    """Return the bits of a JPEG page by component and band, which line up whatever its plane counts are."""
    totals = np.zeros((page.geometry.channels + 1, len(BANDS)), np.int64)
    for stage, measured in zip(Plan.of(page).layout.stages, lengths(page), strict=True):
        owners = [(one.channel, getattr(one, "band", 0)) for one in stage.passes for _ in one.planes * one.codewords]
        if measured:
            np.add.at(totals, tuple(np.transpose(owners)), _bits_by_block(measured))
    return totals.ravel()


def plane_counts(page: StoredPage) -> str:
    """Spell out the public parameters of a JPEG page."""
    components = Plan.of(page).layout.components
    return "; ".join(f"{each.columns} x {each.rows} blocks, {' '.join(map(str, each.planes))}" for each in components)


def wavelet_choices(page: StoredPage) -> list[int]:
    """Return what the owner chose by looking at the coefficients, with the splits listed from the finest quantiser."""
    layout = Plan.of(page).layout
    return [*layout.plane_counts, layout.opening, *layout.splits[::-1]] if isinstance(layout, WaveletLayout) else []


def lengths(page: StoredPage) -> list[Lengths | None]:
    """Return what the owner measured of each stage, or None for a stage that lists no lengths."""
    plan = Plan.of(page)
    return [
        Blocks(each.stage, plan.generation.code).read_lengths(each.coded) if each.form == Form.MEASURED else None
        for each in plan.sections(page)
    ]


def _bits_by_block(measured: Lengths) -> NDArray[np.int64]:
    return np.diff(np.cumsum([0, *measured.segments])[measured.firsts])
