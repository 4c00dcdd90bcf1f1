"""Games of turns inside rounds: what a turn only carries makes no states in it, and changes no answer."""

import itertools
import os
import random
import re
from collections import Counter
from fractions import Fraction
from functools import cache
from unittest import mock

import pytest

import diceql
from diceql.runtime import weighing
from diceql.runtime.engine import building, riding
from diceql.runtime.processes import means
from diceql.solve import solving
from diceql.solve.floats import stretches

SCORE = "def score(box, dice) = if box <= 4 then box * count(dice, box) else sum(dice) * (largest_set(dice) >= 3)\n"
DICE = "let dice = pool(kept, (4 - count(kept))d4) in"
ROUNDS = """def game(open, upper) = if count(open) == 0 then 9 * (upper >= 22) else throw(open, upper, 0d4, 3)
"""
FILL = """choose_max(open, box -> let s = score(box, dice) in
    s + game(without(open, pool(box)), min(upper + s * (box <= 4), 22)))"""
WORDINGS = {
    "two functions": f"""{ROUNDS}def throw(open, upper, kept, left) = {DICE}
        if left > 1 then choose_max(parts(dice), keep -> throw(open, upper, keep, left - 1)) else {FILL}
        mean(game(pool(1..5), 0))""",
    "one function": f"""def play(open, upper, kept, left) = if count(open) == 0 then 9 * (upper >= 22) else {DICE}
        if left > 1 then choose_max(parts(dice), keep -> play(open, upper, keep, left - 1))
        else choose_max(open, box -> let s = score(box, dice) in
            s + play(without(open, pool(box)), if box <= 4 then min(upper + s, 22) else upper, 0d4, 3))
        mean(play(pool(1..5), 0, 0d4, 3))""",
    "throws written out": f"""def again(keep) = pool(keep, (4 - count(keep))d4)
        def game(open, upper) = if count(open) == 0 then 9 * (upper >= 22) else let a = 4d4 in
            choose_max(parts(a), k -> let b = again(k) in choose_max(parts(b), j -> let dice = again(j) in {FILL}))
        mean(game(pool(1..5), 0))""",
    "stopping early": f"""{ROUNDS}def fill(open, upper, dice) = {FILL}
        def throw(open, upper, kept, left) = {DICE} if left == 1 then fill(open, upper, dice)
            else choose_max(fill(open, upper, dice), choose_max(parts(dice), k -> throw(open, upper, k, left - 1)))
        mean(game(pool(1..5), 0))""",
    "bits and a total": f"""def game(used, upper, total) =
            if used == 31 then total + 9 * (upper >= 22) else throw(used, upper, total, 0d4, 3)
        def throw(used, upper, total, kept, left) = {DICE}
            if left > 1 then choose_max(parts(dice), keep -> throw(used, upper, total, keep, left - 1))
            else choose_max(filter(1..5, b -> used // 2^(b - 1) % 2 == 0), box -> let s = score(box, dice) in
                game(used + 2^(box - 1), min(upper + s * (box <= 4), 22), total + s))
        mean(game(0, 0, 0))""",
    "a record": f"""def game(sheet) =
            if sheet.used == (1, 1, 1, 1, 1) then 9 * (sheet.upper >= 22) else throw(sheet, 0d4, 3)
        def throw(sheet, kept, left) = {DICE}
            if left > 1 then choose_max(parts(dice), keep -> throw(sheet, keep, left - 1))
            else choose_max(filter(1..5, b -> at(sheet.used, b) == 0), box -> let s = score(box, dice) in
                s + game(put(sheet, used=put(sheet.used, box, 1), upper=min(sheet.upper + s * (box <= 4), 22))))
        mean(game((used: (0, 0, 0, 0, 0), upper: 0)))""",
}
RULES = SCORE + WORDINGS["two functions"].rsplit("\n", 1)[0] + "\n"


def unindented(text):
    return re.sub(r"(?m)^ +(?=def |mean\(|P\()", "", text)


@cache
def landings(kept):
    new = Counter(tuple(sorted(kept + each)) for each in itertools.product(range(1, 5), repeat=4 - len(kept)))
    return [(dice, ways / new.total()) for dice, ways in new.items()]


@cache
def by_hand(open, upper, kept=(), left=3):
    if not open:
        return 9 * (upper >= 22)
    return sum(chance * max(options(open, upper, dice, left).values()) for dice, chance in landings(kept))


@cache
def options(open, upper, dice, left):
    if left > 1:
        parts = {part for size in range(5) for part in itertools.combinations(dice, size)}
        return {part: by_hand(open, upper, part, left - 1) for part in parts}
    scores = {
        box: box * dice.count(box) if box <= 4 else sum(dice) * (max(Counter(dice).values()) >= 3) for box in open
    }
    return {box: s + by_hand(open - {box}, min(upper + s * (box <= 4), 22)) for box, s in scores.items()}


@pytest.mark.parametrize("wording", WORDINGS)
def test_a_turn_is_not_explored_again_for_each_score_sheet(wording, transitions):
    found = diceql.evaluate(SCORE + unindented(WORDINGS[wording]), precision="approx")
    assert float(found.value) == pytest.approx(by_hand(frozenset(range(1, 6)), 0), rel=1e-12)
    assert 0 < sum(transitions) < 10_000  # one for each move would be 500,000


def test_any_number_of_jobs_gives_the_same_bounds(monkeypatch):
    monkeypatch.setattr(stretches, "_PIECE_EDGES", 100)
    text = RULES + "mean(game(pool(1..5), 0))"
    assert (
        diceql.evaluate(text, precision="approx", jobs=3).estimates()
        == diceql.evaluate(text, precision="approx").estimates()
    )


def test_a_session_asks_a_ridden_game_again_without_exploring_it(transitions):
    session = diceql.Session(precision="approx")
    session.run(RULES + "mean(game(pool(1..5), 0))")
    explored = len(transitions)
    found = session.evaluate("mean(game(pool(1, 2, 4, 5), 6))")
    assert float(found.value) == pytest.approx(by_hand(frozenset([1, 2, 4, 5]), 6), rel=1e-10)
    assert len(transitions) == explored


def test_a_roll_of_best_play_solves_the_game_once(transitions):
    text = """def play(open) = if count(open) == 0 then 0 else turn(open, 4d4, 2)
    def turn(open, p, n) = if n == 0 then choose_max(open, b -> b * count(p, b) + play(filter(open, !=b)))
        else choose_max(parts(p), k -> turn(open, pool(k, (4 - count(k))d4), n - 1))"""
    assert diceql.roll(unindented(text) + "\nplay(pool(1..13))", seed=1).value > 0
    assert len(transitions) == 1


def test_a_game_that_cannot_fit_is_refused_before_it_fills_the_memory(monkeypatch):
    added, add = [], building.GraphBuilder.add
    monkeypatch.setattr(building.GraphBuilder, "add", lambda graph, rows: added.append(graph.count) or add(graph, rows))
    text = "def go(t, n) = if n == 0 then at(t, d8) else go(put(t, d8, d20), n - 1)\n"
    text += "mean(go((0, 0, 0, 0, 0, 0, 0, 0), 20))"
    with pytest.raises(diceql.LimitError, match='values of "t"') as refusal:
        diceql.evaluate(text, limits=diceql.Limits(memory_mb=400), precision="approx")
    assert refusal.value.at_any_precision
    assert max(added) < 400_000 / 4  # a state takes about a kilobyte


def test_a_small_game_stays_exact():
    found = diceql.evaluate(RULES + "mean(game(pool(3, 5), 12))", precision="auto")
    assert isinstance(found.value, Fraction)
    assert float(found.value) == pytest.approx(by_hand(frozenset([3, 5]), 12), rel=1e-12)


@pytest.mark.parametrize("question", ["variance({})", "P({} >= 40)", "(mean({0}), variance({0}))"])
def test_more_than_a_mean_can_be_asked(question):
    text = RULES + question.format("game(pool(3, 4, 5), 8)")
    exact, rough = (diceql.evaluate(text, precision=each).value for each in ("exact", "approx"))
    pairs = zip(exact, rough, strict=True) if isinstance(exact, tuple) else [(exact, rough)]
    assert all(float(found) == pytest.approx(float(wanted), rel=1e-9) for wanted, found in pairs)


def test_a_faint_chance_keeps_its_digits():
    text = """def game(n, won) = if n == 0 then won == 30 else throw(n, won, 0d6, 3)
    def throw(n, won, kept, left) = let dice = pool(kept, (5 - count(kept))d6) in
        if left > 1 then choose_max(parts(dice), keep -> throw(n, won, keep, left - 1))
        else game(n - 1, won + (count(dice, 6) == 5))
    P(game(30, 0))"""
    (found,), wanted = (
        diceql.evaluate(unindented(text), precision="approx").estimates(),
        (1 - Fraction(5, 6) ** 3) ** 150,
    )
    assert found.low <= wanted <= found.high < found.low * (1 + Fraction(1, 10**9))


def test_an_error_in_a_turn_is_reported():
    with pytest.raises(diceql.EvaluationError, match="zero"):
        diceql.evaluate(
            RULES.replace("sum(dice) *", "9 // (sum(dice) - 16) *") + "mean(game(pool(1..5), 0))", precision="approx"
        )


FORMS = {  # N is a number, B a truth, T the rest of a turn, and G the next round
    "N": ["(N + N)", "(N * 2)", "(N - N)", "min(N, N)", "(if B then N else N)", "count(p, N % 3)", "(N + d2)", "(+B)"],
    "B": ["(N > N)", "(N == N)", "(B and B)", "(B or B)", "(not B)"],
    "R": ["put(r, x=N % 2)", "(x: r.y, y: N % 2)", "(if B then r else put(r, y=N % 3))"],
    "G": [
        *["(N + G)", "(G / 2)", "(3 - G)", "(if B then G else G)", "choose_max(G, G)", "choose_min(0..1, s -> G)"],
        *["(let s = N in G)", "choose_max(pool(p, a), s -> G)", "(G + G)", "(if B then N else G)"],
    ],
    "T": [
        *["choose_max(parts(p), p -> T)", "choose_min(parts(p), p -> T)", "choose_max(T, G)", "(s + T)"],
        *["(let s = d3 in T)", "(if sum(p) > 3 then T else G)", "(if B then T else T)", "(T * 2)"],
    ],
}
LEAVES = {
    "N": ["a", "b", "s", "s", "sum(p)", "sum(p)", "r.x", "r.y", "n", "1"],
    "B": ["(a > 0)", "(s == 1)", "(sum(p) > 2)", "(r.x == 0)", "(count(filter(0..1, v -> v < r.y)) > 0)"],
    "R": ["r"],
    "G": [
        "game(n - 1, a, N % 3, R)",
        "game(n - 1, N % 3, b, r)",
        "game(n - 1, b, a, R)",
        "game(n - 1, N % 2, N % 2, r)",
    ],
    "T": ["turn(n, a, b, r, p, s % 2, k - 1)"],
}


def filled(form, depth, rng):
    def written(kind):
        forms = LEAVES if depth < 0 or rng.random() < 0.3 else FORMS
        return filled(rng.choice(forms[kind]), depth - 1, rng)

    return "".join(written(each) if each in FORMS else each for each in form)


def random_game(rng):
    last = filled("(let s = 0, p = pool(1) in N)", 1, rng)
    first = rng.choice(["", f"if n == 0 then {last} else "])
    return f"""def game(n, a, b, r) = {"" if first else f"if n == 0 then {last} else "}turn(n, a, b, r, 0d2, 0, 2)
    def turn(n, a, b, r, p, s, k) = {first}let p = pool(p, (2 - count(p))d3) in
        if k == 0 then {filled("G", rng.randint(0, 2), rng)} else {filled("T", rng.randint(0, 1), rng)}
    mean(game(3, 0, 1, (x: 0, y: 1)))"""


@pytest.mark.parametrize("first", [0, *(pytest.param(each, marks=pytest.mark.sweep) for each in (1, 2, 3))])
def test_riding_changes_no_mean(first, monkeypatch):
    games, rode, made = int(os.environ.get("DICEQL_GAMES", 100)), [], means.Means._solver_of
    monkeypatch.setattr(means.Means, "_solver_of", lambda *given: rode.append(made(*given)) or rode[-1])
    monkeypatch.setitem(solving._EXACT_SECONDS, "approx", -1)
    monkeypatch.setattr(riding, "_is_worth_it", lambda _: True)
    monkeypatch.setattr(weighing, "_WORK_BEFORE_FLOATS", -1)
    for seed in range(first, games, 4):
        text = unindented(random_game(random.Random(seed)))
        with mock.patch.object(riding, "_BATCH_EDGES", [200, 10**5][seed // 4 % 2]):
            found = diceql.evaluate(text, precision="approx")
        wanted = diceql.evaluate(text).value
        assert all(each.low <= wanted <= each.high for each in found.estimates()), text
        assert float(found.value) == pytest.approx(float(wanted), rel=1e-9, abs=1e-9), text
    assert len(rode) > games / 10
