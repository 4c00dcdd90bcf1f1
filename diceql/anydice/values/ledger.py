"""Keeps a budget's count of memory in step with the values that a run still uses."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from itertools import chain
from typing import TypeVar

from diceql.anydice.numbers import SMALL_BITS, require_bits
from diceql.anydice.values.kinds import Die, Sequence, Value
from diceql.limits import Budget, magnitude

SHORT = 32  # sequences up to this long need no accounting
_ELEMENT_BYTES = 40
_CACHE_ENTRY_BYTES = 600

_Key = TypeVar("_Key")
_Entry = TypeVar("_Entry")


class Activation:
    """What the program, or one call, holds apart from the variables."""

    __slots__ = ("held", "pinned", "temporaries")

    def __init__(self, *held: Iterable[Value | None]) -> None:
        self.held = held
        self.temporaries: dict[int, Value] = {}  # of its compiled code
        self.pinned = 0.0  # bytes that no value stands for


class Ledger:
    """Values are immutable and freely shared, so none has an owner that could release it.

    Each large one is charged when it is made. When the charges have grown, the caches are emptied and the count starts
    again from what is left: the variables and the activations.
    """

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.variables: list[Value | None] = []  # by slot; None for a name that isn't set
        self.activations = [Activation()]
        self.widest = 0  # the bits of the widest number so far, once one has passed SMALL_BITS
        self.longest = 0  # the same for sequences and SHORT
        self._caches: list[dict[object, object]] = []
        self.activations[0].pinned = budget.kept
        self._next_count = budget.kept + budget.memory / 4

    def cache(self) -> dict[_Key, _Entry]:
        """A new table that is emptied when memory runs short. Call `remember` to add to it."""
        self._caches.append({})
        return self._caches[-1]  # type: ignore[return-value]

    def remember(self, cache: dict[_Key, _Entry], key: _Key, entry: _Entry, key_size: float = 1) -> _Entry:
        cache[key] = entry
        self.budget.kept += _CACHE_ENTRY_BYTES * key_size
        if self.budget.kept > self._next_count:
            self._count("keeping these values")
        return entry

    def pin(self, size: float, what: str, activation: int = -1) -> None:
        """Count `size` until the current call ends, or with activation 0, until the run does."""
        self.activations[activation].pinned += size
        self.budget.kept += size
        if self.budget.kept > self._next_count:
            self._count(what)

    def leave(self) -> None:
        self.budget.kept -= self.activations.pop().pinned

    def number(self, value: int) -> int:
        if value.bit_length() > SMALL_BITS:
            self.note_widths((value,))
            self._charge(value, "keeping these numbers")
        return value

    def sequence(self, value: Sequence) -> Sequence:
        if len(value) > SHORT or self.widest:
            self.budget.tick()
            self.longest = max(self.longest, len(value))
            self._charge(value, "keeping these sequences")
        return value

    def die(self, value: Die) -> Die:
        self.note_widths(value.faces.table)
        self._charge(value, "keeping these dice")
        return value

    def note_widths(self, numbers: Iterable[int]) -> None:
        """Call for numbers that no other call here has seen, before they are put in a sequence."""
        if (bits := max(map(int.bit_length, numbers), default=0)) > SMALL_BITS:
            require_bits(bits)
            self.widest = max(self.widest, bits)

    def require_sequence(self, length: int, bits: int = 0) -> None:
        """`bits` is the size of each element, if they are all to be made anew."""
        if length <= SHORT:
            return
        size = magnitude(length) * (_ELEMENT_BYTES + bits // 32 * 4)
        if not self.budget.affords(seconds=size * 1e-9, memory=size):
            self._count("keeping these values")
            what = f"a sequence of {length:,} numbers" if length < 10**15 else "a sequence this long"
            self.budget.require(what, seconds=size * 1e-9, memory=size, hint="use a shorter one, or raise the limit")

    def close(self) -> None:
        """Frees everything now: compiled code refers back to the ledger, so otherwise it would await the collector."""
        self._empty_caches()
        self.variables.clear()
        self.activations.clear()

    def _empty_caches(self) -> None:
        for cache in self._caches:
            cache.clear()

    def _size(self, value: Value) -> float:
        if isinstance(value, int):
            return value.bit_length() / 7 + 150
        if isinstance(value, Die):
            return value.faces.memory + self._wide_bytes(value.faces.table) + 400
        return len(value) * _ELEMENT_BYTES + self._wide_bytes(value)

    def _wide_bytes(self, numbers: Collection[int]) -> float:
        """Each counts as the widest, so that the memory limit also bounds the time to add them all up."""
        return len(numbers) * max(map(int.bit_length, numbers), default=0) / 7 if self.widest else 0

    def _charge(self, value: Value, what: str) -> None:
        self.budget.kept += self._size(value)
        if self.budget.kept > self._next_count:
            self._count(what, value)

    def _count(self, what: str, new: Value | None = None) -> None:
        budget = self.budget
        self._empty_caches()
        held = chain.from_iterable(chain(each.temporaries.values(), *each.held) for each in self.activations)
        values = {
            id(value.faces if isinstance(value, Die) else value): value
            for batch in budget.paced(chain([new], self.variables, held))
            for value in batch
            if value is not None
        }
        budget.kept = sum(map(self._size, values.values())) + sum(activation.pinned for activation in self.activations)
        budget.require(what, hint="keep fewer or smaller values, or raise the limit")
        self._next_count = budget.kept + max(budget.memory / 16, (budget.memory - budget.kept) / 4)
