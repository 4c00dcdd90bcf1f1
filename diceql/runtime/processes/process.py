"""The results of one group of routines that call each other.

Every state is found first. A table is then exact where no circle of calls keeps changing the result, and is cut where
one does. Means and variances come from the graph, with no table. Where a call needs its own result, or the states are
endless, there is only a cut table.
"""

from __future__ import annotations

import math
from contextlib import nullcontext, suppress
from fractions import Fraction
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from diceql.base.figures import Missing
from diceql.core.passes.places import Reads
from diceql.core.passes.recursion import Group
from diceql.errors import DiceError, EvaluationError, brief
from diceql.kernels import bigint
from diceql.kernels.combine import mixed
from diceql.kernels.weights import Weights
from diceql.limits import Budget
from diceql.runtime import forms
from diceql.runtime.forms import Call, Change, Combination
from diceql.runtime.machine import Result, Steps, finished
from diceql.runtime.options import Options, Place, Verdict
from diceql.runtime.outgrown import put_down_to_states
from diceql.runtime.processes import rolls, turns
from diceql.runtime.processes.cutting import Cutter, Laborious, Step, steps_of
from diceql.runtime.processes.exploring import CALL_BYTES, ROW_WORK, Endless, Explorer
from diceql.runtime.processes.graphs import Expectations, endings
from diceql.runtime.processes.rolls import GameRoll
from diceql.runtime.processes.views import InducedChain, View
from diceql.runtime.weighing import FIRST_CUT_BITS, Large, Weighing, memory_of
from diceql.solve.structure import components
from diceql.values import lifted
from diceql.values.lifted import Total
from diceql.values.linear import lazily
from diceql.values.plain import FALSE, TRUE, Truth

if TYPE_CHECKING:
    from diceql.runtime.processes.models import Model

_T = TypeVar("_T")
_STRETCH_WORK = 100  # that of following one edge call by call, with room to spare
_FEW_STATES = 2000  # up to here a table of truths is built call by call, which keeps its count of rolls


class Process:
    def __init__(self, machine: Weighing, group: Group) -> None:
        self.explorer = Explorer(machine, group)
        self.cutter: Cutter | None = None  # while the calls of the group are being cut
        self._judged = Expectations(self.explorer)
        self._worths: dict[Place, Expectations] = {(): self._judged}
        self._tables: dict[Call, Result] = {}
        self._answers: dict[Call, Result] = {}  # as callers outside the group get them
        self._steps: dict[Call, Weights | None] = {}
        self._latest_view: dict[Call, View | None] = {}
        self._endless: set[Call] = set()
        self._models: list[Model] = []
        self._suits_tables = self._steps_turns = True
        self._stepped: Call | None = None
        if machine.budget.explanation:
            machine.budget.explanation.games[group] = self._explained

    def _explained(self) -> list[str]:
        explorer = self.explorer
        if self._stepped and not explorer.rows:
            names = ", ".join(sorted(routine.name for routine in explorer.group))
            return [f"{brief(names)}: its turns are all alike, so the states of one turn were found and repeated"]
        methods = ["the states were found many at a time" if self._models else "the states were found one by one"]
        methods += ["best play was worked out"] * explorer.traits.decides
        methods += ["they were followed only until little chance was left"] * bool(explorer.cut_calls)
        return [*(census.words() for census in explorer.censuses() if census.states), "; ".join(methods)]

    @property
    def machine(self) -> Weighing:
        return self.explorer.machine

    def result(self, call: Call) -> Result | Steps[Result]:
        if call in self._tables and (self.cutter or self.explorer.active):
            return self._tables[call]
        if self.cutter:
            return self.cutter.call(call)
        if self.explorer.active:
            return self._explored_table(call)
        return self._answers[call] if call in self._answers else self._on_its_own(self._answer(call))

    def _on_its_own(self, steps: Steps[_T]) -> Steps[_T]:
        """A game of pools is seldom asked the same thing twice, so its work counts as that of any game around it."""
        if any(map(self.machine.facts.takes_a_pool, self.explorer.group)):
            return (yield from steps)
        with self.machine.patient(math.inf):
            return (yield from steps)

    def _explore(self, start: Call) -> Steps[None]:
        """Far enough to know the call's mean: call by call while the states are few, and then on tables."""
        explorer, machine = self.explorer, self.machine
        work, enters = machine.work_before_tables(), start.node in machine.facts.entries
        while True:
            leads = self._suits_tables and machine.planning and not explorer.active and machine.patience == math.inf
            solved = self._model_of if self._models else None
            spare = sum(_STRETCH_WORK * model.stretch_edges for model in self._models)  # to come to a solved state
            try:
                with put_down_to_states(explorer.census), machine.patient(work + spare) if leads else nullcontext():
                    return (yield from explorer.explore(start, solved))
            except Large:
                if not leads:
                    raise
                calls = explorer.first_calls(start, solved)
            except Endless as endless:
                calls = [start if explorer.routine_of(start) or endless.call is None else endless.call]
                if not (leads and endless.explorer is explorer and self._unwinds(calls[0])):
                    raise
            found, enters = enters and self._explore_on_tables([start]), False
            if not (found or calls):  # the start's own row comes first
                work = 2 * work + ROW_WORK
                continue
            self._suits_tables = found or self._explore_on_tables(calls)

    def _explore_on_tables(self, calls: list[Call]) -> bool:
        from diceql.runtime.processes import means, models

        if found := means.explore_for_means(self.explorer, calls) or models.explore(self.explorer, calls):
            self._models.append(found)
            for place, worths in self._worths.items():
                worths.solutions += found.solutions(place)
        return found is not None

    def _unwinds(self, start: Call) -> bool:
        """Whether calls that need their own results are only jumps, once the program is flat."""
        from diceql.runtime.flat.lowering import unwinds

        explorer = self.explorer
        fresh = explorer.routine_of(start) and not (explorer.growing or self._model_of(start))
        return bool(fresh) and unwinds(self.machine, explorer.group, start.node)

    def _model_of(self, call: Call) -> Model | None:
        return next((model for model in self._models if model.state_of(call) is not None), None)

    def decide(self, decision: Call) -> Steps[Verdict]:
        try:
            yield from self._on_its_own(self._explore(decision))
        except Endless as endless:
            if not self.explorer.owns(endless):
                raise
            raise self._undecidable(decision) from None
        rows = self.explorer.rows
        row = rows[decision] if decision in rows else (yield from self.explorer.row_of(decision))
        assert type(row) is Options
        return Verdict(self._judged.taken(decision), row.labels)

    def worths(self, place: Place = ()) -> Expectations:
        place = place if any(place) else ()
        if place not in self._worths:
            self._worths[place] = Expectations(self.explorer, place, self._judged)
            self._worths[place].solutions += [each for model in self._models for each in model.solutions(place)]
        return self._worths[place]

    def _undecidable(self, decision: Call) -> DiceError:
        if self.explorer.growing:
            return self.explorer.too_many()
        return EvaluationError(
            "best play can't be found, since the calls here are endless or need their own results",
            decision.node.span,
            "keep the arguments within bounds, and only add to a call's result, multiply it, or put not before it",
        )

    def _by_turns(self, call: Call) -> Steps[bool]:
        """Whether the call has been answered by stepping through its turns. A sweep goes on with the whole game."""
        machine, clock = self.machine, self.machine.facts.clocks.get(call.node)
        if self._steps_turns and machine.planning:
            self._steps_turns = False
            table = yield from turns.table(self.explorer, clock, call) if clock else turns.repeated(self.explorer, call)
            if table is not None:
                self._keep(self._answers, call, table)
                self._stepped = call
        return call == self._stepped

    def _answer(self, call: Call) -> Steps[Result]:
        if (yield from self._by_turns(call)):
            return self._answers[call]
        if not (yield from self._is_finite(call)):
            return self._keep(self._answers, call, (yield from self._cut(call)))
        traits, roll = self.explorer.traits, GameRoll(self, call, (), self.explorer.traits.whole)
        worked_on = traits.arithmetic or traits.decides
        if worked_on and traits.random and traits.endings <= {int, Fraction} and not traits.logical:
            return self._keep(self._answers, call, lazily(roll))
        with put_down_to_states(self.explorer.census, solving=True):
            table = yield from self.table(call)
        if type(table) is Weights and (table.gaps or table.lost) and not (traits.arithmetic and traits.logical):
            table = table.with_source(table.source or roll)
        return self._keep(self._answers, call, table)

    def _keep(self, store: dict[Call, Result], call: Call, result: Result) -> Result:
        self.machine.budget.keep("remembering these calls", CALL_BYTES / 2 + memory_of(result))
        store[call] = result
        self.machine.spend(len(lifted.outcomes_of(result)))
        return result

    def _explored_table(self, call: Call) -> Steps[Result]:
        if not ((model := self._model_of(call)) and model.borrows):
            with self.machine.among(1):  # a state is worked out once, however many worlds reach it
                yield from self.explorer.explore(call)
        return (yield from self.table(call))

    def played(self, call: Call) -> Result:
        """The call's row under best play, or its table once that is known."""
        row = self._tables[call] if call in self._tables else self.explorer.rows[call]
        return row.rolls[self._judged.taken(call)] if type(row) is Options else row

    def view(self, call: Call) -> View | None:
        if call not in self._latest_view:
            chain = self._induced_chain(call)
            self._latest_view = {call: chain and View.of(self.explorer, chain)}
        return self._latest_view[call]

    def _induced_chain(self, call: Call) -> InducedChain | None:
        if self._models and not self._model_of(call):  # it only leads to the calls that were found on tables
            self._explore_on_tables([call])
        if (model := self._model_of(call)) and model.has_steps and (chain := model.induced_chain(call, self._judged)):
            return chain
        return None if any(model.borrows for model in self._models) else InducedChain.of(call, self._steps_of)

    def _steps_of(self, call: Call) -> Weights | None:
        if call not in self._steps:
            self._steps[call] = steps = self._played_steps(call)
            self.machine.budget.keep("following these calls", steps.memory if steps else 0)
        return self._steps[call]

    def _played_steps(self, call: Call) -> Weights | None:
        machine, budget, row = self.machine, self.machine.budget, self.played(call)
        if any(type(each) is Combination and len(each.terms) > 1 for each in lifted.outcomes_of(row)):
            return None
        if forms.onward(row):
            row = mixed(lifted.as_weights(row, budget), partial(steps_of, budget=budget), budget)
        return lifted.as_weights(machine.total(row), budget)

    def _onward(self, call: Call) -> list[Call]:
        self.machine.budget.tick()
        return forms.onward(self.played(call))

    def table(self, start: Call) -> Steps[Result]:
        """Of a call that has been explored."""
        if start in self._tables:
            return self._tables[start]
        traits = self.explorer.traits
        if traits.endings == {Truth} and not traits.arithmetic:
            many = traits.logical and (len(self.explorer.rows) > _FEW_STATES or bool(self._models))
            many = many or any(model.stretch_edges or self.machine.precision == "approx" for model in self._models)
            if (many or traits.decides) and (table := self._truths(start)) is not None:
                return self._keep(self._tables, start, table)
        if (model := self._model_of(start)) and (table := model.table(start)) is not None:
            return self._keep(self._tables, start, table)
        if self._models and traits.arithmetic and (table := self._with_rewards(start)) is not None:
            return self._keep(self._tables, start, table)
        if self._models and start.node in self.machine.facts.entries and not _operands(row := self.played(start)):
            table = yield from self.machine.each(row, lambda call: self.table(call) if type(call) is Call else call)
            return self._keep(self._tables, start, self.machine.decided(table) if traits.decides else table)
        try:
            yield from self.explorer.explore(start)
        except Endless as endless:
            if not self.explorer.owns(endless):
                raise
            if not any(model.borrows for model in self._models):
                raise self.explorer.too_many() from None
            return self._keep(self._tables, start, (yield from self._cut(start)))
        needed = [start]  # the calls whose tables are worked on, each after those that it leads to
        if traits.arithmetic or traits.logical:
            order: dict[Call, int] = {}
            operands = {start}
            for part in components([start], self._onward, self._tables):
                used = {call for member in part for call in _operands(self.played(member))}
                if not used.isdisjoint(part):
                    return self._keep(self._tables, start, (yield from self._circular(start)))
                operands |= used
                order.update({member: len(order) for member in part})
            needed = sorted(operands - self._tables.keys(), key=order.__getitem__)
        for call in needed:
            self._keep(self._tables, call, (yield from self._absorbed(call)))
        return self._tables[start]

    def _with_rewards(self, start: Call) -> Weights | None:
        """The table of a large game whose results are worked on."""
        from diceql.runtime.processes import models

        if self.may_circle(start):
            return view.table() if (view := self.view(start)) and view.circling else None
        traits = self.explorer.traits
        return None if traits.decides or traits.cut else models.carried(self.explorer, start, cuts=False)

    def may_circle(self, call: Call) -> bool:
        return (model := self._model_of(call)) is None or model.may_circle

    def _truths(self, call: Call) -> Result | None:
        """A truth's mean is its whole table."""
        mean = self._judged.mean(call)
        if isinstance(mean, Missing):
            return None
        if self.explorer.traits.random:
            return lifted.truths_around(mean)
        return TRUE if 2 * mean > 1 else FALSE  # floats give only an estimate of 0 or 1

    def _absorbed(self, start: Call) -> Steps[Result]:
        """Through tail calls, once the tables of all other calls are known."""
        machine, rows, waiting = self.machine, dict[Call, Result](), [start]
        while waiting:
            call = waiting.pop()
            if call not in rows:
                machine.budget.tick()
                row = self.played(call)
                rows[call] = (yield from machine.each(row, self._worked_out)) if _operands(row) else row
                waiting += forms.onward(rows[call])
        row, passed = rows[start], 0
        while type(row) is Call and passed <= len(rows):
            row, passed = rows[row], passed + 1
        if not forms.onward(row):
            return machine.decided(row) if self.explorer.traits.decides else row
        weights = {call: lifted.as_weights(row, machine.budget) for call, row in rows.items()}
        table = endings(weights, start, self.explorer, lambda call: call)
        return table if self.explorer.traits.decides else table.with_rolls(_rolls(weights, start, machine.budget))

    def _worked_out(self, outcome: Result) -> Result:
        return (
            self.evaluated(outcome, [self._tables[call] for call, _ in outcome.terms])
            if type(outcome) is Combination
            else outcome
        )

    def evaluated(self, form: Combination, results: list[Result]) -> Result:
        """The form, given the results of its calls."""
        machine, budget = self.machine, self.machine.budget
        try:
            totals = [machine.total(result) for result in results]
            if form.logical:
                change = Change(None, form.terms[0][1], True, True)
                total: Total = lifted.apply(partial(change.applied, budget=budget), totals[0], budget)
            else:
                alone = form.shift is None and len(totals) == 1
                scaled = [
                    total if scale == 1 and not alone else forms.times(total, scale, budget)
                    for total, (_, scale) in zip(totals, form.terms, strict=True)
                ]
                total = lifted.total(scaled if form.shift is None else [form.shift, *scaled], budget, machine.planning)
        except DiceError as error:
            raise error.at(form.node.span) from None
        return machine.decided(total) if form.decided else total

    def _circular(self, start: Call) -> Steps[Result]:
        """Where a circle of calls changes the result."""
        if self.explorer.traits.endings == {Truth} and not self.explorer.traits.arithmetic:
            return self._truths(start) or (yield from self._cut(start))
        view = self.view(start)
        return view.table() if view else (yield from self._cut(start))

    def partly(self, call: Call, reads: Reads | None) -> Steps[Result | None]:
        """See `rolls.partly` or, with no reads, `rolls.place_by_place`."""
        return self._on_its_own(self._partly(call, reads))

    def _partly(self, call: Call, reads: Reads | None) -> Steps[Result | None]:
        if self.cutter or self.explorer.active or (yield from self._by_turns(call)):
            return None
        if not (yield from self._is_finite(call)):
            return None
        if reads is None:
            return rolls.place_by_place(self, call)
        return rolls.partly(self, call, reads, large=bool(self._models))

    def _is_finite(self, call: Call) -> Steps[bool]:
        """It explores the call, unless that has been tried."""
        try:
            if call not in self._endless:
                yield from self._explore(call)
        except Endless as endless:
            if endless.explorer is not self.explorer:
                raise
            self._endless.add(call)
        return call not in self._endless

    def _as_steps(self, row: Result) -> Steps[Weights]:
        budget = self.machine.budget
        if not forms.onward(row):
            return lifted.as_weights(row, budget)
        return lifted.as_weights((yield from self.machine.each(row, self._step)), budget)

    def _step(self, outcome: Result) -> Result | Step[Call] | Steps[Result]:
        if type(outcome) is Combination and len(outcome.terms) > 1:
            return self._several(outcome)
        return steps_of(outcome, self.machine.budget)

    def _several(self, form: Combination) -> Steps[Result]:
        results = []
        for call, _ in form.terms:
            results.append((yield finished(self.result(call))))
        return self.evaluated(form, results)

    def _cut(self, start: Call) -> Steps[Result]:
        self.machine.endless |= self.explorer.group
        with put_down_to_states(self.explorer.census, solving=True):
            # A deeper cut is made for more digits than floats have.
            floats_do = self.machine.planning and self._suits_tables and self.machine.cut_bits == FIRST_CUT_BITS
            with suppress(Laborious):
                if not (floats_do and self.explorer.overflowed):
                    return (yield from self._cut_by_calls(start, hands_over=floats_do))
            from diceql.runtime.processes import models

            table = models.carried(self.explorer, start, cuts=True)
            return table or (yield from self._cut_by_calls(start, hands_over=False))

    def _cut_by_calls(self, start: Call, hands_over: bool) -> Steps[Weights]:
        outer, self.cutter = self.cutter, Cutter(self.explorer, self._cut_row, hands_over=hands_over)
        try:
            return (yield from self.cutter.deep_enough(start))
        finally:
            self.cutter = outer

    def _cut_row(self, call: Call) -> Steps[Weights]:
        explorer = self.explorer
        if explorer.is_closed(call):
            return (yield from self._as_steps(self.played(call)))
        row = explorer.rows[call] if call in explorer.rows else (yield from explorer.row_of(call))
        if type(row) is Options:
            raise self._undecidable(call)
        return (yield from self._as_steps(row))


def _operands(row: Result) -> list[Call]:
    """The calls whose results are changed before they are the row's."""
    return [call for outcome in lifted.outcomes_of(row) if type(outcome) is Combination for call, _ in outcome.terms]


def _rolls(rows: dict[Call, Weights], start: Call, budget: Budget) -> int | None:
    """The number of equally likely rolls, where every way through the calls has the same."""
    found: dict[Call, int] = {}
    path, entered = [start], set()
    while path:
        budget.tick()
        call = path[-1]
        onward = forms.onward(rows[call])
        own, unknown = rows[call].rolls, [each for each in onward if each not in found]
        if own is None or (unknown and call in entered):
            return None
        entered.add(call)
        path += unknown
        if not unknown:
            later = {found[each] for each in onward} | ({1} if len(onward) < len(rows[call].table) else set())
            if len(later) != 1:
                return None
            found[path.pop()] = bigint.multiply(own, later.pop(), budget)
    return found[start]
