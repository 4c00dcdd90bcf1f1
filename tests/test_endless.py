"""Endless rolls and estimates, against closed forms."""

import math
import pickle
from fractions import Fraction

import pytest

import diceql

PRIZE = "def f() = if d100 <= {} then 1 else 2 * f(); "
DUEL = "def blows(hp) = if hp <= 0 then 0 else 1 + blows(hp - (if d2 == 1 then d4! else 0)); "


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("mean(d6!)", "21/5"),
        ("variance(d6!)", "266/25"),
        ("mean(d6!) - 4.2", "0"),
        ("mean(d6!p)", "4"),
        ("mean(3d6!! - d8!)", "261/35"),
        ("mean(d10!>=9)", "55/8"),
        ("mean(d6rr1!)", "5"),
        ("mean(count(10d10!, >=8))", "10/3"),
        ("variance(count(d4!))", "4/9"),
        ("mean(count(5d6!, 1))", "1"),
        ("mean(d6! / 2 + 1)", "31/10"),
        ("mean(d6! * d6!)", "441/25"),
        ("mean(d6!^2)", "707/25"),
        ("mean((d6!)d6!)", "441/25"),
        ("mean(if d20 > 10 then 2d6! else 0)", "21/5"),
        ("mean(max(d6! - 6, 0))", "7/10"),
        ("mean(2^count(d4!))", "3"),
        ("mean(throws(3, d{0, 1: 5}))", "18/5"),
        ("variance(throws(3, d{0, 1: 5}))", "18/25"),
        ("variance(((((d6)d8)d10)d12)d20)", "11928807891/1024"),
        ("mean((((((d99)d99)d99)d99)d99)d99)", str(50**6)),
        ("mean(if d6! > 600 then 6^100 else 0)", "1"),
        ("mean(let x = d6! in if x > 600 then 6^100 else 0)", "1"),
        ("P(d6! >= 10)", "1/12"),
        ("P(d6! == 6)", "0"),
        ("P(3 < d6! < 9)", "7/18"),
        ("P(10 - d6! <= 0)", "1/12"),
        ("P(2d6! <= 3)", "1/12"),
        ("P(d6! > d4)", "7/12"),
        ("P(max(d6!, d8!) >= 4)", "13/16"),
        ("P(d6! // 2 >= 5)", "1/12"),
        ("P(count(2d6!, 6) >= 1)", "11/36"),
        ("P(throws(1, d{0, 1}) > 3)", "1/8"),
        ("P(let x = d6! in x == 1 or x >= 10)", "1/4"),
        ("mean(table(d6!, ..9: 0, 10..: 12))", "1"),
        ("P(let x = d6! given x < 10 in x == 1)", "2/11"),
        ("P((d20 > 10) * d6! >= 10)", "1/24"),
        ("median((d20 > 10) * d6!)", "0"),
        ("P(d6! * d6! >= 10)", "5/9"),
        ("P(d6!^2 >= 100)", "1/12"),
        ("P(2^count(d4!) >= 8)", "1/16"),
        ("P(count(3d6!!, >=10) >= 1)", str(1 - Fraction(11, 12) ** 3)),
        ("mean(count(pool(3d6!!, d8!!), {2, 9..}))", str(3 * (Fraction(1, 6) + Fraction(1, 9)) + Fraction(1, 4))),
        ("def f() = let r = d6 in if r == 6 then 6 + f() else r; minimum(f())", "1"),
        ("def w(x, n) = if x == 0 then n else w(x + d{-1: 3, 1}, n + 1); minimum(w(3, 0))", "3"),
        ("def t(s) = if s >= 20 then s else t(s + d6!); minimum(t(0))", "20"),
        ("P(3d10!!kh2 >= 20)", "1049/5000"),
        ("P(3d6!kh2 == 12)", "19/144"),
        ("P(highest(pool(d6!!, d8!!)) >= 4)", "13/16"),
        ("reach(7, d2!)", "43/128"),
        ("mean(min(d6!, 7))", "11/3"),
        (DUEL + "mean(blows(2))", "5/2"),
        ("minimum(d6! % 500)", "0"),
        ("maximum(d6! % 6)", "5"),
        ("minimum(4d6!kh3)", "3"),
        ("maximum(-d6!)", "-1"),
        ("median(d6!)", "3"),
        ("median(-d6!)", "-4"),
        ("quantile(d6!, 0.99)", "16"),
        ("round(stddev(3d6), 3)", "1479/500"),
        ("round(1250, -2) + round(-0.125, 2)", "129987/100"),
        ("floor(stddev(d6) * 10^30)", str(math.isqrt(35 * 10**60 // 12))),
        ("maximum((ceil(stddev(d6)))d6)", "12"),
        ("mean(count(3d6, >stddev(d20)))", "1/2"),
        ("table(stddev(d6), ..1: 0, 1..2: 5)", "5"),
        ("round(sum(map(1..3, n -> stddev(n d6))), 2)", "177/25"),
        ("distance(d6, d8)", "1/4"),
        ("distance(d6, d6!)", "1/6"),
        ("distance(2d6, d6 + d6)", "0"),
    ],
)
def test_exact_figures(text, value):
    answer = diceql.evaluate(text)
    assert answer.exact
    assert answer.value == Fraction(value)


def test_tuples_are_averaged_place_by_place():
    assert diceql.evaluate("mean((hp: d6!, mp: d8))").value._asdict() == {"hp": Fraction(21, 5), "mp": Fraction(9, 2)}
    assert diceql.evaluate("variance(let x = d2 in (x, (2 * x, x > 1)))").value == (0.25, (1, 0.25))


def highest_of_two_exploding():
    def at_most(total, sides):
        return 1 - Fraction(sides - total % sides, sides ** (total // sides + 1))

    return sum(1 - at_most(total, 6) * at_most(total, 8) for total in range(400))


@pytest.mark.parametrize(
    ("text", "mean"),
    [
        ("max(d6!, d8!)", highest_of_two_exploding()),
        ("highest(pool(d6!!, d8!!))", highest_of_two_exploding()),
        ("def f(n) = if n == 0 then 0 else max(d6!, d8!) + f(n - 1); f(5)", 5 * highest_of_two_exploding()),
        ("let p = 10d10! in count(p, >=7) - count(p, 1)", Fraction(10, 3)),
        ("let x = d6! given x > 60 in x", Fraction(321, 5)),
        ("let p = d6! in if count(p) > 30 then 6^30 else 0", 1),
        ("def f() = if d2 == 1 then 1 else 1 + f(); max(f(), f())", Fraction(8, 3)),
        ("choose_max(max(d6!, d8!), 6)", highest_of_two_exploding()),
        ("iterate(3, 0, s -> s + d6!)", Fraction(63, 5)),
        (PRIZE.format(51) + "f()", Fraction(51, 2)),
    ],
)
def test_estimated_means(text, mean):
    *before, roll = text.split("; ")
    assert diceql.evaluate("; ".join([*before, f"mean({roll})"])).value == pytest.approx(mean, rel=1e-10)
    if "6^30" not in text:
        assert pickle.loads(pickle.dumps(diceql.evaluate(text))).mean() == pytest.approx(mean, rel=1e-8)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (PRIZE.format(50) + "mean(f())", "has no mean"),
        (PRIZE.format(51) + "variance(f())", "has no variance"),
        ("stddev(2^count(d4!))", "has no standard deviation"),
        ("mean(let n = count(d4!) in 4^n)", "can't be settled"),
        ("mean(let n = count(d4!) in if n > 500 then 5^n else 1)", "can't be settled"),
        ("def f(n) = if d2 == 1 then n else f(2 * n); mean(f(1))", "can't be settled"),
        ("def f(n, v) = if d2 == 1 then (n > 90) * v + 1 else f(n + 1, 3 * v); mean(f(0, 1))", "can't be settled"),
        ("mean(let n = count(d4!) in 1 + (n > 500) * 5^n)", "can't be settled"),
        ("mean(let n = count(d4!) in 1 + 5^n / 10^100)", "can't be settled"),
        ("mean(let n = count(d20!) in n^n)", "can't be settled"),
        ("def f(n) = if d100 > 1 then 1 else n * f(n + 1); mean(f(1))", "can't be settled"),
        ("maximum(d6!)", "no known maximum"),
        ("minimum(d6 - d6!)", "no known minimum"),
        ("stddev(d6)^2 == 35/12", "too rough to be compared"),
        ("count(3d6, {1, stddev(d3)^2 * 3})", "too rough to be compared"),
        ("floor(stddev(d3)^2 * 3)", "too rough to be rounded"),
        ("1 / (stddev(d6) - stddev(d6))", "too rough to be divided by"),
        ("(stddev(d6))d6", "must be whole"),
        ('distance(d{"a", "b"}, d6)', "can't be given to distance"),
        ("mean(if d2 == 1 then (1, 2) else 3)", "can't be averaged"),
    ],
)
def test_refusals(text, words):
    with pytest.raises(diceql.EvaluationError, match=words):
        diceql.evaluate(text)


def test_a_game_whose_results_have_a_range_is_bounded_by_it():
    answer = diceql.evaluate("def t() = if d6! % 5 == 0 then 3 else if d5 == 1 then 7 else t(); round(mean(t()), 6)")
    assert (answer.exact, answer.value, answer.notes) == (True, round(Fraction(43, 9), 6), ())


def test_what_a_long_game_loses_is_worth_a_long_game():
    game = "def f(run) = if run == 14 then 0 else 1 + f(if {} then run + 1 else 0); mean(f(0))"
    (estimate,) = diceql.evaluate(game.format("d6! % 2 == 0 and d3 == 1")).estimates()
    assert estimate.low <= diceql.evaluate(game.format("d15 <= 2")).value <= estimate.high


@pytest.mark.parametrize(("text", "share"), [("d6!", 1 - Fraction(1, 10**30)), ("3000d6", Fraction(1, 10**20))])
def test_a_table_gives_no_quantile_from_beyond_its_rows(text, share):
    with pytest.raises(diceql.EvaluationError, match="too rare to follow"):
        diceql.evaluate(text, precision="approx").quantile(share)


def test_a_cut_table_has_only_the_figures_of_its_roll():
    roll = diceql.evaluate("2^count(d4!)")
    assert roll.mean() == 3
    with pytest.raises(diceql.EvaluationError, match="no standard deviation"):
        roll.stddev()
    with pytest.raises(diceql.EvaluationError, match="no known minimum"):
        diceql.evaluate("d6! % 500").minimum()


@pytest.mark.parametrize(
    ("text", "mean"),
    [
        ("P(1000000d6 >= 3513000)", 1.3520460470432354e-14),
        ("P(100d20kh50 == 1000)", 7.269307456113735e-38),
        ("1.5^count(3000d6, 6)", float(Fraction(13, 12) ** 3000)),
        ("P(1000000d6 >= 3512999.5)", 1.3520460470432354e-14),
        ("median(1000001d6)", 3500003),
    ],
)
def test_floats_give_the_right_digits(text, mean):
    assert diceql.evaluate(text, precision="approx").mean() == pytest.approx(mean, rel=1e-8, abs=0)


def test_the_least_tuple_is_known_where_each_place_can_be_least_at_once():
    assert diceql.evaluate("minimum((d4!, d2))").value == diceql.evaluate("(d4!, d2)").minimum() == (1, 1)
    with pytest.raises(diceql.EvaluationError, match="no known minimum"):
        diceql.evaluate("minimum((-d4!, d2))")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("stddev(d6!) + mean(d6!)", "an irrational root"),
        ("mean(max(d6!, d8!))", "an endless roll that was cut"),
        ("P(1000000d6 > 3500100)", "chances in floats"),
        ("def f(a) = if a <= 0 then 0 else 1 + f(a - d6 + 1); mean(f(20000))", "chances in floats"),
    ],
)
def test_an_estimate_names_its_cause(text, cause):
    answer = diceql.evaluate(text, precision="auto")
    assert answer.causes == pickle.loads(pickle.dumps(answer + 1)).causes == diceql.roll(text).causes == (cause,)
    assert " ".join(str(answer).split()).endswith(f"it rests on {cause}")


def test_independent_places_need_no_joint_table():
    scores = "def scores(n) = (a: n d6kh3, rest: (" + "4d6kh3, " * 9 + "d6!)); mean(scores(4))"
    assert diceql.evaluate(scores).value == (Fraction(15869, 1296), (*[Fraction(15869, 1296)] * 9, Fraction(21, 5)))


def test_one_place_of_a_chain_in_floats_has_a_mean():
    chain = diceql.evaluate("mean(at(long_run((0, 0), (a, s) -> ((a * 7 + d6) % 601, s)), 1))", precision="approx")
    assert chain.value == pytest.approx(300, rel=1e-9)
