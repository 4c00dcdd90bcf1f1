"""What an entry does: the `:` commands, declared once for running, help and completion, and plain programs."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from typing import NamedTuple, cast

from diceql.api.session import DIALECTS
from diceql.base.precision import PRECISIONS, Precision
from diceql.errors import DiceError, Source, brief, printable
from diceql.output import files
from diceql.output.charts.plot import check_plot
from diceql.output.numbers import counted
from diceql.output.options import FORMATS, VIEWS, Options
from diceql.shell.files import STANDARD_INPUT, dialect_of, read_source
from diceql.shell.repl import entries, help_pages
from diceql.shell.repl.bench import answer, saving
from diceql.shell.repl.bench.tasks import Search
from diceql.shell.repl.bench.workbench import Workbench
from diceql.shell.repl.console import Console

_SWITCH = ("on", "off")
_FIT_OPTION = re.compile(r"(?:^|\s)(?:--)?(using|top)(?:=|\s+(?=[\w'\"])|$)")
_ALIASES = {"q": "quit", "exit": "quit", "h": "help", "?": "help"}
# What people try first, and the option that a folded table names.
_BARE_WORDS = {"help": ":help", "?": ":help", "quit": ":quit", "exit": ":quit", "--all": ":all on"}


class Quit(Exception):
    """The user is done."""


class Context(NamedTuple):
    workbench: Workbench
    console: Console
    confirm: Callable[[str], bool]


class Command(NamedTuple):
    name: str
    takes: str  # its argument as help shows it, in brackets where it may be left out
    summary: str
    action: Callable[[Context, str], None]
    choices: tuple[str, ...] = ()

    @property
    def usage(self) -> str:
        return f":{self.name} {self.takes}".rstrip()


def enter(context: Context, text: str) -> None:
    """Act on each part of the entry in turn, and stop at the first that fails."""
    word = text.strip()
    if word in _BARE_WORDS and all(definition.name != word for definition in context.workbench.names()):
        text = _BARE_WORDS[word]
    if word == ":":
        text = ":help"
    for name, argument in entries.parts(text):
        if name:
            command = _command(name)
            command.action(context, _checked(command, argument))
        else:
            run_program(context, Source(argument))


def run_program(
    context: Context, source: Source, dialect: str | None = None, search: Search | None = None, overridden: bool = False
) -> None:
    with context.console.working(context.workbench.limits.seconds):
        entered = context.workbench.run(source, dialect, search, overridden)
    if entered.has_results:
        _show(context)
    context.console.notes(entered.notes)


def _command(name: str) -> Command:
    if command := COMMANDS.get(_ALIASES.get(name, name)):
        return command
    nearest = _nearest(name, COMMANDS)
    hint = f"did you mean :{nearest}?" if nearest else "type :help for the list"
    raise DiceError(f"there is no command called :{brief(name)}", hint=hint)


def _nearest(word: str, choices: Iterable[str]) -> str:
    word, known = word[:100].lower(), list(choices)
    begun = [choice for choice in known if choice.startswith(word)]
    return next(iter(begun or get_close_matches(word, known, n=1)), "")


def _checked(command: Command, argument: str) -> str:
    if argument and not command.takes:
        raise DiceError(f":{command.name} takes nothing after it", hint=f"write :{command.name} alone")
    if command.takes == "FILE" and not argument:
        raise DiceError(f":{command.name} needs the name of a file", hint=f"write {command.usage}")
    if command.choices and argument and argument not in command.choices:
        raise DiceError(f':{command.name} has no "{brief(argument)}"', hint="choose " + ", ".join(command.choices))
    return argument


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 2 and text[0] == text[-1] and text[0] in "\"'" else text


def _path(argument: str) -> str:
    """The rest of the line is the name, spaces and all, so quotes around it are optional."""
    argument = _unquoted(argument)
    if "\0" in argument:
        raise DiceError("no file can have that name")
    return os.path.join(os.curdir, argument) if argument == STANDARD_INPUT else os.path.expanduser(argument)


def _show(context: Context) -> None:
    with context.console.streaming() as send:
        context.workbench.show(context.console.result_options(), send)


def _state(context: Context, setting: str, value: str, choices: tuple[str, ...]) -> None:
    others = ", ".join(choice for choice in choices if choice != value)
    context.console.say(f"The {setting} is {value}. Others: {others}.")


def _show_again(context: Context, options: Options, setting: str, value: str) -> None:
    context.console.chosen = options
    if context.workbench.has_results:
        _show(context)
    else:
        context.console.say(f"The {setting} is now {value}.")


def _help(context: Context, topic: str) -> None:
    width, workbench = context.console.result_options().width, context.workbench
    if not topic:
        usages = ((each.usage, each.summary) for each in COMMANDS.values())
        context.console.page(help_pages.overview(usages, workbench.dialect, width))
    elif page := help_pages.about(topic.removesuffix("()").removesuffix("("), workbench, width):
        context.console.page(page)
    elif topic.startswith(":") or topic in COMMANDS:
        command = _command(topic.removeprefix(":"))
        context.console.page(help_pages.about_command(command.usage, command.summary, command.choices, width))
    else:
        nearest = _nearest(topic, [*help_pages.topics(workbench), *COMMANDS])
        hint = f"did you mean :help {nearest}?" if nearest else "type :help for the list"
        raise DiceError(f'there is no help on "{brief(topic)}"', hint=hint)


def _roll(context: Context, program: str) -> None:
    with context.console.working(context.workbench.limits.seconds):
        rolled = context.workbench.roll(Source(program) if program else None, context.console.result_options())
    context.console.result(rolled.text)
    context.console.notes(rolled.notes)


def _explain(context: Context, program: str) -> None:
    with context.console.working(context.workbench.limits.seconds):
        lines = context.workbench.explain(Source(program) if program else None)
    context.console.result("".join(f"{printable(line)}\n" for line in lines))


def _sensitivity(context: Context, program: str) -> None:
    with context.console.working():
        text = context.workbench.sensitivity(Source(program) if program else None, context.console.result_options())
    context.console.result(text)


def _view(context: Context, view: str) -> None:
    if view:
        _show_again(context, context.console.chosen._replace(view=view), "view", view)
    else:
        _state(context, "view", context.console.chosen.view, VIEWS)


def _format(context: Context, format_: str) -> None:
    if format_:
        _show_again(context, context.console.chosen._replace(format=format_), "format", format_)
    else:
        _state(context, "format", context.console.chosen.format, FORMATS)


def _fractions(context: Context, switch: str) -> None:
    switch = switch or ("off" if context.console.chosen.fractions else "on")
    _show_again(context, context.console.chosen._replace(fractions=switch == "on"), "fractions switch", switch)


def _all(context: Context, switch: str) -> None:
    switch = switch or ("off" if context.console.chosen.all_rows else "on")
    _show_again(context, context.console.chosen._replace(all_rows=switch == "on"), "switch for all rows", switch)


def _dialect(context: Context, dialect: str) -> None:
    context.workbench.dialect = dialect or context.workbench.dialect
    _state(context, "dialect", context.workbench.dialect, DIALECTS)


def _precision(context: Context, precision: str) -> None:
    context.workbench.precision = cast(Precision, precision) or context.workbench.precision
    _state(context, "precision", context.workbench.precision, PRECISIONS)


def _trials(context: Context, number: str) -> None:
    if number:
        context.workbench.effort = context.workbench.effort.having({"trials": _whole(number, ":trials 10000")})
    context.console.say(f"A simulation plays {counted(context.workbench.effort.trials, 'trial')}.")


def _seed(context: Context, number: str) -> None:
    if number:
        context.workbench.effort = context.workbench.effort.having({"seed": _whole(number, ":seed 7")})
    context.console.say(f"The seed of a simulation is {context.workbench.effort.seed}.")


def _whole(text: str, example: str) -> int:
    if not re.fullmatch(r"-?[0-9]{1,30}([,_][0-9]{3}){0,9}", text):
        raise DiceError(f'"{brief(text)}" is not a whole number', hint=f"write {example}")
    return int(text.replace(",", ""))


def _fit(context: Context, argument: str) -> None:
    target, *options = _FIT_OPTION.split(argument)
    chosen = dict(zip(options[::2], options[1::2], strict=True))
    top = chosen.get("top", "10").strip()
    if not re.fullmatch(r"[0-9]{1,9}", top):
        raise DiceError(f'top needs a whole number, not "{brief(top)}"', hint="write :fit d20 using d6, d8 top 5")
    if not target.strip() and all(each.name != answer.NAME for each in context.workbench.names()):
        raise DiceError(":fit needs a roll to come close to", hint="write :fit d20 using d6, d8")
    using = _unquoted(chosen["using"].strip()) if "using" in chosen else None
    run_program(context, Source(target.strip() or answer.NAME), search=Search(using, int(top)))


def _plot(context: Context, argument: str) -> None:
    path = _path(argument)
    check_plot(path)
    files.check_replaceable(path)
    context.workbench.require_results()
    if not _may_write(context, path):
        return
    with context.console.working():
        notes = context.workbench.plot(os.path.abspath(path), context.console.chosen.view)
    context.console.say(f"Drew {path}.")
    context.console.notes(notes + _not_the_roll(context))


def _export(context: Context, argument: str) -> None:
    path = _path(argument)
    as_text = files.text_options(path, context.console.result_options())
    if as_text is None:
        _plot(context, argument)
        return
    context.workbench.require_results()
    if not _may_write(context, path):
        return
    with context.console.working(), files.replacing(path) as file:
        context.workbench.show(as_text, file.write)
    context.console.say(f"Wrote {path}.")
    context.console.notes(_not_the_roll(context))


def _not_the_roll(context: Context) -> list[str]:
    earlier = context.workbench.shown_before_a_roll()
    return [f"it holds the last odds, those of {brief(earlier)}, and not the roll since"] if earlier else []


def _may_write(context: Context, path: str) -> bool:
    if os.path.isfile(path) and not context.confirm(f"{printable(path)} exists. Overwrite it?"):
        context.console.say("Not saved.")
        return False
    return True


def _names(context: Context, _: str) -> None:
    if names := context.workbench.names():
        context.console.page(help_pages.listing(names, context.console.result_options().width))
    else:
        context.console.say("Nothing is defined yet.")


def _load(context: Context, argument: str) -> None:
    workbench, source = context.workbench, read_source(_path(argument))
    dialect = "anydice" if dialect_of(source.name) == "anydice" else workbench.dialect
    run_program(context, source, dialect, overridden=True)
    elsewhere = "" if dialect == workbench.dialect else f" Its names are under :dialect {dialect}."
    context.console.say(f"Loaded {source.name}.{elsewhere}")


def _save(context: Context, argument: str) -> None:
    path, statements = _path(argument), context.workbench.statements(context.workbench.dialect)
    for_results = os.path.splitext(path)[1].lower() in set(files.SUFFIXES) - {".txt"}
    instead = f"for the last result, write :export {path}"
    others = [each for each in DIALECTS if each != context.workbench.dialect and context.workbench.statements(each)]
    elsewhere = [saving.left_out(dialect, path) for dialect in others]
    if not statements:
        hint = instead if for_results else "; ".join(elsewhere) or "make one, such as attack = d20 + 5"
        raise DiceError(f"there are no definitions to save{' in this dialect' * bool(others)}", hint=hint)
    saving.check_target(path, context.workbench.dialect)
    if for_results:  # before the question, which may be about to cost a table
        context.console.notes([f":save writes your definitions as a program, whatever the file is called; {instead}"])
    if _may_write(context, path):
        with files.replacing(path) as file:
            file.writelines(f"{statement.text}\n" for statement in statements)
        context.console.say(f"Saved {len(statements):,} definition{'s' * (len(statements) > 1)} to {path}.")
        context.console.notes(elsewhere)


def _reset(context: Context, _: str) -> None:
    context.workbench.reset()
    context.console.say("Every definition is forgotten.")


def _quit(context: Context, _: str) -> None:
    raise Quit


COMMANDS = {
    command.name: command
    for command in (
        Command("help", "[TOPIC]", "Show this page, or explain a function, name or topic", _help),
        Command("roll", "[ROLL]", "Roll the dice; alone, roll the last entry again", _roll),
        Command("fit", "[ROLL]", "Find the closest dice, as in :fit d20 using d6, d8 top 5", _fit),
        Command("explain", "[ROLL]", "Count the states of a game; alone, of the last entry", _explain),
        Command("sensitivity", "[ROLL]", "Show which named numbers move a result most", _sensitivity),
        Command("view", "[VIEW]", "Choose what tables show", _view, VIEWS),
        Command("format", "[FORMAT]", "Choose how results are written", _format, FORMATS),
        Command("fractions", "[on|off]", "Show chances as fractions", _fractions, _SWITCH),
        Command("all", "[on|off]", "Show every row of a long table", _all, _SWITCH),
        Command("plot", "FILE", "Draw the last results as an .svg, .png or .pdf chart", _plot),
        Command("export", "FILE", "Write the last results as .csv, .json, .md or a chart", _export),
        Command("names", "", "List what you have defined", _names),
        Command("load", "FILE", "Run a program file", _load),
        Command("save", "FILE", "Write your definitions as a program", _save),
        Command("reset", "", "Forget every definition", _reset),
        Command("dialect", "[DIALECT]", "Switch to another dice notation", _dialect, DIALECTS),
        Command("precision", "[MODE]", "Choose exact counts, floats or a simulation", _precision, PRECISIONS),
        Command("trials", "[N]", "Choose how many games a simulation plays", _trials),
        Command("seed", "[S]", "Choose the random numbers of a simulation", _seed),
        Command("quit", "", "Leave; so does Ctrl-D", _quit),
    )
}
