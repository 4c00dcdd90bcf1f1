"""The rules for values and operators."""

from __future__ import annotations

from functools import partial
from typing import cast

from diceql.core import nodes
from diceql.core.nodes import Node
from diceql.errors import DiceError, EvaluationError
from diceql.kernels.weights import Weights
from diceql.runtime import forms
from diceql.runtime.environment import EMPTY, Env, Thunk
from diceql.runtime.forms import Waiting, is_waiting
from diceql.runtime.machine import Machine, Result, Steps, Work, rule
from diceql.values import derived, lifted, operators, places
from diceql.values.lifted import Total
from diceql.values.plain import FALSE, TRUE, Truth, Value, make_tuple, number, sum_of_ints, truth
from diceql.values.record import named

_FAILED = Truth(0)  # a chain of comparisons that is already false


def total_of(machine: Machine, node: Node, env: Env) -> Steps[Total]:
    if node.literal is not None:
        return node.literal
    result = env.values[node.slot] if type(node) is nodes.Held else (yield node, env)
    if type(result) is int:
        return result
    try:
        return machine.total(result)
    except DiceError as error:
        raise error.at(node.span) from None


def fixed(machine: Machine, node: Node, env: Env, what: str, hint: str = "") -> Steps[Value]:
    """The value of an expression that may read held values but must roll no dice."""
    if node.literal is not None:
        return node.literal
    throws = machine.throws
    value = machine.total((yield node, env))
    if not lifted.is_plain(value) or machine.throws != throws:
        raise EvaluationError(
            f"{what} can't roll dice of its own", node.span, hint or "roll it first, as in let k = d3 in ..."
        )
    return value


def condition(machine: Machine, node: Node, env: Env, user: str) -> Steps[bool | Weights]:
    """Weights are over bools and, where the node is linear, calls."""
    result = yield from total_of(machine, node, env)
    if type(result) is Truth:
        return result is TRUE
    try:
        return lifted.apply(lambda value: value if is_waiting(value) else truth(value, user), result, machine.budget)
    except EvaluationError as error:
        raise error.at(node.span) from None


def thunk_of(node: nodes.Deferred, machine: Machine, env: Env) -> Thunk:
    passed_on = env.values[node.inner.slot] if type(node.inner) is nodes.DieParameter else None
    return passed_on if type(passed_on) is Thunk else machine.thunk(node.inner, env)


rule(nodes.Deferred)(thunk_of)
rule(nodes.Held)(lambda node, machine, env: env.values[node.slot])
rule(nodes.Tagged)(lambda node, machine, env: machine.tagged(node, env))


@rule(nodes.Constant)
def _constant(node: nodes.Constant, machine: Machine, env: Env) -> Work:
    return machine.sample(node.value) if type(node.value) is Weights else node.value


@rule(nodes.DieParameter)
def _die_parameter(node: nodes.DieParameter, machine: Machine, env: Env) -> Steps[Result]:
    thunk = env.values[node.slot]
    assert type(thunk) is Thunk
    return (yield thunk.node, thunk.env)


@rule(nodes.Named)
def _named(node: nodes.Named, machine: Machine, env: Env) -> Steps[Result]:
    return (yield node.inner, EMPTY)


@rule(nodes.Noted)
def _noted(node: nodes.Noted, machine: Machine, env: Env) -> Steps[Result]:
    machine.note(node.text)
    return (yield node.inner, env)


@rule(nodes.Refusal)
def _refusal(node: nodes.Refusal, machine: Machine, env: Env) -> Work:
    raise EvaluationError(node.message, node.span, node.hint)


def side_by_side(machine: Machine, node: Node, env: Env) -> Steps[tuple[Value, ...] | Weights]:
    """The totals of the node's parts, as a plain tuple or Weights over such."""
    budget, totals = machine.budget, []
    for part in node.parts:
        found = cast("Total", (yield part, env)) if nodes.stows(part) else (yield from total_of(machine, part, env))
        totals.append(lifted.forced(found, budget))
    if Weights not in map(type, totals):
        return cast("tuple[Value, ...]", tuple(totals))
    outcomes = 1
    for total in totals:
        outcomes = min(outcomes * (len(total.table) if type(total) is Weights else 1), 10**50)
    budget.require(f"a table of {len(totals)} rolls side by side", memory=outcomes * (150 + 16 * len(totals)))
    joint: tuple[Value, ...] | Weights = ()
    for total in totals:
        joint = lifted.combine(lambda so_far, value: (*so_far, value), joint, total, budget)
    if type(joint) is Weights and not joint.exact:
        return joint.with_source(derived.OfPlaces([lifted.as_weights(total, budget) for total in totals]))
    return joint


@rule(nodes.Joint)
def _joint(node: nodes.Joint, machine: Machine, env: Env) -> Steps[Result]:
    fields, joint = tuple(node.symbols), (yield from side_by_side(machine, node, env))
    result: Total = lifted.apply(lambda values: make_tuple(named(fields, values)), joint, machine.budget)
    return result.with_source(joint.source) if type(result) is Weights and type(joint) is Weights else result


@rule(nodes.Put)
def _put(node: nodes.Put, machine: Machine, env: Env) -> Steps[Result]:
    joint = yield from side_by_side(machine, node, env)
    return lifted.apply(lambda values: places.with_fields(node.symbols, *values), joint, machine.budget)


@rule(nodes.Field)
def _field(node: nodes.Field, machine: Machine, env: Env) -> Steps[Result]:
    whole = yield from machine.partly(node.inner, env, {node.place: True})
    return places.projected(machine.total(whole), node.place, machine.budget)


@rule(nodes.Sum)
def _sum(node: nodes.Sum, machine: Machine, env: Env) -> Steps[Result]:
    budget, parts, waiting, ints = machine.budget, list[Total](), list[Total | Waiting](), True
    for symbol, operand in zip(node.symbols, node.parts, strict=True):
        part: Total | None = operand.literal
        if part is None:
            part = yield from total_of(machine, operand, env)
        try:
            if type(part) is int:
                parts.append(part if symbol == "+" else -part)
                continue
            ints = False
            if operand in machine.facts.linear and not machine.rolling:
                waiting.append(part if symbol == "+" else _scaled(part, "*", -1, node, machine))
            else:
                parts.append(part if symbol == "+" else lifted.negated(part, budget))
        except DiceError as error:
            raise error.at(operand.span) from None
    if ints:
        return sum_of_ints(parts)
    if len(node.parts) == 1 and node.symbols[0] == "+":  # it makes a truth a number
        return _scaled(_scaled([*parts, *waiting][0], "*", -1, node, machine), "*", -1, node, machine)
    if not waiting:
        return lifted.total(parts, budget, machine.planning)
    result: Result = lifted.total(parts, budget, machine.planning) if parts else waiting.pop()
    for term in waiting:
        result = yield from _plus(term, result, node, machine)
    return result


def _plus(a: Result, b: Result, node: Node, machine: Machine) -> Steps[Result]:
    """Dice that are only added to a call stay a sum of dice, and don't multiply its outcomes."""
    if type(a) is not Weights or not forms.onward(a):
        a, b = b, a
    if type(a) is Weights and forms.onward(a):
        return (yield from machine.each(a, lambda outcome: _plus(outcome, b, node, machine)))
    return forms.plus(machine.total(a), machine.total(b), node, machine.budget)


def _scaled(left: Total | Waiting, symbol: str, right: Total, node: Node, machine: Machine) -> Total | Waiting:
    """A product in which only the left side may wait for calls."""
    budget = machine.budget

    def product(outcome: Value | Waiting, operand: Value) -> Value | Waiting:
        if not is_waiting(outcome):
            negates = operand == -1 and type(node) is nodes.Sum
            return operators.negate(outcome) if negates else operators.MULTIPLICATIVE[symbol](outcome, operand, budget)
        factor = number(operators.MULTIPLICATIVE[symbol](1, operand, budget), "multiplied with a call")
        return forms.scaled(outcome, factor, node, budget)

    if type(node) is nodes.Sum and not forms.onward(left):
        return forms.times(machine.total(left), -1, budget)
    return lifted.combine(product, left, right, budget)


@rule(nodes.Product)
def _product(node: nodes.Product, machine: Machine, env: Env) -> Steps[Result]:
    linear = node in machine.facts.linear
    result: Total | Waiting = yield from total_of(machine, node.parts[0], env)
    for symbol, operand in zip(node.symbols, node.parts[1:], strict=True):
        right = yield from total_of(machine, operand, env)
        try:
            if linear and forms.onward(right):
                result = _scaled(right, symbol, machine.total(result), node, machine)
            elif is_waiting(result) or (linear and forms.onward(result)):
                result = _scaled(result, symbol, right, node, machine)
            else:
                result = lifted.product(symbol, result, right, machine.budget)
        except DiceError as error:
            raise error.at(node.span.through(operand.span)) from None
    return result


@rule(nodes.Power)
def _power(node: nodes.Power, machine: Machine, env: Env) -> Steps[Result]:
    budget, totals = machine.budget, list[Total]()
    for operand in node.parts:
        totals.append(lifted.forced((yield from total_of(machine, operand, env)), budget))
    result = totals.pop()
    while totals:
        base = totals.pop()
        if totals and type(base) is int and type(result) is int and abs(base) > 1 and result > 200:
            # This power would be the next one's exponent: refuse that before spending seconds on this.
            lifted.apply(lambda below: operators.power(below, 2**200, budget), totals[-1], budget)
        result = lifted.product("^", base, result, budget)
    return result


@rule(nodes.Compare)
def _compare(node: nodes.Compare, machine: Machine, env: Env) -> Steps[Result]:
    budget, totals = machine.budget, []
    for operand in node.parts:
        totals.append((yield from total_of(machine, operand, env)))
    verdict: Total
    if len(totals) > 2:
        if any(map(lifted.is_endless, totals)):
            totals = lifted.pulled_in_among(totals, budget)
        last = totals[0]
        for symbol, following in zip(node.symbols, totals[1:], strict=True):
            last = lifted.combine(partial(_link, symbol), last, following, budget)
        verdict = lifted.apply(lambda value: FALSE if value is _FAILED else TRUE, last, budget)
    elif type(totals[0]) is int and type(totals[1]) is int:
        verdict = TRUE if operators.holds(node.symbols[0], totals[0], totals[1]) else FALSE
    else:
        verdict = lifted.compare(node.symbols[0], totals[0], totals[1], budget, machine.planning)
    return verdict


def _link(symbol: str, left: Value, right: Value) -> Value:
    return right if left is not _FAILED and operators.holds(symbol, left, right) else _FAILED


def _as_truths(holds: Result | bool, negated: bool, node: Node, machine: Machine) -> Result:
    def verdict(outcome: Result) -> Truth | Waiting:
        return forms.as_truth(outcome, negated, node) if is_waiting(outcome) else TRUE if outcome != negated else FALSE

    return lifted.apply(verdict, holds, machine.budget)


@rule(nodes.Not)
def _not(node: nodes.Not, machine: Machine, env: Env) -> Steps[Result]:
    return _as_truths((yield from condition(machine, node.parts[0], env, '"not"')), True, node, machine)


@rule(nodes.Logic)
def _logic(node: nodes.Logic, machine: Machine, env: Env) -> Steps[Result]:
    user, settles = f'"{node.symbols[0]}"', node.symbols[0] == "or"
    so_far: Result = not settles
    read = 0
    for operand in node.parts:
        if (not settles) not in lifted.outcomes_of(so_far):
            break
        following: Result = yield from condition(machine, operand, env, user)
        if type(so_far) is Weights or read & env.rolled:
            following = machine.decided(following)
        read |= operand.uses
        verdicts: dict[Result, Result] = {settles: settles, not settles: following}
        so_far = yield from machine.each(so_far, verdicts.__getitem__)
    return _as_truths(so_far, False, node, machine)
