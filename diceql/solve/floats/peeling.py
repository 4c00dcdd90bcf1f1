"""Solving x = b + A x with numpy alone, as the page must. Rows are peeled off a level at a time."""

from __future__ import annotations

import math
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from diceql.limits import Budget
from diceql.solve.floats.arrays import Floats, Indices, distinct, offsets, stretches

Solve = Callable[[Floats], Floats]

_MOST_RETURNS = 12  # in one part
_FREE_LEVELS, _LEVEL_ENTRIES = 20, 10  # a level costs as much as so many entries taken one by one
_TOLERANCE = 1e-15


def peeled(rows: Indices, columns: Indices, values: Floats, parts: Indices) -> Solve | None:
    """For parts that don't lead to each other. None where they are too tangled or too narrow.

    Once the rows that circles return to are taken as known, the others are a triangle. Each row is then a constant and
    a share of each return of its part, which leaves a tiny system for the returns.
    """
    size, looped = len(parts), rows == columns
    scales = 1 / (1 - np.bincount(rows[looped], values[looped], size))
    if looped.all():
        return lambda constants: constants * scales
    rows, columns, values = rows[~looped], columns[~looped], values[~looped]
    parts = distinct(parts).searchsorted(parts)
    if not (found := _levels(rows, columns, parts)):
        return None
    levels, returns = found
    order, count = np.concatenate(levels), len(returns)
    places, lengths = np.empty(size, np.intp), np.bincount(rows, minlength=size)
    places[order] = np.arange(size)
    read, homes = places.copy(), np.full((int(parts.max()) + 1, count), size + count)
    for slot, own in enumerate(returns):
        read[own], homes[parts[own], slot] = size + slot, places[own]
    entries, starts = stretches(offsets(lengths)[order], lengths[order]), offsets(lengths[order])
    targets, shares = read[columns[entries]], (values * scales[rows])[entries]
    steps = []
    for first, stop in pairwise(offsets(np.array(list(map(len, levels))))[1:].tolist()):
        among = slice(starts[first], starts[stop])
        steps.append((slice(first, stop), targets[among], shares[among], starts[first:stop] - starts[first]))

    def substituted(known: Floats) -> Floats:
        for level, led, weights, firsts in steps:
            known[..., level] += np.add.reduceat(known.take(led, -1) * weights, firsts, -1)
        return known

    responses = substituted(np.eye(count, size + count + 1, size))
    try:
        inverses = np.linalg.inv(np.eye(count) - responses[:, homes].transpose(1, 2, 0))
    except np.linalg.LinAlgError:
        return lambda constants: np.full(size, np.nan)

    def solve(constants: Floats) -> Floats:
        direct = substituted(np.concatenate(((constants * scales)[order], np.zeros(count + 1))))
        returned = (inverses * direct[homes][:, None]).sum(axis=2)
        return np.asarray(direct[places] + (responses[:, places] * returned[parts].T).sum(axis=0))

    return solve


def _levels(rows: Indices, columns: Indices, parts: Indices) -> tuple[list[Indices], list[Indices]] | None:
    """Each level leads only to earlier ones and to returns; the first has no entries. A part has one return a slot."""
    size = len(parts)
    waiting, users = np.bincount(rows, minlength=size), np.bincount(columns, minlength=size)
    sources, firsts = rows[np.argsort(columns, kind="stable")], offsets(users)
    levels, returns = [(waiting == 0).nonzero()[0]], list[Indices]()
    known, left = levels[0], size - len(levels[0])
    while left:
        met = sources[stretches(firsts[known], users[known])]
        users[known] = 0  # so that a return isn't passed on twice
        np.subtract.at(waiting, met, 1)
        if len(known := distinct(met[waiting[met] == 0])):
            levels.append(known)
            left -= len(known)
        elif len(returns) < _MOST_RETURNS:
            stuck = (users * waiting).nonzero()[0]
            stuck = stuck[np.lexsort((users[stuck], parts[stuck]))]
            returns.append(known := stuck[np.diff(parts[stuck], append=-1) != 0])
        else:
            return None
        if len(levels) > _FREE_LEVELS + len(rows) / _LEVEL_ENTRIES:
            return None
    return levels, returns


def iterated(product: Solve, constants: Floats, budget: Budget) -> Floats:
    """For a large, tangled part, by van der Vorst's BiCGSTAB. It starts again from its best wherever it stalls."""
    best, least = np.zeros(len(constants)), math.inf
    while True:
        found = best.copy()
        residual = constants + product(found) - found
        if not (gap := float(np.abs(residual).max())) < least / 2 or not gap:
            return best
        least, residual = gap, residual / gap
        shadow, direction, step = residual + np.cos(np.arange(len(found))), residual, np.zeros(len(found))
        overlap = shadow @ residual
        for _ in range(100 + 20 * math.isqrt(len(found))):
            budget.tick(len(found) / 1000)
            image = direction - product(direction)
            length = overlap / (shadow @ image)
            half = residual - length * image
            turned = half - product(half)
            weight = turned @ half / (turned @ turned or 1)
            if not math.isfinite(length * weight):
                break
            step, residual = step + length * direction + weight * half, half - weight * turned
            if np.abs(residual).max() * gap <= _TOLERANCE * max(gap, np.abs(found + gap * step).max()):
                return found + gap * step
            before, overlap = overlap, shadow @ residual
            direction = residual + overlap / before * length / weight * (direction - weight * image)
        best = found + gap * step
