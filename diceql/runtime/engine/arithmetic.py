"""The numpy forms of functions of whole numbers, truths and tuples. Where one gives None, the scalar form is run."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import accumulate, pairwise
from typing import NamedTuple, TypeAlias, cast

import numpy as np

from diceql.core import nodes
from diceql.core.passes.totals import Slope, Spot
from diceql.kernels.weights import Weights
from diceql.runtime.engine.columns import (
    CODE,
    ERROR,
    MOST_LEAVES,
    NUMBER,
    TRUTH,
    Column,
    Leaf,
    Places,
    Pools,
    is_constant,
    leaves,
    matrix_of,
    numbers,
    of_matrix,
    shape_of,
)
from diceql.runtime.engine.index import Numbers
from diceql.runtime.flat.narrowing import Read
from diceql.runtime.flat.program import LARGEST
from diceql.solve.floats.arrays import Flags, Floats, stretches

Vectorised: TypeAlias = Callable[..., Column | None]  # takes the function's detail and then a column for each argument
FORMS: dict[str, Vectorised] = {}

_MANY_PLACES = 4
_COMPARISONS = {
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
}


class Branches(NamedTuple):
    """The outcomes of a roll in many worlds, those of each world together."""

    lengths: Numbers
    weights: Floats | None  # whole numbers; None for all 1
    outcomes: Column
    counted: bool = True  # the weights are counts of equally likely rolls


def _of_numbers(name: str, truths: bool = True) -> Callable[[Callable[..., Leaf | None]], None]:
    """Declare a form that takes only whole numbers. A truth counts as 1 or 0, or else is left to the scalar form."""

    def declare(body: Callable[..., Leaf | None]) -> None:
        def form(_: object, *columns: Column) -> Leaf | None:
            taken = []
            for column in columns:
                if type(column) is not Leaf or not (column.sort is NUMBER or (truths and column.sort is TRUTH)):
                    return None
                taken.append(column if column.sort is NUMBER else Leaf(NUMBER, column.data.astype(np.int64)))
            return body(*taken)

        FORMS[name] = form

    return declare


def _within(data: Numbers, bound: int) -> Leaf | None:
    found = Leaf(NUMBER, data, bound) if bound <= LARGEST else numbers(data)
    return found if found.bound <= LARGEST else None


def _fields(a: Places, b: Places) -> tuple[str, ...] | None:
    agree = len(a.columns) == len(b.columns) and (a.fields == b.fields or not (a.fields and b.fields))
    return a.fields or b.fields if agree else None


def _added(add: np.ufunc, _: object, a: Column, b: Column) -> Column | None:
    if type(b) is Leaf and b.sort is CODE and not b.data.any():  # which is the code of UNTOUCHED
        return a
    if type(a) is Leaf and type(b) is Leaf:
        if a.sort not in (NUMBER, TRUTH) or b.sort not in (NUMBER, TRUTH):
            return None
        return _within(add(a.data, b.data, dtype=np.int64), a.bound + b.bound)
    if type(a) is not Places or type(b) is not Places or (fields := _fields(a, b)) is None:
        return None
    places = [_added(add, _, *pair) for pair in zip(a.columns, b.columns, strict=True)]
    return Places(fields, tuple(cast("list[Column]", places))) if all(places) else None


FORMS["+"], FORMS["-"] = partial(_added, np.add), partial(_added, np.subtract)
_of_numbers("negated")(lambda a: Leaf(NUMBER, -a.data, a.bound))
_of_numbers("abs")(lambda a: Leaf(NUMBER, np.abs(a.data), a.bound))
_of_numbers("//")(lambda a, b: Leaf(NUMBER, a.data // b.data, a.bound) if b.data.all() else None)
_of_numbers("ceil of ratio")(lambda a, b: Leaf(NUMBER, -(-a.data // b.data), a.bound) if b.data.all() else None)
FORMS["floor of ratio"] = FORMS["//"]
for _name in ("floor", "ceil", "trunc"):
    _of_numbers(_name)(lambda a: a)


@_of_numbers("*")
def _product(a: Leaf, b: Leaf) -> Leaf | None:
    if a.bound * b.bound > LARGEST and np.abs(a.data.astype(float) * b.data).max() >= LARGEST:
        return None
    return _within(np.multiply(a.data, b.data), a.bound * b.bound)


@_of_numbers("%")
def _remainder(a: Leaf, b: Leaf) -> Leaf | None:
    if not b.data.strides[0] and (
        by := int(b.data[0])
    ):  # numpy divides by one number far faster than it takes remainders
        return Leaf(NUMBER, np.subtract(a.data, a.data // by * by), b.bound)
    return Leaf(NUMBER, a.data % b.data, b.bound) if b.data.all() else None


@_of_numbers("^")
def _power(base: Leaf, exponent: Leaf) -> Leaf | None:
    large = np.log2(np.abs(base.data) + (base.data == 0)) * exponent.data > 51
    return None if (large | (exponent.data < 0)).any() else numbers(np.power(base.data, exponent.data))


def _extreme(pick: np.ufunc, *operands: Leaf) -> Leaf:
    return Leaf(NUMBER, reduce(pick, [each.data for each in operands]), max(each.bound for each in operands))


_of_numbers("min", truths=False)(partial(_extreme, np.minimum))
_of_numbers("max", truths=False)(partial(_extreme, np.maximum))


@_of_numbers("clamp", truths=False)
def _clamp(value: Leaf, low: Leaf, high: Leaf) -> Leaf | None:
    return None if (low.data > high.data).any() else _extreme(np.minimum, _extreme(np.maximum, value, low), high)


def _holds(symbol: str, a: Column, b: Column) -> Flags | None:
    if type(a) is Leaf and type(b) is Leaf:
        plain = a.sort in (NUMBER, TRUTH) and b.sort in (NUMBER, TRUTH)
        return _COMPARISONS[symbol](a.data, b.data) if plain else None
    if type(a) is not Places or type(b) is not Places or symbol not in ("==", "!=") or _fields(a, b) is None:
        return None
    same = _all([_holds("==", *pair) for pair in zip(a.columns, b.columns, strict=True)])
    return same if same is None or symbol == "==" else ~same


def _all(parts: Sequence[Flags | None]) -> Flags | None:
    known = [part for part in parts if part is not None]
    return reduce(np.logical_and, known) if len(known) == len(parts) else None


def _chain(symbols: Sequence[str], *operands: Column) -> Leaf | None:
    holds = _all([_holds(symbol, *pair) for symbol, pair in zip(symbols, pairwise(operands), strict=True)])
    return None if holds is None else Leaf(TRUTH, holds)


def _compared(symbol: str, _: object, a: Column, b: Column) -> Leaf | None:
    return None if (holds := _holds(symbol, a, b)) is None else Leaf(TRUTH, holds)


FORMS["chain"] = _chain
FORMS.update({symbol: partial(_compared, symbol) for symbol in _COMPARISONS})
FORMS["truth"] = lambda _, a: a if type(a) is Leaf and a.sort is TRUTH else None
FORMS["amount"] = lambda _, a: a if type(a) is Leaf and a.sort is NUMBER and a.data.min() >= 0 else None
FORMS["pool only"] = lambda _, a: a if type(a) is Leaf and type(a.sort) is Pools else None
FORMS["is unlisted"] = lambda _, a: (
    None if shape_of(a) is CODE else Leaf(TRUTH, np.zeros(len(leaves([a])[0].data), bool))
)
FORMS["length"] = lambda _, a: (
    Leaf(NUMBER, np.zeros(len(a.data), np.int64)) if type(a) is Leaf and type(a.sort) is Pools else None
)
FORMS["stow"] = lambda _, a: None if shape_of(a) is CODE else a
FORMS["counted"] = lambda _, a: Leaf(NUMBER, a.data.astype(np.int64)) if shape_of(a) is TRUTH else a
FORMS["total"] = lambda _, a: None if type(a) is Leaf and (a.sort is CODE or type(a.sort) is Pools) else a


def _tuple(fields: tuple[str, ...], *places: Column) -> Places | None:
    own = leaves(places)
    return Places(fields, places) if len(own) <= MOST_LEAVES and all(each.sort is not ERROR for each in own) else None


def _part(place: tuple[int, int], whole: Column) -> Column | None:
    return whole.columns[place[0]] if type(whole) is Places and len(whole.columns) == place[1] else None


def _field(node: nodes.Field, whole: Column) -> Column | None:
    if type(whole) is not Places or (index := node.index_in(whole.fields, len(whole.columns))) is None:
        return None
    return whole.columns[index]


def _narrowed(read: Read, whole: Column) -> Column | None:
    if type(whole) is not Places:
        return None
    if read.of_each:
        places = [_narrowed(read._replace(of_each=False), each) for each in whole.columns]
        return Places(whole.fields, tuple(filter(None, places))) if all(places) else None
    by_name = dict(zip(whole.fields, whole.columns, strict=False))
    return Places(read.names, tuple(map(by_name.__getitem__, read.names))) if by_name.keys() >= {*read.names} else None


FORMS["narrowed"] = _narrowed


def _with(name: str, record: Column, value: Column) -> Places | None:
    if type(record) is not Places or name not in record.fields:
        return None
    return _tuple(record.fields, *(dict(zip(record.fields, record.columns, strict=True)) | {name: value}).values())


def picked(options: Sequence[Column], picks: Sequence[Flags]) -> Column | None:
    """For each world the option whose pick holds, or else the last."""
    if len(set(map(shape_of, options))) > 1:
        return None
    if type(first := options[0]) is Places:
        places = zip(*(cast(Places, each).columns for each in options), strict=True)
        return Places(first.fields, tuple([cast("Column", picked(each, picks)) for each in places]))
    own = cast("Sequence[Leaf]", options)
    if is_constant(own):
        return first
    data = own[-1].data
    for option, pick in zip(own, picks, strict=False):
        data = np.where(pick, option.data, data)
    return Leaf(own[0].sort, data, max(each.bound for each in own))


def _places_named(whole: Column, place: Column) -> range | None:
    """From 0: all that lie between the lowest and the highest that any world names."""
    if type(whole) is not Places or type(place) is not Leaf or place.sort is not NUMBER:
        return None
    data = place.data if place.data.strides[0] else place.data[:1]
    low, high = int(np.minimum.reduce(data)), int(np.maximum.reduce(data))
    return range(low - 1, high) if low >= 1 and high <= len(whole.columns) else None


def _cells(matrix: Numbers, place: Leaf) -> Numbers:
    return np.asarray(np.arange(-1, matrix.size - 1, matrix.shape[1]) + place.data)


def _at(_: object, whole: Places, place: Leaf) -> Column | None:
    if not (named := _places_named(whole, place)):
        return None
    if len(named) == 1:
        return whole.columns[named[0]]
    if whole.matrix is not None:
        return Leaf(NUMBER, whole.matrix.take(_cells(whole.matrix, place)), cast(Leaf, whole.columns[0]).bound)
    return picked([whole.columns[index] for index in named], [place.data == index + 1 for index in named[:-1]])


def _put(_: object, whole: Places, place: Leaf, new: Column) -> Places | None:
    if not (named := _places_named(whole, place)):
        return None
    wide = whole.matrix is not None or len(named) >= _MANY_PLACES
    if wide and type(new) is Leaf and new.sort is NUMBER and (found := matrix_of(whole)):
        matrix = found[0].copy()
        matrix.ravel()[_cells(matrix, place)] = new.data
        return of_matrix(whole.fields, matrix, max(found[1], new.bound))
    places: list[Column | None] = list(whole.columns)
    for index in named:
        places[index] = picked([new, whole.columns[index]], [place.data == index + 1]) if len(named) > 1 else new
    return _tuple(whole.fields, *cast("list[Column]", places)) if all(places) else None


def _table(table: nodes.Table, subject: Column) -> Leaf | None:
    """One whose keys and values are all written whole numbers, and whose subject has too many values to look up."""
    if type(subject) is not Leaf or subject.sort is not NUMBER or subject.bound < 100:
        return None
    found = np.full(len(subject.data), LARGEST + 1)
    for keys, value in reversed(table.rows):
        for key in keys:
            low, high = (key.low, key.high) if type(key) is nodes.Interval else (key, key)
            ends = (-LARGEST if low is None else low.literal, LARGEST if high is None else high.literal, value.literal)
            if len(span := [end for end in ends if end is not None and abs(end) <= LARGEST]) < 3:
                return None
            found[(span[0] <= subject.data) & (subject.data <= span[1])] = span[2]
    return _within(found, LARGEST + 1)


def _total_in(spot: Spot, whole: Column) -> Leaf | None:
    if spot.size:
        fits = type(whole) is Places and (len(whole.columns), whole.fields) == (spot.size, spot.fields)
        whole = cast(Places, whole).columns[spot.place] if fits else Places((), ())
    return whole if type(whole) is Leaf and whole.sort is NUMBER else None


def _emptied(spot: Spot, whole: Column) -> Column | None:
    if (total := _total_in(spot, whole)) is None:
        return None
    zeros = Leaf(NUMBER, np.zeros(len(total.data), np.int64), 0)
    if type(whole) is Leaf:
        return zeros
    return Places(whole.fields, (*whole.columns[: spot.place], zeros, *whole.columns[spot.place + 1 :]))


def _share(detail: tuple[Spot, Slope], whole: Column) -> Leaf | None:
    spot, slope = detail
    if type(slope) is not int or (total := _total_in(spot, whole)) is None or total.bound * abs(slope) > LARGEST:
        return None
    return Leaf(NUMBER, total.data * np.int64(slope), total.bound * abs(slope)) if total.data.all() else None


FORMS.update(tuple=_tuple, part=_part, field=_field, at=_at, put=_put, table=_table, emptied=_emptied, share=_share)
FORMS["with"] = _with
FORMS["place"] = lambda index, whole: whole.columns[index] if type(whole) is Places else None


def _verdicts(symbol: str, less: Floats, no_more: Floats, total: Floats | float) -> Branches:
    """Of a roll, given the weight of its outcomes that are less than each bound, and no more than it."""
    holding = np.zeros(len(less))
    for sign, weights in (("<", less), ("=", no_more - less), (">", total - no_more)):
        if sign in symbol.replace("!=", "<>"):
            holding += weights
    both = np.stack((total - holding, holding), axis=1)
    possible = both.ravel().nonzero()[0]
    return Branches(np.count_nonzero(both, axis=1), both.ravel()[possible], Leaf(TRUTH, possible % 2 == 1))


def _odds(detail: tuple[str, Weights[int]]) -> Callable[[Leaf], Branches]:
    symbol, table = detail[0], detail[1].table
    outcomes = np.array(sorted(table))
    before = np.array([0, *accumulate(map(table.__getitem__, outcomes.tolist()))], float)

    def spread(bound: Leaf) -> Branches:
        less, no_more = (before[np.searchsorted(outcomes, bound.data, side)] for side in ("left", "right"))
        return _verdicts(symbol, less, no_more, float(before[-1]))

    return spread


def _die_odds(symbol: str, size: Leaf, bound: Leaf) -> Branches | None:
    less, no_more = (np.clip(each, 0, size.data).astype(float) for each in (bound.data - 1, bound.data))
    return _verdicts(symbol, less, no_more, size.data.astype(float)) if size.data.min() >= 1 else None


def _range(most: float, low: Leaf, high: Leaf) -> Branches | None:
    lengths = np.subtract(high.data, low.data) + 1
    if lengths.min() < 1 or lengths.sum(dtype=float) > most:
        return None
    return Branches(lengths, None, numbers(stretches(low.data.astype(np.int64), lengths).astype(np.int64)))


# Each makes the form of a roll that takes only whole numbers, from its detail and the most outcomes that fit.
ROLLS: dict[str, Callable[..., Callable[..., Branches | None]]] = {
    "odds": lambda detail, _: _odds(detail),
    "die odds": lambda symbol, _: partial(_die_odds, symbol),
    "range": lambda _, most: partial(_range, most),
}
