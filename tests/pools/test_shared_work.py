"""Work that is done once and used again, or sent another way, gives what plain counting does."""

import tomllib
from collections import Counter
from fractions import Fraction
from functools import cache
from itertools import product
from pathlib import Path
from unittest import mock

import pytest

import diceql
from diceql.kernels.ranks import mixed_keeps
from diceql.limits import Budget
from diceql.pools.counted import Counting
from diceql.runtime.holding import traces
from diceql.runtime.holding.tracer import MOST_SOURCES

KEPT = "def kept(p) = filter(p, ==highest(p))\n"


def chances(text):
    found = diceql.evaluate(text, precision="exact")
    return {outcome: found.probability(outcome) for outcome in found.outcomes()}


def shares(outcomes):
    counts = Counter(outcomes)
    return {outcome: Fraction(count, counts.total()) for outcome, count in counts.items()}


def kept(roll):
    return [face for face in roll if face == max(roll)]


def test_each_mention_of_a_traced_pool_has_dice_of_its_own():
    rolls = list(product(range(1, 5), repeat=3))
    expected = shares(max(Counter(kept(a) + kept(b)).values()) for a in rolls for b in rolls)
    assert chances(f"{KEPT}best = kept(3d4)\nlargest_set(pool(best, best))") == expected
    nested = shares(sum(kept(kept(a) + kept(b))) for a in rolls for b in rolls)
    assert chances(f"{KEPT}best = kept(3d4)\nsum(kept(pool(best, best)))") == nested


@pytest.mark.parametrize("rows", [0, 10**6])
def test_a_recursion_that_changes_the_number_of_its_dice(rows, monkeypatch):
    monkeypatch.setattr(traces, "_ROWS_ON_A_GUESS", rows)
    scores = [[max(roll) * roll.count(1) for roll in product(range(1, 4), repeat=dice)] for dice in range(1, 5)]
    text = "def f(n) = if n == 0 then 0 else let p = n d3 in highest(p) * count(p, 1) + f(n - 1); f(4)"
    assert chances(text) == shares(map(sum, product(*scores)))


@pytest.mark.parametrize("name", ["drop_lowest", "drop_highest"])
def test_a_drop_from_few_long_dice_is_the_same_by_sweep_and_by_kernel(name, monkeypatch):
    text = f"{name}(filter(repeat(3, 10d6), >25), 1)"
    swept = chances(text)
    monkeypatch.setattr(mixed_keeps, "drops_slowly", lambda _: False)
    assert chances(text) == swept


def test_a_hand_that_grows_too_long_to_trace_is_not_unrolled_at_every_attempt():
    @cache
    def lands(ones, twos):
        if ones + 2 * twos >= 36:
            return int(ones + 2 * twos == 36)
        return Fraction((20 - ones) * lands(ones + 1, twos) + (20 - twos) * lands(ones, twos + 1), 40 - ones - twos)

    drawn = "pool(hand, draw(1, without(deck(1..2: 20), hand)))"
    text = f"def f(hand) = if sum(hand) >= 36 then sum(hand) == 36 else f({drawn}); P(f(0d6))"
    with mock.patch.object(Counting, "draw", autospec=True, side_effect=Counting.draw) as draw:
        assert diceql.evaluate(text).value == lands(0, 0)
    assert MOST_SOURCES <= draw.call_count < 3 * MOST_SOURCES


RACES = Path(__file__).parents[2] / "benchmarks" / "races"
MECHANICS = {
    name: row["source"]
    for suite in ("pools", "mechanics", "fold")
    for name, row in tomllib.loads((RACES / f"{suite}.toml").read_text(encoding="utf-8")).items()
}


@pytest.mark.parametrize("name", MECHANICS)
def test_no_raced_mechanic_lists_its_rolls(name):
    with mock.patch.object(Budget, "tick", autospec=True) as tick:
        diceql.evaluate(MECHANICS[name])
    assert 0 < tick.call_count < 4000
