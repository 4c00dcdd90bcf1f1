"""One value for each of many rows. Whole numbers and truths are plain arrays."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import NamedTuple, TypeAlias, cast, final

import numpy as np
from numpy.typing import NDArray

from diceql.pools.trees import Pool
from diceql.runtime.columns.data.bags import Bag, Packed, Packing, is_packable
from diceql.solve.floats.arrays import Indices
from diceql.values.plain import FALSE, TRUE, UNTOUCHED, Truth, Value
from diceql.values.record import fields_of, named

Numbers = NDArray[np.int64]
Plain = NDArray[np.int64 | np.bool_]

LARGEST = 2**52  # a whole number beyond this is coded, so that the rest are exact as floats and safe to add


@final
class Coded(NamedTuple):
    """Any values, by their numbers in a Palette."""

    codes: Numbers


@final
class Places(NamedTuple):
    """Tuples of one length, with a column for each place."""

    fields: tuple[str, ...]
    columns: tuple[Column, ...]


Column: TypeAlias = Plain | Coded | Places
Shape: TypeAlias = "type | tuple[tuple[str, ...], tuple[Shape, ...]]"


class Unsuited(Exception):
    """This can't be done on columns."""


def shape_of(column: Column) -> Shape:
    if isinstance(column, Places):
        return column.fields, tuple(map(shape_of, column.columns))
    return Coded if isinstance(column, Coded) else bool if column.dtype == bool else int


def leaves(columns: Sequence[Column]) -> list[Plain]:
    found: list[Plain] = []
    for column in columns:
        found += (
            leaves(column.columns)
            if isinstance(column, Places)
            else [column[0] if isinstance(column, Coded) else column]
        )
    return found


def assembled(shapes: Sequence[Shape], arrays: list[Numbers]) -> list[Column]:
    """The columns with these leaves, which it uses up."""
    columns: list[Column] = []
    for shape in shapes:
        if isinstance(shape, tuple):
            columns.append(Places(shape[0], tuple(assembled(shape[1], arrays))))
        else:
            array = arrays.pop(0)
            columns.append(Coded(array) if shape is Coded else array != 0 if shape is bool else array)
    return columns


def take(column: Column, rows: Indices | None) -> Column:
    if rows is None:
        return column
    if isinstance(column, Places):
        return Places(column.fields, tuple(take(place, rows) for place in column.columns))
    return Coded(column.codes[rows]) if isinstance(column, Coded) else column[rows]


def repeated(column: Column, size: int) -> Column:
    """One value for so many rows, which all share its memory."""
    if isinstance(column, Places):
        return Places(column.fields, tuple(repeated(place, size) for place in column.columns))
    if isinstance(column, Coded):
        return Coded(np.broadcast_to(column.codes, size))
    return np.broadcast_to(column, size)


def numbers(column: Column) -> Numbers:
    """A truth counts as 1 or 0."""
    if isinstance(column, Places | Coded):
        raise Unsuited
    return column.astype(np.int64, copy=False)


def truths(column: Column) -> NDArray[np.bool_]:
    if shape_of(column) is not bool:
        raise Unsuited
    return cast("NDArray[np.bool_]", column)


class Palette:
    """Turns values into columns and back."""

    def __init__(self) -> None:
        self.packing = Packing()
        self.coded: list[Value] = []
        self._codes: dict[Hashable, int] = {}
        self._bag_codes: dict[int, int] = {}

    @property
    def has_pools(self) -> bool:
        return bool(self._bag_codes)

    def _code(self, value: Value | Pool) -> int:
        if type(value) is Pool and is_packable(value):
            bag = self.packing.bag(cast("tuple[int, ...]", value.values))
            if bag is not None:
                return self._bag_code(bag)
        code = self._codes.setdefault(_with_names(cast("Value", value)), len(self.coded))
        if code == len(self.coded):
            self.coded.append(cast("Value", value))
        return code

    def _bag_code(self, bag: int) -> int:
        code = self._bag_codes.setdefault(bag, len(self.coded))
        if code == len(self.coded):
            self.coded.append(Bag(bag))
        return code

    def of_members(self, pools: Sequence[Value]) -> Coded:
        """Each is a tuple of whole numbers."""
        bags = list(map(self.packing.bag, cast("Sequence[tuple[int, ...]]", pools)))
        if None in bags:
            raise Unsuited
        return Coded(np.array(list(map(self._bag_code, cast("list[int]", bags))), np.int64))

    def of_bags(self, bags: Packed) -> Coded:
        different, rows = np.unique(bags, return_inverse=True)
        return Coded(np.array(list(map(self._bag_code, different.tolist())), np.int64)[rows])

    def bags(self, pools: Column) -> Packed:
        if not isinstance(pools, Coded):
            raise Unsuited
        present = np.bincount(pools.codes) > 0
        bags = list(map(self.coded.__getitem__, np.flatnonzero(present).tolist()))
        if not set(map(type, bags)) <= {Bag}:
            raise Unsuited
        rows: Indices = (np.cumsum(present) - 1)[pools.codes]
        return self.packing.packed(cast("list[int]", bags))[rows]

    def column(self, values: Sequence[Value]) -> Column:
        kinds = set(map(type, values))
        if kinds <= {int} and max(map(abs, cast("Sequence[int]", values)), default=0) <= LARGEST:
            return np.array(values, np.int64)
        if kinds == {Truth} and UNTOUCHED not in values:
            return np.array([value is TRUE for value in values])
        if len(kinds) == 1 and isinstance(values[0], tuple) and (type(values[0]) is tuple or fields_of(values[0])):
            tuples = cast("Sequence[tuple[Value, ...]]", values)
            if len(set(map(len, tuples))) == 1 and tuples[0]:
                return Places(fields_of(values[0]), tuple(map(self.column, zip(*tuples, strict=True))))
        return Coded(np.array(list(map(self._code, values)), np.int64))

    def values(self, column: Column) -> list[Value]:
        if isinstance(column, Places):
            return [named(column.fields, places) for places in zip(*map(self.values, column.columns), strict=True)]
        if isinstance(column, Coded):
            values = map(self.coded.__getitem__, column.codes.tolist())
            return [cast("Value", self.packing.pool(each)) if type(each) is Bag else each for each in values]
        return [TRUE if holds else FALSE for holds in column.tolist()] if column.dtype == bool else column.tolist()

    def keys(self, value: Value, shape: Shape) -> list[int]:
        """The leaves of one value in a column of this shape. Some are missing if it can't be in one."""
        if isinstance(shape, tuple):
            if not isinstance(value, tuple) or (fields_of(value), len(value)) != (shape[0], len(shape[1])):
                return []
            return [key for place, inner in zip(value, shape[1], strict=True) for key in self.keys(place, inner)]
        if shape is Coded:
            return [self._code(value)]
        if shape is bool:
            return [value.number] if type(value) is Truth else []
        return [value] if type(value) is int else []

    def narrowed(self, column: Column) -> Column:
        """The column in its plainest shape. Some rows of a mixed column may well be all of one kind."""
        if not isinstance(column, Coded):
            return column
        codes, rows = np.unique(column.codes, return_inverse=True)
        return take(self.column(self.values(Coded(codes))), rows)

    def joined(self, columns: Sequence[Column]) -> Column:
        shapes = list(set(map(shape_of, columns)))
        if len(shapes) > 1:
            return Coded(np.concatenate([self._coded(column) for column in columns]))
        arrays = zip(*(leaves([column]) for column in columns), strict=True)
        return assembled(shapes, [np.concatenate(each, dtype=np.int64) for each in arrays])[0]

    def _coded(self, column: Column) -> Numbers:
        if isinstance(column, Coded):
            return column.codes
        _, firsts, rows = np.unique(np.stack(leaves([column])), return_index=True, return_inverse=True, axis=1)
        return np.array(list(map(self._code, self.values(take(column, firsts)))), np.int64)[rows.ravel()]


def _with_names(value: Value) -> Hashable:
    """A record equals the plain tuple, but can't stand for it."""
    return (type(value), *map(_with_names, value)) if isinstance(value, tuple) else value
