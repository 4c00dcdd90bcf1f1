"""A sparse matrix. Large ones use scipy where it is installed; the rest need only numpy."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache, cached_property, partial
from importlib.util import find_spec
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from diceql.limits import Budget
from diceql.solve.elimination import eliminate
from diceql.solve.floats.arrays import ArrayGraph, Flags, Floats, Indices, offsets, stretches
from diceql.solve.structure import components

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Solve = Callable[[Floats], Floats]

_FEW_PASSING = 8  # with less than one row in so many, leading past them saves too little
_SCIPY_ENTRIES = 10_000  # below this, loading scipy takes longer than doing without


@cache
def _has_scipy() -> bool:
    return find_spec("scipy") is not None


def is_large(entries: int) -> bool:
    """Whether a matrix of this size is worked on with scipy."""
    return entries > _SCIPY_ENTRIES and _has_scipy()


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
        self.is_large = large or is_large(len(columns))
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
        return Matrix(self.starts, self.columns, values, self.width, self.is_large)

    def __matmul__(self, vector: Floats) -> Floats:
        """Or with several, as columns."""
        if self.is_large:
            return np.asarray(self.for_scipy @ vector)
        return self.row_sums((self.values * vector[self.columns].T).T)

    def row_sums(self, entries: Floats) -> Floats:
        sums, filled = np.zeros((self.height, *entries.shape[1:])), self.lengths > 0
        if len(entries):
            sums[filled] = np.add.reduceat(entries, self.starts[:-1][filled])
        return sums

    def take(self, rows: Indices) -> Matrix:
        if self.is_large:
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
        if self.is_large:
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
        """The number of each row's strongly connected part. No entry leads to a higher number."""
        if self.is_large:
            from diceql.solve.floats.factoring import ordered_parts

            return ordered_parts(self.starts, self.columns)
        parts = np.zeros(self.height, np.int32)
        for number, part in enumerate(components(range(self.height), self.onward().__getitem__)):
            parts[part] = number
        return parts

    def by_parts(self) -> Iterator[list[int]]:
        """The rows of each part."""
        order = np.argsort(self.parts).tolist()
        return (order[first:stop] for first, stop in pairwise(offsets(np.bincount(self.parts)).tolist()))

    def reached_from(self, roots: Indices) -> Indices:
        """For each row that the roots lead to, the row before it on a shortest way; else a number below 0."""
        size = self.height
        if self.is_large:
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
        onward = Matrix(self.starts, numbers.take(columns), values, len(rows), self.is_large)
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
        if not self.is_large:
            return lambda constants: self._solve_plainly(constants, budget)
        from diceql.solve.floats.factoring import factor

        self._solve = self._solve or factor(self.for_scipy, self.parts, budget)
        return self._solve

    def _solve_plainly(self, constants: Floats, budget: Budget) -> Floats:
        starts, columns, values = self.starts.tolist(), self.columns.tolist(), self.values.tolist()
        answer: list[float] = constants.tolist()
        for part in self.by_parts():
            budget.tick()
            rows: dict[int, dict[int, float]] = {row: {} for row in part}
            for row, shares in rows.items():
                for entry in range(starts[row], starts[row + 1]):
                    if (column := columns[entry]) in rows:
                        shares[column] = shares.get(column, 0.0) + values[entry]
                    else:
                        answer[row] += values[entry] * answer[column]
            if any(rows.values()):
                try:
                    found = eliminate(rows, {row: answer[row] for row in rows}, _solve_densely, budget)
                except (ZeroDivisionError, np.linalg.LinAlgError):
                    return np.full(self.height, np.nan)
                for row, value in found.items():
                    answer[row] = value
        return np.array(answer)


def _solve_densely(matrix: list[list[float]], constants: list[float]) -> list[float]:
    return list(map(float, np.linalg.solve(np.array(matrix, float), constants)))
