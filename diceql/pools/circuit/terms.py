"""Whole numbers that depend on a roll. Each function here takes plain ints too, and then gives one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import product
from typing import NamedTuple, TypeAlias, final

from diceql.kernels.weights import Weights
from diceql.limits import Budget

_TERM_BYTES = 900  # with its steps in the schedule
_SPREAD_OVER = 128  # a comparison with the greatest of more terms than this isn't made term by term


@final
class Term:
    """`op` of `args`, which lies from `low` to `high` in every roll. Equal terms are one object.

    A "sum" has a factor for each argument, and then an offset. A "count" is how many dice of a source show one face.
    A "pick" is a sum of which at most one argument is 1, and the others 0.
    """

    __slots__ = ("args", "call", "circuit", "factors", "high", "low", "number", "op")

    def __init__(self, circuit: Circuit, op: str, args: tuple[Number, ...], low: int, high: int) -> None:
        self.circuit, self.op, self.args, self.low, self.high = circuit, op, args, low, high
        self.factors: tuple[int, ...] = ()
        self.call: Callable[..., int] | Callable[..., Weights] | None = None
        self.number = circuit.size = circuit.size + 1  # so a term's arguments all come before it
        if not circuit.size & 1023:
            circuit.budget.require("reading this many faces", memory=circuit.size * _TERM_BYTES)


Number: TypeAlias = Term | int
Place: TypeAlias = tuple[object, ...]


class Face(NamedTuple):
    place: Place  # where it comes among the faces of all sources
    weight: Number  # for a deck, how many cards show it
    shown: Term


class Source:
    """Dice of one kind, or a hand of cards. With no `size`, every number of dice up to `most` is dealt."""

    __slots__ = ("deck", "die", "faces", "most", "reach", "size")

    def __init__(self, size: Number | None, most: int, deck: bool) -> None:
        self.size, self.most, self.deck = size, most, deck
        self.faces: list[Face] = []
        self.die: Weights | None = None  # set where the sweep is to count the dice's total too
        self.reach = [0, 0]  # how many of its dice are read by rank, from the top and from the bottom


class Circuit:
    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.size = 0
        self.sources: list[Source] = []
        self.effects: list[Term] = []  # worked out even if no result needs them
        self._terms: dict[Hashable, Term] = {}

    def term(self, op: str, args: tuple[Number, ...], low: int, high: int, factors: tuple[int, ...] = ()) -> Number:
        if low == high:
            return low
        term = self._terms.get(key := (op, args, factors))
        if term is None:
            term = self._terms[key] = Term(self, op, args, low, high)
            term.factors = factors
        return term

    def source(
        self, faces: Sequence[tuple[Place, Number]], size: Number | None, most: int, deck: bool = False
    ) -> Source:
        source = Source(size, most, deck)
        for place, weight in faces:
            high = min(most, highest(weight)) if deck else most
            source.faces.append(Face(place, weight, Term(self, "count", (), 0, high)))
        self.sources.append(source)
        return source

    def ranked(self, count: Term) -> Number:
        """The count, for a reader that stays within its source's reach."""
        return self.term("ranked", (count,), count.low, count.high, (1, 0))

    def called(self, function: Callable[..., int], args: Sequence[Number], low: int, high: int) -> Term:
        """What a function gives. It is called once for each different list of arguments."""
        term = Term(self, "call", tuple(args), low, high)
        term.call = function
        return term

    def rolled(self, function: Callable[..., Weights], args: Sequence[Number], low: int, high: int) -> Term:
        """A new roll, whose weights a function gives."""
        term = Term(self, "roll", tuple(args), low, high)
        term.call = function
        return term

    def require(self, holds: Number) -> None:
        """Discard the rolls in which this is 0."""
        if holds != 1:
            self.effects.append(Term(self, "require", (holds,), 0, 1))


def any_of(values: Iterable[int]) -> Weights[int]:
    """The weights of a guess. All but one of its values are dropped in the end, so their total is 1."""
    return Weights(dict.fromkeys(values, 1), 1)


def lowest(x: Number) -> int:
    return x.low if type(x) is Term else x


def highest(x: Number) -> int:
    return x.high if type(x) is Term else x


def linear(parts: Iterable[tuple[Number, int]], offset: int = 0) -> Number:
    """The sum of each number times its factor."""
    factors: dict[Term, int] = {}
    for x, factor in parts:
        if type(x) is not Term:
            offset += x * factor
            continue
        if x.op == "sum" and len(x.args) == 1:
            offset += x.factors[1] * factor
            x, factor = _sole(x), factor * x.factors[0]
        factors[x] = factors.get(x, 0) + factor
    if 0 in factors.values():
        factors = {x: factor for x, factor in factors.items() if factor}
    if not factors:
        return offset
    low = high = offset
    for term, factor in factors.items():
        low += factor * (term.low if factor > 0 else term.high)
        high += factor * (term.high if factor > 0 else term.low)
    if len(factors) == 1 and factor == 1 and not offset:
        return term
    return term.circuit.term("sum", tuple(factors), low, high, (*factors.values(), offset))


def pick(options: Sequence[tuple[int, Number]]) -> Number:
    """The value whose number is 1, or else 0. It adds up like any sum, and compares without being added up."""
    whole = linear([(chosen, value) for value, chosen in options])
    if type(whole) is not Term or any(type(chosen) is not Term for _, chosen in options):
        return whole
    values, args = zip(*options, strict=True)
    return whole.circuit.term("pick", args, min(0, *values), max(0, *values), (*values, 0))


def flat(number: Number) -> frozenset[tuple[Term | None, int]]:
    """A sum as its factors, whatever way it was bracketed."""
    factors: Counter[Term | None] = Counter()
    pending = [(number, 1)]
    while pending:
        part, scale = pending.pop()
        if type(part) is not Term:
            factors[None] += part * scale
        elif part.op == "sum":
            pending += [(inner, scale * factor) for inner, factor in zip((*part.args, 1), part.factors, strict=True)]
        else:
            factors[part] += scale
    return frozenset(pair for pair in factors.items() if pair[1])


def _sole(term: Term) -> Term:
    inner = term.args[0]
    assert type(inner) is Term
    return inner


def total(numbers: Iterable[Number]) -> Number:
    return linear([(x, 1) for x in numbers])


def plus(a: Number, b: Number) -> Number:
    return b if a == 0 else a if b == 0 else linear(((a, 1), (b, 1)))


def minus(a: Number, b: Number) -> Number:
    if type(a) is not Term and type(b) is not Term:
        return a - b
    return a if b == 0 else linear(((a, 1), (b, -1)))


def within(x: Number, low: int, high: int) -> Number:
    """The same number, now known to keep these bounds in every roll."""
    if type(x) is Term:
        x.low, x.high = max(x.low, low), min(x.high, high)
    return x


def times(a: Number, b: Number) -> Number:
    if type(a) is not Term:
        return b if a == 1 else linear(((b, a),)) if type(b) is Term else a * b
    if type(b) is not Term:
        return times(b, a)
    if b.low == 0 and b.high == 1:
        a, b = b, a
    if a.op == "ge" and a.args[1] == 1:  # whether a count is above 0, times a multiple of that count
        count = _sole(a)
        if count.low >= 0 and (b is count or (b.op == "sum" and b.args == (count,) and not b.factors[1])):
            return b
    if a.op == "sum" and a.factors == (-1, 1) and _sole(a).op == "ge" and _sole(a).args[0] is b and b.low >= 0:
        return a.circuit.term("gate", (a, b), 0, lowest(_sole(a).args[1]) - 1)  # a count, where it is below a bound
    ends = (a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high)
    return a.circuit.term("gate" if a.low == 0 and a.high == 1 else "mul", (a, b), min(ends), max(ends))


def greatest(numbers: Iterable[Number]) -> Number:
    listed = list(numbers)
    low = max([x.low if type(x) is Term else x for x in listed])
    terms, high, bounded = dict[Term, None](), low, False
    for x in listed:
        if type(x) is Term and x.high > low:
            terms[x], high, bounded = None, x.high if x.high > high else high, bounded or x.low == low
    return _extreme("max", tuple(terms), low, high, None if bounded else low)


def least(numbers: Iterable[Number]) -> Number:
    listed = list(numbers)
    high = min([x.high if type(x) is Term else x for x in listed])
    terms, low, bounded = dict[Term, None](), high, False
    for x in listed:
        if type(x) is Term and x.low < high:
            terms[x], low, bounded = None, x.low if x.low < low else low, bounded or x.high == high
    return _extreme("min", tuple(terms), low, high, None if bounded else high)


def _extreme(op: str, terms: tuple[Term, ...], low: int, high: int, bound: int | None) -> Number:
    """The `bound` is None where one of the terms keeps it anyway."""
    if bound is None:
        return terms[0] if len(terms) == 1 else terms[0].circuit.term(op, terms, low, high)
    return terms[0].circuit.term(op, (*terms, bound), low, high) if terms else bound


def negation(holds: Number) -> Number:
    return linear(((holds, -1),), 1) if type(holds) is Term else 1 - holds


def at_least(x: Number, bound: int, depth: int = 3) -> Number:
    """1 or 0. It looks inside `x` where that settles the answer sooner than `x` itself is known."""
    if type(x) is not Term:
        return int(x >= bound)
    if x.low >= bound or x.high < bound:
        return int(x.low >= bound)
    if x.high - x.low == 1:
        return minus(x, x.low)
    if x.op == "sum" and len(x.args) == 1:
        factor, offset = x.factors
        if factor > 0:
            return at_least(x.args[0], -((offset - bound) // factor), depth)
        return negation(at_least(x.args[0], (offset - bound) // -factor + 1, depth))
    if x.op == "gate" and 0 < bound <= lowest(x.args[1]):
        return x.args[0]
    if x.op == "pick":
        others = [chosen for chosen, value in zip(x.args, x.factors, strict=False) if (value >= bound) == (bound > 0)]
        return greatest([0, *others]) if bound > 0 else negation(greatest([0, *others]))
    if x.op in ("max", "min") and depth and len(x.args) <= _SPREAD_OVER:
        return (greatest if x.op == "max" else least)([at_least(part, bound, depth - 1) for part in x.args])
    return x.circuit.term("ge", (x, bound), 0, 1)


def equal(a: Number, b: Number) -> Number:
    if type(a) is not Term:
        return equal(b, a) if type(b) is Term else int(a == b)
    if type(b) is Term:
        return equal(minus(a, b), 0)
    if b <= a.low or b >= a.high or a.op in ("max", "min", "pick") or (a.op == "sum" and len(a.args) == 1):
        return least((at_least(a, b), negation(at_least(a, b + 1))))
    return a.circuit.term("eq", (a, b), 0, 1)


def either(holds: Number, then: Number, otherwise: Number, depth: int = 3) -> Number:
    if type(holds) is not Term or then == otherwise:
        return then if holds else otherwise
    if type(otherwise) is not Term:
        chosen = plus(times(holds, minus(then, otherwise)), otherwise)
        return within(chosen, min(lowest(then), otherwise), max(highest(then), otherwise))
    if type(then) is not Term:
        return either(negation(holds), otherwise, then)
    low, high = min(then.low, otherwise.low), max(then.high, otherwise.high)
    apart = _apart_from_shared(holds, then, otherwise, depth - 1) if depth else None
    return within(plus(times(holds, then), times(negation(holds), otherwise)) if apart is None else apart, low, high)


def _apart_from_shared(holds: Term, then: Term, otherwise: Term, depth: int) -> Number | None:
    """What both sides have needn't wait for the choice, nor the choice for it."""
    for a, b in product(_as_sums(then), _as_sums(otherwise)):
        if shared := [(x, factor) for x, factor in a.items() if type(x) is Term and b.get(x) == factor]:
            own = [linear([part for part in side.items() if part not in shared]) for side in (a, b)]
            return linear([*shared, (either(holds, own[0], own[1], depth), 1)])
    for op, best, worst in (("max", greatest, lowest), ("min", least, highest)):
        sides = [x.args if x.op == op and x not in y.args else (x,) for x, y in ((then, otherwise), (otherwise, then))]
        if both := [x for x in sides[0] if type(x) is Term and x in sides[1]]:
            own = [best([worst(both[0]), *(x for x in side if x not in both)]) for side in sides]
            return best([*both, either(holds, own[0], own[1], depth)])
    return None


def _as_sums(x: Term) -> list[dict[Number, int]]:
    """As each part's factor: whole, and taken apart if it can be."""
    if x.op != "sum":
        return [{x: 1}]
    parts: dict[Number, int] = dict(zip((*x.args, 1), x.factors, strict=True))
    return [parts] if len(x.args) == 1 else [{x: 1}, parts]


def quotient(a: Number, b: Number) -> Number:
    """Rounded down. `b` has one sign in every roll, and is never 0."""
    ends = [top // bottom for top in (lowest(a), highest(a)) for bottom in (lowest(b), highest(b))]
    term = a if type(a) is Term else b
    if b == 1 or type(term) is not Term:
        return a if b == 1 else ends[0]
    return term.circuit.term("div", (a, b), min(ends), max(ends))


def remainder(a: Number, b: Number) -> Number:
    """`b` is as for `quotient`."""
    whole = quotient(a, b)
    if type(whole) is not Term:
        return minus(a, times(whole, b))
    return whole.circuit.term("mod", (a, b), min(0, lowest(b) + 1), max(0, highest(b) - 1))


def packed(digits: Sequence[tuple[Number, int, int]]) -> tuple[Number, Callable[[Number], list[Number]]]:
    """Numbers, each with its bounds, as one that is ordered as their tuple is; and the way back."""
    scales, scale = [], 1
    for _, low, high in reversed(digits):
        scales.append(scale)
        scale *= high - low + 1
    scales.reverse()

    def unpacked(whole: Number) -> list[Number]:
        return [
            plus(remainder(quotient(whole, scale), high - low + 1), low)
            for (_, low, high), scale in zip(digits, scales, strict=True)
        ]

    return linear([(minus(x, low), scale) for (x, low, _), scale in zip(digits, scales, strict=True)]), unpacked


def possible(x: Number, most: int) -> list[int] | None:
    """The values that a number may have, if they are known to be at most `most`."""
    if type(x) is not Term:
        return [x]
    if x.op == "sum" and len(x.args) == 1:
        inner = possible(x.args[0], most)
        return inner and [value * x.factors[0] + x.factors[1] for value in inner]
    if x.op == "gate" and (inner := possible(x.args[1], most)):
        return list(dict.fromkeys([0, *inner]))
    return list(range(x.low, x.high + 1)) if x.high - x.low < most else None
