"""`ans`, written as an ordinary definition: it costs no memory, outlives the worker and can be saved."""

from __future__ import annotations

from collections.abc import Iterable

from diceql.results import Definition, Result
from diceql.values.outcomes import Outcome, spell

NAME = "ans"


def of_result(result: Result, definitions: Iterable[Definition]) -> str:
    """The statement that makes `ans` the way to roll this result, or "" where it can't be written."""
    if not result.expression:
        return ""
    expression = f"({result.expression})" if "\n" in result.expression else result.expression
    defined, held = {(each.kind, each.name) for each in definitions}, dict(result.bindings)
    if top_level := [name for name in held if ("value", name) in defined]:
        if ("function", "with") in defined:
            return ""
        expression = f"with({expression}, {', '.join(f'{name}={spell(held.pop(name))}' for name in top_level)})"
    if held:
        expression = f"let {', '.join(f'{name} = {spell(value)}' for name, value in held.items())} in {expression}"
    return of_text(expression)


def of_text(expression: str) -> str:
    return f"{NAME} = {expression}"


def of_value(value: Outcome) -> str:
    return of_text(spell(value))
