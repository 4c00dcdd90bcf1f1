"""Each engine checks the other: the trials of any program must fall as its exact table says."""

import math
import os
import random
import sys
from pathlib import Path

import pytest

import diceql
from diceql.runtime.simulation import solving

sys.path.insert(0, str(Path(__file__).parents[1] / "solve"))
from test_random_games import HELPERS, KINDS, random_chain, random_game, random_let

TRIALS = 3000
GAMES = int(os.environ.get("DICEQL_GAMES", 60))
CASES = Path(__file__).parents[2] / "web" / "tests" / "cases.jsonl"
FORMS = [
    *[
        "4d6kh3",
        "highest(5d10dl1, 2)",
        "3d6!kh2",
        "3d6!!",
        "2d6!p",
        "4d6ro1",
        "3d6rr<=2kl2",
        "3d6min3",
        "(d4)d6",
        "(d3)d6kh1",
    ],
    *["let n = d3, s = d4 in (n)d(s + 1)", "let n = d4 in d[n..2 * n]", "3d{1, 1, 5}", "2d{2d4}", "{d4, d6, d8}kh2"],
    *["sorted(3d4)", "count(6d6, >=5)", "count(5d6, {1, 6})", "count(4d6, x -> d6 < x)", "count(4d6, >d6)"],
    *["largest_set(5d6)", "longest_run(5d6)", "set_sizes(4d4)", "sets(5d4, 2)", "nth(4d6, 2)", "wins(3d6, 2d6)"],
    *["let p = 4d6 in (highest(p), lowest(p))", "without(3d4, 2d4)", "common(3d4, 3d4)", "unique(4d4)"],
    *[
        "repeat(3, 2d4kh1)",
        "highest(repeat(3, d4 + d4))",
        "let n = d3 - 1 in repeat(n, (d2, d2))",
        "count(repeat(4, d6 > 3), true)",
    ],
    *[
        "map(3d6, x -> if x == 1 then d6 else x)",
        "let p = (d3 - 1)d4 in sum(map(p, x -> d6 <= x))",
        "sorted(map(2d3, x -> (x, d2)))",
    ],
    *[
        'count(repeat(2, d{"a", "b"}), "a")',
        "fold(4d4, 0, (best, value, n) -> max(best, value * n))",
        "fold(3d3, 0, (s, v, n) -> s + (n)d(v))",
    ],
    *[
        "draw(3, d{1..4: 2})",
        "let n = d3 in draw(n, 1..5)",
        "let p = 4d4 in draw(2, p)",
        "draw(2, 1..4, weight=c -> c)",
    ],
    *["let a = draw(2, deck(1..3: 2)) in (a, draw(2, without(deck(1..3: 2), a)))", "count(draw(3, 1..300), <=100)"],
    *["explode(2d6, {1, 6}, depth=1)", "reroll(3d6, 1..2, depth=1)", "throws(10, d6)", "iterate(d3, 0, s -> s + d2)"],
    *["iterate(3, 2d3, p -> pool(highest(p), d3))", 'long_run("a", s -> if s == "a" then d{"a", "b"} else "a")'],
    *["let a = d6, b = d6 given a > b in a", "d2 + (let a = d6 given a > 4 in a)", "let n = d3 in n * P(d6 > n)"],
    *["let r = d6 in choose_max(r, d6)", "let p = 3d4 in choose_max(parts(p), k -> k + (3 - count(k))d4)"],
    *[
        "let r = d4 in choose_min(1..3, n -> abs(r - (n)d2))",
        'table(d6, 1..2: "low", 3..5: d{"mid", "odd"}, 6: "high")',
    ],
    *[
        "put((hp: 5, mp: d2), hp=d3)",
        "d6 / d4",
        "2 ^ (d3 * 40)",
        "d(10^30) % 3",
        "d20 > 10 and d4 > 1 or d8 == 1",
        "d2 + ways(d4, d6)",
    ],
    "def twice(x: die) = x + x; let n = d3 in twice(d4 + n)",
    "def f(n) = if n == 0 then d4 else max(f(n - 1), f(n - 1)) - d2; f(3)",
    "def kin(n) = if n == 0 then 1 else sum(repeat(d3 - 1, kin(n - 1))); kin(3)",
    "def wins(n) = n <= 0 or not wins(n - d3); wins(9)",
    "def a(n) = if n <= 0 then (0, 0) else (1, d2) + b(n - 1); def b(n) = if d2 == 1 then a(n) else (0, 1); a(3)",
    "def f(n) = if n <= 0 then 0 else 1 + f(n - d3); f(5) * 10 + f(d4)",
    "def down(n, s) = if n == 0 then s else down(n - 1, s + n); down(d20, 0)",
    "def fib(n) = if n < 2 then n else fib(n - 1) + fib(n - 2); fib(d6 + 30)",
]


@pytest.fixture(params=["tables", "no tables"])
def _each_way(request, monkeypatch):
    if request.param == "no tables":
        monkeypatch.setattr(solving.Solver, "table", lambda solver, node, slots, _: solver.unlisted(node, slots))


def assert_falls_as_its_table(text, seed=0):
    exact = diceql.evaluate(text, precision="auto", limits=diceql.Limits(seconds=5))
    found = diceql.evaluate(text, precision="sample", trials=TRIALS, seed=seed, limits=diceql.Limits(seconds=8))
    if not found.sampled or exact.estimates() or found.estimates():
        return False
    true, seen = dict(exact.chances()), dict(found.chances())
    assert exact.trimmed or seen.keys() <= true.keys(), text
    so_far = 0
    for outcome, chance in true.items():
        so_far += seen.get(outcome, 0) - chance
        assert abs(so_far) < 2.7 / math.sqrt(found.kept) or len(true) > 1000, text  # one seed in a million fails
        assert abs(seen.get(outcome, 0) - chance) < 6 * math.sqrt(chance / found.kept) + 6 / found.kept, text
    return True


@pytest.mark.usefixtures("_each_way")
@pytest.mark.parametrize("text", FORMS)
def test_every_form(text):
    assert assert_falls_as_its_table(text)


@pytest.mark.sweep
@pytest.mark.usefixtures("_each_way")
@pytest.mark.parametrize("write", [random_game, random_let, random_chain])
def test_random_programs(write, monkeypatch):
    for kind, (last, forms, _) in list(KINDS.items()):
        monkeypatch.setitem(KINDS, kind, (last, forms, "{}"))
    checked = 0
    for seed in range(GAMES):
        text = HELPERS + write(random.Random(seed))
        try:
            diceql.evaluate(text)
        except diceql.EvaluationError:
            continue
        checked += assert_falls_as_its_table(text, seed)
    assert checked > GAMES / 3
