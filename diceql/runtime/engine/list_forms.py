"""The numpy forms of functions of tuples as lists. Each may give None, and then the scalar form is run."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import TypeAlias, cast

import numpy as np

from diceql.runtime.engine.arithmetic import FORMS, picked
from diceql.runtime.engine.columns import (
    CODE,
    EMPTY_CODE,
    NUMBER,
    TRUTH,
    Column,
    Groups,
    Leaf,
    Places,
    leaves,
    matrix_of,
    take,
)
from diceql.runtime.engine.index import Numbers
from diceql.solve.floats.arrays import Flags

Arrow: TypeAlias = Callable[[Column, Sequence[Column]], Column | None]  # takes a place, and what else it reads
# Each takes the arrow, the function's detail, the tuples and the other columns.
LIST_FORMS: dict[str, Callable[..., Groups | Column | None]] = {}
_MOST_SIFTED = 12  # places, each different choice of which is a table of its own


def _size(whole: Places) -> int:
    return len(leaves([whole])[0].data)


def _folded(name: str, _: Arrow, __: object, whole: Places) -> Column | None:
    first, *others = whole.columns
    return reduce(lambda a, b: a and FORMS[name](None, a, b), others, cast("Column | None", first)) if others else None


def _by_key(whole: Places, keys: Numbers, kept: Callable[[int], Sequence[int]]) -> Groups:
    """The worlds that agree on their key, a small number, keep the same places."""
    found: Groups = []
    for key in (present := np.bincount(keys.astype(np.intp, copy=False)).nonzero()[0].tolist()):
        places = tuple(whole.columns[index] for index in kept(key))
        column = Places((), places) if places else Leaf(CODE, np.full(len(keys), EMPTY_CODE))
        rows = (keys == key).nonzero()[0] if len(present) > 1 else None
        found.append((rows, column if rows is None else take(column, rows)))
    return found


def _sliced(takes: bool, _: Arrow, __: object, whole: Places, count: Column) -> Groups | None:
    if type(count) is not Leaf or count.sort is not NUMBER or count.data.min() < 0:
        return None
    places = range(len(whole.columns))
    return _by_key(whole, np.minimum(count.data, len(places)), lambda key: places[:key] if takes else places[key:])


def _joined(_: Arrow, __: object, *lists: Column) -> Column | None:
    own = [each for each in lists if type(each) is Places]
    return FORMS["tuple"]((), *(place for each in own for place in each.columns)) if len(own) == len(lists) else None


def _mapped(arrow: Arrow, _: object, whole: Places, *held: Column) -> Column | None:
    images = [arrow(place, held) for place in whole.columns]
    return FORMS["tuple"](whole.fields, *images) if all(images) else None


def _tested(
    read: Callable[[Places, list[Flags]], Groups | Column | None],
    arrow: Arrow,
    detail: object,
    whole: Places,
    *held: Column,
) -> Groups | Column | None:
    found = [
        FORMS[detail](None, place, *held) if isinstance(detail, str) else arrow(place, held) for place in whole.columns
    ]
    passes = [cast(Flags, each.data) for each in found if type(each) is Leaf and each.sort is TRUTH]
    return read(whole, passes) if len(passes) == len(found) else None


def _counted(whole: Places, passes: list[Flags]) -> Leaf:
    return Leaf(NUMBER, reduce(np.add, passes, np.zeros(_size(whole), np.int64)), len(passes))


def _found(whole: Places, passes: list[Flags]) -> Leaf:
    first = np.zeros(_size(whole), np.int64)
    for position, own in reversed(list(enumerate(passes, 1))):
        first += own * (position - first)
    return Leaf(NUMBER, first, len(passes))


def _sifted(whole: Places, passes: list[Flags]) -> Groups | None:
    if len(passes) > _MOST_SIFTED:
        return None
    bits = reduce(lambda so_far, own: 2 * so_far + own, reversed(passes), np.zeros(_size(whole), np.int64))
    return _by_key(whole, bits, lambda key: [index for index in range(len(passes)) if key >> index & 1])


def _in_order(_: Arrow, __: object, whole: Places, keys: Column, rising: Leaf) -> Column | None:
    found = matrix_of(keys) if type(keys) is Places and rising.sort is TRUTH else None
    if found is None:
        return None
    order = np.argsort(np.where(rising.data[:, None], found[0], -found[0]), axis=1, kind="stable")
    places = [picked(whole.columns, [own == index for index in range(len(whole.columns) - 1)]) for own in order.T]
    return FORMS["tuple"]((), *places) if all(places) else None


LIST_FORMS["count"] = lambda _, __, whole: Leaf(NUMBER, np.full(_size(whole), len(whole.columns)), len(whole.columns))
LIST_FORMS["length"] = LIST_FORMS["count"]
LIST_FORMS["first"] = lambda _, __, whole: whole.columns[0]
LIST_FORMS["turned"] = lambda _, __, whole, last: FORMS["tuple"](whole.fields, *whole.columns[1:], last)
LIST_FORMS["in a row"] = lambda _, __, whole: whole
LIST_FORMS.update({"sum": partial(_folded, "+"), "min of": partial(_folded, "min"), "max of": partial(_folded, "max")})
LIST_FORMS.update({"take": partial(_sliced, True), "skip": partial(_sliced, False), "join": _joined})
LIST_FORMS.update({"map by": _mapped, "in order": _in_order})
for _name, _read in (("count", _counted), ("find", _found), ("filter", _sifted)):
    LIST_FORMS[f"{_name} by"] = LIST_FORMS[f"{_name} where"] = partial(_tested, _read)
