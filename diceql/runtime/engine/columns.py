"""One value for each of many worlds. All in a column have one shape, so worlds are split where their values differ."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from enum import Enum
from typing import NamedTuple, TypeAlias, cast, final

import numpy as np
from numpy.typing import NDArray

from diceql.errors import DiceError
from diceql.limits import Budget
from diceql.pools.trees import Members, Pool
from diceql.runtime.engine.index import Numbers
from diceql.runtime.engine.pool_store import MOST_MEMBERS, PoolStore
from diceql.runtime.environment import Holdable, stowed, unstowed
from diceql.runtime.flat.program import LARGEST
from diceql.runtime.weighing import memory_of
from diceql.values.plain import FALSE, TRUE, UNTOUCHED, Value, zero_like
from diceql.values.record import fields_of, named

Array: TypeAlias = NDArray[np.int64 | np.bool_]
Cell: TypeAlias = "Holdable | DiceError | None"  # None is the part of a roll that a cut has left out

MOST_LEAVES = 64  # a tuple with more is coded whole
EMPTY_CODE = 1  # of the tuple with no places
_CODE_BYTES = 250


class Sort(Enum):
    NUMBER = "whole numbers up to LARGEST"
    TRUTH = "truths"
    CODE = "any other values, by their places in a list"
    ERROR = "errors, likewise"
    LOST = "no values at all"


NUMBER, TRUTH, CODE, ERROR, LOST = Sort


@final
class Pools(NamedTuple):
    """The sort of listed pools, by their numbers in the store."""

    zero: Value  # what they sum to when they are empty


@final
class Leaf(NamedTuple):
    sort: Sort | Pools
    data: Array
    bound: int = 1  # no number in it is larger in size


@final
class Places(NamedTuple):
    """Tuples of one length, with a column for each place."""

    fields: tuple[str, ...]
    columns: tuple[Column, ...]
    matrix: Numbers | None = None  # for many whole numbers: they are its columns, and a world's row moves as one


def of_matrix(fields: tuple[str, ...], matrix: Numbers, bound: int) -> Places:
    return Places(fields, tuple([Leaf(NUMBER, column, bound) for column in matrix.T]), matrix)


def matrix_of(whole: Places) -> tuple[Numbers, int] | None:
    """With its bound, if all the places are whole numbers."""
    own = cast("Sequence[Leaf]", whole.columns)
    if whole.matrix is not None:
        return whole.matrix, own[0].bound
    if not all(type(each) is Leaf and each.sort is NUMBER for each in own):
        return None
    return cast(Numbers, np.stack([each.data for each in own], axis=1)), max(each.bound for each in own)


@final
class Nesting(NamedTuple):
    fields: tuple[str, ...]
    shapes: tuple[Shape, ...]


Column: TypeAlias = Leaf | Places
Shape: TypeAlias = Sort | Pools | Nesting
Groups: TypeAlias = list[tuple[Numbers | None, Column]]  # each column with its rows; None for all of them


def shape_of(column: Column) -> Shape:
    return column.sort if type(column) is Leaf else Nesting(column.fields, tuple(map(shape_of, column.columns)))


def leaves(columns: Sequence[Column]) -> list[Leaf]:
    found: list[Leaf] = []
    for column in columns:
        found += [column] if type(column) is Leaf else leaves(column.columns)
    return found


def arrays(columns: Sequence[Column]) -> list[Array]:
    return [leaf.data for leaf in leaves(columns)]


def sorts(shape: Shape) -> list[Sort | Pools]:
    return [sort for each in shape.shapes for sort in sorts(each)] if type(shape) is Nesting else [shape]


def numbers(data: NDArray[np.integer]) -> Leaf:
    return Leaf(
        NUMBER, data.astype(np.int64, copy=False), max(int(np.maximum.reduce(data)), -int(np.minimum.reduce(data)))
    )


def assembled(shape: Shape, parts: Iterator[tuple[Numbers, int]]) -> Column:
    """The column with these leaves, each given with its bound."""
    if type(shape) is Nesting:
        return Places(shape.fields, tuple([assembled(each, parts) for each in shape.shapes]))
    data, bound = next(parts)
    return Leaf(shape, data != 0 if shape is TRUTH else data, bound)


def take(column: Column, rows: Numbers | slice) -> Column:
    if type(column) is Leaf:
        data = column.data
        if not (isinstance(rows, slice) or data.strides[0]) and len(rows) <= len(data) and rows.dtype != bool:
            rows = slice(len(rows))
        return Leaf(column.sort, data[rows], column.bound)
    if column.matrix is not None:
        matrix = column.matrix[rows] if type(rows) is slice else column.matrix.take(rows, axis=0)
        return of_matrix(column.fields, matrix, cast(Leaf, column.columns[0]).bound)
    return Places(column.fields, tuple([take(place, rows) for place in column.columns]))


def repeat(column: Column, times: Numbers | int) -> Column:
    if type(column) is Leaf:
        return Leaf(column.sort, column.data.repeat(times), column.bound)
    return Places(column.fields, tuple([repeat(place, times) for place in column.columns]))


def endless(column: Column) -> Column:
    """One value for any number of rows, which all share its memory."""
    if type(column) is Leaf:
        return Leaf(column.sort, np.broadcast_to(column.data, 2**27), column.bound)
    return Places(column.fields, tuple(map(endless, column.columns)))


def is_constant(own: Sequence[Leaf]) -> bool:
    """Whether they are all one `endless` value, as a place that never changes stays."""
    return not any(each.data.strides[0] or not len(each.data) or each.data[0] != own[0].data[0] for each in own)


def joined(columns: Sequence[Column]) -> Column:
    """Of one shape."""
    if type(first := columns[0]) is Places:
        if any(cast(Places, each).matrix is not None for each in columns):
            matrices, bounds = zip(*filter(None, (matrix_of(cast(Places, each)) for each in columns)), strict=True)
            return of_matrix(first.fields, np.concatenate(matrices), max(bounds))
        places = zip(*(cast(Places, each).columns for each in columns), strict=True)
        return Places(first.fields, tuple(map(joined, places)))
    own = cast("Sequence[Leaf]", columns)
    if is_constant(own):
        return own[0]._replace(data=np.broadcast_to(own[0].data[:1], sum(len(each.data) for each in own)))
    return Leaf(own[0].sort, np.concatenate([each.data for each in own]), max(each.bound for each in own))


def _with_names(value: Cell) -> Hashable:
    """A record equals the plain tuple, but can't stand for it."""
    return (type(value), *map(_with_names, value)) if isinstance(value, tuple) else value


class Codec:
    """Turns values into columns and back."""

    def __init__(self, budget: Budget) -> None:
        self.budget, self.store = budget, PoolStore()
        self.coded: list[Cell] = [UNTOUCHED, ()]
        self._codes: dict[Hashable, int] = {UNTOUCHED: 0, _with_names(()): EMPTY_CODE}
        self._coded_bytes = 0.0

    @property
    def memory(self) -> float:
        return self._coded_bytes + self.store.memory

    def shape(self, value: Cell) -> Shape:
        if type(value) is int:
            return NUMBER if -LARGEST <= value <= LARGEST else CODE
        if value is TRUE or value is FALSE:
            return TRUTH
        if type(value) is Pool:
            listed = type(value.tree) is Members and len(value.values) <= MOST_MEMBERS
            return Pools(zero_like(value.face)) if listed and self.store.admits(set(value.values)) else CODE
        if isinstance(value, tuple) and 0 < len(value) <= MOST_LEAVES:
            nesting = Nesting(fields_of(value), tuple(self.shape(unstowed(place)) for place in value))
            return nesting if len(sorts(nesting)) <= MOST_LEAVES else CODE
        return LOST if value is None else ERROR if isinstance(value, DiceError) else CODE

    def groups(self, values: Sequence[Cell]) -> Groups:
        pools = [value for value in values if type(value) is Pool and type(value.tree) is Members]
        if len(pools) == len(values) and max(len(pool.values) for pool in pools) <= MOST_MEMBERS:
            faces, zeros = set().union(*(pool.values for pool in pools)), {zero_like(pool.face) for pool in pools}
            if len(zeros) == 1 and all(pool.ints for pool in pools) and self.store.admits(faces):
                return [(None, self._column(Pools(zeros.pop()), pools))]
        rows: dict[Shape, list[int]] = {}
        for batch in self.budget.paced(enumerate(values), 4096):
            for row, value in batch:
                rows.setdefault(self.shape(value), []).append(row)
        if len(rows) == 1:
            return [(None, self._column(next(iter(rows)), values))]
        return [(np.array(own), self._column(shape, [values[row] for row in own])) for shape, own in rows.items()]

    def one(self, value: Cell) -> Column:
        return self._column(self.shape(value), [value])

    def _column(self, shape: Shape, values: Sequence[Cell]) -> Column:
        if type(shape) is Nesting:
            places = zip(*cast("Sequence[tuple[Value, ...]]", values), strict=True)
            held = (
                list(map(unstowed, own)) if type(sort) is Pools else own
                for sort, own in zip(shape.shapes, places, strict=True)
            )
            return Places(shape.fields, tuple(map(self._column, shape.shapes, held)))
        if type(shape) is Pools:
            return Leaf(shape, self.store.of_members([cast(Pool, pool).values for pool in values]))
        if shape is NUMBER:
            return numbers(np.array(values, np.int64))
        if shape is TRUTH:
            return Leaf(TRUTH, np.array([value is TRUE for value in values]))
        return Leaf(shape, np.array(list(map(self._code, values)), np.int64))

    def _code(self, value: Cell) -> int:
        code = self._codes.setdefault(_with_names(value), len(self.coded))
        if code == len(self.coded):
            self.coded.append(value)
            self._coded_bytes += _CODE_BYTES + 3 * memory_of(value)
            self.budget.require("remembering these values", memory=self._coded_bytes)
        return code

    def values(self, column: Column) -> Sequence[Cell]:
        if type(column) is Places:
            places = cast("Iterator[Sequence[Value]]", map(self._places, column.columns))
            return [named(column.fields, each) for each in zip(*places, strict=True)]
        if type(column.sort) is Pools:
            different, rows = np.unique(column.data, return_inverse=True)
            return list(map(self.store.pools(different.astype(np.int64), column.sort.zero).__getitem__, rows.tolist()))
        listed: list[int] = column.data.tolist()
        if column.sort is NUMBER:
            return listed
        return list(map(((FALSE, TRUE) if column.sort is TRUTH else self.coded).__getitem__, listed))

    def _places(self, column: Column) -> Sequence[Cell]:
        values = self.values(column)
        if type(column) is Leaf and type(column.sort) is Pools:
            kept = {pool: stowed(cast(Pool, pool), self.budget) for pool in dict.fromkeys(values)}
            return list(map(kept.__getitem__, values))
        return values
