"""What output is given to show. The public `Result` and `Roll` fit these, and show themselves through output."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Generic, NamedTuple, Protocol, TypeVar

from diceql.values.answer import Answer
from diceql.values.outcomes import Outcome

_Answer_co = TypeVar("_Answer_co", bound=Answer, covariant=True)


class LabelledAs(NamedTuple, Generic[_Answer_co]):
    label: str
    distribution: _Answer_co
    statement: int = 0  # which statement gave it, from 0: results that share one belong side by side
    item: int = 0  # its place in a `vs`
    bindings: tuple[tuple[str, Outcome], ...] = ()  # the names of a `for`, with their values for this result
    expression: str = ""  # its source without `as`; empty in the anydice dialect
    named: bool = False  # whether the program chose the label


Labelled = LabelledAs[Answer]


class Throw(Protocol):
    def _asdict(self) -> Mapping[str, Outcome]: ...


class Rolled(Protocol):
    value: Outcome
    label: str
    notes: tuple[str, ...]
    exact: bool
    causes: tuple[str, ...]

    @property
    def trace(self) -> str: ...

    @property
    def dice(self) -> Sequence[Throw]: ...
