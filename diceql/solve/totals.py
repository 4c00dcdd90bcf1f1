"""The table of a game whose transitions add amounts. Each state's is a polynomial, made from those after it."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from typing import NamedTuple, TypeVar

import numpy as np

from diceql.limits import Budget
from diceql.solve.answers import Chances
from diceql.solve.floats.arrays import FAINTEST, ArrayGraph, Floats, exactly, kept_possible
from diceql.solve.graph import ROUNDING, Kind, Rational
from diceql.solve.structure import components

_P = TypeVar("_P")

_SPARSEST = 100  # totals that are out of reach, to each different amount; beyond this a polynomial is mostly zeros
_PEAK = 4  # a product's memory, in its results
_LISTED_BYTES = 110  # for each edge and state


class _State(NamedTuple):
    """Its amounts are counted in strides."""

    onward: Mapping[int, Mapping[int, float]]  # for each target, the weight of each amount
    low: int
    length: int
    total: int  # that the weights of its results are out of


class Totals:
    def __init__(self, states: dict[int, _State], stride: Fraction, noise: float, budget: Budget) -> None:
        self._states, self.stride, self._noise, self._budget = states, stride, noise, budget

    @classmethod
    def of(
        cls,
        graph: ArrayGraph,
        payoffs: Mapping[int, Rational],
        start: int,
        choice: Callable[[int], int],
        budget: Budget,
    ) -> Totals | None:
        """None if play can go round a circle, or a state adds up several others."""
        budget.require("the table of this game", memory=_LISTED_BYTES * (graph.edge_count + len(graph)))
        kinds, starts, targets = graph.kinds.tolist(), graph.starts.tolist(), graph.targets.tolist()
        weights = graph.listed_weights()
        shifts = [0] * len(targets) if graph.shifts is None else exactly(graph.shifts).tolist()
        amounts = {*shifts, *payoffs.values()}
        stride = Fraction(
            math.gcd(*(each.numerator for each in amounts)) or 1, math.lcm(*(each.denominator for each in amounts))
        )
        strides, rows = {amount: amount // stride for amount in amounts}, dict[int, dict[int, dict[int, float]]]()
        if Kind.SUM in kinds or max(map(abs, strides.values())) > _SPARSEST * len(amounts):
            return None

        def onward(state: int) -> Iterator[int]:
            budget.tick()
            edges, row = range(starts[state], starts[state + 1]), rows.setdefault(state, {})
            for edge in [edges[choice(state)]] if kinds[state] >= Kind.MAX else edges:
                own, amount = row.setdefault(targets[edge], {}), strides[shifts[edge]]
                own[amount] = own.get(amount, 0) + weights[edge]
            if len(row) > 1 and row.get(state, {}).keys() == {0}:  # a turn that changes nothing is only taken again
                del row[state]
            return iter(row)

        states: dict[int, _State] = {}
        for state, *others in components([start], onward):
            if others or state in (row := rows[state]):
                return None
            if not row:
                states[state] = _State(row, strides[payoffs[state]], 1, 1)
                continue
            later = [(states[target], own) for target, own in row.items()]
            low = min([each.low + min(own) for each, own in later])
            stop = max([each.low + each.length + max(own) for each, own in later])
            total = 1 if graph.noise else int(_weight(row)) * math.lcm(*[each.total for each, _ in later])
            states[state] = _State(row, low, stop - low, total)
        return cls(states, stride, graph.noise, budget)

    @property
    def exact_seconds(self) -> float:
        if self._noise:
            return math.inf
        sizes = ((len(each.onward) * each.length, each.total.bit_length()) for each in self._states.values())
        return sum(5e-6 + terms * (1e-7 + bits * 1e-10) for terms, bits in sizes)

    def _start(self, one: _P, step: Callable[[_State, Mapping[int, _P]], _P], size: Callable[[_State], float]) -> _P:
        """The polynomial of the start, which comes last. Each other is let go once nothing more needs it."""
        needs = Counter(target for state in self._states.values() for target in state.onward)
        found, held = dict[int, _P](), 0.0
        for number, state in self._states.items():
            self._budget.require("this table", memory=held + _PEAK * size(state))
            found[number], held = step(state, found) if state.onward else one, held + size(state)
            for target in state.onward:
                needs[target] -= 1
                if not needs[target]:
                    held -= size(self._states[target])
                    del found[target]
        return found.popitem()[1]

    def _by_total(self, weights: list[float]) -> dict[int, float]:
        low = next(reversed(self._states.values())).low
        return {total: weight for total, weight in enumerate(weights, low) if weight}

    def exact(self) -> Chances:
        """Keyed by the totals, in strides."""
        from flint import fmpz_poly

        def step(state: _State, found: Mapping[int, fmpz_poly]) -> fmpz_poly:
            result, common = fmpz_poly(), state.total // int(_weight(state.onward))
            for target, own in state.onward.items():
                later = self._states[target]
                kernel = fmpz_poly(list(map(int, _dense(own)))) * (common // later.total)
                result += (found[target] * kernel).left_shift(later.low + min(own) - state.low)
            return result

        start = self._start(fmpz_poly([1]), step, lambda state: state.length * (40 + state.total.bit_length() / 8))
        total = next(reversed(self._states.values())).total
        return Chances(self._by_total(list(map(int, start.coeffs()))), total, {})

    def in_floats(self) -> Chances:
        """Keyed likewise. Nothing is subtracted, so each step adds a known share to the relative error."""

        def step(state: _State, found: Mapping[int, tuple[Floats, float]]) -> tuple[Floats, float]:
            result, weight, rounding = np.zeros(state.length), _weight(state.onward), 0.0
            for target, own in state.onward.items():
                first = self._states[target].low + min(own) - state.low
                shares = [each and max(each / weight, FAINTEST) for each in _dense(own)]
                part = np.convolve(found[target][0], shares)
                result[first : first + len(part)] += part
                rounding = max(rounding, found[target][1])
            terms = sum(map(len, state.onward.values()))
            rounding += (2 * terms + 4) * ROUNDING + 2 * self._noise
            return kept_possible(result), rounding

        chances, rounding = self._start((np.ones(1), 0.0), step, lambda state: 100 + 8 * state.length)
        floor = 2 * FAINTEST * sum(state.length * len(state.onward) for state in self._states.values())
        weights = self._by_total(chances.tolist())
        return Chances(weights, 1.0, {total: 1.1 * rounding * chance + floor for total, chance in weights.items()})


def _weight(row: Mapping[int, Mapping[int, float]]) -> float:
    return sum([sum(own.values()) for own in row.values()])


def _dense(weights: Mapping[int, float]) -> list[float]:
    return [weights.get(amount, 0) for amount in range(min(weights), max(weights) + 1)]
