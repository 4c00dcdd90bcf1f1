"""The rules that make pools: dice with their modifiers, braces, and ranges."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import partial
from typing import cast

from diceql.base.estimate import Bounded, Exact
from diceql.core import nodes
from diceql.core.nodes import Node
from diceql.errors import DiceError, EvaluationError, Span
from diceql.kernels import sums
from diceql.kernels.sums import Uniform
from diceql.kernels.weights import Weights, require_table
from diceql.pools.trees import Members, Pool
from diceql.runtime.environment import EMPTY, Env, Thunk
from diceql.runtime.machine import Die, Listed, Machine, Result, Steps, finished, rule
from diceql.runtime.rules.expressions import fixed, total_of
from diceql.runtime.rules.tests import backwards
from diceql.syntax.quoting import quoted, unused
from diceql.values import lifted, operators
from diceql.values.lifted import Total
from diceql.values.linear import Linear, RolledCount, lazily
from diceql.values.plain import Value, bounded, comparable, number, whole
from diceql.values.tests import Comparison

_SIZE_FIRST = "roll the size first"
_REPEATS = "a face's number of repeats"
_DEEPEST_COUNT = 30  # of counts within counts that wait for their tables


def whole_fixed(machine: Machine, node: Node, env: Env, what: str, least: int | None = None) -> Steps[int]:
    value = yield from fixed(machine, node, env, what)
    try:
        return whole(value, what, least)
    except EvaluationError as error:
        raise error.at(node.span) from None


def whole_range(machine: Machine, ends: nodes.Interval, env: Env, may_be_empty: bool = False) -> Steps[Uniform]:
    """Ends that are written backwards are a mistake even where a range may turn out empty."""
    if ends.low is None or ends.high is None:
        raise EvaluationError("this range needs both ends", ends.span, "as in 1..6")
    low = yield from whole_fixed(machine, ends.low, env, "the end of a range")
    high = yield from whole_fixed(machine, ends.high, env, "the end of a range")
    if low > high and (not may_be_empty or type(ends.low) is type(ends.high) is nodes.Constant):
        raise backwards(low, high).at(ends.span) if may_be_empty else backwards(low, high)
    return Uniform(low, high)


@rule(nodes.RangePool)
def _range_pool(node: nodes.RangePool, machine: Machine, env: Env) -> Steps[Result]:
    low, high = yield from whole_range(machine, node.ends, env, may_be_empty=True)
    require_table(max(0, high - low), max(low.bit_length(), high.bit_length()), machine.budget)
    return Pool(Members(tuple(range(high, low - 1, -1))), 0, True)


def die_of(machine: Machine, node: nodes.DieNode, env: Env, dice: Span | None = None) -> Steps[Die]:
    """`dice` has the count and the modifiers too, for a hint to keep. Without it the faces are cards, and so whole."""
    try:
        if type(node) is nodes.NumberedDie:
            return node.faces
        if type(node) is nodes.RangeDie:
            return (yield from whole_range(machine, node.ends, env))
        if type(node) is nodes.SizedDie:
            return (yield from _sized_die(machine, node.size, env, dice or node.span))
        return (yield from _listed_die(machine, node.entries, env, are_cards=dice is None))
    except DiceError as error:
        raise error.at(node.span) from None


def _sized_die(machine: Machine, size: Node, env: Env, dice: Span) -> Steps[Die]:
    try:
        sides = whole((yield from fixed(machine, size, env, "a die's size", _SIZE_FIRST)), "a die's size")
    except EvaluationError as error:
        if error.hint == _SIZE_FIRST:
            before, after = dice._replace(end=size.span.start).text, dice._replace(start=size.span.end).text
            name = unused("s", before + after)
            error.hint += f", as in let {name} = {quoted(size.span.text)} in {quoted(before + name + after)}"
            error.hint += "; for a size each, use repeat on one such die"
        raise
    if sides < 1:
        hint = "for faces from 0 or below write a range, as in d[0..5]"
        raise EvaluationError("a die needs at least one face", hint=hint)
    return Uniform(1, sides)


def _listed_die(machine: Machine, entries: Sequence[tuple[Node, Node | None]], env: Env, are_cards: bool) -> Steps[Die]:
    if len(entries) == 1 and entries[0][1] is None and type(entries[0][0]) is not nodes.Interval:
        return machine.thunk(entries[0][0], env)
    listed = []
    for faces, repeats in entries:
        face: Value | Uniform
        try:
            if type(faces) is nodes.Interval:
                face = yield from whole_range(machine, faces, env)
            else:
                hint = "dice may stand in the braces only alone, as in d{2d6}; to choose between rolls use table"
                face = yield from fixed(machine, faces, env, "one face among others", hint)
        except DiceError as error:
            raise error.at(faces.span) from None
        times = (yield from fixed(machine, repeats, env, _REPEATS)) if repeats else 1
        try:
            if (is_share := type(times) is Fraction and times > 0) and are_cards:
                hint = "multiply all the numbers of copies until they are whole"
                raise EvaluationError(f"a deck needs whole cards, and {times} is not whole", hint=hint)
            listed.append((face, number(times, "a weight") if is_share else whole(times, _REPEATS, 0)))
        except DiceError as error:
            raise error.at((repeats or faces).span) from None
    return weighted(listed)


def weighted(faces: Sequence[tuple[Value | Uniform, Exact]]) -> Listed:
    """A die with a whole number of each face, in these proportions."""
    scale = math.lcm(*(weight.denominator for _, weight in faces))
    if not (listed := [(face, int(weight * scale)) for face, weight in faces if weight]):
        raise EvaluationError("a die needs at least one face", hint="list some, as in d{1, 1, 2} or deck(1..13: 4)")
    return Listed(tuple(listed))


def _bounded(bound: Bounded, beyond: int, value: Value) -> Value:
    return bound if operators.sign(value, bound) == beyond else value


def _modified(machine: Machine, pool: Pool, modifiers: Sequence[nodes.Modifier], env: Env) -> Steps[Pool]:
    for span, name, comparison, node in modifiers:
        value: Value | None = node.literal if node else 1
        if value is None:
            assert node
            value = yield from fixed(machine, node, env, "a modifier's number")
        try:
            test = Comparison(comparison, comparable(value)) if node and name[0] in "r!" else None
            if name in ("ro", "rr") and test:
                pool = yield from machine.reroll(pool, test, 1 if name == "ro" else None)
            elif name.startswith("!"):
                pool = yield from machine.explode(pool, test, None, name)
            elif name in ("min", "max"):
                pool = machine.clamp(
                    pool, partial(_bounded, bounded(value, "a die's bound"), 1 if name == "max" else -1)
                )
            else:
                amount = whole(value, "the number of dice to keep or drop", 0)
                skip, take = (0, amount) if name.startswith("k") else (amount, None)
                pool = cast("Pool", machine.keep(pool, name not in ("kh", "dh"), skip, take))
        except DiceError as error:
            raise error.at(span) from None
    return pool


@rule(nodes.Dice)
def _dice(node: nodes.Dice, machine: Machine, env: Env) -> Steps[Result]:
    count: Total | None = node.count.literal if node.count else 1
    if count is None:
        assert node.count
        count = yield from total_of(machine, node.count, env)
    summed = machine.planning and not (machine.rolling or node in machine.facts.pooled)
    if summed and type(count) is not int and (lazy := (yield from _rolled_count(node, machine, count, env))):
        return lazy
    if type(count) is not int or count < 0:
        try:
            count = lifted.apply(lambda value: whole(value, "a number of dice", 0), count, machine.budget)
        except DiceError as error:
            raise error.at((node.count or node).span) from None
    faces = node.die
    die = faces.faces if type(faces) is nodes.NumberedDie else (yield from die_of(machine, faces, env, node.span))
    only_summed = summed and not node.modifiers
    if type(count) is not int:
        if only_summed and type(die) is Uniform and type(count) is Weights and count.table:
            return sums.rolled_count(count, die, machine.budget)
        return machine.decided((yield from machine.each(count, lambda each: _pool(node, machine, each, die, env))))
    result: Result
    if only_summed and type(die) is Uniform and count:
        result = Linear({(die, 1): count})
    else:
        result = yield from _pool(node, machine, count, die, env)
    if env.rolled and env.rolled & (node.die.uses | (node.count.uses if node.count else 0)):
        return machine.decided(result)
    return result


def _rolled_count(node: nodes.Dice, machine: Machine, count: Total | None, env: Env) -> Steps[Linear | None]:
    """The sum with no table yet, where the count is surely valid and no die depends on the others."""
    if type(count) is Weights and count.table and lifted.all_ints(count):
        count = Linear({(count, 1): 1})
    if type(count) is not Linear or not count.is_whole() or any(each.name[0] in "kd" for each in node.modifiers):
        return None
    least, most = count.ends()
    if least is None or least < 0 or most == 0 or count.nesting() > _DEEPEST_COUNT:
        return None
    die = yield from die_of(machine, node.die, env, node.span)
    if type(die) is Uniform and not node.modifiers:
        return lazily(RolledCount(count, die))
    one = lifted.as_weights((yield from _pool(node, machine, 1, die, env)), machine.budget)
    return lazily(RolledCount(count, one)) if lifted.all_ints(one) else None


def _pool(node: nodes.Dice, machine: Machine, count: int, die: Die, env: Env) -> Steps[Result]:
    thrown = machine.dice(die, count, node.span, node.die.span)
    pool = thrown if isinstance(thrown, Pool) else (yield from thrown)
    if node.modifiers:
        pool = yield from _modified(machine, pool, node.modifiers, env)
    return pool if node in machine.facts.pooled else machine.total(pool)


@rule(nodes.Braces)
def _braces(node: nodes.Braces, machine: Machine, env: Env) -> Steps[Result]:
    pools = []
    for item in node.items:
        pools.append((yield from finished(machine.dice(Thunk(item, env), 1, item.span, None))))
    return (yield from _modified(machine, machine.union(pools), node.modifiers, env))


def as_dice(thunk: Thunk) -> tuple[Node, Env]:
    """What a way to roll is, seen through brackets, tags, names and die parameters."""
    node, env = thunk.node, thunk.env
    while True:
        if type(node) is nodes.DieParameter and type(passed := env.values[node.slot]) is Thunk:
            node, env = passed.node, passed.env
        elif type(node) is nodes.Named:
            node, env = node.inner, EMPTY
        elif type(node) is nodes.Let and (routine := nodes.name_called(node)):
            outer, env = env, EMPTY
            for held in node.parts[:-1]:
                assert type(held) is nodes.Held
                env = env.holding(outer.values[held.slot], bool(held.uses & outer.rolled))
            node = routine.body
        elif isinstance(node, nodes.Tagged | nodes.Noted):
            node = node.inner
        else:
            return node, env


def countless_die(thunk: Thunk) -> tuple[nodes.DieNode, Env] | None:
    """The die, if the way to roll is one written without a count or modifier."""
    node, env = as_dice(thunk)
    return (node.die, env) if type(node) is nodes.Dice and node.count is None and not node.modifiers else None
