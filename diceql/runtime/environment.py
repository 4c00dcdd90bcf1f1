"""The held values that a node can see, and the things that carry them along."""

from __future__ import annotations

from typing import NamedTuple, TypeAlias, TypeVar, cast, final

from diceql.core.nodes import Held, Node, Pattern, below
from diceql.errors import EvaluationError, Span
from diceql.limits import Budget
from diceql.pools import concrete
from diceql.pools.trees import Members, Pool
from diceql.values.plain import Value, describe, kind_of, zero_like
from diceql.values.stored import Stowed
from diceql.values.tests import Among, Comparison

Holdable: TypeAlias = "Value | Pool | Thunk | Answers"
Slots: TypeAlias = "tuple[Holdable, ...]"
_T = TypeVar("_T")
_UNREAD = 0  # stands in a slot that nothing will read, so that what was there tells nothing apart


@final
class Env:
    """The held values, by slot. A bit of `rolled` is set where the slot's value came from dice."""

    __slots__ = ("rolled", "values")

    def __init__(self, values: Slots = (), rolled: int = 0) -> None:
        self.values = values
        self.rolled = rolled

    def holding(self, value: Holdable, rolled: bool, pattern: Pattern = None) -> Env:
        """With the value in the next slot, or its places in the next ones."""
        if pattern is None:
            return Env((*self.values, value), self.rolled | rolled << len(self.values))
        places = taken_apart(value, pattern)
        return Env(self.values + places, self.rolled | below(len(places)) * rolled << len(self.values))

    def only(self, slots: int) -> Env:
        """With all other slots blank."""
        values = tuple([value if slots >> slot & 1 else _UNREAD for slot, value in enumerate(self.values)])
        return Env(values, self.rolled & slots)


EMPTY = Env()


def taken_apart(value: Holdable, pattern: Pattern) -> Slots:
    if pattern is None:
        return (value,)
    if not isinstance(value, tuple) or len(value) != len(pattern):
        shown = "a pool" if isinstance(value, Pool | Thunk | Answers) else describe(value)
        found = f"has {len(value)}" if isinstance(value, tuple) else f"is {kind_of(value)}"
        message = f"these names need a tuple with {len(pattern)} places, and {shown} {found}"
        raise EvaluationError(message, hint="write one name for each place")
    if not any(pattern):
        return tuple(value)
    return tuple([leaf for place, inner in zip(value, pattern, strict=True) for leaf in taken_apart(place, inner)])


@final
class Thunk:
    """A way to roll: an expression with the held values that it can see."""

    __slots__ = ("env", "node", "unsettled")

    def __init__(self, node: Node, env: Env, unsettled: bool = False) -> None:
        self.node = node
        self.env = env
        self.unsettled = unsettled  # what it gives may change as a recursion goes deeper


def is_unsettled(value: Holdable) -> bool:
    return type(value) is Thunk and value.unsettled


@final
class Answers:
    """In a pool's slot, in place of its dice: the value of each node that reads it from here on."""

    __slots__ = ("nodes", "values")

    def __init__(self, nodes: tuple[Node, ...], values: tuple[Value, ...]) -> None:
        self.nodes, self.values = nodes, values

    @property
    def total(self) -> Value | None:
        return next((value for node, value in zip(self.nodes, self.values, strict=True) if type(node) is Held), None)

    def __eq__(self, other: object) -> bool:
        return type(other) is Answers and other.values == self.values and other.nodes == self.nodes

    def __hash__(self) -> int:
        return hash(self.values)


def spelled(value: Holdable) -> str:
    """As a message quotes it."""
    if type(value) is Pool and type(value.tree) is Members:
        return "pool" + describe(value.values).replace(",)", ")")
    return "..." if isinstance(value, Pool | Thunk | Answers) else describe(value)


def stowed(pool: Pool, budget: Budget) -> Value:
    """A listed pool as a place of a tuple. Where its members have no sum, it is shown as the tuple of them."""
    try:
        total = concrete.total(pool.values, budget) if pool.values else zero_like(pool.face)
    except EvaluationError:
        total = pool.values
    return cast(Value, Stowed(pool.as_held(), total))


def as_options(offered: Holdable) -> Holdable:
    """For a decision, which takes a pool's members from the last: so a tuple's places come in their order."""
    if isinstance(offered, tuple):
        return Pool(Members(tuple(dict.fromkeys(offered))[::-1]), 0, ints=False)
    return unstowed(offered)


def unstowed(value: _T) -> _T | Pool:
    return cast(Pool, value.content) if isinstance(value, Stowed) else value


def answer_to(node: Node, slots: Slots) -> Value | None:
    for held in slots:
        if type(held) is Answers and node in held.nodes:
            return held.values[held.nodes.index(node)]
    return None


@final
class Closure(NamedTuple):
    """`pattern -> body`, with the held values that it can see."""

    pattern: Pattern
    body: Node
    env: Env
    span: Span

    def request(self, argument: Holdable, rolled: bool) -> tuple[Node, Env]:
        return self.body, self.env.holding(argument, rolled, self.pattern)


Test: TypeAlias = Comparison | Among | Closure
