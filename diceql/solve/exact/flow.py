"""Where a chain with no circle ends. Whole numbers over one growing denominator need no reducing on the way."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence

from diceql.limits import Budget, table_bytes
from diceql.solve.answers import Chances

_MOST_BITS = 64  # by which the totals of a level may be unlike; beyond that they are better kept as fractions
_BIT_SECONDS = 5e-10  # for each edge, with the reducing at the end


def flow(
    starts: Sequence[int], targets: Sequence[int], weights: Sequence[int], start: int, seconds: float, budget: Budget
) -> Chances | None:
    """State s has the edges from `starts[s]` up to `starts[s + 1]`. None where fractions have to do it,
    or its estimate is over so many `seconds`.
    """
    levels = _levels(starts, targets, start, budget)
    if levels is None:
        return None
    held, denominators = {start: (1, 0)}, [1]  # each state's weight, and the level whose denominator it is over
    scales = dict[int, int]()

    def taken(state: int) -> int:
        weight, level = held.pop(state)
        if level not in scales:
            scales[level] = denominators[-1] // denominators[level]
        return weight * scales[level]

    plans, bits = [], 0
    for level in levels:
        going = [state for state in level if starts[state] < starts[state + 1]]
        totals = [sum(weights[starts[state] : starts[state + 1]]) for state in going]
        if (common := math.lcm(*set(totals))).bit_length() > _MOST_BITS + max(totals, default=0).bit_length():
            return None
        bits += common.bit_length()
        seconds -= len(going) * len(targets) / len(starts) * bits * _BIT_SECONDS
        if seconds < 0:
            return None
        plans.append((going, totals, common))
    for going, totals, common in plans:
        budget.require("this table", memory=table_bytes(len(held) + len(denominators), denominators[-1].bit_length()))
        arriving = defaultdict[int, int](int)
        for state, total in zip(going, totals, strict=True):
            budget.tick()
            each = taken(state) * (common // total)
            for edge in range(starts[state], starts[state + 1]):
                arriving[targets[edge]] += each * weights[edge]
        denominators.append(denominators[-1] * common)
        scales.clear()
        for state, weight in arriving.items():
            held[state] = (weight + taken(state) if state in held else weight), len(denominators) - 1
    ends, divisor = dict[int, int](), denominators[-1]
    for state in list(held):
        budget.tick()
        ends[state] = taken(state)
        divisor = math.gcd(divisor, ends[state])
    return Chances({state: weight // divisor for state, weight in ends.items()}, denominators[-1] // divisor, {})


def _levels(starts: Sequence[int], targets: Sequence[int], start: int, budget: Budget) -> list[list[int]] | None:
    """The states that the start reaches, each in a level after all that lead to it."""
    waiting, reached = [0] * len(starts), [start]
    waiting[start] = 1
    for state in reached:
        for target in targets[starts[state] : starts[state + 1]]:
            if not waiting[target]:
                reached.append(target)
            waiting[target] += 1
    if waiting[start] > 1:
        return None
    levels = [[start]]
    while levels[-1]:
        budget.tick()
        levels.append([])
        for state in levels[-2]:
            for target in targets[starts[state] : starts[state + 1]]:
                waiting[target] -= 1
                if not waiting[target]:
                    levels[-1].append(target)
    return levels if sum(map(len, levels)) == len(reached) else None
