"""Makes what is still to be done to a game's result a part of its state, so that the graph's ends are its results."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from diceql.runtime.environment import Holdable
from diceql.runtime.flat.functions import Functions
from diceql.runtime.flat.program import Block, Fork, Function, Literal, Prim, Return, Reward, Roll, Unsuited, Variable
from diceql.runtime.forms import UNCHANGED, Change
from diceql.solve.graph import Kind
from diceql.values.plain import UNTOUCHED, Truth, Value, is_number


class _Pending:
    """A change as one value. The engine would take a tuple apart."""

    def __init__(self, change: Change) -> None:
        self.change = change


def carry(starts: Sequence[Block], blocks: Sequence[Block], functions: Functions) -> None:
    """Each reward becomes a step that sets one variable anew, and each end applies that."""
    forks = (block.exit for block in blocks if isinstance(block.exit, Fork | Roll))
    if any(exit.kind is not Kind.CHANCE for exit in forks):
        raise Unsuited
    pending, known = Variable("reward"), dict[Change, _Pending]()
    if not (rewards := [step for block in blocks for step in block.steps if isinstance(step, Reward)]):
        return

    def held(change: Change) -> Holdable:
        return cast(Holdable, known.setdefault(change, _Pending(change)))

    def following(reward: Reward) -> Prim:
        def scalar(before: _Pending, shift: Value, scale: Value) -> Holdable:
            shift, scale = (each.number if type(each) is Truth else each for each in (shift, scale))
            if not is_number(scale) or (reward.logical and not scale):
                raise Unsuited
            inner = Change(None if shift is UNTOUCHED else shift, scale, reward.logical, reward.logical)
            return held(before.change.after(inner, functions.machine().budget))

        return Prim(pending, Function("reward", scalar, reward.site.span), (pending, *reward.args))

    def applied(last: _Pending, result: Value) -> Holdable:
        return last.change.applied(result, functions.machine().budget)

    span = rewards[0].site.span
    for block in blocks:
        block.steps = [following(step) if isinstance(step, Reward) else step for step in block.steps]
        if isinstance(block.exit, Return):
            block.steps.append(
                Prim(result := Variable(), Function("rewarded", applied, span), (pending, *block.exit.args))
            )
            block.exit.args = (result,)
    for start in starts:
        start.steps.insert(
            0, Prim(pending, Function("no reward", lambda first: first, span), (Literal(held(UNCHANGED)),))
        )
