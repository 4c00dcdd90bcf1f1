"""Where a chain ends, and with what total of the amounts on its edges: chances are pushed on until little is left."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple, TypeVar

import numpy as np

from diceql.limits import Budget
from diceql.solve.floats.arrays import Floats, Indices, offsets
from diceql.solve.floats.sparse import Matrix
from diceql.solve.graph import ROUNDING

_Amount = TypeVar("_Amount", bound=Hashable)
Row = tuple[Sequence[int], Sequence[float], Sequence[int]]  # targets, weights, and the places of their amounts

_FAINT = 2.0**-24  # of what may be left: a total that is less likely than this is let go
_BATCH = 2**18  # chances that are moved at once


class _Run(NamedTuple):
    """The edges that add one amount."""

    sources: Indices
    targets: Indices
    arriving: Matrix  # a row for each of the targets, and a column for each of the sources

    @classmethod
    def of(cls, sources: Indices, targets: Indices, chances: Floats) -> _Run:
        own = [np.bincount(each).nonzero()[0] for each in (sources, targets)]
        order, counts = np.argsort(targets, kind="stable"), np.bincount(targets)[own[1]]
        return cls(
            own[0], own[1], Matrix(offsets(counts), own[0].searchsorted(sources)[order], chances[order], len(own[0]))
        )


def push(
    rows: Mapping[int, Row],
    amounts: Sequence[_Amount],
    start: int,
    add: Callable[[_Amount, _Amount], _Amount],
    noise: float,
    left: float,
    budget: Budget,
) -> Iterator[tuple[int, _Amount, float]]:
    """It gives an end, a total and a chance, perhaps several times; no chance is ever overstated.

    The first amount is that of adding nothing. Weights may be off by `noise`, as a share of themselves.
    """
    lengths = np.array([len(row[0]) for row in rows.values()])
    targets, codes = (
        np.fromiter(chain.from_iterable(row[place] for row in rows.values()), np.intp) for place in (0, 2)
    )
    sums = ((row[1], sum(row[1])) for row in rows.values())
    chances = np.array([weight / total for weights, total in sums for weight in weights])
    states, numbers = np.unique(np.concatenate((list(rows), targets)), return_inverse=True)
    sources, targets, size = numbers[: len(rows)].repeat(lengths), numbers[len(rows) :], len(states)
    # By more than rounding can add, since nothing is subtracted.
    chances *= 1 - (2 * np.bincount(targets)[targets] + 4) * ROUNDING - noise
    order, ends = np.argsort(codes, kind="stable"), (np.bincount(sources, minlength=size) == 0).nonzero()[0]
    runs = [
        (amount, _Run.of(sources[own], targets[own], chances[own]))
        for amount, own in zip(amounts, np.split(order, np.bincount(codes).cumsum()[:-1]), strict=False)
        if len(own)
    ]
    totals, going = [amounts[0]], (states == start)[:, None] * 1.0  # a row for each state, and a column for each total
    while going.sum() > left:
        columns, moves = dict[_Amount, int](), []
        for amount, run in runs:
            live = going[run.sources].any(axis=0).nonzero()[0]
            later = [columns.setdefault(add(totals[column], amount), len(columns)) for column in live.tolist()]
            moves.append((run, live, later))
        budget.require("following this game", memory=8 * (size * (2 * len(totals) + 3 * len(columns)) + 3 * _BATCH))
        following = np.zeros((size, len(columns)))
        for run, live, later in moves:
            step = max(1, _BATCH // len(run.arriving.values)) if len(set(later)) == len(later) else 1
            for first in range(0, len(live), step):
                budget.tick()
                arrived = run.arriving @ going[run.sources[:, None], live[first : first + step]]
                following[run.targets[:, None], later[first : first + step]] += arrived
        totals, ended = list(columns), following[ends]
        for end, column, chance in zip(*(each.tolist() for each in (*ended.nonzero(), ended[ended > 0])), strict=True):
            yield int(states[ends[end]]), totals[column], chance
        following[ends] = 0
        kept = (following.sum(axis=0) > left * _FAINT).nonzero()[0]
        totals, going = [totals[column] for column in kept.tolist()], following[:, kept]
