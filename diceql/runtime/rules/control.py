"""The rules that branch, hold, call and decide."""

from __future__ import annotations

from fractions import Fraction
from itertools import chain
from typing import NoReturn, cast

from diceql.base.estimate import Bounded, Estimate, bounds
from diceql.core import nodes
from diceql.core.nodes import Node
from diceql.errors import EvaluationError, brief
from diceql.kernels.weights import Weights
from diceql.runtime.environment import Env, Holdable, as_options
from diceql.runtime.machine import Machine, Result, Steps, Work, rule
from diceql.runtime.pooling import operations
from diceql.runtime.rules.declare import require_pools, taken_out
from diceql.runtime.rules.expressions import condition, total_of
from diceql.runtime.rules.tests import row_test
from diceql.runtime.spelling import spelled
from diceql.values import lifted
from diceql.values.plain import Value, describe

rule(nodes.If)(lambda node, machine, env: _branch_from(0, node, machine, env, False))
rule(nodes.Let)(lambda node, machine, env: machine.hold(node, env))
rule(nodes.Choose)(lambda node, machine, env: _decide(node, machine, env, report=False))
rule(nodes.Report)(lambda node, machine, env: _decide(node.decision, machine, env, report=True))


def _taken(branch: Node, whole: Node, machine: Machine, env: Env, by_a_roll: bool) -> Steps[Result]:
    result = yield branch, env
    result = result if whole in machine.facts.pooled else machine.total(result)
    return machine.decided(result) if by_a_roll else result


def _branch_from(start: int, node: nodes.If, machine: Machine, env: Env, by_a_roll: bool) -> Steps[Result]:
    for index in range(start, len(node.branches)):
        test, value = node.branches[index]
        holds = yield from condition(machine, test, env, '"if"')
        if type(holds) is Weights:
            ways = {
                True: _taken(value, node, machine, env, True),
                False: _branch_from(index + 1, node, machine, env, True),
            }
            result = yield from machine.each(holds, ways.__getitem__)
            return machine.decided(result) if by_a_roll else result
        by_a_roll = by_a_roll or bool(test.uses & env.rolled)
        if holds:
            return (yield from _taken(value, node, machine, env, by_a_roll))
    return (yield from _taken(node.otherwise, node, machine, env, by_a_roll))


def no_row(value: Value, totals: str = "") -> NoReturn:
    raise EvaluationError(
        f"no row of this table holds {totals or describe(value)}",
        hint="add a row; a range is written 7..9, and may be left open, as in ..6 or 10..",
    )


@rule(nodes.Table)
def _table(node: nodes.Table, machine: Machine, env: Env) -> Steps[Result]:
    machine.text_order.update(machine.facts.texts[node])
    subject = yield from total_of(machine, node.subject, env)
    tests, read = [], node.subject.uses
    for row in node.rows:
        tests.append((yield from row_test(machine, row.keys, env)))
        for key in row.keys:
            read |= key.uses

    side = 0  # where an endless tail is moved to one outcome, which the roll itself may never give
    edge: Bounded = 0

    def row_of(value: Value) -> Node:
        machine.budget.tick()
        for test, row in zip(tests, node.rows, strict=True):
            if test.passes(value):
                return row.value
        if side and isinstance(value, int | Fraction) and side * value > side * bounds(edge)[side > 0]:
            no_row(value, f"the totals {'above' if side > 0 else 'below'} {brief(spelled(edge))}")
        no_row(value)

    if lifted.is_endless(subject):
        keys = [key for test in tests for key in chain(test.values, *test.ranges)]
        numbers: list[Bounded] = [key for key in keys if isinstance(key, int | Fraction | Estimate)] or [0]
        low, high = min(numbers, key=lambda key: bounds(key)[0]), max(numbers, key=lambda key: bounds(key)[1])
        side, edge = (-1, low) if subject.ends()[0] is None else (1, high)
        subject = lifted.pulled_in(subject, bounds(low)[0], bounds(high)[1], machine.budget)
    by_a_roll = lifted.is_random(subject) or bool(read & env.rolled)
    rows = lifted.apply(row_of, subject, machine.budget)
    return (yield from machine.each(rows, lambda row: _taken(row, node, machine, env, by_a_roll)))


@rule(nodes.Invoke)
def _invoke(node: nodes.Invoke, machine: Machine, env: Env) -> Work:
    return machine.call(node, Env(env.values[node.depth :], env.rolled >> node.depth))


@rule(nodes.Choice)
def _choice(node: nodes.Choice, machine: Machine, env: Env) -> Steps[Result]:
    return (yield machine.facts.choices[node], env)


def _decide(node: nodes.Choose, machine: Machine, env: Env, report: bool) -> Steps[Result]:
    if node.over is None:
        return (yield from machine.choose(node, None, env, report))
    offered = taken_out((yield node.over, env), machine.budget)
    require_pools(offered, "a decision", node.over.span, lists=not node.by_parts)
    pools = lifted.apply(as_options, cast(Holdable, offered), machine.budget)
    listed = yield from machine.each(pools, lambda pool: operations.listing(machine, pool))
    return (yield from machine.each(listed, lambda pool: machine.choose(node, pool, env, report)))
