"""Writes the Python for an expression.

Where the kinds of the operands are known, numbers and sequences are handled in line. All else calls `Operators`, which
gives every operation its meaning. The value at depth 2 of the expression's stack may use the local `n2` if it is a
number, or else `t[2]`, where the ledger can see it.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from types import GeneratorType
from typing import NamedTuple

from diceql.anydice import numbers
from diceql.anydice.compiling.listing import Listing
from diceql.anydice.syntax import nodes
from diceql.anydice.values.builtins import Builtin
from diceql.anydice.values.kinds import EMPTY, Die
from diceql.anydice.values.ledger import SHORT
from diceql.anydice.values.operators import Operators
from diceql.limits import Budget

Kinds = dict[str, type | None]  # the variables that are certainly set: int, tuple, Die, or None if that varies

_LONGEST_INLINE = 120  # characters; this bounds the nesting that Python's own parser meets
_SCAN = 16  # the effort of a step that may go through a long sequence
_PYTHON_COMPARISONS = {operator: "==" if operator == "=" else operator for operator in numbers.COMPARISONS}
_CONVERSIONS: dict[tuple[type, str], str] = {(int, "s"): "({},)", (tuple, "n"): "sum({})"}
_MIRRORED = {"=": "=", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}


class Operand(NamedTuple):
    """Python for a value. Evaluating it can't fail and changes nothing, so it may wait until it is needed."""

    code: str
    kind: type | None
    test: str = ""  # quicker code for whether the value is other than 0
    members: tuple[int, ...] | None = None  # where the value is known now: its elements, or the number alone
    simple: bool = False  # cheap enough to evaluate twice
    grown: bool = False  # a number that the ledger has yet to see

    @property
    def literal(self) -> int | None:
        return self.members[0] if self.members and self.kind is int else None


def runtime(operators: Operators) -> dict[str, object]:
    """The names that the code of expressions uses."""
    budget, ledger = operators.ledger.budget, operators.ledger
    methods: tuple[str, ...] = ("at", "binary", "invert", "join", "length", "negate", "pick", "range", "repeat", "roll")
    methods += ("condition", "loop_values")
    return {
        **{name: getattr(operators, name) for name in methods},
        **{function.__name__: function for function in (len, max, min, sum, type, numbers.divide)},
        "operators": operators,
        "hold_number": ledger.number,
        "hold_sequence": ledger.sequence,
        "tally": _tally,
        "activations": ledger.activations,
        "v": ledger.variables,
        "tick": budget.tick,
        "EMPTY": EMPTY,
        "Pending": GeneratorType,
    }


def _tally(sequence: tuple[int, ...], least: int) -> int:
    count = 0
    for number in sequence:
        if number >= least:
            count += 1
    return count


class ExpressionCompiler:
    def __init__(
        self,
        slot_of: Callable[[str], int],
        builtins: Mapping[nodes.Shape, Builtin],
        listing: Listing,
        kinds: Kinds,
        budget: Budget,
    ) -> None:
        """`builtins` are those that a call certainly reaches, with depth to spare."""
        self.listing = listing
        self.kinds = kinds
        self.constants: list[object] = []
        self._slot_of = slot_of
        self._builtins = builtins
        self._budget = budget
        self._depth = 0  # of the value that the current step makes
        self._span = listing.spans[0]

    def constant(self, value: object) -> str:
        self.constants.append(value)
        return f"k[{len(self.constants) - 1}]"

    def value(self, expression: nodes.Expression) -> Operand:
        """For a value that will be kept."""
        return self._settled(self.operand(expression))

    def operand(self, expression: nodes.Expression) -> Operand:
        stack: list[Operand] = []
        for step in expression.steps:
            self._budget.tick()
            self.listing.check_time_if_due(step.span)
            self._depth = len(stack) - _operand_count(step)
            self._span = step.span
            result = self._step(step, stack[self._depth :])
            # Later steps reuse the locals above this depth, so code that reads one can't wait.
            if len(result.code) > _LONGEST_INLINE or any(
                _place(self._depth + 1, kind) in result.code for kind in (int, None)
            ):
                result = self._stored(result)
            stack[self._depth :] = [result]
        return stack[0]

    def _step(self, step: nodes.Step, operands: list[Operand]) -> Operand:
        match step:
            case nodes.Number(value=value):
                return self._number(value)
            case nodes.Variable(name=name) if name in self.kinds:
                return Operand(f"v[{self._slot_of(name)}]", self.kinds[name], simple=True)
            case nodes.Variable(name=name):
                return self._computed(f"read({self.constant(name)})", None, effort=1)
            case nodes.Prefix(operator=operator):
                return self._prefix(operator, *operands)
            case nodes.Binary(operator=operator):
                return self._binary(operator, *operands)
            case nodes.Range():
                return self._range(*operands)
            case nodes.Repeat():
                return self._called("repeat", operands, tuple)
            case nodes.Sequence():
                return self._sequence(operands)
            case nodes.Invocation():
                return self._call(step, operands)

    def _number(self, value: int) -> Operand:
        if value.bit_length() > 60:
            return self._computed(f"hold_number({self.constant(value)})", int, effort=1)
        return Operand(f"({value})" if value < 0 else str(value), int, members=(value,), simple=True)

    def _prefix(self, operator: str, a: Operand) -> Operand:
        if operator == "+":
            return a
        if operator == "d":
            return self._called("roll", [self._number(1), self._settled(a)], Die)
        if operator == "#":
            return Operand(f"len({a.code})", int) if a.kind is tuple else self._called("length", [a], int)
        if a.kind not in (int, tuple):
            return self._called("negate" if operator == "-" else "invert", [a], a.kind)
        a = self._summed(a)
        if operator == "!":
            return _truth(f"not {a.test or a.code}")
        return Operand(f"(-{a.code})", int, grown=True) if a.literal is None else self._number(-a.literal)

    def _binary(self, operator: str, a: Operand, b: Operand) -> Operand:
        if operator == "d":
            return self._called("roll", [a, b], Die)
        if operator == "@":
            return self._position(a, b)
        diceless = a.kind in (int, tuple) and b.kind in (int, tuple)
        if not diceless or operator == "^":
            kind = int if diceless else Die if Die in (a.kind, b.kind) else None
            return self._called("binary", [a, b], kind, first=repr(operator))
        if operator in _PYTHON_COMPARISONS:
            return self._comparison(operator, a, b)
        return self._arithmetic(operator, self._summed(a), self._summed(b, 1))

    def _arithmetic(self, operator: str, a: Operand, b: Operand) -> Operand:
        if a.literal is not None and b.literal is not None:
            return self._number(numbers.ARITHMETIC[operator](a.literal, b.literal))
        if operator in "&|":
            return _truth(f"{a.test or a.code} {'and' if operator == '&' else 'or'} {b.test or b.code}")
        if operator in "+-":
            return Operand(f"({a.code} {operator} {b.code})", int, grown=True)
        if operator == "/":
            self.listing.effort += 1
            return Operand(f"divide({a.code}, {b.code})", int, grown=True)
        return self._settled(Operand(f"({a.code} * {b.code})", int, grown=True))

    def _comparison(self, operator: str, a: Operand, b: Operand) -> Operand:
        if a.kind is b.kind:
            truth = _truth(f"{a.code} {_PYTHON_COMPARISONS[operator]} {b.code}")
            return truth if a.kind is int else self._computed(truth.code, int, _SCAN)
        if a.kind is int:
            operator, a, b = _MIRRORED[operator], b, a
        least = f"{b.code} + 1" if operator in (">", "<=") else b.code
        count = f"{a.code}.count({b.code})" if operator in ("=", "!=") else f"tally({a.code}, {least})"
        return self._computed(count if operator in ("=", ">=", ">") else f"len({a.code}) - {count}", int, _SCAN)

    def _position(self, a: Operand, b: Operand) -> Operand:
        if a.kind is tuple and b.kind is tuple:
            return self._called("pick", [a, b], int)._replace(grown=True)
        if a.kind is not int or b.kind is not tuple:
            return self._called("at", [a, b], int if b.kind is tuple else b.kind)
        a, b = self._simple(a), self._simple(b, 1)
        if a.literal is not None and a.literal > 0:
            return self._computed(f"{b.code}[{a.literal - 1}] if len({b.code}) >= {a.code} else 0", int, effort=1)
        return self._computed(f"{b.code}[{a.code} - 1] if 0 < {a.code} <= len({b.code}) else 0", int, effort=1)

    def _range(self, first: Operand, last: Operand) -> Operand:
        if first.literal is None or last.literal is None or last.literal - first.literal >= SHORT:
            return self._called("range", [first, last], tuple)
        return self._known_sequence(tuple(range(first.literal, last.literal + 1)))

    def _known_sequence(self, members: tuple[int, ...]) -> Operand:
        return Operand(self.constant(members), tuple, members=members, simple=True)

    def _sequence(self, items: list[Operand]) -> Operand:
        if all(item.members is not None for item in items):
            return self._known_sequence(tuple(member for item in items for member in item.members or ()))
        items = self._all_settled(items)
        kinds = [item.kind for item in items]
        if kinds == [tuple]:
            return items[0]
        if set(kinds) == {int}:
            code = "(" + "".join([f"{item.code}, " for item in items]) + ")"
        elif len(items) == 2 and set(kinds) <= {int, tuple}:
            code = " + ".join(item.code if item.kind is tuple else f"({item.code},)" for item in items)
        else:
            return self._called("join", items, tuple)
        result = self._computed(code, tuple, effort=1)
        self.listing.write(f"if len({result.code}) > {SHORT}: hold_sequence({result.code})", self._span)
        return result

    def _call(self, call: nodes.Invocation, arguments: list[Operand]) -> Operand:
        arguments = self._all_settled(arguments)
        builtin = self._builtins.get(call.shape)
        if builtin and (result := self._builtin_in_line(builtin, arguments)):
            return result
        listed = "".join([f"{argument.code}, " for argument in arguments])
        self.listing.write(f"w = call({self.constant(call)}, ({listed}))", self._span)
        return self._computed("(yield w) if type(w) is Pending else w", None, effort=0)

    def _builtin_in_line(self, builtin: Builtin, arguments: list[Operand]) -> Operand | None:
        kinds = tuple(argument.kind for argument in arguments)
        if kinds in builtin.inline:
            code = builtin.inline[kinds].format(*[argument.code for argument in arguments])
            return self._computed(code, int, effort=_SCAN if tuple in kinds else 1)
        codes = ["operators"]
        for argument, (_, type_) in zip(arguments, builtin.parameters, strict=True):
            if argument.kind is None or (argument.kind is Die) != (type_ == "d"):
                return None
            codes.append(_CONVERSIONS.get((argument.kind, type_), "{}").format(argument.code))
        return self._computed(f"{self.constant(builtin.body)}({', '.join(codes)})", builtin.gives, 2 * _SCAN)

    def _summed(self, operand: Operand, offset: int = 0) -> Operand:
        if operand.kind is int:
            return operand
        return self._computed(f"sum({operand.code})", int, _SCAN, offset)._replace(grown=True)

    def _called(self, name: str, operands: list[Operand], kind: type | None, first: str = "") -> Operand:
        codes = [operand.code for operand in self._all_settled(operands)]
        return self._computed(f"{name}({', '.join([first, *codes] if first else codes)})", kind, _SCAN)

    def _computed(self, code: str, kind: type | None, effort: int, offset: int = 0) -> Operand:
        local = _place(self._depth + offset, kind)
        self.listing.write(f"{local} = {code}", self._span, effort)
        return Operand(local, kind, simple=True)

    def _stored(self, operand: Operand, offset: int = 0) -> Operand:
        return self._computed(operand.code, operand.kind, 1, offset)._replace(grown=operand.grown)

    def _simple(self, operand: Operand, offset: int = 0) -> Operand:
        return operand if operand.simple else self._stored(operand, offset)

    def _settled(self, operand: Operand, offset: int = 0) -> Operand:
        if not operand.grown:
            return operand
        local = self._simple(operand, offset).code
        self.listing.write(f"if {local}.bit_length() > {numbers.SMALL_BITS}: hold_number({local})", self._span)
        return Operand(local, int, simple=True)

    def _all_settled(self, operands: list[Operand]) -> list[Operand]:
        return [self._settled(operand, offset) for offset, operand in enumerate(operands)]


def _place(depth: int, kind: type | None) -> str:
    return f"n{depth}" if kind is int else f"t[{depth}]"


def _truth(test: str) -> Operand:
    return Operand(f"(1 if {test} else 0)", int, test=f"({test})")


def _operand_count(step: nodes.Step) -> int:
    match step:
        case nodes.Number() | nodes.Variable():
            return 0
        case nodes.Prefix():
            return 1
        case nodes.Sequence(items=count) | nodes.Invocation(arguments=count):
            return count
    return 2
