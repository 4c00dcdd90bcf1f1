"""What the trials of a simulation show: each figure as an interval that holds the truth for 95% of all seeds."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from fractions import Fraction
from itertools import accumulate
from typing import NamedTuple, TypeVar

from diceql.base.estimate import Estimate, Exact, between, simplest
from diceql.base.figures import UNKNOWN, Missing, Moments
from diceql.values.record import like

_T = TypeVar("_T")

Z = 1.959963984540054  # the normal curve has 95% within so many standard deviations
NEVER_SEEN = 3  # an event with a chance of this many in all the trials comes up for 95% of seeds
RARE_GAMES = "a few rare games decide it"
_LEAST_DECIDING = 20  # trials that a spread must rest on


class Sampling(NamedTuple):
    """Of a result that rests on a simulation."""

    trials: int
    kept: int  # those that met its conditions; its intervals are as wide as so many give
    is_tally: bool = True  # its chances are shares of the trials; else only its outcomes come from them

    def beside(self, other: Sampling | None) -> Sampling:
        """For what is made of both. Their errors may add up, since they can have the same random numbers."""
        if other is None or not (self.is_tally and other.is_tally):
            return other if other and other.is_tally else self
        return Sampling(min(self.trials, other.trials), max(1, int((self.kept**-0.5 + other.kept**-0.5) ** -2)))


class SampledChance(float):
    """The share of the trials. `low` and `high` are its interval, and it prints only the digits that they support."""

    low: float
    high: float

    def __new__(cls, share: float, low: float = 0, high: float = 1) -> SampledChance:
        made = super().__new__(cls, share)
        made.low, made.high = low, high
        return made

    def __repr__(self) -> str:
        if float(self) in (0, 1):
            return f">{self.low:.15g}" if self else f"<{self.high:.2g}"
        return repr(round(float(self), decimals((self.high - self.low) / 2)))


def chance_between(share: float, kept: int) -> tuple[float, float]:
    """Wilson's interval."""
    if share in (0, 1):
        edge = min(1.0, NEVER_SEEN / kept)
        return (1 - edge, 1.0) if share else (0.0, edge)
    pull = Z * Z / kept
    middle, half = share + pull / 2, math.sqrt(pull * share * (1 - share) + pull * pull / 4)
    return max(0.0, (middle - half) / (1 + pull)), min(1.0, (middle + half) / (1 + pull))


def chance(share: float, kept: int) -> Estimate:
    return Estimate(*(simplest(Fraction(end)) for end in chance_between(share, kept)))


def moments(table: Mapping[Exact, float], kept: int) -> Moments:
    """Of numbers with these weights. A figure is unknown where a few rare games decide it."""
    total = sum(table.values())
    shares = [weight / total for weight in table.values()]
    if table.keys() <= {0, 1}:
        share = chance(table.get(1, 0) / total, kept)
        nearest = min(max(Fraction(1, 2), share.low), share.high)
        return Moments(share, between(min(end * (1 - end) for end in (share.low, share.high)), nearest * (1 - nearest)))
    if kept < _LEAST_DECIDING:
        return UNKNOWN
    base = max(table, key=table.__getitem__)
    if len(table) == 1:  # what never came up is taken to differ by no more than its own size
        doubt = max(1, base, -base) * Fraction(NEVER_SEEN, kept)
        return Moments(Estimate(base - doubt, base + doubt), Estimate(0, doubt * max(1, base, -base)))
    unit = Fraction(max(max(table) - base, base - min(table)))  # so that floats hold numbers of any size
    scaled = [float((outcome - base) / unit) for outcome in table]
    centre, low, high, deciding = _mean(scaled, shares, kept)
    if deciding < min(_LEAST_DECIDING, kept / 10):
        return UNKNOWN
    mean = Estimate(base + unit * Fraction(low), base + unit * Fraction(high))
    spread, least, most, deciding = _mean([(each - centre) ** 2 for each in scaled], shares, kept)
    if deciding < min(_LEAST_DECIDING, kept / 10) and most - least > spread / 10:
        return Moments(mean, Missing.UNKNOWN)
    most += ((high - low) / 2) ** 2  # the distances are from the trials' own mean
    return Moments(mean, Estimate(unit * unit * Fraction(max(0.0, least)), unit * unit * Fraction(most)))


def _mean(values: Sequence[float], shares: Sequence[float], kept: int) -> tuple[float, float, float, float]:
    """With its interval, which leans as the values do, and about how many trials their spread rests on."""
    centre = math.fsum(value * share for value, share in zip(values, shares, strict=True))
    second, third, fourth = (
        math.fsum((value - centre) ** power * share for value, share in zip(values, shares, strict=True))
        for power in (2, 3, 4)
    )
    if not fourth:
        return centre, centre, centre, kept
    width = Z + (Z**3 + Z) / (4 * max(1, kept - 1))  # nearly Student's
    pull = width * width / max(1, kept - 1)
    lean = pull * third / second / 2
    half = math.sqrt(pull * second + lean * lean)
    return centre, centre + lean - half, centre + lean + half, kept * second * second / fourth


def quantile_between(
    ascending: Sequence[_T], weights: Sequence[float], share: float, kept: int
) -> tuple[_T, _T] | None:
    """None where too few trials lie beyond it."""
    half = Z * math.sqrt(share * (1 - share) / kept) + 1 / kept
    if share - half <= 0 or share + half >= 1:
        return None
    running = list(accumulate(weights))
    low, high = (ascending[bisect_left(running, end * running[-1])] for end in (share - half, share + half))
    return low, high


def gap_error(kept: int) -> float:
    """No at-least chance is off by more, for 97.5% of seeds (Dvoretzky, Kiefer and Wolfowitz)."""
    return math.sqrt(math.log(2 / 0.025) / (2 * kept))


def decimals(error: Exact | float) -> int:
    """The decimal place of the second digit of an error."""
    top, bottom = Fraction(error).as_integer_ratio()
    return 1 - math.floor(math.log10(top) - math.log10(bottom))


def rounded(outcome: object) -> object:
    """Each estimate as its middle, to the second digit of its error."""
    if isinstance(outcome, tuple):
        return like(outcome, map(rounded, outcome))
    return simplest(round(outcome.number, decimals(outcome.error))) if isinstance(outcome, Estimate) else outcome
