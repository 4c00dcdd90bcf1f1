"""A roll as one line of Markdown, for a chat."""

from __future__ import annotations

import re
from collections.abc import Sequence

from diceql.errors import Span, brief, printable
from diceql.runtime.rolling.trace import Handful
from diceql.runtime.spelling import spelled
from diceql.values.plain import Value

_MARKUP = re.compile(r"[\\`*_~|#\[\]<>&$@]|:(?=\S)|\.(?<=www\.)")
_LIST_MARK = re.compile(r"[0-9]+(?=[.)] )|(?=[-+] )")
_LINE_BREAK = re.compile(r"[\r\n]\s*")


def line(expression: Span, handfuls: Sequence[Handful], inline: bool, dropped: Sequence[Span], heading: str) -> str:
    """The expression with its dice: beside their mentions where `inline`, else after it. `dropped` items are struck."""
    (text, _), position, end = expression
    marks: list[tuple[int, int, str]] = []  # where, in what order at one place, and what to insert
    struck: list[Span] = []
    for item in sorted(dropped, key=lambda item: (item.start, -item.end)) if dropped and inline else ():
        written_here = item.source == expression.source and position <= item.start < end
        if written_here and (not struck or struck[-1].end <= item.start):
            struck.append(item)
            marks += (item.start, 2, "~~"), (item.end, 1, "~~")
    apart = []
    for handful in handfuls:
        if handful.label and inline:
            span = handful.span
            inside = bool(struck) and any(item.start <= span.start < item.end for item in struck)
            marks.append((span.end, 0, f" ({_dice(handful, inside)})"))
        elif handful.decided:
            apart.append(escaped(handful.decided.describe()))
        elif handful.label:
            apart.append(f"{escaped(brief(handful.span.text))}: {_dice(handful, False)}")
    marks.sort()
    shown = f"{escaped(heading)}: " if heading else ""
    for place, _, mark in marks:
        shown += escaped(text[position:place]) + mark
        position = place
    shown += escaped(text[position:end]) + (f" ({'; '.join(apart)})" if apart else "")
    found = _LIST_MARK.match(shown)
    return f"{found[0]}\\{shown[found.end() :]}" if found else shown


def escaped(text: str) -> str:
    if not text.isprintable():
        text = printable(_LINE_BREAK.sub(" ", text))
    return _MARKUP.sub(_harmless, text) if _MARKUP.search(text) else text


def _harmless(mark: re.Match[str]) -> str:
    """No backslash stops a mention, so an "@" gets a space of no width after it."""
    return "@\u200b" if mark[0] == "@" else "\\" + mark[0]


def _dice(handful: Handful, struck: bool) -> str:
    shown = []
    for throw in handful.throws():
        text = _face(throw.face)
        if throw.value != throw.face:
            text += f" → {_face(throw.value)}"
        if throw.exploded:
            text += "!"
        shown.append(f"~~{text}~~" if (throw.dropped or throw.rerolled) and not struck else text)
    return ", ".join(shown)


def _face(face: Value) -> str:
    return str(face) if type(face) is int and face.bit_length() < 64 else escaped(spelled(face))
