"""Keeping a pool, or a way to roll, in a place of a tuple."""

from __future__ import annotations

from typing import cast

from diceql.core.nodes import Node
from diceql.core.signatures import Kind, Parameter
from diceql.pools.trees import Pool
from diceql.runtime.environment import Env, Slots, Thunk, stowed
from diceql.runtime.machine import Result, Steps, Work
from diceql.runtime.pooling import operations
from diceql.runtime.rules.declare import Site, builtin, inner_builtin
from diceql.values import lifted
from diceql.values.plain import Value
from diceql.values.stored import Way

_ANY = Parameter("x", Kind.ANY)


@builtin(
    "die",
    "tuples",
    [Parameter("roll", Kind.ROLL)],
    "The way to roll as a value, which a record can hold. Each use as a number or a pool rolls it anew.",
    "let orc = (hp: 15, damage: die(d4 + 1)) in orc.damage + orc.damage",
)
def _die(site: Site, roll: Thunk) -> Value:
    return cast(Value, Way((roll.node, roll.env.only(roll.node.uses).values), site.span.text))


@inner_builtin("rolled", [_ANY])
def _rolled(site: Site, results: Result) -> Work:
    def rolled(one: Result) -> Steps[Result]:
        if not isinstance(one, Way):
            return one
        node, slots = cast("tuple[Node, Slots]", one.content)
        found = yield node, Env(slots)
        return site.machine.decided(found) if site.rolled[0] else found

    return site.machine.each(results, rolled) if Way in map(type, lifted.outcomes_of(results)) else results


@inner_builtin("stow", [_ANY], diceless=True)
def _stow(site: Site, results: Result) -> Work:
    def kept(one: Result) -> Result:
        if type(one) is not Pool:
            return one
        return lifted.apply(lambda pool: stowed(pool, budget), operations.listing(site.machine, one), budget)

    budget = site.machine.budget
    return site.machine.each(results, kept) if Pool in map(type, lifted.outcomes_of(results)) else results
