"""Rewrites of the flat program that make its states fewer, and the data flow that says what a state is."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial

from diceql.runtime.flat.carrying import carry
from diceql.runtime.flat.functions import Functions
from diceql.runtime.flat.program import (
    Block,
    Branch,
    Fork,
    Function,
    Jump,
    Literal,
    Operand,
    Outcomes,
    Prim,
    Reward,
    Roll,
    Variable,
)
from diceql.runtime.flat.sifting import sift

_NARROW = 8  # a die of more faces is added in several steps
_STATE_EDGES = 6  # a step's own states cost as much as this many transitions


def finished(starts: Sequence[Block], helpers: Sequence[Block], functions: Functions, carries: bool) -> list[Block]:
    roots = [*starts, *helpers]
    join_chains(in_order(roots), roots)
    blocks = with_liveness(in_order(roots))
    for block in reversed(blocks):
        if isinstance(block.exit, Roll):
            _hoist(block, block.exit)
            sift(block, block.exit)
    for block in blocks:
        if isinstance(block.exit, Roll):
            _add_in_steps(block, block.exit, functions)
    if carries:  # last, since it sets one variable many times
        carry(starts, in_order(starts), functions)
    return with_states(roots)


def with_states(roots: Sequence[Block]) -> list[Block]:
    blocks = with_liveness(in_order(roots))
    for block in blocks:
        block.cut, block.state = None, ()
        if isinstance(block.exit, Roll | Fork):
            _place_state(block)
    return blocks


def in_order(roots: Sequence[Block]) -> list[Block]:
    """Each before those that it leads to, but for one jump in each circle."""
    done, seen, path = list[Block](), set[Block](), [(Block(), iter(reversed(roots)))]
    while path:
        target = next((each for each in path[-1][1] if each not in seen), None)
        if target is None:
            done.append(path.pop()[0])
        else:
            seen.add(target)
            path.append((target, iter(reversed(target.exit.targets))))
    blocks = done[-2::-1]
    for order, block in enumerate(blocks):
        block.order = order
    return blocks


def join_chains(blocks: Sequence[Block], roots: Sequence[Block]) -> None:
    """A block that only one jump leads to becomes a part of the block that jumps."""
    arrivals = Counter([*roots, *roots, *(target for block in blocks for target in block.exit.targets)])
    same: dict[Operand | None, Operand] = {}
    joined: set[Block] = set()
    for block in blocks:
        while block not in joined and block not in roots and isinstance(block.exit, Jump):
            (target,) = block.exit.targets
            if arrivals[target] > 1:
                break
            joined.add(target)
            same.update(zip(target.parameters, block.exit.args, strict=True))
            block.steps, block.exit, block.scope = block.steps + target.steps, target.exit, target.scope

    def resolved(operand: Operand) -> Operand:
        while operand in same:
            operand = same[operand]
        return operand

    for block in blocks:
        for step in (*block.steps, block.exit):
            step.args = tuple(map(resolved, step.args))
        block.scope = block.scope._replace(slots=tuple(each and resolved(each) for each in block.scope.slots))


def _variables(operands: Iterable[Operand]) -> dict[Variable, None]:
    return {each: None for each in operands if isinstance(each, Variable)}


def read_from(block: Block) -> list[dict[Variable, None]]:
    """What is still read before each step, and before the exit."""
    live = _variables(block.exit.args)
    for target in block.exit.targets:
        live.update({each: None for each in target.live if each not in target.parameters})
    found = [live]
    for step in reversed(block.steps):
        live = {each: None for each in live if not isinstance(step, Prim) or each is not step.out}
        found.append(live := live | _variables(step.args))
    return found[::-1]


def with_liveness(blocks: list[Block]) -> list[Block]:
    for block in blocks:
        block.live = ()
    changed = True
    while changed:
        changed = False
        for block in reversed(blocks):
            live = read_from(block)[0]
            changed |= len(live) > len(block.live)
            block.live = tuple(live)
    return blocks


def _hoist(block: Block, roll: Roll) -> None:
    """A step that uses a value up, and needs nothing of the roll, goes before it: there the worlds may merge."""
    (later,) = roll.targets
    rolled, kept, live = set(later.parameters), list[Prim | Reward](), read_from(later)
    for step, after in zip(later.steps, live[1:], strict=True):
        needed = {*after, *roll.args, *(each for earlier in kept for each in earlier.args)}
        if isinstance(step, Prim) and rolled.isdisjoint(step.args) and not needed.issuperset(_variables(step.args)):
            block.steps.append(step)
        else:
            kept.append(step)
            rolled.update([step.out] if isinstance(step, Prim) else [])
    later.steps = kept
    later.live = tuple(read_from(later)[0])


def _edges(faces: int) -> int:
    return _STATE_EDGES + (faces if faces <= _NARROW else 4 + faces % 4 + _edges(faces // 4))


def _add_in_steps(block: Block, roll: Roll, functions: Functions) -> None:
    """A wide die that is only added on is one of its quarters, which is a narrower die, or a face left over."""
    (later,), live = roll.targets, read_from(roll.targets[0])
    (rolled,), made = later.parameters, {step.out for step in later.steps if isinstance(step, Prim)}
    index, step = next(((at, step) for at, step in enumerate(later.steps) if rolled in step.args), (0, None))
    if not isinstance(step, Prim) or step.function.name not in ("+", "-") or step.lenient or rolled in live[index + 1]:
        return
    others, sign = [each for each in step.args if each is not rolled], 1 if step.function.name == "+" else -1
    if len(others) != 1 or others[0] in made or (sign < 0 and step.args[0] is rolled):
        return
    least, dice = functions.as_dice(roll.function, sign) or (0, [])
    if not sum(map(_edges, dice)) < sum(dice) - len(dice) < 2**30:
        return
    del later.steps[index]
    later.parameters = (step.out,)
    for faces in dice:
        later = _adding(faces, later, block, functions, roll.function)
    block.steps.append(start := Prim(Variable(), step.function, (others[0], Literal(sign * least))))
    block.exit = Jump((start.out,), (later,))


def _adding(
    faces: int, done: Block, home: Block, functions: Functions, whole: Function, refines: bool = False
) -> Block:
    """A block that adds a die of so many faces, from 0, to its parameter."""
    span, quarter = whole.span, faces // 4 if faces > _NARROW else 0
    values = [*range(0, 4 * quarter, quarter or 1), *range(4 * quarter, faces)]
    outcomes = Outcomes(values, [quarter if value < 4 * quarter else 1 for value in values], faces, counted=True)
    before, added, after, more = (Variable() for _ in range(4))
    rolled = Block((added,), Jump((after,), (done,)))
    rolled.steps.append(Prim(after, functions.operator("+", span), (before, added)))
    if quarter:
        rolled.steps.append(Prim(more, functions.operator("<", span), (added, Literal(4 * quarter))))
        onward = Jump((after,), (_adding(quarter, done, home, functions, whole, refines=True),))
        rolled.exit = Branch((more,), (Block(exit=rolled.exit), Block(exit=onward)))
    function = Function(f"a part of d{faces}", partial(Outcomes._make, outcomes), span)
    block = Block((before,), Roll((), rolled, function))
    function.decided, function.refines, block.scope = whole.decided, refines, home.scope._replace(slots=())
    return block


def _place_state(block: Block) -> None:
    """Where fewest values are held. A reward belongs to the transition that comes before."""
    live = read_from(block)
    first = max((index + 1 for index, step in enumerate(block.steps) if isinstance(step, Reward)), default=0)
    named = set(block.scope.slots)  # a state can be looked up, and told to a user, by these

    def cost(index: int) -> tuple[int, bool]:
        return len(live[index]), not named.issuperset(live[index])

    block.cut = min(range(len(block.steps), first - 1, -1), key=cost)
    block.state = tuple(live[block.cut])
