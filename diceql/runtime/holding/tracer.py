"""What each kind of node does to symbols. A part that reads nothing open is simply evaluated."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import TypeAlias, TypeVar, cast

from diceql.core import nodes
from diceql.core.nodes import Node, Pattern, Routine
from diceql.errors import DiceError, EvaluationError
from diceql.kernels import bigint
from diceql.kernels.weights import Weights
from diceql.limits import magnitude
from diceql.pools import readings, trees
from diceql.pools.circuit import terms
from diceql.pools.circuit.terms import Number, Term
from diceql.pools.counted import Counting
from diceql.pools.symbolic import Coded, Symbol, as_number, flag, is_known
from diceql.pools.trees import Members, Pool
from diceql.runtime.environment import Answers, Env, taken_apart
from diceql.runtime.holding.environment import OpenPool, OpenThunk, Traced, TraceEnv, Untraceable
from diceql.runtime.machine import Result, request
from diceql.runtime.pooling.blame import Suspect
from diceql.runtime.rules.control import no_row
from diceql.runtime.rules.tests import row_test
from diceql.runtime.weighing import Weighing
from diceql.values import lifted, places
from diceql.values.plain import Value, make_tuple, zero_like
from diceql.values.record import like, named

_T = TypeVar("_T")
_V = TypeVar("_V", bound=Value)
_N = TypeVar("_N", bound=Node)
Follow = Callable[[Node, TraceEnv], Traced]

_DEEPEST = 120  # nodes within each other, calls included: each takes a few frames of Python's stack
_MOST_NODES = 200_000
_SMALL_ROLL = 200  # outcomes. A larger roll is better left to the evaluator, which may never need its table
_FEW_CASES = 64
MOST_SOURCES = 24

_Trace: TypeAlias = Callable[["Tracer", _N, TraceEnv], Traced]
TRACES: dict[type[Node], _Trace[Node]] = {}  # each takes a node of its key's type
_QUICK: set[type[Node]] = {nodes.Sum, nodes.Product, nodes.Compare, nodes.Logic, nodes.Not, nodes.Field, nodes.Joint}


def traces(kind: type[_N]) -> Callable[[_Trace[_N]], None]:
    return lambda body: TRACES.__setitem__(kind, cast("_Trace[Node]", body))


class Tracer:
    """A recursion may not end for want of knowing the dice, so it gives up at about the cost of their `layouts`."""

    def __init__(self, machine: Weighing, algebra: Counting, layouts: float) -> None:
        self.machine, self.facts, self.algebra = machine, machine.facts, algebra
        self._fuel, self.depth = int(min(_MOST_NODES, 3000 + 20 * layouts)), 0
        self._most_terms = 10_000 + 25 * layouts
        self.costly = False  # whether any roll may be made in the circuit, and the evaluator called from it
        self.chosen = False  # a roll led to what is being traced, so its dice leave no count of equally likely rolls
        self.throws = 0  # how many times dice have been rolled
        self.rolls: int | None = 1
        self.uncounted: list[Number] = [0]  # each is 1 in rolls that have no such count
        self.lifted_rolls: list[set[int | None]] = []  # for each roll made from within the sweep, those that it had
        self.listed_for: Node | None = None  # what is to blame if the sweep meets a limit
        self.suspect: Suspect | None = None  # and failing that, the likeliest cause
        self._traced: dict[Hashable, Traced] = {}
        self.returned: dict[Node, Traced] = {}  # of the calls that were made ahead
        self.unrolling: dict[Routine, Callable[[TraceEnv], Traced]] = {}  # how each one's calls of itself are traced
        self.overlong: set[Routine] = set()  # unrolling them took too many rolls, as it would at the next attempt

    def attempt(self, trace: Callable[[], _T]) -> _T | Untraceable:
        """What was traced; or the reason why it can't be, and then the attempt leaves nothing behind."""
        undo, own = self.algebra.mark(), (self.throws, self.rolls, self.chosen, self.costly, self.depth)
        lengths = len(self.uncounted), len(self.lifted_rolls)
        try:
            return trace()
        except Untraceable as reason:
            undo()
            self.throws, self.rolls, self.chosen, self.costly, self.depth = own
            del self.uncounted[lengths[0] :], self.lifted_rolls[lengths[1] :]
            self._traced.clear()
            return reason.with_traceback(None)

    def once(self, what: Hashable, values: Sequence[Traced], trace: Callable[[], Traced]) -> Traced:
        """What is traced from these values is used again, if it rolls nothing and holds in every roll."""
        key = (what, *values, *map(type, values))
        if key in self._traced:
            return self._traced[key]
        before, traced = (self.algebra.guarded, self.throws), trace()
        if before == (self.algebra.guarded, self.throws):
            self._traced[key] = traced
        return traced

    def value(self, node: Node, env: TraceEnv) -> Traced:
        if node.literal is not None:
            return node.literal
        kind = type(node)
        if node.uses & env.blank:
            raise Untraceable(node)
        if kind is nodes.Held:
            return env.values[cast("nodes.Held", node).slot]
        if node in self.returned:
            return self.returned[node]
        known = not node.uses & env.open and node not in self.facts.linear
        if known and not (kind in _QUICK and node in self.facts.plain and node not in self.facts.reading.answered):
            return self.evaluated(node, env)
        self.enter(node, 1)
        try:
            trace = TRACES.get(kind, _unknown)
            if not self.costly:
                return trace(self, node, env)
            traced = self.attempt(partial(trace, self, node, env))
            return self.at_a_cost(node, env, traced) if isinstance(traced, Untraceable) else traced
        except DiceError as error:
            raise error.at(node.span) from None
        finally:
            self.depth -= 1

    def enter(self, node: Node, levels: int) -> None:
        self._fuel -= 1
        if self.depth > _DEEPEST or self._fuel < 0 or self.algebra.circuit.size > self._most_terms:
            raise Untraceable(node)
        if not self._fuel & 255:
            self.machine.budget.tick()
        self.depth += levels

    def at_a_cost(self, node: Node, env: TraceEnv, reason: Untraceable) -> Traced:
        """A slower way through a node that the tracer can't follow."""
        raise reason

    def total(self, node: Node, env: TraceEnv) -> Symbol:
        traced = self.value(node, env)
        return traced if type(traced) is int or type(traced) is Term else self.summed(traced, node)

    def summed(self, traced: Traced, node: Node) -> Symbol:
        self.algebra.span = node.span
        try:
            if type(traced) is OpenPool:
                return readings.read(self.algebra, traced.sketch, "sum", zero_like(traced.face))
            return cast(
                "Symbol", self.taken(self.machine.total(traced), node) if isinstance(traced, Pool | Answers) else traced
            )
        except DiceError as error:
            raise error.at(node.span) from None

    def kept_as(self, whole: Node, node: Node, env: TraceEnv) -> Traced:
        """The value of a part that is the whole's result."""
        if whole not in self.facts.pooled:
            return self.total(node, env)
        traced = self.value(node, env)
        return self.opened(traced) if type(traced) is Pool and type(traced.tree) is not Members else traced

    def holds(self, node: Node, env: TraceEnv, user: str) -> Number:
        symbol = self.total(node, env)
        self.algebra.span = node.span
        try:
            return self.algebra.holds(symbol, user)
        except DiceError as error:
            raise error.at(node.span) from None

    def split(self, reached: Number, test: Node | None, env: TraceEnv) -> tuple[Number, Number]:
        """Of the rolls that reach a branch of an `if`: those that take it, and those that go on."""
        holds: Number = 1
        if test and reached != 0:
            with self.algebra.where(reached):
                holds = self.holds(test, env, '"if"')
        return terms.least((reached, holds)), terms.least((reached, terms.negation(holds)))

    def run(self, node: Node, env: Env) -> Result:
        return self.machine.run(request(node, env), node)

    def evaluated(self, node: Node, env: TraceEnv) -> Traced:
        if node in self.facts.reading.recursive and self.algebra.guard != 1:
            # No roll may ever get here, and then the call must not be made.
            if not self.costly:
                raise Untraceable(node)
            return self.at_a_cost(node, env, Untraceable(node))
        return self.taken(self.run(node, env.concrete(node.uses)), node)

    def taken(self, result: Result, node: Node) -> Traced:
        """The evaluator's result, with any chance in it made a part of the circuit."""
        if not lifted.is_random(result):
            if type(result) is Pool and trees.all_lost(result.tree):
                raise Untraceable(node)
            return cast("Traced", result)
        if not self.costly and _outcomes(result) > _SMALL_ROLL:
            raise Untraceable(node)
        weights = lifted.as_weights(result, self.machine.budget)
        if not weights.table or (not weights.exact and not self.costly):
            raise Untraceable(node)
        self.count_rolls(weights.rolls)
        if Pool not in set(map(type, weights.table)):
            return self.algebra.roll(weights)
        outcomes = list(weights.table)
        if len(outcomes) > _FEW_CASES:
            raise Untraceable(node)
        which = self.algebra.roll(weights.with_table(dict(enumerate(weights.table.values()))))
        counts = {trees.rolls(each.tree, self.machine.budget) if type(each) is Pool else 1 for each in outcomes}
        self.count_rolls(counts.pop() if len(counts) == 1 else None)

        def case(index: int) -> Traced:
            each = outcomes[index]
            return OpenPool(self.algebra.of(each.tree), each.face) if type(each) is Pool else cast("Traced", each)

        return self.by_cases(node, which, case)

    def open_if_pool(self, traced: Traced) -> Traced:
        return self.opened(traced) if type(traced) is Pool else traced

    def count_rolls(self, rolls: int | None) -> None:
        self.throws += 1
        if self.chosen or rolls is None:
            self.uncounted.append(self.algebra.guard)
        elif self.rolls is not None:
            self.rolls = bigint.multiply(self.rolls, rolls, self.machine.budget)

    def opened(self, pool: Pool | OpenPool) -> OpenPool:
        """Any dice in it are rolled here."""
        if isinstance(pool, OpenPool):
            return pool
        if type(pool.tree) is not Members:
            self.count_rolls(trees.rolls(pool.tree, self.machine.budget))
        return OpenPool(self.algebra.of(pool.tree), pool.face)

    def pool(self, node: Node, env: TraceEnv) -> OpenPool:
        traced = self.value(node, env)
        if not isinstance(traced, Pool | OpenPool):
            raise Untraceable(node)
        return self.opened(traced)

    def bound(self, env: TraceEnv, traced: Traced, pattern: Pattern, rolled: bool) -> TraceEnv:
        if pattern is None:
            return env.holding(traced, rolled)
        symbol = cast("Symbol", traced)
        if type(symbol) is Coded:
            self.algebra.lift(lambda value: len(taken_apart(value, pattern)), symbol)
            symbol = tuple([self.algebra.lift(places.at, symbol, place + 1) for place in range(len(pattern))])
        elif not isinstance(symbol, tuple) or len(symbol) != len(pattern):
            self.algebra.lift(partial(taken_apart, pattern=pattern), symbol)  # it fails wherever it is reached
            symbol = (0,) * len(pattern)
        for place, inner in zip(symbol, pattern, strict=True):
            env = self.bound(env, place, inner, rolled)
        return env

    def binding(self, binding: nodes.Binding, env: TraceEnv) -> TraceEnv:
        pattern, node, name = binding
        throws = self.throws
        traced = self.value(node, env)
        if type(traced) is Pool and name in self.facts.pooled:
            traced = traced.as_held() if type(traced.tree) is Members else self.opened(traced)
        elif name not in self.facts.pooled:
            traced = self.summed(traced, node)
        self.algebra.span = node.span
        try:
            return self.bound(env, traced, pattern, throws != self.throws or bool(node.uses & env.rolled))
        except DiceError as error:
            raise error.at(node.span) from None

    def either(self, node: Node, holds: Number, then: Traced, otherwise: Traced) -> Traced:
        kinds = {type(then), type(otherwise)}
        if kinds.isdisjoint((Pool, OpenPool)):
            self.algebra.span = node.span
            return self.algebra.either(holds, cast("Symbol", then), cast("Symbol", otherwise))
        if not kinds <= {Pool, OpenPool}:
            raise Untraceable(node)
        a, b = self.opened(cast("Pool", then)), self.opened(cast("Pool", otherwise))
        if zero_like(a.face) != zero_like(b.face):
            raise Untraceable(node)
        return OpenPool(self.algebra.either_pool(holds, a.sketch, b.sketch), b.face if a.face is None else a.face)

    def first_of(
        self, node: Node, options: Sequence[tuple[Callable[[], Number], Callable[[], Traced | None]]]
    ) -> Traced:
        """The result of the first option whose test holds. The last test always does."""
        algebra, chosen = self.algebra, self.chosen
        found: list[tuple[Number, Traced]] = []
        untaken: Number = 1
        try:
            for test, result in options:
                holds: Number = 1
                with algebra.where(untaken):
                    holds = test()
                    self.chosen = self.chosen or type(holds) is Term
                    if holds != 0:
                        with algebra.where(holds):
                            if (traced := result()) is not None:
                                found.append((holds, traced))
                untaken = terms.least((untaken, terms.negation(holds)))
                if untaken == 0:
                    break
        finally:
            self.chosen = chosen
        whole = found.pop()[1] if found else 0
        for holds, traced in reversed(found):
            whole = self.either(node, holds, traced, whole)
        return whole

    def by_cases(self, node: Node, symbol: Symbol, trace: Callable[[_V], Traced]) -> Traced:
        """For what can only be traced with a known value: once for each value that the symbol may have."""
        if is_known(symbol):
            return trace(cast("_V", symbol))
        values = cast("list[_V] | None", self.algebra.possible(symbol, _FEW_CASES))
        if not values:
            raise Untraceable(node)
        tests = [partial(self.algebra.is_exactly, symbol, value) for value in values]
        traced = self.first_of(node, list(zip(tests, [partial(trace, value) for value in values], strict=True)))
        if len(self.algebra.circuit.sources) > MOST_SOURCES:
            raise Untraceable(node)
        return traced

    def noting_rolls(self, node: Node, env: TraceEnv, holds: Callable[[], Number]) -> Number:
        throws, found = self.throws, holds()
        self.chosen = self.chosen or throws != self.throws or bool(node.uses & env.rolled)
        return found

    def branches(self, node: nodes.If | nodes.Table, env: TraceEnv, follow: Follow) -> Traced:
        options: list[tuple[Callable[[], Number], Callable[[], Traced | None]]] = []
        if isinstance(node, nodes.If):
            for test, branch in node.branches:
                holds = partial(self.holds, test, env, '"if"')
                options.append((partial(self.noting_rolls, test, env, holds), partial(follow, branch, env)))
            return self.first_of(node, [*options, (lambda: 1, partial(follow, node.otherwise, env))])
        self.machine.text_order.update(self.facts.texts[node])
        throws, subject = self.throws, self.total(node.subject, env)
        keys = [key for row in node.rows for key in row.keys]
        if any(key.uses & (env.open | env.blank) for key in keys):
            raise Untraceable(node)
        for row in node.rows:
            among = self.machine.run(row_test(self.machine, row.keys, env.concrete(node.uses & ~env.open)), node)
            options.append((partial(self.algebra.passes, subject, among), partial(follow, row.value, env)))

        def missing() -> None:
            self.algebra.span = node.span
            self.algebra.lift(no_row, subject)

        chosen = self.chosen
        self.chosen = chosen or throws != self.throws or any(part.uses & env.rolled for part in (node.subject, *keys))
        try:
            return self.first_of(node, [*options, (lambda: 1, missing)])
        finally:
            self.chosen = chosen


def _outcomes(roll: Result) -> float:
    """About how many, without building a table."""
    if type(roll) is Weights:
        return len(roll.table)
    low, high = lifted.ends_of(roll)
    return math.inf if low is None or high is None else magnitude(int(high - low))


def _unknown(tracer: Tracer, node: Node, env: TraceEnv) -> Traced:
    raise Untraceable(node)


traces(nodes.If)(lambda tracer, node, env: tracer.branches(node, env, partial(tracer.kept_as, node)))
traces(nodes.Table)(lambda tracer, node, env: tracer.branches(node, env, partial(tracer.kept_as, node)))
traces(nodes.Tagged)(lambda tracer, node, env: tracer.value(node.inner, env))
traces(nodes.Not)(lambda tracer, node, env: flag(terms.negation(tracer.holds(node.parts[0], env, '"not"'))))


@traces(nodes.Noted)
def _noted(tracer: Tracer, node: nodes.Noted, env: TraceEnv) -> Traced:
    tracer.machine.note(node.text)
    return tracer.value(node.inner, env)


@traces(nodes.Deferred)
def _deferred(tracer: Tracer, node: nodes.Deferred, env: TraceEnv) -> Traced:
    return env.values[node.inner.slot] if type(node.inner) is nodes.DieParameter else OpenThunk(node.inner, env)


@traces(nodes.DieParameter)
def _die_parameter(tracer: Tracer, node: nodes.DieParameter, env: TraceEnv) -> Traced:
    thunk = cast("OpenThunk", env.values[node.slot])
    return tracer.value(thunk.node, thunk.env)


@traces(nodes.Let)
def _let(tracer: Tracer, node: nodes.Let, env: TraceEnv) -> Traced:
    if node.given:
        raise Untraceable(node)
    for binding in node.bindings:
        env = tracer.binding(binding, env)
    return tracer.kept_as(node, node.body, env)


def _operands(tracer: Tracer, node: Node, env: TraceEnv) -> list[Symbol]:
    operands = [
        _kept(tracer, part.parts[0], env) if nodes.stows(part) else tracer.total(part, env) for part in node.parts
    ]
    tracer.algebra.span = node.span
    return operands


def _kept(tracer: Tracer, node: Node, env: TraceEnv) -> Symbol:
    """A place that would keep a pool whole, where it turns out to have none."""
    traced = tracer.value(node, env)
    if isinstance(traced, OpenPool | Pool | Answers):
        raise Untraceable(node)
    return tracer.summed(traced, node)


@traces(nodes.Joint)
def _joint(tracer: Tracer, node: nodes.Joint, env: TraceEnv) -> Traced:
    return make_tuple(named(tuple(node.symbols), cast("list[Value]", _operands(tracer, node, env))))


def placed(tracer: Tracer, function: Callable[..., Value], whole: Symbol, place: Symbol, *new: Symbol) -> Symbol:
    """Read or change one place. That needs no values but the place's number, unless it is going to fail."""
    if isinstance(whole, tuple) and is_known(place):
        try:
            places.index_of(like(whole, [0] * len(whole)), cast("Value", place))
        except EvaluationError:
            pass
        else:
            return function(whole, place, *new)
    return tracer.algebra.lift(function, whole, place, *new)


traces(nodes.Field)(lambda tracer, node, env: placed(tracer, places.at, *_operands(tracer, node, env), node.place))


@traces(nodes.Put)
def _put(tracer: Tracer, node: nodes.Put, env: TraceEnv) -> Traced:
    record, *new = _operands(tracer, node, env)
    for field, symbol in zip(node.symbols, new, strict=True):
        record = placed(tracer, places.put, record, field, symbol)
    return record


@traces(nodes.Sum)
def _sum(tracer: Tracer, node: nodes.Sum, env: TraceEnv) -> Traced:
    algebra, operands = tracer.algebra, _operands(tracer, node, env)
    numbers = list(map(as_number, operands))
    if None not in numbers:
        signs = [1 if symbol == "+" else -1 for symbol in node.symbols]
        return terms.linear(zip(cast("list[Number]", numbers), signs, strict=True))
    signed = [x if sign == "+" else algebra.negated(x) for x, sign in zip(operands, node.symbols, strict=True)]
    if len(signed) > 1:
        return algebra.added(signed)
    return signed[0] if node.symbols[0] == "-" else algebra.negated(algebra.negated(signed[0]))


@traces(nodes.Product)
def _product(tracer: Tracer, node: nodes.Product, env: TraceEnv) -> Traced:
    result, *others = _operands(tracer, node, env)
    for symbol, operand, part in zip(node.symbols, others, node.parts[1:], strict=True):
        if len(others) > 1:
            tracer.algebra.span = node.span.through(part.span)
        result = tracer.algebra.product(symbol, result, operand)
    return result


@traces(nodes.Power)
def _power(tracer: Tracer, node: nodes.Power, env: TraceEnv) -> Traced:
    *bases, result = _operands(tracer, node, env)
    for base in reversed(bases):
        result = tracer.algebra.product("^", base, result)
    return result


@traces(nodes.Compare)
def _compare(tracer: Tracer, node: nodes.Compare, env: TraceEnv) -> Traced:
    algebra, operands = tracer.algebra, _operands(tracer, node, env)
    holds: Number = 1
    for symbol, left, right in zip(node.symbols, operands, operands[1:], strict=False):
        if holds != 0:
            with algebra.where(holds):
                holds = terms.least((holds, algebra.compared(symbol, left, right)))
    return flag(holds)


@traces(nodes.Logic)
def _logic(tracer: Tracer, node: nodes.Logic, env: TraceEnv) -> Traced:
    user, either = f'"{node.symbols[0]}"', node.symbols[0] == "or"
    going: list[Number] = [1]  # for each operand, whether it leaves the answer open
    chosen = tracer.chosen
    try:
        for part in node.parts:
            with tracer.algebra.where(terms.least(going)):
                holds = tracer.noting_rolls(part, env, partial(tracer.holds, part, env, user))
                going.append(terms.negation(holds) if either else holds)
            if going[-1] == 0:
                break
    finally:
        tracer.chosen = chosen
    return flag(terms.negation(terms.least(going)) if either else terms.least(going))
