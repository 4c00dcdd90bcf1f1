"""The syntax tree. An expression is a flat run of steps, operands first, so that no walk over one has to recurse."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from diceql.errors import Span

Shape: TypeAlias = tuple[str | None, ...]  # a function's words, with None in the place of each parameter


class Number(NamedTuple):
    value: int
    span: Span


class Variable(NamedTuple):
    name: str
    span: Span


class Prefix(NamedTuple):
    operator: str
    span: Span


class Binary(NamedTuple):
    operator: str
    span: Span


class Range(NamedTuple):
    """`A..B` in a sequence."""

    span: Span


class Repeat(NamedTuple):
    """`item:N` in a sequence."""

    span: Span


class Sequence(NamedTuple):
    items: int
    span: Span


class Invocation(NamedTuple):
    shape: Shape
    arguments: int
    span: Span


Step: TypeAlias = Number | Variable | Prefix | Binary | Range | Repeat | Sequence | Invocation


class Expression(NamedTuple):
    """Each step takes its operands from the values that the steps before it left. Its span covers them too."""

    steps: tuple[Step, ...]
    span: Span

    def variables(self) -> set[str]:
        return {step.name for step in self.steps if isinstance(step, Variable)}

    def calls(self) -> set[Shape]:
        return {step.shape for step in self.steps if isinstance(step, Invocation)}


class Assignment(NamedTuple):
    name: str
    value: Expression
    span: Span


class Choice(NamedTuple):
    """An `if` with all its `else if` arms."""

    arms: tuple[tuple[Expression, Block], ...]
    otherwise: Block
    span: Span


class Loop(NamedTuple):
    name: str
    over: Expression
    body: Block
    span: Span


class Return(NamedTuple):
    """`result: ...`"""

    value: Expression
    span: Span


class Text(NamedTuple):
    """A string, without its quotes; the span has them."""

    text: str
    span: Span


class Output(NamedTuple):
    value: Expression
    label: Text | None
    span: Span


class Setting(NamedTuple):
    name: Text
    value: Text | Expression
    span: Span


class Parameter(NamedTuple):
    name: str
    type: str  # "n", "s", "d" or "?"


class Function(NamedTuple):
    shape: Shape
    parameters: tuple[Parameter, ...]
    body: Block
    span: Span


Statement: TypeAlias = Assignment | Choice | Loop | Return | Output | Setting | Function
Block: TypeAlias = tuple[Statement, ...]


def statements_in(block: Block) -> Iterator[Statement]:
    """Every statement in written order, nested ones too, but not those in the bodies of functions."""
    waiting = list(reversed(block))
    while waiting:
        statement = waiting.pop()
        yield statement
        if isinstance(statement, Loop):
            waiting += reversed(statement.body)
        elif isinstance(statement, Choice):
            waiting += reversed(statement.otherwise)
            for _, body in reversed(statement.arms):
                waiting += reversed(body)


def assigned_in(block: Block) -> set[str]:
    return {statement.name for statement in statements_in(block) if isinstance(statement, Assignment | Loop)}


def signature(shape: Shape, parameters: tuple[Parameter, ...] = ()) -> str:
    """How a call is written, such as `[highest N:n of D:d]`; without parameters, `[highest ? of ?]`."""
    names = (name if type_ == "?" else f"{name}:{type_}" for name, type_ in parameters)
    return "[" + " ".join(word or next(names, "?") for word in shape) + "]"
