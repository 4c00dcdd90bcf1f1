"""Whole tables of games that are too large to follow call by call, against closed forms and plain Python."""

import math
from collections import Counter
from fractions import Fraction
from functools import cache
from itertools import product

import pytest

import diceql
from diceql.runtime.processes import cutting, exploring, models


@pytest.fixture(autouse=True)
def few_calls(monkeypatch):
    """Only the start of each game may be followed one call at a time."""
    monkeypatch.setattr(cutting, "_MOST_WORK", 0)
    calls, row_of = [], exploring.Explorer.row_of
    monkeypatch.setattr(exploring.Explorer, "row_of", lambda *given: (calls.append(1), row_of(*given))[1])
    yield
    assert len(calls) < 3000


def chances(distribution):
    return {outcome: distribution.probability(outcome) for outcome in distribution.outcomes()}


def backwards(turn, *start):
    """`turn` gives a chance, an amount and the next state or None, for each way that a turn can go."""

    @cache
    def table(state):
        found = Counter()
        for chance, amount, following in turn(*state):
            for total, share in ({0: 1} if following is None else table(following)).items():
                found[total + amount] += chance * share
        return found

    return table(start)


@pytest.mark.parametrize("die", [6, 100])
def test_a_game_of_fixed_length_has_its_count_of_rolls(die):
    game = f"def f(n, a, b) = if n == 0 then a * b else f(n - 1, (a + d{die}) % 30, (b + n * d3) % 23); f(12, 0, 0)"
    states = Counter({(0, 0): 1})
    for n in range(12, 0, -1):
        before, states = states, Counter()
        for ((a, b), ways), (x, times), y in product(
            before.items(), Counter(x % 30 for x in range(1, die + 1)).items(), (1, 2, 3)
        ):
            states[(a + x) % 30, (b + n * y) % 23] += ways * times
    wanted = Counter()
    for (a, b), ways in states.items():
        wanted[a * b] += ways
    assert dict(diceql.evaluate(game).items()) == wanted


@pytest.mark.parametrize("precision", ["exact", "auto", "approx"])
@pytest.mark.parametrize(
    ("amount", "worth"),
    [
        ("1", lambda a, b: 1),
        ("50 * (a % 3 - 1)", lambda a, b: 50 * (a % 3 - 1)),
        ("(a % 2) / 3", lambda a, b: Fraction(a % 2, 3)),
        ("1000000 * (a % 7 == 0) + (b == 5)", lambda a, b: 1000000 * (a % 7 == 0) + (b == 5)),
    ],
)
def test_the_table_of_what_the_turns_add_up_to(amount, worth, precision):
    def turn(a, b):
        if min(a, b) <= 0:
            return [(1, 0, None)]
        return [(Fraction(1, 6), worth(a, b), (a - x, b - y)) for x, y in product((1, 4, 9), (1, 8))]

    game = f"def f(a, b) = if min(a, b) <= 0 then 0 else {amount} + f(a - d{{1, 4, 9}}, b - d{{1, 8}}); f(70, 70)"
    found, wanted = diceql.evaluate(game, precision=precision), backwards(turn, 70, 70)
    assert chances(found) == (pytest.approx(wanted, rel=1e-11) if precision == "approx" else wanted)


def test_the_table_of_the_turns_that_best_play_takes():
    @cache
    def mean(a, b):
        return (
            0 if min(a, b) <= 0 else 1 + min(sum(mean(*state) for state in each) / Fraction(2) for each in ways(a, b))
        )

    def ways(a, b):
        return [(a - 1, b), (a - 6, b)], [(a, b - 3), (a - 1, b - 4)]

    def turn(a, b):
        if min(a, b) <= 0:
            return [(1, 0, None)]
        best = min(ways(a, b), key=lambda states: sum(mean(*state) for state in states))
        return [(Fraction(1, 2), 1, state) for state in best]

    options = "f(a - d{1, 6}, b), let x = d2 in f(a - x + 1, b - x - 2)"
    game = f"def f(a, b) = if min(a, b) <= 0 then 0 else 1 + choose_min({options}); f(70, 70)"
    assert chances(diceql.evaluate(game)) == backwards(turn, 70, 70)


def test_weights_and_amounts_that_floats_cannot_hold_stay_exact():
    sixes = [Fraction(math.comb(30, k) * 5 ** (30 - k), 6**30) for k in range(31)]

    @cache
    def mean(a, b):
        if min(a, b) <= 0:
            return Fraction(a, 7)
        later = sum(chance * mean(a - k - 1, b - y) for (k, chance), y in product(enumerate(sixes), (1, 9)))
        return 10**20 + Fraction(b, 10) + later / 2 / 3

    game = "def f(a, b) = if min(a, b) <= 0 then a / 7 else 10^20 + b / 10 + f(a - count(30d6, 6) - 1, b - d{1, 9}) / 3"
    assert diceql.evaluate(f"{game}; mean(f(40, 30))").value == mean(40, 30)


@pytest.mark.parametrize("seconds", [0, 10])
def test_a_table_with_huge_weights_goes_to_floats_only_if_it_is_slow(seconds, monkeypatch):
    monkeypatch.setitem(models._EXACT_SECONDS, "auto", seconds)
    found = diceql.evaluate("def f(h) = if h <= 0 then 0 else 1 + f(h - 24d6); f(600)", precision="auto")
    wanted = diceql.evaluate("P(168d6 >= 600) - P(144d6 >= 600)").value
    assert found.exact == bool(seconds)
    assert abs(found.probability(7) - wanted) <= found.error_bound


@pytest.mark.parametrize("body", ["", " + d2"])
def test_a_large_let_with_a_condition(body):
    wanted = Counter()
    for a, b, c in product(range(1, 51), repeat=3):
        for extra in ((1, 2) if body else (0,)) if a + b > c + 1 else ():
            wanted[a * b // (a + b - c - 1) % 7 + extra] += 1
    text = f"let a = d50, b = d50, c = d50 given a + b > c + 1 in a * b // (a + b - c - 1) % 7{body}"
    assert dict(diceql.evaluate(text).items()) == wanted


def test_dice_that_are_never_rolled_are_not_counted():
    text = "let a = d60, b = d60, c = d9, p = 2d2 in a * b % 7 * c + (if a > 60 then count(p, d3) else count(p, 1))"
    assert diceql.evaluate(text).total == 60 * 60 * 9 * 4
    wanted = sum(a * b % 7 == 0 for a, b in product(range(1, 61), repeat=2)) * 9
    assert diceql.evaluate(f"ways(0, {text})").value == wanted


def test_a_large_let_whose_condition_never_holds():
    with pytest.raises(diceql.EvaluationError, match="no roll meets"):
        diceql.evaluate("let a = d30, b = d30, c = d30 given a * b + c > 1000 in a")


@pytest.mark.parametrize("precision", ["exact", "auto", "approx"])
@pytest.mark.parametrize("call", ["{}", "not {}"])
def test_endless_states_are_followed_where_play_goes(call, precision):
    """After n turns the two are level with the chance C(2n, n) / 4^n, which has the generating function below."""
    going = 0.8 if call == "{}" else -0.8
    level = 0.2 / math.sqrt(1 - going)
    wanted = level if going > 0 else level + 0.8 / (1 + 0.8)  # an odd number of turns makes it the opposite
    game = f"def f(a, b) = if d5 == 1 then a == b else {call.format('f(a + d2, b + d2)')}; P(f(0, 0))"
    (estimate,) = diceql.evaluate(game, precision=precision).estimates()
    assert estimate.low <= wanted <= estimate.high < estimate.low + 1e-10


def test_the_highest_point_of_a_walk():
    walk = "def f(x, top) = if x == 0 then top else let y = x + d{-1: 3, 1: 2} in f(y, max(top, y)); f(5, 5)"
    found = diceql.evaluate(walk)
    assert sum(weight for _, weight in found.items()) == found.total
    for top in (5, 6, 20, 40):
        reaches = [(1.5**5 - 1) / (1.5**height - 1) for height in (top, top + 1)]
        assert abs(found.probability(top) - (reaches[0] - reaches[1])) <= found.error_bound < 1e-11


def test_endless_states_with_amounts_on_the_way():
    game = "def f(a, b) = if d4 == 1 then 1000 * (a == b) else 1 + f(a + d2, b + d2); f(0, 0)"
    found = diceql.evaluate(game)
    for turns in (0, 1, 7, 30):
        wanted = 0.25 * 0.75**turns * math.comb(2 * turns, turns) / 4**turns
        assert abs(found.probability(1000 + turns) - wanted) <= found.error_bound < 1e-11
