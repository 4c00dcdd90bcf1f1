"""Where each of some states leads in the end, past all the states that only lie on the way."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from diceql.limits import Budget
from diceql.runtime.engine.index import Index, Numbers
from diceql.runtime.flat.program import LARGEST
from diceql.solve.floats.arrays import ArrayGraph, Flags, Floats, exactly, row_totals, stretches
from diceql.solve.graph import ROUNDING

_ROW_BYTES = 100


class Composed(NamedTuple):
    """Rising by source. The weights are whole and out of one total, or else are chances."""

    sources: Numbers
    targets: Numbers
    weights: Floats  # or Python's own ints
    total: int | None
    noise: float  # the share of itself by which a chance may be off


def composed(graph: ArrayGraph, starts: Numbers, stops: Flags, exact: bool, budget: Budget) -> Composed | None:
    """Whole weights that outgrow floats become Python's own if it is to be `exact`, and else chances.

    None where that doesn't fit in memory.
    """
    lengths, totals = np.diff(graph.starts), row_totals(graph)
    sources, targets, going = starts, starts, np.ones(len(starts), bool)
    weights: Floats = np.ones(len(starts), totals.dtype)
    total, noise = None if graph.noise else 1, 0.0
    while going.any():
        at, counts = targets[going], lengths[targets[going]]
        common = math.lcm(*map(int, np.unique(totals[at]).tolist())) if total else 1
        if total and total * common > LARGEST and weights.dtype != object:
            weights, total = (exactly(weights), total) if exact else (weights / total, None)
        size = _ROW_BYTES + (0 if total is None else (total * common).bit_length() // 4)
        if not budget.affords(memory=size * (len(sources) + int(counts.sum())) + 12 * graph.edge_count):
            return None
        edges = stretches(graph.starts[at], counts)
        if total is None:
            moved, stayed = (weights[going] / totals[at]).repeat(counts) * graph.weights[edges], weights[~going]
        else:
            whole = exactly if weights.dtype == object else np.asarray
            moved = (weights[going] * (common // whole(totals[at]))).repeat(counts) * whole(graph.weights[edges])
            stayed, total = weights[~going] * common, total * common
        pairs = (
            np.concatenate((sources[~going], sources[going].repeat(counts))),
            np.concatenate((targets[~going], graph.targets[edges]), dtype=np.int64),
        )
        numbers, new = Index(2).number(pairs, len(pairs[0]))
        sources, targets, weights = pairs[0][new], pairs[1][new], np.zeros(len(new), weights.dtype)
        np.add.at(weights, numbers, np.concatenate((stayed, moved)))
        going = ~stops[targets]
        noise += 2 * graph.noise + (int(counts.max()) + int(np.bincount(numbers).max()) + 4) * ROUNDING
    order = np.argsort(sources, kind="stable")
    return Composed(sources[order], targets[order], weights[order], total, noise)
