"""The errors diceql raises, and the places in a program that they point at."""

from __future__ import annotations

import unicodedata
from typing import NamedTuple, Self

_CONTEXT = 36  # characters quoted on each side of a fault in a long line


class Source(NamedTuple):
    """A program's text, with the name of its file if it has one."""

    text: str
    name: str = ""


class Span(NamedTuple):
    """A stretch of a source, by character offsets."""

    source: Source
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    def through(self, last: Span) -> Span:
        return tuple.__new__(Span, (self[0], self[1], last[2]))  # twice as fast as Span(), on the parser's hot path


def printable(text: str) -> str:
    """The text with control and invisible characters spelled out, so that it can't drive a terminal."""
    if text.isprintable():
        return text
    return "".join(_printable_character(character) for character in text)


def _printable_character(character: str) -> str:
    if character.isprintable() or character in "\u200c\u200d":  # joiners are part of some scripts and emoji
        return character
    if character == "\t" or unicodedata.category(character) == "Zs":
        return " "
    return character.encode("unicode_escape").decode("ascii")


def display_width(text: str) -> int:
    """How many terminal columns printable text takes."""
    if text.isascii():
        return len(text)
    return sum(
        0 if unicodedata.category(c) in ("Mn", "Me", "Cf") else 2 if unicodedata.east_asian_width(c) in "WF" else 1
        for c in text
    )


def brief(text: str, most: int = 40) -> str:
    """Users' text made fit to quote in a message: one printable line of bounded length."""
    line = " ".join(text[: 4 * most].split())
    return printable(line if len(line) <= most and len(text) <= 4 * most else line[: most - 3] + "...")


class DiceError(Exception):
    """Anything that goes wrong with a program. `line` and `column` count from 1."""

    def __init__(self, message: str, span: Span | None = None, hint: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.span = span
        self.hint = hint

    def at(self, span: Span) -> Self:
        """Point at `span`, unless the error already points somewhere more precise."""
        if self.span is None:
            self.span = span
        return self

    @property
    def file(self) -> str:
        return self.span.source.name if self.span else ""

    @property
    def line(self) -> int:
        return self.span.source.text.count("\n", 0, self.span.start) + 1 if self.span else 1

    @property
    def column(self) -> int:
        return self.span.start - self.span.source.text.rfind("\n", 0, self.span.start) if self.span else 1

    def render(self) -> str:
        """The message, the line with carets under the fault, and the hint, safe to print in a terminal."""
        lines = [f"error: {printable(self.message)}"]
        if self.span:
            margin = " " * len(str(self.line))
            if self.file:
                lines.append(f"{margin}--> {printable(self.file)}:{self.line}:{self.column}")
            before, fault, after = self._quote(self.span)
            lines.append(f"{margin} |")
            lines.append(f"{self.line} | {before}{fault}{after}".rstrip())
            lines.append(f"{margin} | {' ' * display_width(before)}{'^' * max(1, display_width(fault))}")
        if self.hint:
            lines.append(f"hint: {printable(self.hint)}")
        return "\n".join(lines)

    def _quote(self, span: Span) -> tuple[str, str, str]:
        text = span.source.text
        line_end = text.find("\n", span.start)
        line_end = len(text) if line_end < 0 else line_end
        fault_end = min(span.end, line_end)
        before = text[span.start - self.column + 1 : span.start]
        fault, after = text[span.start : fault_end], text[fault_end:line_end]
        if len(before) + len(fault) + len(after) > 3 * _CONTEXT:
            before = before if len(before) <= _CONTEXT else "..." + before[-_CONTEXT:]
            fault = fault if len(fault) <= _CONTEXT else fault[:_CONTEXT] + "..."
            after = after if len(after) <= _CONTEXT else after[:_CONTEXT] + "..."
        return printable(before), printable(fault), printable(after)

    def __str__(self) -> str:
        place = f" (line {self.line}, column {self.column})" if self.span else ""
        return f"{self.message}{place}" + (f"; {self.hint}" if self.hint else "")

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.message, self.span, self.hint), self.__dict__


class ParseError(DiceError):
    """The text is not a program. `unfinished` is true where more text could still make it one."""

    unfinished = False


class EvaluationError(DiceError):
    """The program is well formed but has no answer."""


class LimitError(DiceError):
    """The answer would take more time, memory or depth than is allowed.

    `out_of_time` is true where the clock stopped the work. Such an error must never lead to another method being
    tried, or the answer would depend on the machine. `one_step` is true where a single step was too large,
    `at_any_precision` where floats would not help, and `of_size` where a simulation might. Where higher limits
    might help, `needs` has seconds and megabytes that they would have to pass.
    """

    needs: tuple[float, float] | None = None
    out_of_time = one_step = at_any_precision = of_size = False
