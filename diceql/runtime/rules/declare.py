"""How a built-in is declared, and the rule that calls one."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, TypeVar, cast

from diceql.core import nodes
from diceql.core.nodes import Node
from diceql.core.signatures import POOLED, UNROLLED, Kind, Parameter, Signature, inner_name
from diceql.errors import DiceError, EvaluationError, Span, brief
from diceql.limits import Budget
from diceql.pools.trees import Pool, known_pool
from diceql.results import Help
from diceql.runtime.environment import Env, unstowed
from diceql.runtime.machine import Machine, Pools, Result, Steps, Work, finished, rule
from diceql.runtime.rules.dice import die_of
from diceql.runtime.rules.expressions import fixed
from diceql.runtime.rules.tests import bounds_of, test_of
from diceql.values import lifted
from diceql.values.plain import Value, truth, whole
from diceql.values.stored import Stowed

Body = Callable[..., Work]  # takes the Site and an argument for each parameter, as its Kind says
_Body = TypeVar("_Body", bound=Body)


class Builtin(NamedTuple):
    description: Help
    body: Body | None  # None where the lowering gives it a node of its own


BUILTINS: dict[str, Builtin] = {}
SIGNATURES: dict[str, Signature] = {}
_OF_LISTS: dict[str, Body] = {}
_TAKE_ONE = ("without", "common")  # a plain value is a pool of one


def builtin(
    name: str,
    group: str,
    parameters: Sequence[Parameter],
    summary: str,
    example: str,
    repeats: bool = False,
    advice: str = "",
    plain: bool = False,
    diceless: bool = False,
) -> Callable[[_Body], _Body]:
    """`plain` promises that it rolls nothing and asks nothing."""
    written = f"{name}({', '.join([*map(str, parameters), *['...'] * repeats])})"
    SIGNATURES[name] = Signature(
        name,
        tuple(parameters),
        repeats,
        written,
        advice,
        plain,
        plain or diceless,
        reads=group == "read pools",
        asks=group == "ask",
    )
    BUILTINS[name] = Builtin(Help(name, group, written, summary, example), None)

    def declare(body: _Body) -> _Body:
        BUILTINS[name] = BUILTINS[name]._replace(body=body)
        return body

    return declare


def inner_builtin(
    name: str, parameters: Sequence[Parameter], plain: bool = False, diceless: bool = False
) -> Callable[[_Body], _Body]:
    """One that only the lowering calls, and that has no help."""
    declare = builtin(name, "", parameters, "", "", plain=plain, diceless=diceless)
    SIGNATURES[inner_name(name)] = SIGNATURES.pop(name)
    return declare


def of_lists(name: str) -> Callable[[Body], None]:
    """Declare what a function of a pool does with a tuple."""
    return lambda body: _OF_LISTS.__setitem__(name, body)


class Site(NamedTuple):
    """Where a built-in is called from."""

    machine: Machine
    span: Span
    rolled: tuple[bool, ...]  # for each argument: whether it reads a held roll


@rule(nodes.BuiltinCall)
def _builtin_call(call: nodes.BuiltinCall, machine: Machine, env: Env) -> Steps[Result]:
    values, branching, name = list[object](), list[int](), call.signature.name
    for parameter, node in call.arguments:
        kind, value = parameter.kind, parameter.default
        if node is None:
            values.append(value)
            continue
        try:
            if kind is Kind.TEST or kind is Kind.ARROW:
                value = yield from test_of(machine, node, env)
            elif kind in UNROLLED:
                value = yield from _fixed(machine, parameter, node, env, f'"{parameter.name}" of {name}')
            elif type(node) is nodes.ListedDie:
                value = yield from die_of(machine, node, env)
            else:
                result = env.values[node.slot] if type(node) is nodes.Held else (yield node, env)
                summed = (kind is Kind.TOTAL or kind is Kind.NUMBER) and not nodes.stows(node)
                value = machine.total(result) if summed else result
                if kind in POOLED and machine.facts.stores:
                    value = result = taken_out(result, machine.budget)
                if kind is Kind.POOL and type(result) is not Pool:
                    if name in _TAKE_ONE and values:
                        value = lifted.apply(_as_pool, cast(Value, result), machine.budget)
                    else:
                        require_pools(result, name, node.span, lists=name in _OF_LISTS)
        except DiceError as error:
            raise error.at(node.span) from None
        if lifted.is_random(value) and kind in (Kind.NUMBER, Kind.POOL, Kind.TEST):
            branching.append(len(values))
        values.append(value)
    rolled = tuple([node is not None and node.uses & env.rolled != 0 for _, node in call.arguments])
    body = BUILTINS[name].body
    assert body is not None
    if name in _OF_LISTS and type(values[0]) is not Pool:
        body = partial(_of_either, body, _OF_LISTS[name])
    return (yield from finished(_branch(body, Site(machine, call.span, rolled), values, branching)))


def _as_pool(one: Value | Pool) -> Pool:
    return one if isinstance(one, Pool) else known_pool([one])


def _of_either(of_pool: Body, of_list: Body, site: Site, first: Pool | Value, *others: object) -> Work:
    return (of_pool if isinstance(first, Pool) else of_list)(site, first, *others)


def taken_out(result: Result, budget: Budget) -> Result:
    """With the pool itself for each that has come from a place of a tuple."""
    return lifted.apply(unstowed, result, budget) if Stowed in map(type, lifted.outcomes_of(result)) else result


def _branch(body: Body, site: Site, values: list[object], branching: list[int]) -> Work:
    if not branching:
        return body(site, *values)
    place = branching[0]
    site = site._replace(rolled=(*site.rolled[:place], True, *site.rolled[place + 1 :]))
    return site.machine.each(
        values[place], lambda one: _branch(body, site, [*values[:place], one, *values[place + 1 :]], branching[1:])
    )


def _fixed(machine: Machine, parameter: Parameter, node: Node, env: Env, what: str) -> Steps[object]:
    if type(node) is nodes.Interval:
        low, high = yield from bounds_of(machine, node, env)
        if low is None or high is None:
            raise EvaluationError("this range needs both ends", hint="as in 1..3")
        return whole(low, what, 0), whole(high, what, 0)
    several = "; to choose among rolls, pool them, as in highest(pool(d6, d8))" * (parameter.name == "k")
    value = yield from fixed(
        machine, node, env, what, f"roll it first, as in let {parameter.name} = d3 in ...{several}"
    )
    if parameter.kind is Kind.FLAG:
        return truth(value, what)
    if parameter.kind is Kind.SPAN:
        return (whole(value, what, 0),) * 2
    return whole(value, what, 0) if parameter.kind is Kind.AMOUNT else value


def require_pools(result: Result, function: str, argument: Span, lists: bool = False) -> Pools:
    others = set(map(type, lifted.outcomes_of(result))) - {Pool}
    if any(not (lists and issubclass(kind, tuple)) for kind in others):
        hint = "to change each die use map, as in map(5d10, x -> x + 1); to put dice together use pool(2d6, d8)"
        if function in ("count", "filter") and re.search(r"[<>]|[=!]=", argument.text[:200]):
            hint = f"a comma goes before the test, as in {function}(5d10, >=7); {hint}"
        if all(issubclass(kind, tuple) for kind in others):
            hint = "for a pool of the places of a tuple write members(t)"
            hint += "; to go through them in order, give the arrow two names" * (function == "fold")
        raise EvaluationError(
            f"{function} needs a pool of dice, and {brief(argument.text)} is a single value", argument, hint
        )
    return cast("Pools", result)
