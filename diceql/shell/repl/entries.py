"""Reading what was typed or pasted: its commands, its programs, and whether more has to follow."""

from __future__ import annotations

import re
from typing import NamedTuple

from diceql.api.session import parse
from diceql.errors import DiceError, ParseError
from diceql.limits import Limits

TAKE_A_PROGRAM = ("roll", "explain", "fit")

_COMMAND_LINE = re.compile(r"^[ \t]*:([A-Za-z?]\S*)[ \t]*(.*)$", re.MULTILINE)
_ANS = re.compile(r"\bans\b")
_CHANGES_NAMES = ("load", "reset", "dialect", "fit")
_WHILE_TYPING = Limits(seconds=0.5, memory_mb=256)


class Part(NamedTuple):
    """A command with its argument or, where `command` is empty, a program."""

    command: str
    text: str


def parts(text: str) -> list[Part]:
    """Each command is one line, and the text between commands is one program. `:roll` takes that text as well."""
    first, *pieces = _COMMAND_LINE.split(text)
    found = [Part("", first)]
    for command, argument, rest in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
        if command == "roll" and argument:
            found.append(Part(command, (argument + rest).rstrip()))
        else:
            found += [Part(command, argument.strip()), Part("", rest.removeprefix("\n"))]
    return [part for part in found if part.command or part.text.strip()]


def program_being_typed(text: str) -> str:
    """The program at the end of the text, or "" where it ends with a command that takes none."""
    typed = parts(text)
    return typed[-1].text if typed and typed[-1].command in ("", "roll") else ""


def programs_to_preview(text: str) -> list[str]:
    """The program being typed, after those that run before it. Empty where its names depend on running the rest."""
    if not program_being_typed(text):
        return []
    typed = parts(text)
    programs = [part.text for part in typed if part.command in ("", "roll")]
    if any(part.command in _CHANGES_NAMES for part in typed) or any(map(_ANS.search, programs[1:])):
        return []
    return programs


def is_unfinished(text: str, dialect: str) -> bool:
    program = program_being_typed(text)
    if not program:
        return False
    try:
        parse(program, dialect, _WHILE_TYPING)
    except DiceError as error:
        return isinstance(error, ParseError) and error.unfinished
    return False
