"""Processes explored by the engine, against the same ones followed call by call."""

import random
from fractions import Fraction

import pytest

import diceql
from diceql.runtime import weighing
from diceql.runtime.engine import exploring
from diceql.runtime.processes import models

PIG = """def turns(score, run) = if score + run >= 14 then 1 else if run == 0 then go(score, run)
    else choose_min("roll": go(score, run), "hold": 1 + turns(score + run, 0))
def go(score, run) = let r = d4 in if r == 1 then 1 + turns(score, 0) else turns(score, run + r)
"""
KEEP = "def f(p, n) = if n == 0 then {} else choose_max(parts(p), k -> f(pool(k, (3 - count(k))d4), n - 1)); "
SUITED = [
    "def f(x) = if x == 0 or x == 60 then 0 else 1 + f(x + d{-1, 1}); mean(f(20)) + variance(f(20))",
    "def f(x) = if x <= 0 or x >= 400 then x else f(x + 5 * (d3 - 2)); f(100)",
    "def f(s) = if s >= 150 then s else f(s + d67 - 2 + d2 + 1); f(0)",
    "def f(s) = if s <= 0 then -s else f(s - d70 - d75); f(90)",
    "def f(s, n) = if s >= 20 then n else f(s + d4, n + 1); variance(f(0, 0))",
    "def f(s) = if s >= 9 then d4 else d6 - 2 * f(s + d3); mean(f(0)) + variance(f(0))",
    "def f(s) = if s <= 0 then 1 else f(s - d2) + f(s - 2) - d2; mean(f(7)) + variance(f(7))",
    "def f(s) = s >= 12 or (d6 > 1 and not f(s + d3)); P(f(0))",
    """def hit(n) = let r = d20 in if r == 20 then (2 * n)d4 else if r > 9 then n d4 else 0
def duel(a, b) = let left = b - hit(2) in if left <= 0 then true
        else let mine = a - hit(1 + (a > 5)) in if mine <= 0 then false else duel(mine, left); duel(9, 11)""",
    """def f(a, b) = if b == 0 then a else if a == 0 then -b
        else let p = (min(a, 3))d6, q = (min(b, 2))d6 in f(a - min(a, b, 2) + wins(p, q), b - wins(p, q)); f(14, 12)""",
    "def f(s) = if s > 14 then s else let p = 3d4 in "
    "if count(p, 4) > 1 then f(s + p) else f(s + count(p, >=s % 4) + 1); f(0)",
    "def f(s) = if s > 9 then s else let a = d4, b = d4 given a != b in f(s + abs(a - b)); f(0)",
    "def f(r) = if r.hp <= 0 then r else f(put(r, hp=r.hp - d3, mp=max(0, r.mp - d2 + 1))); f((hp: 12, mp: 4))",
    "def f(t) = let (a, b) = t in if a + b > 7 then t else f(let k = d2 in put(t, k, at(t, k) + 1)); f((0, 0))",
    'def f(s, w) = if s > 9 then w else f(s + table(w, "sun": d3, "rain": 1), d{"sun": 2, "rain"}); f(0, "sun")',
    "def f(s) = table(s + d4, ..3: f(s + 2), {4, 6..7}: 1 + f(s + 1), 5: f(s), 8..: s); mean(f(0))",
    "def f(x) = if x >= 6 then x else f(x + d3 / 2); f(0)",
    "def f(x) = if x < 3 then x else f(if d2 == 1 then floor(x / 2) else ceil(2 * x / 3) - x % 2); f(500)",
    "def f(x, n) = if n == 0 or x % 7 == 0 then x % 10 else f(x * d{3, 10^9} + 1, n - 1); f(1, 5)",
    "def f(x) = if x == 0 then 0 else 120 // x + f(x - d{0, 1}); mean(f(80))",
    "def f(s, step: die) = if s >= 20 then s else f(s + step, step); f(0, 2d3)",
    "def f(hp, n) = if hp <= 0 then n % 2 == 0 else f(hp - max(0, d6 - n % 3), (n + 1) % 6); f(30, 0)",
    PIG + "mean(turns(0, 0)) + variance(turns(0, 0))",
    PIG + "for score in 0..9, run in 1..4: choice(turns(score, run))",
    """def win(me, you) = if you >= 9 then false
        else choose_max(1..3, n -> let p = n d4 in
            not win(you, me + (if count(p, 1) > 0 then 0 else p))); P(win(0, 0))""",
    "def f(x, n) = if n == 0 or x <= 0 then (x, n) else choose_max(0..x, k -> f(x + k * d{-1, 1, 1}, n - 1)); f(2, 4)",
    "def f(k) = if k == 30 then 0 else 1 + f(if d30 > k then k + 1 else k); mean(f(0))",
    "def f(k) = if k > 9 then k else f(k + 1 + (2d4 - k % 3 != 4) + (k <= d12) + (k - 2 * d3 == d2)); f(0)",
    "def f(s, t) = if s > 9 then (s, t) else f(s + d3, t); f(2d3, d{-1, 2})",
    "def f(x, n) = if n == 0 or x == 0 then x else f(clamp(x + 2d3 - 4 + d(1 + n % 3) - 1, 0, 6), n - 1); f(3, 9)",
    KEEP.format("sum(p) % 5") + "f(3d4, 2)",
    KEEP.format("highest(p) - lowest(p)") + "let p = 3d4 in choice(f(p, 2))",
    KEEP.format("largest_set(p) == 3") + "P(f(3d4, 3))",
    """def f(n) = if n == 0 then 0 else let p = 3d3 in
        choose_max(parts(p), k -> if count(k) == 2 then sum(k) else count(k, 1) + f(n - 1)); f(3)""",
    """def box(open) = if count(open) == 0 then true else let r = d6 in
        choose_max(parts(open), t -> if sum(t) == r then box(without(open, t)) else false); P(box(pool(1..4)))""",
]
OTHERS = [
    "def g(a) = let p = (1 + a % 2)d2 in a + count(p, 1) * count(p, 2); "
    "def f(a, n) = if n == 0 then a else f(if n == 2 then d70 else g(a), n - 1); f(0, 2)",
    "def f(n) = if n == 0 then 0 else let p = 2d2 in choose_max((count(p, 2))d4, f(n - 1)); mean(f(6))",
    "def f(x, n) = if n == 0 then x else f(x * d{3, 10^9} + 1, n - 1); f(1, 4)",
    "def f(n) = if n == 0 then d4 else max(f(n - 1), d4); f(5)",
    "def f(n) = if n <= 0 then (0, 0) else (1, d2) + f(n - d2); f(5)",
]


@pytest.fixture
def explored(monkeypatch):
    """The engine is used from the first call, and guesses from the second round. It lists what they gave."""
    found, explore = [], models.explore
    monkeypatch.setattr(models, "explore", lambda *args, **named: found.append(explore(*args, **named)) or found[-1])
    monkeypatch.setattr(exploring, "_FIRST_GUESS", 2)
    return found


def results(source, monkeypatch, work, precision="exact"):
    monkeypatch.setattr(weighing, "_WORK_BEFORE_TABLES", work)
    monkeypatch.setattr(weighing, "_WORK_BEFORE_FLOATS", work)
    try:
        return [result.distribution for result in diceql.run(source, precision=precision)]
    except diceql.EvaluationError as error:
        return error.message


def tables(found):
    return found if isinstance(found, str) else [dict(each.items()) for each in found]


@pytest.mark.parametrize("source", SUITED + OTHERS)
def test_the_engine_gives_the_same_exact_answer(source, monkeypatch, explored):
    wanted = results(source, monkeypatch, 10**9)
    assert not explored
    assert not isinstance(wanted, str)
    assert tables(results(source, monkeypatch, -1)) == tables(wanted)
    assert any(explored) or source in OTHERS


def random_process(seed):
    rng = random.Random(seed)

    def number(depth, names):
        if depth == 0 or rng.random() < 0.25:
            return rng.choice([*names, *names, "1", "2", "d2", "d3"])
        a, b = number(depth - 1, names), number(depth - 1, names)
        forms = ["({} + {})", "({} - {})", "({} * {})", "min({}, {})", "max({}, {})", "({} // (1 + abs({})))"]
        forms += ["(if {0} > 1 then {1} else 3)", "(let z = {} in z + z * {})", "table({}, ..0: {}, 1: 2, 2..: d2)"]
        return rng.choice([*forms, "({} // ({} + 5))", "({} >= {})", "highest(pool({}, {}))"]).format(a, b)

    def going(depth, names):
        if depth == 0:
            return f"f((a + {number(2, names)}) % 7, b + d2)"
        inner, other, value = going(depth - 1, names), going(depth - 1, names), number(2, names)
        return rng.choice(
            [
                f"(if {value} > 1 then {inner} else {other})",
                f"(if {value} == 0 then {number(1, names)} else {inner})",
                f"(let v{depth} = {value} in {going(depth - 1, [*names, f'v{depth}'])})",
                f"({value} - {inner})",
                f"(({number(1, names)}) * {inner})",
                f"({inner} + {other})",
                f"choose_{rng.choice(['max', 'min'])}({inner}, {other}, {value})",
            ]
        )

    return (
        f"def f(a, b) = if b > 5 then a else {going(rng.randint(1, 3), ['a', 'b'])}; (mean(f(0, 0)), variance(f(0, 0)))"
    )


@pytest.mark.parametrize("seed", range(30))
def test_random_processes(seed, monkeypatch, explored):
    source = random_process(seed)
    assert tables(results(source, monkeypatch, -1)) == tables(results(source, monkeypatch, 10**9)), source


def test_an_error_in_a_state_that_is_reached_is_reported():
    with pytest.raises(diceql.EvaluationError, match="divide by zero"):
        diceql.evaluate(
            "def f(x) = if x > 9000 then 0 else 6 // (x - 8000) + f(x + d2); mean(f(0))", precision="approx"
        )


def test_a_count_of_rolls_is_kept(monkeypatch):
    source = "def f(n, s) = if n == 0 then s % 2 else f(n - 1, (s + d6) % 50); f(60, 0)"
    assert results(source, monkeypatch, -1)[0].total == 6**60


def test_a_long_walk_in_floats():
    source = "def f(x) = if x == 0 or x == 30000 then 0 else 1 + f(x + d{-1, 1}); mean(f(10000))"
    assert float(diceql.evaluate(source, precision="approx").mean()) == pytest.approx(2e8, rel=1e-9)


def test_exploding_damage_in_floats():
    source = "def f(hp) = if hp <= 0 then true else not f(hp - d2!); P(f(1001))"
    wins = {}
    for hp in range(-200, 1002):
        wins[hp] = 1.0 if hp <= 0 else sum((1 - wins[hp - 2 * k - 1]) / 2 ** (k + 1) for k in range(90))
    assert float(diceql.evaluate(source, precision="approx").mean()) == pytest.approx(wins[1001], rel=1e-9)


def test_an_argument_that_keeps_growing_is_named():
    with pytest.raises(diceql.LimitError, match='"gold" of f keeps growing'):
        diceql.evaluate("def f(gold) = if gold == 0 then 0 else f(gold + d{-1, 1, 1}); f(1)", precision="approx")


def test_endless_states_that_soon_end_are_cut():
    source = "def f(a, b) = if d20 > 1 then a > b else f(a + d2, b + d2); P(f(0, 0))"
    assert diceql.evaluate(source, precision="approx").mean() < Fraction(1, 20)


def test_a_choice_in_a_game_that_may_go_on_without_one():
    rules = """def turn(hp, n) = if hp <= 0 then 0 else if n == 0 then reply(hp - d2, 0)
        else choose_max("wait": reply(hp - d2, n), "rest": reply(hp + d2, n - 1))
def reply(hp, n) = 1 + turn(hp - d2, n)
"""
    assert diceql.evaluate(rules + "choice(turn(1, 1))").value == "rest"


@pytest.mark.parametrize("seed", range(16))
def test_random_games_of_pools(seed, monkeypatch, explored):
    pick = random.Random(seed).choice
    die, size = pick(["d3", "d4", "d[0..2]", "d{-1, 2, 2}"]), pick([2, 3])
    score = pick(["sum(p)", "largest_set(p) >= 2", "count(p, 2)", "p > 4", "(sum(p) % 3, count(p, 1))"])
    step = pick(
        [
            f"choose_{pick(['max', 'min'])}(parts(p), k -> f(pool(k, ({size} - count(k)){die}), n - 1))",
            f"f(pool(lowest(p, 1), {size - 1}{die}), n - 1)",
            f"f(pool(unique(p), {die}, {die} + 1), n - 1)",
        ]
    )
    source = f"def f(p, n) = if n == 0 or count(p, 1) > 2 then {score} else {step}; f({size}{pick([die, 'd5'])}, 2)"
    wanted = tables(results(source, monkeypatch, 10**9))
    assert not isinstance(wanted, str)
    assert tables(results(source, monkeypatch, -1)) == wanted, source


@pytest.mark.parametrize("seed", range(40))
def test_a_choice_among_the_parts_that_pass_a_test(seed, monkeypatch, explored):
    rng = random.Random(seed)
    measure, wanted = rng.choice(["sum(down)", "count(down)", "down"]), rng.choice(["r", "r - 1", "2", "count(up) - r"])
    test = rng.choice([f"{measure} == {wanted}", f"{wanted} == {measure}"])
    taken = rng.choice(["1 + f(without(up, down), n - 1)", "d3 + f(up, 0)", "f(down, n - 1) - 1"])
    other = rng.choice(["0", "d{-2, 2}", "f(up, n - 1)", "count(down) - 9"])
    option = rng.choice(
        [f"if {test} then {taken} else {other}", f"if {test.replace('==', '!=')} then {other} else {taken}"]
    )
    tiles = rng.choice(["1..5", "1, 1, 2, 2, 3, 5", "0, 1, 2, 3", "-1, 1, 2, 4"])
    source = f"""def f(up, n) = if n == 0 then count(up) else let r = d4 in
        {rng.choice(["choose_max", "choose_min"])}(parts(up), down -> {option})
f(deck({tiles}), 3)"""
    assert tables(results(source, monkeypatch, -1)) == tables(results(source, monkeypatch, 10**9)), source
    assert explored
