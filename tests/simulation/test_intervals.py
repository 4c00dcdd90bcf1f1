"""What a simulation claims, over many seeds and against closed forms."""

import pickle
import subprocess
import sys
from collections import Counter
from fractions import Fraction

import pytest

import diceql

SEEDS = 200
FIGHT = "def fight(a, b) = if b <= 0 then true else if a <= 0 then false else fight(a - d6, b - d8)\n"
WIDE = "def go(t, n) = if n == 0 then at(t, d8) else go(put(t, d8, d20), n - 1)\nmean(go((0, 0, 0, 0, 0, 0, 0, 0), 20))"


def sampled(text, **settings):
    return diceql.evaluate(text, precision="sample", **settings)


def bounds(found):
    return (found.estimates()[0].low, found.estimates()[0].high) if found.estimates() else (found.value, found.value)


@pytest.mark.parametrize(
    ("question", "most"),
    [
        *[
            ("P(3d6 >= 15)", 0.99),
            ("P(2d20 == 2)", 1),
            ("mean(4d6kh3)", 0.99),
            ("mean(d6!)", 0.99),
            ("mean(2 ^ d8)", 0.99),
        ],
        *[("variance(3d6)", 0.99), ("variance(d2)", 1), ("stddev(4d6kh3)", 0.99), ("median(d1000)", 0.995)],
        *[
            ("quantile(10d100, 0.9)", 1),
            ("distance(3d6, d20)", 1),
            ("P(let a = d6, b = d6 given a > b in a == 6)", 0.99),
        ],
        pytest.param(FIGHT + "P(fight(20, 25))", 0.99, marks=pytest.mark.sweep),
    ],
)
def test_nineteen_intervals_in_twenty_hold_the_truth(question, most):
    truth = diceql.evaluate(question).value
    found = [bounds(sampled(question, trials=2000, seed=seed)) for seed in range(SEEDS)]
    assert 0.91 <= sum(low <= truth <= high for low, high in found) / SEEDS <= most


def test_a_tally_has_intervals_and_no_ends():
    found = sampled("3d6", trials=5000)
    assert (found.sampled, found.exact, found.trials, found.total) == (True, False, 5000, 5000)
    mean, variance = found.moments()
    assert mean.low < Fraction(21, 2) < mean.high
    assert variance.low < Fraction(35, 4) < variance.high
    assert found.at_least(15).low < 20 / 216 < found.at_least(15).high
    assert repr(found.probability(2)) == "<0.0006"
    with pytest.raises(diceql.EvaluationError, match="simulation"):
        found.maximum()


def test_nothing_that_comes_of_a_simulation_is_exact():
    found = sampled("d6", trials=900)
    made = [
        found + 1,
        found > 3,
        found.map(lambda x: x % 2),
        found.given(lambda x: x > 2),
        pickle.loads(pickle.dumps(found)),
    ]
    made += [sampled("(d6, d4)").place(0), diceql.evaluate("d6").map(lambda _: found), sampled("round(P(d6 > 3), 1)")]
    assert all(each.sampled and not each.exact for each in made)
    assert (found + found).kept < found.given(lambda x: x > 2).kept < found.kept
    with pytest.raises(diceql.EvaluationError, match="simulated"):
        diceql.evaluate("x", {"x": found})


def test_an_event_that_never_came_up_is_not_impossible():
    assert bounds(sampled("P(12d6 == 72)")) == (0, pytest.approx(3e-5))


def test_a_condition_says_how_many_trials_it_kept():
    found = sampled("let a = d10 given a > 7 in a", trials=10_000)
    assert found.trials == 10_000
    assert found.kept == found.total == pytest.approx(3000, abs=200)


def test_the_results_of_a_sweep_have_the_same_random_numbers():
    chances = [
        each.distribution.value
        for each in diceql.run("for n in 400..420: P(d1000 > n)", precision="sample", trials=500)
    ]
    assert chances == sorted(chances, reverse=True)
    assert chances[0] > chances[-1]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("def f() = if d2 == 1 then 2 else 2 * f(); mean(f())", "rare games"),
        ("def f(n) = if n > 9 then 0 else f(n * d1); f(1)", "never end"),
        ("mean(10^9 * (d(10^9) == 1))", "every trial gave 0"),
        ("mean(d6 / (d20 - 1))", "zero"),
        ("let a = d6 given a > 6 in a", "none of 100,000"),
        ("let n = d6 in draw(n, 1..5)", "5"),
        ("P(d2 == 1) > 1/2", "rough"),
        ("quantile(d6!, 0.999999)", "too few"),
        ("largest_set((10^9)d1000)", "limit"),
    ],
)
def test_what_cannot_be_simulated_is_refused(text, words):
    with pytest.raises(diceql.DiceError, match=words):
        sampled(text, limits=diceql.Limits(seconds=20))


@pytest.mark.parametrize(("text", "value"), [("ways(4, d6)", 8), ("maximum(30d6)", 180), ("1 + 2", 3)])
def test_counts_and_ends_are_never_simulated(text, value):
    found = sampled(text)
    assert (found.exact, found.value) == (True, value)


def test_auto_simulates_only_what_is_too_large():
    limits = diceql.Limits(memory_mb=300)
    found = diceql.evaluate(WIDE, precision="auto", limits=limits, trials=20_000)
    low, high = bounds(found)
    assert found.sampled
    assert abs((low + high) / 2 - Fraction(21, 2) * (1 - Fraction(7, 8) ** 20)) < high - low
    assert diceql.evaluate(FIGHT + "P(fight(20, 25))", precision="auto").exact
    with pytest.raises(diceql.LimitError):
        diceql.evaluate(WIDE, precision="approx", limits=limits)


@pytest.mark.parametrize(("dialect", "text"), [("d20", "4d6kh3"), ("anydice", "output [highest 3 of 4d6]")])
def test_the_other_dialects(dialect, text):
    mean = sampled(text, dialect=dialect, trials=20_000).moments().mean
    assert abs(mean.number - Fraction(15869, 1296)) < 2 * mean.error


def test_many_draws_from_a_table():
    draws = diceql.evaluate("d{1: 3, 2}").sample(40_000, seed=1)
    assert Counter(draws)[2] == pytest.approx(10_000, abs=400)
    assert draws == diceql.evaluate("d{1: 3, 2}").sample(40_000, seed=1)


def test_many_rolls_without_traces_keep_their_order_and_their_condition():
    command = [sys.executable, "-m", "diceql", "--times", "12000", "--seed", "1", "--format", "plain"]
    done = subprocess.run([*command, "d2; let a = d6 given a > 4 in a"], capture_output=True, text=True, check=True)
    lines = done.stdout.split()
    assert Counter(zip(lines[::2], lines[1::2], strict=True)) == {
        (a, b): pytest.approx(3000, abs=250) for a in "12" for b in "56"
    }
    assert len(lines) == 24_000
