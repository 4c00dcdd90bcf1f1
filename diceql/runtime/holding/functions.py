"""What the built-in functions and dice do to symbols."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import cast

from diceql.core import nodes
from diceql.core.nodes import Node
from diceql.core.signatures import Kind
from diceql.kernels.weights import Weights
from diceql.pools import readings
from diceql.pools.circuit import terms
from diceql.pools.circuit.terms import Number, Term
from diceql.pools.counted import Counted, Entry, Sketch
from diceql.pools.symbolic import Symbol, as_number, is_known, stand_in
from diceql.pools.trees import Batch, Pool, known_pool
from diceql.runtime.environment import EMPTY, Closure
from diceql.runtime.holding.calls import called
from diceql.runtime.holding.environment import OpenPool, Traced, TraceEnv, Untraceable
from diceql.runtime.holding.tracer import Tracer, placed, traces
from diceql.runtime.machine import finished
from diceql.runtime.pooling.blame import MANY_STATES, REREADS, Suspect
from diceql.runtime.rules.declare import BUILTINS, Body, Site
from diceql.runtime.rules.dice import die_of
from diceql.runtime.rules.tests import bounds_of, test_of
from diceql.values import lifted, places
from diceql.values.plain import FALSE, TRUE, Value, whole
from diceql.values.tests import Among, Comparison

_FEW_DICE, _MOST_DICE = 4, 20  # kinds of dice that one map rolls for the members of a held pool
_FEW_PLACES = 16
_SHORT_RANGE = 200


class TracedCall:
    """One call of a built-in, whose arguments are traced as they are asked for."""

    def __init__(self, tracer: Tracer, node: nodes.BuiltinCall, env: TraceEnv) -> None:
        self.tracer, self.algebra, self.node, self.env = tracer, tracer.algebra, node, env

    def argument(self, place: int) -> Node:
        return cast("Node", self.node.arguments[place][1])

    def pool(self, place: int = 0) -> OpenPool:
        pool = self.tracer.pool(self.argument(place), self.env)
        self.algebra.span = self.node.span
        return pool

    def totals(self) -> list[Symbol]:
        totals = [self.tracer.total(part, self.env) for part in self.node.parts]
        self.algebra.span = self.node.span
        return totals

    def fixed(self, node: Node) -> Symbol:
        throws, symbol = self.tracer.throws, self.tracer.total(node, self.env)
        if throws != self.tracer.throws:
            raise Untraceable(node)
        return symbol

    def with_amount(self, place: int, least: int, trace: Callable[[int], Traced]) -> Traced:
        parameter, node = self.node.arguments[place]
        amount = cast("int", parameter.default) if node is None else as_number(self.fixed(node))
        if amount is None:
            raise Untraceable(self.node)
        if terms.lowest(amount) < least:
            with self.algebra.where(terms.negation(terms.at_least(amount, least))):
                self.refuse(place, terms.least((amount, least - 1)))
        return self.tracer.by_cases(self.node, terms.greatest((amount, least)), trace)

    def refuse(self, place: int, amount: Number) -> None:
        """Fail as the evaluator would on this amount."""
        parameter, node = self.node.arguments[place]
        name, body = self.node.signature.name, cast("Body", BUILTINS[self.node.signature.name].body)

        def failing(value: int) -> object:
            whole(value, f'"{parameter.name}" of {name}', 0)
            return body(Site(self.tracer.machine, self.node.span, ()), known_pool(()), value)

        self.algebra.span = (node or self.node).span
        self.algebra.lift(failing, amount)

    def read(self, pool: OpenPool, reading: str) -> Symbol:
        self.algebra.span = self.node.span
        return readings.read(self.algebra, pool.sketch, reading)

    def counted(self, pool: OpenPool) -> Counted:
        """With each value once, where they are known."""
        if not isinstance(pool.sketch, Counted):
            raise Untraceable(self.node)
        if not all(is_known(symbol) for symbol, _ in pool.sketch.entries):
            return pool.sketch
        return Counted(self.algebra.groups(pool.sketch, strictly=False) or (), pool.sketch.size, pool.sketch.most)


_FUNCTIONS: dict[str, Callable[[TracedCall], Traced]] = {}


def _function(*names: str) -> Callable[[Callable[[TracedCall], Traced]], None]:
    return lambda body: _FUNCTIONS.update(dict.fromkeys(names, body))


traces(nodes.Invoke)(called)


@traces(nodes.BuiltinCall)
def _builtin_call(tracer: Tracer, node: nodes.BuiltinCall, env: TraceEnv) -> Traced:
    trace = partial(_FUNCTIONS.get(node.signature.name, _of_totals), TracedCall(tracer, node, env))
    if node.calls or not node.uses & env.pools:
        return trace()
    return tracer.once(node, [value for slot, value in enumerate(env.values) if node.uses >> slot & 1], trace)


def _of_totals(call: TracedCall, totals: Sequence[Symbol] | None = None) -> Symbol:
    """Any function that rolls nothing, by its own body."""
    node = call.node
    if not node.signature.plain or any(part and each.kind is not Kind.TOTAL for each, part in node.arguments):
        raise Untraceable(node)
    machine, body = call.tracer.machine, cast("Body", BUILTINS[node.signature.name].body)
    site, defaults = Site(machine, node.span, ()), [each.default for each, part in node.arguments if part is None]
    return call.algebra.lift(
        lambda *values: machine.run(finished(body(site, *values, *defaults)), node), *(totals or call.totals())
    )


@_function("min", "max")
def _extreme(call: TracedCall) -> Traced:
    totals = call.totals()
    kinds = set(map(type, totals))
    if kinds <= {int, Term} or (len(kinds) == 1 and isinstance(totals[0], tuple)):
        return call.algebra.extreme(call.node.signature.name == "max", totals)
    return _of_totals(call, totals)


@_function("abs", "clamp")
def _bounded(call: TracedCall) -> Traced:
    totals = call.totals()
    if not set(map(type, totals)) <= {int, Term}:
        return _of_totals(call, totals)
    x, *ends = cast("list[Number]", totals)
    if not ends:
        return terms.within(terms.greatest((x, terms.minus(0, x))), 0, max(terms.highest(x), -terms.lowest(x)))
    if terms.highest(ends[0]) > terms.lowest(ends[1]):
        with call.algebra.where(call.algebra.compared(">", *ends)):
            _of_totals(call, [0, *ends])
    return terms.least((terms.greatest((x, ends[0])), ends[1]))


@_function("floor", "ceil")
def _rounded(call: TracedCall) -> Traced:
    inner, algebra = call.argument(0), call.algebra
    if type(inner) is not nodes.Product or tuple(inner.symbols) != ("/",) or not inner.parts[1].literal:
        return _of_totals(call)
    top, bottom = call.tracer.total(inner.parts[0], call.env), inner.parts[1].literal
    if (number := as_number(top)) is None:
        return _of_totals(call, [algebra.product("/", top, bottom)])
    sign = 1 if call.node.signature.name == "floor" else -1
    return terms.times(terms.quotient(terms.times(number, sign), bottom), sign)


_function("at")(lambda call: placed(call.tracer, places.at, *call.totals()))
_function("put")(lambda call: placed(call.tracer, places.put, *call.totals()))
_function("sum")(lambda call: call.tracer.summed(call.pool(), call.node))
_function("largest_set", "longest_run", "set_sizes")(lambda call: call.read(call.pool(), call.node.signature.name))


@_function("sorted")
def _sorted(call: TracedCall) -> Traced:
    pool, algebra = call.pool(), call.algebra
    sketch = pool.sketch
    numbers = type(sketch) is Counted and all(type(symbol) is int for symbol, _ in sketch.entries)
    size = cast("Counted", sketch).size if numbers else None
    if size is not None and size <= _FEW_PLACES:
        members = tuple(readings.read(algebra, algebra.keep(sketch, False, n, 1), "sum") for n in range(size))
        algebra.spelled_out = {**algebra.spelled_out, members: sketch}  # a new one, so that it can be taken back
        return members
    return call.read(pool, "sorted")


@_function("pool")
def _pool(call: TracedCall) -> Traced:
    pools = []
    for part in call.node.parts:
        traced = call.tracer.value(part, call.env)
        if isinstance(traced, Pool | OpenPool):
            pools.append(call.tracer.opened(traced))
        else:
            pools.append(_one_member(call, cast("Symbol", traced)))
    face = next((pool.face for pool in pools if pool.face is not None), None)
    return OpenPool(call.algebra.union([pool.sketch for pool in pools]), face)


def _one_member(call: TracedCall, symbol: Symbol) -> OpenPool:
    return OpenPool(Counted([(symbol, 1)], 1, 1), stand_in(symbol))


@_function("highest", "lowest", "drop_highest", "drop_lowest")
def _keep(call: TracedCall) -> Traced:
    name, pool = call.node.signature.name, call.pool()
    from_bottom, drops = name.endswith("lowest"), name.startswith("drop")

    def kept(k: int) -> OpenPool:
        return OpenPool(call.algebra.keep(pool.sketch, from_bottom, k * drops, None if drops else k), pool.face)

    return call.with_amount(1, 0, kept)


@_function("nth")
def _nth(call: TracedCall) -> Traced:
    pool, algebra = call.pool(), call.algebra
    if call.tracer.facts.reading.reads_later_places:  # then the first is read like them, and adds up with them
        algebra.rising = bool(algebra.rising)
    return call.with_amount(1, 1, lambda k: readings.read(algebra, algebra.keep(pool.sketch, False, k - 1, 1), "sum"))


@_function("unique", "distinct", "sets")
def _unique(call: TracedCall) -> Traced:
    name, pool = call.node.signature.name, call.pool()

    def repeated(least: int) -> Traced:
        values = OpenPool(call.algebra.unique(pool.sketch, least), pool.face)
        return values if name == "unique" else call.read(values, "size")

    return call.with_amount(1, 1, repeated) if name == "sets" else repeated(1)


@_function("without", "common", "wins")
def _pair(call: TracedCall) -> Traced:
    name, left, right = call.node.signature.name, call.pool(0), call.pool(1)
    paired = OpenPool(call.algebra.pair(name, left.sketch, right.sketch), left.face)
    return call.read(paired, "size") if name == "wins" else paired


@_function("count", "filter")
def _filter(call: TracedCall) -> Traced:
    pool, test = call.pool(), call.node.arguments[1][1]
    passing = pool if test is None else _passing(call, pool, test)
    return call.read(passing, "size") if call.node.signature.name == "count" else passing


def _passing(call: TracedCall, pool: OpenPool, test: Node) -> OpenPool:
    tracer, algebra, env = call.tracer, call.algebra, call.env
    if type(test) is nodes.Arrow:
        arrow = test
        _mind(call, arrow)

        def passes(member: Symbol) -> Number:
            throws = tracer.throws
            holds = tracer.holds(arrow.body, tracer.bound(env, member, arrow.pattern, True), "a test")
            if tracer.throws != throws:
                raise Untraceable(arrow)
            return holds

        return OpenPool(algebra.filtered(call.counted(pool), passes), pool.face)
    if type(test) is nodes.SetTest:
        if not test.uses & (env.open | env.blank) and test in tracer.facts.plain:
            among = tracer.machine.run(test_of(tracer.machine, test, env.concrete(test.uses)), test)
            return OpenPool(algebra.select(pool.sketch, cast("Among", among)), pool.face)
        items = [_item(call, part) for part in test.parts]
        return OpenPool(
            algebra.filtered(call.counted(pool), lambda member: terms.greatest([0, *(hit(member) for hit in items)])),
            pool.face,
        )
    traced = tracer.value(test.parts[0], env)
    if type(test) is nodes.ValueTest and isinstance(traced, Pool | OpenPool):
        traced = tracer.opened(traced)
        if type(traced.sketch) is not Counted or traced.sketch.most > 1:
            raise Untraceable(test)
    operator = cast("nodes.Operation", test).symbols[0] if type(test) is nodes.ComparisonTest else "=="
    comparison = Comparison(operator, cast("Value", tracer.summed(traced, test.parts[0])))
    algebra.span = call.node.span
    return OpenPool(algebra.select(pool.sketch, comparison), pool.face)


def _mind(call: TracedCall, arrow: nodes.Arrow) -> None:
    if arrow.uses & call.env.open:
        call.tracer.suspect = Suspect(arrow.span, REREADS)


def _item(call: TracedCall, item: Node) -> Callable[[Symbol], Number]:
    """One value or range of a test, as whether a member is that or in that."""
    if type(item) is not nodes.Interval:
        return partial(call.algebra.compared, "==", call.tracer.total(item, call.env))
    if not item.uses and item in call.tracer.facts.plain:
        bounds = call.tracer.machine.run(bounds_of(call.tracer.machine, item, EMPTY), item)
        return lambda member: call.algebra.passes(member, Among(frozenset(), (bounds,)))
    ends = [(sign, call.fixed(end)) for sign, end in ((">=", item.low), ("<=", item.high)) if end]

    def within(member: Symbol) -> Number:
        if None in map(as_number, [member, *(end for _, end in ends)]):
            raise Untraceable(item)
        return terms.least([1, *(call.algebra.compared(sign, member, end) for sign, end in ends)])

    return within


@_function("map")
def _map(call: TracedCall) -> Traced:
    tracer, algebra, arrow = call.tracer, call.algebra, cast("nodes.Arrow", call.argument(1))
    source = call.pool()
    pool = call.counted(source)
    _mind(call, arrow)
    entries: list[Entry] = []
    thrown: dict[frozenset[object], tuple[Weights, list[Number]]] = {}  # each die, and how many members it replaces
    chosen, tracer.chosen = tracer.chosen, True
    try:
        for member, count in pool.entries:
            with algebra.where(count):
                throws, env = tracer.throws, tracer.bound(call.env, member, arrow.pattern, True)
                for holds, image in _images(tracer, arrow.body, env):
                    share = terms.times(holds, count)
                    if type(image) is Weights:
                        thrown.setdefault(frozenset([image.total, *image.table.items()]), (image, []))[1].append(share)
                    else:
                        entries.append((image, share))
                if (tracer.throws != throws and terms.highest(count) > 1) or len(thrown) > _MOST_DICE:
                    raise Untraceable(arrow)
    finally:
        tracer.chosen = chosen
    images = [*(symbol for symbol, _ in entries), *(face for die, _ in thrown.values() for face in die.table)]
    if not images:
        raise Untraceable(arrow)  # what an empty pool sums to takes a look at the arrow's results
    if len(thrown) > _FEW_DICE:
        tracer.listed_for = arrow
    for die, shares in thrown.values():
        size = terms.within(terms.total(shares), 0, pool.most)
        with algebra.where(size):
            tracer.count_rolls(None)
        entries += algebra.so_many(die, size, pool.most).entries
    return OpenPool(Counted(entries, pool.size, pool.most), stand_in(images[0]))


def _images(tracer: Tracer, node: Node, env: TraceEnv) -> list[tuple[Number, Symbol | Weights]]:
    """What an arrow makes of a member, each with when it does. Weights are a die thrown for each such member."""
    if node not in tracer.facts.reading.rolling:
        return [(1, tracer.total(node, env))]
    if not node.uses & (env.open | env.blank) and node not in tracer.facts.reading.recursive:
        machine = tracer.machine
        total = lifted.forced(machine.total(tracer.run(node, env.concrete(node.uses))), machine.budget)
        return [(1, cast("Symbol | Weights", total))]
    if type(node) is nodes.If:
        images: list[tuple[Number, Symbol | Weights]] = []
        untaken: Number = 1
        for test, branch in (*node.branches, (None, node.otherwise)):
            holds, untaken = tracer.split(untaken, test, env)
            if holds != 0:
                with tracer.algebra.where(holds):
                    images += [(terms.least((holds, on)), x) for on, x in _images(tracer, branch, env)]
        return images
    if type(node) is nodes.Let and not node.given:
        for binding in node.bindings:
            env = tracer.binding(binding, env)
        return _images(tracer, node.body, env)
    if type(node) is nodes.Invoke and node.routine not in tracer.facts.groups:
        return _images(tracer, node.routine.body, env.arguments(node.depth))
    return [(1, tracer.total(node, env))]


@_function("fold")
def _fold(call: TracedCall) -> Traced:
    tracer, arguments = call.tracer, call.node.arguments
    pools = [call.pool(place) for place, (parameter, _) in enumerate(arguments) if parameter.kind is Kind.POOL]
    start, arrow, rising = (node for _, node in arguments[len(pools) :])
    state = tracer.total(cast("Node", start), call.env)
    direction = FALSE if rising is None else call.fixed(rising)
    if direction not in (TRUE, FALSE) or type(arrow) is not nodes.Arrow:
        raise Untraceable(call.node)
    return folded(tracer, pools, state, arrow, call.env, direction is TRUE)


def folded(
    tracer: Tracer, pools: Sequence[OpenPool], state: Symbol, step: nodes.Arrow | Closure, env: TraceEnv, rising: bool
) -> Symbol:
    algebra = tracer.algebra
    rows = algebra.side_by_side([pool.sketch for pool in pools])
    if rows is None:
        raise Untraceable(step.body)
    tracer.suspect = Suspect(step.span, MANY_STATES)
    algebra.rising = rising if algebra.rising is None else algebra.rising
    chosen, tracer.chosen = tracer.chosen, True
    try:
        for value, counts in reversed(rows) if rising else rows:
            shown = terms.greatest([terms.at_least(count, 1) for count in counts])
            following = state
            with algebra.where(shown):
                algebra.span = step.span
                following = tracer.total(step.body, tracer.bound(env, (state, value, *counts), step.pattern, True))
            state = algebra.either(shown, following, state)
    finally:
        tracer.chosen = chosen
    return state


@_function("draw")
def _draw(call: TracedCall) -> Traced:
    tracer, (count, deck, weight) = call.tracer, (node for _, node in call.node.arguments)
    assert count and type(deck) is nodes.Deferred
    cards = tracer.total(count, call.env)
    if weight or not isinstance(cards, int | Term) or not deck.inner.uses & call.env.pools:
        raise Untraceable(call.node)
    pool = tracer.pool(deck.inner, call.env)
    groups, size = call.algebra.groups(pool.sketch, strictly=False), call.counted(pool).size
    if groups is None or size is None or terms.lowest(cards) < 0 or terms.highest(cards) > size:
        raise Untraceable(call.node)
    if cards:
        decided = isinstance(cards, Term) or count.uses & call.env.rolled
        with call.algebra.where(cards):
            tracer.count_rolls(None if decided else math.perm(size, terms.highest(cards)))
    return OpenPool(call.algebra.draw(groups, size, cards), pool.face)


@traces(nodes.Dice)
def _dice(tracer: Tracer, node: nodes.Dice, env: TraceEnv) -> Traced:
    """Dice whose number is open."""
    machine = tracer.machine
    if node not in tracer.facts.pooled or not node.count or any(part.uses & env.open for part in node.parts[1:]):
        raise Untraceable(node)
    count = as_number(tracer.total(node.count, env))
    if count is None or node.modifiers:
        raise Untraceable(node)
    if terms.lowest(count) < 0:
        tracer.algebra.span = node.count.span
        tracer.algebra.lift(lambda below: whole(below, "a number of dice", 0), terms.least((count, 0)))
    die = machine.run(die_of(machine, node.die, env.concrete(node.die.uses), node.span), node)
    one = machine.run(finished(machine.dice(die, 1, node.span, node.die.span)), node)
    tracer.count_rolls(None)
    pool = tracer.algebra.so_many(cast("Batch", one.tree).die, terms.greatest((count, 0)), terms.highest(count))
    pool.counts = [count] if tracer.algebra.guard == 1 else pool.counts  # where it is below 0, the roll fails
    return OpenPool(pool, one.face)


@traces(nodes.RangePool)
def _range(tracer: Tracer, node: nodes.RangePool, env: TraceEnv) -> Traced:
    throws, ends = tracer.throws, [tracer.total(end, env) for end in node.parts[0].parts]
    if throws != tracer.throws or len(ends) < 2 or not set(map(type, ends)) <= {int, Term}:
        raise Untraceable(node)
    low, high = cast("list[Number]", ends)
    if terms.highest(high) - terms.lowest(low) > _SHORT_RANGE:
        raise Untraceable(node)
    entries: list[Entry] = [
        (value, terms.least((terms.at_least(high, value), terms.negation(terms.at_least(low, value + 1)))))
        for value in range(terms.highest(high), terms.lowest(low) - 1, -1)
    ]
    return OpenPool(Counted(entries, None, len(entries)), 0)


@traces(nodes.Braces)
def _braces(tracer: Tracer, node: nodes.Braces, env: TraceEnv) -> Traced:
    members = [tracer.total(item, env) for item in node.items]
    pool: Sketch = Counted([(member, 1) for member in members], len(members), 0)
    for _, name, _, number in node.modifiers:
        amount = 1 if number is None else number.literal
        if name[0] not in "kd" or amount is None or amount < 0:
            raise Untraceable(node)
        skip, take = (0, amount) if name.startswith("k") else (amount, None)
        pool = tracer.algebra.keep(pool, name not in ("kh", "dh"), skip, take)
    return OpenPool(pool, stand_in(members[0]))
