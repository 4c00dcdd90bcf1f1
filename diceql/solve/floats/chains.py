"""Where a chain of states goes, given the chance of each step. Every answer is values with their errors."""

from __future__ import annotations

import numpy as np

from diceql.limits import Budget, magnitude
from diceql.solve.faults import Unsettled
from diceql.solve.floats.arrays import FAINTEST, Floats, Indices, kept_possible
from diceql.solve.floats.equations import UNDERFLOW
from diceql.solve.floats.sparse import Matrix
from diceql.solve.graph import ROUNDING


class Chain:
    """`rounding` is the relative error of a step's chance."""

    def __init__(self, steps: Matrix, rounding: float, budget: Budget) -> None:
        self.steps, self.rounding, self.budget, self.size = steps, rounding, budget, steps.height

    def _certain(self, states: Indices | int) -> Floats:
        chances = np.zeros(self.size)
        chances[states] = 1
        return chances

    def visits(self, starts: Indices | int, steps: Matrix) -> tuple[Floats, Floats]:
        """How often each state is visited by these steps, which must come to an end."""
        arriving, entering = steps.transposed(), self._certain(starts)
        rounding = self.rounding + (arriving.lengths + 4) * ROUNDING
        solve = arriving.solver(self.budget)
        visits = np.maximum(solve(entering), 0)
        again = entering + arriving @ visits
        margins = slack = np.abs(again - visits) + rounding * again + UNDERFLOW * (1 + visits.max())
        for tries in range(5):
            errors = solve(slack + margins)
            if (errors > 0).all() and (slack + (arriving @ errors) * (1 + rounding) < errors).all():
                return visits, errors
            margins = 2 * margins + 1e-13 * np.abs(errors) + (1e-9 * margins.max() if tries else 0)
        raise Unsettled(int(np.min(starts)))

    def long_run(self, start: int) -> tuple[Floats, Floats]:
        """A resting part is shared out as the visits are between two returns to one of its states."""
        steps, parts, resting = self.steps, self.steps.parts, self.steps.resting
        entered, entered_errors = self.visits(start, steps.only(~resting[steps.rows]))
        within = steps.only(resting[steps.rows])
        # Returns to a rare state take too long for floats, so find each part's busiest.
        busy = within.having(within.values * (1 - 1e-9)).transposed().solver(self.budget)(resting.astype(float))
        order = np.lexsort((busy, parts))
        homes = order[np.diff(parts[order], append=-1) != 0]
        homes = homes[resting[homes]]
        visits, errors = self.visits(homes, within.only(self._certain(homes)[within.columns] == 0))

        def in_part(figures: Floats) -> Floats:
            return np.bincount(parts, figures)[parts].astype(np.float64)

        low = (
            np.maximum(in_part(entered - entered_errors), 0) * np.maximum(visits - errors, 0) / in_part(visits + errors)
        )
        high = in_part(entered + entered_errors) * (visits + errors) / np.maximum(in_part(visits - errors), 1)
        return (low + high) / 2, (high - low) / 2 + high * (4 * in_part(np.ones(self.size)) + 16) * ROUNDING

    def after(self, start: int, count: int) -> tuple[Floats, Floats]:
        """Nothing is ever subtracted, so each product adds a known share to the relative error."""
        steps, size, chances = (
            self.steps.having(np.maximum(self.steps.values, FAINTEST)),
            self.size,
            self._certain(start),
        )
        stepping = magnitude(count) * (1e-5 + 2e-9 * len(steps.values) + 5e-9 * size)
        squaring = count.bit_length() * (2e-5 + 5e-11 * size**3 + 1e-8 * size**2)
        if squaring < stepping and self.budget.affords(memory=32 * size**2):
            self.budget.require(f"{count:,} steps among {size:,} states", seconds=squaring / 4)
            return self._after_squaring(steps, start, count)
        self.budget.require(f"{count:,} steps among {size:,} states", seconds=stepping / 4)
        arriving, staying = steps.transposed(), steps.lengths == 0
        for _ in range(count):
            self.budget.tick()
            chances = kept_possible(arriving @ chances + chances * staying)
        return chances, self._errors(chances, count, self.rounding + (arriving.lengths.max() + 2) * ROUNDING)

    def _after_squaring(self, steps: Matrix, start: int, count: int) -> tuple[Floats, Floats]:
        chances = self._certain(start)
        power = np.diag((steps.lengths == 0) * 1.0)
        np.add.at(power, (steps.rows, steps.columns), steps.values)
        rounding, reached = self.rounding + 2 * (self.size + 2) * ROUNDING, steps.reached_from(np.array([start])) >= 0
        for bit in range(min(count.bit_length(), 64)):  # by then no bound is left
            self.budget.tick()
            # Every later row is an average of these rows, so once they agree, that is the answer.
            low, high = power[reached].min(axis=0), power[reached].max(axis=0)
            if (high - low <= high * rounding * 2**bit).all() and rounding * 2**bit < 1e-6:
                return (low + high) / 2, (high - low) / 2 + self._errors(high, 2**bit, rounding)
            if count >> bit & 1:
                chances = kept_possible(chances @ power)
            power = kept_possible(power @ power)
        return chances, self._errors(chances, count, rounding)

    def _errors(self, chances: Floats, count: int, rounding: float) -> Floats:
        share = magnitude(count) * rounding
        if share > 0.01:
            raise Unsettled(int(np.argmax(chances)))
        return 1.1 * share * chances + 2 * count * self.size**2 * FAINTEST
