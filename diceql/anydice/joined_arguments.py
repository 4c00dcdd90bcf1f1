"""Spots two arguments of a call that were read as one, as in `[f d4 d6]` and `[f 1 -2]`."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import groupby

from diceql.anydice import nodes
from diceql.errors import brief

_LONGEST_CALL = 1000
_COMMENT = re.compile(r"\\[^\\]*\\")
_BRACKETED = re.compile(r"[(\[{][^()\[\]{}]*[)\]}]")
_OPERAND = r"[-+!#]*(?:[0-9A-Z_]|d(?![a-z]))+"
_JOINED = re.compile(rf"(?<![a-z]){_OPERAND}(?<!d)\s+(?=[-+d])(?P<second>{_OPERAND})")


def hint(call: nodes.Call, shapes: Iterable[nodes.Shape]) -> str | None:
    """If the call lacks only arguments to be one of `shapes`, and a space suggests where one was meant to start."""
    outline = _outline(call.shape)
    if len(call.span.text) > _LONGEST_CALL or not any(
        shape.count(None) > call.arguments and _outline(shape) == outline for shape in shapes
    ):
        return None
    text = " ".join(_COMMENT.sub(" ", call.span.text[1:-1]).split())
    flat, brackets = text, 1
    while brackets:
        flat, brackets = _BRACKETED.subn(lambda group: "_" * len(group[0]), flat)
    if not (match := _JOINED.search(flat)):
        return None
    both, second = brief(text[match.start() : match.end()]), brief(text[match.start("second") : match.end()])
    apart = f"1{second}" if second.startswith("d") else f"({second})"
    return f'"{both}" was read as one argument; write {apart} to start another'


def _outline(shape: nodes.Shape) -> list[str | None]:
    """The shape with each run of parameters as one."""
    return [part for part, _ in groupby(shape)]
