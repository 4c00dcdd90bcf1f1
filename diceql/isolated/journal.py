"""The steps that rebuild a session's names in a fresh worker."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from diceql.api.overrides import assigned_names
from diceql.api.session import Session, Variables, parse
from diceql.base.files import Files
from diceql.errors import Source
from diceql.limits import Limits


class Assigned(NamedTuple):
    """Variables that were given their values."""

    dialect: str
    limits: Limits
    variables: dict[str, object]

    def apply(self, session: Session) -> None:
        session.dialect, session.limits = self.dialect, replay_limits(self.limits)
        session.set_variables(self.variables)


class Defined(NamedTuple):
    """A program, or a run of its statements, that made definitions."""

    dialect: str
    limits: Limits
    source: Source
    statements: slice = slice(None)
    overrides: Variables | None = None
    files: Files = None  # as it read them, whatever has become of them since

    def apply(self, session: Session) -> None:
        session.dialect, session.limits = self.dialect, replay_limits(self.limits)
        session.files = self.files
        program = parse(self.source.text, self.dialect, session.limits, self.source.name)
        used = assigned_names(program.statements[: self.statements.start or 0])
        session.set_overrides({name: value for name, value in (self.overrides or {}).items() if name not in used})
        session.define(program._replace(statements=program.statements[self.statements]))


Step = Assigned | Defined
Journal = tuple[Step, ...]


def replay_limits(limits: Limits) -> Limits:
    """Room to spare, so that a step that once fitted its limits still does on a busier machine."""
    return Limits(2 * limits.seconds + 5, limits.memory_mb)


def extended(journal: Journal, steps: Iterable[Step]) -> Journal:
    for step in steps:
        journal = _with_variables(journal, step) if isinstance(step, Assigned) else (*journal, step)
    return journal


def _with_variables(journal: Journal, step: Assigned) -> Journal:
    """Values that no definition has seen are overwritten, so setting a variable on every call takes no more memory."""
    for index in reversed(range(len(journal))):
        earlier = journal[index]
        if earlier.dialect == step.dialect:
            if isinstance(earlier, Defined):
                break
            limits = max(earlier.limits, step.limits, key=lambda limits: limits.memory_mb)
            merged = Assigned(step.dialect, limits, earlier.variables | step.variables)
            return (*journal[:index], *journal[index + 1 :], merged)
    return (*journal, step)


def continues(journal: Journal, start: Journal) -> bool:
    """Whether `journal` is `start` followed by any further steps."""
    return len(start) <= len(journal) and all(a is b for a, b in zip(start, journal, strict=False))
