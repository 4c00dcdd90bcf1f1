"""What an exploration has found: a graph, and what its states stand for."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import cast

import numpy as np

from diceql.core.nodes import Choose, Node, Routine
from diceql.errors import brief
from diceql.runtime.engine.columns import arrays, shape_of, sorts
from diceql.runtime.engine.exploring import Exploration
from diceql.runtime.engine.states import LOST, Location, States
from diceql.runtime.environment import Answers, Holdable
from diceql.runtime.flat.program import Block, Function, Literal, Roll, Scope, Unsuited
from diceql.runtime.flat.writing import Learned
from diceql.runtime.outgrown import Census
from diceql.solve.floats.arrays import Indices, row_totals
from diceql.solve.floats.sparse import Matrix
from diceql.solve.graph import Kind
from diceql.values.plain import Value

_UNKNOWN = Answers((), ())  # in the slot of a value that a state no longer holds


class Explored:
    """The graph's payoffs are all 0. It has only states that play can reach, under new numbers."""

    def __init__(self, exploration: Exploration, starts: Sequence[int]) -> None:
        self._exploration, self._states, self._codec = exploration, exploration.states, exploration.runner.codec
        self.program = exploration.program
        self.rewards = exploration.stepper.rewards
        self.graph, self._old, self._new = exploration.graph.finished(
            self._states.count, exploration.noise, exploration.runner.exact
        )
        self.farthest = exploration.farthest
        self.memory = exploration.memory + exploration.graph.memory
        self.starts: list[int] = self._new[starts].tolist()
        self.decides = bool(np.isin(self.graph.kinds, (Kind.MAX, Kind.MIN)).any())
        self.is_cut = bool(self.graph.targets.min() == LOST)
        self._rolled_within = False
        self.outcomes: dict[int, Value] = {}
        for location in self._states.locations.values():
            if location.block is None and len(own := location.reached.all.nonzero()[0]):
                values = cast("Sequence[Value]", self._codec.values(location.columns(own)[0]))
                self.outcomes.update(zip(self._new[location.states.all[own]].tolist(), values, strict=True))

    def take_in(self, kinds: Collection[Kind]) -> None:
        """Of the states in its stretches."""
        self.decides |= Kind.MAX in kinds or Kind.MIN in kinds
        self._rolled_within = Kind.CHANCE in kinds

    def state_of(self, body: Node, arguments: Sequence[Holdable]) -> int | None:
        """The state that a call comes to, if its result is that state's own."""
        exploration, stepper = self._exploration, self._exploration.stepper
        if (entry := exploration.program.entries.get(body)) is None:
            return None
        stepper.guessing = stepper.searching = True
        try:
            rows = stepper.plainly(np.zeros(1, np.int32), entry, exploration.worlds_of(entry, arguments))
        except (Unsuited, Learned):
            return None
        state = int(self._new[rows.targets[0]]) if len(rows.targets) and rows.shifts is None else -1
        return state if state >= 0 and self.graph.kinds[state] != Kind.END else None

    def state_deciding(self, decision: Choose, slots: Sequence[Holdable]) -> int | None:
        for location in self._states.locations.values():
            if location.block and not location.paused and location.block.scope.decision is decision:
                read = [
                    pair
                    for at, pair in enumerate(zip(location.block.scope.slots, slots, strict=False))
                    if decision.uses >> at & 1
                ]
                held: dict[object, Holdable] = {each: each.value for each, _ in read if isinstance(each, Literal)}
                fits = all(each and held.setdefault(each, value) == value for each, value in read)
                if fits and held.keys() >= set(location.variables):
                    columns = [self._codec.one(held[each]) for each in location.variables]
                    found = (
                        location.index.find(arrays(columns), 1)[0]
                        if location.shapes == tuple(map(shape_of, columns))
                        else -1
                    )
                    if found >= 0 and location.reached.all[found]:
                        return int(self._new[location.states.all[found]])
        return None

    def held_at(self, state: int) -> tuple[Scope, list[Holdable]]:
        """Where the state is, and the values in the slots there."""
        for location in self._states.locations.values():
            if location.block and len(own := (location.states.all == self._old[state]).nonzero()[0]):
                held = {
                    each: self._codec.values(column)[0]
                    for each, column in zip(location.variables, location.columns(own), strict=True)
                }
                slots = [
                    each.value if isinstance(each, Literal) else held.get(each, _UNKNOWN) if each else _UNKNOWN
                    for each in location.block.scope.slots
                ]
                return location.block.scope, cast("list[Holdable]", slots)
        return Scope(), []

    def _head_locations(self) -> list[Location]:
        return [
            location for location in self._states.locations.values() if location.block is self._exploration.program.head
        ]

    def heads(self) -> Indices:
        """The states at which a turn of a chain begins."""
        own = [each.states.all[each.reached.all] for each in self._head_locations()]
        return self._new.take(np.concatenate([np.zeros(0, np.int32), *own]))

    def held(self, states: Indices) -> list[tuple[bool, tuple[Value, ...]]]:
        """For a head, True and each parameter's value, or 0 if that isn't read. For an end, False and its outcome."""
        found: dict[int, tuple[bool, tuple[Value, ...]]] = {
            end: (False, (outcome,)) for end, outcome in self.outcomes.items()
        }
        for location in self._head_locations():
            own = np.isin(self._new[location.states.all], states).nonzero()[0]
            held = dict(zip(location.variables, map(self._codec.values, location.columns(own)), strict=True))
            slots = [held.get(each, [0] * len(own)) for each in cast(Block, location.block).parameters]
            for state, *values in zip(self._new[location.states.all[own]].tolist(), *slots, strict=True):
                found[state] = True, tuple(values)
        return [found[state] for state in states.tolist()]

    @property
    def counts_rolls(self) -> bool:
        """Whether all its weights are counts of equally likely rolls."""
        if self.program.speculates or any(function.speculates for _, function in self._rolling()):
            return False
        return not self.graph.noise and all(each.counted for each in self._exploration.runner.lookups.values())

    def _rolling(self) -> Iterator[tuple[Indices, Function]]:
        """The states that roll, by what they roll."""
        for location in self._states.locations.values():
            exit = None if location.block is None or location.paused else location.block.exit
            if isinstance(exit, Roll) and exit.kind is Kind.CHANCE:
                yield self._new[location.states.all[location.reached.all]], exit.function

    @property
    def is_random(self) -> bool:
        return self._rolled_within or any(self._rolling())

    @property
    def is_decided(self) -> bool:
        """Whether some roll may have a say in which dice another has."""
        totals = row_totals(self.graph)
        return any(function.decided and (totals[states] > 1).any() for states, function in self._rolling())

    def rolls(self, start: int, ends: Iterable[int]) -> int | None:
        """The product of the weights' totals on a way from the start to one of the ends, if all ways have the same."""
        graph, totals, wanted = self.graph, row_totals(self.graph), np.zeros(len(self.graph), bool)
        for states, function in self._rolling():
            if function.refines:
                totals[states] = 1
        totals[graph.kinds == Kind.END], wanted[list(ends)] = 1, True
        edges = Matrix.of_targets(graph)
        parents = edges.reached_from(np.array([start]))
        reached = parents >= 0
        bits = np.array(list(map(math.log2, totals))) if totals.dtype == object else np.log2(totals)
        before = np.concatenate((np.where(reached, parents, len(graph)), [len(graph)]))
        so_far = np.concatenate((bits, [0]))[before]
        while (before < len(graph)).any():  # each pass doubles how far back the sums go
            so_far, before = so_far + so_far[before], before[before]
        own, after = reached[edges.rows], (so_far[:-1] + bits)[edges.rows]
        inner, last = own & (graph.kinds[graph.targets] != Kind.END), own & wanted[graph.targets]
        if not (
            last.any()
            and np.allclose(after[inner], so_far[graph.targets[inner]], 1e-12, 1e-9)
            and np.ptp(after[last]) < 1e-6
        ):
            return None
        path = [int(edges.rows[last.argmax()])]
        while path[-1] != start:
            path.append(int(parents[path[-1]]))
        return math.prod(map(int, totals[path].tolist()))


def censuses(states: States) -> list[Census]:
    """Of each routine, where its arguments make the most states. A tuple has the values of its most varied place."""
    locations: dict[Routine, dict[Block, list[Location]]] = {}
    for location in states.locations.values():
        if location.block and location.block.scope.routine:
            locations.setdefault(location.block.scope.routine, {}).setdefault(location.block, []).append(location)
    found = []
    for routine, blocks in locations.items():
        values: dict[str, int] = {}
        for label, count in (
            pair for own in blocks.values() for location in own for pair in _values(location, routine)
        ):
            values[label] = max(values.get(label, 0), count)
        named = [own for block, own in blocks.items() if set(block.scope.slots).issuperset(block.state)]
        most = max(sum(int(location.reached.all.sum()) for location in own) for own in named or blocks.values())
        found.append(Census(brief(routine.name), most, values))
    return found


def _values(location: Location, routine: Routine) -> Iterator[tuple[str, int]]:
    assert location.block
    labels = dict(zip(location.block.scope.slots, routine.labels, strict=False))
    counts = (len(np.unique(key.all[location.reached.all])) for key in location.index.keys)
    for variable, shape in zip(location.variables, location.shapes, strict=True):
        most = max(next(counts) for _ in sorts(shape))
        if variable in labels:
            yield labels[variable], most
