"""One pass over a matrix from the ends of its graph to the start, by all but one entry of each circle."""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve_triangular

from diceql.solve.floats.arrays import Floats, Indices, offsets, stretches
from diceql.solve.floats.factoring import Csr, Solve, finishing_order

_LAYER_ENTRIES = 250  # a layer's own cost is that of so many entries in scipy's triangular solver


class Forward(NamedTuple):
    """A matrix with one entry in each circle set to 0. Its `values` may be scaled between solves."""

    values: Floats
    starts: Indices  # of each row among the values
    solve: Solve
    whole: bool  # there was no circle


def forward(matrix: Csr, root: int) -> Forward:
    size = matrix.shape[0]
    order, places = finishing_order(matrix, np.array([root])), np.full(size, -1, np.int32)
    places[order] = 0
    order = np.concatenate((order, np.flatnonzero(places < 0)[::-1]))  # what the root misses comes last
    places[order] = np.arange(size)
    ahead = places[matrix.indices] < np.repeat(places, np.diff(matrix.indptr))
    kept = sparse.csr_array((matrix.data * ahead, matrix.indices, matrix.indptr), matrix.shape)
    links = sparse.csr_array(
        (ahead[ahead], matrix.indices[ahead], offsets(ahead.view(np.int8))[matrix.indptr]), matrix.shape
    )
    layers = _layers(links, matrix.nnz // _LAYER_ENTRIES)
    return Forward(*(_by_layers(kept, layers) if layers else _by_rows(kept, order, places)), bool(ahead.all()))


def _layers(links: sparse.csr_array[np.bool_, tuple[int, int]], most: int) -> list[Indices] | None:
    """The rows, each layer leading only to those before it; None if there are more than `most` layers."""
    waiting, users = np.diff(links.indptr).astype(np.intp), links.tocsc()
    layers: list[Indices] = [np.flatnonzero(waiting == 0)]
    counts, latest = np.diff(users.indptr), np.empty(len(waiting), np.intp)
    while len(layers) <= most:
        met = users.indices[stretches(users.indptr[layers[-1]], counts[layers[-1]])].astype(np.intp)
        if not len(met):
            return None if waiting.any() else layers
        np.subtract.at(waiting, met, 1)
        ready = met[waiting[met] == 0]
        latest[ready] = turns = np.arange(len(ready))
        layers.append(ready[latest[ready] == turns])  # whichever of a row's turns was stored, just one matches
    return None


def _by_layers(matrix: Csr, layers: list[Indices]) -> tuple[Floats, Indices, Solve]:
    order, places = np.concatenate(layers), np.empty(matrix.shape[0], np.int32)
    places[order] = np.arange(len(order))
    taken, blocks = matrix[order], []
    values, columns, starts = taken.data, places[taken.indices], taken.indptr
    for first, stop in pairwise(offsets(np.array(list(map(len, layers)))).tolist()):
        entries = slice(starts[first], starts[stop])
        own = values[entries], columns[entries], starts[first : stop + 1] - starts[first]
        block = sparse.csr_array(own, (stop - first, len(order)))
        block.data = values[entries]  # it may have been copied, and must follow the scaling
        blocks.append((slice(first, stop), block))

    def solve(sums: Floats) -> Floats:
        found: Floats = sums[order]
        for rows, block in blocks:
            found[rows] += block @ found
        return found.take(places)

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
