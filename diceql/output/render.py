"""Results and rolls as text in any format, streamed in chunks."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from importlib import import_module
from types import ModuleType

from diceql.errors import DiceError, brief, printable
from diceql.output.options import FORMATS, VIEWS, Options
from diceql.results import Result, Roll


def render(results: Sequence[Result], options: Options) -> Iterator[str]:
    yield from _format(options).results_text(results, options)


def render_rolls(rolls: Iterable[Roll], options: Options) -> Iterator[str]:
    yield from _format(options).rolls_text(rolls, options)


def notes_of(results: Iterable[Result]) -> list[str]:
    """The results' notes, each once, safe to print and without a prefix."""
    return list(dict.fromkeys(printable(note) for result in results for note in result.distribution.notes))


def _format(options: Options) -> ModuleType:
    for what, chosen, choices in (("format", options.format, FORMATS), ("view", options.view, VIEWS)):
        if chosen not in choices:
            raise DiceError(f'there is no {what} called "{brief(chosen)}"', hint="choose " + ", ".join(choices))
    return import_module(f"diceql.output.formats.{options.format}")
