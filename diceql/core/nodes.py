"""The core: a program with its names resolved, as plain data that never changes.

Nodes are told apart by identity, so that a pass can keep what it finds in a set or a dict. Held values live in numbered
slots, from 0 in each function and statement.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Final, NamedTuple, TypeAlias, final

from diceql.core.signatures import Parameter, Signature
from diceql.errors import Span
from diceql.kernels.sums import Uniform
from diceql.kernels.weights import Weights
from diceql.values.plain import Value

Pattern: TypeAlias = "tuple[Pattern, ...] | None"  # None is one name, which takes a value whole


def width(pattern: Pattern) -> int:
    """How many slots the pattern fills."""
    return 1 if pattern is None else sum(map(width, pattern))


@final
class Name:
    """One name of a `let` or an arrow, or one parameter."""

    __slots__ = ()


@final
class Routine:
    """A user's function, with its names resolved as they stand in one statement.

    Its last parameters are the `hidden` ones: top-level names that `with` or `for` sets to held values. A top-level
    name that is defined from those is a routine too, with no others.
    """

    body: Node  # set once by whoever makes it, since a body may call its own routine

    hidden: tuple[str, ...] = ()
    is_name = False

    def __init__(self, name: str, labels: tuple[str, ...], parameters: tuple[Name, ...]) -> None:
        self.name: Final = name
        self.labels: Final = labels  # of the parameters, as written
        self.parameters: Final = parameters


_NO_CALLS: frozenset[Routine] = frozenset()


class Node:
    literal: int | None = None  # its value if it is a written whole number
    parts: Sequence[Node] = ()  # in the order that they are evaluated
    uses = 0  # a bit for each slot outside it that it reads
    calls = _NO_CALLS  # the routines that it calls directly
    span: Span

    def _consist(self, span: Span, parts: Sequence[Node], visible: int = -1) -> None:
        self.span, self.parts = span, parts
        for part in parts:
            if part.uses:
                self.uses |= part.uses & visible
            if part.calls:
                self.calls = self.calls | part.calls


def _present(parts: Iterable[Node | None]) -> list[Node]:
    return [part for part in parts if part is not None]


def below(depth: int) -> int:
    """The bits of the first so many slots."""
    return (1 << depth) - 1


@final
class Constant(Node):
    ways: Mapping[Node, str] = {}  # that its value holds, each with the name of its place; "" if it is the value

    def __init__(self, span: Span, value: Value | Weights) -> None:
        self.span, self.literal = span, value if type(value) is int else None
        self.value: Final = value


class Slot(Node):
    def __init__(self, span: Span, slot: int, name: Name) -> None:
        self.span, self.uses = span, 1 << slot
        self.slot: Final = slot
        self.name: Final = name


@final
class Held(Slot):
    """A held value."""


@final
class DieParameter(Slot):
    """A parameter that is a way to roll: each mention rolls it."""


@final
class Named(Node):
    """A name given by `name = ...`. Like a routine's body, `inner` has slots of its own and is no part of this."""

    def __init__(self, span: Span, inner: Node) -> None:
        self.span = span
        self.inner: Final = inner


class Wrapper(Node):
    def __init__(self, span: Span, inner: Node, text: str = "") -> None:
        self._consist(span, (inner,))
        self.inner: Final = inner
        self.text: Final = text


@final
class Tagged(Wrapper):
    """`inner[text]`."""


@final
class Noted(Wrapper):
    """A part that may not mean what its writer thinks; `text` is the note."""


@final
class Deferred(Wrapper):
    """An argument that is passed as a way to roll."""


@final
class Field(Node):
    """One place of a tuple, by its name or by its position from 1."""

    def __init__(self, span: Span, inner: Node, place: str | int) -> None:
        self._consist(span, (inner,))
        self.inner: Final = inner
        self.place: Final = place

    def index_in(self, fields: Sequence[str], size: int) -> int | None:
        """Where the place is, from 0, in a tuple of this size with these names; None if it has no such place."""
        if isinstance(self.place, str):
            return fields.index(self.place) if self.place in fields else None
        return self.place - 1 if 1 <= self.place <= size else None


class Operation(Node):
    """Its parts with an operator between each two."""

    def __init__(self, span: Span, operands: Sequence[Node], symbols: Sequence[str] = ()) -> None:
        self._consist(span, operands)
        self.symbols: Final = symbols


@final
class Joint(Operation):
    """A tuple. `symbols` has the names of a record's places."""


@final
class Put(Operation):
    """The first part, a record, with the places that `symbols` names changed to the other parts."""


@final
class Sum(Operation):
    """`symbols` has the sign of every operand, the first one's too."""


@final
class Product(Operation):
    """`*`, `/`, `//` and `%`, from the left."""


@final
class Power(Operation):
    """A whole tower, which groups to the right."""


@final
class Compare(Operation):
    """A chain such as `1 < x <= 5`."""


@final
class Not(Operation):
    """Of its one part."""


@final
class Logic(Operation):
    """A chain of `and`, or one of `or`."""


@final
class ComparisonTest(Operation):
    """A test such as `>=7`."""


@final
class SetTest(Operation):
    """A test that lists values and Intervals."""


@final
class ValueTest(Operation):
    """A test that is one value."""


@final
class Interval(Node):
    """`low..high`; an open end is None."""

    def __init__(self, span: Span, low: Node | None, high: Node | None) -> None:
        self._consist(span, _present((low, high)))
        self.low: Final = low
        self.high: Final = high


@final
class RangePool(Node):
    """A range as a pool, with one member for each whole number."""

    def __init__(self, ends: Interval) -> None:
        self._consist(ends.span, (ends,))
        self.ends: Final = ends


@final
class Arrow(Node):
    """The pattern's names take the slots from `depth` on."""

    def __init__(self, span: Span, pattern: Pattern, name: Name | None, body: Node, depth: int) -> None:
        self._consist(span, (body,), below(depth))
        self.pattern: Final = pattern
        self.name: Final = name  # where the pattern is one name
        self.body: Final = body
        self.depth: Final = depth


@final
class NumberedDie(Node):
    def __init__(self, span: Span, faces: Uniform) -> None:
        self.span = span
        self.faces: Final = faces


@final
class SizedDie(Node):
    def __init__(self, span: Span, size: Node) -> None:
        self._consist(span, (size,))
        self.size: Final = size


@final
class RangeDie(Node):
    def __init__(self, span: Span, ends: Interval) -> None:
        self._consist(span, (ends,))
        self.ends: Final = ends


@final
class ListedDie(Node):
    """Each entry is a face or an Interval of faces, and how often it is repeated if that is written."""

    def __init__(self, span: Span, entries: Sequence[tuple[Node, Node | None]]) -> None:
        self._consist(span, _present(node for entry in entries for node in entry))
        self.entries: Final = entries


DieNode: TypeAlias = NumberedDie | SizedDie | RangeDie | ListedDie


class Modifier(NamedTuple):
    span: Span
    name: str
    comparison: str
    number: Node | None


@final
class Dice(Node):
    def __init__(self, span: Span, count: Node | None, die: DieNode, modifiers: Sequence[Modifier]) -> None:
        parts = [die] if count is None else [count, die]
        self._consist(span, parts + _present(each.number for each in modifiers) if modifiers else parts)
        self.count: Final = count
        self.die: Final = die
        self.modifiers: Final = modifiers


@final
class Braces(Node):
    def __init__(self, span: Span, items: Sequence[Node], modifiers: Sequence[Modifier]) -> None:
        self._consist(span, [*items, *_present(each.number for each in modifiers)])
        self.items: Final = items
        self.modifiers: Final = modifiers


@final
class If(Node):
    def __init__(self, span: Span, branches: Sequence[tuple[Node, Node]], otherwise: Node) -> None:
        self._consist(span, [*(node for branch in branches for node in branch), otherwise])
        self.branches: Final = branches
        self.otherwise: Final = otherwise


class Row(NamedTuple):
    keys: Sequence[Node]  # values and Intervals
    value: Node


@final
class Table(Node):
    def __init__(self, span: Span, subject: Node, rows: Sequence[Row]) -> None:
        self._consist(span, [subject, *(node for keys, value in rows for node in (*keys, value))])
        self.subject: Final = subject
        self.rows: Final = rows


class Binding(NamedTuple):
    pattern: Pattern
    node: Node
    name: Name | None  # where the pattern is one name; for an argument, the routine's parameter


@final
class Let(Node):
    """Also every call of a routine: its arguments are the bindings, and the body is an Invoke.

    The bindings take the slots from `depth` on. `given` is tested once the first `conditioned` of them are made.
    """

    def __init__(
        self, span: Span, bindings: Sequence[Binding], given: Node | None, conditioned: int, body: Node, depth: int
    ) -> None:
        nodes = [binding.node for binding in bindings]
        self._consist(span, _present((*nodes[:conditioned], given, *nodes[conditioned:], body)), below(depth))
        self.bindings: Final = bindings
        self.given: Final = given
        self.conditioned: Final = conditioned
        self.body: Final = body
        self.depth: Final = depth


@final
class Invoke(Node):
    """Calls a routine with the slots from `depth` on as its arguments."""

    def __init__(self, span: Span, routine: Routine, depth: int) -> None:
        self.span, self.uses, self.calls = span, below(len(routine.parameters)) << depth, frozenset((routine,))
        self.routine: Final = routine
        self.depth: Final = depth


@final
class BuiltinCall(Node):
    """An argument is None where its parameter takes its default."""

    def __init__(self, span: Span, signature: Signature, arguments: Sequence[tuple[Parameter, Node | None]]) -> None:
        self._consist(span, [node for _, node in arguments if node is not None])
        self.signature: Final = signature
        self.arguments: Final = arguments


class Option(NamedTuple):
    label: Node | None
    roll: Node


@final
class Choose(Node):
    """A decision among written options, or among what one option's Arrow makes of each member or part of `over`."""

    def __init__(
        self, span: Span, highest: bool, options: Sequence[Option], over: Node | None = None, by_parts: bool = False
    ) -> None:
        self._consist(span, _present((over, *(node for option in options for node in option))))
        self.highest: Final = highest
        self.options: Final = options
        self.over: Final = over
        self.by_parts: Final = by_parts


@final
class Choice(Wrapper):
    """`choice(inner)`. What runs in its place is the rewriting in `first_decision`."""


@final
class Report(Node):
    """The label of the option that a decision takes."""

    def __init__(self, decision: Choose) -> None:
        self._consist(decision.span, (decision,))
        self.decision: Final = decision


@final
class Refusal(Node):
    """An error, if it is ever reached."""

    def __init__(self, span: Span, message: str, hint: str) -> None:
        self.span = span
        self.message: Final = message
        self.hint: Final = hint


def name_called(let: Let) -> Routine | None:
    """The top-level name, if the let is only a mention of one that has hidden parameters."""
    call = let.body
    return call.routine if type(call) is Invoke and call.routine.is_name and call.span is let.span else None


def stows(node: Node) -> bool:
    """Whether it is a place of a tuple that keeps its pool, and so must not be summed."""
    return type(node) is BuiltinCall and node.signature.name == "stow"


def results_of(node: Node) -> Sequence[Node]:
    """The parts of a node that its result comes from unchanged, in the written order."""
    if type(node) is If:
        return [*(value for _, value in node.branches), node.otherwise]
    if type(node) is Table:
        return [row.value for row in node.rows]
    if type(node) is Choose:
        return [roll.body if type(roll) is Arrow else roll for _, roll in node.options]
    if type(node) is Let:
        return (node.body,)
    return node.parts if type(node) in (Tagged, Noted) else ()


def with_results(node: Node, results: Sequence[Node]) -> Node:
    """A copy of the node with these in place of its `results_of`."""
    if type(node) is If:
        return If(node.span, [(test, new) for (test, _), new in zip(node.branches, results, strict=False)], results[-1])
    if type(node) is Table:
        return Table(node.span, node.subject, [Row(row.keys, new) for row, new in zip(node.rows, results, strict=True)])
    if type(node) is Choose:
        options = [
            Option(label, Arrow(old.span, old.pattern, old.name, new, old.depth) if type(old) is Arrow else new)
            for (label, old), new in zip(node.options, results, strict=True)
        ]
        return Choose(node.span, node.highest, options, node.over, node.by_parts)
    if type(node) is Let:
        return Let(node.span, node.bindings, node.given, node.conditioned, results[0], node.depth)
    assert isinstance(node, Wrapper)
    return type(node)(node.span, results[0], node.text)


def within(roots: Iterable[Node]) -> list[Node]:
    """The roots with all their parts, and the parts of those."""
    found = list(roots)
    for node in found:
        found += node.parts
    return found


def reached_from(node: Node) -> Sequence[Node]:
    """The nodes that evaluating this one may lead to directly."""
    if type(node) is Named:
        return (node.inner,)
    if type(node) is Constant:
        return list(node.ways) if node.ways else ()
    return (node.routine.body,) if type(node) is Invoke else node.parts


def newly_reached(roots: Iterable[Node], seen: set[Node]) -> Iterator[Node]:
    """The roots and all that they lead to, short of the nodes in `seen`, which gains those that are given."""
    pending = list(roots)
    while pending:
        if (node := pending.pop()) not in seen:
            seen.add(node)
            yield node
            pending += reached_from(node)
