"""The sum, order and keep kernels against listing every roll, and their float forms against the exact ones."""

import itertools
import math
import random
from collections import Counter
from fractions import Fraction

import pytest

from diceql.kernels import moments, order, sums
from diceql.kernels.ranks import keeps, mixed_keeps
from diceql.kernels.weights import counted
from diceql.limits import Budget, Limits

FACES = [range(1, 7), [0, 1], [5], [-2, -2, 0, 3], [2, 4, 6, 6], [1, 1000, 10**9], [1, 1, 2, 2, 3, 3], range(-3, 2)]


def budget(floats=False):
    return Budget(Limits()).part(floats=floats)


def die(faces):
    return counted(dict(Counter(faces)))


def listed(dice, read):
    return dict(Counter(map(read, itertools.product(*dice))))


def chances(weights):
    return {outcome: Fraction(weight, weights.total) for outcome, weight in weights.table.items()}


def distance(a, b):
    a, b = a.to_floats().table, b.to_floats().table
    return sum(abs(a.get(outcome, 0) - b.get(outcome, 0)) for outcome in a.keys() | b.keys()) / 2


@pytest.mark.parametrize("seed", range(60))
def test_sums_count_every_roll(seed):
    generator = random.Random(seed)
    terms = [(generator.choice(FACES), generator.randint(0, 3)) for _ in range(generator.randint(1, 2))]
    total = sums.total_of([(die(faces), count) for faces, count in terms], budget(), 7)
    assert total.table == listed([faces for faces, count in terms for _ in range(count)], lambda roll: sum(roll) + 7)
    assert total.total == total.rolls == sum(total.table.values())


@pytest.mark.parametrize("faces", [*FACES[:5], range(20), [*range(40), 3]])
def test_large_sums_match_adding_one_die_at_a_time(faces):
    expected = Counter({0: 1})
    for _ in range(40):
        following = Counter()
        for (total, ways), face in itertools.product(expected.items(), faces):
            following[total + face] += ways
        expected = following
    assert sums.repeat(die(faces), 40, budget()).table == expected
    assert sums.total_of([(die(faces), 22), (die(faces), 15), (die(faces), 3)], budget()).table == expected


@pytest.mark.parametrize("faces", FACES)
def test_every_window_of_a_sorted_pool(faces):
    for skip, take in itertools.product(range(6), repeat=2):
        expected = listed([faces] * 4, lambda roll, a=skip, b=take: sum(sorted(roll, reverse=True)[a : a + b]))
        assert keeps.kept_sum(die(faces), 4, skip, take, budget()).table == expected


@pytest.mark.parametrize(("a", "b"), list(itertools.combinations(FACES, 2)))
def test_the_best_and_worst_of_unlike_dice(a, b):
    for take, highest in itertools.product(range(1, 7), (True, False)):
        expected = listed([a, a, b, b, [2]], lambda roll, k=take, top=highest: sum(sorted(roll, reverse=top)[:k]))
        end = mixed_keeps.End(take, highest)
        assert mixed_keeps.kept_of_unlike([(die(a), 2), (die(b), 2)], [2], end, budget()).table == expected


def test_a_large_keep_of_coins_is_a_capped_binomial():
    expected = Counter()
    for heads in range(401):
        expected[min(heads, 210)] += math.comb(400, heads)
    assert keeps.kept_sum(die([0, 1]), 400, 0, 210, budget()).table == expected


def test_a_middle_rank_of_many_dice_is_a_binomial_tail():
    at_least_500 = sum(math.comb(1500, k) * 2 ** (1500 - k) for k in range(500, 1501))
    ranked = order.nth_highest(die([1, 2, 3]), 1500, 500, budget())
    assert (ranked.table[3], sum(ranked.table.values())) == (at_least_500, 3**1500)


@pytest.mark.parametrize(("a", "b"), list(itertools.product(FACES[:5], repeat=2)))
def test_comparisons_and_extremes(a, b):
    assert order.signs(die(a), die(b), budget()).table == listed([a, b], lambda r: (r[0] > r[1]) - (r[0] < r[1]))
    assert order.extreme(die(a), die(b), True, budget()).table == listed([a, b], max)
    assert order.extreme(die(a), die(b), False, budget()).table == listed([a, b], min)


@pytest.mark.parametrize("faces", FACES)
def test_a_rolled_count_mixes_its_sums(faces):
    expected = Counter()
    for count in range(14):
        for outcome, chance in chances(sums.repeat(die(faces), count, budget())).items():
            expected[outcome] += chance / 14
    assert chances(sums.rolled_count(die(range(14)), die(faces), budget())) == expected


@pytest.mark.parametrize(
    ("faces", "count"), [(range(1, 7), 200), (range(1, 7), 3000), ([0, 0, 0, 1, 50], 400), (range(900), 30)]
)
def test_float_sums_are_within_their_bound(faces, count):
    exact, rough = sums.repeat(die(faces), count, budget()), sums.repeat(die(faces), count, budget(floats=True))
    assert rough.floats
    assert distance(exact, rough) <= rough.lost + 1e-13 < 1e-11
    assert rough.table.keys() <= exact.table.keys()
    assert rough.ends() == exact.ends()


@pytest.mark.parametrize(("skip", "take"), [(0, 40), (0, 1), (70, 1), (100, 20), (50, 12)])
@pytest.mark.parametrize("faces", [range(1, 7), [2, 4, 4, 10, 12]])
def test_float_keeps_are_within_their_bound(faces, skip, take):
    exact, rough = (keeps.kept_sum(die(faces), 120, skip, take, budget(floats)) for floats in (False, True))
    assert rough.floats
    assert distance(exact, rough) <= rough.lost + 1e-13 < 1e-11
    assert rough.ends() == exact.ends()


def test_a_hundred_million_dice_match_the_normal_curve_at_the_centre():
    total = sums.repeat(sums.Uniform(1, 6), 10**8, budget(floats=True))
    assert total.table[35 * 10**7] == pytest.approx(1 / math.sqrt(2 * math.pi * 10**8 * 35 / 12), rel=1e-7)
    assert float(moments.variance(total)) == pytest.approx(10**8 * 35 / 12, rel=1e-9)
    assert total.ends() == (10**8, 6 * 10**8)
