"""The trials of a run's simulations, for a host that has them played a share at a time and shows each step."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import pairwise

from diceql.distribution import Distribution
from diceql.errors import EvaluationError
from diceql.limits import Budget
from diceql.runtime.simulation.subjects import Subject, Tally

_PERCENTS = (0, 2, 5, 10, 20, 30, 40, 55, 70, 85, 100)  # of the trials, between the shares

Work = Callable[[Budget], Distribution | None]


class Ledger:
    """Whoever plays the shares, the last answer is the one that a single run gives."""

    def __init__(self, trials: int) -> None:
        self.trials = trials
        self.shares = list(pairwise(dict.fromkeys(-(-trials * percent // 100) for percent in _PERCENTS)))
        self.reached = self.shares[0][1]  # the trials that answers are made from
        self.simulated: list[tuple[Distribution, Work]] = []
        self._accounts: dict[object, dict[int, Tally]] = {}
        self._packed: dict[object, bytes] = {}

    def begun(self, work: Work, budget: Budget) -> Distribution | None:
        if (found := self.answer(work, budget)) is not None:
            self.simulated.append((found, work))
        return found

    def answer(self, work: Work, budget: Budget) -> Distribution | None:
        part = budget.part(floats=budget.floats)
        part.ledger, part.effort = self, budget.effort._replace(trials=self.reached)
        try:
            return work(part)
        except EvaluationError:  # the first trials may be too few for the question
            if self.reached == self.trials:
                raise
        part.effort = budget.effort
        return work(part)

    def account(self, subject: Subject) -> dict[int, Tally]:
        """The shares that have been played, by their first trials."""
        if (key := (subject.node, subject.env.values)) not in self._accounts and (packed := subject.packed()):
            self._packed[key] = packed
        return self._accounts.setdefault(key, {})

    def subjects(self) -> list[bytes]:
        return list(self._packed.values())

    def enter(self, first: int, tallies: Sequence[Tally]) -> None:
        """One for each of the `subjects` that there were then."""
        for key, tally in zip(self._packed, tallies, strict=False):
            self._accounts[key].setdefault(first, tally)
