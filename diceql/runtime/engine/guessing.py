"""A long, narrow game would take a round of numpy calls for every few states. So guess which states come next."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import reduce

import numpy as np

from diceql.runtime.engine.index import Numbers
from diceql.runtime.flat.program import LARGEST

_ROUND_GUESSES = 1024  # so many cost about as much as a round that they save


class Extent:
    """The range and spacing of each key, among the states of one location whose transitions are known."""

    def __init__(self, countable: Sequence[bool]) -> None:
        # A code or a truth has no further values to guess at, and what lies between two codes may be anything.
        self._seen = {place: set[int]() for place, counts in enumerate(countable) if not counts}
        self._lows: list[int] = []
        self._highs: list[int] = []
        self._strides = [0] * len(countable)
        self._count = 0
        self._first = self._step = 0  # one sum of a state's keys, and the spacing of all such sums
        self._least = self._greatest = 0
        self._fallen = self._risen = False
        self._tried: tuple[int, int] | None = None  # the sizes of the latest box and of its frontier
        self._worth = math.inf  # the largest box that is likely to pay

    def _sums(self, keys: Sequence[Numbers]) -> Numbers:
        return reduce(np.add, [key for place, key in enumerate(keys) if place not in self._seen])

    def include(self, keys: Sequence[Numbers]) -> None:
        if self._tried:  # the first states after a box are those that play reached in it
            (size, frontier), self._tried = self._tried, None
            saved = _ROUND_GUESSES * len(keys[0]) / frontier
            self._worth = math.inf if saved >= size else saved
        sums = self._sums(keys)
        low, high = int(sums.min()), int(sums.max())
        if not self._count:
            self._lows, self._highs = [int(key[0]) for key in keys], [int(key[0]) for key in keys]
            self._first, self._least, self._greatest = int(sums[0]), low, high
        if self._step != 1:
            self._step = math.gcd(self._step, int(np.gcd.reduce(sums - self._first)))
        self._fallen, self._risen = self._fallen or low < self._least, self._risen or high > self._greatest
        self._least, self._greatest = min(self._least, low), max(self._greatest, high)
        for place, key in enumerate(keys):
            if place in self._seen:
                self._seen[place].update(np.unique(key).tolist())
                continue
            if self._strides[place] != 1:
                self._strides[place] = math.gcd(self._strides[place], int(np.gcd.reduce(key - self._lows[place])))
            self._lows[place] = min(self._lows[place], int(key.min()))
            self._highs[place] = max(self._highs[place], int(key.max()))
        self._count += len(keys[0])

    def box(self, frontier: Sequence[Numbers], most: int, horizon: int) -> list[Numbers] | None:
        """About so many new states around the frontier, going beyond the known range only where the frontier does.

        Games tend to stop at 0 or at the horizon, so it passes those only after the frontier has.
        """
        if not self._count:
            return None
        ends = {
            place: (int(key.min()), int(key.max())) for place, key in enumerate(frontier) if place not in self._seen
        }
        most = int(min(most + min(self._count, 4 * most), self._worth)) // math.prod(map(len, self._seen.values()))
        self._worth *= 2
        found: dict[int, range] = {}
        for reach in (math.ceil(1.3**power) for power in range(4, 60)):
            sides = {place: self._side(place, *own, reach, horizon) for place, own in ends.items()}
            size = math.prod(float((side.stop - side.start - 1) // side.step + 1) for side in sides.values())
            if size > most or sides == found:
                break
            found = sides
        if not found:
            return None
        axes = {place: np.arange(side.start, side.stop, side.step, dtype=np.int64) for place, side in found.items()}
        axes |= {place: np.array(sorted(seen), np.int64) for place, seen in self._seen.items()}
        keys = [axis.ravel() for axis in np.meshgrid(*(axes[place] for place in sorted(axes)), indexing="ij")]
        keys = self._ahead(keys, self._sums(frontier)) if len(found) > 1 else keys
        self._tried = len(keys[0]), len(frontier[0])
        return keys

    def _ahead(self, keys: list[Numbers], frontier: Numbers) -> list[Numbers]:
        """Where the sum of the keys moves one way, or in steps, much of a box is behind play or beside it."""
        sums, low, high = self._sums(keys), int(frontier.min()), int(frontier.max())
        step = math.gcd(self._step, int(np.gcd.reduce(frontier - self._first)))
        kept = (sums - self._first) % step == 0 if step else sums == self._first
        if self._fallen != self._risen:
            kept &= sums <= high if self._fallen else sums >= low
        rows = kept.nonzero()[0]
        return [key.take(rows) for key in keys]

    def _side(self, place: int, low: int, high: int, reach: int, horizon: int) -> range:
        least, greatest = self._lows[place], self._highs[place]
        stride = math.gcd(self._strides[place], low - least, high - least) or 1
        floor, ceiling = min(low, least), max(high, greatest)
        if low < least:
            floor = 0 if low >= 0 else -LARGEST
        if high > greatest:
            ceiling = min(horizon, LARGEST) if high <= horizon else LARGEST
        first = low - min(reach, (low - floor) // stride) * stride
        return range(first, min(high + reach * stride, ceiling) + 1, stride)
