"""Means in one pass from the ends, a run of states at a time, in little more memory than the graph takes itself.

A bound is carried along with each mean. A run is a layer or, where those are narrow, some strongly connected parts.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from diceql.limits import Budget
from diceql.solve.floats.arrays import ArrayGraph, Floats, Indices, offsets, stretches
from diceql.solve.floats.equations import UNDERFLOW, row_rounding
from diceql.solve.floats.layers import layers, pieces
from diceql.solve.floats.sparse import Matrix, is_large, layer_cost, parts_of
from diceql.solve.graph import ROUNDING, Kind

_FAINT = 1e-250
_RUN_EDGES = 2**16
_LARGEST_PART = 2**18  # edges; a run takes some 300 bytes for each
_SMALL_CIRCLE = 32  # states; it may be factored in any order
_LARGEST_TANGLE = 1000  # states with no decisions; a larger one tends to need the general solver's refining
_RUN_COST, _DECIDING_COST = 50, 120  # of a layer with circles, in layers without
_PADDING = 2  # the table of a run's options may be so many times its edges
_STATE_BYTES, _RUN_BYTES = 40, 300  # while the parts are found and put in order; and for each edge of a run


@np.errstate(all="ignore")
def means(graph: ArrayGraph, budget: Budget) -> tuple[Floats, Floats] | None:
    """Each state's mean under best play, and a bound on its error. None where it takes the general solver."""
    if graph.weights.min(initial=1) < _FAINT:
        return None
    order, parts = layers(graph.starts, graph.targets, budget), None
    if not order:
        memory = _STATE_BYTES * len(graph) + _RUN_BYTES * min(graph.edge_count, _LARGEST_PART)
        if not is_large(graph.edge_count) or not budget.affords(memory=memory):
            return None
        parts = parts_of(graph.starts, graph.targets, budget)
        if np.bincount(parts, np.diff(graph.starts)).max() > _LARGEST_PART:
            return None
        cost = layer_cost(_DECIDING_COST if graph.kinds.max() >= Kind.MAX else _RUN_COST)
        order = (order == [] and layers(graph.starts, graph.targets, budget, parts, cost)) or [np.arange(len(graph))]
    values = graph.means.copy()
    errors = np.abs(values) * (graph.noise + ROUNDING) + (0 if graph.mean_errors is None else graph.mean_errors)
    places = np.full(0 if parts is None else len(graph), -1, np.int32)
    while order:
        if parts is None:
            _apart(graph, order.pop(), values, errors, budget)
        elif not all(
            _together(graph, states, parts, places, values, errors, budget)
            for states in _runs(graph, order.pop(), parts)
        ):
            return None
    return (values, errors) if np.isfinite(errors).all() else None


def _runs(graph: ArrayGraph, states: Indices, parts: Indices) -> Iterator[Indices]:
    """Some whole parts at a time, each after those that it leads to."""
    states = states[graph.kinds[states] != Kind.END]
    states = states[np.argsort(parts[states], kind="stable")]
    own, first = parts[states], 0
    while first < len(states):
        ahead = states[first : first + _RUN_EDGES]
        fit = (graph.starts[ahead + 1] - graph.starts[ahead]).cumsum().searchsorted(_RUN_EDGES)
        stop = int(own.searchsorted(own[first + min(fit, len(ahead) - 1)], "right"))
        yield states[first:stop]
        first = stop


def _worths(
    graph: ArrayGraph, edges: Indices | slice, worths: Floats, doubts: Floats, rounding: float
) -> tuple[Floats, Floats]:
    """Of some edges, from those of their targets, which are written over."""
    doubts += rounding * np.abs(worths)
    if graph.scales is not None:
        worths *= (scales := graph.scales[edges])
        doubts *= np.abs(scales)
    if graph.shifts is not None:
        worths += (shifts := graph.shifts[edges])
        doubts += np.abs(shifts, dtype=float) * rounding
    return worths, doubts


def _apart(graph: ArrayGraph, layer: Indices, values: Floats, errors: Floats, budget: Budget) -> None:
    """Solve states that don't lead to each other."""
    kinds = graph.kinds.take(layer)
    for kind in np.bincount(kinds).nonzero()[0].tolist():
        for states, lengths, own in pieces(layer[kinds == kind], graph.starts) if kind != Kind.END else ():
            budget.tick()
            values[states], errors[states] = from_later(graph, Kind(kind), lengths, own, values, errors)


def from_later(
    graph: ArrayGraph, kind: Kind, lengths: Indices, edges: Indices | slice, values: Floats, errors: Floats
) -> tuple[Floats, Floats]:
    firsts, targets = offsets(lengths)[:-1], graph.targets[edges].astype(np.intp)
    rounding = row_rounding(graph, int(lengths.max()))
    worths, doubts = _worths(graph, edges, values.take(targets), errors.take(targets), rounding)
    if kind is Kind.CHANCE:
        totals = np.add.reduceat(weights := graph.weights[edges].astype(float, copy=False), firsts)
        value, error = (np.add.reduceat(each * weights, firsts) / totals for each in (worths, doubts))
    elif kind is Kind.SUM:
        value, error = np.add.reduceat(worths, firsts), np.add.reduceat(doubts, firsts)
    else:  # an option can move the best only by as much as its error passes its gap
        value = (np.maximum if kind is Kind.MAX else np.minimum).reduceat(worths, firsts)
        error = np.maximum.reduceat(doubts - np.abs(value.repeat(lengths) - worths) / 2, firsts)
    return value, error * (1 + rounding) + UNDERFLOW


def _together(
    graph: ArrayGraph, states: Indices, parts: Indices, places: Indices, values: Floats, errors: Floats, budget: Budget
) -> bool:
    """Solve a run, whose values and errors are still 0. `places` is room to work in, and is all -1."""
    from diceql.solve.floats.circles import Circles, Terms

    budget.tick()
    size, kinds, lengths = len(states), graph.kinds[states], graph.starts[states + 1] - graph.starts[states]
    edges, starts = stretches(graph.starts[states], lengths), offsets(lengths)
    targets, firsts, own = graph.targets[edges].astype(np.intp), starts[:-1], parts[states]
    places[states] = np.arange(size)
    local, places[states] = places[targets], -1
    inner = (local >= 0).nonzero()[0]
    if not len(inner):
        _apart(graph, np.sort(states), values, errors, budget)
        return True
    rounding, worths, base = row_rounding(graph, int(lengths.max())), values[targets], 0.0
    if graph.scales is None and not (kinds == Kind.SUM).any() and len(inner) < len(edges):
        # Chances add up to 1, so what all values share can be set aside, and a long game keeps its digits.
        outer = worths[local < 0]
        worths -= (base := min(max(0.0, outer.min()), outer.max()))
        worths[inner] = 0
    worths, doubts = _worths(graph, edges, worths, errors[targets], rounding)
    shares = graph.weights[edges].astype(float, copy=False)
    shares /= np.where(kinds == Kind.CHANCE, np.add.reduceat(shares, firsts), 1).repeat(lengths)
    choosers = (kinds >= Kind.MAX).nonzero()[0]
    most = int(lengths[choosers].max(initial=0))
    if most * len(choosers) > _PADDING * len(edges):
        return False
    options = firsts[choosers] + np.minimum(np.arange(most)[:, None], lengths[choosers] - 1)  # the last is repeated
    constants, doubted = (
        Terms(np.concatenate((np.add.reduceat(each * shares, firsts), [0])), each[options]) for each in (worths, doubts)
    )
    if graph.scales is not None:
        scales = graph.scales[edges]
        if np.abs(scales[inner]).min() < 1:  # then play that never ends would pass the check
            sources = own.repeat(lengths)
            if kinds.max() > Kind.CHANCE or not np.isin(own, sources[sources != parts[targets]]).all():
                return False
        shares *= scales
    matrix = Matrix(
        inner.searchsorted(np.concatenate((starts, starts[-1:]))), local[inner], shares[inner], size + 1, True
    )
    order: Indices = np.arange(size)
    tangled = 0
    if not matrix.uses_scipy:
        matrix.parts = np.concatenate(([0], own[1:] != own[:-1], [1])).cumsum()
        tangled = int(np.bincount(matrix.parts).max())
    elif not (own[_SMALL_CIRCLE:] != own[:-_SMALL_CIRCLE]).all():
        from diceql.solve.floats.factoring import factoring_order

        order, tangled = factoring_order(matrix.for_scipy, own)
    if tangled > _LARGEST_TANGLE and not most:
        return False
    led, signs = local[options].astype(np.intp) % (size + 1), np.where(kinds[choosers] == Kind.MAX, 1.0, -1.0)
    circles = Circles(matrix, order, tangled, choosers, led, shares[options], budget)
    # An option that leaves its part is sure to end the going round.
    policy: Indices = np.arange(len(choosers))
    policy += (parts[targets[options]] != own[choosers]).argmax(axis=0) * len(choosers) if most else 0
    policy, found = circles.best_play(constants, signs, policy)
    if (bounds := circles.errors(constants, doubted, rounding, signs, policy, found)) is None:
        return False
    values[states] = found = found[:-1] + base
    errors[states] = bounds[:-1] + 2 * ROUNDING * (np.abs(found) + bounds[:-1])
    return True
