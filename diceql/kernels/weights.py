"""The table of outcomes and weights that every kernel takes and returns."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Any, Generic, TypeAlias, TypeVar, final

from diceql.base.estimate import Exact
from diceql.base.figures import UNKNOWN, Figure, Missing, Moments
from diceql.kernels import bigint
from diceql.limits import Budget, table_bytes

CUT = 1  # an endless process was stopped
TRIMMED = 2  # floats left out outcomes that are possible but negligible
SALTED = 4  # far outcomes were put in to look for an error, so no sum may shed its tails
TINY = 5e-324  # the float chance of an outcome that is possible but rounds to 0

# An int, or a float in a table of floats. Only `total` tells which, at run time, so no static type fits both.
Weight: TypeAlias = Any
Table = dict[Any, Weight]
Ends = tuple[Exact | None, Exact | None]  # the least and greatest possible outcome; None where endless or unknown

if TYPE_CHECKING:
    import typing_extensions

    _T = typing_extensions.TypeVar("_T", default=Any, covariant=True)
else:
    _T = TypeVar("_T", covariant=True)


def outcome_bits(outcome: object) -> int:
    """The size of a number or a tuple, for estimates."""
    if type(outcome) is int:
        return outcome.bit_length()
    if not isinstance(outcome, tuple):
        return outcome.numerator.bit_length() + outcome.denominator.bit_length() if type(outcome) is Fraction else 0
    places, level = 0, [outcome]
    while level:
        places += sum(map(len, level))
        level = [part for each in level for part in each if isinstance(part, tuple)]
    return 64 * places


def entry_bits(table: Table) -> int:
    """Judged by the outcomes at both ends, since either may be an end of a game among its states."""
    return max(outcome_bits(next(iter(table))), outcome_bits(next(reversed(table)))) if table else 0


class Source:
    """What is known of a roll apart from its table, which may be cut, in floats or never built.

    A truth counts as 1 or 0. Each method may say that it doesn't know.
    """

    depth = 0  # how many sources lie beneath this one

    def moments(self, budget: Budget) -> Moments:
        return UNKNOWN

    def mean(self, budget: Budget) -> Figure:
        """Worth overriding where the variance costs more."""
        return self.moments(budget).mean

    def ends(self) -> Ends:
        """Outcomes that it can have, not mere bounds."""
        return None, None

    def place(self, index: int) -> Source | None:
        """What is known of one place of a roll of tuples."""
        return None

    def capped(self, cap: int, budget: Budget) -> Weights[Exact] | None:
        """The exact table of the lower of the roll and `cap`, where that is known and not too large."""
        return None

    def has(self, outcome: int, budget: Budget) -> bool:
        """Whether the roll is known to be able to give it."""
        table = self.capped(outcome + 1, budget)
        return table is not None and outcome in table.table

    def power_mean(self, base: Exact, budget: Budget) -> Figure:
        """The mean of `base`, which is above 0, to the power of the roll."""
        return Missing.UNKNOWN


class LazyRoll(Source):
    """A numeric roll whose table is built only when needed. It is a term of a Linear, told apart by identity."""

    whole = False  # a promise that every outcome is an int

    def weights(self, budget: Budget) -> Weights[Exact]:
        """It may be asked for again, so a costly table is worth keeping."""
        raise NotImplementedError


class Known(Source):
    """Figures that are already worked out. It can be pickled."""

    def __init__(self, moments: Moments = UNKNOWN, ends: Ends = (None, None), places: Sequence[Known] = ()) -> None:
        self._moments, self._ends, self._places = moments, ends, places

    def place(self, index: int) -> Known | None:
        return self._places[index] if index < len(self._places) else None

    def moments(self, budget: Budget) -> Moments:
        return self._moments

    def ends(self) -> Ends:
        return self._ends


@final
class Weights(Generic[_T]):
    """Hashable outcomes, in no order, with weights above 0. Never changed once built.

    Weights are ints, or all floats with a `total` of 1.0. `lost` is the part of `total` that no outcome has, and
    `gaps` says why: so weight / total never overstates a chance, and lost / total bounds the error of any event.

    `rolls` is the number of equally likely rolls behind the table, or None where one roll decided which dice were
    rolled. It may differ from `total`, which leaves kernels free to scale.

    `extent` is the least and greatest possible outcome of a trimmed table, each None where unknown.

    `source` knows the true figures of a table that is cut or in floats. Whatever changes outcomes drops it.
    """

    __slots__ = ("extent", "gaps", "lost", "rolls", "source", "table", "total")

    def __init__(
        self,
        table: dict[_T, Weight],
        total: Weight,
        rolls: int | None = None,
        lost: Weight = 0,
        gaps: int = 0,
        extent: Ends = (None, None),
        source: Source | None = None,
    ) -> None:
        self.table = table
        self.total = total
        self.rolls = rolls
        self.lost = lost
        self.gaps = gaps
        self.extent = extent
        self.source = source

    @property
    def exact(self) -> bool:
        return not (self.gaps or self.lost) and type(self.total) is not float

    @property
    def floats(self) -> bool:
        return type(self.total) is float

    @property
    def bits(self) -> int:
        """The size of the largest possible weight."""
        return 64 if type(self.total) is float else int(self.total.bit_length())

    @property
    def memory(self) -> float:
        return table_bytes(len(self.table) + 2, self.bits + entry_bits(self.table))

    @property
    def lost_chance(self) -> float:
        return max(TINY, float(self.lost / self.total)) if self.gaps or self.lost else 0.0

    def with_table(self, table: Table) -> Weights:
        """The same weight, spread over other outcomes."""
        return Weights(table, self.total, self.rolls, self.lost, self.gaps)

    def with_rolls(self, rolls: int | None) -> Weights[_T]:
        return Weights(self.table, self.total, rolls, self.lost, self.gaps, self.extent, self.source)

    def with_source(self, source: Source | None) -> Weights[_T]:
        return Weights(self.table, self.total, self.rolls, self.lost, self.gaps, self.extent, source)

    def ends(self) -> Ends:
        """The least and greatest possible outcome of a numeric table, each None where trimming or a cut hid it."""
        if self.gaps:
            return self.extent if self.source is None else self.source.ends()
        numbers: Table = self.table
        return min(numbers, default=None), max(numbers, default=None)

    def to_floats(self) -> Weights[_T]:
        if self.floats:
            return self
        total = self.total
        table = {outcome: weight / total or TINY for outcome, weight in self.table.items()}
        return Weights(table, 1.0, None, self.lost_chance, self.gaps, self.extent, self.source)

    def to_ints(self, bits: int = 80) -> Weights[_T]:
        """Float weights as ints, for a kernel that has no float form. The result of that kernel is not exact."""
        if not self.floats:
            return self
        table = {outcome: int(math.ldexp(chance, bits)) or 1 for outcome, chance in self.table.items()}
        rounded = sum(not math.ldexp(chance, bits).is_integer() for chance in self.table.values())
        lost = math.ceil(math.ldexp(self.lost, bits)) + 2 * rounded
        gaps = self.gaps | (TRIMMED if rounded else 0)
        return Weights(table, sum(table.values()) + lost, None, lost, gaps, self.extent)


def certain(outcome: object, rolls: int | None = 1) -> Weights:
    return Weights({outcome: 1}, 1, rolls)


def counted(table: Table) -> Weights:
    """Outcomes weighted by how many equally likely rolls give them."""
    total = sum(table.values())
    return Weights(table, total, total)


def uniform(low: int, high: int, budget: Budget) -> Weights[int]:
    size = high - low + 1
    if size > 1000 or high.bit_length() > 64:
        require_table(size, max(low.bit_length(), high.bit_length()), budget)
    return Weights(dict.fromkeys(range(low, high + 1), 1), size, size)


def require_table(entries: float, bits: float, budget: Budget, seconds: float = 0) -> None:
    memory = table_bytes(entries, bits)
    seconds += memory * 5e-10
    if not budget.affords(seconds=seconds, memory=memory):
        budget.require(describe_table(entries), seconds=seconds, memory=memory)


def describe_table(entries: float) -> str:
    return (
        f"a table of {entries:,.0f} outcomes" if entries < 1e12 else f"a table of 10^{math.log10(entries):.0f} outcomes"
    )


def spread(start: int, step: int, weights: Sequence[Weight], budget: Budget) -> Table:
    """The table of a dense run of weights, without its zeros."""
    outcomes = range(start, start + step * len(weights), step)
    if abs(step) < 2**32 and abs(start) < 2**64 and all(weights):
        return dict(zip(outcomes, weights, strict=True))
    require_table(len(weights), start.bit_length() + step.bit_length(), budget)
    table: Table = {}
    # Paced, because outcomes a multiple of 2^61 - 1 apart share a hash and make a dict quadratic.
    for batch in budget.paced(zip(outcomes, weights, strict=True)):
        table.update(pair for pair in batch if pair[1])
    return table


def rolls_product(parts: Iterable[Weights], budget: Budget) -> int | None:
    rolls = 1
    for part in parts:
        if part.rolls is None:
            return None
        rolls = bigint.multiply(rolls, part.rolls, budget)
    return rolls


def joined(table: Table, a: Weights, b: Weights, budget: Budget) -> Weights:
    """The weights of a table that was built from every pair of outcomes of two independent rolls."""
    gaps = a.gaps | b.gaps
    if a.floats:
        if not all(table.values()):
            table = {outcome: chance or TINY for outcome, chance in table.items()}
        return Weights(table, 1.0, None, a.lost + b.lost - a.lost * b.lost, gaps)
    total = bigint.multiply(a.total, b.total, budget)
    lost = total - bigint.multiply(a.total - a.lost, b.total - b.lost, budget) if a.lost or b.lost else 0
    return Weights(table, total, rolls_product((a, b), budget), lost, gaps)


def repeated(table: Table, die: Weights, count: int, budget: Budget) -> Weights:
    """The weights of a table that was built from every roll of `count` dice with int weights."""
    total = bigint.power(die.total, count, budget)
    lost = total - bigint.power(die.total - die.lost, count, budget) if die.lost else 0
    rolls = total if die.rolls == die.total else None if die.rolls is None else bigint.power(die.rolls, count, budget)
    return Weights(table, total, rolls, lost, die.gaps if lost else 0)


def alike(a: Weights, b: Weights, budget: Budget) -> tuple[Weights, Weights]:
    """Both as ints or both as floats, ready to be multiplied."""
    if a.floats or b.floats or budget.prefers_floats(a.bits + b.bits):
        return a.to_floats(), b.to_floats()
    return a, b


def reduced(weights: Weights[_T], budget: Budget) -> Weights[_T]:
    """In lowest terms."""
    if weights.floats:
        return weights
    factor = bigint.common_factor(weights.total, weights.table.values(), budget)
    return weights if factor == 1 else _rescaled(weights, 1, factor, budget)


def as_counts(weights: Weights[_T], budget: Budget) -> Weights[_T]:
    """As the language defines weights: true counts of rolls where there are such, else in lowest terms."""
    if weights.rolls is None or weights.gaps:
        return reduced(weights, budget)
    if weights.rolls == weights.total:
        return weights
    scale = bigint.fraction(weights.rolls, weights.total, budget)
    return _rescaled(weights, scale.numerator, scale.denominator, budget)


def _rescaled(weights: Weights[_T], numerator: int, denominator: int, budget: Budget) -> Weights[_T]:
    def scale(weight: int) -> int:
        return bigint.multiply(bigint.divide(weight, denominator, budget)[0], numerator, budget)

    require_table(len(weights.table), weights.bits + numerator.bit_length(), budget)
    table = {outcome: scale(weight) for batch in budget.paced(weights.table.items(), 64) for outcome, weight in batch}
    total, lost = scale(weights.total), scale(weights.lost)
    return Weights(table, total, weights.rolls, lost, weights.gaps, weights.extent, weights.source)
