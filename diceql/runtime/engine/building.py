"""The graph as it is found. Its arrays grow in place, since fresh memory costs more than the arithmetic does."""

from __future__ import annotations

import numpy as np

from diceql.runtime.engine.transitions import Rows
from diceql.solve.floats.arrays import ArrayGraph, Floats, Indices, offsets

_PIECE = 2**16
_USUAL = (1.0, 0.0, 1.0)  # weight, shift and scale


class GraphBuilder:
    def __init__(self) -> None:
        self.count = self.edges = 0
        self._states, self._kinds, self._lengths, self._targets = (bytearray() for _ in range(4))
        self._figures = [bytearray() for _ in _USUAL]  # each only as far as it has had an unusual one

    @property
    def memory(self) -> int:
        return 9 * self.count + self.edges * (12 + 8 * sum(map(bool, self._figures[1:])))

    def add(self, rows: Rows) -> None:
        self._states += rows.states.astype(np.int32, copy=False).data
        self._kinds += bytes([rows.kind]) * len(rows.states)
        self._lengths += rows.lengths.astype(np.int32, copy=False).data
        self._targets += rows.targets.data
        for place, figures in enumerate((rows.weights, rows.shifts, rows.scales)):
            if figures is not None:
                self._filled(place).extend(figures.data)
        self.count, self.edges = self.count + len(rows.states), self.edges + len(rows.targets)

    def _filled(self, place: int) -> bytearray:
        figures = self._figures[place]
        while missing := self.edges - len(figures) // 8:
            figures += np.full(min(missing, _PIECE), _USUAL[place]).data
        return figures

    def _all(self, place: int) -> Floats:
        return np.frombuffer(self._filled(place), np.float64)

    def finished(self, numbered: int, noise: float) -> tuple[ArrayGraph, Indices, Indices]:
        """The graph with payoffs of 0, its states as they were numbered, and their new numbers, or -1."""
        old, targets = np.frombuffer(self._states, np.int32), np.frombuffer(self._targets, np.int32)
        new = np.full(numbered, -1, np.int32)
        new[old] = np.arange(len(old), dtype=np.int32)
        for first in range(0, len(targets), _PIECE):
            targets[first : first + _PIECE] = new.take(targets[first : first + _PIECE])
        kinds, starts = np.frombuffer(self._kinds, np.int8), offsets(np.frombuffer(self._lengths, np.int32))
        shifts, scales = (self._all(place) if self._figures[place] else None for place in (1, 2))
        return (
            ArrayGraph(kinds, starts, targets, self._all(0), shifts, scales, np.zeros(len(old)), noise=noise),
            old,
            new,
        )
