"""Means in one pass from the ends, a layer at a time, in little more memory than the graph takes itself.

A bound is carried along with each mean. It needs wide layers, and no decision within a circle.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from diceql.limits import Budget
from diceql.solve.floats.arrays import ArrayGraph, Floats, Indices, offsets
from diceql.solve.floats.equations import UNDERFLOW, row_rounding
from diceql.solve.floats.layers import RUN_COST, layers, pieces
from diceql.solve.floats.sparse import Matrix
from diceql.solve.graph import ROUNDING, Kind

_FAINT = 1e-250
_SPARE = 1e-9  # of a bound, for the error of the solve that finds it
_SMALL_CIRCLE = 32  # it may be factored in any order
_LARGEST_CIRCLE = 1000  # play stays so long in a larger one that its answer needs refining
_PART_BYTES = 12  # for each edge, while the circles are found

_Entries = tuple[Indices, Indices, Floats]  # states, the states of their own circles that they lead to, and the shares


@np.errstate(all="ignore")
def means(graph: ArrayGraph, budget: Budget) -> tuple[Floats, Floats] | None:
    """Each state's mean under best play, and a bound on its error."""
    if graph.weights.min(initial=1) < _FAINT:
        return None
    order, parts, largest = layers(graph.starts, graph.targets, budget), None, 0
    edges = Matrix.of_targets(graph)
    if order == [] and edges.is_large and budget.affords(memory=_PART_BYTES * graph.edge_count):
        from diceql.solve.floats.factoring import strong_parts

        parts = strong_parts(edges.for_scipy)
        sizes = np.bincount(parts)
        if (largest := int(sizes.max())) <= _LARGEST_CIRCLE and (sizes[parts[graph.kinds >= Kind.MAX]] == 1).all():
            order = layers(graph.starts, graph.targets, budget, parts, RUN_COST)
    if not order:
        return None
    values = graph.means.copy()
    errors = np.abs(values) * (graph.noise + ROUNDING) + (0 if graph.mean_errors is None else graph.mean_errors)
    for layer in reversed(order):
        kinds, found, circles = graph.kinds.take(layer), [], list[_Entries]()
        for kind in np.bincount(kinds).nonzero()[0].tolist():
            for states, lengths, own in pieces(layer[kinds == kind], graph.starts) if kind != Kind.END else ():
                budget.tick()
                found.append((states, *_from_later(graph, Kind(kind), lengths, own, values, errors)))
                if parts is not None and len((inner := _within(graph, kind, states, lengths, own, parts))[0]):
                    if kind >= Kind.MAX:
                        return None
                    circles.append(inner)
        for states, value, error in found:
            values[states], errors[states] = value, error
        if circles and not _solved(circles, largest * (largest > _SMALL_CIRCLE), graph, values, errors, budget):
            return None
    return (values, errors) if np.isfinite(errors).all() else None


def _from_later(
    graph: ArrayGraph, kind: Kind, lengths: Indices, edges: Indices | slice, values: Floats, errors: Floats
) -> tuple[Floats, Floats]:
    """The states of the same layer still count as 0."""
    firsts, targets = offsets(lengths)[:-1], graph.targets[edges].astype(np.intp)
    rounding = row_rounding(graph, int(lengths.max()))
    worths, doubts = values.take(targets), errors.take(targets)
    doubts += rounding * np.abs(worths)
    if graph.scales is not None:
        worths *= (scales := graph.scales[edges])
        doubts *= np.abs(scales)
    if graph.shifts is not None:
        worths += (shifts := graph.shifts[edges])
        doubts += np.abs(shifts, dtype=float) * rounding
    if kind is Kind.CHANCE:
        totals = np.add.reduceat(weights := graph.weights[edges], firsts)
        value, error = (np.add.reduceat(each * weights, firsts) / totals for each in (worths, doubts))
    elif kind is Kind.SUM:
        value, error = np.add.reduceat(worths, firsts), np.add.reduceat(doubts, firsts)
    else:  # an option can move the best only by as much as its error passes its gap
        value = (np.maximum if kind is Kind.MAX else np.minimum).reduceat(worths, firsts)
        error = np.maximum.reduceat(doubts - np.abs(value.repeat(lengths) - worths) / 2, firsts)
    return value, error * (1 + rounding) + UNDERFLOW


def _within(
    graph: ArrayGraph, kind: int, states: Indices, lengths: Indices, edges: Indices | slice, parts: Indices
) -> _Entries:
    targets, firsts = graph.targets[edges], offsets(lengths)[:-1]
    inner = (parts.take(targets) == parts.take(states).repeat(lengths)).nonzero()[0]
    rows, weights = firsts.searchsorted(inner, "right") - 1, graph.weights[edges]
    shares = weights[inner] / (np.add.reduceat(weights, firsts)[rows] if kind == Kind.CHANCE else 1)
    return states[rows], targets[inner], shares if graph.scales is None else shares * graph.scales[edges][inner]


def _solved(
    circles: Sequence[_Entries], tangled: int, graph: ArrayGraph, values: Floats, errors: Floats, budget: Budget
) -> bool:
    """Add what the states of a layer's circles get from each other. No solve is trusted, so the bound is checked."""
    from diceql.solve.floats.factoring import direct

    sources, targets, shares = (np.concatenate(each) for each in zip(*circles, strict=True))
    order = np.argsort(sources, kind="stable")
    states, lengths = np.unique(sources, return_counts=True)
    matrix = Matrix(offsets(lengths), states.searchsorted(targets[order]), shares[order], len(states))
    sizes, constants = matrix.having(np.abs(matrix.values)), values[states]
    rounding = row_rounding(graph, int((graph.starts[states + 1] - graph.starts[states]).max()))
    solve = direct(matrix.for_scipy, tangled, budget)
    values[states] = found = solve(constants)
    own = np.abs(constants + matrix @ found - found) + rounding * (np.abs(constants) + 2 * (sizes @ np.abs(found)))
    slack = errors[states] + own * (1 + rounding)
    solve = solve if shares.min() >= 0 else direct(sizes.for_scipy, tangled, budget)
    errors[states] = bounds = solve(slack * (1 + _SPARE + 4 * rounding) + own)
    return bool((bounds > 0).all() and (slack + (sizes @ bounds) * (1 + rounding) < bounds).all())
