"""Functions that make, change and read pools."""

from __future__ import annotations

import math
from collections import Counter
from functools import partial
from typing import cast

from diceql.core.nodes import Constant
from diceql.core.signatures import Kind, Parameter
from diceql.errors import EvaluationError
from diceql.kernels.combine import mapped
from diceql.kernels.weights import Weights, counted, require_table
from diceql.pools import weighted
from diceql.pools.trees import Members, Pool, Unique, Values, highest_first, known_pool
from diceql.runtime.environment import Closure, Test, Thunk
from diceql.runtime.evaluator import Evaluator, ask
from diceql.runtime.machine import Die, Machine, Pools, Result, Steps, Work, finished
from diceql.runtime.pooling import operations
from diceql.runtime.rules.declare import Site, builtin, require_pools, taken_out
from diceql.runtime.rules.dice import countless_die, die_of
from diceql.runtime.rules.expressions import fixed
from diceql.values import lifted
from diceql.values.lifted import Total
from diceql.values.plain import Value, comparable, describe, number, whole

_P, _Q, _N = Parameter("p", Kind.POOL), Parameter("q", Kind.POOL), Parameter("n", Kind.NUMBER)
_DICE, _DEPTH = Parameter("dice", Kind.POOL), Parameter("depth", Kind.AMOUNT, None, by_name=True)
_diceless = partial(builtin, diceless=True)


def _read(machine: Machine, pools: Work, reading: str) -> Work:
    if type(pools) is Pool:
        return machine.read(pools, reading)
    return _read_each(machine, pools, reading)


def _read_each(machine: Machine, pools: Work, reading: str) -> Steps[Result]:
    found = cast("Pools", (yield from finished(pools)))
    return (yield from machine.each(found, lambda pool: machine.read(pool, reading)))


@builtin(
    "pool",
    "make pools",
    [Parameter("a", Kind.ANY)],
    "All the dice of several pools. A plain value is one member.",
    "pool(2d6, d8)",
    repeats=True,
    diceless=True,
)
def _pool(site: Site, *results: Total | Pool) -> Pools:
    budget, chosen = site.machine.budget, list[Pools]()
    for result in results:
        if type(result) is Weights and Pool in set(map(type, result.table)):
            chosen.append(
                lifted.apply(
                    lambda one: one if isinstance(one, Pool) else operations.pool_of(one, 1, budget), result, budget
                )
            )
        else:
            chosen.append(result if isinstance(result, Pool) else operations.as_member(result, budget))
    joined: Pool | Weights = site.machine.union([each for each in chosen if type(each) is Pool])
    for choice in chosen:
        if type(choice) is Weights:
            joined = lifted.combine(lambda a, b: site.machine.union((a, b)), joined, choice, budget)
    return joined


@builtin(
    "repeat",
    "make pools",
    [_N, Parameter("roll", Kind.ROLL)],
    "A pool of n separate results of any roll.",
    "repeat(6, 4d6kh3)",
)
def _repeat(site: Site, n: Value, roll: Thunk) -> Steps[Result]:
    pool = yield from finished(site.machine.dice(roll, whole(n, "a number of rolls", 0), site.span, None))
    return site.machine.decided(pool) if site.rolled[0] else pool


@_diceless(
    "deck",
    "make pools",
    [Parameter("cards", Kind.FACES, shown="item: copies")],
    "A pool of just these members, with no chance in it. The items are those of d{...}.",
    "deck(1..13: 4)",
    repeats=True,
)
def _deck(site: Site, die: Die) -> Steps[Pools]:
    machine = site.machine
    cards = yield from finished(ask(machine, Constant(site.span, 0), lambda evaluator: evaluator.deck(die)))
    require_table(cards.total / 4, 0, machine.budget)
    return known_pool(Counter(cards.table).elements())


@builtin(
    "draw",
    "make pools",
    [_N, Parameter("deck", Kind.DECK), Parameter("weight", Kind.ARROW, None, by_name=True, shown="weight=c -> w")],
    "n faces of a countless die, or n members of a pool, without putting any back. "
    "With a weight, each draw picks among those left in proportion to it.",
    "draw(5, d{1..13: 4})",
)
def _draw(site: Site, n: Value, deck: Thunk, weight: Closure | None) -> Steps[Result]:
    machine, count, decided = site.machine, whole(n, "a number to draw", 0), site.rolled[0]
    if die := countless_die(deck):
        faces, decided = (yield from die_of(machine, *die)), decided or bool(die[0].uses & die[1].rolled)
        if weight is None:
            hand = yield from finished(machine.deal(faces, count, deck.node.span))
            return machine.decided(hand) if decided else hand
        pools = yield from _deck(site, faces)
    else:
        pools = require_pools(taken_out((yield deck.node, deck.env), machine.budget), "draw", deck.node.span)
    known = yield from machine.each(pools, lambda pool: operations.listing(machine, pool))
    draw = partial(_weighted_draw, machine, weight) if weight else machine.draw
    hand = yield from machine.each(known, lambda pool: draw(pool, count))
    return machine.decided(hand) if decided else hand


def _weighted_draw(machine: Machine, weight: Closure, pool: Pool, count: int) -> Steps[Result]:
    operations.require_cards(count, len(pool.values))
    left, weights = Counter(pool.values), {}
    for member in left:
        try:
            found = yield from fixed(
                machine, *weight.request(member, False), "a weight", "use a number for each member"
            )
            weights[member] = number(found, "a weight")
            if weights[member] <= 0:
                message = f"a weight must be above 0, and that of {describe(member)} is {describe(found)}"
                raise EvaluationError(message, hint="to leave members out, filter the deck first")
        except EvaluationError as error:
            raise error.at(weight.body.span) from None
    if not machine.rolling:
        hands = weighted.hands(pool.values, weights, count, machine.budget)
        return mapped(hands, lambda tree: Pool(tree, pool.face, pool.ints), machine.budget)
    scale, drawn = math.lcm(*(each.denominator for each in weights.values())), []
    for _ in range(count):
        shares = {member: int(copies * weights[member] * scale) for member, copies in left.items() if copies}
        drawn.append(cast("Value", machine.sample(counted(shares))))
        left[drawn[-1]] -= 1
    return machine.narrowed(pool, highest_first(drawn), drops=True)


@builtin(
    "explode",
    "make pools",
    [_DICE, Parameter("test", Kind.TEST, None), _DEPTH, Parameter("compound", Kind.FLAG, False, by_name=True)],
    "Each matching die (by default, on its highest face) adds another, at most depth times. "
    "compound makes each chain one member.",
    "explode(3d10, {1, 10}, depth=2)",
)
def _explode(site: Site, dice: Pool, test: Test | None, depth: int | None, compound: bool) -> Steps[Result]:
    operations.require_fresh(dice, "explode")
    return site.machine.explode(dice, test, depth, "!!" if compound else "!")


@builtin(
    "reroll",
    "make pools",
    [_DICE, Parameter("test", Kind.TEST), _DEPTH],
    "Each matching die is thrown again until it doesn't match, at most depth times.",
    "reroll(4d6, 2..5, depth=1)",
)
def _reroll(site: Site, dice: Pool, test: Test, depth: int | None) -> Steps[Result]:
    operations.require_fresh(dice, "reroll")
    return site.machine.reroll(dice, test, depth)


def _keeping(name: str, summary: str, from_bottom: bool, keeps: bool) -> None:
    @_diceless(name, "change pools", [_P, Parameter("k", Kind.AMOUNT, 1)], summary, f"{name}(pool(2d6, d8), 2)")
    def body(site: Site, pool: Pool, k: int) -> Work:
        return site.machine.keep(pool, from_bottom, 0 if keeps else k, k if keeps else None)


_keeping("highest", "The k highest members.", False, True)
_keeping("lowest", "The k lowest members.", True, True)
_keeping("drop_highest", "All but the k highest members.", False, False)
_keeping("drop_lowest", "All but the k lowest members.", True, False)


@_diceless(
    "filter",
    "change pools",
    [_P, Parameter("test", Kind.TEST)],
    "The members or places that pass a test.",
    "filter(5d6, !=1)",
)
def _filter(site: Site, pool: Pool, test: Test) -> Work:
    return site.machine.select(pool, test, drops=True)


@_diceless(
    "map",
    "change pools",
    [_P, Parameter("change", Kind.ARROW)],
    "One member for each, which may roll new dice. A tuple gives a tuple.",
    "map(3d6, x -> if x == 1 then d6 else x)",
)
def _map(site: Site, pool: Pool, change: Closure) -> Steps[Result]:
    return site.machine.map_members(pool, change)


@_diceless("unique", "change pools", [_P], "One of each different value.", "unique(4d6)")
def _unique(site: Site, pool: Pool) -> Work:
    return operations.change(site.machine, pool, lambda tree: Unique(tree, 1), drops=True)


@_diceless(
    "without",
    "change pools",
    [_P, _Q],
    "The members of p that are left once each member of q cancels one that matches.",
    "without(3d6, 2d6)",
)
def _without(site: Site, left: Pool, right: Pool) -> Work:
    return operations.pair(site.machine, left, right, "without")


@_diceless(
    "common",
    "change pools",
    [_P, _Q],
    "The members of p that each match a member of q, one for one.",
    "common(3d6, 2d6)",
)
def _common(site: Site, left: Pool, right: Pool) -> Work:
    return operations.pair(site.machine, left, right, "common")


def _reading(name: str, summary: str, example: str) -> None:
    _diceless(name, "read pools", [_P], summary, example)(lambda site, pool: site.machine.read(pool, name))


_reading("sum", "The total of the members or places.", "sum(filter(5d6, >=4))")


@_diceless(
    "count",
    "read pools",
    [_P, Parameter("test", Kind.TEST, None)],
    "How many members or places there are, or how many pass a test.",
    "count(5d10, >=7)",
)
def _count(site: Site, pool: Pool, test: Test | None) -> Work:
    return _read(site.machine, pool if test is None else site.machine.select(pool, test, drops=False), "size")


@_diceless(
    "nth",
    "read pools",
    [_P, Parameter("k", Kind.AMOUNT)],
    "The k-th highest member, from 1; 0 where there is none.",
    "nth(3d20, 2)",
)
def _nth(site: Site, pool: Pool, k: int) -> Work:
    if k == 0:
        raise EvaluationError("nth counts from 1", hint="nth(p, 1) is the highest")

    def only(one: Pool) -> Total:
        one = one.derived(one.tree)
        one.face = 0  # so that no member reads as 0, whatever the dice show
        return site.machine.read(one, "sum")

    return site.machine.each(site.machine.keep(pool, False, k - 1, 1, drops=False), only)


_reading("largest_set", "The most members that share one value.", "largest_set(5d6)")


@_diceless(
    "sets",
    "read pools",
    [_P, Parameter("size", Kind.AMOUNT)],
    "How many values appear at least size times.",
    "sets(6d6, 2)",
)
def _sets(site: Site, pool: Pool, size: int) -> Work:
    least = whole(size, "the size of a set", 1)
    return _read(site.machine, operations.change(site.machine, pool, lambda tree: Unique(tree, least)), "size")


_reading("longest_run", "The length of the longest straight.", "longest_run(5d6)")


@_diceless("distinct", "read pools", [_P], "How many different values there are.", "distinct(5d6)")
def _distinct(site: Site, pool: Pool) -> Work:
    return _sets(site, pool, 1)


@_diceless(
    "wins",
    "read pools",
    [_P, _Q],
    "Pairs highest with highest, and so on, leaving out unpaired dice: in how many pairs p is higher.",
    "wins(3d6, 2d6)",
)
def _wins(site: Site, left: Pool, right: Pool) -> Work:
    return _read(site.machine, operations.pair(site.machine, left, right, "wins"), "size")


_reading(
    "sorted",
    "The members or places as a tuple, highest first. by=x -> key orders them by a key, which is rolled once for each, "
    "and rising=true turns the order round. Ties keep theirs.",
    "sorted(3d4)",
)
_reading("set_sizes", "How often each value appears, as a tuple, most first: a full house is (3, 2).", "set_sizes(5d6)")


@_diceless(
    "fold",
    "read pools",
    [
        Parameter("p", Kind.POOL, shown="p, q?"),
        Parameter("start", Kind.NUMBER),
        Parameter("step", Kind.ARROW, shown="(state, value, n) -> next"),
        Parameter("rising", Kind.FLAG, False, by_name=True),
    ],
    "Visits each value that the pool shows, highest first, with how many members show it, and gives the last state. "
    "With more pools, the arrow takes a count for each.",
    "fold(5d10, 0, (best, value, n) -> max(best, value * n))",
)
def _fold(site: Site, *arguments: Pool | Value | Closure) -> Steps[Result]:
    machine, pools = site.machine, cast("tuple[Pool, ...]", arguments[:-3])
    start, step, rising = cast("tuple[Value, Closure, bool]", arguments[-3:])
    unrolled = any(type(pool.tree) is not Members for pool in pools)
    if unrolled and isinstance(machine, Evaluator) and (traced := machine.traces.fold(pools, start, step, rising)):
        return traced
    known: tuple[Values, ...] | Weights = ()
    for pool in pools:
        known = lifted.combine(
            lambda some, one: (*some, one.values), known, operations.listing(machine, pool), machine.budget
        )
    return (yield from machine.each(known, partial(_fold_known, machine, start, step, rising)))


def _fold_known(
    machine: Machine, state: Result, step: Closure, rising: bool, pools: tuple[Values, ...]
) -> Steps[Result]:
    def following(value: Value, before: Value) -> Steps[Result]:
        numbers = [count[comparable(value)] for count in counts]
        try:
            request = step.request((before, value, *numbers), True)
        except EvaluationError as error:
            raise error.at(step.span) from None
        return machine.decided(machine.total((yield request)))

    counts = [Counter(map(comparable, members)) for members in pools]
    values = highest_first({comparable(value): value for members in pools for value in members}.values())
    for value in reversed(values) if rising else values:
        state = yield from machine.each(state, partial(following, value))
    return state
