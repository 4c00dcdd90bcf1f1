"""A distribution read for display: its outcomes in the order shown, and their weights under each view."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, chain
from typing import cast

from diceql.base.estimate import Exact
from diceql.errors import DiceError
from diceql.output.content.intervals import end_fields, interval_text, sampling_fields, tallied, value_ends
from diceql.output.numbers import Weight, percent
from diceql.values.answer import Answer, decimals_of, weights_by_outcome
from diceql.values.inexact import known_digits
from diceql.values.outcomes import Outcome, ascending, in_written_order
from diceql.values.simulated import chance_between


class Odds:
    """Weights are counts, or floats out of 1.0 for an approximate result. No count is copied, as they can fill a GB."""

    def __init__(self, distribution: Answer) -> None:
        self.distribution = distribution
        self.tallied = tallied(distribution)
        self.estimate = bool(distribution.estimates()) if distribution.sampled else distribution.error_bound is None
        self.outcomes = in_written_order(distribution.outcomes(), distribution.text_order)
        self.total: Weight = 1.0 if distribution.approximate else distribution.total or 1
        self._weights = weights_by_outcome(distribution)
        self._decimals = decimals_of(distribution)
        if self.tallied and self.truths:  # the one that never came up may be the one that was asked about
            self.outcomes, self._weights = [False, True], {False: 0, True: 0, **self._weights}

    def weight(self, outcome: Outcome) -> Weight:
        return self._weights.get(outcome, 0.0 if isinstance(self.total, float) else 0)

    @property
    def numbers(self) -> list[Exact]:
        """The outcomes of a numeric result."""
        return cast("list[Exact]", self.outcomes)

    def share(self, weight: Weight) -> float:
        """A weight as a chance for a data file, with only the digits that mean something."""
        chance = weight / self.total
        if self._decimals is None:
            return chance
        return known_digits(chance, self._decimals) if self.distribution.approximate else round(chance, self._decimals)

    def interval(self, weight: Weight) -> tuple[float, float] | None:
        return chance_between(weight / self.total, self.tallied) if self.tallied else None

    def percent(self, weight: Weight) -> str:
        ends = self.interval(weight)
        return interval_text(weight / self.total, *ends, chance=True) if ends else percent(weight, self.total)

    def sampled_fields(self, weights: Sequence[Weight] = ()) -> dict[str, object]:
        """What a row of a data file gains in a simulation, from its weights in the three views."""
        fields = sampling_fields(self.distribution) | end_fields("value", value_ends(self.distribution))
        for place, name in enumerate(("probability", "at_least", "at_most")):
            fields |= end_fields(name, self.interval(weights[place]) if weights else None)
        return fields

    @property
    def truths(self) -> bool:
        return 0 < len(self.outcomes) <= 2 and all(isinstance(outcome, bool) for outcome in self.outcomes)

    def weights(self, view: str = "exactly") -> Iterator[Weight]:
        return self.viewed(map(self._weights.__getitem__, self.outcomes), view)

    def viewed(self, weights: Iterable[Weight], view: str) -> Iterator[Weight]:
        """Weights that add up to the total, as running totals where the view calls for them."""
        if view not in ("at-least", "at-most"):
            return iter(weights)
        if self.distribution.approximate:
            # Summed from the thin end, which subtraction would drown in rounding, and scaled to end at exactly 1.
            order = -1 if view == "at-least" else 1
            running = list(accumulate(list(weights)[::order]))
            return (weight / (running[-1] or 1) for weight in running[::order])
        return accumulate(weights) if view == "at-most" else self._remaining(weights)

    def _remaining(self, weights: Iterable[Weight]) -> Iterator[Weight]:
        left = self.total if self.outcomes else 0
        for weight in weights:
            yield left
            left -= weight

    def ends(self) -> tuple[Exact | None, Exact | None]:
        """The least and greatest outcomes, each None where a cut or trimming hides it."""
        distribution = self.distribution
        if not self.outcomes:
            return None, None
        return self._end(distribution.minimum), self._end(distribution.maximum)

    @staticmethod
    def _end(read: Callable[[], Exact]) -> Exact | None:
        try:
            return read()
        except DiceError:
            return None

    def core(self, tail: float) -> tuple[Exact, Exact]:
        """The first and last outcomes that remain when up to `tail` of the chance is set aside at each end."""
        return self._past(self.numbers, tail), self._past(reversed(self.numbers), tail)

    def _past(self, outcomes: Iterable[Exact], tail: float) -> Exact:
        left = self.total * tail if isinstance(self.total, float) else self.total // round(1 / tail)
        for outcome in outcomes:
            left -= self.weight(outcome)
            if left < 0:
                return outcome
        return self.numbers[0]


def all_outcomes(columns: Sequence[Odds]) -> list[Outcome]:
    """Every outcome of any column, in the order shown. Truths that stand beside numbers become numbers."""
    if len(columns) == 1:
        return columns[0].outcomes
    numbers_first = sorted(columns, key=lambda odds: odds.truths)
    outcomes = ascending(dict.fromkeys(chain.from_iterable(odds.outcomes for odds in numbers_first)))
    if any(odds.truths for odds in columns) and any(odds.distribution.numeric and not odds.truths for odds in columns):
        outcomes = [int(outcome) if isinstance(outcome, bool) else outcome for outcome in outcomes]
    return in_written_order(outcomes, [text for odds in columns for text in odds.distribution.text_order])
