"""The graph as it is found. Its arrays grow in place, since fresh memory costs more than the arithmetic does."""

from __future__ import annotations

from typing import cast

import numpy as np

from diceql.runtime.engine.states import LOST
from diceql.runtime.engine.transitions import Rows
from diceql.solve.floats.arrays import ArrayGraph, Floats, Indices, exactly, offsets

_PIECE = 2**16
_OBJECT_BYTES = 100


class _Figures:
    """One for each transition. They are held only as far as there has been an unusual one."""

    def __init__(self, usual: int, kind: type[np.int8 | np.float64] = np.int8) -> None:
        self._usual, self._kind, self._held = usual, np.dtype(kind), bytearray()
        self._exact: dict[int, Floats] = {}  # arrays of objects, by their first transitions
        self.object_bytes = 0

    def __bool__(self) -> bool:
        return bool(self._held or self._exact)

    @property
    def width(self) -> int:
        return self._kind.itemsize * bool(self)

    def add(self, first: int, figures: Floats) -> None:
        if figures.dtype == object:
            self._exact[first] = figures
            self.object_bytes += _OBJECT_BYTES * len(figures)
            return
        while self._kind != np.float64:
            most = 256**self._kind.itemsize // 2 - 1
            if ((narrow := figures.clip(-most, most).astype(self._kind)) == figures).all():
                figures = narrow
                break
            wider = np.dtype(np.int16 if self._kind == np.int8 else np.float64)
            self._held, self._kind = bytearray(np.frombuffer(self._held, self._kind).astype(wider).data), wider
        self._filled(first).extend(figures.data)

    def _filled(self, count: int) -> bytearray:
        while missing := count - len(self._held) // self._kind.itemsize:
            self._held += np.full(min(missing, _PIECE), self._usual, self._kind).data
        return self._held

    def all(self, count: int) -> Floats:
        figures = cast(Floats, np.frombuffer(self._filled(count), self._kind))
        figures = exactly(figures) if self._exact else figures
        for first, own in self._exact.items():
            figures[first : first + len(own)] = own
        return figures


class GraphBuilder:
    def __init__(self) -> None:
        self.count = self.edges = 0
        self._states, self._kinds, self._lengths, self._targets = (bytearray() for _ in range(4))
        # Weights, shifts and scales.
        self._figures = _Figures(1), _Figures(0), _Figures(1)

    @property
    def memory(self) -> int:
        objects = sum(each.object_bytes for each in self._figures)
        return (
            9 * self.count
            + self.edges * (4 + (not self._figures[0]) + sum(each.width for each in self._figures))
            + objects
        )

    def add(self, rows: Rows) -> None:
        self._states += rows.states.astype(np.int32, copy=False).data
        self._kinds += bytes([rows.kind]) * len(rows.states)
        self._lengths += rows.lengths.astype(np.int32, copy=False).data
        self._targets += rows.targets.data
        for held, figures in zip(self._figures, (rows.weights, rows.shifts, rows.scales), strict=True):
            if figures is not None:
                held.add(self.edges, figures)
        self.count, self.edges = self.count + len(rows.states), self.edges + len(rows.targets)

    def finished(self, numbered: int, noise: float, exact: bool) -> tuple[ArrayGraph, Indices, Indices]:
        """The graph with payoffs of 0, its states as they were numbered, and their new numbers, or -1.

        It has objects only if it is to be `exact`, and nothing is lost or rounded anyway.
        """
        old, targets = np.frombuffer(self._states, np.int32), np.frombuffer(self._targets, np.int32)
        new = np.full(numbered, -1, np.int32)
        new[old] = np.arange(len(old), dtype=np.int32)
        for first in range(0, len(targets), _PIECE):
            targets[first : first + _PIECE] = new.take(targets[first : first + _PIECE])
        kinds, starts = np.frombuffer(self._kinds, np.int8), offsets(np.frombuffer(self._lengths, np.int32))
        shifts, scales = (each.all(self.edges) if each else None for each in self._figures[1:])
        graph = ArrayGraph(
            kinds, starts, targets, self._figures[0].all(self.edges), shifts, scales, np.zeros(len(old)), noise=noise
        )
        if any(each.object_bytes for each in self._figures) and (noise or not exact or targets.min() == LOST):
            graph = graph.rounded()
        return graph, old, new
