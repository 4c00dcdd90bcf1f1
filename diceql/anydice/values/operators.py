"""What the operators and sequence items do to values of every kind."""

from __future__ import annotations

from collections.abc import Hashable
from itertools import chain, repeat

from diceql.anydice import numbers
from diceql.anydice.values import dice
from diceql.anydice.values.kinds import EMPTY, EMPTY_OF_ONE, Die, Sequence, Value, kind_name
from diceql.anydice.values.ledger import SHORT
from diceql.anydice.values.settings import Settings
from diceql.anydice.values.workshop import Workshop
from diceql.errors import EvaluationError
from diceql.kernels import bigint, combine
from diceql.kernels.weights import Weights, certain

_PICKS_AT_ONCE = 1024
_FIX_A_ROLL = "a die is a whole distribution; to work with one roll of it, pass it to a function's X:n parameter"


def _constant(number: int, _: object) -> Weights:
    return certain(number)


def _is_zero(number: int) -> int:
    return 0 if number else 1


class Operators:
    def __init__(self, workshop: Workshop, settings: Settings) -> None:
        self.workshop = workshop
        self.ledger = workshop.ledger
        self.settings = settings
        self._results: dict[Hashable, Die] = self.ledger.cache()

    # Conversions

    def as_die(self, value: Value) -> Die:
        if isinstance(value, Die):
            return value
        return self.workshop.die(_constant, value if isinstance(value, int) else sum(value))

    def total(self, value: Value) -> Weights:
        return self.workshop.total(self.as_die(value))

    def as_number(self, value: Value, role: str) -> int:
        if isinstance(value, Die):
            raise EvaluationError(f"{role} must be a number, and this is a die", hint=_FIX_A_ROLL)
        return value if isinstance(value, int) else sum(value)

    def condition(self, value: Value) -> int:
        if isinstance(value, int):
            return value
        hint = _FIX_A_ROLL if isinstance(value, Die) else "compare it with a number, or add 0 to sum it"
        raise EvaluationError(f'"if" needs a number, and this is {kind_name(value)}', hint=hint)

    def loop_values(self, value: Value) -> Sequence:
        if isinstance(value, tuple):
            return value
        hint = (
            "put the die in braces to visit its outcomes" if isinstance(value, Die) else "write a range, as in {1..N}"
        )
        raise EvaluationError(f'"loop" needs a sequence, and this is {kind_name(value)}', hint=hint)

    # Sequences

    def members(self, value: Value) -> Sequence:
        """What a value adds to a sequence."""
        if not isinstance(value, Die):
            return (value,) if isinstance(value, int) else value
        table = value.faces.table
        if value.count > 1 and not value.faces.gaps and max(table) - min(table) + 1 == len(table):
            return self.range(min(table) * value.count, max(table) * value.count)
        total = self.workshop.total(value)
        if total.gaps:
            raise dice.rests_on_trimmed_outcomes()
        self.ledger.require_sequence(len(total.table))
        return self.ledger.sequence(tuple(sorted(total.table)))

    def range(self, first: Value, last: Value) -> Sequence:
        if type(first) is not int or type(last) is not int:
            first, last = (self.as_number(end, "each end of a range") for end in (first, last))
        if last - first < SHORT and first.bit_length() < numbers.SMALL_BITS:
            return tuple(range(first, last + 1))
        self.ledger.note_widths((first, last))
        self.ledger.require_sequence(last - first + 1, last.bit_length())
        return self.ledger.sequence(tuple(range(first, last + 1)))

    def repeat(self, item: Value, times: Value) -> Sequence:
        members, times = self.members(item), self.as_number(times, "the number of repeats")
        if times <= 0 or not members:
            return ()
        self.ledger.require_sequence(len(members) * times)
        return self.ledger.sequence(members * times)

    def join(self, *items: Value) -> Sequence:
        parts = [item if type(item) is tuple else self._paced_members(item) for item in items]
        length = sum(map(len, parts))
        if length <= SHORT:
            return sum(parts, ())
        self.ledger.require_sequence(length)
        return parts[0] if len(parts) == 1 else self.ledger.sequence(tuple(chain.from_iterable(parts)))

    def _paced_members(self, item: Value) -> Sequence:
        if isinstance(item, int):
            return (item,)
        self.ledger.budget.tick()
        return self.members(item)

    def sorted(self, sequence: Sequence, descending: bool) -> Sequence:
        if len(sequence) <= SHORT:
            return tuple(sorted(sequence, reverse=descending))
        self.ledger.require_sequence(len(sequence))
        self.ledger.budget.require("sorting this", seconds=len(sequence) * 3e-7, hint="use a shorter sequence")
        return self.ledger.sequence(tuple(sorted(sequence, reverse=descending)))

    # Prefix operators

    def negate(self, value: Value) -> Value:
        if not isinstance(value, Die):
            return self.ledger.number(-value if isinstance(value, int) else -sum(value))
        if value.empty:
            return value
        return self.workshop.pool(self.workshop.die(dice.negated, value.faces).faces, value.count)

    def invert(self, value: Value) -> Value:
        if not isinstance(value, Die):
            return _is_zero(value if isinstance(value, int) else sum(value))
        return value if value.empty else self.workshop.die(combine.mapped, self.total(value), _is_zero)

    def length(self, value: Value) -> int:
        if isinstance(value, int):
            return len(bigint.to_text(abs(value)))
        return value.count if isinstance(value, Die) else len(value)

    # Binary operators

    def binary(self, operator: str, a: Value, b: Value) -> Value:
        """Arithmetic, logic and comparison."""
        if isinstance(a, Die) or isinstance(b, Die):
            key = operator, a, b
            return self._results.get(key) or self.ledger.remember(self._results, key, self._on_dice(operator, a, b))
        if operator in numbers.COMPARISONS:
            holds = numbers.COMPARISONS[operator]
            if isinstance(a, tuple) == isinstance(b, tuple):
                return 1 if holds(a, b) else 0
            return sum(map(holds, a if isinstance(a, tuple) else repeat(a), b if isinstance(b, tuple) else repeat(b)))
        a, b = a if isinstance(a, int) else sum(a), b if isinstance(b, int) else sum(b)
        if b < 0 and operator == "^":
            raise EvaluationError("a number can't have a negative exponent", hint="numbers are whole; divide instead")
        return self.ledger.number(numbers.ARITHMETIC[operator](a, b))

    def _on_dice(self, operator: str, a: Value, b: Value) -> Die:
        left_empty, right_empty = isinstance(a, Die) and a.empty, isinstance(b, Die) and b.empty
        if (left_empty and right_empty) or ((left_empty or right_empty) and operator not in ("+", "-", "|")):
            return EMPTY
        recipe = dice.compared if operator in numbers.COMPARISONS else dice.arithmetic
        left, right = self._operand(0 if left_empty else a), self._operand(0 if right_empty else b)
        return self.workshop.fresh_die(recipe, operator, left, right)

    def _operand(self, value: Value) -> Weights:
        if isinstance(value, Die):
            return self.workshop.total(value)
        return certain(value if isinstance(value, int) else sum(value))

    def roll(self, count: Value, faces: Value) -> Die:
        """`count d faces`"""
        key = count, faces
        return self._results.get(key) or self.ledger.remember(self._results, key, self._roll(count, faces))

    def _roll(self, count: Value, faces: Value) -> Die:
        workshop, count = self.workshop, sum(count) if isinstance(count, tuple) else count
        if isinstance(faces, int):
            faces = workshop.die(dice.sided, faces)
        elif isinstance(faces, tuple):
            faces = workshop.die(dice.listed, faces) if faces else EMPTY
        if isinstance(count, Die):
            if count.empty or faces.empty:
                return EMPTY_OF_ONE
            return workshop.die(dice.rolled_count, workshop.total(count), workshop.total(faces))
        if faces.empty:
            return EMPTY
        if count in (0, 1):
            return faces if count else self.as_die(0)
        each = workshop.total(faces)
        return workshop.pool(each if count > 0 else workshop.die(dice.negated, each).faces, abs(count))

    def at(self, positions: Value, value: Value) -> Value:
        if isinstance(positions, Die):
            raise EvaluationError('a position before "@" can\'t be a die', hint=_FIX_A_ROLL)
        positions = (positions,) if isinstance(positions, int) else positions
        if isinstance(value, Die):
            return self._dice_at(positions, value)
        return self.ledger.number(self.pick(positions, self._digits(value) if isinstance(value, int) else value))

    def pick(self, positions: Sequence, sequence: Sequence) -> int:
        if len(positions) > _PICKS_AT_ONCE:
            batches = self.ledger.budget.paced(positions, _PICKS_AT_ONCE)
            return sum(self.pick(tuple(batch), sequence) for batch in batches)
        total, length = 0, len(sequence)
        for position in positions:
            if 0 < position <= length:
                total += sequence[position - 1]
        return total

    def _digits(self, number: int) -> Sequence:
        text = bigint.to_text(abs(number))
        digits = map(int, reversed(text) if self.settings.lowest_first else text)
        return tuple(digits) if number >= 0 else tuple([-digit for digit in digits])

    def _dice_at(self, positions: Sequence, die: Die) -> Die:
        count, lowest_first = die.count, self.settings.lowest_first
        self.ledger.require_sequence(len(positions))
        ranks = tuple([count - place if lowest_first else place - 1 for place in positions if 0 < place <= count])
        if die.empty and (ranks or not count):
            return EMPTY
        if not ranks:
            return self.as_die(0)
        return self.workshop.die(dice.ranked, die.faces, count, self.sorted(ranks, descending=False))

    def keep(self, die: Die, skip: int, take: int) -> Die:
        """The sum of the `take` dice that follow the `skip` highest, or of all if there are no more than `take`."""
        if take <= 0:
            return self.as_die(0)
        if die.empty:
            return EMPTY
        if take >= die.count:
            return self.workshop.pool(self.workshop.total(die), 1)
        return self.workshop.die(dice.kept, die.faces, die.count, skip, take)
