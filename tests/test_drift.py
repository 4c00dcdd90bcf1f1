"""Figures of recursions with endlessly many states or cut rolls: each has bounds that hold, or is refused."""

import random
from fractions import Fraction

import pytest

import diceql

pytestmark = pytest.mark.sweep

WALK = "def w(x) = if x == 0 then 0 else 1 + w({}); "


def bounds(text, **options):
    answer = diceql.evaluate(text, **options)
    return next(((each.low, each.high) for each in answer.estimates()), (answer.value, answer.value))


@pytest.mark.parametrize(
    ("text", "truth"),
    [
        (WALK.format("x + d{-1: 2, 1}") + "mean(w(3))", 9),
        (WALK.format("x + d{-1: 2, 1}") + "variance(w(3))", 72),
        (WALK.format("x - d{-1, 1: 3}") + "mean(w(d4))", 5),
        (WALK.format("x + d{-1, 1: 3}") + "mean(w(-2))", 4),
        (WALK.format("if x < 6 then x + d{-1, 1} else x + d{-1: 4, 1}") + "mean(w(1))", Fraction(35, 3)),
        ("def w(x) = if x == 0 then 0 else if d4 == 1 then 1 + w(x + 1) else 1 + w(x - 1); mean(w(1))", 2),
        ("def w(x) = if x == 0 then 0 else let rest = w(x + d{-1: 3, 1}) in rest + 1; mean(w(3))", 6),
        ("def w(x, n) = if x == 0 then n * n else w(x + d{-1: 4, 1}, n + 1); mean(w(1, 0))", Fraction(155, 27)),
        ("def w(s) = if s.x == 0 then s.n else w(put(s, x=s.x + d{-1: 3, 1}, n=s.n + 1)); mean(w((x: 3, n: 0)))", 6),
        ("def w(x, step: die) = if x == 0 then 0 else 1 + w(x + step, step); mean(w(2, d{-1: 3, 1}))", 4),
        ("def w(x) = table(x, 0: 0, 1..: 1 + v(x)); def v(y) = w(y + d{-1: 3, 1}); mean(w(2))", 4),
        ("def w(x) = if x == 0 then 0 else let p = 2d2 in 1 + w(x + count(p, 2) // 2 - 1 + (p == 4)); mean(w(1))", 2),
        ("def f(n) = if d6 > 1 then (if n > 50 then 6^51 * n else 0) else f(n + 1); mean(f(0))", Fraction(256, 5)),
        ("def f(t) = if d6 == 1 then t else f(t + d6!); mean(f(0))", 21),
        ("def f(t) = let r = d6! in if r == 1 then t else f(t + r); mean(f(0))", Fraction(121, 5)),
        ("def t() = if d6! % 5 == 0 then 0 else 1 + t(); mean(t())", 4),
        ("def t() = if d2 == 1 then 0 else let r = d6! in r + (r > 99) - (r > 99) + t(); mean(t())", Fraction(21, 5)),
    ],
)
def test_proved_bounds_are_narrow_and_hold(text, truth):
    low, high = bounds(text)
    assert low <= truth <= high < low + Fraction(1, 10**8)


def test_a_table_has_the_proved_mean():
    table = diceql.evaluate(WALK.format("x + d{-1: 3, 1}") + "w(3)")
    assert (table.mean(), table.notes) == (6, ())


@pytest.mark.parametrize("seed", range(8))
def test_random_walks_take_the_time_that_walds_identity_gives(seed):
    chance = random.Random(seed)
    down, stay, leap, start = chance.randint(9, 20), chance.randint(0, 3), chance.randint(1, 3), chance.randint(1, 4)
    low, high = bounds(WALK.format(f"x + d{{-1: {down}, 0: {stay}, {leap}}}") + f"mean(w({start}))")
    assert low <= Fraction(start * (down + stay + 1), down - leap) <= high


@pytest.mark.parametrize(
    "text",
    [
        WALK.format("if x > 15 then x + d{-1, 1} else x + d{-1: 19, 1}") + "mean(w(1))",
        WALK.format("if x > 100 and x < 400 then x + d{-1, 1: 2} else x + d{-1: 2, 1}") + "mean(w(3))",
        WALK.format("if x > 40 then x + 1 else x + d{-1: 19, 1}") + "mean(w(1))",
        WALK.format("if x == 40 then 10^50 else x + d{-1: 19, 1}") + "round(mean(w(1)), 3) == 1.111",
        "def w(x) = if x == 0 then 1 else (1 + (x > 40)) * w(x + d{-1: 19, 1} * (x < 45 or d9 == 1)); mean(w(1))",
        "def t() = let r = d6! in if r % 5 == 0 then 0 else (r > 600) * 7^r + t(); mean(t())",
        "mean(let x = d6! in if x > 600 then 6^x else false)",
    ],
)
def test_what_far_outcomes_decide_is_not_guessed(text):
    try:
        assert diceql.evaluate(text).value is False
    except diceql.EvaluationError as error:
        assert "can't be settled" in error.message


def test_a_walk_that_may_escape_is_not_certain_to_end():
    text = "def w(x) = if x == 0 then true else w({}); P(w(3))"
    low, high = bounds(text.format("if x > 100 then x + 1 else x + d{-1: 2, 1}"))
    assert low <= Fraction(2**101 - 2**3, 2**101 - 1) <= high
    assert bounds(text.format("x + d{-1: 2, 1}")) == (1, 1)


@pytest.mark.parametrize(
    ("over", "step"),
    [
        ("x <= 0", "x - (if d20 > 8 then @ else 0)"),
        ("x <= 0", "min(10, x - @ + 1)"),
        ("x <= 0", "max(0, min(20, x - @ + d4))"),
        ("abs(x - 9) >= 3", "x + @ - 3"),
    ],
)
@pytest.mark.parametrize("precision", ["exact", "approx"])
def test_a_game_with_exploding_dice_agrees_with_its_finite_twin(over, step, precision):
    text = f"def w(x) = if {over} then 0 else 1 + w({step}); mean(w(10))"
    low, high = bounds(text.replace("@", "d6!"), precision=precision)
    assert low <= diceql.evaluate(text.replace("@", "explode(d6, depth=7)")).value <= high < low + Fraction(1, 10**7)


@pytest.mark.parametrize(
    ("text", "truth"),
    [
        ("mean(count(2d6!!, x -> x > 200))", Fraction(8, 6**34)),
        ("mean(count(2d6!!, x -> x < 201))", 2 - Fraction(8, 6**34)),
    ],
)
def test_an_arrow_is_not_judged_by_the_listed_faces_alone(text, truth):
    low, high = bounds(text)
    assert low <= truth <= high
