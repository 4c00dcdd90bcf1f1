"""Spots two arguments of a call that were read as one, as in `[f d4 d6]` and `[f 1 -2]`."""

from __future__ import annotations

import re
from collections.abc import Iterable

from diceql.anydice.syntax import nodes
from diceql.errors import brief

_LONGEST_CALL = 1000
_COMMENT = re.compile(r"\\[^\\]*\\")
_BRACKETED = re.compile(r"[(\[{][^()\[\]{}]*[)\]}]")
_WORD = re.compile(r"[a-z]{2,}|[a-ce-z]")
_OPERAND = r"[-+!#]*(?:[0-9A-Z_]|d(?![a-z]))+"
_JOINED = re.compile(rf"(?<![a-z]){_OPERAND}(?<!d)\s+(?=[-+d])(?P<second>{_OPERAND})")


def hint(call: nodes.Invocation, shapes: Iterable[nodes.Shape]) -> str | None:
    """If the call lacks only arguments to be one of `shapes`, and a space suggests where one was meant to start."""
    words, counts = _outline(call.shape)
    short = {
        gap
        for other_words, wanted in map(_outline, shapes)
        if other_words == words
        for gap, count in enumerate(counts)
        if count < wanted[gap]
    }
    if not short or len(call.span.text) > _LONGEST_CALL:
        return None
    text = " ".join(_COMMENT.sub(" ", call.span.text[1:-1]).split())
    flat, brackets = text, 1
    while brackets:
        flat, brackets = _BRACKETED.subn(lambda group: "_" * len(group[0]), flat)
    match = next((m for m in _JOINED.finditer(flat) if len(_WORD.findall(flat, 0, m.start())) in short), None)
    if not match:
        return None
    both, second = brief(text[match.start() : match.end()]), brief(text[match.start("second") : match.end()])
    apart = f"1{second}" if second.startswith("d") else f"({second})"
    return f'"{both}" was read as one argument; write {apart} to start another'


def _outline(shape: nodes.Shape) -> tuple[list[str], list[int]]:
    """The words, and how many parameters stand in each gap around them."""
    words, counts = [], [0]
    for part in shape:
        if part is None:
            counts[-1] += 1
        else:
            words.append(part)
            counts.append(0)
    return words, counts
