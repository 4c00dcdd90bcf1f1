"""The states of a graph in layers, each of which numpy can work on at once."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from diceql.limits import Budget
from diceql.solve.floats.arrays import Indices, batches, distinct, stretches

_LAYER_EDGES = 150  # a layer's own cost is that of so many edges in a triangular solve
_FREE_LAYERS = 100
_EDGES_A_TRY = 5000  # a further layer is tried for so many edges, in case the graph begins narrow
_WIDENING = 4  # how much wider than the first layers the later ones are hoped to be
_PIECE_EDGES = 2**16  # small enough to stay near the processor
RUN_COST = 20  # of a layer that is factored, in layers that are only summed


def pieces(states: Indices | range, starts: Indices) -> Iterator[tuple[Indices, Indices, Indices | slice]]:
    """Some of the states at a time, with their numbers of edges, and those edges. The states must rise."""
    for first in range(0, len(states), _PIECE_EDGES):
        some = states[first : first + _PIECE_EDGES]
        some = np.arange(some.start, some.stop) if isinstance(some, range) else some
        firsts = starts.take(some)
        lengths = starts.take(some + 1) - firsts
        for batch in batches(lengths, _PIECE_EDGES):
            own, counts = some[batch], lengths[batch]
            whole = own[-1] - own[0] == len(own) - 1
            yield own, counts, slice(starts[own[0]], starts[own[-1] + 1]) if whole else stretches(firsts[batch], counts)


def layers(
    starts: Indices, targets: Indices, budget: Budget, parts: Indices | None = None, cost: int = 1, spare: int = 0
) -> list[Indices] | None:
    """The states, rising within a layer, which leads only to later ones. Empty at a circle; None if they are narrow.

    With `parts`, those of one number stay together, and may lead to each other. A layer `cost`s so many usual ones,
    once there are more than `spare`.
    """
    size = len(starts) - 1
    waiting, one = np.zeros(size, np.int32), np.int32(1)
    if parts is not None:
        members, sizes = np.argsort(parts, kind="stable").astype(np.int32), np.bincount(parts).astype(np.int32)
        firsts, waiting = sizes.cumsum(dtype=np.int32) - sizes, waiting[: len(sizes)]
        waiting[sizes == 0] = -1

    def onward(states: Indices | range) -> Iterator[tuple[Indices, Indices, Indices]]:
        for own, lengths, edges in pieces(states, starts):
            budget.tick()
            yield own, lengths, (targets[edges] if parts is None else parts.take(targets[edges])).astype(np.intp)

    for own, lengths, met in onward(range(size)):
        np.add.at(waiting, met if parts is None else met[met != parts.take(own).repeat(lengths)], one)
    found: list[Indices] = []
    layer, passed = (waiting == 0).nonzero()[0], 0
    allowed = _FREE_LAYERS + cost * spare + len(targets) // _EDGES_A_TRY
    while len(layer) and cost * len(found) < allowed + min(len(targets), _WIDENING * passed) // _LAYER_EDGES:
        found.append(layer if parts is None else np.sort(members[stretches(firsts[layer], sizes[layer])]))
        ready = []
        for _, _, met in onward(found[-1]):  # an edge within a part takes its count below 0
            np.subtract.at(waiting, met, one)
            ready.append(met[waiting.take(met) == 0])
            passed += len(met)
        layer = distinct(np.concatenate(ready))
    return None if len(layer) else [] if waiting.max() > 0 else found
