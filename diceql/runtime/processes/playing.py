"""Best play through a graph that was found on tables, as a view takes it."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from itertools import pairwise

import numpy as np

from diceql.base.estimate import simplest
from diceql.kernels.weights import CUT
from diceql.limits import Budget
from diceql.runtime.engine.explored import Explored
from diceql.runtime.forms import UNCHANGED, Call, Change
from diceql.runtime.processes.views import InducedChain, Successors
from diceql.solve.graph import Kind

_EDGE_BYTES, _STATE_BYTES = 120, 400


def induced_chain(
    found: Explored, start: int, taken: Callable[[int], int], call_at: Callable[[int], Call], budget: Budget
) -> InducedChain | None:
    """None if some state waits for several others."""
    graph, logical, outcomes = found.graph, found.rewards.logical, found.outcomes
    budget.keep("following these calls", _EDGE_BYTES * graph.edge_count + _STATE_BYTES * len(graph))
    kinds, targets, edges = graph.kinds.tolist(), graph.targets.tolist(), list(pairwise(graph.starts.tolist()))
    weights = graph.listed_weights()
    shifts = np.zeros(len(targets)) if graph.shifts is None else graph.shifts
    scales = np.ones(len(targets)) if graph.scales is None else graph.scales
    changing, own = ((shifts != 0) | (scales != 1)).nonzero()[0], np.zeros(len(targets), int)
    pairs = list(zip(shifts[changing].tolist(), scales[changing].tolist(), strict=True))
    changes, known = [UNCHANGED], dict[Change, int]()

    def code_of(change: Change) -> int:
        if change not in known:
            known[change] = len(changes)
            changes.append(change)
        return known[change]

    by_pair = {
        (shift, scale): code_of(Change(simplest(Fraction(shift)), simplest(Fraction(scale)), logical, logical))
        for shift, scale in dict.fromkeys(pairs)
    }
    own[changing] = list(map(by_pair.__getitem__, pairs))
    codes: list[int] = own.tolist()

    def added(first: int, stop: int) -> Successors | None:
        """The terms that end at once become a change to the last of the others."""
        ended = [edge for edge in range(first, stop) if targets[edge] in outcomes]
        last, *others = [edge for edge in range(first, stop) if edge not in ended] or [ended.pop()]
        change = changes[codes[last]]
        for edge in ended:
            change = Change(changes[codes[edge]].applied(outcomes[targets[edge]], budget)).after(change, budget)
        return None if others else Successors([targets[last]], [1], [code_of(change)])

    rows, met, waiting = dict[int, Successors](), {start}, [start]
    for state in waiting:
        budget.tick()
        (first, stop), kind = edges[state], kinds[state]
        if kind >= Kind.MAX:
            first += taken(state)
            stop = first + 1
        if kind != Kind.END:
            row = (
                added(first, stop)
                if kind == Kind.SUM
                else Successors(targets[first:stop], weights[first:stop], codes[first:stop])
            )
            if row is None:
                return None
            rows[state], new = row, [target for target in dict.fromkeys(row.targets) if target not in met]
            met.update(new)
            waiting += new
    reached = {end: outcome for end, outcome in outcomes.items() if end in met}
    return InducedChain(start, rows, reached, changes, call_at, CUT * found.is_cut, bool(graph.noise))
