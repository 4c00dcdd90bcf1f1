"""Solving x = b + A x with scipy, at a cost in step with the entries of A wherever its circles are narrow."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import sparse
from scipy.sparse._sparsetools import csr_matvec  # type: ignore[import-not-found, unused-ignore]
from scipy.sparse.csgraph import depth_first_order, reverse_cuthill_mckee
from scipy.sparse.linalg import LinearOperator, lgmres, splu

from diceql.limits import Budget
from diceql.solve.floats.arrays import Floats, Indices, offsets

Solve = Callable[[Floats], Floats]
_Csr: TypeAlias = "sparse.csr_array[np.float64, tuple[int, int]]"

_SLICE_ENTRIES = 150_000  # factored at a time, so that the work stays near the processor and can be stopped
_SMALL_PART = 1500  # states; such a part can be factored however it is linked
_WIDEST = 1200  # the factors of a part hold a dense block about as wide as the part
_HUB = 20  # a state with this many times the usual links is left to the last, and adds little


def substitute(triangle: _Csr, values: Floats, first: int = 0, stop: int | None = None) -> Floats:
    """Add to each of these values in turn its row's product with all the values, in place.

    scipy's product does just that when its result is its operand. Its public triangular solver sorts and copies the
    matrix at each call, which takes several times as long. A test holds this one use of a private name.
    """
    own = values[first:stop]
    csr_matvec(len(own), len(values), triangle.indptr[first:], triangle.indices, triangle.data, values, own)
    return values


def finishing_order(matrix: _Csr, root: int) -> Indices:
    """Each row after those that it leads to, but for one entry in each circle. What the root misses comes last."""
    met, parents = depth_first_order(matrix, root)
    count, places = len(met), np.full(len(parents), -1, np.int32)
    places[met] = np.arange(count)
    above, starts, ones = places[parents[met[1:]]], np.arange(-1, count).clip(0), np.ones(count)
    depths = substitute(sparse.csr_array((ones[1:], above, starts), (count, count)), ones.copy())
    below = sparse.csr_array((ones[1:], (count - 1 - above, np.arange(count - 1)[::-1])), (count, count))
    order = np.empty_like(met)
    order[np.arange(count) + (substitute(below, ones.copy())[::-1] - depths).astype(np.int32)] = met
    return np.concatenate((order, np.flatnonzero(places < 0)[::-1]))


class _Unknowns(NamedTuple):
    """Rows that are added to the system, in the order of their use, each with the state that it is for."""

    states: Indices
    rows: _Csr


def factor(matrix: _Csr, parts: Indices, budget: Budget) -> Solve:
    """Only the circles are factored, as L U. A state in one then has three unknowns: what it gets from outside its
    circle, y = U x, and x itself. In the right order all the unknowns make one triangular system, so nothing fills in
    between the parts. At a part that is too wide to factor, the substitution pauses for an iteration."""
    size = total = len(parts)
    inner = np.flatnonzero(parts[matrix.indices] == np.repeat(parts, np.diff(matrix.indptr)))
    exits: Indices = np.arange(size)
    added, wide = list[_Unknowns](), list[tuple[Indices, Solve]]()
    for states, circles in _slices(matrix, inner, parts):
        budget.tick()
        if len(states) > _SMALL_PART and parts[states[0]] == parts[states[-1]] and _too_wide(circles):
            wide.append((states, _iteration(circles, budget)))
            continue
        try:
            unknowns, exits[states] = _factored(circles, states, total)
        except RuntimeError:  # a singular part
            return lambda constants: np.full(size, np.nan)
        added.append(unknowns)
        total += len(unknowns.states)
    order = np.argsort(np.concatenate([parts, *(parts[each.states] for each in added)]), kind="stable")
    places = np.empty(total, np.int32)
    places[order] = np.arange(total)
    exits = places[exits]
    values = np.concatenate([matrix.data, *(each.rows.data for each in added)])
    values[inner] = 0
    columns = np.concatenate([exits[matrix.indices], *(places[each.rows.indices] for each in added)])
    starts = offsets(np.concatenate([np.diff(rows.indptr) for rows in (matrix, *(each.rows for each in added))]))
    added.clear()
    triangle = sparse.csr_array((values, columns, starts.astype(np.int32)), (total, total))[order]

    def solve(constants: Floats) -> Floats:
        budget.tick()
        found, done = np.zeros(total), 0
        found[places[:size]] = constants
        for states, iterate in wide:
            first, stop = places[states[0]], places[states[-1]] + 1
            found[first:stop] = iterate(substitute(triangle, found, done, stop)[first:stop])
            done = stop
        return substitute(triangle, found, done)[exits]

    return solve


def _slices(matrix: _Csr, inner: Indices, parts: Indices) -> Iterator[tuple[Indices, _Csr]]:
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


def _factored(circles: _Csr, states: Indices, first: int) -> tuple[_Unknowns, Indices]:
    """The unknowns y and x of these states, numbered from `first`, and each state's x."""
    count = len(states)
    system = sparse.eye_array(count, format="csc") - circles.tocsc()
    factors = splu(system, "COLAMD", 0, 1, 1, {"Equil": False, "SymmetricMode": True})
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


def _iteration(part: _Csr, budget: Budget) -> Solve:
    """It is guided by the system without the entries that lead forward."""
    back = sparse.csr_array(sparse.tril(part, -1))

    def left_side(vector: Floats) -> Floats:
        budget.tick()
        guided = substitute(back, vector.copy())
        return np.asarray(guided - part @ guided)

    def iterate(constants: Floats) -> Floats:
        unit = float(np.abs(constants).max()) or 1.0
        system = LinearOperator(part.shape, left_side, dtype=np.float64)
        found: Floats = lgmres(system, constants / unit, rtol=1e-13, maxiter=40)[0]
        return substitute(back, found * unit)

    return iterate


def _too_wide(part: _Csr) -> bool:
    size, (rows, columns) = part.shape[0], part.nonzero()
    links = np.bincount(rows, minlength=size) + np.bincount(columns, minlength=size)
    usual = links <= _HUB * links[links > 0].mean()
    kept = usual[rows] & usual[columns]
    rows, columns = rows[kept], columns[kept]
    places = np.empty(size, np.int32)
    places[reverse_cuthill_mckee(sparse.csr_array((np.ones(len(rows)), (rows, columns)), (size, size)))] = range(size)
    return bool(np.abs(places[rows] - places[columns]).max(initial=0) + np.count_nonzero(~usual) > _WIDEST)
