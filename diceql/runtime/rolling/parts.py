"""Records the parts of a program as a roller works them out, for `Roll.tree`."""

from __future__ import annotations

from collections.abc import Callable, Container, Sequence
from types import GeneratorType
from typing import TypeAlias, cast

from diceql.core import nodes
from diceql.core.nodes import Node
from diceql.errors import Span
from diceql.pools.trees import Pool
from diceql.runtime.environment import Env, Thunk
from diceql.runtime.forms import Call
from diceql.runtime.machine import Result, Steps, Work
from diceql.runtime.rolling.account import Notation, Part
from diceql.runtime.rolling.cup import Cup
from diceql.runtime.rolling.trace import Handful
from diceql.values import lifted
from diceql.values.plain import Value, is_number, sum_of_ints
from diceql.values.rolled import Kind

_DEEPEST = 40
_MOST_PARTS = 2000
_KINDS: dict[type[Node], Kind] = {
    nodes.Dice: "dice",
    nodes.Braces: "set",
    nodes.Tagged: "tag",
    **dict.fromkeys([nodes.Sum, nodes.Product, nodes.Power, nodes.Compare], "operation"),
    **dict.fromkeys([nodes.Named, nodes.DieParameter, nodes.If, nodes.Table, nodes.Let, nodes.Choose], "group"),
}
_NONE: Sequence[Node] = ()
_UNWRITTEN = frozenset({nodes.Noted, nodes.Invoke, nodes.Deferred})


# A node that has been worked out, with its result and the items that it dropped; then how many entries and handfuls
# there were when it began, and how many handfuls when it ended.
_Entry: TypeAlias = tuple[Node, Env, Result, Container[Node], int, int, int]


class Recorder:
    """Keeps a bare log, and makes a tree of it only on demand. It holds the nodes that it wants to hear of."""

    def __init__(self, cup: Cup) -> None:
        self._cup, self._handfuls = cup, cup.handfuls
        self._log: list[_Entry] = []
        self._depth = 0

    def __contains__(self, node: object) -> bool:
        return self._depth < _DEEPEST and len(self._log) < _MOST_PARTS and type(node) not in _UNWRITTEN

    def mark(self) -> tuple[int, int]:
        """How many handfuls and entries there are."""
        return len(self._handfuls), len(self._log)

    def forget(self, mark: tuple[int, int]) -> None:
        """Take back the dice and parts since then."""
        del self._handfuls[mark[0] :], self._log[mark[1] :]

    def record(self, node: Node, env: Env, work: Work, items: Callable[[Pool], Container[Node]]) -> Steps[Result]:
        """Do a node's work. `items` says which items of braces are still members of their pool."""
        log, first = self._log, len(self._handfuls)
        start, dropped = len(log), _NONE
        self._depth += 1
        result: Result = (yield from work) if type(work) is GeneratorType else cast(Result, work)
        self._depth -= 1
        if type(result) is Pool and type(node) is nodes.Braces:
            kept = items(result)
            dropped = [item for item in node.items if item not in kept]
            self._cup.dropped += [item.span for item in dropped]
        log.append(
            (node, env, _total(result) if type(result) is Pool else result, dropped, start, first, len(self._handfuls))
        )
        return result

    def root(self, whole: Span, value: Value) -> Part[Value]:
        """The one part, within brackets if the text has more than that part."""
        parts: list[tuple[int, int, int, list[Part[Value]]]] = []  # not yet children: by entry, with their handfuls
        for place, (node, env, result, dropped, start, first, last) in enumerate(self._log):
            children = self._children(parts, start, first, last)
            # A call in last place has no value yet, so its children pass to its parent.
            made = children if isinstance(result, Call | Thunk) else [_part(node, env, result, dropped, children)]
            parts.append((place, first, last, made))
        top = self._children(parts, 0, 0, len(self._handfuls))
        only = len(top) == 1 and top[0][0].span == whole
        return (top[0][0], value, *top[0][2:]) if only else (Notation("group", whole), value, top, None)

    def _children(
        self, parts: list[tuple[int, int, int, list[Part[Value]]]], start: int, first: int, last: int
    ) -> list[Part[Value]]:
        """Takes the parts from entry `start` on, with the handfuls between them that none of them threw."""
        backwards: list[Part[Value]] = []
        while parts and parts[-1][0] >= start:
            _, began, ended, made = parts.pop()
            backwards += map(_alone, filter(_shows, reversed(self._handfuls[ended:last])))
            backwards += reversed(made)
            last = began
        return [*map(_alone, filter(_shows, self._handfuls[first:last])), *reversed(backwards)]


def _part(node: Node, env: Env, result: Result, dropped: Container[Node], children: list[Part[Value]]) -> Part[Value]:
    value, handful = _total(result), None
    notation = Notation(_kind(node, value), node.span)
    if type(node) is nodes.Dice and children and children[-1][0].span == node.span:
        handful = children.pop()[3]
    elif type(node) is nodes.Tagged:
        notation = notation._replace(tag=node.text)
    elif type(node) is nodes.Braces and len(children) == len(node.items):
        children = [
            (child[0]._replace(dropped=item in dropped), *child[1:])
            for item, child in zip(node.items, children, strict=True)
        ]
    elif notation.kind == "operation" and isinstance(node, nodes.Operation):
        notation, children = _operation(node, env, children)
    return notation, value, children, handful


def _kind(node: Node, value: Value) -> Kind:
    return "number" if type(node) is nodes.Constant and is_number(value) else _KINDS.get(type(node), "other")


def _operation(node: nodes.Operation, env: Env, evaluated: list[Part[Value]]) -> tuple[Notation, list[Part[Value]]]:
    """Written numbers and held values are read without being evaluated, so they are filled in here."""
    if len(evaluated) != sum(part.literal is None and type(part) is not nodes.Held for part in node.parts):
        return Notation("other", node.span), evaluated
    children, following = list[Part[Value]](), iter(evaluated)
    for part in node.parts:
        if part.literal is not None:
            children.append((Notation("number", part.span), part.literal, (), None))
        elif type(part) is nodes.Held:
            children.append((Notation("other", part.span), _total(env.values[part.slot]), (), None))
        else:
            children.append(next(following))
    between = len(children) - 1
    symbols = tuple(node.symbols[-max(1, between) :]) if node.symbols else ("^",) * between
    return Notation("operation", node.span, symbols), children


def _total(result: Result) -> Value:
    """A pool of anything but numbers stands as its members."""
    if type(result) is Pool:
        members = result.values
        return sum_of_ints(members) if result.ints else members[0] if len(members) == 1 else members
    assert lifted.is_plain(result)
    return result


def _shows(handful: Handful) -> bool:
    return bool(handful.label or handful.decided)


def _alone(handful: Handful) -> Part[Value]:
    if handful.decided:
        return Notation("decision", handful.span), handful.decided.labels[handful.decided.taken], (), None
    values = tuple([throw.value for throw in handful.throws() if not (throw.dropped or throw.rerolled)])
    wholes = [value for value in values if type(value) is int]
    return Notation("dice", handful.span), sum(wholes) if len(wholes) == len(values) else values, (), handful
