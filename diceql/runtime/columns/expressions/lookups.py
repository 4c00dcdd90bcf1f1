"""What can't be run on columns is run by the scalar evaluator, once for each different set of inputs."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from diceql.core.nodes import Arrow, Invoke, Let, Node
from diceql.kernels.moments import FLOAT_ROUNDING
from diceql.kernels.weights import Weights
from diceql.limits import Budget
from diceql.runtime.columns.data.column import LARGEST, Column, Palette, Unsuited, leaves, take
from diceql.runtime.columns.data.frames import FAINTEST, Frame, Spread
from diceql.runtime.columns.data.index import Growing, Index
from diceql.solve.floats.arrays import Indices, stretches
from diceql.solve.graph import ROUNDING
from diceql.values.linear import Linear
from diceql.values.plain import Value

Scalar = Callable[[Node, tuple[Value, ...]], Value | Weights | Linear]  # the total of a node, given the held values


class Scalars(NamedTuple):
    total: Scalar
    listed: Scalar  # for a pool: the ways that its members can lie, as tuples of whole numbers


def within(node: Node) -> Iterator[Node]:
    yield node
    for part in node.parts:
        yield from within(part)


def depth_at(node: Node) -> int:
    """How many slots must be filled to run the node, since the names that it makes take the next ones."""
    if type(node) is Invoke:
        return node.depth + len(node.routine.parameters)
    return min((part.depth for part in within(node) if isinstance(part, Let | Arrow)), default=node.uses.bit_length())


class Lookup:
    """The tables that one node has given, by the keys that decide them."""

    def __init__(
        self, node: Node, width: int, scalars: Scalars, listed: bool, palette: Palette, budget: Budget
    ) -> None:
        self._node, self._palette, self._budget = node, palette, budget
        self._scalar = scalars.listed if listed else scalars.total
        self._column = palette.of_members if listed else palette.column
        self._index = Index(width)
        self._starts, self._lengths = Growing(np.int64), Growing(np.int64)  # a length is 0 until the table is known
        self._totals, self._lost, self._weights = Growing(np.float64), Growing(np.float64), Growing(np.float64)
        self._outcomes: Column | None = None
        self._rounding, self._certain = 0.0, True

    def rolled(self, keys: Sequence[Column], frame: Frame, most: float) -> tuple[Spread, Column] | None:
        """Each world's outcomes, unless there are more than so many different keys."""
        numbers, new = self._index.number(leaves(keys), frame.size)
        if len(new):
            for figures in (self._starts, self._lengths, self._totals, self._lost):
                figures.extend(np.zeros(len(new)))
        if self._index.count > most:
            return None
        if not self._lengths.all[numbers].all():
            wanted = np.flatnonzero((self._lengths.all[numbers] == 0) & frame.sure)
            self._work_out(*np.unique(numbers[wanted], return_index=True), frame.take(wanted))
            frame.put_off(self._lengths.all[numbers] == 0)
        lengths, starts, batch = self._lengths.all[numbers], self._starts.all[numbers], frame.batch
        if self._outcomes is None:
            return Spread(numbers[:0]), starts[:0]
        if self._certain:
            rows = None if lengths.all() else np.flatnonzero(lengths)
            return Spread(rows), take(self._outcomes, starts if rows is None else starts[rows])
        self._budget.require("following these calls", memory=batch.row_bytes * int(lengths.sum()))
        batch.tables += 1
        batch.rounding += self._rounding
        if self._lost.all.any():
            batch.lost[frame.origins] += 2 * self._lost.all.max()
        entries, rows = stretches(starts, lengths), np.repeat(np.arange(frame.size), lengths)
        totals = self._totals.all[numbers]
        alike = totals.min() == totals.max()
        spread = Spread(rows, self._weights.all[entries], float(totals[0]) if alike else totals[rows])
        return spread, take(self._outcomes, entries)

    def _work_out(self, numbers: Indices, rows: Indices, frame: Frame) -> None:
        uses, outcomes, weights = self._node.uses, list[Value](), list[float]()
        slots = [
            self._palette.values(take(frame[slot], rows)) if uses >> slot & 1 else [0] * len(rows)
            for slot in range(depth_at(self._node) if len(rows) else 0)
        ]
        for place, number in enumerate(numbers.tolist()):
            self._budget.tick()
            result = self._scalar(self._node, tuple(slot[place] for slot in slots))
            result = result.weights(self._budget) if type(result) is Linear else result
            table = result if type(result) is Weights else Weights({result: 1}, 1)
            if not table.table:
                raise Unsuited
            rounded = table.floats or table.total > LARGEST or table.lost > 0
            unit = table.total if rounded else 1
            self._rounding = max(self._rounding, FLOAT_ROUNDING if table.floats else ROUNDING * rounded)
            self._certain &= len(table.table) == 1 and not table.lost
            self._starts.all[number], self._lengths.all[number] = (
                len(self._weights.all) + len(weights),
                len(table.table),
            )
            self._totals.all[number], self._lost.all[number] = table.total / unit, table.lost_chance
            outcomes += table.table
            weights += [weight / unit for weight in table.table.values()]
        if outcomes:
            if min(weights) < FAINTEST:
                raise Unsuited
            column = self._column(outcomes)
            self._outcomes = column if self._outcomes is None else self._palette.joined([self._outcomes, column])
            self._weights.extend(np.array(weights))
