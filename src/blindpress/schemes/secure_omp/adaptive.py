"""A range coder whose tables learn, with one method for writing and for reading.

Each method takes the symbols when writing and None when reading, and returns them either way. So the format's
order of symbols is written once, in `entropy`.
"""

from collections.abc import Callable

import constriction
import numpy as np
from numpy.typing import NDArray

from blindpress.errors import DamagedError

Symbols = NDArray[np.int32]

_FIRST_RUN = 8
_models, _queue = constriction.stream.model, constriction.stream.queue


class Stream:
    """Writes symbols, or reads them from `data`."""

    def __init__(self, data: bytes | None = None) -> None:
        self._coder = _queue.RangeEncoder() if data is None else _queue.RangeDecoder(_words(data))

    def written(self) -> bytes:
        return self._coder.get_compressed().astype("<u4").tobytes()

    def learning(
        self, symbols: Symbols | None, contexts: NDArray[np.integer], prior: Callable[[int], NDArray[np.float64]]
    ) -> Symbols:
        """Code each context's symbols together, in growing runs, under its `prior` plus the counts of earlier runs."""
        order = np.argsort(contexts.astype(np.uint16), kind="stable")
        totals = np.bincount(contexts)
        ends = totals.cumsum()
        grouped = np.empty(len(order), np.int32) if symbols is None else symbols[order].astype(np.int32, copy=False)
        for context in np.flatnonzero(totals).tolist():
            group = grouped[ends[context] - totals[context] : ends[context]]
            weights, done = prior(context).copy(), 0
            while done < len(group):
                run = group[done:][: _FIRST_RUN + done // 2]
                model = _models.Categorical(weights, perfect=False)
                if symbols is None:
                    run[:] = self._read(model, len(run))
                else:
                    self._coder.encode(run, model)
                weights += np.bincount(run, minlength=len(weights))
                done += len(run)
        if symbols is None:
            symbols = np.empty_like(grouped)
            symbols[order] = grouped
        return symbols

    def uniform(self, symbols: Symbols | None, sizes: Symbols) -> Symbols:
        """Code symbols that are each equally likely to be anything below their size, which is 2 or more."""
        if symbols is None:
            return self._read(_models.Uniform(), sizes)
        self._coder.encode(symbols.astype(np.int32, copy=False), _models.Uniform(), sizes.astype(np.int32, copy=False))
        return symbols

    def _read(self, *model: object) -> Symbols:
        try:
            return self._coder.decode(*model)
        except AssertionError:  # How constriction reports words that no encoder could have written.
            raise DamagedError("the patches' codes cannot be decoded") from None


def _words(data: bytes) -> NDArray[np.uint32]:
    return np.frombuffer(data, "<u4").astype(np.uint32)
