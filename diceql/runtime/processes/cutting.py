"""The table of a process that has no exact one: chances are pushed from call to call until little is left."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple, final

from diceql.errors import LimitError
from diceql.kernels.weights import CUT, Weights, require_table
from diceql.limits import Budget
from diceql.runtime.forms import UNCHANGED, Call, Change, Combination
from diceql.runtime.machine import Interrupt, Result, Steps
from diceql.runtime.processes.exploring import ADD_AN_END, CALL_BYTES, Explorer
from diceql.solve.structure import ways_out
from diceql.values import lifted
from diceql.values.plain import Value

_GUARD_BITS = 44  # rounding down in fixed point loses this much less than the cut does
_FIRST_FUEL = 32
_SCOUTED_CALLS = 300
_WIDE = 2000  # calls; a process that has spread over more takes too long for each further step
_WORK_BEFORE_TABLES = 80_000  # shares moved; the steps until the next look would take longer than loading numpy
_STEADY = 1.5  # twice as many steps leave at most this power of the share, where the game ends at a steady rate
_FUEL_BYTES = 4000


@final
class Step(NamedTuple):
    call: Call
    change: Change


def steps_of(outcome: Result, budget: Budget) -> Result | Step:
    """An outcome that waits for one call, as one step or Weights over steps."""
    if type(outcome) is Call:
        return Step(outcome, UNCHANGED)
    if type(outcome) is not Combination:
        return outcome
    (((call, scale),), shift, _, logical, _) = outcome
    return lifted.apply(lambda added: Step(call, Change(added, scale, logical, logical)), shift, budget)


class Laborious(Interrupt):
    """A cut has taken more work than it was given."""


class Cutter:
    """`row_of` gives a call's Weights over steps and final outcomes. Calls that it waits for come back to `call`."""

    def __init__(
        self,
        explorer: Explorer,
        row_of: Callable[[Call], Steps[Weights]],
        work: float = math.inf,
        hands_over: bool = False,
    ) -> None:
        self._hands_over = hands_over  # it stops once tables of worlds would be quicker, and are likely to finish
        self._work = work  # how many more shares may be moved along an edge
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

    def _drifts(self, steps: int, left: float, left_halfway: float) -> bool:
        """Whether what is left dwindles too slowly, long after the program's own numbers could have mattered."""
        horizon, stagnant = self._explorer.horizon, left > 0.999999 * left_halfway
        patience = 2 * horizon if len(self._rows) > _WIDE else 4 * horizon + (64 if stagnant else 256)
        return steps > patience and left > left_halfway / 2

    def _cut_short(self, start: Call, fuel: int) -> Steps[Weights]:
        """Calls that wait for each other nest at most `fuel` deep."""
        if fuel == 0:
            return Weights({}, 1, None, 1, CUT)
        if (start, fuel) in self._cut:
            return self._cut[start, fuel]
        budget, bits = self._machine.budget, self._machine.cut_bits + _GUARD_BITS
        rows: dict[Call, Weights] = {}
        scouted = [start]
        for call in scouted:  # look a little way round first, for traps too unlikely to be met before the cut
            if call not in rows and len(rows) < (_SCOUTED_CALLS if self._explorer.steering(call) is call else 20):
                rows[call] = yield from self._row(call, fuel)
                scouted += onward(rows[call])
        ended: dict[Value, int] = {}
        going = {start: {UNCHANGED: 1 << bits}}
        steps, left_halfway, shrunk, moved = 0, 1.0, 1.0, 0
        while (left := sum(sum(changes.values()) for changes in going.values())) >> _GUARD_BITS:
            steps += 1
            if steps.bit_count() == 1:
                self._refuse_traps(rows)
                if self._explorer.growing and self._drifts(steps, left / (1 << bits), left_halfway):
                    raise self._explorer.too_many()
                earlier, shrunk = shrunk, left / (1 << bits) / left_halfway
                steady = shrunk < min(0.999, earlier**_STEADY)
                if self._hands_over and steady and moved > _WORK_BEFORE_TABLES and not self._fuel_used:
                    raise Laborious
                left_halfway = left / (1 << bits)
            following: dict[Call, dict[Change, int]] = {}
            for call, changes in going.items():
                if call not in rows:
                    rows[call] = yield from self._row(call, fuel)
                moved += len(changes) * len(rows[call].table)
                self._work -= len(changes) * len(rows[call].table)
                if self._work < 0:
                    raise Laborious
                _advance(changes, rows[call], following, ended, budget)
            going = following
            require_table(len(ended) + 2 * sum(map(len, going.values())), bits, budget)
        result = self._cut[start, fuel] = Weights(ended, 1 << bits, None, (1 << bits) - sum(ended.values()), CUT)
        budget.keep("remembering these calls", CALL_BYTES + result.memory)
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


def _advance(
    changes: dict[Change, int],
    row: Weights,
    going: dict[Call, dict[Change, int]],
    ended: dict[Value, int],
    budget: Budget,
) -> None:
    """One step for everything that waits on one call. Weights are rounded down, so that none is overstated."""
    total = row.total
    for outcome, weight in row.table.items():
        budget.tick(1 + len(changes) / 4)
        shares = [(change, share) for change, waiting in changes.items() if (share := waiting * weight // total)]
        if type(outcome) is not Step:
            for change, share in shares:
                value = change.applied(outcome, budget)
                ended[value] = ended.get(value, 0) + share
        elif shares:
            into, inner = going.setdefault(outcome.call, {}), outcome.change
            for change, share in shares:
                both = change if inner is UNCHANGED else change.after(inner, budget)
                into[both] = into.get(both, 0) + share
