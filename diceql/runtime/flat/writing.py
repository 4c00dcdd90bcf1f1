"""Writing blocks, and what a lowering knows as it goes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias, cast, final

from diceql.core.nodes import Let, Node, Routine
from diceql.errors import DiceError, LimitError
from diceql.pools.trees import Pool
from diceql.runtime.environment import Env, Holdable
from diceql.runtime.flat.program import (
    Block,
    Branch,
    Exit,
    Function,
    Literal,
    Operand,
    Prim,
    Roll,
    Scope,
    Unsuited,
    Variable,
    require_known,
)
from diceql.solve.graph import Kind
from diceql.values.plain import TRUE, Truth, Value
from diceql.values.stored import Stowed


class Lessons:
    """What earlier tries at one game have shown. A try takes the cheapest way with whatever is not listed here."""

    def __init__(self, borrows: bool = True, carries: bool = False) -> None:
        self.opened = set[Node]()  # too many different inputs to evaluate one by one
        self.listed = set[Node]()  # lets whose pools can't be read ahead
        self.bent = set[Node]()  # their results are more than scaled and shifted
        self.tupled = set[Node]()  # they add tuples to a call
        self.uncarried = set[Routine]()  # they can't carry along what their callers hold
        self.closed = set[Routine]()  # they are games of their own
        self.borrows = borrows  # see `Program.borrows`
        self.keeps_entries = False  # each routine keeps its own block, so that any call can be looked up
        self.carries = carries  # see `carrying`
        self.rejecting = dict[Node, Let]()  # lets with a condition, as they were first written out


class Learned(Exception):
    """There is a new lesson, so the game is to be lowered again."""


def learn(lesson: set[Node] | set[Routine], *items: Node | Routine) -> Exception:
    known = cast("set[Node | Routine]", lesson)
    new = not known.issuperset(items)
    known.update(items)
    return Learned() if new else Unsuited()


@final
class Term:
    """A call or a decision that is put off until all else has been worked out."""

    def __init__(self, node: Node, place: Place) -> None:
        self.node, self.place = node, place


@final
class Affine(NamedTuple):
    """`shift` plus the result of each term times its scale."""

    terms: Mapping[Term, Operand]
    shift: Operand | None = None
    site: Node | None = None  # where it was last worked on


Relabelling: TypeAlias = tuple[tuple[Value, Value], ...]
Target: TypeAlias = Block | Relabelling  # a result goes on to a block, or ends the game, perhaps as another value
END: Relabelling = ()


@final
class ReadAhead(NamedTuple):
    """In the slot of a pool whose readings are all that is left of it."""

    let: Node


class Place(NamedTuple):
    """Where a node stands."""

    slots: tuple[Operand | Affine | ReadAhead, ...] = ()
    known: Mapping[Node, Operand] = {}  # nodes whose values are had already
    routine: Routine | None = None
    target: Target = END  # of the routine's result
    owed: frozenset[Term] = frozenset()  # held in slots, and so to be played even if they are never read
    counted: bool = False  # its result is added or multiplied, so a truth is a number

    def holding(self, *values: Operand | Affine | ReadAhead) -> Place:
        return self._replace(slots=(*self.slots, *values))

    def at_depth(self, depth: int) -> Place:
        return self._replace(slots=(*self.slots[:depth], *[Literal(0)] * (depth - len(self.slots))))


def literals(env: Env, uses: int) -> tuple[Literal, ...]:
    return tuple(Literal(require_known(value)) for value in env.only(uses).values)


def is_pooled(operand: Operand) -> bool:
    return operand.pooled if isinstance(operand, Variable) else isinstance(operand.value, Pool | Stowed)


class Writer:
    """Adds to one block at a time."""

    most_steps = 20_000

    def __init__(self) -> None:
        self.block = Block()
        self.lenient = False
        self.branched = False  # not every world comes to this block
        self.size = 0

    def prim(self, function: Function, *args: Operand, pooled: bool = False) -> Operand:
        known = [each.value for each in args if isinstance(each, Literal)]
        if len(known) == len(args) and not function.costly:
            try:
                return Literal(cast(Holdable, function.scalar(*known)))
            except DiceError as error:  # it is one only if play comes here
                if isinstance(error, LimitError) and error.out_of_time:
                    raise
        self._grow()
        self.block.steps.append(step := Prim(Variable("", pooled), function, args, self.lenient))
        return step.out

    def roll(self, function: Function, *args: Operand, pooled: bool = False, kind: Kind = Kind.CHANCE) -> Variable:
        function.decided |= self.branched
        following = Block((Variable("", pooled),))
        self.leave(Roll(args, following, function, kind))
        self.block = following
        return following.parameters[0]

    def branches(self, selector: Operand, count: int) -> Sequence[Block | None]:
        """A block for each value from 0, or None where the selector is known to have another."""
        if isinstance(selector, Literal):
            picked = selector.value is TRUE if type(selector.value) is Truth else selector.value
            return [self.block if index == picked else None for index in range(count)]
        self.branched = True
        return self.leave(Branch((selector,), self.blocks(count)))

    def blocks(self, count: int) -> tuple[Block, ...]:
        return tuple(Block() for _ in range(count))

    def leave(self, exit: Exit) -> Sequence[Block]:
        self._grow()
        self.block.exit = exit
        for target in exit.targets:
            target.scope = target.scope if target.scope.routine else Scope(*self.block.scope[:2])
        return exit.targets

    def _grow(self) -> None:
        self.size += 1
        if self.size > self.most_steps:
            raise Unsuited
