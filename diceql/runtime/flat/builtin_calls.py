"""Lowers a call of a built-in to a copy of the call that works on given values, so that each is written only once."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from diceql.core import nodes
from diceql.core.nodes import Node
from diceql.core.signatures import POOLED, Kind
from diceql.pools.trees import known_pool
from diceql.runtime.environment import Holdable
from diceql.runtime.flat.expressions import BY_VALUE, ZERO, Expressions
from diceql.runtime.flat.functions import holes, in_slots, slots_of
from diceql.runtime.flat.looping import place_by_place, rolling_arrow
from diceql.runtime.flat.program import Block, Function, Operand, Outcomes, Return, Throw, Variable
from diceql.runtime.flat.writing import Place, is_pooled
from diceql.values.plain import Value

_FIXED = (Kind.FIXED, Kind.AMOUNT, Kind.FLAG)


class BuiltinCalls(Expressions):
    def builtin(self, node: nodes.BuiltinCall, place: Place, must_open: bool) -> Operand:
        name, arguments = node.signature.name, [(each, part) for each, part in node.arguments if part]
        if rolling_arrow(self, node) and not (self.rolls(node.parts[0]) or self.functions.counts):
            return self._over_places(node, place)
        if not (self.is_listable(node) or (name == "pool" and node in self.facts.pooled)):
            return self.whole(node, place)
        lists = name != "draw" and any(each.kind in POOLED and self.rolls(part) for each, part in arguments)
        if lists and not (must_open or node in self.lessons.opened):
            return self.whole(node, place, opens=node)
        if name == "draw":
            return self._draw(node, place)
        if self._takes_a_rule(node):
            return self._sifted(node, place)
        if not node.signature.diceless or any(
            each.kind not in BY_VALUE or (each.kind in _FIXED and self.rolls(part)) for each, part in arguments
        ):
            return self.whole(node, place)
        if name in ("floor", "ceil") and type(ratio := node.parts[0]) is nodes.Product and list(ratio.symbols) == ["/"]:
            top, bottom = (self.value(part, place) for part in ratio.parts)
            copy = self._copy(node, [nodes.Product(ratio.span, holes(ratio.parts), "/")])
            return self.writer.prim(self.functions.of_copy(f"{name} of ratio", copy), top, bottom)
        args = [self.value(part, place) for part in node.parts]
        function = self.functions.of_copy(name, self._copy(node, holes(node.parts)))
        return self.writer.prim(function, *args, pooled=not node.signature.plain or self.facts.stores)

    def _over_places(self, node: nodes.BuiltinCall, place: Place) -> Operand:
        if node in self.facts.reading.recursive or node in self.facts.deciding:
            return self.whole(node, place)
        if node not in self.lessons.opened:
            return self.whole(node, place, opens=node, loops=True)
        return place_by_place(self, node, self.value(node.parts[0], place), place, lambda: self.whole(node, place))

    def _takes_a_rule(self, node: nodes.BuiltinCall) -> bool:
        """Whether it goes through a pool or a tuple with a test or an arrow that rolls nothing."""
        name, (first, *rule) = node.signature.name, node.parts
        goes_through = name in ("count", "filter", "find") or (name == "map" and not self.rolls(first))
        return goes_through and len(rule) == 1 and not self.rolls(rule[0])

    def _copy(self, node: nodes.BuiltinCall, parts: Sequence[Node]) -> Node:
        new = iter(parts)
        return nodes.BuiltinCall(
            node.span, node.signature, [(each, part and next(new)) for each, part in node.arguments]
        )

    def _of_members(self, arrow: nodes.Arrow, place: Place, pooled: bool = False) -> tuple[Block, list[Operand]]:
        """The arrow as a program that takes a member and then these operands."""
        read = {slot: self.settled(place.slots[slot]) for slot in slots_of(arrow.uses)}
        own = {slot: Variable("", is_pooled(each)) for slot, each in read.items()}
        inner = Place(tuple(own.get(slot, ZERO) for slot in range(arrow.depth)), {}, place.routine, Block())
        with self.helper(member := Variable("", pooled or self.facts.stores), *own.values()) as start:
            inner = inner.holding(*self.taken_apart(member, arrow.pattern, arrow.span))
            self.writer.leave(Return((self.total(self.value(arrow.body, inner), arrow.span),)))
        return start, list(read.values())

    def _with_arrow(self, node: nodes.BuiltinCall, arrow: nodes.Arrow, parts: Sequence[Node], rolls: bool) -> Function:
        """It takes the slots that the arrow reads, after the other parts. A copy of the arrow finds them in place."""
        read, depth = slots_of(arrow.uses), arrow.depth

        def scalar(*args: Holdable) -> Holdable | Outcomes | Throw:
            slots = in_slots(read, args[len(parts) :], depth)
            given: list[Node] = [
                nodes.Constant(part.span, cast(Value, each)) for part, each in zip(parts, args, strict=False)
            ]
            given[-1] = nodes.Deferred(node.span, given[-1]) if rolls else given[-1]
            run = self.functions.outcomes if rolls else self.functions.value
            return run(self._copy(node, [*given, arrow]), slots, True)

        return Function(f"{node.signature.name} by", scalar, node.span, costly=True)

    def _sifted(self, node: nodes.BuiltinCall, place: Place) -> Operand:
        (pool, test), pooled = node.parts, node.signature.name in ("filter", "map")
        if type(test) is nodes.SetTest or test in self.facts.reading.recursive:
            return self.whole(node, place)
        members = self.value(pool, place)
        if type(test) is nodes.Arrow:
            function = self._with_arrow(node, test, [pool], rolls=False)
            function.detail, read = self._of_members(test, place)
            return self.writer.prim(function, members, *read, pooled=pooled)
        assert isinstance(test, nodes.Operation)
        copy = self._copy(node, [*holes([pool]), type(test)(test.span, holes(test.parts, 1), test.symbols)])
        symbol = test.symbols[0] if type(test) is nodes.ComparisonTest else "=="
        function = self.functions.of_copy(f"{node.signature.name} where", copy, symbol)
        return self.writer.prim(function, members, self.value(test.parts[0], place), pooled=pooled)

    def passing_parts(self, decision: nodes.Choose, place: Place) -> tuple[Function, list[Operand]] | None:
        """The options of `parts(p, test)` as pools, since tuples of many lengths make no column."""
        node = decision.over
        if type(node) is not nodes.BuiltinCall or node.signature.name != "filter":
            return None
        every, test = node.parts
        if type(every) is not nodes.BuiltinCall or every.signature.name != "all parts" or type(test) is not nodes.Arrow:
            return None
        if self.rolls(test) or test in self.facts.reading.recursive:
            return None
        listed = self.functions.of_copy("all parts", self._copy(every, holes(every.parts)))
        passing, offers = self._with_arrow(node, test, [every], rolls=False), self.functions.offers(decision)

        def scalar(whole: Holdable, *held: Holdable) -> Outcomes:
            found = cast(Outcomes, offers.scalar(passing.scalar(listed.scalar(whole), *held)))
            return found._replace(values=[known_pool(cast("tuple[Value, ...]", part), 0) for part in found.values])

        whole = self.value(every.parts[0], place)
        helper, read = self._of_members(test, place, pooled=True)
        return Function("passing parts", scalar, decision.span, helper, costly=True), [whole, *read]

    def _draw(self, node: nodes.BuiltinCall, place: Place) -> Operand:
        count, deck, *weight = node.parts
        cards = deck.inner if type(deck) is nodes.Deferred else deck
        counted = not weight and count.literal == 1  # as its numpy form weighs it
        if any(each in self.facts.reading.recursive for each in weight) or (self.functions.counts and not counted):
            return self.whole(node, place)
        args = [self.value(count, place), self.value(cards, place)]
        if weight and type(arrow := weight[0]) is nodes.Arrow:
            function = self._with_arrow(node, arrow, [count, cards], rolls=True)
            function.detail, read = self._of_members(arrow, place)
            return self.writer.roll(function, *args, *read, pooled=True)
        hole, pool = holes([count, cards])
        copy = self._copy(node, [hole, nodes.Deferred(deck.span, pool)])
        return self.writer.roll(self.functions.of_copy("draw", copy, rolls=True), *args, pooled=True)
