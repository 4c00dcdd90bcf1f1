"""From the arguments to the printed answer and the exit status."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain, islice
from typing import TypeVar

from diceql.api.session import Session, parse
from diceql.base.files import Disk, UnreadableFileError
from diceql.errors import DiceError, LimitError, Source, printable
from diceql.limits import Budget, Effort, Limits, ProgressCallback
from diceql.output.options import Options
from diceql.output.render import UNMET, notes_of, render, render_rolls
from diceql.results import Program, Result, Roll
from diceql.shell.command.arguments import Arguments, UsageError, help_text, parse_arguments
from diceql.shell.command.forking import Work, run_forked, run_here
from diceql.shell.command.settings import idle_notes, read_settings
from diceql.shell.files import STANDARD_INPUT, parse_source, read_source
from diceql.shell.interrupts import INTERRUPTED
from diceql.shell.progress import Meter
from diceql.shell.terminal import abandon, enable_escapes, is_terminal, set_encoding, terminal_options, write
from diceql.version import __version__

DONE, FAULT, WRONG_USAGE, OVER_A_LIMIT, NOT_AS_EXPECTED = 0, 1, 2, 3, 4

_NO_RESULT = "the program has no result, so there is nothing to print"
_SEED_STRIDE = 2**64  # each file rolls from a seed of its own, or they would all see the same dice

_T = TypeVar("_T")


class UnmetError(DiceError):
    """Raised once all the results have been printed."""


def run_command(arguments: Sequence[str] | None) -> int:
    try:
        if arguments is not None:
            return _command(arguments, run_here)
        enable_escapes()
        return _command(sys.argv[1:], run_forked)
    except KeyboardInterrupt:
        return INTERRUPTED
    except DiceError as error:
        failure = error
    except MemoryError:
        failure = LimitError("this machine ran out of memory", hint="set --max-memory-mb to what it can spare")
    _say([failure.render()])
    if isinstance(failure, UsageError | UnreadableFileError):
        return WRONG_USAGE
    if isinstance(failure, UnmetError):
        return NOT_AS_EXPECTED
    return OVER_A_LIMIT if isinstance(failure, LimitError) else FAULT


def _say(lines: Iterable[str]) -> None:
    if sys.stderr is not None:
        with suppress(OSError):
            write(sys.stderr, (line + "\n" for line in lines))


def _print(chunks: Iterable[str]) -> None:
    """A reader that has seen enough, as `head` does, is no error."""
    try:
        write(sys.stdout, chunks)
    except OSError as error:
        abandon(sys.stdout)
        if not isinstance(error, BrokenPipeError):
            raise DiceError(f"can't write the output: {(error.strerror or str(error)).lower()}") from None
    except DiceError:
        _print(())  # the rolls that came before the error
        raise


def _command(arguments: Sequence[str], run: Callable[[Work, Meter], int]) -> int:
    if sys.stdout is None:
        raise UsageError("standard output is closed")
    chosen = parse_arguments(arguments)
    if chosen.help or chosen.version:
        _print([help_text() if chosen.help else f"diceql {__version__}\n"])
        return DONE
    set_encoding(sys.stdout, chosen.format)
    options = terminal_options(sys.stdout, Options(chosen.format, chosen.view, chosen.fractions, chosen.all))
    meter, limits = Meter(), Limits(chosen.max_seconds, chosen.max_memory_mb)
    session = Session(None, limits, chosen.dialect or "diceql", chosen.precision, meter.update, files=Disk())
    session.effort = Effort(chosen.trials, chosen.seed or 0, chosen.jobs)
    if chosen.plot is not None:
        _plot(chosen.plot, chosen.view, None)
    if chosen.program is None and not chosen.file and not chosen.interactive:
        if not is_terminal(sys.stdin):
            chosen.file = [STANDARD_INPUT]
        elif job := "roll" if chosen.roll else "fit" if chosen.fit else "draw" * (chosen.plot is not None):
            raise UsageError(f"there is no program to {job}", hint="add one, such as 3d6")
        else:
            chosen.interactive = True
    sources = list(map(read_source, chosen.file))
    if chosen.interactive:
        return _prompt(chosen, sources, session, options, meter)
    meter.start(limits.seconds)
    return run(partial(_answer, chosen, sources, session, options), meter)


def _programs(chosen: Arguments, sources: list[Source], limits: Limits) -> list[Program]:
    programs = [parse_source(source, limits, chosen.dialect) for source in sources]
    if chosen.program is not None:
        programs.append(parse(chosen.program, chosen.dialect or "diceql", limits))
    return programs


def _prompt(chosen: Arguments, sources: list[Source], session: Session, options: Options, meter: Meter) -> int:
    if not is_terminal(sys.stdin):
        raise UsageError("--interactive needs a terminal on standard input")
    from diceql.shell.repl import run_repl

    programs = _programs(chosen, sources, session.limits)
    if programs:
        session.dialect = programs[-1].dialect
    dialects = dict.fromkeys(program.dialect for program in programs) or [session.dialect]
    whole = _with_used(session, chosen.define, programs)
    settings = {dialect: read_settings(chosen.define, dialect, whole, session.limits) for dialect in dialects}
    _say(f"note: {note}" for note in (idle_notes(chosen.define, whole) if chosen.file else ()))
    first = [assignment for each in settings.values() for assignment in each.first]
    overrides = {dialect: each.overrides for dialect, each in settings.items()}
    return run_repl(session, options, meter, first, overrides, programs)


def _answer(
    chosen: Arguments, sources: list[Source], session: Session, options: Options, progress: ProgressCallback
) -> Callable[[], None]:
    session.progress = progress
    notes: dict[str, None] = {}
    explanation: list[str] = []
    with _pointing_to_file_option(chosen.program):
        programs = _programs(chosen, sources, session.limits)
        whole = _with_used(session, chosen.define, programs)
        _set_names(session, chosen.define, whole)
        if chosen.roll:
            chunks = render_rolls(_started(_rolls(session, programs, chosen, notes)), options)
        elif chosen.sensitivity:
            from diceql.api.sensitivity import sensitivities

            found = sensitivities(session, programs)
            chunks, notes = render(found.results, options), dict.fromkeys(notes_of([found.unmoved]))
            with _as_usage():
                notes |= dict.fromkeys(() if chosen.plot is None else found.save(chosen.plot))
        else:
            if chosen.fit:
                results, chunks = _fitted(chosen, session, programs, options)
            else:
                results = _results(
                    session, programs, explanation if chosen.explain or chosen.lowered else None, chosen.lowered
                )
                chunks = render(results, options, session.limits)
            notes = dict.fromkeys(notes_of(results) if results else [_NO_RESULT])
            if chosen.plot is not None:
                notes |= dict.fromkeys(_plot(chosen.plot, chosen.view, results))
    chunks = _started(chunks)

    def show() -> None:
        _print(chunks)
        _say(map(printable, explanation))
        _say(f"note: {note}" for note in [*(idle_notes(chosen.define, whole) if chosen.define else ()), *notes])
        if any(note.startswith(UNMET) for note in notes):
            raise UnmetError("not everything is as expected")

    return show


@contextmanager
def _pointing_to_file_option(program: str | None) -> Iterator[None]:
    try:
        yield
    except DiceError as error:
        if error.span and error.span.source.text == program and os.path.isfile(error.span.source.text):
            error.hint = f"to run the file, write diceql -f {program}"
        raise


def _started(items: Iterator[_T]) -> Iterator[_T]:
    """The same items, with the first already made: that is where the time goes and where most errors arise."""
    return chain(list(islice(items, 1)), items)


def _with_used(session: Session, settings: list[str], programs: list[Program]) -> list[Program]:
    """All the statements whose names `-D` may set."""
    return list(map(session.with_used, programs)) if settings else programs


def _set_names(session: Session, texts: list[str], programs: list[Program]) -> None:
    for dialect in dict.fromkeys(program.dialect for program in programs) if texts else ():
        session.dialect = dialect
        settings = read_settings(texts, dialect, programs, session.limits)
        for assignment in settings.first:
            session.run(assignment)
        session.set_overrides(settings.overrides)


def _results(session: Session, programs: list[Program], explanation: list[str] | None, lowered: bool) -> list[Result]:
    results: list[Result] = []
    for program in programs:
        earlier = results[-1].statement + 1 if results else 0
        if explanation is None:
            found = session.run(program)
        else:
            found, lines = session.explain(program, lowered)
            explanation += lines if found else ()
        results += [result._replace(statement=earlier + result.statement) for result in found]
    return results


def _fitted(
    chosen: Arguments, session: Session, programs: list[Program], options: Options
) -> tuple[list[Result], Iterator[str]]:
    """What a chart of the search shows, and its text. Earlier files only lend their names to the last program."""
    from diceql.fitting.report import fits_text
    from diceql.fitting.search import fit_results

    for program in programs[:-1]:
        session.define(program)
    targets = session.run(programs[-1])
    fits = fit_results(targets, chosen.using, chosen.top or 10, Budget(session.limits, session.progress))
    drawn = targets if chosen.plot is None else fits.results(limits=session.limits)
    return drawn, fits_text(fits, options, session.limits)


def _rolls(session: Session, programs: list[Program], chosen: Arguments, notes: dict[str, None]) -> Iterator[Roll]:
    """The rolls of every program, with their notes gathered in `notes`."""
    from diceql.api.bulk import untraced

    notes[_NO_RESULT], seed, rolls = None, chosen.seed, untraced if chosen.format == "plain" else Session.rolls
    for place, program in enumerate(programs, 1):
        own_seed = None if seed is None else seed + (len(programs) - place) * _SEED_STRIDE
        for roll in rolls(session, program, chosen.times or 1, own_seed):
            notes.pop(_NO_RESULT, None)
            notes.update(dict.fromkeys(map(printable, roll.notes)))
            yield roll


def _plot(path: str, view: str, results: list[Result] | None) -> list[str]:
    """Draw the results, and return notes about the chart; given None, only check that they could be drawn."""
    from diceql.output.charts.plot import check_plot, save_plot

    with _as_usage():
        if results is None:
            check_plot(path)
            return []
        return save_plot(results, path, view)


@contextmanager
def _as_usage() -> Iterator[None]:
    from diceql.output.charts.plot import PlotError

    try:
        yield
    except PlotError as error:
        raise UsageError(error.message, hint=error.hint) from None
