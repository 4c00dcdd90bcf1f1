"""Random games of decks, texts, records and games within games: on tables, and followed call by call."""

import math
import os
import random
from unittest import mock

import pytest

import diceql
from diceql.limits import Budget
from diceql.runtime import weighing
from diceql.runtime.engine import exploring, running
from diceql.runtime.statements.scope import Scope
from diceql.solve import solving

pytestmark = pytest.mark.sweep

GAMES = int(os.environ.get("DICEQL_GAMES", 160))
FIRST = int(os.environ.get("DICEQL_GAMES_SEED", 0))
LIMITS = diceql.Limits(seconds=20)
HELPERS = """
def climb(x, q) = if x >= 4 or count(q) == 0 then x else let c = draw(1, q) in climb(x + max(c, 1), without(q, c))
def lasts(x) = x <= 0 or (d3 > 1 and lasts(x - d2))
def swaps(x) = if x <= 0 then true else not swaps(x - d2)
def gains(x) = if x <= 0 then 0 else choose_max(1, d2 - 1 + gains(x - d2))
def twice(x: die) = x + x
def soft(q) = if count(q, 1) > 0 and sum(q) < 4 then sum(q) + 2 else sum(q)
"""
FORMS = {  # N is a number, B a truth, P a pool, T a text, R a record, and G the rest of the game
    "N": [
        *["(N + N)", "(N - N)", "(N * 2)", "min(N, N)", "clamp(N, 0, 3)", "(N // 2)", "ceil(N / 2)", "abs(N)", "(+B)"],
        *["(if B then N else N)", "(let z = N in z * z - N)", "table(N, ..0: N, 1: 2, 2..: d2)", "(6 // (N + 3))"],
        *["sum(P)", "count(P)", "count(P, N % 3)", "count(P, >N)", "count(P, v -> v > N)", "distinct(P)", "soft(P)"],
        *["largest_set(P)", "longest_run(P)", "nth(P, 2)", "wins(P, P)", "R.x", "at(R, 1 + N % 2)", "(N % 3)d2"],
        *["climb(N % 3, P)", "gains(N % 3)", "twice(d2 + a)", "choose_min(N, N)", "(let o = 2d3 in count(o, 3) + o)"],
        *[
            'table(T, "x": 1, "y": N)',
            "(let u = d3, v = d3 given u != v in u)",
            "(N + d12)",
            "(N ^ 2)",
            "((a + 60d2) % 2)",
            "(P + 1)",
        ],
        *[
            "(if a == 0 then 0 else (6 // a % 3)d2)",
            "count(repeat(2, N % 2), 1)",
            "(if a == 2 then 9 // (N - 2) else 1)",
        ],
    ],
    "B": [
        *["(N > N)", "(N == N)", "(0 < N <= 2)", "(B and B)", "(B or B)", "(not B)", '(T == "x")', "(R == R)"],
        *["lasts(N % 3)", "swaps(N % 3)", "(d6 + a >= N)", "(d(2 + a % 2) == N)"],
    ],
    "P": [
        *["pool(P, P)", "pool(P, N % 3)", "without(P, P)", "common(P, P)", "unique(P)", "highest(P, 2)", "lowest(P)"],
        *["drop_lowest(P, a % 2)", "filter(P, !=N)", "filter(P, v -> v != a)", "map(P, v -> v % 2)", "2d2"],
        *["draw(1, pool(P, 2))", "draw(2, pool(P, 1, 3))", "draw(1, pool(P, 1), weight=v -> 1 + abs(v + a))"],
        *[
            "(if B then P else P)",
            "repeat(2, sum(draw(1, pool(P, 1))))",
            "(a % 3)d{1: 2, 2}",
            "draw(a % 3, pool(P, 1, 2))",
        ],
    ],
    "T": ['d{"x", "y"}', "(if B then T else T)"],
    "R": ["put(R, x=N % 3)", "(x: N % 2, y: N % 2)", "(R + (d2 - 1, d2))", "put(R, 1 + a % 2, N % 2)"],
}
LEAVES = {
    "N": ["a", "a", "n", "1", "2", "d2"],
    "B": ["(a > 0)"],
    "P": ["p", "p", "deck(1: 2, 2)"],
    "T": ["t"],
    "R": ["r"],
}
CALL = "f(n - 1, N % 4, highest(P, 3), T, R)"
ANY_GAME = ["(if B then G else G)", "(let a = N in G)", "(let p = P in G)", "table(N, ..1: G, 2..: G)"]
DECISIONS = ["choose_max(G, G)", "choose_min(0..1, a -> G)", "choose_max(parts(lowest(P, 2)), p -> G)"]
KINDS = {  # a game's last result, what it does with its calls, and what is asked of it
    "numbers": (
        "N",
        [
            *DECISIONS,
            *["(N + G)", "(G - G)", "(G / 2)", "(0.1 + G)", "(let w = G in if B then 1 - w else w * N)", "gains(a)"],
            *["choose_min(pool(P, 1), a -> G)", "(let w = G in if B then w else 0)"],
        ],
        "(mean({0}), variance({0}))",
    ),
    "sums": ("N", ["(N + G)", "(G * 2)", "(let w = G in w + N)"], "{}"),
    "truths": (
        "B",
        [
            *DECISIONS,
            "(not G)",
            "(G == false)",
            "(if G then B else B)",
            "(B and G)",
            "lasts(a)",
            "(let w = G in w != B)",
        ],
        "P({})",
    ),
    "texts": ('(if B then "x" else "y")', ['(if G == "x" then "y" else "x")', '(if G == "y" then "y" else T)'], "{}"),
    "records": ("R", ["(G + (1, N))"], "{}"),
}


def filled(form, depth, rng, games=()):
    def written(kind):
        if kind == "G":
            return filled(rng.choice(games), depth - 1, rng, games) if depth > 0 else filled(CALL, 1, rng)
        if depth < 0 or rng.random() < 0.35:
            return rng.choice(LEAVES[kind])
        return filled(rng.choice(FORMS[kind]), depth - 1, rng)

    return "".join(written(each) if each in "NBPTRG" else each for each in form)


def random_game(rng):
    last, forms, question = KINDS[rng.choice(list(KINDS))]
    turn = filled("G", rng.randint(1, 2), rng, [*ANY_GAME, *forms])
    rules = f"def f(n, a, p, t, r) = if n == 0 then {filled(last, 1, rng)} else {turn}\n"
    return rules + question.format('f(2, 1, pool(1, 2), "x", (x: 0, y: 1))')


def random_let(rng):
    return filled('let n = d2, a = d3, p = 2d2, t = d{"x", "y"}, r = (x: d2, y: 1), a = N in (N, B)', 1, rng)


def random_chain(rng):
    step = filled("(a, t) -> let n = 1, p = pool(1, a), r = (x: a, y: 0) in ((a + N) % 5, T)", 2, rng)
    return rng.choice(["iterate(9, (d2, {}), {})", "long_run((0, {}), {})"]).format('"x"', step)


def answer(text, work, few_keys=24):
    with (
        mock.patch.multiple(weighing, _WORK_BEFORE_TABLES=work, _WORK_BEFORE_FLOATS=work),
        mock.patch.object(exploring, "_FIRST_GUESS", 2),
        mock.patch.object(running, "_FEW_KEYS", few_keys),
    ):
        try:
            results, _ = Scope(planning=work < 0).run(diceql.parse(HELPERS + text), "exact", Budget(LIMITS))
            return dict(results[-1].distribution.items())
        except diceql.EvaluationError:
            return "refused"


def in_lowest_terms(weights):
    factor = math.gcd(*weights.values())
    return {outcome: ways // factor for outcome, ways in weights.items()}


def agree(found, wanted, text):
    """A large game may come without its count of rolls, or with one where a small game has none, but never another."""
    if "refused" in (found, wanted):
        return found == wanted
    recurs = any(f"{name}(" in text for name in ("def f", "climb", "lasts", "swaps", "gains", "choose_min", "repeat"))
    return found == wanted or (recurs and (found == in_lowest_terms(wanted) or in_lowest_terms(found) == wanted))


@pytest.mark.parametrize("part", range(4))
@pytest.mark.parametrize("write", [random_game, random_let, random_chain])
def test_tables_give_the_same_weights(write, part, transitions):
    for seed in range(FIRST + part, FIRST + GAMES, 4):
        text = write(random.Random(seed))
        found, wanted = answer(text, -1, few_keys=seed // 4 % 2 * 24), answer(text, 10**9)
        assert agree(found, wanted, text), f"seed {seed}: {text}"
    assert len(transitions) > GAMES / 16


@pytest.mark.parametrize("write", [random_game, random_chain])
def test_floats_stay_within_their_bounds(write, monkeypatch):
    monkeypatch.setitem(solving._EXACT_SECONDS, "approx", -1)
    rough = 0
    for seed in range(FIRST, FIRST + GAMES // 2):
        text = HELPERS + write(random.Random(seed))
        try:
            exact = diceql.evaluate(text)
        except diceql.EvaluationError:
            continue
        try:
            with mock.patch.object(weighing, "_WORK_BEFORE_FLOATS", -1):
                found = diceql.evaluate(text, precision="approx")
        except weighing.Unsettled:  # with no exact solve to fall back on, an option's worth may be open
            continue
        rough += not found.exact
        if estimates := found.estimates():
            places = exact.value if isinstance(exact.value, tuple) else (exact.value,)
            assert all(any(each.low <= place <= each.high for place in places) for each in estimates), text
        else:
            gaps = (abs(found.probability(each) - exact.probability(each)) for each in exact.outcomes())
            assert max(gaps) <= found.error_bound, text
    assert rough > GAMES / 16
