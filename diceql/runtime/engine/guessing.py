"""A long, narrow game would take a round of numpy calls for every few states. So guess which states come next."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from diceql.runtime.engine.index import Numbers
from diceql.runtime.flat.program import LARGEST


class Extent:
    """The range and spacing of each key, among the states of one point whose steps are known."""

    def __init__(self, countable: Sequence[bool]) -> None:
        self._countable = countable  # a code or a truth has no further values to guess at
        self._lows: list[int] = []
        self._highs: list[int] = []
        self._strides = [0] * len(countable)
        self._count = 0

    def include(self, keys: Sequence[Numbers]) -> None:
        if not self._count:
            self._lows, self._highs = [int(key[0]) for key in keys], [int(key[0]) for key in keys]
        for place, key in enumerate(keys):
            if self._strides[place] != 1:
                self._strides[place] = math.gcd(self._strides[place], int(np.gcd.reduce(key - self._lows[place])))
            self._lows[place] = min(self._lows[place], int(key.min()))
            self._highs[place] = max(self._highs[place], int(key.max()))
        self._count += len(keys[0]) if keys else 1

    def box(self, frontier: Sequence[Numbers], most: int, horizon: int) -> list[Numbers] | None:
        """About so many new states around the frontier, going beyond the known range only where the frontier does.

        Games tend to stop at 0 or at the horizon, so it passes those only after the frontier has.
        """
        if not self._count or not frontier:
            return None
        ends = [(int(key.min()), int(key.max())) for key in frontier]
        most += min(self._count, 4 * most)
        found: list[range] | None = None
        for reach in (math.ceil(1.3**power) for power in range(4, 60)):
            sides = [self._side(place, low, high, reach, horizon) for place, (low, high) in enumerate(ends)]
            if (
                math.prod(float((side.stop - side.start - 1) // side.step + 1) for side in sides) > most
                or sides == found
            ):
                break
            found = sides
        if found is None:
            return None
        axes = (np.arange(side.start, side.stop, side.step, dtype=np.int64) for side in found)
        return [axis.ravel() for axis in np.meshgrid(*axes, indexing="ij")]

    def _side(self, place: int, low: int, high: int, reach: int, horizon: int) -> range:
        least, greatest = self._lows[place], self._highs[place]
        stride = math.gcd(self._strides[place], low - least, high - least) or 1
        floor, ceiling = min(low, least), max(high, greatest)
        if low < least and self._countable[place]:
            floor = 0 if low >= 0 else -LARGEST
        if high > greatest and self._countable[place]:
            ceiling = min(horizon, LARGEST) if high <= horizon else LARGEST
        return range(
            low - min(reach, (low - floor) // stride) * stride, min(high + reach * stride, ceiling) + 1, stride
        )
