"""Makes an endless roll finite, and so exact, where what is done with it treats all its far outcomes alike."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Callable
from fractions import Fraction
from itertools import chain

from diceql.core import nodes
from diceql.kernels import sources
from diceql.kernels.sources import Derived
from diceql.kernels.weights import Weights
from diceql.limits import Budget
from diceql.pools import trees
from diceql.pools.trees import Batch, Chains, Keep, Members, Select, Tree, Union
from diceql.runtime.bounding.walk import Walk
from diceql.runtime.environment import Env
from diceql.runtime.weighing import Weighing
from diceql.values import envelope, lifted
from diceql.values.envelope import Envelope
from diceql.values.lifted import Total
from diceql.values.linear import Linear
from diceql.values.plain import Value, is_number
from diceql.values.tests import Comparison

_STEPS, _CALLS = 400, 3  # that one reading of the rest of a let may take
_LONGEST = 1024  # outcomes, of a roll that has been shortened
_FEW_THROWS = 60  # up to here, exploding dice that are followed to an end cost about as much as cut ones


def shortened(machine: Weighing, total: Total, let: nodes.Let, index: int, env: Env) -> Total:
    """An endless total that is about to be bound, made finite if the rest of the `let` allows it."""
    low, high = lifted.ends_of(total)
    if (low is None) == (high is None):
        return total
    sign, near = (1, math.floor(low)) if low is not None else (-1, math.floor(-(high or 0)))
    whole = isinstance(total, Linear) and total.is_whole()

    def is_blind(edge: int) -> bool:
        """To the differences among the outcomes that lie, times the sign, above the edge."""
        beyond = Envelope(edge + whole, None, whole)
        walk = Walk(machine, _STEPS, _CALLS, evaluates=False)
        held = walk.shapes_in(env).holding(beyond if sign > 0 else envelope.negated(beyond), marked=True)
        walk.run(walk.let(let, index + 1, held), let)
        return not (walk.reads or walk.hazards)

    # In a process the edge is mostly the same for every state, or there is none for any.
    key, edges = (let.bindings[index].node, sign), range(near - 1, near + _LONGEST)
    edge = machine.edges.get(key, edges.stop)
    if edge is not None and not (edge < edges.stop and is_blind(edge)):
        edge = edges[bisect_left(edges, True, hi=_LONGEST, key=is_blind)] if is_blind(edges[-1]) else None
        if edge is not None or key not in machine.edges:
            machine.edges[key] = edge
    if edge is None:
        return total
    return lifted.pulled_in(total, None if sign > 0 else -edge, edge if sign > 0 else None, machine.budget)


def shortened_for_count(select: Select, budget: Budget) -> Select:
    """With endless dice stopped just past the numbers that the test names, since it treats all beyond those alike."""
    dice, test = select.inner.inner if isinstance(select.inner, Keep) else select.inner, select.test
    parts = dice.parts if isinstance(dice, Union) else (dice,)
    if not any(isinstance(part, Batch) and lifted.is_endless(part.die) for part in parts):
        return select
    named: list[Value | None] = [test.value] if isinstance(test, Comparison) else [*test.values, *chain(*test.ranges)]
    numbers = [each for each in named if isinstance(each, int | Fraction)]
    if len(numbers) + named.count(None) < len(named) or not all(isinstance(part, Batch | Members) for part in parts):
        return select

    def stopped(leaf: Tree) -> Tree:
        if not isinstance(leaf, Batch) or not isinstance(leaf.die, Weights):
            return leaf
        return Batch(lifted.as_weights(lifted.pulled_in(leaf.die, None, max([0, *numbers]), budget), budget), leaf.dice)

    return select._replace(inner=trees.replace_leaves(select.inner, stopped))


def read_kept(keep: Keep, read: Callable[[Tree], Total], budget: Budget) -> Total:
    """The sum of the highest members of endless dice."""
    parts = keep.inner.parts if isinstance(keep.inner, Union) else (keep.inner,)
    if not any(isinstance(part, Chains) or (isinstance(part, Batch) and lifted.is_endless(part.die)) for part in parts):
        return read(keep)
    if keep.from_bottom or not keep.take or not all(isinstance(part, Batch | Chains | Members) for part in parts):
        return read(keep)
    take, ranks = keep.take, keep.skip + keep.take

    def changed(change: Callable[[Tree], Tree]) -> Keep:
        return keep._replace(inner=trees.replace_leaves(keep.inner, change))

    keep = changed(lambda leaf: _stopped(leaf, ranks) if isinstance(leaf, Chains) else leaf)
    total, dice = read(keep), [part.die for part in parts if isinstance(part, Batch) and isinstance(part.die, Weights)]
    endless = [die for die in dice if not die.exact]
    if not endless or type(total) is not Weights or any(isinstance(part, Chains) for part in parts):
        return total
    lows = [low for die in endless if lifted.is_endless(die) and (low := die.ends()[0]) is not None]
    if len(lows) < len(endless):
        return total
    faces = trees.faces(keep.inner, budget)
    if len(numbers := list(filter(is_number, faces))) < len(faces):
        return total
    least = min(0, *numbers, *lows)

    def capped(cap: int, within: Budget) -> Weights | None:
        """One die that is high enough takes the sum past the cap, whatever the others show."""
        tables: dict[object, Weights | None] = {
            die: sources.capped(die, math.ceil(cap - (take - 1) * least), within) for die in endless
        }
        if cap > _LONGEST or None in tables.values():
            return None
        finite = changed(
            lambda leaf: Batch(tables.get(leaf.die) or leaf.die, leaf.dice) if isinstance(leaf, Batch) else leaf
        )
        return sources.at_most(lifted.as_weights(read(finite), within), cap)

    lowest = lifted.as_weights(read(changed(_at_least)), budget)
    return sources.sourced(total, sources.depth_of(endless), Derived((min(lowest.table), None), capped=capped), budget)


def _at_least(leaf: Tree) -> Tree:
    if not isinstance(leaf, Batch):
        return leaf
    return Batch(Weights({leaf.die.ends()[0] if isinstance(leaf.die, Weights) else leaf.die.low: 1}, 1), leaf.dice)


def _stopped(chains: Chains, ranks: int) -> Chains:
    """Once a die has shown its top face for each rank that is looked at, its later throws can't take one."""
    first = chains.first
    if chains.depth is not None or chains.later is not first or first.gaps or chains.dice * ranks > _FEW_THROWS:
        return chains
    faces = Weights({**first.miss, **first.hit}, first.total)
    on_top = lifted.all_numbers(faces) and set(first.hit) == {max(faces.table)}
    return Chains(first, first, chains.dice, ranks - 1, chains.cut_bits) if on_top else chains
