"""Questions about the order of rolls, answered from running totals: linear in the outcomes, never all pairs."""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from fractions import Fraction
from itertools import accumulate, repeat
from typing import TypeVar

from diceql.base.estimate import Bounded, Exact, around, bounds, clipped
from diceql.kernels import bigint, moments
from diceql.kernels.combine import weight_product_seconds
from diceql.kernels.sources import each_end
from diceql.kernels.tallies import running
from diceql.kernels.weights import TRIMMED, Table, Weights, alike, joined, repeated, require_table
from diceql.limits import Budget, magnitude

_SHORT_SERIES = 400

_Outcome = TypeVar("_Outcome")

_T = TypeVar("_T")

HOLDS = {  # for left below, equal to and above right
    "<": (True, False, False),
    "<=": (True, True, False),
    "==": (False, True, False),
    "!=": (True, False, True),
    ">=": (False, True, True),
    ">": (False, False, True),
}


def signs(a: Weights, b: Weights, budget: Budget) -> Weights:
    """-1, 0 or 1, as a roll of `a` is below, equal to or above a roll of `b`."""
    if len(b.table) > len(a.table):
        flipped = signs(b, a, budget)
        return flipped.with_table({-sign: weight for sign, weight in flipped.table.items()})
    a, b = alike(a, b, budget)
    budget.require("comparing these rolls", seconds=len(b.table) * weight_product_seconds(a, b) / 2)
    lefts = sorted(a.table)
    table: Table = {}
    weight_of = a.table.__getitem__
    if a.floats:  # each side is summed separately, since a small chance would not survive a subtraction
        under, over = (list(running(map(weight_of, side), True)) for side in (lefts, reversed(lefts)))
        pairs = b.table.items()
        budget.tick()
        below = math.fsum(under[bisect_left(lefts, right)] * weight for right, weight in pairs)
        equal = math.fsum(a.table.get(right, 0) * weight for right, weight in pairs)
        higher = math.fsum(over[len(lefts) - bisect_right(lefts, right)] * weight for right, weight in pairs)
    else:
        below = equal = passed = place = 0
        for batch in budget.paced(sorted(b.table), 64):
            for right in batch:
                reached = bisect_left(lefts, right, place)
                passed += sum(map(weight_of, lefts[place:reached]))
                place, weight = reached, b.table[right]
                below += passed * weight
                if right in a.table:
                    equal += a.table[right] * weight
        higher = bigint.multiply(a.total - a.lost, b.total - b.lost, budget) - below - equal
    if b.table:
        possible = (lefts[0] < max(b.table), not a.table.keys().isdisjoint(b.table), lefts[-1] > min(b.table))
        table = {sign: weight for sign, weight in enumerate((below, equal, higher), -1) if possible[sign + 1]}
    return joined(table, a, b, budget)


def extreme(a: Weights[Exact], b: Weights[Exact], highest: bool, budget: Budget) -> Weights[Exact]:
    """The higher, or the lower, of two rolls."""
    a, b = alike(a, b, budget)
    size = len(a.table) + len(b.table)
    require_table(size, a.bits + b.bits, budget, seconds=size * weight_product_seconds(a, b))
    table: Table = {}
    outcomes = sorted(a.table.keys() | b.table.keys(), reverse=not highest)
    passed = (running(map(roll.table.get, outcomes, repeat(0)), a.floats) for roll in (a, b))
    for batch in budget.paced(zip(outcomes, *passed, strict=False), 64):
        for outcome, passed_a, passed_b in batch:
            in_a, in_b = a.table.get(outcome, 0), b.table.get(outcome, 0)
            if (in_a and passed_b) or (in_b and (passed_a or in_a)):
                table[outcome] = in_a * passed_b + in_b * (passed_a + in_a)
    result = joined(table, a, b, budget)
    if result.gaps & TRIMMED:
        result.extent = each_end(max if highest else min, a.ends(), b.ends())
    return result


def nth_highest(die: Weights, count: int, rank: int, budget: Budget) -> Weights:
    """The die that ranks `rank` from the top, from 1, among `count` dice."""
    faces = sorted(die.table, reverse=True)
    if rank > count - rank + 1:
        faces, rank = faces[::-1], count - rank + 1
    bits = magnitude(count) * math.log2(die.total)
    if die.floats or budget.prefers_floats(bits):
        from diceql.kernels.floats import keeps as float_keeps

        return float_keeps.nth(die, faces, count, rank, budget)
    require_table(len(faces), bits, budget, seconds=len(faces) * (magnitude(rank) * 1e-7 + bits * 2e-9))
    table: Table = {}
    ahead, behind = 0, die.total - die.lost
    unreached = bigint.power(behind, count, budget)
    for face in faces:
        ahead, behind = ahead + die.table[face], behind - die.table[face]
        fewer = behind**count if rank == 1 and bits < 1000 else _fewer_than(rank, count, ahead, behind, budget)
        table[face], unreached = unreached - fewer, fewer
    return repeated(table, die, count, budget)


def _fewer_than(rank: int, count: int, ahead: int, behind: int, budget: Budget) -> int:
    """The rolls in which fewer than `rank` dice show one of the faces that weigh `ahead`."""
    budget.tick()
    if not behind:
        return 0
    if rank < _SHORT_SERIES:
        term = ways = 1
        for taken in range(1, rank):
            term = term * ((count - taken + 1) * ahead) // taken
            ways = ways * behind + term
        return bigint.multiply(ways, bigint.power(behind, count - rank + 1, budget), budget)

    def series(first: int, stop: int) -> tuple[int, int, int]:
        """Binary splitting: the product of these terms' ratios as top and bottom, and their running sum over bottom."""
        if stop - first > 32:
            budget.tick()
            middle = (first + stop) // 2
            (top, bottom, total), (later_top, later_bottom, later_total) = series(first, middle), series(middle, stop)
            return top * later_top, bottom * later_bottom, total * later_bottom + top * later_total
        top, bottom, total = 1, 1, 0
        for taken in range(first, stop):
            top, bottom = top * ((count - taken + 1) * ahead), bottom * (taken * behind)
            total = total * (taken * behind) + top
        return bigint.quick(top), bigint.quick(bottom), bigint.quick(total)

    bigint.require_number(magnitude(count) * (behind + ahead).bit_length() + rank * count.bit_length(), budget, 10)
    _, bottom, total = series(1, rank)
    return int((bottom + total) * bigint.quick(behind) ** count // bottom)


def quantile(ordered: Sequence[_Outcome], weights: Weights, numerator: int, denominator: int) -> _Outcome:
    """The first of an exact table's `ordered` outcomes whose at-most chance reaches numerator / denominator."""
    needed = -(-numerator * weights.total // denominator)
    reached = (passed >= needed for passed in accumulate(map(weights.table.__getitem__, ordered)))
    return next((outcome for outcome, enough in zip(ordered, reached, strict=True) if enough), ordered[-1])


def quantile_between(ordered: list[_T], weights: Weights[_T], share: Bounded) -> tuple[_T | None, _T | None]:
    """The first of the outcomes whose at-most chance may reach the share, and the first whose chance surely does.

    None stands for outcomes that the table lacks.
    """
    low, high = bounds(share)
    totals = list(accumulate(map(weights.table.__getitem__, ordered), initial=0))
    if weights.floats:  # summed from the nearer end, so that a small tail keeps its digits
        slack = 2 * moments.doubt(weights) + min(high, 1 - low) * Fraction(moments.FLOAT_ROUNDING + 2e-16 * len(totals))
        may, must = low - slack, high + slack
        if low > 0.5:
            totals = [-above for above in accumulate(map(weights.table.__getitem__, ordered[::-1]), initial=0)][::-1]
            may, must = may - 1, must - 1
    else:
        may, must = low * weights.total - weights.lost, high * weights.total
    first, second = (bisect_left(totals, needed) for needed in (may, must))
    return (
        ordered[first - 1] if 0 < first < len(totals) else None,
        ordered[second - 1] if second < len(totals) else None,
    )


def distance(a: Weights[Exact], b: Weights[Exact], budget: Budget) -> Bounded:
    """The largest gap between the at-least chances of two rolls."""
    a, b = (a.to_floats(), b.to_floats()) if a.floats or b.floats else (a, b)
    size = len(a.table) + len(b.table)
    budget.require("comparing these rolls", seconds=size * weight_product_seconds(a, b))
    gap = widest = 0
    for batch in budget.paced(sorted(a.table.keys() | b.table.keys()), 64):
        for outcome in batch:
            gap += a.table.get(outcome, 0) * b.total - b.table.get(outcome, 0) * a.total
            widest = max(widest, abs(gap))
    if a.floats:
        error = 2 * (moments.doubt(a) + moments.doubt(b)) + Fraction(2 * moments.FLOAT_ROUNDING + 1e-16 * size)
        return clipped(around(widest, error), 0, 1)
    found = bigint.ratio(widest, bigint.multiply(a.total, b.total, budget), budget)
    return found if a.exact and b.exact else clipped(around(found, max(moments.doubt(a), moments.doubt(b))), 0, 1)
