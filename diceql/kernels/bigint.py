"""Integers of any size. Python's own are quadratic, or refuse, past a few thousand digits; there flint takes over."""

from __future__ import annotations

import math
import numbers
import sys
from collections.abc import Iterable, Reversible
from fractions import Fraction
from itertools import chain, islice
from types import ModuleType
from typing import TYPE_CHECKING, cast

from diceql.limits import Budget, magnitude

if TYPE_CHECKING:
    from flint import fmpq as fmpq

WORD = 2 * (sys.maxsize + 1)  # flint's own numbers are below this, which is 2^32 in a browser
LARGE_BITS = 40_000  # from here flint repays the conversion
_TEXT_BITS = 2_000  # under the least value (640 digits) that a host can give Python's own conversion limit
_SMALLER = "use smaller numbers, or raise the limit"


def flint() -> ModuleType:
    """python-flint, loaded on first use because it doubles start-up."""
    import flint

    return flint


def quick(number: int) -> int:
    """The number as flint's integer, which stands in for an int in sums and products. End with `int(...)`."""
    return cast(int, flint().fmpz(number))


def product_seconds(bits: float) -> float:
    """What flint takes for a product, of numbers or of polynomials, that has this many bits in all."""
    return magnitude(bits) * 4e-9


def python_product_seconds(bits: float) -> float:
    """The same for Python's own ints."""
    return float(1e-9 * (magnitude(bits) / 60) ** 1.6)


def require_number(bits: float, budget: Budget, products: float = 1, hint: str = _SMALLER) -> None:
    digits = magnitude(bits) * math.log10(2)
    size = f"{digits:,.0f}" if digits < 1e9 else f"10^{math.log10(digits):.0f}" + " or more" * (digits > 1e59)
    budget.require(f"a number of {size} digits", seconds=products * product_seconds(bits), memory=bits, hint=hint)


def to_text(number: int) -> str:
    return str(number) if number.bit_length() < _TEXT_BITS else str(flint().fmpz(number))


def from_text(digits: str) -> int:
    return int(digits) if len(digits) < 600 else int(flint().fmpz(digits))


def multiply(a: int, b: int, budget: Budget) -> int:
    bits = a.bit_length() + b.bit_length()
    if bits < LARGE_BITS:
        return a * b
    require_number(bits, budget)
    return int(flint().fmpz(a) * b)


def divide(a: int, b: int, budget: Budget) -> tuple[int, int]:
    """The floor quotient and the remainder. `b` is not 0."""
    if a.bit_length() < LARGE_BITS:
        return divmod(a, b)
    require_number(a.bit_length(), budget, products=3)
    quotient, remainder = divmod(flint().fmpz(a), flint().fmpz(b))
    return int(quotient), int(remainder)


def power(base: int, exponent: int, budget: Budget) -> int:
    """`exponent` is 0 or more."""
    if -1 <= base <= 1:
        return 1 if exponent == 0 else base if exponent % 2 else abs(base)
    bits = magnitude(exponent) * math.log2(abs(base))
    if bits < LARGE_BITS:
        return int(base**exponent)
    require_number(bits, budget)
    return int(flint().fmpz(base) ** exponent)


def binomial(n: int, k: int, budget: Budget) -> int:
    if not 0 <= k <= n:
        return 0
    k = min(k, n - k)
    bits = magnitude(k) * (math.log2(n) - math.log2(k) + 1.5) if k else 0
    if bits < _TEXT_BITS:
        return math.comb(n, k)
    require_number(bits, budget, products=10)
    fmpz = flint().fmpz
    return int(fmpz.bin_uiui(n, k) if n < WORD else fmpz(n - k + 1).rising(k) // fmpz.fac_ui(k))


def gcd(a: int, b: int, budget: Budget | None = None) -> int:
    if a.bit_length() < LARGE_BITS > b.bit_length():
        return math.gcd(a, b)
    small, large = sorted((a.bit_length(), b.bit_length()))
    if small < 64:
        return math.gcd(a, b)
    if budget:
        require_number(large, budget, products=40 * small / large + 1)
    return int(flint().fmpz(a).gcd(b))


def common_factor(first: int, rest: Iterable[int], budget: Budget) -> int:
    """The greatest divisor of all the numbers, stopping as soon as that is 1."""
    # Weights that share a factor by the thousand, as those of explosions do, seldom share it at both ends.
    for batch in budget.paced(chain(islice(reversed(rest), 1) if isinstance(rest, Reversible) else (), rest), 64):
        if first.bit_length() < _TEXT_BITS:
            first = math.gcd(first, *batch)
        else:
            for number in batch:
                first = gcd(first, number, budget)
        if first == 1:
            break
    return first


class _Coprime:
    """A ratio known to be in lowest terms: Fraction copies a Rational without its own slow gcd."""

    def __init__(self, numerator: int, denominator: int) -> None:
        self.numerator, self.denominator = numerator, denominator


numbers.Rational.register(_Coprime)


def fraction(numerator: int, denominator: int, budget: Budget | None = None) -> Fraction:
    bits = max(numerator.bit_length(), denominator.bit_length())
    if bits < LARGE_BITS:
        return Fraction(numerator, denominator)
    if budget:
        require_number(bits, budget, products=40 * min(numerator.bit_length(), denominator.bit_length()) / bits + 1)
    return from_native(flint().fmpq(numerator, denominator))


def from_native(reduced: fmpq) -> Fraction:
    return Fraction(cast(numbers.Rational, _Coprime(int(reduced.p), int(reduced.q))))


def ratio(numerator: int, denominator: int, budget: Budget | None = None) -> int | Fraction:
    """The exact quotient, as an int where it is whole."""
    if numerator.bit_length() < _TEXT_BITS and not numerator % denominator:
        return numerator // denominator
    quotient = fraction(numerator, denominator, budget)
    return quotient.numerator if quotient.denominator == 1 else quotient


def square_root(number: int) -> int:
    """Rounded down."""
    return math.isqrt(number) if number.bit_length() < LARGE_BITS else int(flint().fmpz(number).isqrt())
