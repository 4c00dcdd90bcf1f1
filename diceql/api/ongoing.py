"""A run that answers from its first trials, and again as its host has the rest played."""

from __future__ import annotations

import pickle

from diceql.api.session import Session
from diceql.distribution import Distribution
from diceql.limits import Budget, Limits, ProgressCallback
from diceql.results import Result
from diceql.runtime.simulation.ledger import Ledger


class Ongoing:
    """Shares and what comes of them are pickles, so take them only from workers that you trust."""

    def __init__(self, session: Session, program: str) -> None:
        self._effort, self._ledger, self._entered = session.effort, Ledger(session.effort.trials), {0}
        self._first = session.run_in_shares(program, self._ledger)
        self.results: list[Result] = list(self._first)

    @property
    def trials(self) -> tuple[int, int]:
        """Those that the results rest on, and all that there will be. Without a simulation there are none."""
        return (self._ledger.reached, self._ledger.trials) if self._ledger.simulated else (0, 0)

    def shares(self) -> tuple[bytes, list[tuple[int, int]]]:
        """What `play_share` needs, and the first and the stop of each share that is still to be played."""
        waiting = [each for each in self._ledger.shares if each[0] not in self._entered]
        return pickle.dumps((self._ledger.subjects(), self._effort)), waiting

    def enter(self, first: int, played: bytes) -> None:
        self._ledger.enter(first, pickle.loads(played))
        self._entered.add(first)

    def refine(self, limits: Limits, progress: ProgressCallback | None = None, finish: bool = False) -> None:
        """Take in the shares that have been entered, up to the first gap. To `finish`, the rest are played here."""
        ledger, budget = self._ledger, Budget(limits, progress)
        gaps = (first for first, _ in ledger.shares if first not in self._entered and not finish)
        before, budget.effort = ledger.reached, self._effort
        ledger.reached = max(before, next(gaps, ledger.trials))
        if ledger.reached == before:
            return
        later: dict[int, Distribution] = {}
        try:
            for found, work in ledger.simulated:
                later[id(found)] = found if (again := ledger.answer(work, budget)) is None else again
        except BaseException:
            ledger.reached = before
            raise
        self.results = [
            each._replace(distribution=later.get(id(each.distribution), each.distribution)) for each in self._first
        ]


def play_share(subjects: bytes, first: int, stop: int, limits: Limits, progress: ProgressCallback | None) -> bytes:
    """For `Ongoing.enter`. A process keeps the limits and the `progress` of the first share that it had of a run."""
    from diceql.runtime.simulation.trials import played_elsewhere

    budget = Budget(limits, progress)
    packed, budget.effort = pickle.loads(subjects)
    return pickle.dumps([played_elsewhere(each, first, stop - first, budget) for each in packed])
