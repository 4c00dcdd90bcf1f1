"""The sum of the best or worst few of a pool of unlike, filtered or exploding dice with int faces, or of the rest."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple

from diceql.kernels import bigint, polynomials
from diceql.kernels.combine import add_shifted
from diceql.kernels.rethrows import Split
from diceql.kernels.weights import Table, Weights, require_table, spread
from diceql.limits import Budget, magnitude

if TYPE_CHECKING:
    from flint import fmpz_poly

_SPARSEST = 16  # places for each face
_MANY_FACES, _BITS_A_DIE = 30, 5
_States = dict[tuple[int, ...], Table]  # the sums so far, by how many dice of each group have shown a face


class _Factor(NamedTuple):
    """A pool's generating function is a product of these. So many equal dice make one; a power below 0 divides."""

    table: Table
    whole: int  # its value where no face is looked at
    power: int


class End(NamedTuple):
    """So many dice at one end of a pool, at least 1. They are either all that is kept, or all that is dropped."""

    dice: int
    highest: bool
    kept: bool = True
    blank: int | None = None  # a face past all the others that is worth 0, which is how a die that is filtered out acts


def kept_of_unlike(
    groups: Sequence[tuple[Weights[int], int]], fixed: Sequence[int], end: End, budget: Budget
) -> Weights[int]:
    """`groups` are dice with their counts, and `fixed` are members that aren't rolled."""
    bits = sum(magnitude(count) * math.log2(die.total) for die, count in groups)
    floats = budget.prefers_floats(bits) or any(die.floats for die, _ in groups)
    dice = [die.to_floats().to_ints() if die.floats or (floats and die.bits > 80) else die for die, _ in groups]
    counts = [count for _, count in groups]
    bits = sum(magnitude(count) * math.log2(die.total) for die, count in zip(dice, counts, strict=True))
    end = end._replace(dice=min(end.dice, sum(counts) + len(fixed)))
    require_table(end.dice, bits, budget)
    factors = _factors(list(zip(dice, counts, strict=True)), fixed)
    worths = _worths(factors, end)
    span = max(worths.values(), default=0) - min(worths.values(), default=0)
    if not end.kept or (end.dice > 2 and span < min(end.dice - 1, _SPARSEST) * len(worths)):
        finished = _by_last_at_end(factors, worths, end, bits, budget)
    else:
        finished = _face_by_face(dice, counts, fixed, worths, end.dice, bits, budget)
    total = math.prod(bigint.power(die.total, count, budget) for die, count in zip(dice, counts, strict=True))
    gaps = 0
    for die in dice:
        gaps |= die.gaps
    true_counts = all(die.rolls == die.total for die in dice)
    result = Weights(finished, total, total if true_counts else None, total - sum(finished.values()), gaps)
    return result.to_floats() if floats else result


def kept_of_exploding(
    chains: Sequence[tuple[Split, int]],
    groups: Sequence[tuple[Weights[int], int]],
    fixed: Sequence[int],
    end: End,
    budget: Budget,
) -> Weights[int] | None:
    """The same, exactly, with dice that explode without end into separate members; None if the faces lie far apart.

    All dice are exact, and the end is kept. A chain is any number of hits and a miss: miss / (total - hit).
    """
    factors = _factors(groups, fixed)
    for die, count in chains:
        misses = sum(die.miss.values())
        factors += [
            _Factor(die.miss, misses, count),
            _Factor({x: -ways for x, ways in die.hit.items()}, misses, -count),
        ]
    worths = _worths(factors, end)
    if are_sparse(worths):
        return None
    bits = sum(magnitude(count) * math.log2(die.total) for die, count in groups)
    table = _by_last_at_end(factors, worths, end, bits, budget)
    return Weights(table, sum(table.values()))


def are_sparse(faces: Collection[int]) -> bool:
    """Whether they lie too far apart for polynomials, however many dice are kept."""
    return max(faces) - min(faces) > _SPARSEST * len(faces)


def drops_slowly(groups: Sequence[tuple[Weights[int], int]]) -> bool:
    """A drop takes powers for each face, which cost by the weights' length; a sweep costs by the square of the dice."""
    dice, bits = sum(count for _, count in groups), sum(count * die.bits for die, count in groups)
    return bits > _BITS_A_DIE * dice**2 and any(len(die.table) > _MANY_FACES for die, _ in groups)


def _factors(groups: Sequence[tuple[Weights[int], int]], fixed: Sequence[int]) -> list[_Factor]:
    rolled = [_Factor(die.table, die.total - die.lost, count) for die, count in groups]
    return rolled + [_Factor({face: 1}, 1, times) for face, times in Counter(fixed).items()]


def _worths(factors: list[_Factor], end: End) -> dict[int, int]:
    """Of each face, in order from the end."""
    faces = sorted({face for factor in factors for face in factor.table}, reverse=end.highest)
    return {face: 0 if face == end.blank else face for face in faces}


def _by_last_at_end(factors: list[_Factor], worths: dict[int, int], end: End, bits: float, budget: Budget) -> Table:
    """The end's last die shows a face when too few dice to fill the end come before it, unless too few come up to it.

    Either way the end's open places are filled with that face. Only the side that is kept has its sum followed.
    """
    faces, low, high = list(worths), min(worths.values()), max(worths.values())
    count = sum(factor.power for factor in factors)
    least = end.dice * low if end.kept else count * low - end.dice * high
    places = (end.dice if end.kept else count + end.dice) * (high - low) + 1
    scale = math.prod(_clearing(factor, faces, end.dice, budget) for factor in factors if factor.power < 0)
    bits += scale.bit_length()
    polynomials.require_product(len(factors) * places, bits, budget, products=end.dice * len(faces) / 40)
    total = polynomials.native([])
    for place, face in enumerate(faces):
        summed = faces[:place] if end.kept else faces[place:]
        base, groups = min(map(worths.__getitem__, summed), default=low), []
        for table, whole, power in factors:
            shown = [0] * (high - base + 1)
            for each in summed:
                shown[worths[each] - base] += table.get(each, 0)
            sides = polynomials.native(shown), polynomials.native([whole - sum(shown)])
            groups.append((sides[not end.kept], sides[end.kept], power))
        for before, ways in enumerate(_by_number_of_dice(groups, end.dice, scale, budget)):
            dice, filled = (before, end.dice - before) if end.kept else (count - before, before - end.dice)
            total += ways.left_shift(dice * base + filled * worths[face] - least)
            if place:
                total -= ways.left_shift(dice * base + filled * worths[faces[place - 1]] - least)
    return spread(least, 1, polynomials.coefficients(total), budget)


def _clearing(divisor: _Factor, faces: list[int], take: int, budget: Budget) -> int:
    """A multiple of every denominator that the divisor brings to `_by_number_of_dice`."""
    passed = accumulate(divisor.table.get(face, 0) for face in faces[:-1])
    return bigint.power(math.lcm(*{divisor.whole - weight for weight in passed}), take - divisor.power, budget)


def _by_number_of_dice(
    groups: list[tuple[fmpz_poly, fmpz_poly, int]], take: int, scale: int, budget: Budget
) -> Iterator[fmpz_poly]:
    """The first `take` coefficients of t in F, which is `scale` times each group's (rest + t shown)^count.

    F' is the sum of count shown F / (rest + t shown), and each of those quotients takes one product for a coefficient.
    """
    certain_dice = sum(count for _, rest, count in groups if not rest)
    yield from [polynomials.native([])] * min(take, certain_dice)
    if certain_dice >= take:
        return
    ways = polynomials.native([scale])
    for shown, rest, count in groups:
        ways = ways // rest**-count if count < 0 else ways * (rest or shown) ** count
    open_groups = [(shown, rest, count) for shown, rest, count in groups if rest and shown]
    carried = [polynomials.native([])] * len(open_groups)
    for dice in range(1, take - certain_dice):
        yield ways
        following = polynomials.native([])
        for place, (shown, rest, count) in enumerate(open_groups):
            budget.tick()
            carried[place] = (ways - carried[place]) // rest * shown
            following += carried[place] * count
        ways = following // dice
    yield ways


def _face_by_face(
    dice: list[Weights[int]],
    counts: list[int],
    fixed: Sequence[int],
    worths: dict[int, int],
    take: int,
    bits: float,
    budget: Budget,
) -> Table:
    """From the best face, chooses how many dice of each group show each, until `take` are placed."""
    unseen = [die.total - die.lost for die in dice]  # the weight of each die's faces that are still to come
    times_fixed, fixed_placed = Counter(fixed), 0
    states: _States = {(0,) * len(dice): {0: 1}}
    finished: Table = {}

    def finish(placed: tuple[int, ...], sums: Table, gain: int, ways: int) -> None:
        for rest, count, done in zip(unseen, counts, placed, strict=True):
            ways = bigint.multiply(ways, bigint.power(rest, count - done, budget), budget)
        add_shifted(finished, sums, gain, ways, budget)

    for face, worth in worths.items():
        if shown := times_fixed[face]:
            after: _States = {}
            for placed, sums in states.items():
                room = take - fixed_placed - sum(placed)
                if shown >= room:
                    finish(placed, sums, worth * room, 1)
                else:
                    add_shifted(after.setdefault(placed, {}), sums, worth * shown, 1, budget)
            states, fixed_placed = after, fixed_placed + shown
        for group, die in enumerate(dice):
            if face not in die.table:
                continue
            weight, after, size = die.table[face], {}, len(finished)
            rest = unseen[group] - weight
            for placed, sums in states.items():
                room, left = take - fixed_placed - sum(placed), counts[group] - placed[group]
                filling = bigint.power(unseen[group], left, budget)  # less the rolls that leave a place open
                for shown, ways in _ways_to_show(weight, left, min(room - 1, left), budget):
                    filling -= bigint.multiply(ways, bigint.power(rest, left - shown, budget), budget)
                    if rest or shown == left:
                        into = after.setdefault((*placed[:group], placed[group] + shown, *placed[group + 1 :]), {})
                        size -= len(into)
                        add_shifted(into, sums, worth * shown, ways, budget)
                        size += len(into)
                        require_table(2 * size + 4 * len(after), bits, budget)
                finish((*placed[:group], counts[group], *placed[group + 1 :]), sums, worth * room, filling)
            states, unseen[group] = after, rest
    return finished


def _ways_to_show(weight: int, dice: int, most: int, budget: Budget) -> Iterator[tuple[int, int]]:
    """Each number of the dice, up to `most`, with the ways for that many to show a face of this weight."""
    ways = 1
    for shown in range(most + 1):
        budget.tick()
        yield shown, ways
        ways = ways * (dice - shown) * weight // (shown + 1)
