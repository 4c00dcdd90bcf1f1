"""The flat program: blocks of steps, each with one exit. Every value has a name, so rewordings come out alike.

A run is a table of worlds. Each world is at one block, and holds a value for each variable that is still read.

    prim     adds a column: a function of other columns, with no chance in it
    reward   makes a world's result count as `shift + scale * result`
    jump     goes to another block; a call is a jump, since nothing is left to do after it
    branch   goes to one of several blocks, by a truth or a number
    return   ends the game with a value
    roll     makes a world for each outcome of a roll, or for each option that a pool or a range offers
    fork     makes a world for each written option of a decision, or for each term of a sum of calls

A block that ends in a roll or a fork is where states are: the worlds that agree on its `state` variables are one.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeAlias, final

from diceql.core.nodes import Choose, Node, Routine
from diceql.errors import Span
from diceql.kernels.weights import Weights
from diceql.pools.trees import Members, Pool
from diceql.runtime.environment import Answers, Holdable
from diceql.solve.graph import Kind
from diceql.values.linear import Linear

REJECTED = "\0"  # the result of a roll that fails the condition of the outermost let; no program can write it
LARGEST = 2**52  # whole numbers up to this are exact as floats, and safe to add


class Unsuited(Exception):
    """The game has no finite graph that floats can describe, so its calls must be followed one by one."""


def require_known(value: Holdable) -> Holdable:
    """The evaluator also holds pools that are not listed yet, and rolls that are not made yet."""
    if isinstance(value, tuple):
        for place in value:
            require_known(place)
    elif isinstance(value, Answers | Linear | Weights) or (type(value) is Pool and type(value.tree) is not Members):
        raise Unsuited
    return value


@final
class Variable:
    __slots__ = ("label", "pooled")

    def __init__(self, label: str = "", pooled: bool = False) -> None:
        self.label, self.pooled = label, pooled  # a pooled one may hold a pool


@final
class Literal:
    __slots__ = ("value",)

    def __init__(self, value: Holdable) -> None:
        self.value = value


Operand: TypeAlias = Variable | Literal
Layout: TypeAlias = tuple[tuple[str, ...], int]  # a tuple's names, if it has any, and its length


@final
class Outcomes(NamedTuple):
    """What a roll gives for one set of arguments."""

    values: Sequence[Holdable]
    weights: Sequence[int | float]
    total: int | float
    lost: int | float = 0
    counted: bool = False  # the weights are counts of equally likely rolls


@final
class Throw(NamedTuple):
    """A roll of like dice whose layouts are wanted, and are quicker to list many at a time."""

    faces: Mapping[int, int]  # each with its weight; floats hold the product of those for all the dice
    dice: int
    counted: bool  # as for Outcomes
    listed: Callable[[], Outcomes]


class Function:
    """What a prim or a roll does. `scalar` is its whole meaning, and is run once for each different input.

    Its name may also have a numpy form, which reads the `detail`.
    """

    keys: int | None = None  # so many of the first arguments decide the result; None for all
    opens: Node | None = None  # what to lower step by step, should the keys prove many
    loops = False  # what it opens is a loop over places, which does nothing for a pool
    decided = False  # an earlier roll has a say in whether it is made, or with which dice
    speculates = False  # it may roll dice that the program never comes to
    refines = False  # it picks among faces that the roll before it has counted already
    ahead: Node | None = None  # the let whose readings it takes early, so that an error here may be no true one

    def __init__(
        self,
        name: str,
        scalar: Callable[..., Holdable | Outcomes | Throw],
        span: Span,
        detail: object = None,
        costly: bool = False,
    ) -> None:
        self.name, self.scalar, self.span, self.detail = name, scalar, span, detail
        self.costly = costly  # it is not to be run on a guess


class Prim:
    def __init__(self, out: Variable, function: Function, args: tuple[Operand, ...], lenient: bool = False) -> None:
        self.out, self.function, self.args = out, function, args
        self.lenient = lenient  # an error is only a value, since the program may never come to this


class Reward:
    def __init__(self, args: tuple[Operand, ...], site: Node, logical: bool = False) -> None:
        self.args, self.site = args, site  # the arguments are the shift and the scale
        self.logical = logical  # it turns truths into truths


class Exit:
    def __init__(self, args: tuple[Operand, ...] = (), targets: tuple[Block, ...] = ()) -> None:
        self.args, self.targets = args, targets


@final
class Jump(Exit):
    """The arguments become the target's parameters."""


@final
class Branch(Exit):
    """Its argument picks a target. False is 0."""


@final
class Return(Exit):
    pass


class Fork(Exit):
    def __init__(self, targets: tuple[Block, ...], kind: Kind = Kind.SUM) -> None:
        super().__init__((), targets)
        self.kind = kind


class Roll(Exit):
    """Each outcome becomes the target's one parameter."""

    def __init__(self, args: tuple[Operand, ...], target: Block, function: Function, kind: Kind = Kind.CHANCE) -> None:
        super().__init__(args, (target,))
        self.function, self.kind = function, kind


class Scope(NamedTuple):
    """Where a block comes from, for telling a user about its states."""

    routine: Routine | None = None
    slots: tuple[Operand | None, ...] = ()  # the routine's arguments, and at a decision all that is held there
    decision: Choose | None = None


class Block:
    scope = Scope()
    order: int = 0  # only a jump that closes a circle leads to a block with no higher one
    live: tuple[Variable, ...] = ()  # what is read from its start on
    cut: int | None = None  # after so many steps, its worlds merge into states
    state: tuple[Variable, ...] = ()  # what is read from there on
    layouts: tuple[Layout | None, ...] = ()  # of its arguments that have a parameter for each place

    def __init__(self, parameters: tuple[Variable, ...] = (), exit: Exit | None = None) -> None:
        self.parameters, self.steps, self.exit = parameters, list[Prim | Reward](), exit or Exit()


class Program(NamedTuple):
    blocks: list[Block]  # in order
    starts: Mapping[Node, Block]  # each takes the slots that its node can see
    entries: Mapping[Node, Block]  # by the bodies of the routines that are jumped to
    borrows: bool  # it follows more than the linear calls of one group, which are all that the bounds know
    speculates: bool  # it works out what a call's result would lead to, for results that may never come
    head: Block | None = None  # where each turn of a chain begins

    @property
    def decides(self) -> bool:
        return any(isinstance(block.exit, Fork | Roll) and block.exit.kind >= Kind.MAX for block in self.blocks)
