"""Overrides in AnyDice, whose assignments are worked out as they are met."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from diceql.anydice.compiling.usage import Usage
from diceql.anydice.syntax import nodes
from diceql.core.resetting import replaced_note
from diceql.errors import Span
from diceql.limits import Budget
from diceql.results import Program

_Setter = nodes.Assignment | nodes.Loop


def derivations(name: str, earlier: nodes.Block, block: nodes.Block, budget: Budget) -> Iterator[tuple[_Setter, bool]]:
    """Each statement of the block that sets a variable, and whether what it gives may come from `name`."""
    usages: dict[nodes.Shape, Usage] = {}
    derived = {name}

    def reads(expression: nodes.Expression) -> bool:
        read, calls = expression.variables(), list(expression.calls())
        for shape in calls:
            budget.tick()
            if usage := usages.get(shape):
                read |= usage.inherited
                calls += usage.calls.difference(calls)
        return not read.isdisjoint(derived)

    for statement in nodes.statements_in(earlier):
        if isinstance(statement, nodes.Function):
            usages[statement.shape] = Usage(statement, budget)
    for outer in block:
        inner = list(nodes.statements_in((outer,)))
        # Within a loop or an `if`, whatever steers it has a part in every value.
        steering = [each.over for each in inner if isinstance(each, nodes.Loop)]
        steering += [test for each in inner if isinstance(each, nodes.Choice) for test, _ in each.arms]
        steered = any(map(reads, steering))
        for statement in inner:
            if isinstance(statement, nodes.Function):
                usages[statement.shape] = Usage(statement, budget)
            elif isinstance(statement, _Setter):
                follows = steered or (isinstance(statement, nodes.Assignment) and reads(statement.value))
                derived.update([statement.name] * follows)
                yield statement, follows


def in_place(override: object) -> nodes.Assignment | None:
    """The statement that runs for the first assignment. There is none where the variable has been set beforehand."""
    if type(override) is not Program:
        return None
    statement: nodes.Assignment = override.statements[0]
    return None if statement.name in statement.value.variables() else statement


def first_assignments(
    block: nodes.Block, earlier: nodes.Block, overrides: Collection[str], variables: Collection[str], budget: Budget
) -> tuple[dict[Span, str], list[str]]:
    """The statements that overrides take the place of, with their names; and notes on values that are lost."""
    notes, swaps = [], {}
    for name in sorted(nodes.assigned_in(block).intersection([*overrides, *variables])):
        setters = [each for each in derivations(name, earlier, block, budget) if each[0].name == name]
        first, follows = setters[0]
        if name in overrides and not follows and isinstance(first, nodes.Assignment) and first in block:
            swaps[first.span] = name
            del setters[0]
        lost = [statement for statement, follows in setters if not follows]
        notes += [replaced_note(statement.span.text, name, name in overrides) for statement in lost[:1]]
    return swaps, notes
