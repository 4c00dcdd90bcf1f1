"""Lowers the dice, hands and pools of a trial that are too large to list: they are played a member at a time."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import takewhile
from typing import NamedTuple, cast

from diceql.core import nodes
from diceql.core.nodes import Node
from diceql.core.reading import depth_at
from diceql.core.signatures import Kind
from diceql.errors import Span
from diceql.kernels.sums import Uniform
from diceql.kernels.weights import require_table
from diceql.pools.trees import Pool, known_pool
from diceql.runtime.environment import Env, Holdable, unstowed
from diceql.runtime.flat.expressions import BY_VALUE, ONE, ZERO
from diceql.runtime.flat.functions import holes, in_slots, slots_of
from diceql.runtime.flat.looping import place_by_place, rolling_arrow
from diceql.runtime.flat.program import Block, Function, Jump, Operand, Return, Variable
from diceql.runtime.flat.writing import Affine, Place
from diceql.runtime.machine import Die, finished
from diceql.runtime.rules.declare import SIGNATURES, require_pools
from diceql.runtime.rules.dice import die_of
from diceql.runtime.simulation.calls import no_scalar
from diceql.runtime.simulation.lowering import TrialLowering
from diceql.values.plain import whole

_MOST_LISTED = 300  # dice, whose table is worth a try
_KEEPS = {"kh": "highest", "kl": "lowest", "dh": "drop_highest", "dl": "drop_lowest"}


class Each(NamedTuple):
    """The detail of a step that plays a small program for each member of a pool, or so many times."""

    start: Block
    sums: bool  # it gives the total of the results, and not a pool of them


class DiceLowering(TrialLowering):
    def rolls(self, node: Node) -> bool:
        return type(node) is nodes.Dice or super().rolls(node)

    def opened(self, node: Node, place: Place) -> Operand | Affine:
        added = type(node) is nodes.BuiltinCall and node.signature.name == "sum" and _makes_members(node.parts[0])
        node, sums = (node.parts[0], True) if added else (node, node not in self.facts.pooled)
        if type(node) is nodes.Dice:
            return self._dice(node, place, sums)
        if type(node) is not nodes.BuiltinCall:
            return super().opened(node, place)
        name, last = node.signature.name, node.parts[-1]
        if name == "repeat" and type(last) is nodes.Deferred:
            count = self._whole_number(self.value(node.parts[0], place), "a number of rolls", node.parts[0].span)
            return self._members(node, place, count, count, last.inner, sums, added)
        if arrow := rolling_arrow(self, node):
            return self._mapped(node, arrow, place, sums, added) if name == "map" else self._folded(node, place)
        if name == "rolled":  # one table for each way to roll, wherever it is kept
            return self._table_given(node, self.value(last, place), place)
        if name == "iterate" and type(last) is nodes.Arrow:
            return self._iterate(node, last, place)
        if name == "draw" and (hand := self._deal(node, place)):
            return hand
        return self._of_values(node, place) if node.signature.diceless else self.whole(node, place)

    def image(self, arrow: nodes.Arrow, inside: Place) -> Operand:
        """Apart, so that its branches split and join only the columns that it reads."""
        if arrow.body in self.facts.reading.recursive:
            return super().image(arrow, inside)
        with self.part_of_trial(arrow.body.uses, inside) as (start, inner, read):
            self.writer.leave(Return((super().image(arrow, inner),)))
        return self.writer.prim(Function("apart", no_scalar, arrow.span, start, costly=True), *read)

    def _mapped(self, node: nodes.BuiltinCall, arrow: nodes.Arrow, place: Place, sums: bool, added: bool) -> Operand:
        over = self.value(node.parts[0], place)

        def members() -> Operand:
            pool = self._pool(node, node.parts[0], over)
            count = self.writer.prim(Function("members", _members_to_play, node.span), pool)
            return self._members(node, place, pool, count, arrow, sums, added)

        return place_by_place(
            self, node, over, place, members, lambda found: self._call_of("sum", node.span, found) if added else found
        )

    def _folded(self, node: nodes.BuiltinCall, place: Place) -> Operand:
        over = self.value(node.parts[0], place)
        return place_by_place(self, node, over, place, partial(self._table_given, node, over, place))

    def _table_given(self, node: nodes.BuiltinCall, first: Operand, place: Place) -> Operand:
        """The call by its table, with a first argument that has been rolled already."""
        return self.by_table(
            node, place, self.solver.table, [first], lambda each: self._copy(node, [each, *node.parts[1:]])
        )

    def _of_values(self, node: nodes.BuiltinCall, place: Place) -> Operand:
        """A built-in that rolls nothing itself is given what its arguments have rolled."""
        arguments = [(each, part) for each, part in node.arguments if part]
        if any(each.kind in (Kind.FIXED, Kind.AMOUNT, Kind.FLAG) and self.rolls(part) for each, part in arguments):
            return self.whole(node, place)  # which says what is wrong
        test = node.parts[1] if node.signature.name in ("count", "filter") and len(arguments) == 2 else None
        if test and not (self.rolls(test) or type(test) is nodes.SetTest or test in self.facts.reading.recursive):
            return self._sifted(node, place)
        if all(each.kind in BY_VALUE for each, _ in arguments):
            return self.builtin(node, place, must_open=True)
        strict = [index for index, (each, _) in enumerate(arguments) if each.kind in BY_VALUE]

        def written(*given: Node) -> Node:
            parts = dict(zip(strict, given, strict=True))
            return self._copy(node, [parts.get(index, part) for index, part in enumerate(node.parts)])

        given = [self.value(node.parts[index], place) for index in strict]
        return self.by_table(node, place, self.solver.table, given, written)

    def _pool(self, node: nodes.BuiltinCall, part: Node, found: Operand) -> Operand:
        """With the error that the built-in gives for a single value."""
        return self.writer.prim(
            Function("pool only", partial(_pool_only, node.signature.name, part.span), part.span), found, pooled=True
        )

    def _whole_number(self, found: Operand, what: str, span: Span) -> Operand:
        return self.writer.prim(Function("amount", lambda value: whole(value, what, 0), span), found)

    def _call_of(self, name: str, span: Span, *args: Operand) -> Operand:
        signature, given = SIGNATURES[name], holes([nodes.Constant(span, 0)] * len(args))
        parts = [*given, *[None] * (len(signature.parameters) - len(args))]
        copy = nodes.BuiltinCall(span, signature, list(zip(signature.parameters, parts, strict=True)))
        return self.writer.prim(self.functions.of_copy(name, copy), *args, pooled=name != "count")

    def _each(self, over: Operand, body: Node, place: Place, sums: bool) -> Operand:
        """`over` has at least one member."""
        member = [Variable()] if type(body) is nodes.Arrow else []
        with self.part_of_trial(body.uses, place, *member) as (start, inner, read):
            if type(body) is nodes.Arrow:
                inner = inner.at_depth(body.depth).holding(*self.taken_apart(member[0], body.pattern, body.span))
                found = self.total(self.value(body.body, inner), body.span)
            else:
                found = self.value(body, inner)
            self.writer.leave(Return((found,)))
        function = Function("each", no_scalar, body.span, Each(start, sums), costly=True)
        return self.writer.prim(function, over, *read, pooled=not sums)

    def _members(
        self, node: nodes.BuiltinCall, place: Place, over: Operand, count: Operand, body: Node, sums: bool, added: bool
    ) -> Operand:
        def none() -> Operand:
            found = self._table_given(node, over, place)
            found = self._call_of("sum", node.span, found) if added else found
            return self.total(found, node.span) if sums else found

        return self.either(
            self.operate("==", count, ZERO, node.span), none, lambda: self._each(over, body, place, sums)
        )

    def _dice(self, node: nodes.Dice, place: Place, sums: bool) -> Operand:
        own = list(takewhile(lambda each: each.name not in _KEEPS, node.modifiers))
        keeps, numbers = node.modifiers[len(own) :], [each.number for each in node.modifiers if each.number]
        if node.count is None and not node.modifiers and sums and (face := self._face(node, place)):
            return face
        if any(each.name not in _KEEPS for each in keeps) or any(map(self.rolls, numbers)) or not (node.count or keeps):
            found = self.whole(node, place)
            return self.total(found, node.span) if sums else found
        count = (
            self._whole_number(self.value(node.count, place), "a number of dice", node.count.span)
            if node.count
            else ONE
        )

        def table(copy: Node, slots: Sequence[Holdable], pooled: bool) -> object:
            if not (dice := copy.parts[0].literal):  # none can't be played one by one
                return self.solver.answer(copy, slots, pooled)
            return self.solver.table(copy, slots, pooled) if dice <= _MOST_LISTED else self.solver.unlisted(copy, slots)

        def one_by_one() -> Operand:
            one = nodes.Dice(node.span, None, node.die, own)
            self.solver.pooled.update(
                [one] * (any(each.name in ("!", "!p") for each in own) and (bool(keeps) or not sums))
            )
            found = self._each(count, one, place, sums and not keeps)
            for span, name, _, number in keeps:
                amount = (
                    self._whole_number(self.value(number, place), "the number of dice to keep or drop", span)
                    if number
                    else ONE
                )
                found = self._call_of(_KEEPS[name], span, found, amount)
            return found

        whole_node = node if node in self.facts.pooled and not sums else nodes.Dice(node.span, None, node.die, ())
        listed = self.by_table(
            whole_node, place, table, [count], lambda each: nodes.Dice(node.span, each, node.die, node.modifiers)
        )
        found = self.or_else(listed, one_by_one, node)
        return self.total(found, node.span) if sums else found

    def _die(self, die: nodes.DieNode, read: Sequence[Holdable], dice: Span) -> Die:
        env = Env(tuple(in_slots(slots_of(die.uses), read, max(depth_at(die), die.uses.bit_length()))))
        return self.machine.run(die_of(self.machine, die, env, dice), die)

    def _face(self, node: nodes.Dice, place: Place) -> Operand | None:
        """Of one die with numbered faces."""
        die, read = node.die, slots_of(node.die.uses)
        if type(die) is nodes.ListedDie or self.rolls(die):
            return None

        def ends(*args: Holdable) -> Holdable:
            return tuple(cast(Uniform, self._die(die, args, node.span)))

        found = self.writer.prim(Function("ends", ends, die.span), *(self.settled(place.slots[slot]) for slot in read))
        return self.writer.prim(Function("face", no_scalar, die.span, costly=True), found)

    def _deal(self, node: nodes.BuiltinCall, place: Place) -> Operand | None:
        count, deck, *weight = node.parts
        cards = deck.inner if type(deck) is nodes.Deferred else deck
        while isinstance(cards, nodes.Tagged | nodes.Noted | nodes.Named):
            cards = cards.inner
        countless = type(cards) is nodes.Dice and cards.count is None and not cards.modifiers
        if weight or type(deck) is not nodes.Deferred or type(cards) is nodes.DieParameter:
            return None
        size = self._whole_number(self.value(count, place), "a number to draw", count.span)
        if countless and type(cards) is nodes.Dice:
            die, read = cards.die, slots_of(cards.die.uses)

            def listed(*args: Holdable) -> Holdable:
                machine = self.solver.machine
                faces = machine.run(finished(machine.deck(self._die(die, args, cards.span))), die)
                require_table(faces.total / 4, 0, machine.budget)
                return known_pool(Counter(faces.table).elements())

            args = (self.settled(place.slots[slot]) for slot in read)
            pool = self.writer.prim(Function("deck", listed, die.span), *args, pooled=True)
        else:
            pool = self._pool(node, deck, self.value(deck.inner, place))
        return self.writer.prim(Function("deal", no_scalar, node.span, costly=True), size, pool, pooled=True)

    def _iterate(self, node: nodes.BuiltinCall, step: nodes.Arrow, place: Place) -> Operand:
        pooled, span = step.body in self.facts.pooled, node.span

        def held(found: Operand) -> Operand:
            return found if pooled else self.total(found, span)

        steps = self._whole_number(self.value(node.parts[0], place), "a number of steps", node.parts[0].span)
        head = Block((left := Variable(), state := Variable("", pooled)))
        self.writer.leave(Jump((steps, held(self.value(node.parts[1], place))), (head,)))
        self.writer.block = head
        done, going = self.writer.branches(self.operate(">", left, ZERO, span), 2)
        assert done and going
        self.writer.block = going
        inner = place.at_depth(step.depth).holding(*self.taken_apart(state, step.pattern, step.span))
        following = held(self.value(step.body, inner))
        self.writer.leave(Jump((self.operate("-", left, ONE, span), following), (head,)))
        self.writer.block = done
        return state


def _makes_members(node: Node) -> bool:
    call = type(node) is nodes.BuiltinCall and node.signature.name
    return type(node) is nodes.Dice or call == "repeat" or (call == "map" and type(node.parts[1]) is nodes.Arrow)


def _pool_only(function: str, span: Span, value: Holdable) -> Holdable:
    return cast(Pool, require_pools(unstowed(value), function, span, lists=function == "map"))


def _members_to_play(over: Holdable) -> Holdable:
    return len(over.values) if type(over) is Pool else 0
