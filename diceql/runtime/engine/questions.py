"""What the engine is asked for: the graph of a game, the table of a let, or the chain of a step."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from diceql.core.nodes import Let
from diceql.kernels.combine import conditioned
from diceql.kernels.weights import Weights
from diceql.runtime.engine.composing import composed
from diceql.runtime.engine.explored import Explored
from diceql.runtime.engine.exploring import Exploration, Start, TooMany
from diceql.runtime.environment import Env
from diceql.runtime.flat.functions import Functions
from diceql.runtime.flat.lowering import Lowering, lowered
from diceql.runtime.flat.program import REJECTED, Program, Unsuited
from diceql.runtime.flat.writing import Learned, Lessons
from diceql.runtime.weighing import Weighing
from diceql.solve.floats.arrays import ArrayGraph, offsets
from diceql.solve.graph import Kind
from diceql.values.plain import Value

_FAINTEST = 1e-280


def explored(
    functions: Functions,
    lessons: Lessons,
    write: Callable[[Lowering], Program],
    follow: Callable[[Exploration, int], None] = lambda exploration, _: exploration.follow(),
    starts: Sequence[Start] = (),
) -> Explored:
    """`follow` is given the first start's state too. The program is lowered again whenever it teaches a better way."""
    machine = functions.machine()
    while True:
        program = lowered(functions, lessons, write)
        exploration = Exploration(program, lessons, machine.budget, machine.facts.largest_number, functions.exact)
        with suppress(Learned):
            first = exploration.begin(starts or [(node, ()) for node in program.starts])
            follow(exploration, first[0])
            return Explored(exploration, first)


def table(machine: Weighing, let: Let, env: Env) -> Weights | None:
    """Exact, with its count of rolls. None where the let has no such table."""
    try:
        found = explored(
            Functions(lambda: machine, counts=True), Lessons(borrows=False), lambda lowering: lowering.roll(let, env)
        )
    except (Unsuited, TooMany):
        return None
    graph, (start,) = found.graph, found.starts
    if graph.noise or found.is_cut:
        return None
    ends = composed(graph, np.array([start]), graph.kinds == Kind.END, True, machine.budget)
    if ends is None:
        return None
    weights: dict[Hashable, int] = {}
    for end, weight in zip(ends.targets.tolist(), ends.weights.tolist(), strict=True):
        weights[found.outcomes[end]] = weights.get(found.outcomes[end], 0) + int(weight)
    accepted = [end for end, outcome in found.outcomes.items() if outcome != REJECTED]
    rolls = found.rolls(start, accepted) if found.counts_rolls and not found.is_decided else None
    whole = Weights(weights, ends.total, rolls)
    return conditioned(whole, lambda outcome: outcome != REJECTED, machine.budget) if accepted else None


class Turns(NamedTuple):
    """A chain of whole turns. Its start leads to the first of them."""

    graph: ArrayGraph
    start: int
    held: Callable[[Sequence[int]], list[tuple[bool, tuple[Value, ...]]]]  # as `Explored.held`


def chain(
    machine: Weighing, write: Callable[[Lowering], Program], follow: Callable[[Exploration, int], None]
) -> Turns | None:
    """None where the turns have no such chain."""
    try:
        found = explored(Functions(lambda: machine), Lessons(borrows=False), write, follow)
    except (Unsuited, TooMany):
        return None
    graph, (start,) = found.graph, found.starts
    if found.is_cut or found.rewards.arithmetic or found.rewards.logical or graph.kinds.max() > Kind.CHANCE:
        return None
    stops = graph.kinds == Kind.END
    stops[found.heads()] = stops[start] = True
    going = (stops & (graph.kinds != Kind.END)).nonzero()[0]
    steps = composed(graph, going, stops, machine.precision == "exact", machine.budget)
    if not steps or (steps.total is None and steps.weights.min() < _FAINTEST):
        return None
    kept, numbers = stops.nonzero()[0], stops.cumsum() - 1
    whole = ArrayGraph(
        graph.kinds[kept],
        offsets(np.bincount(numbers[steps.sources], minlength=len(kept))),
        numbers[steps.targets].astype(np.int32),
        steps.weights,
        None,
        None,
        np.zeros(len(kept)),
        noise=0.0 if steps.total else steps.noise,
    )
    return Turns(whole, int(numbers[start]), lambda states: found.held(kept[list(states)]))
