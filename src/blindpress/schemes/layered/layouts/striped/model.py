"""The model of striped pages: that of documents, with a dictionary for the two finest levels."""

import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress.schemes.layered.arrays import Values
from blindpress.schemes.layered.layouts.pyramid.canvas import Unmodelled
from blindpress.schemes.layered.layouts.pyramid.documents.context import DocumentContext
from blindpress.schemes.layered.layouts.pyramid.documents.model import DocumentModel
from blindpress.schemes.layered.layouts.pyramid.layout import Lattice
from blindpress.schemes.layered.layouts.striped.dictionary import Dictionary
from blindpress.schemes.layered.layouts.striped.layout import TILE, Starts, StripedPyramid, Stripes
from blindpress.schemes.layered.traversal import Predictor


class StripedModel(DocumentModel):
    """Each phase of each of those levels keeps its counts from one cohort to the next."""

    _layout: StripedPyramid

    def network_name(self, current: Lattice) -> str:
        return f"stripes{current.phase}" if isinstance(current, Stripes) else super().network_name(current)

    def begin(self, current: Lattice | Starts) -> Predictor[Any]:
        if isinstance(current, Starts):
            return Unmodelled(self._start)
        if not isinstance(current, Stripes):
            return super().begin(current)
        if isinstance(last := self._pass, Stripes) and (last.level, last.phase) == (0, 2):
            self._dictionary.add(np.unique(last.numbers(self._ranks) // (TILE // 2)))
        self._canvas = self._canvases[current.level]
        rows, key = current.numbers(self._ranks), (current.level, current.phase)
        counts = self._class_counts.setdefault(key, self._counts[current.phase] >> 2)
        expected = self._open(current, self._canvas.grid(current, rows), counts)
        if key not in self._contexts:
            self._contexts[key] = DocumentContext(self._canvas, current, 8 * expected, self._settings.table_bits)
        self._context = self._contexts[key]
        self._dictionary.begin(self._canvas, current, rows)
        return self

    def _start(self, bits: Values) -> None:
        self._ranks, self._canvases = self._layout.ranks(bits), [copy.copy(self._canvas) for _ in range(2)]
        for level, canvas in enumerate(self._canvases):
            canvas.descend(level)
        self._matcher = self._dictionary = Dictionary(self._canvases[0])
        self._contexts: dict[tuple[int, int], DocumentContext] = {}
        self._class_counts: dict[tuple[int, int], NDArray[np.int32]] = {}
