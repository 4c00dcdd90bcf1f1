"""Solving x = b + A x with scipy, at a cost in step with the entries of A wherever its circles are narrow."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, depth_first_order, reverse_cuthill_mckee
from scipy.sparse.linalg import LinearOperator, SuperLU, lgmres, splu

from diceql.limits import Budget
from diceql.solve.floats.arrays import Floats, Indices, offsets, stretches
from diceql.solve.floats.layers import CIRCLE_COST, layers

Solve = Callable[[Floats], Floats]
Csr: TypeAlias = "sparse.csr_array[np.float64, tuple[int, int]]"

_SLICE_ENTRIES = 150_000  # factored at a time, so that the work stays near the processor and can be stopped
_SMALL_PART = 1500  # states; such a part can be factored however it is linked
_WIDEST = 1200  # the factors of a part hold a dense block about as wide as the part
_FACTOR_BYTES = 30  # a state, times the root of its width and its links: measured on grids
_HUB = 20  # a state with this many times the usual links is left to the last, and adds little
_LONGEST_ROW = 64  # a depth-first search reads a row again each time that it comes back to it


def _lu(
    system: sparse.csc_array[np.float64], order: Literal["NATURAL", "COLAMD", "MMD_AT_PLUS_A"]
) -> SuperLU[np.float64]:
    """The pivots stay on the diagonal."""
    options = {"Equil": False, "SymmetricMode": True}
    return splu(system, permc_spec=order, diag_pivot_thresh=0, relax=1, panel_size=1, options=options)


def substitution(matrix: Csr, order: Indices, budget: Budget, wide: Sequence[tuple[Indices, Solve]] = ()) -> Solve:
    """What solves the rows in this order, each with only its entries for earlier rows.

    The `wide` runs of rows bring solvers of their own. Any other run is a triangle, which is its own factor.
    """
    size = len(order)
    places, ends = np.empty(size, np.int32), np.cumsum(np.diff(matrix.indptr)[order] + 2)
    places[order] = np.arange(size)
    cuts = np.diff(ends // _SLICE_ENTRIES, prepend=-1, append=-1) != 0
    solvers = {int(places[states[0]]): solve for states, solve in wide}
    for states, _ in wide:
        cuts[places[states]] = False
        cuts[[places[states[0]], places[states[-1]] + 1]] = True
    runs = []
    for first, stop in pairwise(np.flatnonzero(cuts).tolist()):
        budget.tick()
        rows = matrix[order[first:stop]]
        runs.append((order[first:stop], rows, solvers.get(first) or _triangle(rows, places[rows.indices] - first)))
    return partial(_substituted, runs, budget)


def _triangle(rows: Csr, columns: Indices) -> Solve:
    """`columns` are counted from the first of these rows. scipy's triangular solver would copy them at each call."""
    size = rows.shape[0]
    diagonal = np.arange(size, dtype=np.int32)
    owners = np.repeat(diagonal, np.diff(rows.indptr))
    kept = np.flatnonzero((columns >= 0) & (columns < owners))
    places = np.concatenate((diagonal, owners[kept])), np.concatenate((diagonal, columns[kept]))
    values = np.concatenate((np.ones(size), -rows.data[kept]))
    return _lu(sparse.csc_array((values, places), (size, size)), "NATURAL").solve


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
    numbers, pieces = offsets(further + 1).astype(np.int32), np.searchsorted(starts, ends)
    columns = np.insert(numbers[columns], ends, pieces)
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


def ordered_parts(matrix: Csr) -> Indices:
    """The number of each row's strongly connected part. No entry leads to a higher number."""
    once = sparse.csr_array((np.ones(matrix.nnz, bool), matrix.indices.copy(), matrix.indptr.copy()), matrix.shape)
    once.sum_duplicates()  # scipy's search may never end where a row has a column twice
    links = sparse.csr_array((matrix.data[: once.nnz], once.indices, once.indptr), matrix.shape)
    count, labels = connected_components(links, connection="strong")
    going = np.flatnonzero(np.diff(links.indptr))
    if not len(going) or (np.maximum.reduceat(labels[links.indices], links.indptr[going]) <= labels[going]).all():
        return labels
    # No order of the labels is promised, but a part finishes after all that it leads to.
    finishes, rows = np.zeros(count, np.int32), np.arange(len(labels), dtype=np.int32)
    np.maximum.at(finishes, labels[finishing_order(links, rows)], rows)
    numbers: Indices = np.cumsum(np.bincount(finishes), dtype=np.int32) - 1
    return numbers[finishes][labels]


class _Unknowns(NamedTuple):
    """Rows that are added to the system, in the order of their use, each with the state that it is for."""

    states: Indices
    rows: Csr


def factor(matrix: Csr, parts: Indices, budget: Budget) -> Solve:
    """Only the circles are factored, as L U. A state in one then has three unknowns: what it gets from outside its
    circle, y = U x, and x itself. In the right order all the unknowns make one triangular system, so nothing fills in
    between the parts. At a large part, the substitution pauses for a solver of its own."""
    if found := layers(matrix.indptr, matrix.indices, budget, parts, CIRCLE_COST):
        return _by_layers(matrix, parts, found[::-1], budget)
    size = total = len(parts)
    inner = np.flatnonzero(parts[matrix.indices] == np.repeat(parts, np.diff(matrix.indptr)))
    exits: Indices = np.arange(size, dtype=np.int32)
    added, wide = list[_Unknowns](), list[tuple[Indices, Solve]]()
    for states, circles in _slices(matrix, inner, parts):
        budget.tick()
        try:
            if len(states) > _SMALL_PART and parts[states[0]] == parts[states[-1]]:
                wide.append((states, _large_part(circles, budget)))
                continue
            unknowns, exits[states] = _factored(circles, states, total)
        except RuntimeError:  # a singular part
            return lambda constants: np.full(size, np.nan)
        added.append(unknowns)
        total += len(unknowns.states)
    order = np.argsort(np.concatenate([parts, *(parts[each.states] for each in added)]), kind="stable")
    # An entry within a circle now leads to a later unknown, so the substitution leaves it out.
    values = np.concatenate([matrix.data, *(each.rows.data for each in added)])
    columns = np.concatenate([exits[matrix.indices], *(each.rows.indices for each in added)], dtype=np.int32)
    starts = offsets(np.concatenate([np.diff(rows.indptr) for rows in (matrix, *(each.rows for each in added))]))
    added.clear()
    solve = substitution(
        sparse.csr_array((values, columns, starts.astype(np.int32)), (total, total)), order, budget, wide
    )
    return lambda constants: solve(np.concatenate((constants, np.zeros(total - size))))[exits]


def _by_layers(matrix: Csr, parts: Indices, found: Sequence[Indices], budget: Budget) -> Solve:
    """Within a layer, only the states of one circle lead to each other."""
    runs, places = [], np.empty(len(parts), np.int32)
    for states in found:
        budget.tick()
        rows, size = matrix[states], len(states)
        inner = np.flatnonzero(parts.take(rows.indices) == parts.take(states).repeat(np.diff(rows.indptr)))
        places[states], within = np.arange(size), None
        if len(inner):
            entries = (
                rows.data[inner],
                places[rows.indices[inner]],
                np.searchsorted(inner, rows.indptr).astype(np.int32),
            )
            within = circle_solver(sparse.csr_array(entries, (size, size)), budget)
        runs.append((states, rows, within or np.asarray))
    return partial(_substituted, runs, budget)


def circle_solver(circles: Csr, budget: Budget) -> Solve:
    """For circles that don't lead to each other. It gives nan where one has no answer."""
    try:
        large = circles.shape[0] > _SMALL_PART and np.bincount(ordered_parts(circles)).max() > _SMALL_PART
        return _large_part(circles, budget) if large else _lu(_system(circles), "COLAMD").solve
    except RuntimeError:
        return lambda constants: np.full(len(constants), np.nan)


def _substituted(runs: Sequence[tuple[Indices, Csr, Solve]], budget: Budget, constants: Floats) -> Floats:
    found = np.zeros(len(constants))
    for states, rows, within in runs:
        budget.tick()
        found[states] = within(constants[states] + rows @ found)
    return found


def _system(circles: Csr) -> sparse.csc_array[np.float64]:
    return sparse.eye_array(circles.shape[0], format="csc") - circles.tocsc()


def _slices(matrix: Csr, inner: Indices, parts: Indices) -> Iterator[tuple[Indices, Csr]]:
    """The states in circles and the entries among them, some parts at a time. A large part comes alone."""
    if not len(inner):
        return
    counts = np.diff(np.searchsorted(inner, matrix.indptr))
    states = np.flatnonzero(counts)
    states = states[np.argsort(parts[states], kind="stable")]
    numbers = np.zeros(len(parts), np.int32)
    numbers[states] = np.arange(len(states))
    starts = offsets(counts).astype(np.int32)
    circles = sparse.csr_array((matrix.data[inner], numbers[matrix.indices[inner]], starts), matrix.shape)
    bounds = np.flatnonzero(np.diff(parts[states], prepend=-1, append=-1))
    large, entries = np.diff(bounds) > _SMALL_PART, offsets(counts[states] + 2)[bounds[:-1]] // _SLICE_ENTRIES
    cuts = bounds[np.concatenate(([True], large[1:] | large[:-1] | (entries[1:] > entries[:-1]), [True]))]
    for first, stop in pairwise(cuts.tolist()):
        rows, size = circles[states[first:stop]], stop - first
        yield states[first:stop], sparse.csr_array((rows.data, rows.indices - first, rows.indptr), (size, size))


def _factored(circles: Csr, states: Indices, first: int) -> tuple[_Unknowns, Indices]:
    """The unknowns y and x of these states, numbered from `first`, and each state's x."""
    count = len(states)
    factors = _lu(_system(circles), "COLAMD")
    lower, upper, pivots = factors.L.tocoo(), factors.U.tocoo(), np.empty_like(states)
    pivots[factors.perm_c] = states
    y = np.arange(count, dtype=np.int32)
    x, diagonal = 2 * count - 1 - y, upper.diagonal()
    # An entry on a diagonal gives way to the link from the unknown before.
    outside = np.empty_like(states)
    outside[factors.perm_r] = states
    in_lower, in_upper = lower.row == lower.col, upper.row == upper.col
    rows = np.concatenate((lower.row, x[upper.row]))
    columns = np.concatenate(
        (np.where(in_lower, outside[lower.row], first + lower.col), first + np.where(in_upper, upper.col, x[upper.col]))
    )
    values = np.concatenate(
        (np.where(in_lower, 1, -lower.data), np.where(in_upper, 1, -upper.data) / diagonal[upper.row])
    )
    unknowns = sparse.csr_array((values, (rows, columns)), (2 * count, first + 2 * count))
    return _Unknowns(np.concatenate((pivots, pivots[::-1])), unknowns), first + x[factors.perm_c]


def _large_part(part: Csr, budget: Budget) -> Solve:
    """By its factors, where those fit."""
    size, width = part.shape[0], _width(part)
    if width > _WIDEST or not budget.affords(memory=_FACTOR_BYTES * (size * part.nnz * width) ** 0.5):
        return _iteration(part, budget)
    return _lu(_system(part), "MMD_AT_PLUS_A").solve


def _iteration(part: Csr, budget: Budget) -> Solve:
    """It is guided by the system without the entries that lead forward."""
    guide = substitution(part, np.arange(part.shape[0]), budget)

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
