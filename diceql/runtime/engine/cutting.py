"""A game whose states are endless is followed where play is likely to go, until little chance is left."""

from __future__ import annotations

import math
from copy import deepcopy

import numpy as np

from diceql.runtime.engine.exploring import Exploration
from diceql.runtime.engine.index import Numbers
from diceql.runtime.engine.states import LOST, Location
from diceql.runtime.engine.transitions import Rows, ends
from diceql.runtime.flat.program import Unsuited
from diceql.solve.floats.arrays import Floats, Indices
from diceql.solve.floats.equations import Layout
from diceql.solve.graph import Kind

_FIRST_STATES = 4096
_SLOW, _QUICKER = 0.45, 1.1  # what is left must shrink to less than this share, or by a higher power than last time
_WIDTH, _LEAST_GROWTH = 2.5, 1.3  # the states needed tend to grow as about this power of the digits wanted
_SLACK = 2**8  # a miss by so little is not worth another solve
_NOISE = 1e-11  # a chance below this that no longer shrinks may be only the error of a solve


def follow_likely(exploration: Exploration, start: int, least: float) -> None:
    """The states at most double at a time. Those that are never stepped lead to LOST, with about the chance `least`."""
    parked, before, shrunk = dict[Location, Numbers](), 1.0, math.inf
    while True:
        growth = min(2.0, (math.log(least) / math.log(before)) ** _WIDTH) if before < 1 else 2
        exploration.follow(most_states=max(_FIRST_STATES, max(_LEAST_GROWTH, growth) * exploration.graph.count))
        for location in exploration.states.locations.values():
            if location.waiting:
                parked[location] = np.concatenate([*location.waiting, parked.get(location, np.zeros(0, np.int64))])
                location.waiting = []
        frontier = np.concatenate([np.zeros(0, np.int32), *(each.states.all[own] for each, own in parked.items())])
        if not len(frontier):
            return
        chances = _arriving(exploration, start, frontier)
        left = float(np.abs(chances[frontier]).sum())
        if not left > _SLACK * least or before / 2 < left < _NOISE:  # it is nan where play is trapped
            break
        if shrunk < math.inf and left / before > max(_SLOW, shrunk**_QUICKER):
            raise Unsuited
        before, shrunk = left, left / before if before < 1 else math.inf
        for location, own in parked.items():
            likely = np.abs(chances[location.states.all[own]]) * len(frontier) > least / 2
            location.reach(own[likely])
            parked[location] = own[~likely]
    ones = np.ones(len(frontier), np.int32)
    exploration.graph.add(Rows(frontier, Kind.CHANCE, ones, LOST * ones))


@np.errstate(all="ignore")
def _arriving(exploration: Exploration, start: int, frontier: Indices) -> Floats:
    """For each state of the frontier, about the chance that play comes to it first."""
    so_far = deepcopy(exploration.graph)
    so_far.add(ends(frontier))
    graph, _, new = so_far.finished(exploration.states.count, exploration.noise, exact=False)
    entering = np.zeros(len(graph))
    entering[new[start]] = 1
    return Layout(graph, exploration.budget).chances.transposed().solver(exploration.budget)(entering)[new]
