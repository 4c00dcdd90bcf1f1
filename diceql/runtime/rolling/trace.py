"""What a roller records of its dice."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from heapq import nsmallest
from typing import Generic, NamedTuple, TypeVar

from diceql.base.estimate import Bounded, Estimate, Exact
from diceql.base.figures import Figure, Missing
from diceql.errors import Span
from diceql.runtime.faces import Thrown
from diceql.runtime.machine import Listed
from diceql.values.plain import Value, describe
from diceql.values.rolled import RolledDie

_RUNNERS_UP = 3
_DIGITS = 5
_V = TypeVar("_V", bound="Value", covariant=True)
_NO_DIE = Listed(())  # for a member that can't be thrown again


class Throw(Generic[_V]):
    """One throw of a die, or a member made of `parts` that were thrown."""

    dropped = rerolled = exploded = False
    parts: Sequence[Throw[Value]] = ()
    follows: Throw[Value] | None = None  # the next throw of the same die
    first: Throw[Value] | None = None  # where it took several throws: the first and the last of them
    last: Throw[Value] | None = None

    def __init__(self, face: _V, die: Thrown = _NO_DIE) -> None:
        self.face = self.value = face
        self.die = die

    def drop(self) -> None:
        self.dropped, pending = True, list(self.parts)
        while pending:
            throw = pending.pop()
            throw.dropped = True
            pending += throw.parts


class Decided(NamedTuple):
    """A decision: which option it took, and what each was worth."""

    taken: int
    labels: Sequence[Value]
    worths: Sequence[Figure]

    def describe(self) -> str:
        """With the few options that came closest."""
        numbers = {place: _middle(worth) for place, worth in enumerate(self.worths) if not isinstance(worth, Missing)}
        best: Exact = numbers.pop(self.taken, 0)
        closest = nsmallest(_RUNNERS_UP, numbers, key=lambda place: max(numbers[place] - best, best - numbers[place]))
        others = [f"{describe(self.labels[place])} is worth {_figure(self.worths[place])}" for place in closest]
        more = len(self.labels) - 1 - len(closest)
        told = "; ".join(others + [f"{more} more"] * bool(more))
        taken = f"takes {describe(self.labels[self.taken])}, worth {_figure(self.worths[self.taken])}"
        return f"{taken} ({told})" if told else taken


def _middle(worth: Bounded) -> Exact:
    return worth.number if isinstance(worth, Estimate) else worth


def _figure(worth: Figure) -> str:
    if isinstance(worth, Missing):
        return "no settled mean"
    if isinstance(worth, Estimate):
        return worth.describe() if worth.digits < _DIGITS else _decimal(worth.number)
    return describe(worth) if worth.denominator < 100 else _decimal(worth)


def _decimal(number: Exact) -> str:
    return f"about {float(number):.{_DIGITS}g}" if 1e-300 < max(number, -number) < 1e300 else describe(number)


class Handful:
    """The dice of one mention. With no `label` it is a decision, or a tagged value that had no dice."""

    who = ""  # the named records that it was thrown for
    told: tuple[RolledDie, ...] | None = None

    def __init__(
        self,
        span: Span,
        label: Span | None,
        firsts: Sequence[Throw[Value]],
        tag: str = "",
        decided: Decided | None = None,
    ) -> None:
        self.decided = decided
        self.span, self.label, self.firsts, self.tag = span, label, firsts, tag

    def throws(self) -> Iterator[Throw[Value]]:
        for first in self.firsts:
            throw: Throw[Value] | None = first
            while throw:
                yield throw
                throw = throw.follows
