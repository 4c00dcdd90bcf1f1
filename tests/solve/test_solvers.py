"""Both solvers on random graphs, against plain iteration, trying every strategy, and each other."""

import contextlib
import itertools
import random
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
from scipy.sparse import csr_array

from diceql.limits import Budget, Limits
from diceql.solve.answers import Bounded
from diceql.solve.exact.solver import ExactSolver
from diceql.solve.faults import NeverEnds, NoMean, NoVariance, TooClose, Trapped, Unsettled
from diceql.solve.floats import factoring, layers, sparse
from diceql.solve.floats.arrays import ArrayGraph
from diceql.solve.floats.solver import FloatSolver
from diceql.solve.graph import Edge, Graph, Kind
from diceql.solve.solving import solver_for
from diceql.solve.structure import trapped

END, CHANCE, SUM, MAX, MIN = Kind.END, Kind.CHANCE, Kind.SUM, Kind.MAX, Kind.MIN


def budget():
    return Budget(Limits())


@pytest.fixture(params=["scipy", "numpy"])
def floats(request, monkeypatch):
    monkeypatch.setattr(sparse, "_has_scipy", lambda: request.param == "scipy")
    monkeypatch.setattr(sparse, "_SCIPY_ENTRIES", -1)
    return lambda graph: FloatSolver(ArrayGraph.of(graph), budget())


def graph_of(*states):
    """Each state is a payoff, or a kind followed by its edges."""
    graph = Graph()
    for state in states:
        if isinstance(state, tuple):
            graph.define(graph.add(), state[0], state[1:])
        else:
            graph.end(graph.add(), state)
    return graph


def random_graph(seed, kinds, scales=(1,)):
    """Options lead to CHANCE states, and each of those may end, so every strategy does."""
    rng = random.Random(seed)
    drawn = [END, END, CHANCE] + [rng.choice(kinds) for _ in range(rng.randint(1, 7))]
    chancy = [state for state, kind in enumerate(drawn) if kind <= CHANCE]

    def edge(targets, weight=1):
        return Edge(rng.choice(targets), weight, rng.randint(-2, 2), rng.choice(scales))

    def row(kind):
        if kind is CHANCE:
            onward = [edge(range(len(drawn)), rng.randint(1, 2)) for _ in range(rng.randint(1, 3))]
            return [*onward, edge([0, 1], 13 if SUM in kinds else 1)]
        return [edge(chancy) for _ in range(2 if kind is SUM else rng.randint(1, 3))]

    return graph_of(*(rng.randint(-3, 3) if kind is END else (kind, *row(kind)) for kind in drawn))


def steps_of(graph, strategy, factor=lambda edge: 1):
    matrix = np.zeros((len(graph), len(graph)))
    for state, row in enumerate(graph.rows):
        row = [row[strategy[state]]] if state in strategy else row
        total = sum(edge.weight for edge in row) if graph.kinds[state] is CHANCE else 1
        for edge in row:
            matrix[state, edge.target] += edge.weight / total * factor(edge)
    return matrix


def means_of(graph, strategy):
    payoffs = [float(graph.payoff(state).mean) for state in range(len(graph))]
    constants = steps_of(graph, strategy, lambda edge: edge.shift).sum(axis=1) + payoffs
    return np.linalg.solve(np.eye(len(graph)) - steps_of(graph, strategy, lambda edge: edge.scale), constants)


def holds(estimate, exact, width=1e-9):
    return abs(Fraction(estimate.value) - exact) <= estimate.error <= width * (1 + abs(exact))


def same_chances(estimate, exact):
    return estimate.weights.keys() == exact.weights.keys() and all(
        holds(Bounded(estimate.weights[state], estimate.errors[state]), Fraction(weight, exact.total))
        for state, weight in exact.weights.items()
    )


@pytest.mark.parametrize("seed", range(40))
def test_moments_equal_those_of_iterating(seed, floats):
    graph = random_graph(seed, [CHANCE, CHANCE, SUM], (1, 1, -1, Fraction(1, 3)))
    means, squares = np.zeros(len(graph)), np.zeros(len(graph))
    for _ in range(150):
        for state, row in enumerate(graph.rows):
            firsts = np.array([float(e.shift + e.scale * means[e.target]) for e in row])
            spreads = np.array([float(e.scale**2 * (squares[e.target] - means[e.target] ** 2)) for e in row])
            if graph.kinds[state] is CHANCE:
                weights = [edge.weight for edge in row]
                means[state], squares[state] = (np.average(x, weights=weights) for x in (firsts, firsts**2 + spreads))
            else:
                means[state] = firsts.sum() + graph.payoff(state).mean
                squares[state] = means[state] ** 2 + spreads.sum()
    exact, rough = ExactSolver(graph, budget()), floats(graph)
    for state in range(len(graph)):
        assert float(exact.mean(state)) == pytest.approx(means[state], abs=1e-9)
        assert float(exact.variance(state)) == pytest.approx(squares[state] - means[state] ** 2, abs=1e-8)
        assert holds(rough.mean(state), exact.mean(state))
        assert holds(rough.variance(state), exact.variance(state))


@pytest.mark.parametrize("seed", range(40))
def test_best_play_equals_trying_every_strategy(seed, floats):
    graph = random_graph(seed, [CHANCE, MAX, MIN])
    mine, yours = (
        [
            dict(zip(states, options, strict=True))
            for options in itertools.product(*(range(len(graph.rows[s])) for s in states))
        ]
        for states in ([s for s, kind in enumerate(graph.kinds) if kind is side] for side in (MAX, MIN))
    )
    best = np.max([np.min([means_of(graph, a | b) for b in yours], axis=0) for a in mine], axis=0)
    exact, rough = ExactSolver(graph, budget()), floats(graph)
    for state in range(len(graph)):
        assert float(exact.mean(state)) == pytest.approx(best[state], abs=1e-9)
        assert holds(rough.mean(state), exact.mean(state))


@pytest.mark.parametrize("seed", range(60))
def test_with_negative_scales_each_choice_is_the_first_best(seed, floats):
    graph = random_graph(seed, [CHANCE, MAX, MAX, MIN], (1, -1))
    exact, rough = ExactSolver(graph, budget()), floats(graph)
    strategy = {state: exact.choice(state) for state, kind in enumerate(graph.kinds) if kind >= MAX}
    assert [float(exact.mean(state)) for state in range(len(graph))] == pytest.approx(means_of(graph, strategy))
    for state, option in strategy.items():
        worths = exact.worths(state)
        assert option == worths.index((max if graph.kinds[state] is MAX else min)(worths))
        assert all(map(holds, rough.worths(state), worths))
        assert holds(rough.variance(state), exact.variance(state), width=np.inf)
        try:
            assert rough.choice(state) == option
        except TooClose as close:
            assert {worths[each] for each in close.options} == {worths[option]}


@pytest.mark.parametrize("seed", range(60))
def test_chains_equal_matrix_powers(seed, floats):
    rng = random.Random(seed)
    size = rng.randint(1, 8)
    rows = [[Edge(rng.randrange(size), rng.randint(1, 3)) for _ in range(rng.randint(0, 3))] for _ in range(size)]
    graph = graph_of(*((CHANCE, *row) if row else 0 for row in rows))
    matrix = steps_of(graph, {}) + np.diag([not row for row in rows])
    limit = np.linalg.matrix_power((matrix + np.eye(size)) / 2, 2**14)[0]
    exact, rough = ExactSolver(graph, budget()), floats(graph)
    asked = [(lambda s, n=n: s.after(0, n), np.linalg.matrix_power(matrix, n)[0]) for n in (0, 1, 5, 77)]
    asked.append((lambda solver: solver.long_run(0), limit))
    if any(limit[state] > 1e-9 for state in trapped(graph, budget())):
        for solver in (exact, rough):
            with pytest.raises(Trapped):
                solver.endings(0)
    else:
        asked.append((lambda solver: solver.endings(0), limit))
    for question, wanted in asked:
        found = question(exact)
        assert [found.weights.get(state, 0) / found.total for state in range(size)] == pytest.approx(wanted, abs=1e-9)
        assert same_chances(question(rough), found)


def prize(stop, go, first=1):
    return graph_of((CHANCE, Edge(1, stop), Edge(0, go, 0, 2)), first)


@pytest.mark.parametrize("precision", ["exact", "auto", "approx"])
def test_figures_that_do_not_exist(precision):
    with pytest.raises(NoMean):
        solver_for(prize(1, 1), budget(), precision).mean(0)
    assert solver_for(prize(51, 49), budget(), precision).mean(0) == Fraction(51, 2)
    with pytest.raises(NoVariance):
        solver_for(prize(51, 49), budget(), precision).variance(0)
    assert solver_for(prize(1, 1, first=0), budget(), precision).variance(0) == 0


@pytest.mark.parametrize("go", [1, 2])
def test_floats_give_no_bound_for_a_mean_that_does_not_exist(go, floats):
    with pytest.raises(Unsettled):
        floats(prize(1, go)).mean(0)


def test_best_play_that_never_ends_names_its_option(floats):
    graph = graph_of((MAX, Edge(1), Edge(0, 1, 1)), 0)
    for solver in (ExactSolver(graph, budget()), floats(graph)):
        with pytest.raises(NeverEnds) as caught:
            solver.mean(0)
        assert (caught.value.state, caught.value.option) == (0, 1)


@pytest.mark.parametrize("seed", range(40))
def test_a_circle_that_only_ties_is_not_said_to_be_best_play(seed, floats):
    rng, size = random.Random(seed), 60
    states = [0, 1, 1]
    for state in range(3, size):
        back, anywhere = (Edge(rng.randrange(stop), rng.randint(1, 3), -rng.randint(0, 1)) for stop in (state, size))
        states.append((rng.choice([CHANCE, MAX]), back, anywhere, Edge(rng.randrange(size))))
    graph = graph_of(*states)
    wanted = ExactSolver(graph, budget(), None).mean(size - 1)
    with contextlib.suppress(Unsettled):
        value, error = floats(graph).mean(size - 1)
        assert abs(value - wanted) <= error


def test_an_opponent_breaks_a_circle_that_would_never_end():
    graph = graph_of((MAX, Edge(2), Edge(1, 1, 1)), (MIN, Edge(2, 1, 5), Edge(0)), 0)
    assert ExactSolver(graph, budget()).mean(0) == 6


def test_a_tie_goes_to_the_first_option_that_ends():
    solver = ExactSolver(graph_of((MAX, Edge(0), Edge(1), Edge(1)), 4), budget())
    assert (solver.mean(0), solver.choice(0)) == (4, 1)


def test_a_near_tie_is_never_settled_by_rounding(floats):
    graph = graph_of((MAX, Edge(1), Edge(2)), 1, 1 + Fraction(1, 10**30))
    with pytest.raises(TooClose):
        floats(graph).choice(0)
    assert solver_for(graph, budget(), "approx").choice(0) == 1


def test_another_solver_may_make_the_choices(floats):
    judged, reported = (graph_of((MAX, Edge(1), Edge(2)), *payoffs) for payoffs in ((1, 2), (30, 20)))
    assert solver_for(reported, budget(), "exact", solver_for(judged, budget(), "exact")).mean(0) == 20
    assert holds(FloatSolver(ArrayGraph.of(reported), budget(), floats(judged)).mean(0), 20)


def test_a_long_walk(floats):
    size = 400
    graph = graph_of(0, *((CHANCE, Edge(s - 1, 1, 1), Edge(s + 1, 1, 1)) for s in range(1, size)), 0)
    assert ExactSolver(graph, budget()).mean(150) == 150 * 250
    assert holds(floats(graph).mean(150), 150 * 250, width=1e-8)


def test_many_links_each_way():
    """Exactly, this takes one dense solve; and in floats, with more states, it is too wide to factor."""
    for size, precision in ((60, "exact"), (6000, "approx")):
        rng = random.Random(size)
        rows = [(CHANCE, Edge(size, 1, 1), *(Edge(rng.randrange(size), 1, 1) for _ in range(9))) for _ in range(size)]
        mean = solver_for(graph_of(*rows, 0), budget(), precision).mean(0)
        assert mean == 10 if precision == "exact" else holds(mean, 10)


def test_a_great_many_steps_keep_their_digits():
    ring = graph_of(*((CHANCE, *(Edge((s + face) % 10) for face in range(1, 7))) for s in range(10)))
    found = solver_for(ring, budget(), "auto").after(0, 10**18)
    assert holds(Bounded(found.weights[7], found.errors[7]), Fraction(1, 10), width=1e-11)
    clock = graph_of(*((CHANCE, Edge((s + 1) % 7)) for s in range(7)))
    assert solver_for(clock, budget(), "auto").after(0, 10**18).weights == {10**18 % 7: 1}


def test_a_small_graph_loads_no_heavy_library():
    program = """
import sys
from diceql.limits import Budget, Limits
from diceql.solve.graph import *
from diceql.solve.solving import solver_for
graph = Graph()
graph.define(graph.add(), Kind.CHANCE, [Edge(0, 5, 1), Edge(graph.add(), 1, 1)])
print(solver_for(graph, Budget(Limits()), "auto").mean(0), {"numpy", "flint", "scipy"} & set(sys.modules))
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "6 set()\n"


def test_a_payoffs_error_reaches_the_answer():
    graph = prize(3, 1)
    graph.end(1, 1, 0, error=0.01)
    mean = solver_for(graph, budget(), "exact").mean(0)
    assert holds(mean, Fraction(3, 2) * Fraction(101, 100), width=0.02)


def test_a_very_long_walk_keeps_its_digits():
    size = 60_000
    inner = ((CHANCE, Edge(s - 1, 1, 1), Edge(s, 1, 1), Edge(s + 1, 1, 1)) for s in range(1, size))
    assert holds(solver_for(graph_of(0, *inner, 0), budget(), "approx").mean(20_000), 20_000 * 60_000)


@pytest.mark.parametrize("seed", range(20))
def test_refined_bounds_hold(seed, floats, monkeypatch):
    monkeypatch.setattr("diceql.solve.floats.solver._FINE", 0)
    graph = random_graph(seed, [CHANCE, SUM, MAX, MIN], (1, -1, Fraction(1, 3)))
    exact, rough = ExactSolver(graph, budget()), floats(graph)
    assert all(holds(rough.mean(state), exact.mean(state)) for state in range(len(graph)))


@pytest.mark.parametrize("runs", ["layers", "slices"])
@pytest.mark.parametrize("tangles", ["none", "small", "large", "iterated"])
@pytest.mark.parametrize("seed", range(8))
def test_a_sparse_solve_equals_a_dense_one(seed, tangles, runs, monkeypatch):
    monkeypatch.setattr(sparse, "_SCIPY_ENTRIES", -1)
    monkeypatch.setattr(factoring, "_SLICE_ENTRIES", 100)
    monkeypatch.setattr(layers, "_FREE_LAYERS", 10**6 if runs == "layers" else -(10**6))
    lowered = {"small": 2, "large": 3, "iterated": 4}.get(tangles, 0)
    for name in ("_FEW_RETURNS", "_TANGLED_FILL", "_SMALL_PART", "_WIDEST")[:lowered]:
        monkeypatch.setattr(factoring, name, 0)
    rng, size = np.random.default_rng(seed), 80
    lengths = rng.choice([0, 1, 1, 2, 5] if seed % 2 else [2, 5], size)
    owners = np.repeat(np.arange(size), lengths)
    names = rng.permutation(size)  # before these, a row leads only to its own ten and to earlier ones
    ranks = np.argsort(names)[owners]
    columns = names[np.maximum(ranks // 10 * 10 + rng.integers(-5, 10, len(owners)), 0)]
    values, constants = rng.uniform(-0.2, 0.2, len(owners)), rng.random(size)
    dense = np.zeros((size, size))
    np.add.at(dense, (owners, columns), values)
    matrix = sparse.Matrix(np.cumsum([0, *lengths]), columns, values, size)
    assert matrix.solver(budget())(constants) == pytest.approx(np.linalg.solve(np.eye(size) - dense, constants))


@pytest.mark.parametrize("seed", range(20))
def test_parts_are_in_order_however_scipy_labels_them(seed, monkeypatch):
    rng, real = np.random.default_rng(seed), factoring.connected_components

    def shuffled(*arguments, **options):
        count, labels = real(*arguments, **options)
        return count, rng.permutation(count)[labels]

    monkeypatch.setattr(factoring, "connected_components", shuffled)
    monkeypatch.setattr(factoring, "_LONGEST_ROW", 1 + seed % 4)
    links = rng.random((60, 60)) < 0.025
    matrix = csr_array(links)
    parts, leads = factoring.ordered_parts(matrix.indptr, matrix.indices), links | np.eye(60, dtype=bool)
    leads = np.linalg.matrix_power(leads, 60)
    assert ((parts[:, None] == parts) == (leads & leads.T)).all()
    assert (parts[:, None] >= parts)[leads].all()
    assert set(parts) == set(range(parts.max() + 1))


@pytest.mark.parametrize("seed", range(5))
def test_without_circles_each_row_finishes_after_those_that_it_leads_to(seed):
    rng = np.random.default_rng(seed)
    links, names = np.triu(rng.random((40, 40)) < 0.1, 1), rng.permutation(40)
    links[0, 1:] = True
    links = links[names][:, names]
    order = factoring.finishing_order(csr_array(links.astype(float)), np.array([np.argmin(names)]))
    assert sorted(order) == list(range(40))
    assert not np.triu(links[order][:, order]).any()


@pytest.mark.parametrize("rare", [10**305, 10**320, 10**400])
@pytest.mark.parametrize("win", [Edge(1, 1, 10**140), Edge(2, 1), Edge(3, 1, 0, 10**140)])
def test_a_chance_too_small_for_a_float_may_pay_a_fortune(rare, win, floats):
    graph = graph_of((CHANCE, Edge(1, rare), Edge(0, rare), win), 0, 10**140 * (win.target == 2), 1)
    exact, rough = ExactSolver(graph, budget()), floats(graph)
    for question in ("mean", "variance"):
        middle, error = map(Fraction, getattr(rough, question)(0))
        assert abs(middle - getattr(exact, question)(0)) <= error


def test_steps_too_unlikely_for_a_float_stay_possible(floats):
    graph = graph_of(*((CHANCE, Edge(state, 10**200), Edge(state + 1, 1)) for state in range(3)), 0)
    assert set(floats(graph).after(0, 3).weights) == set(floats(graph).after(0, 10**6).weights) == {0, 1, 2, 3}
