"""The states of a graph that was found on tables, as calls that a view can follow."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from functools import cache
from itertools import repeat
from typing import cast

from diceql.base.estimate import simplest
from diceql.core.nodes import Node
from diceql.errors import Span
from diceql.kernels.combine import mapped
from diceql.kernels.weights import CUT, Weights
from diceql.limits import Budget
from diceql.runtime.engine.explored import Explored
from diceql.runtime.engine.states import LOST
from diceql.runtime.forms import UNCHANGED, Call, Change
from diceql.runtime.processes.cutting import Step, onward
from diceql.solve.graph import Kind
from diceql.values import lifted
from diceql.values.plain import Value


class Numbered(Node):
    """A call of this node stands for the state whose number is its one value."""

    def __init__(self, found: Explored, span: Span) -> None:
        self._found, self.span = found, span
        self._change = cache(self._new_change)

    def state_of(self, call: Call) -> int:
        return cast(int, call.values[0])

    def steps(self, state: int, taken: Callable[[Call], int], budget: Budget) -> Weights | None:
        """Over steps and final outcomes, with `taken` to decide. None if the state waits for several others."""
        edges, kind = self._edges(state, budget), self._found.graph.kinds[state]
        if kind == Kind.SUM:
            return self._sum([term for term, _ in edges], budget)
        return self._weights([edges[taken(Call(self, (state,), 0))]] if kind >= Kind.MAX else edges)

    def _edges(self, state: int, budget: Budget) -> list[tuple[Step | Value | None, float]]:
        """None stands for what cut rolls have lost."""
        budget.tick()
        graph, outcomes = self._found.graph, self._found.outcomes
        own = slice(*graph.starts[state : state + 2].tolist())
        shifts = repeat(0) if graph.shifts is None else graph.shifts[own].tolist()
        scales = repeat(1) if graph.scales is None else graph.scales[own].tolist()
        ways = [
            change.applied(outcomes[target], budget)
            if target in outcomes
            else (None if target == LOST else Step(Call(self, (target,), 0), change))
            for target, change in zip(graph.targets[own].tolist(), map(self._change, shifts, scales), strict=False)
        ]
        return list(zip(ways, graph.weights[own].tolist(), strict=True))

    def _new_change(self, shift: float, scale: float) -> Change:
        if (shift, scale) == (0, 1):
            return UNCHANGED
        logical = self._found.rewards.logical
        return Change(simplest(Fraction(shift)), simplest(Fraction(scale)), logical, logical)

    def _weights(self, edges: list[tuple[Step | Value | None, float]]) -> Weights:
        table: dict[Step | Value | None, float] = {}
        for outcome, weight in edges:
            table[outcome] = table.get(outcome, 0) + (weight if self._found.graph.noise else int(weight))
        total, lost = sum(table.values()), table.pop(None, 0)
        return Weights(table, total, None, lost, CUT if lost else 0)

    def _sum(self, terms: list[Step | Value | None], budget: Budget) -> Weights | None:
        going, ended = list[Step](), list[Weights | Value]()
        for term in terms:
            assert term is not None  # only rolls lose weight
            if type(term) is not Step:
                ended.append(term)
            elif term.change is UNCHANGED and (roll := self._last_roll(self.state_of(term.call), budget)):
                ended.append(roll)
            else:
                going.append(term)
        if len(going) > 1:
            return None
        added = lifted.as_weights(lifted.total(ended, budget, True), budget)
        if not going:
            return added
        call, change = going[0]
        return mapped(added, lambda shift: Step(call, Change(shift).after(change, budget)), budget)

    def _last_roll(self, state: int, budget: Budget) -> Weights | None:
        """The state's roll, if that always ends the game."""
        roll = self._weights(self._edges(state, budget)) if self._found.graph.kinds[state] == Kind.CHANCE else None
        return None if roll is None or onward(roll) else roll
