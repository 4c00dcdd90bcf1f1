"""A graph of states, built a row at a time."""

from __future__ import annotations

from collections.abc import Sequence
from enum import IntEnum
from fractions import Fraction
from typing import NamedTuple

Rational = int | Fraction

ROUNDING = 2.0**-53  # the largest relative error of one step in floats


class Kind(IntEnum):
    """How a state's value comes from its edges."""

    END = 0  # it has none: the value is a payoff
    CHANCE = 1  # one is taken, in proportion to its weight
    SUM = 2  # all are added, each played out on its own
    MAX = 3  # the one with the highest mean is taken
    MIN = 4
    RIDE = 5  # they are the ends of a stretch of play that many states share; see `floats/stretches.py`


class Edge(NamedTuple):
    """A way onward, whose value is `shift + scale * the value of target`. Only CHANCE reads the weight."""

    target: int
    weight: int | float = 1
    shift: Rational = 0
    scale: Rational = 1


class Payoff(NamedTuple):
    """What an END pays. None says that the figure doesn't exist."""

    mean: Rational | None = 0
    variance: Rational | None = 0
    error: float = 0  # how far the mean may be from the true one
    variance_error: float = 0


class Graph:
    """States are numbered from 0. One that is not yet defined is an END that pays 0."""

    def __init__(self) -> None:
        self.kinds: list[Kind] = []
        self.rows: list[Sequence[Edge]] = []
        self.payoffs: dict[int, Payoff] = {}
        self.edge_count = 0
        self.noise = 0.0  # the relative error of the weights. Only with none can an answer be exact

    def __len__(self) -> int:
        return len(self.kinds)

    def add(self) -> int:
        self.kinds.append(Kind.END)
        self.rows.append(())
        return len(self.kinds) - 1

    def define(self, state: int, kind: Kind, edges: Sequence[Edge]) -> int:
        self.edge_count += len(edges) - len(self.rows[state])
        self.kinds[state], self.rows[state] = kind, edges
        return state

    def end(
        self,
        state: int,
        mean: Rational | None = 0,
        variance: Rational | None = 0,
        error: float = 0,
        variance_error: float = 0,
    ) -> int:
        self.payoffs[state] = Payoff(mean, variance, error, variance_error)
        if error or variance_error:
            self.noise = max(self.noise, ROUNDING)
        return state

    def payoff(self, state: int) -> Payoff:
        return self.payoffs.get(state, _NOTHING)

    def targets(self, state: int) -> list[int]:
        return [edge[0] for edge in self.rows[state]]


_NOTHING = Payoff()
