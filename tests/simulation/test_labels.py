"""A figure in a label that is too large to solve."""

import re
from fractions import Fraction
from math import comb

import pytest

import diceql
from diceql.api.presenting import Ongoing

# Whether the first of twelve counters gets at least 6 of 40 points. The state holds them all.
RULES = """
def deal(t, n) = if n == 0 then t else let i = d12 in deal(put(t, i, at(t, i) + 1), n - 1)
dealt = deal((0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0), 40)
def lucky() = P(at(dealt, 1) >= 6)
"""
TRUTH = 100 * sum(comb(40, k) * Fraction(11 ** (40 - k), 12**40) for k in range(6, 41))
LIMITS = diceql.Limits(memory_mb=128)


def session(precision="auto"):
    made = diceql.Session(precision=precision, limits=LIMITS, trials=4000)
    made.run(RULES)
    return made


@pytest.mark.parametrize("precision", ["auto", "sample"])
def test_it_is_simulated_and_says_so(precision):
    (result,) = session(precision).run('d6 as "{lucky():.1%} against {P(d4 == 1):.1%}"')
    middle, error = map(float, re.fullmatch(r"(\S+)% ± (\S+)% \(simulated\) against 25.0%", result.label).groups())
    assert abs(middle - TRUTH) < 2 * error < 3


def test_what_is_chosen_by_it_says_so_too():
    (result,) = session().run('d6 as "{seek(1..9, n -> n * lucky(), 0.33)}"')
    assert result.label == f"{round(33 / TRUTH)} (simulated)"


def test_a_roll_is_still_shown_as_its_source():
    assert session().run('d6 as "{at(dealt, 1)}"')[0].label == "at(dealt, 1)"


def test_approx_never_simulates_it():
    with pytest.raises(diceql.LimitError):
        session("approx").run('d6 as "{lucky()}"')


def test_it_has_all_its_trials_while_the_result_has_only_a_share():
    text = '3d6 as "{lucky()}"'
    assert Ongoing(session("sample"), text).results[0].label == session("sample").run(text)[0].label
