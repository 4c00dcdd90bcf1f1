"""Games that the engine plays, in ways that designers write them, against plain Python."""

from fractions import Fraction
from functools import cache
from itertools import combinations, product

import pytest

import diceql
from diceql.core.signatures import Kind, Parameter
from diceql.runtime.engine.exploring import Exploration
from diceql.runtime.rules import declare


def approx(text):
    return float(diceql.evaluate(text, precision="approx").value)


TURN = "def f(a, b) = let s = a + d6 in if s >= 40 then "
OPPONENTS = [
    TURN + "true else not f(b, s); P(f(0, 0))",
    TURN + "true else f(b, s) == false; P(f(0, 0))",
    TURN + "true else if f(b, s) then false else true; P(f(0, 0))",
    TURN + "1 else let w = f(b, s) in 1 - w; mean(f(0, 0))",
    TURN + '"win" else if f(b, s) == "win" then "loss" else "win"; P(f(0, 0) == "win")',
]


def test_the_result_of_a_call_may_be_tested_or_held(transitions):
    @cache
    def wins(a, b):
        return sum(1 if s >= 40 else 1 - wins(b, s) for s in range(a + 1, a + 7)) / 6

    assert list(map(approx, OPPONENTS)) == pytest.approx([wins(0, 0)] * 5, 1e-10)
    assert len(transitions) == 5
    assert max(transitions) <= 2.1 * min(transitions)  # a text is played as it is, and swapped


@pytest.mark.parametrize("turn", ["f(b, s) == false", "if f(b, s) then false else true"])
def test_a_call_that_needs_its_own_result_is_exact_where_it_is_only_tested(turn):
    program = f"def f(a, b) = let s = a + d2 - 1 in if s >= 1 then true else {turn}; P(f(0, 0))"
    assert diceql.evaluate(program).value == Fraction(2, 3)


def test_a_wide_die_may_be_added_in_place_or_held_first(transitions):
    chances = [1.0] + [0.0] * 1200
    for total, face in product(range(1000), range(1, 201)):
        chances[total + face] += chances[total] / 200
    head = "def go(s, r) = f(s + r); def f(s) = if s >= 1000 then s <= 1050 else "
    ways = [f"{head}{turn}; P(f(0))" for turn in ("f(s + d200)", "let r = d200 in f(s + r)", "go(s, d200)")]
    assert list(map(approx, ways)) == pytest.approx([sum(chances[1000:1051])] * 3, 1e-10)
    assert max(transitions) < 1000 * 30


@pytest.mark.parametrize(
    "way",
    [
        "mean(at(iterate(30, (5, 5), (a, b) -> step(a, b)), 2))",
        "def f(n, s) = if n == 0 then at(s, 2) else f(n - 1, step(at(s, 1), at(s, 2))); mean(f(30, (5, 5)))",
        "def f(n) = if n == 0 then (5, 5) else let (a, b) = f(n - 1) in step(a, b); mean(at(f(30), 2))",
        "def f(x, n) = if n < 3 then (x, n + 3) else let s = f(x, n - 1) in step(at(s, 1), at(s, 2))\n"
        "mean(at(f(5, 32), 2))",
    ],
)
def test_like_turns_are_one_chain(way, transitions):
    states = {(5, 5): 1.0}
    for _ in range(30):
        before, states = states, {}
        for ((a, b), chance), x, y in product(before.items(), (-1, 0, 1), (-1, 0, 1, 2)):
            state = min(max(a + x, 0), 20), min(max(b + y - (a > b), 0), 20)
            states[state] = states.get(state, 0) + chance / 12
    step = "def step(a, b) = (clamp(a + d3 - 2, 0, 20), clamp(b + d4 - 2 - (a > b), 0, 20))\n"
    assert approx(step + way) == pytest.approx(sum(b * chance for (_, b), chance in states.items()), 1e-10)
    assert 0 < sum(transitions) < 21 * 21 * 20


@pytest.mark.parametrize(
    "way",
    [
        "def f(left, s) = if s >= 20 then s == 20 else let c = draw(1, left) in f(without(left, c), s + c)\n"
        "P(f(pack, 0))",
        "def f(h) = if sum(h) >= 20 then sum(h) == 20 else f(pool(h, draw(1, without(pack, h)))); P(f(0d6))",
        "def f(n, s) = if s >= 20 then s == 20 else "
        "let c = sum(draw(1, filter(1..6, k -> at(n, k) > 0), weight=k -> at(n, k))) in "
        "f(put(n, c, at(n, c) - 1), s + c); P(f((4, 4, 4, 4, 4, 4), 0))",
    ],
)
def test_a_deck_may_be_held_as_cards_or_as_counts(way, transitions):
    @cache
    def lands(left, total):
        if total >= 20:
            return total == 20
        later = (n * lands((*left[:k], n - 1, *left[k + 1 :]), total + k + 1) for k, n in enumerate(left) if n)
        return sum(later) / sum(left)

    assert approx("pack = deck(1..6: 4)\n" + way) == pytest.approx(lands((4,) * 6, 0), 1e-10)
    assert len(transitions) == 1


def test_a_choice_among_parts(transitions):
    @cache
    def shuts(up):
        parts = [part for size in range(1, 5) for part in combinations(up, size)]
        best = [max((shuts(up - set(part)) for part in parts if sum(part) == r), default=0) for r in range(13)]
        return sum(best[a + b] for a, b in product(range(1, 7), repeat=2)) / 36 if up else 1

    program = """def play(up) = if count(up) == 0 then true else let r = 2d6 in
        choose_max(parts(up), down -> if sum(down) == r then play(without(up, down)) else false); P(play(pool(1..9)))"""
    assert approx(program) == pytest.approx(shuts(frozenset(range(1, 10))), 1e-10)
    assert len(transitions) == 1


def test_a_game_within_a_game_is_one_graph(transitions):
    def cards(left):
        return [(k + 1, n / sum(left), (*left[:k], n - 1, *left[k + 1 :])) for k, n in enumerate(left) if n]

    @cache
    def stand(mine, theirs, left):
        if theirs >= 9:
            return 1 if theirs > 12 or theirs < mine else -1
        return sum(p * stand(mine, theirs + card, rest) for card, p, rest in cards(left))

    @cache
    def play(mine, left):
        hit = (p * play(mine + card, rest) for card, p, rest in cards(left))
        return -1 if mine > 12 else max(stand(mine, 0, left), sum(hit))

    program = """def dealer(t, left) = if t >= 9 then t else let c = draw(1, left) in dealer(t + c, without(left, c))
def play(mine, left) = if mine > 12 then -1 else choose_max(
            let t = dealer(0, left) in if t > 12 or t < mine then 1 else -1,
            let c = draw(1, left) in play(mine + c, without(left, c)))
mean(play(0, deck(1..5: 4)))"""
    assert approx(program) == pytest.approx(play(0, (4,) * 5), 1e-10)
    assert len(transitions) == 1


@pytest.mark.parametrize(
    ("body", "worth", "rolls"),
    [
        ("a * b % 7 + c * d2", lambda a, b, c, coin: a * b % 7 + c * coin, 30**3 * 2),
        ("if a > b then c + d2 else c - d2", lambda a, b, c, coin: c + coin if a > b else c - coin, None),
    ],
)
def test_a_large_let_has_the_weights_of_brute_force(body, worth, rolls, transitions):
    ways = {}
    for roll in product(range(1, 31), range(1, 31), range(1, 31), (1, 2)):
        ways[worth(*roll)] = ways.get(worth(*roll), 0) + 1
    found = diceql.evaluate(f"let a = d30, b = d30, c = d30 in {body}")
    assert {outcome: found.probability(outcome) * 54_000 for outcome in found.outcomes()} == ways
    assert (found.total == 54_000) == bool(rolls)
    assert transitions


def test_a_failing_key_in_a_branch_that_is_not_taken_is_no_error():
    program = (
        "def f(x) = if x >= 900 then 0 else 1 + f(x + 1 + (if x % 3 == 0 then 0 else (2 // (x % 3))d1)); mean(f(d3))"
    )
    assert approx(program) == pytest.approx(sum(turns(x) for x in (1, 2, 3)) / 3)


def turns(x):
    count = 0
    while x < 900:
        x, count = x + 1 + (2 // (x % 3) if x % 3 else 0), count + 1
    return count


def test_a_new_built_in_is_run_once_for_each_different_input(monkeypatch, transitions):
    given = []
    for name in ("BUILTINS", "SIGNATURES"):
        monkeypatch.setitem(getattr(declare, name), "spread", None)

    @declare.builtin("spread", "read pools", [Parameter("p", Kind.POOL)], "Highest less lowest.", "", diceless=True)
    def _spread(site, pool):
        given.append(pool.values)
        return pool.values[0] - pool.values[-1]

    @cache
    def total(n, kept):
        hands = [tuple(sorted((kept, x, y))) for x, y in product(range(1, 5), repeat=2)]
        return sum(hand[2] - hand[0] + total(n - 1, hand[1]) for hand in hands) / 16 if n else 0

    program = """def f(n, p) = spread(p) + (if n == 0 then 0 else f(n - 1, pool(nth(p, 2), 2d4)))
mean(f(150, pool(1, 1, 1)))"""
    assert approx(program) == pytest.approx(total(150, 1), 1e-10)
    assert sum(transitions) > 10 * len(given)


def test_a_small_game_around_a_larger_one_stays_exact(transitions):
    @cache
    def wins(a, b):
        if min(a, b) <= 0:
            return Fraction(b <= 0)
        return sum(wins(a - k, b) + wins(a, b - k) for k in range(1, 7)) / 12

    wanted = 0
    for h in range(1, 31):
        wanted = wins(30, h) * (1 + wanted)
    program = """def g(a, b) = if min(a, b) <= 0 then b <= 0 else if d2 == 1 then g(a - d6, b) else g(a, b - d6)
def s(h) = if h == 0 then 0 else if g(30, h) then 1 + s(h - 1) else 0; mean(s(30))"""
    found = diceql.evaluate(program, precision="auto")
    assert (found.exact, found.value) == (True, wanted)
    assert sum(transitions) < 5 * 12 * 30 * 30


@pytest.mark.parametrize("question", ["P(f(0, 0, 0))", "for r in 1..9: choice(f(2, 7, r))"])
def test_decisions_are_the_same_however_the_opponent_is_negated(question):
    rules = """def go(a, b, r) = let x = d6 in if x == 1 then {} else f(a, b, r + x)
def f(a, b, r) = if a + r >= 12 then true else if r == 0 then go(a, b, r) else choose_max(go(a, b, r), {})
"""
    negated, tested = (
        [each.distribution.value for each in diceql.run(rules.format(*turns) + question)]
        for turns in (("not f(b, a, 0)", "not f(b, a + r, 0)"), ("f(b, a, 0) == false", "f(b, a + r, 0) == false"))
    )
    assert tested == negated


def test_a_long_chain_is_not_found_a_state_at_a_time(monkeypatch):
    rounds, step = [], Exploration._round
    monkeypatch.setattr(Exploration, "_round", lambda *given: (rounds.append(1), step(*given))[1])
    walk = "P(long_run(1500, s -> if s == 0 or s == 6000 then s else s + d{-1, 1}) == 0)"
    assert approx(walk) == pytest.approx(0.75, 1e-6)
    assert 0 < len(rounds) < 100


@pytest.mark.parametrize("precision", ["auto", "approx"])
@pytest.mark.parametrize("heap", [4000, 4001, 400_000])
def test_a_game_with_no_dice_is_lost_or_won(heap, precision):
    nim = f"def f(n) = n > 0 and choose_max(1..min(n, 3), k -> not f(n - k)); f({heap})"
    assert diceql.evaluate(nim, precision=precision).value is (heap % 4 != 0)
