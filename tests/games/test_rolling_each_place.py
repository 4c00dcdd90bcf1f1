"""`map` and `fold` with an arrow that rolls, over the tuples of a game: solved and simulated, against plain Python."""

from collections import Counter
from fractions import Fraction
from itertools import product

import pytest

import diceql
from diceql.runtime import weighing
from diceql.runtime.engine import running

# Each is a turn, in diceql and for three given throws of a d3.
TURNS = {
    "map(t, x -> max(0, x - d3))": lambda t, r: tuple(max(0, x - d) for x, d in zip(t, r, strict=False)),
    "map(t, x -> (x * d3 + n) % 7)": lambda t, r, n: tuple((x * d + n) % 7 for x, d in zip(t, r, strict=False)),
    "map(t, x -> (x + d3 + at(t, 1)) % 5)": lambda t, r: tuple((x + d + t[0]) % 5 for x, d in zip(t, r, strict=False)),
    "filter(map(t, x -> x - d3), >2)": lambda t, r: tuple(x - d for x, d in zip(t, r, strict=False) if x - d > 2),
    "sorted(t, by=x -> x // 2 + d3)": lambda t, r: tuple(
        x for x, _ in sorted(zip(t, r, strict=False), key=lambda pair: -(pair[0] // 2 + pair[1]))
    ),
    "fold(t, (), (s, x) -> if d3 == 1 then s else join((x + 1,), s))": lambda t, r: tuple(
        x + 1 for x, d in zip(t, r, strict=False) if d != 1
    )[::-1],
    "map(map(t, x -> (v: x, hit: d3 > 1)), m -> m.v - m.hit)": lambda t, r: tuple(
        x - (d > 1) for x, d in zip(t, r, strict=False)
    ),
    "map(map(t, x -> (x, 2)), (a, b) -> (a + b * d3) % 6)": lambda t, r: tuple(
        (x + 2 * d) % 6 for x, d in zip(t, r, strict=False)
    ),
}
GAME = "def f(t, n) = if n == 0 then fold(t, 0, (s, x) -> 3 * s + x) else f({turn}, n - 1)\n"


def ends(turn):
    states = Counter({(7, 6, 5): Fraction(1)})
    for n in (3, 2, 1):
        before, states = states, Counter()
        for (t, chance), r in product(before.items(), product((1, 2, 3), repeat=3)):
            states[TURNS[turn](t, r, n) if "+ n" in turn else TURNS[turn](t, r)] += chance / 27
    found = Counter()
    for t, chance in states.items():
        found[sum(x * 3**power for power, x in enumerate(reversed(t)))] += chance
    return found


@pytest.mark.parametrize("turn", TURNS)
def test_solved_on_tables(turn, monkeypatch):
    monkeypatch.setattr(weighing, "_WORK_BEFORE_TABLES", -1)
    monkeypatch.setattr(running, "_FEW_KEYS", 0)
    found = diceql.evaluate(GAME.format(turn=turn) + "f((7, 6, 5), 3)")
    assert {each: found.probability(each) for each in found.outcomes()} == ends(turn)


@pytest.mark.parametrize("turn", TURNS)
def test_simulated(turn):
    found = diceql.evaluate(GAME.format(turn=turn) + "f((7, 6, 5), 3)", precision="sample", trials=20_000)
    wanted = ends(turn)
    assert set(found.outcomes()) <= set(wanted)
    assert all(abs(found.probability(each) - p) < 5 * (p / 20_000) ** 0.5 + 1e-4 for each, p in wanted.items())


def test_a_record_keeps_its_names():
    text = "def f(s, n) = if n == 0 then s.b else f(map(s, x -> x + d2), n - 1); f((a: 0, b: 10, c: 20), 2)"
    assert list(diceql.evaluate(text, precision="sample", trials=500).outcomes()) == [12, 13, 14]


def test_a_tuple_that_a_roll_has_left_empty_is_not_rolled_again():
    text = "P(fold(if d2 == 1 then () else (1,), 0, (s, x) -> s + x * d2) == 0)"
    assert float(diceql.evaluate(text, precision="sample", trials=20_000).value) == pytest.approx(0.5, abs=0.02)
    text = "def f(t, n) = if n == 0 then 0 else\n"
    text += "  fold(if d2 == 1 then () else t, 0, (s, x) -> s + x * d2) + f(t, n - 1)\n"
    found = diceql.evaluate(text + "mean(f((1,), 4))", precision="sample", trials=20_000)
    assert float(found.value) == pytest.approx(3, abs=0.06)


def test_a_list_costs_about_as_much_as_its_places_in_arguments(transitions):
    texts = [
        "def f(t) = if max(t) == 0 then 0 else 1 + f(map(t, x -> max(0, x - d6))); mean(f((24, 22, 19)))",
        "def hit(x) = max(0, x - d6); def f(a, b, c) = if max(a, b, c) == 0 then 0 else 1 + f(hit(a), hit(b), hit(c))\n"
        "mean(f(24, 22, 19))",
    ]
    listed, plain = (float(diceql.evaluate(text, precision="approx").value) for text in texts)
    assert listed == pytest.approx(plain, 1e-10)
    assert transitions[0] < 2 * transitions[1]
