"""Figures that are not exact, as Python users get them: with only the digits that their bounds support."""

from __future__ import annotations

import math
from fractions import Fraction

from diceql.base.estimate import Estimate, Exact, bounds
from diceql.base.figures import UNKNOWN, Figure, Missing, Moments
from diceql.errors import EvaluationError
from diceql.kernels import moments
from diceql.kernels.weights import CUT, TRIMMED, Weights
from diceql.values.record import like

_FIGURE_DIGITS, _CHANCE_DIGITS = 15, 13
_LEAST_MEAN_DIGITS, _LEAST_VARIANCE_DIGITS = 7, 4
ON_A_CUT, ON_FLOATS, ON_A_ROOT = "an endless roll that was cut", "chances in floats", "an irrational root"


class RoughChance(float):
    """A float that prints only its known digits, or else the bound that it lies below."""

    decimals: int

    def __new__(cls, chance: float, decimals: int = 0) -> RoughChance:
        made = super().__new__(cls, chance)
        made.decimals = decimals
        return made

    def __repr__(self) -> str:
        bound = 100 * 10.0**-self.decimals
        return f"<{bound:.0e}" if self < bound / 2 else repr(known_digits(self, self.decimals))


def causes_in(weights: Weights) -> list[str]:
    """Of an estimate that is made from the table."""
    return [ON_A_CUT] * bool(weights.gaps & CUT) + [ON_FLOATS] * bool(weights.floats or weights.gaps & TRIMMED)


def known_decimals(weights: Weights) -> int:
    """The decimal place at which the chances of an inexact table start to be in doubt."""
    doubt = moments.doubt(weights) or Fraction(1)
    return math.ceil(math.log10(doubt.denominator) - math.log10(doubt.numerator))


def known_digits(chance: float, decimals: int) -> float:
    return float(f"{round(chance, decimals):.{_CHANCE_DIGITS}g}")


def settled(figure: Figure, wanted: str) -> Exact:
    if figure is Missing.NONE:
        raise EvaluationError(f"this roll has no {wanted}: its rare outcomes grow too fast", hint="use quantile()")
    if figure is Missing.UNKNOWN:
        raise EvaluationError(
            f"the {wanted} of this roll could not be settled",
            hint="unlisted outcomes may decide it; use quantile(), give the roll a depth, or ask in one program",
        )
    return figure.rounded(_FIGURE_DIGITS) if isinstance(figure, Estimate) else figure


def moments_behind(weights: Weights, bounded: Weights, estimates: list[Estimate]) -> Moments:
    """`weights` has the rounded outcomes of `bounded`."""
    if estimates and len(bounded.table) == 1 and not bounded.gaps:
        return Moments(estimates[0], 0)
    if bounded.source is not None or not estimates:
        return presentable(moments.true_moments(bounded), weights)
    slip = max(max(each.high - each.rounded(), each.rounded() - each.low) for each in estimates)
    return presentable(moments.blurred(moments.true_moments(weights), slip), weights)


def presentable(figures: Moments, weights: Weights) -> Moments:
    """Without a figure that has too few digits to pass for a number. A mean near 0 is judged against the spread."""
    mean, variance = figures
    if isinstance(variance, Estimate) and variance.digits < _LEAST_VARIANCE_DIGITS:
        variance = Missing.UNKNOWN
    if isinstance(mean, Estimate) and mean.digits < _LEAST_MEAN_DIGITS:
        slight = not isinstance(variance, Missing) and (mean.error * 10**_LEAST_MEAN_DIGITS) ** 2 < bounds(variance)[0]
        if not (slight and min(weights.table) < 0 < max(weights.table)):
            return UNKNOWN
    return Moments(mean, variance)


def lack(figures: Moments, subject: str) -> str:
    """What there is to say of a mean or a spread that is missing."""
    mean, variance = figures
    if mean is Missing.NONE:
        return f"{subject} has no mean and no spread: its rare outcomes grow too fast"
    if mean is Missing.UNKNOWN:
        return f"the mean of {subject} is left out: outcomes beyond those listed may decide it"
    if variance is Missing.NONE:
        return f"{subject} has no standard deviation: its rare outcomes grow too fast"
    if variance is Missing.UNKNOWN:
        return f"the standard deviation of {subject} is left out: outcomes beyond those listed may decide it"
    return ""


def rounded(outcome: object) -> object:
    if isinstance(outcome, tuple):
        return like(outcome, map(rounded, outcome))
    return outcome.rounded() if isinstance(outcome, Estimate) else outcome


def estimates_in(outcome: object) -> list[Estimate]:
    if isinstance(outcome, tuple):
        return [estimate for place in outcome for estimate in estimates_in(place)]
    return [outcome] if isinstance(outcome, Estimate) else []
