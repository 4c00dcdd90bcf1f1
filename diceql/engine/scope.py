"""Running a program's statements against the top-level names."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from diceql.distribution import Distribution, weights_of
from diceql.engine import advice, export, lifted
from diceql.engine.demand import TOTAL, Demand
from diceql.engine.dice import face_range
from diceql.engine.evaluator import Evaluator, deep_enough
from diceql.engine.expressions import Constant, Interval, backwards, fixed, total_of
from diceql.engine.lowering import Local, Lowering, Meaning, with_name
from diceql.engine.machine import EMPTY, Env, Node, Steps
from diceql.engine.recursion import memory_of
from diceql.engine.values import holds_estimate, to_python
from diceql.errors import DiceError, EvaluationError, LimitError, Source, Span, brief
from diceql.limits import Budget, magnitude
from diceql.outcomes import spell
from diceql.precision import Precision, with_precision
from diceql.results import Definition, Program, Result, Roll
from diceql.syntax import tree
from diceql.syntax.lexer import as_name
from diceql.syntax.parser import one_line

if TYPE_CHECKING:
    from random import Random

_RESULT_BYTES = 1500
_RESULT_SECONDS = 2e-5
_T = TypeVar("_T")


class _Item(NamedTuple):
    """One result to be worked out."""

    node: Node
    env: Env
    written: Span
    label: str
    named: bool
    statement: int
    place: int
    names: tuple[str, ...]


class Scope:
    """The top-level names and functions. `planning=False` switches every fast path off, for the tests."""

    def __init__(self, planning: bool = True) -> None:
        self._planning = planning
        self._names: dict[str, Meaning] = {}
        self._functions: dict[str, tree.Function] = {}
        self._history: tuple[tuple[Definition, ...], ...] = ()

    def _copy(self) -> Scope:
        copy = Scope(self._planning)
        copy._names, copy._functions, copy._history = dict(self._names), dict(self._functions), self._history
        return copy

    def definitions(self) -> list[Definition]:
        return [definition for batch in self._history for definition in batch]

    def with_variables(self, variables: Mapping[str, Any], budget: Budget) -> Scope:
        scope = self._copy()
        for name, value in variables.items():
            spelled = as_name(name, budget) if isinstance(name, str) else None
            if not spelled:
                hint = "a name starts with a letter, and is neither a keyword nor spelled like dice"
                raise EvaluationError(f"{brief(repr(name))} can't be a name", hint=hint)
            node = Constant(Span(Source(name), 0, len(name)), export.from_variable(value, budget))
            scope._names[spelled] = Meaning(node, Demand())
        return scope

    def replay(self, program: Program, budget: Budget) -> Scope:
        return self._execute(program, budget, None)[1]

    def run(self, program: Program, precision: Precision, budget: Budget) -> tuple[list[Result], Scope]:
        def answer(item: _Item) -> Result:
            def attempt(evaluator: Evaluator) -> Distribution:
                return export.to_distribution(
                    evaluator, evaluator.run(total_of(evaluator, item.node, item.env), item.node)
                )

            distribution = with_precision(precision, budget, lambda part: deep_enough(part, attempt, self._planning))
            weights = weights_of(distribution)
            budget.kept += _RESULT_BYTES + weights.memory / 2 + memory_of(next(iter(weights.table)))
            bindings = tuple(zip(item.names, map(to_python, item.env.values), strict=True)) if item.names else ()
            return Result(item.label, distribution, item.statement, item.place, bindings, item.written.text, item.named)

        return self._execute(program, budget, answer)

    def roll(self, program: Program, random: Random, budget: Budget) -> tuple[list[Roll], Scope]:
        from diceql.engine import roller, trace

        def answer(item: _Item) -> Roll:
            machine = roller.Roller(budget, random, item.node, item.env)
            value = machine.run(total_of(machine, item.node, item.env), item.node)
            budget.kept += _RESULT_BYTES
            held = ", ".join(
                f"{name} = {spell(to_python(each))}" for name, each in zip(item.names, item.env.values, strict=True)
            )
            dice, text = trace.report(machine.handfuls, item.written, item.label if item.named else held, value, budget)
            return Roll(to_python(value), dice, text, item.label, tuple(machine.notes), not holds_estimate(value))

        return self._execute(program, budget, answer)

    def _execute(
        self, program: Program, budget: Budget, answer: Callable[[_Item], _T] | None
    ) -> tuple[list[_T], Scope]:
        scope, answers, defined = self, [], list[Definition]()
        for number, statement in enumerate(program.statements):
            where = statement.span
            try:
                budget.require("this many results", memory=_RESULT_BYTES)
                if not isinstance(statement, tree.Query):
                    scope = scope if defined else scope._copy()
                    defined.append(scope._define(statement, budget))
                    continue
                for item in scope._items(statement, number, budget) if answer else ():
                    where = item.written
                    answers.append(answer(item))  # type: ignore[misc]
            except DiceError as error:
                raise error.at(where) from None
            except RecursionError:
                raise LimitError(
                    "this is nested too deeply to follow", where, "give the inner parts names of their own"
                ) from None
            except MemoryError:
                raise LimitError(
                    "this needs more memory than the machine has", where, "use fewer or smaller dice"
                ) from None
        if defined:
            scope._history += (tuple(defined),)
        return answers, scope

    def _define(self, statement: tree.Assignment | tree.Function, budget: Budget) -> Definition:
        if isinstance(statement, tree.Function):
            self._functions[statement.name] = statement
            return Definition(statement.name, "function", statement.span.text, advice.signature(statement))
        demand = Demand()
        node = Lowering(self._names, self._functions, budget).resolve(statement.value, None, demand)
        node.shared = True
        self._names[statement.name] = Meaning(node, demand)
        return Definition(statement.name, "value", statement.span.text)

    def _items(self, query: tree.Query, statement: int, budget: Budget) -> Iterator[_Item]:
        lowering = Lowering(self._names, self._functions, budget)
        local: Local | None = None
        loops = []
        for loop in query.loops:
            loops.append([_loop_item(lowering, item, local) for item in loop.values])
            local = with_name(local, loop.name.name)
        names = tuple([loop.name.name for loop in query.loops])
        nodes = [lowering.resolve(candidate.expression, local, TOTAL) for candidate in query.candidates]
        for env in _turns(loops, len(nodes), budget) if loops else (EMPTY,):
            for place, (node, (expression, label)) in enumerate(zip(nodes, query.candidates, strict=True)):
                text = (
                    self._label(str(label.value), dict(zip(names, env.values, strict=True)), budget)
                    if label
                    else one_line(expression.span, budget)
                )
                budget.keep("this many results", 2 * len(text))
                yield _Item(node, env, expression.span, text, label is not None, statement, place, names)

    def _label(self, text: str, held: dict[str, Any], budget: Budget) -> str:
        """`{name}` becomes the name's value, or its source if it rolls dice. Any other braces stay as they are."""

        def value_of(found: re.Match[str]) -> str:
            if found[1] not in held and found[1] not in self._names:
                return found[0]
            value = held.get(found[1])
            if value is None:
                node = self._names[found[1]].node
                value = deep_enough(budget, lambda evaluator: evaluator.run(total_of(evaluator, node, EMPTY), node))
                if lifted.is_random(value):
                    value = one_line(node.span, budget)
            shown = value if type(value) is str else spell(to_python(value))
            budget.keep("this label", 2 * len(shown))
            return shown

        return re.sub(r"\{([^{}]+)\}", value_of, text)


def _loop_item(lowering: Lowering, item: tree.Node, local: Local | None) -> Node:
    if isinstance(item, tree.Range):
        return Interval(item.span, *(end and lowering.resolve(end, local, TOTAL) for end in (item.low, item.high)))
    return lowering.resolve(item, local, TOTAL)


def _turns(loops: list[list[Node]], results_each: int, budget: Budget) -> list[Env]:
    """The values of a `for`, in the written order. A later loop sees the earlier names."""

    def turns(evaluator: Evaluator) -> Steps:
        envs = [EMPTY]
        for items in loops:
            following = []
            for env in envs:
                for item in items:
                    values = yield from _loop_values(evaluator, item, env)
                    count = values.stop - values.start if isinstance(values, range) else 1
                    results = (len(following) + magnitude(max(0, count))) * results_each
                    budget.require(
                        f"{results:,.0f} or more results" if results < 1e15 else "this many results",
                        seconds=results * _RESULT_SECONDS,
                        memory=results * _RESULT_BYTES,
                        hint="use shorter ranges",
                    )
                    following += [env.holding(value, False) for value in values]
            envs = following
        return envs

    return deep_enough(budget, lambda evaluator: evaluator.run(turns(evaluator), loops[0][0]))  # type: ignore[no-any-return]


def _loop_values(evaluator: Evaluator, item: Node, env: Env) -> Steps:
    if not isinstance(item, Interval):
        hint = "to compare dice write d6 vs d8, or loop over sizes, as in for s in {6, 8}: d(s)"
        return [(yield from fixed(evaluator, item, env, 'a value of "for"', hint))]
    low, high = yield from face_range(evaluator, item, env)
    if low > high and type(item.low) is type(item.high) is Constant:
        raise backwards(low, high).at(item.span)
    return range(low, high + 1)
