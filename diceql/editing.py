"""What an editor or a prompt needs to know about the diceql language."""

from __future__ import annotations

from diceql.results import Function


def functions() -> list[Function]:
    """The built-in functions, from their declarations."""
    from diceql.engine.builtins import BUILTINS

    return [builtin.description for builtin in BUILTINS.values()]


def keywords() -> list[str]:
    from diceql.syntax.lexer import KEYWORDS

    return sorted(KEYWORDS)


def highlights(text: str) -> list[tuple[str, int, int]]:
    """The kind, start and end of each token, up to the first fault.

    The kinds are dice, modifier, number, text, keyword, function, name, operator, tag and comment.
    """
    from diceql.syntax.highlight import classify

    return classify(text)
