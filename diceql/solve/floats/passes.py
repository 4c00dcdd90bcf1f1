"""One pass over a matrix from the ends of its graph to the start, by all but one entry of each circle."""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve_triangular

from diceql.limits import Budget
from diceql.solve.floats.arrays import Floats, Indices, offsets
from diceql.solve.floats.factoring import Csr, Solve, finishing_order
from diceql.solve.floats.layers import layers


class Forward(NamedTuple):
    """A matrix with one entry in each circle set to 0. Its `values` may be scaled between solves."""

    values: Floats
    starts: Indices  # of each row among the values
    solve: Solve
    whole: bool  # there was no circle


def forward(matrix: Csr, root: int, budget: Budget) -> Forward:
    size = matrix.shape[0]
    order, places = finishing_order(matrix, np.array([root])), np.full(size, -1, np.int32)
    places[order] = 0
    order = np.concatenate((order, np.flatnonzero(places < 0)[::-1]))  # what the root misses comes last
    places[order] = np.arange(size)
    ahead = places[matrix.indices] < np.repeat(places, np.diff(matrix.indptr))
    kept = sparse.csr_array((matrix.data * ahead, matrix.indices, matrix.indptr), matrix.shape)
    found = layers(offsets(ahead.view(np.int8))[matrix.indptr], matrix.indices[ahead], budget)
    return Forward(*(_by_layers(kept, found[::-1]) if found else _by_rows(kept, order, places)), bool(ahead.all()))


def _by_layers(matrix: Csr, found: list[Indices]) -> tuple[Floats, Indices, Solve]:
    order, places = np.concatenate(found), np.empty(matrix.shape[0], np.int32)
    places[order] = np.arange(len(order))
    taken, blocks = matrix[order], []
    values, columns, starts = taken.data, places[taken.indices], taken.indptr
    for first, stop in pairwise(offsets(np.array(list(map(len, found)))).tolist()):
        entries = slice(starts[first], starts[stop])
        own = values[entries], columns[entries], starts[first : stop + 1] - starts[first]
        block = sparse.csr_array(own, (stop - first, len(order)))
        block.data = values[entries]  # it may have been copied, and must follow the scaling
        blocks.append((slice(first, stop), block))

    def solve(sums: Floats) -> Floats:
        solved: Floats = sums[order]
        for rows, block in blocks:
            solved[rows] += block @ solved
        return solved.take(places)

    return values, starts[places], solve


def _by_rows(matrix: Csr, order: Indices, places: Indices) -> tuple[Floats, Indices, Solve]:
    taken, diagonal = matrix[order], np.arange(len(order))
    columns, ends = np.minimum(places[taken.indices], np.repeat(diagonal, np.diff(taken.indptr))), taken.indptr[1:]
    starts = offsets(np.diff(taken.indptr) + 1).astype(np.int32)
    entries = np.insert(-taken.data, ends, 1), np.insert(columns, ends, diagonal).astype(np.int32), starts
    system = sparse.csr_array(entries, matrix.shape)

    def solve(sums: Floats) -> Floats:
        # With `unit_diagonal`, scipy would swap the process's warning filters.
        return np.asarray(spsolve_triangular(system.tocsc(), sums[order], overwrite_A=True))[places]

    return system.data, system.indptr[places], solve
