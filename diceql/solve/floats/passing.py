"""Options that only pass: they lead straight back to the same choice, as a bet of nothing does.

Such an option ties with the best one, which leaves floats no room to prove a bound. Best play never needs it, so it is
given a toll.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from diceql.solve.floats.arrays import ArrayGraph, Flags, Indices, stretches
from diceql.solve.graph import Kind

_LONGEST = 6  # steps on the way back


def with_tolls(graph: ArrayGraph) -> tuple[ArrayGraph, set[int]]:
    """The graph with a cost on each edge that passes, and those edges."""
    choosers, lengths = np.flatnonzero(graph.kinds >= Kind.MAX), np.diff(graph.starts)
    if not len(choosers):
        return graph, set()

    def plain(edges: Indices) -> Flags:
        flags = np.ones(len(edges), bool) if graph.shifts is None else graph.shifts[edges] == 0
        return flags if graph.scales is None else flags & (graph.scales[edges] == 1)

    options = stretches(graph.starts[choosers], lengths[choosers])
    homes, steps, passing = np.repeat(choosers, lengths[choosers]), options, []
    for _ in range(_LONGEST):
        reached, free = graph.targets[steps], plain(steps)
        passing.append(options[free & (reached == homes)])
        on = np.flatnonzero(free & (graph.kinds[reached] == Kind.CHANCE) & (lengths[reached] > 0))
        on = on[graph.targets[graph.starts[reached[on]]] == graph.targets[graph.starts[reached[on] + 1] - 1]]
        edges, owners = stretches(graph.starts[reached[on]], lengths[reached[on]]), np.repeat(on, lengths[reached[on]])
        strays = ~plain(edges) | (graph.targets[edges] != graph.targets[graph.starts[reached[owners]]])
        on = on[np.bincount(owners[strays], minlength=len(steps))[on] == 0]
        options, homes, steps = options[on], homes[on], graph.starts[reached[on]]
    tolled = np.concatenate(passing)
    if not len(tolled):
        return graph, set()
    shifts = np.zeros(graph.edge_count) if graph.shifts is None else graph.shifts.copy()
    toll = max(1.0, np.abs(shifts).max(), np.nanmax(np.abs(graph.means)))
    shifts[tolled] = np.where(graph.kinds[np.searchsorted(graph.starts, tolled, "right") - 1] == Kind.MAX, -toll, toll)
    return replace(graph, shifts=shifts), set(tolled.tolist())
