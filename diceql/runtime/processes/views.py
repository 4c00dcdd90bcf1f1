"""An explored process followed step by step, with only some places of its results in view."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from fractions import Fraction
from functools import cache, cached_property, partial
from typing import Protocol

from diceql.base.estimate import Exact
from diceql.kernels.combine import mapped
from diceql.kernels.moments import FLOAT_ROUNDING
from diceql.kernels.weights import CUT, Weights, require_table
from diceql.runtime.forms import UNCHANGED, Call, Change
from diceql.runtime.machine import Result, Steps
from diceql.runtime.options import Place, number_at
from diceql.runtime.processes.cutting import Cutter, Laborious, Step, onward
from diceql.runtime.processes.exploring import CALL_BYTES, Explorer
from diceql.runtime.processes.graphs import Expectations, endings
from diceql.runtime.weighing import FIRST_CUT_BITS, MOST_LOST, Weighing
from diceql.solve.structure import components, least_totals
from diceql.values.plain import Value
from diceql.values.record import like

_MOST_CAPPED_STATES = 50_000
_WORK_BEFORE_FLOATS = 50_000  # shares moved along an edge; it takes about as long as loading numpy
_CHANGES_A_STATE = 4  # a circle that leaves more different changes than this to be made is taken to be endless
_PUSHED_BITS = 100


class Game(Protocol):
    """A process, as far as its views need it."""

    explorer: Explorer

    def steps(self, call: Call) -> Weights | None:
        """Over steps and final outcomes, under best play. None if the call waits for several others."""

    def view(self, call: Call) -> View | None: ...

    def as_written(self, call: Call) -> Call: ...

    def may_circle(self, call: Call) -> bool:
        """False if it is known that no circle of calls changes the result."""

    def table(self, start: Call) -> Steps[Result]: ...

    def worths(self, place: Place = ()) -> Expectations: ...


def blanked(places: Collection[int], value: Value) -> Value:
    """With 0 in all other places."""
    if not isinstance(value, tuple):
        return value
    return like(value, [place if index in places else 0 for index, place in enumerate(value)])


class View:
    """A process in which each call waits for one other at most, with the calls that best play reaches."""

    def __init__(self, game: Game, start: Call, rows: dict[Call, Weights], parts: list[list[Call]]) -> None:
        self._game, self.start, self.rows = game, start, rows
        self._parts = parts  # the circles and the single calls, each after those that it leads to
        self.after = cache(partial(Change.after, budget=self._machine.budget))

    @property
    def _machine(self) -> Weighing:
        return self._game.explorer.machine

    @classmethod
    def of(cls, game: Game, start: Call) -> View | None:
        rows, waiting = dict[Call, Weights](), [start]
        while waiting:
            if (call := waiting.pop()) not in rows:
                if (row := game.steps(call)) is None:
                    return None
                rows[call] = row
                waiting += onward(row)
        parts = list(components([start], lambda call: onward(rows[call])))
        for part in parts:
            members = set(part)
            outcomes = (outcome for call in part for outcome in rows[call].table)
            if all(type(each) is Step and each.call in members for each in outcomes) and rows[part[0]].exact:
                raise game.explorer.trapped(game.as_written(part[0]))
        return cls(game, start, rows, parts)

    def seeing(self, seen: Callable[[Value], Value]) -> View:
        """With only this much kept of each result, and of each thing that is added to one."""

        @cache
        def changed(change: Change) -> Change:
            return change if change.shift is None else change._replace(shift=seen(change.shift))

        def in_view(outcome: Step | Value) -> Step | Value:
            return Step(outcome.call, changed(outcome.change)) if type(outcome) is Step else seen(outcome)

        rows = {call: mapped(row, in_view, self._machine.budget) for call, row in self.rows.items()}
        return View(self._game, self.start, rows, self._parts)

    def _changes(self, calls: Collection[Call], within: bool) -> Iterator[Change]:
        steps = (each for call in calls for each in self.rows[call].table if type(each) is Step)
        return (change for call, change in steps if change is not UNCHANGED and (not within or call in calls))

    @cached_property
    def changes(self) -> set[Change]:
        return set(self._changes(self.rows, within=False))

    @cached_property
    def circling(self) -> set[Change]:
        """The changes that are made to a result within a circle of calls."""
        return {change for part in self._parts for change in self._changes(set(part), within=True)}

    def table(self) -> Weights:
        """Exact where the circles leave few different changes to be made, and else cut."""
        if not self.circling:
            rows = self.states()
        else:
            rows = None if self._only_grows() else self.states(_CHANGES_A_STATE * len(self.rows))
        return self.endings(rows) if rows else self.cut()

    def _only_grows(self) -> bool:
        """Whether the circles add to some place, and never take from it."""
        shifts = [change.shift for change in self.circling if change.shift is not None]
        if not shifts or any(change.scale != 1 for change in self.changes):
            return False
        size = len(shifts[0]) if isinstance(shifts[0], tuple) else 1
        added = ([number_at(shift, (index,)) for shift in shifts] for index in range(size))
        return any(any(each) and all(isinstance(n, int | Fraction) and n >= 0 for n in each) for each in added)

    def states(
        self, most: float = math.inf, settle: Callable[[Step], Step | Value] = lambda step: step
    ) -> dict[Step, Weights] | None:
        """The rows of each call together with what is still to be done to its result; None past `most` of them.

        `settle` may end a step early.
        """
        budget, rows, waiting = self._machine.budget, dict[Step, Weights](), [Step(self.start, UNCHANGED)]

        def further(change: Change, outcome: Step | Value) -> Step | Value:
            if type(outcome) is Step:
                return settle(Step(outcome.call, self.after(change, outcome.change)))
            return change.applied(outcome, budget)

        while waiting:
            state = waiting.pop()
            if state not in rows:
                if len(rows) > most or not budget.affords(memory=len(rows) * 4 * CALL_BYTES):
                    return None
                rows[state] = mapped(self.rows[state.call], partial(further, state.change), budget)
                waiting += [outcome for outcome in rows[state].table if type(outcome) is Step]
        return rows

    def endings(self, rows: dict[Step, Weights]) -> Weights:
        game = self._game
        return endings(rows, Step(self.start, UNCHANGED), game.explorer, lambda step: game.as_written(step.call))

    def cut(self) -> Weights:
        def row_of(call: Call) -> Steps[Weights]:
            yield from ()
            return self.rows[call]

        def in_fixed_point(most_work: float) -> Weights:
            return machine.run(Cutter(self._game.explorer, row_of, most_work).deep_enough(self.start), self.start.node)

        machine = self._machine
        if machine.cut_bits == FIRST_CUT_BITS:
            with suppress(Laborious):
                return in_fixed_point(_WORK_BEFORE_FLOATS)
            pushed = self._pushed()
            if pushed.lost_chance <= MOST_LOST:
                return pushed
            if machine.precision != "exact":
                return pushed.to_floats()
        return in_fixed_point(math.inf)

    def _pushed(self) -> Weights:
        """The cut table from floats, with their rounding counted as lost."""
        from diceql.solve.floats.pushing import push

        budget, states = self._machine.budget, dict[Call | Value, int]({self.start: 0})
        edges: dict[Change, list[tuple[int, int, float]]] = {}
        for call, row in self.rows.items():
            budget.tick()
            source, total = (
                states.setdefault(call, len(states)),
                row.total * (1 + FLOAT_ROUNDING) if row.floats else row.total,
            )
            for outcome, weight in row.table.items():
                target, change = outcome if type(outcome) is Step else (outcome, UNCHANGED)
                edges.setdefault(change, []).append((source, states.setdefault(target, len(states)), weight / total))
        ends, table = {state: end for end, state in states.items() if not isinstance(end, Call)}, dict[Value, int]()
        for state, change, chance in push(edges, UNCHANGED, self.after, 2.0**-FIRST_CUT_BITS, budget):
            if state in ends and (weight := int(math.ldexp(chance, _PUSHED_BITS))):
                outcome = change.applied(ends[state], budget)
                table[outcome] = table.get(outcome, 0) + weight
                require_table(len(table), _PUSHED_BITS, budget)
        return Weights(table, 1 << _PUSHED_BITS, None, (1 << _PUSHED_BITS) - sum(table.values()), CUT)

    @cached_property
    def least(self) -> dict[Call, Exact] | None:
        """The least result of each call, if results are numbers and only ever added to."""
        if any(row.gaps for row in self.rows.values()) or any(change.scale != 1 for change in self.changes):
            return None
        edges = [
            (call, each.call, each.change.shift or 0) if type(each) is Step else (call, None, each)
            for call, row in self.rows.items()
            for each in row.table
        ]
        numeric = [(call, target, amount) for call, target, amount in edges if isinstance(amount, int | Fraction)]
        return least_totals(numeric, self._machine.budget) if len(numeric) == len(edges) else None

    def capped(self, cap: int) -> Weights | None:
        """The exact table of the lower of the result and `cap`."""
        least = self.least
        if least is None:
            return None

        def settle(step: Step) -> Step | Value:
            shift = step.change.shift
            return cap if isinstance(shift, int | Fraction) and shift + least[step.call] >= cap else step

        rows = self.states(_MOST_CAPPED_STATES, settle)
        table = rows and self.endings(rows)
        if not table or not table.exact:
            return None
        return mapped(table, lambda value: min(value, cap), self._machine.budget)
