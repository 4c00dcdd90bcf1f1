"""The readings of `concrete.READINGS`, and folds, on a pool's counts."""

from __future__ import annotations

import math
from bisect import bisect
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import cast

from diceql.kernels import bigint
from diceql.pools import concrete
from diceql.pools.circuit import terms
from diceql.pools.circuit.terms import Number, Term
from diceql.pools.counted import Counted, Counting, Groups, Sketch
from diceql.pools.symbolic import Flag, Symbol, as_number
from diceql.values.plain import Truth, Value, is_number, zero_like
from diceql.values.record import like


def read(algebra: Counting, pool: Sketch, reading: str, empty: Value = 0) -> Symbol:
    """`empty` is what no members sum to."""
    if reading == "members":
        return algebra.members(pool)
    if type(pool) is Counted:
        if reading == "size":
            return algebra.size(pool)
        if reading == "sum" and (total := _sum(algebra, pool, empty)) is not None:
            return total
        groups = algebra.groups(pool) if reading in _OF_GROUPS else None
        if groups is not None and (found := _OF_GROUPS[reading](algebra, groups, pool.most)) is not None:
            return found

    def plainly(members: tuple[Value, ...]) -> object:
        return concrete.READINGS[reading](members, algebra.budget) if members or reading != "sum" else empty

    return algebra.lift(plainly, algebra.members(pool))


def _sum(algebra: Counting, pool: Counted, empty: Value) -> Symbol | None:
    entries = pool.entries
    if not entries:
        return empty
    if pool.total is not None and empty == 0:
        return pool.total
    symbols, counts = [symbol for symbol, _ in entries], [count for _, count in entries]
    only: Symbol | None = None
    if pool.size == 1 or pool.size is None:
        only = _only(algebra, symbols, counts) if pool.most == 1 or _hold_truths(symbols) else None
    total = only if pool.most == 1 and not _plain_numbers(symbols) else _weighted(algebra, symbols, counts, pool)
    if total is None:
        return None
    if only is not None and pool.most > 1:  # one member sums to itself, so a truth stays one
        total = algebra.either(terms.equal(algebra.size(pool), 1), only, total)
    zero = zero_like(total) if pool.most > 1 or _plain_numbers(symbols) else None
    if pool.size is None and (zero != empty or type(zero) is not type(empty)):
        total = algebra.either(terms.greatest([terms.at_least(count, 1) for count in counts]), total, empty)
    return total


def _plain_numbers(symbols: Sequence[Symbol]) -> bool:
    return set(map(type, symbols)) <= {int, Term}


def _hold_truths(symbols: Sequence[Symbol]) -> bool:
    return any(_hold_truths(each) if isinstance(each, tuple) else type(each) in (Truth, Flag) for each in symbols)


def _only(algebra: Counting, symbols: list[Symbol], counts: list[Number]) -> Symbol | None:
    """The member of a pool that has just one."""
    if _plain_numbers(symbols):
        return None
    only = symbols[0]
    for symbol, count in zip(symbols[1:], counts[1:], strict=True):
        only = algebra.either(terms.at_least(count, 1), symbol, only)
    return only


def _weighted(algebra: Counting, symbols: Sequence[Symbol], counts: list[Number], pool: Counted) -> Symbol | None:
    numbers = list(map(as_number, symbols))
    if None not in numbers:
        whole = cast("list[Number]", numbers)
        total = terms.linear(
            (terms.times(value, count), 1) if isinstance(value, Term) else (count, value)
            for value, count in zip(whole, counts, strict=True)
        )
        low, high = min(map(terms.lowest, whole)), max(map(terms.highest, whole))
        return terms.within(total, pool.most * min(low, 0), pool.most * max(high, 0))
    model = symbols[0]
    if isinstance(model, tuple):
        tuples = cast("Sequence[tuple[Symbol, ...]]", symbols)
        if len(set(map(type, tuples))) > 1 or len(set(map(len, tuples))) > 1:
            return None
        places = [_weighted(algebra, place, counts, pool) for place in zip(*tuples, strict=True)]
        return None if None in places else like(model, cast("list[Symbol]", places))
    if all(map(is_number, symbols)):
        fractions = cast("Sequence[Fraction]", symbols)
        scale = math.lcm(*[each.denominator for each in fractions])
        top = terms.linear(zip(counts, [int(each * scale) for each in fractions], strict=True))
        return algebra.lift(lambda whole: bigint.ratio(whole, scale), top)
    return None


def _largest_set(algebra: Counting, groups: Groups, most: int) -> Symbol:
    return terms.greatest([0, *(count for _, count in groups)])


def _longest_run(algebra: Counting, groups: Groups, most: int) -> Symbol | None:
    if not all(is_number(value) for value, _ in groups):
        return None
    algebra.rising = bool(algebra.rising)
    runs: dict[Fraction, Number] = {}
    for value, count in cast("list[tuple[Fraction, Number]]", groups[::-1] if algebra.rising else groups):
        before = runs.get(value - 1 if algebra.rising else value + 1, 0)
        runs[value] = terms.within(terms.times(terms.at_least(count, 1), terms.plus(before, 1)), 0, most)
    return terms.greatest([0, *runs.values()])


def _set_sizes(algebra: Counting, groups: Groups, most: int) -> Symbol:
    """How many sets there are of each size, as the digits of one number."""
    algebra.budget.require("the sizes of this many dice", memory=float(min(most, 10**9)) ** 2)
    scales = [0, 1]
    for size in range(1, most + 1):
        scales.append(scales[-1] * (min(len(groups), most // size) + 1 | 1))

    def scale_of(size: int) -> int:
        return scales[min(size, most)]

    def sizes(key: int) -> tuple[int, ...]:
        found: list[int] = []
        while key:
            size = bisect(scales, key) - 1
            sets, key = divmod(key, scales[size])
            found += [size] * sets
        return tuple(found)

    shares = [
        algebra.circuit.called(scale_of, (count,), 0, scales[min(count.high, most)])
        if type(count) is Term
        else scales[count]
        for _, count in groups
    ]
    return algebra.lift(sizes, terms.total(shares))


_OF_GROUPS: dict[str, Callable[[Counting, Groups, int], Symbol | None]] = {
    "largest_set": _largest_set,
    "longest_run": _longest_run,
    "set_sizes": _set_sizes,
}
