"""What the editor shows: colours, sliders, completion, help and sheets."""

from __future__ import annotations

from contextlib import suppress
from functools import lru_cache

import diceql
from diceql.api.presenting import Column, Section, Source, counted, editing, read_sheet
from workbench import views
from workbench.jobs import Files
from workbench.offsets import Offsets

_QUICK = diceql.Limits(seconds=3, memory_mb=64)
_MOST_TRIES = 4


def read(texts: list[str], dialect: str) -> list[dict[str, object]]:
    return [_reading(text, dialect) for text in texts]


@lru_cache(maxsize=128)
def _reading(text: str, dialect: str) -> dict[str, object]:
    """`numbers` is None while the text isn't a program."""
    at = Offsets(text).in_page
    program = _parsed(text, dialect)
    numbers = None if program is None else editing.named_numbers(program)
    return {
        "tokens": [(kind, at(start), at(end)) for kind, start, end in editing.highlights(text, dialect)],
        "numbers": numbers and [{"name": name, "from": at(start), "to": at(end)} for name, start, end in numbers],
        "suits": _other_dialect(text, dialect, parses=program is not None),
    }


def complete(text: str, dialect: str, files: Files, before: str) -> list[dict[str, object]]:
    return [
        each._asdict() | {"typed": before[len(before) - each.typed :]}
        for each in editing.suggestions(before, _names(text, dialect, files), dialect, dict(files))
    ]


def enclosing(text: str, dialect: str, files: Files, before: str) -> tuple[str, str] | None:
    return editing.enclosing_call(before, _names(text, dialect, files), dialect)


def describe(text: str, dialect: str, files: Files, word: str) -> list[tuple[str, str]]:
    """Lines of code, each with what it means."""
    own = [(each.text, "") for each in _names(text, dialect, files) if editing.topic_of(each) == word]
    built_in = [
        line
        for each in editing.functions(dialect)
        if each.name == word
        for line in ((each.signature, each.summary), (each.example, "for example"))
    ]
    return own or [*built_in, *editing.examples(word, dialect)]


def tabulate(name: str, text: str) -> dict[str, object]:
    """A sheet as `load` reads it, under the names that a program has for its columns."""
    sheet = read_sheet(Source(text, name))
    columns = [
        Column(header, [row.cells[place] for row in sheet.rows], "left") for header, place in sheet.names.items()
    ]
    return views.table(Section(columns=columns, remarks=[counted(len(sheet.rows), "row")]))


def _parsed(text: str, dialect: str) -> diceql.Program | None:
    with suppress(diceql.DiceError):
        return diceql.parse(text, dialect)
    return None


def _other_dialect(text: str, dialect: str, parses: bool) -> str | None:
    if dialect == "anydice":
        return "diceql" if not parses and not editing.looks_like_anydice(text) and _parsed(text, "diceql") else None
    looks = editing.looks_like_anydice(text)
    return "anydice" if looks and (not parses or _parsed(text, "anydice")) else None


def _names(text: str, dialect: str, files: Files) -> list[diceql.Definition]:
    """The program's own names. Text that is being typed is seldom whole, so lines go from the fault on."""
    session = diceql.Session(limits=_QUICK, dialect=dialect, files=dict(files))
    for _ in range(_MOST_TRIES):
        try:
            session.define(text)
            break
        except diceql.LimitError:
            break
        except diceql.DiceError as error:
            if error.file:
                break
            text = "\n".join(text.split("\n")[: error.line - 1])
    return editing.latest_definitions(session.definitions())
