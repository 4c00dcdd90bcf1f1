"""An explored process followed step by step, with only some places of its results in view."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from fractions import Fraction
from functools import cache, cached_property, partial
from itertools import compress
from operator import itemgetter
from typing import NamedTuple, Protocol, cast

from diceql.base.estimate import Exact
from diceql.kernels.combine import mapped
from diceql.kernels.moments import FLOAT_ROUNDING
from diceql.kernels.weights import CUT, Weights, require_table
from diceql.runtime.forms import UNCHANGED, Call, Change
from diceql.runtime.machine import Result, Steps
from diceql.runtime.options import Place, number_at
from diceql.runtime.processes.cutting import Flow, Step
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

    def view(self, call: Call) -> View | None:
        """None if some call waits for several others."""

    def may_circle(self, call: Call) -> bool:
        """False if it is known that no circle of calls changes the result."""

    def table(self, start: Call) -> Steps[Result]: ...

    def worths(self, place: Place = ()) -> Expectations: ...


class Successors(NamedTuple):
    """The transitions of one state."""

    targets: Sequence[int]
    weights: Sequence[float]
    codes: Sequence[int]  # of their changes


class InducedChain(NamedTuple):
    """The states that best play reaches, by number. Each waits for one other at most."""

    start: int
    rows: Mapping[int, Successors]
    outcomes: Mapping[int, Value]  # of the ends; any other state with no row is what cut rolls have lost
    changes: Sequence[Change]  # the first is UNCHANGED
    call_at: Callable[[int], Call]
    gaps: int
    floats: bool

    @classmethod
    def of(cls, start: Call, steps: Callable[[Call], Weights | None]) -> InducedChain | None:
        """`steps` gives a call's weights over steps and final outcomes, or None if it waits for several others."""
        states, codes, rows = dict[Call | Value, int]({start: 0}), dict[Change, int](), dict[int, Successors]()
        calls, gaps, floats = [start], 0, False
        for call in calls:
            if (row := steps(call)) is None:
                return None
            moves = [each if type(each) is Step else (each, UNCHANGED) for each in row.table]
            calls += {target: None for target, _ in moves if type(target) is Call and target not in states}
            targets = [states.setdefault(target, len(states)) for target, _ in moves]
            own = [0 if change is UNCHANGED else codes.setdefault(change, len(codes) + 1) for _, change in moves]
            lost = [row.lost] * bool(row.lost)
            rows[states[call]] = Successors(
                targets + [-1] * len(lost), [*row.table.values(), *lost], own + [0] * len(lost)
            )
            gaps, floats = gaps | row.gaps, floats or row.floats
        found = list(states)
        outcomes = {state: each for state, each in enumerate(found) if not isinstance(each, Call)}
        return cls(0, rows, outcomes, [UNCHANGED, *codes], lambda state: cast(Call, found[state]), gaps, floats)


def blanked(places: Collection[int], value: Value) -> Value:
    """With 0 in all other places."""
    if not isinstance(value, tuple):
        return value
    return like(value, [place if index in places else 0 for index, place in enumerate(value)])


class View:
    def __init__(self, explorer: Explorer, chain: InducedChain, circles: list[list[int]]) -> None:
        self._explorer, self._chain, self._circles = explorer, chain, circles
        self.start, self.size = chain.start, len(chain.rows)
        self.after = cache(partial(Change.after, budget=self._machine.budget))
        self.steps = cache(self._steps)

    @classmethod
    def of(cls, explorer: Explorer, chain: InducedChain) -> View:
        rows, circles = chain.rows, []

        def onward(state: int) -> Sequence[int]:
            explorer.machine.budget.tick()
            return rows[state].targets if state in rows else ()

        for part in components([chain.start], onward):
            if len(part) > 1 or part[0] in onward(part[0]):
                if all(map(set(part).issuperset, map(onward, part))):
                    raise explorer.trapped(chain.call_at(part[0]))
                circles.append(part)
        return cls(explorer, chain, circles)

    @property
    def _machine(self) -> Weighing:
        return self._explorer.machine

    def _steps(self, state: int) -> Weights:
        """Over steps and final outcomes."""
        (_, rows, outcomes, changes, _, gaps, floats), budget = self._chain, self._machine.budget
        table, lost, total = dict[Step[int] | Value, float](), 0 * rows[state].weights[0], sum(rows[state].weights)
        for target, weight, code in zip(*rows[state], strict=True):
            if target in rows or target in outcomes:
                move = (
                    Step(target, changes[code]) if target in rows else changes[code].applied(outcomes[target], budget)
                )
                table[move] = table.get(move, 0) + weight
            else:
                lost += weight
        steps = Weights(table, total, None, lost, gaps if lost else 0)
        budget.keep("following these calls", steps.memory)
        return steps.to_floats() if floats else steps

    def seeing(self, seen: Callable[[Value], Value]) -> View:
        """With only this much kept of each result, and of each thing that is added to one."""
        changes = [
            each if each.shift is None else each._replace(shift=seen(each.shift)) for each in self._chain.changes
        ]
        outcomes = {end: seen(outcome) for end, outcome in self._chain.outcomes.items()}
        return View(self._explorer, self._chain._replace(outcomes=outcomes, changes=changes), self._circles)

    def _changes(self, groups: Iterable[Collection[int]]) -> set[Change]:
        """Those on the transitions within any of these groups of states."""
        codes, rows = set[int](), self._chain.rows
        for group in groups:
            for state in group:
                if any(rows[state].codes):
                    codes.update(compress(rows[state].codes, map(group.__contains__, rows[state].targets)))
        return {self._chain.changes[code] for code in codes if code}

    @cached_property
    def changes(self) -> set[Change]:
        return self._changes([self._chain.rows])

    @cached_property
    def circling(self) -> set[Change]:
        """The changes that are made to a result within a circle of calls."""
        return self._changes(map(set, self._circles))

    def table(self) -> Weights:
        """Exact where the circles leave few different changes to be made, and else cut."""
        if not self.circling:
            rows = self.states()
        else:
            rows = None if self._only_grows() else self.states(_CHANGES_A_STATE * self.size)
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
        self, most: float = math.inf, settle: Callable[[Step[int]], Step[int] | Value] = lambda step: step
    ) -> dict[Step[int], Weights] | None:
        """The rows of each call together with what is still to be done to its result; None past `most` of them.

        `settle` may end a step early.
        """
        budget, rows, waiting = self._machine.budget, dict[Step[int], Weights](), [Step(self.start, UNCHANGED)]

        def further(change: Change, outcome: Step[int] | Value) -> Step[int] | Value:
            if type(outcome) is Step:
                return settle(Step(outcome.call, self.after(change, outcome.change)))
            return change.applied(outcome, budget)

        while waiting:
            state = waiting.pop()
            if state not in rows:
                if len(rows) > most or not budget.affords(memory=len(rows) * 4 * CALL_BYTES):
                    return None
                rows[state] = mapped(self.steps(state.call), partial(further, state.change), budget)
                waiting += [outcome for outcome in rows[state].table if type(outcome) is Step]
        return rows

    def endings(self, rows: dict[Step[int], Weights]) -> Weights:
        return endings(rows, Step(self.start, UNCHANGED), self._explorer, lambda step: self._chain.call_at(step.call))

    def cut(self) -> Weights:
        machine = self._machine
        if machine.cut_bits == FIRST_CUT_BITS:
            if self.size < _WORK_BEFORE_FLOATS / 10 and (table := self._in_fixed_point(_WORK_BEFORE_FLOATS)):
                return table
            pushed = self._pushed()
            if pushed.lost_chance <= MOST_LOST:
                return pushed
            if machine.precision != "exact":
                return pushed.to_floats()
        return cast(Weights, self._in_fixed_point(math.inf))

    def _in_fixed_point(self, work: float) -> Weights | None:
        """None once more than so many shares have been moved along an edge."""
        flow, row_of = Flow(self.start, self._machine), cache(lambda state: self.steps(state).to_ints())
        while flow.is_going:
            if flow.moved > work:
                return None
            flow.advance(row_of)
        return flow.table()

    def _pushed(self) -> Weights:
        """The cut table from floats, with their rounding counted as lost."""
        from diceql.solve.floats.pushing import push

        (start, rows, outcomes, changes, _, _, floats), budget = self._chain, self._machine.budget
        table, noise = dict[Value, int](), FLOAT_ROUNDING * floats
        for state, change, chance in push(rows, changes, start, self.after, noise, 2.0**-FIRST_CUT_BITS, budget):
            if state in outcomes and (weight := int(math.ldexp(chance, _PUSHED_BITS))):
                outcome = change.applied(outcomes[state], budget)
                table[outcome] = table.get(outcome, 0) + weight
                require_table(len(table), _PUSHED_BITS, budget)
        return Weights(table, 1 << _PUSHED_BITS, None, (1 << _PUSHED_BITS) - sum(table.values()), CUT)

    @cached_property
    def least(self) -> dict[int, Exact] | None:
        """The least result of each state, if results are numbers and only ever added to."""
        (_, rows, outcomes, changes, _, gaps, _), budget = self._chain, self._machine.budget
        if gaps or any(change.scale != 1 for change in self.changes):
            return None
        edges: list[tuple[int, int | None, Value]] = []
        for state, row in rows.items():
            budget.tick()
            for target, code in dict.fromkeys(zip(row.targets, row.codes, strict=True)):
                if target in rows:
                    edges.append((state, target, changes[code].shift or 0))
                elif target in outcomes:
                    edges.append((state, None, changes[code].applied(outcomes[target], budget)))
        numeric = {int, Fraction}.issuperset(map(type, map(itemgetter(2), edges)))
        return least_totals(cast("list[tuple[int, int | None, Exact]]", edges), budget) if numeric else None

    def capped(self, cap: int) -> Weights | None:
        """The exact table of the lower of the result and `cap`."""
        least = self.least
        if least is None or not self._has_few_below(cap, least):
            return None

        def settle(step: Step[int]) -> Step[int] | Value:
            shift = step.change.shift
            return cap if isinstance(shift, int | Fraction) and shift + least[step.call] >= cap else step

        rows = self.states(settle=settle)
        table = rows and self.endings(rows)
        if not table or not table.exact:
            return None
        return mapped(table, lambda value: min(value, cap), self._machine.budget)

    def _has_few_below(self, cap: int, least: Mapping[int, Exact]) -> bool:
        """Counting the states and totals that may end below the cap costs a small part of following them."""
        rows, shifts = self._chain.rows, [cast("Exact", change.shift or 0) for change in self._chain.changes]
        found = [(self.start, shifts[0])]
        seen = set(found)
        for state, total in found:
            self._machine.budget.tick()
            row = rows[state]
            moves = {(target, total + shifts[code]) for target, code in zip(row.targets, row.codes, strict=True)} - seen
            found += [(target, later) for target, later in moves if target in rows and later + least[target] < cap]
            seen |= moves
            if len(found) > _MOST_CAPPED_STATES:
                return False
        return True
