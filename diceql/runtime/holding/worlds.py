"""Evaluating a `let`: one world for each thing that its rolls could have been, merged by their live names."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import partial
from typing import cast, final

from diceql.core.nodes import Binding, Invoke, Let, Node, below, width
from diceql.core.passes.liveness import Stage
from diceql.errors import DiceError, EvaluationError, LimitError
from diceql.kernels.combine import conditioned, mapped
from diceql.kernels.weights import CUT, Weights, reduced
from diceql.pools import trees
from diceql.pools.trees import Members, Pool
from diceql.runtime.bounding.shortening import shortened
from diceql.runtime.compiling import Compiled
from diceql.runtime.environment import Env, Holdable, taken_apart
from diceql.runtime.holding.environment import REJECTED, Continuation, Later
from diceql.runtime.holding.traces import PartialLet, Traces
from diceql.runtime.machine import Result, Steps
from diceql.runtime.pooling import operations
from diceql.runtime.pooling.blame import MANY_LAYOUTS, blamed
from diceql.runtime.rules.expressions import condition
from diceql.runtime.weighing import Weighing
from diceql.values import lifted

_WORLD_BYTES = 450


@final
class _World:
    """The let with so many of its bindings made."""

    __slots__ = ("bindings", "env")

    def __init__(self, bindings: int, env: Env) -> None:
        self.bindings, self.env = bindings, env


class Holding:
    """Between its stages, an outcome is a world, or what a trace has carried past them."""

    def __init__(self, evaluator: Weighing, traces: Traces, let: Let) -> None:
        self.evaluator, self.traces, self.let = evaluator, traces, let
        self._gathered: dict[Hashable, _World] = {}

    def run(self, env: Env, start: int = 0) -> Steps[Result]:
        stages = self.evaluator.facts.stages.get(self.let)
        if stages and (stages := [stage for stage in stages if stage.stop > start]):
            return self._in_stages(_World(start, env), stages)
        return self._from(start, None, env)

    def _in_stages(self, worlds: object, stages: Sequence[Stage]) -> Steps[Result]:
        for stage in stages:
            self._gathered = {}
            worlds = yield from self.evaluator.each(worlds, partial(self._through, stage))
            worlds = self._accepted(worlds) if stage.tests else worlds
        self._gathered = {}
        return (yield from self.evaluator.each(worlds, partial(self._through, None)))

    def _through(self, stage: Stage | None, outcome: object) -> object:
        if type(outcome) is _World:
            return self._from(outcome.bindings, stage, outcome.env)
        return self._finished(outcome) if type(outcome) is Later and not stage else outcome

    def _accepted(self, worlds: object) -> object:
        if type(worlds) is Weights:
            kept = sum(weight for outcome, weight in worlds.table.items() if outcome is not REJECTED)
            self.evaluator.require_detail(worlds, kept)
            worlds = conditioned(worlds, lambda outcome: outcome is not REJECTED, self.evaluator.budget)
        if worlds is REJECTED or (type(worlds) is Weights and not worlds.table):
            gaps = worlds.gaps if type(worlds) is Weights else 0
            rare = " within any depth that can be followed" if gaps & CUT else " among those not too rare for floats"
            raise EvaluationError(
                f"no roll meets this condition{rare if gaps else ''}",
                (self.let.given or self.let).span,
                '"given" rolls again only the names of its own let',
            )
        return worlds

    def _merged(self, env: Env, stage: Stage) -> _World:
        """The one world that stands for all those that agree on the live names."""
        env = env.only(stage.live)
        key = (env.values, env.rolled)
        if key not in self._gathered:
            if not len(self._gathered) & 1023:
                size = len(self._gathered) * (_WORLD_BYTES + 16 * len(env.values))
                self.evaluator.budget.require("this many ways for the dice to lie", memory=size)
            self._gathered[key] = _World(stage.stop, env)
        return self._gathered[key]

    def _from(self, index: int, stage: Stage | None, env: Env) -> Steps[Result]:
        """Make the bindings from `index` on. Give the world at the stage's end or, with no stage, the body."""
        evaluator, let = self.evaluator, self.let
        last = stage.stop if stage else len(let.bindings)
        if index > last:
            return cast("Result", _World(index, env))
        while index < last:
            binding = let.bindings[index]
            reads = evaluator.facts.reads.get(binding.node)
            result = yield evaluator.partly(binding.node, env, reads) if reads else (binding.node, env)
            if binding.name not in evaluator.facts.pooled:
                result = evaluator.total(result)
                if type(result) is not int and binding.pattern is None and lifted.is_endless(result):
                    result = shortened(evaluator, result, let, index, env)
            index += 1
            if lifted.is_random(result):
                if not stage and (direct := self._directly(index, env, result)) is not None:
                    return direct
                return (yield from evaluator.each(result, partial(self._holding, index, stage, env)))
            if _unrolled(result):
                return (yield self._holding(index, stage, env, result))
            env = _with(env, binding, result, bool(binding.node.uses & env.rolled))
        if not stage:
            return evaluator.kept_as(let, (yield let.body, env))
        holds = not stage.tests or (yield from condition(evaluator, let.given or let, env, '"given"'))
        worlds = lifted.apply(lambda kept: self._merged(env, stage) if kept else REJECTED, holds, evaluator.budget)
        return cast("Result", worlds)  # the machine hands worlds on like results

    def _directly(self, index: int, env: Env, result: Result) -> Weights | None:
        """All that is left of the let for each outcome of its last roll, where that can be compiled."""
        evaluator, (pattern, _, name) = self.evaluator, self.let.bindings[index - 1]
        if name in evaluator.facts.pooled:
            return None
        roll = lifted.as_weights(result, evaluator.budget)
        rolled = env.rolled | below(width(pattern)) << len(env.values)
        rest, held = self._as_function(self.let, index, rolled, len(roll.table)), env.values
        if rest is None or self.let in evaluator.facts.pooled:
            return None
        evaluator.foresee(len(roll.table) / 12)  # so much quicker are they compiled
        try:
            results = mapped(roll, lambda value: rest(held + taken_apart(value, pattern)), evaluator.budget)
        except EvaluationError:
            return None
        return None if None in results.table else results if results.rolls else reduced(results, evaluator.budget)

    def _as_function(self, node: Node, bindings: int, rolled: int, uses: int) -> Compiled | None:
        """What is left of the node, as a function of its slots. A call that only waits needs no compiling."""
        evaluator = self.evaluator
        if type(node) is Let and bindings == len(node.bindings) and not node.given and evaluator.planning:
            call = node.body
            if type(call) is Invoke and call in evaluator.facts.linear and call.routine in evaluator.facts.groups:
                return lambda slots: evaluator.waiting(call, slots[call.depth :], rolled >> call.depth)
        return evaluator.compiler.function(node, rolled, uses, bindings)

    def _holding(self, index: int, stage: Stage | None, env: Env, value: Result) -> Steps[Result]:
        env, evaluator = _with(env, self.let.bindings[index - 1], value, True), self.evaluator
        if not _unrolled(value) or (evaluator.planning and evaluator.facts.reading.is_read_once(self.let, index - 1)):
            return self._from(index, stage, env)
        return self._with_pools(PartialLet(self.let, index, env, (len(env.values) - 1,)), stage)

    def _with_pools(self, held: PartialLet, stage: Stage | None) -> Steps[Result]:
        """The pools that follow, and don't depend on these, are held together with them."""
        evaluator, let = self.evaluator, self.let
        for binding in let.bindings[held.bindings : let.conditioned if not held.tested else None]:
            if binding.name not in evaluator.facts.pooled or any(binding.node.uses >> slot & 1 for slot in held.slots):
                break
            value = yield binding.node, held.env
            if type(value) is Weights and len(value.table) == 1:  # a pool that a roll chose
                return (yield from evaluator.each(value, partial(self._with_another, held, stage)))
            if lifted.is_random(value):
                break
            held = _one_more(held, value, bool(binding.node.uses & held.env.rolled))
        found = self.traces.outcomes(held) if evaluator.planning else let
        if isinstance(found, Node):
            return (yield from self._listing(held, stage, found))
        if not isinstance(found, Weights):
            return found
        if Later not in set(map(type, found.table)):
            return found if found.rolls else reduced(found, evaluator.budget)
        return (yield from evaluator.each(found, partial(self._resumed, stage, held.env, len(found.table))))

    def _with_another(self, held: PartialLet, stage: Stage | None, value: Result) -> Steps[Result]:
        return self._with_pools(_one_more(held, value, True), stage)

    def _listing(self, held: PartialLet, stage: Stage | None, cause: Node) -> Steps[Result]:
        def listed(slots: Sequence[int], values: tuple[Holdable, ...]) -> object:
            if not slots:
                return self._from(held.bindings, stage, Env(values, held.env.rolled))
            slot, *later = slots
            return evaluator.each(
                listings[slot], lambda pool: listed(later, (*values[:slot], pool, *values[slot + 1 :]))
            )

        evaluator, layouts = self.evaluator, trees.all_layouts(held.pools)
        try:
            listings = {
                slot: operations.listing(evaluator, pool) for slot, pool in zip(held.slots, held.pools, strict=True)
            }
            return (yield cast("Steps[Result]", listed(held.slots, held.env.values)))
        except LimitError as error:
            raise blamed(error, cause if layouts > MANY_LAYOUTS else None) from None

    def _resumed(self, stage: Stage | None, env: Env, many: int, outcome: object) -> object:
        if type(outcome) is not Later:
            return outcome
        place, values, rolled = outcome.place, outcome.values, outcome.rolled
        if place and place.blank:
            filled = list(values)
            for slot in place.blank:
                filled[slot] = env.values[slot]
            values = tuple(filled)
            rolled = rolled & ~below(len(env.values)) | env.rolled
        if place and place.untested:
            return self._from(cast("int", place.binding), stage, Env(values, rolled))
        return Later(place, values, rolled) if stage else self._finish(place, values, rolled, many)

    def _finished(self, later: Later) -> object:
        return self._finish(later.place, later.values, later.rolled, 1)

    def _finish(self, place: Continuation | None, values: tuple[Holdable, ...], rolled: int, many: int) -> object:
        if place is None:
            return values[0]
        evaluator = self.evaluator
        if self.let not in evaluator.facts.pooled and not (isinstance(place.node, Let) and place.node.given):
            compiled = self._as_function(place.node, place.binding or 0, rolled, many)
            if compiled and (result := compiled(values)) is not None:
                return evaluator.total(result)
        return self._evaluated(place, Env(values, rolled))

    def _evaluated(self, place: Continuation, env: Env) -> Steps[Result]:
        evaluator = self.evaluator
        if place.binding is None:
            result = yield place.node, env
        else:
            result = yield Holding(evaluator, self.traces, cast("Let", place.node)).run(env, place.binding)
        result = evaluator.kept_as(self.let, result)
        return evaluator.decided(result) if place.chosen else result


def _with(env: Env, binding: Binding, value: Result, rolled: bool) -> Env:
    if type(value) is Pool and not value.held:
        value = value.as_held()
    try:
        return env.holding(cast("Holdable", value), rolled, binding.pattern)
    except DiceError as error:
        raise error.at(binding.node.span) from None


def _one_more(held: PartialLet, value: Result, rolled: bool) -> PartialLet:
    let, bindings, env, slots = held
    slots = (*slots, len(env.values)) if _unrolled(value) else slots
    return PartialLet(let, bindings + 1, _with(env, let.bindings[bindings], value, rolled or _unrolled(value)), slots)


def _unrolled(value: object) -> bool:
    return type(value) is Pool and type(value.tree) is not Members
