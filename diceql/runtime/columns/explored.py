"""What an exploration has found: a graph, and what its states stand for."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from diceql.core.nodes import Choose, Node
from diceql.runtime.columns.data.column import Column, Palette, leaves
from diceql.runtime.columns.states.stations import Rows, States, joined
from diceql.runtime.columns.states.steps import Arrivals
from diceql.solve.floats.arrays import ArrayGraph, Indices, offsets
from diceql.solve.floats.sparse import Matrix
from diceql.solve.graph import Kind
from diceql.values.plain import Value, whole_numbers

LOST = 0  # the END of whatever cut rolls leave out


class Explored:
    """The graph's payoffs are all 0. It has only states that play can reach, under new numbers."""

    def __init__(
        self,
        states: States,
        rows: list[Rows],
        decisions: list[tuple[Arrivals, Indices]],
        palette: Palette,
        arithmetic: bool,
        logical: bool,
    ) -> None:
        self._states, self._palette, self.arithmetic, self.logical = states, palette, arithmetic, logical
        self._decisions = decisions
        self._old = np.concatenate([each.states for each in rows])
        self._new = np.full(len(states), -1, np.int32)
        self._new[self._old] = np.arange(len(self._old))
        sizes = [len(each.targets) for each in rows]
        self.graph = ArrayGraph(
            np.concatenate([each.kinds for each in rows], dtype=np.int8),
            offsets(np.concatenate([each.lengths for each in rows])),
            np.concatenate([self._new[each.targets] for each in rows]),
            np.concatenate([each.weights for each in rows]),
            joined([each.shifts for each in rows], sizes, 0.0),
            joined([each.scales for each in rows], sizes, 1.0),
            np.zeros(len(self._old)),
            noise=max(each.noise for each in rows),
        )
        self.is_cut = bool((self.graph.targets == LOST).any())
        self.outcomes: dict[int, Value] = {}
        for station in states.stations:
            if station.point is None and station.shapes:
                own = station.states.all[self._new[station.states.all] >= 0]
                self.outcomes.update(
                    zip(self._new[own].tolist(), palette.values(states.columns(station, own)[0]), strict=True)
                )

    def farthest(self) -> int:
        """At least the size of every whole number in a state."""
        keys = (key for each in self._states.stations for key in self._states.keys(each, each.states.all))
        coded = whole_numbers(tuple(self._palette.coded))
        return max([0, *map(abs, coded), *(int(np.abs(key).max(initial=0)) for key in keys)])

    def state_of(self, body: Node, arguments: Sequence[Value]) -> int | None:
        found = self._states.find(body, arguments, self._palette)
        return None if found is None or self._new[found] < 0 else int(self._new[found])

    @cached_property
    def _by_decision(self) -> tuple[States, Indices]:
        """The decisions as states of their own, and for each of those a state of the graph."""
        decisions, pairs = States(), []
        for (point, names, columns, _, _), own in self._decisions:
            numbers = decisions.number(decisions.station(point, names, columns), leaves(columns), len(own))
            pairs.append((numbers, self._new[own]))
        states = np.full(len(decisions), -1, np.int32)
        for numbers, own in pairs:
            states[numbers[own >= 0]] = own[own >= 0]
        return decisions, states

    def state_deciding(self, decision: Choose, values: Sequence[Value]) -> int | None:
        decisions, states = self._by_decision
        found = decisions.find(decision, values, self._palette)
        return None if found is None or states[found] < 0 else int(states[found])

    def held_at(self, state: int) -> tuple[object, dict[int, Value]]:
        """The state's point, which is its decision if it makes one, and the values in its slots."""
        old = self._old[[state]]
        station = self._states.stations[self._states.homes.all[old[0]]]
        point, names, row = station.point, station.names, 0
        columns: Sequence[Column] = self._states.columns(station, old)
        for decision, own in self._decisions if self.graph.kinds[state] >= Kind.MAX else ():
            if old[0] in own:
                (point, names, columns, _, _), row = decision, int(np.argmax(own == old[0]))
        values = (self._palette.values(column)[row] for column in columns)
        return point, {name: value for name, value in zip(names, values, strict=False) if isinstance(name, int)}

    def rolls_alike(self, start: int) -> bool:
        """Whether every way from the start to an end has the same number of equally likely rolls."""
        graph = self.graph
        edges = Matrix(graph.starts, graph.targets, graph.weights, len(graph))
        before, bits = edges.reached_from(np.array([start])), np.log2(np.maximum(edges.row_sums(graph.weights), 1))
        reached = before >= 0
        before = np.concatenate((np.where(reached, before, len(graph)), [len(graph)]))
        so_far = np.concatenate((bits, [0]))[before]
        while (before < len(graph)).any():  # each pass doubles how far back the sums go
            so_far, before = so_far + so_far[before], before[before]
        ending, own = graph.kinds[graph.targets] == Kind.END, reached[edges.rows]
        after = (so_far[:-1] + bits)[edges.rows]
        inner = own & ~ending
        return (
            bool(np.allclose(after[inner], so_far[graph.targets[inner]], 1e-12) and np.ptp(after[own & ending]) < 1e-6)
            if (own & ending).any()
            else False
        )
