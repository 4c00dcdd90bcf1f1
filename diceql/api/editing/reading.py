"""What can be told from a program's text without running it."""

from __future__ import annotations

import re
from importlib import import_module
from typing import NamedTuple

from diceql.errors import Source
from diceql.results import Program

_ANYDICE_TOKEN = re.compile(
    r"""(?P<comment>\\[^\\]*\\?) | (?P<text>"[^"]*"?) | (?P<name>[A-Z_]+) | (?P<dice>\d*d(?![a-z])\d*) | (?P<number>\d+)
    | (?P<keyword>(?:output|named|function|result|if|else|loop|over|set|to)(?![a-z])) | (?P<function>[a-z]+)""",
    re.VERBOSE,
)
_D20_TOKEN = re.compile(
    r"""(?P<tag>\[[^\]]*\]?) | (?P<dice>\d*d(?:\d+|%)) | (?P<number>[\d.]+)
    | (?<=[\d%)])(?P<modifier>(?:[kpe]|r[roa]|m[ia])[lh<>]?\d*) | (?<=\s)(?P<comment>[^\W\d].*)""",
    re.VERBOSE,
)
_ASSIGNED_NUMBER = re.compile(r"[^=:]+[=:]\s*([-+−–]?[0-9][0-9_]*(?:\.[0-9_]+)?)")


class NamedNumber(NamedTuple):
    """A statement such as `ac = 15`, with the offsets of its number."""

    name: str
    start: int
    end: int


def highlights(text: str, dialect: str = "diceql") -> list[tuple[str, int, int]]:
    """The kind, start and end of each token, up to the first fault.

    The kinds are dice, modifier, number, text, keyword, function, name, operator, tag and comment.
    """
    if pattern := {"anydice": _ANYDICE_TOKEN, "d20": _D20_TOKEN}.get(dialect):
        return [(token.lastgroup or "", *token.span()) for token in pattern.finditer(text)]
    from diceql.syntax.highlight import classify

    return classify(text)


def named_numbers(program: Program) -> list[NamedNumber]:
    """The top-level statements that give a name to a plain number."""
    tree = import_module("diceql.anydice.syntax.nodes" if program.dialect == "anydice" else "diceql.syntax.tree")
    return [
        NamedNumber(statement.name, *number.span(1))
        for statement in program.statements
        if isinstance(statement, tree.Assignment)
        and (number := _ASSIGNED_NUMBER.fullmatch(program.source.text, statement.span.start, statement.span.end))
    ]


def looks_like_anydice(text: str) -> bool:
    """Whether text that failed as diceql is worth trying in the other dialect."""
    from diceql.syntax.parser import anydice_hint

    return bool(anydice_hint(Source(text)))
