"""What is read from a held pool, and by which parts of a program. It is worked out only for programs that hold one."""

from __future__ import annotations

from collections.abc import Container, Iterable, Sequence
from functools import cached_property

from diceql.core import nodes
from diceql.core.nodes import Let, Node, Routine, width
from diceql.core.signatures import Kind
from diceql.kernels.weights import Weights

_ROLLING = (nodes.Dice, nodes.Braces, nodes.DieParameter, nodes.Choose, nodes.Choice, nodes.Report)
_NO_RESULT = (nodes.Interval, nodes.Arrow, nodes.Deferred, nodes.ComparisonTest, nodes.SetTest, nodes.ValueTest)
_STRICT = (nodes.Sum, nodes.Product, nodes.Power, nodes.Compare, nodes.Not, nodes.Joint, nodes.Put, nodes.Field)
_ROLLED_ONCE = (Kind.TOTAL, Kind.NUMBER, Kind.POOL, Kind.ANY, Kind.TEST)


class Reading:
    def __init__(self, program: Sequence[Node] = (), recursive: Container[Routine] = ()) -> None:
        self._program, self._recursive = program, recursive
        self.answered: set[Node] = set()  # those whose values have been worked out ahead, in some evaluation
        self._once: dict[tuple[Let, int], bool] = {}

    def leading_to(self, ends: Iterable[Node]) -> set[Node]:
        found = set(ends)
        pending = list(found)
        while pending:
            new = [node for node in self._above.get(pending.pop(), ()) if node not in found]
            found.update(new)
            pending += new
        return found

    @cached_property
    def _above(self) -> dict[Node, list[Node]]:
        above: dict[Node, list[Node]] = {}
        for node in self._program:
            for part in () if type(node) is nodes.Constant else nodes.reached_from(node):
                above.setdefault(part, []).append(node)
        return above

    @cached_property
    def rolling(self) -> set[Node]:
        """The nodes that may roll, ask or decide. Unlike a plain one, any other may call itself."""
        return self.leading_to(filter(_rolls, self._program))

    @cached_property
    def recursive(self) -> set[Node]:
        """The nodes that may lead to a recursive call, and so may never end."""
        calls = [node for node in self._program if type(node) is nodes.Invoke and node.routine in self._recursive]
        return self.leading_to(calls)

    @cached_property
    def reads_later_places(self) -> bool:
        """Whether some `nth` may want more than the highest member."""
        calls = [node for node in self._program if type(node) is nodes.BuiltinCall and node.signature.name == "nth"]
        return any(call.parts[-1].literal != 1 for call in calls)

    def is_read_once(self, let: Let, binding: int) -> bool:
        """Whether the name is looked at just once in every roll, so that its dice might as well be written there."""
        if (let, binding) not in self._once:
            slot = let.depth + sum(width(each.pattern) for each in let.bindings[:binding])
            self._once[let, binding] = self._is_read_once(parts_from(let, binding + 1, False), slot)
        return self._once[let, binding]

    def _is_read_once(self, parts: Sequence[Node], slot: int) -> bool:
        strict = parts
        while True:
            readers = [part for part in parts if part.uses >> slot & 1]
            if len(readers) != 1 or (node := readers[0]) not in strict:
                return False
            if type(node) is nodes.Held:
                return True
            if type(node) is nodes.Invoke and node.routine not in self._recursive:
                parts = strict = (node.routine.body,)
                slot -= node.depth
            else:
                parts, strict = node.parts, always_once(node)


def _rolls(node: Node) -> bool:
    if type(node) is nodes.BuiltinCall:
        return not node.signature.diceless
    return isinstance(node, _ROLLING) or (type(node) is nodes.Constant and type(node.value) is Weights)


def always_once(node: Node) -> Sequence[Node]:
    """The parts that are evaluated once whenever the node is, and may roll dice."""
    if isinstance(node, (*_STRICT, nodes.Tagged, nodes.Noted, nodes.ComparisonTest)):
        return node.parts
    if type(node) is nodes.BuiltinCall:
        return [part for parameter, part in node.arguments if part and parameter.kind in _ROLLED_ONCE]
    if type(node) is Let:
        return () if node.given else node.parts
    return node.parts[:1] if isinstance(node, nodes.If | nodes.Table | nodes.Logic) else ()


def has_result(node: Node) -> bool:
    """Whether it can be evaluated by itself, as a test, an arrow or a die can't."""
    return not isinstance(node, (*_NO_RESULT, nodes.DieNode))


def depth_at(node: Node) -> int:
    """How many slots are filled where the node stands, if it adds any of its own; else 0."""
    pending = [node]
    for part in pending:
        if isinstance(part, Let | nodes.Arrow):
            return part.depth
        pending += part.parts
    return 0


def parts_from(let: Let, binding: int, tested: bool) -> list[Node]:
    """What is left of a let once so many of its bindings are made."""
    condition = [] if tested or let.given is None or binding > let.conditioned else [let.given]
    return [*(each.node for each in let.bindings[binding:]), *condition, let.body]


def uses(parts: Iterable[Node], answered: Container[Node] = ()) -> int:
    """A bit for each slot that the parts read, other than within the nodes that are answered."""
    found, pending = 0, list(parts)
    while pending:
        node = pending.pop()
        if node not in answered:
            if answered and node.parts and node.uses:
                pending += node.parts
            else:
                found |= node.uses
    return found
