"""Which names a program sets and mentions, in any dialect: enough to find an override that can't do anything."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from diceql.base.suggestions import nearest
from diceql.base.text import composed
from diceql.errors import brief
from diceql.results import Program


def assigned_names(statements: Iterable[object]) -> set[str]:
    """Each dialect's assignment has a name and a value."""
    return {getattr(statement, "name", "") for statement in statements if hasattr(statement, "value")}


def statement_texts(programs: Iterable[Program]) -> Iterator[str]:
    return (statement.span.text for program in programs for statement in program.statements)


def unmentioned(names: Iterable[str], texts: Iterable[str]) -> Iterator[tuple[str, str]]:
    """A message and a hint for each name that is nowhere in the texts."""
    text = composed("\n".join(texts))
    for name in names:
        spelled = re.escape(composed(name))
        # In AnyDice a variable may touch digits and lower-case words, as in "2dN".
        if not re.search(rf"(?<![A-Z_]){spelled}(?![A-Z_])" if name.isupper() else rf"(?<!\w){spelled}(?!\w)", text):
            meant = nearest(name, dict.fromkeys(re.findall(r"[^\W\d]\w*", text)), cutoff=0.6)
            yield f'the program has no name "{brief(name)}" to set', f'did you mean "{meant}"?' if meant else ""
