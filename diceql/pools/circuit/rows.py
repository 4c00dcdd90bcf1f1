"""The rolls that a sweep still tells apart, as columns of plain lists. Few rows aren't worth loading numpy for."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import compress, repeat
from typing import NamedTuple, Self

from diceql.pools.circuit.dealing import Moves
from diceql.pools.circuit.schedule import Operand, Step

_OPERATIONS: dict[str, Callable[[Iterable[tuple[int, int]]], list[int]]] = {
    "add": lambda pairs: [a + b for a, b in pairs],
    "sub": lambda pairs: [a - b for a, b in pairs],
    "mul": lambda pairs: [a * b for a, b in pairs],
    "div": lambda pairs: [a // b for a, b in pairs],
    "mod": lambda pairs: [a % b for a, b in pairs],
    "ge": lambda pairs: [1 if a >= b else 0 for a, b in pairs],
    "eq": lambda pairs: [1 if a == b else 0 for a, b in pairs],
    "max": lambda pairs: [a if a > b else b for a, b in pairs],
    "min": lambda pairs: [a if a < b else b for a, b in pairs],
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

    def work_out(self, step: Step) -> None:
        a, b = step.args
        self.columns[step] = _OPERATIONS[step.op](zip(self._column(a), self._column(b), strict=True))

    def call(self, step: Step, function: Function) -> None:
        arguments = self.tuples(step.args)
        different = list(dict.fromkeys(arguments))
        self.columns[step] = list(map(dict(zip(different, function(different), strict=True)).__getitem__, arguments))

    def keep_where(self, holds: Operand) -> None:
        kept = list(self._column(holds))
        self.columns = {step: list(compress(column, kept)) for step, column in self.columns.items()}
        self.weights = list(compress(self.weights, kept))

    def splitting(self, step: Step, dealer: Dealer) -> Splitting:
        arguments = self.tuples(step.args)
        different = list(dict.fromkeys(arguments))
        moves = list(map(dict(zip(different, dealer(different), strict=True)).__getitem__, arguments))
        return Splitting(sum([len(each.values) for each in moves]), moves)

    def split(self, step: Step, splitting: Splitting) -> Rows:
        moves = splitting.moves
        lengths = [len(each.values) for each in moves]
        columns = {
            each: _joined([(x,) * length for x, length in zip(column, lengths, strict=True)])
            for each, column in self.columns.items()
        }
        columns[step] = _joined([each.values for each in moves])
        return Rows(
            columns, [weight * ways for weight, each in zip(self.weights, moves, strict=True) for ways in each.ways]
        )

    def merged(self, kept: list[Step]) -> Self:
        table: dict[Arguments, int] = {}
        get = table.get
        keys = zip(*map(self._column, kept), strict=True) if kept else self.tuples(())
        for key, weight in zip(keys, self.weights, strict=True):
            table[key] = get(key, 0) + weight
        columns = zip(*table, strict=True) if table else [()] * len(kept)
        return type(self)(dict(zip(kept, columns, strict=True)), list(table.values()))


def _joined(parts: Iterable[Iterable[int]]) -> Sequence[int]:
    whole: list[int] = []
    for part in parts:
        whole += part
    return whole
