"""The few figures that describe a distribution, and the words that say how far to trust it."""

from __future__ import annotations

from collections.abc import Iterable
from decimal import ROUND_UP, Context
from typing import NamedTuple

from diceql.base.estimate import Estimate, Exact
from diceql.base.figures import Missing
from diceql.output.content.intervals import is_value, simulation_text
from diceql.output.content.odds import Odds
from diceql.output.numbers import Number, decimal
from diceql.output.spelling import CELL_DIGITS, shown
from diceql.values.answer import Answer


class Summary(NamedTuple):
    """Each figure is None where the outcomes aren't numbers, and an end also where it isn't known."""

    mean: Number | Missing | None = None
    stddev: Number | Missing | None = None
    minimum: Exact | None = None
    median: Exact | None = None
    maximum: Exact | None = None


def summarise(odds: Odds) -> Summary:
    distribution = odds.distribution
    if not distribution.numeric:
        return Summary()
    if unknown_value(distribution):
        return Summary(Missing.UNKNOWN, 0)
    low, high = odds.ends()
    low, median, high = (int(x) if isinstance(x, bool) else x for x in (low, distribution.median(), high))
    return Summary(*mean_and_spread(distribution), low, median, high)


def mean_and_spread(distribution: Answer) -> tuple[Number | Missing, Number | Missing]:
    """Of numbers. Each has only the digits that its bounds support."""
    if distribution.exact:
        return distribution.mean(), distribution.stddev()
    mean, variance = distribution.moments()
    if isinstance(mean, Estimate) and is_value(distribution) and not (distribution.cut or distribution.trimmed):
        return distribution.value if mean.digits or distribution.sampled else Missing.UNKNOWN, 0
    return (
        mean if isinstance(mean, Missing) else distribution.mean(),
        variance if isinstance(variance, Missing) else distribution.stddev(),
    )


def roughness(distribution: Answer) -> str:
    """The bounds of the first estimate of which no digit is known, and which so reads as 0."""
    estimates = [] if distribution.sampled else distribution.estimates()
    return next((estimate.describe() for estimate in estimates if not estimate.digits), "")


def unknown_value(distribution: Answer) -> str:
    """What to write in place of a single number of which no digit is known; empty for any other result."""
    return roughness(distribution) if distribution.numeric and len(distribution) == 1 else ""


def range_text(low: Exact | None, high: Exact | None, estimate: bool, most: float = CELL_DIGITS) -> str:
    if low is None:
        return "unknown" if high is None else f"up to {shown(high, estimate, most)}"
    if high is None:
        return f"{shown(low, estimate, most)} and up"
    return shown(low, estimate, most) + ("" if low == high else f" to {shown(high, estimate, most)}")


def an_estimate(causes: Iterable[str]) -> str:
    listed = " and on ".join(dict.fromkeys(causes))
    return "an estimate, not a simulation" + (f": it rests on {listed}" if listed else "")


def caveat(*distributions: Answer) -> str:
    """Why the distributions aren't exact, and by how much; empty if they all are."""
    if simulation := simulation_text(distributions):
        others = caveat(*(each for each in distributions if not each.sampled))
        errors = [e.error for each in distributions if each.sampled and len(each) > 1 for e in each.estimates()]
        blur = f"; each outcome is ± {decimal(max(errors), 2)} at most" if errors else ""
        return f"not exact: {simulation}{blur}" + f"; another result is {others}" * bool(others)
    inexact = [distribution for distribution in distributions if not distribution.exact]
    reasons = [
        reason
        for reason, holds in (
            ("an endless process was cut", any(each.cut for each in inexact)),
            ("approximate", any(each.approximate for each in inexact)),
            ("the rarest outcomes are left out", any(each.trimmed for each in inexact)),
        )
        if holds
    ]
    bounds = [each.error_bound for each in inexact if each.error_bound is not None]
    if len(bounds) < len(inexact):
        rough = next(filter(None, map(roughness, inexact)), "")
        estimate = an_estimate(cause for each in inexact for cause in each.causes)
        return "not exact: " + "; ".join([estimate, *reasons, *[f"no digit is known of one {rough}"] * bool(rough)])
    if not reasons:
        return ""
    bound = Context(prec=1, rounding=ROUND_UP).create_decimal(repr(max(bounds)))
    return f"not exact: {', '.join(reasons)} (error at most {bound:g})"
