"""A state that changes step by step: where it is after so many steps, and in the long run."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial
from typing import TYPE_CHECKING, cast

from diceql.errors import LimitError, brief
from diceql.kernels.combine import mixed
from diceql.kernels.weights import Weights
from diceql.runtime.environment import Closure, Holdable
from diceql.runtime.machine import Result, Steps
from diceql.runtime.outgrown import Census, put_down_to_states
from diceql.runtime.pooling.operations import as_state
from diceql.runtime.processes.exploring import CALL_BYTES, ROW_WORK
from diceql.runtime.processes.graphs import Chain
from diceql.runtime.weighing import Weighing
from diceql.values import lifted
from diceql.values.plain import Value, describe, whole_numbers
from diceql.values.record import like

if TYPE_CHECKING:
    from diceql.runtime.engine.exploring import Exploration

_START = object()
_FEW_STEPS = 8  # these are taken one by one, which keeps the count of rolls
# Times that of a game, since a small chain is solved without numpy.
_PATIENCE = {"exact": 3, "auto": 3, "approx": 15}
_NARROW = 4  # a turn of no more new states is no quicker on tables
_FIRST_CHECK = 2048
_FAR = 2**20


class _Reached:
    """The states that a start leads to, found a step at a time."""

    def __init__(self, machine: Weighing, start: Result, step: Closure) -> None:
        self._machine, self._step = machine, step
        first = lifted.as_weights(start, machine.budget)
        self.rows: dict[object, Weights] = {_START: first}
        self.frontier: list[Value] = list(first.table)
        self._taken, self._check = 0, _FIRST_CHECK
        self._on_tables_count: Callable[[], int] = int
        if machine.budget.explanation:
            machine.budget.explanation.games[step.body] = lambda: [self.census().words()]

    def row(self, state: Value) -> Steps[Weights]:
        machine = self._machine
        following = yield from as_state(machine, (yield self._step.request(state, True)), self._step)
        return lifted.as_weights(following, machine.budget)

    def census(self) -> Census:
        return Census(f"the step {brief(self._step.span.text)}", max(len(self.rows) - 1, self._on_tables_count()), {})

    def advance(self) -> Steps[None]:
        rows, budget, following = self.rows, self._machine.budget, dict[Value, None]()
        with put_down_to_states(self.census):
            for state in self.frontier:
                budget.report(states=len(rows))
                rows[state] = row = yield from self.row(state)
                budget.keep("remembering these states", CALL_BYTES + row.memory)
                following.update(row.table)
                self._machine.spend(ROW_WORK * (len(row.table) > 1) + len(row.table) - 1)
        self.frontier = [state for state in following if state not in rows]

    def follow(self, steps: float) -> Steps[Chain | None]:
        """One state at a time while they are few, which gives None, and else on tables."""
        machine, few = self._machine, partial(self._one_by_one, steps)
        if steps <= _FEW_STEPS or machine.is_cutting():
            return few()
        work = _PATIENCE[machine.precision] * machine.work_before_tables()
        return machine.by_size(few, partial(self._on_tables, steps), work)

    def _one_by_one(self, steps: float) -> Steps[Chain | None]:
        while self.frontier and self._taken < steps:
            pays = steps == math.inf or len(self.frontier) > _NARROW  # only the first may guess at later states
            with nullcontext() if pays else self._machine.patient(math.inf):
                yield from self.advance()
            self._taken += 1
            if steps == math.inf and len(self.rows) >= self._check and self.frontier:
                self._check *= 2
                yield from self._refuse_growth(max(self.frontier, key=_size))
        return None

    def _on_tables(self, steps: float) -> Chain | None:
        from diceql.runtime.engine import questions

        machine, step, first = self._machine, self._step, self.rows[_START]

        def goes_on(_: object, held: Sequence[Holdable], _growing: object) -> bool:
            if steps == math.inf:
                machine.run(self._refuse_growth(cast(Value, held[0])), step.body)
            return False

        def follow(exploration: Exploration, _: int) -> None:
            self._on_tables_count = exploration.heads
            exploration.follow(goes_on, steps)

        with put_down_to_states(self.census):
            found = questions.chain(machine, lambda each: each.steps(first, step), follow)
        return found and Chain(
            found.graph, found.start, lambda some: [held[0] for _, held in found.held(some)], machine
        )

    def _refuse_growth(self, largest: Value) -> Steps[None]:
        """A state that has left the program's numbers far behind, and grows from farther still, won't stop."""
        written = (*self._step.env.values, *self.rows[_START].table)
        horizon = max(self._machine.facts.largest_number, *map(_size, written))

        def farther(state: Value) -> Value:
            if isinstance(state, tuple):
                return like(state, map(farther, state))
            return state * _FAR if type(state) is int and abs(state) > horizon else state

        if _size(largest) > 2 * horizon:
            far = farther(largest)
            if max(map(_size, (yield from self.row(far)).table), default=0) > _size(far):
                raise LimitError(
                    f"this has no long run: its state keeps growing, past {brief(describe(largest))}",
                    self._step.body.span,
                    "keep it within bounds, with clamp or %; for a set number of steps use iterate",
                )


def after(machine: Weighing, steps: int, start: Result, step: Closure) -> Steps[Result]:
    start = yield from as_state(machine, start, step)
    walk = _Reached(machine, start, step)
    found, rows = (yield from walk.follow(steps)), walk.rows
    if not found and not lifted.is_random(start) and all(row.rolls == 1 for row in rows.values()):
        return _certainly(rows, steps)
    if steps > _FEW_STEPS:
        with put_down_to_states(walk.census, solving=True):
            chain = found or Chain.of(rows, _START, machine)
            return chain.weights(lambda solver: solver.after(chain.start, steps + 1))
    states = rows[_START]
    for _ in range(steps):
        states = mixed(states, rows.__getitem__, machine.budget)
    return states


def _certainly(rows: dict[object, Weights], steps: int) -> Value:
    """With no chance in it, the walk is a path that ends or runs into a loop."""
    path: list[Value] = [next(iter(row.table)) for row in rows.values()]
    if steps < len(path):
        return path[steps]
    loop = path.index(path[-1])
    return path[loop + (steps - loop) % (len(path) - 1 - loop)]


def long_run(machine: Weighing, start: Result, step: Closure) -> Steps[Weights]:
    walk = _Reached(machine, (yield from as_state(machine, start, step)), step)
    found = yield from walk.follow(math.inf)
    with put_down_to_states(walk.census, solving=True):
        chain = found or Chain.of(walk.rows, _START, machine)
        return chain.weights(lambda solver: solver.long_run(chain.start))


def _size(state: object) -> int:
    return max(map(abs, whole_numbers(state)), default=0)
