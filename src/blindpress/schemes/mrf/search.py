"""Finding lengths that decode, by running the receiver's decoder on the known page.

The shortest lengths are a fingerprint of the page, and so is the doping that gives them. By default, therefore, the
doping is drawn in secret, and a secret margin is added that is wider than what one mark moves a length by.
"""

import bisect
import itertools
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from blindpress.codes.ldpc.graph import LIFT
from blindpress.crypto.secrets import PageSecrets
from blindpress.native.workers import Workers
from blindpress.schemes.mrf.decoder import MAX_SWEEPS, solve
from blindpress.schemes.mrf.guess import guess_lengths
from blindpress.schemes.mrf.layout import Level
from blindpress.schemes.mrf.model import Model, Prior
from blindpress.schemes.mrf.sections import Length

# Doped bits for each check, the likeliest to win first. A level that coarser ones feed needs none.
_DOPING_RATES = (0.1, 0.04, 0.25, 0.0)
# A long code crawls near its threshold, so it gets fewer sweeps, and one doping rate.
_LONG_CODE_BITS, _LONG_CODE_SWEEPS, _LONG_CODE_DOPING_RATE = 100_000, 100, 0.2
_MARGIN_SHARE, _LEAST_MARGIN_BITS = 1 / 16, 8 * LIFT  # The margin is uniform, up to the greater of these.


class Search:
    """The shortest length so far that has decoded one level of a page. It starts from the raw bits."""

    def __init__(self, level: Level, prior: Prior, page: NDArray[np.uint8]) -> None:
        self._level, self._prior, self._page, self._bits = level, prior, page, level.bits(page)
        self._sweeps = _LONG_CODE_SWEEPS if len(self._bits) > _LONG_CODE_BITS else MAX_SWEEPS
        self.best = level.raw

    def vary_rows(self, doping_rate: float) -> None:
        """Look for fewer checks, with this many doped bits for each."""
        self._bisect([_doped_at(doping_rate, rows) for rows in _geometric(1, self.best.bits)])

    def vary_doping(self, rows: int) -> None:
        """Look for fewer doped bits, beside this many rows of checks."""
        self._bisect([Length(doped, rows) for doped in _geometric(0, self.best.bits) if rows])

    def first_that_decodes(self, rising: Iterable[Length]) -> Length:
        """Try lengths in turn, as long as they are shorter than the raw bits."""
        shorter = itertools.takewhile(lambda length: length.rows and length.bits < self._level.raw.bits, rising)
        return next(filter(self._decodes, shorter), self._level.raw)

    def _bisect(self, rising: list[Length]) -> None:
        """Decoding is not monotonic in the length, but bisection only ever settles on a length that it has tried."""
        rising = [length for length in rising if length.bits < self.best.bits]
        if rising and self._decodes(rising[-1]):
            self.best = rising[bisect.bisect_left(rising, True, hi=len(rising) - 1, key=self._decodes)]

    def _decodes(self, length: Length) -> bool:
        received = self._level.encode(self._bits, length)
        found = solve(self._level, self._prior, self._page, length, received, max_sweeps=self._sweeps)
        return found is not None and np.array_equal(found, self._bits)


def shortest_length(level: Level, prior: Prior, page: NDArray[np.uint8], rows: int | None = None) -> Length:
    """Search the checks and the doping of a level, or only the doping if `rows` is given."""
    search = Search(level, prior, page)
    if rows is not None:
        search.vary_doping(rows)
    elif level.given.any():
        search.vary_rows(0)
    elif level.raw.bits > _LONG_CODE_BITS:
        search.vary_rows(_LONG_CODE_DOPING_RATE)
    else:
        for doping_rate in _DOPING_RATES:
            search.vary_rows(doping_rate)
        search.vary_doping(search.best.rows)
    return search.best


def padded_length(
    level: Level, prior: Prior, page: NDArray[np.uint8], rows: int | None, draws: NDArray[np.float64]
) -> Length:
    """Search as `shortest_length` does, but let two secret `draws` from 0 to 1 choose the doping and a margin."""
    search, usual = Search(level, prior, page), _DOPING_RATES[0]
    if level.given.any():
        usual = 0
    elif level.raw.bits > _LONG_CODE_BITS:
        usual = _LONG_CODE_DOPING_RATE
    doping_rate = usual * (0.8 + 0.4 * draws[0])
    if rows is None:
        search.vary_rows(doping_rate)
    else:
        search.vary_doping(rows)
    best = search.best
    margin = int(draws[1] * max(_MARGIN_SHARE * best.bits, _LEAST_MARGIN_BITS))
    if rows is None and best.rows:
        counts = _geometric(best.rows + margin // LIFT, level.raw.bits)
        return search.first_that_decodes(_doped_at(doping_rate, count) for count in counts)
    return search.first_that_decodes(Length(doped, best.rows) for doped in _geometric(best.doped + margin, page.size))


def find_lengths(
    levels: Sequence[Level],
    model: Model,
    page: NDArray[np.uint8],
    secrets: PageSecrets | None,
    workers: Workers,
    code_rate: float | None = None,
) -> tuple[Length, ...]:
    """Search every level, each given the true pixels of the coarser ones. Without `secrets` there are no margins."""
    rows = [None] * len(levels) if code_rate is None else [each.rows for each in guess_lengths(levels, code_rate, 0)]

    def find(job: tuple[Level, int | None]) -> Length:
        level, count = job
        if secrets is None:
            return shortest_length(level, model[level.kind], page, count)
        draws = secrets.uniform(f"mrf margins {level.step} {level.raw.bits}", 2)
        return padded_length(level, model[level.kind], page, count, draws)

    return tuple(workers.map(find, list(zip(levels, rows, strict=True))[::-1])[::-1])  # The longest goes first.


def _doped_at(doping_rate: float, rows: int) -> Length:
    return Length(int(LIFT * rows * doping_rate), rows)


def _geometric(start: int, stop: int) -> list[int]:
    """Count up in steps of 1/64. A finer search would save little."""
    counts = []
    while start < stop:
        counts.append(start)
        start += max(start // 64, 1)
    return counts
