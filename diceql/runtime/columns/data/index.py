"""Finding rows of whole numbers among those seen before."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from diceql.runtime.columns.data.column import Numbers, Plain
from diceql.solve.floats.arrays import Indices

_T = TypeVar("_T", bound=np.generic)

_FREE_CELLS = 2**21  # a grid may always be this large
_CELLS_A_ROW = 48  # and beyond that, this sparse
_MOST_CELLS = 2**26
_ENTRY_BYTES = 160


class Growing(Generic[_T]):
    """An array that is added to at its end."""

    def __init__(self, kind: type[_T]) -> None:
        self._room: NDArray[_T] = np.empty(64, kind)
        self.all = self._room[:0]

    def extend(self, more: NDArray[np.generic]) -> None:
        size, stop = len(self.all), len(self.all) + len(more)
        if stop > len(self._room):
            self._room = np.empty(2 * stop, self._room.dtype)
            self._room[:size] = self.all
        self._room[size:stop] = more
        self.all = self._room[:stop]


class Index:
    """Numbers the different rows from 0. It uses a grid with a cell for each possible row, or where they are too
    far apart for that, a dict."""

    def __init__(self, width: int) -> None:
        self._keys = [Growing(np.int64) for _ in range(width)]
        self.count = 0
        self._lows, self._sizes = [0] * width, [0] * width
        self._grid = np.zeros(1, np.int32)  # each cell has its row's number plus 1
        self._sparse: dict[tuple[int, ...], int] | None = None

    @property
    def memory(self) -> float:
        entry = 0 if self._sparse is None else _ENTRY_BYTES + 8 * len(self._keys)
        return self._grid.nbytes + self.count * (16 * len(self._keys) + entry)

    def keys(self, numbers: Indices) -> list[Numbers]:
        return [key.all[numbers] for key in self._keys]

    def number(self, keys: Sequence[Plain], size: int) -> tuple[Indices, Indices]:
        """Each row's number, and one row for each number that is new."""
        if self._sparse is None and size:
            self._cover(keys, size)
        if self._sparse is not None:
            known = self._sparse
            rows = zip(*(key.tolist() for key in keys), strict=True)
            numbers = np.fromiter((known.setdefault(row, len(known)) for row in rows), np.int32, size)
            new = np.flatnonzero(numbers >= self.count)
            new = new[np.unique(numbers[new], return_index=True)[1]]
        else:
            cells = self._cells(keys, size)
            numbers = self._grid[cells]
            new = missing = np.flatnonzero(numbers == 0)
            if len(missing):
                empty = cells[missing]
                self._grid[empty] = missing
                new = missing[self._grid[empty] == missing]
                self._grid[cells[new]] = np.arange(self.count + 1, self.count + 1 + len(new))
                numbers[missing] = self._grid[empty]
            numbers -= 1
        if len(new):
            self.count += len(new)
            for held, key in zip(self._keys, keys, strict=True):
                held.extend(key[new])
        return numbers, new

    def find(self, row: Sequence[int]) -> int | None:
        if self._sparse is not None:
            return self._sparse.get(tuple(row))
        cell = 0
        for key, low, size in zip(row, self._lows, self._sizes, strict=True):
            if not low <= key < low + size:
                return None
            cell = cell * size + key - low
        return int(self._grid[cell]) - 1 if self._grid[cell] else None

    def _cells(self, keys: Sequence[Plain], size: int) -> Numbers:
        cells = np.zeros(size, np.int64)
        for key, low, length in zip(keys, self._lows, self._sizes, strict=True):
            cells *= length
            cells += key
            cells -= low
        return cells

    def _cover(self, keys: Sequence[Plain], size: int) -> None:
        wanted = [(int(key.min()), int(key.max()) + 1) for key in keys]
        spans = list(zip(self._lows, self._sizes, wanted, strict=True))
        if all(low <= first and stop <= low + length for low, length, (first, stop) in spans):
            return
        for place, (low, length, (first, stop)) in enumerate(spans):
            if length:  # half as much again on a side that grows, so that it seldom has to
                spare = length // (2 if len(keys) < 4 else 6)
                first, stop = (
                    first - spare if first < low else low,
                    stop + spare if stop > low + length else low + length,
                )
            self._lows[place], self._sizes[place] = first, stop - first
        cells, held = math.prod(self._sizes), [key.all for key in self._keys]
        if cells <= min(_MOST_CELLS, max(_FREE_CELLS, _CELLS_A_ROW * (self.count + size))):
            self._grid = np.zeros(cells, np.int32)
            self._grid[self._cells(held, self.count)] = np.arange(1, self.count + 1)
        else:
            rows = zip(*(key.tolist() for key in held), strict=True)
            self._grid, self._sparse = np.zeros(1, np.int32), dict(zip(rows, range(self.count), strict=False))
