"""A graph of states held in arrays."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import pairwise, repeat
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from diceql.solve.graph import ROUNDING, Edge, Graph, Kind, Rational

_T = TypeVar("_T", bound=np.integer)
Floats = NDArray[np.float64]
Indices = NDArray[np.integer]
Flags = NDArray[np.bool_]

FAINTEST = 1e-150  # a chance that isn't 0 is kept at least this, so that no product of two is lost
_SMALLEST = 1e-300


@dataclass(frozen=True)
class ArrayGraph:
    """State s has the edges from `starts[s]` up to `starts[s + 1]`. With no noise, every float is exact.

    Where the answer must be exact, figures that floats can't hold are Python's own numbers, in arrays of objects.
    Weights, shifts and scales that are all small and whole may be held as such, and then a product may overflow.
    """

    kinds: NDArray[np.int8]
    starts: Indices
    targets: Indices
    weights: Floats  # 1 unless the state is a CHANCE
    shifts: Floats | None  # None for all 0
    scales: Floats | None  # None for all 1
    means: Floats  # of each END's payoff, 0 for other states, and nan where there is none
    variances: Floats | None = None  # likewise; None for all 0
    noise: float = 0.0  # the relative error of any of these numbers
    mean_errors: Floats | None = None
    variance_errors: Floats | None = None

    def __len__(self) -> int:
        return len(self.kinds)

    @property
    def edge_count(self) -> int:
        return len(self.targets)

    @staticmethod
    def of(graph: Graph) -> ArrayGraph:
        edges = [edge for row in graph.rows for edge in row]
        weights: list[float] = []
        for kind, row in zip(graph.kinds, graph.rows, strict=True):
            total = sum([edge[1] for edge in row])
            weights += [edge[1] / total or _SMALLEST for edge in row] if kind is Kind.CHANCE else [1.0] * len(row)
        means, variances, mean_errors, variance_errors = payoffs = np.zeros((4, len(graph)))
        for state, (mean, variance, *errors) in graph.payoffs.items():
            payoffs[:, state] = _float(mean), _float(variance), *errors
        return ArrayGraph(
            np.array(graph.kinds, np.int8),
            np.cumsum([0, *map(len, graph.rows)]),
            np.array([edge[0] for edge in edges], np.int32),
            np.array(weights),
            np.array([_float(edge[2]) for edge in edges]) if any(edge[2] for edge in edges) else None,
            np.array([_float(edge[3]) for edge in edges]) if any(edge[3] != 1 for edge in edges) else None,
            means,
            variances,
            graph.noise + ROUNDING,
            mean_errors,
            variance_errors,
        )

    def listed_weights(self) -> list[float]:
        """Whole numbers, unless there is noise."""
        weights: list[float] = self.weights.tolist()
        return weights if self.noise else list(map(int, weights))

    def rounded(self) -> ArrayGraph:
        """With floats in place of any objects."""
        if all(each is None or each.dtype != object for each in (self.weights, self.shifts, self.scales, self.means)):
            return self
        totals = np.where(self.kinds == Kind.CHANCE, row_totals(self), 1).repeat(np.diff(self.starts))
        weights = np.maximum((self.weights / totals).astype(float), _SMALLEST)
        shifts, scales = (None if each is None else _floats(each) for each in (self.shifts, self.scales))
        means, noise = _floats(self.means), self.noise + 2 * ROUNDING
        return replace(self, weights=weights, shifts=shifts, scales=scales, means=means, noise=noise)

    def rows(self) -> Graph:
        """The same graph for the exact solver. There must be no noise, and the weights must be whole."""
        graph = Graph()
        shifts = repeat(0) if self.shifts is None else exactly(self.shifts).tolist()
        scales = repeat(1) if self.scales is None else exactly(self.scales).tolist()
        edges = list(map(Edge, self.targets.tolist(), self.listed_weights(), shifts, scales))
        graph.kinds = list(map(list(Kind).__getitem__, self.kinds.tolist()))
        graph.rows = [edges[start:stop] for start, stop in pairwise(self.starts.tolist())]
        graph.edge_count = len(edges)
        for state in np.flatnonzero(self.kinds == Kind.END).tolist():
            figures = (self.means[state], 0.0 if self.variances is None else self.variances[state])
            mean, variance = (
                None if isinstance(each, float) and math.isnan(each) else _rational(each) for each in figures
            )
            graph.end(state, mean, variance)
        return graph


def _float(number: Rational | None) -> float:
    if number is None:
        return math.nan
    try:
        rounded = float(number)
    except OverflowError:
        return math.inf
    return math.inf if number and abs(rounded) < _SMALLEST else rounded  # infinity makes every bound fail


def _floats(figures: Floats) -> Floats:
    return np.array(list(map(_float, figures.tolist()))) if figures.dtype == object else figures


def _rational(number: float | Rational) -> Rational:
    return int(number) if number == int(number) else Fraction(number)


def exactly(figures: Floats) -> Floats:
    """As an array of Python's own numbers."""
    if figures.dtype == object:
        return figures
    if np.abs(figures).max(initial=0) < 2**62 and not (figures % 1).any():
        return figures.astype(np.int64).astype(object)
    return np.array(list(map(_rational, figures.tolist())), object)


def row_totals(graph: ArrayGraph) -> Floats:
    """The sum of each state's weights."""
    totals, going = np.zeros(len(graph), np.result_type(graph.weights, float)), np.diff(graph.starts).nonzero()[0]
    totals[going] = np.add.reduceat(graph.weights, graph.starts[going], dtype=totals.dtype)
    return totals


def kept_possible(chances: Floats) -> Floats:
    return np.where(chances > 0, np.maximum(chances, FAINTEST), 0)


def float_bytes(states: int, edges: int) -> int:
    """About the most memory that solving a graph of this size in floats takes."""
    return 500 * states + 90 * edges


def stretches(starts: Indices, lengths: Indices) -> Indices:
    """The indices of runs that begin at `starts`, one run after another."""
    ends = np.cumsum(lengths)
    indices: Indices = np.repeat(starts - (ends - lengths), lengths)
    return indices + np.arange(len(indices))


def distinct(numbers: NDArray[_T]) -> NDArray[_T]:
    """Rising. `numpy.unique` hashes them first, which takes several times as long."""
    numbers = np.sort(numbers)
    return numbers[np.concatenate(([True], numbers[1:] != numbers[:-1]))] if len(numbers) else numbers


def batches(lengths: Indices, most: int) -> Iterator[slice]:
    """Some of these runs at a time: as many as have no more than `most` in all, but at least one."""
    ends, first = lengths.cumsum(), 0
    while first < len(lengths):
        stop = max(first + 1, int(ends.searchsorted(ends[first] - lengths[first] + most, "right")))
        yield slice(first, stop)
        first = stop


def offsets(lengths: Indices) -> Indices:
    """Where each of these runs starts when they are laid end to end, and where the last stops."""
    return np.concatenate(([0], np.cumsum(lengths)), dtype=np.intp)  # `reduceat` takes no wider one in the page
