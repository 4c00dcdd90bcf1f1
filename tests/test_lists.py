"""Lists, stat blocks and strategies against plain Python: solved, in floats, simulated and rolled."""

from collections import Counter
from fractions import Fraction
from functools import cache
from itertools import permutations, product

import pytest

import diceql


def over(function, *sides):
    """The chances of what a function gives for one die of each size."""
    found = Counter(function(*faces) for faces in product(*(range(1, each + 1) for each in sides)))
    return {value: Fraction(ways, found.total()) for value, ways in found.items()}


def chances(text, **settings):
    return dict(diceql.evaluate(text, **settings).chances())


def shuffled(function, cards):
    orders = list(permutations(cards))
    return over(lambda index: function(orders[index - 1]), len(orders))


@cache
def blows(hp):
    """The mean number that d4 + 1 takes."""
    return 0 if hp <= 0 else 1 + sum(blows(hp - face - 1) for face in range(1, 5)) / Fraction(4)


BLOWS = "def blows(hp, m) = if hp <= 0 then 0 else 1 + blows(hp - m.hit, m)\n"
CASES = {
    "count((d4, d6, d4), >2)": over(lambda *t: sum(x > 2 for x in t), 4, 6, 4),
    "let t = (d4, d6) in count(t) + sum(t) + max(t) - min(t)": over(lambda a, b: 2 + a + b + abs(a - b), 4, 6),
    "sum(map((2, 3, 4), x -> d(x)))": over(lambda *t: sum(t), 2, 3, 4),
    "at(map((2, 3, d2), x -> x * d2), 3)": over(lambda a, b: a * b, 2, 2),
    "sum(filter((d4, d4, d6), x -> x % 2 == 0))": over(lambda *t: sum(x for x in t if x % 2 == 0), 4, 4, 6),
    "fold((d3, d3, d3), 0, (s, x) -> 2 * s + x)": over(lambda a, b, c: 4 * a + 2 * b + c, 3, 3, 3),
    "fold((1, 2), 0, (s, x) -> 3 * s + x * d2)": over(lambda a, b: 3 * a + 2 * b, 2, 2),
    "find((d4, d4, d4), 4)": over(lambda *t: t.index(4) + 1 if 4 in t else 0, 4, 4, 4),
    "at(sorted((1, 2, 3), by=x -> d4), 1)": over(lambda *t: t.index(max(t)) + 1, 4, 4, 4),
    "at(sorted((d4, d6, 3), rising=true), 2)": over(lambda a, b: sorted((a, b, 3))[1], 4, 6),
    "sum(join(take((d4, d6), 1), skip((1, d2), 1)))": over(lambda a, b: a + b, 4, 2),
    "sum(draw(2, members((1, 1, 5))))": shuffled(lambda t: t[0] + t[1], (1, 1, 5)),
    "find(shuffle((1, 1, 2, 3)), 1)": shuffled(lambda t: t.index(1) + 1, (1, 1, 2, 3)),
    "let s = (hand: 3d4, gold: d2) in count(s.hand, 4) + s.hand * s.gold": over(
        lambda g, *t: t.count(4) + sum(t) * g, 2, 4, 4, 4
    ),
    "let (a, b) = (2d4, 1) in highest(a) + b": over(lambda a, b: max(a, b) + 1, 4, 4),
    "count(at(put((0, 0), 2, 2d4), 2), 1)": over(lambda *t: t.count(1), 4, 4),
    "let p = 3d4 in let s = (hand: highest(p, 2), n: 1) in count(s.hand, 4) + count(p, 1)": over(
        lambda *t: min(2, t.count(4)) + t.count(1), 4, 4, 4
    ),
    "def go(s, n) = if n == 0 then count(s.hand, 3) else go(put(s, hand=pool(s.hand, d3)), n - 1)\n"
    "go((hand: 1d3, n: 0), 2)": over(lambda *t: t.count(3), 3, 3, 3),
    "sum(iterate(2, (left: deck(1, 2, 3, 4), got: 0), s -> let c = draw(1, s.left) in "
    "(left: without(s.left, c), got: s.got + c)).left)": shuffled(lambda t: t[0] + t[1], (1, 2, 3, 4)),
    "let m = (hp: d4, hit: die(d4)) in m.hp - m.hp + m.hit - m.hit": over(lambda a, b: a - b, 4, 4),
    "let m = (hit: die(2d4), n: 0) in count(m.hit, 4) + count(m.hit, 1)": over(
        lambda a, b, c, d: (a, b).count(4) + (c, d).count(1), 4, 4, 4, 4
    ),
    "let n = d2 in let m = (hit: die(d3 + n), k: 0) in m.hit * m.hit": over(lambda n, a, b: (a + n) * (b + n), 2, 3, 3),
    "def twice(x, f: function) = f(f(x))\nlet k = d2 in twice(1, x -> x * k + d2)": over(
        lambda k, a, b: (k + a) * k + b, 2, 2, 2
    ),
    "def half(x) = x // 2\ndef on(x, f: function) = f(x)\non(d6, half) + on(-d2, abs)": over(
        lambda a, b: a // 2 + b, 6, 2
    ),
    "let x = d4 in choose_max((1, -1), k -> k * (x - 2))": over(lambda x: abs(x - 2), 4),
}


@pytest.mark.parametrize("text", CASES)
def test_solved(text):
    counts = Counter(dict(diceql.evaluate(text, precision="exact").items()))
    assert {value: Fraction(ways, counts.total()) for value, ways in counts.items()} == CASES[text]
    assert chances(text, precision="approx") == pytest.approx(CASES[text])


@pytest.mark.parametrize("text", [each for each in CASES if "choose_max" not in each])
def test_simulated(text):
    assert chances(text, precision="sample", trials=40_000, seed=1) == pytest.approx(CASES[text], abs=0.012)


@pytest.mark.parametrize("text", CASES)
def test_rolled(text):
    found = [diceql.roll(text, seed=seed).value for seed in range(20)]
    assert set(found) <= set(CASES[text])
    assert len(set(found)) > 1


def test_a_fight_of_records():
    assert diceql.evaluate(BLOWS + "mean(blows(30, (hit: die(d4 + 1), ac: 3)))").value == blows(30)


@pytest.mark.parametrize(
    "settings", [{}, {"precision": "approx"}, {"precision": "sample", "trials": 100_000, "seed": 1}]
)
def test_a_roll_that_reads_some_places_of_changing_records(settings):
    rules = """
    def blow(a, b) = if d4 + a.skill > b.guard then d2 else 0
    def left(n, hero, foes) = if n == 0 then hero.hp else left(n - 1,
        put(hero, hp=hero.hp - sum(map(foes, f -> blow(f, hero))), guard=d3),
        map(foes, f -> put(f, skill=f.skill + d2 - 1, age=f.age + d4)))
    mean(left(3, (hp: 20, guard: 2), ((skill: 0, age: 0), (skill: -1, age: 0))))"""

    def taken(skill, gains, guards):
        hits = over(lambda roll, guard, *more: roll + skill + sum(more) - gains > guards[guard - 1], 4, 3, *[2] * gains)
        return hits[True] * Fraction(3, 2)

    rounds = [(0, (2, 2, 2)), (1, (1, 2, 3)), (2, (1, 2, 3))]
    expected = 20 - sum(taken(skill, *each) for skill in (0, -1) for each in rounds)
    slack = 0.04 if "trials" in settings else 1e-9
    assert float(diceql.evaluate(rules, **settings).value) == pytest.approx(expected, abs=slack)


def test_a_place_that_is_rolled_once_and_read_often_gets_a_note():
    assert "die(d4 + 1)" in " ".join(diceql.evaluate(BLOWS + "blows(9, (hit: d4 + 1, ac: 3))").notes)


@pytest.mark.parametrize("held", ['d{"x", "y"}', "die(d6)"])
def test_a_table_with_a_cut_may_have_a_place_that_is_held_and_is_no_number(held):
    found = diceql.evaluate(f"def size(r) = count(r.kit)\nlet n = d2! in (n: n, kit: {held})", precision="approx")
    assert sum(found.probability(each) for each in found.outcomes() if each.n == 1) == pytest.approx(1 / 2)


def test_a_place_that_might_have_held_a_pool_does_not_list_the_roll():
    text = "def size(p, x) = count(p, x)\nlet p = 30d10 in highest(map(unique(p), x -> (size(p, x), x))) >= (6, 0)"
    assert diceql.evaluate(text, limits=diceql.Limits(memory_mb=64)) == diceql.evaluate("largest_set(30d10) >= 6")
