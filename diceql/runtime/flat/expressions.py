"""Lowers what a node comes to, as an operand. Where control goes is for `lowering`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial, reduce
from typing import cast

from diceql.core import nodes
from diceql.core.nodes import Node, Pattern
from diceql.core.passes.recursion import Group
from diceql.core.reading import depth_at, has_result
from diceql.core.signatures import POOLED, Kind
from diceql.errors import Span
from diceql.runtime.environment import Holdable, taken_apart
from diceql.runtime.flat.functions import MOST_LAYOUTS, Functions, holes, slots_of
from diceql.runtime.flat.program import Block, Function, Literal, Operand, Outcomes, Return, Unsuited, Variable
from diceql.runtime.flat.writing import END, Affine, Lessons, Place, ReadAhead, Term, Writer, is_pooled, learn
from diceql.runtime.options import renamed
from diceql.values import operators, places
from diceql.values.plain import FALSE, TRUE, UNTOUCHED, Value, make_tuple, truth
from diceql.values.record import named

CONTROL = (nodes.Let, nodes.If, nodes.Table, nodes.Logic, nodes.Invoke, nodes.Named)
_OPERATORS = (nodes.Sum, nodes.Product, nodes.Power, nodes.Compare, nodes.Not, nodes.Joint, nodes.Put, nodes.Field)
_BY_VALUE = (Kind.TOTAL, Kind.NUMBER, Kind.FIXED, Kind.AMOUNT, Kind.FLAG, Kind.POOL, Kind.ANY)
_FIXED = (Kind.FIXED, Kind.AMOUNT, Kind.FLAG)
_MOST_INLINED = 2000  # steps, beyond which a function that needn't be written out is left to the evaluator
_FEW_LAYOUTS = 1000  # the evaluator may well do without listing a pool that is only read
ZERO, ONE = Literal(0), Literal(1)


def _is_call(node: Node, *names: str) -> bool:
    return type(node) is nodes.BuiltinCall and node.signature.name in names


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
    def waits(self, node: Node, place: Place) -> bool:
        """Whether it leads to a call or a decision that is a part of this game."""

    @abstractmethod
    def unfollowed(self, node: Node, place: Place) -> Exception:
        """For a node with a call of its own group in it, where no jump can make that call."""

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
            for leaf in self.taken_apart(self.writer.prim(function, whole), inner, span)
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
        if isinstance(node, _OPERATORS):
            return self._operation(node, place)
        if type(node) is nodes.BuiltinCall:
            return self._builtin(node, place, must_open)
        if not isinstance(node, CONTROL) or not (must_open or self._may_open(node, place)):
            return self.whole(node, place)
        at_once = must_open or node in self.lessons.opened or not self.rolls(node) or type(node) is nodes.Invoke
        if at_once or (waits and any(each.pooled for each in variables)):  # a pool seldom comes twice
            return self.joined(node, place)
        return self.whole(node, place, opens=node)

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

    def whole(self, node: Node, place: Place, opens: Node | None = None) -> Operand:
        """As one step, which the evaluator takes for each different set of the node's keys."""
        if self.calls_itself(node, place):
            raise self.unfollowed(node, place)
        read = [self.settled(place.slots[slot]) for slot in slots_of(node.uses)]
        rolls, pooled = self.rolls(node) and type(node) is not nodes.Deferred, node in self.facts.pooled
        only_read = self.functions.counts or node in self.only_read
        most = _FEW_LAYOUTS if only_read and not self.is_listable(node) else MOST_LAYOUTS
        keys = list(dict.fromkeys(self.keys(node, place)))
        function = self.functions.of_node(
            node, pooled or not has_result(node), rolls, len(keys), rolled=rolled_in(place), most=most
        )
        function.keys, function.opens, function.plays = len(keys), opens, node in self.facts.reading.recursive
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
            if part is not whole and not part.uses & ~whole.uses and self._is_straight(part):
                found = [self.value(part, place)]
            elif isinstance(part, nodes.Slot | nodes.Invoke) or type(whole) is nodes.Deferred:
                found = [place.slots[slot] for slot in slots_of(part.uses & whole.uses)]
            else:
                pending += part.parts
            yield from (each for each in found if isinstance(each, Variable))
        self.writer.lenient = lenient

    def _is_straight(self, node: Node) -> bool:
        if self.rolls(node) or node in self.facts.reading.recursive:
            return False
        if type(node) is nodes.BuiltinCall:
            return all(each.kind in _BY_VALUE for each, part in node.arguments if part) and all(
                map(self._is_straight, node.parts)
            )
        if isinstance(node, nodes.Held | nodes.Constant | nodes.Named):
            return True
        return isinstance(node, _OPERATORS) and all(map(self._is_straight, node.parts))

    def _is_worth_remembering(self, node: Node) -> bool:
        simple = all(isinstance(part, nodes.Held | nodes.Constant) for part in node.parts)
        pure = not self.rolls(node) and node not in self.facts.reading.recursive
        return pure and not (simple and type(node) is nodes.BuiltinCall) and not self._remembering

    def _remembered(self, node: Node, place: Place, pool: Variable) -> Operand:
        """All that is worked out from one pool alone is done once for each different pool."""
        own = Variable(pool.label, True)
        inner = place._replace(slots=tuple(own if each is pool else each for each in place.slots))
        with self._helper(own) as start:
            self.writer.leave(Return((self.value(node, inner),)))
        function = Function("apply", _no_scalar, node.span, start, costly=True)
        return self.writer.prim(function, pool, pooled=node in self.facts.pooled)

    @contextmanager
    def _helper(self, *parameters: Variable) -> Iterator[Block]:
        writer, outside = self.writer, (self.writer.block, self.writer.lenient, self.writer.branched, self._remembering)
        writer.block, writer.lenient, self._remembering = Block(parameters), False, True
        self.helpers.append(writer.block)
        yield writer.block
        writer.block, writer.lenient, writer.branched, self._remembering = outside

    def _operation(self, node: Node, place: Place) -> Operand | Affine:
        span, prim = node.span, self.writer.prim
        if type(node) is nodes.Sum:
            return self._sum(node, place)
        if type(node) is nodes.Product:
            return self._product(node, place)
        if type(node) is nodes.Compare and (test := self._odds(node, place)):
            return test
        args = [self.value(part, place) for part in node.parts]
        if type(node) is nodes.Compare:
            if len(args) == 2:
                return self.operate(node.symbols[0], args[0], args[1], span)
            copy = nodes.Compare(span, holes(node.parts), node.symbols)
            return prim(self.functions.of_copy("chain", copy, node.symbols), *args)
        if type(node) is nodes.Power:
            return reduce(lambda exponent, base: self.operate("^", base, exponent, span), reversed(args))
        if type(node) is nodes.Not:
            return self.operate("==", self.truth(args[0], node.parts[0].span, '"not"'), Literal(FALSE), span)
        if type(node) is nodes.Field:
            return prim(Function("field", lambda whole: places.at(whole, node.place), span, node), *args)
        assert isinstance(node, nodes.Operation)
        fields = tuple(node.symbols)
        if type(node) is nodes.Put:
            return prim(Function("with", partial(places.with_fields, fields), span, fields), *args)
        return prim(Function("tuple", lambda *values: make_tuple(named(fields, values)), span, fields), *args)

    def _gathered(self, node: nodes.Sum, place: Place) -> list[tuple[Node, str]]:
        """The terms of a sum. Its rolls that read nothing are one last term, so that their ways merge."""
        terms = [
            (each, symbol) for part, symbol in zip(node.parts, node.symbols, strict=True) for each in self._apart(part)
        ]
        fixed = [
            each for each in terms if not (each[0].uses or self.waits(each[0], place) or type(each[0]) is nodes.Joint)
        ]
        if not any(self.rolls(part) for part, _ in fixed):
            return terms
        gathered = nodes.Sum(fixed[0][0].span.through(fixed[-1][0].span), *zip(*fixed, strict=True))
        return [*(each for each in terms if each not in fixed), (gathered, "+")]

    def _apart(self, term: Node) -> list[Node]:
        """A tuple of several rolls is added a roll at a time, so that the worlds can merge in between."""
        rolls = list(filter(self.rolls, term.parts))
        if type(term) is not nodes.Joint or len(rolls) < 2 or term in self.facts.reading.recursive or term.uses:
            return [term]
        nothing, found = nodes.Constant(term.span, UNTOUCHED), list[Node]()
        for roll in rolls:
            own = (part if part is roll or not (found or part in rolls) else nothing for part in term.parts)
            found.append(nodes.Joint(term.span, list(own), term.symbols))
        return found

    def _sum(self, node: nodes.Sum, place: Place) -> Operand | Affine:
        terms: dict[Term, Operand] = {}
        total: Operand | None = None
        for part, symbol in self._gathered(node, place) if len(node.parts) > 1 else [(node.parts[0], node.symbols[0])]:
            found = self.affine(part, place)
            for term, scale in found.terms.items() if isinstance(found, Affine) else ():
                terms[term] = self.operate(symbol, terms.get(term, ZERO), scale, node.span)
            if added := found.shift if isinstance(found, Affine) else found:
                if total:
                    total = self.operate(symbol, total, added, node.span)
                else:
                    total = self._negated(added, part.span) if symbol == "-" else added
        if terms:
            return Affine(terms, total, node)
        assert total
        alone = len(node.parts) == 1 and node.symbols[0] == "+"  # it makes a truth a number
        return self._negated(self._negated(total, node.span), node.span) if alone else total

    def _negated(self, operand: Operand, span: Span) -> Operand:
        return self.writer.prim(Function("negated", operators.negate, span), operand)

    def _product(self, node: nodes.Product, place: Place) -> Operand | Affine:
        left = self.affine(node.parts[0], place)
        for symbol, part in zip(node.symbols, node.parts[1:], strict=True):
            right, span = self.affine(part, place), node.span.through(part.span)
            if symbol == "*" and isinstance(right, Affine):
                left, right = right, left
            factor = self.settled(right)
            if isinstance(left, Affine) and symbol in ("*", "/"):
                terms = {term: self.operate(symbol, scale, factor, span) for term, scale in left.terms.items()}
                left = Affine(terms, left.shift and self.operate(symbol, left.shift, factor, span), node)
            else:
                left = self.operate(symbol, self.settled(left), factor, span)
        return left

    def _odds(self, node: nodes.Compare, place: Place) -> Operand | None:
        """A roll that is only compared with something has two outcomes, however many faces it has."""
        if len(node.parts) > 2 or self.waits(node, place) or not self.rolls(node):
            return None
        (left, right), (written,) = node.parts, node.symbols
        for side, other, symbol in ((left, right, written), (right, left, operators.MIRRORED[written])):
            *terms, (dice, _) = self._gathered(side, place) if type(side) is nodes.Sum else [(side, "+")]
            sized = type(dice) is nodes.Dice and type(dice.die) is nodes.SizedDie and len(dice.parts) == 1
            sized = sized and not terms and type(side) is nodes.Dice and not self.rolls(dice.parts[0])
            if not self.rolls(dice) or (dice.uses and not sized) or not (terms or other.uses or sized):
                continue
            if sized:
                size = dice.parts[0].parts[0]
                hole, bound_hole = holes([size, other])
                roll: Node = nodes.Dice(dice.span, None, nodes.SizedDie(dice.span, hole), ())
                copy = nodes.Compare(node.span, [roll, bound_hole], [symbol])
                function = self.functions.of_copy("die odds", copy, symbol, rolls=True)
                sides = self.value(size, place)
                function.decided = isinstance(sides, Variable)
                return self.writer.roll(function, sides, self.value(other, place))
            if depth_at(dice) or (odds := self.functions.odds(dice)) is None:
                continue
            bound = self.value(other, place)
            for part, sign in terms:
                bound = self.operate("-" if sign == "+" else "+", bound, self.value(part, place), node.span)
            copy = nodes.Compare(node.span, [dice, *holes([other])], [symbol])
            return self.writer.roll(self.functions.of_copy("odds", copy, (symbol, odds), rolls=True), bound)
        return None

    def is_listable(self, node: Node) -> bool:
        """Whether a pool has no more ways to lie than the hands that are drawn for it."""
        if type(node) is nodes.RangePool:
            return not node.uses
        if type(node) is nodes.BuiltinCall and (node.signature.diceless or _is_call(node, "draw")):
            pools = (part for each, part in node.arguments if part and each.kind in POOLED)
            arrows = (part for part in node.parts if type(part) is nodes.Arrow)
            return all(map(self.is_listable, pools)) and not any(map(self.rolls, arrows))
        return self.is_listable(node.inner) if type(node) is nodes.Deferred else not self.rolls(node)

    def _builtin(self, node: nodes.BuiltinCall, place: Place, must_open: bool) -> Operand:
        name, arguments = node.signature.name, [(each, part) for each, part in node.arguments if part]
        if not (self.is_listable(node) or (name == "pool" and node in self.facts.pooled)):
            return self.whole(node, place)
        lists = name != "draw" and any(each.kind in POOLED and self.rolls(part) for each, part in arguments)
        if lists and not (must_open or node in self.lessons.opened):
            return self.whole(node, place, opens=node)
        if name == "draw":
            return self._draw(node, place)
        if name in ("count", "filter") and len(arguments) == 2 and not self.rolls(node.parts[1]):
            return self._sifted(node, place)
        if not node.signature.diceless or any(
            each.kind not in _BY_VALUE or (each.kind in _FIXED and self.rolls(part)) for each, part in arguments
        ):
            return self.whole(node, place)
        if name in ("floor", "ceil") and type(ratio := node.parts[0]) is nodes.Product and list(ratio.symbols) == ["/"]:
            top, bottom = (self.value(part, place) for part in ratio.parts)
            copy = self._copy(node, [nodes.Product(ratio.span, holes(ratio.parts), "/")])
            return self.writer.prim(self.functions.of_copy(f"{name} of ratio", copy), top, bottom)
        args = [self.value(part, place) for part in node.parts]
        function = self.functions.of_copy(name, self._copy(node, holes(node.parts)))
        return self.writer.prim(function, *args, pooled=not node.signature.plain and name not in _READINGS)

    def _copy(self, node: nodes.BuiltinCall, parts: Sequence[Node]) -> Node:
        new = iter(parts)
        return nodes.BuiltinCall(
            node.span, node.signature, [(each, part and next(new)) for each, part in node.arguments]
        )

    def _of_members(self, arrow: nodes.Arrow, place: Place) -> tuple[Block, list[Operand]]:
        """The arrow as a program that takes a member and then these operands."""
        read = {slot: self.settled(place.slots[slot]) for slot in slots_of(arrow.uses)}
        own = {slot: Variable("", is_pooled(each)) for slot, each in read.items()}
        inner = Place(tuple(own.get(slot, ZERO) for slot in range(arrow.depth)), {}, place.routine, Block())
        with self._helper(member := Variable(), *own.values()) as start:
            inner = inner.holding(*self.taken_apart(member, arrow.pattern, arrow.span))
            self.writer.leave(Return((self.total(self.value(arrow.body, inner), arrow.span),)))
        return start, list(read.values())

    def _with_arrow(self, node: nodes.BuiltinCall, arrow: nodes.Arrow, parts: Sequence[Node], rolls: bool) -> Function:
        """It takes the slots that the arrow reads, after the other parts. A copy of the arrow finds them in place."""
        read, depth = slots_of(arrow.uses), arrow.depth

        def scalar(*args: Holdable) -> Holdable | Outcomes:
            slots: list[Holdable] = [0] * depth
            for slot, value in zip(read, args[len(parts) :], strict=True):
                slots[slot] = value
            given: list[Node] = [
                nodes.Constant(part.span, cast(Value, each)) for part, each in zip(parts, args, strict=False)
            ]
            given[-1] = nodes.Deferred(node.span, given[-1]) if rolls else given[-1]
            run = self.functions.outcomes if rolls else self.functions.value
            return run(self._copy(node, [*given, arrow]), slots, True)

        return Function(f"{node.signature.name} by", scalar, node.span, costly=True)

    def _sifted(self, node: nodes.BuiltinCall, place: Place) -> Operand:
        (pool, test), pooled = node.parts, node.signature.name == "filter"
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


_READINGS = ("sum", "count")


def _no_scalar(*_: Holdable) -> Holdable:
    raise Unsuited
