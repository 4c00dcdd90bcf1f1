"""The public interface: Distribution, Session, variables, precision and rolls."""

import gc
import math
import pickle
import sys
from fractions import Fraction

import numpy as np
import pytest

import diceql


def test_a_distribution_answers_in_plain_exact_values():
    dice = diceql.evaluate("2d3")
    assert dice.items() == [(2, 1), (3, 2), (4, 3), (5, 2), (6, 1)]
    assert (dice.total, dice.weight(4), dice.weight(9)) == (9, 3, 0)
    assert (dice.probability(3), dice.at_least(5), dice.at_most(2.5)) == (
        Fraction(2, 9),
        Fraction(1, 3),
        Fraction(1, 9),
    )
    assert (dice.mean(), dice.variance(), dice.stddev()) == (4, Fraction(4, 3), pytest.approx(math.sqrt(4 / 3)))
    assert (dice.minimum(), dice.quantile(Fraction(1, 3)), dice.median(), dice.maximum()) == (2, 3, 4, 6)
    assert (dice.exact, dice.error_bound, dice.notes) == (True, 0, ())
    outcomes, chances = dice.to_numpy()
    assert outcomes.tolist() == [2, 3, 4, 5, 6]
    assert chances @ outcomes == pytest.approx(4)
    assert dice.sample(50, seed=1) == dice.sample(50, seed=1) != dice.sample(50, seed=2)
    assert pickle.loads(pickle.dumps(dice)) == dice


def test_a_standard_deviation_outside_the_range_of_floats_is_kept():
    assert [diceql.evaluate(f"d2 * 10^{power}").stddev() for power in (400, -400)] == [
        5 * 10**399,
        Fraction(5, 10**401),
    ]


def test_a_float_argument_counts_as_its_decimal():
    tenths = diceql.evaluate("d10 / 10")
    assert (tenths.weight(0.1), tenths.at_least(0.1), tenths.at_most(0.3)) == (1, 1, Fraction(3, 10))
    for wrong in ([1], math.nan, 1j):
        with pytest.raises(diceql.EvaluationError):
            tenths.at_least(wrong)


def test_a_trimmed_end_keeps_its_verdict_possible():
    assert diceql.evaluate("1000000d6 >= 3600000", precision="approx").outcomes() == [False, True]


def test_distributions_combine_as_independent_rolls():
    die = diceql.evaluate("d6")
    assert -diceql.evaluate("(d2, 1)") == diceql.evaluate("(-d2, -1)")
    assert 1 + die - die * 2 // 3 == diceql.evaluate("1 + d6 - d6 * 2 // 3")


def test_variables_are_values_and_never_text_to_parse():
    variables = {"text": "1 + 1", "half": 0.1, "n": np.int64(2), "flag": True, "die": diceql.evaluate("d2 == 1")}
    result = diceql.evaluate("(text, half, n, flag, P(die and die))", variables=variables)
    assert result.value == ("1 + 1", Fraction(1, 10), 2, True, Fraction(1, 4))


@pytest.mark.parametrize(
    "options",
    [
        {"variables": {"d6": 1}},
        {"variables": {"x": [1]}},
        {"variables": {"x": math.nan}},
        {"variables": {"x": "\x1b"}},
        {"dialect": "troll"},
        {"precision": "fast"},
        {"limits": 5},
    ],
)
def test_wrong_arguments_are_dice_errors(options):
    with pytest.raises(diceql.EvaluationError):
        diceql.evaluate("1", **options)


def test_a_failed_call_leaves_the_session_as_it_was():
    session = diceql.Session()
    session.run("x = 1")
    with pytest.raises(diceql.EvaluationError):
        session.run("x = 2; x / 0")
    assert session.evaluate("x").value == 1


def test_the_same_text_follows_its_names_as_they_change():
    session, seen = diceql.Session(), []
    for definition in ("x = 1", "x = 2"):
        session.run(definition)
        seen += [session.evaluate("x").value, session.roll("x").value]
    assert seen == [1, 1, 2, 2]


def test_approximate_results_have_no_counts_but_ways_stays_exact():
    result = diceql.evaluate("2d6", precision="approx")
    assert (result.exact, result.probability(7), result.probability(1)) == (False, pytest.approx(1 / 6), 0)
    with pytest.raises(diceql.EvaluationError):
        result.items()
    assert diceql.evaluate("ways(700, 200d6)", precision="approx").value == diceql.evaluate("200d6").weight(700)


def test_auto_is_exact_until_that_no_longer_fits():
    small, large = (result.distribution for result in diceql.run("100d6 vs 100000000d6 + 1", precision="auto"))
    assert (small.exact, large.exact, large.trimmed) == (True, False, True)
    assert (large.minimum(), large.maximum()) == (10**8 + 1, 6 * 10**8 + 1)


def test_an_end_that_trimming_hid_is_refused():
    with pytest.raises(diceql.EvaluationError, match="trimmed"):
        diceql.evaluate("abs(100000d6 - 100005)", precision="approx").minimum()


def test_a_roll_shows_what_became_of_each_die():
    roll = diceql.roll("30d4ro1!kh3[fire] + 2 [luck]", seed=5)
    kept = [die.value for die in roll.dice if not (die.dropped or die.rerolled)]
    assert (len(kept), sum(kept) + 2) == (3, roll.value)
    assert {(die.die, die.tag) for die in roll.dice} == {("d4", "fire")}
    assert {die.face for die in roll.dice if die.rerolled} == {1}
    assert {die.face for die in roll.dice if die.exploded} == {4}
    assert len(roll.dice) == 30 + sum(die.rerolled + die.exploded for die in roll.dice)
    for mark in ("rerolled", "exploded", "dropped"):
        assert str(roll).count(mark) == sum(getattr(die, mark) for die in roll.dice) > 0
    assert str(roll).endswith(f"[fire] + 2 [luck] = {roll.value}")
    assert pickle.loads(pickle.dumps(roll)) == roll == diceql.roll("30d4ro1!kh3[fire] + 2 [luck]", seed=5)


def test_rolling_builds_no_table():
    limits = diceql.Limits(memory_mb=5)
    assert len(diceql.roll("1000d1000kh500", limits=limits).dice) == 1000
    assert diceql.roll("draw(3, d{1..10^12}) + d(10^30)rr1", limits=limits).value > 1


def test_many_different_evaluations_leave_nothing_behind():
    def objects_after(first, last):
        for number in range(first, last):
            diceql.evaluate(f"let p = 2d4 in highest(p) + {number}")
        gc.collect()
        return sys.getallocatedblocks()

    settled = objects_after(0, 1024)
    assert objects_after(1024, 3072) - settled < 500


def test_the_hosts_collector_is_never_tuned(monkeypatch):
    changes = []
    for name in ("set_threshold", "disable", "freeze"):
        monkeypatch.setattr(gc, name, lambda *given, name=name: changes.append(name))
    diceql.run("def f(x) = x > 5 or f(x + d2 - 1); f(0) vs 4d6kh3")
    diceql.evaluate("output 3d6", dialect="anydice")
    diceql.roll("let r = d6 in choose_max(r, d6)")
    assert not changes
