"""The pieces of a program's text that a hint builds its spelling from."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import count

from diceql.base.lalr import Token
from diceql.errors import Span, brief

COUNTS = frozenset({"NUMBER", "NAME", "CLOSE", "FIELD"})
OPENERS = {
    "OPEN": ")",
    "DIE_SIZE": ")",
    "MODIFIER_OPEN": ")",
    "OPEN_BRACE": "}",
    "DIE_FACES": "}",
    "DIE_RANGE": "]",
}
_QUOTED = 100  # more than a message quotes, since a spelling that is cut short can't be copied


def quoted(text: str) -> str:
    return brief(text, _QUOTED)


def unused(name: str, text: str) -> str:
    """A name for a hint to bind, which hides none that the text reads."""
    taken = set(re.findall(r"\w+", text))
    return next(each for number in count(1) if (each := name + str(number) * (number > 1)) not in taken)


def operand(tokens: Sequence[Token]) -> tuple[Span, Span | None]:
    """The value that the tokens end with, whole; and the same up to its modifiers, if it is dice or braces."""
    place, depth, unmodified, end = len(tokens), 0, None, 0
    while place:
        place -= 1
        kind, _, span = tokens[place]
        end = end if depth else span.end
        depth += kind.startswith("CLOSE") - (kind in OPENERS)
        if depth > 0:
            continue
        before = tokens[place - 1].kind if place else ""
        is_die = kind.startswith("DIE")
        if (is_die or kind == "OPEN_BRACE") and not unmodified:
            unmodified = end
        joined = before in COUNTS if is_die else before == "NAME" if kind == "OPEN" else False
        if not (joined or kind in ("MODIFIER", "MODIFIER_OPEN", "FIELD", "TAG")):
            break
    whole = tokens[place].span.through(tokens[-1].span)
    return whole, whole._replace(end=unmodified) if unmodified else None
