"""What is known of a roll that is built from cut or approximate ones, worked out from its parts and not its table."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from typing import final

from diceql.base.estimate import Estimate, Exact
from diceql.base.figures import UNKNOWN, Figure, Missing, Moments
from diceql.kernels.weights import Ends, Known, Source, Table, Weights
from diceql.limits import Budget

_DEEPEST = 40  # sources answer by recursion, and hold on to their parts
_SHORT_POWER_BITS = 100_000


@final
class Derived(Source):
    """Each answer comes from a formula, once: the parts of a recursive function's result are shared."""

    def __init__(
        self,
        ends: Ends = (None, None),
        moments: Callable[[Budget], Moments] = lambda _: UNKNOWN,
        capped: Callable[[int, Budget], Weights | None] = lambda *_: None,
        power_mean: Callable[[Exact, Budget], Figure] = lambda *_: Missing.UNKNOWN,
        has: Callable[[int], bool] | None = None,
    ) -> None:
        self._has = has
        self._ends, self._find_moments, self._find_capped, self._find_power_mean = ends, moments, capped, power_mean
        self._moments: Moments | None = None
        self._capped: dict[int, Weights | None] = {}
        self._power_means: dict[Exact, Figure] = {}

    def ends(self) -> Ends:
        return self._ends

    def moments(self, budget: Budget) -> Moments:
        if self._moments is None:
            self._moments = self._find_moments(budget)
        return self._moments

    def capped(self, cap: int, budget: Budget) -> Weights[Exact] | None:
        if cap not in self._capped:
            self._capped[cap] = self._find_capped(cap, budget)
        return self._capped[cap]

    def has(self, outcome: int, budget: Budget) -> bool:
        return self._has(outcome) if self._has else super().has(outcome, budget)

    def power_mean(self, base: Exact, budget: Budget) -> Figure:
        if base not in self._power_means:
            self._power_means[base] = self._find_power_mean(base, budget)
        return self._power_means[base]


def depth_of(parts: Iterable[Weights]) -> int:
    return max((part.source.depth for part in parts if part.source is not None), default=0)


def sourced(result: Weights, beneath: int, source: Source, budget: Budget) -> Weights:
    """The result with a source that rests on so many others. One that lies too deep keeps only its figures."""
    source.depth = 1 + beneath
    return result.with_source(source if source.depth < _DEEPEST else Known(source.moments(budget), source.ends()))


def all_numbers(weights: Weights) -> bool:
    return set(map(type, weights.table)) <= {int, Fraction}


def is_known(roll: Weights) -> bool:
    """Whether a source may be built on it."""
    return (roll.exact or roll.source is not None) and bool(roll.table) and all_numbers(roll)


def at_most(roll: Weights[Exact], cap: Exact) -> Weights[Exact]:
    table: Table = {}
    for outcome, weight in roll.table.items():
        outcome = min(outcome, cap)
        table[outcome] = table.get(outcome, 0) + weight
    return roll.with_table(table)


def capped(roll: Weights[Exact], cap: int, budget: Budget) -> Weights[Exact] | None:
    if roll.exact:
        return at_most(roll, cap)
    return None if roll.source is None else roll.source.capped(cap, budget)


def power_sum(table: Table, base: Exact) -> Exact | None:
    """The sum of each weight times `base` to its outcome; None unless those are short ints."""
    most = min(_SHORT_POWER_BITS, 100 * _SHORT_POWER_BITS // (len(table) + 1)) // _bits(base)
    if any(type(outcome) is not int or abs(outcome) > most for outcome in table):
        return None
    total: Exact = sum(weight * Fraction(base) ** outcome for outcome, weight in table.items())
    return total


def power_mean(roll: Weights[Exact], base: Exact, budget: Budget) -> Figure:
    if not roll.exact:
        return Missing.UNKNOWN if roll.source is None else roll.source.power_mean(base, budget)
    total = power_sum(roll.table, base)
    return Missing.UNKNOWN if total is None else Fraction(total, roll.total)


def raised(figure: Figure, exponent: int) -> Figure:
    """A figure above 0 to a whole power, where that stays short."""
    if isinstance(figure, Missing) or exponent == 1:
        return figure
    if isinstance(figure, Estimate) or _bits(figure) * abs(exponent) > _SHORT_POWER_BITS:
        return Missing.UNKNOWN
    return Fraction(figure) ** exponent


def _bits(number: Exact) -> int:
    return max(number.numerator.bit_length(), number.denominator.bit_length())


def each_end(formula: Callable[..., Exact], *ends: Ends) -> Ends:
    """For a formula that never falls as any of its arguments rises."""
    low, high = (None if None in side else formula(*side) for side in zip(*ends, strict=True))
    return low, high


def outer_ends(all_ends: Sequence[Ends]) -> Ends:
    return each_end(lambda *side: min(side), *all_ends)[0], each_end(lambda *side: max(side), *all_ends)[1]


def extreme_ends(a: Ends, b: Ends, highest: bool) -> Ends:
    """Of the higher or lower of two rolls. On the side that it pushes away from, one bounded roll bounds it."""
    pick = max if highest else min
    near = pick((end for end in (a[not highest], b[not highest]) if end is not None), default=None)
    far = each_end(pick, a, b)[highest]
    return (near, far) if highest else (far, near)


def product_ends(a: Ends, b: Ends) -> Ends:
    def widened(ends: Ends) -> tuple[Exact | float, Exact | float]:
        return -math.inf if ends[0] is None else ends[0], math.inf if ends[1] is None else ends[1]

    def times(x: Exact | float, y: Exact | float) -> Exact | float:
        if not (isinstance(x, float) or isinstance(y, float)):
            return x * y
        return 0 if not (x and y) else math.inf if (x > 0) == (y > 0) else -math.inf

    corners = [times(x, y) for x in widened(a) for y in widened(b)]
    low, high = (None if isinstance(end, float) else end for end in (min(corners), max(corners)))
    return low, high
