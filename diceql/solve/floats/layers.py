"""A graph with no circles is solved in one pass, a layer at a time, in little more memory than it takes itself."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from diceql.limits import Budget
from diceql.solve.floats.arrays import ArrayGraph, Floats, Indices, offsets, stretches
from diceql.solve.graph import ROUNDING, Kind

_LAYER_EDGES = 150  # a layer's own cost is that of so many edges in a triangular solve
_FREE_LAYERS = 500
_WIDENING = 4  # how much wider than the first layers the later ones are hoped to be
_PIECE_EDGES = 2**16  # small enough to stay near the processor
_UNDERFLOW = 1e-290


def _pieces(states: Indices, starts: Indices) -> Iterator[tuple[Indices, Indices, Indices | slice]]:
    """Some of the states at a time, with their numbers of edges, and those edges."""
    firsts = starts.take(states)
    lengths = starts.take(states + 1) - firsts
    ends, first = lengths.cumsum(), 0
    while first < len(states):
        before = ends[first] - lengths[first]
        stop = max(first + 1, int(ends.searchsorted(before + _PIECE_EDGES, "right")))
        together = states[stop - 1] - states[first] == stop - 1 - first
        edges = slice(firsts[first], firsts[first] + ends[stop - 1] - before)
        yield (
            states[first:stop],
            lengths[first:stop],
            edges if together else stretches(firsts[first:stop], lengths[first:stop]),
        )
        first = stop


def layers(
    starts: Indices, targets: Indices, budget: Budget, parts: Indices | None = None, cost: int = 1
) -> list[Indices] | None:
    """The states, rising within a layer, which leads only to later ones. None for a circle, or for narrow layers.

    With `parts`, those of one number stay together, and may lead to each other. A layer `cost`s so many usual ones.
    """
    size = len(starts) - 1
    waiting, one = np.zeros(size, np.int32), np.int32(1)
    if parts is not None:
        members, sizes = np.argsort(parts, kind="stable"), np.bincount(parts, minlength=size)
        firsts = sizes.cumsum() - sizes
        waiting[sizes == 0] = -1

    def onward(states: Indices) -> Iterator[Indices]:
        for own, lengths, edges in _pieces(states, starts):
            budget.tick()
            met: Indices = targets[edges].astype(np.intp)
            if parts is not None:
                met = parts.take(met)
                met = met[met != parts.take(own).repeat(lengths)].astype(np.intp)
            yield met

    for met in onward(np.arange(size)):
        np.add.at(waiting, met, one)
    found: list[Indices] = []
    layer, passed = (waiting == 0).nonzero()[0], 0
    while len(layer) and cost * len(found) < _FREE_LAYERS + min(len(targets), _WIDENING * passed) // _LAYER_EDGES:
        found.append(layer if parts is None else np.sort(members[stretches(firsts[layer], sizes[layer])]))
        ready = []
        for met in onward(found[-1]):
            np.subtract.at(waiting, met, one)
            ready.append(met[waiting.take(met) == 0])
            passed += len(met)
        layer = np.sort(np.concatenate(ready))
        layer = layer[np.concatenate(([True], layer[1:] != layer[:-1]))] if len(layer) else layer
    return None if len(layer) or waiting.max() > 0 else found


@np.errstate(all="ignore")
def means(graph: ArrayGraph, order: list[Indices], budget: Budget) -> tuple[Floats, Floats]:
    """Each state's mean under best play, and a bound on its error."""
    values = graph.means.copy()
    errors = np.abs(values) * (graph.noise + ROUNDING) + (0 if graph.mean_errors is None else graph.mean_errors)
    for layer in reversed(order):
        kinds = graph.kinds.take(layer)
        for kind in np.bincount(kinds).nonzero()[0].tolist():
            for states, lengths, edges in _pieces(layer[kinds == kind], graph.starts) if kind != Kind.END else ():
                budget.tick()
                firsts, targets = offsets(lengths)[:-1], graph.targets[edges].astype(np.intp)
                rounding = (2 * int(lengths.max()) + 12) * ROUNDING + 6 * graph.noise
                worths, doubts = values.take(targets), errors.take(targets)
                doubts += rounding * np.abs(worths)
                if graph.scales is not None:
                    worths *= (scales := graph.scales[edges])
                    doubts *= np.abs(scales)
                if graph.shifts is not None:
                    worths += (shifts := graph.shifts[edges])
                    doubts += rounding * np.abs(shifts)
                if kind == Kind.CHANCE:
                    totals = np.add.reduceat(weights := graph.weights[edges], firsts)
                    value, error = (np.add.reduceat(each * weights, firsts) / totals for each in (worths, doubts))
                elif kind == Kind.SUM:
                    value, error = np.add.reduceat(worths, firsts), np.add.reduceat(doubts, firsts)
                else:  # an option can move the best only by as much as its error passes its gap
                    sign = 1 if kind == Kind.MAX else -1
                    value = (np.maximum if kind == Kind.MAX else np.minimum).reduceat(worths, firsts)
                    error = np.maximum.reduceat(doubts - sign * (value.repeat(lengths) - worths) / 2, firsts)
                values[states], errors[states] = value, error * (1 + rounding) + _UNDERFLOW
    return values, errors
