"""Lowers the operators. A call that is only scaled and shifted passes through them unplayed."""

from __future__ import annotations

from functools import partial, reduce

from diceql.core import nodes
from diceql.core.nodes import Node
from diceql.core.reading import depth_at
from diceql.errors import Span
from diceql.runtime.flat.expressions import ZERO, Expressions
from diceql.runtime.flat.functions import holes
from diceql.runtime.flat.program import Function, Literal, Operand, Variable
from diceql.runtime.flat.writing import Affine, Place, Term
from diceql.values import operators, places
from diceql.values.plain import FALSE, UNTOUCHED, make_tuple
from diceql.values.record import named


class Operators(Expressions):
    def operation(self, node: Node, place: Place) -> Operand | Affine:
        span, prim = node.span, self.writer.prim
        if type(node) is nodes.Sum:
            return self._sum(node, place)
        if type(node) is nodes.Product:
            return self._product(node, place)
        if type(node) is nodes.Put:
            record = self.value(node.parts[0], place)
            for name, part in zip(
                node.symbols, node.parts[1:], strict=True
            ):  # each old value goes before the next roll
                function = Function("with", partial(places.with_fields, [name]), span, name)
                record = prim(function, record, self.value(part, place))
            return record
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
            return prim(
                Function("field", lambda whole: places.at(whole, node.place), span, node),
                *args,
                pooled=self.facts.stores,
            )
        assert isinstance(node, nodes.Operation)
        fields = tuple(node.symbols)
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
            numeric = other.literal is not None or isinstance(other, nodes.Sum | nodes.Product)
            if terms and symbol in ("==", "!=") and not numeric:
                continue  # text may be compared so, but has nothing taken from it
            if depth_at(dice) or (odds := self.functions.odds(dice)) is None:
                continue
            bound = self.value(other, place)
            for part, sign in terms:
                bound = self.operate("-" if sign == "+" else "+", bound, self.value(part, place), node.span)
            copy = nodes.Compare(node.span, [dice, *holes([other])], [symbol])
            return self.writer.roll(self.functions.of_copy("odds", copy, (symbol, odds), rolls=True), bound)
        return None
