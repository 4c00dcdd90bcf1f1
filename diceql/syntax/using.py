"""The definitions that a `use` stands for."""

from __future__ import annotations

from collections.abc import Iterator

from diceql.errors import EvaluationError, LimitError, brief
from diceql.limits import MAX_NESTING, Budget
from diceql.syntax import tree
from diceql.syntax.parser import parse


def definitions(
    use: tree.Use, taken: set[str], budget: Budget, users: tuple[str, ...] = ()
) -> Iterator[tree.Assignment | tree.Function]:
    """A file that is among those `taken` gives none, so that two files may use a third."""
    source, users = budget.read(use.path, use.span), (*users, use.span.source.name)
    if source.name in users:
        circle = ", which uses ".join(brief(name, 80) for name in (*users[users.index(source.name) :], source.name))
        hint = "move what they share to a file of its own"
        raise EvaluationError(f"these files use each other in a circle: {circle}", use.span, hint)
    if len(users) > MAX_NESTING:
        raise LimitError(f"files use each other more than {MAX_NESTING} deep", use.span, "use them from one file")
    if source.name.lower().endswith((".csv", ".tsv")):
        hint = 'give its rows a name, as in rows = load("monsters.csv")'
        raise EvaluationError("use takes a program, and this is a sheet", use.span, hint)
    if source.name not in taken:
        for statement in parse(source, budget).statements:
            budget.tick()
            if isinstance(statement, tree.Use):
                yield from definitions(statement, taken, budget, users)
            elif not isinstance(statement, tree.Query):
                yield statement
        taken.add(source.name)
