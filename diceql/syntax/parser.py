"""Text to a Program."""

from __future__ import annotations

import re

from diceql.base.lalr import Parser, Unexpected
from diceql.base.text import composed
from diceql.errors import LimitError, ParseError, Source, Span
from diceql.limits import MAX_NESTING, Budget
from diceql.results import Program
from diceql.syntax import builders, foreign
from diceql.syntax.lexer import Lexer
from diceql.syntax.quoting import OPENERS
from diceql.syntax.sums import read_sum

_NESTING = dict.fromkeys([tuple(OPENERS), ("IF",), ("SIGN", "NOT", "POWER")], MAX_NESTING)
_PARSER = Parser("diceql", vars(builders), _NESTING | {("LET",): 250})  # a chain of lets reads as a list of steps
_MODIFIERS = {name: (name, "==") for name in ("kh", "kl", "dl", "dh", "ro", "rr", "min", "max")}
_COMMENT = re.compile(r"[ \t;]*#([^\r\n]*)")
_ANYDICE = r'(?m)^[ \t]*(?:output\b(?![ \t]*=)|function[ \t]*:|loop [A-Z_]+ over\b|set "|[A-Z_]+[ \t]*:[^=]|\\)'
_ANYDICE_HINT = (
    'this looks like AnyDice: run it with --dialect anydice (dialect="anydice" in Python, :dialect in the REPL)'
)
_BARE_USE = r"[ \t]*(?:use|import|include)[ \t]+(?!(?:and|or|vs|as)\b)[\w'\".]"
_new = tuple.__new__  # twice as fast as calling a NamedTuple


def parse(source: Source, budget: Budget) -> Program:
    if node := read_sum(source, _MODIFIERS):
        return _new(Program, ("diceql", source, (builders.query([builders.candidate(node)]),)))
    try:
        tokens = Lexer(source, budget).run()
        try:
            return Program("diceql", source, _PARSER.parse(tokens, budget))
        except Unexpected as fault:
            from diceql.syntax.unexpected import explain

            raise explain(fault, tokens) from None
    except ParseError as error:
        error.hint = anydice_hint(source) or foreign.chat_command_hint(source.text) or error.hint
        if error.span and re.fullmatch(
            r"(?!function)\w+ *:", source.text[error.span.start - error.column + 1 : error.span.end]
        ):
            error.hint = "; ".join(filter(None, ['write "=" to give a name its value', anydice_hint(source)]))
        if error.span and re.match(_BARE_USE, source.text[error.span.start - error.column + 1 :]):
            error.hint = 'for the definitions of a file, write a line such as use "rules.dice"'
        raise
    except LimitError as error:
        raise error.at(Span(source, 0, len(source.text))) from None


def anydice_hint(source: Source) -> str:
    """A pointer to the other dialect, if the text looks like it."""
    text = source.text[:20_000]
    found = re.search(_ANYDICE, text)
    if not found or re.search(r"\boutput[ \t]*=(?!=)|\bdef output\b", text):
        return ""
    before = text[: found.start()]  # within brackets, a line that starts with "HP:" is a record's place or a row
    return "" if sum(map(before.count, "({")) > sum(map(before.count, ")}")) else _ANYDICE_HINT


def comment_after(statement: Span) -> str:
    found = _COMMENT.match(statement.source.text, statement.end)
    return found[1].strip() if found else ""


def source_line(span: Span, budget: Budget) -> str:
    """An expression's source without its comments and line breaks."""
    text = span.text
    if "\n" not in text and "\r" not in text:
        return composed(text, budget)
    lexer, pieces, position = Lexer(Source(f"({text})"), budget), [], 0
    lexer.run()
    for comment in lexer.comments:
        pieces.append(text[position : comment.start - 1])
        position = comment.end - 1
    lines = ("".join(pieces) + text[position:]).replace("\r", "\n").split("\n")
    return composed(" ".join(filter(None, (line.strip(" \t") for line in lines))), budget)
