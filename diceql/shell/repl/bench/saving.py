"""Turning the prompt's names into a program file."""

from __future__ import annotations

import os
import re
from collections.abc import Collection

from diceql.errors import EvaluationError, printable
from diceql.output.files import check_replaceable
from diceql.results import Definition
from diceql.shell.files import dialect_of
from diceql.shell.repl.bench import answer

_WORD = re.compile(r"[^\W\d]\w*")


def without_unused_answers(definitions: list[Definition], answers: Collection[str]) -> list[Definition]:
    """The definitions, keeping of the automatic `answers` only those that another definition may rely on."""
    readers = _readers_of_ans(definitions)
    kept = []
    wanted = len(readers) > 1  # a function looks `ans` up when it is called, which may be after loading
    for definition in reversed(definitions):
        if definition.kind == "value":
            if definition.name == answer.NAME:
                if definition.text in answers and not wanted:
                    continue
                wanted = False
            wanted = wanted or not readers.isdisjoint(_WORD.findall(definition.text)[1:])
        kept.append(definition)
    return kept[::-1]


def _readers_of_ans(definitions: list[Definition]) -> set[str]:
    """`ans`, and each function that may read it, itself or through others."""
    functions = [(each.name, set(_WORD.findall(each.text))) for each in definitions if each.kind == "function"]
    readers = {answer.NAME}
    while more := {name for name, words in functions if words & readers} - readers:
        readers |= more
    return readers


def _ending(dialect: str) -> str:
    return ".anydice" if dialect == "anydice" else ".dice"


def left_out(dialect: str, path: str) -> str:
    own = os.path.splitext(path)[0] + _ending(dialect)
    return f"your {dialect} definitions need a file of their own: write :dialect {dialect}, and then :save {own}"


def check_target(path: str, dialect: str) -> None:
    """Refuse, before anything is asked, a file that can't be replaced or wouldn't load in this dialect."""
    if dialect_of(path) != dialect:
        hint = f"end the name with {_ending(dialect)}; only .anydice files load as AnyDice"
        raise EvaluationError(f"{printable(path)} wouldn't load in the {dialect} dialect", hint=hint)
    check_replaceable(path)
