"""Lowers what a node comes to, as an operand: in one step that the evaluator takes, or else part by part."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import cast

from diceql.core import nodes
from diceql.core.nodes import Node, Pattern
from diceql.core.passes.recursion import Group
from diceql.core.reading import has_result
from diceql.core.signatures import POOLED, Kind
from diceql.errors import Span
from diceql.runtime.environment import Holdable, taken_apart
from diceql.runtime.flat import narrowing
from diceql.runtime.flat.functions import MOST_LAYOUTS, Functions, slots_of
from diceql.runtime.flat.program import Block, Function, Literal, Operand, Return, Unsuited, Variable
from diceql.runtime.flat.writing import END, Affine, Lessons, Place, ReadAhead, Term, Writer, is_pooled, learn
from diceql.runtime.options import renamed
from diceql.values.plain import FALSE, TRUE, Value, truth

CONTROL = (nodes.Let, nodes.If, nodes.Table, nodes.Logic, nodes.Invoke, nodes.Named)
OPERATORS = (nodes.Sum, nodes.Product, nodes.Power, nodes.Compare, nodes.Not, nodes.Joint, nodes.Put, nodes.Field)
BY_VALUE = (Kind.TOTAL, Kind.NUMBER, Kind.FIXED, Kind.AMOUNT, Kind.FLAG, Kind.POOL, Kind.ANY)
_MOST_INLINED = 2000  # steps, beyond which a function that needn't be written out is left to the evaluator
_FEW_LAYOUTS = 1000  # the evaluator may well do without listing a pool that is only read
ZERO, ONE = Literal(0), Literal(1)


def _is_call(node: Node, *names: str) -> bool:
    return type(node) is nodes.BuiltinCall and node.signature.name in names


def _has_no_dice(node: Node) -> bool:
    """As in `0d6`, which is how an empty pool is written."""
    plain = type(node) is nodes.Dice and type(node.die) is nodes.NumberedDie and not node.modifiers
    return plain and node.parts[0].literal == 0


def rolled_in(place: Place) -> int:
    """A bit for each slot whose value differs among the worlds."""
    return sum(1 << slot for slot, held in enumerate(place.slots) if not isinstance(held, Literal))


class Expressions(ABC):
    def __init__(self, functions: Functions, lessons: Lessons) -> None:
        self.functions, self.machine, self.facts = functions, functions.machine(), functions.machine().facts
        self.lessons, self.writer = lessons, Writer()
        self.group: Group = frozenset()  # whose game it is
        self.helpers: list[Block] = []  # the starts of the small programs that functions have as their detail
        self.only_read: set[Node] = set()  # pools that are listed, though no roll or decision needs their dice
        self._remembering = False

    @abstractmethod
    def joined(self, node: Node, place: Place) -> Operand:
        """The result of a node that branches, holds or calls."""

    @abstractmethod
    def either(self, test: Operand, then: Callable[[], Operand], otherwise: Callable[[], Operand]) -> Operand: ...

    @abstractmethod
    def waits(self, node: Node, place: Place) -> bool:
        """Whether it leads to a call or a decision that is a part of this game."""

    @abstractmethod
    def unfollowed(self, node: Node, place: Place) -> Exception:
        """For a node with a call of its own group in it, where no jump can make that call."""

    @abstractmethod
    def operation(self, node: Node, place: Place) -> Operand | Affine: ...

    @abstractmethod
    def builtin(self, node: nodes.BuiltinCall, place: Place, must_open: bool) -> Operand: ...

    def rolls(self, node: Node) -> bool:
        return node in self.facts.reading.rolling or any(part in self.facts.reading.rolling for part in node.parts)

    def calls_itself(self, node: Node, place: Place) -> bool:
        own = self.facts.groups.get(place.routine, ()) if place.routine else ()
        return not (self.group.isdisjoint(node.calls) and node.calls.isdisjoint(own))

    def value(self, node: Node, place: Place) -> Operand:
        return self.settled(self.affine(node, place))

    def settled(self, held: Operand | Affine | ReadAhead) -> Operand:
        if isinstance(held, Affine):
            raise learn(self.lessons.bent, *(term.node for term in held.terms))
        if isinstance(held, ReadAhead):
            raise learn(self.lessons.listed, held.let)
        return held

    def total(self, operand: Operand, span: Span) -> Operand:
        return self.writer.prim(self.functions.total(span), operand) if is_pooled(operand) else operand

    def image(self, arrow: nodes.Arrow, inside: Place) -> Operand:
        return self.total(self.value(arrow.body, inside), arrow.span)

    def truth(self, operand: Operand, span: Span, user: str) -> Operand:
        return self.writer.prim(Function("truth", lambda value: TRUE if truth(value, user) else FALSE, span), operand)

    def operate(self, symbol: str, left: Operand, right: Operand, span: Span) -> Operand:
        return self.writer.prim(self.functions.operator(symbol, span), left, right)

    def taken_apart(self, whole: Operand, pattern: Pattern, span: Span) -> list[Operand]:
        if pattern is None:
            return [whole]

        def part(index: int, value: Holdable) -> Holdable:
            return taken_apart(value, (None,) * len(pattern))[index]

        parts = (Function("part", partial(part, index), span, (index, len(pattern))) for index in range(len(pattern)))
        return [
            leaf
            for function, inner in zip(parts, pattern, strict=True)
            for leaf in self.taken_apart(self.writer.prim(function, whole, pooled=self.facts.stores), inner, span)
        ]

    def affine(self, node: Node, place: Place) -> Operand | Affine:
        """A pool is summed, unless its dice will be looked at."""
        found = place.known.get(node) or self._result(node, place)
        if isinstance(found, Affine):
            return found
        if node not in self.facts.pooled:
            return self.total(found, node.span)
        return found if type(node) is nodes.Choose else self.renamed(node, found)

    def renamed(self, node: Node, pool: Operand) -> Operand:
        if (faces := self.facts.renamable.get(node)) is None:
            return pool
        return self.writer.prim(Function("renamed", partial(renamed, faces), node.span, faces), pool, pooled=True)

    def _result(self, node: Node, place: Place) -> Operand | Affine:
        if isinstance(node, nodes.Tagged | nodes.Noted):
            if type(node) is nodes.Noted:
                self.machine.note(node.text)
            return self.affine(node.inner, place)
        if type(node) is nodes.Deferred and type(node.inner) is nodes.DieParameter:
            return self.settled(place.slots[node.inner.slot])
        if type(node) is nodes.Held:
            held = place.slots[node.slot]
            return held if isinstance(held, Affine) else self.settled(held)
        if type(node) is nodes.Constant and node not in self.facts.reading.rolling:
            return Literal(cast(Value, node.value))
        waits = self.waits(node, place)
        if waits and isinstance(node, (*CONTROL, nodes.Choose, nodes.Not)) and self._may_wait(node, place):
            return Affine({Term(node, place._replace(owed=frozenset())): ONE})
        read = [place.slots[slot] for slot in slots_of(node.uses)]
        must_open = self.calls_itself(node, place) or not all(isinstance(each, Variable | Literal) for each in read)
        must_open = must_open or (node in self.facts.linear and node not in self.facts.entries)
        variables = [each for each in read if isinstance(each, Variable)]
        if not (must_open or variables or waits):
            return self.whole(node, place)
        if not must_open and len(variables) == 1 and variables[0].pooled and self._is_worth_remembering(node):
            return self._remembered(node, place, variables[0])
        if isinstance(node, OPERATORS):
            return self.operation(node, place)
        if type(node) is nodes.BuiltinCall:
            return self.builtin(node, place, must_open)
        if not isinstance(node, CONTROL) or not (must_open or self._may_open(node, place)):
            return self.whole(node, place)
        at_once = must_open or node in self.lessons.opened or not self.rolls(node) or type(node) is nodes.Invoke
        # A game of pools is seldom asked the same thing twice.
        if at_once or (waits and self._is_game(node) and any(map(self.facts.takes_a_pool, node.calls))):
            return self.joined(node, place)
        # A game of numbers is solved once for all its callers, which carrying them along would undo.
        return self.whole(node, place, opens=None if waits and self._is_game(node) else node)

    def _is_game(self, node: Node) -> bool:
        return type(node) is nodes.Let and type(call := node.body) is nodes.Invoke and call.routine in self.facts.groups

    def _may_wait(self, node: Node, place: Place) -> bool:
        free = place.target == END and node not in self.lessons.bent and node not in self.facts.pooled
        return free and not any(isinstance(place.slots[slot], Affine) for slot in slots_of(node.uses))

    def _may_open(self, node: Node, place: Place) -> bool:
        if type(node) is nodes.Invoke:  # its arguments are made already
            return node.routine not in self.facts.groups or self.waits(node, place)
        call = node.body if type(node) is nodes.Let else node
        if type(call) is nodes.Invoke and call.routine in self.facts.groups:
            return self.waits(call, place) and call.routine not in self.lessons.uncarried
        return self.writer.size < _MOST_INLINED

    def whole(self, node: Node, place: Place, opens: Node | None = None, loops: bool = False) -> Operand:
        """As one step, which the evaluator takes for each different set of the node's keys."""
        if self.calls_itself(node, place):
            raise self.unfollowed(node, place)
        read = [self.settled(place.slots[slot]) for slot in slots_of(node.uses)]
        rolls, pooled = self.rolls(node) and type(node) is not nodes.Deferred, node in self.facts.pooled
        rolls = rolls and not _has_no_dice(node)
        only_read = self.functions.counts or node in self.only_read
        most = _FEW_LAYOUTS if only_read and not self.is_listable(node) else MOST_LAYOUTS
        keys = list(dict.fromkeys(self.keys(node, place)))
        function = self.functions.of_node(
            node, pooled or not has_result(node), rolls, len(keys), rolled=rolled_in(place), most=most
        )
        function.keys, function.opens, function.loops = len(keys), opens, loops
        if rolls:
            function.detail = None if pooled else node
            return self.writer.roll(function, *keys, *read, pooled=pooled)
        function.costly = bool(keys) or node in self.facts.reading.recursive
        return self.writer.prim(function, *keys, *read, pooled=pooled)

    def keys(self, whole: Node, place: Place) -> Iterator[Variable]:
        """The inputs of a node. `min(a, 3)` is a better one than `a`, as it has fewer values."""
        lenient, self.writer.lenient = self.writer.lenient, True
        pending = [whole]
        for part in pending:
            found: list[Operand | Affine | ReadAhead] = []
            if not part.uses & whole.uses:
                continue
            if type(part) is nodes.Held and narrowing.read_by(whole, part.slot):
                found = [self.narrowed(whole, part.slot, place.slots[part.slot])]
            elif part is not whole and not part.uses & ~whole.uses and self._is_straight(part):
                found = [self.value(part, place)]
            elif isinstance(part, nodes.Slot | nodes.Invoke) or type(whole) is nodes.Deferred:
                found = [place.slots[slot] for slot in slots_of(part.uses & whole.uses)]
            else:
                pending += part.parts
            yield from (each for each in found if isinstance(each, Variable))
        self.writer.lenient = lenient

    def narrowed(self, node: Node, slot: int, held: Operand | Affine | ReadAhead) -> Operand:
        """A key for the value in a slot: of a record, only the places that the node reads."""
        whole, read = self.settled(held), narrowing.read_by(node, slot)
        return self.writer.prim(narrowing.key(read, node), whole) if read else whole

    def _is_straight(self, node: Node) -> bool:
        if self.rolls(node) or node in self.facts.reading.recursive:
            return False
        if type(node) is nodes.BuiltinCall:
            return all(each.kind in BY_VALUE for each, part in node.arguments if part) and all(
                map(self._is_straight, node.parts)
            )
        if isinstance(node, nodes.Held | nodes.Constant | nodes.Named):
            return True
        return isinstance(node, OPERATORS) and all(map(self._is_straight, node.parts))

    def _is_worth_remembering(self, node: Node) -> bool:
        simple = all(isinstance(part, nodes.Held | nodes.Constant) for part in node.parts)
        pure = not self.rolls(node) and node not in self.facts.reading.recursive
        return pure and not (simple and type(node) is nodes.BuiltinCall) and not self._remembering

    def _remembered(self, node: Node, place: Place, pool: Variable) -> Operand:
        """All that is worked out from one pool alone is done once for each different pool."""
        own = Variable(pool.label, True)
        inner = place._replace(slots=tuple(own if each is pool else each for each in place.slots))
        with self.helper(own) as start:
            self.writer.leave(Return((self.value(node, inner),)))
        function = Function("apply", _no_scalar, node.span, start, costly=True)
        return self.writer.prim(function, pool, pooled=node in self.facts.pooled)

    @contextmanager
    def helper(self, *parameters: Variable) -> Iterator[Block]:
        writer, outside = self.writer, (self.writer.block, self.writer.lenient, self.writer.branched, self._remembering)
        writer.block, writer.lenient, self._remembering = Block(parameters), False, True
        self.helpers.append(writer.block)
        yield writer.block
        writer.block, writer.lenient, writer.branched, self._remembering = outside

    def is_listable(self, node: Node) -> bool:
        """Whether a pool has no more ways to lie than the hands that are drawn for it."""
        if type(node) is nodes.BuiltinCall and (node.signature.diceless or _is_call(node, "draw")):
            pools = (part for each, part in node.arguments if part and each.kind in POOLED)
            arrows = (part for part in node.parts if type(part) is nodes.Arrow)
            return all(map(self.is_listable, pools)) and not any(map(self.rolls, arrows))
        return self.is_listable(node.inner) if type(node) is nodes.Deferred else not self.rolls(node)


def _no_scalar(*_: Holdable) -> Holdable:
    raise Unsuited
