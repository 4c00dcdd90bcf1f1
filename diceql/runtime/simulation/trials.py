"""Plays the trials of one roll, a batch at a time, here or in other processes."""

from __future__ import annotations

import pickle
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import pairwise
from time import monotonic

from diceql.base.estimate import Estimate, Exact
from diceql.errors import EvaluationError, LimitError
from diceql.kernels import luck
from diceql.limits import UNEXPLAINED, Budget
from diceql.runtime.flat.program import REJECTED, Unsuited
from diceql.runtime.rolling.roller import doubt
from diceql.runtime.simulation.dice import DiceLowering
from diceql.runtime.simulation.ledger import Ledger
from diceql.runtime.simulation.sampler import Play, Sampler
from diceql.runtime.simulation.solving import Solver
from diceql.runtime.simulation.subjects import Subject, Tally
from diceql.runtime.weighing import memory_of
from diceql.values import simulated
from diceql.values.plain import Value, comparable, is_number

_BATCH = 50_000  # trials; each batch ends with a few long games, which cost as much as a full table
_REMEMBERED_SHARE, _REMEMBERED_BYTES = 1 / 8, 60e6
_PILOT_SHARE, _MOST_PILOTED = 100, 1000  # the trials that show whether other processes would pay
_OUTCOME_BYTES = 200
_LATEST = threading.local()  # in a worker
_LONG_ROUNDS = 500
_STRAGGLING_ROUNDS, _STRAGGLERS, _FAR_LONGER = 4000, 0.1, 100

Figure = tuple[float, float] | None  # as `Progress` has it


@contextmanager
def _put_down_to_trials(done: Callable[[], int], budget: Budget) -> Iterator[None]:
    try:
        yield
    except LimitError as error:
        if error.hint == UNEXPLAINED:
            ended = f"{done():,} of {budget.effort.trials:,} trials had ended"
            error.hint = f"{ended}; check that every game ends, use fewer trials, or raise the limit"
        raise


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

    def play(self, first: int, count: int, figure: Figure = None) -> Tally:
        """The trials with these numbers."""
        solver, budget, done = self._solver, self._solver.budget, first

        def watch(play: Play) -> None:
            nonlocal done
            budget.report(trials=(done := first + play.ended), figure=figure)
            self._watch(play)

        if not self._sampler or self._sampler.memory > min(_REMEMBERED_BYTES, _REMEMBERED_SHARE * budget.memory):
            self._sampler = Sampler(solver, budget.effort.trials)
        with _put_down_to_trials(lambda: done, budget):
            counts = self._sampler.tally(self._start, luck.streams_of(budget.effort.seed, first, count), watch)
        return Tally(counts, solver.machine.notes, solver.machine.text_order)

    def _watch(self, play: Play) -> None:
        subject, going = self._subject, 1 - play.ended / len(play.streams)
        self._most_ended = play.rounds if going > _STRAGGLERS else self._most_ended
        if play.rounds == _LONG_ROUNDS:
            doubt(subject.facts, subject.node, subject.env, self._solver.budget)
        if subject.gives_up and going and play.rounds > max(_STRAGGLING_ROUNDS, _FAR_LONGER * self._most_ended):
            raise LimitError("a few trials go on far longer than the rest, and may never end", hint="limit the turns")


def batches_of(first: int, stop: int, ways: int = 1) -> Iterator[tuple[int, int]]:
    """The first trial of each, and how many it has. They can be shared evenly so many ways."""
    count = ways * -(-(stop - first) // (ways * _BATCH)) or 1
    ends = (first + (stop - first) * each // count for each in range(count + 1))
    return ((begin, end - begin) for begin, end in pairwise(ends) if end > begin)


def _batches_played(subject: Subject, budget: Budget, so_far: Counter[Value]) -> Iterator[Tally]:
    player, trials, first = Player(subject, budget), budget.effort.trials, 0
    if budget.effort.executor:
        from diceql.workers import crew

        start, first = monotonic(), min(trials // _PILOT_SHARE + 1, _MOST_PILOTED)
        yield player.play(0, first)
        if crew.pays(budget, (monotonic() - start) * trials / first) and (bundle := subject.packed()):
            batches = batches_of(first, trials, crew.width(budget))
            yield from crew.spread((partial(played_elsewhere, bundle, *batch) for batch in batches), budget)
            return
    yield from (player.play(*batch, _mean_so_far(so_far)) for batch in batches_of(first, trials))


def _shares_played(subject: Subject, budget: Budget, ledger: Ledger) -> Iterator[Tally]:
    """Those that nobody else has played are played now."""
    account, player, whole = ledger.account(subject), None, budget.part(floats=False)
    whole.effort = budget.effort._replace(trials=ledger.trials)
    for first, stop in ledger.shares:
        if stop > budget.effort.trials:
            return
        if first not in account:
            player = player or Player(subject, whole)
            account[first] = player.play(first, stop - first)
        yield account[first]


def played_elsewhere(bundle: bytes, first: int, count: int, budget: Budget) -> Tally:
    if getattr(_LATEST, "bundle", None) != bundle:
        _LATEST.player, _LATEST.bundle = Player(pickle.loads(bundle)[0], budget), bundle
    player: Player = _LATEST.player
    return player.play(first, count)


def tallied(subject: Subject, budget: Budget) -> Tally:
    """Of all the trials that meet the outermost condition."""
    whole, done = Tally(Counter(), {}, {}), 0
    if isinstance(budget.ledger, Ledger):
        batches = _shares_played(subject, budget, budget.ledger)
    else:
        batches = _batches_played(subject, budget, whole.counts)
    with _put_down_to_trials(lambda: done, budget):
        for counts, notes, text_order in batches:
            done += counts.total()
            whole.counts.update(counts)
            whole.counts.pop(REJECTED, None)
            whole.notes.update(notes)
            whole.text_order.update(text_order)
            hint = "ask for less than every outcome, or use fewer trials"
            size = len(whole.counts) * (_OUTCOME_BYTES + memory_of(next(iter(counts))))
            budget.require("this many outcomes", memory=size, hint=hint)
            if budget.effort.executor and done < budget.effort.trials:
                budget.report(trials=done, figure=_mean_so_far(whole.counts))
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


def _mean_so_far(counts: Counter[Value]) -> Figure:
    numbers = as_numbers(counts) if len(counts) < 10_000 else None
    mean = simulated.moments(numbers, numbers.total()).mean if numbers else None
    return (float(mean.low), float(mean.high)) if isinstance(mean, Estimate) and abs(mean.number) < 1e300 else None
