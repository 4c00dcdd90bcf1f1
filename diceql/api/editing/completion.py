"""What may be typed next, and which function the cursor is in. `names` are the user's own."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

from diceql.api.editing.vocabulary import functions, keywords, words_of
from diceql.base.files import Files, Reader, loaded_paths
from diceql.errors import DiceError, Source, Span, brief
from diceql.results import Definition

_LAST_WORD = re.compile(r"(?<!\w)[^\W\d]\w*\Z")
_TEXT_OR_COMMENT = {
    "diceql": re.compile(r'"(?:[^"\\\n]|\\.)*"?|(?<!\S)#.*'),
    "d20": re.compile(r"(?s).+"),  # it has no words to finish
    "anydice": re.compile(r'"[^"]*"?|\\[^\\]*\\?'),
}
_LEADING_WORDS = re.compile(r"[a-z]+(?: [a-z]+)* ?")
_BRACKET = re.compile(r"(?:(?<!\w)([^\W\d]\w*))?\(|\)")
_BEFORE_FIELD = re.compile(r"(?:(?<!\w)[^\W\d]\w*|\))\.\Z")
_FIELD = re.compile(r"[(,]\s*([^\W\d]\w*)\s*:(?!\s*die\b)")
_BEFORE_ARGUMENT = re.compile(r",\s*\w*\Z")
_OPTION = re.compile(r"\w+=")
_STATEMENT_START = re.compile(r"(?s).*(?:;|\n(?![ \t)]|\Z))")
_BINDERS = re.compile(
    r"\bdef +\w+\(([^)]*)\)|(?:\b(?:let|for)\b|,)\s*(\w+|\([\w\s,()]*\))\s*(?:=(?!=)|\bin\b)|(\w+|\([\w\s,]*\))\s*->"
)
_NAMING = re.compile(r"\b(?:def +\w*(?:\([^)]*)?|(?:let|for) +[\w(, ]*)\Z")
_LOOK_BACK = 2000  # characters before the cursor that are searched for an open call


class Suggestion(NamedTuple):
    text: str  # what to insert
    display: str  # what to list
    meaning: str
    typed: int  # how many characters before the cursor it replaces


def suggestions(
    before_cursor: str, names: Sequence[Definition], dialect: str = "diceql", files: Files = None
) -> Iterator[Suggestion]:
    """The ways to finish the word before the cursor, with the user's own names first."""
    line = before_cursor[-_LOOK_BACK:]
    word = _LAST_WORD.search(line)
    code = _TEXT_OR_COMMENT[dialect].sub(lambda found: "\0" * len(found.group()), line)
    if code[-1:] != line[-1:] or (not word and line[-1:].isalnum()):
        return
    if dialect == "diceql" and (naming := _NAMING.search(code)) and " in " not in naming.group():
        return
    start = word.group() if word else ""
    wants_field = dialect == "diceql" and _BEFORE_FIELD.search(code[: len(code) - len(start)])
    fields = chain(_fields(code, names), _columns(line, names, files)) if wants_field else ()
    for text, display, meaning in fields if wants_field else _candidates(code, names, dialect):
        if text.startswith(start):
            yield Suggestion(text, display, meaning, len(start))


def _fields(code: str, names: Sequence[Definition]) -> Iterator[tuple[str, str, str]]:
    """The names of the places in every record that has been written."""
    written = _TEXT_OR_COMMENT["diceql"].sub(" ", "\n".join([code, *(each.text for each in names)]))
    return ((field, field, "") for field in dict.fromkeys(_FIELD.findall(written)))


def _columns(line: str, names: Sequence[Definition], files: Files) -> Iterator[tuple[str, str, str]]:
    from diceql.syntax.sheets import read_sheet

    paths = loaded_paths("\n".join([line, *(each.text for each in names)]))
    for path in dict.fromkeys(paths) if files is not None else ():
        with suppress(DiceError):
            sheet = read_sheet(Reader(files).read(path, Span(Source(""), 0, 0)), only_the_top=True)
            yield from ((name, name, path) for name in sheet.names)


def _candidates(code: str, names: Sequence[Definition], dialect: str) -> Iterator[tuple[str, str, str]]:
    held = _held_names(code) if dialect == "diceql" else []
    yield from ((name, name, "") for name in held)
    for each in names:
        if each.kind == "value" and each.name.isidentifier() and each.name not in held:
            yield each.name, each.name, brief(each.text, 60)
    if dialect == "diceql":
        if _BEFORE_ARGUMENT.search(code) and (call := enclosing_call(code, names)):
            options = _OPTION.findall(call[0])
            if options == ["name="]:  # it stands for any top-level name
                options = list(dict.fromkeys(f"{each.name}=" for each in names if each.kind == "value"))
            yield from ((option, option, call[0]) for option in options)
        for name, (signature, summary) in _signatures(names).items():
            yield f"{name}(", signature, summary
    elif _open_calls(code):
        starts: dict[str, tuple[str, str]] = {}
        for signature, summary in _anydice_signatures(names):
            if words := _LEADING_WORDS.search(re.sub(r":[nds]", "", signature)):
                starts.setdefault(words.group(), (signature, summary))
        yield from ((words, *meaning) for words, meaning in starts.items())
        return
    yield from ((keyword, keyword, "") for keyword in keywords(dialect))


def _held_names(code: str) -> list[str]:
    """The parameters, and the names of each let, for and arrow, so far in the last statement."""
    start = _STATEMENT_START.match(code)
    patterns = ("".join(each) for each in _BINDERS.findall(code, start.end() if start else 0))
    return list(dict.fromkeys(re.findall(r"(?<![\w:])(?<!: )[^\W\d]\w*", " ".join(patterns))))


def _signatures(names: Sequence[Definition]) -> dict[str, tuple[str, str]]:
    """Each function's signature and summary. The user's own hide built-in ones."""
    own = {each.name: (brief(each.signature, 80), brief(each.text, 200)) for each in names if each.kind == "function"}
    built_in = {each.name: (each.signature, each.summary) for each in functions() if each.name not in own}
    return own | dict(sorted(built_in.items()))


def _anydice_signatures(names: Sequence[Definition]) -> list[tuple[str, str]]:
    own = [(each.signature, brief(each.text, 200)) for each in names if each.kind == "function"]
    return own + [(each.signature, each.summary) for each in functions("anydice")]


def _open_calls(code: str) -> list[str]:
    """What has been typed of each AnyDice call that is still open, without the calls inside it."""
    calls: list[str] = []
    for piece in re.split(r"([][])", code):
        if piece == "[":
            calls.append("")
        elif piece == "]":
            del calls[-1:]
        elif calls:
            calls[-1] += f" {piece}"
    return calls


def _anydice_call(code: str, names: Sequence[Definition]) -> tuple[str, str] | None:
    for call in reversed(_open_calls(code)):
        words = words_of(call)
        fitting = [each for each in _anydice_signatures(names) if words_of(each[0])[: len(words)] == words]
        if words and fitting:
            return fitting[0] if len(fitting) == 1 else (fitting[0][0], "  ".join(each[0] for each in fitting[1:]))
    return None


def enclosing_call(before_cursor: str, names: Sequence[Definition], dialect: str = "diceql") -> tuple[str, str] | None:
    """The signature and summary of the innermost function whose brackets are still open."""
    code = _TEXT_OR_COMMENT[dialect].sub(" ", before_cursor[-_LOOK_BACK:])
    if dialect == "anydice":
        return _anydice_call(code, names)
    calls: list[str] = []
    for bracket in _BRACKET.finditer(code):
        if bracket.group() != ")":
            calls.append(bracket.group(1))
        elif calls:
            calls.pop()
    signatures = _signatures(names) if calls else {}
    return next((signatures[name] for name in reversed(calls) if name in signatures), None)
