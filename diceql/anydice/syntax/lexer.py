"""Splits AnyDice text into the tokens of grammar/anydice.lark."""

from __future__ import annotations

import re
from collections.abc import Iterator

from diceql.anydice.numbers import MAX_DIGITS, too_large
from diceql.base.lalr import END, Token
from diceql.errors import LimitError, ParseError, Source, Span, brief
from diceql.kernels import bigint
from diceql.limits import MAX_NESTING, Budget

KEYWORDS = ("output", "named", "function", "result", "if", "else", "loop", "over", "set", "to")

_TOKEN = re.compile(
    r"""\s*+(?:
        (?P<NUMBER>[0-9]+) | (?P<VARIABLE>[A-Z_]+) | (?P<WORD>[a-z]+) | (?P<STRING>"[^"]*+") | (?P<comment>\\[^\\]*+\\)
        | (?P<COMPARE>[!<>]=|[=<>]) | (?P<SIGN>[-+]) | (?P<TIMES>[*/]) | (?P<LOGIC>[&|]) | (?P<PREFIX>[!\#])
        | (?P<CARET>\^) | (?P<AT>@) | (?P<COMMA>,) | (?P<COLON>:) | (?P<QUESTION>\?) | (?P<DOTS>\.\s*+\.)
        | (?P<LPAREN>\() | (?P<RPAREN>\)) | (?P<LBRACE>\{) | (?P<RBRACE>\}) | (?P<LBRACKET>\[) | (?P<RBRACKET>\])
        | (?P<stray>\S) | (?P<end>\Z)
    )""",
    re.VERBOSE,
)
_STRAY_HINTS = {
    ".": "numbers are whole, and a range has two dots: {1..6}",
    "%": "write d100 for percentile dice, or A - A / B * B for a remainder; half of a roll is 3d6 * 50 / 100",
    ";": "statements need nothing between them",
    **dict.fromkeys("'“”‘’", 'text goes in straight double quotes: named "attack"'),
    **dict.fromkeys("−–—", "write a plain minus: -"),
}


def tokens(source: Source, budget: Budget) -> Iterator[Token]:
    open_calls = operators_in_a_row = 0
    in_heading = False
    for match in _TOKEN.finditer(source.text):
        kind = match.lastgroup or ""
        if kind == "comment":
            budget.tick()
            continue
        if kind == "end":
            break
        text = match[kind]
        span = Span(source, match.start(kind), match.end())
        if kind == "WORD" and not in_heading:
            if text == "d" or (text in KEYWORDS and not open_calls):
                kind, in_heading = text.upper(), text == "function"
        elif kind == "LBRACE":
            in_heading = False
        elif kind in ("LBRACKET", "RBRACKET"):
            open_calls += 1 if kind == "LBRACKET" else -1
        elif kind == "stray":
            raise _stray(span)
        operators_in_a_row = operators_in_a_row + 1 if kind in ("SIGN", "PREFIX", "D") else 0
        if operators_in_a_row > MAX_NESTING:
            raise LimitError(f"this is nested more than {MAX_NESTING} deep", span, "use fewer signs in a row")
        yield Token(kind, _number(text, span) if kind == "NUMBER" else text, span)
    end = len(source.text.rstrip())
    yield Token(END, "", Span(source, end, end))


def _number(digits: str, span: Span) -> int:
    if len(digits) > MAX_DIGITS:
        raise too_large(len(digits)).at(span)
    return bigint.from_text(digits)


def _stray(span: Span) -> ParseError:
    if span.text not in '"\\':
        hint = _STRAY_HINTS.get(span.text, "comments go between backslashes: \\ like this \\")
        return ParseError(f'"{brief(span.text) or ascii(span.text)[1:-1]}" has no meaning here', span, hint)
    what, closer = ("text", "double quote") if span.text == '"' else ("comment", "backslash")
    error = ParseError(f"this {what} is never closed", span, f"end it with another {closer}")
    error.unfinished = True
    return error
