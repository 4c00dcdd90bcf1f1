"""Each fast route to a power, a keep or a largest set agrees with a slower one that shares nothing with it."""

import math
import random
from collections import Counter
from fractions import Fraction
from itertools import permutations, product

import pytest
from flint import fmpq, fmpq_poly, fmpz_poly

import diceql
from diceql.kernels import polynomials, recurrences
from diceql.kernels.ranks import keeps, mixed_keeps, patterns
from diceql.kernels.rethrows import Split
from diceql.kernels.weights import CUT, Weights, counted
from diceql.limits import Budget, Limits

EXPLODED_D6 = [6 ** (9 - place // 6) * (place % 6 < 5 or place == 59) for place in range(60)]


@pytest.fixture
def budget():
    return Budget(Limits())


def some_weights(generator, most_sides):
    sides = generator.randint(2, most_sides)
    if generator.random() < 0.3:
        return [generator.choice((1, 3))] * sides
    return [generator.randint(0 if 0 < face < sides - 1 else 1, 4) for face in range(sides)]


def as_table(weights):
    return {face: weight for face, weight in enumerate(weights) if weight}


@pytest.mark.parametrize(
    "die", [EXPLODED_D6, [2] * 9 + [1] * 30, [3**k for k in range(25)], [5, 0, 0, 1, 2], [1, 2] * 9]
)
@pytest.mark.parametrize("count", [7, 60, 130])
def test_powers(die, count, budget):
    assert polynomials.power(die, count, budget) == (fmpz_poly(die) ** count).coeffs()


def test_sums_of_plain_dice_of_several_sizes(budget):
    generator = random.Random(3)
    for _ in range(200):
        dice = [
            (generator.choice((1, 2, 3, 6, 20, 45)), generator.choice((1, 2, 30)))
            for _ in range(generator.randint(2, 4))
        ]
        expected = math.prod(fmpz_poly([1] * sides) ** count for sides, count in dice)
        assert polynomials.uniform_product(dice, 64, budget) == expected.coeffs()


def test_an_exploding_die_has_a_short_recurrence():
    assert len(recurrences.power_equation(*recurrences.as_ratio(as_table(EXPLODED_D6)), 100).terms) < 20


@pytest.mark.parametrize("method", [keeps._highest_of_any, keeps._highest_by_recurrence])
def test_highest_against_placing_the_dice_face_by_face(method, budget):
    generator = random.Random(1)
    for _ in range(150):
        weights, take = some_weights(generator, 9), generator.randint(2, 7)
        count = take + generator.choice((1, 2, 5, 1500))
        expected = keeps.ranked_sum(counted(as_table(weights)), count, [1] * take, budget)
        found = method(weights, count, take, budget)
        assert as_table(found) == expected.table and set(map(type, found)) == {int}


def test_a_cut_keep_overstates_nothing_and_loses_little(budget):
    weights = [6 ** (19 - place // 6) * (place % 6 < 5) for place in range(119)]
    die = Weights(as_table(weights), 6**20, None, 1, CUT)
    found, exact = keeps.kept_sum(die, 12, 0, 5, budget), keeps._highest_of_any(weights, 12, 5, budget)
    assert all(Fraction(weight, found.total) <= Fraction(exact[x], 6**240) for x, weight in found.table.items())
    assert sum(found.table.values()) + found.lost == found.total
    assert Fraction(found.lost, found.total) <= Fraction(24, 6**20)


def test_unlike_dice_against_every_roll(budget):
    generator = random.Random(2)
    for _ in range(120):
        tables = [
            {x + low: w for x, w in as_table(some_weights(generator, 4)).items()}
            for low in generator.choices(range(-2, 3), k=3)
        ]
        groups = [(counted(table), generator.randint(1, 2)) for table in tables]
        fixed, take, highest = (
            generator.choices(range(4), k=generator.randint(0, 2)),
            generator.randint(3, 6),
            generator.random() < 0.5,
        )
        expected = Counter()
        for roll in product(*[die.table.items() for die, count in groups for _ in range(count)]):
            faces = sorted([*fixed, *[face for face, _ in roll]], reverse=highest)
            expected[sum(faces[:take])] += math.prod(weight for _, weight in roll)
        assert mixed_keeps.kept_of_unlike(groups, fixed, mixed_keeps.End(take, highest), budget).table == expected


@pytest.mark.parametrize(("count", "sides"), [*product((1, 2, 3, 8, 13), (1, 2, 3, 6, 20)), (23, 365), (130, 400)])
def test_largest_set_against_its_generating_function(count, sides, budget):
    table = patterns.largest_set(count, sides, budget).table
    for most in range(1, min(count, 13) + 1):
        series = fmpq_poly([fmpq(1, math.factorial(times)) for times in range(most + 1)]) ** sides
        assert sum(ways for size, ways in table.items() if size <= most) == series[count] * math.factorial(count)


def test_exploding_keeps_against_following_every_chain(budget):
    generator = random.Random(4)
    for _ in range(60):
        table = {x - 1: w + 1 for x, w in as_table(some_weights(generator, 4)).items()}
        hit = dict.fromkeys(generator.sample(sorted(table), generator.randint(1, len(table) - 1)), 1)
        miss = {x: 20 * w for x, w in table.items() if x not in hit}
        total, dice, highest = len(hit) + sum(miss.values()), generator.randint(1, 3), generator.random() < 0.5
        fixed, take = generator.choices(range(3), k=generator.randint(0, 1)), generator.randint(1, dice + 1)
        going, expected = {(tuple(sorted([*fixed, face])), dice): Fraction(1, 2) for face in (0, 4)}, Counter()
        for _ in range(30):
            following = Counter()
            for (kept, left), chance in going.items():
                if not left:
                    expected[sum(kept)] += chance
                for face, weight in (hit | miss).items() if left else ():
                    best = tuple(sorted([*kept, face], reverse=highest)[:take])
                    following[best, left - (face in miss)] += chance * Fraction(weight, total)
            going = following
        chains, others = [(Split(hit, miss, total, 0), dice)], [(counted({0: 1, 4: 1}), 1)]
        found = mixed_keeps.kept_of_exploding(chains, others, fixed, mixed_keeps.End(take, highest), budget)
        assert found.table.keys() == expected.keys()
        assert all(0 <= Fraction(found.table[x], found.total) - expected[x] < 1e-25 for x in expected)


def test_a_large_keep_of_exploding_dice_is_exact():
    """All forty are tens unless fewer than forty tens come before the hundredth other face."""
    fewer = sum(math.comb(99 + tens, tens) * Fraction(9**100, 10 ** (100 + tens)) for tens in range(40))
    assert diceql.evaluate("P(100d10!kh40 == 400)").value == 1 - fewer


@pytest.mark.parametrize(("count", "sides"), [(1, 1), (4, 1), (5, 3), (4, 6), (6, 4)])
def test_set_sizes_against_every_roll_and_every_deal(count, sides, budget):
    def sizes(rolls):
        return Counter(tuple(sorted(Counter(roll).values(), reverse=True)) for roll in rolls)

    assert patterns.set_sizes(count, sides, budget).table == sizes(product(range(sides), repeat=count))
    copies = -(-count // sides) + (sides < 4)
    deals = permutations([*range(sides)] * copies, count)
    assert patterns.dealt_set_sizes(count, sides, copies, budget).table == sizes(deals)


@pytest.mark.parametrize("die", [EXPLODED_D6, [5, 0, 0, 1, 2], [10**30, 1], [1, 10**30]])
@pytest.mark.parametrize("count", [2, 60])
def test_the_likely_part_of_a_power_leaves_out_what_it_says(die, count, budget):
    whole, length = (fmpz_poly(die) ** count).coeffs(), polynomials.likely_length(die, count, 40)
    assert polynomials.power(die, count, budget, length) == whole[:length]
    assert sum(whole[length:]) * 2**40 <= sum(whole)
