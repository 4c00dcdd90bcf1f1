"""The interpreter's loop, which both evaluates and rolls. The subclasses differ only in what a die does.

A node's rule returns its result, or is a generator that yields `(node, env)` pairs and other generators and is sent
their results. The loop keeps its own stack, so no program depends on Python's.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Generator, Sequence
from contextlib import AbstractContextManager, nullcontext
from types import GeneratorType
from typing import NamedTuple, TypeAlias, TypeVar, cast, final, overload

from diceql.core import nodes
from diceql.core.facts import Facts
from diceql.core.nodes import Node
from diceql.core.passes.places import Reads
from diceql.errors import DiceError, Span
from diceql.kernels.combine import Mixture
from diceql.kernels.sums import Uniform
from diceql.kernels.weights import Weights
from diceql.limits import Budget
from diceql.pools.trees import Members, Pool
from diceql.runtime.environment import Answers, Closure, Env, Test, Thunk
from diceql.runtime.forms import Waiting
from diceql.values.lifted import Total, forced
from diceql.values.linear import Linear
from diceql.values.plain import Value

_T = TypeVar("_T")
_N = TypeVar("_N", bound=Node)

# Weights may be over pools and waiting calls too. A roller's results are never random.
Result: TypeAlias = Total | Pool | Thunk | Answers | Waiting
Pools: TypeAlias = Pool | Weights  # one pool, or a roll that chooses among some
Steps: TypeAlias = Generator["tuple[Node, Env] | Steps[Result]", Result, _T]
Work: TypeAlias = Result | Steps[Result]
_Running: TypeAlias = Generator[object, object, object]  # Steps in the loop, which only hands their results on
_FRAME_BYTES = 700
UNCOUNTED = nullcontext()


@final
class Listed(NamedTuple):
    """Faces, or Uniform ranges of them, each with how often it is repeated."""

    entries: tuple[tuple[Value | Uniform, int], ...]


Die: TypeAlias = Uniform | Listed | Thunk  # as written; a Thunk's total is the face


class Interrupt(Exception):
    """Not an error: it unwinds to the generator that can go on another way."""


Rule: TypeAlias = Callable[[_N, "Machine", Env], Work]
RULES: dict[type[Node], Rule[Node]] = {}  # each takes a node of its key's type


def rule(kind: type[_N]) -> Callable[[Rule[_N]], None]:
    """Declare what one kind of node does."""
    return lambda body: RULES.__setitem__(kind, cast("Rule[Node]", body))


class Machine(ABC):
    planning = True  # False switches every fast path off
    rolling = False
    throws = 0  # how many dice have been thrown
    shortcuts: Container[Node] = ()  # the nodes that go through `shortcut`

    def __init__(self, budget: Budget, facts: Facts) -> None:
        self.budget, self.facts = budget, facts
        self.notes: dict[str, None] = {}
        self.causes: dict[str, None] = {}  # what the estimates that it has made rest on
        self.text_order: dict[str, None] = {}

    def run(self, outermost: Steps[_T], node: Node) -> _T:
        """Drive the steps to their end. An error points at the innermost node that was being evaluated."""
        stack: list[tuple[_Running, Node]] = []
        steps = cast(_Running, outermost)
        shortcuts, budget = self.shortcuts, self.budget
        value: object = None  # whatever the innermost generator is waiting for
        failure: Exception | None = None
        turns = 0
        while True:
            try:
                wanted = steps.send(value) if failure is None else steps.throw(failure)
            except StopIteration as finished:
                value, failure = finished.value, None
                if not stack:
                    return cast(_T, value)
                steps, node = stack.pop()
                continue
            except (DiceError, Interrupt) as raised:
                failure = raised.at(node.span) if isinstance(raised, DiceError) else raised
                if not stack:
                    raise
                failure.__traceback__ = None  # it would grow with every frame of a deep recursion
                steps, node = stack.pop()
                continue
            failure, inner, value = None, node, wanted
            try:
                turns += 1
                if not turns & 63:
                    budget.require("following these calls", memory=len(stack) * _FRAME_BYTES)
                if type(wanted) is tuple:
                    inner, env = wanted
                    value = self.shortcut(inner, env) if inner in shortcuts else RULES[type(inner)](inner, self, env)
            except (DiceError, Interrupt) as raised:
                failure = raised.at(inner.span) if isinstance(raised, DiceError) else raised
                continue
            if type(value) is GeneratorType:
                stack.append((steps, node))
                steps, node, value = value, inner, None

    def shortcut(self, node: Node, env: Env) -> Work:
        """What the node's rule would give, found more quickly."""
        return RULES[type(node)](node, self, env)

    @overload
    def each(self, result: _T | Weights | Linear, then: Callable[[_T], Pools]) -> Steps[Pools]: ...
    @overload
    def each(self, result: _T | Weights | Linear, then: Callable[[_T], object]) -> Steps[Result]: ...
    def each(self, result: _T | Weights | Linear, then: Callable[[_T], object]) -> Steps[Result]:
        """Follow every outcome of `result` with `then`, which gives a result or a generator, and mix the results."""
        roll: _T | Weights = forced(result, self.budget)
        if not isinstance(roll, Weights):
            return (yield from finished(cast("Work", then(roll))))
        mixture = Mixture(roll, self.budget)
        with self.branching(len(roll.table)):
            for outcome, weight in roll.table.items():
                self.budget.tick()
                after = then(outcome)
                after = forced((yield after) if type(after) is GeneratorType else after, self.budget)
                if type(after) is Weights:
                    mixture.add(weight, after)
                else:
                    mixture.add_outcome(weight, after)
        return mixture.result()

    def branching(self, outcomes: int) -> AbstractContextManager[None]:
        """For work that is to be done once for each of so many outcomes."""
        return UNCOUNTED

    def note(self, text: str) -> None:
        self.notes[text] = None

    def decided(self, result: Result) -> Result:
        """The result of dice that another roll chose: it has no count of equally likely rolls."""
        return result

    def thunk(self, node: Node, env: Env) -> Thunk:
        return Thunk(node, env)

    def partly(self, node: Node, env: Env, reads: Reads) -> Steps[Result]:
        """The node's result, of which only these places will be read. One that is read once may be left a roll."""
        return (yield node, env)

    def tagged(self, node: nodes.Tagged, env: Env) -> Steps[Result]:
        return (yield node.inner, env)

    def narrowed(self, pool: Pool, values: tuple[Value, ...], drops: bool) -> Pool:
        """Some of a listed pool's members. With `drops`, a trace shows the rest as dropped."""
        return pool.derived(Members(values))

    @abstractmethod
    def total(self, result: Result) -> Total:
        """The result with each pool replaced by its sum."""

    @abstractmethod
    def read(self, pool: Pool, reading: str) -> Total:
        """One of the readings in `pools.concrete.READINGS`."""

    @abstractmethod
    def sample(self, weights: Weights) -> Total:
        """One roll with known weights."""

    @abstractmethod
    def dice(self, die: Die, count: int, span: Span, label: Span | None) -> Pool | Steps[Pool]:
        """A pool of `count` of a die. `label` is the die as written; a repeated roll has none."""

    @abstractmethod
    def reroll(self, pool: Pool, test: Test, depth: int | None) -> Steps[Pool]: ...

    @abstractmethod
    def explode(self, pool: Pool, test: Test | None, depth: int | None, style: str) -> Steps[Pool]:
        """`style` is "!", "!!" or "!p". With no test a die explodes on its highest face."""

    @abstractmethod
    def deal(self, deck: Die, count: int, label: Span) -> Work:
        """`count` faces of a die, without replacement."""

    @abstractmethod
    def draw(self, pool: Pool, count: int) -> Pool:
        """`count` members of a pool whose members are known."""

    @abstractmethod
    def keep(self, pool: Pool, from_bottom: bool, skip: int, take: int | None, drops: bool = True) -> Pools:
        """After skipping some members from the top, or from the bottom, the next `take`; None takes the rest."""

    @abstractmethod
    def union(self, pools: Sequence[Pool]) -> Pool: ...

    @abstractmethod
    def select(self, pool: Pool, test: Test, drops: bool) -> Work: ...

    @abstractmethod
    def map_members(self, pool: Pool, closure: Closure) -> Steps[Result]: ...

    @abstractmethod
    def clamp(self, pool: Pool, clamped: Callable[[Value], Value]) -> Pool:
        """Each die counts as another value, and stays the same die."""

    @abstractmethod
    def count_throws(self, target: int, thunk: Thunk) -> Steps[Result]: ...

    @abstractmethod
    def hold(self, let: nodes.Let, env: Env) -> Steps[Result]: ...

    @abstractmethod
    def call(self, invoke: nodes.Invoke, arguments: Env) -> Work: ...

    @abstractmethod
    def choose(self, decision: nodes.Choose, over: Pool | None, env: Env, report: bool) -> Steps[Result]:
        """The best option's result or, with `report`, its label. `over` is listed."""

    @abstractmethod
    def probe(self, node: Node, env: Env) -> Steps[Value | None]:
        """Any one outcome that the node could have, or None. Nothing is rolled and nothing fails."""


@overload
def finished(work: Pool | Steps[Pool]) -> Steps[Pool]: ...
@overload
def finished(work: Weights | Steps[Weights]) -> Steps[Weights]: ...
@overload
def finished(work: Work) -> Steps[Result]: ...
def finished(work: Work) -> Steps[Result]:
    return (yield work) if isinstance(work, GeneratorType) else cast(Result, work)


def request(node: Node, env: Env) -> Steps[Result]:
    return (yield node, env)
