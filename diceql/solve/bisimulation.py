"""Proves options equal by their shape, where floats can only say that they are close."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from diceql.limits import Budget
from diceql.solve.graph import Edge, Kind, Rational

Row = tuple[int, Sequence[Edge], Rational | None]  # a state's kind, its edges, and its payoff if it is an END


class Bisimulation:
    """Two states are worth the same if their edges pair off, with equal figures, into states that are so in turn.

    `row` gives None for a state whose figures are not exact. `guess` at a state's value only suggests the pairs.
    """

    def __init__(self, row: Callable[[int], Row | None], guess: Callable[[int], float], budget: Budget, size: int):
        self._row, self._guess, self._budget = row, guess, budget
        self._equal: set[tuple[int, int]] = set()
        self._spare = size  # pairs that may still be tried in vain, so that failing never costs more than solving

    def ties(self, state: int, options: Sequence[int]) -> bool:
        if not (row := self._row(state)):
            return False
        first, *others = (row[1][option] for option in options)
        waiting, assumed = [(first, other) for other in others], set[tuple[int, int]]()
        while waiting and self._spare > 0:
            one, other = waiting[-1]
            if one[2:] != other[2:]:
                break
            pair = min(one.target, other.target), max(one.target, other.target)
            known = pair[0] == pair[1] or pair in assumed or pair in self._equal
            if (paired := [] if known else self._paired(*pair)) is None:
                break
            assumed.add(pair)
            waiting[-1:] = paired
        if waiting:
            self._spare -= len(assumed)
            return False
        self._budget.keep("comparing these options", 150 * len(assumed - self._equal))
        self._equal |= assumed
        return True

    def _paired(self, state: int, other: int) -> list[tuple[Edge, Edge]] | None:
        self._budget.tick()
        mine, theirs = self._row(state), self._row(other)
        if not (mine and theirs) or mine[::2] != theirs[::2] or len(mine[1]) != len(theirs[1]):
            return None
        pairs = list(zip(sorted(mine[1], key=self._order), sorted(theirs[1], key=self._order), strict=True))
        if mine[0] == Kind.CHANCE:
            total, others = (sum(edge.weight for edge in edges) for edges in (mine[1], theirs[1]))
            if any(one.weight * others != other.weight * total for one, other in pairs):
                return None
        return pairs

    def _order(self, edge: Edge) -> tuple[float | Rational, ...]:
        return float(f"{self._guess(edge.target):.10g}"), *edge[1:]
