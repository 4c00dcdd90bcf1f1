"""Answers in floats, each with a bound that holds. It solves the whole graph at the first question."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from diceql.limits import Budget
from diceql.solve.answers import Bounded, Chances, Figure
from diceql.solve.faults import NoMean, NoVariance, SolveError, TooClose, Trapped
from diceql.solve.floats import one_pass
from diceql.solve.floats.arrays import ArrayGraph, Flags, Floats, Indices, float_bytes
from diceql.solve.floats.chains import Chain
from diceql.solve.floats.equations import UNDERFLOW, Equations, Layout, row_rounding
from diceql.solve.floats.passing import with_tolls
from diceql.solve.graph import ROUNDING, Kind
from diceql.solve.ties import Row, Ties

_FINE = 1e-10  # a relative error above this is worth another solve
_REFINEMENTS = 2


class Play(NamedTuple):
    """Best play takes one of each state's `contenders` among the options. `policy` is our guess at which."""

    policy: Indices
    contenders: Flags


class _Means(NamedTuple):
    values: Floats
    errors: Floats
    worths: Floats  # of each row
    worth_errors: Floats


class FloatSolver:
    """`choices` is a solver of a graph of the same shape, or gives the option to take in each state.

    `row` gives a state's figures where they are known exactly, by which close options may be shown to tie.
    """

    def __init__(
        self,
        graph: ArrayGraph,
        budget: Budget,
        choices: FloatSolver | Callable[[int], int] | None = None,
        row: Callable[[int], Row | None] = lambda _: None,
    ) -> None:
        self._given, self._budget, self._choices = graph, budget, choices
        self._ties, self._ties_in_one_pass = (
            Ties(row, contenders, lambda state: self.mean(state).value, budget, len(graph))
            for contenders in (self._contenders, self._contenders_in_one_pass)
        )

    @property
    def memory(self) -> int:
        """About what it holds between questions, beside the graph."""
        states, edges = len(self._given), self._given.edge_count
        return 100 * states + 30 * edges if "_layout" in vars(self) else 16 * states

    @cached_property
    def _tolled(self) -> tuple[ArrayGraph, set[int]]:
        graph = self._given
        self._budget.require(f"solving {len(graph):,} states", memory=float_bytes(len(graph), graph.edge_count))
        shifts, scales = (
            None if each is None else each.astype(float, copy=False) for each in (graph.shifts, graph.scales)
        )
        return with_tolls(replace(graph, shifts=shifts, scales=scales))

    @property
    def _graph(self) -> ArrayGraph:
        return self._tolled[0]

    @cached_property
    def _layout(self) -> Layout:
        return Layout(self._graph, self._budget)

    @cached_property
    def _in_one_pass(self) -> tuple[Floats, Floats] | None:
        graph = self._given
        found = None if self._choices else one_pass.means(graph, self._budget)
        given = graph.mean_errors is not None and graph.mean_errors.any()  # no further solve would shrink these
        return found if found and (given or found[1].max() <= _FINE * np.abs(found[0]).max()) else None

    @cached_property
    def _play(self) -> Play:
        layout, choices = self._layout, self._choices
        if isinstance(choices, FloatSolver):
            return choices._play
        policy = layout.first.copy()
        if choices or not len(layout.choosers):
            policy[layout.choosers] += np.array(list(map(choices or int, layout.choosers.tolist())), np.int64)
            return Play(policy, layout.options == policy[layout.owners])
        means = self._means
        worths = np.repeat(layout.signs, layout.counts) * means.worths[layout.options]
        errors = means.worth_errors[layout.options]
        contenders = worths + errors >= np.repeat(layout.highest(worths - errors), layout.counts)
        # An option that repeats the first contender ties with it for certain.
        first = layout.first_of(contenders)
        edges, leaders = layout.chances.starts[layout.options], np.repeat(layout.chances.starts[first], layout.counts)
        repeats = edges != leaders
        for column in (self._graph.targets, self._graph.shifts, self._graph.scales):
            if column is not None:
                repeats &= column[edges] == column[leaders]
                if self._graph.noise and column is not self._graph.targets:
                    repeats &= np.isin(column[edges], (0, 1, -1))
        policy[layout.choosers] = first
        return Play(layout.ending(policy, contenders), contenders & ~repeats)

    def _of_ends(self, figures: Floats | None, fault: type[SolveError]) -> Floats:
        rows = np.zeros(self._layout.chances.height)
        if figures is not None:
            if np.isnan(figures).any():
                raise fault(int(np.argmax(np.isnan(figures))))
            rows[self._layout.first] = figures
        return rows

    def _as_played(self, equations: Equations) -> tuple[Floats, Floats]:
        """Values whose errors cover whichever contenders are truly the best."""
        policy, contenders = self._play
        values = equations.values(policy)
        try:
            return values, equations.errors(policy, values, lambda gains: np.where(contenders, np.abs(gains), -1e300))
        except SolveError:
            self._layout.ending(policy, contenders)  # says so, if the cause is a trap
            raise

    @cached_property
    @np.errstate(all="ignore")
    def _means(self) -> _Means:
        graph, layout, chances = self._graph, self._layout, self._layout.chances
        constants = self._of_ends(graph.means, NoMean)
        doubts = self._of_ends(graph.mean_errors, NoMean)
        if graph.shifts is not None:
            constants += chances.row_sums(chances.values * graph.shifts)
            doubts += layout.rounding * chances.row_sums(chances.values * np.abs(graph.shifts))
            doubts += layout.underflow(graph.shifts)
        matrix = chances if graph.scales is None else chances.having(chances.values * graph.scales)
        equations = Equations(layout, matrix, constants, doubts)
        values, errors = self._solved(equations)
        for _ in range(_REFINEMENTS):
            if errors.max() <= _FINE * np.abs(values).max():
                break
            try:
                corrections, errors = self._solved(self._around(values, equations))
            except SolveError:
                break
            values = values + corrections
            errors += ROUNDING * np.abs(values)
        worths, rounding = equations.worths(values)
        return _Means(values, errors, worths, rounding + equations.spread(errors))

    def _solved(self, equations: Equations) -> tuple[Floats, Floats]:
        layout = self._layout
        if self._choices or not len(layout.choosers):
            return self._as_played(equations)
        policy, values = equations.best_play()
        return values, equations.errors(policy, values, lambda gains: gains * np.repeat(layout.signs, layout.counts))

    def _around(self, values: Floats, equations: Equations) -> Equations:
        """The equations for what these values lack. In a very long game, rounding the chances alone would spoil the
        answer; but chances add up to 1, so here they only weigh the small differences between neighbours."""
        graph, layout, chances = self._graph, self._layout, self._layout.chances
        edges, onward = np.diff(graph.starts), values[graph.targets]
        averaging = (graph.kinds != Kind.SUM) & (edges > 0)
        unsure = np.zeros(len(onward))
        if graph.scales is not None:
            onward *= graph.scales
            unsure = np.abs(onward) * (graph.noise > 0 or np.abs(graph.scales) != 1)
        gaps = onward - np.repeat(values * averaging, edges)
        own = self._of_ends(values * ~averaging, NoMean)
        terms = chances.row_sums(chances.values * (np.abs(gaps) + unsure)) + np.abs(own) + np.abs(equations.constants)
        constants = equations.constants - own + chances.row_sums(chances.values * gaps)
        return equations.having(constants, equations.doubts + layout.rounding * terms + layout.underflow(gaps))

    @cached_property
    @np.errstate(all="ignore")
    def _variances(self) -> tuple[Floats, Floats]:
        """A CHANCE adds to its edges' variances the squares of how far their means lie from its own."""
        graph, layout, chances, means = self._graph, self._layout, self._layout.chances, self._means
        edges = np.diff(graph.starts)
        scales = 1.0 if graph.scales is None else graph.scales
        shifts = 0.0 if graph.shifts is None else graph.shifts
        scaled, own = scales * means.values[graph.targets], np.repeat(means.values, edges)
        gaps = np.abs(shifts + scaled - own)
        errors = (np.abs(shifts) + np.abs(scaled) + np.abs(own)) * (4 * ROUNDING + graph.noise)
        errors += np.abs(scales) * means.errors[graph.targets] + np.repeat(means.errors, edges)
        shares = chances.values * np.repeat((graph.kinds == Kind.CHANCE) & (edges > 1), edges)
        constants = self._of_ends(graph.variances, NoVariance) + chances.row_sums(shares * gaps**2)
        doubts = 2 * chances.row_sums(shares * errors * (2 * gaps + errors)) + layout.underflow(gaps, gaps)
        doubts += self._of_ends(graph.variance_errors, NoVariance)
        matrix = chances if graph.scales is None else chances.having(chances.values * scales**2)
        return self._as_played(Equations(layout, matrix, constants, doubts))

    def mean(self, state: int) -> Bounded:
        values, errors = self._in_one_pass or self._means[:2]
        return Bounded(float(values[state]), float(errors[state]))

    def variance(self, state: int) -> Bounded:
        values, errors = self._variances
        return Bounded(float(values[state]), float(errors[state]))

    def _options(self, state: int) -> range:
        first = int(self._layout.first[state])
        return range(first, first + int(self._graph.starts[state + 1] - self._graph.starts[state]))

    def _worths_in_one_pass(self, state: int) -> tuple[Floats, Floats]:
        """Of a decision's options. The means of all states are enough, and the general solver needs far more memory."""
        assert self._in_one_pass
        graph, own = self._given, slice(*self._given.starts[state : state + 2])
        values, errors = (each[graph.targets[own]] for each in self._in_one_pass)
        shifts = 0.0 if graph.shifts is None else graph.shifts[own].astype(float)
        scales = 1.0 if graph.scales is None else graph.scales[own].astype(float)
        errors = np.abs(scales) * errors
        errors += row_rounding(graph, 1) * (np.abs(shifts) + np.abs(scales * values) + errors) + UNDERFLOW
        return shifts + scales * values, errors

    def _contenders_in_one_pass(self, state: int) -> list[int]:
        worths, errors = self._worths_in_one_pass(state)
        worths *= 1 if self._given.kinds[state] == Kind.MAX else -1
        return list(map(int, np.flatnonzero(worths + errors >= (worths - errors).max())))

    def worths(self, state: int) -> list[Figure]:
        if self._in_one_pass:
            return [Bounded(float(each), float(error)) for each, error in np.transpose(self._worths_in_one_pass(state))]
        means = self._means
        return [
            self.mean(state)
            if edge in self._tolled[1]
            else Bounded(float(means.worths[row]), float(means.worth_errors[row]))
            for edge, row in enumerate(self._options(state), int(self._graph.starts[state]))
        ]

    def choice(self, state: int) -> int:
        if isinstance(self._choices, FloatSolver):
            return self._choices.choice(state)
        best = self._ties_in_one_pass.best(state) if self._in_one_pass else None
        return self._played(state) if best is None else best

    def _played(self, state: int) -> int:
        """The option of the policy, if that is surely best."""
        if isinstance(self._choices, FloatSolver):
            return self._choices._played(state)
        if (best := self._ties.best(state)) is None:
            raise TooClose(state, self._contenders(state))
        return best

    def _contenders(self, state: int) -> list[int]:
        first = int(np.searchsorted(self._layout.owners, state))
        contenders: list[int] = np.flatnonzero(self._play.contenders[first:][: len(self._options(state))]).tolist()
        return contenders

    @cached_property
    def _chain(self) -> Chain:
        if (self._graph.kinds == Kind.SUM).any():
            raise SolveError(int(np.argmax(self._graph.kinds == Kind.SUM)))
        layout = self._layout
        steps = layout.chances.take(self._play.policy) if len(layout.choosers) else layout.chances
        return Chain(steps, float(layout.rounding.max()), self._budget)

    def _doubtful(self, reached: Flags) -> Indices:
        """The reached states in which our policy may not be the best."""
        layout = self._layout
        return np.flatnonzero(reached & (np.bincount(layout.owners[self._play.contenders], minlength=layout.size) > 1))

    def _reached(self, start: int) -> Flags:
        """The states that play can reach. A near tie among them would leave the chances unknown."""
        reached = self._chain.steps.reached_from(np.array([start])) >= 0
        for state in self._doubtful(reached).tolist():
            self._played(state)
        return reached

    @np.errstate(all="ignore")
    def endings(self, start: int) -> Chances:
        chain, reached, ends = self._chain, self._reached(start), self._graph.kinds == Kind.END
        if (traps := reached & chain.steps.resting & ~ends).any():
            raise Trapped(int(np.argmax(traps)))
        steps = chain.steps if reached.all() else chain.steps.only(reached[chain.steps.rows])
        return _chances(reached & ends, *chain.visits(start, steps))

    @np.errstate(all="ignore")
    def after(self, start: int, steps: int) -> Chances:
        self._reached(start)
        values, errors = self._chain.after(start, steps)
        return _chances(values > 0, values, errors)

    @np.errstate(all="ignore")
    def long_run(self, start: int) -> Chances:
        return _chances(self._reached(start) & self._chain.steps.resting, *self._chain.long_run(start))


def _chances(possible: Flags, values: Floats, errors: Floats) -> Chances:
    states = np.flatnonzero(possible).tolist()
    weights = dict(zip(states, np.maximum(values[possible], UNDERFLOW).tolist(), strict=True))
    return Chances(weights, 1.0, dict(zip(states, (errors[possible] + UNDERFLOW).tolist(), strict=True)))
