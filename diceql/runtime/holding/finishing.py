"""Tracing as far as that goes, and leaving the rest to the evaluator with the pools' answers in place of their dice."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, TypeVar, cast

from diceql.core import nodes, reading
from diceql.core.nodes import Node, below
from diceql.errors import EvaluationError
from diceql.kernels import bigint
from diceql.kernels.combine import mapped
from diceql.kernels.weights import Weights
from diceql.pools.circuit import terms
from diceql.pools.counted import Counting
from diceql.pools.symbolic import Symbol, flag, terms_in
from diceql.pools.trees import Members, Pool
from diceql.runtime.environment import Answers, Env, Holdable, Slots
from diceql.runtime.holding.environment import (
    REJECTED,
    Continuation,
    Later,
    OpenPool,
    OpenThunk,
    Traced,
    TraceEnv,
    Untraceable,
)
from diceql.runtime.holding.tracer import Tracer
from diceql.runtime.weighing import Weighing
from diceql.values import lifted
from diceql.values.plain import TRUE, Value

_T = TypeVar("_T")

_FEW_ANSWERS = 4  # more than this may have a far larger table than what is made of them
_MOST_TAIL_CALLS = 2


class MustList(Exception):
    """Nothing less than the dice themselves will do for this node."""

    def __init__(self, node: Node) -> None:
        self.node = node


class _Closed(NamedTuple):
    """Slots for the evaluator, as a function of a symbol's value."""

    symbol: Symbol
    slots: Callable[[Value], Slots]


class Finisher(Tracer):
    """Its symbols may stand for a Later. `whole` is the node whose result is wanted."""

    def __init__(self, machine: Weighing, whole: Node, layouts: float) -> None:
        super().__init__(machine, Counting(machine.budget), layouts)
        self.whole = whole
        self.listable: Callable[[Sequence[Traced]], bool] = lambda _: False  # which pools may be listed in the circuit
        self.may_fail_early = False  # something that may fail is worked out ahead, whether or not it is reached
        self._tail_calls = 0

    def weights(self, symbol: Symbol) -> Weights:
        algebra, uncounted = self.algebra, terms.greatest(self.uncounted)
        if type(uncounted) is int:
            weights = algebra.weights(symbol)
        else:
            both = algebra.weights((flag(uncounted), symbol))
            uncounted = any(place is TRUE for place, _ in both.table)
            weights = mapped(both, lambda pair: pair[1], algebra.budget)
        rolls = None if uncounted or not weights.exact else self.rolls
        for found in self.lifted_rolls:
            each = found.pop() if len(found) == 1 else None if found else 1
            rolls = rolls and each and bigint.multiply(rolls, each, algebra.budget)
        return weights.with_rolls(rolls)

    def outcome(self, node: Node, env: TraceEnv) -> Symbol:
        """The node's result is the whole's."""
        entry = node in self.facts.entries  # the start of a process, which only the evaluator can take apart
        if type(node) is nodes.Let and not node.given and node.uses & env.pools and not entry:
            return self.rest(node, 0, env, False)
        if type(node) is nodes.Noted:
            self.machine.note(node.text)
            return self.outcome(node.inner, env)
        traced: Traced | Untraceable
        if isinstance(node, nodes.If | nodes.Table) and node.uses & env.open:
            traced = self.attempt(partial(self._deeper, node, partial(self.branches, node, env, self.outcome)))
        elif node.uses & env.pools or (node not in self.facts.linear and self._worth_tracing(node, env)):
            traced = self.attempt(partial(self._ending, node, env))
            if isinstance(traced, Untraceable) and type(node) is nodes.Invoke and self._may_enter(node, env):
                traced = self.attempt(partial(self._deeper, node, partial(self._entered, node, env)))
        else:
            traced = Untraceable(node)
        if not isinstance(traced, Untraceable):
            return cast("Symbol", traced)
        place = Continuation(node, None, env.blanks, self.chosen, False)
        return self._or_else(place, [node], env, traced, partial(self._ending, node, env))

    def _worth_tracing(self, node: Node, env: TraceEnv) -> bool:
        return bool(node.uses & env.open) or node in self.facts.plain

    def _deeper(self, node: Node, trace: Callable[[], Traced]) -> Traced:
        self.enter(node, 2)
        traced = trace()
        self.depth -= 2
        return traced

    def _may_enter(self, call: nodes.Invoke, env: TraceEnv) -> bool:
        if call.uses & env.blank:
            return False
        return call.routine not in self.facts.groups or (
            call in self.facts.tails and self._tail_calls < _MOST_TAIL_CALLS
        )

    def _entered(self, call: nodes.Invoke, env: TraceEnv) -> Symbol:
        self._tail_calls += call.routine in self.facts.groups
        try:
            return self.outcome(call.routine.body, env.arguments(call.depth))
        finally:
            self._tail_calls -= call.routine in self.facts.groups

    def _ending(self, node: Node, env: TraceEnv) -> Symbol:
        traced = self.kept_as(self.whole, node, env)
        if type(traced) is OpenPool:
            self.listed_for = self.listed_for or node
            closed = self._listed(traced)
            return self.algebra.lift(lambda members: Later(None, closed.slots(members)), closed.symbol)
        return cast("Symbol", Later(None, (traced,)) if type(traced) is Pool else traced)

    def rest(self, let: nodes.Let, start: int, env: TraceEnv, own: bool, tested: bool = True) -> Symbol:
        """The let from one of its bindings on. Where its condition fails, the outcome is REJECTED."""
        for index in range(start, len(let.bindings) + 1):
            testing = not tested and index == let.conditioned
            if not testing and index == len(let.bindings):
                break
            step = partial(self._tested, let, env) if testing else partial(self.binding, let.bindings[index], env)
            done = self.attempt(step)
            if isinstance(done, Untraceable):
                place = Continuation(let, index, env.blanks, self.chosen, own and not tested)
                parts = reading.parts_from(let, index, tested)
                done = self._or_else(place, parts, env, done, step)
            if type(done) is not TraceEnv:
                return done
            env = done
        return self.outcome(let.body, env)

    def _tested(self, let: nodes.Let, env: TraceEnv) -> Symbol:
        holds, costly = self.holds(cast("Node", let.given), env, '"given"'), self.costly
        outcome: Symbol = REJECTED
        if holds != 0:
            self.costly = False
            with self.algebra.where(holds):
                outcome = self.rest(let, let.conditioned, env, True)
            self.costly = costly
        return self.algebra.either(holds, outcome, REJECTED)

    def _or_else(
        self, place: Continuation, parts: Sequence[Node], env: TraceEnv, reason: Untraceable, trace: Callable[[], _T]
    ) -> _T | Symbol:
        """For what can't simply be traced: leave it for later, else trace it at a cost, else list its pools."""
        closed = self.attempt(partial(self._answered, parts, env))
        if isinstance(closed, Untraceable):
            if env.blank:
                raise MustList(reason.node)
            traced = self.attempt(partial(self._at_any_cost, trace))
            if not isinstance(traced, Untraceable):
                return traced
            if not self.listable([held for slot, held in enumerate(env.values) if reading.uses(parts) >> slot & 1]):
                raise MustList(traced.node)
            self.listed_for = traced.node
            closed = self._closed(env, reading.uses(parts), self._listed)
        elif env.blank and len(terms_in(closed.symbol)) > _FEW_ANSWERS:
            raise MustList(reason.node)
        slots = closed.slots
        return self.algebra.lift(lambda value: Later(place, slots(value), env.rolled), closed.symbol)

    def _at_any_cost(self, trace: Callable[[], _T]) -> _T:
        self.costly = True
        traced = trace()
        self.costly = False
        return traced

    def at_a_cost(self, node: Node, env: TraceEnv, reason: Untraceable) -> Traced:
        """The evaluator is called from within the sweep, once for each different thing that the node reads."""
        if node in self.facts.linear or not reading.has_result(node):
            raise reason
        closed = self.attempt(partial(self._answered, node.parts or [node], env))
        if isinstance(closed, Untraceable) or (type(node) is nodes.Invoke and node.uses & env.pools):
            raise reason
        machine, slots, chosen = self.machine, closed.slots, self.chosen
        if node in self.facts.pooled:
            return self.by_cases(
                node,
                closed.symbol,
                lambda value: self.open_if_pool(self.taken(self.run(node, Env(slots(value), env.rolled)), node)),
            )
        rolls: set[int | None] = set()

        def evaluated(value: Value) -> object:
            total = lifted.forced(machine.total(self.run(node, Env(slots(value), env.rolled))), machine.budget)
            rolls.add(1 if type(total) is not Weights else None if chosen else total.rolls)
            return total

        self.algebra.span = node.span
        if node not in self.facts.reading.rolling:
            return self.algebra.lift(evaluated, closed.symbol, if_reached=True)
        self.throws += 1
        self.lifted_rolls.append(rolls)
        return self.algebra.lift_roll(evaluated, closed.symbol)

    def _closed(self, env: TraceEnv, uses: int, close: Callable[[OpenPool | OpenThunk], _Closed]) -> _Closed:
        known: list[Holdable] = list(env.concrete(uses & ~env.open).values)
        opened = [(slot, value) for slot, value in enumerate(env.values) if (uses & env.open) >> slot & 1]
        parts = [close(value) if isinstance(value, OpenPool | OpenThunk) else None for _, value in opened]

        def slots(values: tuple[Value, ...]) -> Slots:
            filled = known.copy()
            for (slot, _), part, value in zip(opened, parts, values, strict=True):
                filled[slot] = value if part is None else part.slots(value)[0]
            return tuple(filled)

        symbols = [
            part.symbol if part else cast("Symbol", value) for (_, value), part in zip(opened, parts, strict=True)
        ]
        return _Closed(tuple(symbols), cast("Callable[[Value], Slots]", slots))

    def _listed(self, value: OpenPool | OpenThunk) -> _Closed:
        if isinstance(value, OpenThunk):
            inner, node, rolled = (
                self._closed(value.env, value.node.uses, self._listed),
                value.node,
                value.env.rolled,
            )
            return _Closed(inner.symbol, lambda found: (self.machine.thunk(node, Env(inner.slots(found), rolled)),))
        face = value.face

        def pool(members: tuple[Value, ...]) -> Slots:
            return (Pool(Members(members), face, set(map(type, members)) <= {int}).as_held(),)

        return _Closed(self.algebra.members(value.sketch), cast("Callable[[Value], Slots]", pool))

    def _answered(self, parts: Sequence[Node], env: TraceEnv) -> _Closed:
        """With each open pool replaced by the values of the largest nodes that read it and roll nothing."""
        found: dict[Node, Symbol] = {}
        pending = [(part, part) for part in parts]
        while pending:
            node, above = pending.pop()
            if not node.uses & env.pools:
                continue
            whole = not node.uses >> len(env.values) and reading.has_result(node)
            if whole and node not in self.facts.reading.rolling:
                symbol = self.attempt(partial(self._answer, node, env))
                if not isinstance(symbol, Untraceable):
                    found[node] = symbol
                    continue
            if not node.parts:
                raise Untraceable(above)
            pending += [(part, node) for part in node.parts]
        asked, uses = tuple(found), reading.uses(parts, found) & below(len(env.values))
        firsts = {node: (node.uses & env.pools).bit_length() - 1 for node in asked}
        self.facts.reading.answered.update(asked)
        cast("set[Node]", self.facts.shortcuts).update(asked)  # a program with a let has a set of its own
        for slot in firsts.values():
            uses |= 1 << slot

        def answers(pool: OpenPool | OpenThunk) -> _Closed:
            own = tuple([node for node in asked if env.values[firsts[node]] is pool])
            return _Closed(
                tuple([found[node] for node in own]), lambda values: (Answers(own, cast("tuple[Value, ...]", values)),)
            )

        return self._closed(env, uses, answers)

    def _answer(self, node: Node, env: TraceEnv) -> Symbol:
        """It is worked out whether or not it is reached, so one that may fail is better taken apart."""
        throws, failures = self.throws, self.algebra.failures
        blanks = (0,) * (reading.depth_at(node) - len(env.values))  # for the names between here and there
        try:
            traced = self.kept_as(node, node, env._replace(values=env.values + blanks))
        except EvaluationError:
            raise Untraceable(node) from None
        reads = any(type(part) is nodes.Held and part.uses & env.pools for part in node.parts or [node])
        if (
            isinstance(traced, Pool | OpenPool)
            or throws != self.throws
            or (failures != self.algebra.failures and not reads)
        ):
            raise Untraceable(node)
        self.may_fail_early |= failures != self.algebra.failures
        return cast("Symbol", traced)
