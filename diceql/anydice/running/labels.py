"""The text of `named "..."`, with the values of its variables put in."""

from __future__ import annotations

import math
import re
from collections.abc import Callable

from diceql.anydice.syntax import nodes
from diceql.anydice.values.kinds import Die, Value
from diceql.base.text import composed
from diceql.errors import DiceError, Span
from diceql.kernels.bigint import to_text
from diceql.limits import Budget

_VARIABLE = re.compile(r"\[([A-Z_]++)\]")


def filled(label: nodes.Text, read: Callable[[str], Value], budget: Budget) -> str:
    length = len(label.text)

    def replacement(match: re.Match[str]) -> str:
        nonlocal length
        try:
            text = _spelled(read(match[1]))
            length += len(text)
            budget.require("this label", memory=8 * length, hint="put less in it")
        except DiceError as error:
            start = label.span.start + 1
            raise error.at(Span(label.span.source, start + match.start(), start + match.end())) from None
        return text

    return composed(_VARIABLE.sub(replacement, label.text), budget)


def _spelled(value: Value) -> str:
    if not isinstance(value, Die):
        return to_text(value) if isinstance(value, int) else "{?}"
    count = to_text(value.count) if value.count > 1 else ""
    if not _is_even_run(value):
        return count + "d{?}"
    low, high = min(value.faces.table), max(value.faces.table)
    return f"{count}d{to_text(high)}" if low == 1 else f"{count}d{{{to_text(low)}..{to_text(high)}}}"


def _is_even_run(die: Die) -> bool:
    table = die.faces.table
    if not table or die.faces.gaps or max(table) - min(table) + 1 != len(table):
        return False
    least, most = min(table.values()), max(table.values())
    return math.isclose(least, most, rel_tol=1e-12) if die.faces.floats else bool(least == most)
