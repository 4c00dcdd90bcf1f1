"""Fractions and linear equations in them: Python's for a small graph, and flint's where loading it pays."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from typing import cast

from diceql.limits import Budget
from diceql.solve.answers import Chances
from diceql.solve.elimination import eliminate
from diceql.solve.graph import Rational

_FLINT_EDGES = 1500


class Arithmetic:
    """flint's fractions are typed as Python's, whose operators they share. The two kinds must never meet."""

    def __init__(self, edges: int, budget: Budget) -> None:
        self.budget = budget
        self.ratio: Callable[[int, int], Fraction] = Fraction
        self._lcm: Callable[[int, int], int] = math.lcm
        if edges > _FLINT_EDGES:
            import flint

            self.ratio = cast("Callable[[int, int], Fraction]", flint.fmpq)
            self._lcm = cast("Callable[[int, int], int]", flint.fmpz.lcm)
        self.zero, self.one = self.ratio(0, 1), self.ratio(1, 1)

    def of(self, number: Rational) -> Rational:
        """A number of the graph's, fit to meet ours."""
        return number if type(number) is int else self.ratio(number.numerator, number.denominator)

    def average(self, terms: Iterable[tuple[int, Fraction]], total: int) -> Fraction:
        """The weighted sum over `total`. It reduces once, since reducing is most of the cost of adding."""
        top, bottom = self.zero.numerator, self.zero.denominator
        for weight, number in terms:
            below = number.denominator
            times, rest = divmod(bottom, below)
            if rest:
                common = self._lcm(bottom, below)
                top, bottom, times = top * (common // bottom), common, common // below
            top += number.numerator * (times * weight)
        return self.ratio(top, bottom * total)

    def solve(self, rows: dict[int, dict[int, Fraction]], constants: dict[int, Fraction]) -> dict[int, Fraction]:
        return eliminate(rows, constants, self._solve_densely, self.budget)

    def _solve_densely(self, matrix: list[list[Fraction | int]], constants: list[Fraction]) -> list[Fraction]:
        import flint

        size = len(matrix)
        height = sum(max(map(bits_of, row)) + math.log2(size) for row in matrix)
        bits = height + max(map(bits_of, constants))
        seconds = size**3 * 1e-10 + size**2 * (3e-7 + bits * 1e-10 * (1 + height / size / 64))
        self.budget.require(f"solving {size:,} linked states", seconds=seconds, memory=size * (100 * size + 2 * bits))
        left, right = (
            flint.fmpq_mat([[flint.fmpq(each.numerator, each.denominator) for each in row] for row in rows])
            for rows in (matrix, [[constant] for constant in constants])
        )
        return [self.ratio(int(each.p), int(each.q)) for each in left.solve(right).entries()]

    def chances(self, shares: Mapping[int, Fraction]) -> Chances:
        total = self.one.denominator
        for share in shares.values():
            total = self._lcm(total, share.denominator)
            self.budget.require("this table", memory=len(shares) * total.bit_length() / 7)
        weights = {state: int(share.numerator * (total // share.denominator)) for state, share in shares.items()}
        return Chances(weights, int(total), {})


def bits_of(number: Rational) -> int:
    return max(number.numerator.bit_length(), number.denominator.bit_length())


def plain(number: Fraction) -> Fraction:
    """Python's own fraction."""
    return number if type(number) is Fraction else Fraction(int(number.numerator), int(number.denominator))
