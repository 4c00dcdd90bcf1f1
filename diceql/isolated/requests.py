"""What the blocking and the asyncio session share: their settings, and a call's trip to the worker."""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import cache, partial
from numbers import Integral, Rational
from typing import TYPE_CHECKING, Generic, NamedTuple, Self, Unpack, cast

from diceql.api.session import Session, Variables, checked_variables, parse
from diceql.base.files import Files, checked_files
from diceql.base.precision import Precision
from diceql.distribution import Distribution
from diceql.errors import EvaluationError, Source, brief
from diceql.isolated.journal import Assigned, Defined, Journal, Step
from diceql.isolated.replica import Cancellation, Replica, Reply
from diceql.isolated.workspace import Workspace
from diceql.limits import MAX_NESTING, Effort, EffortOptions, Limits, Progress, ProgressCallback, native
from diceql.results import Definition, Program
from diceql.values.record import fields_of, named
from diceql.workers.worker import News, T

if TYPE_CHECKING:
    from inspect import Signature


class Request(NamedTuple, Generic[T]):
    """A call of a method of `Session`, ready to travel."""

    method: Callable[..., T]
    source: Source
    variables: dict[str, object] | None
    limits: Limits
    dialect: str
    precision: Precision
    overrides: Variables
    standing: Variables  # the session's own overrides
    effort: Effort
    files: Files

    def perform(self, workspace: Workspace) -> T:
        session = workspace.draft(self.limits, self.dialect, self.precision, self.effort)
        session.files = self.files
        session.set_overrides(self.standing)
        before, (text, file) = session.definitions(), self.source
        program = parse(text, self.dialect, self.limits, file) if file else text
        value = self.method(session, program, self.variables, overrides=self.overrides)
        steps: list[Step] = [Assigned(self.dialect, self.limits, self.variables)] if self.variables else []
        if session.definitions() != before:
            overrides = {**self.standing, **self.overrides}
            steps.append(Defined(self.dialect, self.limits, self.source, slice(None), overrides, session.files_read))
        workspace.commit(session, steps)
        return value


def definitions(session: Session, *_: object, overrides: Variables | None = None) -> list[Definition]:
    return session.definitions()


@cache
def _signature(method: Callable[..., object]) -> Signature:
    from inspect import signature  # slow to import, so it waits until the worker is starting

    return signature(partial(method, None))


class SessionBase(ABC):
    def __init__(
        self,
        variables: Variables | None = None,
        limits: Limits | None = None,
        dialect: str = "diceql",
        precision: Precision = "exact",
        progress: ProgressCallback | None = None,
        overrides: Variables | None = None,
        files: Files = None,
        **effort: Unpack[EffortOptions],
    ) -> None:
        checked = Session(variables, limits, dialect, precision, overrides=overrides, **effort)
        self.effort, self.files = checked.effort, checked_files(files)
        self._overrides = {dialect: _portable_variables(overrides or {})}
        self.limits, self.dialect, self.precision = checked.limits, checked.dialect, checked.precision
        self.progress = progress
        self._journal: Journal = (Assigned(dialect, self.limits, _portable_variables(variables)),) if variables else ()
        self._replica = Replica()
        self._prepare_turns()

    def copy(self) -> Self:
        """A session with the same names that goes its own way from here. The two share one worker, and one `close`."""
        return copy.copy(self)

    @abstractmethod
    def _prepare_turns(self) -> None:
        """Make what lets calls take turns."""

    def _request(self, method: Callable[..., T], /, *given: object, **by_name: object) -> Request[T]:
        """For the arguments that this method of `Session` takes."""
        return self._packed(method, **_signature(method).bind(*given, **by_name).arguments)

    def _packed(
        self,
        method: Callable[..., T],
        program: str | Program = "",
        variables: Variables | None = None,
        limits: Limits | None = None,
        dialect: str | None = None,
        precision: Precision | None = None,
        overrides: Variables | None = None,
        effort: EffortOptions | None = None,
        **others: object,
    ) -> Request[T]:
        """A syntax tree travels as its text, which is smaller."""
        if isinstance(program, Program):
            source, dialect = program.source, program.dialect
        elif isinstance(program, str):
            source = Source(str.__str__(program))
        else:
            raise EvaluationError(f"a program is text, not {type(program).__name__}")
        limits = self.limits if limits is None else limits
        if (own_effort := self.effort.having(effort or {})).executor:
            raise EvaluationError("an isolated session can't be given an executor", hint="use jobs, or a Session")
        checked = Session(None, limits, dialect or self.dialect, precision or self.precision)
        sent = None if variables is None else _portable_variables(variables)
        own = {} if overrides is None else _portable_variables(checked_variables(overrides, "overrides"))
        standing = self._overrides.get(checked.dialect, {})
        method = partial(method, **others) if others else method
        return Request(
            method,
            source,
            sent,
            checked.limits,
            checked.dialect,
            checked.precision,
            own,
            standing,
            own_effort,
            dict(self.files) if isinstance(self.files, Mapping) else checked_files(self.files),
        )

    def _send(self, request: Request[T], cancellation: Cancellation | None = None) -> Reply[T]:
        return self._replica.call(self._journal, request.perform, request.limits, self._listen, cancellation)

    def _listen(self, news: News) -> None:
        if self.progress and isinstance(news, Progress):
            self.progress(news)


def _portable_variables(variables: Variables) -> dict[str, object]:
    pairs = checked_variables(variables).items()
    return {cast(str, _portable(name, name)): _portable(value, name) for name, value in pairs}


def _portable(value: object, name: str, depth: int = 0) -> object:
    """The value without any class of the host's, such as an IntEnum, which the worker couldn't import."""
    value = native(value)
    if isinstance(value, bool | range | Distribution):
        return value
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, float):
        return float(value)
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Rational):
        return Fraction(value)
    if isinstance(value, tuple | list) and depth < MAX_NESTING:
        members = [_portable(member, name, depth + 1) for member in value]
        return members if isinstance(value, list) else named(fields_of(value), members)
    if type(value).__module__ in ("decimal", "numpy"):
        return value  # the worker judges these as a Session does
    raise EvaluationError(
        f"the variable {brief(str(name))} can't be a {type(value).__name__}",
        hint="a variable is a number, truth, text, tuple or Distribution",
    )
