"""The flat program as text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from diceql.core import nodes
from diceql.core.nodes import Node
from diceql.core.reading import Reading
from diceql.errors import brief
from diceql.runtime.environment import Env, spelled
from diceql.runtime.flat.functions import Functions
from diceql.runtime.flat.lowering import Lowering, lowered
from diceql.runtime.flat.program import (
    Block,
    Fork,
    Jump,
    Literal,
    Operand,
    Prim,
    Program,
    Reward,
    Roll,
    Unsuited,
)
from diceql.runtime.flat.riding import Ride, prepared, with_rides
from diceql.runtime.flat.writing import Lessons
from diceql.runtime.weighing import Weighing
from diceql.solve.graph import Kind
from diceql.values.plain import UNTOUCHED

_VERBS = {Kind.CHANCE: "roll", Kind.SUM: "add", Kind.MAX: "choose_max", Kind.MIN: "choose_min", Kind.RIDE: "ride"}


def of_result(machine: Weighing, result: Node, env: Env) -> Iterator[str]:
    """Of each roll that the result asks about, or else of the result, with all that can be written out."""
    # The simplest programs have no facts of their own.
    machine.facts = machine.facts._replace(
        reading=Reading(list(nodes.newly_reached([result], set())), machine.facts.groups)
    )
    asks = [node for node in nodes.within([result]) if type(node) is nodes.BuiltinCall and node.signature.asks]
    rolls = [part.inner for node in asks for part in node.parts if type(part) is nodes.Deferred and not part.uses]
    for roll in rolls or [result]:
        lessons = Lessons()
        lessons.opened.update(nodes.newly_reached([roll], set()))
        try:
            program = lowered(Functions(lambda: machine), lessons, partial(Lowering.roll, root=roll, env=env))
        except Unsuited:
            yield f"{brief(roll.span.text)} has no flat form"
        else:
            yield from _Listing(program).lines()
            if riding := with_rides(prepared(program, (), roll.span), (), roll.span):
                yield "or, for its mean in floats:"
                yield from _Listing(riding).lines()


class _Listing:
    def __init__(self, program: Program, names: dict[Operand, str] | None = None) -> None:
        self._program, self._names = program, names or {}

    def _name(self, operand: Operand) -> str:
        if isinstance(operand, Literal):
            return "nothing" if operand.value is UNTOUCHED else spelled(operand.value)
        if operand not in self._names:
            taken = not operand.label or operand.label in self._names.values()
            self._names[operand] = f"%{len(self._names)}" if taken else operand.label
        return self._names[operand]

    def _all(self, operands: Sequence[Operand]) -> str:
        return f"({', '.join(map(self._name, operands))})"

    def lines(self) -> Iterator[str]:
        entries = {block: block.scope.routine for block in self._program.entries.values()}
        for block in self._program.blocks:
            routine = entries.get(block)
            yield f"b{block.order}{self._all(block.parameters)}:{f'  # {brief(routine.name)}' if routine else ''}"
            steps = [self._step(step) for step in block.steps]
            if block.cut is not None:
                steps.insert(block.cut, f"state {self._all(block.state)}")
            yield from (f"  {line}" for line in (*steps, self._exit(block)))
            if isinstance(block.exit, Roll) and isinstance(ride := block.exit.function.detail, Ride):
                yield from (f"    {line}" for line in _Listing(ride.program, self._names).lines())

    def _step(self, step: Prim | Reward) -> str:
        if isinstance(step, Reward):
            return f"reward {self._name(step.args[0])} + {self._name(step.args[1])} * result"
        helper = f" b{step.function.detail.order} " if type(step.function.detail) is Block else ""
        helper = f" {step.function.detail} of " if step.function.name == "place" else helper
        return f"{self._name(step.out)} = {step.function.name}{helper}{self._all(step.args[: step.function.keys])}"

    def _exit(self, block: Block) -> str:
        exit, targets = block.exit, ", ".join(f"b{target.order}" for target in block.exit.targets)
        if isinstance(exit, Roll):
            return f"{_VERBS[exit.kind]} {exit.function.name}{self._all(exit.args[: exit.function.keys])} -> {targets}"
        if isinstance(exit, Fork):
            return f"{_VERBS[exit.kind]} {targets}"
        if isinstance(exit, Jump):
            return f"jump {targets}{self._all(exit.args)}"
        return f"branch {self._name(exit.args[0])} -> {targets}" if targets else f"return {self._name(exit.args[0])}"
