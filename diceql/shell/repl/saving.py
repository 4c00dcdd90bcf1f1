"""Turning the prompt's names into a program file."""

from __future__ import annotations

import os
import re
import secrets
import shutil
from collections.abc import Collection
from pathlib import Path

from diceql.errors import EvaluationError, printable
from diceql.results import Definition
from diceql.shell.files import dialect_of
from diceql.shell.repl import answer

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


def write_program(path: Path, statements: list[Definition]) -> None:
    """Write beside the file and then rename, so that the file is always either the old program or the new one."""
    target = Path(os.path.realpath(path))  # through a link, not over it
    draft = target.with_name(f".diceql-{secrets.token_hex(6)}.tmp")
    try:
        file = draft.open("x", encoding="utf-8", newline="\n")
        try:
            with file:
                file.writelines(f"{statement.text}\n" for statement in statements)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except FileNotFoundError:
        raise _unsaved(path, "its folder doesn't exist") from None
    except OSError as error:
        raise _unsaved(path, (error.strerror or "the system refused").lower()) from None
    except UnicodeEncodeError:
        raise _unsaved(path, "a definition holds bytes that aren't text") from None


def check_target(path: Path, dialect: str) -> None:
    """Refuse, before anything is asked, a file that can't be replaced or wouldn't load in this dialect."""
    if dialect_of(str(path)) != dialect:
        ending = ".anydice" if dialect == "anydice" else ".dice"
        hint = f"end the name with {ending}; only .anydice files load as AnyDice"
        raise EvaluationError(f"{printable(str(path))} wouldn't load in the {dialect} dialect", hint=hint)
    if os.path.isdir(path):
        raise _unsaved(path, "it is a folder")
    if os.path.exists(path) and not os.path.isfile(path):
        raise _unsaved(path, "it isn't an ordinary file")
    if os.path.exists(path) and not os.access(path, os.W_OK):
        raise _unsaved(path, "it is read-only")


def _unsaved(path: Path, cause: str) -> EvaluationError:
    return EvaluationError(f"can't save {printable(str(path))}: {cause}", hint="your definitions are still here")
