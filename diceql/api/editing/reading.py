"""What can be told from a program's text without running it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from diceql.errors import Source
from diceql.results import Program
from diceql.syntax import tree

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
_NUMBER = re.compile(r"[-+−–]?[0-9][0-9_]*(?:\.[0-9_]+)?")
_ANYDICE_NAME = re.compile(r"[^:]+:\s*")


class NamedNumber(NamedTuple):
    """A statement such as `ac = 15`, or a place such as `orc.hp`, with the offsets of its number."""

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
    """The plain numbers that top-level names, or the places of their tuples, are set to."""
    if program.dialect != "anydice":
        return [
            number
            for statement in program.statements
            if isinstance(statement, tree.Assignment)
            for number in _numbers(statement.name, statement.value)
        ]
    from diceql.anydice.syntax.nodes import Assignment

    text = program.source.text
    return [
        NamedNumber(each.name, *number.span())
        for each in program.statements
        if isinstance(each, Assignment)
        and (name := _ANYDICE_NAME.match(text, each.span.start))
        and (number := _NUMBER.fullmatch(text, name.end(), each.span.end))
    ]


def _numbers(name: str, written: tree.Node) -> Iterator[NamedNumber]:
    if _NUMBER.fullmatch(written.span.text):
        yield NamedNumber(name, written.span.start, written.span.end)
    for place, item in enumerate(written.items if isinstance(written, tree.Tuple) else (), 1):
        key, value = (item.key.span.text, item.value) if isinstance(item, tree.Keyed) else (place, item)
        yield from _numbers(f"{name}.{key}", value)


def looks_like_anydice(text: str) -> bool:
    """Whether text that failed as diceql is worth trying in the other dialect."""
    from diceql.syntax.parser import anydice_hint

    return bool(anydice_hint(Source(text)))
