"""The command's options, told apart from the words of a program that may itself start with a minus sign."""

from __future__ import annotations

import argparse
import math
import os
import re
import sys
from collections.abc import Iterable, Sequence
from typing import NoReturn

from diceql.api.session import DIALECTS
from diceql.base.precision import PRECISIONS, Precision
from diceql.errors import DiceError, brief
from diceql.limits import Effort, Limits
from diceql.output.options import FORMATS, VIEWS

_DESCRIPTION = """\
Exact answers about dice. The arguments are joined into one program. With no
program, it runs what is piped in, or else starts the interactive prompt."""

_EXAMPLES = """\
examples:
  diceql 5d5 + 2d6                       the chance of every total
  diceql 4d6kh3 vs 3d6 --view at-least   two rolls side by side
  diceql 'P(2d20kh1 + 5 >= 15)'          one chance
  diceql 'for n in 1..6: mean(n d6!)'    a sweep
  diceql -D N=4 'ways(N, d6)'            the ways that throws can add up to 4
  diceql --roll --times 6 4d6kh3         roll a character
  diceql --fit d20 --using 'd[0..5]'     find the dice that come closest
  diceql -f game.dice --plot game.png    run a file and draw it

Quote a program that holds any of ( ) < > ! * ; # { } [ ] or ".

exit status: 0 done, 1 error in the program, 2 wrong usage, 3 over a limit,
4 an expect was false, 130 interrupted
"""


class UsageError(DiceError):
    """The command was called wrongly."""


class Arguments(argparse.Namespace):
    program: str | None  # the joined words
    file: list[str]
    define: list[str]
    dialect: str | None
    interactive: bool
    format: str
    view: str
    fractions: bool
    all: bool
    plot: str | None
    roll: bool
    times: int | None
    seed: int | None
    fit: bool
    using: list[str] | None
    top: int | None
    sensitivity: bool
    explain: bool
    lowered: bool
    precision: Precision
    trials: int
    jobs: int
    max_seconds: float
    max_memory_mb: float
    help: bool
    version: bool


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(message.removeprefix("argument "), hint="diceql --help lists the options")


def _above_zero(text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not number > 0:
        raise argparse.ArgumentTypeError(f'needs a number above 0, not "{brief(text)}"')
    return number


def _whole(text: str) -> int:
    try:
        return int(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f'needs a whole number, not "{brief(text)}"') from None


def _count(text: str) -> int:
    if (count := _whole(text)) < 1:
        raise argparse.ArgumentTypeError(f'needs a whole number from 1 up, not "{brief(text)}"')
    return count


def _parser() -> tuple[_Parser, list[argparse.Action]]:
    parser = _Parser(
        prog="diceql",
        usage="diceql [options] [program ...]",
        description=_DESCRIPTION,
        epilog=_EXAMPLES,
        # A set width suits the examples, and spares start-up the imports that measure the terminal.
        formatter_class=lambda prog: argparse.RawDescriptionHelpFormatter(prog, max_help_position=24, width=79),
        add_help=False,
        allow_abbrev=False,
    )
    source, shown, rolled, fitted, work, other = (
        parser.add_argument_group(title).add_argument
        for title in ("program", "output", "rolling", "finding dice", "limits", "other")
    )
    limits = Limits()
    return parser, [
        source("-f", "--file", action="append", default=[], help="run a file first; - is standard input; may repeat"),
        source(
            "-D", "--define", action="append", default=[], metavar="NAME=VALUE", help="set or override a name: x=2d6"
        ),
        source("--dialect", choices=DIALECTS, help="default: diceql, but anydice for .anydice files"),
        source("-i", "--interactive", action="store_true", help="stay at the prompt afterwards"),
        shown("--format", choices=FORMATS, default="table", help="default: table, with a summary and bars"),
        shown("--view", choices=VIEWS, default="exactly", help="which chances to show; default: exactly"),
        shown("--fractions", action="store_true", help="exact fractions in place of percentages"),
        shown("--all", action="store_true", help="fold no rows of a long table"),
        shown("--plot", metavar="FILE", help="also draw an .svg, .png or .pdf chart"),
        shown("--sensitivity", action="store_true", help="show which named numbers move the last result most"),
        rolled("--roll", action="store_true", help="roll the dice instead of working out the odds"),
        rolled("--times", type=_count, metavar="N", help="roll N times"),
        rolled("--seed", type=_whole, metavar="S", help="make the same rolls every time, or other trials"),
        fitted("--fit", action="store_true", help="list the notation that comes closest to the program's roll"),
        fitted("--using", action="append", metavar="DICE", help="default: d4, d6, d8, d10, d12, d20"),
        fitted("--top", type=_count, metavar="N", help="list N formulas; default: 10"),
        work("--precision", choices=PRECISIONS, default="auto", help="default: auto, the most exact that fits"),
        work(
            "--trials", type=_count, default=Effort().trials, metavar="N", help="of a simulation; default: %(default)s"
        ),
        work("--jobs", type=_count, default=1, metavar="N", help="use up to N cores; default: 1"),
        work("--explain", action="store_true", help="say where the work went: each function's states"),
        work("--lowered", action="store_true", help="explain, and list the flat program that the engine runs"),
        work("--max-seconds", type=_above_zero, default=limits.seconds, metavar="S", help="default: %(default)s"),
        work("--max-memory-mb", type=_above_zero, default=limits.memory_mb, metavar="MB", help="default: %(default)s"),
        other("-h", "--help", action="store_true", help="show this help"),
        other("--version", action="store_true", help="show the version"),
    ]


def help_text() -> str:
    return _parser()[0].format_help()


def parse_arguments(arguments: Sequence[str]) -> Arguments:
    parser, actions = _parser()
    options, words = _parted(arguments, {name: action for action in actions for name in action.option_strings})
    chosen = parser.parse_args(options, Arguments())
    if chosen.help or chosen.version:
        return chosen
    chosen.program = _decoded(" ".join(words), "the program") if words else None
    chosen.define = [_decoded(text, "-D") for text in chosen.define]
    simulates = chosen.precision == "sample" or any(option.startswith("--trials") for option in options)
    chosen.roll = chosen.roll or chosen.times is not None or (chosen.seed is not None and not simulates)
    if chosen.roll and chosen.plot is not None:
        raise UsageError("--plot draws odds, so it can't go with --roll, --times or --seed")
    if chosen.interactive and (chosen.roll or chosen.plot is not None):
        raise UsageError("--interactive can't go with --plot or with rolling", hint="use :plot or :roll at the prompt")
    if chosen.fit and (chosen.roll or chosen.interactive):
        raise UsageError("--fit can't go with rolling or --interactive", hint="the prompt has :fit")
    if (chosen.explain or chosen.lowered) and (chosen.roll or chosen.fit or chosen.interactive):
        raise UsageError(
            f"--{'explain' if chosen.explain else 'lowered'} can't go with rolling, --fit or --interactive",
            hint="the prompt has :explain",
        )
    if chosen.sensitivity and (chosen.roll or chosen.fit or chosen.interactive or chosen.explain or chosen.lowered):
        raise UsageError(
            "--sensitivity can't go with rolling, --fit, --explain or --interactive", hint="the prompt has :sensitivity"
        )
    if not chosen.fit and (chosen.using or chosen.top):
        raise UsageError("--using and --top go with --fit", hint="write diceql --fit d20 --using d6")
    if chosen.file.count("-") + chosen.interactive > 1:
        raise UsageError("standard input can be read only once")
    return chosen


def _decoded(text: str, title: str) -> str:
    """Bytes that the locale can't read arrive as surrogates, and are most likely UTF-8."""
    if text.isascii() or not re.search("[\udc80-\udcff]", text):
        return text
    try:
        return os.fsencode(text).decode("utf-8")
    except UnicodeError:
        own = sys.getfilesystemencoding().upper()
        encodings = "UTF-8" if own == "UTF-8" else f"UTF-8 or the locale's {own}"
        raise UsageError(
            f"the encoding of {title} is not {encodings}", hint="set the terminal and LC_ALL to the same encoding"
        ) from None


def _parted(arguments: Sequence[str], actions: dict[str, argparse.Action]) -> tuple[list[str], list[str]]:
    """The options, each joined to its value, and the program's words."""
    options: list[str] = []
    words: list[str] = []
    rest = iter(arguments)
    for argument in rest:
        name = argument.partition("=")[0] if argument.startswith("--") else argument
        if argument == "--":
            words += rest
        elif argument.startswith("--fit="):
            options.append(name)
            words.append(argument.partition("=")[2])
        elif name not in actions:
            if re.fullmatch(r"--[A-Za-z][A-Za-z_-]+", name):
                raise _unknown(name, actions)
            words.append(argument)
        elif name == argument and actions[name].nargs != 0:
            value = next(rest, None)
            if value is None or value == "--" or value in actions:
                raise UsageError(f"{name} needs a value", hint="diceql --help lists the options")
            options.append(f"{actions[name].option_strings[-1]}={value}")
        else:
            options.append(argument)
    return options, words


def _unknown(name: str, known: Iterable[str]) -> UsageError:
    from difflib import get_close_matches

    names = list(known)
    nearest = [each for each in names if each.startswith(name)] or get_close_matches(name, names, n=1, cutoff=0.7)
    hint = f"did you mean {' or '.join(nearest)}?" if nearest else "diceql --help lists the options"
    return UsageError(f"there is no option {brief(name)}", hint=hint)
