"""A state that changes step by step: where it is after so many steps, and in the long run."""

from __future__ import annotations

from diceql.errors import LimitError, brief
from diceql.kernels.combine import mixed
from diceql.kernels.weights import Weights
from diceql.runtime.environment import Closure
from diceql.runtime.machine import Result, Steps
from diceql.runtime.outgrown import Census, put_down_to_states
from diceql.runtime.pooling.operations import as_state
from diceql.runtime.processes.exploring import CALL_BYTES
from diceql.runtime.processes.graphs import Chain
from diceql.runtime.weighing import Weighing
from diceql.values import lifted
from diceql.values.plain import Value, describe
from diceql.values.record import like

_START = object()
_FEW_STEPS = 8  # these are taken one by one, which keeps the count of rolls
_FIRST_CHECK = 2048
_FAR = 2**20


class _Walk:
    """The states that a start leads to, found a step at a time."""

    def __init__(self, machine: Weighing, start: Result, step: Closure) -> None:
        self._machine, self._step = machine, step
        first = lifted.as_weights(start, machine.budget)
        self.rows: dict[object, Weights] = {_START: first}
        self.frontier: list[Value] = list(first.table)
        if machine.budget.explanation:
            machine.budget.explanation.games[step.body] = lambda: [self.census().words()]

    def row(self, state: Value) -> Steps[Weights]:
        machine = self._machine
        following = yield from as_state(machine, (yield self._step.request(state, True)), self._step)
        return lifted.as_weights(following, machine.budget)

    def census(self) -> Census:
        return Census(f"the step {brief(self._step.span.text)}", len(self.rows) - 1, {})

    def advance(self) -> Steps[None]:
        rows, budget, following = self.rows, self._machine.budget, dict[Value, None]()
        with put_down_to_states(self.census):
            for state in self.frontier:
                budget.report(states=len(rows))
                rows[state] = row = yield from self.row(state)
                budget.keep("remembering these states", CALL_BYTES + row.memory)
                following.update(row.table)
        self.frontier = [state for state in following if state not in rows]


def after(machine: Weighing, steps: int, start: Result, step: Closure) -> Steps[Result]:
    start = yield from as_state(machine, start, step)
    walk, taken = _Walk(machine, start, step), 0
    while walk.frontier and taken < steps:
        yield from walk.advance()
        taken += 1
    rows = walk.rows
    if not lifted.is_random(start) and all(row.rolls == 1 for row in rows.values()):
        return _certainly(rows, steps)
    if steps > _FEW_STEPS:
        with put_down_to_states(walk.census, solving=True):
            chain = Chain(rows, machine)
            return chain.weights(lambda solver: solver.after(chain.states[_START], steps + 1))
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
    walk, check = _Walk(machine, (yield from as_state(machine, start, step)), step), _FIRST_CHECK
    while walk.frontier:
        yield from walk.advance()
        if len(walk.rows) >= check and walk.frontier:
            check *= 2
            yield from _refuse_growth(machine, walk, step)
    with put_down_to_states(walk.census, solving=True):
        chain = Chain(walk.rows, machine)
        return chain.weights(lambda solver: solver.long_run(chain.states[_START]))


def _size(state: object) -> int:
    return max(map(_size, state), default=0) if isinstance(state, tuple) else abs(state) if type(state) is int else 0


def _refuse_growth(machine: Weighing, walk: _Walk, step: Closure) -> Steps[None]:
    """A state that has left the program's numbers far behind, and grows from farther still, won't stop."""
    horizon = max(machine.facts.largest_number, *map(_size, (*step.env.values, *walk.rows[_START].table)))
    largest = max(walk.frontier, key=_size)

    def farther(state: Value) -> Value:
        if isinstance(state, tuple):
            return like(state, map(farther, state))
        return state * _FAR if type(state) is int and abs(state) > horizon else state

    if _size(largest) > 2 * horizon:
        far = farther(largest)
        if max(map(_size, (yield from walk.row(far)).table), default=0) > _size(far):
            raise LimitError(
                f"this has no long run: its state keeps growing, past {brief(describe(largest))}",
                step.body.span,
                "keep it within bounds, with clamp or %; for a set number of steps use iterate",
            )
