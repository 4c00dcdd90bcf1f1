"""Exact answers. It solves only what a question reaches, and keeps that, so the graph may grow between questions."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from typing import NamedTuple

from diceql.limits import Budget, magnitude
from diceql.solve.answers import Chances, Figure
from diceql.solve.exact import play
from diceql.solve.exact.arithmetic import Arithmetic, plain
from diceql.solve.exact.moments import Moments, Values
from diceql.solve.faults import SolveError, Trapped
from diceql.solve.graph import Graph, Kind
from diceql.solve.structure import components

EDGE_SECONDS, STATE_SECONDS = 1.5e-6, 5e-6  # no exact solve takes less
LONGEST_SECONDS = 20.0  # an estimate is followed no further


class ExactSolver:
    """`choices` gives the option to take in each state, in place of the best."""

    def __init__(self, graph: Graph, budget: Budget, choices: Callable[[int], int] | None = None) -> None:
        self._graph, self._budget, self._choices = graph, budget, choices
        self._arithmetic = Arithmetic(graph.edge_count, budget)
        self._moments = Moments(graph, self._arithmetic)
        self._settled: set[int] = set()

    def _settle(self, start: int) -> None:
        moments = self._moments
        for part in components([start], self._targets if self._choices else self._graph.targets, self._settled):
            self._budget.tick()
            if self._choices:
                moments.settle_means(part)
            else:
                play.settle(moments, part)
            moments.keep(moments.means, part)
            self._settled.update(part)

    def _targets(self, state: int) -> list[int]:
        if self._graph.kinds[state] >= Kind.MAX:
            self._moments.policy[state] = self.choice(state)
        return self._moments.targets(state)

    def mean(self, state: int) -> Fraction:
        self._settle(state)
        return plain(self._moments.means[state])

    def variance(self, state: int) -> Fraction:
        self._settle(state)
        return plain(self._moments.variance(state))

    def worths(self, state: int) -> list[Figure]:
        return [edge.shift + edge.scale * self.mean(edge.target) for edge in self._graph.rows[state]]

    def choice(self, state: int) -> int:
        if self._choices:
            return self._choices(state)
        self._settle(state)
        return self._moments.policy[state]

    def endings(self, start: int) -> Chances:
        resting = self._resting(start)
        for part, _ in resting:
            if self._graph.kinds[part[0]] is not Kind.END:
                raise Trapped(part[0])
        return self._arithmetic.chances({part[0]: chance for part, chance in resting})

    def long_run(self, start: int) -> Chances:
        shares: Values = {}
        for part, chance in self._resting(start):
            visits = self._visits(part, {part[0]: self._arithmetic.one}, until=part[0])
            share = chance / sum(visits.values())
            shares.update({state: count * share for state, count in visits.items()})
        return self._arithmetic.chances(shares)

    def _weighted(self, state: int) -> tuple[list[tuple[int, int]], int]:
        if self._graph.kinds[state] is Kind.SUM:
            raise SolveError(state)
        pairs, total = self._moments.weighted(state)
        return [(edge[0], weight) for weight, edge in pairs] or [(state, 1)], total

    def _resting(self, start: int) -> list[tuple[list[int], Fraction]]:
        """The parts that nothing leads out of, each with the chance of coming to rest there."""
        arithmetic, resting = self._arithmetic, []
        arriving: dict[int, list[tuple[int, Fraction]]] = {start: [(1, arithmetic.one)]}
        for part in reversed(list(components([start], self._targets))):
            self._budget.tick()
            visits = {state: arithmetic.average(arriving.pop(state, ()), 1) for state in part}
            targets = {target for state in part for target in self._moments.targets(state)}
            if targets <= visits.keys():
                resting.append((part, sum(visits.values(), arithmetic.zero)))
                continue
            if part[0] in targets:
                visits = self._visits(part, visits)
            self._moments.keep(visits, part)
            for state, count in visits.items():
                pairs, total = self._weighted(state)
                each = count / total
                for target, weight in pairs:
                    if target not in visits:
                        arriving.setdefault(target, []).append((weight, each))
        return resting

    def _visits(self, part: list[int], entering: Values, until: int | None = None) -> Values:
        """How often each state is visited, before the part is left or `until` is returned to."""
        arithmetic = self._arithmetic
        rows: dict[int, Values] = {state: {} for state in part}
        for state in part:
            pairs, total = self._weighted(state)
            for target, weight in pairs:
                if target in rows and target != until:
                    rows[target][state] = rows[target].get(state, 0) + arithmetic.ratio(weight, total)
        return arithmetic.solve(rows, {state: entering.get(state, arithmetic.zero) for state in part})

    def after(self, start: int, steps: int) -> Chances:
        rows = {state: self._weighted(state) for part in components([start], self._targets) for state in part}
        common = math.lcm(*(total for _, total in rows.values()))
        whole = {
            state: [(target, weight * (common // total)) for target, weight in pairs]
            for state, (pairs, total) in rows.items()
        }
        edges, bits = sum(map(len, whole.values())), magnitude(steps) * math.log2(common)
        self._budget.require(f"the exact chances after {steps:,} steps", memory=len(rows) * bits / 4)
        weights, seen, step = {start: 1}, dict[int, int](), 0
        if common > 1:
            seconds = magnitude(steps) * edges * (3e-8 + bits * 2e-11)
            self._budget.require(f"the exact chances after {steps:,} steps", seconds=seconds)
        while step < steps:
            self._budget.tick()
            if common == 1:  # with no chance in it, the walk comes round, and whole rounds can be skipped
                (state,) = weights
                if state in seen:
                    steps = step + (steps - step) % (step - seen[state])
                    seen.clear()
                    continue
                seen[state] = step
            following: dict[int, int] = {}
            for state, held in weights.items():
                for target, weight in whole[state]:
                    following[target] = following.get(target, 0) + held * weight
            weights, step = following, step + 1
        return Chances(weights, sum(weights.values()), {})


class Outline(NamedTuple):
    """What the cost of solving a graph depends on."""

    kinds: Sequence[int]
    targets: Callable[[int], Sequence[int]]
    totals: Sequence[float]  # of each state's weights
    parts: Iterable[Sequence[int]]  # strongly connected, each after those that it leads to

    @classmethod
    def of(cls, graph: Graph, start: int | None = None) -> Outline:
        """Of what the start leads to, or else of it all."""
        totals = [sum([edge[1] for edge in row]) for row in graph.rows]
        return cls(
            graph.kinds,
            graph.targets,
            totals,
            components(range(len(graph)) if start is None else [start], graph.targets),
        )


def exact_seconds(outline: Outline, budget: Budget, most: float = math.inf) -> float:
    """About how long the exact means take, judged by the graph's size and shape alone."""
    kinds, targets, totals, parts = outline
    bits, seconds = [0.0] * len(kinds), 0.0  # of each state's denominator
    for part in parts:
        budget.tick()
        own, later, edges = 0.0, 0.0, 0
        for state in part:
            if onward := targets(state):
                own, edges = own + math.log2(totals[state]), edges + len(onward)
                later = max(later, *map(bits.__getitem__, onward))
        for state in part:
            bits[state] = size = own + later
        once = edges * (EDGE_SECONDS + size * 1e-10) + len(part) * (STATE_SECONDS + size**1.4 * 3e-10)
        if len(part) > 1:
            tries = 4 if any(kinds[state] >= Kind.MAX for state in part) else 1
            once *= tries * (3 + math.sqrt(len(part)) / 4)
        seconds += once
        if seconds > min(most, LONGEST_SECONDS):
            return math.inf
    return seconds
