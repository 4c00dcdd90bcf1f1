"""What the operators do to plain numbers."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable

from diceql.errors import LimitError
from diceql.limits import magnitude

MAX_DIGITS = 20_000  # keeps any one operation on numbers to a few milliseconds
MAX_BITS = math.ceil(MAX_DIGITS * math.log2(10))
SMALL_BITS = 256  # numbers up to here need no accounting


def too_large(digits: float) -> LimitError:
    size = f"{digits:,.0f}" if digits < 1e9 else f"10^{math.log10(digits):.0f}"
    message = f"this needs a number of about {size} digits, and the most allowed is {MAX_DIGITS:,}"
    return LimitError(message, hint="use smaller numbers")


def require_bits(bits: float) -> None:
    if bits > MAX_BITS:
        raise too_large(max(MAX_DIGITS + 1, bits * math.log10(2)))


def divide(a: int, b: int) -> int:
    """Toward zero; dividing by 0 gives 0."""
    if not b:
        return 0
    return a // b if (a < 0) == (b < 0) else -(-a // b)


def power(base: int, exponent: int) -> int:
    """Toward zero for a negative exponent, which for base 0 is a division by 0."""
    if -1 <= base <= 1:
        return 1 if exponent == 0 else base if exponent & 1 else abs(base)
    if exponent < 0:
        return 0
    require_bits(magnitude(exponent) * math.log2(abs(base)))
    return int(base**exponent)


ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": divide,
    "^": power,
    "&": lambda a, b: 1 if a and b else 0,
    "|": lambda a, b: 1 if a or b else 0,
}

COMPARISONS: dict[str, Callable[..., bool]] = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
