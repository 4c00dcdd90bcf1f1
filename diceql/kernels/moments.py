"""Means, variances and their square roots, for weights whose outcomes are numbers."""

from __future__ import annotations

import math
from fractions import Fraction
from operator import mul
from typing import Any

from diceql.kernels import bigint
from diceql.kernels.weights import Weights
from diceql.limits import Budget


def _scaled(weights: Weights, budget: Budget | None) -> tuple[list[int], int]:
    """The outcomes as ints over a common denominator."""
    outcomes, denominator = list(weights.table), 1
    if set(map(type, outcomes)) - {int}:
        for part in {outcome.denominator for outcome in outcomes}:
            denominator = math.lcm(denominator, part)
            if budget:
                budget.require("this mean", memory=len(outcomes) * denominator.bit_length() / 4)
        outcomes = [outcome.numerator * (denominator // outcome.denominator) for outcome in outcomes]
    return outcomes, denominator


def _float_sum(outcomes: list[int], weights: Weights, power: int) -> Fraction:
    """The weighted mean of the outcomes to a power."""
    chances = weights.table.values()
    try:
        found = math.fsum(map(mul, chances, outcomes if power == 1 else map(mul, outcomes, outcomes)))
        return Fraction(found) / Fraction(math.fsum(chances))
    except (OverflowError, ValueError):
        whole = weights.to_ints(1000)
        total = sum(weight * outcome**power for outcome, weight in zip(outcomes, whole.table.values(), strict=True))
        return bigint.fraction(total, whole.total - whole.lost)


def mean(weights: Weights, budget: Budget | None = None) -> Fraction:
    outcomes, denominator = _scaled(weights, budget)
    if weights.floats:
        centre = outcomes[_peak(weights)]
        return (centre + _float_sum([outcome - centre for outcome in outcomes], weights, 1)) / denominator
    total = sum(map(mul, outcomes, weights.table.values()))
    return bigint.fraction(total, denominator * (weights.total - weights.lost), budget)


def variance(weights: Weights, budget: Budget | None = None) -> Fraction:
    outcomes, denominator = _scaled(weights, budget)
    if weights.floats:
        centre = outcomes[_peak(weights)]
        outcomes = [outcome - centre for outcome in outcomes]
        return (
            max(Fraction(0), _float_sum(outcomes, weights, 2) - _float_sum(outcomes, weights, 1) ** 2) / denominator**2
        )
    if budget:
        size = max(map(int.bit_length, outcomes))
        budget.require("this variance", seconds=len(outcomes) * 1e-8 * (size / 30) ** 1.585)
    first = second = 0
    for outcome, weight in zip(outcomes, weights.table.values(), strict=True):
        term = outcome * weight
        first += term
        second += outcome * term
    found = weights.total - weights.lost
    if budget:
        numerator = bigint.multiply(second, found, budget) - bigint.multiply(first, first, budget)
        return bigint.fraction(numerator, bigint.power(found * denominator, 2, budget), budget)
    return bigint.fraction(second * found - first * first, (found * denominator) ** 2)


def _peak(weights: Weights) -> int:
    chances: list[Any] = list(weights.table.values())
    return chances.index(max(chances))


def square_root(number: Fraction | int) -> tuple[Fraction, bool]:
    """The root to at least 20 digits, and whether that is exact."""
    top, bottom = bigint.square_root(number.numerator), bigint.square_root(number.denominator)
    if top * top == number.numerator and bottom * bottom == number.denominator:
        return bigint.fraction(top, bottom), True
    shift = 70 - (number.numerator.bit_length() - number.denominator.bit_length()) // 2
    if shift >= 0:
        return Fraction(math.isqrt((number.numerator << 2 * shift) // number.denominator), 1 << shift), False
    return Fraction(math.isqrt(number.numerator // (number.denominator << -2 * shift)) << -shift), False
