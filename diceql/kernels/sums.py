"""Sums of independent rolls whose outcomes are ints."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple, final

from diceql.base.estimate import Exact
from diceql.kernels import bigint, polynomials
from diceql.kernels.combine import mapped, mixed, paired
from diceql.kernels.weights import CUT, TRIMMED, Weights, certain, repeated, require_table, spread, uniform
from diceql.limits import Budget, magnitude

_WINDOW_DICE = 6  # up to this many uniform dice are slid over a sum, which is cheaper than a product
_WIDEST_WITH_HOLES = 300
_PLAIN_PLACES = 200_000
_MOST_SIZES = 8  # with more sizes of die than this, a product is quicker than their recurrence
_SHED_BITS = 12  # a cut sum sheds a top tail this much less likely than what is already lost


@final
class Uniform(NamedTuple):
    """A die with the faces low to high, kept as its two ends because it may have very many."""

    low: int
    high: int

    @property
    def sides(self) -> int:
        return self.high - self.low + 1


Term = tuple[Weights | Uniform, int]  # a die, and how many of it


def as_uniform(die: Weights | Uniform) -> Uniform | None:
    """The die as a plain range, if it is exactly that."""
    if isinstance(die, Uniform):
        return die
    sides = len(die.table)
    if type(die.total) is not int or die.total != sides or die.rolls != sides or die.gaps:
        return None
    low, high = min(die.table), max(die.table)
    return Uniform(low, high) if high - low + 1 == sides else None


def expanded(die: Weights | Uniform, budget: Budget) -> Weights:
    return uniform(die.low, die.high, budget) if isinstance(die, Uniform) else die


def can_total(die: Weights[int] | Uniform, count: int, total: int) -> bool:
    """Any roll has the sum of one in which all but a few dice show an end face. False where a wide die hides it."""
    low, high = die if isinstance(die, Uniform) else (min(die.table), max(die.table))
    above, width = total - count * low, high - low
    if isinstance(die, Uniform) or len(die.table) > width:
        return 0 <= above <= count * width
    few, sums = min(count, width) * (width <= _WIDEST_WITH_HOLES), 1  # a bit for each sum that the few can have
    for _ in range(few):
        sums = reduce(operator.or_, (sums << face - low for face in die.table))
    rests = range(above % width, min(above, few * width) + 1, width)
    return any(sums >> rest & 1 and above - rest <= (count - few) * width for rest in rests)


def add(a: Weights[int], b: Weights[int], budget: Budget) -> Weights[int]:
    return total_of([(a, 1), (b, 1)], budget)


def repeat(die: Weights[int] | Uniform, count: int, budget: Budget) -> Weights[int]:
    return total_of([(die, count)], budget)


def affine(weights: Weights[Exact], scale: Exact, offset: Exact, budget: Budget) -> Weights:
    """Each outcome times `scale`, plus `offset`."""
    if scale == 1 and offset == 0:
        return weights
    if scale and len(weights.table) < 128:
        moved = weights.with_table({outcome * scale + offset: weight for outcome, weight in weights.table.items()})
    elif scale and type(scale) is type(offset) is int and scale.bit_length() + offset.bit_length() < 64:
        require_table(len(weights.table), 64, budget)
        batches = budget.paced(weights.table.items(), 2048)
        moved = weights.with_table({x * scale + offset: weight for batch in batches for x, weight in batch})
    else:
        moved = mapped(weights, lambda outcome: outcome * scale + offset, budget)
    if weights.gaps & TRIMMED:
        low, high = (None if end is None else end * scale + offset for end in weights.extent)
        moved.extent = (low, high) if scale > 0 else (high, low)
    return moved


class _Shape(NamedTuple):
    """Where a term's faces lie: `start`, then `length - 1` more places `step` apart."""

    die: Weights | Uniform
    dice: int
    start: int
    step: int
    length: int
    faces: int
    bits: float

    @property
    def outcomes(self) -> float:
        """At most how many different totals the term has."""
        places = magnitude(self.dice * (self.length - 1) + 1)
        fewer = min(self.dice, self.faces - 1)
        if fewer > 60 or self.faces == self.length:
            return places
        return min(places, magnitude(math.comb(min(self.dice, 10**12) + self.faces - 1, fewer)))


def _shape(die: Weights[int] | Uniform, count: int) -> _Shape:
    if isinstance(die, Uniform):
        sides = die.high - die.low + 1
        return _Shape(die, count, die.low, int(sides > 1), sides, sides, magnitude(count) * math.log2(sides))
    start = min(die.table)
    step = polynomials.common_step(die.table, start)
    length = (max(die.table) - start) // step + 1 if step else 1
    bits = math.inf if die.floats else magnitude(count) * math.log2(die.total)
    return _Shape(die, count, start, step, length, len(die.table), bits)


def total_of(terms: Sequence[Term], budget: Budget, offset: int = 0) -> Weights[int]:
    """The sum of all the terms' dice, plus `offset`."""
    terms = [(as_uniform(die) or die, count) for die, count in terms if count]
    if not terms:
        return certain(offset)
    if (plain := _uniform_total(terms, offset, budget)) is not None:
        return plain
    for die, count in terms:
        if isinstance(die, Weights) and (not die.table or count == len(terms) == 1):
            return affine(die, 1, offset, budget)
    shapes = [_shape(die, count) for die, count in terms]
    step = math.gcd(*[shape.step for shape in shapes]) or 1
    places = sum([shape.dice * (shape.length - 1) * shape.step for shape in shapes]) // step + 1
    if places > 64 and magnitude(places) > 16 * math.prod([shape.outcomes for shape in shapes]):
        return affine(_sparse_total(shapes, budget), 1, offset, budget)
    bits = sum([shape.bits for shape in shapes])
    if bits == math.inf or budget.prefers_floats(bits) or (budget.floats and places > 200_000):
        from diceql.kernels.floats import sums as float_sums

        return float_sums.total_of([(expanded(die, budget), count) for die, count in terms], step, offset, budget)
    if len(shapes) == 1 and isinstance(shapes[0].die, Weights) and shapes[0].die.gaps & CUT and places > 500:
        return _cut_total(shapes[0].die, shapes[0], offset, budget)
    return _dense_total(shapes, step, places, bits, offset, budget)


def _uniform_total(terms: Sequence[Term], offset: int, budget: Budget) -> Weights[int] | None:
    """The commonest question of all, a sum of plain dice, without the planning that other sums need."""
    dice, places, bits = [], 1, 0.0
    for die, count in terms:
        if (
            not isinstance(die, Uniform)
            or (places := places + count * (sides := die.high - die.low + 1)) > _PLAIN_PLACES
        ):
            return None
        dice.append((sides, count))
        offset, bits = offset + count * die.low, bits + count * math.log2(sides)
    if len(dice) > _MOST_SIZES or budget.prefers_floats(bits):
        return None
    if len(dice) > 1:
        if places > 1000 * sum([count for _, count in dice]):
            return None  # a few wide dice slide quicker
        weights = polynomials.uniform_product(dice, bits, budget)
    elif count == 1:
        return uniform(offset, offset + sides - 1, budget)
    else:
        weights = polynomials.uniform_power(sides, count, budget)
    total = math.prod([bigint.power(sides, count, budget) for sides, count in dice])
    return Weights(spread(offset, 1, weights, budget), total, total)


def _dense_total(
    shapes: list[_Shape], step: int, places: int, bits: float, offset: int, budget: Budget
) -> Weights[int]:
    if len(shapes) > 1:
        require_table(places, bits, budget)
    factors: list[list[int]] = []
    windows: list[int] = []
    total, found, gaps = 1, 1, 0
    rolls: int | None = 1
    for shape in sorted(shapes, key=lambda shape: -shape.bits):
        die, count = shape.die, shape.dice
        offset += shape.start * count
        if isinstance(die, Uniform) and factors and step == 1 and len(windows) + count <= _WINDOW_DICE:
            windows += [shape.length] * count
        else:
            factors.append(_spaced(_power(shape, budget), shape.step // step))
        each = Weights({}, shape.length, shape.length) if isinstance(die, Uniform) else die
        whole = repeated({}, each, count, budget)
        total = bigint.multiply(total, whole.total, budget)
        gaps |= whole.gaps
        found = bigint.multiply(found, whole.total - whole.lost, budget) if gaps else total
        rolls = None if rolls is None or whole.rolls is None else bigint.multiply(rolls, whole.rolls, budget)
    weights = polynomials.product(factors, total.bit_length(), budget)
    for sides in windows:
        require_table(2 * places, bits, budget)
        weights = polynomials.add_uniform(weights, sides)
    return Weights(spread(offset, step, weights, budget), total, rolls, total - found, gaps)


def _power(shape: _Shape, budget: Budget) -> list[int]:
    if isinstance(shape.die, Uniform):
        return [1] if shape.length == 1 else polynomials.uniform_power(shape.length, shape.dice, budget)
    require_table(shape.length / 10, 0, budget)
    faces = polynomials.dense(shape.die.table, shape.start, shape.step or 1, shape.length)
    if shape.length == 1:
        return [bigint.power(faces[0], shape.dice, budget)]
    if shape.die.total == shape.faces == shape.length:
        return polynomials.uniform_power(shape.length, shape.dice, budget)
    return polynomials.power(faces, shape.dice, budget)


def _spaced(weights: list[int], stride: int) -> list[int]:
    if stride <= 1:
        return weights
    spaced = [0] * ((len(weights) - 1) * stride + 1)
    spaced[::stride] = weights
    return spaced


def _sparse_total(shapes: list[_Shape], budget: Budget) -> Weights[int]:
    """For faces so far apart that most totals between the ends are impossible."""

    def plus(a: Weights[int], b: Weights[int]) -> Weights[int]:
        return paired(a, b, operator.add, budget)

    if len(shapes) > 1:
        parts = [repeat(shape.die, shape.dice, budget) for shape in shapes]
        total = parts[0]
        for part in parts[1:]:
            total = plus(total, part) if len(parts) == 2 else add(total, part, budget)
        return total
    shape = shapes[0]
    total = die = expanded(shape.die, budget)
    if not budget.floats:
        require_table(min(shape.outcomes, magnitude(shape.dice) * (shape.faces - 1)), shape.bits, budget)
    budget.require("adding these dice one by one", seconds=magnitude(shape.dice) ** 2 * shape.faces * 3e-8)
    for _ in range(shape.dice - 1):
        total = plus(total, die)
        budget.tick()
    return total


def by_doubling(one: Weights, count: int, combine: Callable[[Weights, Weights], Weights]) -> Weights:
    """`count` copies of `one`, at least 1, under an associative `combine`."""
    total = one
    for bit in bin(count)[3:]:
        total = combine(total, total)
        if bit == "1":
            total = combine(total, one)
    return total


def _cut_total(die: Weights[int], shape: _Shape, offset: int, budget: Budget) -> Weights[int]:
    """The sum of cut dice without its far top tail, which is most of its length and none of its weight."""
    require_table(shape.length / 10, 0, budget)
    faces = polynomials.dense(die.table, shape.start, shape.step or 1, shape.length)
    rare_bits = die.bits - (die.lost * shape.dice).bit_length() + _SHED_BITS
    length = polynomials.likely_length(faces, shape.dice, max(_SHED_BITS, rare_bits))
    weights = polynomials.power(faces, shape.dice, budget, length)
    total = bigint.power(die.total, shape.dice, budget)
    table = spread(offset + shape.start * shape.dice, shape.step or 1, weights, budget)
    return Weights(table, total, None, total - sum(weights), die.gaps)


def rolled_count(counts: Weights[int], die: Weights[int] | Uniform, budget: Budget) -> Weights[int]:
    """The sum of as many dice as `counts` rolls, which is never below 0."""
    faces = expanded(die, budget)
    most = max(counts.table)
    low, high = min(0, min(faces.table, default=0)), max(0, max(faces.table, default=0))
    places, bits = most * (high - low) + 1, counts.bits + magnitude(most) * math.log2(faces.total)
    floats = counts.floats or faces.floats or budget.prefers_floats(bits)
    if floats and places > 2000 and low == 0 and 0 < high <= 8 * len(faces.table):
        from diceql.kernels.floats import sums as float_sums

        return float_sums.rolled_count(counts, faces, budget)
    if floats or most > 8 * len(counts.table) or high - low > 8 * len(faces.table) or places < 64:
        if not floats and len(faces.table) > 1:
            require_table(most * (len(faces.table) - 1), bits / 2, budget)
        return mixed(counts, lambda count: repeat(die, count, budget), budget).with_rolls(None)
    polynomials.require_product(places, bits, budget, products=math.log2(most) + 1)
    weights = polynomials.mixed_powers(
        counts.table, polynomials.dense(faces.table, low, 1, high - low + 1), faces.total, -low, budget
    )
    total = counts.total * bigint.power(faces.total, most, budget)
    gaps = counts.gaps | faces.gaps
    return Weights(spread(most * low, 1, weights, budget), total, None, total - sum(weights) if gaps else 0, gaps)
