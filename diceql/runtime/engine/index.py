"""Finding rows of whole numbers among those seen before."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Generic, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

_T = TypeVar("_T", bound=np.generic)
Numbers: TypeAlias = NDArray[np.int64]
Keys: TypeAlias = Sequence[NDArray[np.int64 | np.bool_]]

_FREE_CELLS = 2**18  # a grid may always be this large
_CELLS_A_ROW = 24  # and beyond that, this sparse
_MOST_CELLS = 2**27
_MIXER = np.int64(-7046029254386353131)  # the golden ratio's first 64 bits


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
    """Numbers the different rows from 0.

    It has a cell for each possible row or, where the rows are too far apart for that, a hash table.
    """

    def __init__(self, width: int) -> None:
        self.keys = [Growing(np.int64) for _ in range(width)]
        self.count = 0
        self._lows, self._sizes = [0] * width, [0] * width
        self._cells = np.full(1, -1, np.int32)  # each has its row's number
        self._hashed = False

    @property
    def memory(self) -> float:
        return self._cells.nbytes + self.count * 12 * len(self.keys)

    def number(self, keys: Keys, size: int) -> tuple[Numbers, Numbers]:
        """Each row's number, and one row for each number that is new, in the order of those."""
        self._make_room(keys, size)
        if self._hashed:
            return self._probe(keys, size, adds=True)
        cells = self._cells_of(keys, size)
        numbers = self._cells.take(cells).astype(np.int64)
        new = missing = (numbers < 0).nonzero()[0]
        if len(missing):
            empty = cells.take(missing)
            new = self._claim(empty, missing, keys)
            numbers[missing] = self._cells.take(empty)
        return numbers, new

    def find(self, keys: Keys, size: int) -> Numbers:
        """Each row's number, or -1."""
        if self._hashed:
            return self._probe(keys, size, adds=False)[0]
        inside = np.ones(size, bool)
        for key, low, length in zip(keys, self._lows, self._sizes, strict=True):
            inside &= (low <= key) & (key < low + length)
        return np.where(inside, self._cells.take(self._cells_of(keys, size), mode="clip"), np.int64(-1))

    def widen(self, width: int) -> None:
        """The rows so far have 0 in the new places."""
        while len(self.keys) < width:
            self.keys.append(Growing(np.int64))
            self.keys[-1].extend(np.zeros(self.count, np.int64))
        self._rehash(1)

    def _claim(self, cells: Numbers, rows: Numbers, keys: Keys) -> Numbers:
        """Give each of these empty cells to one of the rows that want it."""
        self._cells[cells] = rows
        won = (self._cells.take(cells) == rows).nonzero()[0]
        new: Numbers = rows.take(won)
        self._cells[cells.take(won)] = np.arange(self.count, self.count + len(new))
        self.count += len(new)
        for held, key in zip(self.keys, keys, strict=True):
            held.extend(key[new])
        return new

    def _cells_of(self, keys: Keys, size: int) -> Numbers:
        if not keys:
            return np.zeros(size, np.int64)
        cells, offset = keys[0].astype(np.int64, copy=False), self._lows[0]
        for key, low, length in zip(keys[1:], self._lows[1:], self._sizes[1:], strict=True):
            if length > 1:
                cells, offset = cells * length, offset * length + low
                cells += key
        return np.asarray(cells - ((offset + 2**63) % 2**64 - 2**63)) if offset else cells  # both wrap alike

    def _hashes(self, keys: Keys) -> Numbers:
        mixed = keys[0] * _MIXER
        for key in keys[1:]:
            mixed ^= mixed >> 29
            mixed += key
            mixed *= _MIXER
        mixed >>= 65 - len(self._cells).bit_length()
        mixed &= len(self._cells) - 1
        return mixed

    def _probe(self, keys: Keys, size: int, adds: bool) -> tuple[Numbers, Numbers]:
        """A row that finds another in its cell tries one further off each time."""
        cells, rows, wanted = self._hashes(keys), np.arange(size), keys
        numbers, new, step = np.empty(size, np.int64), [rows[:0]], 0
        while len(rows):
            step += 1
            found = self._cells.take(cells).astype(np.int64)
            empty = (found < 0).nonzero()[0]
            if adds and len(empty):
                new.append(self._claim(cells.take(empty), rows.take(empty), keys))
                found[empty] = self._cells.take(cells.take(empty))
            numbers[rows if len(rows) < size else slice(None)] = found
            if not self.count:
                break
            differs = self.keys[0].all.take(found) != wanted[0]
            for held, key in zip(self.keys[1:], wanted[1:], strict=True):
                differs |= held.all.take(found) != key
            again = (differs if adds else differs & (found >= 0)).nonzero()[0]
            rows, wanted = rows.take(again), [key[again] for key in wanted]
            cells = (cells.take(again) + step) & (len(self._cells) - 1)
        return numbers, np.concatenate(new)

    def _make_room(self, keys: Keys, size: int) -> None:
        if self._hashed:
            if 3 * (self.count + size) > len(self._cells):
                self._rehash(size)
            return
        covered = True
        for place, key in enumerate(keys):
            low, length = self._lows[place], self._sizes[place]
            first, stop = int(np.minimum.reduce(key)), int(np.maximum.reduce(key)) + 1
            if first < low or stop > low + length:
                if length:  # half as much again on a side that grows, so that it seldom has to
                    spare = length // (2 if len(keys) < 4 else 6)
                    first = first - spare if first < low else low
                    stop = stop + spare if stop > low + length else low + length
                self._lows[place], self._sizes[place], covered = first, stop - first, False
        if covered:
            return
        cells = math.prod(self._sizes)
        if cells <= min(_MOST_CELLS, max(_FREE_CELLS, _CELLS_A_ROW * (self.count + size))):
            self._cells = np.full(cells, -1, np.int32)
            self._cells[self._cells_of([key.all for key in self.keys], self.count)] = np.arange(self.count)
        else:
            self._rehash(size)

    def _rehash(self, more: int) -> None:
        self._hashed, self._cells = True, np.full(1 << (6 * (self.count + more)).bit_length(), -1, np.int32)
        cells, numbers = self._hashes([key.all for key in self.keys]), np.arange(self.count)
        step = 0
        while len(numbers):
            step += 1
            free = self._cells.take(cells) < 0
            self._cells[cells[free]] = numbers[free]
            again = (self._cells.take(cells) != numbers).nonzero()[0]
            cells, numbers = (cells.take(again) + step) & (len(self._cells) - 1), numbers.take(again)
