"""Random games, large enough to be explored on tables as they stand, in several wordings and against brute force."""

import random
from functools import cache

import pytest

import diceql
from diceql.runtime.processes import models

pytestmark = pytest.mark.sweep

STEPS = [  # each as a program has it, and as its equally likely faces
    ("d4", lambda a, b: [1, 2, 3, 4]),
    ("(d3 + a % 2)", lambda a, b: [face + a % 2 for face in (1, 2, 3)]),
    ("d(2 + b % 3)", lambda a, b: list(range(1, 3 + b % 3))),
    ("(1 + count(2d3, 3))", lambda a, b: [1 + (x == 3) + (y == 3) for x in (1, 2, 3) for y in (1, 2, 3)]),
    ("(if d2 == 1 then 1 else min(a, 5))", lambda a, b: [1, min(a, 5)]),
    ("(let p = 2d2 in highest(p) + count(p, 1) * (a > b))", lambda a, b: [1 + 2 * (a > b), *[2 + (a > b)] * 2, 2]),
    ("table(d4, 1: 3, 2..: 1 + (a + b) % 2)", lambda a, b: [3, *[1 + (a + b) % 2] * 3]),
]
ENDS = [("a - b", lambda a, b: a - b), ("(a > 0)", lambda a, b: a > 0), ("max(a, b) // 3", lambda a, b: max(a, b) // 3)]
WORDINGS = {  # the head, a call, and the first call
    "arguments": ("def f(a, b) = ", "f({}, {})", "f({}, {})"),
    "let": ("def f(a, b) = ", "(let x = {}, y = {} in f(x, y))", "f({}, {})"),
    "function": ("def go(x, y) = f(x, y); def f(a, b) = ", "go({}, {})", "f({}, {})"),
    "tuple": ("def f(s) = let (a, b) = s in ", "f(({}, {}))", "f(({}, {}))"),
    "record": ("def f(s) = let a = s.a, b = s.b in ", "f(put(s, a={}, b={}))", "f((a: {}, b: {}))"),
}


@pytest.mark.parametrize("wording", WORDINGS)
@pytest.mark.parametrize("seed", range(10))
def test_a_large_game_has_the_mean_of_brute_force(seed, wording, monkeypatch):
    rng, (head, call, first) = random.Random(seed), WORDINGS[wording]
    (end, worth), pick, start = rng.choice(ENDS), rng.choice([max, min]), (rng.randint(50, 70), rng.randint(50, 70))
    options = [(*rng.choices(STEPS, k=2), rng.randint(0, 2), rng.random() < 0.5) for _ in range(rng.randint(1, 2))]

    def written(mine, yours, gain, swaps):
        after = [f"a - {mine[0]}", f"b - {yours[0]}"]
        return f"{gain} {'-' if swaps else '+'} {call.format(*after[:: -1 if swaps else 1])}"

    @cache
    def value(a, b):
        def mean(mine, yours, gain, swaps):
            later = [(a - x, b - y) for x in mine[1](a, b) for y in yours[1](a, b)]
            return gain + sum(-value(y, x) if swaps else value(x, y) for x, y in later) / len(later)

        return worth(a, b) if min(a, b) <= 0 else pick(mean(*option) for option in options)

    turn = ", ".join(written(*option) for option in options)
    turn = f"choose_{pick.__name__}({turn})" if len(options) > 1 else turn
    program = f"{head}if min(a, b) <= 0 then {end} else {turn}; mean({first.format(*start)})"
    explored, explore = [], models.explore
    monkeypatch.setattr(models, "explore", lambda *arguments: explored.append(explore(*arguments)) or explored[-1])
    assert float(diceql.evaluate(program, precision="approx").value) == pytest.approx(value(*start), 1e-9, 1e-9)
    assert any(explored)


@pytest.mark.parametrize("seed", range(10))
def test_rewording_a_game_leaves_its_work_about_the_same(seed, transitions):
    rng, work = random.Random(seed), []
    (end, _), (mine, _), (yours, _) = rng.choice(ENDS), *rng.choices(STEPS, k=2)
    for head, call, first in WORDINGS.values():
        turn = f"1 + {call.format(f'a - {mine}', f'b - {yours}')}"
        program = f"{head}if min(a, b) <= 0 then {end} else {turn}; mean({first.format(70, 60)})"
        diceql.evaluate(program, precision="approx")
        work.append(sum(transitions))
        transitions.clear()
    assert 0 < max(work) <= 1.5 * min(work)
