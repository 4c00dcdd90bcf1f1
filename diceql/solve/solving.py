"""Choosing between fractions and floats, by the size of the work alone."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction
from functools import cached_property
from itertools import repeat
from typing import TYPE_CHECKING, NoReturn, TypeVar

from diceql.base.precision import Precision
from diceql.errors import LimitError
from diceql.limits import Budget, magnitude
from diceql.solve.answers import Chances, Figure, Solver
from diceql.solve.exact.flow import flow
from diceql.solve.exact.solver import EDGE_SECONDS, LONGEST_SECONDS, STATE_SECONDS, ExactSolver, Outline, exact_seconds
from diceql.solve.faults import NeverEnds, TooClose, Unsettled
from diceql.solve.graph import Edge, Graph, Kind
from diceql.solve.ties import Row

if TYPE_CHECKING:
    from diceql.solve.floats.arrays import ArrayGraph
    from diceql.solve.floats.solver import FloatSolver

_T = TypeVar("_T")

_EXACT_SECONDS = {"exact": math.inf, "auto": 2.0, "approx": 0.005}  # the largest estimate that is worked exactly
_ROW_EDGE_BYTES = 130
_A_WHILE, _LEEWAY = 0.02, 1.5  # the second allows for a graph that is found another way


def solver_for(
    graph: Graph | ArrayGraph,
    budget: Budget,
    precision: Precision,
    choices: Solver | None = None,
    seconds: float | None = None,
    lost: int | None = None,
) -> Solver:
    """With `choices`, it plays as that solver does, whose graph has the same states and options.

    `seconds` is the largest estimate to work exactly, if not the usual one for the precision.
    `lost` is an END that stands for many different things, so that to reach it twice is not to reach one value.
    """
    return _Either(graph, budget, _EXACT_SECONDS[precision] if seconds is None else seconds, choices, lost)


def is_large(solver: Solver, state: int, precision: Precision) -> bool | None:
    """Whether solving just what the state leads to would take a while, and be no more exact. None if it can't tell."""
    if isinstance(solver, OfMeans):
        return is_beyond_fractions(solver.edges_from(state), precision)
    if not isinstance(solver, _Either):
        return None
    exact = solver._exact_within(solver._allowed) and "_floats" not in vars(solver)
    seconds = _A_WHILE + (0 if exact else _LEEWAY * _EXACT_SECONDS[precision])
    return seconds < math.inf and solver._seconds_from(state, seconds) > seconds


def is_beyond_fractions(edges: float, precision: Precision) -> bool:
    """Whether a graph is sure to be solved in floats, though its edges may have been counted twice."""
    return EDGE_SECONDS * edges / 2 > _EXACT_SECONDS[precision]


class OfMeans:
    """Of a graph that knows only its means. `variance` has them found another way, and nothing else is asked of it."""

    def __init__(
        self, mean: Callable[[int], Figure], variance: Callable[[int], Figure], edges_from: Callable[[int], float]
    ) -> None:
        self._mean, self._variance, self.edges_from = mean, variance, edges_from

    def mean(self, state: int) -> Figure:
        return self._mean(state)

    def variance(self, state: int) -> Figure:
        return self._variance(state)

    def _never(self, *_: object, **__: object) -> NoReturn:
        raise AssertionError

    worths = choice = endings = after = long_run = _never


def memory_of(solver: Solver) -> float:
    """What its floats hold between questions. Exact work tells the budget itself."""
    return solver._floats.memory if isinstance(solver, _Either) and "_floats" in vars(solver) else 0


class _Either:
    """It picks its method at the first question. A graph that has grown since needs a new one, unless under "exact"."""

    def __init__(
        self, graph: Graph | ArrayGraph, budget: Budget, allowed: float, choices: Solver | None, lost: int | None
    ) -> None:
        self._graph, self._budget, self._choices = graph, budget, choices
        self._allowed, self._lost = allowed, lost

    @cached_property
    def _rows(self) -> Graph:
        if isinstance(self._graph, Graph):
            return self._graph
        self._budget.keep("solving these states exactly", _ROW_EDGE_BYTES * (self._graph.edge_count + len(self._graph)))
        return self._graph.rows()

    @cached_property
    def _seconds(self) -> float:
        return self._seconds_from(None, math.inf)

    def _seconds_from(self, state: int | None, most: float) -> float:
        """To solve exactly what the state leads to, or else everything. It is not followed far beyond `most`."""
        if isinstance(graph := self._graph, Graph):
            return exact_seconds(Outline.of(graph, state), self._budget, most)
        import numpy as np

        from diceql.solve.floats.arrays import row_totals
        from diceql.solve.floats.sparse import Matrix

        edges, states = Matrix.of_targets(graph), np.arange(len(graph))
        if state is not None:
            reached = edges.reached_from(np.array([state])) >= 0
            if edges.lengths[reached].sum() * EDGE_SECONDS + reached.sum() * STATE_SECONDS > most:
                return math.inf
            edges, states = edges.take(states[reached]), states[reached]
            edges = Matrix(edges.starts, (reached.cumsum() - 1)[edges.columns], edges.values, len(states))
        kinds, totals = graph.kinds[states].tolist(), row_totals(graph)[states].tolist()
        starts, columns = edges.starts.data, edges.columns.data  # a large graph's estimate ends long before it does
        outline = Outline(kinds, lambda each: columns[starts[each] : starts[each + 1]], totals, edges.by_parts())
        return exact_seconds(outline, self._budget, most)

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
        return FloatSolver(graph, self._budget, leader.choice if leader else None, self._row)

    def _row(self, state: int) -> Row | None:
        """If its figures are exact."""
        if isinstance(graph := self._graph, Graph):
            edges, payoff = graph.rows[state], graph.payoff(state)
            rough = payoff.error or any(type(edge.weight) is float or edge.target == self._lost for edge in edges)
            return None if rough else (graph.kinds[state], edges, payoff.mean)
        if graph.noise or graph.mean_errors is not None:
            return None
        own = slice(*graph.starts[state : state + 2])
        shifts = repeat(0) if graph.shifts is None else graph.shifts[own].tolist()
        scales = repeat(1) if graph.scales is None else graph.scales[own].tolist()
        edges = list(map(Edge, graph.targets[own].tolist(), map(int, graph.weights[own].tolist()), shifts, scales))
        return int(graph.kinds[state]), edges, Fraction(graph.means.item(state))

    def _ask(self, question: Callable[[Solver], _T], extra_seconds: float = 0.0) -> _T:
        if self._exact_within(self._allowed - extra_seconds):
            try:
                return question(self._exact)
            except LimitError as error:
                if error.out_of_time or self._allowed == math.inf:
                    raise
        try:
            return question(self._floats)
        except (Unsettled, NeverEnds) as fault:
            if not self._exact_within(LONGEST_SECONDS):
                raise
            if not isinstance(fault, TooClose):  # each later question would solve it all in floats again, in vain
                self._allowed = max(self._allowed, LONGEST_SECONDS)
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
