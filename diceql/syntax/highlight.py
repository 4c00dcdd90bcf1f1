"""The kinds of a text's tokens, for colouring. The text may be unfinished or wrong."""

from __future__ import annotations

from contextlib import suppress

from diceql.errors import DiceError, Source
from diceql.limits import Budget, Limits
from diceql.syntax.lexer import KEYWORDS, Lexer

_KINDS = {
    "DIE": "dice",
    "MODIFIER": "modifier",
    "NUMBER": "number",
    "TEXT": "text",
    "TAG": "tag",
    "NAME": "name",
    "FIELD": "name",
}
_LIMITS = Limits(seconds=0.2, memory_mb=64)


def classify(text: str) -> list[tuple[str, int, int]]:
    lexer = Lexer(Source(text), Budget(_LIMITS))
    with suppress(DiceError):
        lexer.run()
    found = [("comment", span.start, span.end) for span in lexer.comments]
    for index, token in enumerate(lexer.tokens, 1):
        kind = _KINDS.get(token.kind.partition("_")[0], "operator")
        if token.span.text in KEYWORDS or token.kind in ("ELSE_IF", "USE"):
            kind = "keyword"
        elif kind == "name" and index < len(lexer.tokens) and lexer.tokens[index].kind == "OPEN":
            kind = "function"
        found.append((kind, token.span.start, token.span.end))
    return sorted(found, key=lambda entry: entry[1])
