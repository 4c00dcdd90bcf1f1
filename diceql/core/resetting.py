"""The errors and notes about giving a top-level name another value."""

from __future__ import annotations

from collections.abc import Collection

from diceql.base.suggestions import nearest
from diceql.errors import EvaluationError, brief
from diceql.syntax import tree

_USAGE = "write the roll and then the names, as in with(P(win()), hp=40, ac=ac + 1)"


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


def unread_note(name: str, roll: tree.Node) -> str:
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
