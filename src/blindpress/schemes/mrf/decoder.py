"""Sum-product on the joint factor graph of code and field (section III-C), and inference of dropped pixels.

The graph's cipher nodes only flip the signs of messages, by (17) and (18). Cancelling the keystream out of the
syndrome once has the same effect, so everything here is in terms of plain pixels.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from blindpress.codes.ldpc.checks import Checks
from blindpress.schemes.mrf.field import Field
from blindpress.schemes.mrf.layout import Level
from blindpress.schemes.mrf.model import Model, Prior
from blindpress.schemes.mrf.sections import Length

MAX_SWEEPS = 400
PATIENCE = 50
"""Decoding stops when this many sweeps in a row have not lowered the least count of failing checks."""
FILL_SWEEPS = 24

Watcher = Callable[[NDArray[np.int16]], object]


def solve(
    level: Level,
    prior: Prior,
    page: NDArray[np.uint8],
    length: Length,
    received: NDArray[np.uint8],
    *,
    max_sweeps: int = MAX_SWEEPS,
    watch: Watcher | None = None,
) -> NDArray[np.uint8] | None:
    """Return bits for one level that satisfy its checks, or None if sum-product finds none.

    Parameters
    ----------
    page : ndarray of uint8, shape (height, width)
        Only the pixels that the level is given are read.
    received : ndarray of uint8, shape (length.bits,)
        What `Level.encode` gives for the plain pixels.
    watch
        Called with the lattice's beliefs after each sweep.
    """
    if not length.rows:
        return received
    pixels, known = level.lattice(page).copy(), level.given.copy()
    doped = level.places[: length.doped]
    pixels.ravel()[doped], known.ravel()[doped] = received[: length.doped], True
    field = _field(prior, pixels, known)
    checks = Checks(level.graph(length.rows), received[length.doped :], field.locate(level.places))
    fewest, last_gain = length.bits + 1, 0
    for sweep in range(max_sweeps):
        field.sweep()
        failing = checks.sweep(field.beliefs)
        if watch:
            watch(field.grid)
        if not failing:
            return checks.decisions()
        if failing < fewest:
            fewest, last_gain = failing, sweep
        elif sweep - last_gain >= PATIENCE:
            break
    return None


def decode(
    levels: Sequence[Level],
    model: Model,
    lengths: Sequence[Length],
    received: NDArray[np.uint8],
    watch: Watcher | None = None,
) -> NDArray[np.uint8] | None:
    """Solve each level in turn. Return the page with its dropped pixels at 0, or None if a level fails."""
    page = np.zeros(levels[-1].given.shape, np.uint8)
    for level, length in zip(levels, lengths, strict=True):
        bits = solve(level, model[level.kind], page, length, received[: length.bits], watch=watch)
        if bits is None:
            return None
        lattice = level.lattice(page).copy()  # A strided view cannot be flattened in place.
        lattice.ravel()[level.places] = bits
        level.lattice(page)[:] = lattice
        received = received[length.bits :]
    return page


def fill(prior: Prior, page: NDArray[np.uint8], kept: NDArray[np.bool_]) -> NDArray[np.uint8]:
    """Return the page with each pixel that was not `kept` set to its likelier value given those that were."""
    if kept.all():
        return page
    field = _field(prior, page, kept)
    for _ in range(FILL_SWEEPS):
        field.sweep()
    return (field.grid < 0).view(np.uint8)


def _field(prior: Prior, pixels: NDArray[np.uint8], known: NDArray[np.bool_]) -> Field:
    count, white = int(np.count_nonzero(known)), int(np.count_nonzero(pixels & known))
    start = prior.doped + prior.bias * (count - 2 * white) // count if count else prior.undoped
    return Field(prior.couplings, pixels, known, start)
