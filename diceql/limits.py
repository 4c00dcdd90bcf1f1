"""What one run may spend, and the account that every step is checked against."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from itertools import islice
from time import monotonic
from typing import Any, TypeVar

from diceql.errors import EvaluationError, LimitError

MAX_NESTING = 100
MAX_CALLS = 120_000  # different calls of recursive functions that are followed for an exact answer

ENTRY_BYTES = 130  # one outcome in a table: its slot, its key and the header of its weight
_FLOAT_BITS = 256  # under approximate precision, weights stay exact up to this size, since that costs no more
_ASTRONOMICAL = 1e60  # estimates saturate here, so that a product of several still fits a float
_MEGABYTE = 2**20
_SMALLER = "use fewer or smaller dice, ask for one figure such as mean(...) or P(...), or raise the limit"

_T = TypeVar("_T")


class Limits:
    """The time and memory that one call may use. `math.inf` switches a limit off."""

    __slots__ = ("memory_mb", "seconds")
    seconds: float
    memory_mb: float

    def __init__(self, seconds: float = 60, memory_mb: float = 2048) -> None:
        for name, value in (("seconds", seconds), ("memory_mb", memory_mb)):
            if isinstance(value, bool) or not isinstance(value, int | float) or not value > 0:
                raise EvaluationError(f"the limit {name} must be a number above 0")
            object.__setattr__(self, name, value)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("Limits can't be changed; make new ones")

    def __reduce__(self) -> tuple[Any, ...]:
        return Limits, (self.seconds, self.memory_mb)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Limits) and (self.seconds, self.memory_mb) == (other.seconds, other.memory_mb)

    def __hash__(self) -> int:
        return hash((self.seconds, self.memory_mb))

    def __repr__(self) -> str:
        return f"Limits(seconds={self.seconds}, memory_mb={self.memory_mb})"


def magnitude(number: float) -> float:
    """A count of any size as a float that is safe to use in an estimate."""
    return float(abs(number)) if -_ASTRONOMICAL < number < _ASTRONOMICAL else _ASTRONOMICAL


def table_bytes(entries: float, bits: float) -> float:
    """The memory of a table with this many outcomes and weights of this size."""
    return magnitude(entries) * (ENTRY_BYTES + magnitude(bits) / 7.5)


class Budget:
    """One run's deadline and memory. `floats` says that chances may be approximated."""

    __slots__ = ("deadline", "floats", "kept", "limits", "memory")

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.deadline = monotonic() + magnitude(limits.seconds)
        self.memory = magnitude(limits.memory_mb) * _MEGABYTE
        self.kept = 0.0
        self.floats = False

    def part(self, *, floats: bool, time_share: float = 1.0) -> Budget:
        """A budget for one attempt. What it keeps is released with it."""
        part = Budget.__new__(Budget)
        part.limits, part.memory, part.kept, part.floats = self.limits, self.memory, self.kept, floats
        part.deadline = self.deadline if time_share == 1 else self.deadline - (1 - time_share) * self.seconds_left()
        return part

    def seconds_left(self) -> float:
        return max(0.0, self.deadline - monotonic())

    def tick(self) -> None:
        """Call inside every loop whose length depends on the program."""
        if monotonic() > self.deadline:
            raise self._out_of_time()

    def _out_of_time(self) -> LimitError:
        return LimitError(f"this needs more than the time limit of {_duration(self.limits.seconds)}", hint=_SMALLER)

    def paced(self, items: Iterable[_T], size: int = 512) -> Iterator[list[_T]]:
        """The items in batches, with the deadline checked between them."""
        iterator = iter(items)
        while batch := list(islice(iterator, size)):
            self.tick()
            yield batch

    def affords(self, *, seconds: float = 0, memory: float = 0) -> bool:
        return memory + self.kept <= self.memory and monotonic() + seconds <= self.deadline

    def require(self, what: str, *, seconds: float = 0, memory: float = 0, hint: str = _SMALLER) -> None:
        """Refuse a step, before it starts, whose estimated seconds or bytes don't fit."""
        if self.affords(seconds=seconds, memory=memory):
            return
        if memory + self.kept > self.memory:
            needs, limit = _size(memory + self.kept), f"the memory limit is {_size(self.memory)}"
        else:
            needs, limit = _duration(seconds), f"the time limit is {_duration(self.limits.seconds)}"
            if seconds < self.limits.seconds / 20:
                raise self._out_of_time()
            if seconds <= self.limits.seconds:
                needs, limit = f"{needs} more", f"{limit} in all"
        raise LimitError(f"{what} would need about {needs}, and {limit}", hint=hint)

    def keep(self, what: str, memory: float) -> None:
        """Account for memory that stays in use until the run ends."""
        if memory + self.kept > self.memory:
            self.require(what, memory=memory)
        self.kept += memory

    def prefers_floats(self, bits: float) -> bool:
        """Whether a step whose exact weights would have this many bits should use floats instead."""
        return self.floats and bits > _FLOAT_BITS


def _size(size: float) -> str:
    for unit, scale in (("TB", 2**40), ("GB", 2**30), ("MB", 2**20)):
        if size >= 10 * scale:
            return f"{_round(size / scale)} {unit}"
    return f"{_round(size / _MEGABYTE)} MB"


def _duration(seconds: float) -> str:
    for unit, scale in (("years", 31_557_600), ("days", 86_400), ("hours", 3600)):
        if seconds >= 2 * scale:
            return f"{_round(seconds / scale)} {unit}"
    return f"{_round(seconds)} s"


def _round(number: float) -> str:
    if number >= 1e6:
        return f"10^{round(math.log10(min(number, 1e300)))}"
    return f"{number:,.0f}" if number >= 10 else f"{number:.2g}"
