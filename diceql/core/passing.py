"""Functions as arguments. A function is lowered once for each that it is passed, so all calls stay plain."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from diceql.core.meanings import Meaning
from diceql.errors import EvaluationError, Span, brief
from diceql.syntax import tree


class Passed(NamedTuple):
    """A function, or the name of a built-in. An arrow takes what it reads from around it as further parameters."""

    function: Meaning | str
    hidden: tuple[tuple[tree.Parameter, Passed | None], ...] = ()

    @property
    def depth(self) -> int:
        return 1 + max((inner.depth for _, inner in self.hidden if inner), default=0)

    def labels(self, label: str) -> list[str]:
        """Of those parameters, in a function that has this one under the label. No program can write them."""
        return [f"{label} {index}" for index in range(len(self.hidden))]


def names_in(arrow: tree.Arrow) -> list[str]:
    """All that are written in it, but for its own."""
    own = set(_names(arrow.pattern))
    return [name for name in dict.fromkeys(_names(arrow.body)) if name not in own]


def _names(written: tree.Node) -> Iterator[str]:
    pending: list[object] = [written]
    for part in pending:  # which grows
        if isinstance(part, tree.Name):
            yield part.name
        elif isinstance(part, tuple | list) and not isinstance(part, Span):
            pending += part


def as_function(arrow: tree.Arrow, hidden: list[tree.Parameter], owner: Meaning) -> Meaning:
    """Its top-level names mean what they do where it is written."""
    patterns = arrow.pattern.items if isinstance(arrow.pattern, tree.Tuple) else (arrow.pattern,)
    labels = [each.name if isinstance(each, tree.Name) else f"place {at}" for at, each in enumerate(patterns, 1)]
    apart = [
        tree.Binding(each, tree.Name(each.span, label))
        for each, label in zip(patterns, labels, strict=True)
        if isinstance(each, tree.Tuple)
    ]
    body = tree.Let(arrow.span, tuple(apart), None, arrow.body) if apart else arrow.body
    parameters = (*(tree.Parameter(label, False) for label in labels), *hidden)
    meaning = Meaning("the arrow", tree.Function(arrow.span, "the arrow", parameters, body))
    meaning.values, meaning.functions, meaning.complete = owner.values, owner.functions, owner.complete
    return meaning


def as_arrow(function: tree.Name, names: int = 1) -> tree.Arrow:
    given = tuple(tree.Name(function.span, f"given {index}") for index in range(names))
    pattern = tree.Tuple(function.span, given) if names > 1 else given[0]
    return tree.Arrow(function.span, pattern, tree.Call(function.span, function, given))


def require_arguments(call: tree.Call, passed: Passed) -> None:
    definition = passed.function.definition if isinstance(passed.function, Meaning) else None
    wanted = len(definition.parameters) - len(passed.hidden) if isinstance(definition, tree.Function) else 0
    if definition and len(call.arguments) != wanted:
        message = f"{brief(call.function.name)} takes {wanted} argument{'s' * (wanted != 1)}, not {len(call.arguments)}"
        raise EvaluationError(message, call.span, f"it stands for {brief(definition.span.text)}")


def no_function(parameter: tree.Parameter, argument: tree.Node) -> EvaluationError:
    message = f'"{brief(parameter.name)}" takes a function, and {brief(argument.span.text)} is not one'
    return EvaluationError(message, argument.span, "give the name of a function, or an arrow such as x -> x + 1")
