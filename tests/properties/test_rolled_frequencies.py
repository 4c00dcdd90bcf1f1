"""The roller runs what the evaluator runs, and gives each outcome as often as the evaluator says."""

import math
import random
from collections import Counter

import pytest
from agreement import by_brute_force, planned
from brute_force import Refused
from random_programs import Writer

import diceql

SURPRISE = 18  # a fair count is this unlikely less than once in e^18 tries


def surprise(seen, times, chance):
    """Chernoff's exponent for a binomial count."""
    sides = ((seen, chance), (times - seen, 1 - chance))
    return sum(count * math.log(count / times / share) if share else math.inf for count, share in sides if count)


def assert_rolls_follow(text, times, seed):
    distribution = planned(text)
    seen = Counter(roll.value for roll in diceql.Session().rolls(text, times, seed))
    assert seen.total() == times
    assert set(seen) <= set(distribution.outcomes()), text
    seen_so_far, chance_so_far = 0, 0
    for outcome in distribution.outcomes():
        chance = distribution.probability(outcome)
        seen_so_far, chance_so_far = seen_so_far + seen[outcome], chance_so_far + chance
        assert surprise(seen[outcome], times, chance) < SURPRISE, f"{outcome} of {text}"
        assert surprise(seen_so_far, times, chance_so_far) < SURPRISE, f"at most {outcome} of {text}"


def test_random_programs():
    rolled = 0
    for seed in range(160):
        writer = Writer(random.Random(seed), endless=seed % 4 == 0)
        program = writer.program() if seed % 3 else writer.held_pool_program()
        if by_brute_force(program, 3000) not in (None, Refused):
            assert_rolls_follow(program.text, 100, seed)
            rolled += 1
    assert rolled > 70


@pytest.mark.parametrize(
    "text",
    [
        "2d4ro1!pmin2kh2",
        "3d6rr6!!>=4dl1",
        "explode(reroll(2d4, 1..2, depth=2), {1, 4}, depth=1)",
        "d{2d3}!",
        "set_sizes(draw(4, d{1..3: 3}))",
        "sum(draw(2, 4d6))",
        "let a = d4 in let b = d4 given b >= a in (a, b)",
        "let p = 2d4! given count(p) > 2 in highest(p, 2)",
        "count(4d4, >=d4)",
        "count(4d4, x -> x >= d4)",
        "throws(5, d[0..2])",
        "def walk(n) = if n == 0 or n == 4 then n else walk(n + d{-1, 1, 1})\nwalk(1)",
    ],
)
def test_each_mechanic(text):
    assert_rolls_follow(text, 1500, seed=1)
