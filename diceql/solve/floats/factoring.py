"""Solving x = b + A x with scipy, at a cost in step with the entries of A wherever its circles are narrow."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Literal, TypeAlias

import numpy as np
from scipy import sparse
from scipy.linalg.lapack import dgbtrf, dgbtrs
from scipy.sparse.csgraph import connected_components, depth_first_order, reverse_cuthill_mckee
from scipy.sparse.linalg import LinearOperator, lgmres, splu

from diceql.limits import Budget
from diceql.solve.floats.arrays import Flags, Floats, Indices, offsets, stretches
from diceql.solve.floats.layers import RUN_COST, layers, pieces
from diceql.solve.floats.peeling import Solve

Csr: TypeAlias = "sparse.csr_array[np.float64, tuple[int, int]]"

_SLICE_ENTRIES = 150_000  # factored at a time, so that the work stays near the processor and can be stopped
_FEW_RETURNS = 4  # each fills in a column, as far as its part is led to
_TANGLED_FILL = 5000  # entries; a run of its own costs a part as much
_SMALL_CIRCLES = 8  # states to a part
_BAND_FILL = 4  # cells of a band for each entry, up to which it is faster than sparse factors
_SMALL_PART = 1500  # states; such a part can be factored however it is linked
_WIDEST = 1200  # the factors of a part hold a dense block about as wide as the part
_FACTOR_BYTES = 30  # a state, times the root of its width and its links: measured on grids
_SEARCH_BYTES = 24  # a state, while the parts are found
_HUB = 20  # a state with this many times the usual links is left to the last, and adds little
_LONGEST_ROW = 64  # a depth-first search reads a row again each time that it comes back to it


def _lu(matrix: Csr, order: Literal["NATURAL", "COLAMD", "MMD_AT_PLUS_A"]) -> Solve:
    """The pivots stay on the diagonal. The rows are factored as columns, which saves turning them."""
    diagonal, firsts = np.arange(matrix.shape[0] + 1, dtype=np.int32), matrix.indptr[:-1]
    entries = np.insert(-matrix.data, firsts, 1), np.insert(matrix.indices, firsts, diagonal[:-1])
    system = sparse.csc_array((*entries, matrix.indptr + diagonal), matrix.shape)
    options = {"Equil": False, "SymmetricMode": True}
    factors = splu(system, permc_spec=order, diag_pivot_thresh=0, relax=1, panel_size=1, options=options)
    return lambda constants: factors.solve(constants, "T")  # type: ignore[call-overload]  # its stubs lack `trans`


def _banded(matrix: Csr) -> Solve | None:
    """Where all entries lie near the diagonal. As columns, rows that add up to at most 1 keep their pivots."""
    size = matrix.shape[0]
    rows = np.arange(size).repeat(np.diff(matrix.indptr))
    gaps = matrix.indices - rows
    below, above = max(0, int(gaps.max())), max(0, -int(gaps.min()))
    if size * (width := 2 * below + above + 1) > _BAND_FILL * (size + matrix.nnz):
        return None
    band = np.bincount(rows * width + (gaps + (below + above)), -matrix.data, size * width).reshape(size, width).T
    band[below + above] += 1
    factors, pivots, _ = dgbtrf(band, below, above, overwrite_ab=True)
    return lambda constants: dgbtrs(factors, below, above, constants, pivots, trans=1)[0]


def finishing_order(matrix: Csr, roots: Indices) -> Indices:
    """The rows that the roots lead to, each after those that it leads to, but for one entry in each circle."""
    size = matrix.shape[0]
    # The roots make one more row, and the rest of a long row is a further row that it leads to.
    starts, columns = (
        np.concatenate((matrix.indptr, [matrix.nnz + len(roots)])),
        np.concatenate((matrix.indices, roots)),
    )
    further = np.maximum(np.diff(starts) - 1, 0) // _LONGEST_ROW
    ends = np.repeat(starts[:-1], further) + _LONGEST_ROW * (1 + stretches(np.zeros_like(further), further))
    starts = np.sort(np.concatenate((starts, ends)), kind="stable")
    numbers, rests = offsets(further + 1).astype(np.int32), np.searchsorted(starts, ends)
    columns = np.insert(numbers[columns], ends, rests)
    starts += np.searchsorted(ends, starts, "right")
    graph = sparse.csr_array((np.ones(len(columns)), columns, starts.astype(np.int32)), (len(starts) - 1,) * 2)
    met, parents = depth_first_order(graph, int(numbers[size]))
    # A row finishes with the last row met beneath it, and after that one.
    places, last = np.empty(len(parents), np.int32), np.arange(len(met), dtype=np.int32)
    places[met] = last
    np.maximum.at(last, places[parents[met[1:]]], places[met[1:]])
    while not np.array_equal(deeper := last[last], last):
        last = deeper
    rows = np.full(len(parents), -1, np.int32)
    rows[numbers[:size]] = np.arange(size)
    order: Indices = rows[met[::-1][np.argsort(last[::-1], kind="stable")]]
    return order[order >= 0]


def _repeats(starts: Indices, columns: Indices) -> Iterator[tuple[Indices, Indices]]:
    """The entries whose column came before in their row, and those rows."""
    for rows, lengths, entries in pieces(range(len(starts) - 1), starts):
        own, ends = np.array(columns[entries]), offsets(lengths).astype(np.int32)
        piece = sparse.csr_array((np.arange(len(own), dtype=np.int32), own, ends), (len(rows), len(starts) - 1))
        piece.sort_indices()
        again = np.zeros(len(own) + 1, bool)
        again[1:-1], again[ends] = piece.indices[1:] == piece.indices[:-1], False
        found = piece.data[again[:-1]]
        yield found + starts[rows[0]], rows[ends.searchsorted(found, "right") - 1]


def ordered_parts(starts: Indices, columns: Indices, budget: Budget | None = None) -> Indices:
    """The number of each row's strongly connected part. No entry leads to a higher number."""
    size, hidden, memory = len(starts) - 1, [], _SEARCH_BYTES * len(starts)
    links = sparse.csr_array((np.broadcast_to(1.0, len(columns)), columns, starts.astype(np.int32)), (size, size))
    links.has_canonical_format = True  # or scipy might sort the columns, which are not its own
    try:
        # scipy's search may never end where a row has another's column twice, so a repeat points to its own row
        # meanwhile. A copy would double the graph's memory.
        for entries, rows in _repeats(starts, columns):
            if budget:
                budget.require(f"solving {size:,} states", memory=(memory := memory + 8 * len(entries)))
            hidden.append((entries.astype(np.int32), columns[entries]))
            links.indices[entries] = rows
        count, labels = connected_components(links, connection="strong")
    finally:
        for entries, own in hidden:
            links.indices[entries] = own
    if all(
        (labels.take(columns[entries]) <= labels[rows].repeat(lengths)).all()
        for rows, lengths, entries in pieces(range(size), starts)
    ):
        return labels
    # No order of the labels is promised, but a part finishes after all that it leads to.
    finishes, rows = np.zeros(count, np.int32), np.arange(len(labels), dtype=np.int32)
    np.maximum.at(finishes, labels[finishing_order(links, rows)], rows)
    numbers: Indices = np.cumsum(np.bincount(finishes), dtype=np.int32) - 1
    return numbers[finishes][labels]


def factor(matrix: Csr, parts: Indices, budget: Budget) -> Solve:
    """The rows are solved a run at a time, each after those that it leads to. It gives nan where there is no answer.

    In their finishing order the rows are a triangle but for the states that circles return to, so the factors fill in
    only those states' columns. A part that has too many is `tangled`, and is factored apart from all that leads to it.
    """
    order, tangled = _ordered(matrix, parts)
    places, sizes = _inverse(order), np.bincount(parts)
    # Layers save factoring the entries between parts, and let tangled parts share a run.
    pays = tangled.any() or len(order) < _SMALL_CIRCLES * len(sizes)
    if pays and (found := layers(matrix.indptr, matrix.indices, budget, parts, RUN_COST, int(tangled.sum()))):
        runs = [order[np.sort(places[states])] for states in reversed(found)]
    else:
        runs = _slices(matrix, order, sizes, tangled)
    solves = []
    for states in runs:
        budget.tick()
        rows, own = matrix[states], parts[states]
        places[states] = np.arange(len(order), len(order) + len(states))
        columns, places[states] = places.take(rows.indices) - len(order), 0
        inner = np.flatnonzero(columns >= 0)
        entries = rows.data.take(inner), columns.take(inner), inner.searchsorted(rows.indptr).astype(np.int32)
        within: Csr = sparse.csr_array(entries, (len(states), len(states)))
        solves.append((states, rows, direct(within, int((sizes[own] * tangled[own]).max()), budget)))
    return partial(_substituted, solves, budget)


def _inverse(order: Indices) -> Indices:
    places = np.empty(len(order), np.int32)
    places[order] = np.arange(len(order))
    return places


def _ordered(matrix: Csr, parts: Indices) -> tuple[Indices, Flags]:
    """The rows part by part, and which parts are tangled."""
    count = int(parts.max()) + 1
    if count == len(parts):
        return _inverse(parts), np.zeros(count, bool)
    order = finishing_order(matrix, np.arange(len(parts), dtype=np.int32))
    order = order[np.argsort(parts[order], kind="stable")]
    places, returned = _inverse(order), np.zeros(len(parts), bool)
    returned[matrix.indices[places.take(matrix.indices) > places.repeat(np.diff(matrix.indptr))]] = True
    returns = np.bincount(parts[returned], minlength=count)
    return order, (returns > _FEW_RETURNS) & (returns * np.bincount(parts) > _TANGLED_FILL)


def factoring_order(matrix: Csr, parts: Indices) -> tuple[Indices, int]:
    """For `direct`, of a run whose parts rise. The matrix has one more row, which is left out."""
    numbers = np.concatenate(([0], (parts[1:] != parts[:-1]), [1])).cumsum()
    order, tangled = _ordered(matrix, numbers)
    return order[:-1].astype(np.intp), int((np.bincount(numbers) * tangled).max())


def _slices(matrix: Csr, order: Indices, sizes: Indices, tangled: Flags) -> list[Indices]:
    """Some parts at a time. A tangled one comes alone."""
    firsts = offsets(sizes)[:-1]
    shares = offsets(np.diff(matrix.indptr)[order] + 2)[firsts] // _SLICE_ENTRIES
    return np.split(order, firsts[1:][tangled[1:] | tangled[:-1] | (shares[1:] > shares[:-1])])


def direct(matrix: Csr, tangled: int, budget: Budget) -> Solve:
    """In one step. `tangled` is the size of the largest part that would fill in, were the order kept; or else 0."""
    if not matrix.nnz:
        return np.asarray
    if banded := _banded(matrix):
        return banded
    try:
        if tangled > _SMALL_PART:
            return _large_part(matrix, budget)
        return _lu(matrix, "COLAMD" if tangled else "NATURAL")
    except RuntimeError:  # it is singular
        return lambda constants: np.full(len(constants), np.nan)


def _substituted(runs: Sequence[tuple[Indices, Csr, Solve]], budget: Budget, constants: Floats) -> Floats:
    found = np.zeros(len(constants))
    for states, rows, within in runs:
        budget.tick()
        found[states] = within(constants[states] + rows @ found)
    return found


def _large_part(part: Csr, budget: Budget) -> Solve:
    """By its factors, where those fit."""
    size, width = part.shape[0], _width(part)
    if width > _WIDEST or not budget.affords(memory=_FACTOR_BYTES * (size * part.nnz * width) ** 0.5):
        return _iteration(part, budget)
    return _lu(part, "MMD_AT_PLUS_A")


def _iteration(part: Csr, budget: Budget) -> Solve:
    """It is guided by the system without the entries that lead forward."""
    guide = factor(sparse.tril(part, -1, "csr"), np.arange(part.shape[0]), budget)

    def left_side(vector: Floats) -> Floats:
        guided = guide(vector)
        return np.asarray(guided - part @ guided)

    def iterate(constants: Floats) -> Floats:
        unit = float(np.abs(constants).max()) or 1.0
        system = LinearOperator(part.shape, left_side, dtype=np.float64)
        found: Floats = lgmres(system, constants / unit, rtol=1e-13, maxiter=40)[0]
        return guide(found * unit)

    return iterate


def _width(part: Csr) -> int:
    size, (rows, columns) = part.shape[0], part.nonzero()
    links = np.bincount(rows, minlength=size) + np.bincount(columns, minlength=size)
    usual = links <= _HUB * links[links > 0].mean()
    kept = usual[rows] & usual[columns]
    rows, columns = rows[kept], columns[kept]
    places = np.empty(size, np.int32)
    places[reverse_cuthill_mckee(sparse.csr_array((np.ones(len(rows)), (rows, columns)), (size, size)))] = range(size)
    return int(np.abs(places[rows] - places[columns]).max(initial=0) + np.count_nonzero(~usual))
