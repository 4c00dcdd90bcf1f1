"""The names that `-D` sets."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from diceql.api.overrides import assigned_names, statement_texts, unmentioned
from diceql.api.session import Session, parse
from diceql.base.files import Disk
from diceql.errors import DiceError, EvaluationError, LimitError, brief
from diceql.limits import Limits
from diceql.results import Program
from diceql.shell.command.arguments import UsageError

_FORM = "write -D n=4, -D x=2d6 or -D 'kind=\"fire\"'"
_IN_ANYDICE = {"true": "1", "false": "0"}


class Settings(NamedTuple):
    first: list[Program]  # the assignments to run before any program
    overrides: dict[str, Program]


def read_settings(texts: Iterable[str], dialect: str, programs: Sequence[Program], limits: Limits) -> Settings:
    """The last setting of a name holds. One that reads a program's names runs only in that name's place there."""
    settings, trial = Settings([], {}), Session(limits=limits, files=Disk())
    assigned = assigned_names(each for program in programs if program.dialect == dialect for each in program.statements)
    for text in texts:
        name, assignment = _assignment(text, dialect, limits)
        settings.overrides[name] = assignment
        try:
            if assigned:
                trial.define(assignment)
        except EvaluationError:
            if name in assigned:
                continue
        settings.first.append(assignment)
    return settings


def idle_notes(texts: Sequence[str], programs: Sequence[Program]) -> list[str]:
    """About each name that nothing mentions."""
    names, values = (list(map(str.strip, [text.partition("=")[side] for text in texts])) for side in (0, 2))
    written = [*statement_texts(program for program in programs if program.dialect != "d20"), *values]
    return [f"-D does nothing: {message}; {hint}".removesuffix("; ") for message, hint in unmentioned(names, written)]


def _assignment(text: str, dialect: str, limits: Limits) -> tuple[str, Program]:
    name, _, value = (part.strip() for part in text.partition("="))
    if not name.isidentifier() or not value:
        raise UsageError(f'-D needs a name, "=" and a value, not "{brief(text)}"', hint=_FORM)
    if dialect == "d20":
        raise UsageError("-D sets a name, and the d20 dialect has none", hint="write the value into the roll")
    try:
        Session({name: 0}, limits, dialect)
        written = f"{name}: {_IN_ANYDICE.get(value, value)}" if dialect == "anydice" else f"{name} = {value}"
        program = parse(written, dialect, limits)
        if len(program.statements) != 1:
            raise UsageError("the value is more than one expression", hint=_FORM)
    except LimitError:
        raise
    except DiceError as error:
        raise UsageError(f"-D {brief(text)}: {error.message}", error.span, error.hint) from None
    return program.statements[0].name, program
