"""Tuples as lists."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable
from functools import cmp_to_key, partial, reduce
from itertools import chain, compress
from typing import cast

from diceql.core.signatures import Kind, Parameter
from diceql.errors import EvaluationError
from diceql.kernels.weights import Weights, counted
from diceql.limits import magnitude
from diceql.pools import concrete
from diceql.pools.trees import Pool, known_pool
from diceql.runtime.environment import Closure, Test
from diceql.runtime.machine import Machine, Result, Steps, Work, finished
from diceql.runtime.options import parts_of
from diceql.runtime.pooling import operations
from diceql.runtime.rules.declare import SIGNATURES, Site, builtin, inner_builtin, of_lists
from diceql.runtime.rules.expressions import total_of
from diceql.values import lifted, operators
from diceql.values.plain import Truth, Value, describe, kind_of, make_tuple, truth
from diceql.values.record import like

Places = tuple[Value, ...]

_T, _K, _ANY = Parameter("t", Kind.NUMBER), Parameter("k", Kind.AMOUNT), Parameter("p", Kind.ANY)
_TEST, _RISING = Parameter("test", Kind.TEST), Parameter("rising", Kind.FLAG)
_PLACE_BYTES = 16


def _places(
    value: Value, function: str, hint: str = "a tuple is written (1, 2), or (1,) if it has one place"
) -> Places:
    if not isinstance(value, tuple):
        raise EvaluationError(f"{function} needs a tuple, and {describe(value)} is {kind_of(value)}", hint=hint)
    return value


def _images(machine: Machine, places: Places, change: Closure) -> Steps[Places | Weights]:
    """Each place rolls its own dice."""
    found: Places | Weights = ()
    for place in places:
        image = lifted.forced((yield from total_of(machine, *change.request(place, True))), machine.budget)
        found = lifted.combine(lambda so_far, value: (*so_far, value), found, image, machine.budget)
    return found


def _by_verdicts(site: Site, places: Places, test: Test, read: Callable[[list[bool]], Value]) -> Steps[Result]:
    if not isinstance(test, Closure):
        return read([test.passes(place) for place in places])
    try:
        found = yield from _images(site.machine, places, test)
        return lifted.apply(lambda own: read([truth(each, "a test") for each in own]), found, site.machine.budget)
    except EvaluationError as error:
        raise error.at(test.body.span) from None


@of_lists("count")
def _count(site: Site, places: Places, test: Test | None) -> Work:
    return len(places) if test is None else _by_verdicts(site, places, test, sum)


@of_lists("filter")
def _filter(site: Site, places: Places, test: Test) -> Work:
    return _by_verdicts(site, places, test, lambda passes: tuple(compress(places, passes)))


@builtin(
    "find",
    "tuples",
    [_T, _TEST],
    "The position of the first place that passes a test, from 1; 0 if none does.",
    "find((4, 9, 2), >5)",
    diceless=True,
)
def _find(site: Site, value: Value, test: Test) -> Work:
    return _by_verdicts(site, _places(value, "find"), test, lambda passes: passes.index(True) + 1 if any(passes) else 0)


@of_lists("sum")
def _sum(site: Site, places: Places) -> Value:
    total = concrete.total(places, site.machine.budget) if places else 0
    return total.number if type(total) is Truth else total


@of_lists("map")
def _map(site: Site, places: Places, change: Closure) -> Steps[Result]:
    found = yield from _images(site.machine, places, change)
    return lifted.apply(lambda own: make_tuple(like(places, own)), found, site.machine.budget)


@inner_builtin("fold over", [_ANY, Parameter("start", Kind.NUMBER), Parameter("step", Kind.ARROW)], diceless=True)
def _fold(site: Site, lists: Result, start: Value, step: Closure) -> Steps[Result]:
    def following(place: Value, state: Value) -> Steps[Result]:
        return machine.decided((yield from total_of(machine, *step.request((state, place), True))))

    def folded(places: Result) -> Steps[Result]:
        if not isinstance(places, tuple):
            hint = "write (state, value, n) -> next; a state with places is ((a, b), value, ...)"
            raise EvaluationError(
                "this arrow takes 2 names, and the fold gives it the state, a value and a count", step.span, hint
            )
        state: Result = start
        for place in places:
            state = yield from machine.each(state, partial(following, cast(Value, place)))
        return state

    machine = site.machine
    return (yield from machine.each(lists, folded))


def _extreme(name: str, wanted: int, site: Site, result: Result) -> Work:
    def of(places: Result) -> Value:
        if not isinstance(places, tuple):
            raise EvaluationError(f"{name} needs a tuple, or at least two totals", hint=SIGNATURES[name].advice)
        if not places:
            raise EvaluationError(f"an empty tuple has no {name}", hint="rule that out first, with an if")
        in_order = concrete.in_order(cast(Places, places))
        return reduce(lambda best, each: each if operators.sign(each, best) == wanted else best, in_order)

    return lifted.apply(of, site.machine.total(result), site.machine.budget)


for _name, _wanted in (("min", -1), ("max", 1)):
    inner_builtin(f"{_name} of", [Parameter("t", Kind.TOTAL)], plain=True)(partial(_extreme, _name, _wanted))


@inner_builtin("in a row", [_ANY], diceless=True)
def _in_a_row(site: Site, results: Result, function: str = "sorted") -> Work:
    """A tuple, or a pool's members with the highest first."""

    def listed(one: Result) -> Work:
        if type(one) is Pool:
            return lifted.apply(lambda pool: pool.values, operations.listing(site.machine, one), site.machine.budget)
        return _places(cast(Value, one), function, "it takes a pool or a tuple")

    return site.machine.each(results, listed)


@inner_builtin("in order", [_T, _T._replace(name="keys"), _RISING], plain=True)
def _in_order(site: Site, places: Places, keys: Places, rising: bool) -> Value:
    by_key = cmp_to_key(operators.sign)
    order = sorted(range(len(places)), key=lambda index: by_key(keys[index]), reverse=not rising)
    return tuple(places[index] for index in order)


of_lists("sorted")(lambda site, places: _in_order(site, places, places, False))


@builtin("take", "tuples", [_T, _K], "The first k places of a tuple.", "take((4, 9, 2), 2)", plain=True)
def _take(site: Site, value: Value, count: int) -> Value:
    return tuple(_places(value, "take"))[:count]


@builtin("skip", "tuples", [_T, _K], "All but the first k places of a tuple.", "skip((4, 9, 2), 2)", plain=True)
def _skip(site: Site, value: Value, count: int) -> Value:
    return tuple(_places(value, "skip"))[count:]


@builtin(
    "join", "tuples", [_T], "The places of several tuples, one after another.", "join((4, 9), (d2,))", True, plain=True
)
def _join(site: Site, *values: Value) -> Value:
    lists = [_places(each, "join") for each in values]
    site.machine.budget.require("a tuple this long", memory=_PLACE_BYTES * sum(map(len, lists)))
    return make_tuple(tuple(chain.from_iterable(lists)))


@builtin("members", "tuples", [_T], "A pool of the places of a tuple.", "draw(1, members((5, 5, 8)))", diceless=True)
def _members(site: Site, value: Value) -> Pool:
    return known_pool(_places(value, "members"), 0)


@builtin(
    "shuffle",
    "tuples",
    [_ANY],
    "A roll: the members of a pool, or the places of a tuple, as a tuple in a random order.",
    "shuffle(1..3)",
)
def _shuffle(site: Site, results: Result) -> Steps[Result]:
    machine = site.machine

    def shuffled(given: Result) -> Result:
        places = cast(Places, given)
        if not machine.rolling:
            return _orders(places, machine)
        left = list(places)
        return tuple(left.pop(cast(int, machine.sample(counted(dict.fromkeys(range(len(left)), 1))))) for _ in places)

    return (yield from machine.each((yield from finished(_in_a_row(site, results, "shuffle"))), shuffled))


def _orders(places: Places, machine: Machine) -> Weights:
    copies = Counter(places)
    machine.budget.require("shuffling this", seconds=magnitude(len(places)) ** 2 * 1e-9)
    alike = math.prod(map(math.factorial, copies.values()))
    size = magnitude(math.factorial(len(places)) // alike)
    machine.budget.require(
        "every order of these", memory=size * 3 * (150 + _PLACE_BYTES * len(places)), seconds=size * 3e-6
    )
    orders: list[Places] = [()]
    for _ in places:
        machine.budget.tick(len(orders))
        orders = [(*own, each) for own in orders for each, most in copies.items() if own.count(each) < most]
    return counted(dict.fromkeys(orders, alike))


@inner_builtin("all parts", [Parameter("p", Kind.POOL)], diceless=True)
def _all_parts(site: Site, pool: Pool) -> Work:
    """Each as a tuple, in the order that a decision takes them."""
    listed = operations.listing(site.machine, pool)
    return lifted.apply(lambda one: tuple(parts_of(one, site.machine.budget)), listed, site.machine.budget)


@inner_builtin("as a pool", [_ANY], diceless=True)
def _as_a_pool(site: Site, part: Pool | Places) -> Pool:
    """Tables offer each part as a pool already."""
    return part if isinstance(part, Pool) else known_pool(part, 0)
