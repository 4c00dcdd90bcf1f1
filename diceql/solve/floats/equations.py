"""A graph as equations: each state's value is that of its one row, or of the best of its options' rows.

No solve is trusted. An error `e` is shown to hold by checking, with room for rounding, that the equations map all
values within `e` of the answer to values strictly within `e` of it.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from diceql.limits import Budget
from diceql.solve.faults import NeverEnds, Trapped, Unsettled
from diceql.solve.floats.arrays import ArrayGraph, Flags, Floats, Indices, offsets, stretches
from diceql.solve.floats.sparse import Matrix, Solve
from diceql.solve.graph import ROUNDING, Kind

if TYPE_CHECKING:
    from diceql.solve.floats.passes import Forward

UNDERFLOW = 1e-290  # more than a row can lose to numbers too small for a float
_SWEEPS = 24  # between solves; together they cost less than one
_MOST_PASSES = 18
_MOST_GUESSES = 1  # they save solves, but only sweeps are sure to improve a policy
_TIE = 1e-14  # a guess changes no option for less than this share of its worth
_MOST_POLICIES = 200
_MOST_WIDENINGS = 30


class Layout:
    """The rows of a graph. A policy is an array that gives each state's row."""

    def __init__(self, graph: ArrayGraph, budget: Budget) -> None:
        self.graph, self.budget, self.size = graph, budget, len(graph)
        edges = np.diff(graph.starts)
        self.choosers = np.flatnonzero(graph.kinds >= Kind.MAX)
        self.counts = edges[self.choosers]  # of each chooser's options
        starts = graph.starts
        self.first: Indices = np.arange(self.size)
        if len(self.choosers):
            rows = np.where(graph.kinds >= Kind.MAX, edges, 1)
            starts, self.first = np.concatenate((stretches(starts[:-1], rows), starts[-1:])), offsets(rows)[:-1]
        self.options = stretches(self.first[self.choosers], self.counts)  # their rows
        self.groups = offsets(self.counts)[:-1]  # where each chooser starts among the options
        self.owners = np.repeat(self.choosers, self.counts)
        self.signs = np.where(graph.kinds[self.choosers] == Kind.MAX, 1.0, -1.0)
        weights = Matrix(starts, graph.targets, graph.weights, self.size)
        totals = weights.row_sums(graph.weights)
        totals[self.first[graph.kinds == Kind.SUM]] = 1
        chances = np.repeat(totals, weights.lengths)
        self.chances = weights.having(np.divide(graph.weights, chances, out=chances))
        self.rounding: Floats = (2 * weights.lengths + 12) * ROUNDING + 6 * graph.noise  # as a share of a row
        self._faint = bool(self.chances.values.min(initial=1) < UNDERFLOW)

    def underflow(self, *factors: Floats | None) -> float:
        """What a row can lose where a chance too small for a float weighs a product of these."""
        if not self._faint:
            return UNDERFLOW
        sizes = [float(np.abs(each).max(initial=1)) for each in factors if each is not None]
        return math.prod(sizes, start=UNDERFLOW)

    def highest(self, worths: Floats) -> Floats:
        """For each chooser, the highest of its options' worths."""
        if len(worths) == 2 * len(self.groups) and self.counts.max() == 2:
            return np.maximum(worths[::2], worths[1::2])
        return np.maximum.reduceat(worths, self.groups)

    def first_of(self, allowed: Flags) -> Indices:
        """For each chooser, the row of its first allowed option, or else of its last."""
        last = np.repeat(self.first[self.choosers] + self.counts - 1, self.counts)
        return np.minimum.reduceat(np.where(allowed, self.options, last), self.groups)

    def stuck(self, policy: Indices) -> Flags:
        ends = np.flatnonzero(self.graph.kinds == Kind.END)
        return self.chances.take(policy).transposed().reached_from(ends) < 0

    def ending(self, policy: Indices, allowed: Flags) -> Indices:
        """The policy, with an allowed option that leads toward an end wherever its own would never get there."""
        stuck = self.stuck(policy)
        if not stuck.any():
            return policy
        graph, usable = self.graph, np.ones(self.graph.edge_count, bool)
        usable[self.chances.starts[self.options]] = allowed
        onward = Matrix(graph.starts, graph.targets, graph.weights, self.size).only(usable)
        toward = onward.transposed().reached_from(np.flatnonzero(~stuck))
        if toward.min() < 0:
            raise Trapped(int(np.argmin(toward)))
        policy = policy.copy()
        if len(self.choosers):
            leads = allowed & (graph.targets[self.chances.starts[self.options]] == toward[self.owners])
            policy[self.choosers] = np.where(stuck[self.choosers], self.first_of(leads), policy[self.choosers])
        return policy


class _Passes:
    """A pass carries values from the game's ends all the way to its start, by all but one edge of each circle."""

    def __init__(self, layout: Layout, forward: Forward) -> None:
        self._layout, self._forward, self.solves = layout, forward, forward.whole
        self._options = forward.starts[layout.owners] + layout.options - layout.first[layout.owners]
        self._scales = forward.values[self._options]

    def take(self, policy: Indices, constants: Floats) -> Floats:
        self._forward.values[self._options] = self._scales * (self._layout.options == policy[self._layout.owners])
        return self._forward.solve(constants)


class Equations:
    """Row r is worth `constants[r] + (matrix @ values)[r]`, and its constant is right to within `doubts[r]`."""

    def __init__(self, layout: Layout, matrix: Matrix, constants: Floats, doubts: Floats) -> None:
        self.layout, self.matrix, self.constants, self.doubts = layout, matrix, constants, doubts
        self._solver: tuple[Indices, Solve] | None = None
        self._by_matrix: dict[Matrix, _Passes | None] = {}  # only the latest, for the sake of memory

    def having(self, constants: Floats, doubts: Floats) -> Equations:
        other = copy(self)
        other.constants, other.doubts = constants, doubts
        return other

    @cached_property
    def _sizes(self) -> Matrix:
        return self.matrix.having(np.abs(self.matrix.values)) if (self.matrix.values < 0).any() else self.matrix

    def _solve(self, matrix: Matrix, policy: Indices, constants: Floats) -> Floats:
        """The last factoring of the equations' own matrix is kept, since the bound can often use it again."""
        if (passes := self._by_matrix.get(matrix)) and passes.solves:
            return passes.take(policy, constants[policy])
        if matrix is self.matrix and self._solver and np.array_equal(self._solver[0], policy):
            return self._solver[1](constants[policy])
        self._solver = None
        solve = (matrix.take(policy) if len(self.layout.choosers) else matrix).solver(self.layout.budget)
        self._solver = (policy, solve) if matrix is self.matrix else None
        return solve(constants[policy])

    def values(self, policy: Indices) -> Floats:
        return self._solve(self.matrix, policy, self.constants)

    def worths(self, values: Floats) -> tuple[Floats, Floats]:
        """Each row's worth, and how far rounding may have moved it."""
        terms = np.abs(self.constants) + self._sizes @ np.abs(values)
        underflow = self.layout.underflow(values, self.layout.graph.scales, self.layout.graph.scales)
        return self.constants + self.matrix @ values, self.layout.rounding * terms + self.doubts + underflow

    def spread(self, errors: Floats) -> Floats:
        """How far errors in the values can move each row's worth."""
        return (self._sizes @ errors) * (1 + self.layout.rounding)

    def _sweep(self, matrix: Matrix, constants: Floats, signs: Floats, values: Floats, times: int) -> Floats:
        layout = self.layout
        each = np.repeat(signs, layout.counts)
        for _ in range(times):
            layout.budget.tick()
            worths = matrix @ values
            worths += constants
            values = worths[layout.first]
            values[layout.choosers] = signs * layout.highest(each * worths[layout.options])
        return values

    def _greedy(self, policy: Indices, worths: Floats, signs: Floats, margins: Floats) -> Indices:
        """The policy, with the best option wherever that gains more than the margin of the row that it replaces."""
        layout, held = self.layout, policy[self.layout.choosers]
        offered = np.repeat(signs, layout.counts) * worths[layout.options]
        best = layout.highest(offered)
        better = np.flatnonzero(best > signs * worths[held] + margins[held])
        policy = policy.copy()
        options = stretches(layout.groups[better], layout.counts[better])
        options = options[offered[options] == np.repeat(best[better], layout.counts[better])]
        options = options[np.diff(layout.owners[options], prepend=-1) != 0]  # the first of each state's
        policy[layout.owners[options]] = layout.options[options]
        return policy

    def _passes(self, matrix: Matrix) -> _Passes | None:
        if matrix not in self._by_matrix:
            layout, graph = self.layout, self.layout.graph
            edges = Matrix(graph.starts, graph.targets, matrix.values, layout.size)
            forward = (
                edges.forward(int(np.argmax(graph.kinds != Kind.END)), layout.budget) if len(layout.choosers) else None
            )
            self._by_matrix = {matrix: forward and _Passes(layout, forward)}
        return self._by_matrix[matrix]

    def _stuck(self, matrix: Matrix, policy: Indices) -> Flags:
        passes = self._passes(matrix)
        return np.zeros(self.layout.size, bool) if passes and passes.solves else self.layout.stuck(policy)

    def _guess(
        self, matrix: Matrix, constants: Floats, signs: Floats, policy: Indices, values: Floats
    ) -> tuple[Indices, Floats] | None:
        """A better policy and its values, nearly."""
        if (passes := self._passes(matrix)) is None:
            return None
        for taken in range(_MOST_PASSES):
            self.layout.budget.tick()
            worths = matrix @ values
            worths += constants
            before, policy = policy, self._greedy(policy, worths, signs, _TIE * np.abs(worths))
            if taken > 1 and np.array_equal(policy, before):
                break
            values = values + passes.take(policy, worths[policy] - values)
        return policy, values

    def best_play(self) -> tuple[Indices, Floats]:
        """Improve a policy until it stands. Sweeps between the solves look ahead, which also ends any going round."""
        layout = self.layout

        def improved(policy: Indices, values: Floats, sweeps: int) -> Indices:
            worths, rounding = self.worths(self._sweep(self.matrix, self.constants, layout.signs, values, sweeps))
            return self._greedy(policy, worths, layout.signs, 4 * rounding)

        def guessed(policy: Indices, values: Floats) -> Indices | None:
            found = self._guess(self.matrix, self.constants, layout.signs, policy, values)
            return found[0] if found else None

        first = guessed(layout.first, np.zeros(layout.size))
        policy = improved(layout.first, np.zeros(layout.size), _SWEEPS) if first is None else first
        if self._stuck(self.matrix, policy).any():
            policy = layout.ending(policy, np.ones(len(layout.options), bool))
        values = self.values(policy)
        for tries in range(_MOST_POLICIES):
            if np.array_equal(nearest := improved(policy, values, 0), policy):
                break
            wished = guessed(nearest, values) if tries < _MOST_GUESSES else None
            if wished is None or np.array_equal(wished, policy) or self._stuck(self.matrix, wished).any():
                wished = improved(policy, values, _SWEEPS * (1 + tries // 4))
                wished = nearest if np.array_equal(wished, policy) else wished
                following = np.where(layout.stuck(wished), policy, wished)
            else:
                following = wished
            if np.array_equal(following, policy):
                state = int(np.argmax(wished != policy))
                raise NeverEnds(state, int(wished[state] - layout.first[state]))
            before, policy, values = values, following, self.values(following)
            if np.allclose(values, before, rtol=1e-13, atol=1e-15 * np.abs(values).max()):
                break
        return policy, values

    def errors(self, policy: Indices, values: Floats, rivalry: Callable[[Floats], Floats]) -> Floats:
        """A bound for each value. `rivalry` is given by how much each option is worth more than its state's value,
        and says how far that option could move the value: below 0 by as much as it falls short of mattering."""
        layout = self.layout
        worths, rounding = self.worths(values)
        slack = np.zeros(len(worths))
        slack[layout.options] = rivalry(worths[layout.options] - values[layout.owners])
        slack[policy] = np.abs(worths[policy] - values)
        slack += np.abs(slack) * 8 * ROUNDING + rounding
        states = np.repeat(np.arange(layout.size), np.diff(layout.first, append=len(worths)))
        margins, ones = slack[policy], np.ones(len(layout.choosers))
        if any(passes and passes.solves for passes in self._by_matrix.values()):
            self._passes(self._sizes)
        for tries in range(_MOST_WIDENINGS):
            wanted = slack + margins[states]
            errors = self._solve(self._sizes, policy, wanted)
            if not np.isfinite(errors).all():
                break
            for _ in range(2 if len(ones) else 1):
                short = (slack + self.spread(errors) >= errors[states]) | (errors <= 0)[states]
                if not short.any():
                    return errors
                if len(ones):
                    guess = None if tries else self._guess(self._sizes, wanted, ones, policy, errors)
                    errors = guess[1] if guess else self._sweep(self._sizes, wanted, ones, errors, _SWEEPS)
            if len(ones):
                following = self._greedy(policy, wanted + self._sizes @ errors, ones, margins[states] / 4)
                policy = np.where(layout.stuck(following), policy, following)
            elif tries > 5:
                break
            # The solve's own error must fit in the margin: it goes by each value, or at worst by the largest.
            margins = 2 * margins + 1e-13 * np.abs(errors) + (1e-9 * margins.max() if tries else 0)
        raise Unsettled(int(np.argmin(np.isfinite(values))))
