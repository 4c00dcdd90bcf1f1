"""Read an entry, act on it, and go on whatever happens."""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial

from prompt_toolkit.application import create_app_session

from diceql.errors import DiceError, EvaluationError, brief
from diceql.results import Program
from diceql.shell.interrupts import raise_on_ctrl_c
from diceql.shell.repl import commands
from diceql.shell.repl.bench.workbench import Workbench
from diceql.shell.repl.console import Console
from diceql.shell.repl.editor.prompt import Prompt, terminal_output
from diceql.shell.terminal import abandon
from diceql.version import __version__


def converse(workbench: Workbench, console: Console, settings: list[Program], programs: list[Program]) -> None:
    with (
        create_app_session(output=terminal_output()),
        closing(Prompt(workbench, console.prompt_options())) as prompt,
        suppress(commands.Quit),
    ):
        context = commands.Context(workbench, console, prompt.confirm)
        example = {"diceql": "3d6 vs d20", "anydice": "output 3d6"}.get(workbench.dialect, "3d6")
        console.say(f"diceql {__version__}. Try {example}. Type :help for help, :quit to leave.")
        raise_on_ctrl_c()
        for place, program in enumerate([*settings, *programs]):
            run = partial(commands.run_program, context, program.source, program.dialect)
            _survive(console, partial(run, overridden=place >= len(settings)))
        while True:
            with suppress(KeyboardInterrupt):  # at the prompt, Ctrl-C only clears the entry
                _turn(prompt, context)


def _turn(prompt: Prompt, context: commands.Context) -> None:
    try:
        text = prompt.read()
    except EOFError:
        raise commands.Quit from None
    if warning := prompt.history.take_warning():
        context.console.notes([warning])
    _survive(context.console, partial(commands.enter, context, text))


def _survive(console: Console, action: Callable[[], None]) -> None:
    try:
        action()
    except DiceError as error:
        console.error(error)
    except KeyboardInterrupt:
        console.interrupted()
    except commands.Quit:
        raise
    except BrokenPipeError:
        abandon(sys.stdout)
        raise commands.Quit from None
    except Exception as error:  # ending here would lose every unsaved definition
        fault = brief(f"{type(error).__name__}: {error}", 200)
        console.error(EvaluationError(f"this failed with {fault}", hint="your definitions are still here"))
