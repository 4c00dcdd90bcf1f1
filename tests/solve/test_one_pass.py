"""The pass from the ends on graphs with decisions inside circles, against the exact solver."""

import random
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import diceql
from diceql.limits import Budget, Limits
from diceql.solve.exact.solver import ExactSolver
from diceql.solve.floats import factoring, layers, one_pass, sparse
from diceql.solve.floats.arrays import ArrayGraph
from diceql.solve.floats.circles import Circles
from diceql.solve.graph import Edge, Graph, Kind

END, CHANCE, SUM, MAX, MIN = Kind.END, Kind.CHANCE, Kind.SUM, Kind.MAX, Kind.MIN
GAMES = {
    "chance": ([CHANCE], (1,)),
    "discounts": ([CHANCE], (1, -1, Fraction(1, 3))),
    "sums": ([CHANCE, CHANCE, CHANCE, SUM], (1, -1)),
    "one player": ([CHANCE, MAX], (1,)),
    "two players": ([CHANCE, MAX, MIN], (1,)),
    "turn about": ([CHANCE, MAX], (1, -1)),
}


def budget():
    return Budget(Limits())


@pytest.fixture(autouse=True, params=["scipy", "numpy"])
def _as_if_large(monkeypatch, request):
    monkeypatch.setattr(sparse, "_has_scipy", lambda: request.param == "scipy")
    monkeypatch.setattr(sparse, "_SCIPY_ENTRIES", -1)


def graph_of(*states):
    """Each state is a payoff, or a kind followed by its edges."""
    graph = Graph()
    for state in states:
        if isinstance(state, tuple):
            graph.define(graph.add(), state[0], state[1:])
        else:
            graph.end(graph.add(), state)
    return graph


def stages(rng, kinds, scales, ending=True):
    """Stages of six states, which lead to their own and to earlier ones. If `ending`, every way of playing ends."""
    drawn = [END, END, *(rng.choice(kinds) if place % 6 else CHANCE for place in range(36))]
    states = [rng.randint(1, 3) + offset for offset in [rng.choice([0, 10**6])] * 2]
    for state, kind in enumerate(drawn[2:], 2):
        first = state - (state - 2) % 6
        near = range(max(0, first - 8), first + 6)
        if kind is not CHANCE and ending:
            near = [each for each in near if drawn[each] <= CHANCE or (each < state and SUM not in kinds)]
        targets = rng.choices(near, k=2 if kind is SUM else rng.randint(1, 4))
        weights = [rng.randint(1, 3) if kind is CHANCE else 1 for _ in targets]
        edges = [Edge(*each, rng.randint(-2, 2), rng.choice(scales)) for each in zip(targets, weights, strict=True)]
        if kind is CHANCE and ending:
            edges.append(Edge(rng.randrange(2), 30) if SUM in kinds else Edge(rng.randrange(first)))
        states.append((kind, *edges))
    return graph_of(*states)


def assert_holds(graph, found, width=1e-10):
    exact, (values, errors) = ExactSolver(graph, budget()), found
    for state in range(len(graph)):
        assert abs(Fraction(values[state]) - exact.mean(state)) <= errors[state] <= width * (1 + np.abs(values).max())


@pytest.mark.parametrize("runs", ["layers", "slices", "one", "ordered"])
@pytest.mark.parametrize("game", GAMES)
@pytest.mark.parametrize("seed", range(6))
def test_bounds_hold_and_are_narrow(seed, game, runs, monkeypatch):
    monkeypatch.setattr(layers, "_FREE_LAYERS", 10**6 if runs == "layers" else -(10**6))
    monkeypatch.setattr(one_pass, "_RUN_EDGES", 10**4 if runs == "one" else 25)
    if runs == "ordered":
        monkeypatch.setattr(one_pass, "_SMALL_CIRCLE", 1)
        monkeypatch.setattr(factoring, "_BAND_FILL", 0)
    graph = stages(random.Random(seed), *GAMES[game])
    assert_holds(graph, one_pass.means(ArrayGraph.of(graph), budget()))


@pytest.mark.parametrize("game", GAMES)
def test_where_play_may_never_end_any_answer_is_the_exact_solvers(game, monkeypatch):
    monkeypatch.setattr(one_pass, "_RUN_EDGES", 25)
    graphs = (stages(random.Random(seed), *GAMES[game], ending=False) for seed in range(150))
    answered = [(graph, found) for graph in graphs if (found := one_pass.means(ArrayGraph.of(graph), budget()))]
    assert 0 < len(answered) < 150
    for graph, found in answered[:10]:
        assert_holds(graph, found, width=1e-8)


@pytest.mark.parametrize("seed", range(6))
def test_bounds_hold_however_poor_the_solve(seed, monkeypatch):
    real, rng = Circles.errors, np.random.default_rng(seed)

    def spoiled(self, *arguments):
        arguments[-1][:-1] += rng.normal(0, 0.01, len(arguments[-1]) - 1)
        return real(self, *arguments)

    monkeypatch.setattr(Circles, "errors", spoiled)
    monkeypatch.setattr(one_pass, "_RUN_EDGES", 25)
    graph = stages(random.Random(seed), *GAMES["turn about" if seed % 2 else "two players"])
    assert_holds(graph, one_pass.means(ArrayGraph.of(graph), budget()), width=np.inf)


@pytest.mark.parametrize(
    "state",
    [(MAX, Edge(0), Edge(1, 1, 1)), (MAX, Edge(0), Edge(1, 1, 1, Fraction(1, 2))), (CHANCE, Edge(1, 1, 1))],
    ids=["gains", "gains ever less", "has no choice"],
)
def test_play_that_never_ends_is_left_to_the_general_solver(state):
    assert one_pass.means(ArrayGraph.of(graph_of(0, state)), budget()) is None


def test_a_long_game_keeps_its_digits(monkeypatch):
    monkeypatch.setattr(one_pass, "_RUN_EDGES", 400)
    size = 20_000
    graph = graph_of(0, *((CHANCE, Edge(state, 1, 1), Edge(state + 1, 2, 1)) for state in range(size)))
    values, errors = one_pass.means(ArrayGraph.of(graph), budget())
    assert (np.abs(values - 3 * np.arange(size + 1)) <= errors).all()
    assert errors.max() < 1e-11 * values.max()


def test_a_faint_chance_keeps_its_digits(monkeypatch):
    monkeypatch.setattr(one_pass, "_RUN_EDGES", 30)
    graph = graph_of(0, 1, *((CHANCE, Edge(state), Edge(state + 1), Edge(0, 9)) for state in range(1, 201)))
    values, errors = one_pass.means(ArrayGraph.of(graph), budget())
    assert abs(Fraction(values[-1]) - Fraction(1, 10**200)) <= errors[-1] < 1e-210


def test_finding_the_parts_leaves_repeated_targets_as_they_were():
    starts, targets = np.array([0, 3, 7, 7, 9]), np.array([1, 1, 1, 2, 0, 2, 0, 0, 0], np.int32)
    assert factoring.ordered_parts(starts, targets).tolist() == [1, 1, 0, 2]
    assert targets.tolist() == [1, 1, 1, 2, 0, 2, 0, 0, 0]


WHOLE_GAMES = [
    (Path(__file__).parents[2] / "examples" / "pig.dice").read_text(encoding="utf-8").replace("= 100", "= 30"),
    "def f(a, b) = if a <= 0 or b <= 0 then b <= 0 else f(a - d2 * (d3 > 1), b - d4 * (d2 > 1))\nP(f(60, 60))",
    "def f(x, y) = if x * y == 0 or max(x, y) == 45 then x > y else let r = d4 in\n"
    "  f(x + (r == 1) - (r == 2), y + (r == 3) - (r == 4))\nP(f(10, 20))",
    "def f(x) = if x == 0 or x == 3000 then 0 else 1 + f(x + dF)\nmean(f(1000))",
]


@pytest.mark.parametrize("text", WHOLE_GAMES, ids=["pig", "duel", "grid", "line"])
def test_whole_games_agree_with_and_without_scipy(text, monkeypatch):
    monkeypatch.setattr(sparse, "_SCIPY_ENTRIES", 1000)
    (found,) = diceql.evaluate(text, precision="approx").estimates()
    had = sparse._has_scipy()
    monkeypatch.setattr(sparse, "_has_scipy", lambda: not had)
    (other,) = diceql.evaluate(text, precision="approx").estimates()
    assert max(found.low, other.low) <= min(found.high, other.high)
    assert found.digits >= 8
