"""The rolls that a sweep still tells apart, as columns of plain lists. Few rows aren't worth loading numpy for."""

from __future__ import annotations

import operator
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import compress, count, repeat
from typing import NamedTuple, TypeVar

from diceql.pools.circuit.dealing import Moves
from diceql.pools.circuit.schedule import Operand, Step

_T = TypeVar("_T")
_Column = Iterable[int]
_OPERATIONS: dict[str, Callable[[_Column, _Column], list[int]]] = {
    "add": lambda x, y: list(map(operator.add, x, y)),
    "sub": lambda x, y: list(map(operator.sub, x, y)),
    "mul": lambda x, y: list(map(operator.mul, x, y)),
    "div": lambda x, y: list(map(operator.floordiv, x, y)),
    "mod": lambda x, y: list(map(operator.mod, x, y)),
    "ge": lambda x, y: [1 if a >= b else 0 for a, b in zip(x, y, strict=True)],
    "eq": lambda x, y: [1 if a == b else 0 for a, b in zip(x, y, strict=True)],
    "max": lambda x, y: [a if a > b else b for a, b in zip(x, y, strict=True)],
    "min": lambda x, y: [a if a < b else b for a, b in zip(x, y, strict=True)],
}
_WITH_A_NUMBER: dict[str, Callable[[_Column, int], list[int]]] = {  # twice as quick, for the commonest
    "add": lambda x, b: [a + b for a in x],
    "mul": lambda x, b: [a * b for a in x],
    "ge": lambda x, b: [1 if a >= b else 0 for a in x],
}

Arguments = tuple[int, ...]
Function = Callable[[list[Arguments]], list[int]]
Dealer = Callable[[list[Arguments]], list[Moves]]


class Splitting(NamedTuple):
    size: int  # how many rows there will be
    moves: list[Moves]  # of each row


class Rows:
    def __init__(self, columns: dict[Step, Sequence[int]], weights: Sequence[int]) -> None:
        self.columns, self.weights = columns, weights

    def _column(self, x: Operand) -> Iterable[int]:
        return self.columns[x] if type(x) is Step else repeat(x, len(self.weights))

    def tuples(self, operands: Sequence[Operand]) -> list[Arguments]:
        return list(zip(*map(self._column, operands), strict=True)) if operands else [()] * len(self.weights)

    def _keys(self, operands: Sequence[Operand]) -> Iterable[Hashable]:
        """Equal where the rows agree on the operands. A bare number hashes in a fraction of a tuple's time."""
        columns = [self.columns[x] for x in operands if type(x) is Step]
        return zip(*columns, strict=True) if len(columns) > 1 else columns[0] if columns else self._column(0)

    def _for_each_row(self, step: Step, function: Callable[[list[Arguments]], list[_T]]) -> list[_T]:
        """The function is asked once about each different list of the step's arguments."""
        keys = list(self._keys(step.args))
        examples = dict(zip(keys, count(), strict=False))
        take = _taking(list(examples.values()))
        columns = [take(self.columns[x]) if type(x) is Step else repeat(x, len(examples)) for x in step.args]
        arguments: list[Arguments] = list(zip(*columns, strict=True)) if columns else [()] * len(examples)
        return list(map(dict(zip(examples, function(arguments), strict=True)).__getitem__, keys))

    def work_out(self, step: Step) -> None:
        a, b = step.args
        if type(b) is not Step and step.op in _WITH_A_NUMBER:
            self.columns[step] = _WITH_A_NUMBER[step.op](self._column(a), b)
        else:
            self.columns[step] = _OPERATIONS[step.op](self._column(a), self._column(b))

    def call(self, step: Step, function: Function) -> None:
        self.columns[step] = self._for_each_row(step, function)

    def keep_where(self, holds: Operand) -> None:
        kept = list(self._column(holds))
        self.columns = {step: list(compress(column, kept)) for step, column in self.columns.items()}
        self.weights = list(compress(self.weights, kept))

    def splitting(self, step: Step, dealer: Dealer) -> Splitting:
        moves = self._for_each_row(step, dealer)
        return Splitting(sum([len(each.values) for each in moves]), moves)

    def split(self, step: Step, splitting: Splitting) -> Rows:
        rows, values, ways = list[int](), list[int](), list[int]()
        for row, moves in enumerate(splitting.moves):
            rows += [row] * len(moves.ways)
            values += moves.values
            ways += moves.ways
        take = _taking(rows)
        columns = {each: take(column) for each, column in self.columns.items()}
        return Rows(columns | {step: values}, list(map(operator.mul, take(self.weights), ways)))

    def merged(self, kept: list[Step]) -> Rows:
        firsts: dict[Hashable, int] = {}
        weights = [0] * len(self.weights)
        for first, weight in zip(map(firsts.setdefault, self._keys(kept), count()), self.weights, strict=True):
            weights[first] += weight
        take = _taking(list(firsts.values()))
        return Rows({step: take(self.columns[step]) for step in kept}, take(weights))


def _taking(rows: list[int]) -> Callable[[Sequence[int]], Sequence[int]]:
    """What picks these rows from a column."""
    return operator.itemgetter(*rows) if len(rows) > 1 else lambda column: [column[row] for row in rows]
