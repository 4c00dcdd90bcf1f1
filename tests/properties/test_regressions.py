"""Programs that once gave a wrong number or a wrong refusal."""

from fractions import Fraction

import pytest
from agreement import assert_within_bound, planned

import diceql

HALVINGS = {count: Fraction(1, 2**count) for count in range(1, 100)}


@pytest.mark.parametrize(
    ("text", "chances"),
    [
        ("def f() = if d2 == 1 then 1d6 else pool(d6, f())\ncount(f())", HALVINGS),
        ("def f() = if d2 == 1 then {1} else pool(1, f())\ncount(f())", HALVINGS),
        ("def f() = if d2 == 1 then 1 else map({f()}, x -> x + 1)\nf()", HALVINGS),
        ("def f() = if d2 == 1 then 1 else let p = {f()} in count(p, 1..2)\nf()", {1: 1}),
        ("def f() = if d2 == 1 then 2d{5} else draw(2, pool(f()))\nf()", {10: 1}),
        (
            "count(pool(d6, if d2! > 130 then 5d6 else 1))",
            {2: 1 - Fraction(1, 2**65), 6: Fraction(1, 2**65)},
        ),
    ],
)
def test_what_lies_beyond_a_cut_is_not_taken_for_a_member_of_a_pool(text, chances):
    assert_within_bound(planned(text), chances)


def test_a_function_may_reroll_its_own_result():
    text = "def f() = if d3 == 1 then d{f()}rr1 else d2\nf()"
    assert_within_bound(planned(text), {1: Fraction(1, 3), 2: Fraction(2, 3)})


def test_a_reroll_follows_an_endless_die_until_a_face_stands():
    assert planned("d{d6!}rr<=300").probability(301) == pytest.approx(1 / 6)


@pytest.mark.parametrize(
    "text",
    [
        "d{120d6}rr<=650",
        "let x = 500d6 given x > 2990 in x",
        "let x = 2d{120d6}kh1 given x > 650 in x",
        "let p = 2d{110d6} given count(p, >600) == 1 in highest(p)",
        "draw(2, d{120d6}) > 850",
        "d{110d6}ro110! > 400",
    ],
)
def test_floats_give_way_where_rare_rolls_decide_the_result(text):
    exact, approximate = planned(text), diceql.evaluate(text, precision="approx")
    assert approximate.approximate
    assert_within_bound(approximate, {outcome: exact.probability(outcome) for outcome in exact.outcomes()})


@pytest.mark.parametrize(
    "text",
    [
        "mean(2^(600d6 - 2100))",
        "variance(3^(400d6 - 1400))",
        "quantile(300d6, 1/10^40)",
        "quantile(300d6, 1 - 1/10^20)",
    ],
)
def test_floats_give_way_where_rare_rolls_decide_a_figure(text):
    assert abs(diceql.evaluate(text, precision="approx").value / planned(text).value - 1) < 1e-6


def test_a_far_quantile_of_an_endless_roll():
    assert planned("quantile(d6!, 1 - 1/6^40)").value == 6 * 39 + 5
    assert planned("quantile(-d6!, 1/6^40)").value == -(6 * 40 + 1)


@pytest.mark.parametrize("text", ["minimum(-d6!)", "minimum(d20 - 2d6!)", "quantile(10 - d6!, 0)", "minimum(1 / d6!)"])
def test_the_place_of_a_cut_is_not_given_as_a_minimum(text):
    with pytest.raises(diceql.EvaluationError, match="no known minimum"):
        planned(text)


def test_an_endless_roll_with_a_least_outcome_has_a_minimum():
    assert planned("minimum(3d6!kh2 - d4)").value == -2


def test_a_count_too_large_for_a_float_meets_a_limit():
    with pytest.raises(diceql.LimitError):
        planned("repeat(10^400, 1)")
