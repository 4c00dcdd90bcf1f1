"""How dice are made from other values: pure functions from weights to weights, over the shared kernels."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable
from operator import add

from diceql.anydice import numbers
from diceql.errors import LimitError
from diceql.kernels import combine, order, rethrows, sums
from diceql.kernels.ranks import keeps
from diceql.kernels.weights import TRIMMED, Weights, as_counts, certain, counted, reduced, require_table, uniform
from diceql.limits import Budget, magnitude

_FEW_PAIRS = 100  # fewer than this are quicker to add pair by pair than as polynomials
_TRUE_COUNT_BITS = 128  # larger weights give up being true counts of rolls where that makes them smaller
_DEEPEST_RANK = 10**12  # beyond this, floats can't tell one rank from the next
_MOST_LOST = 0.01
_NEGLIGIBLE_BITS = 133  # in floats, explosions less likely than this are left out
_FLOAT_RANGE_BITS = 1000


def tidied(weights: Weights, budget: Budget) -> Weights:
    """Weights made fit to be used again and again: a loop would compound common factors and rounding."""
    if len(weights.table) == 1 and not weights.gaps and (weights.floats or weights.bits > _TRUE_COUNT_BITS):
        return certain(next(iter(weights.table)), None)
    if weights.floats:
        if weights.lost > _MOST_LOST:
            raise rests_on_trimmed_outcomes()
        scale = (1 - weights.lost) / sum(weights.table.values())
        if abs(scale - 1) < 1e-13:
            return weights
        table = {outcome: chance * scale for outcome, chance in weights.table.items()}
        return Weights(table, 1.0, None, weights.lost, weights.gaps, weights.extent)
    if max(weights.bits, (weights.rolls or 0).bit_length()) <= _TRUE_COUNT_BITS:
        return weights
    lowest = reduced(weights, budget)
    return lowest if lowest.rolls == lowest.total else lowest.with_rolls(None)


def rests_on_trimmed_outcomes() -> LimitError:
    message = "this depends on outcomes so unlikely that they were left out of an approximate result"
    return LimitError(message, hint="use exact precision, or fewer dice")


def sided(sides: int, budget: Budget) -> Weights:
    return uniform(1, sides, budget) if sides > 0 else uniform(sides, -1, budget) if sides else certain(0)


def listed(faces: tuple[int, ...], budget: Budget) -> Weights:
    table = Counter[int]()
    for batch in budget.paced(faces):
        table.update(batch)
        require_table(len(table), 64, budget)
    return counted(dict(table))


def total(faces: Weights, count: int, budget: Budget) -> Weights:
    _require_outcomes(faces, count.bit_length(), budget)
    return sums.repeat(faces, count, budget)


def negated(weights: Weights, budget: Budget) -> Weights:
    return sums.affine(weights, -1, 0, budget)


def matches(faces: Weights, wanted: tuple[int, ...], budget: Budget) -> Weights:
    """How often each face occurs in `wanted`."""
    times = listed(wanted, budget).table
    return combine.mapped(faces, lambda face: times.get(face, 0), budget)


def rolled_count(counts: Weights, faces: Weights, budget: Budget) -> Weights:
    _require_outcomes(faces, _outcome_bits(counts), budget)
    if min(counts.table) >= 0:
        return sums.rolled_count(counts, faces, budget)
    opposite = negated(faces, budget)
    return combine.mixed(counts, lambda n: sums.repeat(faces if n > 0 else opposite, abs(n), budget), budget)


def arithmetic(operator: str, a: Weights, b: Weights, budget: Budget) -> Weights:
    if operator == "-":
        operator, b = "+", negated(b, budget)
    if operator in "+*" and a.total == 1 and len(a.table) == 1:
        a, b = b, a
    if operator == "*":
        _require_outcomes(a, _outcome_bits(b), budget)
    if type(b.total) is int and b.total == 1:
        (number,) = b.table
        if operator == "+":
            return sums.affine(a, 1, number, budget)
        if operator == "*" and number:
            return sums.affine(a, number, 0, budget)
    if operator == "+" and (len(a.table) * len(b.table) > _FEW_PAIRS or a.gaps or b.gaps):
        return sums.add(a, b, budget)
    if operator in "&|":
        a, b = (combine.mapped(side, bool, budget) for side in (a, b))
    function = numbers.ARITHMETIC[operator]
    if operator == "^" or _outcome_bits(a) + _outcome_bits(b) > numbers.SMALL_BITS:
        function = _timed(function, budget)
    return combine.paired(a, b, function, budget)


def _timed(function: Callable[[int, int], int], budget: Budget) -> Callable[[int, int], int]:
    def slow_step(a: int, b: int) -> int:
        budget.tick()
        return function(a, b)

    return slow_step


def _outcome_bits(weights: Weights) -> int:
    return max(map(int.bit_length, weights.table))


def _require_outcomes(weights: Weights, more_bits: int, budget: Budget) -> None:
    """Refuse to scale the outcomes up by a factor of `more_bits` if they would be too large."""
    if more_bits > 64:
        bits = _outcome_bits(weights) + more_bits - 1
        numbers.require_bits(bits)
        require_table(len(weights.table), bits, budget)


def compared(operator: str, a: Weights, b: Weights, budget: Budget) -> Weights:
    holds = numbers.COMPARISONS[operator]
    return combine.mapped(order.signs(a, b, budget), lambda sign: int(holds(sign, 0)), budget)


def kept(faces: Weights, count: int, skip: int, take: int, budget: Budget) -> Weights:
    """The sum of the `take` dice that follow the `skip` highest."""
    _require_outcomes(faces, take.bit_length(), budget)
    if len(faces.table) == 1 and not faces.gaps:
        return certain(next(iter(faces.table)) * take, None)
    if min(skip, count - skip - take) > _DEEPEST_RANK:
        raise LimitError("this pool has too many dice to pick from its middle", hint="use fewer dice")
    return keeps.kept_sum(faces, count, skip, take, budget)


def ranked(faces: Weights, count: int, ranks: tuple[int, ...], budget: Budget) -> Weights:
    """The sum of the dice at `ranks`, which ascend from 0 for the highest die, and may repeat."""
    first, last = ranks[0], ranks[-1]
    times = listed(ranks, budget).table
    if len(times) == last - first + 1 and len(set(times.values())) == 1:
        return sums.affine(kept(faces, count, first, len(times), budget), times[first], 0, budget)
    from_below = count - first <= last
    places = range(count - 1, first - 1, -1) if from_below else range(last + 1)
    require_table(min(count - first, last + 1), 0, budget)
    factors = [times.get(place, 0) for place in places]
    if from_below:
        return negated(keeps.ranked_sum(negated(faces, budget), count, factors, budget), budget)
    return keeps.ranked_sum(faces, count, factors, budget)


def exploded(die: Weights, depth: int, budget: Budget) -> Weights:
    """On the greatest outcome roll again and add, at most `depth` more times."""
    low, top = die.ends()
    if top is None:
        raise rests_on_trimmed_outcomes()
    if len(die.table) == 1 and not die.gaps:
        return certain(top * (depth + 1), None)
    extent = None if low is None else min(low, low + depth * top), None if top < 0 else top * (depth + 1)
    floats = die.floats or budget.prefers_floats(magnitude(depth + 1) * math.log2(die.total))
    whole = die.to_floats().to_ints(_FLOAT_RANGE_BITS) if floats and (die.floats or die.bits > 64) else die
    others = {face: weight for face, weight in whole.table.items() if face != top}
    hit = {top: whole.table[top]} if top in whole.table else {}
    split = rethrows.Split(hit, others, whole.total, whole.gaps)
    cut = floats and bool(hit) and rethrows.cut_depth(split, _NEGLIGIBLE_BITS) < depth
    chain = rethrows.chain_total(split, split, None if cut else depth, _NEGLIGIBLE_BITS, add, budget) if hit else die
    if not floats:
        return chain
    return Weights(chain.to_floats().table, 1.0, None, chain.lost_chance, TRIMMED if chain.gaps else 0, extent)


def mixture(chooser: Weights[int | Weights[int]], budget: Budget) -> Weights:
    """The outcomes of `chooser` are numbers, and further weights to be rolled."""
    mixed = combine.mixed(chooser, lambda branch: branch, budget)
    return as_counts(mixed, budget) if mixed.rolls and mixed.rolls.bit_length() <= _TRUE_COUNT_BITS else mixed


def unchanged(weights: Weights, _: Budget) -> Weights:
    return weights
