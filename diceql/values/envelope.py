"""Limits on a value that hold however its dice fall. They bound what a cut or trimmed table has left out."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from fractions import Fraction
from functools import reduce
from typing import NamedTuple, TypeAlias, final

from diceql.base.estimate import Exact, simplest
from diceql.kernels import sources
from diceql.kernels.weights import Ends
from diceql.values.plain import Value

_LONG_BITS = 20_000  # an end that would be longer than this is left open


@final
class Envelope(NamedTuple):
    """A number lies from `low` to `high`, where None is open. Text, and whatever is not understood, has no limits.

    Its size is at most Y + R. The p-th root of the mean of Y^p is at most 2^scale * p^degree for every p from 1, and
    the root of the mean of R^2 is at most 2^rest. Minkowski's and Hoelder's inequalities carry these through sums and
    products, whether or not the parts are independent. A degree of infinity says that nothing is known.
    """

    low: Exact | None = None
    high: Exact | None = None
    whole: bool = False
    scale: float = 0
    degree: float = math.inf
    rest: float = -math.inf
    value: Value | None = None  # where there is only one

    @property
    def ends(self) -> Ends:
        return self.low, self.high

    @property
    def bounded(self) -> bool:
        return self.low is not None and self.high is not None

    def within(self, low: Exact | None, high: Exact | None) -> Envelope:
        """The same size, between other ends."""
        if low is not None and high is not None:
            return spanning(low, high, self.whole)
        return self._replace(low=low, high=high, value=None)

    def reach(self, chance: Fraction) -> Exact | None:
        """An R such that its square, summed over any event of at most this chance, is at most chance * R^2."""
        if self.degree == math.inf:
            return None
        rarity = -log_size(chance)
        power = max(2.0, rarity * math.log(2) / (self.degree or 1))
        bulk = self.scale + self.degree * math.log2(power) + rarity / power
        bits = _log_sum(bulk, self.rest + rarity / 2)
        return Fraction(2) ** (math.ceil(bits) + 1) if bits < 100 * _LONG_BITS else None


@final
class Members(NamedTuple):
    """The envelope of a pool. `odds` is at least one over the chance of any face of its dice, where they are fresh."""

    member: Shape
    size: Envelope
    odds: Envelope = Envelope()
    plain: bool = False  # each die is a range of faces


@final
class Places(NamedTuple):
    places: tuple[Shape, ...]
    fields: tuple[str, ...] = ()


Shape: TypeAlias = Envelope | Members | Places

ANYTHING = Envelope()


def log_size(number: Exact) -> float:
    return math.log2(abs(number.numerator)) - math.log2(number.denominator) if number else -math.inf


def _log_sum(a: float, b: float) -> float:
    low, high = sorted((a, b))
    return high if math.isinf(low) or math.isinf(high) else high + math.log2(1 + 2 ** (low - high))


def spanning(low: Exact, high: Exact, whole: bool) -> Envelope:
    scale = max(0, log_size(low), log_size(high))
    if max(part.bit_length() for end in (low, high) for part in end.as_integer_ratio()) > _LONG_BITS:
        return Envelope(0 if low >= 0 else None, 0 if high <= 0 else None, whole, scale, 0)
    if whole:
        low, high = math.ceil(low), max(math.ceil(low), math.floor(high))
    return Envelope(low, high, whole or low == high == int(low), scale, 0, value=simplest(low) if low == high else None)


def exactly(number: Exact) -> Envelope:
    return spanning(number, number, False)


ZERO, ONE, EITHER = exactly(0), exactly(1), spanning(0, 1, True)


def _beside(a: Envelope, b: Envelope, ends: Ends) -> Envelope:
    """A number between these ends that is no larger than the sizes of two others together."""
    size = _log_sum(a.scale, b.scale), max(a.degree, b.degree), _log_sum(a.rest, b.rest)
    return Envelope(None, None, a.whole and b.whole, *size).within(*ends)


def plus(a: Envelope, b: Envelope) -> Envelope:
    return _beside(a, b, sources.each_end(lambda x, y: x + y, a.ends, b.ends))


def negated(a: Envelope) -> Envelope:
    return a.within(None if a.high is None else -a.high, None if a.low is None else -a.low)


def times(a: Envelope, b: Envelope) -> Envelope:
    steady, other = (a, b) if (a.degree, a.rest) <= (b.degree, b.rest) else (b, a)
    size = ANYTHING
    if steady.degree == 0 and steady.rest == -math.inf:
        size = other._replace(scale=a.scale + b.scale, rest=other.rest + steady.scale)
    elif a.rest == b.rest == -math.inf and other.degree < math.inf:
        size = Envelope(scale=a.scale + b.scale + a.degree + b.degree, degree=a.degree + b.degree)
    return size._replace(whole=a.whole and b.whole).within(*sources.product_ends(a.ends, b.ends))


def inverse(a: Envelope) -> Envelope:
    """Of a number that is not 0, since dividing by that is an error."""
    if a.high is not None and (a.high < 0 or (a.high == 0 and a.low != 0)):
        return negated(inverse(negated(a)))
    if a.low is None or a.low < 0:
        return spanning(-1, 1, False) if a.whole else ANYTHING
    least = max(a.low, a.whole)
    return spanning(Fraction(1, a.high) if a.high else 0, Fraction(1, least), False) if least else Envelope(0)


def rounded(a: Envelope, rounding: Callable[[Exact], int]) -> Envelope:
    return plus(a, ONE)._replace(whole=True).within(*sources.each_end(rounding, a.ends))


def remainder(a: Envelope, b: Envelope) -> Envelope:
    if a.low is not None and a.high is not None and b.low and b.low == b.high and a.low // b.low == a.high // b.low:
        return spanning(a.low % b.low, a.high % b.low, a.whole and b.whole)
    whole = a.whole and b.whole
    low = None if b.low is None else min(0, b.low + whole)
    return b._replace(whole=whole).within(low, None if b.high is None else max(0, b.high - whole))


def absolute(a: Envelope) -> Envelope:
    both = extreme(a, negated(a), highest=True)
    return a.within(max(0, both.low or 0), both.high)


def power(base: Envelope, exponent: Envelope) -> Envelope:
    low, high = exponent.ends
    if low is None or low < 0:
        falling = power(inverse(base), extreme(negated(exponent), ZERO, highest=True))
        return falling if high is not None and high <= 0 else either(falling, power(base, exponent.within(0, high)))
    size, whole = absolute(base), base.whole
    positive = (base.low is not None and base.low >= 0) or (low == high and low % 2 == 0)
    if high is None or high * max(1, size.scale, size.degree) > 100 * _LONG_BITS:
        least: Exact | None = 1 if base.low is not None and base.low >= 1 else 0 if positive else None
        if least == 1 and low * size.scale < _LONG_BITS and base.bounded:
            least = (base.low or 1) ** int(low)
        small = size.high is not None and size.high <= 1
        return spanning(-1 if least is None else least, 1, whole) if small else Envelope(least, None, whole)
    ends = [(end, int(each)) for end in size.ends for each in (low, high) if end is not None]
    corners = [end**each for end, each in ends if each * max(end.as_integer_ratio()).bit_length() <= 2 * _LONG_BITS]
    most = max(corners) if len(corners) == 4 else None
    least = min(corners) if positive and len(corners) == len(ends) else 0 if positive else most and -most
    if size.rest > -math.inf or size.degree == math.inf:
        return Envelope(least, most, whole)
    count = max(1, int(high))
    scale = count * (size.scale + size.degree * math.log2(count)) + (low != high)
    return Envelope(None, None, whole, scale, count * size.degree).within(least, most)


PRODUCTS: dict[str, Callable[[Envelope, Envelope], Envelope]] = {
    "*": times,
    "/": lambda a, b: times(a, inverse(b)),
    "//": lambda a, b: rounded(times(a, inverse(b)), math.floor),
    "%": remainder,
}


def extreme(a: Envelope, b: Envelope, highest: bool) -> Envelope:
    return _beside(a, b, sources.extreme_ends(a.ends, b.ends, highest))


def either(a: Envelope, b: Envelope) -> Envelope:
    if a.value is not None and a == b:
        return a
    return _beside(a, b, sources.outer_ends([a.ends, b.ends]))._replace(value=None)


def signs(a: Envelope, b: Envelope) -> tuple[bool, bool, bool]:
    """Whether `a` may be below, equal to and above `b`."""
    low, high = plus(a, negated(b)).ends
    return low is None or low < 0, (low is None or low <= 0) and (high is None or high >= 0), high is None or high > 0


def compared(a: Envelope, holds: tuple[bool, bool, bool], b: Envelope) -> Envelope:
    """`a`, where it is known whether it may be below, equal to and above `b`."""
    below, equal, above = holds
    gap = int(a.whole and b.whole and not equal)
    low = a.low if below or b.low is None else b.low + gap if a.low is None else max(a.low, b.low + gap)
    high = a.high if above or b.high is None else b.high - gap if a.high is None else min(a.high, b.high - gap)
    if gap and b.low is not None and b.low == b.high:
        low, high = b.low + 1 if low == b.low and above else low, b.low - 1 if high == b.low and below else high
    return a if (low, high) == a.ends or (low is not None and high is not None and low > high) else a.within(low, high)


def overlap(a: Envelope, b: Envelope) -> Envelope:
    """`a`, where it is known to lie between the ends of `b` too."""
    return compared(a, (False, True, False), b)


def geometric(odds: Envelope) -> Envelope:
    """The number of tries until a success whose chance is at least one over `odds`."""
    return times(plus(odds, ONE), Envelope(degree=1))._replace(whole=True).within(1, None)


def given(a: Envelope, chance: float) -> Envelope:
    """The same number under a condition whose chance has at least this log."""
    if a.bounded or not chance:
        return a
    if chance == -math.inf:
        return Envelope(*a[:3])
    growth = math.log2(math.e) + a.degree * math.log2(1 - chance * math.log(2)) if a.degree else 0
    return a._replace(scale=a.scale + growth, rest=a.rest - chance / 2) if a.degree < math.inf else a


def each_number(change: Callable[[Envelope], Envelope], shape: Shape) -> Shape:
    if isinstance(shape, Places):
        return shape._replace(places=tuple(each_number(change, place) for place in shape.places))
    if isinstance(shape, Members):
        return Members(each_number(change, shape.member), change(shape.size))
    return change(shape)


def place_by_place(join: Callable[[Envelope, Envelope], Envelope], a: Shape, b: Shape) -> Shape:
    a, b = total(a), total(b)
    if isinstance(a, Places) and isinstance(b, Places) and len(a.places) == len(b.places):
        places = (place_by_place(join, left, right) for left, right in zip(a.places, b.places, strict=True))
        return Places(tuple(places), a.fields or b.fields)
    return join(a, b) if isinstance(a, Envelope) and isinstance(b, Envelope) else ANYTHING


def one_of(shapes: Iterable[Shape]) -> Shape:
    def join(a: Shape, b: Shape) -> Shape:
        if isinstance(a, Members) or isinstance(b, Members):
            a, b = as_pool(a), as_pool(b)
            return Members(join(a.member, b.member), either(a.size, b.size), either(a.odds, b.odds))
        return place_by_place(either, a, b)

    return reduce(join, shapes)


def ends_only(shape: Shape) -> Shape:
    return each_number(lambda each: each if each.bounded else Envelope(*each[:3], value=each.value), shape)


def widened(old: Shape, new: Shape) -> Shape:
    """The ends of `old`, each left open where `new` goes beyond it."""

    def widen(a: Envelope, b: Envelope) -> Envelope:
        both = either(a, b)
        low, high = (end if end == kept else None for end, kept in zip(a.ends, both.ends, strict=True))
        return Envelope(whole=both.whole).within(low, high)

    return ANYTHING if isinstance(old, Members) else place_by_place(widen, old, new)


def tightened(one: Shape, other: Shape) -> Shape:
    """Two readings of one value as one, with the size from whichever has one."""

    def tighten(a: Envelope, b: Envelope) -> Envelope:
        low, high = (theirs if mine is None else mine for mine, theirs in zip(a.ends, b.ends, strict=True))
        return a if (low, high) == a.ends else a.within(low, high)

    first, second = (one, other) if has_size(one) else (other, one)
    both = first if isinstance(first, Members) else place_by_place(tighten, first, second)
    return both if len(numbers_in(both)) == len(numbers_in(first)) and has_size(both) >= has_size(first) else first


def covers(outer: Shape, inner: Shape) -> bool:
    """Whether the ends of one shape hold all that those of another do."""

    def ends(shape: Shape) -> list[object]:
        return [type(shape), *((*each.ends, each.whole, each.value) for each in numbers_in(shape))]

    return ends(one_of((outer, inner))) == ends(outer)


def numbers_in(shape: Shape) -> list[Envelope]:
    if isinstance(shape, Envelope):
        return [shape]
    return [each for part in (shape[:2] if isinstance(shape, Members) else shape.places) for each in numbers_in(part)]


def is_bounded(shape: Shape) -> bool:
    return all(each.bounded or each.value is not None for each in numbers_in(shape))


def has_an_end(shape: Shape) -> bool:
    return all(each.ends != (None, None) or each.value is not None for each in numbers_in(shape))


def has_size(shape: Shape) -> bool:
    return all(each.degree < math.inf or each.value is not None for each in numbers_in(shape))


def as_pool(shape: Shape) -> Members:
    """A total is a pool of one. A tuple may be read as a list, so it may be any pool, as may what is not understood."""
    if isinstance(shape, Members):
        return shape
    if isinstance(shape, Places):
        return as_pool(ANYTHING)
    understood = shape.ends != (None, None) or shape.degree < math.inf or shape.value
    return Members(shape, ONE if understood else Envelope(0, None, True))


def total(shape: Shape) -> Shape:
    if not isinstance(shape, Members):
        return shape
    return total(shape.member) if shape.size == ONE else each_number(lambda each: times(each, shape.size), shape.member)


def number(shape: Shape) -> Envelope:
    summed = total(shape)
    return summed if isinstance(summed, Envelope) else ANYTHING
