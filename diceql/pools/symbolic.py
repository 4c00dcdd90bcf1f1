"""The language's values, where they depend on a roll.

Whole numbers, truths and tuples of them are terms of a circuit. Anything else is a code, and what is done to it is done
by the plain operator, once for each different operand. So every value has a meaning here, and the usual ones are quick.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import partial
from itertools import product, repeat
from typing import Self, TypeAlias, cast, final

from diceql.errors import DiceError, EvaluationError, Span
from diceql.kernels import bigint
from diceql.kernels.combine import mapped
from diceql.kernels.weights import Weights, certain
from diceql.limits import Budget
from diceql.pools.circuit import terms
from diceql.pools.circuit.sweep import Sweep
from diceql.pools.circuit.terms import Circuit, Number, Source, Term
from diceql.values import operators
from diceql.values.plain import FALSE, TRUE, Truth, Value, truth
from diceql.values.record import fields_of, like, named

_CODES = 1 << 30
_LONG_BITS = 512  # a product that may be longer goes to the plain operator, which minds the limits
_NOTHING = 0  # the code of what is never looked at; those below it are errors, the first one lowest
_SPOILED = -1  # made of something with no value, which only an earlier error can bring about


class _Wrapped:
    __slots__ = ("term",)

    def __init__(self, term: Term) -> None:
        self.term = term

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and other.term is self.term

    def __hash__(self) -> int:
        return hash(self.term)


@final
class Flag(_Wrapped):
    """A truth, as a term that is 1 or 0."""

    __slots__ = ()


@final
class Coded(_Wrapped):
    """Any value, as a term that is its code."""

    __slots__ = ()


Symbol: TypeAlias = "Value | Term | Flag | Coded | tuple[Symbol, ...]"


def flag(holds: Number) -> Flag | Truth:
    return Flag(holds) if type(holds) is Term else TRUE if holds else FALSE


def as_number(symbol: Symbol) -> Number | None:
    """A whole number or a truth as a Number; None for anything else."""
    if type(symbol) is Term or type(symbol) is int:
        return symbol
    return symbol.term if type(symbol) is Flag else symbol.number if type(symbol) is Truth else None


def terms_in(symbol: Symbol) -> list[Term]:
    if isinstance(symbol, tuple):
        return [term for place in symbol for term in terms_in(place)]
    return [symbol] if type(symbol) is Term else [symbol.term] if isinstance(symbol, _Wrapped) else []


def is_known(symbol: Symbol) -> bool:
    return all(map(is_known, symbol)) if isinstance(symbol, tuple) else type(symbol) not in (Term, Flag, Coded)


def stand_in(symbol: Symbol) -> Value:
    """A plain value with the same places."""
    if isinstance(symbol, tuple):
        return like(symbol, map(stand_in, symbol))
    return cast("Value", symbol) if is_known(symbol) else 0


def digits(symbols: Sequence[Symbol]) -> tuple[list[list[Number]], Callable[[Iterator[Number]], Symbol]] | None:
    """For values of one shape, made of whole numbers and truths: the numbers in each, and the way back to a value."""
    kinds = set(map(type, symbols))
    if kinds <= {int, Term}:
        return [[cast("Number", symbol)] for symbol in symbols], next
    if kinds <= {Truth, Flag}:
        return [[cast("Number", as_number(symbol))] for symbol in symbols], lambda numbers: flag(next(numbers))
    model = symbols[0]
    if len(kinds) > 1 or not isinstance(model, tuple):
        return None
    tuples = cast("Sequence[tuple[Symbol, ...]]", symbols)
    if len(set(map(len, tuples))) > 1:
        return None
    rows: list[list[Number]] = [[] for _ in symbols]
    builders = []
    for place in zip(*tuples, strict=True):
        if (found := digits(place)) is None:
            return None
        builders.append(found[1])
        for row, numbers in zip(rows, found[0], strict=True):
            row += numbers
    return rows, lambda numbers: like(model, [build(numbers) for build in builders])


def _exactly(value: object) -> Hashable:
    """A key that tells a record from the plain tuple that it equals."""
    if type(value) is tuple and all(type(place) is int for place in value):
        return value
    return (type(value), *map(_exactly, value)) if isinstance(value, tuple) else value


class Algebra:
    """One circuit, with the values that its codes stand for.

    Both sides of a choice are worked out in every roll. `guard` is 1 in the rolls that really reach what is now being
    built, and only in those is an error an error.
    """

    def __init__(self, budget: Budget) -> None:
        self.budget, self.circuit = budget, Circuit(budget)
        self._conditions: list[Number] = []
        self.span: Span | None = None  # where an error points
        self.total = 1  # of the sources; a roll brings its own
        self.bits = 0.0  # about how long the weights will be
        self.gaps, self.floats = 0, False
        self.most_rows = math.inf  # that a sweep may go through
        self.guarded = 0  # how many terms so far hold only under the guard of their time
        self._sweep: Sweep | None = None
        self._values: list[Value] = [0]
        self._codes: dict[Hashable, int] = {}
        self._ratios: dict[Symbol, tuple[Number, int]] = {}  # each quotient's top, and its bottom above 0
        self._errors: list[DiceError] = []
        self._failures: list[Number] = [0]

    @property
    def guard(self) -> Number:
        return terms.least([1, *(terms.at_least(count, 1) for count in self._conditions)])

    def where(self, count: Number) -> Self:
        """A `with` block that only matters in the rolls where this is above 0. An error ends it, and fails those."""
        self._conditions.append(count)
        return self

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        caught = isinstance(error, EvaluationError) and self.guard != 1
        if caught:
            self.guarded += 1
            self._failures.append(terms.times(self.guard, self._error_code(cast("DiceError", error), self.span)))
        self._conditions.pop()
        return caught

    @property
    def failures(self) -> int:
        """How many things that may fail have been built."""
        return len(self._failures)

    def mark(self) -> Callable[[], None]:
        """A way to take back all that is built from now on."""
        lists: tuple[list[Number] | list[Source] | list[Term], ...] = (
            self._failures,
            self.circuit.sources,
            self.circuit.effects,
        )
        lengths, fields = [len(each) for each in lists], vars(self).copy()

        def undo() -> None:
            vars(self).update(fields)
            for each, length in zip(lists, lengths, strict=True):
                del each[length:]

        return undo

    def _error_code(self, error: DiceError, span: Span | None) -> int:
        self._errors.append(error.at(span) if span else error)
        return len(self._errors) - _CODES

    def code(self, value: Value) -> int:
        code = self._codes.setdefault(_exactly(value), len(self._values))
        if code == len(self._values):
            self._values.append(value)
        return code

    def _decoder(self, symbol: Symbol) -> Callable[[Iterator[int]], Value]:
        """What makes the value from the numbers of its terms. It raises LookupError where that has no value."""
        if is_known(symbol):
            return lambda _: cast("Value", symbol)
        if isinstance(symbol, tuple):
            places = [self._decoder(place) for place in symbol]
            return lambda numbers: like(symbol, [place(numbers) for place in places])
        if type(symbol) is Coded:
            return lambda numbers: self._values[code if (code := next(numbers)) > _NOTHING else _CODES]
        return next if type(symbol) is Term else lambda numbers: TRUE if next(numbers) else FALSE

    def _plainly(
        self, function: Callable[..., object], symbols: tuple[Symbol, ...], span: Span | None
    ) -> Callable[..., object]:
        """The function, on a guard and the numbers of the symbols' terms. It gives a result, or a list of one code."""
        decode = self._decoder(symbols)

        def on_numbers(guard: int, *numbers: int) -> object:
            try:
                values = cast("tuple[Value, ...]", decode(iter(numbers))) if guard else None
            except LookupError:
                return [_NOTHING if function is _itself else _SPOILED]
            try:
                return [_NOTHING] if values is None else function(*values)
            except EvaluationError as error:
                return [self._error_code(error, span)]

        self.guarded += 1
        return on_numbers

    def lift(self, function: Callable[..., object], *symbols: Symbol, if_reached: bool = False) -> Symbol:
        """Any function of plain values. On known ones it is called at once, unless only `if_reached`."""
        if not (inputs := terms_in(symbols)) and not if_reached:
            return cast("Symbol", function(*symbols))
        plain = self._plainly(function, symbols, self.span)

        def coded(*numbers: int) -> int:
            result = plain(*numbers)
            return int(result[0]) if type(result) is list else self.code(cast("Value", result))

        term = self.circuit.called(coded, (self.guard, *inputs), -_CODES, _CODES)
        self._failures.append(term)
        return Coded(term)

    def lift_roll(self, function: Callable[..., object], *symbols: Symbol) -> Symbol:
        """Any function of plain values that gives a value or Weights."""
        plain = self._plainly(function, symbols, self.span)

        def coded(*numbers: int) -> Weights:
            result = plain(*numbers)
            if type(result) is Weights:
                return mapped(result, self.code, self.budget)
            return certain(result[0] if type(result) is list else self.code(cast("Value", result)))

        term = self.circuit.rolled(coded, (self.guard, *terms_in(symbols)), -_CODES, _CODES)
        self._failures.append(term)
        return Coded(term)

    def roll(self, weights: Weights, always: bool = False) -> Symbol:
        """A new roll with known weights, which has some outcome. `always` makes it even if nothing reads it."""
        self.guarded += 1
        self.bits += weights.bits
        found = digits(list(weights.table))
        rows: list[list[Number]] = found[0] if found else [[self.code(value)] for value in weights.table]
        keys, unpacked = ordered(rows)
        table = weights.with_table(dict(zip(keys, weights.table.values(), strict=True)))
        term = self.circuit.rolled(lambda: table, (), min(table.table), max(table.table))
        if weights.gaps or always:
            self.circuit.effects.append(term)
        numbers = unpacked(term)
        return found[1](iter(numbers)) if found else self._from_code(numbers[0])

    def _from_code(self, code: Number) -> Symbol:
        return Coded(code) if type(code) is Term else self._values[code]

    def _to_code(self, symbol: Symbol) -> Number:
        if type(symbol) is Flag:
            return terms.either(symbol.term, self.code(TRUE), self.code(FALSE))
        coded = symbol if type(symbol) is Coded else self.lift(_itself, symbol)
        return coded.term if type(coded) is Coded else self.code(cast("Value", coded))

    def either(self, holds: Number, then: Symbol, otherwise: Symbol) -> Symbol:
        if type(holds) is not Term:
            return then if holds else otherwise
        if type(then) in (int, Term) and type(otherwise) in (int, Term):
            return terms.either(holds, cast("Number", then), cast("Number", otherwise))
        if type(then) in (Truth, Flag) and type(otherwise) in (Truth, Flag):
            return flag(terms.either(holds, cast("Number", as_number(then)), cast("Number", as_number(otherwise))))
        if isinstance(then, tuple) and type(otherwise) is type(then) and len(then) == len(otherwise):
            return like(then, map(partial(self.either, holds), then, otherwise))
        return self._from_code(terms.either(holds, self._to_code(then), self._to_code(otherwise)))

    def holds(self, symbol: Symbol, user: str) -> Number:
        """A truth as 1 or 0."""
        if type(symbol) is Flag:
            return symbol.term
        if type(symbol) is Truth:
            return symbol.number
        checked = self.lift(lambda value: TRUE if truth(value, user) else FALSE, symbol)
        return terms.equal(self._to_code(checked), self.code(TRUE))

    def possible(self, symbol: Symbol, most: int) -> list[Value] | None:
        """The values that it may have, and perhaps others, if they are known to be at most `most`."""
        if isinstance(symbol, tuple):
            places = []
            for place in symbol:
                if not (values := self.possible(place, most)):
                    return None
                places.append(values)
                most //= len(values)
            return [like(symbol, each) for each in product(*places)]
        if type(symbol) is Coded:
            codes = terms.possible(symbol.term, most)
            return None if codes is None else [self._values[code] for code in codes if code > _NOTHING]
        if type(symbol) is Term:
            return cast("list[Value] | None", terms.possible(symbol, most))
        return [FALSE, TRUE] if type(symbol) is Flag else [cast("Value", symbol)]

    def is_exactly(self, symbol: Symbol, value: Value) -> Number:
        """Whether it is one of its possible values."""
        if isinstance(symbol, tuple) and isinstance(value, tuple):
            return terms.least([1, *map(self.is_exactly, symbol, value)])
        if type(symbol) is Coded:
            return terms.equal(symbol.term, self.code(value))
        number = as_number(symbol)
        return 1 if number is None else terms.equal(number, cast("int", as_number(value)))

    def negated(self, symbol: Symbol) -> Symbol:
        if isinstance(symbol, tuple):
            return like(symbol, map(self.negated, symbol))
        number = as_number(symbol)
        return self.lift(operators.negate, symbol) if number is None else terms.minus(0, number)

    def added(self, symbols: Sequence[Symbol]) -> Symbol:
        """Of two or more."""
        numbers = list(map(as_number, symbols))
        if None not in numbers:
            return terms.total(cast("list[Number]", numbers))
        if all(isinstance(symbol, tuple) for symbol in symbols):
            tuples = cast("Sequence[tuple[Symbol, ...]]", symbols)
            names = set(map(fields_of, tuples)) - {()}
            if len(set(map(len, tuples))) == 1 and len(names) <= 1:
                return named(names.pop() if names else (), map(self.added, zip(*tuples, strict=True)))
        whole = symbols[0]
        for symbol in symbols[1:]:
            whole = self.lift(partial(operators.add, budget=self.budget), whole, symbol)
        return whole

    def product(self, operator: str, left: Symbol, right: Symbol) -> Symbol:
        a, b = as_number(left), as_number(right)
        if a is not None and b is not None:
            if operator == "*" and _bits(a) + _bits(b) < _LONG_BITS:
                return terms.times(a, b)
            if operator in ("//", "%") and _bits(a) < _LONG_BITS and (terms.lowest(b) >= 0 or terms.highest(b) < 0):
                if terms.lowest(b) == 0:
                    with self.where(terms.equal(b, 0)):
                        operators.floor_divide(1, 0, self.budget)
                    b = terms.greatest((b, 1))
                return terms.quotient(a, b) if operator == "//" else terms.remainder(a, b)
            if operator == "^" and type(b) is int and 0 < b < 5 and b * _bits(a) < _LONG_BITS:
                return a if b == 1 else self.product("*", a, self.product("^", a, b - 1))
        result = self.lift(lambda a, b: operators.MULTIPLICATIVE[operator](a, b, self.budget), left, right)
        if operator == "/" and type(left) is Term and type(b) is int and b > 0:
            self._ratios[result] = left, b
            self._failures.pop()  # it can't fail, so it is only worked out if it is read
        return result

    def compared(self, operator: str, left: Symbol, right: Symbol) -> Number:
        a, b = as_number(left), as_number(right)
        if self._ratios:
            (a, under_a), (b, under_b) = self._ratios.get(left, (a, 1)), self._ratios.get(right, (b, 1))
            a, b = (None, None) if a is None or b is None else (terms.times(a, under_b), terms.times(b, under_a))
        if (a is None or b is None) and not is_known((left, right)) and (found := digits((left, right))):
            (a, b), _ = ordered(found[0])
        if a is None or b is None:
            verdict = self.lift(lambda a, b: TRUE if operators.holds(operator, a, b) else FALSE, left, right)
            return terms.equal(self._to_code(verdict), self.code(TRUE))
        if operator in ("==", "!="):
            return terms.equal(a, b) if operator == "==" else terms.negation(terms.equal(a, b))
        a, b = (a, b) if operator[0] == ">" else (b, a)
        return terms.at_least(terms.minus(a, b), int(len(operator) == 1))

    def extreme(self, highest: bool, symbols: Sequence[Symbol]) -> Symbol:
        if found := digits(symbols):
            keys, unpacked = ordered(found[0])
            return found[1](iter(unpacked(terms.greatest(keys) if highest else terms.least(keys))))
        best = symbols[0]
        for symbol in symbols[1:]:
            best = self.either(self.compared("<" if highest else ">", best, symbol), symbol, best)
        return best

    def weights(self, symbol: Symbol) -> Weights:
        """Every value that it can have, with its weight. An error that any roll meets is raised.

        After TooManyRows, asking for the same symbol again goes on with the sweep.
        """
        self._sweep = self._sweep or Sweep(self.circuit, [terms.least(self._failures), *terms_in(symbol)], self.bits)
        swept, self._sweep = self._sweep.run(self.most_rows), None
        failures, *columns = list(zip(*swept.outcomes, strict=True)) or [()]
        if any(failures):
            assert min(failures) != _SPOILED
            raise self._errors[min(failures) + _CODES - 1]
        table: dict[Value, int] = {}
        get = table.get
        values = self._column(symbol, iter(columns), len(failures)) if failures else ()
        for batch in self.budget.paced(zip(values, swept.weights, strict=True), 2048):
            for value, weight in batch:
                table[value] = get(value, 0) + weight
        total, gaps = bigint.multiply(self.total, swept.total, self.budget), self.gaps | swept.gaps
        lost = total - sum(table.values()) if gaps else 0
        weights = Weights(table, total, None, lost, gaps if lost else 0)
        floats = self.floats or swept.floats or self.budget.prefers_floats(weights.bits)
        return weights.to_floats() if floats else weights

    def _column(self, symbol: Symbol, columns: Iterator[Sequence[int]], rows: int) -> Iterable[Value]:
        if is_known(symbol):
            return repeat(cast("Value", symbol), rows)
        if isinstance(symbol, tuple):
            places = zip(*[self._column(place, columns, rows) for place in symbol], strict=True)
            return places if type(symbol) is tuple else [like(symbol, each) for each in places]
        if type(symbol) is Term:
            return next(columns)
        return map((self._values if type(symbol) is Coded else [FALSE, TRUE]).__getitem__, next(columns))


def _itself(value: Value) -> Value:
    return value


def _bits(x: Number) -> int:
    return max(-terms.lowest(x), terms.highest(x)).bit_length()


def ordered(rows: list[list[Number]]) -> tuple[list[Number], Callable[[Number], list[Number]]]:
    """One number for each list of numbers, in the same order as the lists; and the way back."""
    if len(rows[0]) == 1:
        return [row[0] for row in rows], lambda key: [key]
    bounds = [(min(map(terms.lowest, place)), max(map(terms.highest, place))) for place in zip(*rows, strict=True)]
    packings = [terms.packed([(x, *ends) for x, ends in zip(row, bounds, strict=True)]) for row in rows]
    return [key for key, _ in packings], packings[0][1]
