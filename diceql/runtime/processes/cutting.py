"""The table of a process that has no exact one: chances are pushed from call to call until little is left."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar, final

from diceql.errors import LimitError
from diceql.kernels.weights import CUT, TINY, Weights, require_table
from diceql.limits import Budget
from diceql.runtime.forms import UNCHANGED, Call, Change, Combination
from diceql.runtime.machine import Interrupt, Result, Steps
from diceql.runtime.processes.exploring import ADD_AN_END, CALL_BYTES, Explorer
from diceql.runtime.weighing import Weighing
from diceql.solve.structure import ways_out
from diceql.values import lifted
from diceql.values.plain import Value

_State = TypeVar("_State", Call, int)

_GUARD_BITS = 44  # rounding down in fixed point loses this much less than the cut does
_FIRST_FUEL = 32
_SCOUTED_CALLS = 300
_WIDE = 2000  # calls; a process that has spread over more takes too long for each further step
_MANY_SHARES = 500_000  # likewise for one that has moved more
_FIRST_WORK = 30_000  # shares moved, before there is enough to go by
_MOST_WORK = 15_000_000  # up to here, the further digits that fixed point gives are worth its seconds
_HOPELESS_WORK = 100  # for each byte of the memory limit: many times more rows than tables could hold
_ROW_SHARES = 40  # finding a row takes as long as moving so many
_STEADY = 1.5  # twice as many steps leave at most this power of the share, where the game ends at a steady rate
_FUEL_BYTES = 4000


@final
class Step(NamedTuple, Generic[_State]):
    call: _State
    change: Change


def steps_of(outcome: Result, budget: Budget) -> Result | Step[Call]:
    """An outcome that waits for one call, as one step or Weights over steps."""
    if type(outcome) is Call:
        return Step(outcome, UNCHANGED)
    if type(outcome) is not Combination:
        return outcome
    (((call, scale),), shift, _, logical, _) = outcome
    return lifted.apply(lambda added: Step(call, Change(added, scale, logical, logical)), shift, budget)


class Flow(Generic[_State]):
    """The chance of being at each state with each change still to be made. It is rounded down, so never overstated."""

    def __init__(self, start: _State, machine: Weighing) -> None:
        self._budget, self._bits = machine.budget, machine.cut_bits + _GUARD_BITS
        self.going: dict[_State, dict[Change, int]] = {start: {UNCHANGED: 1 << self._bits}}
        self._ended, self._left = dict[Value, int](), 1 << self._bits
        self.moved = 0  # shares, along an edge

    @property
    def is_going(self) -> bool:
        return bool(self._left >> _GUARD_BITS)

    @property
    def left(self) -> float:
        return self._left / (1 << self._bits) or TINY

    def advance(self, row_of: Callable[[_State], Weights]) -> None:
        before, self.going = self.going, {}
        for state, changes in before.items():
            self._step(changes, row_of(state))
        self._left = sum(sum(changes.values()) for changes in self.going.values())
        require_table(len(self._ended) + 2 * sum(map(len, self.going.values())), self._bits, self._budget)

    def _step(self, changes: dict[Change, int], row: Weights) -> None:
        total, budget, ended = row.total, self._budget, self._ended
        self.moved += len(changes) * len(row.table)
        for outcome, weight in row.table.items():
            budget.tick(1 + len(changes) / 4)
            shares = [(change, share) for change, waiting in changes.items() if (share := waiting * weight // total)]
            if type(outcome) is not Step:
                for change, share in shares:
                    value = change.applied(outcome, budget)
                    ended[value] = ended.get(value, 0) + share
            elif shares:
                into, inner = self.going.setdefault(outcome.call, {}), outcome.change
                for change, share in shares:
                    both = change if inner is UNCHANGED else change.after(inner, budget)
                    into[both] = into.get(both, 0) + share

    def table(self) -> Weights:
        return Weights(self._ended, 1 << self._bits, None, (1 << self._bits) - sum(self._ended.values()), CUT)


class _Look(NamedTuple):
    """At a cut, each time that its steps have doubled."""

    left: float
    work: int


class Laborious(Interrupt):
    """Tables of worlds would be quicker, and are likely to finish."""


class Cutter:
    """`row_of` gives a call's Weights over steps and final outcomes. Calls that it waits for come back to `call`."""

    def __init__(self, explorer: Explorer, row_of: Callable[[Call], Steps[Weights]], hands_over: bool) -> None:
        self._hands_over = hands_over  # it may raise Laborious
        self._explorer, self._row_of, self._machine = explorer, row_of, explorer.machine
        self._fuel = 0  # how many more calls may wait for each other
        self._fuel_used = 0
        self._cut: dict[tuple[Call, int], Weights] = {}
        self._rows: dict[Call, Weights] = {}
        explorer.cut_calls = self._rows

    def call(self, call: Call) -> Steps[Result]:
        self._fuel_used += 1
        return self._cut_short(call, self._fuel)

    def deep_enough(self, call: Call) -> Steps[Weights]:
        fuel, lost_before = _FIRST_FUEL, 2.0
        while True:
            used = self._fuel_used
            result = yield from self._cut_short(call, fuel)
            if self._fuel_used == used or result.lost << max(0, self._machine.cut_bits - 12) <= result.total:
                return result
            stalled = result.lost_chance > 0.999999 * lost_before and fuel > 2 * len({call for call, _ in self._cut})
            if stalled and result.lost_chance < 1e-6:
                return result  # what is left was lost elsewhere, and a deeper cut of everything will recover it
            if self._explorer.growing and self._drifts(fuel, result.lost_chance, lost_before):
                raise self._explorer.too_many()
            if stalled or fuel * _FUEL_BYTES > self._machine.budget.memory / 4:
                message = "this recursion may never end: a share of its rolls goes on however far it is followed"
                raise LimitError(message, hint=ADD_AN_END)
            fuel, lost_before = 2 * fuel, result.lost_chance

    def _foreseen(self, first: _Look, second: _Look, last: _Look) -> float:
        """The work until little is left, if the game ends at a steady rate; else 0."""
        shrunk = last.left / second.left
        if last.work < _FIRST_WORK or not shrunk < min(0.999, (second.left / first.left) ** _STEADY):
            return 0
        further = (self._machine.cut_bits + math.log2(last.left)) / -math.log2(shrunk) / 2  # times the steps so far
        return last.work * math.pow(last.work / second.work, math.log2(1 + max(0, further)))

    def _drifts(self, steps: int, left: float, left_halfway: float, moved: int = 0) -> bool:
        """Whether what is left dwindles too slowly, long after the program's own numbers could have mattered."""
        horizon, stagnant = self._explorer.horizon, left > 0.999999 * left_halfway
        patience = (
            2 * horizon if len(self._rows) > _WIDE or moved > _MANY_SHARES else 4 * horizon + (64 if stagnant else 256)
        )
        return steps > patience and left > left_halfway / 2

    def _cut_short(self, start: Call, fuel: int) -> Steps[Weights]:
        """Calls that wait for each other nest at most `fuel` deep."""
        if fuel == 0:
            return Weights({}, 1, None, 1, CUT)
        if (start, fuel) in self._cut:
            return self._cut[start, fuel]
        rows: dict[Call, Weights] = {}
        scouted = [start]
        for call in scouted:  # look a little way round first, for traps too unlikely to be met before the cut
            if call not in rows and len(rows) < (_SCOUTED_CALLS if self._explorer.steering(call) is call else 20):
                rows[call] = yield from self._row(call, fuel)
                scouted += onward(rows[call])
        flow, steps, earlier = Flow(start, self._machine), 0, [_Look(1.0, 1)] * 2
        trail, hopeless = list[_Look](), _HOPELESS_WORK * self._machine.budget.memory
        while flow.is_going:
            steps += 1
            if self._explorer.lengthens:  # most shares then go to a new call, and the work may double at each step
                trail.append(_Look(flow.left, 1 + _ROW_SHARES * flow.moved))
                if not len(trail) % 4 and self._foreseen(*(trail[len(trail) // n - 1] for n in (4, 2, 1))) > hopeless:
                    raise self._explorer.too_many()
            if steps.bit_count() == 1:
                self._refuse_traps(rows)
                earlier = [*earlier[-2:], _Look(flow.left, 1 + flow.moved + _ROW_SHARES * len(rows))]
                if self._hands_over and not self._fuel_used and self._foreseen(*earlier) > _MOST_WORK:
                    raise Laborious
                if self._explorer.growing and self._drifts(steps, flow.left, earlier[1].left, flow.moved):
                    raise self._explorer.too_many()
            for call in flow.going:
                if call not in rows:
                    rows[call] = yield from self._row(call, fuel)
            flow.advance(rows.__getitem__)
        result = self._cut[start, fuel] = flow.table()
        self._machine.budget.keep("remembering these calls", CALL_BYTES + result.memory)
        return result

    def _row(self, call: Call, fuel: int) -> Steps[Weights]:
        if call in self._rows:
            return self._rows[call]
        used, fuel_before, self._fuel = self._fuel_used, self._fuel, fuel - 1
        try:
            row = (yield from self._row_of(call)).to_ints()
        finally:
            self._fuel = fuel_before
        if self._fuel_used == used:
            budget = self._machine.budget
            budget.report(states=len(self._rows))
            if not budget.affords(memory=CALL_BYTES + row.memory):
                raise self._explorer.too_many()
            budget.kept += CALL_BYTES + row.memory
            self._rows[call] = row
        return row

    def _refuse_traps(self, rows: dict[Call, Weights]) -> None:
        steering, targets = self._explorer.steering, dict[Call, list[Call]]()
        for call, row in rows.items():
            later = onward(row)
            if not row.lost and len(later) == len(row.table):
                targets[steering(call)] = [steering(each) for each in later]
        free = ways_out(targets, targets.__getitem__, lambda _: False)
        for call in rows:
            if steering(call) in targets and steering(call) not in free:
                raise self._explorer.trapped(call)


def onward(row: Weights) -> list[Call]:
    return [outcome.call for outcome in row.table if type(outcome) is Step]
