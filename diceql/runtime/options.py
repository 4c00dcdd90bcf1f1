"""The options of a decision, and what a roll is worth to the one who decides."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from math import prod
from typing import NamedTuple, cast, final

from diceql.base.estimate import Exact, bounds
from diceql.base.figures import UNKNOWN, Figure, Missing
from diceql.core import nodes
from diceql.core.nodes import Node
from diceql.core.passes.likeness import counterparts
from diceql.errors import EvaluationError, Span
from diceql.kernels import moments
from diceql.kernels.combine import mapped
from diceql.kernels.sums import Uniform
from diceql.kernels.weights import Known, Source, Weights
from diceql.limits import Budget, magnitude
from diceql.pools.trees import Members, Pool
from diceql.runtime.environment import Env, Holdable
from diceql.runtime.machine import Machine, Result, Steps
from diceql.runtime.rules.expressions import fixed
from diceql.runtime.weighing import Unsettled
from diceql.values import lifted
from diceql.values.lifted import Total
from diceql.values.linear import Linear
from diceql.values.plain import Estimate, Truth, Value, describe, kind_of

Place = tuple[int, ...]  # the way down through nested tuples; from where it stops, their first places
_OPTION_BYTES = 400


class Offer(NamedTuple):
    label: Value  # what `choice` calls it
    node: Node
    env: Env


@final
class Options(NamedTuple):
    """What a decision within a process leads to."""

    labels: Sequence[Value]
    rolls: Sequence[Result]


class Verdict(NamedTuple):
    taken: int
    labels: Sequence[Value]


def offers(machine: Machine, decision: nodes.Choose, over: Pool | None, env: Env) -> Steps[list[Offer]]:
    arrow = decision.options[0].roll
    if over is None or type(arrow) is not nodes.Arrow:
        written = []
        for position, (label, roll) in enumerate(decision.options, 1):
            written.append(Offer((yield from fixed(machine, label, env, "a label")) if label else position, roll, env))
        return written
    labels = labels_of(decision, over, machine.budget)
    return [
        Offer(label, arrow.body, env.holding(held_for(decision, over, label), True, arrow.pattern)) for label in labels
    ]


def labels_of(decision: nodes.Choose, pool: Pool, budget: Budget) -> Sequence[Value]:
    """Each different member, lowest first; or each different part, the smaller first and then the lower."""
    span, counts = (decision.over or decision).span, Counter(pool.values)
    if not decision.by_parts:
        if not counts:
            raise EvaluationError("there is nothing here to choose among", span, "rule that out first, with an if")
        return list(reversed(counts))
    return parts_of(pool, budget)


def parts_of(pool: Pool, budget: Budget) -> list[tuple[Value, ...]]:
    counts = Counter(pool.values)
    many = prod([magnitude(count + 1) for count in counts.values()][:200])
    budget.require("choosing among these parts", memory=many * (_OPTION_BYTES + 8 * len(pool.values)))
    parts: list[tuple[Value, ...]] = [()]
    for value, count in counts.items():
        budget.tick()
        runs = [(value,) * taken for taken in range(count + 1)]
        parts = [part + run for part in parts for run in runs]
    return sorted(parts, key=len)


def held_for(decision: nodes.Choose, pool: Pool, label: Value) -> Holdable:
    """What the arrow is given for one option."""
    return pool.derived(Members(label)).as_held() if decision.by_parts and isinstance(label, tuple) else label


def renamed(faces: Uniform, pool: Holdable) -> Holdable:
    """The one pool that stands for all of its shape: the commonest face is the highest, and so on down."""
    if type(pool) is not Pool or not pool.ints or not pool.values:
        return pool
    members = cast("tuple[int, ...]", pool.values)
    if not faces.low <= members[-1] <= members[0] <= faces.high:
        return pool
    counts = sorted(map(members.count, set(members)), reverse=True)
    return pool.derived(Members(tuple([faces.high - rank for rank, count in enumerate(counts) for _ in range(count)])))


def option_span(decision: nodes.Choose, option: int) -> Span:
    return decision.options[0 if decision.over else option].roll.span


def number_at(value: Value, place: Place) -> Value:
    """Text is handed back as it is."""
    steps = iter(place)
    while isinstance(value, tuple) and len(value) > (step := next(steps, 0)):
        value = value[step]
    return value.number if type(value) is Truth else value


def source_at(
    total: Total, place: Place, budget: Budget, span: Callable[[], tuple[Exact, Exact] | None] = lambda: None
) -> Source:
    """What is known of one place of a roll. What has no mean for want of being a number is refused.

    `span` may give ends for the outcomes that an inexact table has left out.
    """
    if type(total) is Linear:
        return total
    weights = lifted.as_weights(total, budget)
    numbers: Weights = mapped(weights, lambda value: _numeric(number_at(value, place)), budget)
    source, sample, steps = weights.source, next(iter(weights.table), 0), iter(place)
    while source and isinstance(sample, tuple):
        step = next(steps, 0)
        source, sample = source.place(step), sample[step]
    if source:
        return source
    if Estimate in set(map(type, numbers.table)):
        return Known(UNKNOWN)
    if weights.gaps and weights.table and (ends := span()):
        return Known(moments.bounded_moments(numbers, *ends, budget))
    return Known(moments.true_moments(numbers, budget))


def _numeric(value: Value) -> Value:
    if isinstance(value, str | tuple):
        hint = 'give a number, or a truth for a win; text can be a label, as in "stay": 4, or a later place of a tuple'
        raise EvaluationError(f"{describe(value)} is {kind_of(value)}, so it has no mean to be judged by", hint=hint)
    return value


def no_worth(mean: Missing, span: Span) -> EvaluationError:
    if mean is Missing.NONE:
        return EvaluationError("this option has no mean, so it can't be compared", span, "cap it, as in min(x, 100)")
    return Unsettled("this option's mean can't be settled", span, "give its endless rolls a depth")


def are_alike(one: Offer, other: Offer, results: tuple[Result, Result], budget: Budget) -> bool:
    """Whether two options are the same roll, however roughly its mean is known."""
    mine, theirs = results
    if type(mine) is Linear and type(theirs) is Linear and (mine.terms, mine.offset) == (theirs.terms, theirs.offset):
        return True
    if type(mine) is Weights and mine is theirs:
        return True
    held = one.env.only(one.node.uses).values == other.env.only(other.node.uses).values
    return held and bool(counterparts(one.node, other.node, budget))


def best(worths: Sequence[Figure], decision: nodes.Choose, alike: Callable[[int, int], bool]) -> int:
    """The first of the best. Only the best has to stand clear of the others, and not of those that are `alike`."""
    known = []
    for option, worth in enumerate(worths):
        if isinstance(worth, Missing):
            raise no_worth(worth, option_span(decision, option))
        known.append(worth if decision.highest else -worth)
    lowest = [bounds(worth)[0] for worth in known]
    top = lowest.index(max(lowest))
    close = [option for option, worth in enumerate(known) if option == top or bounds(worth)[1] >= lowest[top]]
    if all(type(known[option]) is not Estimate for option in close):
        return top
    for option in close:
        if option != top and not alike(option, top):
            return max(close, key=known.__getitem__)  # the bounds decide, or say that they can't
    return close[0]
