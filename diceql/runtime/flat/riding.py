"""Rewrites a game so that a stretch with passengers is one roll, whose outcomes are the ways to leave it.

The stretch becomes a program of its own, in which the same is done again. Only means survive this: the options of a
decision lose their order.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from copy import copy
from functools import partial
from typing import NamedTuple, NoReturn, cast

from diceql.core.nodes import Node
from diceql.errors import Span
from diceql.pools.trees import Pool
from diceql.runtime.environment import Holdable
from diceql.runtime.flat.passes import in_order, with_states
from diceql.runtime.flat.program import (
    Block,
    Branch,
    Exit,
    Fork,
    Function,
    Jump,
    Literal,
    Operand,
    Outcomes,
    Prim,
    Program,
    Return,
    Reward,
    Roll,
    Unsuited,
    Variable,
)
from diceql.runtime.flat.splitting import split_tuples
from diceql.runtime.flat.stretches import Stretch
from diceql.solve.graph import Kind
from diceql.values.plain import FALSE, TRUE

_LEAST_DEPTH = 2  # states in a row
_MOST_TRIES = 200  # at finding a stretch, in one program


class Ride(NamedTuple):
    """The detail of a roll that stands for a stretch."""

    program: Program
    start: Block  # takes the number of an entry, and then the roll's arguments
    passengers: frozenset[Variable]
    given: Mapping[Block, set[int]]  # the arguments that are still read from each block on


def prepared(program: Program, starts: Sequence[tuple[Node, Sequence[Holdable]]], span: Span) -> Program:
    """For `with_rides`. The program that it is given is changed."""
    roots = list(program.starts.values())
    given = [pair for node, values in starts for pair in zip(program.starts[node].parameters, values, strict=False)]
    split_tuples(in_order(roots), given, span)
    return program._replace(blocks=with_states(roots))


def with_rides(program: Program, refused: Collection[frozenset[Variable]], span: Span) -> Program | None:
    """None if nothing rides. No stretch has a set of passengers that is `refused`."""
    rewriter = _Rewriter(refused, span)
    copies = rewriter.copies(list(program.starts.values()), _varying(program.blocks))
    starts = {node: copies[block] for node, block in program.starts.items()}
    if not rewriter.rides:
        return None
    return program._replace(
        blocks=with_states(list(starts.values())),
        starts=starts,
        entries={node: copies[block] for node, block in program.entries.items() if block in copies},
        speculates=program.speculates or rewriter.hoists,
    )


def _sources(blocks: Sequence[Block]) -> dict[Variable, set[Operand]]:
    """For each parameter that is jumped to, all that it may be a copy of and that is no copy itself."""
    given, found = dict[Variable, set[Operand]](), dict[Variable, set[Operand]]()
    for block in blocks:
        if isinstance(block.exit, Jump):
            for name, each in zip(block.exit.targets[0].parameters, block.exit.args, strict=True):
                given.setdefault(name, set()).add(each)
    made = _made(blocks)
    for name in given:
        met: list[Operand] = [name]
        for each in met:  # which grows
            met += given.get(cast(Variable, each), set()).difference(met)
        found[name] = {each for each in met if each in made or each not in given or each in blocks[0].parameters}
    return found


def _made(blocks: Sequence[Block]) -> set[Variable]:
    """A copy of blocks may begin anywhere, so one of these may be a parameter too."""
    return {step.out for block in blocks for step in block.steps if isinstance(step, Prim)} | _rolled(blocks)


def _rolled(blocks: Sequence[Block]) -> set[Variable]:
    return {block.exit.targets[0].parameters[0] for block in blocks if isinstance(block.exit, Roll)}


def _varying(blocks: Sequence[Block]) -> set[Variable]:
    """The variables that may have more than one value."""
    reads = _sources(blocks)
    found = _rolled(blocks) | {name for name, own in reads.items() if len(own) > 1}
    reads |= {step.out: set(step.args) for block in blocks for step in block.steps if isinstance(step, Prim)}
    while more := {name for name, own in reads.items() if name not in found and not found.isdisjoint(own)}:
        found |= more
    return found


class _Rewriter:
    def __init__(self, refused: Collection[frozenset[Variable]], span: Span) -> None:
        self._refused, self._span = refused, span
        self._tries = _MOST_TRIES
        self.rides = self.hoists = False

    def copies(self, starts: Sequence[Block], varying: set[Variable]) -> Mapping[Block, Block]:
        """Of the blocks that are still reached."""
        copies, waiting = dict[Block, Block](), [(block, True) for block in starts]
        for block, may_board in waiting:  # which grows
            if block not in copies:
                copies[block] = new = copy(block)
                new.steps, new.exit = list(block.steps), copy(block.exit)
                if may_board and (stretch := self._stretch(block, varying)):
                    new.steps[block.cut :] = stretch.hoisted.values()
                    new.exit = self._ride(stretch)
                waiting += [(target, bool(target.order)) for target in new.exit.targets]  # a new block has no order
        for new in copies.values():
            new.exit.targets = tuple(copies[target] for target in new.exit.targets)
        return copies

    def _stretch(self, block: Block, varying: set[Variable]) -> Stretch | None:
        """With the passengers that ride farthest. The others may board within it."""
        alone: dict[Variable, Stretch] = {}
        for each in block.state if block.cut is not None else ():
            if each in varying and self._tries:
                self._tries -= 1
                own = Stretch.of(block, frozenset([each]), frozenset())
                alone |= {each: own} if own.depth == math.inf or (own.decides and own.depth >= _LEAST_DEPTH) else {}
        # A round ends when what is carried farthest changes. A count of throws changes sooner.
        deep = {each: own for each, own in alone.items() if own.depth > _LEAST_DEPTH} or alone
        watched = frozenset(each for each, own in deep.items() if not own.counts) or frozenset(deep)
        reaches = {each: Stretch.of(block, frozenset([each]), watched).reach for each in deep}
        for reach in sorted((reaches[each] for each in deep if each in watched), key=len, reverse=True):
            passengers = frozenset(each for each, own in reaches.items() if own >= reach)
            if passengers not in self._refused and (stretch := Stretch.of(block, passengers, watched)).depth > 1:
                return stretch
        return None

    def _ride(self, stretch: Stretch) -> Roll:
        span, entry, left = self._span, Variable("entry"), Variable()
        self.rides, self.hoists = True, self.hoists or bool(stretch.hoisted)
        ways = []
        for number, (inside, outside, origins) in enumerate(stretch.departures):
            carried = [each for each in outside.parameters if each not in origins]
            inside.steps.append(tupled := Prim(Variable(), _TUPLE(span), (Literal(number), *carried)))
            inside.exit = Return((tupled.out,))
            parts = {each: _place(left, place, span) for place, each in enumerate(carried, 1)}
            args = tuple(parts[each].out if each in parts else origins[each] for each in outside.parameters)
            ways.append(Block(exit=Jump(args, (outside,))))
            ways[-1].steps += parts.values()
        sorting = Block((left,), Branch(((way := _place(left, 0, span)).out,), tuple(ways)))
        sorting.steps.append(way)
        drivers = stretch.start.parameters
        start = Block((entry, *drivers), Jump(drivers, (stretch.start,)))
        with_states([start])
        start = self.copies([start], stretch.carried)[start]
        for block in in_order([start]):  # only now, since the entry would keep a stretch within from being shared
            if isinstance(block.exit, Return):
                block.steps.append(marked := Prim(Variable(), _TUPLE(span), (entry, *block.exit.args)))
                block.exit.args = (marked.out,)
        for block in with_states([start]):
            _by_lattice(block)
        for block in in_order([start]):
            _pause_at_reward(block)
        given = _look_up_by_entry(with_states([start]), span)
        inner = Program(with_states([start]), {}, {}, borrows=True, speculates=self.hoists)
        function = Function("stretch", _no_scalar, span, Ride(inner, start, stretch.passengers, given), costly=True)
        return Roll(drivers, sorting, function, Kind.RIDE)


def _no_scalar(*_: Holdable) -> NoReturn:
    raise Unsuited


_TUPLE = partial(Function, "tuple", _no_scalar, detail=())


def _place(whole: Variable, index: int, span: Span) -> Prim:
    return Prim(Variable("", True), Function("place", _no_scalar, span, index), (whole,))


def _pause_at_reward(block: Block) -> None:
    """All the ways to one reward then share it, and the work that follows it."""
    first = next((index for index, step in enumerate(block.steps) if isinstance(step, Reward)), None)
    if first is not None:
        rest = Block(exit=block.exit)
        rest.steps, rest.scope = block.steps[first:], block.scope
        block.steps, block.exit = block.steps[:first], Fork((rest,))


def _look_up_by_entry(blocks: Sequence[Block], span: Span) -> dict[Block, set[int]]:
    """What stays as it came in needs no place in a state, since the entry tells it."""
    (entry, *given), sources = blocks[0].parameters, _sources(blocks)
    unmade = set(given) - _made(blocks)
    fixed = {each: place for place, each in enumerate(given) if each in unmade and sources.get(each, {each}) == {each}}
    fixed |= {name: fixed[each] for name, own in sources.items() for each in fixed if own == {each}}

    def looked_up(user: Prim | Reward | Exit) -> Iterator[Prim]:
        for each in dict.fromkeys(user.args):
            if isinstance(each, Variable) and each in fixed:
                yield Prim(each, Function("given", _no_scalar, span, (blocks[0], fixed[each])), (entry,))

    for block in blocks:
        if isinstance(block.exit, Jump):
            pairs = zip(block.exit.targets[0].parameters, block.exit.args, strict=True)
            block.exit.args = tuple(each for name, each in pairs if name not in fixed)
        block.steps = [each for step in block.steps for each in (*looked_up(step), step)]
        block.steps += looked_up(block.exit)
    for block in (block.exit.targets[0] for block in blocks if isinstance(block.exit, Jump)):
        block.parameters = tuple(name for name in block.parameters if name not in fixed)
    return {block: {fixed[each] for each in block.live if each in fixed} for block in blocks}


def _by_lattice(block: Block) -> None:
    """The best part of a pool is the pool itself, or the best part of one with a member less."""
    roll = block.exit
    if not isinstance(roll, Roll) or roll.function.name != "parts" or len(roll.args) > 1:
        return
    (later,), (whole,), span = roll.targets, roll.args, roll.function.span
    of_whole = {whole}
    for step in block.steps:
        of_whole.update([step.out] if isinstance(step, Prim) and not of_whole.isdisjoint(step.args) else [])
    if not of_whole.isdisjoint(later.live):
        return

    def smaller(pool: Holdable) -> Outcomes:
        parts = cast("list[Pool]", cast(Outcomes, roll.function.scalar(pool)).values)
        less = [(FALSE, part) for part in parts if len(part.values) == len(parts[-1].values) - 1]
        return Outcomes(cast("list[Holdable]", [(TRUE, pool), *less]), [1] * (len(less) + 1), len(less) + 1)

    pool, offer = Variable("", True), Variable()
    head, sorting = Block((pool,)), Block((offer,))
    head.exit, head.scope = (
        Roll((pool,), sorting, Function("smaller", smaller, span, costly=True), roll.kind),
        block.scope,
    )
    kept, part = _place(offer, 0, span), _place(offer, 1, span)
    sorting.steps += [kept, part]
    sorting.exit = Branch((kept.out,), tuple(Block(exit=Jump((part.out,), (each,))) for each in (head, later)))
    block.exit = Jump((whole,), (head,))
