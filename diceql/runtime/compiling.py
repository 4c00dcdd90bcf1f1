"""Nodes that roll no dice, written out as Python functions once they have been met often enough to repay that.

Whole numbers are worked inline, and all else by the same operators as the rules use. A function that meets anything
wrong gives up, and the rules then find the error and its place. No text of the program enters the Python source.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple, cast

from diceql.core import nodes
from diceql.core.nodes import Node, Pattern, below, width
from diceql.errors import DiceError, LimitError
from diceql.runtime.environment import Slots, answer_to, taken_apart
from diceql.runtime.forms import Waiting
from diceql.runtime.machine import Machine, Result
from diceql.values import lifted, operators, places
from diceql.values.plain import FALSE, TRUE, Value, comparable, make_tuple, truth
from diceql.values.record import named

Compiled = Callable[[Slots], Result | None]  # None: the rules must do this one
_WAITS = Callable[[nodes.Invoke, Slots, int], Waiting]
_HOT = 12  # evaluations by the rules cost about as much as compiling does
_MOST_NODES, _MOST_NESTING = 1500, 25  # with calls written out; the second keeps within what Python can parse
_SMALL = 2**32
_BUILTINS = {"min": "min({})", "max": "max({})", "abs": "abs({})", "clamp": "clamp({})"}  # of whole numbers


class _Uncompiled(Exception):
    pass


class _Code(NamedTuple):
    text: str
    kind: type | None = None  # int, bool for a truth as Python's own, or None for any value
    rolled: bool = False  # of a variable


class Compiler:
    def __init__(self, machine: Machine, waiting: _WAITS) -> None:
        self._machine, self._waiting = machine, waiting
        self._met: Counter[tuple[Node, int, int]] = Counter()
        self._functions: dict[tuple[Node, int, int], Compiled | None] = {}

    def function(self, node: Node, rolled: int, uses: int = 1, first_binding: int = 0) -> Compiled | None:
        """The node as a function of its slots, for a caller that will use it so many times.

        For a let, `first_binding` leaves out those bindings that the slots already hold.
        """
        key = node, rolled if node.calls else 0, first_binding
        if key not in self._functions:
            self._met[key] += uses
            if self._met[key] < _HOT or not self._machine.planning:
                return None
            try:
                self._functions[key] = _Writer(self._machine, self._waiting).function(node, rolled, first_binding)
            except _Uncompiled:
                self._functions[key] = None
        return self._functions[key]


def _clamp(value: int, low: int, high: int) -> int:
    if low > high:
        raise _Uncompiled
    return low if value < low else high if value > high else value


def _answer(node: Node, slots: Slots) -> Value:
    answer = answer_to(node, slots)
    return _give_up() if answer is None else answer


def _give_up() -> Value:
    raise _Uncompiled


class _Writer:
    def __init__(self, machine: Machine, waiting: _WAITS) -> None:
        self._machine, self._waiting = machine, waiting
        self._size = self._nesting = self._variables = 0
        self._globals: dict[str, object] = {"TRUE": TRUE, "FALSE": FALSE, "clamp": _clamp, "give_up": _give_up}

    def function(self, node: Node, rolled: int, first_binding: int) -> Compiled:
        depth = node.uses.bit_length()
        if type(node) is nodes.Let and first_binding:
            depth = node.depth + sum(width(binding.pattern) for binding in node.bindings[:first_binding])
        slots = [_Code(f"slots[{slot}]", None, bool(rolled >> slot & 1)) for slot in range(depth)]
        code = self._let(node, slots, first_binding) if type(node) is nodes.Let else self._code(node, slots)
        limit, wrong = self._constant(LimitError), self._constant((_Uncompiled, DiceError))
        source = (
            f"def function(slots):\n try: return {self._boxed(code)}\n"
            f" except {limit}: raise\n except {wrong}: return None"
        )
        exec(source, self._globals)
        return cast("Compiled", self._globals["function"])

    def _constant(self, value: object) -> str:
        name = f"c{len(self._globals)}"
        self._globals[name] = value
        return name

    def _variable(self) -> str:
        self._variables += 1
        return f"v{self._variables}"

    def _boxed(self, code: _Code) -> str:
        return f"(TRUE if {code.text} else FALSE)" if code.kind is bool else code.text

    def _value(self, node: Node, slots: Sequence[_Code]) -> _Code:
        """The node's total."""
        code = self._code(node, slots)
        if code.kind or not self._may_be_pool(node):
            return code
        return _Code(f"{self._constant(self._total)}({code.text})")

    def _may_be_pool(self, node: Node) -> bool:
        if type(node) is nodes.Held:
            return node.name in self._machine.facts.pooled
        passes_on = isinstance(node, nodes.Named | nodes.Invoke) or bool(nodes.results_of(node))
        return passes_on and node in self._machine.facts.pooled

    def _total(self, result: Result) -> Value:
        total = self._machine.total(result)
        return total if total is not None and lifted.is_plain(total) else _give_up()

    def _result(self, part: Node, whole: Node, slots: Sequence[_Code]) -> _Code:
        return self._code(part, slots) if whole in self._machine.facts.pooled else self._value(part, slots)

    def _bool(self, node: Node, slots: Sequence[_Code]) -> str:
        code = self._value(node, slots)
        return code.text if code.kind is bool else f"{self._constant(truth)}({code.text}, '')"

    def _int(self, code: _Code) -> str:
        name = self._variable()
        return (
            code.text if code.kind is int else f"({name} if type({name} := {self._boxed(code)}) is int else give_up())"
        )

    def _binary(self, a: _Code, inline: str, b: _Code, general: Callable[[Value, Value], object], kind: type) -> _Code:
        """`inline` is Python's operator for whole numbers, and `kind` what it gives."""
        a, b = (_Code(f"(+{code.text})", int) if code.kind is bool else code for code in (a, b))
        if a.kind is int and b.kind is int:
            return _Code(f"({a.text} {inline} {b.text})", kind)
        left, right = self._variable(), self._variable()
        if b.text.isdigit():
            right, ints = b.text, f"type({left} := {a.text}) is int"
        else:
            ints = f"type({left} := {a.text}) is type({right} := {b.text}) is int"
        text = f"({left} {inline} {right} if {ints} else {self._constant(general)}({left}, {right}))"
        return _Code(text, bool if kind is bool else None)

    def _nest(self, levels: int) -> None:
        self._size += 1
        self._nesting += levels
        if self._size > _MOST_NODES or self._nesting > _MOST_NESTING:
            raise _Uncompiled

    def _code(self, node: Node, slots: Sequence[_Code]) -> _Code:
        nesting = self._nesting
        self._nest(max(1, len(node.parts) - 1) if isinstance(node, nodes.Operation) else 1)
        code = self._written(node, slots)
        self._nesting = nesting
        return code

    def _written(self, node: Node, slots: Sequence[_Code]) -> _Code:
        if node in self._machine.facts.reading.answered and type(node) is not nodes.Held:
            read = "".join(f"{code.text}, " for slot, code in enumerate(slots) if node.uses >> slot & 1)
            return _Code(f"{self._constant(partial(_answer, node))}(({read}))")
        if type(node) is nodes.Constant and lifted.is_plain(node.value):
            if node.literal is not None and 0 <= node.literal < _SMALL:
                return _Code(str(node.literal), int)
            return _Code(self._constant(node.value), None if node.literal is None else int)
        if type(node) is nodes.Held and node not in self._machine.facts.unrolled:
            return slots[node.slot]
        if type(node) is nodes.Named:
            return self._result(node.inner, node, ())
        if type(node) is nodes.If:
            tests = [self._bool(test, slots) for test, _ in node.branches]
            return self._branches(tests, nodes.results_of(node), node, slots)
        if type(node) is nodes.Table and not self._machine.facts.texts[node]:
            return self._table(node, slots)
        if type(node) is nodes.Let:
            return self._let(node, slots, 0)
        if type(node) is nodes.Invoke:
            return self._invoke(node, slots[node.depth :])
        if type(node) is nodes.Field:
            return _Code(
                f"{self._constant(places.at)}({self._arguments(node.parts, slots)}{self._constant(node.place)})"
            )
        if type(node) is nodes.BuiltinCall:
            return self._builtin(node, slots)
        if isinstance(node, nodes.Operation):
            return self._operation(node, slots)
        raise _Uncompiled

    def _arguments(self, parts: Iterable[Node], slots: Sequence[_Code]) -> str:
        return "".join(f"{self._boxed(self._value(part, slots))}, " for part in parts)

    def _builtin(self, node: nodes.BuiltinCall, slots: Sequence[_Code]) -> _Code:
        name = node.signature.name
        if name in ("at", "put"):
            return _Code(f"{self._constant(getattr(places, name))}({self._arguments(node.parts, slots)})")
        if name not in _BUILTINS:
            raise _Uncompiled
        return _Code(_BUILTINS[name].format(", ".join(self._int(self._value(part, slots)) for part in node.parts)), int)

    def _operation(self, node: nodes.Operation, slots: Sequence[_Code]) -> _Code:
        if type(node) is nodes.Not:
            return _Code(f"(not {self._bool(node.parts[0], slots)})", bool)
        if type(node) is nodes.Logic:
            joint = " or " if node.symbols[0] == "or" else " and "
            return _Code(f"({joint.join(self._bool(part, slots) for part in node.parts)})", bool)
        if type(node) is nodes.Put:
            return _Code(
                f"{self._constant(partial(places.with_fields, node.symbols))}({self._arguments(node.parts, slots)})"
            )
        if type(node) is nodes.Joint:
            text = f"({self._arguments(node.parts, slots)})"
            text = f"{self._constant(partial(named, tuple(node.symbols)))}({text})" if node.symbols else text
            return _Code(f"{self._constant(make_tuple)}({text})")
        if type(node) not in (nodes.Sum, nodes.Product, nodes.Compare):
            raise _Uncompiled
        operands = [self._value(part, slots) for part in node.parts]
        if type(node) is nodes.Compare:
            return self._comparisons(node.symbols, operands)
        code, symbols = operands[0], node.symbols
        if type(node) is nodes.Sum:
            code = _Code(f"({'-' if symbols[0] == '-' else '+'}{self._int(code)})", int) if len(operands) == 1 else code
            if symbols[0] == "-" and len(operands) > 1:
                raise _Uncompiled
            symbols = symbols[1:]
        for symbol, operand in zip(symbols, operands[1:], strict=True):
            code = self._arithmetic(code, symbol, operand)
        return code

    def _arithmetic(self, a: _Code, symbol: str, b: _Code) -> _Code:
        budget = self._machine.budget
        if symbol == "+":
            return self._binary(a, "+", b, lambda x, y: operators.add(x, y, budget), int)
        if symbol == "-":
            return self._binary(a, "-", b, lambda x, y: operators.add(x, operators.negate(y), budget), int)
        operator = operators.MULTIPLICATIVE[symbol]
        # With a small written number, Python's own operator can neither fail nor run long.
        small = (b.text.isdigit() and b.text != "0") or (symbol == "*" and a.text.isdigit())
        if small and symbol != "/":
            return self._binary(a, symbol, b, lambda x, y: operator(x, y, budget), int)
        return _Code(f"{self._constant(operator)}({self._boxed(a)}, {self._boxed(b)}, {self._constant(budget)})")

    def _comparisons(self, symbols: Sequence[str], operands: Sequence[_Code]) -> _Code:
        if len(operands) == 2:
            return self._binary(operands[0], symbols[0], operands[1], partial(operators.holds, symbols[0]), bool)
        held = [_Code(self._variable(), code.kind) for code in operands]
        links = " and ".join(self._comparisons([symbol], held[at : at + 2]).text for at, symbol in enumerate(symbols))
        return _Code(
            self._after([f"{name.text} := {code.text}" for name, code in zip(held, operands, strict=True)], links), bool
        )

    def _after(self, assignments: Sequence[str], text: str) -> str:
        return f"({''.join(f'({assignment}), ' for assignment in assignments)}{text},)[-1]"

    def _branches(self, tests: Sequence[str], values: Sequence[Node], whole: Node, slots: Sequence[_Code]) -> _Code:
        """With as many tests as values, it gives up where none holds."""
        if len(tests) > 4 * _MOST_NESTING:
            raise _Uncompiled
        codes = [self._result(value, whole, slots) for value in values]
        kind = codes[0].kind if len({code.kind for code in codes}) == 1 else None
        texts = [*(code.text if kind else self._boxed(code) for code in codes), "give_up()"]
        chain = "".join(f"{text} if {test} else " for text, test in zip(texts, tests, strict=False))
        return _Code(f"({chain}{texts[len(tests)]})", kind)

    def _table(self, node: nodes.Table, slots: Sequence[_Code]) -> _Code:
        subject, tests = self._variable(), []
        for keys, _ in node.rows:
            tests.append("(" + (" or ".join(self._matches(subject, key) for key in keys) or "False") + ")")
        numeric = any(type(key) is nodes.Interval for row in node.rows for key in row.keys)
        value = self._value(node.subject, slots)
        held = self._int(value) if numeric else f"{self._constant(comparable)}({self._boxed(value)})"
        code = self._branches(tests, nodes.results_of(node), node, slots)
        return _Code(self._after([f"{subject} := {held}"], code.text), code.kind)

    def _matches(self, subject: str, key: Node) -> str:
        self._nest(0)
        if type(key) is nodes.Constant and lifted.is_plain(key.value):
            return f"{subject} == {self._constant(comparable(key.value))}"
        if type(key) is not nodes.Interval or any(end.literal is None for end in key.parts):
            raise _Uncompiled
        low = f"{self._constant(key.low.literal)} <= " if key.low else ""
        return f"{low}{subject}" + (f" <= {self._constant(key.high.literal)}" if key.high else "")

    def _let(self, let: nodes.Let, outer: Sequence[_Code], first_binding: int) -> _Code:
        if let.given and first_binding < let.conditioned:
            raise _Uncompiled
        slots = [*outer] if first_binding else [*outer[: let.depth], *[_Code("0")] * (let.depth - len(outer))]
        assignments = []
        for pattern, node, name in let.bindings[first_binding:]:
            if name in self._machine.facts.pooled and type(node) is not nodes.Held and self._may_be_pool(node):
                raise _Uncompiled
            code = self._code(node, slots) if name in self._machine.facts.pooled else self._value(node, slots)
            variable, rolled = (
                self._variable(),
                any(slot.rolled for at, slot in enumerate(slots) if node.uses >> at & 1),
            )
            assignments.append(f"{variable} := {self._taken_apart(code, pattern)}")
            if pattern is None:
                slots.append(_Code(variable, code.kind, rolled))
            else:
                slots += [_Code(f"{variable}[{place}]", None, rolled) for place in range(width(pattern))]
        body = self._result(let.body, let, slots)
        return _Code(self._after(assignments, body.text), body.kind)

    def _taken_apart(self, code: _Code, pattern: Pattern) -> str:
        if pattern is None:
            return code.text
        return f"{self._constant(taken_apart)}({self._boxed(code)}, {self._constant(pattern)})"

    def _invoke(self, node: nodes.Invoke, arguments: Sequence[_Code]) -> _Code:
        if node.routine not in self._machine.facts.groups:
            return self._result(node.routine.body, node, arguments)
        if node not in self._machine.facts.tails:
            raise _Uncompiled
        values = "".join(f"{self._boxed(argument)}, " for argument in arguments)
        rolled = sum(argument.rolled << slot for slot, argument in enumerate(arguments)) & below(len(arguments))
        return _Code(f"{self._constant(self._waiting)}({self._constant(node)}, ({values}), {rolled})")
