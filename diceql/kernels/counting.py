"""Counting the ways to make one total, without building the table of all totals."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator

from diceql.kernels import bigint, polynomials
from diceql.kernels.weights import require_table
from diceql.limits import Budget, magnitude

Faces = dict[int, int]  # a face, and how many times the die has it

_LOOP_STEPS = 20_000  # fewer steps than this are quicker in Python than loading flint
_USE_MOD = "ask for the count modulo a number, as in mod=10^9+7, or use a smaller total"


def _term_seconds(count: int, sides: int) -> float:
    bits = magnitude(count) * (math.log2(sides) + 1.5)
    return 1e-6 + bits * 2e-10 * (1 + math.log2(min(count, sides)) ** 2 / 2)


def is_quick(count: int, sides: int) -> bool:
    return magnitude(count) * _term_seconds(count, sides) < 1


def rolls_at_most(count: int, sides: int, total: int, budget: Budget) -> int:
    """The rolls of `count` dice numbered from 0 whose total is at most `total`."""
    mirrored = count * (sides - 1) - total - 1
    if mirrored < total:
        return bigint.power(sides, count, budget) - rolls_at_most(count, sides, mirrored, budget)
    return _inclusion_exclusion(count, sides, total, count, budget)


def rolls_exactly(count: int, sides: int, total: int, budget: Budget) -> int:
    """The rolls of `count` dice numbered from 0 whose total is `total`."""
    if count == 0:
        return int(total == 0)
    return _inclusion_exclusion(count, sides, min(total, count * (sides - 1) - total), count - 1, budget)


def _inclusion_exclusion(count: int, sides: int, total: int, bars: int, budget: Budget) -> int:
    """The sum over k of (-1)^k C(count, k) C(total - k sides + bars, bars), each term made from the one before."""
    if total < 0:
        return 0
    terms, top = total // sides, total + bars
    if terms > 100:
        budget.require(
            f"counting {magnitude(terms):,.0f} terms", seconds=magnitude(terms) * _term_seconds(count, sides)
        )
    term = bigint.binomial(top, bars, budget)
    width, drop = min(sides, bars), max(sides, bars)
    falling: Callable[[int, int], int] = math.perm
    if term.bit_length() > 4000:
        fmpz = bigint.flint().fmpz
        term, falling = fmpz(term), lambda start, length: fmpz(start - length + 1).rising(length)
    ways = term
    for k in range(terms):
        budget.tick()
        term = -term * ((count - k) * falling(top - drop, width)) // ((k + 1) * falling(top, width))
        ways += term
        top -= sides
    return int(ways)


def sequences(faces: Faces, total: int, modulus: int | None, budget: Budget) -> int:
    """The ordered sequences of throws, of any length, that make `total`. Faces are above 0."""
    faces, total = _within(faces, total)
    if total <= 0:
        return int(total == 0)
    if total * len(faces) < _LOOP_STEPS and max(faces.values()).bit_length() * total < bigint.LARGE_BITS:
        ways = [1]
        for reached in range(1, total + 1):
            ways.append(sum([weight * ways[reached - face] for face, weight in faces.items() if face <= reached]))
        return ways[-1]
    if modulus is None:
        bits = magnitude(total) * _growth_bits(faces, budget)
        bigint.require_number(bits, budget, products=10, hint=_USE_MOD)
    require_table(max(faces), 0, budget)
    denominator = [-weight for weight in polynomials.dense(faces, 0, 1, max(faces) + 1)]
    denominator[0] = 1
    return _series_coefficient(denominator, total, modulus, budget)


def _within(faces: Faces, total: int) -> tuple[Faces, int]:
    """The faces that can take part and the total, without their common factor; a total of -1 if it can't be made."""
    faces = {face: weight for face, weight in faces.items() if face <= total}
    step = math.gcd(*faces)
    if total <= 0 or not step or total % step:
        return {}, 0 if total == 0 else -1
    return {face // step: weight for face, weight in faces.items()}, total // step


def _growth_bits(faces: Faces, budget: Budget) -> float:
    """About how many bits the count gains for each 1 of the total."""
    logs = [(magnitude(face), math.log2(weight)) for face, weight in sorted(faces.items())[:200]]
    low = max(log / face for face, log in logs)
    high = low + 8 / logs[0][0]
    for _ in range(30):
        budget.tick()
        middle = (low + high) / 2
        low, high = (middle, high) if sum(2 ** (log - middle * face) for face, log in logs) > 1 else (low, middle)
    return low


def _series_coefficient(denominator: list[int], index: int, modulus: int | None, budget: Budget) -> int:
    """The coefficient of x^index in 1 / denominator, which starts with 1, by Bostan and Mori's halving."""
    flint = bigint.flint()
    if modulus == 1:
        return 0
    if modulus is not None and modulus < bigint.WORD and index > 4 * len(denominator):
        # Word-sized residues are quicker as a power of x modulo the recurrence, which is monic, so safe to divide by.
        order = len(denominator) - 1
        polynomials.require_product(2 * order, 2 * modulus.bit_length(), budget, products=3 * index.bit_length())
        recurrence = flint.nmod_poly(denominator[::-1], modulus)
        return int(flint.nmod_poly([0, 1], modulus).pow_mod(index + order - 1, recurrence)[order - 1])

    def product(a: list[int], b: list[int], start: int) -> list[int]:
        """Every second coefficient, as far as they can still matter."""
        budget.tick()
        left, right = flint.fmpz_poly(a), flint.fmpz_poly(b)
        polynomials.require_product(len(a) + len(b), left.height_bits() + right.height_bits(), budget)
        kept = left.mul_low(right, min(index + 1, len(a) + len(b))).coeffs()[start::2]
        return [weight % modulus for weight in kept] if modulus else list(kept)

    numerator: list[int] = [1]
    while index and numerator:
        mirrored = [-weight if place & 1 else weight for place, weight in enumerate(denominator)]
        numerator = product(numerator, mirrored, index & 1)
        denominator = product(denominator, mirrored, 0) if index > 1 else denominator
        index //= 2
    return int(numerator[0]) if numerator else 0


def sequences_of_length(faces: Faces, total: int, lengths: range, budget: Budget) -> int:
    """The ordered sequences that make `total` with a number of throws in `lengths`. Faces may be any ints."""
    low = min(faces)
    lengths = possible_lengths(low, max(faces), total, lengths)
    if not lengths:
        return 0
    step, places = _places(faces, total, lengths)
    bits = magnitude(lengths[-1]) * math.log2(sum(faces.values()))
    if len(faces) == 1:
        return sum(bigint.power(faces[low], length, budget) for batch in budget.paced(lengths) for length in batch)
    polynomials.require_product(places, bits, budget, products=2)
    die = polynomials.native(
        polynomials.dense({f: w for f, w in faces.items() if (f - low) // step < places}, low, step, places)
    )
    sums, ways = die.pow_trunc(lengths[0], places) if lengths[0] else polynomials.native([1]), 0
    for length in lengths:
        budget.tick()
        place, rest = divmod(total - length * low, step)
        ways += 0 if rest else int(sums[place])
        sums = sums.mul_low(die, places) if length != lengths[-1] else sums
    return ways


def _places(faces: Faces, total: int, lengths: range) -> tuple[int, int]:
    """The step between faces, and how many such steps lie between the least sum and `total`."""
    low = min(faces)
    step = polynomials.common_step(faces, low) or 1
    return step, max(total - length * low for length in (lengths[0], lengths[-1])) // step + 1


def possible_lengths(low: int, high: int, total: int, lengths: range) -> range:
    """The numbers of throws for which `total` lies between the least and the greatest sum."""
    first, last = lengths.start, lengths.stop - 1
    for face, bound in ((low, total), (-high, -total)):  # each says: length * face <= bound
        if face > 0:
            last = min(last, bound // face)
        elif face < 0:
            first = max(first, -(bound // -face))
        elif bound < 0:
            return range(0)
    return range(first, last + 1)


def _sizes(faces: Faces, budget: Budget) -> Iterator[int]:
    for face, weight in faces.items():
        for _ in range(weight):
            budget.tick()
            yield face


def multisets(faces: Faces, total: int, modulus: int | None, budget: Budget) -> int:
    """As `sequences`, where order doesn't matter. A repeated face counts as so many different ones."""
    faces, total = _within(faces, total)
    if total <= 0:
        return int(total == 0)
    kinds, degree = sum(faces.values()), sum(face * weight for face, weight in faces.items())
    if total > 20 * degree and total * kinds > _LOOP_STEPS:
        require_table(degree, kinds, budget, seconds=magnitude(degree) * magnitude(kinds) * 2e-8)
        denominator = [1]
        for size in _sizes(faces, budget):
            denominator = [a - b for a, b in zip(denominator + [0] * size, [0] * size + denominator, strict=True)]
        return _series_coefficient(denominator, total, modulus, budget)
    seconds = sum(magnitude(total - face + 1) * magnitude(weight) for face, weight in faces.items()) * 4e-8
    require_table(total, min(4 * math.sqrt(magnitude(total)), kinds * total.bit_length()), budget, seconds)
    ways = [1] + [0] * total
    for size in _sizes(faces, budget):
        for reached in range(size, total + 1):
            ways[reached] += ways[reached - size]
    return ways[total]


def multisets_of_length(faces: Faces, total: int, lengths: range, budget: Budget) -> int:
    low = min(faces)
    lengths = possible_lengths(low, max(faces), total, lengths)
    if not lengths:
        return 0
    step, places = _places(faces, total, lengths)
    cells = magnitude(places) * magnitude(lengths[-1] + 1)
    require_table(cells / 3, 64, budget, seconds=cells * magnitude(sum(faces.values())) * 1e-8)
    ways = [[1] + [0] * (places - 1)] + [[0] * places for _ in range(lengths[-1])]
    for face in _sizes(faces, budget):
        shift = (face - low) // step
        for length in range(1, len(ways)):
            budget.tick()
            ways[length][shift:] = map(int.__add__, ways[length][shift:], ways[length - 1])
    return sum(ways[n][(total - n * low) // step] for n in lengths if (total - n * low) % step == 0)
