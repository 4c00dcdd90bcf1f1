"""A running total that one roll, of whole numbers from 0 up, is added to again and again."""

from __future__ import annotations

import math
from fractions import Fraction
from functools import partial

from diceql.base import figures
from diceql.base.estimate import Bounded, around, clipped
from diceql.base.figures import UNKNOWN, Moments
from diceql.kernels import bigint, counting, moments, polynomials, sources
from diceql.kernels.weights import CUT, Weight, Weights, certain, require_table
from diceql.limits import Budget, magnitude

_MOMENT_WORK = 1e7  # past this the moments of a number of throws are estimated


def doubt(roll: Weights[int], target: int) -> Fraction:
    """The most chance that a throw on the way to `target` falls in what the roll's table has lost."""
    moving = Fraction(sum(weight for face, weight in roll.table.items() if face)) / Fraction(roll.total)
    return max(0, target) * moments.doubt(roll) / moving


def reach(roll: Weights[int], target: int, budget: Budget) -> Bounded:
    """The chance of ever landing on `target`."""
    found = _reach(roll, target, budget)
    return found if roll.exact else clipped(found + around(0, doubt(roll, target)), 0, 1)


def _reach(roll: Weights[int], target: int, budget: Budget) -> Bounded:
    steps = {face: weight for face, weight in roll.table.items() if face}  # a 0 only delays
    moving: Weight = math.fsum(steps.values()) if roll.floats else sum(steps.values())
    if not roll.floats:
        shared = math.gcd(*steps.values())
        steps, moving = {face: weight // shared for face, weight in steps.items()}, moving // shared
    unit = math.gcd(*steps)
    if target <= 0 or target % unit:
        return int(target == 0)
    steps, target = {face // unit: weight for face, weight in steps.items()}, target // unit
    bits = math.inf if roll.floats else magnitude(target) * math.log2(moving)
    if roll.floats or (bits > 1e5 and (budget.floats or roll.gaps)):
        from diceql.kernels.floats import renewal as float_renewal

        chances = {face: weight / moving for face, weight in steps.items()}
        return float_renewal.reach(chances, moments.FLOAT_ROUNDING * roll.floats, target, budget)
    bigint.require_number(bits, budget, products=40)
    within = [face for face in steps if face <= target]
    require_table(len(within), magnitude(max(within, default=0)) * math.log2(moving), budget)
    # Weighting a step of f by moving^(f-1) gives every path to the target the same denominator.
    faces = {face: steps[face] * bigint.power(moving, face - 1, budget) for face in within}
    ways = counting.sequences(faces, target, None, budget)
    return bigint.ratio(ways, bigint.power(moving, target, budget), budget)


def throws(roll: Weights[int], target: int, cut_bits: int, budget: Budget) -> Weights[int]:
    """How many throws bring the total to `target` or more. Where a throw may be 0, this is cut."""
    table = _throws(roll, target, cut_bits, budget)
    if table.exact or not roll.exact:
        return table
    least = min(roll.table)
    ends = -(-target // max(roll.table)), -(-target // least) if least else None

    def capped(cap: int, within: Budget) -> Weights[int] | None:
        return None if table.floats or cap > max(table.table) else _with_rest_at(table, cap)

    return table.with_source(sources.Derived(ends, partial(_throws_moments, roll, target), capped))


def _with_rest_at(throws: Weights[int], cap: int) -> Weights[int]:
    table = {count: weight for count, weight in throws.table.items() if count < cap}
    return Weights({**table, cap: throws.total - sum(table.values())}, throws.total)


def _throws(roll: Weights[int], target: int, cut_bits: int, budget: Budget) -> Weights[int]:
    if target <= 0:
        return certain(0, None)
    least = min(roll.table)
    fewest = -(-target // max(roll.table))
    most = -(-target // least) if least else fewest
    bits = math.inf if roll.floats else magnitude(most) * math.log2(roll.total)
    if len(roll.table) == 1 and not roll.gaps:
        return certain(most, None)
    if budget.prefers_floats(bits) or roll.floats:
        from diceql.kernels.floats import renewal as float_renewal

        return float_renewal.throws(roll, target, budget)
    polynomials.require_product(target, bits, budget)
    require_table(most - fewest, bits, budget, seconds=magnitude(most) * magnitude(target) * (1e-8 + bits * 1e-11))
    below = {face: weight for face, weight in roll.table.items() if face < target}
    die = polynomials.native(polynomials.dense(below, least, 1, max(below, default=least) - least + 1))
    sums, found = polynomials.native([1]), roll.total - roll.lost
    ended, going, total = list[int](), 1, 1
    while going and (least or going << cut_bits > total):
        polynomials.require_product(len(sums), total.bit_length(), budget)
        require_table(len(ended), total.bit_length(), budget)
        sums = sums.mul_low(die, max(0, target - (len(ended) + 1) * least))  # counted from the least total so far
        still_going = int(sums(1))
        ended.append(going * found - still_going)
        going, total = still_going, total * roll.total
    table, scale = {}, 1
    for count in range(len(ended), 0, -1):
        if ended[count - 1]:
            table[count] = bigint.multiply(ended[count - 1], scale, budget)
        scale *= roll.total
    lost = total - sum(table.values())
    return Weights(table, total, None, lost, roll.gaps | CUT if lost else 0)


def _throws_moments(roll: Weights[int], target: int, budget: Budget) -> Moments:
    """From each distance left, one throw and then the throws from what it leaves."""
    steps = {face: weight for face, weight in roll.table.items() if face}
    if magnitude(target) ** 2 * len(steps) * roll.bits > _MOMENT_WORK:
        return UNKNOWN
    moving, means, squares = sum(steps.values()), [Fraction(0)], [Fraction(0)]
    for left in range(1, target + 1):
        budget.tick()
        onward, onward_square = (
            sum(weight * known[left - face] for face, weight in steps.items() if face < left)
            for known in (means, squares)
        )
        means.append(Fraction(roll.total + onward, moving))
        squares.append((roll.total * (2 * means[-1] - 1) + onward_square) / moving)
    return figures.from_raw(means[-1], squares[-1])
