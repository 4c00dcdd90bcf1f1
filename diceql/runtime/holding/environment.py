"""What the slots hold while a program is traced, and what is left for the evaluator afterwards."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias, cast, final

from diceql.core.nodes import Node
from diceql.pools.counted import Sketch
from diceql.pools.symbolic import Symbol, is_known
from diceql.pools.trees import Pool
from diceql.runtime.environment import Answers, Env, Slots, Thunk
from diceql.values.plain import Value

REJECTED = cast("Value", object())  # the outcome of a roll that fails the condition of its let


class Untraceable(Exception):
    """The tracer can't follow this node."""

    def __init__(self, node: Node) -> None:
        self.node = node


@final
class OpenPool:
    """A pool whose counts are terms. `face` says what it sums to when empty."""

    __slots__ = ("face", "sketch")

    def __init__(self, sketch: Sketch, face: Value | None) -> None:
        self.sketch, self.face = sketch, face


@final
class OpenThunk:
    __slots__ = ("env", "node")

    def __init__(self, node: Node, env: TraceEnv) -> None:
        self.node, self.env = node, env


Traced: TypeAlias = "Symbol | OpenPool | OpenThunk | Pool | Thunk | Answers"


@final
class TraceEnv(NamedTuple):
    """The Env of a trace. The other fields have a bit for each slot."""

    values: tuple[Traced, ...] = ()
    rolled: int = 0
    open: int = 0  # it depends on the dice being traced
    pools: int = 0  # it is open, and no single value
    blank: int = 0  # it is filled in afterwards, so that one trace serves many of its values

    def holding(self, value: Traced, rolled: bool) -> TraceEnv:
        bit = 1 << len(self.values)
        if type(value) is int:
            return TraceEnv((*self.values, value), self.rolled | bit * rolled, *self[2:])
        pool = type(value) is OpenPool or type(value) is OpenThunk
        unknown = pool or not is_known(value)  # type: ignore[arg-type]
        rolled = rolled or unknown
        return TraceEnv(
            (*self.values, value),
            self.rolled | bit * rolled,
            self.open | bit * unknown,
            self.pools | bit * pool,
            self.blank,
        )

    def replacing(self, values: Mapping[int, Traced]) -> TraceEnv:
        env = TraceEnv()
        for slot, value in enumerate(self.values):
            env = env.holding(values.get(slot, value), bool(self.rolled >> slot & 1))
        return env

    def arguments(self, depth: int) -> TraceEnv:
        return TraceEnv(self.values[depth:], self.rolled >> depth, self.open >> depth, self.pools >> depth)

    @property
    def blanks(self) -> list[int]:
        return [slot for slot in range(self.blank.bit_length()) if self.blank >> slot & 1]

    def concrete(self, uses: int) -> Env:
        """For a node that reads no open slot."""
        return Env(self.values, self.rolled).only(uses)  # type: ignore[arg-type]


@final
class Later:
    """An outcome of a trace that the evaluator has to finish: a node, or a let from one of its bindings on.

    With no place, its one value is the result.
    """

    __slots__ = ("place", "rolled", "values")

    def __init__(self, place: Continuation | None, values: Slots, rolled: int = 0) -> None:
        self.place, self.values, self.rolled = place, values, rolled

    def __eq__(self, other: object) -> bool:
        return (
            type(other) is Later
            and other.place is self.place
            and (other.values, other.rolled) == (self.values, self.rolled)
        )

    def __hash__(self) -> int:
        return hash(self.values)


class Continuation(NamedTuple):
    node: Node
    binding: int | None  # for a let that is begun: how many of its bindings are made
    blank: Sequence[int]  # the slots that are still to be filled in
    chosen: bool  # a roll led here
    untested: bool  # it is the very let that was traced, and its condition is still to come
