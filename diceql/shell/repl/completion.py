"""What Tab offers, and which function the cursor is in."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from prompt_toolkit.completion import CompleteEvent, Completer, Completion, PathCompleter
from prompt_toolkit.document import Document

from diceql import editing
from diceql.errors import brief
from diceql.shell.repl import help_pages
from diceql.shell.repl.commands import COMMANDS
from diceql.shell.repl.workbench import Workbench

_ANYDICE_KEYWORDS = ("else", "function", "if", "loop", "named", "output", "over", "result", "set")
_COMMAND = re.compile(r"\s*:(\S*)(\s+)?(.*)")
_LAST_WORD = re.compile(r"(?<!\w)[^\W\d]\w*$")
_TEXT_OR_COMMENT = re.compile(r'"(?:[^"\\\n]|\\.)*"?|(?<!\S)#.*')
_BRACKET = re.compile(r"(?:(?<!\w)([^\W\d]\w*))?\(|\)")
_LOOK_BACK = 2000  # characters before the cursor that are searched for an open call


class PromptCompleter(Completer):
    def __init__(self, workbench: Workbench) -> None:
        self._workbench = workbench

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterable[Completion]:
        line = document.current_line_before_cursor[-_LOOK_BACK:]
        typed = _COMMAND.match(line)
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
        if name == "roll":
            return self._names(argument)
        choices = help_pages.topics(self._workbench) if name == "help" else command.choices
        return (Completion(choice, -len(argument)) for choice in choices if choice.startswith(argument))

    def _names(self, line: str) -> Iterator[Completion]:
        word = _LAST_WORD.search(line)
        in_text = _TEXT_OR_COMMENT.sub(lambda found: " " * len(found.group()), line)[-1:] != line[-1:]
        if in_text or (not word and line[-1:].isalnum()):
            return
        start = word.group() if word else ""
        for text, display, meaning in self._candidates():
            if text.startswith(start):
                yield Completion(text, -len(start), display, meaning)

    def _candidates(self) -> Iterator[tuple[str, str, str]]:
        """What to insert, what to list and what it means, with the user's own names first."""
        names = self._workbench.names()
        for each in names:
            if each.kind == "value":
                yield each.name, each.name, brief(each.text, 60)
        if self._workbench.dialect == "anydice":
            yield from ((keyword, keyword, "") for keyword in _ANYDICE_KEYWORDS)
            return
        for name, (signature, summary) in _signatures(self._workbench).items():
            yield f"{name}(", signature, summary
        yield from ((keyword, keyword, "") for keyword in editing.keywords())


def _signatures(workbench: Workbench) -> dict[str, tuple[str, str]]:
    """Each function's signature and summary. The user's own hide built-in ones."""
    own = {
        each.name: (brief(each.signature, 80), brief(each.text, 200))
        for each in workbench.names()
        if each.kind == "function"
    }
    built_in = {each.name: (each.signature, each.summary) for each in editing.functions() if each.name not in own}
    return own | dict(sorted(built_in.items()))


def enclosing_call(before_cursor: str, workbench: Workbench) -> tuple[str, str] | None:
    """The signature and summary of the innermost function whose brackets are still open."""
    if workbench.dialect != "diceql":
        return None
    calls: list[str] = []
    for bracket in _BRACKET.finditer(_TEXT_OR_COMMENT.sub(" ", before_cursor[-_LOOK_BACK:])):
        if bracket.group() != ")":
            calls.append(bracket.group(1))
        elif calls:
            calls.pop()
    signatures = _signatures(workbench) if calls else {}
    return next((signatures[name] for name in reversed(calls) if name in signatures), None)
