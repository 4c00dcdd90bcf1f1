"""The values that a program works with, and their passage to and from Python."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import TYPE_CHECKING, SupportsFloat, TypeAlias, cast, final

from diceql.base.estimate import Bounded, Exact, bounds
from diceql.base.estimate import Estimate as Estimate
from diceql.base.estimate import simplest as simplest
from diceql.base.text import composed
from diceql.errors import EvaluationError, LimitError, brief
from diceql.kernels import bigint
from diceql.limits import MAX_NESTING
from diceql.values.outcomes import Outcome, spell
from diceql.values.record import fields_of, like, named
from diceql.values.stored import Gap, Stored, Way

if TYPE_CHECKING:
    from typing_extensions import TypeIs

_MAX_NESTED_PLACES = 10_000  # tuples that share parts double in a step, and hashing one visits every place


@final
class Truth:
    """Not a Python bool, because as a table's key True would merge with 1."""

    __slots__ = ("number",)

    def __init__(self, number: int) -> None:
        self.number = number

    def __reduce__(self) -> str:
        return "UNTOUCHED" if self is UNTOUCHED else "TRUE" if self.number else "FALSE"


TRUE, FALSE = Truth(1), Truth(0)
UNTOUCHED: Value = Truth(0)  # the engine's own zero: adding it to a place leaves even a truth or a text as it is


Value: TypeAlias = int | Fraction | str | Truth | Estimate | tuple["Value", ...]


class _Absent:
    """Stands for a member that a test with dice of its own has rejected."""


ABSENT = cast(Value, _Absent())


# For values that are known to be ints, with no call in between.
sum_of_ints = cast("Callable[[Iterable[object]], int]", sum)


def is_number(value: object) -> TypeIs[Exact]:
    return type(value) is int or type(value) is Fraction


def describe(value: Value) -> str:
    """A value as a message quotes it."""
    if type(value) is Estimate:
        return f"a number {value.describe()}"
    if is_number(value) and max(value.numerator.bit_length(), value.denominator.bit_length()) > 130:
        return "a very long negative number" if value < 0 else "a very long number"
    return brief(spell(to_python(value)))


def kind_of(value: object) -> str:
    kinds = {str: "text", Truth: "a truth value", Estimate: "an estimate"}
    return "a tuple" if isinstance(value, tuple) else kinds.get(type(value), "a number")


def bounded(value: Value, use: str) -> Bounded:
    """A number or an estimate of one, where `use` finishes "can't be ..."."""
    if type(value) is int or type(value) is Fraction or type(value) is Estimate:
        return value
    if type(value) is Truth:
        return value.number
    if isinstance(value, Stored) and not isinstance(value, Way):
        return bounded(value.plain(), use)
    if isinstance(value, Way):
        raise EvaluationError(f"{value.plain()} can't be {use} here", hint="read it by the name of its place")
    hint = "only == and != apply to text" if type(value) is str else "take it apart first, as in let (a, b) = ... in a"
    raise EvaluationError(f"{kind_of(value)}, {describe(value)}, can't be {use}", hint=hint)


def number(value: Value, use: str) -> int | Fraction:
    """For a use that needs every digit."""
    exact = value if type(value) is int else bounded(value, use)
    if isinstance(exact, Estimate):
        raise exact.undecided(use)
    return exact


def whole(value: Value, what: str, least: int | None = None) -> int:
    if type(value) is not int:
        low, high = bounds(bounded(value, f"used as {what}"))
        if math.ceil(low) > high:
            raise EvaluationError(
                f"{what} must be whole, and {describe(value)} is not", hint="round it, as in floor(x)"
            )
        value = int(number(value, f"used as {what}"))
    if least is not None and value < least:
        hint = f"keep it in range with max({least}, ...)"
        raise EvaluationError(f"{what} must be {least} or more, and {describe(value)} is not", hint=hint)
    return value


def truth(value: Value, user: str) -> bool:
    if type(value) is not Truth:
        value = unstored(value)
        hint = "compare it with something, as in d20 >= 10"
        raise EvaluationError(f"{user} needs true or false, and {describe(value)} is {kind_of(value)}", hint=hint)
    return value is TRUE


def comparable(value: Value) -> Exact | str | Estimate | tuple[Value, ...]:
    """The value with truths as numbers, so that Python's == is the language's, but for estimates."""
    if type(value) is Truth:
        return value.number
    if isinstance(value, tuple):
        return like(value, [part if type(part) is int else comparable(part) for part in value])
    return comparable(value.plain()) if isinstance(value, Stored) else value


def unstored(value: Value) -> Value:
    """With what each stored thing in it is shown as."""
    if isinstance(value, tuple):
        return like(value, [part if type(part) is int else unstored(part) for part in value])
    return unstored(value.plain()) if isinstance(value, Stored) else value


def rank(value: Value) -> tuple[int, object]:
    """A sort key for any members of a pool."""
    if isinstance(value, tuple):
        return 2, tuple(map(rank, value))
    if type(value) is str:
        return 1, value
    if isinstance(value, Stored):
        return (1, "") if isinstance(value, Gap) else rank(value.plain())
    return (3, 0) if value is ABSENT else (0, comparable(value))


def make_tuple(parts: tuple[Value, ...]) -> tuple[Value, ...]:
    level, places = [parts], 0
    for _ in range(MAX_NESTING + 1):
        level = [part for each in level for part in each if isinstance(part, tuple)]
        places += sum(map(len, level))
        if not level:
            return parts
        if places > _MAX_NESTED_PLACES:
            raise LimitError(
                f"this tuple holds tuples with more than {_MAX_NESTED_PLACES:,} places", hint="keep it flat"
            )
    raise LimitError(f"this tuple is nested more than {MAX_NESTING} deep", hint="keep it flat")


def zero_like(value: object) -> Value:
    return like(value, map(zero_like, value)) if isinstance(value, tuple) else 0


def whole_numbers(value: object) -> list[int]:
    """Itself, or those in its places."""
    if isinstance(value, tuple):
        return [each for place in value for each in whole_numbers(place)]
    return [value] if type(value) is int else []


def holds_estimate(value: object) -> bool:
    return type(value) is Estimate or (isinstance(value, tuple) and any(map(holds_estimate, value)))


def to_python(value: Value) -> Outcome:
    if type(value) is Truth:
        return value is TRUE
    if isinstance(value, tuple):
        return like(value, [part if type(part) is int else to_python(part) for part in value])
    if isinstance(value, Stored):
        return "?" if isinstance(value, Gap) else to_python(value.plain())
    return value.rounded() if type(value) is Estimate else value


def from_python(value: object, depth: int = 0) -> Value:
    """A float counts as the decimal that it prints as."""
    if isinstance(value, bool) or type(value).__name__ in ("bool", "bool_"):  # numpy's is no subclass
        return TRUE if value else FALSE
    if isinstance(value, Estimate):
        return value
    if isinstance(value, str):
        return composed(str(value))
    if isinstance(value, numbers.Rational):
        return bigint.ratio(int(value.numerator), int(value.denominator))
    if isinstance(value, tuple) and depth <= MAX_NESTING:
        return make_tuple(named(fields_of(value), [from_python(part, depth + 1) for part in value]))
    if isinstance(value, numbers.Number):
        try:
            if isinstance(value, SupportsFloat) and math.isfinite(value):
                return simplest(Fraction(str(value)))
        except (TypeError, ValueError):
            pass
        raise EvaluationError(f"{brief(str(value))} is not a finite real number")
    raise EvaluationError(f"a variable is a number, truth, text, tuple or Distribution, not {type(value).__name__}")
