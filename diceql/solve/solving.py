"""Choosing between fractions and floats, by the size of the work alone."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from diceql.base.precision import Precision
from diceql.errors import LimitError
from diceql.limits import Budget, magnitude
from diceql.solve.answers import Chances, Figure, Solver
from diceql.solve.exact.flow import flow
from diceql.solve.exact.solver import EDGE_SECONDS, LONGEST_SECONDS, STATE_SECONDS, ExactSolver, Outline, exact_seconds
from diceql.solve.faults import NeverEnds, Unsettled
from diceql.solve.graph import Graph, Kind

if TYPE_CHECKING:
    from diceql.solve.floats.arrays import ArrayGraph
    from diceql.solve.floats.solver import FloatSolver

_T = TypeVar("_T")

_EXACT_SECONDS = {"exact": math.inf, "auto": 2.0, "approx": 0.005}  # the largest estimate that is worked exactly
_ROW_EDGE_BYTES = 130


def solver_for(
    graph: Graph | ArrayGraph,
    budget: Budget,
    precision: Precision,
    choices: Solver | None = None,
    seconds: float | None = None,
) -> Solver:
    """With `choices`, it plays as that solver does, whose graph has the same states and options.

    `seconds` is the largest estimate to work exactly, if not the usual one for the precision.
    """
    return _Either(graph, budget, _EXACT_SECONDS[precision] if seconds is None else seconds, choices)


class _Either:
    """It picks its method at the first question. A graph that has grown since needs a new one, unless under "exact"."""

    def __init__(self, graph: Graph | ArrayGraph, budget: Budget, allowed: float, choices: Solver | None) -> None:
        self._graph, self._budget, self._choices = graph, budget, choices
        self._allowed = allowed

    @cached_property
    def _rows(self) -> Graph:
        if isinstance(self._graph, Graph):
            return self._graph
        self._budget.keep("solving these states exactly", _ROW_EDGE_BYTES * (self._graph.edge_count + len(self._graph)))
        return self._graph.rows()

    @cached_property
    def _seconds(self) -> float:
        if isinstance(graph := self._graph, Graph):
            return exact_seconds(Outline.of(graph), self._budget)
        from diceql.solve.floats.arrays import row_totals
        from diceql.solve.floats.sparse import Matrix

        edges = Matrix.of_targets(graph)
        totals = row_totals(graph).tolist()
        return exact_seconds(
            Outline(graph.kinds.tolist(), edges.onward().__getitem__, totals, edges.by_parts()), self._budget
        )

    @property
    def _least_seconds(self) -> float:
        return (
            math.inf if self._graph.noise else self._graph.edge_count * EDGE_SECONDS + len(self._graph) * STATE_SECONDS
        )

    def _exact_within(self, seconds: float) -> bool:
        if seconds == math.inf:
            return not self._graph.noise
        return self._least_seconds <= seconds and self._seconds <= seconds

    @cached_property
    def _exact(self) -> ExactSolver:
        return ExactSolver(self._rows, self._budget, self._choices.choice if self._choices else None)

    @cached_property
    def _floats(self) -> FloatSolver:
        from diceql.solve.floats.arrays import ArrayGraph
        from diceql.solve.floats.solver import FloatSolver

        graph, leader = (
            ArrayGraph.of(self._graph) if isinstance(self._graph, Graph) else self._graph.rounded(),
            self._choices,
        )
        if (
            isinstance(leader, _Either)
            and len(leader._graph) == len(graph)
            and not leader._exact_within(leader._allowed)
        ):
            return FloatSolver(graph, self._budget, leader._floats)
        return FloatSolver(graph, self._budget, leader.choice if leader else None)

    def _ask(self, question: Callable[[Solver], _T], extra_seconds: float = 0.0) -> _T:
        if self._exact_within(self._allowed - extra_seconds):
            try:
                return question(self._exact)
            except LimitError as error:
                if error.out_of_time or self._allowed == math.inf:
                    raise
        try:
            return question(self._floats)
        except (Unsettled, NeverEnds):
            if not self._exact_within(LONGEST_SECONDS):
                raise
        return question(self._exact)

    def mean(self, state: int) -> Figure:
        return self._ask(lambda solver: solver.mean(state))

    def variance(self, state: int) -> Figure:
        return self._ask(lambda solver: solver.variance(state))

    def worths(self, state: int) -> list[Figure]:
        return self._ask(lambda solver: solver.worths(state))

    def choice(self, state: int) -> int:
        return self._ask(lambda solver: solver.choice(state))

    def endings(self, start: int) -> Chances:
        graph = self._graph
        if (
            not isinstance(graph, Graph)
            and graph.kinds.max() <= Kind.CHANCE
            and not graph.noise
            and self._least_seconds <= self._allowed
        ):
            self._budget.require("solving these states exactly", memory=_ROW_EDGE_BYTES * graph.edge_count)
            weights = list(map(int, graph.weights.tolist()))
            if found := flow(
                graph.starts.tolist(), graph.targets.tolist(), weights, start, self._allowed, self._budget
            ):
                return found
        return self._ask(lambda solver: solver.endings(start))

    def after(self, start: int, steps: int) -> Chances:
        seconds = self._graph.edge_count * magnitude(steps) * (1e-7 + magnitude(steps) * 1e-10)
        return self._ask(lambda solver: solver.after(start, steps), seconds)

    def long_run(self, start: int) -> Chances:
        return self._ask(lambda solver: solver.long_run(start))
