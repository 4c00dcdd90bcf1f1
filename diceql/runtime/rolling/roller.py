"""The machine that throws real dice."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

from diceql.core import nodes
from diceql.core.facts import Facts
from diceql.core.nodes import Invoke, Let, Node
from diceql.errors import DiceError, LimitError, brief
from diceql.limits import UNEXPLAINED, Budget
from diceql.output.spelling import name_of
from diceql.pools.trees import Pool
from diceql.runtime import options
from diceql.runtime.environment import EMPTY, Env, Holdable, Thunk
from diceql.runtime.evaluator import Evaluator, Task
from diceql.runtime.forms import Call
from diceql.runtime.machine import RULES, Result, Steps, Work, request
from diceql.runtime.rolling.cup import THROW_BYTES
from diceql.runtime.rolling.throwing import LONG_CHAIN, Throwing
from diceql.runtime.rolling.trace import Decided, Handful, Throw
from diceql.runtime.rules.expressions import condition
from diceql.values import lifted
from diceql.values.plain import Value, whole

if TYPE_CHECKING:
    from random import Random

_MANY_TRIES = 100
_DEEP_CALLS = 20_000
_DOUBT_SECONDS, _DOUBT_BYTES = 0.3, 4 * 2**20


class Roller(Throwing):
    rolling = True

    def __init__(self, budget: Budget, task: Task, random: Random, root: Node, env: Env = EMPTY) -> None:
        super().__init__(budget, task, random, root)
        self.shortcuts = self.recorder
        self._root_env = env
        self._calls = 0
        self._doubted = False
        self._functions: dict[Node, str] = {}  # by their bodies
        self._who, self._credited = "", 0  # whom dice are now thrown for, and how many handfuls have been told

    def shortcut(self, node: Node, env: Env) -> Steps[Result]:
        return self.recorder.record(node, env, RULES[type(node)](node, self, env), self._items)

    def _items(self, braces: Pool) -> set[Node]:
        return {member.die.node for member in self._behind(braces) or () if type(member.die) is Thunk}

    def count_throws(self, target: int, thunk: Thunk) -> Steps[Result]:
        total = count = 0
        while total < target:
            self._go_on(count, LONG_CHAIN)
            total += whole(self.total((yield thunk.node, thunk.env)), "each roll of throws", 0)
            count += 1
        return count

    def hold(self, let: Let, env: Env) -> Steps[Result]:
        tries, mark, kept = 0, self.recorder.mark(), self.budget.kept
        inner = yield from self._bound(let, env, 0, let.conditioned)
        try:
            while let.given and not (yield from condition(self, let.given, inner, '"given"')):
                self.recorder.forget(mark)
                self._credited = min(self._credited, mark[0])
                self.budget.kept, tries = kept, tries + 1
                self._go_on(tries, LONG_CHAIN)
                inner = yield from self._bound(let, env, 0, let.conditioned)
        except LimitError as error:
            if error.hint == UNEXPLAINED and tries > _MANY_TRIES:
                error.hint = f"none of {tries:,} rolls met the condition; loosen it, or ask for the odds and not a roll"
            raise
        inner = yield from self._bound(let, inner, let.conditioned, len(let.bindings))
        if type(let.body) is Invoke or not _names(inner.values[len(env.values) :]):
            return (yield let.body, inner)
        outer = self._credit(_names(inner.values))
        result = yield let.body, inner
        self._credit(outer)
        return result

    def _credit(self, who: str) -> str:
        """Dice are thrown for these from now on. Gives those that they were thrown for until now."""
        for handful in self.handfuls[self._credited :]:
            handful.who = self._who
        before, self._who, self._credited = self._who, who, len(self.handfuls)
        return before

    def _bound(self, let: Let, env: Env, start: int, stop: int) -> Steps[Env]:
        for binding in let.bindings[start:stop]:
            throws = self.throws
            value = cast(Holdable, (yield binding.node, env))
            if binding.name not in self.facts.pooled:
                value = self.total(value)
            elif type(value) is Pool:
                value = value.as_held()
            try:
                rolled = self.throws != throws or bool(binding.node.uses & env.rolled)
                env = env.holding(value, rolled, binding.pattern)
            except DiceError as error:
                raise error.at(binding.node.span) from None
        return env

    def call(self, invoke: Invoke, arguments: Env) -> Work:
        self._functions[invoke.routine.body] = invoke.routine.name
        call = Call(invoke.routine.body, arguments.values, arguments.rolled)
        return call if invoke in self.facts.tails else self._follow(call)

    def _follow(self, result: Result) -> Steps[Result]:
        outer = self._who
        while type(result) is Call:
            if names := _names(result.values):
                self._credit(f"{self._functions[result.node]}({names})")
            self._calls += 1
            self._go_on(self._calls, _DEEP_CALLS)
            result = yield result.node, Env(result.values, result.rolled)
        if self._who != outer:
            self._credit(outer)
        return result

    def choose(self, decision: nodes.Choose, over: Pool | None, env: Env, report: bool) -> Steps[Result]:
        def weighed(evaluator: Evaluator) -> Steps[Decided]:
            evaluator.plays = not report
            (taken, labels), worths = yield from evaluator.verdict(decision, over, env)
            return Decided(taken, labels, worths)

        decided = self._evaluated(decision, weighed)
        self.budget.keep("the trace of this many decisions", THROW_BYTES + 100 * len(decided.labels))
        self.handfuls.append(Handful(decision.span, None, [], decided=decided))
        if report:
            return decided.labels[decided.taken]
        _, roll, inner = (yield from options.offers(self, decision, over, env))[decided.taken]
        return (yield roll, inner)

    def _go_on(self, times: int, long: int) -> None:
        """Rolling never cuts, so a long loop is doubted once."""
        self.budget.tick()
        if times == long and not self._doubted:
            self._doubted = True
            doubt(self.facts, self._root, self._root_env, self.budget)

    def probe(self, node: Node, env: Env) -> Steps[Value | None]:
        yield from ()
        return self._evaluated(node, lambda evaluator: evaluator.probe(node, env))

    def tagged(self, node: nodes.Tagged, env: Env) -> Steps[Result]:
        first = len(self.handfuls)
        result = yield node.inner, env
        for handful in self.handfuls[first:]:
            handful.tag = handful.tag or node.text
        if len(self.handfuls) == first and type(result) is not Call:
            self.budget.keep("the trace of this many dice", THROW_BYTES)
            self.handfuls.append(
                Handful(node.span, None, [Throw(result.values if type(result) is Pool else self.total(result))])
            )
        return result


def _names(values: Sequence[Holdable]) -> str:
    return ", ".join([brief(name) for value in values if isinstance(value, tuple) and (name := name_of(value))])


def doubt(facts: Facts, root: Node, env: Env, budget: Budget) -> None:
    """Evaluate for a moment, which refuses a roll that provably never ends."""
    moment = budget.part(floats=False, step_seconds=_DOUBT_SECONDS)
    moment.memory = min(moment.memory, moment.kept + _DOUBT_BYTES)
    try:
        Task(facts).deep_enough(
            moment, lambda machine: lifted.forced(machine.run(request(root, env), root), machine.budget)
        )
    except LimitError as error:
        if error.out_of_time:
            raise
