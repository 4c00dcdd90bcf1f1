"""A sum of dice that is not worked out until its whole table is needed: its mean or one tail costs far less."""

from __future__ import annotations

import math
from fractions import Fraction
from functools import reduce
from typing import final

from diceql.base import figures
from diceql.base.estimate import Bounded, Exact, simplest
from diceql.base.figures import Figure, Missing, Moments
from diceql.kernels import bigint, counting, lattice, moments, sources, sums
from diceql.kernels.combine import mapped
from diceql.kernels.sums import Uniform
from diceql.kernels.weights import CUT, Ends, LazyRoll, Source, Weights, certain, reduced
from diceql.limits import Budget, magnitude

_CAPPED_BITS = 3e7  # in a whole table, past which a chance is estimated and not found exactly
_LISTED_SIDES = 1000
_TILTED_SIDES = 100_000
_TILTED_DICE = 10**15

Term = Weights | Uniform | LazyRoll
Terms = dict[tuple[Term, int], int]  # (die, what its faces are multiplied by): how many


@final
class Linear(Source):
    """`offset` plus independent rolls: dice with int faces, and lazy rolls of any numbers."""

    def __init__(self, terms: Terms, offset: int = 0) -> None:
        self.terms = terms
        self.offset = offset
        self._weights: Weights | None = None

    def scaled(self, factor: int, budget: Budget) -> Linear:
        """`factor` is not 0."""
        terms = {(die, bigint.multiply(scale, factor, budget)): count for (die, scale), count in self.terms.items()}
        return Linear(terms, bigint.multiply(self.offset, factor, budget))

    def weights(self, budget: Budget) -> Weights:
        if self._weights is None:
            parts = [(_times(die, scale, budget), count) for (die, scale), count in self.terms.items()]
            if any(isinstance(die, LazyRoll) for die, _ in self.terms):
                tables = [(sums.expanded(die, budget), count) for die, count in parts]
                table = sums.affine(lattice.total_of_numbers(tables, budget), 1, self.offset, budget)
            else:
                table = sums.total_of(parts, budget, self.offset)
            if not table.exact:
                source = Linear(self.terms, self.offset)  # not itself, so that no circle keeps the table alive
                table = sources.sourced(table, self.nesting(), source, budget)
            self._weights = table
        return self._weights

    def tables(self) -> list[tuple[Weights, int]]:
        """The dice that are tables already, with their counts."""
        return [(die, count) for (die, _), count in self.terms.items() if isinstance(die, Weights)]

    def is_endless(self) -> bool:
        """Whether its table may be cut."""
        return any(
            None in die.ends() if isinstance(die, LazyRoll) else isinstance(die, Weights) and die.gaps & CUT
            for die, _ in self.terms
        )

    def nesting(self) -> int:
        """How many sources lie beneath it."""
        beneath = (die.source if isinstance(die, Weights) else die for die, _ in self.terms)
        return max((source.depth for source in beneath if isinstance(source, Source)), default=0)

    def is_whole(self) -> bool:
        return all(die.whole for die, _ in self.terms if isinstance(die, LazyRoll))

    def capped(self, cap: int, budget: Budget) -> Weights | None:
        low = self.end(highest=False)
        if low is None:
            return None
        if cap <= low:
            return certain(cap, None)
        budget = budget.part(floats=False)
        room = math.ceil(cap - low)  # every term is counted from its least, so none that passes this can come back

        def plus(a: Weights, b: Weights) -> Weights:
            if min(room, len(a.table) * len(b.table)) * (a.bits + b.bits) > _CAPPED_BITS:
                raise _TooLarge
            return reduced(sources.at_most(lattice.total_of_numbers([(a, 1), (b, 1)], budget), room), budget)

        total = certain(0, None)
        try:
            for (die, scale), count in self.terms.items():
                total = plus(total, sums.by_doubling(_above_least(die, scale, room, budget), count, plus))
        except _TooLarge:
            return None
        return mapped(total, lambda above: simplest(min(cap, low + above)), budget)

    def has(self, outcome: int, budget: Budget) -> bool:
        low, high = self.ends()
        if all(abs(scale) == 1 and _has_no_holes(die) for die, scale in self.terms):
            return low is not None and high is not None and low <= outcome <= high
        for term, count in self.terms.items():  # one term goes far, and the others are at one of their ends
            others = Linear({other: dice for other, dice in self.terms.items() if other != term}, self.offset)
            for share, left in (divmod(outcome - end, term[1]) for end in others.ends() if end is not None):
                if not left and _can_total(term[0], count, int(share), budget):
                    return True
        return False

    def power_mean(self, base: Exact, budget: Budget) -> Figure:
        factors = [sources.raised(base, self.offset)]
        for (die, scale), count in self.terms.items():
            each = sources.raised(base, scale)
            if not isinstance(each, int | Fraction) or (isinstance(die, Uniform) and die.sides > _LISTED_SIDES):
                return Missing.UNKNOWN
            if isinstance(die, LazyRoll):
                each = die.power_mean(each, budget)
            else:
                each = sources.power_mean(sums.expanded(die, budget), each, budget)
            factors.append(sources.raised(each, count))
        return figures.product(factors)

    def moments(self, budget: Budget) -> Moments:
        parts = [Moments(self.offset, 0)] if self.offset or not self.terms else []
        for (die, scale), count in self.terms.items():
            bigint.require_number(2 * scale.bit_length(), budget)
            parts.append(moments_of(die, budget).scaled(scale, count))
        return reduce(Moments.plus, parts)

    def mean(self, budget: Budget) -> Figure:
        doubled, means = 2 * self.offset, list[tuple[Exact, Figure]]()
        for (die, scale), count in self.terms.items():
            if isinstance(die, Uniform):
                doubled += scale * count * (die.low + die.high)
            else:
                means.append(
                    (scale * count, moments.true_mean(die, budget) if isinstance(die, Weights) else die.mean(budget))
                )
        return figures.weighted([(1, Fraction(doubled, 2)), *means]) if means else Fraction(doubled, 2)

    def ends(self) -> Ends:
        return self.end(highest=False), self.end(highest=True)

    def end(self, highest: bool) -> Exact | None:
        total: Exact = self.offset
        for (die, scale), count in self.terms.items():
            face = (die if isinstance(die, Uniform) else die.ends())[highest == (scale > 0)]
            if face is None:
                return None
            total += count * scale * face
        return total

    def with_finite_terms(self, cap: int, budget: Budget) -> Linear | None:
        """A sum of finite dice that is the same wherever either is below the cap."""
        low = self.end(highest=False)
        if not isinstance(low, int) or not self.is_whole() or cap - low > _TILTED_SIDES:
            return None
        try:
            room, exactly = max(1, cap - low), budget.part(floats=False)
            return Linear({(_above_least(*term, room, exactly), 1): count for term, count in self.terms.items()}, low)
        except _TooLarge:
            return None

    def far_chance(self, bound: int, above: bool, only: bool, budget: Budget) -> Bounded | None:
        """The chance of a rare total from `bound` outward, or `only` that total; None unless the dice are exact."""
        from diceql.kernels.floats import tails

        sign, dice = 1 if above else -1, []
        for (die, scale), count in self.terms.items():
            faces = sums.expanded(_times(die, sign * scale, budget), budget)
            if not (faces.exact and self.is_whole()) or len(faces.table) > _TILTED_SIDES or count > _TILTED_DICE:
                return None
            dice.append((faces, count))
        least = sign * (bound - self.offset)
        if least > sum(count * max(die.table) for die, count in dice):
            return 0
        return tails.chance_from(dice, least, only, budget)

    def as_equal_dice(self) -> tuple[int, int, int] | None:
        """The count, sides and least total, if this is so many dice with the same number of consecutive faces."""
        dice, sides, least = 0, 0, self.offset
        for (die, scale), count in self.terms.items():
            if not isinstance(die, Uniform) or abs(scale) != 1 or sides not in (0, die.sides):
                return None
            dice, sides = dice + count, die.sides
            least += count * (die.low if scale > 0 else -die.high)
        return (dice, sides, least) if dice else None

    def split_at(self, bound: Exact, inclusive: bool, budget: Budget) -> tuple[int, int] | None:
        """How many rolls are below `bound`, or at it too, and how many there are; None if only the table can say."""
        equal = self.as_equal_dice()
        if equal is None:
            return None
        count, sides, least = equal
        most = math.floor(bound) if inclusive else math.ceil(bound) - 1
        if budget.prefers_floats(magnitude(count) * math.log2(sides)) and not counting.is_quick(count, sides):
            return None
        return counting.rolls_at_most(count, sides, most - least, budget), bigint.power(sides, count, budget)


def _has_no_holes(die: Term) -> bool:
    if isinstance(die, Weights):
        return not die.gaps and len(die.table) == max(die.table) - min(die.table) + 1
    return isinstance(die, Uniform)


def _can_total(die: Term, count: int, total: int, budget: Budget) -> bool:
    if isinstance(die, LazyRoll):
        return count == 1 and die.has(total, budget)
    if isinstance(die, Weights) and die.gaps and (source := die.source):  # one die goes far, and the rest show one face
        return any(source.has(total - (count - 1) * face, budget) for face in sorted(die.table)[:_LISTED_SIDES])
    return sums.can_total(die, count, total)


class _TooLarge(Exception):
    pass


def _above_least(die: Term, scale: int, room: int, budget: Budget) -> Weights:
    """How far the scaled die is above its least outcome, up to `room`."""
    least = (die if isinstance(die, Uniform) else die.ends())[scale < 0]
    assert least is not None
    table: Weights | None
    if scale > 0 and not isinstance(die, Uniform):
        cap = math.ceil(least + Fraction(room, scale))
        table = sources.capped(die, cap, budget) if isinstance(die, Weights) else die.capped(cap, budget)
    else:
        table = sums.expanded(die, budget) if isinstance(die, Uniform) else _table(die, budget)
    if table is None or table.gaps:
        raise _TooLarge
    return mapped(table, lambda face: simplest(min(room, (face - least) * scale)), budget)


@final
class RolledCount(LazyRoll):
    """The sum of a rolled number of equal rolls. The count is whole, and never below 0."""

    whole = True

    def __init__(self, count: Linear, die: Weights | Uniform) -> None:
        self._count, self._die = count, die
        self._ends = sources.product_ends(count.ends(), die if isinstance(die, Uniform) else die.ends())
        self._moments: Moments | None = None
        self._weights: Weights | None = None
        self.depth = 1 + max(count.nesting(), Linear({(die, 1): 1}).nesting())

    def ends(self) -> Ends:
        return self._ends

    def moments(self, budget: Budget) -> Moments:
        if self._moments is None:
            self._moments = moments_of(self._die, budget).repeated(self._count.moments(budget))
        return self._moments

    def weights(self, budget: Budget) -> Weights:
        if self._weights is None:
            counts = self._count.weights(budget)
            self._weights = sums.rolled_count(counts, self._die, budget) if counts.table else counts
        return self._weights

    def capped(self, cap: int, budget: Budget) -> Weights | None:
        if self._ends[1] is not None:
            return sources.capped(self.weights(budget), cap, budget)
        die, least = self._die, (self._die if isinstance(self._die, Uniform) else self._die.ends())[0]
        if least is None or least < 0 or cap > _LISTED_SIDES:
            return None
        most = -(-cap // least) if least else self._count.end(highest=True)
        counts = None if most is None else self._count.capped(int(most), budget)
        faces: Weights | None = sources.capped(sums.expanded(die, budget), max(0, cap), budget)
        if counts is None or faces is None or max(counts.table) ** 2 * cap * faces.bits > _CAPPED_BITS * 10:
            return None
        return sources.at_most(sums.rolled_count(counts, faces, budget), cap)


def lazily(roll: LazyRoll) -> Linear:
    return Linear({(roll, 1): 1})


def moments_of(die: Term, budget: Budget) -> Moments:
    if isinstance(die, Uniform):
        return Moments(bigint.ratio(die.low + die.high, 2), bigint.ratio(bigint.power(die.sides, 2, budget) - 1, 12))
    return moments.true_moments(die, budget) if isinstance(die, Weights) else die.moments(budget)


def _table(die: Weights | LazyRoll, budget: Budget) -> Weights:
    return die if isinstance(die, Weights) else die.weights(budget)


def _times(term: Term, scale: int, budget: Budget) -> Weights | Uniform:
    die = term if isinstance(term, Uniform) else _table(term, budget)
    if scale == 1:
        return die
    if scale == -1 and isinstance(die, Uniform):
        return Uniform(-die.high, -die.low)
    return sums.affine(sums.expanded(die, budget), scale, 0, budget)
