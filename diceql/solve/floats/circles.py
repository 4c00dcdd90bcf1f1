"""Best play among a run of states that lead to each other, once all else that they lead to is known.

It is policy iteration with no care for play that never ends, which only makes the check of the bound fail. That check
is the one of `equations.py`.
"""

from __future__ import annotations

from copy import copy
from typing import NamedTuple

import numpy as np

from diceql.limits import Budget
from diceql.solve.floats.arrays import Floats, Indices
from diceql.solve.floats.equations import UNDERFLOW
from diceql.solve.floats.peeling import Solve
from diceql.solve.floats.sparse import Matrix

_MOST_POLICIES = 16
_SWEEPS, _MOST_SWEEPS = 3, 100  # between two solves; they double, since a slow policy depends on what lies far ahead
_GAIN = 1e-14  # as a share of a state's value; less may be the error of a solve
_MARGINS = (0, 1e-12, 1e-9)  # shares of a bound, tried in turn, for the error of the solve that finds it


class Terms(NamedTuple):
    """A figure for each state that doesn't decide, and one for each option."""

    states: Floats
    options: Floats


class Circles:
    """Options have a column for each chooser, and a policy has each chooser's place among all of them.

    There is one more state at the end, which is worth 0. An option that leaves the run leads there. The choosers' rows
    of the matrix don't count. `order` and `tangled` are from `factoring_order`.
    """

    def __init__(
        self,
        matrix: Matrix,
        order: Indices,
        tangled: int,
        choosers: Indices,
        targets: Indices,
        scales: Floats,
        budget: Budget,
    ) -> None:
        self.matrix, self.order, self.tangled = matrix, order, tangled
        self.choosers, self.targets, self.scales, self.budget = choosers, targets, scales, budget
        self._parts = order if matrix.uses_scipy else matrix.parts
        self._latest: tuple[Indices, Indices, Solve] | None = None  # a policy, the rows that it solves, and how
        counts, self._led = np.ones(matrix.height, bool), np.zeros(matrix.height, bool)
        counts[choosers] = False
        self._led[matrix.columns[counts.repeat(matrix.lengths)].astype(np.intp)] = True

    def _worths(self, constants: Terms, values: Floats) -> Terms:
        return Terms(constants.states + self.matrix @ values, constants.options + self.scales * values[self.targets])

    def _values(self, constants: Terms, policy: Indices) -> Floats:
        """Under a policy a chooser only passes on another state's value, so few of the states are solved together."""
        size, choosers, matrix = len(constants.states), self.choosers, self.matrix
        heirs, shares, passed = np.arange(size), np.ones(size), np.zeros(size)
        heirs[choosers], shares[choosers], passed[choosers] = (
            each.take(policy) for each in (self.targets, self.scales, constants.options)
        )
        going = choosers
        for _ in range(size.bit_length() + 1):  # each pass doubles how many choosers in a row are led past
            going = going[heirs[heirs[going]] != heirs[going]]
            onward = heirs[going]
            passed[going] += shares[going] * passed[onward]
            shares[going], heirs[going] = shares[going] * shares[onward], heirs[onward]
            if not len(going):
                break
        if not (self._latest and np.array_equal(self._latest[0], policy)):
            self._latest = policy, *self._factored(heirs, shares)
        _, rows, solve = self._latest
        values = np.zeros(size)
        values[rows] = solve((constants.states + matrix @ passed)[rows])
        values = constants.states + matrix @ (passed + shares * values[heirs])
        return np.asarray(passed + shares * values[heirs])

    def _factored(self, heirs: Indices, shares: Floats) -> tuple[Indices, Solve]:
        matrix, numbers = self.matrix, np.full(len(heirs), -1, np.int32)
        numbers[heirs[self._led]] = 0
        rows = self.order[numbers[self.order] == 0]
        numbers[rows], numbers[-1] = np.arange(len(rows)), -1
        taken = matrix.take(rows)
        led = taken.columns.astype(np.intp)
        columns = numbers[heirs][led]
        core = Matrix(taken.starts, columns, taken.values * shares[led], len(rows)).only(columns >= 0)
        if not matrix.uses_scipy:
            core.parts = np.unique(self._parts[rows], return_inverse=True)[1]
            return rows, core.by_layers(self.budget) if len(core.columns) else np.asarray
        from diceql.solve.floats.factoring import direct

        return rows, direct(core.for_scipy, self.tangled, self.budget)

    def _greedy(self, policy: Indices, offered: Floats) -> Indices:
        held = offered.take(policy)
        better = (offered.max(axis=0) > held + _GAIN * np.abs(held)).nonzero()[0]
        if len(better):
            policy = policy.copy()
            policy[better] = offered[:, better].argmax(axis=0) * len(policy) + better
        return policy

    def best_play(self, constants: Terms, signs: Floats, policy: Indices) -> tuple[Indices, Floats]:
        """Improve a policy until it stands. The values are nan if none does."""
        values = self._values(constants, policy)
        if not len(policy):
            return policy, values
        for tries in range(_MOST_POLICIES):
            self.budget.tick()
            offered = signs * (constants.options + self.scales * values[self.targets])
            if self._greedy(policy, offered) is policy:
                return policy, values
            ahead = values.copy()
            for _ in range(min(_SWEEPS << tries, _MOST_SWEEPS)):
                ahead[self.choosers] = best = signs * offered.max(axis=0)
                ahead = constants.states + self.matrix @ ahead
                ahead[self.choosers] = best
                offered = signs * (constants.options + self.scales * ahead[self.targets])
            policy = self._greedy(policy, offered)
            before, values = values, self._values(constants, policy)
            if not (np.abs(values - before) > _GAIN * np.abs(values)).any():
                return policy, values
        return policy, values * np.nan

    def errors(
        self, constants: Terms, doubts: Terms, rounding: float, signs: Floats, policy: Indices, values: Floats
    ) -> Floats | None:
        """A bound for each value, where each constant is right to within its doubt."""
        sizes, choosers = self, self.choosers
        if min(self.matrix.values.min(initial=0), self.scales.min(initial=0)) < 0:
            sizes = copy(self)
            sizes.matrix, sizes.scales = self.matrix.having(np.abs(self.matrix.values)), np.abs(self.scales)
            sizes._latest = None
        worths, terms = self._worths(constants, values), sizes._worths(Terms(*map(np.abs, constants)), np.abs(values))
        underflow = UNDERFLOW * float(np.abs(values).max(initial=1))
        own = np.abs(worths.states - values) + 2 * rounding * terms.states + underflow
        gains = signs * (worths.options - values[choosers])  # below 0 by as much as an option falls short of mattering
        gains.put(policy, np.abs(gains.take(policy)))
        gains += rounding * (np.abs(gains) + terms.options) + underflow
        slack = Terms((own + doubts.states) * (1 + rounding), gains + doubts.options * (1 + rounding))
        own[choosers], own[-1], slack.states[-1] = gains.take(policy), 0, 0
        bounds = np.zeros(len(values))
        for share in _MARGINS:
            margins = own + share * bounds  # not the doubts, which would double with each run
            wanted = Terms(slack.states + margins, slack.options + margins[choosers])
            policy, bounds = sizes.best_play(wanted, np.ones(len(choosers)), policy)
            moved = sizes._worths(slack, bounds * (1 + rounding))
            moved.states[choosers] = moved.options.max(axis=0, initial=0)
            if (bounds[:-1] > np.maximum(moved.states[:-1], 0)).all():
                return bounds
        return None
