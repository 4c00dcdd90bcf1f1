"""The syntax tree of the diceql dialect."""

from __future__ import annotations

from fractions import Fraction
from typing import NamedTuple, TypeAlias

from diceql.errors import Span


class Literal(NamedTuple):
    span: Span
    value: int | Fraction | bool | str


class Name(NamedTuple):
    span: Span
    name: str


class Group(NamedTuple):
    """An expression in round brackets."""

    span: Span
    inner: Node


class Tuple(NamedTuple):
    span: Span
    items: tuple[Node, ...]


class Field(NamedTuple):
    """`record.name`."""

    span: Span
    inner: Node
    name: Name


class Prefix(NamedTuple):
    span: Span
    operator: str
    operand: Node


class Chain(NamedTuple):
    """Operands with operators of one strength between them. A power has two."""

    span: Span
    operands: tuple[Node, ...]
    operators: tuple[str, ...]


class Range(NamedTuple):
    span: Span
    low: Node | None
    high: Node | None


class NumberedDie(NamedTuple):
    """`d6`, `d%` and `dF`."""

    span: Span
    low: int
    high: int


class RangeDie(NamedTuple):
    """`d[low..high]`, and `d(high)` with no `low`."""

    span: Span
    low: Node | None
    high: Node


class ListedDie(NamedTuple):
    span: Span
    faces: tuple[Node, ...]


Die: TypeAlias = NumberedDie | RangeDie | ListedDie


class Modifier(NamedTuple):
    span: Span
    name: str  # ro rr ! !! !p min max kh kl dl dh, or d for a bare drop
    comparison: str  # ==, <= or >=
    number: Node | None


class Dice(NamedTuple):
    span: Span
    dice: Node | None  # how many; None for a countless die
    die: Die
    modifiers: tuple[Modifier, ...]


class Braces(NamedTuple):
    span: Span
    items: tuple[Node, ...]
    modifiers: tuple[Modifier, ...]


class Tagged(NamedTuple):
    span: Span
    inner: Node
    tag: str


class Call(NamedTuple):
    span: Span
    function: Name
    arguments: tuple[Node, ...]


class Keyed(NamedTuple):
    """`key: value`: a repeated face or a table row."""

    span: Span
    key: Node
    value: Node


class Keyword(NamedTuple):
    span: Span
    name: Name
    value: Node


class PartialComparison(NamedTuple):
    """A test such as `>=7`."""

    span: Span
    operator: str
    right: Node


class Arrow(NamedTuple):
    span: Span
    pattern: Name | Tuple
    body: Node


class Binding(NamedTuple):
    pattern: Name | Tuple
    value: Node


class Let(NamedTuple):
    span: Span
    bindings: tuple[Binding, ...]
    given: Node | None
    body: Node


class If(NamedTuple):
    """A whole `if ... else if ... else` chain: each branch is a condition and its value."""

    span: Span
    branches: tuple[tuple[Node, Node], ...]
    otherwise: Node


Node: TypeAlias = (
    "Literal | Name | Group | Tuple | Field | Prefix | Chain | Range | Dice | Braces | Tagged | Call | Keyed"
    " | Keyword | PartialComparison | Arrow | Let | If"
)


class Assignment(NamedTuple):
    span: Span
    name: str
    value: Node


class Parameter(NamedTuple):
    name: str
    is_die: bool
    is_function: bool = False


class Function(NamedTuple):
    span: Span
    name: str
    parameters: tuple[Parameter, ...]
    body: Node


class Loop(NamedTuple):
    name: Name
    values: tuple[Node, ...]
    spread: bool = False  # its one value is a tuple or a pool, to be gone through


class Candidate(NamedTuple):
    expression: Node
    label: Literal | None


class Query(NamedTuple):
    """A statement with results: one for each candidate and each turn of the loops."""

    span: Span
    loops: tuple[Loop, ...]
    candidates: tuple[Candidate, ...]


class Use(NamedTuple):
    span: Span
    path: str


Statement: TypeAlias = Assignment | Function | Query | Use


def unbracketed(node: Node) -> Node:
    while isinstance(node, Group | Tagged):
        node = node.inner
    return node
