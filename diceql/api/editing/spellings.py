"""The spellings in an error's hint that can take the place of what was typed."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from diceql.api.session import parse
from diceql.errors import DiceError, Span
from diceql.syntax.modifiers import STEP

_OFFER = re.compile(r'(?:\bwrite|, or|\bdid you mean) (?:"([^"]+)"|(.+?)(?= to | for | as |; |, or |$))')
_DICE = re.compile(r"(?:\b[^\W\d]\w* (?=[dD]))?\d*(?<![^\W\d])[dD](?:\d+|[%Ff]|\[[^]]*\]|\{[^}]*\}|\([^)]*\))")
_MODIFIERS = re.compile(f"(?:{STEP})*")


class Spelling(NamedTuple):
    """The hint has `offered` at `place`. Taking it puts `insert` between `start` and `end` of the program."""

    offered: str
    place: int
    start: int
    end: int
    insert: str


def spellings(error: DiceError) -> Iterator[Spelling]:
    """Only those after which the program parses, or has its next fault somewhere else."""
    if not (span := error.span):
        return
    text = span.source.text
    for found in _OFFER.finditer(error.hint):
        offered = found[1] or found[2]
        edit = _for_a_word(span, offered, "mean" in found[0][:13]) if found[1] else _for_dice(span, offered)
        if not edit:
            continue
        start, end, insert = edit
        try:
            parse(text[:start] + insert + text[end:])
        except DiceError as later:
            if not later.span or later.span.start <= start + len(insert) + 2:
                continue
        yield Spelling(offered, found.start(1 if found[1] else 2), start, end, insert)


def _for_a_word(span: Span, word: str, misspelt: bool) -> tuple[int, int, str] | None:
    text = span.source.text
    if misspelt:
        name = re.fullmatch(r'(?:\w+\.)*(\w+)|(?:use |load\()\s*"([^"]*)"\)?', span.text)
        start, end = name.span(name.lastindex or 0) if name else (0, 0)
        return (span.start + start, span.start + end, word.removesuffix("=")) if name else None
    if not re.fullmatch(r"[^\w\s()]+|x", span.text):
        return None
    end = span.end + text.startswith(span.text, span.end)  # as in "&&"
    before, after = (" " * bool(each.strip()) for each in (text[span.start - 1 : span.start], text[end : end + 1]))
    return span.start, end, before + word + after


def _for_dice(span: Span, spelling: str) -> tuple[int, int, str] | None:
    """A spelling of dice stands for the last such dice before the fault, with all their modifiers."""
    text, dice = span.source.text, _DICE.search(spelling)
    if re.fullmatch(r"[\d.]+", spelling) and re.fullmatch(r"[\d,]+", span.text):
        return span.start, span.end, spelling
    start = text.rfind(dice[0], text.rfind("\n", 0, span.start) + 1, span.start) if dice else -1
    if not dice or start < 0 or not (run := _MODIFIERS.match(text, start + len(dice[0]))):
        return None
    return (start, max(run.end(), span.end), spelling) if not text[run.end() : span.start].strip() else None
