"""An error as the page shows it."""

from __future__ import annotations

import re

import diceql
from diceql.api.presenting import editing
from workbench.offsets import Offsets

_FOR_A_TERMINAL = re.compile(r"(?:; )?this looks like AnyDice: .*|, or -D \S+ on the command line|: use --dialect .*")


def described(error: diceql.DiceError, text: str | None, dialect: str | None) -> dict[str, object]:
    """`text` is the main program. A call with none, such as a share of trials, works on no other nameless text."""
    error.hint = _FOR_A_TERMINAL.sub("", error.hint)
    fault: dict[str, object] = {"message": error.message, "hint": error.hint}
    if isinstance(error, diceql.LimitError):
        fault["limit"] = {"needs": error.needs and [min(each, 1e9) for each in error.needs]}
    if not (span := error.span) or not (error.file or text in (None, span.source.text)):
        return fault
    at, in_hint = Offsets(span.source.text).in_page, Offsets(error.hint).in_page
    fault["place"] = {"file": error.file, "from": at(span.start), "to": at(span.end), "line": error.line}
    fault["spellings"] = [
        {"offered": offered, "at": in_hint(place), "change": {"from": at(start), "to": at(end), "insert": insert}}
        for offered, place, start, end, insert in (editing.spellings(error) if dialect == "diceql" else ())
    ]
    return fault
