"""The errors and notes about giving a top-level name another value."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from diceql.base.suggestions import nearest
from diceql.core.meanings import Meaning, Readers
from diceql.core.nodes import Node
from diceql.errors import EvaluationError, Span, brief
from diceql.limits import Budget
from diceql.syntax import tree

_USAGE = "write the roll and then the names, as in with(P(win()), hp=40, ac=ac + 1)"


DieParameter: TypeAlias = tuple[Meaning, str | None]  # a function, and the parameter's name


class Passed(NamedTuple):
    """A roll that a call gives to a die parameter."""

    call: Span
    mentions: Sequence[Meaning]
    set_names: Collection[str | None]  # those that it reads straight from a `with` or `for` around the call
    parameters: Sequence[DieParameter]  # the caller's own, which it hands on
    known: Mapping[str, Node | None]  # what is set around the call


class Passing:
    """A passed roll is resolved where it is written, so a `with` in the function can't change what it reads."""

    def __init__(self, readers: Readers, budget: Budget) -> None:
        self._readers, self._budget = readers, budget
        self.rolls: dict[DieParameter, list[Passed]] = {}
        self.changes: list[tuple[DieParameter, tree.Keyword, Node | None]] = []  # with the value, if it is known

    def check(self) -> None:
        for parameter, change, known in self.changes:
            name, reached = change.name.name, [parameter]
            for passed in (passed for each in reached for passed in self.rolls.get(each, ())):
                self._budget.tick()
                if known and passed.known.get(name) is known:
                    continue
                if name in passed.set_names or any(self._reads(each, name) for each in passed.mentions):
                    call, setting = brief(passed.call.text, 100), brief(change.span.text if known else f"{name}=...")
                    raise EvaluationError(
                        f"with can't reach into a roll that was passed in, and the one in {call} reads {brief(name)}",
                        change.span,
                        f"move it out to the call, as in with({call}, {setting})",
                    )
                reached += [each for each in dict.fromkeys(passed.parameters) if each not in reached]

    def _reads(self, meaning: Meaning, name: str) -> bool:
        is_it = meaning.name == name and not isinstance(meaning.definition, tree.Function)
        return is_it or self._readers.reads(meaning, name)


def with_arguments(call: tree.Call) -> tuple[tree.Node, list[tree.Keyword]]:
    if len(call.arguments) < 2 or isinstance(call.arguments[0], tree.Keyword):
        raise EvaluationError("with needs a roll, and then a name to set", call.span, _USAGE)
    changes: dict[str, tree.Keyword] = {}
    for change in call.arguments[1:]:
        if not isinstance(change, tree.Keyword):
            raise EvaluationError("this must say which name it sets", change.span, _USAGE)
        if changes.setdefault(change.name.name, change) is not change:
            raise EvaluationError(f'"{brief(change.name.name)}" is given twice', change.span, "set each name once")
    return call.arguments[0], list(changes.values())


def not_top_level(name: tree.Name, names: Collection[str], functions: Collection[str]) -> EvaluationError:
    written = brief(name.name)
    if name.name in functions:
        hint = f"{written} is a function, and with sets only values"
    elif meant := nearest(name.name, names, cutoff=0.6):
        hint = f'did you mean "{meant}"?'
    else:
        hint = f"give it a value on a line of its own first, as in {written} = 3"
    return EvaluationError(f'with sets top-level names, and there is none called "{written}"', name.span, hint)


def unread_note(name: str, roll: tree.Node, passed_in: bool) -> str:
    if passed_in:
        return f"with can't reach into a roll that was passed in, so setting {brief(name)} there changes nothing"
    return f"{brief(roll.span.text)} doesn't read {brief(name)}, so setting it there changes nothing"


def hiding_note(name: str, reader: str) -> str:
    name, reader = brief(name), brief(reader)
    return (
        f"{reader} reads the top-level {name}, and nothing reads the local one; "
        f"to pass that on, write with({reader}, {name}={name})"
    )


def replaced_note(statement: str, name: str, overridden: bool) -> str:
    statement, name = brief(" ".join(statement.split())), brief(name)
    if overridden:
        return f'"{statement}" replaces the override of {name}, which stands for the first top-level assignment only'
    return f'"{statement}" replaces the variable {name}; to have your value win, pass it in overrides'
