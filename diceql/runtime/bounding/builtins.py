"""What the built-in functions and the modifiers of dice do to envelopes."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial, reduce

from diceql.base.estimate import Exact
from diceql.values import envelope
from diceql.values.envelope import ANYTHING, EITHER, ONE, ZERO, Envelope, Members, Places, Shape, as_pool, number

_EVEN_ODDS = envelope.exactly(2)


def dice(face: Shape, count: Envelope, odds: Envelope = ANYTHING, plain: bool = False) -> Members:
    """A pool's envelope bounds its largest member, which among many endless ones is larger than any one."""
    count = count._replace(whole=True).within(max(0, count.low or 0), count.high)

    def largest(each: Envelope) -> Envelope:
        return each if each.bounded else envelope.times(each, envelope.either(count, ONE)).within(*each.ends)

    return Members(envelope.each_number(largest, envelope.total(face)), count, odds, plain)


def exploded(pool: Members, style: str, on_highest: bool, depth: Envelope | None = None) -> Members:
    throws = envelope.geometric(_EVEN_ODDS if on_highest and pool.plain else pool.odds)
    if depth is not None:
        throws = envelope.plus(depth, ONE).within(1, None if depth.high is None else depth.high + 1)
    if style == "!!":
        return dice(dice(pool.member, throws), pool.size)
    face = pool.member
    if style == "!p":
        face = envelope.place_by_place(envelope.plus, face, envelope.spanning(-1, 0, True))
    return dice(face, envelope.times(pool.size, throws))


def rerolled(pool: Members, depth: Envelope | None, rarest: float) -> Members:
    if depth is None:
        return Members(envelope.each_number(partial(envelope.given, chance=rarest), pool.member), *pool[1:3])
    throws = envelope.plus(depth, ONE)
    return Members(dice(pool.member, throws).member, pool.size, envelope.power(pool.odds, throws))


def kept(pool: Members, amount: Envelope, keeps: bool) -> Members:
    if keeps:
        low, high = envelope.extreme(pool.size, amount, highest=False).ends
    else:
        low, high = envelope.plus(pool.size, envelope.negated(amount)).ends
    return Members(pool.member, pool.size.within(max(0, low or 0), None if high is None else max(0, high)))


def union(*shapes: Shape) -> Members:
    pools = [Members(each, ONE) if isinstance(each, Places) else as_pool(each) for each in shapes]
    pools = pools or [Members(ZERO, ZERO)]
    size = reduce(envelope.plus, (pool.size for pool in pools))
    return as_pool(envelope.one_of(pools))._replace(size=size, plain=all(pool.plain for pool in pools))


def extreme(highest: bool, *shapes: Shape) -> Shape:
    if not all(isinstance(envelope.total(shape), Envelope) for shape in shapes):
        return envelope.one_of(map(envelope.total, shapes))
    return reduce(partial(envelope.extreme, highest=highest), map(number, shapes))


def _sum(shape: Shape) -> Shape:
    if not isinstance(shape, Places):
        return envelope.total(shape)
    return reduce(envelope.plus, map(number, shape.places), ZERO)


def some(pool: Shape, *_: object) -> Members:
    members = as_pool(pool)
    return Members(members.member, members.size.within(0, members.size.high))


def _at_least_one(pool: Shape) -> Envelope:
    size = as_pool(pool).size
    return size.within(min(1, size.low or 0), size.high)


def _rounding(down: Callable[[Exact], int]) -> Callable[..., Shape]:
    return lambda x: envelope.rounded(number(x), down)


def _round(x: Shape, places: Shape | None = None) -> Shape:
    if places is None:
        return envelope.rounded(number(x), lambda end: math.floor(max(end, -end) * 2 + 1) // 2 * (-1 if end < 0 else 1))
    # Rounding to any place gives 0, or a number of the same sign that is at most twice as large.
    return envelope.times(number(x), envelope.spanning(0, 2, False))


def _keeping(keeps: bool) -> Callable[..., Shape]:
    return lambda pool, amount: kept(as_pool(pool), ONE if amount is None else number(amount), keeps)


def _counting(pool: Shape, *_: object) -> Shape:
    return some(pool).size


def _among_outcomes(roll: Shape, *_: object) -> Shape:
    def span(each: Envelope) -> Envelope:
        return (
            envelope.spanning(each.low, each.high, False)
            if each.low is not None and each.high is not None
            else ANYTHING
        )

    return envelope.each_number(span, envelope.total(roll))


# Each takes the shapes of the arguments, with None for one that is left out. A way to roll comes as its result.
FORMULAS: dict[str, Callable[..., Shape]] = {
    "abs": lambda x: envelope.absolute(number(x)),
    "floor": _rounding(math.floor),
    "ceil": _rounding(math.ceil),
    "trunc": _rounding(math.trunc),
    "round": _round,
    "sqrt": lambda x: envelope.times(envelope.extreme(number(x), ONE, highest=True), EITHER._replace(whole=False)),
    "min": partial(extreme, False),
    "max": partial(extreme, True),
    "clamp": lambda x, low, high: extreme(False, extreme(True, x, low), high),
    "pool": union,
    "repeat": lambda count, roll: dice(roll, number(count)),
    "draw": lambda count, deck, *_: dice(as_pool(deck).member, number(count)),
    "sum": _sum,
    "count": lambda pool, test: as_pool(pool).size if test is None else _counting(pool),
    "nth": lambda pool, _: envelope.one_of((as_pool(pool).member, ZERO)),
    **dict.fromkeys(("highest", "lowest"), _keeping(True)),
    **dict.fromkeys(("drop_highest", "drop_lowest"), _keeping(False)),
    **dict.fromkeys(("filter", "unique", "without", "common"), some),
    **dict.fromkeys(("sets", "wins"), _counting),
    **dict.fromkeys(("largest_set", "longest_run", "distinct"), _at_least_one),
    **dict.fromkeys(("mean", "median", "quantile", "mode", "minimum", "maximum"), _among_outcomes),
    **dict.fromkeys(("P", "reach", "distance"), lambda *_: EITHER._replace(whole=False)),
}
