"""The operators on totals that may be random. A total is a plain value, Weights, or a Linear."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Sequence
from fractions import Fraction
from functools import partial
from typing import TYPE_CHECKING, TypeAlias, TypeGuard, TypeVar, cast

from diceql.base.estimate import Bounded, Exact, bounds, clipped
from diceql.base.figures import UNKNOWN, from_raw
from diceql.kernels import lattice, order, sources, sums
from diceql.kernels.combine import mapped, paired
from diceql.kernels.moments import true_moments
from diceql.kernels.sources import all_numbers as all_numbers
from diceql.kernels.weights import CUT, SALTED, TINY, TRIMMED, Ends, Known, Source, Weights, certain
from diceql.limits import Budget
from diceql.values import derived, operators
from diceql.values.linear import Linear, Terms
from diceql.values.plain import FALSE, TRUE, Truth, Value, is_number

if TYPE_CHECKING:
    from typing_extensions import TypeIs

Total: TypeAlias = Value | Weights | Linear
_Explanation: TypeAlias = Callable[..., Source | None]  # takes the Weights of each operand
_A = TypeVar("_A")
_B = TypeVar("_B")
_T = TypeVar("_T")

_LATTICE_PAIRS = 2000
_ROUGH = 1e-10  # a float chance whose error is above this part of it is found again, by tilting


def is_random(total: object) -> TypeIs[Weights | Linear]:
    return type(total) is Weights or type(total) is Linear


def is_plain(total: object) -> TypeIs[Value]:
    return type(total) is not Weights and type(total) is not Linear


def outcomes_of(result: _T | Weights) -> Collection[_T]:
    """Those of a table, or the one result itself."""
    return result.table if isinstance(result, Weights) else (result,)


def forced(total: _T | Linear, budget: Budget) -> _T | Weights:
    return total.weights(budget) if type(total) is Linear else total


def as_weights(total: object, budget: Budget) -> Weights:
    total = forced(total, budget)
    return total if type(total) is Weights else certain(total)


def all_ints(weights: Weights) -> bool:
    return set(map(type, weights.table)) == {int}


def is_endless(total: object) -> TypeGuard[Weights | Linear]:
    """Whether it is a roll of numbers that is cut, and of which more is known than its table."""
    if type(total) is Weights:
        return bool(total.gaps & CUT) and sources.is_known(total)
    return type(total) is Linear and total.is_endless()


def ends_of(total: object) -> Ends:
    """The least and greatest outcome, where they are numbers and known."""
    if type(total) is Linear or (type(total) is Weights and all_numbers(total)):
        return total.ends()
    return (total, total) if isinstance(total, int | Fraction) else (None, None)


def pulled_in(total: Total, low: Exact | None, high: Exact | None, budget: Budget) -> Total:
    """An endless roll with all that lies above `high`, or below `low`, moved to one outcome just beyond it.

    That makes it finite and exact, for a use that can't tell those outcomes apart. Any other total stays as it is.
    """
    if not is_endless(total):
        return total
    least, most = total.ends()
    if least is not None and high is not None:
        cap = math.floor(high) + 1
        table = total.capped(cap, budget) if isinstance(total, Linear) else sources.capped(total, cap, budget)
        return total if table is None else table.with_rolls(None)
    if most is not None and low is not None and isinstance(total, Linear):
        table = total.scaled(-1, budget).capped(math.floor(-low) + 1, budget)
        return total if table is None else sums.affine(table, -1, 0, budget).with_rolls(None)
    return total


def pulled_in_among(totals: Sequence[Total], budget: Budget) -> list[Total]:
    """For a chain of comparisons, where each total meets only its neighbours."""
    pulled = list(totals)
    for index, total in enumerate(pulled):
        neighbours = pulled[max(0, index - 1) : index] + pulled[index + 1 : index + 2]
        pulled[index] = pulled_in(total, *sources.outer_ends(list(map(ends_of, neighbours))), budget)
    return pulled


def _explained(result: Total, parts: Sequence[Total], source: _Explanation, budget: Budget) -> Total:
    """An inexact result with the `source` that its parts give it, if enough is known of them."""
    if type(result) is not Weights or result.exact:
        return result
    rolls = [as_weights(part, budget) for part in parts]
    found = source(*rolls) if all(map(sources.is_known, rolls)) else None
    return result if found is None else sources.sourced(result, sources.depth_of(rolls), found, budget)


def apply(function: Callable[[_A], _T], a: _A | Weights | Linear, budget: Budget) -> _T | Weights[_T]:
    if type(a) is Linear:
        return mapped(a.weights(budget), function, budget)
    return mapped(a, function, budget) if isinstance(a, Weights) else function(a)


def apply_rising(function: Callable[[Value], Value], a: Total, budget: Budget, scaling: bool = False) -> Total:
    """For a function that never falls, which therefore keeps the ends of an inexact table; `scaling` multiplies."""
    a = forced(a, budget)
    if type(a) is not Weights:
        return function(a)
    result, rising = mapped(a, function, budget), cast("Callable[[Exact], Exact]", function)
    if a.gaps & TRIMMED:
        result.extent = sources.each_end(rising, a.extent)

    def source(roll: Weights) -> Source:
        return derived.of_rising(
            roll, rising, lambda within: true_moments(roll, within).scaled(rising(1)) if scaling else UNKNOWN
        )

    return _explained(result, [a], source, budget)


def combine(
    function: Callable[[_A, _B], _T], a: _A | Weights | Linear, b: _B | Weights | Linear, budget: Budget
) -> _T | Weights[_T]:
    if not is_random(a):
        return apply(lambda right: function(a, right), b, budget)
    if not is_random(b):
        return apply(lambda left: function(left, b), a, budget)
    return paired(as_weights(a, budget), as_weights(b, budget), function, budget)


def negated(a: Total, budget: Budget) -> Total:
    if type(a) is Linear:
        return a.scaled(-1, budget)
    if type(a) is Weights and a.source is not None and all_ints(a):
        return Linear({(a, -1): 1})
    if type(a) is Weights and all_numbers(a):
        return _explained(sums.affine(a, -1, 0, budget), [a, -1], derived.of_product, budget)
    return apply(operators.negate, a, budget)


def total(parts: Sequence[Total], budget: Budget, lazily: bool) -> Total:
    """The sum of independent totals. Where `lazily` allows it, those with int outcomes gather into one Linear."""
    terms: Terms = {}
    offset, gathered, rest = 0, False, []
    for part in parts:
        if type(part) is int:
            offset, gathered = offset + part, True
        elif type(part) is Linear:
            budget.tick()
            offset, gathered = offset + part.offset, True
            for key, count in part.terms.items():
                terms[key] = terms.get(key, 0) + count
        elif type(part) is Weights and lazily and not part.gaps & SALTED and all_ints(part):
            terms[part, 1], gathered = terms.get((part, 1), 0) + 1, True
        else:
            rest.append(part)
    result = (Linear(terms, offset) if terms else offset) if gathered else rest.pop(0)
    for part in rest:
        budget.tick()
        added = _add(forced(result, budget), part, budget, lazily)
        result = _explained(added, [result, part], derived.of_sum, budget)
    return result


def _add(a: Total, b: Total, budget: Budget, lazily: bool) -> Total:
    if lazily and type(a) is Weights and type(b) is Weights and len(a.table) * len(b.table) > _LATTICE_PAIRS:
        packed = None if (a.gaps | b.gaps) & SALTED else lattice.total_of([(a, 1), (b, 1)], budget)
        if packed is not None:
            return packed
    return combine(lambda left, right: operators.add(left, right, budget), a, b, budget)


def repeated(die: Weights | sums.Uniform, count: int, budget: Budget) -> Total:
    """The sum of `count` dice, at least one, with faces of any kind."""
    if isinstance(die, sums.Uniform) or all_ints(die):
        return Linear({(die, 1): count})
    if count == 1:
        return die
    packed = lattice.total_of([(die, count)], budget)
    summed = packed or sums.by_doubling(die, count, lambda a, b: as_weights(_add(a, b, budget, True), budget))
    return _explained(summed, [die], lambda roll: derived.of_repeats(roll, count), budget)


def product(symbol: str, a: Total, b: Total, budget: Budget) -> Total:
    if symbol == "*" and (type(b) is Linear or (is_number(a) and is_endless(b))):
        a, b = b, a
    if symbol == "*" and type(a) is Linear and type(b) is int and b:
        return a.scaled(b, budget)
    operator = operators.MULTIPLICATIVE[symbol]
    if symbol in ("*", "/", "//") and is_number(b) and b > 0:
        factor = b
        return apply_rising(lambda left: operator(left, factor, budget), a, budget, scaling=symbol != "//")
    if symbol == "*" and (is_endless(a) or is_endless(b)):
        a, b = (_counted(side, budget) for side in (a, b))
    result = combine(lambda left, right: operator(left, right, budget), a, b, budget)
    if symbol == "^":
        of_power = partial(derived.of_power, power=lambda base, exponent: operator(base, exponent, budget))
        return _explained(result, [a, b], of_power, budget)
    return _explained(result, [a, b], derived.of_product, budget) if symbol == "*" else result


def _counted(total: Total, budget: Budget) -> Total:
    """A roll of truths as one of 1 and 0."""
    if type(total) is Weights and set(map(type, total.table)) == {Truth}:
        return mapped(total, lambda truth: truth.number, budget).with_source(total.source)
    return total


def compare(symbol: str, a: Total, b: Total, budget: Budget, planning: bool) -> Total:
    if type(b) is Linear and is_number(a):
        symbol, a, b = operators.MIRRORED[symbol], b, a
    if type(a) is Linear and (type(b) is Linear or is_number(b)):
        difference = cast(Linear, total([a, b.scaled(-1, budget)], budget, True)) if type(b) is Linear else a
        counted = _compare_by_counting(symbol, difference, 0 if type(b) is Linear else b, budget)
        if counted is not None:
            return counted
        if type(b) is Fraction and a.is_whole() and symbol not in ("==", "!="):
            b = math.ceil(b) if symbol in ("<", ">=") else math.floor(b)
        if type(b) is int or difference is not a:
            bound = b if type(b) is int else 0
            if budget.floats and (found := _compare_in_floats(symbol, difference, bound, budget, planning)):
                return found
            if difference is a and a.is_endless():
                return _compare_endless(symbol, a, bound, budget, planning)
    if is_endless(a):
        a = pulled_in(a, *ends_of(b), budget)
    if is_endless(b):
        b = pulled_in(b, *ends_of(a), budget)
    return _compare_tables(symbol, a, b, budget, planning)


def _compare_endless(symbol: str, dice: Linear, bound: int, budget: Budget, planning: bool) -> Weights[Truth]:
    """Where too many outcomes decide it for an exact chance, floats tell more of a rare one than the cut table does."""
    finite = pulled_in(dice, bound, bound, budget)
    verdicts = as_weights(_compare_tables(symbol, finite, bound, budget, planning), budget)
    rare = min(verdicts.table.get(each, 0) for each in (TRUE, FALSE)) / verdicts.total
    if not verdicts.gaps or verdicts.lost_chance < _ROUGH * rare:
        return verdicts
    found = _compare_in_floats(symbol, dice, bound, budget.part(floats=True), planning)
    return verdicts.with_source(None if found is None else found.source)


def _compare_tables(symbol: str, a: Total, b: Total, budget: Budget, planning: bool) -> Total:
    if planning and type(b) is int and is_random(a) and all_ints(roll := as_weights(a, budget)):
        test, bound = operators.COMPARISONS[symbol], b
        verdicts = mapped(roll, lambda left: TRUE if test(left, bound) else FALSE, budget)
        for end in roll.extent if roll.gaps & TRIMMED else ():  # a trimmed end is possible, and so is its verdict
            if end is not None:
                verdicts.table.setdefault(TRUE if test(end, b) else FALSE, TINY)
        return verdicts
    if planning and is_random(a) and is_random(b):
        a, b = as_weights(a, budget), as_weights(b, budget)
        if (all_numbers(a) and all_numbers(b)) or _tuples_of_ints([*a.table, *b.table]):
            holds = order.HOLDS[symbol]
            return mapped(order.signs(a, b, budget), lambda sign: TRUE if holds[sign + 1] else FALSE, budget)
    return combine(lambda left, right: TRUE if operators.holds(symbol, left, right) else FALSE, a, b, budget)


def _tuples_of_ints(outcomes: Sequence[Value]) -> bool:
    """With the same names, so that Python's order is the language's."""
    tuples = [outcome for outcome in outcomes if isinstance(outcome, tuple)]
    alike = len(tuples) == len(outcomes) and len(set(map(type, tuples))) == 1
    return alike and {type(place) for outcome in tuples for place in outcome} <= {int}


def _compare_in_floats(symbol: str, total: Linear, bound: int, budget: Budget, planning: bool) -> Weights[Truth] | None:
    dice = total.with_finite_terms(bound + 1, budget) if total.is_endless() else total
    if dice is None:
        return None
    verdicts = as_weights(_compare_tables(symbol, dice, bound, budget, planning), budget)
    rare = min((TRUE, FALSE), key=lambda verdict: verdicts.table.get(verdict, 0))
    if not verdicts.floats or verdicts.lost + 1e-280 <= _ROUGH * verdicts.table.get(rare, 0):
        return verdicts
    only = symbol in ("==", "!=")
    if only:
        totals = dice.weights(budget).table
        above = bound > max(totals, key=totals.__getitem__)
    else:
        above = (symbol in (">", ">=")) == (rare is TRUE)
        if (symbol in ("<", ">")) == (rare is TRUE):
            bound += 1 if above else -1
    chance = None if only and (symbol == "==") != (rare is TRUE) else dice.far_chance(bound, above, only, budget)
    return verdicts if chance is None else truths_around(chance if rare is TRUE else 1 - chance)


def truths_around(chance: Bounded) -> Weights[Truth]:
    """A truth that holds with this chance."""
    chance = clipped(chance, 0, 1)
    low, high = bounds(chance)
    if low == high:
        ways = {TRUE: low.numerator, FALSE: low.denominator - low.numerator}
        return Weights({verdict: count for verdict, count in ways.items() if count}, low.denominator)
    table = {TRUE: float(low) or TINY, FALSE: float(1 - high) or TINY}
    return Weights(table, 1.0, None, float(high - low), source=Known(from_raw(chance, chance), (0, 1)))


def _compare_by_counting(symbol: str, dice: Linear, bound: Exact, budget: Budget) -> Weights | None:
    split = dice.split_at(bound, symbol not in ("<", ">="), budget)
    if split is None:
        return None
    matching, rolls = split
    if symbol in ("==", "!="):
        matching -= (dice.split_at(bound, False, budget) or split)[0]
    if symbol in (">", ">=", "!="):
        matching = rolls - matching
    return Weights(
        {outcome: ways for outcome, ways in ((TRUE, matching), (FALSE, rolls - matching)) if ways}, rolls, rolls
    )


def extreme(highest: bool, a: Total, b: Total, budget: Budget, planning: bool) -> Total:
    if is_endless(a) or is_endless(b):
        a, b = _without_passed_tails(highest, a, b, budget)
    if planning and (is_random(a) or is_random(b)):
        roll, bound = (b, a) if type(a) is int else (a, b)
        if type(bound) is int and (table := as_weights(roll, budget)).exact and all_ints(table):
            return mapped(table, partial(max if highest else min, bound), budget)
        left, right = as_weights(a, budget), as_weights(b, budget)

        def opposite(within: Budget) -> Weights | None:
            first, second = (as_weights(each, within) for each in _without_passed_tails(not highest, a, b, within))
            return order.extreme(first, second, not highest, within) if first.exact and second.exact else None

        def source(first: Weights, second: Weights) -> Source:
            return derived.of_extreme(first, second, highest, opposite)

        if all_numbers(left) and all_numbers(right):
            return _explained(order.extreme(left, right, highest, budget), [a, b], source, budget)
    return combine(lambda left, right: operators.extreme(left, right, highest), a, b, budget)


def _without_passed_tails(highest: bool, a: Total, b: Total, budget: Budget) -> tuple[Total, Total]:
    """Each roll without an endless tail that always loses to the other roll."""

    def shortened(roll: Total, other: Total) -> Total:
        low, high = ends_of(other)
        return pulled_in(roll, low, None, budget) if highest else pulled_in(roll, None, high, budget)

    return shortened(a, b), shortened(b, a)
