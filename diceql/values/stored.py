"""What a place of a tuple may hold besides plain values. Each is told apart by itself, and shown as a plain one."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Generic, TypeVar, final

from diceql.errors import EvaluationError, Span

_Plain = TypeVar("_Plain")


class Stored(Generic[_Plain]):
    __slots__ = ("_plain", "content")

    def __init__(self, content: Hashable, plain: _Plain) -> None:
        self.content, self._plain = content, plain

    def plain(self) -> _Plain:
        """What it is shown and compared as."""
        return self._plain

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and isinstance(other, Stored) and other.content == self.content

    def __hash__(self) -> int:
        return hash(self.content)


@final
class Stowed(Stored[_Plain]):
    """A listed pool, with its sum."""

    __slots__ = ()


@final
class Way(Stored[str]):
    """A way to roll: a node with the values in its slots, and its text."""

    __slots__ = ()


@final
class Gap(Stored[str]):
    """A cell of a sheet that has no value. Using it is an error."""

    __slots__ = ("_hint", "_span")

    def __init__(self, message: str, span: Span | None = None, hint: str = "") -> None:
        super().__init__(message, message)
        self._span, self._hint = span, hint

    def plain(self) -> str:
        raise EvaluationError(self._plain, self._span, self._hint)
