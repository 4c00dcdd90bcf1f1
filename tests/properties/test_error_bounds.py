"""A cut or approximate result is as close to the truth as its error_bound says."""

import math
from collections import Counter
from fractions import Fraction

import pytest
from agreement import assert_within_bound, planned, shortfall

import diceql


def explosions(dice, sides, most):
    """The chance of each number of explosions, for dice that explode on one face."""
    return {
        extra: Fraction(math.comb(dice + extra - 1, extra) * (sides - 1) ** dice, sides ** (dice + extra))
        for extra in range(most)
    }


def plain_totals(dice, sides):
    ways = Counter({0: 1})
    for _ in range(dice):
        before, ways = ways, Counter()
        for face in range(1, sides + 1):
            ways.update({total + face: count for total, count in before.items()})
    return ways


def exploded_totals(dice, sides, each_adds, most):
    """Every chain ends on one lower face, whatever the number of explosions."""
    ends, ways = plain_totals(dice, sides - 1), Counter()
    for extra in range(most):
        chains = math.comb(dice + extra - 1, extra) * sides ** (most - extra)
        ways.update({total + extra * each_adds: chains * count for total, count in ends.items()})
    return {total: Fraction(count, sides ** (dice + most)) for total, count in ways.items()}


def highest_two_of_three_exploding():
    chance = explosions(3, 6, 2)
    totals = Counter({12: 1 - chance[0] - chance[1]})
    for a, b, c in ((a, b, c) for a in range(1, 6) for b in range(1, 6) for c in range(1, 6)):
        totals[a + b + c - min(a, b, c)] += chance[0] / 125
        totals[6 + max(a, b, c)] += chance[1] / 125
    return totals


def highest_of_compounded(dice):
    def at_most(total):
        return (1 - Fraction(6 - total % 6, 6 ** (total // 6 + 1))) ** dice

    return {total: at_most(total) - at_most(total - 1) for total in range(1, 240)}


def sixes_and_ones(dice):
    return {
        (extra, ones): chance * Fraction(math.comb(dice, ones) * 4 ** (dice - ones), 5**dice)
        for extra, chance in explosions(dice, 6, 70).items()
        for ones in range(dice + 1)
    }


def at_least_so_many_sixes(dice, least):
    chances = explosions(dice, 6, least + 60)
    met = 1 - sum(chances[extra] for extra in range(least))
    return {extra: chance / met for extra, chance in chances.items() if extra >= least}


def shifted(chances, by):
    return {outcome + by: chance for outcome, chance in chances.items()}


def family_sizes():
    """Each member has two children one time in four, so the families are counted by the Catalan numbers."""
    return {2 * n + 1: Fraction(math.comb(2 * n, n) * 3 ** (n + 1), (n + 1) * 4 ** (2 * n + 1)) for n in range(200)}


def rerolled_below(total):
    beyond = total // 6
    return shifted(exploded_totals(1, 6, 6, 40), 6 * beyond)


COUNTER = "def f(n) = if d6 < 6 then n else f(n + 1)\n"
TRUE_CHANCES = {
    "d2!": lambda: exploded_totals(1, 2, 2, 120),
    "100d6!": lambda: exploded_totals(100, 6, 6, 130),
    "30d6!!": lambda: exploded_totals(30, 6, 6, 90),
    "12d4!p": lambda: exploded_totals(12, 4, 3, 90),
    "repeat(40, d3!)": lambda: exploded_totals(40, 3, 3, 160),
    "(10d6!) + (10d6!)": lambda: exploded_totals(20, 6, 6, 80),
    "count(200d6!, 6)": lambda: explosions(200, 6, 180),
    "3d6!kh2": highest_two_of_three_exploding,
    "20d6!!kh1": lambda: highest_of_compounded(20),
    "let p = 12d6! in (count(p, 6), count(p, 1))": lambda: sixes_and_ones(12),
    "let p = 5d6! given count(p, 6) >= 30 in count(p, 6)": lambda: at_least_so_many_sixes(5, 30),
    "let p = 3d6! given count(p) >= 13 in count(p, 6)": lambda: at_least_so_many_sixes(3, 10),
    "let x = d6! given x > 300 in x": lambda: rerolled_below(300),
    "d{d6!}rr<=90": lambda: rerolled_below(90),
    "throws(25, d{0, 1: 5})": lambda: shifted(explosions(25, 6, 90), 25),
    "let n = throws(2, d{0, 1: 5}) given n >= 42 in n - 2": lambda: at_least_so_many_sixes(2, 40),
    COUNTER + "f(0)": lambda: explosions(1, 6, 60),
    COUNTER + "repeat(300, f(0))": lambda: explosions(300, 6, 220),
    COUNTER + "let n = f(0) given n >= 50 in n": lambda: at_least_so_many_sixes(1, 50),
    "def f() = let r = d6 in if r == 6 then 6 + f() else r\nf() + f()": lambda: exploded_totals(2, 6, 6, 60),
    "def f() = if d2 == 1 then 1 else 2 * f()\nf()": lambda: {2**n: Fraction(1, 2 ** (n + 1)) for n in range(120)},
    "def f() = if d4 == 1 then 1 + f() + f() else 1\nf()": family_sizes,
}


@pytest.mark.parametrize("text", TRUE_CHANCES)
def test_a_cut_result_is_within_its_bound(text):
    chances = TRUE_CHANCES[text]()
    assert 0 <= 1 - sum(chances.values()) < 1e-24
    distribution = planned(text)
    assert distribution.exact == (distribution.error_bound == 0)
    assert_within_bound(distribution, chances)


@pytest.mark.parametrize(
    "text",
    [
        "300d6",
        "150d6 - 90d10 + 3",
        "3 * 120d6 + 2 * 120d8",
        "200d{0: 97, 1, 7, 50}",
        "110d{0.5, 1, 2.25, 4, 4, 4}",
        "80d20kh30",
        "64d20dl3dh58",
        "120d{1: 50, 2, 9}kl115",
        "nth(300d20, 100)",
        "highest(pool(60d6, 60d8), 7)",
        "count(400d10, >=8)",
        "explode(40d6, depth=4)",
        "40d6!",
        "12d10!!kh4",
        "(d150)d6",
        "max(120d6, 95d8)",
        "120d6 > 95d8",
        "(120d6) // 7 * d4",
        "largest_set(110d6)",
        "distinct(70d30)",
        "throws(500, d6)",
        "throws(60, d[0..3])",
        "let x = 200d6 given x > 780 in x",
        "let x = 150d6 in if x > 540 then x + 110d6 else 0",
        "let p = 90d10 in count(p, >=7) - count(p, 1)",
        "let p = 110d6 given count(p, 6) > 35 in count(p, 1)",
        "def f(n) = if n <= 0 then 0 else 1 + f(n - d6)\nf(130)",
        "def f(n) = if n == 0 or n == 110 then n else f(n + d{-1: 6, 1: 7})\nf(5)",
    ],
)
def test_an_approximate_result_is_within_its_bound(text):
    exact, approximate = planned(text), diceql.evaluate(text, precision="approx")
    assert approximate.approximate
    assert approximate.error_bound < 1e-6
    chances = {outcome: exact.probability(outcome) for outcome in exact.outcomes()}
    assert shortfall(approximate, chances) <= approximate.error_bound + exact.error_bound
    assert not exact.exact or set(approximate.outcomes()) <= set(chances)
