"""Picks the few pairs of terms, out of many millions, that are worth a table.

A pair's score is the sum of the squared gaps between its at-least chances and the target's, on the lowest frequencies
only. That is a dot product of figures that each term has by itself, so one matrix product scores a whole block of
pairs. A pair with the target's own table has its variance and scores 0, so it is never passed over.
"""

from __future__ import annotations

from collections.abc import Sequence
from math import sqrt
from typing import NamedTuple

import numpy as np

from diceql.fitting.terms import Floats, Integers, Spectra, Term
from diceql.limits import Budget

_FREQUENCIES = 8
_SPREADS_IN_A_PERIOD = 8
_ROWS_AT_ONCE = 96
_VARIANCE_SLACK = 0.25  # for targets so narrow that a ratio says little


class Shelf(NamedTuple):
    """Terms by rising variance."""

    terms: Sequence[Term]
    variances: Floats
    spectra: Spectra  # about each term's rounded mean


class Guide:
    """A table that pairs are scored against."""

    def __init__(self, totals: Floats, chances: Floats, narrowest: float, widest: float) -> None:
        """A guide whose variance is outside the last two still gets the pairs that come nearest to it."""
        mean = float(chances @ totals)
        self.variance = min(widest, float(chances @ (totals - mean) ** 2))
        self._reach = max(narrowest, self.variance)
        period = max(8, round(_SPREADS_IN_A_PERIOD * sqrt(self._reach)))
        self._angles = 2 * np.pi / period * np.arange(1, min(_FREQUENCIES, period // 2) + 1)
        self._weights = 1 / np.sin(self._angles / 2) ** 2
        # Both terms' means are rounded, so the constant that fits is within 1 of the rounded one.
        self._shifted = [chances @ self._waves(totals - round(mean) + shift) for shift in (-1, 0, 1)]

    def shelf(self, terms: Sequence[Term], ratio: float) -> Shelf:
        most = self._variances(ratio)[1]
        terms = sorted((term for term in terms if term.variance <= most), key=lambda term: term.variance)
        waves = self._waves(np.arange(max((len(term.chances) for term in terms), default=0), dtype=float)).view(float)
        spectra = np.array([term.chances @ waves[: len(term.chances)] for term in terms]).view(complex)
        starts = self._waves(np.array([term.low - round(term.mean) for term in terms], float))
        return Shelf(terms, np.array([term.variance for term in terms]), spectra.reshape(starts.shape) * starts)

    def best_pairs(
        self, left: Shelf, right: Shelf, ratio: float, wanted: int, budget: Budget
    ) -> list[tuple[Term, Term]]:
        """The best of the pairs whose standard deviation is within `ratio` of the guide's."""
        least, most = self._variances(ratio)
        columns = _real(abs(right.spectra) ** 2, right.spectra.conj()).T
        rows = [
            _real(self._weights * abs(left.spectra) ** 2, -2 * self._weights * left.spectra * target.conj())
            for target in self._shifted
        ]
        scores, places, bar = np.empty(0), np.empty((2, 0), np.int64), np.inf
        for start in range(0, len(left.terms), _ROWS_AT_ONCE):
            budget.tick()
            block = slice(start, start + _ROWS_AT_ONCE)
            own = left.variances[block]
            first, last = np.searchsorted(right.variances, (least - own[-1], most - own[0]))
            first = max(first, start) if left is right else first
            low, middle, high = (each[block] @ columns[:, first:last] for each in rows)
            np.minimum(low, np.minimum(middle, high, out=high), out=low)
            found = np.flatnonzero(low <= bar)
            found = found[_lowest(low.ravel()[found], wanted)]
            row, column = np.divmod(found, max(1, last - first))
            fresh = (row + start <= column + first) | (left is not right)
            scores = np.concatenate((scores, low.ravel()[found][fresh]))
            places = np.hstack((places, np.array([row + start, column + first])[:, fresh]))
            if len(scores) >= wanted:
                kept = _lowest(scores, wanted)
                scores, places, bar = scores[kept], places[:, kept], scores[kept].max()
        return [(left.terms[row], right.terms[column]) for row, column in places.T.tolist()]

    def _variances(self, ratio: float) -> tuple[float, float]:
        return self.variance / ratio**2 - _VARIANCE_SLACK, self._reach * ratio**2 + _VARIANCE_SLACK

    def _waves(self, totals: Floats) -> Spectra:
        return np.exp(1j * totals[:, None] * self._angles)


def _real(sizes: Floats, spectra: Spectra) -> Floats:
    return np.hstack([sizes, spectra.real, spectra.imag])


def _lowest(scores: Floats, wanted: int) -> Integers:
    """The places of the lowest scores, with all that tie for the last."""
    bar = np.partition(scores, wanted - 1)[wanted - 1] if len(scores) > wanted else np.inf
    return np.flatnonzero(scores <= bar).astype(np.int64)
