"""Results and rolls as text in any format, streamed in chunks."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from importlib import import_module
from time import monotonic
from types import ModuleType

from diceql.errors import LimitError, printable
from diceql.limits import Budget, Limits
from diceql.output.content.grouping import bindings_text, by_name
from diceql.output.content.subjects import Labelled, Rolled
from diceql.output.options import FORMATS, VIEWS, Options, check_choice

_ROW_SECONDS, _DIGIT_SECONDS, _ROW_BYTES, _DIGITS_PER_BIT = 2e-6, 4e-9, 200, 0.3
_OUTCOME_SECONDS = 3e-7  # to sum it up, whether or not it gets a row
UNMET = "expectation not met: "  # how the note of a false `expect` starts
_LESS = "print the folded table or only the summary, or raise the limit"


def render(results: Sequence[Labelled], options: Options, limits: Limits | None = None) -> Iterator[str]:
    """Under `limits`, a hopeless job is refused before its first chunk. Time that the reader takes doesn't count."""
    chunks = _format(options).results_text(results, options)
    if limits is None:
        yield from chunks
        return
    budget = Budget(limits)
    seconds, memory = _cost(results, options)
    budget.require("printing this", seconds=seconds, memory=memory, hint=_LESS)
    for chunk in chunks:
        try:
            budget.tick()
        except LimitError as error:
            error.message, error.hint = error.message.replace("this", "printing this", 1), _LESS
            raise
        paused = monotonic()
        yield chunk
        budget.deadline += monotonic() - paused


def _cost(results: Sequence[Labelled], options: Options) -> tuple[float, float]:
    """Seconds and bytes, erring low. A table is built whole, and a data format a row at a time."""
    tabled = options.format in ("table", "markdown")
    every_row = options.all_rows or not tabled
    seconds = memory = 0.0
    for distribution in (result.distribution for result in results):
        rows = len(distribution) if every_row and (options.view != "summary" or options.format == "json") else 0
        if options.view == "grid" and every_row and distribution.places == 2:
            rows = max(rows, len(distribution.place(0)) * len(distribution.place(1)) // 4)
        counted = not distribution.approximate and (options.fractions or not tabled)
        digits = distribution.total.bit_length() * _DIGITS_PER_BIT if counted and rows else 0
        seconds += len(distribution) * _OUTCOME_SECONDS + rows * (
            _ROW_SECONDS * (3 if tabled else 1) + digits * _DIGIT_SECONDS
        )
        memory += rows * (_ROW_BYTES + digits) if tabled else 0
    return seconds, memory


def render_rolls(rolls: Iterable[Rolled], options: Options) -> Iterator[str]:
    yield from _format(options).rolls_text(rolls, options)


def notes_of(results: Iterable[Labelled]) -> list[str]:
    """The results' notes, each once, safe to print and without a prefix."""
    notes = (
        f"{note} (for {bindings_text(result.bindings)})" if result.bindings and note.startswith(UNMET) else note
        for result in by_name(list(results))
        for note in result.distribution.notes
    )
    return list(dict.fromkeys(map(printable, notes)))


def _format(options: Options) -> ModuleType:
    check_choice("view", options.view, VIEWS)
    return import_module(f"diceql.output.formats.{check_choice('format', options.format, FORMATS)}")
