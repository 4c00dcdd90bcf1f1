"""What one run may spend, and the account that every step is checked against."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from time import monotonic
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypedDict, TypeVar

from diceql.errors import EvaluationError, LimitError, Source, Span

if TYPE_CHECKING:
    from concurrent.futures import Executor

MAX_NESTING = 100

ENTRY_BYTES = 130  # one outcome in a table: its slot, its key and the header of its weight
_FLOAT_BITS = 256  # under approximate precision, weights stay exact up to this size, since that costs no more
_ASTRONOMICAL = 1e60  # estimates saturate here, so that a product of several still fits a float
_MEGABYTE = 2**20
_REPORT_SECONDS = 0.2
_TICKS_A_SECOND = 5000  # of the time limit, that a ration may have
_TICKS_AN_ESTIMATED_SECOND = 200_000
_RATIONED_BYTES = 100e6
UNEXPLAINED = "make it smaller, or raise the limit"  # the hint, until code that knows what grew gives a better one

_T = TypeVar("_T")


class Limits:
    """The time and memory that one call may use, and the dice that one roll may throw. `math.inf` switches one off."""

    __slots__ = ("_allowance", "dice", "memory_mb", "seconds")
    seconds: float
    memory_mb: float
    dice: float
    _allowance: tuple[float, float]

    def __init__(self, seconds: float = 60, memory_mb: float = 2048, dice: float = math.inf) -> None:
        for name, given in (("seconds", seconds), ("memory_mb", memory_mb), ("dice", dice)):
            value = native(given)
            if isinstance(value, bool) or not isinstance(value, int | float) or not value > 0:
                raise EvaluationError(f"the limit {name} must be a number above 0")
            object.__setattr__(self, name, value)
        object.__setattr__(self, "_allowance", (magnitude(self.seconds), magnitude(self.memory_mb) * _MEGABYTE))

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("Limits can't be changed; make new ones")

    def _arguments(self) -> tuple[float, ...]:
        return self.seconds, self.memory_mb, self.dice

    def __reduce__(self) -> tuple[type[Limits], tuple[float, ...]]:
        return Limits, self._arguments()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Limits) and self._arguments() == other._arguments()

    def __hash__(self) -> int:
        return hash(self._arguments())

    def __repr__(self) -> str:
        dice = "" if self.dice == math.inf else f", dice={self.dice}"
        return f"Limits(seconds={self.seconds}, memory_mb={self.memory_mb}{dice})"


def native(value: object) -> object:
    """Python's own value for a numpy scalar, and anything else unchanged. It never loads numpy."""
    numpy = sys.modules.get("numpy")
    if numpy is None or not isinstance(value, numpy.generic):
        return value
    # By its digits, since float32(0.7) widens to 0.699999988.
    return float(str(value)) if isinstance(value, numpy.floating) else value.item()


def magnitude(number: float) -> float:
    """A count of any size as a float that is safe to use in an estimate."""
    return float(abs(number)) if -_ASTRONOMICAL < number < _ASTRONOMICAL else _ASTRONOMICAL


def table_bytes(entries: float, bits: float) -> float:
    """The memory of a table with this many outcomes and weights of this size."""
    return magnitude(entries) * (ENTRY_BYTES + magnitude(bits) / 7.5)


class EffortOptions(TypedDict, total=False):
    trials: int
    seed: int
    jobs: int
    executor: Executor | None


class Effort(NamedTuple):
    """What a simulation plays, and who may share the work. The last two change no answer."""

    trials: int = 100_000
    seed: int = 0
    jobs: int = 1
    executor: Executor | None = None

    def having(self, options: EffortOptions) -> Effort:
        if unknown := options.keys() - self._fields:
            raise TypeError(f"there is no argument {min(unknown)!r}")
        executor = options.get("executor", self.executor)
        if executor is not None and not hasattr(executor, "submit"):
            raise EvaluationError("executor must be a concurrent.futures.Executor")
        numbers = []
        for name, old, least in zip(self._fields, self[:3], (1, None, 1), strict=False):
            number = native(options.get(name, old))
            if type(number) is not int or (least and number < least):
                raise EvaluationError(f"{name} is a whole number{' from 1 up' * bool(least)}")
            numbers.append(number)
        trials, seed, jobs = numbers
        return Effort(trials, seed, jobs, executor)


class Progress(NamedTuple):
    """How far a call that is still at work has come."""

    seconds: float  # spent so far
    seconds_left: float  # of the time limit
    states: int  # found by the latest process, or 0
    trials: int = 0  # that the latest simulation has played
    figure: tuple[float, float] | None = None  # the interval of their mean so far


ProgressCallback = Callable[[Progress], object]
_NO_NEWS = Progress(0, 0, 0)


class _Reporter:
    """Tells a host the progress of one run, a few times a second. All parts of a budget share it."""

    def __init__(self, callback: ProgressCallback, limits: Limits) -> None:
        self._callback, self._limit = callback, limits.seconds
        self._start = self._last = monotonic()
        self.news = _NO_NEWS

    def poll(self, now: float, _work: float) -> None:
        if now - self._last >= _REPORT_SECONDS:
            self._last, spent = now, now - self._start
            self._callback(self.news._replace(seconds=spent, seconds_left=max(0.0, self._limit - spent)))


class _Ration:
    """Stops work after so many ticks, which unlike the clock is the same on every machine."""

    def __init__(self, ticks: float, reporter: _Reporter | _Ration | None) -> None:
        self._ticks, self._reporter = ticks, reporter
        self.news = _NO_NEWS

    def poll(self, now: float, work: float) -> None:
        self._ticks -= work
        if self._ticks < 0:
            raise LimitError("this takes more steps than it was given")
        if self._reporter is not None:
            self._reporter.poll(now, work)


class Explanation(NamedTuple):
    """Where a run's work went, if that is asked for."""

    lines: list[str]
    games: dict[object, Callable[[], list[str]]]  # that the present result has played, each with what tells of it
    lowers: bool = False  # the flat program is to be listed too


class Reading(Protocol):
    """The files that one run has been handed."""

    texts: dict[str, str]  # of those read so far, by name
    made: dict[str, object]  # what each was turned into

    def read(self, path: str, where: Span) -> Source: ...


_USUAL_EFFORT = Effort()


class Budget:
    """One run's deadline and memory. `floats` says that chances may be approximated.

    The clock only ever stops a run. What is tried or refused depends on estimates and the limits alone.
    """

    __slots__ = (
        "_reporter",
        "deadline",
        "effort",
        "explanation",
        "files",
        "floats",
        "kept",
        "ledger",
        "limits",
        "memory",
        "step_seconds",
    )

    def __init__(self, limits: Limits, progress: ProgressCallback | None = None) -> None:
        self.limits = limits
        self.step_seconds, self.memory = limits._allowance  # the largest estimate that one step may have; bytes
        self.deadline = monotonic() + self.step_seconds
        self.kept = 0.0
        self.floats, self.effort = False, _USUAL_EFFORT
        self.explanation: Explanation | None = None
        self.files: Reading | None = None
        self.ledger: object = None  # of the trials, where a host shares them out
        self._reporter: _Reporter | _Ration | None = None if progress is None else _Reporter(progress, limits)

    def part(self, *, floats: bool, step_seconds: float = math.inf) -> Budget:
        """A budget for one attempt, which refuses steps estimated above `step_seconds`. What it keeps goes with it."""
        part = Budget.__new__(Budget)
        part.limits, part.memory, part.kept, part.floats = self.limits, self.memory, self.kept, floats
        part.step_seconds, part._reporter = min(step_seconds, self.step_seconds), self._reporter
        part.deadline, part.explanation, part.effort = self.deadline, self.explanation, self.effort
        part.files, part.ledger = self.files, self.ledger
        return part

    def follow(self, later: Budget) -> None:
        """Go on under the limits, the deadline and the reports of a later run."""
        for field in set(self.__slots__) - {"floats"}:
            setattr(self, field, getattr(later, field))

    def rationed(self, ticks: int) -> Budget:
        """A part for work that the answer can do without. It gets only a small share of a short time limit."""
        part = self.part(floats=self.floats, step_seconds=self.step_seconds / 50)
        part.memory, part.explanation = min(self.memory, self.kept + _RATIONED_BYTES), None
        part._reporter = _Ration(min(ticks, _TICKS_A_SECOND * self.limits.seconds), self._reporter)
        return part

    def counted(self, ticks: int, seconds: float, memory: float) -> Budget:
        """A part, in floats, that is refused the same work whatever the limits are and whatever has been kept."""
        part = self.part(floats=True)
        part.kept, part.memory, part.step_seconds, part.explanation = 0, memory, seconds, None
        part._reporter = _Ration(ticks, self._reporter)
        return part

    def read(self, path: str, where: Span) -> Source:
        """The file that the text at `where` means by this path."""
        if self.files is None:
            hint = 'the host hands them over with files={"name": text}, or with files="folder"'
            raise EvaluationError("no files can be read here", where, hint)
        return self.files.read(path, where)

    def seconds_left(self) -> float:
        return max(0.0, self.deadline - monotonic())

    def tick(self, work: float = 1) -> None:
        """Call inside every loop whose length depends on the program, with the `work` of a long turn in ticks."""
        now = monotonic()
        if now > self.deadline:
            error = LimitError(
                f"this needs more than the time limit of {_duration(self.limits.seconds)}", hint=UNEXPLAINED
            )
            error.out_of_time, error.needs = True, (self.limits.seconds, 0)
            raise error
        if self._reporter is not None:
            self._reporter.poll(now, work)

    def report(self, *, states: int = 0, trials: int = 0, figure: tuple[float, float] | None = None) -> None:
        """A tick that also says how far the work has come."""
        if self._reporter is not None:
            self._reporter.news = Progress(0, 0, states, trials, figure)
        self.tick()

    def paced(self, items: Iterable[_T], size: int = 512) -> Iterator[list[_T]]:
        """The items in batches, with the deadline checked between them."""
        iterator = iter(items)
        while batch := list(islice(iterator, size)):
            self.tick(1 + len(batch) / 16)
            yield batch

    def affords(self, *, seconds: float = 0, memory: float = 0) -> bool:
        """Whether a step's estimated seconds and bytes are within the limits. It ticks, too."""
        fits = memory + self.kept <= self.memory and seconds <= self.step_seconds
        self.tick(1 + seconds * _TICKS_AN_ESTIMATED_SECOND if fits else 1)
        return fits

    def require(self, what: str, *, seconds: float = 0, memory: float = 0, hint: str = UNEXPLAINED) -> None:
        """Refuse a step, before it starts, whose estimated seconds or bytes don't fit."""
        if self.affords(seconds=seconds, memory=memory):
            return
        if memory + self.kept > self.memory:
            needs, limit = _size(memory + self.kept), f"the memory limit is {_size(self.memory)}"
        else:
            needs, limit = _duration(seconds), f"the time limit is {_duration(self.limits.seconds)}"
        error = LimitError(f"{what} would need about {needs}, and {limit}", hint=hint)
        error.of_size, error.needs = True, (seconds, (memory + self.kept) / _MEGABYTE)
        error.one_step = memory > self.kept or seconds > self.step_seconds
        raise error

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
