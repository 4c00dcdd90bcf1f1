"""A sparse matrix. Large ones use scipy where it is installed; the rest need only numpy."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cache, cached_property, partial
from importlib.util import find_spec
from itertools import pairwise
from operator import mul
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from diceql.limits import Budget, Limits
from diceql.solve.elimination import eliminate
from diceql.solve.floats.arrays import ArrayGraph, Flags, Floats, Indices, offsets, stretches
from diceql.solve.floats.layers import RUN_COST, layers, pieces
from diceql.solve.floats.peeling import Solve, iterated, peeled
from diceql.solve.structure import components

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_FEW_PASSING = 8  # with less than one row in so many, leading past them saves too little
_SMALL_PART, _NARROW = 1000, 16  # a part with more rows, and entries further from the diagonal, would fill in
_SCIPY_ENTRIES = 10_000  # below this, loading scipy takes longer than doing without


@cache
def _has_scipy() -> bool:
    return find_spec("scipy") is not None


def is_large(entries: int) -> bool:
    return entries > _SCIPY_ENTRIES


def layer_cost(with_scipy: int) -> int:
    """In edges that are solved the other way, which is far slower without scipy."""
    return with_scipy if _has_scipy() else 1 + with_scipy // 25


def parts_of(starts: Indices, columns: Indices, budget: Budget | None = None) -> Indices:
    """The number of each row's strongly connected part. No entry leads to a higher number."""
    parts, large = np.arange(len(starts) - 1, dtype=np.int32), is_large(len(columns))
    if large and _has_scipy():
        from diceql.solve.floats.factoring import ordered_parts

        return ordered_parts(starts, columns, budget)
    budget = budget or Budget(Limits(math.inf, math.inf))
    rising = (columns[own] >= rows.repeat(lengths) for rows, lengths, own in pieces(range(len(parts)), starts))
    if all(each.all() for each in rising):
        return parts[::-1].copy()
    if large and (found := layers(starts, columns, budget, parts)):  # its only circles are of one state
        parts[np.concatenate(found[::-1])] = parts.copy()
        return parts
    ends, targets, numbers = starts.tolist(), np.ascontiguousarray(columns).data, parts.data
    for number, part in enumerate(components(range(len(parts)), lambda row: targets[ends[row] : ends[row + 1]])):
        for row in part:
            numbers[row] = number
        if not number & 255:
            budget.tick()
    return parts


class _Core(NamedTuple):
    """The rows of a square matrix that have to be solved together."""

    matrix: Matrix  # among them
    rows: Indices
    onward: Matrix  # from every row to them
    passing: Indices  # the rows with one entry, which it leads past


class Matrix:
    """Row r has the entries from `starts[r]` up to `starts[r + 1]`. A column may come twice in a row."""

    def __init__(self, starts: Indices, columns: Indices, values: Floats, width: int, large: bool = False) -> None:
        self.starts, self.columns = starts.astype(np.int32, copy=False), columns.astype(np.int32, copy=False)
        self.values, self.width, self.height = values, width, len(starts) - 1
        self.uses_scipy = (large or is_large(len(columns))) and _has_scipy()
        self._solve: Solve | None = None

    @classmethod
    def of_targets(cls, graph: ArrayGraph) -> Matrix:
        """For questions about which states lead to which."""
        return cls(graph.starts, graph.targets, np.zeros(graph.edge_count), len(graph))

    @cached_property
    def for_scipy(self) -> csr_array[np.float64, tuple[int, int]]:
        from scipy.sparse import csr_array

        return csr_array((self.values, self.columns, self.starts), shape=(self.height, self.width))

    @cached_property
    def lengths(self) -> Indices:
        return np.diff(self.starts)

    @property
    def rows(self) -> Indices:
        """The row of each entry."""
        return np.repeat(np.arange(self.height, dtype=np.int32), self.lengths)

    def having(self, values: Floats) -> Matrix:
        return Matrix(self.starts, self.columns, values, self.width, self.uses_scipy)

    def __matmul__(self, vector: Floats) -> Floats:
        """Or with several, as columns."""
        if self.uses_scipy:
            return np.asarray(self.for_scipy @ vector)
        return self.row_sums((self.values * vector[self.columns].T).T)

    def row_sums(self, entries: Floats) -> Floats:
        sums, filled = np.zeros((self.height, *entries.shape[1:])), self.lengths > 0
        if len(entries):
            sums[filled] = np.add.reduceat(entries, self.starts[:-1][filled])
        return sums

    def take(self, rows: Indices) -> Matrix:
        if self.uses_scipy:
            taken = self.for_scipy[rows]
            return Matrix(taken.indptr, taken.indices, taken.data, self.width, large=True)
        entries = stretches(self.starts[rows], self.lengths[rows])
        return Matrix(offsets(self.lengths[rows]), self.columns[entries], self.values[entries], self.width)

    def only(self, entries: Flags) -> Matrix:
        if entries.all():
            return self
        kept = entries.nonzero()[0]
        return Matrix(kept.searchsorted(self.starts), self.columns[kept], self.values[kept], self.width)

    def transposed(self) -> Matrix:
        turned = self._turned()
        if "parts" in vars(self):
            turned.parts = self.parts.max(initial=0) - self.parts
        return turned

    def _turned(self) -> Matrix:
        if self.uses_scipy:
            turned = self.for_scipy.tocsc()
            return Matrix(turned.indptr, turned.indices, turned.data, self.height)
        order = np.argsort(self.columns, kind="stable")
        starts = offsets(np.bincount(self.columns, minlength=self.width))
        return Matrix(starts, self.rows[order], self.values[order], self.height)

    def onward(self) -> list[list[int]]:
        columns = self.columns.tolist()
        return [columns[start:stop] for start, stop in pairwise(self.starts.tolist())]

    @cached_property
    def parts(self) -> Indices:
        return parts_of(self.starts, self.columns)

    def by_parts(self) -> Iterator[list[int]]:
        """The rows of each part."""
        order = np.argsort(self.parts).tolist()
        return (order[first:stop] for first, stop in pairwise(offsets(np.bincount(self.parts)).tolist()))

    def reached_from(self, roots: Indices) -> Indices:
        """For each row that the roots lead to, the row before it on a shortest way; else a number below 0."""
        size = self.height
        if self.uses_scipy:
            from scipy.sparse.csgraph import breadth_first_order

            columns = np.concatenate((self.columns, roots), dtype=np.int32)
            starts = np.concatenate((self.starts, [len(columns)]))
            rooted = Matrix(starts, columns, np.zeros(len(columns)), size + 1)
            return breadth_first_order(rooted.for_scipy, size)[1][:size]
        onward, before, found = self.onward(), [-1] * size, roots.tolist()
        for root in found:
            before[root] = size
        for row in found:
            for column in onward[row]:
                if before[column] < 0:
                    before[column] = row
                    found.append(column)
        return np.array(before)

    @cached_property
    def resting(self) -> Flags:
        """The rows in parts that nothing leads out of."""
        left, sources = np.zeros(self.height, bool), self.parts.repeat(self.lengths)
        left[sources[sources != self.parts.take(self.columns)]] = True
        return ~left[self.parts]

    @property
    def has_trap(self) -> bool:
        """Whether some rows lead only to each other."""
        core = self._core.matrix if self._core else self
        return bool(core.lengths[core.resting].any())

    @cached_property
    def _core(self) -> _Core | None:
        """Under a policy a decision only passes on its option's value, and the other options are led to by nothing."""
        single = np.flatnonzero(self.lengths == 1)
        passing = single[self.lengths.take(self.columns.take(self.starts.take(single))) != 1]
        if len(passing) * _FEW_PASSING < self.height:
            return None
        heirs, shares, used = np.arange(self.height, dtype=np.int32), np.ones(self.height), np.zeros(self.height, bool)
        heirs[passing], shares[passing] = self.columns[self.starts[passing]], self.values[self.starts[passing]]
        columns, values = heirs.take(self.columns), self.values * shares.take(self.columns)
        used[columns] = True
        rows, numbers = np.flatnonzero(used), np.cumsum(used, dtype=np.int32) - 1
        onward = Matrix(self.starts, numbers.take(columns), values, len(rows), self.uses_scipy)
        return _Core(onward.take(rows), rows, onward, passing)

    def solver(self, budget: Budget) -> Solve:
        """What gives x for b in x = b + self @ x, nearly. It gives nan where there is no one answer."""
        if self._core:
            return partial(self._solve_by_core, self._core, self._core.matrix._factored(budget))
        return self._factored(budget)

    def _solve_by_core(self, core: _Core, solve: Solve, constants: Floats) -> Floats:
        passed = np.zeros(self.height)
        passed[core.passing] = constants[core.passing]
        sums = constants + self @ passed
        return sums + core.onward @ solve(sums[core.rows])

    def _factored(self, budget: Budget) -> Solve:
        if self.uses_scipy:
            from diceql.solve.floats.factoring import factor

            self._solve = self._solve or factor(self.for_scipy, self.parts, budget)
        elif is_large(len(self.columns)):
            self._solve = self._solve or self.by_layers(budget)
        return self._solve or partial(self._solve_plainly, budget)

    def by_layers(self, budget: Budget) -> Solve:
        """Without scipy."""
        if not (found := layers(self.starts, self.columns, budget, self.parts, layer_cost(RUN_COST))):
            return partial(self._solve_plainly, budget)
        runs, places = [], np.full(self.height, -1, np.int32)
        for states in reversed(found):
            rows, places[states] = self.take(states), np.arange(len(states))
            columns, places[states] = places.take(rows.columns), -1
            inner = Matrix(rows.starts, columns, rows.values, len(states)).only(columns >= 0)
            with np.errstate(divide="ignore"):
                within = peeled(inner.rows, inner.columns, inner.values, self.parts[states])
            runs.append((states, rows, within or partial(inner._solve_plainly, budget)))

        def solve(constants: Floats) -> Floats:
            values = np.zeros(len(constants))
            for states, rows, within in runs:
                budget.tick()
                values[states] = within(constants[states] + rows @ values)
            return values

        return solve

    def _solve_plainly(self, budget: Budget, constants: Floats) -> Floats:
        starts, columns, values = self.starts.tolist(), self.columns.data, np.ascontiguousarray(self.values).data
        answer = [0.0] * self.height
        given: list[float] = constants.tolist()
        looped, known = set(self.rows[self.rows == self.columns].tolist()), answer.__getitem__
        if not looped and self.parts.max(initial=0) == self.height - 1:
            for batch in budget.paced(np.argsort(self.parts).tolist()):
                for row in batch:
                    total = given[row]
                    for entry in range(starts[row], starts[row + 1]):
                        total += values[entry] * answer[columns[entry]]
                    answer[row] = total
            return np.array(answer)
        for part in self.by_parts():
            budget.tick()
            sums = {}  # from the parts before, since this one's answers are still 0
            for row in part:
                first, stop = starts[row], starts[row + 1]
                sums[row] = given[row] + sum(map(mul, values[first:stop], map(known, columns[first:stop])))
            try:
                found = self._solve_part(sums, budget) if len(part) > 1 or part[0] in looped else sums
            except (ZeroDivisionError, np.linalg.LinAlgError):
                return np.full(self.height, np.nan)
            for row, value in found.items():
                answer[row] = value
        return np.array(answer)

    def _solve_part(self, sums: dict[int, float], budget: Budget) -> dict[int, float]:
        if len(sums) > _SMALL_PART:
            part = np.array(sorted(sums))
            taken = self.take(part)
            places = part.searchsorted(taken.columns).clip(max=len(part) - 1)
            inner = Matrix(taken.starts, places, taken.values, len(part)).only(part[places] == taken.columns)
            if np.median(np.abs(inner.rows - inner.columns)) > _NARROW:
                with np.errstate(all="ignore"):
                    found = iterated(inner.__matmul__, np.array([sums[row] for row in part.tolist()]), budget)
                return dict(zip(part.tolist(), found.tolist(), strict=True))
        rows: dict[int, dict[int, float]] = {row: {} for row in sums}
        for row, shares in rows.items():
            own = slice(self.starts[row], self.starts[row + 1])
            for column, value in zip(self.columns[own].tolist(), self.values[own].tolist(), strict=True):
                if column in rows:
                    shares[column] = shares.get(column, 0.0) + value
        return eliminate(rows, sums, _solve_densely, budget)


def _solve_densely(matrix: list[list[float]], constants: list[float]) -> list[float]:
    return list(map(float, np.linalg.solve(np.array(matrix, float), constants)))
