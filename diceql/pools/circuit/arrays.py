"""The rows of a sweep as numpy columns: 64-bit where the bounds allow it, and Python's own ints elsewhere."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import chain
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from diceql.pools.circuit.dealing import Moves
from diceql.pools.circuit.rows import Arguments, Dealer, Function, Rows
from diceql.pools.circuit.schedule import Operand, Step

if TYPE_CHECKING:
    from numpy.typing import NDArray

Column: TypeAlias = "NDArray[np.int64]"  # or of Python's ints, which numpy's types can't say

_WIDE = 1 << 62
_HEAVY = 9 * 10**18  # a sum of weights that still fits, with room for the rounding of its estimate
_BATCH = 10_000  # rows that are split at once: they fit the cache, and the deadline is checked between them
_OPERATIONS: dict[str, Callable[..., Column]] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.floor_divide,
    "mod": np.remainder,
    "ge": np.greater_equal,
    "eq": np.equal,
    "max": np.maximum,
    "min": np.minimum,
}


def _wide(x: Operand) -> bool:
    return not (x.low > -_WIDE and x.high < _WIDE if type(x) is Step else -_WIDE < x < _WIDE)


def _array(numbers: Sequence[int], wide: bool) -> Column:
    return np.array(numbers, object if wide else np.int64)


class _Table:
    """Lists of moves, end to end."""

    def __init__(self, moves: Sequence[Moves], wide: bool) -> None:
        self.lengths = np.array([len(each.values) for each in moves], np.intp)
        self.ends = self.lengths.cumsum()
        totals = [min(sum(each.ways), _HEAVY) for each in moves]  # no more than it takes to make a row wide
        self.totals = np.array(totals, float)
        self.values = _array(list(chain.from_iterable([each.values for each in moves])), wide)
        self.ways = _array(list(chain.from_iterable([each.ways for each in moves])), _HEAVY in totals)


Tables: TypeAlias = dict[tuple[Moves, ...], _Table]  # the latest few, since most faces are dealt like the one before


class Splitting:
    """For each row: how many moves it has, and where they end among the `values` and the `ways`."""

    def __init__(self, table: _Table, groups: Column, weights: Column) -> None:
        self.lengths, self.ends = table.lengths[groups], table.ends[groups]
        self.size = int(self.lengths.sum(dtype=np.int64))
        wide = weights.dtype == object or (table.totals[groups] * weights).sum() >= _HEAVY
        self.values = table.values
        self.ways = table.ways.astype(object, copy=False) if wide else table.ways
        self.weights = weights.astype(object, copy=False) if wide else weights

    def batches(self) -> list[slice]:
        rows = max(1, len(self.lengths) * _BATCH // max(self.size, 1))
        return [slice(first, first + rows) for first in range(0, max(1, len(self.lengths)), rows)]


class Arrays:
    def __init__(self, columns: dict[Step, Column], weights: Column) -> None:
        self.columns, self.weights = columns, weights

    @classmethod
    def of(cls, rows: Rows) -> Arrays:
        columns = {step: _array(column, _wide(step)) for step, column in rows.columns.items()}
        return cls(columns, _array(rows.weights, sum(rows.weights) >= _HEAVY))

    @classmethod
    def joined(cls, parts: list[Arrays]) -> Arrays:
        if len(parts) == 1:
            return parts[0]
        columns = {step: np.concatenate([part.columns[step] for part in parts]) for step in parts[0].columns}
        return cls(columns, np.concatenate([part.weights for part in parts]))

    def tuples(self, operands: Sequence[Operand], rows: Column | None = None) -> list[Arguments]:
        size, chosen = (len(self.weights), slice(None)) if rows is None else (len(rows), rows)
        columns = [self.columns[x][chosen].tolist() if type(x) is Step else [x] * size for x in operands]
        return list(zip(*columns, strict=True)) if columns else [()] * size

    def work_out(self, step: Step) -> None:
        columns, (a, b) = self.columns, step.args
        x, y = columns[a] if type(a) is Step else a, columns[b] if type(b) is Step else b
        wide = _wide(step)
        if wide or _wide(a) or _wide(b):
            x, y = np.asarray(x, object), np.asarray(y, object)
        result = np.asarray(_OPERATIONS[step.op](x, y), object if wide else np.int64)
        columns[step] = result if result.ndim else np.full(len(self.weights), result)

    def call(self, step: Step, function: Function) -> None:
        groups, examples = self._groups(step.args)
        self.columns[step] = _array(function(self.tuples(step.args, examples)), _wide(step))[groups]

    def keep_where(self, holds: Operand) -> None:
        kept = np.flatnonzero(self.columns[holds] if type(holds) is Step else [])
        self.columns = {step: column[kept] for step, column in self.columns.items()}
        self.weights = self.weights[kept]

    def splitting(self, step: Step, dealer: Dealer, tables: Tables) -> Splitting:
        groups, examples = self._groups(step.args)
        moves = tuple(dealer(self.tuples(step.args, examples)))
        if moves not in tables:
            if len(tables) > 2:
                del tables[next(iter(tables))]
            tables[moves] = _Table(moves, _wide(step))
        return Splitting(tables[moves], groups, self.weights)

    def split(self, step: Step, plan: Splitting, rows: slice) -> Arrays:
        """It makes few arrays on the way, since fresh memory costs more than the arithmetic."""
        own = plan.lengths[rows]
        moves = (plan.ends[rows] - own.cumsum()).repeat(own)
        moves += np.arange(len(moves))
        weights = plan.weights[rows].repeat(own)
        weights *= plan.ways[moves]
        columns = {each: column[rows].repeat(own) for each, column in self.columns.items()}
        return Arrays(columns | {step: plan.values[moves]}, weights)

    def merged(self, kept: list[Step]) -> Arrays:
        groups, examples = self._groups(kept)
        if len(examples) == len(groups):
            return Arrays({step: self.columns[step] for step in kept}, self.weights)
        weights = np.zeros(len(examples), self.weights.dtype)
        np.add.at(weights, groups, self.weights)
        return Arrays({step: self.columns[step][examples] for step in kept}, weights)

    def _groups(self, operands: Sequence[Operand]) -> tuple[Column, Column]:
        """A number for each row, equal where the rows agree on the operands; and one row for each number."""
        rows = len(self.weights)
        steps = [x for x in operands if type(x) is Step] if rows else []
        keys, size = None, 1
        for step in steps:
            column = self.columns[step]
            if column.dtype.hasobject:
                numbers: dict[int, int] = {}
                column = _array([numbers.setdefault(x, len(numbers)) for x in column.tolist()], False)
            # Not by the step's bounds, which a row that is yet to be discarded may break.
            low = column.item(column.argmin())
            span = column.item(column.argmax()) - low + 1
            if span == 1:
                continue
            if keys is None:
                keys, size = column - low, span
                continue
            column = column - low if low else column
            if size * span >= _WIDE:
                (keys, some), (column, others) = _numbered(keys, size), _numbered(column, span)
                keys, size, span = keys.astype(np.int64), len(some), len(others)
            keys *= span
            keys += column
            size *= span
        return _numbered(np.zeros(rows, np.int64) if keys is None else keys, size)


def _numbered(keys: Column, size: int) -> tuple[Column, Column]:
    """For keys from 0 up to `size`: each one's place among the different keys, and a row that has each of those."""
    rows = np.arange(len(keys))
    if size <= 16 * len(keys) + 8192:
        shown, table = np.zeros(size, bool), np.empty(size, np.intp)
        shown[keys], table[keys] = True, rows
        present = shown.nonzero()[0]
        examples = table[present]
        table[present] = rows[: len(present)]
        return table[keys], examples
    bits = len(keys).bit_length()
    if size << bits < _WIDE:  # sorting numbers that carry their rows is three times as quick as sorting the rows
        ordered = keys << bits
        ordered |= rows
        ordered.sort()
        order = ordered & (1 << bits) - 1
        ordered >>= bits
    else:
        order = keys.argsort()
        ordered = keys[order]
    new = np.empty(len(keys), bool)
    new[:1] = True
    np.not_equal(ordered[1:], ordered[:-1], out=new[1:])
    firsts = new.nonzero()[0]
    new[:1] = False
    rows[order] = new.cumsum()
    return rows, order[firsts]
