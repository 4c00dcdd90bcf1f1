"""Options that are the same game tie in floats as they do exactly, and no others do."""

import random
from contextlib import suppress
from fractions import Fraction

import pytest

import diceql
from diceql.limits import Budget
from diceql.runtime.processes.process import Process
from diceql.solve.exact.solver import ExactSolver
from diceql.solve.faults import TooClose
from diceql.solve.graph import Edge, Graph, Kind
from diceql.solve.solving import solver_for

WALK = "def f(n) = if n <= 0 then 0 else 1 + f(n - d6)\ndef g(n) = f(n)\n"
DUEL = "def w(a, b) = if a <= 0 then false else if b <= 0 then true else choose_max({})\n"
MIRROR = """
def w(a, b, n) = if a + b == 0 then true else if n == 0 then false
  else choose_max(w(max(0, a - d4), b, n - 1), w(a, max(0, b - d4), n - 1))
"""


def choices(text, precision="approx"):
    return [str(result) for result in diceql.run(text, precision=precision)]


@pytest.fixture
def no_fractions(monkeypatch):
    monkeypatch.setattr(ExactSolver, "choice", None)
    monkeypatch.setattr(ExactSolver, "mean", None)


@pytest.mark.parametrize(
    ("question", "taken"),
    [
        ("choose_max(f(1000), f(2000), f(2000))", "2"),
        ("choose_min(g(2000), f(2000))", "1"),
        ("choose_max(f(2000) / 3, f(2000) / 3)", "1"),
        ("choose_max(1..4, k -> 1 + f(1000 * min(k, 2)))", "2"),
        ("choose_max(f(2000) + 0 * d2, 0 * d3 + f(2000), f(3000))", "3"),
    ],
)
def test_estimates_of_one_roll_tie(question, taken, no_fractions):
    assert choices(f"{WALK}choice({question})") == [taken]


@pytest.mark.parametrize(
    "options",
    [
        "false, w(a - d4, b - d6), w(a - d4, b - d6)",
        "false, w(a - d4, b - d6), let x = d4, y = d6 in w(a - x, b - y)",
    ],
)
def test_options_that_play_alike_tie_without_fractions(options, no_fractions):
    assert choices(DUEL.format(options) + "choice(w(40, 56))") == ["2"]


def test_options_that_come_to_the_same_states_tie_without_fractions(no_fractions):
    game = """
def w(a, rests) = if a <= 0 then 0 else if rests > 0 then 1 + w(a - d6, rests - 1)
  else choose_min(3 + w(a - 3, 0), 2 + w(a - d{5, 6}, 9), d{1, 3} + (if d2 == 1 then w(a - 6, 9) else w(a - 5, 9)))
"""
    assert choices(game + "choice(w(3000, 0))") == ["2"]


def test_options_that_are_written_alike_tie_over_endless_rolls():
    options = "false, w(a - d4!, b - d6), w(a - d4!, b - d6)"
    assert choices(DUEL.format(options) + "choice(w(40, 40))") == ["2"]


def test_options_that_differ_only_in_what_is_cut_off_are_no_tie():
    graph = Graph()
    lost, end = graph.end(graph.add(), 1, 0, 1.0), graph.end(graph.add(), 1)
    rolls = [graph.define(graph.add(), Kind.CHANCE, [Edge(end, 2**60), Edge(lost, 1)]) for _ in range(2)]
    state, budget = graph.define(graph.add(), Kind.MAX, list(map(Edge, rolls))), Budget(diceql.Limits())
    assert solver_for(graph, budget, "auto").choice(state) == 0
    with pytest.raises(TooClose):
        solver_for(graph, budget, "auto", lost=lost).choice(state)


@pytest.mark.parametrize("edge", ["1/10^30", "-1/10^30"])
def test_options_that_floats_cannot_tell_apart_are_no_tie(edge):
    game = f"def w(n) = if n <= 0 then 0 else choose_max(1 + w(n - d6), 1 + w(n - d6) + {edge})\nchoice(w(600))"
    assert choices(game) == choices(game, "exact") == ["1" if edge[0] == "-" else "2"]


@pytest.mark.parametrize("seed", range(6))
def test_a_sweep_in_floats_chooses_as_one_in_fractions(seed):
    pick = random.Random(seed)
    moves = [f"w(a - d{pick.randint(2, 3)}, b - d{pick.randint(2, 3)})" for _ in range(2)] + ["not w(b - d2, a - 1)"]
    game = DUEL.format(", ".join(pick.choices(moves, k=3))) + "choice(w(30, 30)); for a in 20..30: choice(w(a, 25))"
    assert choices(game) == choices(game, "exact")


def test_the_ties_of_a_sweep_share_one_exact_game(monkeypatch):
    made, make = [], Process.__init__
    monkeypatch.setattr(Process, "__init__", lambda process, *rest: made.append(process) or make(process, *rest))
    sweep = MIRROR + "for a in 8..12, b in 8..12: choice(w(a, b, 8))"
    in_floats = choices(sweep)
    assert sum(process.explorer.traits.decides for process in made) <= 2
    assert in_floats == choices(sweep, "exact")


@pytest.mark.parametrize("seed", range(40))
def test_what_floats_choose_in_a_graph_full_of_ties_is_what_fractions_choose(seed):
    pick, graph, budget = random.Random(seed), Graph(), Budget(diceql.Limits())
    for payoff in (0, 1, 1, 1 + Fraction(1, 10**30)):
        graph.end(graph.add(), payoff)
    for state in range(4, 40):
        kind = pick.choice([Kind.CHANCE, Kind.CHANCE, Kind.SUM, Kind.MAX, Kind.MIN])
        targets = [pick.randrange(max(0, state - 8), state) for _ in range(2)]
        edges = [Edge(each, pick.choice([1, 1, 2]), *pick.choice([(0, 1)] * 5 + [(1, -1)])) for each in targets]
        loop = [Edge(state)] * (kind is Kind.CHANCE and pick.random() < 0.3)
        graph.define(graph.add(), kind, [edge._replace(weight=1) for edge in edges] if kind > 1 else edges + loop)
    exact, floats = ExactSolver(graph, budget), solver_for(graph, budget, "approx")._floats
    settled = 0
    for state in (state for state, kind in enumerate(graph.kinds) if kind >= Kind.MAX):
        with suppress(TooClose):
            assert floats.choice(state) == exact.choice(state)
            settled += 1
    assert settled
