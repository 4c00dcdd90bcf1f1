"""Plays the trials of one roll, a batch at a time, here or in other processes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple, cast

from diceql.base.estimate import Estimate, Exact
from diceql.core.facts import Facts
from diceql.core.nodes import Node
from diceql.errors import EvaluationError, LimitError
from diceql.kernels import luck
from diceql.limits import UNEXPLAINED, Budget
from diceql.runtime.environment import Env
from diceql.runtime.flat.program import REJECTED, Unsuited
from diceql.runtime.rolling.roller import doubt
from diceql.runtime.simulation.dice import DiceLowering
from diceql.runtime.simulation.sampler import Play, Sampler
from diceql.runtime.simulation.solving import Solver
from diceql.runtime.weighing import memory_of
from diceql.values import simulated
from diceql.values.plain import Value, comparable, is_number

_BATCH = 50_000  # trials; each batch ends with a few long games, which cost as much as a full table
_REMEMBERED_SHARE, _REMEMBERED_BYTES = 1 / 8, 60e6
_LONG_ROUNDS = 500
_STRAGGLING_ROUNDS, _STRAGGLERS, _FAR_LONGER = 4000, 0.1, 100


class Subject(NamedTuple):
    """What is simulated."""

    facts: Facts
    node: Node
    env: Env
    gives_up: bool = False  # on a game whose last trials go on far longer than the rest


class Tally(NamedTuple):
    counts: Counter[Value]
    notes: dict[str, None]
    text_order: dict[str, None]


class Player:
    """Any trial comes out the same, whichever player has it and whatever that has played before."""

    def __init__(self, subject: Subject, budget: Budget) -> None:
        self._subject, self._solver = subject, Solver(subject.facts, subject.node, budget.part(floats=False))
        try:
            self._start = DiceLowering(self._solver).trial(subject.node, subject.env)
        except Unsuited:
            raise LimitError("this is too long to simulate", hint="give its inner parts names of their own") from None
        self._sampler: Sampler | None = None
        self._most_ended = 0  # the round by which most of a batch had

    def play(self, first: int, count: int, figure: tuple[float, float] | None = None) -> Tally:
        """The trials with these numbers."""
        solver, budget, done = self._solver, self._solver.budget, first

        def watch(play: Play) -> None:
            nonlocal done
            budget.report(trials=(done := first + play.ended), figure=figure)
            self._watch(play)

        if not self._sampler or self._sampler.memory > min(_REMEMBERED_BYTES, _REMEMBERED_SHARE * budget.memory):
            self._sampler = Sampler(solver, budget.effort.trials)
        try:
            counts = self._sampler.tally(self._start, luck.streams_of(budget.effort.seed, first, count), watch)
        except LimitError as error:
            if error.hint == UNEXPLAINED:
                ended = f"{done:,} of {budget.effort.trials:,} trials had ended"
                error.hint = f"{ended}; check that every game ends, use fewer trials, or raise the limit"
            raise
        return Tally(counts, solver.machine.notes, solver.machine.text_order)

    def _watch(self, play: Play) -> None:
        subject, going = self._subject, 1 - play.ended / len(play.streams)
        self._most_ended = play.rounds if going > _STRAGGLERS else self._most_ended
        if play.rounds == _LONG_ROUNDS:
            doubt(subject.facts, subject.node, subject.env, self._solver.budget)
        if subject.gives_up and going and play.rounds > max(_STRAGGLING_ROUNDS, _FAR_LONGER * self._most_ended):
            raise LimitError("a few trials go on far longer than the rest, and may never end", hint="limit the turns")


def batches_of(trials: int, most: int = _BATCH) -> Iterator[tuple[int, int]]:
    """The first trial of each, and how many it has."""
    count = -(-trials // most)
    return ((first, stop - first) for first, stop in pairwise(trials * each // count for each in range(count + 1)))


def tallied(subject: Subject, budget: Budget) -> Tally:
    """Of all the trials that meet the outermost condition."""
    player, whole, figure = Player(subject, budget), Tally(Counter(), {}, {}), None
    for first, count in batches_of(budget.effort.trials):
        for so_far, more in zip(whole, player.play(first, count, figure), strict=True):
            cast("dict[object, object]", so_far).update(cast("dict[object, object]", more))
        whole.counts.pop(REJECTED, None)
        if whole.counts:
            budget.require("this many outcomes", memory=len(whole.counts) * (200 + memory_of(next(iter(whole.counts)))))
        figure = _mean_so_far(whole.counts) if first + count < budget.effort.trials else None
    if not whole.counts:
        trials = budget.effort.trials
        raise EvaluationError(f"none of {trials:,} trials met the condition", hint="loosen it, or use more trials")
    return whole


def as_numbers(counts: Counter[Value]) -> Counter[Exact] | None:
    """With truths as 1 and 0."""
    found = Counter[Exact]()
    for outcome, count in counts.items():
        if not is_number(number := comparable(outcome)):
            return None
        found[number] += count
    return found


def _mean_so_far(counts: Counter[Value]) -> tuple[float, float] | None:
    numbers = as_numbers(counts) if len(counts) < 10_000 else None
    mean = simulated.moments(numbers, numbers.total()).mean if numbers else None
    return (float(mean.low), float(mean.high)) if isinstance(mean, Estimate) and abs(mean.number) < 1e300 else None
