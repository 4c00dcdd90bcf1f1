"""What all parts of an evaluation share: how deep endless rolls are followed, and what has been worked out already."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import TypeVar

from diceql.base.precision import Precision
from diceql.core.facts import Facts
from diceql.core.nodes import Invoke, Let, Node, Routine
from diceql.errors import EvaluationError
from diceql.kernels.weights import CUT, Weights, outcome_bits
from diceql.limits import Budget
from diceql.pools.trees import Members, Pool
from diceql.runtime.compiling import Compiler
from diceql.runtime.environment import Env, Holdable, Slots
from diceql.runtime.forms import Waiting
from diceql.runtime.machine import UNCOUNTED, Interrupt, Machine, Result, Steps
from diceql.values import lifted
from diceql.values.linear import Linear

_T = TypeVar("_T")

FIRST_CUT_BITS = 56
MOST_LOST = 9e-13
_MOST_LOST_IN_FLOATS = 1e-8  # here rounding counts as lost too, and no deeper cut removes that
_IMPOSSIBLE_CUT_BITS = 800  # a condition that no roll meets within this cut is given up on
_RAREST_IN_FLOATS = 1e-6  # below this, the rounding of tiny chances could outgrow the error bound once it is scaled up
REMEMBERED_BYTES = 400
_WORK_BEFORE_TABLES = 12_000  # outcomes of rows, or their like; it takes about as long as loading numpy
_FORESEEN_WORK = 0.7  # of one outcome of a let
_OUTCOME_WORK = 0.25  # less, since what is done before the tables take over is lost
_WORK_BEFORE_FLOATS = 400  # which will load it anyway


class TooShallow(Interrupt):
    """The whole evaluation must start again, with endless processes cut this many bits deeper."""

    def __init__(self, bits: int) -> None:
        self.bits = bits


class TooRough(Interrupt):
    """The whole evaluation must start again without floats."""


class Large(Interrupt):
    """There has been enough work, one call at a time, to repay tables of worlds."""


class Unsettled(EvaluationError):
    """A figure is not known. Exact weights may settle it, or a cut that is `deeper` by so many bits."""

    deeper = 0

    def within(self, bits: int) -> Unsettled:
        self.deeper = bits
        return self


class Weighing(Machine):
    """A machine whose results are weights. An endless roll is stopped where going on has a chance of 2^-cut_bits."""

    plays = (
        False  # its decisions are wanted for a roll, where the first of some options too close to tell apart will do
    )

    def __init__(self, budget: Budget, facts: Facts, precision: Precision, cut_bits: int, planning: bool) -> None:
        super().__init__(budget, facts)
        self.precision: Precision = precision  # for processes: "auto" lets a large one be solved in floats
        self.cut_bits, self.planning = cut_bits, planning
        self.compiler = Compiler(self, self.waiting)
        self.remembered: dict[Hashable, Result] = {}
        self.remembered_bytes = 0.0
        self.edges: dict[tuple[Node, int], int | None] = {}  # where each endless binding was last shortened
        self.left_out = False  # some table that an answer rests on has gaps
        self.endless: set[Routine] = set()  # whose calls could not all be followed
        self.rarest = 0.0  # the log of the least chance of any condition that an inexact roll was given
        self.patience = math.inf  # the work that may still be done one call at a time
        self._granted, self._worlds = math.inf, 1

    @contextmanager
    def patient(self, work: float) -> Iterator[None]:
        """Within this, Large is raised once so much work is done."""
        outer = self.patience, self._granted, self._worlds
        self.patience, self._granted, self._worlds = work, work, 1
        try:
            yield
        finally:
            self.patience, self._granted, self._worlds = outer

    def by_size(self, few: Callable[[], Steps[_T]], many: Callable[[], _T | None], work: float) -> Steps[_T]:
        """One by one until that has taken so much work, and then on tables. Only the outermost work may move there."""
        if self.planning and self.patience == math.inf:
            with suppress(Large), self.patient(work):
                return (yield from few())
            if (found := many()) is not None:
                return found
        return (yield from few())

    def work_before_tables(self, solves: bool = True) -> int:
        return _WORK_BEFORE_FLOATS if solves and self.precision == "approx" else _WORK_BEFORE_TABLES

    def spend(self, work: float) -> None:
        self.patience -= work
        if self.patience < 0:
            self.require_room()
            raise Large

    def foresee(self, outcomes: float) -> None:
        """Count outcomes that are about to be followed, as will be their like in all the worlds around."""
        if _FORESEEN_WORK * outcomes * self._worlds > self._granted:
            self.require_room()
            raise Large
        self.spend(_OUTCOME_WORK * outcomes)

    def branching(self, outcomes: int) -> AbstractContextManager[None]:
        if self.patience == math.inf:
            return UNCOUNTED
        self.foresee(outcomes)
        return self.among(self._worlds * outcomes)

    @contextmanager
    def among(self, worlds: int) -> Iterator[None]:
        """For work that is to be done alike in so many worlds."""
        outer, self._worlds = self._worlds, worlds
        try:
            yield
        finally:
            self._worlds = outer

    def remember(self, key: Hashable, result: Result, memory: float = 0) -> None:
        size = REMEMBERED_BYTES + (memory or memory_of(result))
        if self.remembered_bytes + size > self.budget.memory / 4:
            self.remembered.clear()
            self.remembered_bytes = 0
        self.remembered_bytes += size
        self.remembered[key] = result

    def take_over(self, earlier: Weighing) -> None:
        """Have what a machine with the same facts remembers, unless that rests on something that a result must show."""
        if earlier.cut_bits != self.cut_bits or earlier.budget.floats or self.budget.floats:
            return
        if not any((earlier.notes, earlier.causes, earlier.text_order, earlier.left_out, earlier.rarest)):
            self.remembered, self.remembered_bytes = earlier.remembered, earlier.remembered_bytes

    def require_depth(self, lost: float, floats: bool) -> None:
        """Start again with a deeper cut if a cut result has lost too much."""
        allowed = _MOST_LOST_IN_FLOATS if floats else MOST_LOST
        if lost > allowed:
            raise TooShallow(self.cut_bits if lost > 0.5 else math.ceil(math.log2(lost / allowed)) + 8)

    def require_exact_weights(self) -> None:
        """Start again without floats, if they are in use."""
        if self.budget.floats:
            raise TooRough

    def require_detail(self, weights: Weights, kept: float) -> None:
        """Start again in more detail if this much of the weight is too little to be scaled up to a certainty."""
        if weights.floats or weights.gaps:
            lost = weights.lost_chance
            self.rarest = min(self.rarest, math.log2(kept) - math.log2(weights.total) if kept else -math.inf)
            if kept / weights.total < (1000 * lost if lost > 1e-16 else _RAREST_IN_FLOATS):
                self.require_exact_weights()
        if not kept and weights.gaps & CUT and self.cut_bits < _IMPOSSIBLE_CUT_BITS:
            raise TooShallow(self.cut_bits)

    def checked(self, total: Result) -> Weights:
        weights = lifted.as_weights(total, self.budget)
        self.left_out |= bool(weights.gaps)
        if weights.gaps & CUT:
            self.require_depth(weights.lost_chance, weights.floats)
        return weights

    def kept_as(self, node: Node, result: Result) -> Result:
        """The node's result, with pools summed unless something will look at their dice."""
        return result if node in self.facts.pooled else self.total(result)

    @abstractmethod
    def require_room(self) -> None:
        """Before large work. It may start again, as it does where earlier statements hold too much of the memory."""

    @abstractmethod
    def is_cutting(self, node: Node | None = None) -> bool:
        """Whether the calls that the node makes, or else any calls, are being followed only so far."""

    @abstractmethod
    def worlds(self, let: Let, env: Env) -> Steps[Result]:
        """The let's result, even where it is a state of a process."""

    @abstractmethod
    def place_by_place(self, node: Node, env: Env) -> Steps[Result]:
        """The node's result for a question about each place alone. A game's tuple then holds a roll in each."""

    @abstractmethod
    def settled(self, value: Holdable) -> Holdable:
        """The value in a form that is the same whenever it is looked at, so that calls can be told apart by it."""

    @abstractmethod
    def waiting(self, invoke: Invoke, arguments: Slots, rolled: int) -> Waiting:
        """The outcome that stands for a call of a recursive routine."""


def memory_of(result: object) -> float:
    if type(result) is Weights:
        return result.memory
    if type(result) is Linear:
        return 100 * len(result.terms) + sum(die.memory for die, _ in result.tables())
    if type(result) is Pool:
        return 8 * len(result.tree.values) if type(result.tree) is Members else 1000
    return outcome_bits(result) / 8
