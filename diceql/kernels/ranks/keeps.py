"""The sum of some of a pool of equal dice with int faces, chosen by rank."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import accumulate, pairwise
from operator import add, sub

from diceql.kernels import bigint, order, polynomials, recurrences, sums
from diceql.kernels.combine import add_shifted, mixed
from diceql.kernels.weights import CUT, Table, Weights, repeated, require_table, spread
from diceql.limits import Budget, magnitude

_MANY_KEPT = 110  # from here a recurrence, whose steps cost more, wins by having far fewer
_GUARD_BITS = 48  # keep the rounding of a cut keep far below what the cut lost
_SHORT_MIDDLE_BITS = 1200  # up to here a middle keep is quicker in ints than in floats
_NATIVE_PRODUCT = 60_000  # bits times bits: from here flint's integers multiply faster than Python's


def kept_sum(die: Weights[int], count: int, skip: int, take: int, budget: Budget) -> Weights[int]:
    """Of `count` dice sorted highest first, the sum of the `take` that follow the first `skip`."""
    skip = min(skip, count)
    take = min(take, count - skip)
    if take == count:
        return sums.repeat(die, count, budget)
    if take == 0:
        return sums.repeat(die.with_table({0: die.total - die.lost}), count, budget)
    if take == 1:
        return order.nth_highest(die, count, skip + 1, budget)
    if skip == 0:
        return _highest(die, count, take, budget)
    if skip + take == count:
        return sums.affine(_highest(sums.affine(die, -1, 0, budget), count, take, budget), -1, 0, budget)
    if die.floats or (budget.floats and magnitude(count) * die.bits > _SHORT_MIDDLE_BITS):
        return _middle_in_floats(die, count, skip, take, budget)
    require_table(skip + take, 0, budget)
    return ranked_sum(die, count, [0] * skip + [1] * take, budget)


def _middle_in_floats(die: Weights[int], count: int, skip: int, take: int, budget: Budget) -> Weights[int]:
    """Split on the last die kept; the kept dice that beat it are then the lowest of a smaller pool."""
    from diceql.kernels.floats import keeps as float_keeps

    def total(choice: tuple[int, int]) -> int | Weights[int]:
        face, above = choice
        if above <= skip:
            return face * take
        higher = {other: weight for other, weight in die.to_floats().table.items() if other > face}
        share = math.fsum(higher.values())
        rest = Weights({other: chance / share for other, chance in higher.items()}, 1.0)
        return sums.affine(kept_sum(rest, above, skip, above - skip, budget), 1, face * (skip + take - above), budget)

    result = mixed(float_keeps.last_kept_choice(die, count, skip + take, budget), total, budget)
    low, high = (None if end is None else end * take for end in die.ends())
    result.extent = (low, high)
    return result


def _highest(die: Weights[int], count: int, take: int, budget: Budget) -> Weights[int]:
    """Split on the face of the last die kept, and on how many dice beat it."""
    faces = sorted(die.table)
    step = polynomials.common_step(die.table, faces[0]) or 1
    sides = (faces[-1] - faces[0]) // step + 1
    places, bits = take * (sides - 1) + 1, magnitude(count) * math.log2(die.total)
    if sides > 16 * len(faces) or (places < 8 and not budget.floats):
        require_table(take, bits, budget)
        return ranked_sum(die, count, [1] * take, budget)
    if die.floats or budget.prefers_floats(bits):
        from diceql.kernels.floats import keeps as float_keeps

        return float_keeps.highest(die, count, take, step, budget)
    weights = polynomials.dense(die.table, faces[0], step, sides)
    if die.gaps & CUT and die.lost and places > 200:
        return _highest_of_cut(die, weights, count, take, step, budget)
    even = len(set(weights)) == 1
    if take >= max(_MANY_KEPT, (7 if even else 4) * len(faces)):
        method, steps = _highest_by_recurrence, len(faces) * (8.0 if even else len(faces))
    elif even:
        method, steps = _highest_of_even, take
    else:
        method, steps = _highest_of_any, len(faces) * math.log2(2 * take)
    require_table(4 * places, bits, budget, seconds=magnitude(places) * steps * (5e-8 + bits * 5e-11))
    return repeated(spread(faces[0] * take, step, method(weights, count, take, budget), budget), die, count, budget)


def _ways_by_dice_above(at: int, below: int, count: int, take: int, budget: Budget) -> list[int]:
    """For each number j < take of dice above a face: the ways to choose them and make that face the last kept."""
    dropped = count - take
    at_most = bigint.power(at + below, dropped, budget)
    overflow = bigint.power(below, dropped + 1, budget)
    choices = bigint.binomial(count, take - 1, budget)
    ways = [0] * take
    for above in range(take - 1, -1, -1):
        budget.tick()
        rest = count - above
        at_most = at_most * (at + below) - overflow  # rolls of `rest` dice, none above, at most `dropped` below
        overflow = overflow * (rest * at) // (rest - dropped)
        ways[above] = choices * at_most
        choices = choices * above // (rest + 1)
    return ways


def _highest_of_even(weights: list[int], count: int, take: int, budget: Budget) -> list[int]:
    """The m faces above one make x(1 - x^m)/(1 - x), so Horner's rule in x/(1 - x) needs only running sums."""
    sides, each = len(weights), weights[0]
    ways = [_ways_by_dice_above(1, face, count, take, budget) for face in range(sides)]
    places = take * (sides - 1) + 1
    total, signed = [0] * places, [(-1) ** i * math.comb(take, i) for i in range(take + 1)]
    if count * math.log2(sides) * take > _NATIVE_PRODUCT:
        ways, signed = [list(map(bigint.quick, row)) for row in ways], list(map(bigint.quick, signed))
    for above in range(take - 1, -1, -1):
        total = [0, *accumulate(total[:-1])]
        signed = list(accumulate(signed[:-1]))  # the coefficients of (1 - x)^above
        for face in range(sides if above == 0 else sides - 1):
            budget.tick()
            way, higher = ways[face][above], sides - 1 - face
            for place, factor in zip(range(take * face, places, higher or 1), signed, strict=False):
                total[place] += way * factor
    scale = bigint.power(each, count, budget)
    return list(map(int, total)) if scale == 1 else [int(weight) * scale for weight in total]


def _highest_of_any(weights: list[int], count: int, take: int, budget: Budget) -> list[int]:
    """The last die kept shows a face when fewer than `take` dice beat it, unless fewer than that match or beat it.

    With y for the dice that do and r for the rest, each case is the first `take` terms of (y + r)^count. Those share
    a large power of r, which is multiplied in last.
    """
    size = (take * len(weights), take * math.log2(sum(weights)) + min(count, take * count.bit_length()))
    polynomials.require_product(*size, budget, products=2 * math.log2(take))
    faces = [face for face, weight in enumerate(weights) if weight]
    choices = [bigint.binomial(count, dice, budget) for dice in range(take)]
    total, below = polynomials.native([0] * take * faces[-1] + [bigint.power(sum(weights), count, budget)]), 0
    for lower, face in pairwise(faces):
        budget.tick()
        below += weights[lower]
        fewer = polynomials.native([ways * below ** (take - 1 - dice) for dice, ways in enumerate(choices)])
        from_here = polynomials.native(weights[face:])
        part = fewer(from_here.left_shift(face - lower)) - fewer(from_here).left_shift(take * (face - lower))
        total += (part * bigint.power(below, count - take + 1, budget)).left_shift(take * lower)
    return polynomials.coefficients(total)


def _highest_by_recurrence(weights: list[int], count: int, take: int, budget: Budget) -> list[int]:
    """The difference H of a face's two cases in `_highest_of_any` has P H' - count P' H = Z', where P is y + r.

    Z is the first term that each case leaves out, one less the other: two powers, each shared by two faces.
    """
    even, bits = len(set(weights)) == 1, magnitude(count) * math.log2(sum(weights))
    total, below, choices = [0] * (take * (len(weights) - 1) + 1), sum(weights), bigint.binomial(count, take, budget)
    left_out: list[int] = []  # counted from `take` dice on the face
    for face in reversed(range(len(weights))):
        if not weights[face]:
            left_out = [0] * take + left_out
            continue
        beaten, below, length = [0] * take + left_out, below - weights[face], len(total) - take * face
        scale = bigint.quick(
            choices * bigint.power(below, count - take + 1, budget) * (weights[0] ** take if even else 1)
        )
        shown = (
            polynomials.uniform_power(len(weights) - face, take, budget)
            if even
            else polynomials.power(weights[face:], take, budget)
        )
        left_out = [scale * ways for batch in budget.paced(shown) for ways in batch]
        first = _ways_by_dice_above(weights[face], below, count, take, budget)[0]
        if length == 1:
            total[-1] = first
            continue
        right = [t * (left_out[t] - beaten[t]) for batch in budget.paced(range(1, length)) for t in batch]
        die = {place: weight for place, weight in enumerate([below + weights[face], *weights[face + 1 :]]) if weight}
        ratio = (recurrences.times(die, {0: 1, 1: -1}), {0: 1, 1: -1}) if even and len(die) > 5 else (die, {0: 1})
        for _ in range(2 if len(ratio[1]) > 1 else 0):
            right = list(map(sub, right, [0, *right]))
        part = recurrences.solved(recurrences.power_equation(*ratio, count), first, length, bits, budget, right)
        total[take * face :] = map(add, total[take * face :], part)
    return total


def _highest_of_cut(
    die: Weights[int], weights: list[int], count: int, take: int, step: int, budget: Budget
) -> Weights[int]:
    """Most totals of a cut die, and most digits, matter far less than what the cut lost, so neither is made.

    Horner's rule, as in `_highest_of_even`, in fixed point. Each step rounds down, so no chance is overstated.
    """
    unit = 1 << (die.total.bit_length() - die.lost.bit_length() + _GUARD_BITS + (take * len(weights)).bit_length())
    whole = repeated({}, die, count, budget)
    allowed, scales = 2 * whole.lost * unit // whole.total, [whole.total]
    for _ in range(take - 1):
        scales.append(scales[-1] // die.total)
    usual = next(face for face, passed in enumerate(accumulate(weights)) if 10 * passed >= 9 * sum(weights))
    length = 2 * take * usual + 2 * len(weights)
    while True:
        polynomials.require_product(length, unit.bit_length() + die.bits + take * count.bit_length(), budget)
        total, below = polynomials.native([]), 0
        for face, weight in enumerate(weights[: (length + take - 1) // take]):
            if weight and total(1) < unit - allowed:
                higher, part = polynomials.native([0, *weights[face + 1 :]]), polynomials.native([])
                ways = _ways_by_dice_above(weight, below, count, take, budget)
                for above in reversed(range(take)):
                    budget.tick()
                    part = part.mul_low(higher, max(0, length - take * face - above)) // die.total
                    part += ways[above] * unit // scales[above]
                total += part.left_shift(take * face)
                below += weight
        if (lost := unit - int(total(1))) <= allowed:
            table = spread(min(die.table) * take, step, polynomials.coefficients(total), budget)
            return Weights(table, unit, None, lost, die.gaps)
        length *= 2


def ranked_sum(die: Weights[int], count: int, factors: Sequence[int], budget: Budget) -> Weights[int]:
    """The highest die times `factors[0]`, plus the next times `factors[1]`, and so on; later dice count for nothing."""
    floats, die = die.floats, die.to_ints()
    needed, bits = min(len(factors), count), magnitude(count) * math.log2(die.total)
    sums_so_far = max(1, sum(map(bool, factors[:needed])) ** 3 * len(die.table) / (12 * needed**2 or 1))
    require_table(needed * len(die.table), bits, budget, seconds=len(die.table) * needed**2 * sums_so_far * 1e-7)
    reach = list(accumulate(factors[:needed], initial=0))
    finished: Table = {} if needed else {0: bigint.power(die.total - die.lost, count, budget)}
    by_placed: list[Table] = [{0: 1}] + [{} for _ in range(needed - 1)]
    below = die.total - die.lost
    for face, weight in sorted(die.table.items(), reverse=True):
        below -= weight
        lower = [
            bigint.power(below, count - placed, budget) for batch in budget.paced(range(needed), 8) for placed in batch
        ]
        for placed in range(needed - 1, -1, -1):
            if not by_placed[placed]:
                continue
            left, ways = count - placed, 1
            filling = bigint.power(weight + below, left, budget)  # less the rolls that leave a place open
            for here in range(needed - placed):
                filling -= bigint.multiply(ways, lower[placed + here], budget)
                if here and below:
                    gain = face * (reach[placed + here] - reach[placed])
                    add_shifted(by_placed[placed + here], by_placed[placed], gain, ways, budget)
                ways = ways * (left - here) * weight // (here + 1)
            add_shifted(finished, by_placed[placed], face * (reach[needed] - reach[placed]), filling, budget)
            require_table(len(finished) + sum(map(len, by_placed)), bits, budget)
    result = repeated(finished, die, count, budget)
    return result.to_floats() if floats or budget.prefers_floats(bits) else result
