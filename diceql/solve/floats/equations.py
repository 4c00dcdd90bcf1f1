"""A graph as equations: each state's value is that of its one row, or of the best of its options' rows.

No solve is trusted. An error `e` is shown to hold by checking, with room for rounding, that the equations map all
values within `e` of the answer to values strictly within `e` of it.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from copy import copy
from functools import cached_property, reduce
from operator import add
from typing import overload

import numpy as np

from diceql.limits import Budget
from diceql.solve.faults import NeverEnds, Trapped, Unsettled
from diceql.solve.floats.arrays import ArrayGraph, Flags, Floats, Indices, offsets, stretches
from diceql.solve.floats.sparse import Matrix
from diceql.solve.graph import ROUNDING, Kind

UNDERFLOW = 1e-290  # more than a row can lose to numbers too small for a float
_SWEEPS = 4  # between the first solves; together they cost less than one
_FAR_SWEEPS = 24
_STALLED = 0.8  # a policy with this share of its last changes again depends on what lies many steps ahead
_SURE_GAIN = 1e-9  # as a share of the largest value; less may be the error of a solve
_FEW_OPTIONS = 5
_FEW_STALLS, _FEW_POLICIES, _MOST_POLICIES = 3, 14, 200
_MOST_WIDENINGS = 30


@overload
def row_rounding(graph: ArrayGraph, terms: int) -> float: ...
@overload
def row_rounding(graph: ArrayGraph, terms: Indices) -> Floats: ...
def row_rounding(graph: ArrayGraph, terms: int | Indices) -> float | Floats:
    """The share of a row of so many terms by which rounding and noise may move it."""
    return (2 * terms + 12) * ROUNDING + 6 * graph.noise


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
        weights = Matrix(starts, graph.targets, graph.weights.astype(float, copy=False), self.size)
        totals = weights.row_sums(weights.values)
        totals[self.first[graph.kinds == Kind.SUM]] = 1
        chances = np.repeat(totals, weights.lengths)
        self.chances = weights.having(np.divide(graph.weights, chances, out=chances))
        self.rounding = row_rounding(graph, weights.lengths)
        self._faint = bool(self.chances.values.min(initial=1) < UNDERFLOW)

    def underflow(self, *factors: Floats | None) -> float:
        """What a row can lose where a chance too small for a float weighs a product of these."""
        if not self._faint:
            return UNDERFLOW
        sizes = [float(np.abs(each).max(initial=1)) for each in factors if each is not None]
        return math.prod(sizes, start=UNDERFLOW)

    def highest(self, worths: Floats) -> Floats:
        """For each chooser, the highest of its options' worths."""
        if self._ranks:
            return reduce(np.maximum, [worths[options] for options in self._ranks])
        return np.maximum.reduceat(worths, self.groups)

    @cached_property
    def _ranks(self) -> list[Indices | slice]:
        """Each chooser's first option, its second and so on, or else its last. Short runs are slow to reduce."""
        most = int(self.counts.max(initial=0))
        if most > _FEW_OPTIONS:
            return []
        alike = most * len(self.counts) == len(self.options)
        return [slice(n, None, most) if alike else self.groups + np.minimum(n, self.counts - 1) for n in range(most)]

    @cached_property
    def ends_first(self) -> Indices:
        """The states part by part, each part after those that it leads to, and within one the last found first."""
        parts = Matrix.of_targets(self.graph).parts
        return self.size - 1 - np.argsort(parts[::-1], kind="stable")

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
        onward = Matrix.of_targets(graph).only(usable)
        toward = onward.transposed().reached_from(np.flatnonzero(~stuck))
        if toward.min() < 0:
            raise Trapped(int(np.argmin(toward)))
        policy = policy.copy()
        if len(self.choosers):
            leads = allowed & (graph.targets[self.chances.starts[self.options]] == toward[self.owners])
            policy[self.choosers] = np.where(stuck[self.choosers], self.first_of(leads), policy[self.choosers])
        return policy


class Equations:
    """Row r is worth `constants[r] + (matrix @ values)[r]`, and its constant is right to within `doubts[r]`."""

    def __init__(self, layout: Layout, matrix: Matrix, constants: Floats, doubts: Floats) -> None:
        self.layout, self.matrix, self.constants, self.doubts = layout, matrix, constants, doubts
        self._latest: tuple[Matrix, Indices, Matrix] | None = None

    def having(self, constants: Floats, doubts: Floats) -> Equations:
        other = copy(self)
        other.constants, other.doubts = constants, doubts
        return other

    @cached_property
    def _sizes(self) -> Matrix:
        return self.matrix.having(np.abs(self.matrix.values)) if (self.matrix.values < 0).any() else self.matrix

    def _steps(self, matrix: Matrix, policy: Indices) -> Matrix:
        """The policy's rows. The latest are kept with their factors, which the bound can often use again."""
        if not (self._latest and self._latest[0] is matrix and np.array_equal(self._latest[1], policy)):
            self._latest = None  # so that two factorings are never held at once
            self._latest = matrix, policy, matrix.take(policy) if len(self.layout.choosers) else matrix
        return self._latest[2]

    def _solve(self, matrix: Matrix, policy: Indices, constants: Floats) -> Floats:
        return self._steps(matrix, policy).solver(self.layout.budget)(constants[policy])

    def _ending(self, matrix: Matrix, wished: Indices, policy: Indices) -> Indices:
        """The wished policy, except in the states from which it would never end."""
        return np.where(self.layout.stuck(wished), policy, wished) if self._steps(matrix, wished).has_trap else wished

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

    def _from_the_ends(self, matrix: Matrix, constants: Floats, signs: Floats, values: Floats) -> Floats:
        """One sweep, a state at a time, in which each sees the new values of those after it."""
        layout, graph = self.layout, self.layout.graph
        sides = np.zeros(layout.size)
        sides[layout.choosers] = signs
        found, added, wishes = values.tolist(), constants.tolist(), sides.tolist()
        rows, starts, targets, shares = (
            each.tolist() for each in (layout.first, graph.starts, graph.targets, matrix.values)
        )
        for batch in layout.budget.paced(layout.ends_first.tolist(), 4096):
            for state in batch:
                row = rows[state]
                terms = [shares[at] * found[targets[at]] for at in range(starts[state], starts[state + 1])]
                if wishes[state]:
                    found[state] = (max if wishes[state] > 0 else min)(map(add, terms, added[row : row + len(terms)]))
                else:
                    found[state] = added[row] + sum(terms)
        return np.array(found)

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

    def best_play(self) -> tuple[Indices, Floats]:
        """Improve a policy until it stands. Sweeps between the solves look ahead, which also ends any going round."""
        layout = self.layout

        def improved(policy: Indices, values: Floats, sweeps: int) -> Indices:
            worths, rounding = self.worths(self._sweep(self.matrix, self.constants, layout.signs, values, sweeps))
            return self._greedy(policy, worths, layout.signs, 4 * rounding)

        policy = improved(layout.first, np.zeros(layout.size), _SWEEPS)
        if self._steps(self.matrix, policy).has_trap:
            policy = layout.ending(policy, np.ones(len(layout.options), bool))
        values, changes, stalls = self.values(policy), len(layout.choosers), 0
        for tries in range(_MOST_POLICIES):
            if np.array_equal(nearest := improved(policy, values, 0), policy):
                break
            earlier, changes = changes, int(np.count_nonzero(nearest != policy))
            stalls = stalls + 1 if changes > _STALLED * earlier else 0
            if stalls < _FEW_STALLS and tries < _FEW_POLICIES:
                wished = improved(policy, values, _SWEEPS)
            else:
                ahead = self._from_the_ends(self.matrix, self.constants, layout.signs, values)
                wished = improved(policy, ahead, _FAR_SWEEPS * (tries // 8))
            following = self._ending(self.matrix, wished, policy)
            if np.array_equal(following, policy):
                following = self._ending(self.matrix, nearest, policy)
            if np.array_equal(following, policy):
                gains = np.abs(self.worths(values)[0][nearest] - values) * (nearest != policy)
                ties = gains <= _SURE_GAIN * np.abs(values).max()
                if ties.all():
                    break
                state = int(np.argmin(ties))
                raise NeverEnds(state, int(nearest[state] - layout.first[state]))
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

        def holds(errors: Floats) -> bool:
            return bool((errors > 0).all() and (slack + self.spread(errors) < errors[states]).all())

        for tries in range(_MOST_WIDENINGS):
            wanted = slack + margins[states]
            errors = self._solve(self._sizes, policy, wanted)
            if not np.isfinite(errors).all():
                break
            if holds(errors):
                return errors
            if len(ones):
                errors = self._from_the_ends(self._sizes, wanted, ones, errors) if tries > 2 else errors
                if holds(errors := self._sweep(self._sizes, wanted, ones, errors, _FAR_SWEEPS if tries else _SWEEPS)):
                    return errors
                following = self._greedy(policy, wanted + self._sizes @ errors, ones, margins[states] / 4)
                policy = self._ending(self._sizes, following, policy)
            elif tries > 5:
                break
            # The solve's own error must fit in the margin: it goes by each value, or at worst by the largest.
            margins = 2 * margins + 1e-13 * np.abs(errors) + (1e-9 * margins.max() if tries else 0)
        raise Unsettled(int(np.argmin(np.isfinite(values))))
