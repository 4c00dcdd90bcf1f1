"""The result of a process as a roll whose table is built only when needed, whole or for the places that are read."""

from __future__ import annotations

from fractions import Fraction
from functools import cache, cached_property, partial
from math import comb
from typing import cast

from diceql.base.estimate import Undecided
from diceql.base.figures import UNKNOWN, Figure, Missing, Moments, from_raw
from diceql.core.passes.places import Reads
from diceql.errors import EvaluationError
from diceql.kernels.combine import conditioned, mapped
from diceql.kernels.weights import CUT, Ends, LazyRoll, Source, Weights
from diceql.limits import Budget
from diceql.runtime.forms import UNCHANGED, Call, Change
from diceql.runtime.options import Place, number_at
from diceql.runtime.processes.cutting import Step
from diceql.runtime.processes.graphs import bounded
from diceql.runtime.processes.views import Game, View, blanked
from diceql.solve import faults
from diceql.solve.graph import Edge, Graph, Kind
from diceql.solve.solving import solver_for
from diceql.solve.structure import least_totals
from diceql.values import lifted, operators, places
from diceql.values.linear import lazily
from diceql.values.plain import Truth, Value, number
from diceql.values.record import like

_FEW_STATES = 500  # the whole table of a game this small costs little, and has a count of its rolls
_WANTED, _OTHER, _START = range(3)  # states of a chain: its two kinds of end, and its first call


class GameRoll(LazyRoll):
    """One place of the result of an explored call."""

    def __init__(self, game: Game, call: Call, place: Place = (), whole: bool = False) -> None:
        self._game, self._call, self._place, self.whole = game, call, place, whole

    @cached_property
    def _view(self) -> View | None:
        view = self._game.view(self._call)
        return view.seeing(partial(number_at, place=self._place)) if view and self._place else view

    @property
    def _circling(self) -> View | None:
        """The view, if a circle of calls changes the result."""
        return self._view if self._game.may_circle(self._call) and self._view and self._view.circling else None

    def mean(self, budget: Budget) -> Figure:
        return self._game.worths(self._place).mean(self._call)

    def moments(self, budget: Budget) -> Moments:
        return self._game.worths(self._place).moments(self._call)

    def place(self, index: int) -> Source:
        return GameRoll(self._game, self._call, (*self._place, index))

    def ends(self) -> Ends:
        view = self._circling
        if view and any(change.shift or change.scale != 1 for change in view.circling):
            return view.least[view.start] if view.least else None, None
        table = self._table
        known = not table.gaps or not (table.gaps & CUT or table.source)
        return table.ends() if known and lifted.all_numbers(table) else (None, None)

    def capped(self, cap: int, budget: Budget) -> Weights | None:
        return view.capped(cap) if (view := self._circling) else None

    def weights(self, budget: Budget) -> Weights:
        return self._table

    @cached_property
    def _table(self) -> Weights:
        if self._place and self._view:
            return self._view.table()
        machine = self._game.explorer.machine
        table = lifted.as_weights(machine.run(self._game.table(self._call), self._call.node), machine.budget)
        return mapped(table, partial(number_at, place=self._place), machine.budget) if self._place else table


def place_by_place(game: Game, call: Call) -> Value | None:
    """A tuple with a roll in each place, for questions that never look at two together. The places must be numbers."""
    traits = game.explorer.traits
    if traits.model is None or not traits.random or any(kinds - {int, Fraction, Truth} for kinds in traits.places):
        return None
    return _holding(traits.model, {index: _roll_at(game, call, index) for index in range(len(traits.model))})


def _roll_at(game: Game, call: Call, index: int) -> GameRoll:
    return GameRoll(game, call, (index,), Fraction not in game.explorer.traits.places[index])


def partly(game: Game, call: Call, reads: Reads, large: bool) -> Weights | Value | None:
    """A table of the call's tuples with 0 in the places that aren't read; None where the whole table serves better.

    An endless place that is read once holds a roll: the one that goes with the rest of its tuple.
    """
    traits, budget = game.explorer.traits, game.explorer.machine.budget
    if (model := traits.model) is None:
        return None
    try:
        once = {places.index_of(model, place): alone for place, alone in reads.items()}
    except EvaluationError:
        return None
    if len(once) < len(reads):
        return None
    numeric = [index for index in once if once[index] and traits.places[index] <= {int, Fraction}]
    if large and len(once) == 1:
        (index,) = once
        if numeric:
            return _holding(blanked((), model), {index: _roll_at(game, call, index)})
        if traits.places[index] == {Truth} and not isinstance(mean := game.worths((index,)).mean(call), Missing):
            return mapped(
                lifted.truths_around(mean), lambda won: places.put(blanked((), model), index + 1, won), budget
            )
    whole = game.view(call)
    if not whole or (not whole.circling and whole.size <= _FEW_STATES):
        return None
    if any(change.scale != 1 for change in whole.changes):
        return None
    added = [change.shift for change in whole.circling or whole.changes if change.shift is not None]
    growing = {index for index in once if any(number_at(shift, (index,)) for shift in added)}
    loose = next((index for index in numeric if index in growing), None)
    looked_at = once.keys() - {loose}
    if whole.circling and looked_at & growing:
        return whole.seeing(partial(blanked, once)).cut().with_source(GameRoll(game, call))
    if loose is not None and not looked_at:
        return _holding(blanked((), model), {loose: _roll_at(game, call, loose)})
    view = whole.seeing(partial(blanked, looked_at))
    rows = view.states()
    table = rows and view.endings(rows)
    if not table or loose is None:
        return table or None
    both = whole.seeing(partial(blanked, once))
    return mapped(table, lambda rest: _holding(rest, {loose: _Given(game, both, loose, rest)}), budget)


def _holding(value: Value, rolls: dict[int, LazyRoll]) -> Value:
    assert isinstance(value, tuple)
    held = [lazily(rolls[index]) if index in rolls else place for index, place in enumerate(value)]
    return cast(Value, like(value, held))  # whoever reads such a place takes a roll for it


class _Given(LazyRoll):
    """One place of a call's tuple, given what the other places in view come to."""

    def __init__(self, game: Game, view: View, index: int, rest: Value) -> None:
        self._machine, self._view, self._index, self._rest = game.explorer.machine, view, index, rest
        self.whole = Fraction not in game.explorer.traits.places[index]

    def _without(self, value: Value) -> Value:
        assert isinstance(value, tuple)
        return blanked(set(range(len(value))) - {self._index}, value)

    def _amount(self, value: Value) -> int | Fraction:
        return number(number_at(value, (self._index,)), "added")

    def weights(self, budget: Budget) -> Weights:
        table = conditioned(self._view.cut(), lambda value: self._without(value) == self._rest, budget)
        return mapped(table, self._amount, budget)

    def mean(self, budget: Budget) -> Figure:
        return self._mean

    def moments(self, budget: Budget) -> Moments:
        return self._moments

    def ends(self) -> Ends:
        edges = [
            (state, None if edge.target == _WANTED else edge.target, edge.shift)
            for state, row in enumerate(self._rows or ())
            for edge in row
        ]
        return (least_totals(edges, self._machine.budget) or {}).get(_START), None

    @cached_property
    def _mean(self) -> Figure:
        powers = self._mean_powers(1)
        return powers[0] if powers else Missing.UNKNOWN

    @cached_property
    def _moments(self) -> Moments:
        powers = self._mean_powers(2)
        return from_raw(*powers) if powers else UNKNOWN

    def _mean_powers(self, highest: int) -> list[Figure] | None:
        """The graph has a copy of the chain for each power, worth that power of the total where the end is wanted.

        By the binomial theorem, each copy leads into itself and the ones below it.
        """
        rows, graph = self._rows, Graph()
        if rows is None:
            return None
        size = len(rows)
        for _ in range(size * (highest + 1)):
            graph.add()
        graph.end(_WANTED, 1)

        def average(row: list[Edge], power: int, lower: int) -> list[Edge]:
            scales = [comb(power, lower) * edge.shift ** (power - lower) for edge in row]
            return [
                Edge(edge.target + lower * size, edge.weight, 0, scale) if scale else Edge(_OTHER, edge.weight)
                for edge, scale in zip(row, scales, strict=True)
            ]

        for power in range(highest + 1):
            for state, row in enumerate(rows[_START:], _START + power * size):
                self._machine.budget.tick()
                lowers = range(power + 1) if any(edge.shift for edge in row) else [power]
                averages = [average(row, power, lower) for lower in lowers]
                if len(averages) == 1:
                    graph.define(state, Kind.CHANCE, averages[0])
                else:
                    terms = [Edge(graph.define(graph.add(), Kind.CHANCE, each)) for each in averages]
                    graph.define(state, Kind.SUM, terms)
        solver = solver_for(graph, self._machine.budget, self._machine.precision)
        try:
            chance, *parts = (bounded(solver.mean(_START + power * size)) for power in range(highest + 1))
            return [operators.divide(part, chance, self._machine.budget) for part in parts]
        except (faults.SolveError, Undecided):
            return None

    @cached_property
    def _rows(self) -> list[list[Edge]] | None:
        """A state is a call with what has been added to the other places. An edge's shift is this place's."""
        budget, view, rows = self._machine.budget, self._view, list[list[Edge]]([[], []])
        states = {Step(view.start, UNCHANGED): _START}
        found = list(states)

        @cache
        def split(change: Change) -> tuple[int | Fraction, Change]:
            shift = change.shift
            return (0, change) if shift is None else (self._amount(shift), change._replace(shift=self._without(shift)))

        for call, change in found:
            steps, edges = view.steps(call), []
            if not steps.exact:
                return None
            budget.keep("following these calls", steps.memory)
            for outcome, weight in steps.table.items():
                if type(outcome) is not Step:
                    wanted = self._without(change.applied(outcome, budget)) == self._rest
                    edges.append(Edge(_WANTED if wanted else _OTHER, weight, self._amount(outcome)))
                    continue
                amount, rest = split(outcome.change)
                state = Step(outcome.call, view.after(change, rest))
                if state not in states:
                    states[state] = _START + len(found)
                    found.append(state)
                edges.append(Edge(states[state], weight, amount))
            rows.append(edges)
        return rows
