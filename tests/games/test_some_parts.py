"""Decisions among the parts that have a size or pass a test, call by call and on tables, against plain Python."""

from fractions import Fraction
from functools import cache
from itertools import combinations, product

import pytest

import diceql
from diceql.runtime import weighing
from diceql.runtime.builtins import lists

TILES = (1, 2, 2, 3, 4, 5)
GAME = """
def play(t, n) = if n == 0 then sum(t) else let r = d6 in
    choose_min(parts(t, {test}), k -> count(k) + play(without(t, k), n - 1))
"""
TESTS = {
    "k -> sum(k) == r or count(k) == 0": lambda k, r, t: sum(k) == r or not k,
    "k -> sum(k) <= r": lambda k, r, t: sum(k) <= r,
    "k -> k <= r and count(k, 2) != 1": lambda k, r, t: sum(k) <= r and k.count(2) != 1,
    "k -> 2 * count(k) <= count(t)": lambda k, r, t: 2 * len(k) <= len(t),
    "k -> distinct(k) < 2": lambda k, r, t: len(set(k)) < 2,
    "2": lambda k, r, t: len(k) == 2,
    "r % 3": lambda k, r, t: len(k) == r % 3,
}


@pytest.fixture(params=[-1, 10**9], ids=["on tables", "call by call"])
def either_way(request, monkeypatch):
    monkeypatch.setattr(weighing, "_WORK_BEFORE_TABLES", request.param)


def worths(passes, t, r, n):
    """The smaller part first, and then the lower."""
    parts = {k for size in range(len(t) + 1) for k in combinations(t, size) if passes(k, r, t)}
    ordered = sorted(parts, key=lambda k: (len(k), k[::-1]))
    return {k: len(k) + best(passes, left(t, k), n - 1) for k in ordered}


def left(t, k):
    return tuple(each for face in sorted(set(t)) for each in [face] * (t.count(face) - k.count(face)))


@cache
def best(passes, t, n):
    return sum(min(worths(passes, t, r, n).values()) for r in range(1, 7)) / Fraction(6) if n else sum(t)


@pytest.mark.parametrize("test", TESTS)
def test_the_worth_of_best_play(test, either_way):
    assert diceql.evaluate(GAME.format(test=test) + f"mean(play(pool{TILES}, 3))").value == best(TESTS[test], TILES, 3)


@pytest.mark.parametrize("test", TESTS)
def test_the_part_that_is_taken(test, either_way):
    taken = [min(own := worths(TESTS[test], TILES, r, 3), key=own.get)[::-1] for r in range(1, 7)]
    found = diceql.evaluate(GAME.format(test=test) + f"choice(play(pool{TILES}, 3))")
    assert {part: found.probability(part) for part, _ in found.items()} == {
        part: Fraction(taken.count(part), 6) for part in taken
    }


def test_dice_that_are_thrown_each_turn(either_way):
    @cache
    def total(s, n):
        turns = [
            max(total((s + sum(k)) % 7, n - 1) for k in combinations(p, 2)) for p in product(range(1, 5), repeat=3) if n
        ]
        return sum(turns) / Fraction(64) if n else s

    text = "def f(s, n) = if n == 0 then s else choose_max(parts(3d4, 2), k -> f((s + k) % 7, n - 1)); mean(f(0, 4))"
    assert diceql.evaluate(text).value == total(0, 4)


def test_cards_that_are_texts(either_way):
    text = """
    def f(t, n) = if n == 0 then count(t, "ace") else
        choose_min(parts(t, k -> count(k) == 1 and count(k, "ace") <= n % 2), k -> f(without(t, k), n - 1))
    mean(f(pool("ace", "ace", "ace", "king", "king", "jack", "jack"), 4))
    """
    assert diceql.evaluate(text).value == 1


@pytest.mark.parametrize(
    ("test", "words"),
    [("3", "nothing here to choose"), ("k -> count(k) + n", "a test"), ("k -> k / (n - 1) < 3", "zero")],
)
def test_a_fault_in_a_later_turn_is_the_programs(test, words, either_way):
    with pytest.raises(diceql.EvaluationError, match=words):
        diceql.evaluate(GAME.format(test=test) + f"mean(play(pool{TILES}, 3))")


def test_a_large_game_lists_few_of_its_pools_one_by_one(monkeypatch):
    listed, parts_of = [], lists.parts_of
    monkeypatch.setattr(lists, "parts_of", lambda pool, budget: listed.append(pool) or parts_of(pool, budget))
    text = """
    def box(t) = if count(t) == 0 then 1 else let r = 2d6 in
        choose_max(parts(t, k -> sum(k) == r or count(k) == 0), k -> if count(k) == 0 then 0 else box(without(t, k)))
    mean(box(pool(1..9)))
    """
    assert diceql.evaluate(text).value == Fraction(466473281, 6530347008)  # the published chance to shut the box
    assert 0 < len(listed) < 200  # of 5,600 decisions
