"""What Tab offers, and which function the cursor is in."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from prompt_toolkit.completion import CompleteEvent, Completer, Completion, PathCompleter
from prompt_toolkit.document import Document

from diceql.api import editing
from diceql.base.files import Disk
from diceql.shell.repl import help_pages
from diceql.shell.repl.bench.workbench import Workbench
from diceql.shell.repl.commands import COMMANDS
from diceql.shell.repl.entries import TAKE_A_PROGRAM

_COMMAND = re.compile(r"\s*:(\S*)(\s+)?(.*)")
_OPEN_PATH = re.compile(r'(?<![\w.])(?:use\s*|load\(\s*)"([^"]*)\Z')


class PromptCompleter(Completer):
    def __init__(self, workbench: Workbench) -> None:
        self._workbench = workbench

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterable[Completion]:
        line = document.current_line_before_cursor
        typed = _COMMAND.match(line)
        if path := _OPEN_PATH.search(line):
            return PathCompleter().get_completions(Document(path[1]), complete_event)
        if not typed:
            return self._names(line)
        name, space, argument = typed.groups()
        if not space:
            return (
                Completion(f":{command.name}", -len(name) - 1, command.usage, command.summary)
                for command in COMMANDS.values()
                if command.name.startswith(name)
            )
        command = COMMANDS.get(name)
        if command is None:
            return ()
        if command.takes == "FILE":
            return PathCompleter(expanduser=True).get_completions(Document(argument), complete_event)
        if name in TAKE_A_PROGRAM:
            return self._names(argument)
        choices = help_pages.topics(self._workbench) if name == "help" else command.choices
        return (Completion(choice, -len(argument)) for choice in choices if choice.startswith(argument))

    def _names(self, line: str) -> Iterator[Completion]:
        for each in editing.suggestions(line, self._workbench.names(), self._workbench.dialect, Disk()):
            yield Completion(each.text, -each.typed, each.display, each.meaning)


def enclosing_call(before_cursor: str, workbench: Workbench) -> tuple[str, str] | None:
    return editing.enclosing_call(before_cursor, workbench.names(), workbench.dialect)
