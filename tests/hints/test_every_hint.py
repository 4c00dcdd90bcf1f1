"""The spelling in every hint and note runs, whether it is fixed in the source or built from the user's text."""

import re
import sys
from functools import cache

import pytest
from hint_sources import HOLE, PACKAGE, written_hints
from hint_spellings import broken, spellings
from hint_triggers import TRIGGERS

import diceql

WRITTEN = written_hints()


def told(text, dialect):
    try:
        return [note for result in diceql.run(text, dialect=dialect) for note in result.distribution.notes]
    except diceql.DiceError as error:
        return [error.hint]


@cache
def triggered():
    """What each trigger is told, and the lines of the files with hints that ran meanwhile."""
    files, lines = {str(PACKAGE / each.file): each.file for each in WRITTEN if HOLE in each.text}, set()

    def trace(frame, _event, _argument):
        if file := files.get(frame.f_code.co_filename):
            lines.add((file, frame.f_lineno))
            return trace
        return None

    earlier = sys.gettrace()
    sys.settrace(trace)
    try:
        hints = {
            (hint, dialect): text for dialect in TRIGGERS for text in TRIGGERS[dialect] for hint in told(text, dialect)
        }
    finally:
        sys.settrace(earlier)
    return hints, lines


def is_triggered(written):
    hints, lines = triggered()
    ran = any((written.file, line) in lines for line in range(written.line, written.last_line + 1))
    return ran and any(written.matches(hint) for hint, _ in hints)


def test_the_hints_that_are_built_from_a_program():
    hints, _ = triggered()
    assert len(hints) > 500
    assert not {text: found for (hint, dialect), text in hints.items() if (found := broken(hint, dialect))}


def test_the_hints_in_the_source():
    """One whose spelling has gaps that plain fillings can't close needs a program in hint_triggers.py."""
    faults = {}
    for written in WRITTEN:
        folder = written.file.partition("/")[0]
        found = broken(written.text, folder if folder in TRIGGERS else "diceql")
        if folder in ("syntax", "d20", "anydice") or written.file == "core/advice.py":  # these rewrite the user's text
            found += re.findall(rf"(?:write|as in) {HOLE}(?!\()", written.text)
        if found and not (HOLE in written.text and is_triggered(written)):
            faults[f"{written.file}:{written.line}"] = found
    assert len(WRITTEN) > 300
    assert not faults


@pytest.mark.parametrize(
    ("hint", "found", "faulty"),
    [
        ("write n d6ro1 to reroll, or 4d6kh3! to explode", ["n d6ro1", "4d6kh3!"], ["4d6kh3!"]),
        ("as in let r = d20 in r + r; or use higest(p)", ["let r = d20 in r + r", "higest(p)"], ["higest(p)"]),
        ("use explode(4d6kh3) or clamp(x, 1)", ["explode(4d6kh3)", "clamp(x, 1)"], ["explode(4d6kh3)", "clamp(x, 1)"]),
        ("write let r = d6 first", ["let", "r = d6"], ["let"]),
        ("ask for mean(...), or a row such as 7..9: 1", ["mean(...)", "7..9: 1"], []),
    ],
)
def test_a_faulty_spelling_would_be_found(hint, found, faulty):
    assert (spellings(hint), broken(hint)) == (found, faulty)
