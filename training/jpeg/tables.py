"""The tables of a model file: those that follow from formulas, and the linear forecasts."""

import itertools
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from blindpress.images.jpeg.coefficients import ZIGZAG, Coefficients
from blindpress.schemes.layered.layouts.jpeg import densities
from blindpress.schemes.layered.layouts.jpeg.context import Context
from blindpress.schemes.layered.layouts.jpeg.features import CORNER_PAIRS
from blindpress.schemes.layered.layouts.jpeg.layout import BANDS
from blindpress.schemes.layered.nn.network import WEIGHT_BITS
from training.jpeg import examples

TAIL = 2.0**-14
"""Every density stands on this over one plus the squared miss, so that no coefficient is impossible."""

_CORNERS = [(-1, -1), (1, 1), (-1, 1), (1, -1)]
_SOURCES = [(0, 0), (0, -1), (0, 1), *_CORNERS], [(0, 0), (-1, 0), (1, 0), *_CORNERS]
_TAPS_SHAPE = (2, len(BANDS) - 1, 4, 2, 7, 32, 16)
_BLOCKS_PER_SCAN = 300


def mass(miss: NDArray, log_width: NDArray | float, shape: NDArray | float) -> NDArray:
    """Return the probability of a coefficient at some distance from the mean."""
    edges = np.stack([0.5 - abs(miss), -0.5 - abs(miss)]) / np.exp2(log_width)
    logits = edges * (1 + edges**2 / 4) ** ((shape - densities.LOGISTIC) * densities.KAPPA_STEP)
    upper, lower = np.exp(-np.logaddexp(0, -logits))
    return upper - lower + TAIL / (1 + miss**2)


def llrs() -> NDArray[np.int16]:
    table = np.empty((densities.PLANES, densities.SHAPES, densities.ROWS, densities.DISTANCES), np.int16)
    for plane, shape, row in itertools.product(*map(range, table.shape[:3])):
        teeth = np.linspace(0, 2**plane, densities.DISTANCES)[:, None] + np.arange(-512, 512, 2 << plane)
        combs = mass(teeth, densities.NARROWEST + row / 8, shape).sum(1)
        table[plane, shape, row] = np.rint(32 * np.log2(combs / combs[::-1]))
    return table


def costs() -> NDArray[np.int16]:
    shape, row, eighths = np.indices((densities.SHAPES, densities.SLOPE_ROWS, densities.MISSES))
    log_width = densities.NARROWEST + row / 8
    return np.rint(-32 * np.log2(mass(eighths / 8 * np.exp2(np.maximum(log_width, -1)), log_width, shape))).astype("i2")


def slopes() -> NDArray[np.int32]:
    shape, row, eighths = np.indices((densities.SHAPES, densities.SLOPE_ROWS, densities.MISSES))
    log_width, nudge = densities.NARROWEST + row / 8, 1 / 16
    scale = np.exp2(np.maximum(log_width, -1))
    table = np.zeros((*row.shape, 4), np.int8)
    for byte, (wider, lighter, farther) in enumerate(nudge * np.diag([1, 2, 1])):
        after, before = (
            mass((eighths / 8 + sign * farther) * scale, log_width + sign * wider, shape + sign * lighter)
            for sign in (1, -1)
        )
        table[..., byte] = np.rint(16 * np.log(before / after) / (2 * nudge)).clip(-127, 127)
    return table.view("<i4")[..., 0]


def halvings() -> dict[str, NDArray[np.int16]]:
    """Return the matrices that turn two or four blocks into one of their means, for each way of subsampling."""
    dct = np.cos(np.outer(range(8), np.arange(8) + 0.5) * np.pi / 8) / np.where(range(8), 2, 8**0.5)[:, None]
    axes = {1: np.eye(8)[None], 2: (np.kron(np.eye(2), dct) @ dct.repeat(2, 1).T / 2).reshape(2, 8, 8)}
    u, v = np.array(ZIGZAG).T
    products = {
        f"halving{down}{across}": axes[down][:, None, u[:, None], u] * axes[across][None, :, v[:, None], v]
        for down, across in ((1, 2), (2, 1), (2, 2))
    }
    return {name: np.rint(each * 2**WEIGHT_BITS).reshape(-1, 64).astype(np.int16) for name, each in products.items()}


def taps(pictures: Iterable[Coefficients], random: np.random.Generator) -> NDArray[np.int16]:
    """Fit the forecasts by least squares, with each block weighted by how calm its surroundings are."""
    grams: dict[tuple[int, ...], NDArray] = {}
    for picture in pictures:
        for scan, context, values in examples.walk(picture, halvings() | {"taps": np.zeros(_TAPS_SHAPE, np.int16)}):
            if scan.band:
                chosen = random.integers(len(values), size=_BLOCKS_PER_SCAN)
                truths = values[chosen] * context.view.steps[: values.shape[1]] / 16
                for way, sources in enumerate(_SOURCES):
                    around = _around(context, chosen, sources)
                    energy = (around[:, :, max(context.view.first - 10, 0) : context.view.stop] ** 2).mean((1, 2))
                    weights = (energy + (truths**2).mean(1) + (context.view.unit / 16) ** 2) ** -0.5
                    for lane, frequency in enumerate(BANDS[scan.band]):
                        rows = np.column_stack([around[:, _support(way, frequency)], truths[:, lane]])
                        rows *= weights[:, None]
                        key = min(scan.channel, 1), scan.band - 1, scan.lattice.phase, way, lane
                        grams[key] = grams.get(key, 0) + rows.T @ rows

    table = np.zeros((*_TAPS_SHAPE[:5], 64, 8))
    for (*key, lane), gram in grams.items():
        weights = np.linalg.solve(gram[:-1, :-1] + 100 * np.eye(len(gram) - 1), gram[-1, :-1])
        support = _support(key[3], BANDS[key[1] + 1][lane])
        table[tuple(key)][support, lane] = np.rint(weights * 2**WEIGHT_BITS / 8) * 8
    table[..., 0, 0, :] = -table[..., 1:, 0, :].sum(-2)  # Only differences of DC count.
    return table.reshape(*_TAPS_SHAPE[:5], 32, 2, 8).swapaxes(-1, -2).reshape(_TAPS_SHAPE).astype(np.int16)


def _around(context: Context, chosen: NDArray, sources: list[tuple[int, int]]) -> NDArray[np.float32]:
    view = context.view
    places = (context.places[chosen, None] + sources).clip(0, (view.rows - 1, view.columns - 1))
    around = view.canvas[places[..., 0] * view.columns + places[..., 1]].astype(np.float32)
    around[:, :, 0] -= around[:, :1, 0].copy()
    return around


def _support(way: int, frequency: int) -> NDArray[np.bool_]:
    """Choose what a coefficient may be forecast from: those that share its frequency along the edge, and corners."""
    support = np.zeros((7, 64), np.bool_)
    support[:3] = np.array(ZIGZAG)[:, way] == ZIGZAG[frequency][way]
    support[3:, : 2 * CORNER_PAIRS] = frequency < 21
    return support
