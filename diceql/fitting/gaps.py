"""The distance from pairs of terms to the target, each with the constant that suits it best."""

from __future__ import annotations

from collections.abc import Sequence
from math import ceil, floor
from typing import NamedTuple

import numpy as np

from diceql.distribution import Distribution
from diceql.errors import EvaluationError
from diceql.fitting.terms import Floats, Integers, Spectra, Term
from diceql.limits import Budget

Pair = tuple[Term, Term]

LARGEST_CONSTANT = 10**9
ROUNDING = 1e-11  # distances that differ by less are the same
_REACH = 1 << 16  # totals each side of the target's median; no formula is as wide
_CELLS_AT_ONCE = 1 << 17


class Match(NamedTuple):
    pair: Pair
    constant: int
    distance: float


class Target:
    """The target's chances, on totals counted from `origin`."""

    def __init__(self, distribution: Distribution, budget: Budget) -> None:
        table = [row for batch in budget.paced(distribution.chances()) for row in batch]
        self.chances = np.array([chance for _, chance in table])
        self.origin: int = floor(table[int(np.searchsorted(np.cumsum(self.chances), 0.5))][0])
        if abs(self.origin) > LARGEST_CONSTANT:
            raise EvaluationError(
                f"the target's median is beyond {LARGEST_CONSTANT:,}, the largest constant that is searched",
                hint="subtract a constant from the target, and add it to the answer",
            )
        totals = [min(max(outcome - self.origin, -_REACH), _REACH) for outcome, _ in table]
        self.totals = np.array(totals, float)
        # A formula's chance of x or more holds for every outcome above x - 1, where the target's may fall.
        self._most, self._least = self._at_least(list(map(ceil, totals))), self._at_least(list(map(floor, totals)))

    def _at_least(self, totals: list[int]) -> Floats:
        chances = np.bincount(np.array(totals) + 2 * _REACH, self.chances, 4 * _REACH)
        return np.cumsum(chances[::-1])[::-1].astype(float)

    def matches(self, pairs: Sequence[Pair], bar: float, budget: Budget) -> list[Match]:
        """Those of the pairs that some constant brings within `bar`."""
        by_size: dict[int, list[Pair]] = {}
        for pair in pairs:
            by_size.setdefault(1 << (len(pair[0].chances) + len(pair[1].chances)).bit_length(), []).append(pair)
        return [
            match
            for size, alike in by_size.items()
            for batch in budget.paced(alike, max(1, _CELLS_AT_ONCE // size))
            for match in self._measured(batch, size, bar)
        ]

    def _measured(self, pairs: list[Pair], size: int, bar: float) -> list[Match]:
        tables = np.fft.irfft(_spectra([a for a, _ in pairs], size) * _spectra([b for _, b in pairs], size), size)
        at_least = np.cumsum(tables[:, ::-1], axis=1)[:, ::-1].copy()
        starts, distances = self._best_starts(at_least, bar)
        return [
            Match(pair, self.origin + start - pair[0].low - pair[1].low, distance)
            for pair, start, distance in zip(pairs, starts.tolist(), distances.tolist(), strict=True)
            if distance <= bar + ROUNDING
        ]

    def _best_starts(self, at_least: Floats, bar: float) -> tuple[Integers, Floats]:
        """Where each table should start, and its distance from there.

        Moving a table up raises the most that it is over the target, and lowers the most that it is under. So the best
        start is where those two cross, and no start is closer than the smaller of them.
        """
        count, size = at_least.shape
        window = np.arange(size) + 2 * _REACH  # a view of every window would be too large for 32 bits
        tried = 1 - (at_least >= 0.5 - ROUNDING).sum(axis=1, dtype=np.int64)  # median on median
        starts, distances = tried.copy(), np.full(count, np.inf)
        low, high = np.full(count, -size - 1, np.int64), np.full(count, 2, np.int64)  # the best start is between
        rows, step = np.arange(count), 1
        while len(rows):
            tables, totals = at_least[rows], tried[:, None] + window
            over = (tables - self._least[totals]).max(axis=1)
            under = (self._most[totals] - tables).max(axis=1)
            gap = np.maximum(over, under)
            better = gap < distances[rows] - ROUNDING
            starts[rows[better]], distances[rows[better]] = tried[better], gap[better]
            down = over > under + ROUNDING
            low, high = np.where(down, low, tried), np.where(down, tried, high)
            half = np.minimum(step, (high - low) // 2)
            going = (half > 0) & (np.minimum(over, under) <= np.minimum(bar + ROUNDING, distances[rows] - ROUNDING))
            tried = np.where(down, tried - half, tried + half)
            rows, tried, low, high, step = rows[going], tried[going], low[going], high[going], 2 * step
        return starts, distances


def _spectra(terms: list[Term], size: int) -> Spectra:
    different = {id(term): term for term in terms}
    tables = np.zeros((len(different), size))
    for table, term in zip(tables, different.values(), strict=True):
        table[: len(term.chances)] = term.chances
    places = {key: place for place, key in enumerate(different)}
    return np.fft.rfft(tables)[[places[id(term)] for term in terms]]
