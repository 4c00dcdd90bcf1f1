"""Tuples whose places have names."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache
from operator import itemgetter
from typing import ClassVar, TypeVar

from diceql.base.text import composed
from diceql.errors import EvaluationError, brief

_T = TypeVar("_T")


class Record(tuple[_T, ...]):
    """A tuple with attributes. It equals the plain tuple, but no record with other names.

    Each list of names has a subclass of its own, so a record is as small and as quick to hash as a tuple.
    """

    __slots__ = ()
    _fields: ClassVar[tuple[str, ...]] = ()
    __hash__ = tuple.__hash__

    def __new__(cls, /, **places: _T) -> Record[_T]:
        return tuple.__new__(_record_class(tuple(places)), places.values())

    def __eq__(self, other: object) -> bool:
        return not (isinstance(other, Record) and other._fields != self._fields) and tuple.__eq__(self, other) is True

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __getattr__(self, name: str) -> _T:
        if name != composed(name):
            place: _T = getattr(self, composed(name))
            return place
        raise AttributeError(f"this record has no place named {name!r}; it has {', '.join(self._fields)}")

    def _asdict(self) -> dict[str, _T]:
        return dict(zip(self._fields, self, strict=True))

    def __reduce__(self) -> tuple[object, ...]:
        return named, (self._fields, tuple(self))

    def __str__(self) -> str:
        return f"({', '.join(f'{name}: {value}' for name, value in self._asdict().items())})"

    def __repr__(self) -> str:
        return f"Record({', '.join(f'{name}={value!r}' for name, value in self._asdict().items())})"


@lru_cache(maxsize=1024)
def _record_class(fields: tuple[str, ...]) -> type:
    if (normal := tuple(map(composed, fields))) != fields:
        return _record_class(normal)
    getters = {name: property(itemgetter(place)) for place, name in enumerate(fields) if not name.startswith("_")}
    return type("Record", (Record,), {**getters, "__new__": tuple.__new__, "__slots__": (), "_fields": fields})


def named(fields: tuple[str, ...], places: Iterable[_T]) -> tuple[_T, ...]:
    """A record, or a plain tuple where there are no names."""
    made: tuple[_T, ...] = _record_class(fields)(places) if fields else tuple(places)
    return made


def fields_of(value: object) -> tuple[str, ...]:
    return value._fields if isinstance(value, Record) else ()


def like(model: tuple[object, ...], places: Iterable[_T]) -> tuple[_T, ...]:
    """Other places under the same names."""
    return tuple(places) if type(model) is tuple else type(model)(places)  # type: ignore[return-value]


def shared_fields(a: object, b: object) -> tuple[str, ...]:
    """The names of two values that meet. A plain tuple takes the other's."""
    left, right = fields_of(a), fields_of(b)
    if left and right and left != right:
        raise _mixed(left, right)
    return left or right


def require_one_kind(outcomes: Iterable[object]) -> None:
    """Before a roll's places are taken by position, which would mix up records with different names."""
    kinds = sorted({kind._fields for kind in set(map(type, outcomes)) if issubclass(kind, Record)})
    if len(kinds) > 1:
        raise _mixed(*kinds[:2])


def _mixed(*kinds: tuple[str, ...]) -> EvaluationError:
    first, second = (brief(", ".join(fields)) for fields in kinds)
    return EvaluationError(
        f"a record of ({first}) can't be mixed with one of ({second})",
        hint="give both the same names, in the same order",
    )
